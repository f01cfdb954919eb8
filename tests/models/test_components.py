"""Names, priors and profiles of a `ModelSpace`, and users' own components from the fit to the slider."""

import pickle
from dataclasses import dataclass

import numpy as np
import pytest
from scipy.integrate import quad

import dsph_explorer as de
from dsph_explorer.analysis.mass.building import Population, build_space
from dsph_explorer.identity import digest
from dsph_explorer.inference.priors import from_unit_cube
from dsph_explorer.models.annihilation import CM_PER_PC, GEV_PER_MSUN, HOST_SPEED_KMS
from dsph_explorer.models.halos import Flexible
from dsph_explorer.models.tracers import DoublePowerLaw, Tracer
from dsph_explorer.units import G

SCULPTOR = de.GALAXIES["sculptor"]


def one(**values):
    return {f"halo.{name}": np.array([float(value)]) for name, value in values.items()}


def test_short_names_find_the_one_parameter_that_they_can_mean():
    space = build_space(
        SCULPTOR, "nfw", priors={"beta": (-1, 0.5), "radius_pc": (100, 900)}, fixed={"mass_to_light": 2}
    )
    assert list(space.priors) == ["halo.rho_msun_pc3", "halo.radius_pc", "anisotropy.beta"]
    assert (space.priors["beta"].low, space.priors["radius_pc"].high, space.value("mass_to_light")) == (-1, 900, 2)
    assert [space.short_name(name) for name in space.priors] == ["rho_msun_pc3", "radius_pc", "beta"]
    named = pickle.loads(pickle.dumps(space.named({"anisotropy.beta": 1, "m300_msun": 2})))
    assert (named["beta"], named.get("beta"), named["m300_msun"], named.get("radius_pc")) == (1, 1, 2, None)
    assert "beta" in named
    assert "radius_pc" not in named


def test_naming_the_outer_beta_frees_it():
    space = build_space(SCULPTOR, "nfw", priors={"beta_outer": (0, 0.8)})
    assert space.model({"beta": -0.5, "beta_outer": 0.5}).anisotropy == de.Anisotropy(-0.5, 1.0, 300)
    assert "beta_radius_pc" not in space.priors


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gravity": "ether"}, "Unknown gravity"),
        ({"gravity": de.Plummer(100)}, "gravity cannot be"),
        ({"tracer": "blob"}, "Unknown tracer"),
        ({"anisotropy": 0.3}, "anisotropy cannot be"),
        ({"beta_prime": "free"}, "Unknown beta_prime"),
        ({"priors": {"colour": (1, 2)}}, "Unknown parameter"),
        ({"priors": {"beta": (0.5, -1)}}, "empty"),
        ({"priors": {"beta": 0.5}}, "empty"),
        ({"priors": {"beta": (-1, 0, 0.5)}}, "empty"),
        ({"priors": {"beta": (-1, 1.5)}}, "between"),
        ({"fixed": {"beta": 2}}, "between"),
        ({"fixed": {"beta": 0, "anisotropy.beta": 0.1}}, "same parameter"),
        ({"gravity": "mond", "priors": {"a0_m_s2": (1e-10, 2e-10)}}, "not fitted"),
        ({"gravity": "mond", "priors": {"radius_pc": (100, 200)}}, "Unknown parameter"),
        ({"tracer": "king", "priors": {"tidal_pc": (500, 900)}}, "not fitted"),
        ({"populations": {"a": Population(), "b": Population()}, "fixed": {"beta": 0}}, "'a.anisotropy.beta' or"),
        ({"populations": {"metal rich": Population()}}, "one word"),
        ({"gravity": "mond", "fixed": {"beta": 0, "mass_to_light": 1}}, "nothing to fit"),
    ],
)
def test_bad_choices_name_their_cause(options, message):
    with pytest.raises(de.InputError, match=message):
        build_space(SCULPTOR, **options)


