"""How each round of the fast engine draws the primary."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from dsph_explorer.analysis.substructure.gaussians import Gaussian, draw_mixture, fit_gaussian, peaks_near
from dsph_explorer.analysis.substructure.guesses import Guess
from dsph_explorer.analysis.substructure.model import SearchModel
from dsph_explorer.analysis.substructure.null import with_tails
from dsph_explorer.inference.importance import LN_MODE_CONTRAST, REPLICATES, Lesson
from dsph_explorer.inference.posterior import ln_sum_exp, resample
from dsph_explorer.inference.priors import from_unit_cube
from dsph_explorer.inference.proposals import Draw, Mixture
from dsph_explorer.units import Array

# With fewer effective samples than this, a round says too little about where objects have moved the primary. If the
# modes then have this share of the next round, the primary is fitted afresh beside the best object.
FEWEST_FOR_MOMENTS, DOMINANT_SHARE = 60, 0.8
# The share of an adapted proposal that has the moments of the whole posterior.
OVERALL_SHARE = 0.4
# Besides the heaviest samples, this many typical objects each get a part of the proposal where they put the primary.
TYPICAL_OBJECTS = 4
WIDENING = 1.05

Parts = list[tuple[float, Gaussian]]


class Primaries(NamedTuple):
    """A round's draws of the primary.

    Attributes
    ----------
    samples : dict of str to ndarray
    ln_ratio : ndarray
        ln(prior / proposal), if the primary has a proposal of its own, and otherwise 0.
    normal : list of ndarray
        The draws in that proposal's space.
    object_unit : ndarray
        The unit coordinates that are left for the objects.
    """

    samples: dict[str, Array]
    ln_ratio: Array
    normal: list[Array]
    object_unit: Array


class GaussianPrimary:
    """The paper's primary has so few parameters that it shares one proposal with the objects."""

    def __init__(self, model: SearchModel) -> None:
        self.model, self.shared = model, list(model.host.priors)

    def first_proposal(self, others: int) -> Mixture:
        """The null's posterior, once as it is and once widened, times the prior of the `others`."""
        null, count = self.model.null.posterior, len(self.shared)
        factors = np.tile(np.eye(count + others), (2, 1, 1))
        factors[:, :count, :count] = 1.05 * null.factor, 2.2 * null.factor
        return Mixture(np.array([0.8, 0.2]), np.tile(np.pad(null.mean, (0, others)), (2, 1)), factors)

    def draw(self, drawn: Draw, lesson: Lesson | None, rng: np.random.Generator) -> Primaries:
        """The primary's part of what was `drawn` from the shared proposal."""
        samples = from_unit_cube(self.model.host.priors, drawn.unit)
        return Primaries(samples, np.zeros_like(drawn.ln_ratio), [], drawn.unit[len(self.shared) :])

    def ln_correction(self, primaries: Primaries, ln_ratio: Array, ln_null: Array) -> Array:
        """It needs none."""
        return np.zeros_like(ln_ratio)


class RealisticPrimary:
    """The realistic primary has a proposal of its own, with a part wherever an object would move it.

    A dozen parameters are too many to learn from a few heavy samples. But Newton's method says where one object puts
    them, and they keep their covariance there.
    """

    shared: Sequence[str] = ()

    def __init__(self, model: SearchModel, scouted: Sequence[Guess], between: Callable[[], None]) -> None:
        self.model, self.between, null = model, between, model.null.posterior
        self.overall, self.factor = null, null.factor
        peaks = [np.array([guess.places[name][0] for name in model.host.priors]) for guess in scouted]
        self.first = with_tails(1 - sum(guess.share for guess in scouted), null)
        for guess, peak in zip(scouted, peaks, strict=True):
            self.first.append((guess.share, Gaussian(peak, WIDENING * null.factor)))

    def first_proposal(self, others: int) -> Mixture:
        """The prior of the `others`."""
        return Mixture.prior(others)

    def _adapted(self, lesson: Lesson) -> Parts:
        drawn, normal = lesson.drawn, lesson.drawn.normal[-1]
        if drawn.effective_size >= FEWEST_FOR_MOMENTS:
            self.overall = self.overall.updated(normal, drawn.weights)
        elif lesson.share > DOMINANT_SHARE:
            best = np.argmax(drawn.weights, keepdims=True)
            fitted = fit_gaussian(self.model.beside(drawn.samples, best, self.between), self.overall)
            self.overall, self.factor = fitted.widened(WIDENING), fitted.factor
        objects = np.append(lesson.spots, resample(lesson.weights, TYPICAL_OBJECTS))
        picks, repeats = np.unique(objects, return_counts=True)
        starts = (self.overall.mean + normal[:, picks].T) / 2
        peaks = peaks_near(self.model.beside(drawn.samples, picks, self.between), self.factor, starts)
        parts = [((1 - lesson.share) * share, part) for share, part in self.first]
        for count, peak in zip(repeats, peaks, strict=True):
            parts.append((lesson.share * count / len(objects), Gaussian(peak, WIDENING * self.factor)))
        return with_tails(OVERALL_SHARE, self.overall) + [((1 - OVERALL_SHARE) * share, part) for share, part in parts]

    def draw(self, drawn: Draw, lesson: Lesson | None, rng: np.random.Generator) -> Primaries:
        """A primary for each object that was `drawn`."""
        normal, ln_ratio = draw_mixture(self._adapted(lesson) if lesson else self.first, rng, len(drawn.ln_ratio))
        return Primaries(self.model.host.from_normal(normal), ln_ratio, [normal], drawn.unit)

    def ln_correction(self, primaries: Primaries, ln_ratio: Array, ln_null: Array) -> Array:
        """What takes from the weights the noise that they share with the null's.

        The same draws estimate Z₀, which is already known. Samples whose object changes little err as that estimate
        does, so in each replicate they are scaled by Z₀ over it.
        """
        by_replicate = (primaries.ln_ratio + ln_null).reshape(REPLICATES, -1)
        ln_estimates = ln_sum_exp(by_replicate.T) - np.log(by_replicate.shape[1])
        changes_little = expit(LN_MODE_CONTRAST - np.abs(ln_ratio))
        return changes_little * (self.model.null.ln_evidence - ln_estimates).repeat(by_replicate.shape[1])
