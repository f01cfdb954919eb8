"""Keplerian orbits of binary stars, and the distributions that they are drawn from."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import ndtr, ndtri

from dsph_explorer.errors import InputError, require_between
from dsph_explorer.units import Array

DAYS_PER_YEAR = 365.25
KMS_PER_AU_YEAR = 4.740470463
# Surveys of the solar neighbourhood reach these periods, in log10 of days.
LOG_PERIOD_RANGE = (-1.0, 10.0)
# Duquennoy & Mayor (1991): the mass ratio's Gaussian, and the eccentricity's for orbits under 1000 days.
MASS_RATIO_MEAN, MASS_RATIO_SIGMA = 0.23, 0.42
CLOSE_ECCENTRICITY_MEAN, CLOSE_ECCENTRICITY_SIGMA = 0.3, 0.16
THERMAL_BEYOND_DAYS = 1000.0
# Lighter companions are brown dwarfs, which are rare.
LIGHTEST_MASS_RATIO = 0.1
# Keeps the last rounding error from making an orbit unbound.
MOST_ECCENTRIC = 0.999


def eccentric_anomaly(mean_anomaly: Array, eccentricity: Array) -> Array:
    """Solve Kepler's equation, M = E - e sin E, to 1e-12 and without iterating (Markley 1995).

    Parameters
    ----------
    mean_anomaly : ndarray
        M in radians, from -π to π.
    eccentricity : ndarray
        e, from 0 to below 1. It broadcasts against `mean_anomaly`.

    Returns
    -------
    ndarray
        E in radians, from -π to π.
    """
    m, e = mean_anomaly, eccentricity
    # A Padé approximant of sin E turns the equation into a cubic, whose real root is within 3e-4 of E.
    alpha = (3 * np.pi**2 + 1.6 * np.pi * (np.pi - np.abs(m)) / (1 + e)) / (np.pi**2 - 6)
    d = 3 * (1 - e) + alpha * e
    q = 2 * alpha * d * (1 - e) - m * m
    r = (3 * alpha * d * (d - 1 + e) + m * m) * m
    w = np.cbrt(np.abs(r) + np.sqrt(q * q * q + r * r)) ** 2
    start = (2 * r * w / (w * w + w * q + q * q) + m) / d
    # One step of fourth order, on the Taylor series of E - e sin E - M about that root.
    e_sin, e_cos = e * np.sin(start), e * np.cos(start)
    miss, slope = start - e_sin - m, 1 - e_cos
    step = -miss / (slope - miss * e_sin / (2 * slope))
    return start - miss / (slope + step * (e_sin / 2 + step * e_cos / 6))


@dataclass(frozen=True, eq=False)
class Orbits:
    """The orbits of the visible stars of some binaries. Every attribute has shape (orbits,).

    Attributes
    ----------
    period_days, eccentricity : ndarray
    semi_amplitude_kms : ndarray
        K, half the range of the line-of-sight velocity. It includes the inclination.
    periastron_rad : ndarray
        The argument of periastron, ω.
    phase : ndarray
        The share of a period that has passed since periastron, at MJD 0.
    """

    period_days: Array
    eccentricity: Array
    semi_amplitude_kms: Array
    periastron_rad: Array
    phase: Array

    def __len__(self) -> int:
        return len(self.period_days)

    def __getitem__(self, rows: np.ndarray | slice) -> "Orbits":
        return Orbits(**{name: column[rows] for name, column in vars(self).items()})

    def velocity_kms(self, mjd: Array | float) -> Array:
        """The line-of-sight velocity about the centre of mass, K [cos(ω + f) + e cos ω].

        Parameters
        ----------
        mjd : float or ndarray
            Dates in days, which broadcast against (orbits,): shape (dates, 1) gives every orbit at every
            date, and shape (orbits,) gives each at its own.

        Returns
        -------
        ndarray
            km/s, of the broadcast shape.
        """
        e, turns = self.eccentricity, self.phase + mjd / self.period_days
        anomaly = eccentric_anomaly(2 * np.pi * (turns - np.rint(turns)), e)
        # The true anomaly f is eliminated: cos f + e = (1 - e²) cos E / (1 - e cos E), and likewise sin f.
        cos, root = np.cos(anomaly), np.sqrt(1 - e * e)
        along = root * np.cos(self.periastron_rad) * cos - np.sin(self.periastron_rad) * np.sin(anomaly)
        return self.semi_amplitude_kms * root * along / (1 - e * cos)


@dataclass(frozen=True)
class OrbitDistribution:
    """A population of binaries whose visible star is a red giant. The defaults are Duquennoy & Mayor's (1991).

    Attributes
    ----------
    log_period_mean, log_period_sigma : float
        The Gaussian of log10(P / day), which is cut to 0.1 to 1e10 days.
    mass_ratios : {"gaussian", "flat"}
        Of the companion's mass over the giant's, from 0.1 to 1. The Gaussian is 0.23 ± 0.42.
    eccentricities : {"thermal", "flat", "circular"}
        "thermal" is p(e) = 2e beyond 1000 days, and 0.3 ± 0.16 within.
    primary_msun : float
        The giant's mass.
    closest_au : float
        No pericentre is smaller, since the giant would have swallowed its companion. A binary fraction
        counts only the pairs that survive.
    """

    log_period_mean: float = 4.8
    log_period_sigma: float = 2.3
    mass_ratios: Literal["gaussian", "flat"] = "gaussian"
    eccentricities: Literal["thermal", "flat", "circular"] = "thermal"
    primary_msun: float = 0.8
    closest_au: float = 0.15

    def __post_init__(self) -> None:
        require_between("log_period_mean", self.log_period_mean, *LOG_PERIOD_RANGE)
        require_between("log_period_sigma", self.log_period_sigma, 0, 100)
        require_between("primary_msun", self.primary_msun, 0.05, 100)
        require_between("closest_au", self.closest_au, 0, 1000)
        if self.mass_ratios not in ("gaussian", "flat"):
            raise InputError(f"mass_ratios must be 'gaussian' or 'flat', not {self.mass_ratios!r}.")
        if self.eccentricities not in ("thermal", "flat", "circular"):
            raise InputError(f"eccentricities must be 'thermal', 'flat' or 'circular', not {self.eccentricities!r}.")

    def draw(self, count: int, rng: np.random.Generator) -> Orbits:
        """Draw orbits, turned at random in space and in time.

        Parameters
        ----------
        count : int
        rng : numpy.random.Generator

        Returns
        -------
        Orbits

        Raises
        ------
        InputError
            If almost every orbit would pass within `closest_au`.
        """
        batch, elements = count + 100, np.empty((4, 0))
        while elements.shape[1] < count:
            survivors = self._surviving_elements(batch, rng)
            if survivors.shape[1] < batch / 100:
                raise InputError("Almost no orbit of these periods stays outside closest_au. Lengthen the periods.")
            elements = np.concatenate([elements, survivors], axis=1)
        period_days, mass_ratio, eccentricity, axis_au = elements[:, :count]
        # The giant's own orbit is q / (1 + q) of the relative one.
        speed_kms = 2 * np.pi * KMS_PER_AU_YEAR * axis_au * DAYS_PER_YEAR / period_days * mass_ratio / (1 + mass_ratio)
        sin_inclination = np.sqrt(1 - rng.random(count) ** 2)
        amplitude_kms = speed_kms * sin_inclination / np.sqrt(1 - eccentricity**2)
        return Orbits(period_days, eccentricity, amplitude_kms, rng.uniform(0, 2 * np.pi, count), rng.random(count))

    def _surviving_elements(self, count: int, rng: np.random.Generator) -> Array:
        """Rows of period, mass ratio, eccentricity and semi-major axis, for those of `count` pairs that clear."""
        period_days = 10 ** _cut_normal(rng, count, self.log_period_mean, self.log_period_sigma, *LOG_PERIOD_RANGE)
        if self.mass_ratios == "flat":
            mass_ratio = rng.uniform(LIGHTEST_MASS_RATIO, 1, count)
        else:
            mass_ratio = _cut_normal(rng, count, MASS_RATIO_MEAN, MASS_RATIO_SIGMA, LIGHTEST_MASS_RATIO, 1)
        if self.eccentricities == "thermal":
            close = _cut_normal(rng, count, CLOSE_ECCENTRICITY_MEAN, CLOSE_ECCENTRICITY_SIGMA, 0, 1)
            eccentricity = np.where(period_days > THERMAL_BEYOND_DAYS, np.sqrt(rng.random(count)), close)
        else:
            eccentricity = rng.random(count) if self.eccentricities == "flat" else np.zeros(count)
        eccentricity = np.minimum(eccentricity, MOST_ECCENTRIC)
        axis_au = np.cbrt(self.primary_msun * (1 + mass_ratio) * (period_days / DAYS_PER_YEAR) ** 2)
        clears = axis_au * (1 - eccentricity) >= self.closest_au
        return np.stack([period_days, mass_ratio, eccentricity, axis_au])[:, clears]


def _cut_normal(rng: np.random.Generator, count: int, mean: float, sigma: float, low: float, high: float) -> Array:
    if sigma == 0:
        return np.full(count, mean)
    return mean + sigma * ndtri(rng.uniform(ndtr((low - mean) / sigma), ndtr((high - mean) / sigma), count))


DUQUENNOY_MAYOR = OrbitDistribution()
# Raghavan et al. (2010): longer periods, heavier companions and rounder orbits.
RAGHAVAN = OrbitDistribution(5.03, 2.28, "flat", "flat")
# Metal-poor stars have more close companions (Moe, Kratter & Badenes 2019). The figures are our own choice.
CLOSE_BINARIES = OrbitDistribution(4.0, 1.8, "flat", "flat", closest_au=0.25)
ORBIT_DISTRIBUTIONS = {"duquennoy_mayor": DUQUENNOY_MAYOR, "raghavan": RAGHAVAN, "close": CLOSE_BINARIES}
