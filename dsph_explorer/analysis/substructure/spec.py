"""Every choice of a search, as frozen values that the library, the command line and the explorer all run."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace

import numpy as np

from dsph_explorer.analysis.substructure.engines import sample_fast, sample_with_nautilus
from dsph_explorer.analysis.substructure.host import Host
from dsph_explorer.analysis.substructure.model import SearchModel
from dsph_explorer.analysis.substructure.modes import Mode, find_modes
from dsph_explorer.analysis.substructure.null import NullFit, fit_null
from dsph_explorer.analysis.substructure.recipe import REALISTIC_RECIPE, SearchRecipe
from dsph_explorer.analysis.substructure.result import Detection
from dsph_explorer.analysis.substructure.scouts import scout
from dsph_explorer.analysis.substructure.search import SearchPriors, checked_limits
from dsph_explorer.analysis.substructure.stars import SearchStars, Stars
from dsph_explorer.data.frame import Limits
from dsph_explorer.data.planting import SHAPES
from dsph_explorer.errors import InputError, choose, require_between
from dsph_explorer.identity import Spec
from dsph_explorer.inference.importance import Goal
from dsph_explorer.inference.posterior import Posterior
from dsph_explorer.progress import OnProgress, Progress, ignore_progress

# The 95% error allowed in ln B: a twentieth of the narrowest step on its scale.
TOLERANCE = 0.05
# The part of that which ln Z₀ may take. The two errors add in quadrature.
NULL_TOLERANCE_SHARE = 0.4
# Enough for smooth marginals, and for 68% limits to 3% of their width.
EFFECTIVE_SAMPLES = 1500
# The null takes long to converge, so a first picture is made with a rough one, from one round and without scouts.
ROUGH_TOLERANCE = 1.0
FIRST_PICTURE = Goal(ROUGH_TOLERANCE, EFFECTIVE_SAMPLES)
# Null fits that are kept with one set of stars.
KEPT_NULLS = 8

Priors = SearchPriors | Mapping[str, Limits] | None
NamedLimits = tuple[tuple[str, Limits], ...]
Centre = tuple[float, float]


def named_limits(priors: Priors | NamedLimits) -> NamedLimits:
    """Limits by name, checked, in the one hashable form that a spec holds."""
    given = asdict(priors) if isinstance(priors, SearchPriors) else dict(priors or {})
    return tuple(sorted((name, checked_limits(name, limits)) for name, limits in given.items()))


@dataclass(frozen=True)
class SearchSpec(Spec[Stars, Detection]):
    """A search for one object. `detect` describes the choices.

    Attributes
    ----------
    cut, shape, perspective, engine, tolerance, seed
    priors : tuple of (str, (float, float))
        Limits that replace the preset's. A mapping is taken too.
    recipe : SearchRecipe
        The null, and which stars are searched.
    sampler_options : tuple of (str, object)
        For nautilus.
    """

    cut: int = 2
    priors: NamedLimits = ()
    shape: str = "top_hat"
    perspective: bool = False
    recipe: SearchRecipe = REALISTIC_RECIPE
    engine: str = "fast"
    tolerance: float = TOLERANCE
    seed: int = 0
    sampler_options: tuple[tuple[str, object], ...] = ()

    def __post_init__(self) -> None:
        choose("engine", self.engine, dict.fromkeys(("fast", "nautilus")))
        choose("shape", self.shape, SHAPES)
        require_between("tolerance", self.tolerance, 1e-4, 10)
        if not isinstance(self.seed, int | np.integer) or self.seed < 0:
            raise InputError(f"seed must be a whole number, 0 or more, not {self.seed!r}.")
        object.__setattr__(self, "priors", named_limits(self.priors))

    def stars(self, data: Stars) -> SearchStars:
        """The stars that this search takes from `data`."""
        return SearchStars.of(data, self.recipe)

    def limits(self, stars: SearchStars) -> SearchPriors:
        """The priors in force on these stars."""
        return SearchPriors.preset(stars, self.cut, self.recipe.field).changed(**dict(self.priors))

    def fit_null(self, host: Host, on_progress: OnProgress = ignore_progress) -> NullFit:
        """The null on this primary, to this search's tolerance."""
        return fit_null(host, NULL_TOLERANCE_SHARE * self.tolerance, on_progress=on_progress)

    def rough(self) -> "SearchSpec":
        """The same search to a tolerance that does for a picture."""
        return replace(self, tolerance=max(self.tolerance, ROUGH_TOLERANCE))

    def model(self, data: Stars, on_progress: OnProgress = ignore_progress) -> SearchModel:
        """The model of `data`, with its null fitted."""
        stars = self.stars(data)
        limits, departures = self.limits(stars), self.recipe.departures
        tolerance = self.tolerance if departures else None  # the paper's null is exact, so one fit serves for all
        key = limits.v_primary_kms, limits.sigma_primary_kms, departures, self.perspective, tolerance
        if (null := stars.nulls.get(key)) is None:
            if len(stars.nulls) >= KEPT_NULLS:
                stars.nulls.clear()
            null = stars.nulls[key] = self.fit_null(Host.of(stars, limits, departures, self.perspective), on_progress)
        return SearchModel(null, (limits,), self.shape)

    def posteriors(self, model: SearchModel, on_progress: OnProgress = ignore_progress) -> Iterator[Posterior]:
        """Ever better posteriors of `model`, by this search's engine."""
        if self.engine == "nautilus":
            return iter([sample_with_nautilus(model, self.seed, on_progress, dict(self.sampler_options))])
        # Larger catalogues get fewer blocks, so that a search that cannot converge still ends in seconds.
        most_effort = int(np.clip(200_000 / (len(model.stars) + 500) * max(TOLERANCE / self.tolerance, 1), 20, 1024))
        null_err = min(model.null.ln_evidence_err, NULL_TOLERANCE_SHARE * self.tolerance)
        goal = Goal(math.sqrt(self.tolerance**2 - null_err**2), EFFECTIVE_SAMPLES, most_effort)
        return sample_fast(model, goal, self.seed, on_progress, scout(model, self.seed, on_progress))

    def run(self, data: Stars, on_progress: OnProgress = ignore_progress) -> Detection:
        """Search `data`. Each round's result goes to `on_progress` as a draft."""
        stars = self.stars(data)
        if self.engine == "fast" and on_progress is not ignore_progress:
            rough = self.rough().model(stars, on_progress)
            draft = Detection(self, rough, next(sample_fast(rough, FIRST_PICTURE, self.seed, on_progress)))
            on_progress(Progress("Refining a first picture", partial=draft))
        return _refined(self, self, self.model(stars, on_progress), on_progress)


