"""`Explorer`: the choices of one user, which sliders, notebook cells, URLs and settings files all set."""

import io
import zipfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from dsph_explorer import storage
from dsph_explorer.analysis.dispersion import DispersionProfile
from dsph_explorer.analysis.mass.unbinned import PosteriorFit
from dsph_explorer.analysis.membership.find import Membership
from dsph_explorer.analysis.substructure.detection import Detection
from dsph_explorer.data.catalog import Catalog
from dsph_explorer.data.download import cache_path
from dsph_explorer.data.galaxy import GALAXIES, get_galaxy
from dsph_explorer.errors import InputError, choose
from dsph_explorer.files import write_atomically
from dsph_explorer.models.jeans import JeansModel
from dsph_explorer.state import mass, substructure
from dsph_explorer.state.jobs import Job, Task
from dsph_explorer.state.settings import Setting, all_settings, galaxy_defaults
from dsph_explorer.state.snapshot import MYSTERY, Memo, Snapshot

TASKS: dict[str, Callable[[Snapshot], Task]] = {
    "mass_nautilus": mass.nautilus_task,
    "search_nautilus": substructure.nautilus_task,
    "null": partial(substructure.mocks_task, kind="null"),
    "scrambled": partial(substructure.mocks_task, kind="scrambled"),
    "sensitivity": substructure.sensitivity_task,
}
SETTINGS_NAME = "settings.json"
MOST_CATALOGS = 12
FEWEST_FOR_CAUSTICS = 150
MAX_SETTINGS_BYTES = 400_000_000
# Choosing the first of each pair hands the others back to their defaults.
RELEASES = {
    "beta": ("mond_beta",),
    "cut": ("search_v_secondary_kms", "search_sigma_secondary_kms"),
    "seed": ("excluded", "reveal"),
}
# Where the user is looking is no part of a result.
OUTLOOK = ("source", "page", "dark")


