"""Two ways to the posterior of one `SearchModel`: the fast integrator, and nautilus.

The fast one is adaptive importance sampling (`inference.importance.refine`), to which this module gives its rounds.
A round draws the primary, and then weighs objects against it: top-hats summed over many trial discs at once, and smooth
profiles one at a time.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dsph_explorer.analysis.substructure.clumps import find_clumps, with_clumps
from dsph_explorer.analysis.substructure.gaussians import draw_mixture, fit_gaussian
from dsph_explorer.analysis.substructure.host import in_blocks
from dsph_explorer.analysis.substructure.model import SearchModel, named, odds
from dsph_explorer.analysis.substructure.null import with_tails
from dsph_explorer.analysis.substructure.search import OBJECT_PARAMETERS, SearchPriors
from dsph_explorer.analysis.threads import in_threads
from dsph_explorer.inference.importance import REPLICATES, Goal, Round, refine
from dsph_explorer.inference.nested import sample_nested
from dsph_explorer.inference.posterior import Posterior, effective_size, ln_sum_exp
from dsph_explorer.inference.priors import LogUniform, from_unit_cube
from dsph_explorer.inference.proposals import Mixture
from dsph_explorer.kernels import discs, rings
from dsph_explorer.kernels.elementary import POINTS, Floats
from dsph_explorer.kernels.rings import RADII
from dsph_explorer.progress import OnProgress, Progress, ignore_progress
from dsph_explorer.units import Array, Indices

# One block pairs every one of its kinematic points with every one of this many centres, and with every radius.
CENTRES = 128
# Among many stars, chance makes many small clumps, and small discs are cheap to try. So they get up to this many times
# as many centres: once more for each so many stars.
MOST_CENTRE_FACTOR, STARS_PER_CENTRE_FACTOR = 12, 1500
# Stars times blocks, for about 10 ms of work.
STARS_PER_PIECE = 12_000
# A smooth object's sample sums over nothing, so a round needs more of them, and fewer such rounds are allowed.
SMOOTH_PER_REPLICATE, SMOOTH_COST = 1024, 8
# ln(L / L0) travels with the samples under this name.
LN_RATIO = "ln_ratio"
# A mode fills far less of the field than it does of any other prior.
ANY_CENTRE = replace(Mixture.prior(2), spot_width=0.07)
# With fewer effective samples than this, a round says too little about where an object has moved the primary.
FEWEST_FOR_MOMENTS = 60
# The share of a refitted primary's proposal that stays on the null's posterior, for the draws that hold no object.
NULL_SHARE = 0.15


class _Primaries(NamedTuple):
    """A round's draws of the primary, with ln(prior / proposal), and the unit coordinates left for the objects."""

    samples: dict[str, Array]
    ln_ratio: Array
    object_unit: Array


class _GaussianPrimary:
    """The paper's primary has so few parameters that it shares one proposal with the objects."""

    def __init__(self, model: SearchModel) -> None:
        self.model, self.shared = model, list(model.host.priors)

    def first_proposal(self, others: int) -> Mixture:
        """The null's posterior, once as it is and once widened, times the prior of the `others`."""
        null, count = self.model.null.posterior, len(self.shared)
        factors = np.tile(np.eye(count + others), (2, 1, 1))
        factors[:, :count, :count] = 1.05 * null.factor, 2.2 * null.factor
        return Mixture(np.array([0.8, 0.2]), np.tile(np.pad(null.mean, (0, others)), (2, 1)), factors)

    def draw(self, unit: Array, ln_ratio: Array, rng: np.random.Generator) -> _Primaries:
        return _Primaries(from_unit_cube(self.model.host.priors, unit), ln_ratio, unit[len(self.shared) :])

    def weighed(self, ln_weights: Array, ln_null: Array, samples: dict[str, Array]) -> Array:
        return ln_weights


