import csv
import io
import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from astropy.table import Table

import dsph_explorer as de
from dsph_explorer.cli import main

HOSTILE = ["=1+1", "<img src=x onerror=alert(1)>", "@SUM(A1)", "Zoë $x^2$ 50%", "007"]


def numbers(capsys, *arguments):
    main([*map(str, arguments), "--json"])
    return json.loads(capsys.readouterr().out)


@pytest.fixture
def table(tmp_path):
    stars = de.simulate("leo_1", 1)
    columns = {
        "Name": [*HOSTILE, *stars.ids[5:]],
        "ra": stars.ra_deg,
        "dec": stars.dec_deg,
        "v": stars.v_kms,
        "v_err": stars.v_err_kms,
    }
    Table(columns | {"=Gmag": np.linspace(18, 21, len(stars))}).write(tmp_path / "stars.csv")
    return tmp_path / "stars.csv"


def test_commands_give_the_librarys_numbers(capsys, table):
    stars = de.read_catalog(table, "leo_1")
    members = de.find_members(stars, star_mass_msun=5e5)
    assert numbers(capsys, "members", table, "--galaxy", "leo_1", "--star-mass", 5e5)["sigma_kms"] == members.sigma_kms
    found = numbers(capsys, "jeans", table, "--star-mass", 5e5, "--gravity", "mond", "--prior", "beta=-1:0")
    assert found["mass_to_light"] == de.fit_jeans(members, "mond", priors={"beta": (-1, 0)}).mass_to_light
    found = numbers(capsys, "detect", "sim:ursa_minor", "--cut", 1, "--mocks", 10)
    assert (found["ln_bayes"], found["simulated"]) == (de.detect(de.simulate("ursa_minor"), 1).ln_bayes, True)
    assert len(found["calibration"]["ln_bayes"]["mocks"]) == 10


@pytest.mark.parametrize(
    "arguments",
    [
        "members missing.csv",
        "members sim:andromeda",
        "members sim:fornax --star-mass -1",
        "members sim:fornax --distance-kpc 50",
        "members sim:fornax --output nowhere/members.csv",
        "members sim:fornax --output members.doc",
        "jeans sim:leo_2 --prior beta=1",
        "detect sim:leo_2 --prior x_pc=5:-5",
        "run missing.json",
        "reproduce --data nowhere",
        "--port 99999",
    ],
)
def test_a_failure_is_one_message(arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit) as stop:
        main(arguments.split())
    assert stop.value.code.startswith("dsph-explorer: ")
    assert "\n" not in stop.value.code
    assert not list(tmp_path.iterdir())


def test_output_is_not_overwritten_unasked(table):
    before = table.read_bytes()
    with pytest.raises(SystemExit, match="already exists"):
        main(["members", str(table), "--output", str(table)])
    assert table.read_bytes() == before
    main(["members", str(table), "--output", str(table), "--overwrite"])
    assert "is_member" in Table.read(table).colnames


def test_the_download_holds_everything_and_regenerates_itself(table, tmp_path):
    explorer = de.Explorer(de.read_catalog(table, "leo_1", name="Leo_I & <b>$"), excluded=["007"], n_mocks=10)
    assert explorer.start("null").has_ended.wait(120)
    explorer.save(tmp_path / "settings.json")
    table.unlink()
    main(["run", str(tmp_path / "settings.json"), "--output", str(tmp_path / "first.zip")])
    zipfile.ZipFile(tmp_path / "first.zip").extractall(folder := tmp_path / "first")

    results = json.loads((folder / "results.json").read_text())
    assert results["posterior"]["m300_msun"] == explorer.fit.m300_msun
    assert len(results["null"]["ln_bayes"]["mocks"]) == 10
    exact, fits = Table.read(folder / "members.ecsv"), Table.read(folder / "members.fits")
    assert exact["id"][:5].tolist() == exact["Name"][:5].tolist() == HOSTILE
    assert exact["=Gmag"][0] == fits["_Gmag"][0] == 18
    assert np.array_equal(fits["is_member"], explorer.members.is_member)
    cells = [cell for row in csv.reader(io.StringIO((folder / "members.csv").read_text())) for cell in row]
    assert not [cell for cell in cells if cell.startswith(("=", "@"))]
    assert r"Leo\_I \& $<$b$>$\$" in (folder / "results.tex").read_text()
    assert Table.read(folder / "samples/posterior.ecsv")["weight"].sum() == pytest.approx(1)
    assert (folder / "figures/velocity_diagram.pdf").read_bytes().startswith(b"%PDF")

    subprocess.run([sys.executable, folder / "regenerate.py"], check=True, capture_output=True)
    assert json.loads(zipfile.ZipFile(folder / "regenerated.zip").read("results.json")) == results