class Explorer:
    """Settings are attributes: `explorer.star_mass_msun = 5.5e5`. None means automatic.

    `stars` is a `Catalog`, or a classical dwarf's key for its simulated stand-in. Results such as `members` are
    computed when read, and remembered until a setting that they depend on changes.
    """

    def __init__(self, stars: Catalog | str | None = None, **settings: Any) -> None:
        self._declared = all_settings()
        self._galaxy_defaults = galaxy_defaults(self._declared)
        self._catalogs: dict[str, Catalog] = {}
        self._put_aside: dict[str, dict[str, Any]] = {}
        self._memo, self._jobs = Memo(), dict[str, Job]()
        self._values = {name: setting.default for name, setting in self._declared.items()}
        self._listeners: list[Callable[[], None]] = []
        self._selected: tuple[int, ...] = ()
        stars = settings.pop("galaxy", stars)
        if isinstance(stars, str):
            self.update(source=stars if stars == MYSTERY else f"sim:{get_galaxy(stars.removeprefix('sim:')).key}")
        elif stars is not None:
            self.load(stars)
        self.update(**settings)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._values:
            raise AttributeError(f"An Explorer has no setting or result called {name!r}.")
        return self._values[name]

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("_") or isinstance(getattr(type(self), name, None), property):
            super().__setattr__(name, value)
        else:
            self.update(**{name: value})

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._values]

    def __repr__(self) -> str:
        return f"Explorer({', '.join(f'{name}={value!r}' for name, value in self.choices.items())})"

    # Choices

    @property
    def declared(self) -> Mapping[str, Setting]:
        return self._declared

    @property
    def choices(self) -> dict[str, Any]:
        """The settings that are not at their defaults."""
        return {name: value for name, value in self._values.items() if value != self._declared[name].default}

    def update(self, **settings: Any) -> None:
        """Change several settings at once. If one is refused, none changes."""
        new = {name: choose("setting", name, self._declared).checked(name, value) for name, value in settings.items()}
        values = dict(self._values)
        if new.get("source", self.source) != self.source:
            self._put_aside[self.source] = {name: values[name] for name in self._galaxy_defaults}
            values |= self._galaxy_defaults | self._put_aside.get(new["source"], {})
            self._selected = ()
        for name in (name for name in RELEASES if new.get(name, values[name]) != values[name]):
            values |= {released: self._declared[released].default for released in RELEASES[name]}
        if values | new != self._values:
            self._values = values | new
            self._announce()

    def reset(self, *names: str) -> None:
        """Return these settings to their defaults; with no names, all but the choice of stars."""
        names = names or tuple(name for name in self._values if name not in (*OUTLOOK, "seed", "excluded"))
        self.update(**{name: choose("setting", name, self._declared).default for name in names})

    def watch(self, listener: Callable[[], None]) -> None:
        """Call `listener` after every change. News of a long job arrives on another thread."""
        self._listeners.append(listener)

    def _announce(self) -> None:
        for listener in tuple(self._listeners):
            listener()

    @property
    def selected(self) -> tuple[int, ...]:
        """The catalogue rows that are selected in the plots."""
        return self._selected

    @selected.setter
    def selected(self, rows: Iterable[int]) -> None:
        if (rows := tuple(sorted(map(int, rows)))) != self._selected:
            self._selected = rows
            self._announce()

    # Stars

    def load(self, stars: Catalog, source: str | None = None) -> None:
        """Turn to these stars. Those loaded before stay on offer."""
        if not isinstance(stars, Catalog):
            raise InputError("An explorer takes a Catalog, from read_catalog, simulate or fetch, or a galaxy's key.")
        source = source or f"own:{stars.galaxy.name}, {stars.source or 'from Python'}"
        self._catalogs.pop(source, None)
        self._catalogs = dict([*self._catalogs.items(), (source, stars)][-MOST_CATALOGS:])
        self._put_aside.pop(source, None)
        self._selected = ()
        # Too few stars show no plateau, so they start with the method that suits them.
        self._values = self._values | ({"method": "mixture"} if len(stars) < FEWEST_FOR_CAUSTICS else {})
        if source == self.source:
            self._values = self._values | self._galaxy_defaults
            self._announce()
        self.update(source=source)

    @property
    def sources(self) -> dict[str, str]:
        """Every value that `source` can take, with its name."""
        own = {source: f"{stars.label}: {stars.source or 'from Python'}" for source, stars in self._catalogs.items()}
        real = {f"real:{key}": f"{g.name} (published)" for key, g in GALAXIES.items() if cache_path(key).exists()}
        simulated = {f"sim:{key}": f"{galaxy.name} (simulated)" for key, galaxy in GALAXIES.items()}
        offered = own | real | simulated | {MYSTERY: "Mystery galaxy (simulated)"}
        return offered if self.source in offered else {self.source: "Not loaded here"} | offered

    # Results

    def snapshot(self) -> Snapshot:
        put_aside, jobs = dict(self._put_aside), dict(self._jobs)
        return Snapshot(self._values, self._catalogs, put_aside, self._declared, jobs, self._memo, self._selected)

    @property
    def stars(self) -> Catalog:
        return self.snapshot().stars

    @property
    def members(self) -> Membership:
        return self.snapshot().members

    @property
    def profile(self) -> DispersionProfile:
        return self.snapshot().profile(self.as_published)

    @property
    def halo_model(self) -> JeansModel:
        return mass.slider_model(self.snapshot(), "halo")

    @property
    def mond_model(self) -> JeansModel:
        return mass.slider_model(self.snapshot(), "mond")

    @property
    def fit(self) -> PosteriorFit:
        return mass.posterior(self.snapshot())

    @property
    def detection(self) -> Detection:
        return substructure.detection(self.snapshot())

    # What the buttons do

    def jump_to_best_fit(self) -> None:
        now = self.snapshot()
        halo = mass.best_fit(now, "halo")
        best = {name: halo.intervals[name].value for name in halo.space.priors}
        if mass.has_mond(now):
            mond = mass.best_fit(now, "mond").intervals
            best |= {"mass_to_light": mond["mass_to_light"].value, "mond_beta": mond["beta"].value}
        self.update(**{name: float(f"{value:.4g}") for name, value in best.items()})

    def pin(self) -> None:
        """Keep the present curves on the plots, to compare with."""
        self.pinned = [(name, value) for name, value in self.choices.items() if name not in (*OUTLOOK, "pinned")]

    def select_star(self, star_id: str) -> None:
        """An empty ID selects none."""
        self.selected = self.stars.rows_named(filter(None, [star_id.strip()]))

    def select_binaries(self) -> None:
        is_binary = self.stars.is_likely_binary
        if is_binary is None or not is_binary.any():
            raise InputError("No star here has repeat spectra that vary like a binary's.")
        self.selected = np.flatnonzero(is_binary)

    def exclude_selected(self) -> None:
        if not self.selected:
            raise InputError("No star is selected. Drag a box round some in a plot, or find one by its ID.")
        names, self._selected = self.stars.ids[list(self.selected)].tolist(), ()
        self.update(excluded=dict.fromkeys([*self.excluded, *names]))

    def plant_at(self, x_pc: float, y_pc: float) -> None:
        planted = substructure.object_to_plant(self.snapshot(), round(x_pc, 1), round(y_pc, 1))
        self.update(planted=(*self.planted, planted))

    def start(self, name: str) -> Job:
        """Begin one of the long jobs named in `TASKS`, in the background."""
        task = choose("job", name, TASKS)(self.snapshot())
        if name in self._jobs:
            self._jobs[name].stop()
        self._jobs[name] = Job(task, self._announce).start()
        self._announce()
        return self._jobs[name]

    def stop(self) -> None:
        for job in self._jobs.values():
            job.stop()

    def close(self) -> None:
        """End the jobs and let go of the results, as when a tab closes."""
        self._listeners.clear()
        self.stop()
        self._memo, self._jobs, self._catalogs = Memo(), {}, {}

    # Files

    def save(self, path: str | Path, overwrite: bool = False) -> Path:
        """Write the settings file, which holds the stars too."""
        return write_atomically(path, settings_file(self.snapshot()), overwrite)

    def restore(self, content: bytes) -> Sequence[str]:
        """Take over a settings file, or the download that holds one. Returns the long jobs that it had finished."""
        saved = storage.decode(_unzipped(content) if content.startswith(b"PK") else content)
        settings = {name: setting.default for name, setting in self._declared.items() if name not in OUTLOOK}
        settings |= {name: value for name, value in saved.settings.items() if name not in ("page", "dark")}
        trial = Explorer(**settings)  # refuses a bad file before anything here changes
        if not (_is_simulation(trial.source) and _is_same_draw(trial.stars, saved.stars)):
            self.load(saved.stars)
            settings["source"] = self.source
        self.update(**settings)
        return [name for name in saved.jobs if name in TASKS]

    @classmethod
    def open(cls, path: str | Path) -> "Explorer":
        explorer = cls()
        explorer.restore(read_settings(path))
        return explorer


