"""The true places and motions of the stars in a field, before any is measured."""

from dataclasses import dataclass

import numpy as np

from dsph_explorer.data import sky
from dsph_explorer.data.galaxy import Galaxy
from dsph_explorer.data.simulation.galaxies import SimulatedPopulation
from dsph_explorer.data.simulation.surveys import SimulatedSurvey
from dsph_explorer.data.truth import Origin
from dsph_explorer.errors import InputError
from dsph_explorer.models.distribution import distribution_function
from dsph_explorer.models.jeans import JeansModel
from dsph_explorer.units import KMS_PER_MASYR_KPC, Array

# Debris is this many times as extended, and as hot, as the members.
UNBOUND_SIZES, UNBOUND_SIGMAS = 2.0, 3.0
FOREGROUND_FEH, FOREGROUND_FEH_SPREAD = -0.7, 0.4
# Faint foreground stars are mostly dwarfs of the thick disc and halo: the median and ln scatter of their distances.
FOREGROUND_KPC, FOREGROUND_LN_SCATTER = 3.0, 0.7
# A field that holds less of the galaxy than this would take too long to fill.
LEAST_SHARE_IN_FIELD = 0.005


@dataclass(frozen=True, eq=False)
class TrueStars:
    """Stars of one origin or of several. The last axis of every attribute runs over them.

    Attributes
    ----------
    origin, population : ndarray of int
        An `Origin`, and a member's place in the list of populations, which is -1 for other stars.
    offset_pc : ndarray, shape (2, stars)
        East and north of the galaxy's centre, at its distance.
    velocity_kms : ndarray, shape (3, stars)
        East, north and away: in the galaxy's frame for its own stars, and in the Sun's for the foreground.
    distance_kpc, feh : ndarray
    sigma_kms : ndarray
        The dispersion of the star's own kind at its place.
    """

    origin: np.ndarray
    population: np.ndarray
    offset_pc: Array
    velocity_kms: Array
    distance_kpc: Array
    feh: Array
    sigma_kms: Array

    def __len__(self) -> int:
        return len(self.origin)

    @staticmethod
    def shuffled(groups: "list[TrueStars]", rng: np.random.Generator) -> "TrueStars":
        """All these stars in a random order, so that a row's number gives nothing away."""
        order = rng.permutation(sum(map(len, groups)))
        columns = {name: np.concatenate([vars(group)[name] for group in groups], -1) for name in vars(groups[0])}
        return TrueStars(**{name: column[..., order] for name, column in columns.items()})


