"""A survey's rows as one table, in which a limit can never be taken for a measurement."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from astropy.table import Column, MaskedColumn, Table

from dsph_explorer import __version__
from dsph_explorer.analysis.membership.estimate import Estimate
from dsph_explorer.analysis.survey.row import Row

FORMAT_VERSION = 1


class Quantity(NamedTuple):
    """A figure with limits: the ending of its columns' names, its unit, and whether it can be only an upper limit."""

    ending: str
    unit: str | None
    can_be_limit: bool
    description: str


QUANTITIES = {
    "v_sys": Quantity("_kms", "km/s", False, "Systemic velocity"),
    "sigma": Quantity("_kms", "km/s", True, "Velocity dispersion"),
    "feh": Quantity("", None, False, "Mean [Fe/H]"),
    "feh_spread": Quantity("", None, True, "Dispersion of [Fe/H]"),
    "half_light_mass": Quantity("_msun", "solMass", True, "Mass within the deprojected half-light radius"),
    "mass_to_light": Quantity("", None, True, "V-band M/L within that radius, in solar units"),
    "rho150": Quantity("_msun_pc3", "solMass/pc3", True, "Dark matter density at 150 pc"),
    "log10_j": Quantity("", None, True, "log10 of J within 0.5 deg, in GeV2/cm5"),
}
_PARTS = {
    "value": ("", ""),
    "low": ("_low", ": lower 68% limit"),
    "high": ("_high", ": upper 68% limit"),
    "limit": ("_limit", ": 95% upper limit, given only where it is unresolved"),
}


def column_name(quantity: str, part: str = "value") -> str:
    """The column of a quantity's "value", "low", "high" or "limit", such as sigma_limit_kms."""
    return quantity + _PARTS[part][0] + QUANTITIES[quantity].ending


def _masked(cells: Sequence[float | None], dtype: type, description: str, unit: str | None = None) -> MaskedColumn:
    blank = np.nan if dtype is float else 0
    data: np.ndarray = np.array([blank if cell is None else cell for cell in cells], dtype=dtype)
    return MaskedColumn(data, mask=[cell is None for cell in cells], unit=unit, description=description)


def _text(cells: Sequence[str], description: str) -> Column:
    return Column(np.array(cells, dtype=str), description=description)


def _part(estimate: Estimate | None, part: str) -> float | None:
    is_given = estimate is not None and estimate.is_limit == (part == "limit")
    return getattr(estimate, part) if is_given else None


def survey_table(rows: Sequence[Row]) -> Table:
    """One row a galaxy. What is not known is masked; docs/survey.md lists the columns."""
    galaxies, findings = [row.galaxy for row in rows], [row.findings for row in rows]
    sigmas = [found.estimates.get("sigma") for found in findings]
    columns = {
        "galaxy": _text([galaxy.name if galaxy else "" for galaxy in galaxies], "Name"),
        "key": _text([galaxy.key if galaxy else "" for galaxy in galaxies], "Key, or custom"),
        "file": _text([row.file for row in rows], "Where the stars are from"),
        "is_simulated": Column(np.array([row.is_simulated for row in rows], dtype=bool)),
        "n_stars": _masked([row.n_stars for row in rows], int, "Stars in the field"),
        "n_members": _masked([found.n_members for found in findings], int, "Stars more likely members than not"),
        "is_resolved": _masked(
            [not sigma.is_limit if sigma else None for sigma in sigmas], bool, "Whether sigma is measured"
        ),
    }
    for name, quantity in QUANTITIES.items():
        for part, (_, words) in _PARTS.items():
            if part != "limit" or quantity.can_be_limit:
                cells = [_part(found.estimates.get(name), part) for found in findings]
                columns[column_name(name, part)] = _masked(cells, float, quantity.description + words, quantity.unit)
    columns["ln_bayes"] = _masked([found.ln_bayes for found in findings], float, "ln B for one secondary object")
    columns["ln_bayes_err"] = _masked([found.ln_bayes_err for found in findings], float, "Its 95% numerical error")
    for name, unit in {"distance_kpc": "kpc", "half_light_pc": "pc", "luminosity_lsun": "solLum"}.items():
        columns[name] = _masked([getattr(galaxy, name, None) for galaxy in galaxies], float, "As adopted", unit)
    columns |= {
        "problem": _text([found.problem for found in findings], "Why this row has no results"),
        "notes": _text([" ".join(row.findings.notes) for row in rows], "Warnings of the analyses"),
        "reading": _text([" ".join(row.reading_notes) for row in rows], "What was decided in reading the file"),
        "sources": _text([galaxy.sources if galaxy else "" for galaxy in galaxies], "Of the adopted figures"),
        "sha256": _text([row.digest for row in rows], "Digest of the stars"),
    }
    return Table(columns, meta={"DSPH_SRV": FORMAT_VERSION, "DSPH_VER": __version__})
