"""Everything that a user can say about a table."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from dsph_explorer.data.catalog import MAX_FIELD_RADIUS_DEG
from dsph_explorer.data.galaxy import Galaxy
from dsph_explorer.data.reading.repeats import MERGE_RULES
from dsph_explorer.errors import InputError, choose, require_between

_GALAXY_FIELDS = ("name", "half_light_arcmin", "ellipticity", "position_angle_deg", "luminosity_lsun")


@dataclass(frozen=True)
class ReadOptions:
    """The choices of `read_catalog`, which describes each."""

    galaxy: str | Galaxy | None = None
    distance_kpc: float | None = None
    name: str | None = None
    centre_deg: tuple[float, float] | None = None
    half_light_arcmin: float | None = None
    ellipticity: float | None = None
    position_angle_deg: float | None = None
    luminosity_lsun: float | None = None
    sources: str | None = None
    field_radius_deg: float | None = None
    columns: Mapping[str, str | int | None] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    merge: str = "auto"
    match_arcsec: float = 0.5
    error_floor_kms: float = 0.0
    proper_motion_masyr: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        choose("way to merge", self.merge, MERGE_RULES)
        require_between("match_arcsec", self.match_arcsec, 0.01, 10)
        require_between("error_floor_kms", self.error_floor_kms, 0, 100)
        if self.field_radius_deg is not None:
            require_between("field_radius_deg", self.field_radius_deg, 1e-3, MAX_FIELD_RADIUS_DEG)
        for name in ("centre_deg", "proper_motion_masyr"):
            pair = getattr(self, name)
            if pair is not None and (not isinstance(pair, tuple | list) or len(pair) != 2):
                raise InputError(f"{name} takes two numbers, for RA and Dec.")
            for value in pair or ():
                require_between(name, value, -360, 360)

    @property
    def credit(self) -> str:
        """Which of the galaxy's figures were given, and where they are from."""
        figures = ("distance_kpc", "centre_deg", *(name for name in _GALAXY_FIELDS if name != "name"))
        given = ", ".join(name for name in figures if getattr(self, name) is not None)
        if not given:
            return ""
        return f"Given with the table: {given}" + (f" ({self.sources})" if self.sources else "")

    @property
    def galaxy_fields(self) -> dict[str, Any]:
        """What was said of the galaxy itself, as fields of `Galaxy`."""
        said = {name: getattr(self, name) for name in _GALAXY_FIELDS if getattr(self, name) is not None}
        if self.half_light_arcmin is not None:  # a stored King profile would contradict it
            said |= {"king_core_arcmin": None, "king_tidal_arcmin": None}
        return said | ({"ra_deg": self.centre_deg[0] % 360, "dec_deg": self.centre_deg[1]} if self.centre_deg else {})