def test_a_held_shape_keeps_the_half_light_radius():
    for options in ({"tracer": "sersic", "fixed": {"index": 3}}, {"tracer": DoublePowerLaw, "fixed": {"sharpness": 1}}):
        tracer = build_space(SCULPTOR, **options).tracer
        inside = quad(lambda r, t=tracer: 2 * np.pi * r * t.surface_density(np.array(r)), 0, SCULPTOR.half_light_pc)
        assert inside[0] == pytest.approx(0.5, abs=1e-3)


def test_the_flexible_halo_is_a_zhao_halo_given_by_its_mass():
    radii = np.geomspace(1, 1e5, 9)
    for inner, outer in [(-0.3, 3), (0, 4.5), (1, 3), (1.6, 3.7)]:
        halo = Flexible(700, 2e7, inner, outer, pivot_pc=250)
        assert halo.enclosed_mass(250) == pytest.approx(2e7)
        same = de.Zhao(halo.rho_msun_pc3, 700, inner, outer)
        np.testing.assert_allclose(halo.enclosed_mass(radii), same.enclosed_mass(radii), rtol=2e-5)
        np.testing.assert_allclose(halo.density(radii), same.density(radii))


def test_profiles_of_a_batch_are_those_of_each_model():
    space, radii = build_space(SCULPTOR), np.array([30.0, 150.0, 2000.0])
    samples = from_unit_cube(space.priors, np.random.default_rng(1).uniform(size=(len(space.priors), 4)))
    for k in range(4):
        values = space.named({name: column[k] for name, column in samples.items()})
        model, y = space.model(values), radii / values["radius_pc"]
        np.testing.assert_allclose(space.dynamical_mass(radii, samples)[k], model.dynamical_mass(radii))
        np.testing.assert_allclose(space.density(radii, samples)[k], model.gravity.density(radii))
        np.testing.assert_allclose(space.beta(radii, samples)[k], model.anisotropy.beta(radii))
        slope = -(values["inner_slope"] + values["outer_slope"] * y) / (1 + y)
        np.testing.assert_allclose(space.density_slope(radii, samples)[k], slope, atol=1e-4)
        assert space.m300(samples)[k] == pytest.approx(model.m300_msun)
        assert space.half_light_mass(samples)[k] == pytest.approx(model.half_light_mass_msun)


def test_without_a_halo_the_density_is_what_newton_would_infer():
    space, radii = build_space(SCULPTOR, "mass_follows_light"), np.array([50.0, 400.0])
    samples, a = {"stars.mass_to_light": np.array([10.0])}, SCULPTOR.half_light_pc
    expected = 30 * SCULPTOR.luminosity_lsun / (4 * np.pi * a**3) * (1 + (radii / a) ** 2) ** -2.5
    np.testing.assert_allclose(space.density(radii, samples)[0], expected, rtol=1e-3)
    np.testing.assert_allclose(space.density_slope(radii, samples)[0], -5 * radii**2 / (radii**2 + a**2), rtol=5e-3)
    with pytest.raises(de.InputError, match="no dark matter"):
        space.j_and_d(samples)


@pytest.mark.parametrize(("key", "radius_pc"), [("nfw", 800), ("cored", 300), ("pseudo_isothermal", 300)])
def test_the_tidal_radius_balances_the_tide(key, radius_pc):
    space, samples = build_space(SCULPTOR, key), one(rho_msun_pc3=0.1, radius_pc=radius_pc)
    tidal_pc = space.tidal_radius_pc(samples)
    tide = 2 * HOST_SPEED_KMS**2 * tidal_pc / (1000 * SCULPTOR.galactocentric_kpc) ** 2
    assert G * space.dynamical_mass(tidal_pc, samples)[0] / tidal_pc**2 == pytest.approx(tide, rel=1e-3)


