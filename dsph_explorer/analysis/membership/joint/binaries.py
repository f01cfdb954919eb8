"""What binaries and pulsating stars add to the error of a star's mean velocity (after Martinez et al. 2011).

A star's spectra split exactly into their weighted mean, which σ governs, and their residuals, which it does not.
Each orbit of one library is weighted by how well it gives the residuals at the star's dates. The distribution of
the orbits' own weighted means is then the star's error kernel if it is a binary, and depends on no fitted parameter.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from dsph_explorer.analysis.likelihood import ErrorKernels
from dsph_explorer.analysis.membership.joint.instruments import ZeroPoints, fit_zero_points
from dsph_explorer.caching import cached
from dsph_explorer.data.catalog import Catalog
from dsph_explorer.gaussian import ln_normal
from dsph_explorer.kernels import joint as kernels
from dsph_explorer.kernels.elementary import Floats
from dsph_explorer.models.orbits import DUQUENNOY_MAYOR, eccentric_anomaly
from dsph_explorer.units import Array, Indices, Mask

# Orbits drawn. Of those too slow to change between spectra only one in `THINNING` is kept, with that weight.
DRAWN_ORBITS, SLOW_DAYS, THINNING = 48_000, 2e4, 16
ECCENTRICITIES, PHASES = 20, 512
# Undated spectra are taken to be evenly spaced, by a gap that is flat in the log between these days.
UNDATED_GAP_DAYS = (1.0, 1000.0)
# An RR Lyrae star's scatter from one spectrum to the next.
PULSATION_KMS = 20.0
# The widths from which the Gaussians that stand for a binary's kernel start.
BINARY_WIDTHS_KMS = np.array([0.25, 1.5, 4.5, 12.0])
# Which kind of star each Gaussian of an error kernel belongs to.
SINGLE, BINARY, PULSATING = range(3)
KINDS = np.array([SINGLE, *[BINARY] * len(BINARY_WIDTHS_KMS), PULSATING])
# The foreground's shares of each kind are held, so that its stars say nothing of the galaxy's binary fraction.
FOREGROUND_KINDS = np.array([0.49, 0.49, 0.02])


class _Library(NamedTuple):
    """The last arguments of `kernels.weigh_orbits`."""

    turns: Array
    phase: Array
    amplitudes_kms: Floats
    table_row: np.ndarray
    table: Floats
    prior: Floats


@cache
def _library() -> _Library:
    rng = np.random.default_rng(0)
    orbits = DUQUENNOY_MAYOR.draw(DRAWN_ORBITS, rng)
    is_slow = orbits.period_days > SLOW_DAYS
    kept = ~is_slow | (np.arange(DRAWN_ORBITS) % THINNING == 0)
    orbits, prior = orbits[kept], np.where(is_slow, THINNING, 1)[kept]
    e = ((np.arange(ECCENTRICITIES) + 0.5) / ECCENTRICITIES)[:, None]
    anomaly = eccentric_anomaly(np.linspace(-np.pi, np.pi, PHASES + 1), e)
    shapes = np.stack([(1 - e * e) * np.cos(anomaly), np.sqrt(1 - e * e) * np.sin(anomaly)], axis=-1)
    table = shapes / (1 - e * np.cos(anomaly))[..., None]
    row = (orbits.eccentricity * ECCENTRICITIES).astype(np.uint32)
    # K goes as 1 / √(1 - e²), so it is rescaled to the eccentricity that the table has.
    amplitude = orbits.semi_amplitude_kms * np.sqrt((1 - orbits.eccentricity**2) / (1 - e[row, 0] ** 2))
    amplitudes = amplitude * np.array([np.cos(orbits.periastron_rad), -np.sin(orbits.periastron_rad)])
    gap_days = rng.permutation(np.geomspace(*UNDATED_GAP_DAYS, len(orbits)))
    turns = np.array([gap_days, np.ones(len(orbits))]) / orbits.period_days
    single = np.float32
    return _Library(
        turns, orbits.phase, amplitudes.astype(single), row, table.astype(single), (prior / prior.sum()).astype(single)
    )


def _as_gaussians(histogram: Array, start: ErrorKernels, steps: int) -> ErrorKernels:
    """Expectation-maximisation of a few Gaussians for each row of `kernels.weigh_orbits`'s histogram."""
    edges = kernels.FINEST_KMS * (2 ** (np.arange(kernels.OFFSET_BINS + 1) / kernels.BINS_PER_OCTAVE) - 1)
    middles = (edges[1:] + edges[:-1]) / 2
    offset, bin_variance = np.append(middles, -middles), np.tile(np.diff(edges) ** 2 / 12, 2)
    weight, shift, variance = start.weight, start.shift_kms, start.variance_kms2
    for _ in range(steps):
        share = weight[..., None] * np.exp(ln_normal(offset, shift[..., None], variance[..., None])) + 1e-100
        share = share * ((histogram + 1e-12) / share.sum(axis=0))
        weight = share.sum(axis=-1)
        shift = share @ offset / weight
        variance = share @ (offset**2 + bin_variance) / weight - shift**2
    return ErrorKernels(weight, shift, variance)


