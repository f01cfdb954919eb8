"""The survey gives what single runs give, whatever the files and the workers."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from astropy.table import Table

import dsph_explorer as de
from dsph_explorer.analysis.survey import run
from dsph_explorer.analysis.survey.context import mond_prediction, published_points
from dsph_explorer.analysis.survey.row import SurveySpec
from dsph_explorer.analysis.survey.run import survey
from dsph_explorer.cli import main
from dsph_explorer.data.galaxy import get_galaxy
from dsph_explorer.export.simulated import simulated_table
from dsph_explorer.export.survey import survey_latex, write_survey
from dsph_explorer.models.mond import Mond
from dsph_explorer.units import G

QUICK = {"jeans": False, "substructure": False}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("catalogues")
    made = {
        "Gru2.csv": de.simulate("grus_2", 1, sigma_kms=0.2),
        "stars_for_paper.fits": de.simulate("leo_2", 1, n_stars=120),
    }
    for name, stars in made.items():
        simulated_table(stars).write(path / name)
    (path / "bad & worse.csv").write_text("not,a\ntable,here\n")
    (path / "README.md").write_text("Remarks.")
    return path


@pytest.fixture(scope="module")
def table(folder):
    return survey(folder)


def cells(table):
    return {name: table[name].tolist() for name in table.colnames}


def test_rows_are_those_of_single_runs(folder, table):
    assert table["file"].tolist() == ["Gru2.csv", "bad & worse.csv", "stars_for_paper.fits"]
    assert table["key"].tolist() == ["grus_2", "", "leo_2"]
    stars, row = de.read_catalog(folder / "stars_for_paper.fits"), table[2]
    members = de.find_members(stars)
    fit = de.fit_jeans(members)
    assert (row["sigma_kms"], row["v_sys_kms"]) == (members.sigma_kms, members.v_sys_kms)
    assert (row["sigma_low_kms"], row["sigma_high_kms"]) == members.sigma_interval_kms
    assert (row["feh"], row["mass_to_light"]) == (members.joint.metallicity.value, members.mass_to_light.value)
    assert (row["log10_j"], row["ln_bayes"]) == (fit.estimates["log10_j"].value, de.detect(stars).ln_bayes)
    assert (row["sha256"], row["is_simulated"]) == (stars.digest, True)


def test_a_limit_stands_only_in_the_limit_columns(table):
    assert table["is_resolved"].tolist() == [False, None, True]
    for stem, ending in [("sigma", "_kms"), ("half_light_mass", "_msun"), ("mass_to_light", ""), ("log10_j", "")]:
        assert table[stem + ending].mask.tolist() == [True, True, False]
        assert table[f"{stem}_limit{ending}"].mask.tolist() == [False, True, True]


def test_a_bad_file_has_its_reason_and_even_a_crash_spoils_no_other(folder, table, monkeypatch):
    assert ["No rows of numbers" in problem for problem in table["problem"]] == [False, True, False]
    usual = SurveySpec.run
    monkeypatch.setattr(SurveySpec, "run", lambda self, stars: 1 / 0 if len(stars) == 120 else usual(self, stars))
    found = survey([folder / "*.fits", folder / "missing.csv", folder / "Gru2.csv"], **QUICK)
    assert "ZeroDivisionError" in found["problem"][0]
    assert "no file" in found["problem"][1]
    assert found["sigma_limit_kms"][2] == table["sigma_limit_kms"][0]


def test_it_resumes_only_what_is_unchanged(folder, tmp_path, monkeypatch):
    def stop(progress):
        if progress.fraction:
            raise KeyboardInterrupt

    path, whole, analysed, usual = tmp_path / "checkpoint", survey(folder, **QUICK), [], run._analyse
    with pytest.raises(KeyboardInterrupt):
        survey(folder, checkpoint=path, on_progress=stop, **QUICK)
    path.write_text(path.read_text() + '{"key": "cut sho')
    monkeypatch.setattr(run, "_analyse", lambda case: analysed.append(case) or usual(case))
    assert cells(survey(folder, checkpoint=path, **QUICK)) == cells(whole)
    assert cells(survey(folder, checkpoint=path, **QUICK)) == cells(whole)
    assert len(analysed) == 1
    stars = de.read_catalog(folder / "Gru2.csv")
    survey([stars, replace(stars, v_err_kms=2 * stars.v_err_kms, spectra=None)], checkpoint=path, **QUICK)
    survey(stars, checkpoint=path, seed=1, **QUICK)
    assert len(analysed) == 3


def test_another_file_is_never_taken_for_a_checkpoint(folder):
    before = (folder / "Gru2.csv").read_bytes()
    with pytest.raises(de.InputError, match="not a survey's checkpoint"):
        survey(folder, checkpoint=folder / "Gru2.csv")
    assert (folder / "Gru2.csv").read_bytes() == before


def test_the_workers_change_no_number(folder, table):
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 1, "processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    with distributed.Client(**options) as client:
        assert cells(survey(folder, executor=client.get_executor())) == cells(table)
    with ThreadPoolExecutor(1) as alone:
        assert survey(folder, executor=alone, **QUICK)["sigma_kms"].tolist() == table["sigma_kms"].tolist()


def test_a_manifest_says_how_to_read_each_file(folder, tmp_path):
    (tmp_path / "list.csv").write_text(
        "# my thesis\nFile;galaxy;name;distance_kpc;luminosity_lsun;column_metallicity\n"
        f"{folder}/stars_for_paper.fits;;Mine;200,5;1e5;none\n{folder}/Gru2.csv;Grus II;;far;;\n"
        f"{folder}/Gru2.csv;Leo I\n"
    )
    found = survey(folder, manifest=tmp_path / "list.csv", **QUICK)
    assert tuple(found[0]["galaxy", "key", "distance_kpc", "luminosity_lsun"]) == ("Mine", "custom", 200.5, 1e5)
    assert found["feh"][0] is np.ma.masked
    assert "must be a number" in found["problem"][1]
    assert "They lie at Grus II" in found["problem"][2]
    assert found["file"][3:].tolist() == ["bad & worse.csv"]
    (tmp_path / "list.csv").write_text("file,distance\na.csv,20\n")
    with pytest.raises(de.InputError, match="unknown column, 'distance'"):
        survey(manifest=tmp_path / "list.csv")
    with pytest.raises(de.InputError, match="nothing to survey"):
        survey([])


@pytest.mark.parametrize("ending", [".ecsv", ".csv", ".fits"])
def test_the_table_reads_back(table, tmp_path, ending):
    again = Table.read(write_survey(table, tmp_path / f"survey{ending}"))
    for name in ("sigma_kms", "sigma_limit_kms", "n_members", "log10_j"):
        assert again[name].tolist() == table[name].tolist()
    assert str(again["problem"][1]) == table["problem"][1]


def test_latex_has_limits_labels_and_even_rows(table):
    limit, bad, measured = survey_latex(table).splitlines()[-6:-3]
    assert (limit.count("$<"), measured.count("$<")) == (5, 0)
    assert limit.count(" & ") == measured.count(" & ") == 9
    assert measured.startswith("{Leo II (simulated)}")
    assert bad.startswith(r"{bad \& worse.csv} & \multicolumn{9}")


def test_the_command_leaves_only_its_table_and_ignores_it_next_time(folder, table, tmp_path, capsys):
    (tmp_path / "a.csv").write_bytes((folder / "Gru2.csv").read_bytes())
    command = ["survey", str(tmp_path), "--no-jeans", "--no-substructure", "--output", str(tmp_path / "out.csv")]
    main(command)
    assert "1 of 1 galaxies" in capsys.readouterr().err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.csv", "out.csv"]
    main([*command, "--overwrite", "--json"])
    (row,) = json.loads(capsys.readouterr().out)
    assert (row["sigma_kms"], row["sigma_limit_kms"]) == (None, table["sigma_limit_kms"][0])
    with pytest.raises(SystemExit, match="None of these files"):
        main(["survey", str(folder / "bad & worse.csv")])


def test_mond_predicts_its_closed_forms():
    galaxy = replace(get_galaxy("sextans"), luminosity_lsun=1e3)
    a0 = 1.2e-10 * 3.0857e10  # in (km/s)² / pc
    isolated = mond_prediction(galaxy, Mond(), 2).estimates["sigma"].value
    assert isolated == pytest.approx((4 / 81 * G * 2e3 * a0) ** 0.25, rel=0.04)
    # In a dominant external field gravity is Newton's, times 1 / μ.
    x = 170**2 / 50_000 / a0
    assert mond_prediction(galaxy, Mond(50), 2).estimates["mass_to_light"].value == pytest.approx(2 * (1 + x) / x, 0.01)


def test_published_masses_match_the_database(shared):
    database = Table.read(shared / "data/local_volume_database.csv", format="ascii.csv")
    theirs = {row["name"]: row["mass_dynamical_wolf"] for row in database}
    points = [point for point in published_points() if not point.estimates["sigma"].is_limit]
    offsets = [np.log10(point.estimates["half_light_mass"].value) - theirs[point.galaxy.name] for point in points]
    assert len(offsets) == 43
    assert np.median(np.abs(offsets)) < 0.03