@pytest.mark.parametrize("angle_deg", [0.05, 0.5, 30])
def test_j_and_d_are_integrals_along_lines_of_sight_out_to_the_tidal_radius(angle_deg):
    space, samples = build_space(SCULPTOR, "cored"), one(rho_msun_pc3=0.3, radius_pc=300)
    halo, edge, distance = de.Cored(0.3, 300), space.tidal_radius_pc(samples)[0], 1000 * SCULPTOR.distance_kpc

    def along(angle, power):
        impact = distance * np.sin(angle)
        depth = np.sqrt(max(edge**2 - impact**2, 0))
        return 4 * np.pi * np.sin(angle) * quad(lambda z: halo.density(np.hypot(impact, z)) ** power, 0, depth)[0]

    widest = min(np.radians(angle_deg), np.arcsin(edge / distance))
    for found, power in zip(space.j_and_d(samples, angle_deg), (2, 1), strict=True):
        unit = (GEV_PER_MSUN / CM_PER_PC**3) ** power * CM_PER_PC
        assert found[0] == pytest.approx(quad(along, 0, widest, (power,), epsabs=0, epsrel=1e-6)[0] * unit, rel=1e-3)


def test_a_tracer_given_only_by_its_density_behaves_like_the_closed_form():
    class Again(Tracer):
        def shape_density(self, x):
            return 7 * (1 + x**2) ** -2.5

    mine, known, radii = Again(200, mass_msun=1e7), de.Plummer(200, 1e7), np.array([1.0, 200.0, 3000.0])
    np.testing.assert_allclose(mine.surface_density(radii), known.surface_density(radii), rtol=1e-5)
    np.testing.assert_allclose(mine.enclosed_fraction(radii), known.enclosed_fraction(radii), rtol=1e-5)
    assert (mine.half_light_pc, mine.half_light_3d_pc) == pytest.approx((200, known.half_light_3d_pc), rel=2e-4)
    found, expected = (de.JeansModel(each, de.Mond(80), de.Anisotropy(-1)).moments(radii) for each in (mine, known))
    np.testing.assert_allclose(found, expected, rtol=1e-5)


def test_a_halo_with_or_without_the_decorator_and_by_density_or_mass():
    @dataclass(frozen=True)
    class Decorated(de.Halo):
        slope: float = de.parameter("Slope", "", (0, 1.5), default=1.0, log=False)

        def shape_mass(self, y):
            return (y / (1 + y)) ** (3 - self.slope) / (3 - self.slope)

    class Bare(de.Halo):
        slope = de.parameter("Slope", "", (0, 1.5), default=1.0, log=False)

        def shape_density(self, y):
            return y**-self.slope * (1 + y) ** (self.slope - 4)

    radii = np.geomspace(1, 1e4, 7)
    np.testing.assert_allclose(
        Bare(1, 500, 0.5).enclosed_mass(radii), Decorated(1, 500, 0.5).enclosed_mass(radii), 2e-5
    )
    assert Bare(1, 500, 0.5) == Bare(1, 500, slope=0.5) != Bare(1, 500)
    assert digest(Bare(1, 500, 0.5)) != digest(Bare(1, 500))
    with pytest.raises(de.InputError, match="slope"):
        Bare(1, 500, 2)


def test_mistakes_in_a_new_component_are_explained():
    class Endless(Tracer):
        def shape_density(self, x):
            return 1 / (1 + x**2)

    with pytest.raises(de.InputError, match="finite number of stars"):
        build_space(SCULPTOR, tracer=Endless)

    class TooRadial(de.AnisotropyProfile):
        top: float = de.parameter("Top", "", (0, 2), log=False)

        def at(self, radius_pc):
            return self.top * radius_pc / (radius_pc + 100)

    with pytest.raises(de.InputError, match="Narrow"):
        build_space(SCULPTOR, anisotropy=TooRadial)
    with pytest.raises(de.InputError, match="log=False"):
        de.parameter("Slope", "", (0, 2))
