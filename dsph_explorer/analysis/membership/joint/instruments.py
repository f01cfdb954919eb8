"""Zero points between spectrographs, from the stars that more than one of them observed."""

from dataclasses import dataclass

import numpy as np

from dsph_explorer.data.catalog import Catalog
from dsph_explorer.units import Array

# The prior on each zero point. Published ones reach 2 to 3 km/s.
ZERO_POINT_SCATTER_KMS = 3.0
# Added to each error here, for the atmospheres' jitter and the slow binaries.
JITTER_KMS = 0.5
# The less used instruments beyond these are taken to agree with the first.
MOST_INSTRUMENTS = 12
# The posterior samples this many combinations of zero points at most, the least certain ones.
MOST_SAMPLED, NEGLIGIBLE_KMS = 3, 0.15


@dataclass(frozen=True, eq=False)
class ZeroPoints:
    """What each instrument adds to a velocity, against the one that took the most spectra.

    Attributes
    ----------
    reference : str
    names : tuple of str
        The other instruments.
    offset_kms : ndarray, shape (names,)
        As the stars in common give them.
    covariance_kms2 : ndarray, shape (names, names)
    spectrum_kms : ndarray, shape (spectra,)
        Each spectrum's offset.
    share : ndarray, shape (names, stars)
        Each instrument's weight in each star's mean velocity.
    """

    reference: str
    names: tuple[str, ...]
    offset_kms: Array
    covariance_kms2: Array
    spectrum_kms: Array
    share: Array

    @property
    def modes_kms(self) -> Array:
        """What is left uncertain, as independent 1σ changes of the offsets, of shape (modes, names)."""
        variances, directions = np.linalg.eigh(self.covariance_kms2)
        modes = (directions * np.sqrt(variances)).T
        return modes[variances > NEGLIGIBLE_KMS**2][::-1][:MOST_SAMPLED]


def fit_zero_points(stars: Catalog) -> ZeroPoints | None:
    """The zero points, or None unless the spectra name two instruments or more."""
    spectra = stars.spectra
    if spectra is None or spectra.instrument is None:
        return None
    labels, counts = np.unique(spectra.instrument[spectra.instrument != ""], return_counts=True)
    if len(labels) < 2:
        return None
    reference, *names = labels[np.argsort(-counts, kind="stable")][:MOST_INSTRUMENTS].tolist()
    design = (spectra.instrument == np.array(names)[:, None]).astype(float)

    def star_means(values: Array, weight: Array) -> Array:
        sums = [np.bincount(spectra.star, weight * row, len(stars)) for row in values]
        return np.array(sums) / np.maximum(np.bincount(spectra.star, weight, len(stars)), 1e-300)

    # Each star's own velocity is integrated out by taking its mean from both the data and the design.
    precision = 1 / (spectra.v_err_kms**2 + JITTER_KMS**2)
    within = design - star_means(design, precision)[:, spectra.star]
    residual = spectra.v_kms - star_means(spectra.v_kms[None], precision)[0, spectra.star]
    freedom, offset = np.bincount(spectra.star, minlength=len(stars)) - 1, np.zeros(len(names))
    for _ in range(20):
        # Student's t with 4 degrees of freedom for each star, so that the variable ones count for little.
        chi2 = np.bincount(spectra.star, precision * (residual - offset @ within) ** 2, len(stars))
        weighted = within * precision * np.minimum((4 + freedom) / (4 + chi2), 1)[spectra.star]
        covariance = np.linalg.inv(weighted @ within.T + np.eye(len(names)) / ZERO_POINT_SCATTER_KMS**2)
        offset = covariance @ weighted @ residual
    share = star_means(design, spectra.v_err_kms**-2)
    return ZeroPoints(reference, tuple(names), offset, covariance, offset @ design, share)