class _RealisticPrimary:
    """The realistic primary has a Gaussian proposal of its own, which follows the objects from round to round."""

    shared: Sequence[str] = ()

    def __init__(self, model: SearchModel, on_progress: OnProgress) -> None:
        self.model, self.on_progress, self.core = model, on_progress, model.null.posterior
        self.last_round: tuple[Array, dict[str, Array]] | None = None

    def first_proposal(self, others: int) -> Mixture:
        return Mixture.prior(others)

    def _follow(self, weights: Array, samples: dict[str, Array]) -> None:
        """Move the proposal to where the last round's objects want the primary."""
        if effective_size(weights) >= FEWEST_FOR_MOMENTS:
            self.core = self.core.updated(self.normal, weights)
            return
        # A large object can move it by many standard deviations. Fit it afresh beside the best object seen.
        model, best = self.model, np.argmax(weights)

        def ln_likelihood(normal: Array) -> Array:
            self.on_progress(Progress("Fitting the galaxy beside the object"))
            held = {name: np.full(normal.shape[1], samples[name][best]) for name in model.object_priors}
            return model.ln_likelihood(model.host.from_normal(normal) | held)

        self.core = fit_gaussian(ln_likelihood, self.core).widened(1.05)

    def draw(self, unit: Array, ln_ratio: Array, rng: np.random.Generator) -> _Primaries:
        parts = with_tails(1, self.core)
        if self.last_round:
            self._follow(*self.last_round)
            parts = [*with_tails(1 - NULL_SHARE, self.core), (NULL_SHARE, self.model.null.posterior)]
        self.normal, self.ln_ratio = draw_mixture(parts, rng, len(ln_ratio))
        return _Primaries(self.model.host.from_normal(self.normal), ln_ratio + self.ln_ratio, unit)

    def weighed(self, ln_weights: Array, ln_null: Array, samples: dict[str, Array]) -> Array:
        """The weights, less the noise that they share with the null's.

        The same draws estimate Z₀, which is already known. Where objects change little, the two estimates err alike,
        so each replicate is scaled by (Z₀ / its estimate of Z₀) ^ overlap. The overlap is the share of the weight that
        would be there without the objects: 1 if none is found, and 0 for a strong one.
        """
        if not np.isfinite(top := ln_weights.max()):
            return ln_weights
        weights, ln_null_weights = np.exp(ln_weights - top), self.ln_ratio + ln_null
        self.last_round = weights / weights.sum(), samples
        by_replicate = ln_null_weights.reshape(REPLICATES, -1)
        ln_estimates = ln_sum_exp(by_replicate.T) - np.log(by_replicate.shape[1])
        overlap = np.exp(np.minimum(ln_null_weights, ln_weights) - top).sum() / weights.sum()
        return ln_weights + overlap * (self.model.null.ln_evidence - ln_estimates).repeat(by_replicate.shape[1])


def _disc_density(priors: SearchPriors, unit: Array, radius_pc: Array) -> tuple[Array, Array]:
    """The disc's surface density a = odds(F) / πr² at each point, and the ln prior weight at each radius.

    a is drawn through a stand-in: the fraction F' that the smallest disc would have, flat in the log over every value
    allowed. At a fixed radius d ln F = (1 - F) d ln a, and likewise for F', so the prior over the proposal is
    (1 - F) / (1 - F') times the ratio of their ranges in the log. Note that 1 - F = 1 / (1 + odds).
    """
    (smallest_pc, largest_pc), (least, most) = priors.radius_pc, priors.fraction
    faintest = float(odds(least)) * (smallest_pc / largest_pc) ** 2
    stand_in = LogUniform(faintest / (1 + faintest), most)
    stand_in_odds = odds(stand_in.from_unit(unit))
    actual_odds = stand_in_odds[:, None] * (radius_pc[:, :, None] / smallest_pc) ** 2
    ranges = np.log(stand_in.high / stand_in.low) / np.log(most / least)
    ln_weight = np.log(ranges * (1 + stand_in_odds[:, None]) / (1 + actual_odds))
    allowed = (actual_odds >= odds(least)) & (actual_odds <= (np.inf if most == 1 else odds(most)))
    return stand_in_odds / (np.pi * smallest_pc**2), np.where(allowed, ln_weight, rings.IMPOSSIBLE)