def _is_simulation(source: str) -> bool:
    return source == MYSTERY or source.startswith("sim:")


def _is_same_draw(drawn: Catalog, stored: Catalog) -> bool:
    """If so the truth comes back too. If a later version draws other stars, the stored ones are used."""
    return len(drawn) == len(stored) and np.allclose(drawn.v_kms, stored.v_kms, rtol=0, atol=1e-9)


def read_settings(path: str | Path) -> bytes:
    if not Path(path).is_file() or Path(path).stat().st_size > MAX_SETTINGS_BYTES:
        raise InputError(f"There is no settings file at {path}, or it is larger than {MAX_SETTINGS_BYTES // 10**6} MB.")
    return Path(path).read_bytes()


def _unzipped(content: bytes) -> bytes:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive, archive.open(SETTINGS_NAME) as file:
            return file.read(MAX_SETTINGS_BYTES)
    except Exception as error:  # zipfile raises many kinds on a damaged archive
        raise InputError(f"This archive is damaged, or holds no {SETTINGS_NAME}. Save a spreadsheet as CSV.") from error


def finished_jobs(now: Snapshot) -> dict[str, Any]:
    """The results of long jobs that ran to their end for these very settings."""
    done = {name: now.job_result(name, TASKS[name](now)) for name, job in now.jobs.items() if job.is_done}
    return {name: result for name, result in done.items() if result is not None}


def settings_file(now: Snapshot) -> bytes:
    """Every setting is written out, so that a later change of default cannot change the analysis."""
    values = {name: value for name, value in now.values.items() if name not in ("page", "dark")}
    if now["method"] == "caustic":
        values["star_mass_msun"] = now.star_mass_msun
    return storage.encode(storage.Saved(values, now.stars, list(finished_jobs(now))))
