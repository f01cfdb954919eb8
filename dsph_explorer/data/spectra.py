"""The single velocity measurements behind a catalogue's merged stars."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dsph_explorer.errors import InputError
from dsph_explorer.units import Array, Indices, Mask


@dataclass(frozen=True, eq=False)
class Spectra:
    """One entry a spectrum.

    Attributes
    ----------
    star : ndarray of int
        The catalogue row of the star that was observed.
    v_kms, v_err_kms : ndarray
        The velocity and its 1σ error.
    mjd : ndarray
        The modified Julian date, or NaN where it is unknown.
    instrument : ndarray of str, optional
        The spectrograph's name, where the table gives it.
    """

    star: Indices
    v_kms: Array
    v_err_kms: Array
    mjd: Array
    instrument: NDArray[np.str_] | None = None

    def __post_init__(self) -> None:
        kinds = {"star": np.intp, "v_kms": float, "v_err_kms": float, "mjd": float, "instrument": str}
        for name, kind in kinds.items():
            if (given := getattr(self, name)) is not None:
                values = np.array(given, dtype=kind, ndmin=1)
                values.flags.writeable = False
                if values.shape != (np.size(self.star),):
                    raise InputError(f"The spectra's {name} must hold one value a spectrum.")
                object.__setattr__(self, name, values)
        if not (np.isfinite(self.v_kms) & np.isfinite(self.v_err_kms) & (self.v_err_kms > 0)).all():
            raise InputError("Each spectrum needs a finite velocity and a positive error.")

    def __len__(self) -> int:
        return len(self.star)

    def select(self, rows: Mask | Indices, n_stars: int) -> "Spectra":
        """The spectra of some of a catalogue's `n_stars` stars, renumbered as `Catalog.select` renumbers them."""
        chosen = np.arange(n_stars)[rows]
        counts = np.bincount(self.star, minlength=n_stars)
        by_star, first = np.argsort(self.star, kind="stable"), np.cumsum(counts) - counts
        # A row may be chosen twice, as in a bootstrap, and then brings its spectra twice.
        star = np.repeat(np.arange(len(chosen)), counts[chosen])
        within = np.arange(len(star)) - (np.cumsum(counts[chosen]) - counts[chosen])[star]
        kept = by_star[first[chosen][star] + within]
        instrument = None if self.instrument is None else self.instrument[kept]
        return Spectra(star, self.v_kms[kept], self.v_err_kms[kept], self.mjd[kept], instrument)