def _thinned(radii: Array, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Try each radius at only some of a block's `count` centres, chosen at random: the larger, the fewer.

    `radii` has shape (blocks, RADII), rising, in units of the prior's largest. A disc's cost grows as r², so with
    centres falling as r^-1.5 the block costs about what `CENTRES` of the largest would. Gives how many radii each
    centre takes, and the ln weight that makes up for the centres that each radius skips.
    """
    if count == CENTRES:
        return np.full((len(radii), count), RADII), np.zeros(radii.shape)
    tried = np.minimum(np.ceil(CENTRES * (2 * radii) ** -1.5), count)
    return (rng.permutation(count) < tried[:, :, None]).sum(axis=1), np.log(count / tried)


class _DiscSums(NamedTuple):
    """The outputs of `kernels.rings.sum_over_discs`, and ln L0."""

    ln_sum: Array
    centre: Indices
    radius: Indices
    ln_ratio: Array
    ln_null: Array


class _Rounds:
    """What the two kinds of round share."""

    def __init__(self, model: SearchModel, on_progress: OnProgress) -> None:
        self.model, self.on_progress, self.clumps = model, on_progress, find_clumps(model)
        self.primary = _GaussianPrimary(model) if model.host.is_gaussian else _RealisticPrimary(model, on_progress)

    def _first_proposal(self, names: Sequence[str]) -> Mixture:
        return with_clumps(self.primary.first_proposal(len(names)), self.clumps, [*self.primary.shared, *names])

    def _report(self) -> None:
        self.on_progress(Progress("Weighing trial objects"))


class _SmoothRounds(_Rounds):
    """A smooth object touches every star differently at every centre, so nothing can be summed in advance."""

    def first_proposals(self) -> list[Mixture]:
        return [self._first_proposal(list(self.model.object_priors))]

    def __call__(self, proposals: Sequence[Mixture], effort: int, rng: np.random.Generator) -> Round:
        drawn = proposals[0].draw(rng, REPLICATES, SMOOTH_PER_REPLICATE * effort)
        samples, ln_weights, unit = self.primary.draw(drawn.unit, drawn.ln_ratio, rng)
        samples |= from_unit_cube(self.model.object_priors, unit)
        ln_ratio, ln_null, _ = self.model.likelihoods(samples, between=self._report)
        ln_weights = self.primary.weighed(ln_weights + ln_ratio + ln_null, ln_null, samples)
        return Round(ln_weights, ln_ratio + ln_null, samples | {LN_RATIO: ln_ratio}, [drawn.normal])


class _DiscRounds(_Rounds):
    """Rounds in which each top-hat's centre and radius are summed over rather than sampled."""

    def first_proposals(self) -> list[Mixture]:
        """One for the kinematics of everything, then one each for every object's centre and radius."""
        count = len(self.model.objects)
        sampled = ("v_secondary_kms", "sigma_secondary_kms", "fraction")
        return [
            self._first_proposal([named(name, k) for k in range(count) for name in sampled]),
            with_clumps(ANY_CENTRE, self.clumps, ["x_pc", "y_pc"]),
            with_clumps(Mixture.prior(1), self.clumps, ["radius_pc"]),
            *(count - 1) * [ANY_CENTRE, Mixture.prior(1)],
        ]

    def __call__(self, proposals: Sequence[Mixture], effort: int, rng: np.random.Generator) -> Round:
        blocks, host = REPLICATES * effort, self.model.host
        block, drawn = np.arange(blocks)[:, None], proposals[0].draw(rng, blocks, POINTS)
        samples, ln_weights, unit = self.primary.draw(drawn.unit, drawn.ln_ratio, rng)
        factor = 1 if host.is_gaussian else min(1 + len(host.stars) // STARS_PER_CENTRE_FACTOR, MOST_CENTRE_FACTOR)
        count = factor * CENTRES
        primary, normal, ln_ratio = host.blocks(samples), [drawn.normal], np.zeros(blocks * POINTS)
        for k, priors in enumerate(self.model.objects):
            v_unit, sigma_unit, density_unit = unit[3 * k : 3 * k + 3]
            v, sigma = priors["v_secondary_kms"].from_unit(v_unit), priors["sigma_secondary_kms"].from_unit(sigma_unit)
            centres = proposals[1 + 2 * k].draw(rng, blocks, count)
            x, y = priors["x_pc"].from_unit(centres.unit[0]), priors["y_pc"].from_unit(centres.unit[1])
            radii = proposals[2 + 2 * k].draw(rng, blocks, RADII)
            rising = np.argsort(radii.unit.reshape(blocks, RADII), axis=1) + RADII * block
            radius = priors["radius_pc"].from_unit(radii.unit[0])
            density, ln_prior = _disc_density(priors, density_unit.reshape(blocks, POINTS), radius[rising])
            radii_tried, ln_boost = _thinned(radius[rising] / priors.radius_pc[1], count, rng)
            trial_centres = x, y, centres.ln_ratio, rng.random(len(x)), radii_tried
            sums = self._sum_over_discs(
                primary,
                in_blocks(np.array([v - host.origin_kms, sigma**2, density.ravel()])),
                np.stack([row.reshape(blocks, count) for row in trial_centres], axis=1, dtype=np.float32),
                (radius[rising] ** 2).astype(np.float32),
                (ln_prior + (radii.ln_ratio[rising] + ln_boost)[:, :, None]).astype(np.float32),
                rng.random((blocks, 2, POINTS), dtype=np.float32),
            )
            centre, ring = (sums.centre + count * block).ravel(), rising[block, sums.radius].ravel()
            drawn_odds = density.ravel() * np.pi * radius[ring] ** 2
            values = v, sigma, x[centre], y[centre], radius[ring], drawn_odds / (1 + drawn_odds)
            samples |= {named(name, k): value for name, value in zip(OBJECT_PARAMETERS, values, strict=True)}
            normal += [centres.normal[:, centre], radii.normal[:, ring]]
            ln_weights = ln_weights + sums.ln_sum.ravel() - np.log(count * RADII)
            ln_ratio = ln_ratio + sums.ln_ratio.ravel()
        ln_null = sums.ln_null.ravel()
        if len(self.model.objects) > 1:
            ln_weights, ln_ratio = self._mend_overlaps(samples, ln_weights, ln_ratio)
        ln_weights = self.primary.weighed(ln_weights + ln_null, ln_null, samples)
        return Round(ln_weights, ln_ratio + ln_null, samples | {LN_RATIO: ln_ratio}, normal)

    def _sum_over_discs(self, primary: Floats, secondary: Floats, *trials: Floats) -> _DiscSums:
        """A long round goes in pieces, which threads share and between which it can be stopped."""
        stars, is_gaussian = self.model.host.table, self.model.host.is_gaussian
        strip_size, size = rings.strip_size(stars.shape[1]), max(1, STARS_PER_PIECE // (stars.shape[1] + 500))

        def piece(start: int) -> _DiscSums:
            at = slice(start, start + size)
            table, ln_null = discs.tabulate(stars, primary[at], secondary[at], strip_size, is_gaussian)
            places = stars[discs.X], stars[discs.Y]
            return _DiscSums(*rings.sum_over_discs(*places, strip_size, table, *(rows[at] for rows in trials)), ln_null)

        parts = in_threads(piece, range(0, len(primary), size), self._report)
        return _DiscSums(*map(np.concatenate, zip(*parts, strict=True)))

    def _mend_overlaps(self, samples: dict[str, Array], ln_weights: Array, ln_ratio: Array) -> tuple[Array, Array]:
        """The ratio is one factor a disc except for stars that both cover, so reweight those draws exactly."""
        apart = np.hypot(samples["x_pc"] - samples["x_pc_2"], samples["y_pc"] - samples["y_pc_2"])
        touch = apart < samples["radius_pc"] + samples["radius_pc_2"]
        exact = ln_ratio.copy()
        if touch.any():
            touching = {name: row[touch] for name, row in samples.items()}
            exact[touch] = self.model.likelihoods(touching, between=self._report).ln_ratio
        return ln_weights + exact - ln_ratio, exact


def sample_fast(
    model: SearchModel, goal: Goal, seed: int | Sequence[int], on_progress: OnProgress = ignore_progress
) -> Iterator[Posterior]:
    """Ever better posteriors, a few milliseconds apart at first.

    Parameters
    ----------
    model : SearchModel
    goal : Goal
        When to stop.
    seed : int or sequence of int
    on_progress : callable
        Called within long rounds. It may raise, to stop.
    """
    rounds = (_DiscRounds if model.shape == "top_hat" else _SmoothRounds)(model, on_progress)
    if model.shape != "top_hat":
        goal = replace(goal, most_effort=max(goal.most_effort // SMOOTH_COST, 1))
    return refine(rounds, rounds.first_proposals(), goal, seed)


def sample_with_nautilus(
    model: SearchModel, seed: int, on_progress: OnProgress, sampler_options: Mapping[str, object]
) -> Posterior:
    """The same posterior from the plain likelihood, by `inference.nested.sample_nested` with `sampler_options`."""
    # Points from the exploration bias ln Z by about as much as the fast engine's whole error.
    options: dict = {"discard_exploration": True, **sampler_options}
    posterior = sample_nested(model.ln_likelihood, model.priors, seed, on_progress, **options)
    return replace(posterior, samples=posterior.samples | {LN_RATIO: model.likelihoods(posterior.samples).ln_ratio})
