"""The light profile, fitted to the counts of a photometric star list over a uniform background."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import chdtrc, xlogy

from dsph_explorer.analysis.mass.star_list import StarList, StarRadii, read_star_radii
from dsph_explorer.data.galaxy import Galaxy, get_galaxy
from dsph_explorer.errors import InputError, require_between
from dsph_explorer.identity import Spec
from dsph_explorer.inference.engine import sample_posterior
from dsph_explorer.inference.posterior import ONE_SIGMA, Interval, Posterior
from dsph_explorer.inference.priors import LogUniform, Prior, Uniform
from dsph_explorer.kernels import jeans as kernels
from dsph_explorer.models.measured_tracer import TABLE_X, MeasuredTracer
from dsph_explorer.progress import OnProgress, ignore_progress
from dsph_explorer.summary import Summarised
from dsph_explorer.units import Array

FEWEST_STARS = 30
# Rings are even in ln R. With this many, binning loses nothing that the profile could show.
RINGS = 40
DRAWS = 600
# The density is sampled at these multiples of the field's radius.
LN_STEP = 0.125
NODES = np.exp(np.arange(-10, 4, LN_STEP))
# A true profile is called a misfit less often than this.
MISFIT_P_VALUE = 0.001
# The evidence for a galaxy over the background alone that is needed to speak of its profile.
LEAST_LN_BAYES = 5.0
SHAPE_PRIORS: dict[str, Prior] = {
    # From a core to the cusp of the most concentrated dwarfs.
    "inner_slope": Uniform(0, 1.5),
    # From the tail that tides raise to a fall as steep as at King's edge. Plummer's is 5.
    "outer_slope": LogUniform(4, 30),
    # A gentle turn to a steep slope is a Sérsic profile.
    "sharpness": LogUniform(0.5, 4),
    # The share of the listed stars that are the galaxy's.
    "member_share": Uniform(0, 1),
}


def _density(radius: Array, samples: Mapping[str, Array]) -> Array:
    """A `DoublePowerLaw` of shape (samples, radii), placed by the radius at which its slope is -3.

    The counts fix that radius whatever the slopes are, which they do not do for the scale radius.
    """
    peak, inner, outer, sharpness = (
        samples[name][:, None] for name in ("peak_radius", "inner_slope", "outer_slope", "sharpness")
    )
    ln_x = np.log(radius) - np.log(peak)
    turn = np.log1p((3 - inner) / (outer - 3) * np.exp(sharpness * ln_x))
    return np.exp((inner - outer) / sharpness * turn - inner * ln_x)


def _cylinder_weights(radius: Array) -> Array:
    """The matrix that takes ν on `NODES` to the number of stars within each projected radius, over 4π.

    A shell at r has all its stars inside a cylinder of radius R > r, and the share 1 - √(1 - R²/r²) inside a narrower
    one. That has a kink, so it is summed on a finer grid, to which ν r³ is interpolated.
    """
    refinement, identity = 32, np.eye(len(NODES))
    positions = (np.arange((len(NODES) - 1) * refinement) + 0.5) / refinement
    interpolation = kernels.hermite(identity, np.gradient(identity, axis=1), positions[None])
    ratio = np.minimum(radius / (NODES[0] * np.exp(LN_STEP * positions[:, None])), 1) ** 2
    share = ratio / (1 + np.sqrt(1 - ratio))
    return NODES[:, None] ** 3 * (interpolation @ share) * LN_STEP / refinement


@dataclass(frozen=True, eq=False, repr=False)
class LightProfile(Summarised):
    """A fitted light profile. Give it to `fit_jeans` as ``photometry=``.

    Attributes
    ----------
    spec : LightSpec
    digest : str
        Its identity.
    posterior : Posterior
        Of "peak_radius" (where the slope in space is -3, in units of `within_arcmin`), "inner_slope", "outer_slope",
        "sharpness" and "member_share".
    half_light_arcmin : Interval
        The radius of the circle that holds half the galaxy's stars, with 68% limits.
    edges_arcmin : ndarray of shape (rings + 1,)
    counts, expected : ndarray of shape (rings,)
        The stars in each ring, and those of the best model with its background.
    notes : tuple of str
    """

    spec: "LightSpec"
    digest: str
    posterior: Posterior
    half_light_arcmin: Interval
    edges_arcmin: Array
    counts: Array
    expected: Array
    notes: tuple[str, ...]
    # With a radius_pc that is in arcmin.
    _tracer: MeasuredTracer

    def tracer_for(self, galaxy: Galaxy) -> MeasuredTracer:
        """The profile at this galaxy's distance, with its errors as parameters."""
        return self._tracer.enlarged(galaxy.pc_per_arcmin)

    @property
    def within_arcmin(self) -> float:
        """The radius of the field that was fitted."""
        return float(self.edges_arcmin[-1])

    @property
    def p_value(self) -> float:
        """The chance that a true model leaves the counts as far off as the best one does."""
        return _p_value(self.counts, self.expected)

    def _background(self) -> Interval:
        per_share = self.counts.sum() / (np.pi * self.within_arcmin**2)
        return self.posterior.interval(per_share * (1 - self.posterior.samples["member_share"]))

    def title(self) -> str:
        return f"Light profile from {self.counts.sum():,.0f} stars within {self.within_arcmin:.3g}′"

    def summary(self) -> list[tuple[str, str]]:
        shape = [(name.replace("_", " "), f"{self.posterior.interval(name):.2f}") for name in SHAPE_PRIORS]
        return [
            ("half-light radius (arcmin)", f"{self.half_light_arcmin}"),
            *shape,
            ("background (per arcmin²)", f"{self._background()}"),
            ("goodness of fit", f"p = {self.p_value:.2g}"),
            *(("note", note) for note in self.notes),
        ]

    def to_dict(self) -> dict[str, Any]:
        """Every figure, as plain values."""
        intervals = {name: self.posterior.interval(name) for name in SHAPE_PRIORS}
        intervals |= {"half_light_arcmin": self.half_light_arcmin, "background_per_arcmin2": self._background()}
        rings = {name: getattr(self, name).tolist() for name in ("edges_arcmin", "counts", "expected")}
        limits = {name: interval._asdict() for name, interval in intervals.items()}
        return {"intervals": limits, "p_value": self.p_value, "notes": self.notes} | rings


