"""The stars of one galaxy's field, checked once so that no analysis has to."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from dsph_explorer.data import sky
from dsph_explorer.data.galaxy import Galaxy
from dsph_explorer.data.spectra import Spectra
from dsph_explorer.errors import InputError
from dsph_explorer.identity import digest
from dsph_explorer.summary import Summarised
from dsph_explorer.units import Array, Indices, Mask, strip_unit

if TYPE_CHECKING:
    from astropy.table import Table

    from dsph_explorer.data.truth import Truth

FEWEST_STARS, MAX_STARS = 5, 200_000
MAX_SPEED_KMS = 10_000
MAX_FIELD_RADIUS_DEG = 30
# The fields of a `Catalog` that describe its stars, and that no analysis may depend on.
ANNOTATIONS = ("source", "citation", "notes", "provenance", "truth")


def require_spread(v_kms: Array, which: str) -> None:
    if len(v_kms) < FEWEST_STARS:
        raise InputError(f"Too few stars: {len(v_kms)} {which}, and a dispersion needs at least {FEWEST_STARS}.")
    if np.ptp(v_kms) == 0:
        raise InputError(f"All {len(v_kms)} stars that {which} have one velocity. Check the velocity column.")


@dataclass(frozen=True, eq=False)
class Provenance:
    """What reading a table decided."""

    # The table's own columns, one row a star: the first of its spectra.
    original: "Table"
    # The column that was used for each role.
    columns: dict[str, str]
    # Where each dropped row stood, and why it was dropped.
    dropped: tuple[tuple[str, str], ...]


def _optional(unit: str) -> Any:
    return field(default=None, metadata={"unit": unit})


@dataclass(frozen=True, eq=False, repr=False)
class Catalog(Summarised):
    """One entry a star, in the file's order. In optional columns NaN means "not measured"."""

    ra_deg: Array = field(metadata={"unit": "deg"})
    dec_deg: Array = field(metadata={"unit": "deg"})
    v_kms: Array = field(metadata={"unit": "km/s"})
    v_err_kms: Array = field(metadata={"unit": "km/s"})
    galaxy: Galaxy
    ids: NDArray[np.str_] = field(default_factory=lambda: np.array([], dtype=str))
    p_member: Array | None = _optional("")
    # Any index that rises with metal content: [Fe/H], or a line strength.
    metallicity: Array | None = _optional("")
    metallicity_err: Array | None = _optional("")
    pm_ra_masyr: Array | None = _optional("mas/yr")
    pm_ra_err_masyr: Array | None = _optional("mas/yr")
    pm_dec_masyr: Array | None = _optional("mas/yr")
    pm_dec_err_masyr: Array | None = _optional("mas/yr")
    n_spectra: Indices | None = None
    is_likely_binary: Mask | None = None
    source: str = ""
    citation: str = ""
    notes: tuple[str, ...] = ()
    provenance: Provenance | None = None
    is_simulated: bool = False
    truth: "Truth | None" = None
    # "feh" for [Fe/H], or "index" for a line strength, which also depends on the star's magnitude.
    metallicity_kind: str = "feh"
    parallax_mas: Array | None = _optional("mas")
    parallax_err_mas: Array | None = _optional("mas")
    colour: Array | None = _optional("")
    magnitude: Array | None = _optional("")
    spectra: Spectra | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "is_simulated", self.is_simulated or self.truth is not None)
        for column in fields(self):
            values = getattr(self, column.name)
            if "unit" in column.metadata and values is not None:
                # A frozen copy: cached offsets and trees must not go stale behind our back.
                values = np.array(strip_unit(values, column.metadata["unit"]), ndmin=1)
                values.flags.writeable = False
                if values.shape != (np.size(self.ra_deg),):
                    raise InputError(f"{column.name} must hold one value a star, as ra_deg does.")
                object.__setattr__(self, column.name, values)
        if not 0 < len(self) <= MAX_STARS:
            raise InputError(f"A catalogue holds 1 to {MAX_STARS:,} stars; this one has {len(self):,}.")
        ids = np.asarray(self.ids if len(self.ids) else np.arange(1, len(self) + 1)).astype(str)
        if len(ids) != len(self):
            raise InputError("ids must hold one name a star, as ra_deg does.")
        object.__setattr__(self, "ids", ids)
        if self.spectra is not None and not ((self.spectra.star >= 0) & (self.spectra.star < len(self))).all():
            raise InputError("A spectrum names a row that this catalogue does not have.")
        self._require(np.abs(self.ra_deg) <= 360, self.ra_deg, "RA must be in degrees, within 360")
        self._require(np.abs(self.dec_deg) <= 90, self.dec_deg, "Dec must be in degrees, within ±90")
        self._require(np.abs(self.v_kms) <= MAX_SPEED_KMS, self.v_kms, "Velocities must be in km/s")
        has_error = (self.v_err_kms > 0) & (self.v_err_kms <= MAX_SPEED_KMS)
        self._require(has_error, self.v_err_kms, "Velocity errors must be positive, in km/s")
        away_deg = sky.separation_deg(self.ra_deg, self.dec_deg, self.galaxy.ra_deg, self.galaxy.dec_deg)
        self._require(
            away_deg <= MAX_FIELD_RADIUS_DEG,
            away_deg,
            f"Check the galaxy and the coordinates: a star's distance from {self.galaxy.name} "
            f"must be under {MAX_FIELD_RADIUS_DEG} degrees",
        )

    def _require(self, is_good: Mask, values: Array, rule: str) -> None:
        if not is_good.all():
            first = int(np.argmin(is_good))
            raise InputError(f"{rule}, but star {self.ids[first]} has {values[first]:g}.")

    def __len__(self) -> int:
        return len(self.ra_deg)

    @property
    def label(self) -> str:
        """The name to show with any plot or number made from these stars."""
        return self.galaxy.name + (" (simulated)" if self.is_simulated else "")

    @cached_property
    def offsets_pc(self) -> tuple[Array, Array]:
        """East and north of the galaxy's centre."""
        east, north = sky.to_tangent_plane(self.ra_deg, self.dec_deg, self.galaxy.ra_deg, self.galaxy.dec_deg)
        return 1000 * self.galaxy.distance_kpc * east, 1000 * self.galaxy.distance_kpc * north

    @cached_property
    def radius_pc(self) -> Array:
        """Projected distance from the galaxy's centre."""
        return np.hypot(*self.offsets_pc)

    @cached_property
    def digest(self) -> str:
        """SHA-256 of everything that an analysis can read: each column, each spectrum and the galaxy."""
        return digest({f.name: getattr(self, f.name) for f in fields(self) if f.name not in ANNOTATIONS})

    def rows_named(self, ids: Iterable[object]) -> Indices:
        names = [ids] if isinstance(ids, str) else [str(name) for name in ids]
        if not names:
            return np.array([], dtype=np.intp)
        if unknown := set(names).difference(self.ids.tolist()):
            raise InputError(f"No star in this catalogue has the ID {min(unknown)!r}.")
        return np.flatnonzero(np.isin(self.ids, names))

    def select(self, rows: Mask | Indices) -> "Catalog":
        """The catalogue of some of these stars."""
        kept: dict[str, Any] = {
            f.name: v[rows] for f in fields(self) if isinstance(v := getattr(self, f.name), np.ndarray)
        }
        provenance = self.provenance and replace(self.provenance, original=self.provenance.original[rows])
        spectra = None if self.spectra is None else self.spectra.select(rows, len(self))
        return replace(
            self, **kept, spectra=spectra, provenance=provenance, truth=self.truth and self.truth.select(rows)
        )

    def to_dict(self) -> dict[str, Any]:
        return {"galaxy": self.galaxy.name, "simulated": self.is_simulated, "n_stars": len(self)}

    def title(self) -> str:
        return f"Stars in the field of {self.label}"

    def summary(self) -> list[tuple[str, str]]:
        columns = self.provenance.columns if self.provenance else {}
        rows = [
            ("stars", f"{len(self):,}"),
            ("distance", f"{self.galaxy.distance_kpc:g} kpc"),
            ("median velocity error", f"{np.median(self.v_err_kms):.1f} km/s"),
            ("source", self.source),
            ("columns", ", ".join(f"{role} = {name}" for role, name in columns.items())),
            ("please cite", self.citation),
            *(("note", note) for note in self.notes),
        ]
        return [row for row in rows if row[1]]
