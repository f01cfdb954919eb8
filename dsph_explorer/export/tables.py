"""Tables for other programs. A user's text stays text in each of them."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from astropy.table import Column, MaskedColumn, Table

from dsph_explorer.analysis.membership.find import Membership
from dsph_explorer.data.catalog import Catalog
from dsph_explorer.data.reading.values import as_text
from dsph_explorer.errors import choose
from dsph_explorer.inference.posterior import Posterior

FORMAT_VERSION = 1
FORMATS = {".ecsv": "ecsv", ".csv": "csv", ".fits": "fits"}
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
# Leading zeros, or more digits than a float holds.
_LOOKS_LIKE_A_NAME = re.compile(r"[-+]?(0\d+|\d{16,})")
_LATEX = {
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": "$<$",
    ">": "$>$",
    "☉": r"$_\odot$",
    "σ": r"$\sigma$",
    "β": r"$\beta$",
    "ρ": r"$\rho$",
    "γ": r"$\gamma$",
    "α": r"$\alpha$",
    "χ": r"$\chi$",
    "Δ": r"$\Delta$",
    "±": r"$\pm$",
    "²": "$^2$",
    "³": "$^3$",
    "⁵": "$^5$",
    "₀": "$_0$",
    "₁": "$_1$",
}


def _described(table: Table, stars: Catalog) -> Table:
    table.meta = {
        "DSPH_FMT": FORMAT_VERSION,
        "GALAXY": stars.label,
        "SIMULATE": stars.is_simulated,
        "SHA256": stars.digest,
    }
    return table


def _original(column: Column, is_id: bool) -> Column:
    """Cells that were read as text go back to numbers where that loses nothing."""
    if column.dtype.kind not in "OSU":
        return (
            MaskedColumn(np.ma.array(column), unit=column.unit)
            if np.ma.is_masked(column)
            else Column(np.array(column), unit=column.unit)
        )
    text = as_text(column)
    filled = text[text != ""].tolist()
    if (
        is_id
        or not filled
        or not all(_NUMBER.fullmatch(cell) and not _LOOKS_LIKE_A_NAME.fullmatch(cell) for cell in filled)
    ):
        return Column(text)
    return Column(np.where(text == "", "nan", text).astype(float), unit=column.unit)


def member_table(members: Membership) -> Table:
    """One row a star: our columns, then the file's own, prefixed with file_ where a name is taken."""
    stars = members.stars
    columns = {
        "id": (stars.ids, None),
        "ra": (stars.ra_deg, "deg"),
        "dec": (stars.dec_deg, "deg"),
        "v": (stars.v_kms, "km/s"),
        "v_err": (stars.v_err_kms, "km/s"),
        "radius": (stars.radius_pc, "pc"),
        "is_member": (members.is_member, None),
        "p_member": (members.probability, None),
        "is_excluded": (np.isin(np.arange(len(stars)), members.excluded), None),
        "n_spectra": (stars.n_spectra, None),
        "is_likely_binary": (stars.is_likely_binary, None),
        "is_simulated": (np.ones(len(stars), dtype=bool) if stars.is_simulated else None, None),
    }
    table = Table([Column(values, name, unit=unit) for name, (values, unit) in columns.items() if values is not None])
    for name in stars.provenance.original.colnames if stars.provenance else ():
        assert stars.provenance
        free = name
        while free.lower() in map(str.lower, table.colnames):
            free = f"file_{free}"
        table[free] = _original(stars.provenance.original[name], name == stars.provenance.columns.get("id"))
    return _described(table, stars)


def sample_table(posterior: Posterior, stars: Catalog) -> Table:
    counts = posterior.weights > 1e-12
    columns = {"weight": posterior.weights, "ln_likelihood": posterior.ln_likelihood, **posterior.samples}
    return _described(Table({name: values[counts] for name, values in columns.items()}), stars)


def csv_bytes(header: Sequence[str], rows: Iterable[Sequence[str]]) -> bytes:
    """A cell that a spreadsheet would run as a formula gets a leading apostrophe."""

    def inert(cell: str) -> str:
        return "'" + cell if cell.startswith(("=", "+", "-", "@", "\t", "\r")) and not _NUMBER.fullmatch(cell) else cell

    text = io.StringIO()
    csv.writer(text).writerows([inert(cell) for cell in row] for row in [header, *rows])
    return text.getvalue().encode()


def table_bytes(table: Table, name: str | Path) -> bytes:
    """In the format that the name's ending asks for."""
    kind = choose("table format", Path(name).suffix.lower(), FORMATS)
    if kind == "csv":
        return csv_bytes(table.colnames, zip(*(as_text(column).tolist() for column in table.itercols()), strict=True))
    if kind == "ecsv":
        text = io.StringIO()
        table.write(text, format="ascii.ecsv")
        return text.getvalue().encode()

    def ascii_only(text: str) -> str:
        return text.encode("unicode_escape").decode() if not (text.isascii() and text.isprintable()) else text

    plain = Table(
        meta={key: ascii_only(value) if isinstance(value, str) else value for key, value in table.meta.items()}
    )
    for k, column in enumerate(table.itercols()):
        is_text, name = column.dtype.kind == "U", re.sub(r"[^A-Za-z0-9_]", "_", column.info.name)[:60]
        name = f"{name}_{k}" if name.lower() in map(str.lower, plain.colnames) else name
        plain[name] = np.array([ascii_only(cell) for cell in column.tolist()], dtype="S") if is_text else column
        if column.unit is not None and not _fits_can_name(column.unit):
            plain[name].unit = None
    content = io.BytesIO()
    plain.write(content, format="fits")
    return content.getvalue()


def _fits_can_name(unit: object) -> bool:
    try:
        format(unit, "fits")
    except ValueError:
        return False
    return not type(unit).__name__.startswith("Unrecognized")


def latex_table(caption: str, sections: Iterable[tuple[str, Sequence[tuple[str, str]]]]) -> str:
    def escaped(text: str) -> str:
        text = "".join(_LATEX.get(character, character) for character in text)
        return re.sub(r"(\d)e([-+])0*(\d+)", lambda m: rf"{m[1]}$\times10^{{{m[2].strip('+')}{m[3]}}}$", text)

    lines = [r"\begin{table}", rf"\caption{{{escaped(caption)}}}", r"\begin{tabular}{ll}"]
    for title, rows in sections:
        lines += [r"\hline", rf"\multicolumn{{2}}{{l}}{{\textit{{{escaped(title)}}}}} \\"]
        lines += [
            rf"{{{escaped(name)}}} & {escaped(value)} \\"
            for name, value in rows
            if name not in ("note", "warning", "priors")
        ]
    return "\n".join([*lines, r"\hline", r"\end{tabular}", r"\end{table}", ""])