def _p_value(counts: Array, expected: Array) -> float:
    """From the Poisson deviance, with the inner rings merged until they expect five stars each."""
    starts = np.flatnonzero(np.diff(np.floor((np.cumsum(expected) - expected) / 5), prepend=-1))
    counts, expected = np.add.reduceat(counts, starts), np.add.reduceat(expected, starts)
    deviance = 2 * (xlogy(counts, counts / expected) - counts + expected).sum()
    # The total, the size and the background are always well fitted; the slopes take up about two more between them.
    return float(chdtrc(max(len(counts) - 5, 1), deviance))


@dataclass(frozen=True)
class LightSpec(Spec[StarRadii, LightProfile]):
    """The choices of `fit_light_profile`, which describes them."""

    within_arcmin: float | None = None
    seed: int = 0

    def run(self, data: StarRadii, on_progress: OnProgress = ignore_progress) -> LightProfile:
        """Fit the star counts."""
        if self.within_arcmin is not None:
            require_between("within_arcmin", self.within_arcmin, 1e-3)
        field_arcmin = min(self.within_arcmin or np.inf, data.complete_arcmin)
        radius = np.sort(data.radius_arcmin[data.radius_arcmin <= field_arcmin])
        if len(np.unique(radius)) < FEWEST_STARS:
            raise InputError(
                f"A light profile needs {FEWEST_STARS} photometric stars at different radii, and there are "
                f"{len(np.unique(radius))}. Leave the photometry out, and the catalogued size is used."
            )
        # The first ring holds five stars, so that the rest start where there is something to count.
        first = np.clip(radius[4] / field_arcmin, 1e-3, 0.3)
        edges = np.append(0, np.geomspace(first, 1, RINGS))
        counts = np.histogram(radius / field_arcmin, edges)[0].astype(float)
        to_rings, area_share = np.diff(_cylinder_weights(edges), axis=1), np.diff(edges**2)

        def ring_shares(samples: Mapping[str, Array]) -> Array:
            members, share = np.maximum(_density(NODES, samples) @ to_rings, 1e-300), samples["member_share"][:, None]
            return share * members / members.sum(axis=1, keepdims=True) + (1 - share) * area_share

        # The total is left free, which turns the Poisson likelihood into a multinomial one. It is counted against
        # the background alone, so that ln Z is the evidence for a galaxy.
        priors = {"peak_radius": LogUniform(2e-3, 2)} | SHAPE_PRIORS
        posterior = sample_posterior(
            lambda samples: np.log(ring_shares(samples) / area_share) @ counts,
            priors,
            self.seed,
            lambda progress: on_progress(type(progress)(progress.text, progress.fraction)),
        )
        if posterior.ln_evidence < LEAST_LN_BAYES:
            raise InputError("The photometric stars show no galaxy above the background. Check the centre and units.")

        picks = posterior.draw(DRAWS)
        draws = {name: values[picks] for name, values in posterior.samples.items()}
        inside = _density(NODES, draws) @ _cylinder_weights(NODES)
        half_light = field_arcmin * np.exp([np.interp(row[-1] / 2, row, np.log(NODES)) for row in inside])
        size = Interval(*np.quantile(half_light, [(1 - ONE_SIGMA) / 2, 0.5, (1 + ONE_SIGMA) / 2]).tolist())
        tracer = MeasuredTracer.from_draws(size.value, _density(TABLE_X * size.value / field_arcmin, draws))
        best = np.argmax(posterior.ln_likelihood)
        expected = counts.sum() * ring_shares({name: values[[best]] for name, values in posterior.samples.items()})[0]
        notes = data.notes + _warnings(posterior, _p_value(counts, expected), size.value / field_arcmin)
        return LightProfile(
            self, self.key(data), posterior, size, edges * field_arcmin, counts, expected, notes, tracer
        )


