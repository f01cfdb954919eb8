"""The Mass page, without a browser."""

import numpy as np
import pytest

import dsph_explorer as de
from dsph_explorer.models.anisotropy import ANISOTROPIES
from dsph_explorer.models.gravity import GRAVITIES
from dsph_explorer.models.tracers import TRACERS
from dsph_explorer.plots.chart import Chart, Table
from dsph_explorer.state import mass
from dsph_explorer.views.frames import make_frame
from dsph_explorer.views.mass import VIEWS, pages


def frame_of(explorer):
    frame = make_frame(pages()["mass"], explorer.snapshot())
    assert not frame.errors
    return frame


def test_moving_beta_parts_two_models_that_share_a_dispersion_profile():
    explorer = de.Explorer("sculptor")
    assert "twin, this β" not in frame_of(explorer).contents["jeans"].layers
    explorer.beta = -1
    contents = frame_of(explorer).contents
    sigma, kurtosis = (
        [contents[view].layers[name].y[20:55] for name in ("twin, this β", "twin, β = 0")]
        for view in ("jeans", "kurtosis")
    )
    np.testing.assert_allclose(*sigma, rtol=0.02)
    assert (kurtosis[0] < kurtosis[1] - 0.25).all()
    np.testing.assert_array_equal(contents["kurtosis"].layers["data"].y, mass.kurtosis(explorer.snapshot()).kurtosis)


CHOICES = [
    *({"halo": key} for key, kind in GRAVITIES.items() if issubclass(kind, de.Halo)),
    *({"orbits": key} for key in ANISOTROPIES if key != "flexible"),
    *({"tracer": key} for key in TRACERS),
    {"as_published": True},
    {"mond": "mond_rar", "a0_m_s2": 2e-10, "beta_rise": 0.5, "beta_radius_pc": 200},
]


@pytest.mark.parametrize("choices", CHOICES, ids=str)
def test_the_sliders_can_jump_to_the_best_fit_of_every_model(choices):
    explorer = de.Explorer("sculptor", **choices)
    explorer.jump_to_best_fit()
    profile, best = explorer.profile, mass.best_fit(explorer.snapshot(), "halo")
    chi2 = (profile.residuals(explorer.halo_model.sigma_los(profile.radius_pc)) ** 2).sum()
    assert chi2 == pytest.approx(best.chi2, abs=0.05)
    assert f"{best.chi2:.1f}" in frame_of(explorer).answer.text


@pytest.mark.parametrize("chi2_of", ["halo rho_msun_pc3", "mond beta"])
def test_every_view_draws_for_models_that_lack_the_usual_parameters(chi2_of):
    snapshot = de.Explorer("leo_2", halo="flexible", orbits="osipkov_merritt", chi2_of=chi2_of).snapshot()
    for view in VIEWS.values():
        assert isinstance(view.draw(snapshot), Chart | Table)


def test_the_page_and_the_library_make_the_same_binned_fit():
    explorer = de.Explorer("fornax", tracer="sersic", sersic_index=0.8, halo="zhao", sharpness=2, bins=12)
    fixed = {"tracer.index": 0.8, "sharpness": 2}
    fit = de.fit_jeans(explorer.members, "zhao", binned=True, bins=12, tracer="sersic", fixed=fixed)
    assert mass.best_fit(explorer.snapshot(), "halo").intervals == fit.intervals


def test_too_few_stars_for_caustics_or_a_best_fit_leave_the_sliders_working():
    frame = frame_of(de.Explorer("segue_1", page="mass", halo="flexible"))
    assert all(isinstance(frame.contents[name], Chart) for name in ("jeans", "kurtosis", "mass"))
    assert "best" not in frame.answer.text


def test_as_published_real_sculptor_is_near_the_papers_mass(real):
    fit = mass.best_fit(de.Explorer(real("sculptor"), as_published=True).snapshot(), "halo")
    assert fit.members.star_mass_msun == 55e4
    assert fit.m300_msun == pytest.approx(13.4e6, rel=0.15)
