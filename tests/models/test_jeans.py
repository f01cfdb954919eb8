import csv
import math
from itertools import pairwise

import numpy as np
import pytest
from astropy import units as u

import dsph_explorer as de
from dsph_explorer.units import G


def panels(edges, order=12):
    points, weights = np.polynomial.legendre.leggauss(order)
    low, width = edges[..., :-1, None], np.diff(edges)[..., None]
    shape = (*edges.shape[:-1], -1)
    return (low + width * (points + 1) / 2).reshape(shape), (width * weights / 2).reshape(shape)


def slow_sigma_los(radius_pc, model):
    """Nested Gauss-Legendre quadrature in r, sharing nothing with the solver's grid."""
    tracer, beta = model.tracer, model.anisotropy
    a = tracer.scale_pc
    end = min(tracer.edge_pc, 1e6 * a if isinstance(tracer, de.Plummer) else 1.5 * tracer.outermost * a)
    towards_end = 1 - (1 - np.linspace(0, 1, 41)) ** 2
    angle, weight = panels(np.arccosh(end / radius_pc) * towards_end, 8)
    r = radius_pc * np.cosh(angle)
    ln_s, ln_weight = panels(np.log(np.stack(list(pairwise([*r, end])))), 8)
    s = np.exp(ln_s)

    def factor(r):
        return (r / a) ** (2 * beta.beta0) * (1 + r**2 / beta.radius_pc**2) ** beta.delta

    pieces = factor(s) * tracer.unit_density(s / a) / a**3 * G * model.dynamical_mass(s) / s * ln_weight
    pressure = np.cumsum(pieces.sum(axis=1)[::-1])[::-1] / factor(r)
    second_moment = 2 * np.sum((1 - beta.beta(r) * radius_pc**2 / r**2) * pressure * r * weight)
    return math.sqrt(second_moment / tracer.surface_density(np.array(radius_pc)))


def random_model(rng):
    a, mass = 10 ** rng.uniform(1.3, 3), 10 ** rng.uniform(4, 7.5)
    tracer = [
        de.Plummer(a, mass),
        de.Exponential(a, mass),
        de.King(a, a * rng.uniform(1.5, 20), mass),
        de.Sersic(a, rng.uniform(0.5, 3), mass),
    ][rng.integers(4)]
    halo = 10 ** rng.uniform(-2, 0.5), 10 ** rng.uniform(1.5, 3.7)
    gravities = [kind(*halo) for kind in (de.Cored, de.NFW, de.Burkert, de.Zhao, de.CoreNFW, de.Einasto)]
    gravities += [de.Mond(rng.uniform(30, 300)), de.RarMond(), de.MassFollowsLight()]
    beta0 = rng.choice([-10, 0.95, rng.uniform(-10, 0.95), rng.uniform(-1, 0.95)])
    delta = rng.choice([0, 1 - beta0, rng.uniform(-10, 1) - beta0])
    anisotropy = de.Anisotropy(beta0, delta, a * 10 ** rng.uniform(-0.7, 0.7))
    return de.JeansModel(tracer, gravities[rng.integers(len(gravities))], anisotropy)


@pytest.mark.parametrize("seed", range(60))
def test_random_models_match_slow_quadrature(seed):
    rng = np.random.default_rng(seed)
    model = random_model(rng)
    largest = min(8 * model.tracer.scale_pc, 0.98 * model.tracer.edge_pc)
    radii = np.array([0.003, rng.uniform(0.02, 0.5), 1]) * largest
    expected = [slow_sigma_los(radius, model) for radius in radii]
    np.testing.assert_allclose(model.sigma_los(radii), expected, rtol=1e-4)
    np.testing.assert_allclose([model.sigma_los(radius) for radius in radii], expected, rtol=1e-4)


def test_reference_values(shared):
    lines = (shared / "reference/sigma_los.csv").read_text().splitlines()
    rows = list(csv.DictReader(line for line in lines if not line.startswith("#")))
    assert len(rows) > 80
    for row in rows:
        x = {key: float(text or 0) for key, text in row.items() if key not in ("tracer", "gravity")}
        sizes = (x["a_pc"], x["r_t_pc"]) if row["tracer"] == "king" else (x["a_pc"],)
        tracer = getattr(de, row["tracer"].title())(*sizes, x["m_star_msun"])
        halo = {"cored": de.Cored, "nfw": de.NFW, "burkert": de.Burkert}.get(row["gravity"])
        gravity = halo(x["rho_s_msun_pc3"], x["r_s_pc"]) if halo else de.Mond(x["r_mw_kpc"])
        anisotropy = de.Anisotropy(x["beta_0"], x["delta_beta"], x["r_beta_pc"])
        sigma = de.sigma_los(x["R_pc"], tracer, gravity, anisotropy)
        assert sigma == pytest.approx(x["sigma_los_kms"], rel=3e-5), row


def test_isotropic_plummer_closed_form_from_the_very_centre():
    radii = np.array([0, 1e-3, 10, 250, 5000, 1e6])
    expected = np.sqrt(3 * np.pi / 64 * G * 1e7 / np.hypot(radii, 250))
    np.testing.assert_allclose(de.sigma_los(radii, de.Plummer(250, 1e7), de.MassFollowsLight()), expected, rtol=1e-5)


def test_result_is_shaped_like_the_radii_and_units_are_converted():
    model = de.JeansModel(de.Plummer(250), de.NFW(0.03, 1000))
    assert model.sigma_los(100).shape == ()
    assert model.sigma_los([]).shape == (0,)
    assert model.sigma_los([[100, 200], [300, 400]]).shape == (2, 2)
    assert model.sigma_los(0.1 * u.kpc) == pytest.approx(model.sigma_los(100))


def test_dispersion_falls_to_zero_at_a_king_edge():
    sigma = de.sigma_los([800, 849.99, 850, 2000], de.King(260, 850), de.NFW(0.03, 1000))
    assert sigma[0] > 10 * sigma[1] > 0
    assert list(sigma[2:]) == [0, 0]


@pytest.mark.parametrize(
    "make",
    [
        lambda: de.Anisotropy(1.2),
        lambda: de.Anisotropy(0.5, 0.8, 100),
        lambda: de.Plummer(-1),
        lambda: de.Plummer(100 * u.pc),
        lambda: de.NFW(math.nan, 100),
        lambda: de.King(100, 0),
        lambda: de.Mond(0),
        lambda: de.sigma_los([-1], de.Plummer(100), de.NFW(1, 100)),
        lambda: de.sigma_los([1, math.nan], de.Plummer(100), de.NFW(1, 100)),
        lambda: de.sigma_los([1e6], de.Exponential(100), de.NFW(1, 100)),
    ],
)
def test_impossible_models_are_refused(make):
    with pytest.raises(de.InputError):
        make()


@pytest.mark.parametrize(
    ("rho", "radius", "published"),
    [(3.72, 50, 8.8), (0.144, 450, 11.7), (1.8, 83, 13.4), (0.176, 179, 5.5), (0.191, 347, 12.9)],
)
def test_m300_from_serra_table_1(rho, radius, published):
    model = de.JeansModel(de.Plummer(300, 1e6), de.Cored(rho, radius))
    assert model.m300_msun == pytest.approx(published * 1e6, rel=0.015)
