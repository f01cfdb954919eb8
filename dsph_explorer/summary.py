"""How results show themselves: as text at a prompt, as a table in a notebook."""

import codecs
import re
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from html import escape

# The name of a codec error handler, for a stream that lacks our symbols, as a pipe on Windows does.
SPELLED = "dsph_explorer.spelled"
_SYMBOLS = {
    "☉": "sun",
    "−": "-",
    "′": "'",
    "″": '"',
    "≤": "<=",
    "≥": ">=",
    "→": "->",
    "×": "x",
    "±": "+/-",
    "°": " deg",
}
_POWER = re.compile("[⁻⁰¹²³⁴-⁹]+")


def _spelled(symbol: str) -> str:
    name = unicodedata.name(symbol, "").split()
    if name[:1] == ["GREEK"]:
        return name[-1].capitalize() if "CAPITAL" in name else name[-1].lower()
    plain = unicodedata.normalize("NFKD", symbol).encode("ascii", "ignore").decode()
    return _SYMBOLS.get(symbol) or plain or "?"


def _spell_out(error: UnicodeError) -> tuple[str, int]:
    """σ becomes sigma, and 10⁷ becomes 10^7."""
    assert isinstance(error, UnicodeEncodeError)
    if power := _POWER.match(error.object, error.start):
        return "^" + unicodedata.normalize("NFKD", power[0]).replace("−", "-"), power.end()
    return _spelled(error.object[error.start]), error.start + 1


codecs.register_error(SPELLED, _spell_out)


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
        """What the result is, and of which stars."""
        raise NotImplementedError

    def summary(self) -> list[tuple[str, str]]:
        """Rows of (quantity, value with its unit)."""
        raise NotImplementedError

    def __repr__(self) -> str:
        encoding = getattr(sys.stdout, "encoding", None) or "utf-8"

        def printable(text: str) -> str:
            return text.encode(encoding, SPELLED).decode(encoding)

        rows = [(printable(name), printable(value)) for name, value in self.summary()]
        width = max(len(name) for name, _ in rows)
        return "\n".join([printable(self.title()), *(f"  {name:<{width}}  {value}" for name, value in rows)])

    def _repr_html_(self) -> str:
        return html_table(self.summary(), caption=self.title())
