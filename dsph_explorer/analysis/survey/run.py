"""`survey`: the default analysis of many catalogues, as one table."""

from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

from astropy.table import Table

from dsph_explorer.analysis.campaign import run_cases
from dsph_explorer.analysis.mass.spec import JeansSpec
from dsph_explorer.analysis.membership.spec import MembershipSpec
from dsph_explorer.analysis.substructure.spec import SearchSpec
from dsph_explorer.analysis.survey import checkpoint as checkpoints
from dsph_explorer.analysis.survey.entries import Entry, FilePath, Paths, list_entries
from dsph_explorer.analysis.survey.row import Findings, Row, SurveySpec
from dsph_explorer.analysis.survey.table import survey_table
from dsph_explorer.data.catalog import Catalog
from dsph_explorer.errors import InputError
from dsph_explorer.progress import OnProgress, Progress, ignore_progress

_UNEXPECTED = "The analysis failed unexpectedly"


@dataclass(frozen=True)
class _Case:
    """All that a worker needs for one galaxy, since a cluster may not see the user's files."""

    key: str
    spec: SurveySpec = field(compare=False)
    stars: Catalog = field(compare=False)


def _reason(error: Exception) -> str:
    return str(error) if isinstance(error, InputError) else f"{_UNEXPECTED}: {type(error).__name__}: {error}"[:300]


def _analyse(case: _Case) -> Findings:
    try:
        return case.spec.run(case.stars)
    except Exception as error:  # even a fault of ours must not cost the other galaxies their rows
        return Findings(problem=_reason(error))


def _read(entry: Entry) -> Catalog | Findings:
    try:
        # The file's spare columns and a simulation's truth would only weigh on the journey to a worker.
        return replace(entry.read(), provenance=None, truth=None)
    except Exception as error:
        return Findings(problem=_reason(error))


def survey(
    paths: Paths = (),
    *,
    manifest: FilePath | None = None,
    jeans: bool = True,
    substructure: bool = True,
    marginalise: bool = False,
    seed: int = 0,
    executor: Executor | None = None,
    checkpoint: FilePath | None = None,
    on_progress: OnProgress = ignore_progress,
) -> Table:
    """Run `find_members`, `fit_jeans` and `detect`, with their defaults, on many galaxies.

    Parameters
    ----------
    paths : path, Catalog, or a list of them
        Files, folders, patterns such as ``stars/*.csv``, or stars at hand. A file is taken as the galaxy that its name
        mentions, or else the one at its stars' position.
    manifest : path, optional
        A CSV with a column `file`, and others such as `galaxy` and `distance_kpc` that say how to read each.
    jeans : bool
        Whether to make the Jeans fit, which gives ρ(150 pc) and J.
    substructure : bool
        Whether to search for substructure, which gives ln B.
    marginalise : bool
        Whether the Jeans fit also carries the errors of the distance and luminosity, as in `fit_jeans`.
    seed : int
        Of every sampler.
    executor : concurrent.futures.Executor, optional
        Such as a Dask client's ``get_executor()``. By default, this machine's cores. It changes no number.
    checkpoint : path, optional
        A file to which each finished galaxy is added. A galaxy that it holds for the same stars and choices is not
        analysed again.
    on_progress : callable
        Told of each galaxy as it finishes. It may raise, to stop.

    Returns
    -------
    Table
        A row a file, in the order given. Where σ is unresolved, it and all that follows from it are masked, and stand
        in the ``_limit`` columns. A file that cannot be used has its reason under `problem`.
    """
    spec = SurveySpec(
        MembershipSpec(seed=seed),
        JeansSpec(marginalise=marginalise, seed=seed) if jeans else None,
        SearchSpec(seed=seed) if substructure else None,
    )
    entries, log = list_entries(paths, manifest), None if checkpoint is None else Path(checkpoint).expanduser()
    done = {} if log is None else checkpoints.resume(log)
    read = []
    for entry in entries:
        on_progress(Progress(f"Reading {entry.label}", 0.0))
        read.append(_read(entry))
    cases = {_Case(spec.key(stars), spec, stars) for stars in read if isinstance(stars, Catalog)}
    # The largest go first, so that no core is left alone with one at the end.
    waiting = sorted((case for case in cases if case.key not in done), key=lambda case: (-len(case.stars), case.key))
    finished = len(cases) - len(waiting)
    on_progress(Progress(f"{finished} of {len(cases)} galaxies are done", finished / max(len(cases), 1)))
    with closing(run_cases(_analyse, waiting, executor)) as batches:
        for case, findings in (item for batch in batches for item in batch.items()):
            done[case.key], finished = findings, finished + 1
            if log is not None and not findings.problem.startswith(_UNEXPECTED):
                checkpoints.record(log, case.key, findings)
            text = f"{finished} of {len(cases)} galaxies are done: {case.stars.label}"
            on_progress(Progress(text, finished / len(cases)))
    return survey_table(
        [
            Row.of(entry.label, stars, done[spec.key(stars)]) if isinstance(stars, Catalog) else Row(entry.label, stars)
            for entry, stars in zip(entries, read, strict=True)
        ]
    )