def test_the_report_stands_alone_and_says_what_is_simulated(tmp_path):
    main(["reproduce", "--output", str(tmp_path / "report.html"), "--mocks", "10"])
    page = (tmp_path / "report.html").read_text()
    for expected in (
        "Table 4",
        "Pace Table 3",
        "Fig. 14",
        "Every disagreement",
        "Fornax (simulated)",
        "of the relief survives",
    ):
        assert expected in page
    text = re.sub(r'"data:image/png;base64,[\w+/=]+"', "", page)
    assert text.endswith("</html>")
    assert not re.search(r"http|//|url\(|<script|\bnan\b", text)
    assert page.count("<img") == page.count('src="data:') > 30


@pytest.mark.parametrize("ending", ["csv", "ecsv", "fits"])
def test_exported_simulated_stars_read_back_as_simulated(table, tmp_path, ending):
    for name, source in (("simulated", ["sim:leo_2"]), ("real", [str(table), "--galaxy", "leo_1"])):
        main(["members", *source, "--output", str(path := tmp_path / f"{name}.{ending}")])
        assert de.read_catalog(path).is_simulated == (name == "simulated")


def test_answer_key(capsys):
    main(["answer-key", "3", "4"])
    rows = list(csv.DictReader(io.StringIO(capsys.readouterr().out)))
    assert float(rows[1]["m300_msun"]) == pytest.approx(de.mystery_galaxy(4).truth.model.m300_msun, rel=0.01)


def run_python(code, **options):
    return subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True, **options).stdout


def test_a_second_process_loads_the_kernels_from_disk_and_gets_the_same_digits(tmp_path):
    code = """
import sys, dsph_explorer as de
from dsph_explorer.kernels import tree
stars = de.simulate("sculptor", 1)
members, caustic = de.find_members(stars), de.find_members(stars, "caustic")
print(len(tree.spanning_tree.stats.cache_misses), [m for m in ("panel", "nautilus", "astropy") if m in sys.modules])
print(de.dispersion_profile(caustic).sigma_kms.tolist(), de.fit_jeans(members).intervals, de.detect(members).d_kl)"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    compiled, loaded = (run_python(code, env=environment).splitlines() for _ in range(2))
    assert (compiled[0], loaded[0]) == ("1 []", "0 []")
    assert compiled[1] == loaded[1]


def test_an_install_that_cannot_be_written_to_still_runs(tmp_path):
    # A file where the cache folder would go stops even root from writing there.
    shutil.copytree(Path(de.__file__).parent, tmp_path / "dsph_explorer", ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "dsph_explorer/kernels/__pycache__").touch()
    (tmp_path / "home").touch()
    environment = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"}
    environment |= {"HOME": str(tmp_path / "home"), "XDG_CACHE_HOME": str(tmp_path / "home")}
    code = "import dsph_explorer as de; print(de.__file__, de.sigma_los(100, de.Plummer(250), de.NFW(0.03, 1000)))"
    where, sigma = run_python(code, cwd=tmp_path, env=environment).split()
    assert where.startswith(str(tmp_path))
    assert float(sigma) == pytest.approx(de.sigma_los(100, de.Plummer(250), de.NFW(0.03, 1000)))
