"""Tables for other programs. A user's text stays text in each of them, and the reader takes each back whole."""

import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from astropy.table import Column, MaskedColumn, Table

from dsph_explorer.analysis.membership.find import Membership
from dsph_explorer.data.catalog import Catalog
from dsph_explorer.data.reading import exported
from dsph_explorer.data.reading.raw import MAX_BYTES
from dsph_explorer.data.reading.values import as_cells
from dsph_explorer.errors import InputError, choose
from dsph_explorer.inference.posterior import Posterior

# Format 2 adds the columns star_* and spectra_* to the table of members.
FORMAT_VERSION = 2
FORMATS = {".ecsv": "ecsv", ".csv": "csv", ".fits": "fits"}
MOST_FITS_COLUMNS = 999
_NUMBER = re.compile(r"[-+]?(\d++\.?+\d*+|\.\d++)([eE][-+]?\d++)?")
# Leading zeros, or more digits than a float holds.
_LOOKS_LIKE_A_NAME = re.compile(r"[-+]?(0\d+|\d{16,})")
_SUPERSCRIPTS = "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"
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
    "Γ": r"$\Gamma$",
    "μ": r"$\mu$",
    "δ": r"$\delta$",
    "×": r"$\times$",
    "−": "$-$",
    "°": r"$^\circ$",
    "′": "$'$",
    "″": "$''$",
    "½": "$_{1/2}$",
    "|": "$|$",
    "₂": "$_2$",
    "₀": "$_0$",
    "₁": "$_1$",
}


def _described(table: Table, stars: Catalog) -> Table:
    table.meta |= {
        "DSPH_FMT": FORMAT_VERSION,
        "GALAXY": stars.label,
        "SIMULATE": stars.is_simulated,
        "SHA256": stars.digest,
    }
    return table


def _original(column: Column, is_id: bool) -> Column:
    """Cells that were read as text go back to numbers where that loses nothing."""
    if column.dtype.kind in "fiub":
        data, mask = np.asarray(np.ma.getdata(column)), np.ma.getmaskarray(column)
        return MaskedColumn(data, mask=mask, unit=column.unit) if mask.any() else Column(data, unit=column.unit)
    cells = as_cells(column)
    filled = list(filter(None, cells))
    if is_id or not filled or not all(_NUMBER.fullmatch(c) and not _LOOKS_LIKE_A_NAME.fullmatch(c) for c in filled):
        # NumPy's own text gives every cell the room of the longest.
        is_compact = max(map(len, cells)) * len(cells) <= 10 * sum(map(len, cells)) + 10**6
        return Column(np.array(cells, dtype=str if is_compact else object))
    return Column(np.array([cell or "nan" for cell in cells], dtype=object).astype(float), unit=column.unit)


def _measurements(stars: Catalog) -> list[Column]:
    """Each star's chemistry, astrometry, photometry and spectra, as the analysis had them."""
    metallicity = exported.METALLICITY_COLUMNS[stars.metallicity_kind]
    found = {metallicity: (stars.metallicity, ""), f"{metallicity}_err": (stars.metallicity_err, "")}
    for role, (name, unit) in exported.MEASUREMENTS.items():
        found[name] = getattr(stars, role if unit == "mag" else f"{role}_{unit.replace('/', '')}"), unit
    columns = [Column(values, name, unit=unit or None) for name, (values, unit) in found.items() if values is not None]
    return columns + ([] if stars.spectra is None else exported.pack_spectra(stars.spectra, len(stars)))


def _head(members: Membership) -> dict[str, object]:
    """The velocity and dispersion in km/s, under names that fit FITS. An unresolved σ has only its 95% limit."""
    sigma = members.dispersion_kms
    figures = {"SIGMA": sigma.value, "SIGMA_LO": sigma.low, "SIGMA_HI": sigma.high}
    figures = {"V_SYS": members.v_sys_kms} | ({"SIGMA_UL": sigma.limit} if sigma.is_limit else figures)
    finite = {name: float(figure) for name, figure in figures.items() if np.isfinite(figure)}
    return {"METHOD": members.method, "RESOLVED": bool(members.is_resolved), **finite}


