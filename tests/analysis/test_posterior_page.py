"""The explorer's star-by-star fits, their pages and their commands give the library's numbers."""

import json
from dataclasses import replace

import numpy as np
import pytest

import dsph_explorer as de
from dsph_explorer.cli import main
from dsph_explorer.state import posterior
from dsph_explorer.views.posterior import VIEWS, pages


def draft_of(explorer):
    return posterior.star_fit(replace(explorer.snapshot(), is_draft=True))


@pytest.mark.parametrize(
    ("settings", "options"),
    [
        ({}, {}),
        ({"prior_beta": (-1, 0.1), "sampler_seed": 2}, {"priors": {"beta": (-1, 0.1)}, "seed": 2}),
        (
            {"gravity": "mond", "tracer": "king", "marginalise": True},
            {"gravity": "mond", "tracer": "king", "marginalise": True},
        ),
        ({"gravity": "nfw", "free_beta_prime": True}, {"gravity": "nfw", "beta_prime": "scaled"}),
        ({"as_published": True}, {"as_published": True}),
    ],
)
def test_the_explorer_and_the_library_make_one_fit(settings, options):
    explorer = de.Explorer("leo_1", **settings)
    fit = de.fit_jeans(explorer.members, **options)
    assert (explorer.fit.digest, explorer.fit.intervals) == (fit.digest, fit.intervals)


def test_the_commands_give_the_librarys_numbers(capsys):
    members = de.find_members(de.simulate("leo_1", 0))
    main(["jeans", "sim:leo_1", "--prior", "inner_slope=0:1", "--angle-deg", "0.2", "--json"])
    numbers, fit = json.loads(capsys.readouterr().out), de.fit_jeans(members, priors={"inner_slope": (0, 1)})
    assert (numbers["digest"], numbers["m300_msun"]) == (fit.digest, fit.m300_msun)
    assert numbers["factors"][0]["log10_j"]["value"] == fit.j_and_d(0.2)[0].value
    main(["gravity", "sim:leo_1", "--json"])
    expected = de.compare_gravity(members).ln_bayes
    assert json.loads(capsys.readouterr().out)["ln_bayes"] == expected
    assert posterior.gravity_comparison(de.Explorer("leo_1", seed=0).snapshot()).ln_bayes == expected


@pytest.mark.parametrize(
    "change", [{"prior_inner_slope": (0.8, 1.6)}, {"prior_beta": (-3, 0.3)}, {"star_mass_msun": 2.1e5}]
)
def test_a_draft_comes_from_the_last_fit_and_the_answer_does_not(change):
    explorer = de.Explorer("sculptor", seed=7, star_mass_msun=2e5)
    assert not explorer.fit.is_draft
    explorer.update(**change)
    draft, final = draft_of(explorer), explorer.fit
    assert draft.is_draft
    assert draft.posterior.effective_size > 20
    assert final.intervals == final.spec.run(explorer.members).intervals
    expected = final.mass_band([80, 300])
    assert (np.abs(draft.mass_band([80, 300])[2] - expected[2]) < 0.4 * (expected[3] - expected[1])).all()


def test_the_nautilus_check_is_for_these_very_members():
    explorer = de.Explorer("sextans", method="clip")
    before = posterior.nautilus_task(explorer.snapshot()).inputs
    explorer.window_kms = 40
    assert posterior.nautilus_task(explorer.snapshot()).inputs != before


@pytest.mark.parametrize(
    "settings",
    [
        {"source": "sim:leo_2"},
        {"source": "sim:leo_2", "gravity": "mond", "two_populations": True},
        {"source": "sim:grus_2", "simulated_sigma_kms": 0.5},
    ],
)
def test_every_view_draws_with_the_truth(settings):
    explorer = de.Explorer(**settings, reveal=True)
    snapshot = explorer.snapshot()
    drawn = {name: view.draw(snapshot) for name, view in VIEWS.items()}
    assert "truth" in drawn["mass_band"].layers
    assert (
        ("limit" in drawn["mass_band"].layers)
        == ("median" not in drawn["density_band"].layers)
        == (not explorer.fit.is_resolved)
    )
    for page in pages().values():
        assert 0 < len(page.answer(snapshot).text) <= 200
        assert page.applies(snapshot)["prior_mass_to_light"] == ("gravity" in settings)
    assert pages()["posterior"].answer(snapshot).text.count(" is < ") == (not explorer.fit.is_resolved)
