"""How results show themselves: as text at a prompt, as a table in a notebook."""

from collections.abc import Iterable, Sequence
from html import escape


def html_table(rows: Iterable[Sequence[object]], header: Sequence[str] = (), caption: str = "") -> str:
    """A table in which every cell stays text, whatever it holds."""

    def line(cells: Sequence[object], tag: str) -> str:
        return "".join(f'<{tag} style="text-align:left">{escape(str(cell))}</{tag}>' for cell in cells)

    top = f"<caption><b>{escape(caption)}</b></caption>" if caption else ""
    head = f"<thead><tr>{line(header, 'th')}</tr></thead>" if header else ""
    body = "".join(f"<tr>{line(row, 'td')}</tr>" for row in rows)
    return f"<table>{top}{head}<tbody>{body}</tbody></table>"


class Summarised:
    """Base of results. Declare subclasses with `@dataclass(frozen=True, eq=False, repr=False)`."""

    def title(self) -> str:
        raise NotImplementedError

    def summary(self) -> list[tuple[str, str]]:
        """Rows of (quantity, value with its unit)."""
        raise NotImplementedError

    def __repr__(self) -> str:
        rows = self.summary()
        width = max(len(name) for name, _ in rows)
        return "\n".join([self.title(), *(f"  {name:<{width}}  {value}" for name, value in rows)])

    def _repr_html_(self) -> str:
        return html_table(self.summary(), caption=self.title())
