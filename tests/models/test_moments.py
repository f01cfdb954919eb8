"""Fourth moments and proper motions, singly and in batches."""

import numpy as np
import pytest
from quadrature import slow_moments, stretched, worst_error

import dsph_explorer as de
from dsph_explorer.analysis.mass.building import Population, build_space
from dsph_explorer.inference.priors import from_unit_cube
from dsph_explorer.kernels.jeans import integrate_inwards
from dsph_explorer.models.anisotropy import ANISOTROPIES, AnisotropyProfile, ScaledBetaPrime
from dsph_explorer.models.gravity import GRAVITIES
from dsph_explorer.models.tracers import TRACERS
from dsph_explorer.units import G

SCULPTOR = de.GALAXIES["sculptor"]
RADII_PC = np.array([8.0, 230.0, 1200.0])


def draw(space, count, seed=0):
    return from_unit_cube(space.priors, np.random.default_rng(seed).uniform(0.02, 0.98, (len(space.priors), count)))


def assert_matches_quadrature(space, population="", count=2):
    samples = draw(space, count)
    sigma_kms, kurtosis = space.moments(RADII_PC, samples, population, proper_motions=True)
    np.testing.assert_allclose(space.sigma_los(RADII_PC, samples, population), sigma_kms[0], rtol=3e-4)
    for k in range(count):
        values = space.named({name: column[k] for name, column in samples.items()})
        factors = [values.get(f"{name}_factor", 1.0) for name in ("size", "distance", "brightness")]
        model = stretched(space.model(values, population), *factors)
        for column, radius_pc in enumerate(factors[1] * RADII_PC):
            expected = slow_moments(radius_pc, model)
            assert max(worst_error((sigma_kms[:, k, column], kurtosis[:, k, column]), expected)) < 1e-3
            assert max(worst_error(model.moments(radius_pc), expected)) < 3e-4


@pytest.mark.parametrize(
    "options",
    [
        *({"gravity": key, "anisotropy": "flexible"} for key in GRAVITIES),
        *({"tracer": key, "marginalise": True} for key in TRACERS),
        *({"gravity": "nfw", "anisotropy": key} for key in ANISOTROPIES),
        {"gravity": "mond", "tracer": "king", "marginalise": True},
        {"gravity": "cored", "beta_prime": "scaled"},
        {"gravity": "cored", "beta_prime": "general"},
        {"gravity": "nfw", "beta_prime": "constant", "priors": {"anisotropy.beta": (0.6, 0.9)}},
        {"gravity": "mond", "tracer": "sersic", "priors": {"index": (0.7, 2)}},
        {"tracer": "double_power_law", "priors": {"tracer.inner_slope": (0, 1), "tracer.radius_pc": (150, 300)}},
    ],
    ids=str,
)
def test_batches_match_slow_quadrature(options):
    assert_matches_quadrature(build_space(SCULPTOR, **options))


def test_populations_share_the_gravity_of_all_the_light():
    populations = {"rich": Population(de.Plummer(150), "constant"), "poor": Population("exponential")}
    space = build_space(SCULPTOR, "mond", populations=populations, priors={"rich.tracer.radius_pc": (100, 200)})
    assert list(space.priors) == [
        "stars.mass_to_light",
        "rich.anisotropy.beta",
        "poor.anisotropy.beta",
        "rich.tracer.radius_pc",
    ]
    for name in space.populations:
        assert_matches_quadrature(space, name)
    rich, poor = (space.model({"mass_to_light": 2}, name) for name in space.populations)
    assert rich.dynamical_mass(200) == poor.dynamical_mass(200) > 0


def test_an_anisotropy_given_only_as_a_formula():
    class Dip(AnisotropyProfile):
        depth: float = de.parameter("Depth", "", (0, 2), log=False)

        def at(self, radius_pc):
            return 0.2 - self.depth * np.exp(-(np.log(radius_pc / 300) ** 2))

    assert_matches_quadrature(build_space(SCULPTOR, "nfw", anisotropy=Dip, size_error=True))
    assert_matches_quadrature(build_space(SCULPTOR, "nfw", anisotropy=Dip, tracer="king"))


@pytest.mark.parametrize(
    ("beta_prime", "expected"),
    [
        (None, [3.357, 3.096, 3.670]),
        (de.Anisotropy(0), [3.559, 2.858, 3.945]),
        (ScaledBetaPrime(1 / 0.7), [3.559, 2.858, 3.945]),
    ],
)
def test_reference_kurtoses(beta_prime, expected):
    moments = de.JeansModel(de.Plummer(250), de.NFW(0.064, 1000), de.Anisotropy(0.3), beta_prime).moments(250)
    assert moments.sigma_kms[0] == pytest.approx(10.92, rel=1e-3)
    assert moments.kurtosis == pytest.approx(expected, abs=6e-4)


def test_isotropic_plummer_closed_form():
    # f ∝ E^(7/2) gives ⟨v_r⁴⟩ = Ψ²/14, so the projected κ is the same at every radius.
    radii = np.array([0, 100, 250, 5000])
    sigma_kms, kurtosis = de.JeansModel(de.Plummer(250, 1e7), de.MassFollowsLight()).moments(radii)
    np.testing.assert_allclose(sigma_kms**2, 3 * [3 * np.pi / 64 * G * 1e7 / np.hypot(radii, 250)], rtol=3e-5)
    np.testing.assert_allclose(kurtosis, (0.8 / 14) / (3 * np.pi / 64) ** 2, rtol=5e-5)


def test_a_model_does_not_depend_on_its_company():
    space = build_space(SCULPTOR, size_error=True)
    samples = draw(space, 300)
    together = space.moments(RADII_PC, samples)
    alone = space.moments(RADII_PC, {name: values[[200]] for name, values in samples.items()})
    np.testing.assert_allclose(np.array(together)[:, :, [200]], alone, rtol=1e-5)


def test_nothing_moves_beyond_a_king_edge():
    moments = de.JeansModel(de.King(260, 850), de.NFW(0.03, 1000)).moments([800, 850, 2000])
    assert (np.array(moments)[..., 0] > 0).all()
    assert (np.array(moments)[..., 1:] == 0).all()


@pytest.mark.parametrize(
    "tracer", [de.King(1, 1e4), de.King(100, 10), de.Sersic(20, 0.5), de.DoublePowerLaw(9, 2.4, 30, 6)]
)
@pytest.mark.parametrize("beta", [-20, 0.999])
def test_the_most_extreme_models_stay_finite(tracer, beta):
    radii = min(tracer.edge_pc, 0.999 * tracer.outermost * tracer.scale_pc) * np.array([0, 1e-3, 0.5, 1 - 1e-9, 1])
    found = np.array(de.JeansModel(tracer, de.NFW(0.1, 500), de.Anisotropy(beta)).moments(radii))
    assert np.isfinite(found).all()
    assert (found[0, :, 1:3] > 0).all()


@pytest.mark.parametrize("fall", [0.05, 0.5, 1.0, 1.7])
def test_steep_power_laws_are_integrated_to_infinity(fall):
    values = np.exp(-fall * np.arange(40.0))[None]
    np.testing.assert_allclose(integrate_inwards(values, np.ones((1, 40)))[0, 5:-5], values[0, 5:-5] / fall, rtol=1e-5)
