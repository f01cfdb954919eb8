"""How significant a detection is, and what could have been detected (Pace et al. sections 2.3 and 3.1)."""

from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from dsph_explorer.analysis.campaign import run_campaign
from dsph_explorer.analysis.substructure.detection import STATISTICS, Detection, Stars, search_priors
from dsph_explorer.analysis.substructure.engines import sample_fast
from dsph_explorer.analysis.substructure.model import SearchModel
from dsph_explorer.analysis.substructure.search import Limits, SearchPriors, SearchStars
from dsph_explorer.data.planting import Secondary
from dsph_explorer.errors import choose, require_between
from dsph_explorer.inference.importance import Goal, final
from dsph_explorer.progress import OnProgress, Progress, ignore_progress
from dsph_explorer.summary import Summarised
from dsph_explorer.units import Array

# Looser than `detect`. The data are ranked among the mocks by this same estimator, so the ranking is exact.
MOCK_GOAL = Goal(tolerance=0.2, effective_samples=150, most_effort=8, fewest_rounds=2)
KINDS = {"null": "Null mocks", "scrambled": "Scrambled mocks"}
DETECTED_LN_BAYES = 2.5
COLUMNS = (*STATISTICS, "x_pc", "y_pc")

Priors = SearchPriors | Mapping[str, Limits] | None


@dataclass(frozen=True, eq=False)
class _Mocks:
    """Mock number i has the real positions, and a planted `objects[i % len(objects)]` if there are any."""

    model: SearchModel
    kind: str
    seed: int
    objects: tuple[Secondary, ...] = ()

    def analyse(self, stars: SearchStars, key: list[int]) -> list[float]:
        model = replace(self.model, stars=stars)
        found = Detection(model, final(sample_fast(model, MOCK_GOAL, [self.seed, *key])), "fast")
        return [
            *(getattr(found, name) for name in STATISTICS),
            *(found.interval(name).value for name in ("x_pc", "y_pc")),
        ]

    def __call__(self, index: int) -> list[float]:
        stars, rng = self.model.stars, np.random.default_rng([self.seed, index, 1])
        if self.kind == "scrambled":
            order = rng.permutation(len(stars))
            return self.analyse(stars.with_velocities(stars.v_kms[order], stars.err_kms[order]), [index, 2])
        v_kms, sigma_kms = self.model.null.mean[:2]
        if self.objects:
            planted = self.objects[index % len(self.objects)]
            falls = rng.random(len(stars)) < planted.fraction_at(stars.frame, stars.x_pc, stars.y_pc)
            v_kms, sigma_kms = (v_kms + falls * planted.v_offset_kms, np.where(falls, planted.sigma_kms, sigma_kms))
        drawn_kms = rng.normal(v_kms, np.hypot(sigma_kms, stars.err_kms))
        return self.analyse(stars.with_velocities(drawn_kms, stars.err_kms), [index, 2])

    @property
    def identity(self) -> str:
        stars = self.model.stars
        searched = stars.catalog.digest, stars.rows.tolist(), stars.frame
        return repr((*searched, self.model.objects, self.kind, self.seed, self.objects))

    def run(self, count: int, result: Any, on_progress: OnProgress, **options: Any) -> Any:
        """`result` makes the answer from the rows that are done."""

        def report(rows: Array) -> None:
            on_progress(Progress(f"{len(rows):,} of {count:,} mocks", len(rows) / count, result(rows)))

        return result(run_campaign(self, count, self.identity, report, **options))


def _model(stars: Stars, cut: int, priors: Priors) -> SearchModel:
    searched = SearchStars.of(stars)
    return SearchModel(searched, (search_priors(searched, cut, priors),))


def _columns(rows: Array) -> dict[str, Array]:
    return dict(zip(COLUMNS, rows[:, 1:].T, strict=True))


@dataclass(frozen=True, eq=False, repr=False)
class Calibration(Summarised):
    """Each statistic has one entry a mock. A more negative DIC favours an object; so do larger values of the rest."""

    label: str
    kind: str
    observed: dict[str, float]
    total_membership: Array
    d_kl: Array
    dic: Array
    ln_bayes: Array

    def threshold(self, statistic: str, level: float = 0.95) -> float:
        return float(np.quantile(getattr(self, statistic), 1 - level if statistic == "dic" else level))

    def confidence(self, statistic: str) -> float:
        """The share of mocks that look less like an object than the data do."""
        sign = -1 if statistic == "dic" else 1
        return float(np.mean(sign * getattr(self, statistic) < sign * self.observed[statistic]))

    def confidence_text(self, statistic: str) -> str:
        level = self.confidence(statistic)
        return f"{level:.1%}" if level < 1 else f">{1 - 1 / len(self.ln_bayes):.1%}"

    def title(self) -> str:
        return f"{KINDS[self.kind]} of {self.label}: {len(self.ln_bayes):,}, each to ±{MOCK_GOAL.tolerance} in ln B"

    def summary(self) -> list[tuple[str, str]]:
        return [
            (
                caption,
                f"data {self.observed[name]:.2f} ({self.confidence_text(name)}); 95% level {self.threshold(name):.2f}",
            )
            for name, caption in STATISTICS.items()
        ]

    def to_dict(self) -> dict[str, Any]:
        by_statistic = {
            name: {"data": self.observed[name], "confidence": self.confidence(name), "mocks": getattr(self, name)}
            for name in STATISTICS
        }
        return {"stars": self.label, "kind": self.kind} | by_statistic