def _refined(spec: "SearchSpec | PairSpec", search: SearchSpec, model: SearchModel, report: OnProgress) -> Detection:
    for posterior in search.posteriors(model, report):
        found = Detection(spec, model, posterior)
        report(Progress(f"ln B = {found.ln_bayes:.2f} ± {found.ln_bayes_err:.2f}", partial=found))
    return found


@dataclass(frozen=True)
class ModesSpec(Spec[Stars, list[Mode]]):
    """The separate candidates of a `search`, as `Detection.modes` gives them."""

    search: SearchSpec

    def run(self, data: Stars, on_progress: OnProgress = ignore_progress) -> list[Mode]:
        """Strongest first."""
        return find_modes(self.search.model(data, on_progress), self.search.seed, on_progress)


def centres_of(modes: list[Mode]) -> tuple[Centre, ...]:
    """The centres, in pc, of the two strongest `modes`, first the one nearer its host's velocity."""

    def offset_kms(mode: Mode) -> float:
        return abs(mode.parameters["v_secondary_kms"].value - mode.parameters["v_primary_kms"].value)

    ordered = sorted(modes[:2], key=offset_kms)
    return tuple((mode.parameters["x_pc"].value, mode.parameters["y_pc"].value) for mode in ordered)


@dataclass(frozen=True)
class PairSpec(Spec[Stars, Detection]):
    """One or two objects fitted together, each in a box.

    Attributes
    ----------
    search : SearchSpec
        Gives the null, shape, perspective, engine and seed, and the priors that the objects share.
    centres_pc : tuple of (float, float), optional
        By default, the search's two strongest modes.
    box_pc : float, optional
        Each box's half-width. By default a sixth of the field's, which is the paper's 100 pc in Ursa Minor.
    cuts : tuple of int, optional
        Each object's preset. By default the recipe's, or else the search's.
    priors : tuple
        For each object, limits that replace the shared ones.
    """

    search: SearchSpec = SearchSpec()
    centres_pc: tuple[Centre, ...] | None = None
    box_pc: float | None = None
    cuts: tuple[int, ...] | None = None
    priors: tuple[NamedLimits, ...] = ((), ())

    def half_width_pc(self, stars: SearchStars) -> float:
        """`box_pc`, or its default for these stars."""
        return SearchPriors.preset(stars, 2).x_pc[1] / 6 if self.box_pc is None else self.box_pc

    def run(self, data: Stars, on_progress: OnProgress = ignore_progress) -> Detection:
        """Fit the objects. Each round's result goes to `on_progress` as a draft."""
        search, stars, centres = self.search, self.search.stars(data), self.centres_pc
        if centres is None and len(centres := centres_of(ModesSpec(search).run(stars, on_progress))) < 2:
            raise InputError("These stars do not show two separate objects. Give both centres to fit them anyway.")
        cuts = self.cuts or (len(centres) == 2 and search.recipe.pair_cuts) or (search.cut, search.cut)
        half, each = self.half_width_pc(stars), []
        for (x, y), cut, limits in zip(centres, cuts, self.priors, strict=False):
            box = {"x_pc": (x - half, x + half), "y_pc": (y - half, y + half)}
            each.append(replace(search, cut=cut, priors=named_limits(dict(search.priors) | dict(limits) | box)))
        model = replace(each[0].model(stars, on_progress), objects=tuple(one.limits(stars) for one in each))
        return _refined(self, search, model, on_progress)