def member_table(members: Membership) -> Table:
    """Every star with its membership.

    Parameters
    ----------
    members : Membership

    Returns
    -------
    Table
        One row a star: our columns, then the file's own, prefixed with ``file_`` where a name is taken.
        `read_catalog` turns it back into the same stars, with their spectra.
    """
    stars, joint = members.stars, members.joint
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
        "p_binary": (joint and joint.p_binary, None),
        "p_pulsating": (joint and joint.p_pulsating, None),
        "member_odds": (joint and joint.member_odds, None),
        "n_spectra": (stars.n_spectra, None),
        "is_likely_binary": (stars.is_likely_binary, None),
        "is_simulated": (np.ones(len(stars), dtype=bool) if stars.is_simulated else None, None),
    }
    ours = [Column(values, name, unit=unit) for name, (values, unit) in columns.items() if values is not None]
    named = {column.name: column for column in [*ours, *_measurements(stars)]}
    if stars.provenance:
        taken = set(named) | exported.RESERVED
        for name, column in stars.provenance.original.columns.items():
            free = name
            while free.lower() in taken:
                free = f"file_{free}"
            taken.add(free.lower())
            named[free] = _original(column, name == stars.provenance.columns.get("id"))
    return _described(Table(list(named.values()), names=list(named), meta=_head(members), copy=False), stars)


def sample_table(posterior: Posterior, stars: Catalog) -> Table:
    """A posterior's samples, one a row, with the weight and ln L of each. `stars` are those that were fitted."""
    counts = posterior.weights > 1e-12
    columns = {"weight": posterior.weights, "ln_likelihood": posterior.ln_likelihood}
    aliases = getattr(posterior.samples, "aliases", {})
    for name, values in posterior.samples.items():
        # The shortest name that can mean nothing else: beta, for anisotropy.beta.
        short = [alias for alias, meant in aliases.items() if tuple(meant) == (name,) and alias not in columns]
        columns[min([name, *short], key=len)] = values
    return _described(Table({name: values[counts] for name, values in columns.items()}), stars)


def _lines(columns: Iterable[Sequence[str]], separator: str, ending: str) -> str:
    """Unlike the csv module, this quotes a cell that starts with #, which readers would take for a comment."""
    needs_quotes = re.compile(rf'[{separator}"\r\n]|^[#\s]|\s$' + ("|^$" if separator == " " else ""))
    quoted = (
        ['"' + cell.replace('"', '""') + '"' if needs_quotes.search(cell) else cell for cell in column]
        for column in columns
    )
    return "".join(separator.join(row) + ending for row in zip(*quoted, strict=True))


def _csv_bytes(columns: Iterable[Sequence[str]]) -> bytes:
    def inert(cell: str) -> str:
        return "'" + cell if exported.FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell

    return _lines((list(map(inert, column)) for column in columns), ",", "\r\n").encode(errors="replace")


def csv_bytes(header: Sequence[str], rows: Iterable[Sequence[str]]) -> bytes:
    """CSV in which a cell that a spreadsheet would run as a formula has a leading apostrophe."""
    return _csv_bytes(zip(header, *rows, strict=True))


def _ecsv_bytes(table: Table) -> bytes:
    """astropy writes the head, and `_lines` the rows."""
    empty = Table(table[:0], masked=False)
    for name, column in table.columns.items():
        dtype = str if column.dtype.kind not in "fiub" else column.dtype
        empty[name] = Column([], dtype=dtype, unit=column.unit, description=column.info.description)
    text = io.StringIO()
    empty.write(text, format="ascii.ecsv")
    head = text.getvalue()[: text.getvalue().index("\n", text.getvalue().rindex("# schema:")) + 1]
    body = _lines(([name, *as_cells(column)] for name, column in table.columns.items()), " ", "\n")
    return (head + body).encode(errors="replace")


def _ascii_only(text: str) -> str:
    return text.encode("unicode_escape").decode()


