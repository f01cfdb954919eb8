"""A user's own components reach fits, sliders, priors, addresses and settings files with no other edit."""

from dataclasses import replace
from urllib.parse import parse_qsl

import numpy as np
import pytest

import dsph_explorer as de
from dsph_explorer.models.anisotropy import ANISOTROPIES
from dsph_explorer.models.gravity import GRAVITIES
from dsph_explorer.models.tracers import TRACERS
from dsph_explorer.state import links
from dsph_explorer.views.frames import make_frame
from dsph_explorer.views.index import all_pages


@pytest.fixture(autouse=True)
def _forget_the_new_classes(monkeypatch):
    for registry in (ANISOTROPIES, GRAVITIES, TRACERS):
        monkeypatch.setitem(registry, "mine", None)
        del registry["mine"]


@pytest.fixture(scope="module")
def members():
    return de.find_members(de.simulate("leo_2", 1))


def frame_of(explorer):
    frame = make_frame(all_pages()["mass"], replace(explorer.snapshot(), is_draft=True))
    assert not frame.errors
    return frame


def curve(explorer, view="jeans", name="halo"):
    return frame_of(explorer).contents[view].layers[name].y


def test_a_new_tracer(members):
    class Mine(de.Tracer, key="mine", label="Stretched exponential"):
        power: float = de.parameter("Power", "", (0.7, 2), default=1.0)

        def shape_density(self, x):
            return np.exp(-(x**self.power))

    fit = de.fit_jeans(members, "nfw", tracer="mine")
    assert 0.7 < fit.intervals["power"].value < 2
    assert isinstance(fit.model.tracer, Mine)
    assert fit.model.tracer.half_light_pc == pytest.approx(members.stars.galaxy.half_light_pc, rel=0.03)
    assert fit.m300_msun == pytest.approx(de.fit_jeans(members, "nfw").m300_msun, rel=0.25)

    explorer = de.Explorer("leo_2", tracer="mine")
    before = curve(explorer)
    explorer.power = 1.8
    assert explorer.halo_model.tracer.power == 1.8
    assert np.abs(curve(explorer) / before - 1).max() > 0.01
    assert "tracer.mine.power" in frame_of(explorer).controls
    page = all_pages()["posterior"]
    assert "prior_tracer.mine.power" in page.controls
    assert page.applies(explorer.snapshot())["prior_tracer.mine.power"]


def test_a_new_anisotropy(members, tmp_path):
    class Mine(de.AnisotropyProfile, key="mine", label="Mamon-Łokas"):
        turn_pc: float = de.parameter("Turning radius", "pc", (30, 3000))

        def at(self, radius_pc):
            return 0.5 * radius_pc / (radius_pc + self.turn_pc)

    fit = de.fit_jeans(members, "nfw", anisotropy="mine", priors={"turn_pc": (100, 1000)})
    assert 100 < fit.intervals["anisotropy.turn_pc"].low < fit.intervals["turn_pc"].high < 1000

    explorer = de.Explorer("leo_2", orbits="mine", anisotropy="mine", gravity="nfw")
    before = curve(explorer, "kurtosis")
    explorer.update(turn_pc=40, prior_turn_pc=(100, 1000))
    assert np.abs(curve(explorer, "kurtosis") - before).max() > 0.1
    controls = frame_of(explorer).controls
    assert "anisotropy.mine.turn_pc" in controls
    assert "beta" not in controls
    assert explorer.fit.intervals["turn_pc"] == fit.intervals["turn_pc"]
    assert de.Explorer.open(explorer.save(tmp_path / "settings.json")).halo_model.anisotropy == Mine(40)
    linked = de.Explorer()
    links.apply_query(linked, dict(parse_qsl(links.to_query(explorer).lstrip("?"))))
    assert linked.halo_model == explorer.halo_model
    explorer.jump_to_best_fit()
    assert explorer.turn_pc != 40


@pytest.mark.parametrize("name", ["beta", "alpha"])
def test_a_halos_parameter_is_its_own_whatever_it_is_called(members, name):
    def shape_density(self, y):
        return 1 / (y * (1 + y) ** (getattr(self, name) - 1))

    declared = de.parameter("Outer slope", "", (3, 5), default=4.0, log=False)
    type("Mine", (de.Halo,), {name: declared, "shape_density": shape_density}, key="mine")

    fit = de.fit_jeans(members, "mine")
    assert 3 < fit.intervals[f"halo.{name}"].low < fit.intervals[f"halo.{name}"].high < 5
    assert fit.intervals["anisotropy.beta"].high < 0.9
    assert 3 <= getattr(fit.model.gravity, name) <= 5
    assert len(fit.to_dict()["priors"]) == len(fit.space.priors)

    explorer = de.Explorer("leo_2", halo="mine", beta=-0.5, alpha=0.3)
    assert (getattr(explorer.halo_model.gravity, name), explorer.halo_model.anisotropy.beta0) == (4, -0.5)
    explorer.update(**{f"halo.mine.{name}": 3.5})
    assert (getattr(explorer.halo_model.gravity, name), explorer.beta, explorer.alpha) == (3.5, -0.5, 0.3)
    assert f"halo.mine.{name}" in frame_of(explorer).controls
    if name == "beta":
        with pytest.raises(de.InputError, match=r"'halo\.beta' or 'anisotropy\.beta'"):
            de.fit_jeans(members, "mine", fixed={"beta": 0})
