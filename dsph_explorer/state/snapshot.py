"""Everything that follows from one set of choices, computed when first asked for.

A snapshot is frozen, so worker threads can use it while the sliders move on. Snapshots of one explorer share a
memo, which is why moving β does not rebuild the tree.
"""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

from dsph_explorer.analysis.dispersion import DispersionProfile, dispersion_profile
from dsph_explorer.analysis.membership.find import Membership, find_members
from dsph_explorer.analysis.membership.plateau import MassScan, scan_star_mass
from dsph_explorer.analysis.membership.scoring import MethodComparison, gather_methods
from dsph_explorer.data.catalog import Catalog
from dsph_explorer.data.download import cache_path, fetch
from dsph_explorer.data.galaxy import get_galaxy
from dsph_explorer.data.simulation import mystery_galaxy, simulate
from dsph_explorer.errors import InputError
from dsph_explorer.plots.extent import Extent
from dsph_explorer.state.jobs import Job, Task
from dsph_explorer.state.settings import Setting, galaxy_defaults

T = TypeVar("T")
MYSTERY = "mystery"


class Memo:
    """The last few results of each kind. Arguments must be hashable; results that hold arrays hash by identity."""

    def __init__(self) -> None:
        self._results: dict[Any, dict[Any, Any]] = {}
        self._lock = threading.RLock()

    def get(self, kind: Any, key: Any, compute: Callable[[], T], keep: int = 2) -> T:
        with self._lock:
            results = self._results.setdefault(kind, {})
            results[key] = results.pop(key) if key in results else compute()
            if len(results) > keep:
                del results[next(iter(results))]
            return results[key]

    def __call__(self, function: Callable[..., T], *args: Any, **options: Any) -> T:
        return self.get(function, (args, tuple(options.items())), partial(function, *args, **options), keep=3)

    def has(self, kind: Any, key: Any) -> bool:
        return key in self._results.get(kind, ())


@dataclass(frozen=True, eq=False)
class Snapshot:
    values: Mapping[str, Any]
    # Catalogues that were handed to the explorer, by source.
    catalogs: Mapping[str, Catalog]
    # The per-galaxy choices that were put aside for other sources.
    put_aside: Mapping[str, Mapping[str, Any]]
    declared: Mapping[str, Setting]
    jobs: Mapping[str, Job]
    memo: Memo = field(default_factory=Memo)
    # The catalogue rows that are selected in the plots.
    selected: tuple[int, ...] = ()
    # A draft wants an answer at once, however rough.
    is_draft: bool = False
    # Raises if the choices have moved on, so that long refinements can be abandoned.
    check_current: Callable[[], None] = lambda: None

    def __getitem__(self, name: str) -> Any:
        return self.values[name]

    def changed(self, **values: Any) -> "Snapshot":
        return replace(self, values={**self.values, **values})

    @property
    def defaults(self) -> dict[str, Any]:
        return {name: setting.default for name, setting in self.declared.items()}

    def of_source(self, source: str) -> "Snapshot":
        """The same choices for another galaxy, with its own star mass, exclusions and so on."""
        if source == self["source"]:
            return self
        own = {**galaxy_defaults(self.declared), **self.put_aside.get(source, {}), "source": source}
        # A memo of its own, so that visiting every galaxy does not push this one's results out.
        return replace(self.changed(**own), memo=self.memo.get(Memo, source, Memo, keep=24))

    @property
    def pinned(self) -> "Snapshot | None":
        if self["pinned"] is None:
            return None
        return self.changed(**self.defaults | dict(self["pinned"]) | {"source": self["source"]})

    def job_result(self, name: str, task: Task) -> Any:
        """What a job has given so far, unless it was for other inputs."""
        job = self.jobs.get(name)
        return job.result if job and job.task.inputs == task.inputs else None

    @property
    def stars(self) -> Catalog:
        source = self["source"]
        kind, _, key = source.partition(":")
        if source in self.catalogs:
            return self.catalogs[source]
        if source == MYSTERY:
            stars = self.memo(mystery_galaxy, self["seed"])
            return stars if self["reveal"] else self.memo(replace, stars, truth=None)
        if kind == "sim":
            objects = None if self["paper_objects"] else ()
            shares = {name: self[name] for name in ("foreground_fraction", "unbound_fraction")}
            return self.memo(simulate, key, self["seed"], objects=objects, **shares)
        if kind == "real" and cache_path(get_galaxy(key).key).exists():
            return self.memo(fetch, key)
        raise InputError("These stars are not loaded here. Upload or download them on the Data page, or choose others.")

    @property
    def extent(self) -> Extent:
        extent = self.memo(Extent.of, self.stars, self["v_guess_kms"])
        # The mixture model and a flag can pick another peak, which must then be the one in view.
        if self["method"] in ("mixture", "flag") and abs(self.members.v_sys_kms - extent.peak_kms) > 15:
            return self.memo(Extent.of, self.stars, round(self.members.v_sys_kms))
        return extent

    @property
    def scan(self) -> MassScan:
        return self.memo(scan_star_mass, self.stars, self["window_kms"], self["v_guess_kms"])

    @property
    def star_mass_msun(self) -> float:
        return self["star_mass_msun"] or self.scan.middle_msun

    def members_by(self, method: str) -> Membership:
        options = {"exclude": self["excluded"], "window_kms": self["window_kms"], "v_guess_kms": self["v_guess_kms"]}
        if method == "caustic":
            options |= {"star_mass_msun": self.star_mass_msun, "plateau_rule": self["plateau_rule"]}
        compute = partial(find_members, self.stars, method, **options)
        return self.memo.get((find_members, method), (self.stars, *options.items()), compute, keep=3)

    @property
    def members(self) -> Membership:
        return self.members_by(self["method"])

    @property
    def comparison(self) -> MethodComparison:
        return gather_methods(self.stars, self.members_by)

    def profile(self, as_published: bool = False) -> DispersionProfile:
        return self.memo(dispersion_profile, self.members, as_published, bins=None if as_published else self["bins"])
