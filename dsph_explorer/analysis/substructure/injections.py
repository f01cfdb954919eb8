"""What could have been detected: objects planted in null mocks (Pace et al. section 2.3)."""

from concurrent.futures import Executor
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from dsph_explorer.analysis.substructure.mocks import Mocks, require_count
from dsph_explorer.analysis.substructure.recipe import search_recipe
from dsph_explorer.analysis.substructure.result import DETECTED_LN_BAYES
from dsph_explorer.analysis.substructure.spec import Priors, SearchSpec, named_limits
from dsph_explorer.analysis.substructure.stars import Stars
from dsph_explorer.data.planting import Secondary
from dsph_explorer.errors import InputError, require_between
from dsph_explorer.identity import Spec
from dsph_explorer.progress import OnProgress, ignore_progress
from dsph_explorer.summary import Summarised
from dsph_explorer.units import Array, Indices, Mask

# A map's cells along x and y, and its mocks in each: squares of 130 pc in Ursa Minor, each known to 15%.
MAP_CELLS, MAP_MOCKS = (9, 6), 10


@dataclass(frozen=True, eq=False, repr=False)
class Injections(Summarised):
    """Mocks with planted objects.

    Attributes
    ----------
    spec : InjectionSpec
    label : str
        The catalogue's.
    objects : tuple of Secondary
        For a map they run along x first, then y.
    which : ndarray of int, shape (mocks,)
        The object that each mock held.
    statistics : dict of str to ndarray
        Each mock's four statistics, and its median centre "x_pc" and "y_pc".
    grid_pc : tuple of ndarray or None
        A map's x and y.
    """

    spec: "InjectionSpec"
    label: str
    objects: tuple[Secondary, ...]
    which: Indices
    statistics: dict[str, Array]
    grid_pc: tuple[Array, Array] | None = None

    @property
    def is_found(self) -> Mask:
        """For each mock, whether ln B is above 2.5 and the median centre lies within the planted object."""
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
            ("null", self.spec.search.recipe.null_name),
        ]

    def to_dict(self) -> dict[str, Any]:
        """The numbers, ready for JSON."""
        objects, null = [asdict(planted) for planted in self.objects], self.spec.search.recipe.null_name
        return {"stars": self.label, "null": null, "objects": objects, "found_fraction": self.found_fraction.ravel()}


@dataclass(frozen=True)
class InjectionSpec(Spec[Stars, Injections]):
    """An object planted in the null mocks of one search.

    Attributes
    ----------
    search : SearchSpec
    planted : Secondary
    n_mocks : int
        For each place.
    cells : tuple of int, optional
        For a map, the cells along x and y, to each of which the object is moved in turn.
    """

    search: SearchSpec
    planted: Secondary
    n_mocks: int = MAP_MOCKS
    cells: tuple[int, int] | None = None

    def __post_init__(self) -> None:
        if self.cells is not None and np.shape(self.cells) != (2,):
            raise InputError("cells needs two counts, as in cells=(9, 6).")
        for count in self.cells or ():
            require_between("cells", count, 2, 100)
        require_count(self.n_mocks)
        require_count(self.n_mocks * int(np.prod(self.cells or 1)))

    def run(
        self,
        data: Stars,
        on_progress: OnProgress = ignore_progress,
        executor: Executor | None = None,
        checkpoint: str | Path | None = None,
    ) -> Injections:
        """Run the mocks. Where they run, and whether they resume, changes no number."""
        model, grid_pc = self.search.model(data), None
        objects: tuple[Secondary, ...] = (self.planted,)
        if self.cells:
            x_pc, y_pc = grid_pc = tuple(
                model.objects[0][name].from_unit((np.arange(count) + 0.5) / count)
                for name, count in zip(("x_pc", "y_pc"), self.cells, strict=True)
            )
            objects = tuple(replace(self.planted, x_pc=float(x), y_pc=float(y)) for y in y_pc for x in x_pc)
        label, grid = model.stars.catalog.label, (x_pc, y_pc) if grid_pc else None

        def collect(numbers: Indices, columns: dict[str, Array]) -> Injections:
            return Injections(self, label, objects, numbers % len(objects), columns, grid)

        mocks, key = Mocks(self.search, model, "null", objects), replace(self, n_mocks=1).key(model.stars)
        return mocks.run(self.n_mocks * len(objects), key, collect, on_progress, executor, checkpoint)


def injection_test(
    stars: Stars,
    planted: Secondary,
    cut: int = 2,
    n_mocks: int = 50,
    seed: int = 0,
    *,
    priors: Priors = None,
    shape: str = "top_hat",
    perspective: bool = False,
    as_published: bool = False,
    executor: Executor | None = None,
    checkpoint: str | Path | None = None,
    on_progress: OnProgress = ignore_progress,
) -> Injections:
    """How often an object would be found among these positions and errors.

    Parameters
    ----------
    stars, cut, seed, priors, shape, perspective, as_published
        The search, as for `detect`.
    planted : Secondary
        It is planted in mocks drawn from the fitted null.
    n_mocks, executor, checkpoint, on_progress
        As for `calibrate`.

    Returns
    -------
    Injections
    """
    search = SearchSpec(cut, named_limits(priors), shape, perspective, search_recipe(as_published), seed=seed)
    return InjectionSpec(search, planted, n_mocks).run(stars, on_progress, executor, checkpoint)


def sensitivity_map(
    stars: Stars,
    planted: Secondary,
    cut: int = 2,
    n_mocks: int = MAP_MOCKS,
    seed: int = 0,
    *,
    cells: tuple[int, int] = MAP_CELLS,
    priors: Priors = None,
    shape: str = "top_hat",
    perspective: bool = False,
    as_published: bool = False,
    executor: Executor | None = None,
    checkpoint: str | Path | None = None,
    on_progress: OnProgress = ignore_progress,
) -> Injections:
    """`injection_test` with the object moved to each cell of the searched field in turn.

    Parameters
    ----------
    cells : tuple of int
        How many there are along x and y.
    n_mocks : int
        For each cell.
    stars, planted, cut, seed, priors, shape, perspective, as_published, executor, checkpoint, on_progress
        As for `injection_test`.

    Returns
    -------
    Injections
        Its `found_fraction` has shape (y, x).
    """
    search = SearchSpec(cut, named_limits(priors), shape, perspective, search_recipe(as_published), seed=seed)
    return InjectionSpec(search, planted, n_mocks, cells).run(stars, on_progress, executor, checkpoint)
