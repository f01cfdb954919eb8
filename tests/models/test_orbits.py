import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.stats import kstest

from dsph_explorer.errors import InputError
from dsph_explorer.models.orbits import ORBIT_DISTRIBUTIONS, OrbitDistribution, Orbits, eccentric_anomaly


def test_the_anomaly_solves_keplers_equation():
    mean, e = np.linspace(-np.pi, np.pi, 2001)[:, None], np.linspace(0, 0.999, 200)
    anomaly = eccentric_anomaly(mean, e)
    assert np.abs(anomaly - e * np.sin(anomaly) - mean).max() < 1e-12


def test_velocities_follow_an_integrated_orbit():
    e, omega, times = 0.7, 1.1, np.linspace(0, 2 * np.pi, 40)

    def motion(_, state):
        return [*state[2:], *(-state[:2] / np.hypot(*state[:2]) ** 3)]

    start = [1 - e, 0, 0, np.sqrt((1 + e) / (1 - e))]
    _, _, vx, vy = solve_ivp(motion, times[[0, -1]], start, t_eval=times, rtol=1e-11, atol=1e-11).y
    orbit = Orbits(*np.array([[2 * np.pi, e, 1 / np.sqrt(1 - e * e), omega, 0]]).T)
    assert orbit.velocity_kms(times) == pytest.approx(vx * np.sin(omega) + vy * np.cos(omega), abs=1e-6)


def test_amplitudes_have_the_mass_function_of_their_stars():
    orbits = OrbitDistribution(2.5, 0, "flat", "circular", primary_msun=1).draw(50_000, np.random.default_rng(0))
    q = np.linspace(0.1, 1, 1001)
    # The textbook K = 212.9 km/s (M / P)^(1/3) q / (1 + q)^(2/3) sin i, and the mean of sin i is π/4.
    expected = 212.9 * 10 ** (-2.5 / 3) * np.mean(q / (1 + q) ** (2 / 3)) * np.pi / 4
    assert orbits.semi_amplitude_kms.mean() == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("distribution", ORBIT_DISTRIBUTIONS.values(), ids=ORBIT_DISTRIBUTIONS)
def test_no_companion_passes_through_the_giant(distribution):
    orbits = distribution.draw(5000, np.random.default_rng(1))
    widest_au = np.cbrt(1.6 * (orbits.period_days / 365.25) ** 2)
    assert len(orbits) == 5000
    assert (widest_au * (1 - orbits.eccentricity) >= distribution.closest_au).all()
    assert orbits.velocity_kms(np.array([[58000.0], [58400.0]])).shape == (2, 5000)


def test_wide_orbits_are_thermal():
    orbits = OrbitDistribution(7, 0.1).draw(3000, np.random.default_rng(2))
    assert kstest(orbits.eccentricity**2, "uniform").pvalue > 0.01


def test_orbits_that_cannot_exist_are_refused():
    with pytest.raises(InputError, match="Lengthen the periods"):
        OrbitDistribution(0, 0.1).draw(10, np.random.default_rng(0))
