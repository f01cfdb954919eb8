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
from dsph_explorer.errors import InputError, choose
from dsph_explorer.identity import digest
from dsph_explorer.summary import Summarised
from dsph_explorer.units import Array, Indices, Mask, strip_unit

if TYPE_CHECKING:
    from astropy.table import Table

    from dsph_explorer.data.truth import Truth

FEWEST_STARS, MAX_STARS = 5, 200_000
# Anything faster is a background galaxy, and in any wider field the tangent plane fails.
MAX_SPEED_KMS = 10_000
MAX_FIELD_RADIUS_DEG = 30
# The fields of a `Catalog` that describe its stars, and that no analysis may depend on.
ANNOTATIONS = ("source", "citation", "notes", "provenance", "truth")


def require_spread(v_kms: Array, which: str) -> None:
    """Refuse velocities that are too few, or too alike, for a dispersion. `which` completes "the stars that …"."""
    if len(v_kms) < FEWEST_STARS:
        raise InputError(f"Too few stars: {len(v_kms)} {which}, and a dispersion needs at least {FEWEST_STARS}.")
    if np.ptp(v_kms) == 0:
        raise InputError(f"All {len(v_kms)} stars that {which} have one velocity. Check the velocity column.")


@dataclass(frozen=True, eq=False)
class Provenance:
    """What reading a table decided.

    Attributes
    ----------
    original : Table
        The table's own columns, one row a star: the first of its spectra.
    columns : dict
        The column that was used for each role.
    dropped : tuple of (str, str)
        Where each dropped row stood, and why it was dropped.
    """

    original: "Table"
    columns: dict[str, str]
    dropped: tuple[tuple[str, str], ...]


def _optional(unit: str) -> Any:
    return field(default=None, metadata={"unit": unit})


@dataclass(frozen=True, eq=False, repr=False)
class Catalog(Summarised):
    """The stars in one galaxy's field, one entry a star, in the file's order.

    Each array has the shape (stars,), and may be given as a Quantity. In optional ones NaN means "not measured".

    Parameters
    ----------
    ra_deg, dec_deg : ndarray
        Positions.
    v_kms, v_err_kms : ndarray
        The line-of-sight velocity and its 1σ error: the weighted mean, for a star with several spectra.
    galaxy : Galaxy
    ids : ndarray of str, optional
        Names; by default the stars are counted from 1.
    p_member : ndarray, optional
        The table's own membership, from 0 to 1.
    metallicity, metallicity_err : ndarray, optional
        Anything that rises with metal content, and its error.
    metallicity_kind : {"feh", "index"}
        Whether that is [Fe/H], or a line strength, which also depends on the star's magnitude.
    pm_ra_masyr, pm_ra_err_masyr, pm_dec_masyr, pm_dec_err_masyr : ndarray, optional
        Proper motions, μ_α cos δ and μ_δ, and their errors.
    parallax_mas, parallax_err_mas : ndarray, optional
        The parallax and its error.
    colour, magnitude : ndarray, optional
        In any one pair of bands.
    spectra : Spectra, optional
        The single velocities behind the means. None if each star has one, with no date or instrument.
    n_spectra : ndarray of int, optional
        How many spectra each star has.
    is_likely_binary : ndarray of bool, optional
        Whether they scatter more than their errors allow, with p < 0.01.
    source, citation : str
        Where the stars are from, and whom to credit.
    notes : tuple of str
        What was decided in reading them.
    provenance : Provenance, optional
        The table's own columns, and the rows that were dropped.
    is_simulated : bool
        Whether every plot and table must say so.
    truth : Truth, optional
        The model that made simulated stars.
    """

    ra_deg: Array = field(metadata={"unit": "deg"})
    dec_deg: Array = field(metadata={"unit": "deg"})
    v_kms: Array = field(metadata={"unit": "km/s"})
    v_err_kms: Array = field(metadata={"unit": "km/s"})
    galaxy: Galaxy
    ids: NDArray[np.str_] = field(default_factory=lambda: np.array([], dtype=str))
    p_member: Array | None = _optional("")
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
        choose("kind of metallicity", self.metallicity_kind, dict.fromkeys(("feh", "index")))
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
        """The rows of the stars with these IDs, in the catalogue's order. An unknown ID raises `InputError`."""
        names = [ids] if isinstance(ids, str) else [str(name) for name in ids]
        if not names:
            return np.array([], dtype=np.intp)
        if unknown := set(names).difference(self.ids.tolist()):
            raise InputError(f"No star in this catalogue has the ID {min(unknown)!r}.")
        return np.flatnonzero(np.isin(self.ids, names))

    def select(self, rows: Mask | Indices) -> "Catalog":
        """The catalogue of the stars that a mask or an array of rows picks, each with its spectra."""
        kept: dict[str, Any] = {
            f.name: v[rows] for f in fields(self) if isinstance(v := getattr(self, f.name), np.ndarray)
        }
        provenance = self.provenance and replace(self.provenance, original=self.provenance.original[rows])
        spectra = None if self.spectra is None else self.spectra.select(rows, len(self))
        return replace(
            self, **kept, spectra=spectra, provenance=provenance, truth=self.truth and self.truth.select(rows)
        )

    def _spectra_text(self) -> str:
        if self.spectra is None:
            return ""
        dates = self.spectra.mjd[np.isfinite(self.spectra.mjd)]
        share = "all" if len(dates) == len(self.spectra) else f"{len(dates):,} of them"
        dated = f"{share} dated, over {np.ptp(dates):,.0f} days" if len(dates) else "undated"
        return f"{len(self.spectra):,}, {dated}"

    def to_dict(self) -> dict[str, Any]:
        """The galaxy's name, whether it is simulated, and the number of stars."""
        return {"galaxy": self.galaxy.name, "simulated": self.is_simulated, "n_stars": len(self)}

    def title(self) -> str:
        """The heading of the summary."""
        return f"Stars in the field of {self.label}"

    def summary(self) -> list[tuple[str, str]]:
        """What was read and decided, as rows of a name and a text."""
        columns = self.provenance.columns if self.provenance else {}
        rows = [
            ("stars", f"{len(self):,}"),
            ("spectra", self._spectra_text()),
            ("distance", f"{self.galaxy.distance_kpc:g} kpc"),
            ("median velocity error", f"{np.median(self.v_err_kms):.1f} km/s"),
            ("source", self.source),
            ("columns", ", ".join(f"{role} = {name}" for role, name in columns.items())),
            ("please cite", self.citation),
            *(("note", note) for note in self.notes),
        ]
        return [row for row in rows if row[1]]
