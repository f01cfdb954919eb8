"""The lessons run, and what they say that a student will see is so."""

import json
from pathlib import Path

import numpy as np
import pytest

import dsph_explorer as de
from dsph_explorer.state import compare, populations

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"


def run(number, edit=lambda code: code):
    """The names that a lesson's cells leave."""
    [path] = NOTEBOOKS.glob(f"{number}_*.ipynb")
    names = {"__name__": "__main__"}
    for cell in json.loads(path.read_text("utf-8"))["cells"]:
        assert not cell.get("outputs")
        if cell["cell_type"] == "code":
            exec(edit("".join(cell["source"])), names)
    return names


@pytest.fixture(params=["simulated", "fetched"])
def either_stars(request, monkeypatch):
    """`de.example` gives the real stars to those who have fetched them."""
    if request.param == "fetched":
        monkeypatch.setattr(de, "example", request.getfixturevalue("real"))


def test_the_tour_finds_more_mass_than_stars_have(either_stars):
    assert de.fit_jeans(run(1)["members"]).mass_to_light > 2 * 3


def test_the_plateau_fails_at_both_ends(either_stars):
    lesson = run(2)
    least, low, high, most = (
        de.find_members(lesson["explorer"].stars, star_mass_msun=mass)
        for mass in (1e3, lesson["low"], lesson["high"], 1e8)
    )
    assert not least.has_plateau
    assert not most.has_plateau
    assert least.steps.plateau.sigma_kms < low.steps.plateau.sigma_kms < most.steps.plateau.sigma_kms
    assert high.n_members > low.n_members
    assert high.rms_kms / low.rms_kms > max(1.03, high.sigma_kms / low.sigma_kms + 0.03)


def test_foreground_breaks_the_methods_that_lesson_3_names():
    lesson = run(3)
    plain, corrected, joint = np.mean(lesson["ratios"], axis=0)
    assert plain < 0.93
    assert abs(joint - 1) < 0.03 < corrected - 1
    for fraction, expected in {0.7: {"mixture", "caustic", "flag"}, 0.9: {"mixture", "flag"}}.items():
        lesson["explorer"].foreground_fraction = fraction
        stars = lesson["explorer"].stars
        found = de.compare_methods(stars).results
        assert {method for method, each in found.items() if each.sigma_kms < 1.5 * stars.truth.sigma_kms} == expected


def test_orbits_trade_against_all_but_the_half_light_mass(either_stars):
    members = run(4)["explorer"].members
    best, other = (de.fit_jeans(members, binned=True, fixed=fixed) for fixed in ({}, {"beta": 0}))
    assert other.chi2 - best.chi2 < 6
    assert other.model.half_light_mass_msun == pytest.approx(best.model.half_light_mass_msun, rel=0.15)
    tangential, radial = (de.fit_jeans(members, "cored", fixed={"beta": beta}) for beta in (-2, 0.4))
    assert tangential.m300_msun > 2.5 * radial.m300_msun
    assert tangential.model.half_light_mass_msun == pytest.approx(radial.model.half_light_mass_msun, rel=0.2)


def test_carina_troubles_mond_as_lesson_5_says(either_stars):
    explorer = run(5)["explorer"]
    needed, isolated = (
        de.fit_jeans(explorer.members, "mond", fixed=fixed).mass_to_light for fixed in ({}, {"host_speed_kms": 0})
    )
    assert 3.5 < needed < 7.5
    assert isolated < 0.9 * needed
    narrow, wide = (
        de.compare_gravity(explorer.members, old_stars=limits).ln_bayes for limits in ((0.75, 4), (0.75, 10))
    )
    assert wide["mond"] > max(narrow["mond"], -2.5)
    assert abs(narrow["cored"] - narrow["nfw"]) < 2.5
    ours, papers = (
        [
            each.cleaned.mond_mass_to_light.value
            for each in compare.weighings(explorer.snapshot().changed(as_published=is_papers))[0]
        ]
        for is_papers in (False, True)
    )
    assert np.median(np.divide(papers, ours)) < 0.8


def test_the_null_decides_as_lesson_6_says():
    lesson = run(6)
    sheared = lesson["sheared"]
    assert lesson["explorer"].detection.ln_bayes > 5
    assert sheared.detection.ln_bayes > 5
    sheared.search_null = "realistic"
    assert sheared.detection.ln_bayes < 1


def test_lesson_7_only_reads_a_users_file(tmp_path):
    mine = tmp_path / "mine.csv"
    stars = de.simulate("draco", 9, n_stars=300)
    columns = np.column_stack([stars.ra_deg, stars.dec_deg, stars.v_kms, stars.v_err_kms])
    np.savetxt(mine, columns, delimiter=",", header="ra,dec,v,v_err", comments="")
    content = mine.read_bytes()
    lesson = run(7, lambda code: code.replace('path = folder / "simulated_spectra.csv"', f"path = {str(mine)!r}"))
    assert (len(lesson["stars"]), mine.read_bytes(), list(tmp_path.iterdir())) == (300, content, [mine])


def test_binaries_and_priors_act_as_lesson_8_says():
    lesson = run(8)
    explorer, cold = lesson["explorer"], lesson["cold"]
    assert abs(lesson["modelling"] - 1.5) < 0.15 < lesson["ignoring"] - 1.5
    assert 1 < np.sqrt(lesson["ignoring"] ** 2 - 1.5**2) < 2
    explorer.binary_fraction = 1
    least_kms, limit_kms = explorer.members.sigma_kms, cold.members.sigma_limit_kms
    assert not cold.members.is_resolved
    explorer.binary_fraction, cold.dispersion_prior_power = 0, 1
    assert explorer.members.sigma_kms > 1.1 * least_kms
    assert cold.members.sigma_limit_kms > 1.1 * limit_kms


def test_many_stars_tell_a_core_from_a_cusp(capsys):
    fitted = run(9)["fitted"]
    lines = capsys.readouterr().out.splitlines()
    few_core, core, few_cusp, cusp = (np.mean(np.array(line.split("[")[1][:-1].split(), float)) for line in lines)
    assert core > -cusp > 0.5
    assert max(abs(few_core), abs(few_cusp)) < 1.5
    radii, many = np.array([20.0, 300.0]), fitted.fit
    fitted.simulated_stars = 300
    widening = np.log(np.divide(*fitted.fit.density_band(radii)[[3, 1]])) - np.log(
        np.divide(*many.density_band(radii)[[3, 1]])
    )
    assert widening[0] > max(widening[1], 0)


def test_two_populations_give_the_slopes_of_lesson_10():
    lesson = run(10)
    explorer = lesson["explorer"]
    assert lesson["two"].ln_bayes < 0 < 5 < explorer.populations.ln_bayes
    assert explorer.populations.slope > 2
    mixed = explorer.populations
    for explorer.metallicity_cut in (-2.1, -1.8, -1.5):
        rich_pc, poor_pc = (size.value for size in populations.hard_cut(explorer.snapshot()).half_light_pc)
        assert poor_pc / rich_pc < mixed.poor.half_light_pc.value / mixed.rich.half_light_pc.value
    explorer.simulated_halo = "cusp"
    assert explorer.populations.slope < 1.8
