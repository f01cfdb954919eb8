"""A survey's table for a paper, or for a terminal."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np
from astropy.table import Row, Table

from dsph_explorer.analysis.survey.table import QUANTITIES, column_name
from dsph_explorer.export.tables import latex_text, table_bytes
from dsph_explorer.files import write_atomically

# For each quantity shown: its heading in text, its heading and unit in LaTeX, and the factor that it is divided by.
_SHOWN = {
    "v_sys": ("v (km/s)", r"$v_\mathrm{sys}$", r"km\,s$^{-1}$", 1),
    "sigma": ("σ (km/s)", r"$\sigma$", r"km\,s$^{-1}$", 1),
    "feh": ("[Fe/H]", "{[Fe/H]}", "", 1),
    "half_light_mass": ("M½ (10⁶ M☉)", "$M_{1/2}$", r"$10^6\,M_\odot$", 1e6),
    "mass_to_light": ("M/L", "$M/L$", r"$M_\odot/L_\odot$", 1),
    "rho150": ("ρ150 (M☉/pc³)", r"$\rho_{150}$", r"$M_\odot$\,pc$^{-3}$", 1),
    "log10_j": ("log J", r"$\log_{10} J$", r"GeV$^2$\,cm$^{-5}$", 1),
}
_CAPTION = (
    r"Errors are 68\% limits, and upper limits are at 95\%. $M_{1/2}$ and $M/L$ are within the deprojected half-light "
    r"radius, $J$ is within $0.5^\circ$, and $B$ is the Bayes factor for one secondary object."
)


def _decimals(size: float) -> int:
    """The decimal places that give `size` two figures."""
    return 1 - math.floor(math.log10(size)) if 0 < size < math.inf else 1


def _rounded(number: float, decimals: int) -> str:
    return f"{round(number, decimals):z.{max(decimals, 0)}f}"


def _cell(row: Row, name: str, with_errors: Callable[[str, str, str], str]) -> str:
    scale = _SHOWN[name][3]
    value, low, high = (row[column_name(name, part)] for part in ("value", "low", "high"))
    if value is not np.ma.masked:
        figures = value / scale, (value - low) / scale, (high - value) / scale
        return with_errors(*(_rounded(figure, _decimals(min(figures[1:]))) for figure in figures))
    limit = row[column_name(name, "limit")] if QUANTITIES[name].can_be_limit else np.ma.masked
    if limit is np.ma.masked:
        return ""
    return "<" + _rounded(limit / scale, 1 if name == "log10_j" else _decimals(limit / scale))


def _cells(row: Row, with_errors: Callable[[str, str, str], str]) -> list[str]:
    members = "" if row["n_members"] is np.ma.masked else str(row["n_members"])
    ln_bayes = "" if row["ln_bayes"] is np.ma.masked else f"{row['ln_bayes']:z.1f}"
    return [members, *(_cell(row, name, with_errors) for name in _SHOWN), ln_bayes]


def _label(row: Row) -> str:
    return str(row["galaxy"] or row["file"]) + " (simulated)" * bool(row["is_simulated"])


def survey_text(table: Table) -> str:
    """The main columns of a survey's table, aligned, and then the reason for each file that gave nothing."""
    lines = [["galaxy", "members", *(shown[0] for shown in _SHOWN.values()), "ln B"]]
    lines += [[_label(row), *_cells(row, "{} −{} +{}".format)] for row in table if not row["problem"]]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    aligned = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]
    return "\n".join(aligned + [f"{row['file']}: {row['problem']}" for row in table if row["problem"]])


def survey_latex(table: Table) -> str:
    """The main columns of a survey's table as a LaTeX ``table*``, which needs no package."""
    count = len(_SHOWN) + 2
    headings = ["Galaxy", "$N$", *(shown[1] for shown in _SHOWN.values()), r"$\ln B$"]
    units = ["", "", *(shown[2] for shown in _SHOWN.values()), ""]
    lines = [r"\begin{table*}", rf"\caption{{{_CAPTION}}}", r"\footnotesize", r"\renewcommand{\arraystretch}{1.3}"]
    lines += [rf"\begin{{tabular}}{{l{'r' * count}}}", r"\hline"]
    lines += [" & ".join(headings) + r" \\", " & ".join(units) + r" \\", r"\hline"]
    for row in table:
        cells = [f"${cell}$" if cell else r"\ldots" for cell in _cells(row, "{}_{{-{}}}^{{+{}}}".format)]
        if row["problem"]:
            cells = [rf"\multicolumn{{{count}}}{{p{{0.7\textwidth}}}}{{{latex_text(row['problem'])}}}"]
        lines.append(" & ".join([f"{{{latex_text(_label(row))}}}", *cells]) + r" \\")
    return "\n".join([*lines, r"\hline", r"\end{tabular}", r"\end{table*}", ""])


def write_survey(table: Table, path: str | Path, overwrite: bool = False) -> Path:
    """Save a survey's table.

    Parameters
    ----------
    table : Table
        From `survey`.
    path : path
        Its ending chooses the format: .ecsv, .csv or .fits for every column, or .tex for the main ones.
    overwrite : bool
        Whether to replace a file that exists.

    Returns
    -------
    Path
    """
    is_latex = Path(path).suffix.lower() == ".tex"
    return write_atomically(path, survey_latex(table).encode() if is_latex else table_bytes(table, path), overwrite)
