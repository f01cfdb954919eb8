"""Everything that follows from one set of choices, computed when first asked for.

A snapshot is frozen, so worker threads can use it while the sliders move on. All snapshots share one cache, which is
why moving β does not rebuild the tree, and why a class pays once for what all its students look at.
"""

from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ParamSpec, TypeVar

from dsph_explorer.analysis.dispersion import DispersionProfile
from dsph_explorer.analysis.membership.find import Membership
from dsph_explorer.data.catalog import Catalog
from dsph_explorer.identity import Spec, digest
from dsph_explorer.plots.extent import Extent
from dsph_explorer.progress import OnProgress, Progress, ignore_progress
from dsph_explorer.state import membership, scopes, sources
from dsph_explorer.state.cache import RESULTS, Cache
from dsph_explorer.state.jobs import Job, Task
from dsph_explorer.state.settings import Declared, Settings

Data = TypeVar("Data")
Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")


class _DraftIsReady(Exception):
    pass


def _annotations_digest(stars: Catalog) -> str:
    """A result shows its catalogue's file name, spare columns and truth, on which no number depends.

    Users share a result only if they share those too, so that one's upload, or a mystery's truth, reaches no other.
    """
    kept = stars.provenance
    table = kept and (kept.columns, kept.dropped, {c.info.name: repr(c.tolist()) for c in kept.original.itercols()})
    return digest(stars.source, stars.citation, stars.notes, table, stars.truth and stars.truth.origin)


@dataclass(frozen=True, eq=False, repr=False)
class Snapshot(Settings):
    """One set of choices. Settings are attributes, as on an `Explorer`; ``snapshot[name]`` reads one by name.

    Attributes
    ----------
    declared : Declared
    catalogs : mapping of str to Catalog
        The stars that were handed to the explorer, by source.
    jobs : mapping of str to Job
        The long jobs that it has started, for these choices or for others.
    selected : tuple of int
        The catalogue rows that are selected in the plots.
    is_draft : bool
        Whether an answer is wanted at once, however rough.
    check_current : callable
        Raises if the choices have moved on, so that long work can be abandoned.
    on_progress : callable
        Hears how the analyses that this snapshot starts are going.
    """

    _values: Mapping[str, Any]
    declared: Declared
    catalogs: Mapping[str, Catalog] = field(default_factory=dict)
    jobs: Mapping[str, Job] = field(default_factory=dict)
    selected: tuple[int, ...] = ()
    is_draft: bool = False
    check_current: Callable[[], None] = lambda: None
    on_progress: OnProgress = ignore_progress
    cache: Cache = RESULTS
    _derived: dict[Hashable, Any] = field(default_factory=dict, init=False)

    @property
    def values(self) -> Mapping[str, Any]:
        """Every setting's value, by name."""
        return self._values

    def __getitem__(self, name: str) -> Any:
        return self._values[self.declared[name].name]

    def changed(self, **values: Any) -> "Snapshot":
        """The same choices but for these, which are not checked."""
        return replace(self, _values={**self._values, **{self.declared[n].name: v for n, v in values.items()}})

    def of_source(self, source: str) -> "Snapshot":
        """The same choices for another galaxy, with its own star mass, exclusions and so on."""
        if source == self.source:
            return self
        return replace(self, _values=scopes.apply(self._values, {"source": source}, self.declared), selected=())

    @property
    def at_pin(self) -> "Snapshot | None":
        """The choices that were pinned, if any."""
        if self.pinned is None:
            return None
        return self.changed(**self.declared.defaults | dict(self.pinned) | {"source": self.source, "seed": self.seed})

    # Computing, each result once

    def once(self, function: Callable[..., Result], *args: Hashable) -> Result:
        """``function(self, *args)``, kept with this snapshot: a page asks for its members dozens of times."""
        key = function, args
        if key not in self._derived:
            self._derived[key] = function(self, *args)
        return self._derived[key]

    def cached(
        self, function: Callable[Arguments, Result], /, *args: Arguments.args, **options: Arguments.kwargs
    ) -> Result:
        """``function(*args, **options)``, for a pure function of hashable arguments, such as results.

        The call itself is the key, so nothing that it depends on can be left out. Do not pass a closure.
        """
        key = function, args, tuple(options.items())
        return self.cache.get(key, partial(function, *args, **options), self.check_current)

    def _key(self, spec: Spec[Data, Any], data: Data) -> tuple[str, str]:
        return spec.key(data), self.cached(_annotations_digest, self.stars)

    def _report(self, progress: Progress) -> None:
        self.check_current()
        self.on_progress(progress)

    def has_result(self, spec: Spec[Data, Any], data: Data) -> bool:
        """Whether `result` would return at once."""
        return self._key(spec, data) in self.cache

    def result(self, spec: Spec[Data, Result], data: Data) -> Result:
        """The finished ``spec.run(data)``. The run is abandoned if the choices move on."""
        return self.cache.get(self._key(spec, data), partial(spec.run, data, self._report), self.check_current)

    def draft(
        self, spec: Spec[Data, Result], data: Data, is_fit_to_draw: Callable[[Result], bool] = lambda _: True
    ) -> Result:
        """`result`, except in a draft: there, unless that is at hand, the first partial result that is fit to draw."""
        if not self.is_draft or self.has_result(spec, data):
            return self.result(spec, data)

        def run() -> Result:
            drafts: list[Result] = []

            def stop_at_draft(progress: Progress) -> None:
                self._report(progress)
                if progress.partial is not None and is_fit_to_draw(progress.partial):
                    drafts.append(progress.partial)
                    raise _DraftIsReady

            with suppress(_DraftIsReady):
                finished = spec.run(data, stop_at_draft)
                self.cache.put(self._key(spec, data), finished)
                return finished
            return drafts[0]

        return self.cache.get(("draft", self._key(spec, data)), run, self.check_current)

    def job_result(self, name: str, task: Task) -> Any:
        """What a job has given so far, unless it was for other inputs."""
        job = self.jobs.get(name)
        return job.result if job and job.task.inputs == task.inputs else None

    # The results that every area needs

    @property
    def stars(self) -> Catalog:
        """The source's stars."""
        return self.once(sources.stars)

    @property
    def members(self) -> Membership:
        """The members that the fits use."""
        return self.once(membership.members)

    @property
    def extent(self) -> Extent:
        """The axes that the plots share."""
        return self.once(membership.extent)

    def profile(self, as_published: bool = False) -> DispersionProfile:
        """The members' dispersion in rings."""
        return self.once(membership.profile, as_published)