def _warnings(posterior: Posterior, p_value: float, size_in_fields: float) -> tuple[str, ...]:
    found = {
        f"The light profile does not fit the star counts (p = {p_value:.1g}). If the list has gaps or ragged edges, "
        "give within_arcmin.": p_value < MISFIT_P_VALUE,
        "The photometry reaches under 2.5 half-light radii, so the priors set much of the galaxy's size.": (
            size_in_fields > 0.4
        ),
        "The light profile's fit did not converge.": not posterior.converged,
    }
    return tuple(text for text, applies in found.items() if applies)


def fit_light_profile(
    photometry: StarList | LightProfile, galaxy: str | Galaxy, *, within_arcmin: float | None = None, seed: int = 0
) -> LightProfile:
    """Fit a double power law and a uniform background to the counts of a photometric star list.

    Parameters
    ----------
    photometry : path, table or array
        A table with columns ra and dec, or a radius such as radius_arcmin; or the radii, in arcmin. It must be equally
        complete everywhere. Membership columns are not used, since they already assume a profile: the background is
        fitted instead. A `LightProfile` passes through.
    galaxy : str or Galaxy
        Gives the centre. Radii are circular, as in the Jeans fits.
    within_arcmin : float, optional
        Use only the stars inside this radius. By default, the largest circle that the list fills.
    seed : int

    Returns
    -------
    LightProfile

    Raises
    ------
    InputError
        If the list cannot be read, has too few stars, or shows no galaxy.
    """
    if isinstance(photometry, LightProfile):
        return photometry
    return LightSpec(within_arcmin, seed).run(read_star_radii(photometry, get_galaxy(galaxy)))
