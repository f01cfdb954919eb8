"""Two ways to the posterior of one `SearchModel`: the fast integrator, and nautilus."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from dsph_explorer.analysis.substructure.clumps import find_clumps, with_clumps
from dsph_explorer.analysis.substructure.model import OBJECT_PARAMETERS, SearchModel, named, odds
from dsph_explorer.analysis.substructure.search import SearchPriors
from dsph_explorer.analysis.threads import in_threads
from dsph_explorer.inference.importance import REPLICATES, Goal, Round, refine, refine_plain
from dsph_explorer.inference.nested import sample_nested
from dsph_explorer.inference.posterior import Posterior
from dsph_explorer.inference.priors import LogUniform, from_unit_cube
from dsph_explorer.inference.proposals import Mixture
from dsph_explorer.kernels import discs
from dsph_explorer.progress import OnProgress, Progress, ignore_progress
from dsph_explorer.units import Array

# One block pairs every one of its kinematic points with every one of its centres and radii.
POINTS, CENTRES, RADII = discs.POINTS, 128, discs.RADII
# Stars times blocks, for about 10 ms of work.
STARS_PER_PIECE = 40_000
# ln(L / L0) travels with the samples under this name.
LN_RATIO = "ln_ratio"
# A mode fills far less of the field than it does of any other prior.
ANY_CENTRE = replace(Mixture.prior(2), spot_width=0.07)


def _first_proposal(model: SearchModel, dimensions: int) -> Mixture:
    """The null posterior for the host, once as it is and once widened, times the prior for the rest."""
    null, others = model.null, dimensions - len(model.null.normal_mean)
    factor = np.linalg.cholesky(null.normal_covariance + 1e-10 * np.eye(len(null.normal_mean)))
    factors = np.array([block_diag(widening * factor, np.eye(others)) for widening in (1.05, 2.2)])
    return Mixture(np.array([0.8, 0.2]), np.tile(np.pad(null.normal_mean, (0, others)), (2, 1)), factors)


def _disc_density(priors: SearchPriors, unit: Array, radius_pc: Array) -> tuple[Array, Array]:
    """The disc's surface density a = odds(F) / πr² at each point, and the ln prior weight at each radius.

    a is drawn through the fraction that the smallest disc would have, which covers every value allowed.
    """
    (smallest_pc, largest_pc), (least, most) = priors.radius_pc, priors.fraction
    faintest = float(odds(least)) * (smallest_pc / largest_pc) ** 2
    stand_in = LogUniform(faintest / (1 + faintest), most)
    own_odds = odds(stand_in.from_unit(unit))
    actual_odds = own_odds[:, None] * (radius_pc[:, :, None] / smallest_pc) ** 2
    ranges = np.log(stand_in.high / stand_in.low) / np.log(most / least)
    ln_weight = np.log(ranges * (1 + own_odds[:, None]) / (1 + actual_odds))
    allowed = (actual_odds >= odds(least)) & (actual_odds <= (np.inf if most == 1 else odds(most)))
    return own_odds / (np.pi * smallest_pc**2), np.where(allowed, ln_weight, discs.IMPOSSIBLE)


class _DiscRounds:
    """Draws rounds in which each top-hat's centre and radius are summed over rather than sampled."""

    def __init__(self, model: SearchModel, on_progress: OnProgress) -> None:
        stars, self.on_progress = model.stars, on_progress
        self.model, self.origin_kms = model, float(stars.v_kms.mean())
        rows = stars.x_pc, stars.y_pc, stars.v_kms - self.origin_kms, stars.err_kms**2, stars.primary_density
        self.stars = np.array([*rows, stars.east_rad, stars.north_rad], np.float32).take(np.argsort(stars.x_pc), axis=1)
        self.host_priors = model.host_priors

    def first_proposals(self) -> list[Mixture]:
        """One for the kinematics of everything, then one each for every object's centre and radius."""
        count, clumps = len(self.model.objects), find_clumps(self.model)
        kinematics = [*self.host_priors, "v_secondary_kms", "sigma_secondary_kms", "fraction"]
        return [
            with_clumps(_first_proposal(self.model, len(self.host_priors) + 3 * count), clumps, kinematics),
            with_clumps(ANY_CENTRE, clumps, ["x_pc", "y_pc"]),
            with_clumps(Mixture.prior(1), clumps, ["radius_pc"]),
            *(count - 1) * [ANY_CENTRE, Mixture.prior(1)],
        ]

    def __call__(self, proposals: Sequence[Mixture], effort: int, rng: np.random.Generator) -> Round:
        blocks = REPLICATES * effort
        block, drawn = np.arange(blocks)[:, None], proposals[0].draw(rng, blocks, POINTS)
        samples, normal = from_unit_cube(self.host_priors, drawn.unit), [drawn.normal]
        still = np.zeros(blocks * POINTS)
        host = [samples["v_primary_kms"] - self.origin_kms, samples["sigma_primary_kms"] ** 2]
        host += [samples.get("v_east_kms", still), samples.get("v_north_kms", still)]
        ln_weights, ln_ratio = drawn.ln_ratio, still

        def by_block(*rows: Array) -> Array:
            return np.stack([row.reshape(blocks, -1) for row in rows], axis=1, dtype=np.float32)

        for k, priors in enumerate(self.model.objects):
            own = drawn.unit[len(self.host_priors) + 3 * k :]
            v, sigma = (priors["v_secondary_kms"].from_unit(own[0]), priors["sigma_secondary_kms"].from_unit(own[1]))
            centres = proposals[1 + 2 * k].draw(rng, blocks, CENTRES)
            x, y = priors["x_pc"].from_unit(centres.unit[0]), priors["y_pc"].from_unit(centres.unit[1])
            radii = proposals[2 + 2 * k].draw(rng, blocks, RADII)
            rising = np.argsort(radii.unit.reshape(blocks, RADII), axis=1) + RADII * block
            radius = priors["radius_pc"].from_unit(radii.unit[0])
            density, ln_prior = _disc_density(priors, own[2].reshape(blocks, POINTS), radius[rising])
            out = self._sum_over_discs(
                by_block(*host, v - self.origin_kms, sigma**2, density),
                by_block(x, y, centres.ln_ratio, rng.random(len(x))),
                (radius[rising] ** 2).astype(np.float32),
                (ln_prior + radii.ln_ratio[rising][:, :, None]).astype(np.float32),
                rng.random((blocks, 2, POINTS), dtype=np.float32),
            )
            centre = (out[:, 1].astype(np.intp) + CENTRES * block).ravel()
            ring = rising[block, out[:, 2].astype(np.intp)].ravel()
            own_odds = density.ravel() * np.pi * radius[ring] ** 2
            values = v, sigma, x[centre], y[centre], radius[ring], own_odds / (1 + own_odds)
            samples |= {named(name, k): value for name, value in zip(OBJECT_PARAMETERS, values, strict=True)}
            normal += [centres.normal[:, centre], radii.normal[:, ring]]
            ln_weights = ln_weights + out[:, 0].ravel() - np.log(CENTRES * RADII)
            ln_ratio = ln_ratio + out[:, 3].ravel()
        ln_null = out[:, 4].ravel()
        if len(self.model.objects) > 1:
            ln_weights, ln_ratio = self._mend_overlaps(samples, ln_weights, ln_ratio)
        return Round(ln_weights + ln_null, ln_ratio + ln_null, samples | {LN_RATIO: ln_ratio}, normal)

    def _sum_over_discs(self, *by_block: Any) -> Array:
        """A long round goes in pieces, which threads share and between which it can be stopped."""
        size = max(1, STARS_PER_PIECE // self.stars.shape[1])
        parts = in_threads(
            lambda start: discs.sum_over_discs(self.stars, *(array[start : start + size] for array in by_block)),
            range(0, len(by_block[0]), size),
            lambda: self.on_progress(Progress("Summing over trial discs")),
        )
        return np.concatenate(parts)

    def _mend_overlaps(self, samples: dict[str, Array], ln_weights: Array, ln_ratio: Array) -> tuple[Array, Array]:
        """The ratio is one factor a disc except for stars that both cover, so reweight those draws exactly."""
        apart = np.hypot(samples["x_pc"] - samples["x_pc_2"], samples["y_pc"] - samples["y_pc_2"])
        touch = apart < samples["radius_pc"] + samples["radius_pc_2"]
        exact = ln_ratio.copy()
        if touch.any():
            exact[touch] = np.subtract(*self.model.ln_likelihoods({name: row[touch] for name, row in samples.items()}))
        return ln_weights + exact - ln_ratio, exact


def sample_fast(
    model: SearchModel, goal: Goal, seed: int | Sequence[int], on_progress: OnProgress = ignore_progress
) -> Iterator[Posterior]:
    """Ever better posteriors, a few milliseconds apart at first."""
    if model.shape == "top_hat":
        rounds = _DiscRounds(model, on_progress)
        return refine(rounds, rounds.first_proposals(), goal, seed)

    # A smooth object touches every star differently at every centre, so nothing can be summed in advance.
    def evaluate(unit: Array) -> tuple[dict[str, Array], Array]:
        samples = from_unit_cube(model.priors, unit)
        ln_likelihood, ln_null = model.ln_likelihoods(samples)
        return samples | {LN_RATIO: ln_likelihood - ln_null}, ln_likelihood

    goal = replace(goal, most_effort=max(goal.most_effort // 8, 1))
    first = with_clumps(_first_proposal(model, len(model.priors)), find_clumps(model), list(model.priors))
    return refine_plain(evaluate, first, goal, seed, per_replicate=1024)


def sample_with_nautilus(model: SearchModel, seed: int, on_progress: OnProgress, **options: Any) -> Posterior:
    posterior = sample_nested(
        lambda samples: model.ln_likelihoods(samples)[0], model.priors, seed, on_progress, **options
    )
    ln_ratio = np.subtract(*model.ln_likelihoods(posterior.samples))
    return replace(posterior, samples=posterior.samples | {LN_RATIO: ln_ratio})