def _fits_column(column: Column) -> Column:
    """FITS has no signed byte, no missing boolean and no text beyond ASCII."""
    data, mask = np.asarray(np.ma.getdata(column)), np.ma.getmaskarray(column)
    unit = column.unit if _fits_can_name(column.unit) else None
    if data.dtype.kind == "f":
        return Column(np.where(mask, np.nan, data.astype(np.promote_types(data.dtype, np.float32))), unit=unit)
    if data.dtype.kind in "iub" and not mask.any():
        return Column(data.astype(np.int16) if data.dtype == np.int8 else data, unit=unit)
    if data.dtype.kind in "iub" and np.can_cast(data.dtype, np.int64):
        return MaskedColumn(data.astype(np.int64), mask=mask, fill_value=np.iinfo(np.int64).min, unit=unit)
    cells = list(map(_ascii_only, as_cells(column)))
    if max(map(len, cells), default=0) * len(cells) > MAX_BYTES // 4:
        raise InputError(f"Column {column.name[:40]} has a cell too long for FITS, which pads all to it. Use ECSV.")
    return Column(np.array(cells, dtype="S"))


def _fits_can_name(unit: object) -> bool:
    try:
        format(unit, "fits")
    except (ValueError, TypeError):
        return False
    return not type(unit).__name__.startswith("Unrecognized")


def _fits_bytes(table: Table) -> bytes:
    from astropy.io import fits

    if len(table.columns) > MOST_FITS_COLUMNS:
        raise InputError(
            f"FITS holds {MOST_FITS_COLUMNS} columns, and this table has {len(table.columns):,}. Use ECSV."
        )
    # Names that FITS allows go first, so that no other can take their place.
    wanted = {name: re.sub(r"[^A-Za-z0-9_]", "_", name)[:60] for name in table.colnames}
    labels, taken = {}, set()
    for name in sorted(wanted, key=lambda name: wanted[name] != name):
        label, count = wanted[name], 1
        while label.lower() in taken:
            count += 1
            label = f"{wanted[name]}_{count}"
        labels[name] = label
        taken.add(label.lower())
    meta = {key: _ascii_only(value) if isinstance(value, str) else value for key, value in table.meta.items()}
    plain = Table(list(map(_fits_column, table.itercols())), names=[labels[name] for name in wanted], meta=meta)
    extension = fits.table_to_hdu(plain)
    for number, (name, column) in enumerate(table.columns.items(), start=1):
        if comment := column.info.description or (name if labels[name] != name else ""):
            extension.header[f"TCOMM{number}"] = _ascii_only(comment)[:1000]
    content = io.BytesIO()
    extension.writeto(content)
    return content.getvalue()


def table_bytes(table: Table, name: str | Path) -> bytes:
    """A table as the content of a file.

    Parameters
    ----------
    table : Table
    name : str or Path
        The file's name, whose ending is one of `FORMATS`.

    Returns
    -------
    bytes

    Raises
    ------
    InputError
        If the ending is unknown, or the table does not fit in FITS.
    """
    kind = choose("table format", Path(name).suffix.lower(), FORMATS)
    if kind == "csv":
        return _csv_bytes([name, *as_cells(column)] for name, column in table.columns.items())
    return _ecsv_bytes(table) if kind == "ecsv" else _fits_bytes(table)


def latex_text(text: str) -> str:
    """Plain text as LaTeX that prints it: nothing in it is run as a command."""
    text = "".join(_LATEX.get(character, character) for character in text)
    lowered = str.maketrans(_SUPERSCRIPTS, "-0123456789")
    text = re.sub(f"[{_SUPERSCRIPTS}]+", lambda match: f"$^{{{match[0].translate(lowered)}}}$", text)
    text = re.sub(r"(\d)e([-+])0*(\d+)", lambda m: rf"{m[1]}$\times10^{{{m[2].strip('+')}{m[3]}}}$", text)
    return " ".join(text.split())


def latex_table(caption: str, sections: Iterable[tuple[str, Sequence[tuple[str, str]]]]) -> str:
    """A LaTeX table of results, from each one's title and its rows of a name and a value."""
    lines = [r"\begin{table}", rf"\caption{{{latex_text(caption)}}}", r"\begin{tabular}{ll}"]
    for title, rows in sections:
        lines += [r"\hline", rf"\multicolumn{{2}}{{l}}{{\textit{{{latex_text(title)}}}}} \\"]
        lines += [
            rf"{{{latex_text(name)}}} & {latex_text(value)} \\"
            for name, value in rows
            if name not in ("note", "warning", "priors")
        ]
    return "\n".join([*lines, r"\hline", r"\end{tabular}", r"\end{table}", ""])
