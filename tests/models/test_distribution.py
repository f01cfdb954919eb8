"""The distribution functions against the Jeans equations by slow quadrature, closed forms and galpy."""

import warnings

import numpy as np
import pytest
from scipy.integrate import cumulative_simpson
from scipy.stats import kstest

from dsph_explorer.errors import InputError
from dsph_explorer.models.anisotropy import Anisotropy
from dsph_explorer.models.distribution import NoDistributionFunction, distribution_function
from dsph_explorer.models.gravity import MassFollowsLight
from dsph_explorer.models.halos import NFW, Burkert, Cored, PseudoIsothermal, Zhao
from dsph_explorer.models.jeans import JeansModel
from dsph_explorer.models.mond import Mond
from dsph_explorer.models.tracers import DoublePowerLaw, Exponential, King, Plummer, Sersic
from dsph_explorer.units import G

CUSP = NFW(0.064, 1000)
MODELS = {
    "isotropic Plummer in a cusp": JeansModel(Plummer(250), CUSP),
    "tangential in a core, with heavy stars": JeansModel(Plummer(600, 2e7), Cored(0.1, 450), Anisotropy(-0.35)),
    "very tangential": JeansModel(Exponential(200), Burkert(0.2, 400), Anisotropy(-6)),
    "Osipkov-Merritt": JeansModel(DoublePowerLaw(250, 0.1), Zhao(0.4, 1000, 0), Anisotropy(0, 1, 250)),
    "Cuddeford": JeansModel(Plummer(300), CUSP, Anisotropy(-0.7, 1.7, 450)),
    "radial in a stellar cusp": JeansModel(Sersic(300, 3), CUSP, Anisotropy(0.3)),
    "King": JeansModel(King(200, 1200), Cored(0.1, 500)),
    "no escape speed": JeansModel(Exponential(200), PseudoIsothermal(0.1, 200), Anisotropy(-0.5)),
    "MOND": JeansModel(Plummer(300, 1e6), Mond(100), Anisotropy(-0.5)),
}


def function_of(model):
    return distribution_function(model.tracer, model.dynamical_mass, model.anisotropy)


def jeans_moments(model):
    """Radii, and there the density, β, ⟨v_r²⟩ and ⟨v_r⁴⟩ from the Jeans equations of second and fourth order."""
    tracer = model.tracer
    r = np.geomspace(0.5, min(0.9999 * tracer.edge_pc, (40 if isinstance(tracer, Exponential) else 1e4) * 200), 6001)
    density, beta, ln_r = tracer.unit_density(r / tracer.scale_pc), model.anisotropy.beta(r), np.log(r)
    weight = density * np.exp(cumulative_simpson(2 * beta, x=ln_r, initial=0))

    def from_outside(moment):
        inward = (weight * moment * G * model.dynamical_mass(r) / r)[::-1]
        return cumulative_simpson(inward, x=-ln_r[::-1], initial=0)[::-1] / weight

    second = from_outside(1)
    return r, density, beta, second, 3 * from_outside(second)


@pytest.mark.parametrize("name", MODELS)
def test_moments_obey_the_jeans_equations(name):
    model = MODELS[name]
    function, (r, _, _, second, fourth) = function_of(model), jeans_moments(model)
    radii, moments = model.tracer.half_light_3d_pc * np.array([0.3, 0.6, 1, 2]), function.radial_moments()
    for ours, theirs in ((moments.second, second), (moments.fourth, fourth)):
        assert np.interp(radii, function.radius_pc, ours) == pytest.approx(np.interp(radii, r, theirs), rel=3e-3)
    assert function.sigma_los(radii) == pytest.approx(model.sigma_los(radii), rel=1e-3)


@pytest.mark.parametrize("name", MODELS)
def test_drawn_stars_have_the_density_the_anisotropy_and_the_moments(name):
    model, rng = MODELS[name], np.random.default_rng(0)
    function, (r, _, beta, second, fourth) = function_of(model), jeans_moments(model)
    position = function.draw_positions_pc(150_000, rng)
    velocity, radius = function.draw_velocities_kms(position, rng), np.linalg.norm(position, axis=0)
    assert kstest(radius[:20_000], model.tracer.enclosed_fraction).pvalue > 1e-3

    radial = (position * velocity).sum(axis=0) / radius
    tangential_squared = (velocity**2).sum(axis=0) - radial**2
    beta, second, fourth = (np.interp(radius, r, values) for values in (beta, second, fourth))
    ratios = np.stack([radial**2 / second, radial**4 / fourth, tangential_squared / (2 * (1 - beta) * second)])
    for shell in np.array_split(np.argsort(radius)[:-3000], 3):
        error = ratios[:, shell].std(axis=1) / np.sqrt(len(shell))
        assert (np.abs(ratios[:, shell].mean(axis=1) - 1) < 4 * error).all()


