"""Two ways to the posterior of one `SearchModel`: the fast integrator, and nautilus.

The fast one is adaptive importance sampling (`inference.importance.refine`), to which this module gives its rounds.
A round draws the primary, and then weighs objects against it: top-hats summed over many trial discs at once, and smooth
profiles one at a time.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from dsph_explorer.analysis.substructure.clumps import find_clumps
from dsph_explorer.analysis.substructure.guesses import Guess, with_guesses
from dsph_explorer.analysis.substructure.model import SearchModel, named
from dsph_explorer.analysis.substructure.primaries import GaussianPrimary, Primaries, RealisticPrimary
from dsph_explorer.analysis.substructure.top_hats import KINEMATICS, centres_per_block, sum_top_hats
from dsph_explorer.inference.importance import REPLICATES, Goal, Lesson, Round, refine
from dsph_explorer.inference.nested import sample_nested
from dsph_explorer.inference.posterior import Posterior
from dsph_explorer.inference.priors import from_unit_cube
from dsph_explorer.inference.proposals import Mixture
from dsph_explorer.kernels.elementary import POINTS
from dsph_explorer.kernels.rings import RADII
from dsph_explorer.progress import OnProgress, Progress, ignore_progress
from dsph_explorer.units import Array

# A smooth object's sample sums over nothing, so a round needs more of them, and fewer such rounds are allowed.
SMOOTH_PER_REPLICATE, SMOOTH_COST = 1024, 8
# ln(L / L0) travels with the samples under this name.
LN_RATIO = "ln_ratio"
# A top-hat's likelihood jumps at each star that its edge passes, so it has spikes all about any mode. Discs cost
# little, and many can be spent on looking for those.
ANY_CENTRE = replace(Mixture.prior(2), spot_width=0.2, far_share=0.3)
ANY_RADIUS = replace(Mixture.prior(1), far_share=0.3)


class _Rounds:
    """What the two kinds of round share."""

    def __init__(self, model: SearchModel, scouted: Sequence[Guess], on_progress: OnProgress) -> None:
        self.model, self.scouted, self.on_progress, self.clumps = model, scouted, on_progress, find_clumps(model)
        is_gaussian = model.host.is_gaussian
        self.primary = GaussianPrimary(model) if is_gaussian else RealisticPrimary(model, scouted, self._report)

    def _guided(self, proposal: Mixture, names: Sequence[str]) -> Mixture:
        return with_guesses(with_guesses(proposal, self.clumps, names), self.scouted, names)

    def _first_proposal(self, names: Sequence[str]) -> Mixture:
        return self._guided(self.primary.first_proposal(len(names)), [*self.primary.shared, *names])

    def _report(self) -> None:
        self.on_progress(Progress("Weighing trial objects"))

    def _round(
        self, primaries: Primaries, objects: dict[str, Array], normal: list[Array], ln_weights: Array, ln_null: Array
    ) -> Round:
        """`objects` hold `LN_RATIO`. `ln_weights` are theirs, without the primary's part."""
        ln_ratio = objects[LN_RATIO]
        ln_primary = primaries.ln_ratio + ln_null + self.primary.ln_correction(primaries, ln_ratio, ln_null)
        # The reference is the null's posterior times the objects' prior.
        ln_reference = ln_ratio + self.model.null.ln_evidence
        samples = primaries.samples | objects
        return Round(ln_weights + ln_primary, ln_ratio + ln_null, ln_reference, samples, normal + primaries.normal)


class _SmoothRounds(_Rounds):
    """A smooth object touches every star differently at every centre, so nothing can be summed in advance."""

    def first_proposals(self) -> list[Mixture]:
        return [self._first_proposal(list(self.model.object_priors))]

    def __call__(
        self, proposals: Sequence[Mixture], lesson: Lesson | None, effort: int, rng: np.random.Generator
    ) -> Round:
        drawn = proposals[0].draw(rng, REPLICATES, SMOOTH_PER_REPLICATE * effort)
        primaries = self.primary.draw(drawn, lesson, rng)
        objects = from_unit_cube(self.model.object_priors, primaries.object_unit)
        ln_ratio, ln_null, _ = self.model.likelihoods(primaries.samples | objects, between=self._report)
        objects[LN_RATIO] = ln_ratio
        return self._round(primaries, objects, [drawn.normal], drawn.ln_ratio + ln_ratio, ln_null)


class _DiscRounds(_Rounds):
    """Rounds in which each top-hat's centre and radius are summed over rather than sampled."""

    def first_proposals(self) -> list[Mixture]:
        """One for the kinematics of everything, then one each for every object's centre and radius."""
        indices = range(len(self.model.objects))
        proposals = [self._first_proposal([named(name, k) for k in indices for name in KINEMATICS])]
        for k in indices:
            proposals.append(self._guided(ANY_CENTRE, [named("x_pc", k), named("y_pc", k)]))
            proposals.append(self._guided(ANY_RADIUS, [named("radius_pc", k)]))
        return proposals

    def __call__(
        self, proposals: Sequence[Mixture], lesson: Lesson | None, effort: int, rng: np.random.Generator
    ) -> Round:
        count, host = REPLICATES * effort, self.model.host
        drawn = proposals[0].draw(rng, count, POINTS)
        primaries = self.primary.draw(drawn, lesson, rng)
        blocks, normal, ln_weights = host.blocks(primaries.samples), [drawn.normal], drawn.ln_ratio
        objects = {LN_RATIO: np.zeros(count * POINTS)}
        for k, priors in enumerate(self.model.objects):
            centres = proposals[1 + 2 * k].draw(rng, count, centres_per_block(host))
            radii, kinematics = proposals[2 + 2 * k].draw(rng, count, RADII), primaries.object_unit[3 * k : 3 * k + 3]
            found = sum_top_hats(host, priors, blocks, kinematics, centres, radii, rng, self._report)
            objects |= {named(name, k): values for name, values in found.samples.items()}
            objects[LN_RATIO] += found.ln_ratio
            normal, ln_weights = [*normal, found.centre, found.radius], ln_weights + found.ln_mean
        if len(self.model.objects) > 1:
            exact = self._with_overlaps(primaries.samples | objects)
            objects[LN_RATIO], ln_weights = exact, ln_weights + exact - objects[LN_RATIO]
        return self._round(primaries, objects, normal, ln_weights, found.ln_null)

    def _with_overlaps(self, samples: dict[str, Array]) -> Array:
        """ln(L / L0) is one term a disc except for stars that both cover, so those draws are worked out afresh."""
        apart = np.hypot(samples["x_pc"] - samples["x_pc_2"], samples["y_pc"] - samples["y_pc_2"])
        touch, exact = apart < samples["radius_pc"] + samples["radius_pc_2"], samples[LN_RATIO].copy()
        if touch.any():
            touching = {name: row[touch] for name, row in samples.items()}
            exact[touch] = self.model.likelihoods(touching, between=self._report).ln_ratio
        return exact


def sample_fast(
    model: SearchModel,
    goal: Goal,
    seed: int | Sequence[int],
    on_progress: OnProgress = ignore_progress,
    scouted: Sequence[Guess] = (),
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
    scouted : sequence of Guess
        From `scouts.scout`. Without them an object that moves the primary far can be missed.
    """
    rounds = (_DiscRounds if model.shape == "top_hat" else _SmoothRounds)(model, scouted, on_progress)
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