@dataclass(frozen=True, eq=False)
class Field:
    """A galaxy as a survey's field frames it. It draws each kind of star.

    Attributes
    ----------
    galaxy : Galaxy
    survey : SimulatedSurvey
    model : JeansModel
        The source of gravity.
    populations : tuple of SimulatedPopulation
    """

    galaxy: Galaxy
    survey: SimulatedSurvey
    model: JeansModel
    populations: tuple[SimulatedPopulation, ...]

    @property
    def radius_pc(self) -> float:
        """The field's radius at the galaxy's distance."""
        return self.survey.field_arcmin * self.galaxy.pc_per_arcmin

    def members(self, count: int, rng: np.random.Generator) -> list[TrueStars]:
        """Draw `count` bound stars inside the field, as one group for each population."""
        functions = [distribution_function(p.tracer, self.model.dynamical_mass, p.anisotropy) for p in self.populations]
        shares = np.array([population.share for population in self.populations], dtype=float)
        # Populations are drawn over the whole galaxy and then cut, so that a small field favours the compact one.
        position_pc, kind, batch = np.empty((3, 0)), np.empty(0, dtype=np.int8), max(count + count // 2, 2000)
        while len(kind) < count:
            drawn_kind, drawn = rng.choice(len(shares), batch, p=shares / shares.sum()), np.empty((3, batch))
            for index, function in enumerate(functions):
                drawn[:, drawn_kind == index] = function.draw_positions_pc(np.sum(drawn_kind == index), rng)
            is_seen = self._is_seen(drawn[:2])
            position_pc, kind = np.hstack([position_pc, drawn[:, is_seen]]), np.append(kind, drawn_kind[is_seen])
        groups = []
        for index, (population, function) in enumerate(zip(self.populations, functions, strict=True)):
            place_pc = position_pc[:, :count][:, kind[:count] == index]
            major, minor, away = function.draw_velocities_kms(place_pc, rng)
            radius_pc = np.hypot(*place_pc[:2])
            feh = population.draw_feh(radius_pc / self.galaxy.half_light_pc, rng)
            velocity = np.stack([*sky.from_major_axis(major, minor, self.galaxy.position_angle_deg), away])
            groups.append(
                self._galaxy_stars(Origin.MEMBER, index, place_pc[:2], velocity, feh, function.sigma_los(radius_pc))
            )
        return groups

    def debris(self, count: int, sigma_kms: float, rng: np.random.Generator) -> TrueStars:
        """Draw stars that have left the galaxy, whose members have the dispersion `sigma_kms`."""
        place_pc, batch = np.empty((2, 0)), 2 * count + 200
        while place_pc.shape[1] < count:
            within_pc = self.radius_pc / np.sqrt(1 - self.galaxy.ellipticity) / UNBOUND_SIZES
            radius_pc = UNBOUND_SIZES * self.model.tracer.projected_quantile_pc(rng.random(batch), within_pc)
            drawn = _around(radius_pc, rng)
            place_pc = np.hstack([place_pc, drawn[:, self._is_seen(drawn)]])
        place_pc, sigma = place_pc[:, :count], np.full(count, UNBOUND_SIGMAS * sigma_kms)
        feh = self.populations[-1].draw_feh(np.hypot(*place_pc) / self.galaxy.half_light_pc, rng)
        return self._galaxy_stars(Origin.UNBOUND, -1, place_pc, sigma * rng.normal(size=(3, count)), feh, sigma)

    def foreground(self, count: int, rng: np.random.Generator) -> TrueStars:
        """Draw Milky Way stars, evenly over the field."""
        sigma = np.full(count, float(self.survey.foreground_sigma_kms))
        return TrueStars(
            np.full(count, Origin.FOREGROUND, dtype=np.int8),
            np.full(count, -1, dtype=np.int8),
            _around(self.radius_pc * np.sqrt(rng.random(count)), rng),
            rng.normal(np.array([[0], [0], [self.survey.foreground_mean_kms]]), sigma, (3, count)),
            FOREGROUND_KPC * rng.lognormal(0, FOREGROUND_LN_SCATTER, count),
            rng.normal(FOREGROUND_FEH, FOREGROUND_FEH_SPREAD, count),
            sigma,
        )

    def _flattened(self, round_pc: Array) -> Array:
        """East and north, of places in a round galaxy that is stretched to this one's shape at constant area."""
        root = np.sqrt(1 - self.galaxy.ellipticity)
        return np.stack(sky.from_major_axis(round_pc[0] / root, round_pc[1] * root, self.galaxy.position_angle_deg))

    def _is_seen(self, round_pc: Array) -> np.ndarray:
        is_seen = np.hypot(*self._flattened(round_pc)) < self.radius_pc
        if is_seen.mean() < LEAST_SHARE_IN_FIELD:
            raise InputError(
                f"A field of {self.survey.field_arcmin:g}′ ({self.radius_pc:.3g} pc) holds almost none of these stars. "
                "Choose a smaller tracer, or a survey with a wider field_arcmin."
            )
        return is_seen

    def _galaxy_stars(
        self, origin: Origin, population: int, round_pc: Array, velocity_kms: Array, feh: Array, sigma_kms: Array
    ) -> TrueStars:
        origins, populations = (np.full(len(feh), label, dtype=np.int8) for label in (origin, population))
        distance_kpc = np.full(len(feh), float(self.galaxy.distance_kpc))
        return TrueStars(origins, populations, self._flattened(round_pc), velocity_kms, distance_kpc, feh, sigma_kms)


def _around(radius_pc: Array, rng: np.random.Generator) -> Array:
    angle = rng.uniform(0, 2 * np.pi, len(radius_pc))
    return radius_pc * np.stack([np.cos(angle), np.sin(angle)])


def bulk_velocity_kms(galaxy: Galaxy, ra_deg: Array, dec_deg: Array, has_perspective: bool) -> Array:
    """The galaxy's own motion, east, north and away, as it is seen at each of these places.

    Parameters
    ----------
    galaxy : Galaxy
    ra_deg, dec_deg : ndarray, shape (stars,)
    has_perspective : bool
        Whether to turn the one velocity vector onto each star's own axes. If not, all get the centre's components.

    Returns
    -------
    ndarray, shape (3, stars)
    """
    kms_per_masyr = KMS_PER_MASYR_KPC * galaxy.distance_kpc
    across = [kms_per_masyr * (motion or 0.0) for motion in (galaxy.pm_ra_masyr, galaxy.pm_dec_masyr)]
    central = np.array([*across, galaxy.v_sys_kms or 0.0])
    if not has_perspective:
        return np.repeat(central[:, None], len(ra_deg), axis=1)
    return _axes(ra_deg, dec_deg) @ (central @ _axes(np.array(galaxy.ra_deg), np.array(galaxy.dec_deg)))


def _axes(ra_deg: Array, dec_deg: Array) -> Array:
    """Unit vectors east, north and away, of shape (3, ..., 3)."""
    east, north = sky.unit_vectors(ra_deg + 90, 0 * dec_deg), sky.unit_vectors(ra_deg, dec_deg + 90)
    return np.stack([east, north, sky.unit_vectors(ra_deg, dec_deg)])