@cache
def _seen_once() -> ErrorKernels:
    """The kernel that all binaries with one spectrum share, without the measurement error."""
    zero, one = np.zeros(1), np.ones(1)
    _, histogram = kernels.weigh_orbits(np.arange(2), zero, np.ones(1, bool), zero, one, *_library())
    widths = BINARY_WIDTHS_KMS[:, None]
    return _as_gaussians(histogram, ErrorKernels(np.ones_like(widths), np.zeros_like(widths), widths**2), 30)


@dataclass(frozen=True, eq=False)
class Velocities:
    """Each star's mean velocity, and what its spectra say of that mean's error. One entry a catalogue row.

    Attributes
    ----------
    v_kms : ndarray
        On the scale of the reference instrument.
    errors : ErrorKernels
        A Gaussian for each of `KINDS`. Its weight includes the likelihood of the star's residuals for that kind of
        star, over their likelihood in the foreground, but not yet the kind's share of the galaxy.
    n_spectra : ndarray of int
    is_undated : ndarray of bool
        The stars with repeat spectra of which some have no date.
    zero_points : ZeroPoints or None
    """

    v_kms: Array
    errors: ErrorKernels
    n_spectra: Indices
    is_undated: Mask
    zero_points: ZeroPoints | None


def kind_weights(binary_fraction: Array, pulsating_fraction: Array) -> Array:
    """The galaxy's share of stars of each of `KINDS`, of shape (samples, Gaussians)."""
    steady = 1 - pulsating_fraction
    return np.stack([steady * (1 - binary_fraction), steady * binary_fraction, pulsating_fraction], axis=1)[:, KINDS]


def _repeat_kernels(star: Indices, v_kms: Array, err_kms: Array, mjd: Array) -> tuple[ErrorKernels, Mask]:
    """Kernels for stars with two spectra or more, given in order of star; and which of those stars are dated."""
    first = np.flatnonzero(np.diff(star, prepend=-1))
    owner = np.cumsum(np.diff(star, prepend=-1) > 0) - 1

    def total(values: Array) -> Array:
        return np.add.reduceat(values, first)

    def split(variance: Array) -> tuple[Array, Array, Array]:
        """The weighted mean, its variance, and the residuals' ln likelihood, for independent Gaussian scatter."""
        mean_variance = 1 / total(1 / variance)
        mean = total(v_kms / variance) * mean_variance
        return mean, mean_variance, total(ln_normal(v_kms, mean[owner], variance)) + np.log(mean_variance) / 2

    mean, mean_variance, ln_single = split(err_kms**2)
    pulsating_mean, pulsating_variance, ln_pulsating = split(err_kms**2 + PULSATION_KMS**2)
    is_dated, residual = np.isfinite(total(mjd)), v_kms - mean[owner]
    elapsed = np.where(is_dated[owner], mjd - mjd[first][owner], np.arange(len(star)) - first[owner])
    starts = np.append(first, len(star))
    ln_binary, histogram = kernels.weigh_orbits(starts, elapsed, is_dated, residual, err_kms**-2, *_library())
    ln_binary += ln_single + total((residual / err_kms) ** 2) / 2
    binary = _as_gaussians(histogram, _seen_once(), 4)

    ln_kinds = np.array([ln_single, ln_binary, ln_pulsating])
    likelihood = np.exp(ln_kinds - ln_kinds.max(axis=0))
    weight = (likelihood / (FOREGROUND_KINDS @ likelihood))[KINDS]
    weight[KINDS == BINARY] *= binary.weight
    shift = np.vstack([np.zeros(len(first)), binary.shift_kms, mean - pulsating_mean])
    variance = np.vstack([mean_variance, mean_variance + binary.variance_kms2, pulsating_variance])
    return ErrorKernels(weight, shift, variance), is_dated


@cached(16)
def velocities_of(stars: Catalog) -> Velocities:
    """Every star's error kernel. It is kept, since it does not change when a prior moves or a star is left out."""
    once = _seen_once()
    weight = np.repeat(np.vstack([1, once.weight, 1]), len(stars), axis=1)
    variance = np.vstack([0, once.variance_kms2 + once.shift_kms**2, PULSATION_KMS**2]) + stars.v_err_kms**2
    shift, is_undated = np.zeros_like(weight), np.zeros(len(stars), bool)
    zero_points, spectra = fit_zero_points(stars), stars.spectra
    count = np.ones(len(stars), np.intp) if spectra is None else np.bincount(spectra.star, minlength=len(stars))
    if spectra is not None and len(repeated := np.flatnonzero(count > 1)):
        order = np.flatnonzero(np.isin(spectra.star, repeated))
        order = order[np.argsort(spectra.star[order], kind="stable")]
        v_kms = spectra.v_kms - (zero_points.spectrum_kms if zero_points else 0)
        found, is_dated = _repeat_kernels(
            spectra.star[order], v_kms[order], spectra.v_err_kms[order], spectra.mjd[order]
        )
        weight[:, repeated], shift[:, repeated] = found.weight, found.shift_kms
        variance[:, repeated], is_undated[repeated] = found.variance_kms2, ~is_dated
    v_kms = stars.v_kms - (zero_points.offset_kms @ zero_points.share if zero_points else 0)
    return Velocities(v_kms, ErrorKernels(weight, shift, variance), count, is_undated, zero_points)
