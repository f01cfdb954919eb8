"""The Mocks page: how often chance gives such a result, and what could have been found."""

from functools import partial

from dsph_explorer.analysis.substructure.campaigns import KINDS, Calibration
from dsph_explorer.analysis.substructure.result import STATISTICS
from dsph_explorer.errors import NotApplicable
from dsph_explorer.plots import substructure as plots
from dsph_explorer.plots.chart import Chart, Table
from dsph_explorer.state import substructure
from dsph_explorer.state.snapshot import Snapshot
from dsph_explorer.views.base import STOP, Page, Section, View, job_button, job_result, job_status
from dsph_explorer.views.simulation import simulation_applies

PLANTING = ("plant_radius_pc", "plant_v_offset_kms", "plant_sigma_kms", "plant_fraction", "plant_shape")


def _calibrations(snapshot: Snapshot) -> list[Calibration]:
    return [mocks for kind in KINDS if (mocks := job_result(snapshot, kind))]


def _finished(snapshot: Snapshot, name: str) -> object:
    if (result := job_result(snapshot, name)) is None:
        raise NotApplicable("It has not been run for these settings.")
    return result


def _answer(snapshot: Snapshot) -> str:
    label = substructure.stars(snapshot).catalog.label
    if not (done := _calibrations(snapshot)):
        ln_bayes = substructure.detection(snapshot).ln_bayes
        status = job_status(snapshot, *KINDS) or ["Press Null mocks to see how often chance gives as much"]
        return f"{label} has ln B = {ln_bayes:z.1f}. {status[0]}."
    mocks, ln_bayes = done[0], done[0].observed["ln_bayes"]
    return (
        f"{(mocks.ln_bayes >= ln_bayes).sum():,} of {len(mocks.ln_bayes):,} {KINDS[mocks.kind].lower()} reach the "
        f"ln B = {ln_bayes:z.1f} of {label}: a confidence of {mocks.confidence_text('ln_bayes')}."
    )


def _mocks(snapshot: Snapshot, statistic: str) -> Chart:
    done = _calibrations(snapshot)
    observed = done[0].observed[statistic] if done else getattr(substructure.detection(snapshot), statistic)
    return plots.mock_histogram(substructure.stars(snapshot).catalog.label, done, statistic, observed)


def _confidence(snapshot: Snapshot) -> Table:
    title, status = (
        f"Confidence · {substructure.stars(snapshot).catalog.label}",
        job_status(snapshot, *KINDS, "sensitivity"),
    )
    if not (done := _calibrations(snapshot)):
        return plots.table(
            title, [], (), ["Press Null mocks or Scrambled to see how often chance gives such values.", *status]
        )
    rows = [
        (caption, *(f"{mocks.confidence_text(name)} ({mocks.threshold(name):.2f})" for mocks in done))
        for name, caption in reversed(STATISTICS.items())
    ]
    header = ("", *(KINDS[mocks.kind] for mocks in done))
    return plots.table(title, rows, header, ["In brackets, the mocks' 95% level.", *status])


def _histogram(statistic: str, about: str, equation: str) -> View:
    about += " The mocks hold no object, so they show what chance alone gives."
    return View(partial(_mocks, statistic=statistic), about, equation)


VIEWS = {
    "mocks_ln_bayes": _histogram("ln_bayes", "The Bayes factor.", "ln B = ln Z − ln Z₀"),
    "mocks_d_kl": _histogram("d_kl", "The information gained by allowing an object.", "D_KL = ⟨ln L − ln L₀⟩ − ln B"),
    "mocks_dic": _histogram(
        "dic", "The deviance information criterion; lower favours an object.", "DIC = 2 ln L(⟨θ⟩) + 2 ln Z − 4⟨ln L⟩"
    ),
    "mocks_membership": _histogram("total_membership", "How many stars the object holds.", "Σ f N_object / P(v)"),
    "confidence": View(
        _confidence,
        "Null mocks draw the velocities from the fitted null; scrambled ones shuffle the residuals from it. Each is "
        "searched just as these stars were. No number of mocks gives 100%.",
        "confidence = mocks beaten / (mocks + 1)",
        ("n_mocks",),
    ),
    "sensitivity": View(
        lambda snapshot: plots.sensitivity(substructure.stars(snapshot), job_result(snapshot, "sensitivity")),
        "The planted object is put in each cell in turn, ten times. Where it is missed, this catalogue rules nothing "
        "out.",
        "found if ln B > 2.5 in the right place",
    ),
}

PAGE = Page(
    "Mocks",
    ["mocks_ln_bayes confidence sensitivity", "mocks_d_kl mocks_dic mocks_membership"],
    [
        Section("Mocks", [(job_button("Null mocks", "null"), job_button("Scrambled", "scrambled")), "n_mocks"]),
        Section("What could be found", [(job_button("Sensitivity map", "sensitivity"), STOP)]),
        Section("The search that they test", ["cut", "search_null", "shape", "perspective", "paper_objects"]),
        Section("What is planted", PLANTING, is_folded=True),
        Section("Seeds", ["sampler_seed", "seed"], is_folded=True),
    ],
    simulation_applies,
    has_draft=True,
    columns="1.15fr 1fr 1.1fr",
    rows="1.2fr 1fr",
    tab="Substructure",
    rank=3,
    answer=_answer,
    results={
        "null_mocks": partial(_finished, name="null"),
        "scrambled_mocks": partial(_finished, name="scrambled"),
        "sensitivity_map": partial(_finished, name="sensitivity"),
    },
)
