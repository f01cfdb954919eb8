"""The search as the explorer, its pages and the command line run it."""

import json
from dataclasses import replace

import numpy as np
import pytest

import dsph_explorer as de
from dsph_explorer.cli import main
from dsph_explorer.plots.chart import Image, Stars
from dsph_explorer.state import substructure
from dsph_explorer.state.jobs import Job
from dsph_explorer.views.base import Answer, job_result
from dsph_explorer.views.frames import make_frame
from dsph_explorer.views.substructure import VIEWS, pages


def frame_of(explorer, page, is_draft=False):
    frame = make_frame(pages()[page], replace(explorer.snapshot(), is_draft=is_draft))
    assert not frame.errors
    return frame


@pytest.mark.parametrize(
    ("options", "flags"),
    [
        ({}, []),
        ({"as_published": True}, ["--as-published"]),
        ({"shape": "king", "perspective": True}, ["--shape", "king", "--perspective"]),
    ],
)
def test_the_explorer_the_library_and_the_command_line_give_one_ln_bayes(options, flags, capsys):
    explorer = de.Explorer("ursa_minor", seed=0, **options)
    main(["detect", "sim:ursa_minor", "--json", *flags])
    printed = json.loads(capsys.readouterr().out)["ln_bayes"]
    others = [de.detect(stars, **options).ln_bayes for stars in (explorer.members, explorer.stars)]
    assert [*others, printed] == pytest.approx(3 * [explorer.detection.ln_bayes], abs=1e-9)


def test_exclusions_and_a_cutting_method_reach_the_search_as_they_do_in_the_library():
    explorer = de.Explorer("ursa_minor", method="clip")
    whole = explorer.detection
    explorer.excluded = explorer.stars.ids[whole.membership > 0.5].tolist()[:25]
    assert explorer.detection.ln_bayes == de.detect(explorer.members).ln_bayes < whole.ln_bayes


def test_the_page_shows_both_nulls_and_what_was_absorbed():
    explorer = de.Explorer("ursa_minor", paper_objects=False, simulated_gradient_kms_kpc=20)
    frame = frame_of(explorer, "substructure")
    realistic, paper = (float(cell.split()[0].replace("−", "-")) for cell in frame.contents["statistics"].rows[0][1:])
    assert realistic < 1 < 5 < paper
    assert paper == pytest.approx(de.detect(explorer.members, as_published=True).ln_bayes, abs=0.01)
    assert "velocity gradient" in frame.answer.text
    assert float(frame.contents["absorbed"].rows[0][2]) > 10
    explorer.search_null = "paper"
    assert frame_of(explorer, "substructure").answer.is_warning


@pytest.mark.parametrize("page", pages())
def test_every_colour_has_a_key_in_drafts_and_finished_pages(page):
    explorer = de.Explorer("ursa_minor", seed=2, residual_maps=True)
    for is_draft in (True, False):
        charts = [each for each in frame_of(explorer, page, is_draft).contents.values() if hasattr(each, "layers")]
        assert charts
        for layer in (layer for chart in charts for layer in chart.layers.values()):
            assert not isinstance(layer, Image) or layer.label
            assert not isinstance(layer, Stars) or layer.key


def test_objects_describes_nothing_until_a_box_is_placed_on_purpose(real):
    explorer = de.Explorer(real("ursa_minor"))
    frame = frame_of(explorer, "objects")
    assert frame.answer.text.startswith("No object was found")
    assert all(isinstance(frame.contents[name], Answer) for name in ("pair_table", "nature", "jacobi"))
    VIEWS["pair"].on_click(explorer, 260, -70)
    frame = frame_of(explorer, "objects")
    assert frame.answer.is_warning
    assert frame.contents["pair_table"].header == ("", "Object 1 (your box)")
    assert "too few" in frame.contents["nature"].text


