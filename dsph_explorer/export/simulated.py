"""A simulated catalogue as an observer's table."""

import numpy as np
from astropy.table import Column, Table

from dsph_explorer.data.catalog import Catalog
from dsph_explorer.data.truth import Origin
from dsph_explorer.export.tables import FORMAT_VERSION


def simulated_table(stars: Catalog, with_truth: bool = False) -> Table:
    """A table that `read_catalog` turns back into these stars.

    Parameters
    ----------
    stars : Catalog
        From `simulate` or `mystery_galaxy`.
    with_truth : bool
        Whether to add the columns true_origin, true_population, true_v and true_binary.

    Returns
    -------
    astropy.table.Table
        One row a spectrum. What is measured once a star stands in its first row, and is NaN in the others.
    """
    spectra = stars.spectra
    star = np.arange(len(stars)) if spectra is None else spectra.star
    is_first = np.diff(star, prepend=-1) > 0
    table = Table(meta={"DSPH_FMT": FORMAT_VERSION, "GALAXY": stars.label, "SIMULATE": True})
    table["id"] = stars.ids[star]
    table["ra"], table["dec"] = (Column(angle[star], unit="deg") for angle in (stars.ra_deg, stars.dec_deg))
    table["v"] = Column(stars.v_kms if spectra is None else spectra.v_kms, unit="km/s")
    table["v_err"] = Column(stars.v_err_kms if spectra is None else spectra.v_err_kms, unit="km/s")
    if spectra is not None:
        table["mjd"] = spectra.mjd
    if stars.p_member is not None:
        table["p_member"] = stars.p_member[star]
    # Repeating these would pass for repeat measurements, and shrink their errors.
    once = {
        "feh": (stars.metallicity, None),
        "feh_err": (stars.metallicity_err, None),
        "pmra": (stars.pm_ra_masyr, "mas/yr"),
        "pmra_err": (stars.pm_ra_err_masyr, "mas/yr"),
        "pmdec": (stars.pm_dec_masyr, "mas/yr"),
        "pmdec_err": (stars.pm_dec_err_masyr, "mas/yr"),
        "parallax": (stars.parallax_mas, "mas"),
        "parallax_err": (stars.parallax_err_mas, "mas"),
    }
    for name, (values, unit) in once.items():
        if values is not None:
            table[name] = Column(np.where(is_first, values[star], np.nan), unit=unit)
    table["is_simulated"] = True
    if with_truth and (truth := stars.truth):
        origin = np.array([kind.name.lower() for kind in Origin])[truth.origin]
        known = {"origin": origin, "population": truth.population, "v": truth.v_kms, "binary": truth.is_binary}
        table.update({f"true_{name}": column[star] for name, column in known.items() if column is not None})
    return table
