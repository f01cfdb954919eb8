"""`fit_populations`, and the one value that holds its choices."""

from dataclasses import dataclass, replace

import numpy as np

from dsph_explorer.analysis.membership.result import Membership
from dsph_explorer.analysis.populations import mixtures
from dsph_explorer.analysis.populations.metallicity import require_metallicities, usable_metallicities
from dsph_explorer.analysis.populations.result import Populations
from dsph_explorer.analysis.populations.rings import Rings
from dsph_explorer.errors import InputError, require_between
from dsph_explorer.identity import Spec
from dsph_explorer.inference.engine import Precision, sample_posterior
from dsph_explorer.inference.posterior import Posterior
from dsph_explorer.progress import OnProgress, Progress, ignore_progress

# Enough for medians to 0.03σ and ln B to 0.13. The single population's samples serve only for its evidence.
TWO_PRECISION = Precision(effective_samples=1200, ln_evidence_err=0.08)
ONE_PRECISION = Precision(effective_samples=500, ln_evidence_err=0.1)
# Where the rings hold over twice this many stars, the first drafts are fitted to this many, and this roughly.
DRAFT_WIDTH, DRAFT_PRECISION = 64, Precision(most_calls=12_000)


def require_seed(seed: int) -> None:
    """Refuse anything that cannot seed a sampler."""
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"seed must be a whole number from 0 up, not {seed!r}.")


@dataclass(frozen=True)
class PopulationSpec(Spec[Membership, Populations]):
    """How two populations are sought. `fit_populations` describes the fields."""

    magnitude_slope: float | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        require_seed(self.seed)
        if self.magnitude_slope is not None:
            require_between("magnitude_slope", self.magnitude_slope, -100, 100)

    def run(self, data: Membership, on_progress: OnProgress = ignore_progress) -> Populations:
        """Fit two populations and then one. Each report's `partial` is a draft, whose `ln_bayes` is NaN."""
        if not isinstance(data, Membership):
            raise InputError("fit_populations takes members, as in fit_populations(find_members(stars)).")
        require_metallicities(data.stars)
        # A cut in velocity would trim the hotter population, and only the joint model has a foreground.
        members = data if data.joint else replace(data.spec, method="mixture").run(data.stars)
        metallicities = usable_metallicities(members, self.magnitude_slope)
        rings = Rings.of(members, metallicities)
        radius, key = rings.radius_pc / members.stars.galaxy.half_light_pc, self.key(data)
        drafts: list[Populations] = []

        def report_two(progress: Progress) -> None:
            drafts.append(
                Populations(members, self, key, metallicities, rings, progress.partial, draft=len(drafts) + 1)
            )
            on_progress(Progress("Fitting two populations", (progress.fraction or 0) / 2, drafts[-1]))

        def fit_two(stars: Rings, precision: Precision) -> Posterior:
            return sample_posterior(
                lambda samples: stars.ln_likelihood(mixtures.two_populations(samples, radius, rings.rms_kms)),
                mixtures.TWO_PRIORS, self.seed, report_two, precision=precision,
            )  # fmt: skip

        if rings.stars.shape[-1] > 2 * DRAFT_WIDTH and on_progress is not ignore_progress:
            fit_two(rings.thinned(DRAFT_WIDTH), DRAFT_PRECISION)
        two = fit_two(rings, TWO_PRECISION)
        draft = Populations(members, self, key, metallicities, rings, two, draft=len(drafts) + 1)
        one = sample_posterior(
            lambda samples: rings.ln_likelihood(mixtures.one_population(samples, radius, rings.rms_kms)),
            mixtures.ONE_PRIORS, self.seed,
            lambda progress: on_progress(Progress("Fitting one population", (1 + (progress.fraction or 0)) / 2, draft)),
            precision=ONE_PRECISION,
        )  # fmt: skip
        return replace(draft, single=one, draft=0)


def fit_populations(
    members: Membership,
    *,
    magnitude_slope: float | None = None,
    seed: int = 0,
    on_progress: OnProgress = ignore_progress,
) -> Populations:
    """Fit a compact metal-rich population and an extended metal-poor one, and weigh them against a single one.

    Parameters
    ----------
    members : Membership
        From `find_members`. The fit needs the joint model's foreground, so for members by any other method the joint
        model is run on the same stars, with the same exclusions.
    magnitude_slope : float, optional
        What to add to a line index for each magnitude that a star is fainter. By default it is fitted to the
        members. Walker & Peñarrubia (2011) use 0.079 for their Mg index.
    seed : int
        Of the sampler.
    on_progress : callable, optional
        Gets a `Progress` with a draft. An exception raised in it stops the fit.

    Returns
    -------
    Populations
        Read `ln_bayes` first: the slope means something only where there are two.

    Raises
    ------
    InputError
        If fewer than 50 members have a metallicity.

    Examples
    --------
    >>> two = fit_populations(find_members(simulate("sculptor", populations=2, halo="core")))
    >>> two.are_two
    True
    """
    return PopulationSpec(magnitude_slope, seed).run(members, on_progress)
