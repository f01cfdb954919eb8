"""How significant a detection is: its rank among mocks that hold no object (Pace et al. section 3.1)."""

import math
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from dsph_explorer.analysis.substructure.mocks import Mocks, require_count
from dsph_explorer.analysis.substructure.recipe import search_recipe
from dsph_explorer.analysis.substructure.result import STATISTICS
from dsph_explorer.analysis.substructure.spec import Priors, SearchSpec, named_limits
from dsph_explorer.analysis.substructure.stars import Stars
from dsph_explorer.errors import choose
from dsph_explorer.identity import Spec
from dsph_explorer.progress import OnProgress, ignore_progress
from dsph_explorer.summary import Summarised
from dsph_explorer.units import Array, Indices

KINDS = {"null": "Null mocks", "scrambled": "Scrambled mocks"}


@dataclass(frozen=True, eq=False, repr=False)
class Calibration(Summarised):
    """The data among their mocks.

    Attributes
    ----------
    spec : CalibrationSpec
    label : str
        The catalogue's.
    observed : dict of str to float
        The data's statistics.
    total_membership, d_kl, dic, ln_bayes : ndarray, shape (mocks,)
        A more negative DIC favours an object; so do larger values of the rest.
    """

    spec: "CalibrationSpec"
    label: str
    observed: dict[str, float]
    total_membership: Array
    d_kl: Array
    dic: Array
    ln_bayes: Array

    @property
    def kind(self) -> str:
        """Which mocks these are: "null" or "scrambled"."""
        return self.spec.kind

    def _of(self, statistic: str) -> Array:
        choose("statistic", statistic, STATISTICS)
        return getattr(self, statistic)

    def threshold(self, statistic: str, level: float = 0.95) -> float:
        """The value of a `statistic`, such as "ln_bayes", that beats this `level` of the mocks."""
        return float(np.quantile(self._of(statistic), 1 - level if statistic == "dic" else level))

    def _beaten(self, statistic: str) -> int:
        sign = -1 if statistic == "dic" else 1
        return int(np.sum(sign * self._of(statistic) < sign * self.observed[statistic]))

    def confidence(self, statistic: str) -> float:
        """1 - p for a `statistic`: the mocks that look less like an object than the data do, over mocks + 1.

        With no object the data are one more draw among the mocks, and come first once in mocks + 1 times. So no
        number of mocks gives certainty.
        """
        return self._beaten(statistic) / (len(self.ln_bayes) + 1)

    def confidence_text(self, statistic: str) -> str:
        """`confidence` as a percentage, rounded down to the digits that this many mocks can tell."""
        count, beaten = len(self.ln_bayes), self._beaten(statistic)
        decimals = max(math.ceil(math.log10(count)) - 2, 0)
        percent = beaten * 10 ** (decimals + 2) // (count + 1) / 10**decimals
        return f"{'>' * (beaten == count)}{percent:.{decimals}f}%"

    def title(self) -> str:
        recipe = self.spec.search.recipe
        return f"{KINDS[self.kind]} of {self.label}: {len(self.ln_bayes):,}, against {recipe.null_name}"

    def summary(self) -> list[tuple[str, str]]:
        return [
            (
                caption,
                f"data {self.observed[name]:.2f} ({self.confidence_text(name)}); 95% level {self.threshold(name):.2f}",
            )
            for name, caption in STATISTICS.items()
        ]

    def to_dict(self) -> dict[str, Any]:
        """The numbers, ready for JSON."""
        by_statistic = {
            name: {"data": self.observed[name], "confidence": self.confidence(name), "mocks": getattr(self, name)}
            for name in STATISTICS
        }
        return {"stars": self.label, "kind": self.kind, "null": self.spec.search.recipe.null_name} | by_statistic


@dataclass(frozen=True)
class CalibrationSpec(Spec[Stars, Calibration]):
    """The mocks of one search. `calibrate` describes the choices.

    Attributes
    ----------
    search : SearchSpec
        Each mock is searched with its null, priors, shape and perspective, by the fast engine. Its seed is theirs.
    kind : {"null", "scrambled"}
    n_mocks : int
    """

    search: SearchSpec = SearchSpec()
    kind: str = "null"
    n_mocks: int = 1000

    def __post_init__(self) -> None:
        choose("kind of mock", self.kind, KINDS)
        require_count(self.n_mocks)
        object.__setattr__(self, "search", replace(self.search, engine="fast", sampler_options=()))

    def run(
        self,
        data: Stars,
        on_progress: OnProgress = ignore_progress,
        executor: Executor | None = None,
        checkpoint: str | Path | None = None,
    ) -> Calibration:
        """Run the mocks. Where they run, and whether they resume, changes no number."""
        mocks = Mocks(self.search, self.search.model(data), self.kind)
        stars, observed = mocks.model.stars, mocks.observed()

        def collect(_: Indices, columns: dict[str, Array]) -> Calibration:
            return Calibration(self, stars.catalog.label, observed, *(columns[name] for name in STATISTICS))

        # No mock depends on how many there are, so a checkpoint can be taken further.
        key = replace(self, n_mocks=1).key(stars)
        return mocks.run(self.n_mocks, key, collect, on_progress, executor, checkpoint)


def calibrate(
    stars: Stars,
    cut: int = 2,
    kind: str = "null",
    n_mocks: int = 1000,
    seed: int = 0,
    *,
    priors: Priors = None,
    shape: str = "top_hat",
    perspective: bool = False,
    as_published: bool = False,
    executor: Executor | None = None,
    checkpoint: str | Path | None = None,
    on_progress: OnProgress = ignore_progress,
) -> Calibration:
    """Rank the data among mocks that hold no object, at the real positions and errors.

    Parameters
    ----------
    stars, cut, seed, priors, shape, perspective, as_published
        The search, as for `detect`.
    kind : {"null", "scrambled"}
        "null" draws the velocities from the fitted null. "scrambled" shuffles the members' residuals from it, with
        their errors.
    n_mocks : int
    executor : concurrent.futures.Executor, optional
        Threads by default. The results depend on the seed alone.
    checkpoint : path, optional
        A file to which finished mocks are added, and from which an interrupted run resumes.
    on_progress : callable
        Given the result so far after each few mocks. It may raise, to stop.

    Returns
    -------
    Calibration
    """
    search = SearchSpec(cut, named_limits(priors), shape, perspective, search_recipe(as_published), seed=seed)
    return CalibrationSpec(search, kind, n_mocks).run(stars, on_progress, executor, checkpoint)
