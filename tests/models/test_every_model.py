"""One suite that every registered model must pass."""

import pickle

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.optimize import brentq

import dsph_explorer as de
from dsph_explorer.models.gravity import GRAVITIES
from dsph_explorer.models.parameters import parameters_of
from dsph_explorer.units import G

HALOS = [kind for kind in GRAVITIES.values() if issubclass(kind, de.Halo)]
TRACERS = [de.Plummer(200), de.Exponential(150), de.King(120, 900), de.Sersic(200, 0.6), de.Sersic(200, 3)]


@pytest.mark.parametrize("kind", HALOS)
def test_density_integrates_to_mass(kind):
    rng = np.random.default_rng(0)
    for _ in range(4):
        halo = kind(**{name: rng.uniform(*p.limits) for name, p in parameters_of(kind).items()})
        for radius in (0.5, 300, 30_000):
            mass = quad(lambda x, h=halo: 4 * np.pi * np.exp(3 * x) * h.density(np.exp(x)), -12, np.log(radius))[0]
            assert halo.enclosed_mass(radius) == pytest.approx(mass, rel=1e-5)
        assert pickle.loads(pickle.dumps(halo)) == halo


@pytest.mark.parametrize("tracer", TRACERS, ids=repr)
def test_deprojection_projects_back_and_holds_every_star(tracer):
    def density(r):
        return float(tracer.unit_density(np.array(r / tracer.scale_pc))) / tracer.scale_pc**3

    for radius in (20.0, 200.0, 600.0):
        column = 2 * quad(lambda x, r=radius: density(r * np.cosh(x)) * r * np.cosh(x), 0, 9, epsabs=0)[0]
        assert tracer.surface_density(np.array(radius)) == pytest.approx(column, rel=1e-5)
    assert tracer.enclosed_fraction(np.array(1e7)) == pytest.approx(1, rel=1e-5)
    inside = quad(lambda r: 4 * np.pi * r * r * density(r), 0, tracer.half_light_3d_pc)[0]
    assert inside == pytest.approx(0.5, rel=1e-5)


def rar_mu(x):
    return brentq(lambda y: y / -np.expm1(-np.sqrt(y)) - x, 1e-20, x + 1, xtol=1e-25) / x


@pytest.mark.parametrize(
    ("kind", "mu"),
    [(de.Mond, lambda x: x / (1 + x)), (de.StandardMond, lambda x: x / np.hypot(1, x)), (de.RarMond, rar_mu)],
)
@pytest.mark.parametrize("distance_kpc", [2, 90, np.inf])
def test_mond_solves_its_defining_equation(kind, mu, distance_kpc):
    stellar, radius = np.geomspace(1, 1e11, 12), np.array(300.0)
    g = G * kind(distance_kpc).dynamical_mass(radius, stellar) / radius**2
    x = np.hypot(g, 170**2 / (1000 * distance_kpc)) / 3.7028130978
    np.testing.assert_allclose(g * [mu(value) for value in x], G * stellar / radius**2, rtol=1e-5)
