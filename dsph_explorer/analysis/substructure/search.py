"""What is searched: the member stars in the galaxy's frame, and the priors on an object among them."""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from dsph_explorer.analysis.membership.find import METHODS, Membership, find_members
from dsph_explorer.data.catalog import Catalog, require_spread
from dsph_explorer.data.frame import EDGE_SHARE, PACE_SIGMA_KMS, PACE_URSA_MINOR, PACE_V_SYS_KMS, Frame
from dsph_explorer.errors import InputError, require_between
from dsph_explorer.inference.priors import LogUniform, Uniform
from dsph_explorer.units import Array, Indices

FEWEST_STARS, MOST_STARS = 10, 50_000
NEIGHBOURS = 20
UNCUT_METHODS = ("mixture", "flag", "all")

Limits = tuple[float, float]


@dataclass(frozen=True, eq=False)
class SearchStars:
    """`rows` of `catalog` are searched. Mocks replace only the velocities and their errors."""

    catalog: Catalog
    rows: Indices
    frame: Frame
    x_pc: Array
    y_pc: Array
    east_rad: Array
    north_rad: Array
    v_kms: Array
    err_kms: Array
    notes: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def primary_density(self) -> Array:
        return self.frame.primary_density(self.x_pc, self.y_pc)

    @cached_property
    def neighbours(self) -> Indices:
        """Of shape (rank, stars), with each star itself first."""
        places = np.column_stack([self.x_pc, self.y_pc])
        return KDTree(places).query(places, min(NEIGHBOURS, len(self)))[1].T.copy()

    def with_velocities(self, v_kms: Array, err_kms: Array) -> "SearchStars":
        """A mock, which keeps what was worked out from the positions."""
        mock = replace(self, v_kms=v_kms, err_kms=err_kms)
        vars(mock).update(primary_density=self.primary_density, neighbours=self.neighbours)
        return mock

    @classmethod
    def of(cls, stars: "Catalog | Membership | SearchStars") -> "SearchStars":
        """Members, chosen generously: a velocity cut would remove an offset object and spoil the Gaussian."""
        if isinstance(stars, SearchStars):
            return stars
        notes = []
        if isinstance(stars, Membership):
            if stars.method not in UNCUT_METHODS:
                notes.append(f"{METHODS[stars.method]} cut in velocity, so the mixture model's members are searched.")
                excluded = stars.stars.ids[stars.excluded]
                stars = find_members(stars.stars, "mixture", exclude=excluded, v_guess_kms=stars.v_sys_kms)
            catalog, rows = stars.stars, np.flatnonzero(stars.is_member)
        else:
            catalog = stars
            rows = np.arange(len(stars)) if stars.p_member is None else np.flatnonzero(stars.p_member > 0.5)
        if not FEWEST_STARS <= len(rows) <= MOST_STARS:
            raise InputError(
                f"A search for substructure takes {FEWEST_STARS} to {MOST_STARS:,} member stars, not {len(rows):,}."
            )
        v_kms, frame = catalog.v_kms[rows], Frame.of(catalog.galaxy)
        require_spread(v_kms, "are members")
        if v_kms.std() > 30:
            notes.append("These velocities spread like foreground. Search find_members(stars, 'mixture') instead.")
        sky = catalog.ra_deg[rows], catalog.dec_deg[rows]
        x_pc, y_pc = frame.positions_pc(*sky)
        if beyond := int((frame.elliptical_radius_pc(x_pc, y_pc) > frame.king.tidal_pc).sum()):
            notes.append(
                f"Stars beyond the King radius ({beyond}) get the primary's density at {EDGE_SHARE:.0%} of it."
            )
        return cls(
            catalog, rows, frame, x_pc, y_pc, *frame.offsets_rad(*sky), v_kms, catalog.v_err_kms[rows], tuple(notes)
        )


