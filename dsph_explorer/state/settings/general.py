"""Which stars are analysed, where the user is looking, and what is kept for later."""

from typing import Any, NamedTuple

from dsph_explorer.errors import choose
from dsph_explorer.state.settings.base import Scope, Setting, SettingGroup

PAGES = (
    "data", "membership", "joint", "discovery", "methods", "mass", "posterior", "parameters", "gravity", "populations",
    "substructure", "maps", "search_corner", "significance", "objects", "compare", "paper_census",
)  # fmt: skip
# Where the user is looking is no part of a result.
OUTLOOK = ("page", "dark")

Choices = tuple[tuple[str, Any], ...]


class PutAside(NamedTuple):
    """A choice that is about other stars than the present ones."""

    subject: str
    name: str
    value: Any


def _checked_rows(rows: Any, width: int, holder: str) -> list[tuple[Any, ...]]:
    """Rows that end in a setting's name and its value."""
    from dsph_explorer.state.settings import all_settings

    declared = all_settings()
    if not all(isinstance(row, tuple | list) and len(row) == width for row in rows):
        raise TypeError
    if any(row[-2] in (holder, "put_aside") for row in rows):
        raise TypeError
    return [(*map(str, row[:-2]), *declared.checked({row[-2]: row[-1]}).popitem()) for row in rows]


def _source(value: Any) -> str:
    from dsph_explorer.state import sources

    return sources.checked(value)


def _pinned(rows: Any) -> Choices:
    return tuple(_checked_rows(rows, 2, "pinned"))


def _put_aside(rows: Any) -> tuple[PutAside, ...]:
    return tuple(PutAside(*row) for row in _checked_rows(rows, 3, "put_aside"))


def _star_ids(value: Any) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else tuple(dict.fromkeys(map(str, value)))


def _pages(value: Any) -> tuple[str, ...]:
    return tuple(choose("page", page, {each: each for each in PAGES}) for page in value)


class GeneralSettings(SettingGroup):
    """The settings that every page shares."""

    source = Setting[str]("Stars", "sim:fornax", "The stars in use: one of `Explorer.sources`.", parse=_source)
    page = Setting[str]("Page", "membership", "The dashboard's page.", options={page: page for page in PAGES})
    dark = Setting[bool]("Dark", False, "Light plots on a dark ground.")
    sampler_seed = Setting[int](
        "Seed of samplers and mocks",
        0,
        "Another seed shows how much of a result is Monte Carlo noise.",
        span=(0, 100),
        valid=(0, 2**31),
        is_whole=True,
    )
    excluded = Setting[tuple[str, ...]](
        "Excluded stars", (), "The IDs of stars that no analysis sees.", parse=_star_ids, scope=Scope.STARS
    )
    pinned = Setting[Choices | None](
        "Pinned settings", None, "The choices whose curves stay on the plots.", parse=_pinned, scope=Scope.SEED
    )
    pages_seen = Setting[tuple[str, ...]](
        "Pages seen", (), "The pages whose results a download holds.", parse=_pages, scope=Scope.GALAXY
    )
    put_aside = Setting[tuple[PutAside, ...]](
        "Choices for other stars", (), "What was chosen for other galaxies, which the census uses.", parse=_put_aside
    )
