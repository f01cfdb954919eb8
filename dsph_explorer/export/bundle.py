"""One download that holds an analysis: tables, samples, figures, citations, and the means to make them again.

What it holds follows from the pages: the results and views of each one that was seen, or that is always saved.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

import astropy.table

from dsph_explorer import __version__, storage
from dsph_explorer.analysis.substructure.detection import Detection
from dsph_explorer.data.published import PACE, SERRA
from dsph_explorer.errors import InputError
from dsph_explorer.export import archive, tables
from dsph_explorer.plots.chart import Chart, Table
from dsph_explorer.progress import OnProgress, Progress, ignore_progress
from dsph_explorer.state.jobs import Job
from dsph_explorer.state.saving import SETTINGS_NAME, settings_file
from dsph_explorer.state.snapshot import Snapshot
from dsph_explorer.state.tasks import TASKS, finished_jobs
from dsph_explorer.views.base import Answer, Page
from dsph_explorer.views.index import VIEWS, all_pages

T = TypeVar("T")
Files = dict[str, archive.Content]

RESULTS_VERSION = 2
SCRIPT = '''"""Makes this analysis again from settings.json, into regenerated.zip. It needs dsph_explorer."""

from pathlib import Path

from dsph_explorer.cli import main

here = Path(__file__).parent
main(["run", str(here / "settings.json"), "--output", str(here / "regenerated.zip")])
'''


def with_jobs_run(snapshot: Snapshot, names: list[str]) -> Snapshot:
    """The snapshot with these long jobs done, in this process."""
    tasks = {name: TASKS[name](snapshot) for name in names}
    return replace(snapshot, jobs={name: Job.finished(task, task.run()) for name, task in tasks.items()})


def _saved_pages(snapshot: Snapshot) -> dict[str, Page]:
    return {key: page for key, page in all_pages().items() if page.is_always_saved or key in snapshot.pages_seen}


def _each(snapshot: Snapshot, steps: Mapping[str, Callable[[Snapshot], T]]) -> tuple[dict[str, T], dict[str, str]]:
    """What each step gives, and the reason for each that these stars cannot give."""
    done, left_out = {}, {}
    for name, step in steps.items():
        snapshot.check_current()
        try:
            done[name] = step(snapshot)
        except InputError as error:
            left_out[name] = str(error)
    return done, left_out


def analyses(snapshot: Snapshot) -> tuple[dict[str, Any], dict[str, str]]:
    """The results of the saved pages and of the finished jobs.

    Returns
    -------
    done : dict
        Each result, by name.
    left_out : dict of str to str
        The reason for each that these stars cannot give.
    """
    steps = {name: step for page in _saved_pages(snapshot).values() for name, step in page.results.items()}
    done, left_out = _each(snapshot, steps)
    return {"members": snapshot.members} | done | finished_jobs(snapshot), left_out


def _views(snapshot: Snapshot, only_seen: bool = False) -> tuple[dict[str, Chart | Table], dict[str, str]]:
    """A slow view is not worked out for a page that nobody opened."""
    steps = {
        name: VIEWS[name].draw
        for key, page in _saved_pages(snapshot).items()
        for name in page.view_names
        if name in VIEWS and (key in snapshot.pages_seen or not (only_seen or VIEWS[name].is_slow))
    }
    return _each(snapshot, steps)


def _head(snapshot: Snapshot) -> dict[str, Any]:
    return {"format": "dsph_explorer results", "version": RESULTS_VERSION, "data_sha256": snapshot.stars.digest}


def results(snapshot: Snapshot) -> dict[str, Any]:
    """The content of results.json. Its `left_out` names every result, view and page that is missing, and says why."""
    (done, left_out), saved = analyses(snapshot), _saved_pages(snapshot)
    left_out |= {f"view {name}": reason for name, reason in _views(snapshot, only_seen=True)[1].items()}
    left_out |= {f"page {key}": "It was not opened for these stars." for key in all_pages() if key not in saved}
    numbers = {name: result.to_dict() for name, result in done.items() if hasattr(result, "to_dict")}
    return _head(snapshot) | numbers | {"left_out": left_out}


def _citations(snapshot: Snapshot) -> str:
    stars = snapshot.stars
    lines = [
        f"Software: dsph_explorer {__version__}, with NumPy, SciPy, Numba, Astropy and Matplotlib",
        f"Caustics and Jeans models: {SERRA}, after Diaferio (1999)",
        f"Substructure: {PACE}",
        "Mixture model: after Walker, Mateo, Olszewski, Sen & Woodroofe (2009), AJ 137, 3109",
        "Mass estimators: Wolf et al. (2010), MNRAS 406, 1220; Walker et al. (2009), ApJ 704, 1274",
        "nautilus, if used: Lange (2023), MNRAS 525, 3181",
        f"Stars: {'simulated' if stars.is_simulated else stars.citation or f'the source of {stars.source}'}",
    ]
    return "\n".join([*lines, *([f"Galaxy: {stars.galaxy.sources}"] if stars.galaxy.sources else []), ""])


def _answers(snapshot: Snapshot) -> str:
    """The sentence that leads each page that was seen."""
    pages = {key: page for key, page in _saved_pages(snapshot).items() if key in snapshot.pages_seen}
    answers, reasons = _each(snapshot, {key: page.answer for key, page in pages.items() if page.answer})
    texts = {key: answer.text if isinstance(answer, Answer) else answer for key, answer in answers.items()} | reasons
    return "".join(f"{page.tab}, {page.title}: {texts[key]}\n" for key, page in pages.items() if key in texts)


def file_stem(snapshot: Snapshot) -> str:
    """The stars' name, fit to begin a file's."""
    return re.sub(r"\W+", "_", snapshot.stars.label, flags=re.ASCII).strip("_").lower()


def bundle_name(snapshot: Snapshot) -> str:
    """The name under which the download is offered."""
    return f"{file_stem(snapshot)}_analysis.zip"


def _result_files(snapshot: Snapshot) -> Files:
    stars, (done, _) = snapshot.stars, analyses(snapshot)
    members = tables.member_table(snapshot.members)
    summaries = [
        (each.title(), each.summary()) for name, each in done.items() if name != "profile" and hasattr(each, "summary")
    ]
    files: Files = {
        "results.json": storage.to_json(results(snapshot)),
        "results.tex": tables.latex_table(f"{stars.label}. Limits are in brackets.", summaries),
        "citations.txt": _citations(snapshot),
    }
    if answers := _answers(snapshot):
        files["answers.txt"] = answers
    if stars.provenance and stars.provenance.dropped:
        files["dropped_rows.csv"] = tables.csv_bytes(["where", "why"], stars.provenance.dropped)
    columns = {f"members{ending}": members for ending in (".csv", ".ecsv", ".fits")}
    for name, result in done.items():
        if isinstance(result, astropy.table.Table):
            columns[f"{name}.ecsv"] = result
        elif name == "profile":
            columns["profile.ecsv"] = astropy.table.Table(result.to_dict(), meta=members.meta)
        elif getattr(result, "posterior", None) is not None:
            # Real stars count as simulated once an object is planted among them.
            searched = result.model.stars.catalog if isinstance(result, Detection) else stars
            columns[f"samples/{name}.ecsv"] = tables.sample_table(result.posterior, searched)
    return files | columns


def contents(snapshot: Snapshot, on_progress: OnProgress = ignore_progress) -> Files:
    """All that the download holds, by path, for `archive.zipped`. It reports between slices of the work."""
    snapshot = replace(snapshot, check_current=lambda: on_progress(Progress("Preparing the download's results…")))
    files: Files = {SETTINGS_NAME: settings_file(snapshot), "regenerate.py": SCRIPT}
    try:
        files |= _result_files(snapshot)
    except InputError as error:  # stars that have no members can still be saved
        files["results.json"] = storage.to_json(_head(snapshot) | {"left_out": {"members": str(error)}})
    for name, content in _views(snapshot)[0].items():
        files[f"figures/{name}.pdf" if isinstance(content, Chart) else f"tables/{name}.csv"] = content
    return files


def bundle(snapshot: Snapshot) -> bytes:
    """The download, as a zip archive."""
    return archive.zipped(contents(snapshot))
