"""`detect` and `detect_pair`: the posterior of secondary objects, and the statistics that judge them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from dsph_explorer.analysis.membership.find import Membership
from dsph_explorer.analysis.substructure.engines import LN_RATIO, sample_fast, sample_with_nautilus
from dsph_explorer.analysis.substructure.model import SearchModel, named
from dsph_explorer.analysis.substructure.modes import Mode, find_modes
from dsph_explorer.analysis.substructure.search import PARAMETER_CAPTIONS, Limits, SearchPriors, SearchStars
from dsph_explorer.data.catalog import Catalog
from dsph_explorer.data.planting import SHAPES
from dsph_explorer.errors import InputError, choose, require_between
from dsph_explorer.inference.importance import REPLICATES, STANDARD_ERRORS, Goal
from dsph_explorer.inference.posterior import Interval, Posterior, evidence_in_words
from dsph_explorer.progress import OnProgress, Progress, ignore_progress
from dsph_explorer.summary import Summarised
from dsph_explorer.units import Array

TOLERANCE = 0.05
MEMBERSHIP_DRAWS = 1000
STATISTICS = {"total_membership": "Total membership", "d_kl": "D_KL", "dic": "DIC", "ln_bayes": "ln B"}
CAPTIONS = PARAMETER_CAPTIONS | {"v_east_kms": "Transverse v, east (km/s)", "v_north_kms": "Transverse v, north (km/s)"}

Stars = Catalog | Membership | SearchStars


@dataclass(frozen=True, eq=False, repr=False)
class Detection(Summarised):
    """The model with secondary objects, against the same model without."""

    model: SearchModel
    posterior: Posterior
    engine: str
    seed: int = 0

    @property
    def ln_bayes(self) -> float:
        return self.posterior.ln_evidence - self.model.null.ln_evidence

    @property
    def ln_bayes_err(self) -> float:
        """A 95% bound on the integration error, from independent replicates."""
        return self.posterior.ln_evidence_err

    @property
    def converged(self) -> bool:
        return self.posterior.converged

    @property
    def verdict(self) -> str:
        if len(self.model.objects) > 1:
            return "no test: the boxes were chosen from these data"
        if self.ln_bayes < 1:
            return "no detection (inconclusive)" if self.ln_bayes > -1 else "no detection (the data favour none)"
        return f"{evidence_in_words(self.ln_bayes)} evidence for an object"

    @property
    def d_kl(self) -> float:
        """Eq. 10, with the null model given the prior on the object's parameters."""
        return self.posterior.mean(LN_RATIO) - self.ln_bayes

    @property
    def d_kl_err(self) -> float:
        """A 95% bound. It is widest where ln B is near 0, and a faint narrow mode carries most of D_KL."""
        posterior = self.posterior
        ln_ratio = np.where(posterior.weights > 0, posterior.samples[LN_RATIO], 0)
        influence = posterior.weights * (ln_ratio - posterior.mean(LN_RATIO) - 1)
        # The fast engine's samples share trial discs, so only its replicates are independent.
        parts = influence.reshape(REPLICATES, -1).sum(axis=1) if self.engine == "fast" else influence
        return float(STANDARD_ERRORS * parts.std(ddof=1) * np.sqrt(len(parts)))

    @cached_property
    def dic(self) -> float:
        """Eq. 11, averaging the logarithms of radius and fraction. It is unstable where there are several modes."""
        posterior, centre = self.posterior, {}
        for name in self.model.priors:
            is_log = name.startswith(("radius", "fraction"))
            mean = np.exp(posterior.mean(np.log(posterior.samples[name]))) if is_log else posterior.mean(name)
            centre[name] = np.array([mean])
        at_centre = float(self.model.ln_likelihoods(centre)[0][0])
        return 2 * at_centre + 2 * posterior.ln_evidence - 4 * posterior.mean(posterior.ln_likelihood)

    @cached_property
    def _draws(self) -> tuple[dict[str, Array], Array]:
        # A rough posterior is not worth more draws than it has independent samples.
        count = int(np.clip(self.posterior.effective_size, 100, MEMBERSHIP_DRAWS))
        picks, repeats = np.unique(self.posterior.draw(count), return_counts=True)
        return {name: values[picks] for name, values in self.posterior.samples.items()}, repeats / count

    @cached_property
    def membership_by_object(self) -> Array:
        """Of shape (objects, searched stars)."""
        return self.model.mean_membership(*self._draws)

    @property
    def membership(self) -> Array:
        """Each catalogue row's chance of belonging to an object; 0 for stars that were not searched."""
        stars = self.model.stars
        return np.bincount(stars.rows, self.membership_by_object.sum(axis=0), len(stars.catalog)).astype(float)

    @property
    def total_membership(self) -> float:
        return float(self.membership_by_object.sum())

    def f_local(self, index: int = 0) -> float:
        """An object's share of the stars within its radius."""
        (draws, weights), stars = self._draws, self.model.stars
        x, y, radius = (draws[named(name, index)] for name in ("x_pc", "y_pc", "radius_pc"))
        inside = sum(
            w * (np.hypot(stars.x_pc - a, stars.y_pc - b) <= r)
            for a, b, r, w in zip(x, y, radius, weights, strict=True)
        )
        # Only a top-hat keeps all its members inside its radius.
        return float(np.minimum(self.membership_by_object[index], inside).sum() / max(np.sum(inside), 1e-300))

    def interval(self, name: str, index: int = 0) -> Interval:
        """The median and 68% limits of a parameter; `index=1` is the second object."""
        choose("parameter", named(name, index), self.model.priors)
        return self.posterior.interval(named(name, index))

    @cached_property
    def modes(self) -> list[Mode]:
        """The separate candidate objects, strongest first, always by the fast engine."""
        return find_modes(self.model, self.seed) if len(self.model.objects) == 1 else []

    @property
    def notes(self) -> list[str]:
        notes = list(self.model.stars.notes)
        if not self.converged:
            notes.append("Not converged: ln B may be further off than its error says. Check it with nautilus.")
        if np.abs(self.model.null.normal_mean[:2]).max() > 2.2:
            notes.append("The primary's velocity or dispersion presses against its prior. Widen that prior.")
        if self.ln_bayes > 1 and len(self.model.objects) == 1:
            x, y, radius = (self.interval(name).value for name in ("x_pc", "y_pc", "radius_pc"))
            if np.hypot(x, y) < radius:
                notes.append("This object covers the centre, where a dispersion that varies with radius mimics one.")
        return notes

    def title(self) -> str:
        return f"Substructure in {self.model.stars.catalog.label}: {len(self.model.stars)} stars"

    def statistics(self) -> list[tuple[str, str]]:
        return [
            ("verdict", self.verdict),
            ("ln B", f"{self.ln_bayes:.2f} ± {self.ln_bayes_err:.2f} ({self.engine} engine)"),
            ("D_KL", f"{self.d_kl:.1f} ± {max(self.d_kl_err, 0.1):.1f}"),
            *((STATISTICS[name], f"{getattr(self, name):.1f}") for name in ("dic", "total_membership")),
        ]

    def summary(self) -> list[tuple[str, str]]:
        rows, several = self.statistics(), len(self.model.objects) > 1
        for name in self.model.priors:
            which = f" {1 + name.endswith('_2')}" if several else ""
            caption = CAPTIONS[name.removesuffix("_2")].replace("Object", "Object" + which)
            rows.append((caption, format(self.interval(name), ".2g" if name.startswith("fraction") else ".1f")))
        if several:
            rows += [(f"Object {k + 1} f_local", f"{self.f_local(k):.0%}") for k in range(2)]
        return rows + [("note", note) for note in self.notes]

    def to_dict(self) -> dict[str, Any]:
        names = [*STATISTICS, "ln_bayes_err", "d_kl_err", "converged", "verdict", "engine", "notes"]
        return self.model.stars.catalog.to_dict() | {
            "n_searched": len(self.model.stars),
            **{name: getattr(self, name) for name in names},
            "parameters": {name: self.interval(name)._asdict() for name in self.model.priors},
        }


