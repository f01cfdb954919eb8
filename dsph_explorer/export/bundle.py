"""One download that holds an analysis: tables, samples, figures, citations, and the means to make them again."""

import io
import re
import zipfile
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from astropy.table import Table

from dsph_explorer import __version__, storage
from dsph_explorer.analysis.substructure.detection import Detection
from dsph_explorer.data.published import PACE, SERRA
from dsph_explorer.errors import InputError
from dsph_explorer.export import tables
from dsph_explorer.plots import paper
from dsph_explorer.plots.chart import Chart
from dsph_explorer.state import mass, posterior, substructure
from dsph_explorer.state.jobs import Job
from dsph_explorer.state.saving import SETTINGS_NAME, settings_file
from dsph_explorer.state.snapshot import Snapshot
from dsph_explorer.state.tasks import TASKS, finished_jobs
from dsph_explorer.views.index import VIEWS

RESULTS_VERSION = 1
FIGURES = (
    "sky", "tree", "plateau", "velocity_diagram", "profile", "jeans", "residuals", "chi2_surface",
    "sigma_band", "mass_band", "density_band", "corner", "centre", "velocities", "search_corner",
)  # fmt: skip
JOB_FIGURES = {"null": "mocks_ln_bayes", "scrambled": "mocks_ln_bayes", "sensitivity": "sensitivity"}
SCRIPT = '''"""Makes this analysis again from settings.json, into regenerated.zip. It needs dsph_explorer."""

from pathlib import Path

from dsph_explorer.cli import main

here = Path(__file__).parent
main(["run", str(here / "settings.json"), "--output", str(here / "regenerated.zip")])
'''


def with_jobs_run(now: Snapshot, names: list[str]) -> Snapshot:
    """The snapshot with these long jobs done here and now."""
    tasks = {name: TASKS[name](now) for name in names}
    return replace(now, jobs={name: Job(task, result=task.run(), is_done=True) for name, task in tasks.items()})


def analyses(now: Snapshot) -> tuple[dict[str, Any], dict[str, str]]:
    """Each result by name, and the reason for each that these stars cannot give."""
    steps: dict[str, Callable[[], Any]] = {
        "profile": lambda: now.profile(now["as_published"]),
        "halo_best_fit": lambda: mass.best_fit(now, "halo"),
        "mond_best_fit": lambda: mass.best_fit(now, "mond"),
        "posterior": lambda: posterior.fit(now),
        "substructure": lambda: substructure.detection(now),
    }
    done, left_out = {"members": now.members}, {}
    for name, step in steps.items():
        try:
            done[name] = step()
        except InputError as error:
            left_out[name] = str(error)
    return done | finished_jobs(now), left_out


def results(now: Snapshot) -> dict[str, Any]:
    done, left_out = analyses(now)
    head = {"format": "dsph_explorer results", "version": RESULTS_VERSION, "data_sha256": now.stars.digest}
    return head | {name: result.to_dict() for name, result in done.items()} | {"left_out": left_out}


def _citations(now: Snapshot) -> str:
    stars = now.stars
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


def bundle_name(now: Snapshot) -> str:
    return re.sub(r"\W+", "_", now.stars.label, flags=re.ASCII).strip("_").lower() + "_analysis.zip"


def bundle(now: Snapshot) -> bytes:
    """A zip archive."""
    stars, (done, _) = now.stars, analyses(now)
    members = tables.member_table(now.members)
    summaries = [(result.title(), result.summary()) for name, result in done.items() if name != "profile"]
    files: dict[str, bytes | str] = {
        SETTINGS_NAME: settings_file(now),
        "regenerate.py": SCRIPT,
        "results.json": storage.to_json(results(now)),
        "results.tex": tables.latex_table(f"{stars.label}. Limits are in brackets.", summaries),
        "citations.txt": _citations(now),
        **{f"members{ending}": tables.table_bytes(members, f"members{ending}") for ending in tables.FORMATS},
    }
    if "profile" in done:
        profile = Table(done["profile"].to_dict(), meta=members.meta)
        files["profile.ecsv"] = tables.table_bytes(profile, "profile.ecsv")
    if stars.provenance and stars.provenance.dropped:
        files["dropped_rows.csv"] = tables.csv_bytes(["where", "why"], stars.provenance.dropped)
    for name, result in done.items():
        if hasattr(result, "posterior"):
            own = result.model.stars.catalog if isinstance(result, Detection) else stars
            files[f"samples/{name}.ecsv"] = tables.table_bytes(
                tables.sample_table(result.posterior, own), "samples.ecsv"
            )
    for name in dict.fromkeys([*FIGURES, *(JOB_FIGURES[job] for job in done if job in JOB_FIGURES)]):
        try:
            chart = VIEWS[name].draw(now)
        except InputError:  # its analysis is absent, and results.json says why
            continue
        assert isinstance(chart, Chart)
        files[f"figures/{name}.pdf"] = paper.render(chart)
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, file in files.items():
            archive.writestr(name, file)
    return content.getvalue()