def calibrate(
    stars: Stars,
    cut: int = 2,
    kind: str = "null",
    n_mocks: int = 1000,
    seed: int = 0,
    *,
    priors: Priors = None,
    executor: Executor | None = None,
    checkpoint: str | Path | None = None,
    on_progress: OnProgress = ignore_progress,
) -> Calibration:
    """Rank the data among mocks that hold no object, at the real positions and errors.

    kind: "null" redraws the velocities from one Gaussian; "scrambled" shuffles them, with their errors.
    executor: any `concurrent.futures` executor; threads by default. Results depend on the seed alone.
    checkpoint: a file to which finished mocks are added, and from which an interrupted run resumes.
    """
    choose("kind of mock", kind, KINDS)
    mocks = _Mocks(_model(stars, cut, priors), kind, seed)
    observed = dict(zip(STATISTICS, mocks.analyse(mocks.model.stars, [0, 3]), strict=False))

    def result(rows: Array) -> Calibration:
        return Calibration(mocks.model.stars.catalog.label, kind, observed, *rows[:, 1 : 1 + len(STATISTICS)].T)

    return mocks.run(n_mocks, result, on_progress, executor=executor, checkpoint=checkpoint)


@dataclass(frozen=True, eq=False, repr=False)
class Injections(Summarised):
    """Mocks with planted objects. `statistics` has one entry a mock, and `which` says which object it held."""

    label: str
    objects: tuple[Secondary, ...]
    which: np.ndarray
    statistics: dict[str, Array]
    # For a map: the objects run along x first, then y.
    grid_pc: tuple[Array, Array] | None = None

    @property
    def is_found(self) -> np.ndarray:
        """ln B is above 2.5, and the median centre lies within the planted object."""
        x, y, radius = np.array([(o.x_pc, o.y_pc, o.radius_pc) for o in self.objects])[self.which].T
        is_there = np.hypot(self.statistics["x_pc"] - x, self.statistics["y_pc"] - y) <= radius
        return is_there & (self.statistics["ln_bayes"] > DETECTED_LN_BAYES)

    @property
    def found_fraction(self) -> Array:
        """One entry an object, shaped (y, x) for a map; NaN where no mock has finished."""
        tried, found = (np.bincount(self.which, weight, len(self.objects)) for weight in (None, self.is_found))
        fraction = np.where(tried > 0, found / np.maximum(tried, 1), np.nan)
        return fraction.reshape(-1, len(self.grid_pc[0])) if self.grid_pc else fraction

    def title(self) -> str:
        return f"Simulated objects planted in {self.label}"

    def summary(self) -> list[tuple[str, str]]:
        ln_bayes = np.quantile(self.statistics["ln_bayes"], [0.5, 0.16, 0.84])
        return [
            ("found", f"{self.is_found.sum()} of {len(self.which)} (ln B > {DETECTED_LN_BAYES}, in the right place)"),
            ("ln B", "{:.1f} ({:.1f} to {:.1f})".format(*ln_bayes)),
        ]

    def to_dict(self) -> dict[str, Any]:
        objects = [asdict(planted) for planted in self.objects]
        return {"stars": self.label, "objects": objects, "found_fraction": self.found_fraction.ravel()}


def _inject(
    model: SearchModel, objects: tuple[Secondary, ...], each: int, seed: int, grid_pc: Any = None,
    on_progress: OnProgress = ignore_progress, **options: Any,
) -> Injections:  # fmt: skip
    def result(rows: Array) -> Injections:
        which = rows[:, 0].astype(np.intp) % len(objects)
        return Injections(model.stars.catalog.label, objects, which, _columns(rows), grid_pc)

    return _Mocks(model, "null", seed, objects).run(each * len(objects), result, on_progress, **options)


def injection_test(
    stars: Stars,
    planted: Secondary,
    cut: int = 2,
    n_mocks: int = 50,
    seed: int = 0,
    *,
    priors: Priors = None,
    **options: Any,
) -> Injections:
    """How often this object would be found among these positions and errors. `options` are those of `calibrate`."""
    return _inject(_model(stars, cut, priors), (planted,), n_mocks, seed, **options)


def sensitivity_map(
    stars: Stars, planted: Secondary, cut: int = 2, n_mocks: int = 10, seed: int = 0, *,
    cells: tuple[int, int] = (9, 6), priors: Priors = None, **options: Any,
) -> Injections:  # fmt: skip
    """`injection_test` with the object moved to each cell of the searched field in turn, `n_mocks` times."""
    model = _model(stars, cut, priors)
    for count in cells:
        require_between("cells", count, 2, 100)
    x_pc, y_pc = (
        model.objects[0][name].from_unit((np.arange(n) + 0.5) / n)
        for name, n in zip(("x_pc", "y_pc"), cells, strict=True)
    )
    objects = tuple(replace(planted, x_pc=float(x), y_pc=float(y)) for y in y_pc for x in x_pc)
    return _inject(model, objects, n_mocks, seed, (x_pc, y_pc), **options)