def search_priors(stars: SearchStars, cut: int, priors: SearchPriors | Mapping[str, Limits] | None) -> SearchPriors:
    return priors if isinstance(priors, SearchPriors) else SearchPriors.preset(stars, cut).changed(**(priors or {}))


def _run(
    model: SearchModel,
    seed: int,
    engine: str = "fast",
    tolerance: float = TOLERANCE,
    on_progress: OnProgress = ignore_progress,
    sampler_options: Mapping[str, Any] | None = None,
) -> Detection:
    choose("engine", engine, dict.fromkeys(("fast", "nautilus")))
    choose("shape", model.shape, SHAPES)
    require_between("tolerance", tolerance, 1e-4, 10)
    if engine == "nautilus":
        return Detection(model, sample_with_nautilus(model, seed, on_progress, **(sampler_options or {})), engine, seed)
    # Larger catalogues get fewer blocks, so that a search that cannot converge still ends in seconds.
    most_effort = int(np.clip(200_000 / (len(model.stars) + 500) * max(TOLERANCE / tolerance, 1), 20, 1024))
    for posterior in sample_fast(model, Goal(tolerance, 1500, most_effort), seed, on_progress):
        found = Detection(model, posterior, engine, seed)
        on_progress(Progress(f"ln B = {found.ln_bayes:.2f} ± {found.ln_bayes_err:.2f}", partial=found))
    return found