def test_objects_describes_each_object_that_was_found_with_the_searchs_own_model():
    planted = [de.Secondary(250, -30, 130, 0, 1.5, 0.9), de.Secondary(-220, 60, 150, -17, 4, 0.8)]
    for count in (1, 2):
        explorer = de.Explorer("ursa_minor", paper_objects=False, planted=planted[:count], perspective=True)
        fit = substructure.pair(explorer.snapshot())
        assert fit.search == explorer.detection.spec
        centres = [[fit.interval(name, k).value for name in ("x_pc", "y_pc")] for k in range(len(fit.model.objects))]
        np.testing.assert_allclose(centres, [(each.x_pc, each.y_pc) for each in planted[:count]], atol=50)
        assert dict(frame_of(explorer, "objects").contents["nature"].rows)["M/L (M☉/L☉)"]


def test_a_plummer_search_gives_an_early_draft_and_can_be_stopped():
    heard = []

    def stop(progress):
        if progress.partial:
            heard.append(progress.partial)
            raise InterruptedError

    with pytest.raises(InterruptedError):
        de.detect(de.simulate("ursa_minor", 1), shape="plummer", on_progress=stop)
    assert [each.converged for each in heard] == [False]


CHANGES = {"shape": "king", "perspective": True, "search_null": "paper", "search_radius_pc": (20, 200), "seed": 7}


def assert_dropped_and_restored(explorer, name, **more):
    for setting, value in (CHANGES | more).items():
        before = getattr(explorer, setting)
        explorer.update(**{setting: value})
        assert job_result(explorer.snapshot(), name) is None, setting
        explorer.update(**{setting: before})
        assert job_result(explorer.snapshot(), name) is not None


def finished(job: Job):
    assert job.has_ended.wait(600)
    assert job.is_done, job.status
    return job.result


def test_a_sensitivity_map_finishes_is_shown_and_is_dropped_when_a_setting_changes():
    explorer = de.Explorer("ursa_minor", simulated_stars=200, foreground_fraction=0, paper_objects=False)
    finished(explorer.start("sensitivity"))
    percent = frame_of(explorer, "significance").contents["sensitivity"].layers["found"].values
    assert percent[2:4, 3:6].mean() > 70 > 20 > percent[[0, -1]][:, [0, -1]].mean()
    assert_dropped_and_restored(explorer, "sensitivity", plant_sigma_kms=5)


def test_mocks_finish_rank_what_is_shown_and_are_dropped_when_a_setting_changes():
    explorer = de.Explorer("ursa_minor", n_mocks=20)
    assert finished(explorer.start("null")).observed["ln_bayes"] == pytest.approx(explorer.detection.ln_bayes, abs=1e-6)
    assert frame_of(explorer, "significance").answer.text.startswith("0 of 20 null mocks")
    assert_dropped_and_restored(explorer, "null", n_mocks=30)


def test_a_nautilus_search_finishes_is_shown_and_is_dropped_when_a_setting_changes(monkeypatch):
    """With few live points and no networks, since its defaults take many minutes."""
    quick = (("n_eff", 1000), ("n_live", 500), ("n_networks", 0))
    whole = substructure._task
    monkeypatch.setattr(
        substructure, "_task", lambda label, spec, at: whole(label, replace(spec, sampler_options=quick), at)
    )
    explorer = de.Explorer(
        "ursa_minor", simulated_stars=60, foreground_fraction=0, paper_objects=False,
        planted=[de.Secondary(0, 0, 250, 0, 1.5, 0.9)], search_x_pc=(-20, 20), search_y_pc=(-20, 20),
        search_radius_pc=(220, 280), search_fraction=(0.2, 0.9), cut=1,
    )  # fmt: skip
    check = finished(explorer.start("search_nautilus"))
    assert check.engine == "nautilus"
    assert check.ln_bayes == pytest.approx(explorer.detection.ln_bayes, abs=0.15)
    frame = frame_of(explorer, "substructure")
    assert ("by nautilus", f"{check.ln_bayes:.2f}", "") in frame.contents["statistics"].rows
    assert "check" in frame.contents["marginals"].layers
    assert_dropped_and_restored(explorer, "search_nautilus")