def test_a_self_gravitating_plummer_sphere_has_its_known_speeds():
    function, rng = function_of(JeansModel(Plummer(100, 1e6), MassFollowsLight())), np.random.default_rng(1)
    position = function.draw_positions_pc(20_000, rng)
    escape_squared = 2 * G * 1e6 / np.sqrt(100**2 + (position**2).sum(axis=0))
    # f ∝ (-E)^(7/2), so v² / v_escape² follows Beta(3/2, 9/2).
    shares = (function.draw_velocities_kms(position, rng) ** 2).sum(axis=0) / escape_squared
    assert kstest(shares, "beta", (1.5, 4.5)).pvalue > 1e-3


@pytest.mark.parametrize("case", ["tangential", "radial", "osipkov_merritt", "plummer_in_nfw"])
def test_moments_match_galpy(case):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        df, potential = (pytest.importorskip(f"galpy.{module}") for module in ("df", "potential"))
        # In units of G = 1, with a = 1 pc.
        hernquist, tracer = potential.HernquistPotential(amp=2, a=1), DoublePowerLaw(1, 1, 4, 1, mass_msun=1 / G)
        if case == "plummer_in_nfw":
            model = JeansModel(Plummer(1), NFW(1 / (4 * np.pi * G * 4**3), 4), Anisotropy(0, 1, 1.5))
            halo, stars = potential.NFWPotential(amp=1, a=4), potential.PlummerPotential(b=1)
            theirs = df.osipkovmerrittdf(pot=halo, denspot=stars, ra=1.5, rmax=1e5)
        elif case == "osipkov_merritt":
            model = JeansModel(tracer, MassFollowsLight(), Anisotropy(0, 1, 2))
            theirs = df.osipkovmerrittHernquistdf(hernquist, ra=2)
        else:
            beta = {"tangential": -0.8, "radial": 0.4}[case]
            model = JeansModel(tracer, MassFollowsLight(), Anisotropy(beta))
            theirs = df.constantbetaHernquistdf(hernquist, beta=beta)
        density, second, fourth = (theirs.vmomentdensity(1.2, order, 0) for order in (0, 2, 4))
    function = function_of(model)
    ours = [np.interp(1.2, function.radius_pc, moment) for moment in function.radial_moments()]
    assert ours == pytest.approx([second / density, fourth / density], rel=2e-3)


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (JeansModel(Plummer(250), CUSP, Anisotropy(0.3)), r"β = 0.30 pile up.*Lower the central β"),
        (JeansModel(Plummer(250), Cored(0.1, 500), Anisotropy(0, 1, 100)), "enlarge the anisotropy radius"),
        (JeansModel(King(200, 1200), Cored(0.1, 500), Anisotropy(-8)), "bends more sharply"),
    ],
)
def test_a_model_with_no_positive_function_is_refused_with_the_reason(model, reason):
    with pytest.raises(NoDistributionFunction, match=reason):
        function_of(model)


def test_the_limit_on_radial_orbits_is_merritts():
    # A self-gravitating Plummer sphere has a positive Osipkov-Merritt function only for r_a ≥ 0.75 a (Merritt 1985).
    def misplaced(radius_pc):
        return function_of(
            JeansModel(Plummer(100, 1e6), MassFollowsLight(), Anisotropy(0, 1, radius_pc))
        ).misplaced_share

    assert misplaced(75) < 2e-5 < misplaced(70) < 1e-4
    with pytest.raises(NoDistributionFunction):
        misplaced(60)


def test_other_anisotropies_and_missing_gravity_get_a_message():
    with pytest.raises(InputError, match=r"runs from 0.00 to 0.50"):
        function_of(JeansModel(Plummer(250), CUSP, Anisotropy(0, 0.5, 300)))
    with pytest.raises(InputError, match="Nothing holds"):
        function_of(JeansModel(Plummer(250), MassFollowsLight()))