def detect(
    stars: Stars,
    cut: int = 2,
    seed: int = 0,
    *,
    priors: SearchPriors | Mapping[str, Limits] | None = None,
    shape: str = "top_hat",
    perspective: bool = False,
    **options: Any,
) -> Detection:
    """Search the members for one secondary object (Pace et al. section 2.1).

    stars: a catalogue, of which the flagged members or else all rows are used; or a membership result.
    cut: the preset priors; 1 for cold objects, 2 for velocity offsets too.
    priors: limits that replace the preset's, such as {"radius_pc": (50, 200)}.
    shape: "top_hat", "king" or "plummer".
    perspective: give both models a free velocity gradient.
    engine: "fast", which refines until ln B is within `tolerance` (0.05), or "nautilus".
    on_progress: told how the work goes, and after each refinement of the result so far.
    """
    searched = SearchStars.of(stars)
    return _run(SearchModel(searched, (search_priors(searched, cut, priors),), shape, perspective), seed, **options)


def pair_centres(stars: SearchStars, seed: int = 0) -> list[tuple[float, float]]:
    """The centres of up to two of the strongest modes under Cut 2, the one nearer the host's velocity first."""
    wide = SearchModel(stars, (SearchPriors.preset(stars, 2),))
    modes = find_modes(wide, seed)[:2]
    modes.sort(key=lambda mode: abs(mode.parameters["v_secondary_kms"].value - wide.null.mean[0]))
    return [(mode.parameters["x_pc"].value, mode.parameters["y_pc"].value) for mode in modes]


def detect_pair(
    stars: Stars,
    centres_pc: Sequence[tuple[float, float]] | None = None,
    box_pc: float | None = None,
    cuts: tuple[int, int] = (1, 2),
    seed: int = 0,
    *,
    priors: Sequence[SearchPriors | Mapping[str, Limits] | None] = (None, None),
    shape: str = "top_hat",
    perspective: bool = False,
    **options: Any,
) -> Detection:
    """Fit two objects at once, each within ± `box_pc` of its centre (section 3.2).

    By default the centres are the two strongest modes under Cut 2, the one nearer the host's velocity first,
    and the boxes are a sixth of the field (100 pc in Ursa Minor). `options` are those of `detect`.
    """
    searched = SearchStars.of(stars)
    if centres_pc is None and len(centres_pc := pair_centres(searched, seed)) < 2:
        raise InputError("These stars do not show two separate objects. Give both centres to fit them anyway.")
    if centres_pc is None or np.array(centres_pc).shape != (2, 2):
        raise InputError("Give two centres, as in centres_pc=[(250, -70), (-240, 230)].")
    box_pc = SearchPriors.preset(searched, 2).x_pc[1] / 6 if box_pc is None else box_pc
    objects = tuple(
        search_priors(searched, cut, own).changed(x_pc=(x - box_pc, x + box_pc), y_pc=(y - box_pc, y + box_pc))
        for (x, y), cut, own in zip(centres_pc, cuts, priors, strict=True)
    )
    return _run(SearchModel(searched, objects, shape, perspective), seed, **options)
