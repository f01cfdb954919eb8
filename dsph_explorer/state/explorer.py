"""`Explorer`: the choices of one user, which sliders, notebook cells, URLs and settings files all set."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from dsph_explorer.analysis.dispersion import DispersionProfile
from dsph_explorer.analysis.mass.binned import BinnedFit
from dsph_explorer.analysis.mass.unbinned import PosteriorFit
from dsph_explorer.analysis.membership.find import Membership
from dsph_explorer.analysis.populations.result import Populations
from dsph_explorer.analysis.substructure.detection import Detection
from dsph_explorer.data.catalog import Catalog
from dsph_explorer.errors import InputError, choose
from dsph_explorer.files import write_atomically
from dsph_explorer.models.jeans import JeansModel
from dsph_explorer.state import loading, mass, populations, posterior, saving, scopes, sources, substructure
from dsph_explorer.state.jobs import Job
from dsph_explorer.state.settings import Declared, Scope, Settings, all_settings
from dsph_explorer.state.settings.general import OUTLOOK
from dsph_explorer.state.snapshot import Snapshot
from dsph_explorer.state.tasks import TASKS

# Reset is about the analysis. These say which stars are analysed.
SURVIVE_RESET = ("source", "seed", "excluded", "pages_seen")


class Explorer(Settings):
    """One user's choices, and the results that follow from them. It may be used from any thread.

    Settings are attributes: ``explorer.star_mass_msun = 5.5e5``. None means automatic, and `declared` lists them all.
    Results such as `members` are computed when read, and kept.

    Parameters
    ----------
    stars : Catalog or str, optional
        A catalogue; or a dwarf's key or name, for its simulated stand-in; or "mystery". By default, a simulated Fornax.
    **settings
        First values, as for `update`.

    Examples
    --------
    >>> explorer = Explorer("sculptor", beta=-0.5)
    >>> explorer.star_mass_msun = 5.5e5
    >>> explorer.members.method
    'caustic'
    """

    def __init__(self, stars: Catalog | str | None = None, **settings: Any) -> None:
        declared = all_settings()
        # The whole state is one frozen value. Writers take turns to replace it, and readers need no lock.
        self._snapshot = Snapshot(declared.defaults, declared)
        self._lock = threading.RLock()
        self._listeners: tuple[Callable[[], None], ...] = ()
        stars = settings.pop("galaxy", stars)
        if isinstance(stars, str):
            self.update(source=stars if stars == sources.MYSTERY or ":" in stars else f"sim:{stars}")
        elif stars is not None:
            self.load(stars)
        self.update(**settings)

    def __getattr__(self, name: str) -> Any:
        """The settings that registered models bring."""
        if name.startswith("_") or name not in self.declared:
            raise AttributeError(f"An Explorer has no setting or result called {name!r}.")
        return self._snapshot[name]

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("_") or isinstance(getattr(type(self), name, None), property):
            super().__setattr__(name, value)
        else:
            self.update(**{name: value})

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self.declared})

    def __repr__(self) -> str:
        return f"Explorer({', '.join(f'{name}={value!r}' for name, value in self.choices.items())})"

    # Choices

    @property
    def declared(self) -> Declared:
        """Every setting, by name."""
        return self._snapshot.declared

    @property
    def values(self) -> Mapping[str, Any]:
        """Every setting's value, by name."""
        return self._snapshot.values

    @property
    def choices(self) -> dict[str, Any]:
        """The settings that are not at their defaults."""
        return {name: value for name, value in self.values.items() if value != self.declared.defaults[name]}

    def snapshot(self) -> Snapshot:
        """The present choices, frozen."""
        return self._snapshot

    @contextmanager
    def _changing(self) -> Iterator[Snapshot]:
        """One read-and-replace of the state. Listeners hear of it once the lock is free, so they may write too."""
        with self._lock:
            before = self._snapshot
            yield before
            has_changed = self._snapshot is not before
        if has_changed:
            self._announce()

    def _set(self, settings: Mapping[str, Any]) -> None:
        before, changes = self._snapshot, self.declared.checked(settings)
        values = scopes.apply(before.values, changes, self.declared)
        if values == before.values:
            return
        are_same_stars = (
            len({scopes.subject(Scope.STARS, each, self.declared) for each in (before.values, values)}) == 1
        )
        after = replace(before, _values=values, selected=before.selected if are_same_stars else ())
        if after.excluded and after.excluded != before.excluded and sources.is_at_hand(after):
            after.stars.rows_named(after.excluded)
        self._snapshot = after

    def update(self, **settings: Any) -> None:
        """Change several settings at once.

        Parameters
        ----------
        **settings
            Values by name. Pass a name with a dot in it as ``update(**{"halo.radius_pc": 500})``.

        Raises
        ------
        InputError
            If one is refused. None has then changed.
        """
        with self._changing():
            self._set(settings)

    def reset(self, *names: str) -> None:
        """Return these settings to their defaults; with no names, all but the choice of stars, for every galaxy."""
        with self._changing() as before:
            if names:
                self._set({name: choose("setting", name, self.declared).default for name in names})
            else:
                kept = (*OUTLOOK, *SURVIVE_RESET, "put_aside")
                self._set({name: value for name, value in before.declared.defaults.items() if name not in kept})
                self._set({"put_aside": [row for row in self.put_aside if row.name in kept]})

    def watch(self, listener: Callable[[], None]) -> None:
        """Call `listener`, with no arguments, after every change. News of a long job arrives on another thread."""
        with self._lock:
            self._listeners = (*self._listeners, listener)

    def unwatch(self, listener: Callable[[], None]) -> None:
        """Stop calling `listener`. One that is not watching is ignored."""
        with self._lock:
            self._listeners = tuple(each for each in self._listeners if each != listener)

    def _announce(self) -> None:
        for listener in self._listeners:
            listener()

    # Stars

    @property
    def selected(self) -> tuple[int, ...]:
        """The catalogue rows that are selected in the plots. Other stars start with none selected."""
        return self._snapshot.selected

    @selected.setter
    def selected(self, rows: Iterable[int]) -> None:
        with self._changing() as before:
            rows = tuple(sorted(set(map(int, rows))))
            if rows and not 0 <= rows[0] <= rows[-1] < len(before.stars):
                raise InputError(f"Rows to select must be between 0 and {len(before.stars) - 1}.")
            if rows != before.selected:
                self._snapshot = replace(before, selected=rows)

    def load(self, stars: Catalog, source: str | None = None) -> tuple[str, ...]:
        """Turn to these stars. Those loaded before stay on offer.

        Parameters
        ----------
        stars : Catalog
            If it is a table that was loaded before and has been read again, its choices and exclusions are kept.
        source : str, optional
            The value that the `source` setting takes. By default, from the galaxy's and the file's names.

        Returns
        -------
        tuple of str
            The IDs that were excluded, and name none of these stars.
        """
        if not isinstance(stars, Catalog):
            raise InputError("An explorer takes a Catalog, from read_catalog, simulate or fetch, or a galaxy's key.")
        source = source or saving.source_name(stars)
        with self._changing() as before:
            source = sources.checked(source) if source.startswith(("own:", "real:")) else f"own:{source}"
            self._snapshot, lost = loading.with_catalog(before, stars, source)
        return lost

    @property
    def sources(self) -> dict[str, str]:
        """The values of `source` that the menu offers, with their captions."""
        snapshot = self._snapshot
        offered = sources.offered(snapshot.catalogs)
        if snapshot.source in offered:
            return offered
        return {snapshot.source: sources.caption(snapshot.source)} | offered

    # Results

    @property
    def stars(self) -> Catalog:
        """The stars in use, the excluded ones included."""
        return self._snapshot.stars

    @property
    def members(self) -> Membership:
        """What `find_members` gives for these choices."""
        return self._snapshot.members

    @property
    def profile(self) -> DispersionProfile:
        """What `dispersion_profile` gives for these choices."""
        return self._snapshot.profile(self.as_published)

    @property
    def halo_model(self) -> JeansModel:
        """The halo that the sliders describe."""
        return mass.slider_model(self._snapshot, "halo")

    @property
    def mond_model(self) -> JeansModel:
        """The MOND model that the sliders describe."""
        return mass.slider_model(self._snapshot, "mond")

    @property
    def fit(self) -> PosteriorFit | BinnedFit:
        """What `fit_jeans` gives for these choices: a binned fit if `as_published` is set."""
        return posterior.fit(self._snapshot)

    @property
    def populations(self) -> Populations:
        """What `fit_populations` gives for these choices."""
        return populations.fit(self._snapshot)

    @property
    def detection(self) -> Detection:
        """What `detect` gives for these choices."""
        return substructure.detection(self._snapshot)

    # What the buttons do

    def jump_to_best_fit(self) -> None:
        """Move the halo's and MOND's sliders to their best binned fits."""
        self.update(**mass.best_values(self._snapshot))

    def pin(self) -> None:
        """Keep the present curves on the plots, to compare with."""
        with self._changing():
            left_out = (*OUTLOOK, "source", "seed", "reveal", "pinned", "put_aside", "pages_seen")
            self._set({"pinned": [choice for choice in self.choices.items() if choice[0] not in left_out]})

    def select_star(self, star_id: str) -> None:
        """Select the star with this ID. An empty ID selects none."""
        self.selected = self.stars.rows_named(filter(None, [star_id.strip()]))

    def select_binaries(self) -> None:
        """Select the stars whose repeat spectra vary by more than their errors allow."""
        is_binary = self.stars.is_likely_binary
        if is_binary is None or not is_binary.any():
            raise InputError("No star here has repeat spectra that vary like a binary's.")
        self.selected = np.flatnonzero(is_binary)

    def exclude_selected(self) -> None:
        """Add the selected stars to `excluded`."""
        with self._changing() as before:
            if not before.selected:
                raise InputError("No star is selected. Drag a box round some in a plot, or find one by its ID.")
            self._set({"excluded": [*before.excluded, *before.stars.ids[list(before.selected)].tolist()]})
            self._snapshot = replace(self._snapshot, selected=())

    def plant_at(self, x_pc: float, y_pc: float) -> None:
        """Plant a simulated object at this offset along the major and minor axes."""
        planted = substructure.object_to_plant(self._snapshot, round(x_pc, 1), round(y_pc, 1))
        with self._changing() as before:
            self._set({"planted": (*before.planted, planted)})

    def start(self, name: str) -> Job:
        """Begin a long job in the background.

        Parameters
        ----------
        name : {"null", "scrambled", "sensitivity", "mass_nautilus", "search_nautilus"}

        Returns
        -------
        Job
            Its `result` grows until `has_ended` is set.
        """
        job = Job(choose("job", name, TASKS)(self._snapshot), self._announce)
        with self._changing() as before:
            self._snapshot = replace(before, jobs={**before.jobs, name: job})
        if name in before.jobs:
            before.jobs[name].stop()
        job.start()
        return job

    def stop(self) -> None:
        """End every long job."""
        for job in self._snapshot.jobs.values():
            job.stop()

    def close(self) -> None:
        """End the jobs, and let go of the listeners and the loaded stars, as when a tab closes."""
        with self._lock:
            self._listeners = ()
            self.stop()
            self._snapshot = replace(self._snapshot, jobs={}, catalogs={})

    # Files

    def save(self, path: str | Path, overwrite: bool = False) -> Path:
        """Write the settings file, which also holds the stars in use and every other catalogue that is loaded.

        Parameters
        ----------
        path : str or Path
        overwrite : bool
            Whether a file that exists may be replaced.

        Returns
        -------
        Path
        """
        return write_atomically(path, saving.settings_file(self._snapshot), overwrite)

    def restore(self, content: bytes) -> Sequence[str]:
        """Take over a settings file, or the download that holds one.

        Parameters
        ----------
        content : bytes
            If it is refused, nothing changes.

        Returns
        -------
        list of str
            The long jobs that had finished when it was saved, for `start`.
        """
        with self._changing() as before:
            self._snapshot, jobs = saving.restored(before, content)
        return jobs

    @classmethod
    def open(cls, path: str | Path) -> "Explorer":
        """A new explorer, from a settings file or the download that holds one."""
        explorer = cls()
        explorer.restore(saving.read_settings(path))
        return explorer
