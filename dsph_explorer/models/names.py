"""Full names of parameters, such as "halo.radius_pc", and the short ones that stand for them."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from dsph_explorer.errors import InputError

V = TypeVar("V")
Aliases = Mapping[str, tuple[str, ...]]


def aliases_of(full_names: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """Every way to leave out leading parts of these names.

    Parameters
    ----------
    full_names : iterable of str

    Returns
    -------
    dict
        The full names that each name could mean. A bare "radius_pc" never means a tracer's, and other bare names
        mean a tracer's or β′'s parameter only where nothing else has one of that name.
    """
    first: dict[str, list[str]] = {}
    second: dict[str, list[str]] = {}
    names = list(full_names)
    for name in names:
        parts = name.split(".")
        for start in range(1, len(parts)):
            alias = ".".join(parts[start:])
            yields = start == len(parts) - 1 and parts[-2] in ("tracer", "beta_prime")
            if not (yields and alias == "radius_pc"):
                (second if yields else first).setdefault(alias, []).append(name)
    return {alias: tuple(meant) for alias, meant in (second | first).items()} | {name: (name,) for name in names}


def full_name(name: str, aliases: Aliases) -> str:
    """The one parameter that `name` means among `aliases`. Raises InputError if it means none or several."""
    meant = aliases.get(name, ())
    if len(meant) > 1:
        raise InputError(f"The parameter {name!r} is ambiguous here. Write {' or '.join(map(repr, meant))}.")
    if not meant:
        known = ", ".join(alias for alias, meant in aliases.items() if meant == (alias,))
        raise InputError(f"Unknown parameter {name!r}. Choose one of: {known}.")
    return meant[0]


class ByName(dict[str, V]):
    """A dictionary by full name, in which a short name finds the one parameter that it can mean.

    Parameters
    ----------
    values : mapping
    aliases : mapping
        From `aliases_of`.
    """

    def __init__(self, values: Any = (), aliases: Aliases | None = None) -> None:
        super().__init__(values)
        self.aliases = aliases or {}

    def __missing__(self, name: str) -> V:
        meant = self.aliases.get(name, ())
        if len(meant) > 1:
            raise KeyError(f"{name!r} is ambiguous here. Write {' or '.join(map(repr, meant))}.")
        if not meant or not super().__contains__(meant[0]):
            raise KeyError(name)
        return self[meant[0]]

    def __contains__(self, name: object) -> bool:
        meant = self.aliases.get(name, ())  # type: ignore[call-overload]
        return super().__contains__(name) or (len(meant) == 1 and super().__contains__(meant[0]))

    def get(self, name: str, default: Any = None) -> Any:
        """The value under a full or short name, or else `default`."""
        return self[name] if name in self else default  # noqa: SIM401

    def __or__(self, other: Mapping[str, V]) -> "ByName[V]":  # type: ignore[override]
        return ByName({**self, **other}, self.aliases)