@dataclass(frozen=True)
class SearchPriors:
    """Limits of the eight parameters. Radius and fraction are flat in the log, the rest flat."""

    v_primary_kms: Limits
    sigma_primary_kms: Limits
    v_secondary_kms: Limits
    sigma_secondary_kms: Limits
    x_pc: Limits
    y_pc: Limits
    radius_pc: Limits
    fraction: Limits

    def __post_init__(self) -> None:
        for name in PARAMETER_CAPTIONS:
            if np.shape(getattr(self, name)) != (2,):
                raise InputError(f"The prior on {name} needs two limits, as in {name}=(low, high).")
            low, high = getattr(self, name)
            least, most = _ALLOWED.get(name.split("_")[0], (-1e6, 1e6))
            for limit in (low, high):
                require_between(f"A limit of the prior on {name}", limit, least, most)
            if not low < high:
                raise InputError(f"The prior on {name} is empty: its lower limit {low:g} must be below {high:g}.")
            object.__setattr__(self, name, (float(low), float(high)))

    def __getitem__(self, name: str) -> Uniform:
        return (LogUniform if name in ("radius_pc", "fraction") else Uniform)(*getattr(self, name))

    def changed(self, **limits: Limits) -> "SearchPriors":
        if unknown := limits.keys() - {field.name for field in fields(self)}:
            raise InputError(f"There is no prior on {min(unknown)}. Choose among: {', '.join(PARAMETER_CAPTIONS)}.")
        return replace(self, **limits)

    @classmethod
    def preset(cls, stars: SearchStars, cut: int) -> "SearchPriors":
        """Cut 1 looks for a cold object; Cut 2 for one of any dispersion that may move against its host.

        Ursa Minor gets Table 2 of Pace et al. Other galaxies get it scaled by their dispersion and size, with a
        Cut 2 that is symmetric.
        """
        if cut not in (1, 2):
            raise InputError(f"cut must be 1 (cold objects) or 2 (velocity offsets too), not {cut!r}.")
        galaxy, paper = stars.frame.galaxy, PACE_URSA_MINOR
        size = galaxy.half_light_arcmin * galaxy.distance_kpc / (paper.half_light_arcmin * paper.distance_kpc)
        if galaxy.key == "ursa_minor":
            centre, heat, ahead, minor = PACE_V_SYS_KMS, 1.0, 10, 400.0
        else:
            centre, heat, ahead = (round(float(stars.v_kms.mean()), 1), float(stars.v_kms.std()) / PACE_SIGMA_KMS, 20)
            minor = 600 * max(1 - galaxy.ellipticity, 2 / 3)

        def speeds(low: float, high: float, origin: float = 0) -> Limits:
            return origin + float(f"{low * heat:.2g}"), origin + float(f"{high * heat:.2g}")

        def lengths(low: float, high: float) -> Limits:
            return float(f"{low * size:.2g}"), float(f"{high * size:.2g}")

        # With few stars the mean itself is uncertain, and its prior must not cut that off.
        drift = 5.0 if galaxy.key == "ursa_minor" else max(5, 4 * PACE_SIGMA_KMS / np.sqrt(len(stars)))
        secondary = (speeds(-5, 5, centre), speeds(0, 10)) if cut == 1 else (speeds(-20, ahead, centre), speeds(0, 20))
        place = lengths(-600, 600), lengths(-minor, minor), lengths(10, 300)
        return cls(speeds(-drift, drift, centre), speeds(0, 20), *secondary, *place, (1e-5, 1))


PARAMETER_CAPTIONS = {
    "v_primary_kms": "Primary velocity (km/s)",
    "sigma_primary_kms": "Primary σ (km/s)",
    "v_secondary_kms": "Object velocity (km/s)",
    "sigma_secondary_kms": "Object σ (km/s)",
    "x_pc": "Object x (pc)",
    "y_pc": "Object y (pc)",
    "radius_pc": "Object radius (pc)",
    "fraction": "Object's share F",
}
_ALLOWED = {"v": (-2e4, 2e4), "sigma": (0, 1e4), "radius": (1e-3, 1e6), "fraction": (1e-12, 1)}
