"""What we write reads back whole, in every format."""

import io
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pytest
from astropy.table import MaskedColumn, Table

import dsph_explorer as de
from dsph_explorer.data.reading.raw import Upload
from dsph_explorer.data.reading.values import as_cells
from dsph_explorer.export.tables import FORMATS, latex_text, member_table, table_bytes

ODD_TEXT = ["#0", "#", "", "=1+1", "'=x", "-a", "a b", 'say "hi"', "a,b;c", "Boötes ☉", "a\\nb", "x\ny", "007", "a#b"]
ODD_TEXT += ["nan", "-999", "4.9E+18", "1 ± 2", "@", "5430123686295270528"]


def random_stars(seed, **more):
    rng = np.random.default_rng(seed)
    count = int(rng.integers(25, 60))
    star = np.concatenate([np.arange(count), rng.integers(count, size=rng.integers(2) * 40)])
    rows, names = len(star), np.array([*ODD_TEXT, *map(str, range(100, 160))])[rng.permutation(count)]

    def sometimes(values):
        return np.where(rng.random(len(values)) < 0.2, np.nan, values)

    table = Table({"name": names[star], "RAJ2000": rng.normal(39.96, 0.1, count)[star]})
    table["DEJ2000"], table["HRV"] = rng.normal(-34.5, 0.1, count)[star], rng.normal(55, 10, rows)
    table["e_HRV"], table["member"] = rng.uniform(0.5, 3, rows), 1.0
    groups = [
        {"mjd": sometimes(rng.uniform(55000, 60000, rows))},
        {"instrument": rng.choice(["M2FS", "", 'a "b", é'], rows)},
        {"feh": sometimes(rng.normal(-2, 0.5, rows)), "feh_err": rng.uniform(0.1, 0.3, rows)},
        {"ew": rng.uniform(2, 5, rows), "ew_err": sometimes(rng.uniform(0.1, 0.3, rows))},
        {name: sometimes(rng.uniform(0.1, 1, count))[star] for name in ("pmra", "pmdec", "e_pmra", "e_pmdec")},
        {"plx": rng.normal(0, 0.1, count)[star], "e_plx": np.full(rows, 0.2)},
        {"gmag": rng.uniform(19, 21, count)[star], "rmag": sometimes(rng.uniform(18, 20, count))[star]},
    ]
    for group in groups:
        table.update(group if rng.random() < 0.6 else {})
    table["remark"] = rng.choice([*ODD_TEXT, 300 * "long "[:-1]], rows)
    for name, column in more.items():
        table[name] = column(rows)
    return de.read_catalog(table, "fornax")


def written(stars, ending):
    return table_bytes(member_table(de.find_members(stars, "flag")), "members" + ending)


@pytest.mark.parametrize("ending", FORMATS)
@pytest.mark.parametrize("seed", range(12))
def test_stars_and_their_spectra_read_back_whole(seed, ending):
    stars = replace(random_stars(seed), is_simulated=seed % 2 == 0)
    again = de.read_catalog(Upload("members", written(stars, ending)))
    for field in fields(stars):
        if field.name not in ("source", "notes", "provenance", "spectra"):
            np.testing.assert_equal(getattr(again, field.name), getattr(stars, field.name), err_msg=field.name)
    assert (again.spectra is None) == (stars.spectra is None)
    if stars.spectra is not None:
        np.testing.assert_equal(vars(again.spectra), vars(stars.spectra.select(np.arange(len(stars)), len(stars))))
    assert as_cells(again.provenance.original["remark"]) == as_cells(stars.provenance.original["remark"])
    assert not again.provenance.dropped
    assert de.read_catalog(Upload("members", written(again, ending))).digest == again.digest


@pytest.mark.parametrize(("ending", "kind"), [(".ecsv", "ascii.ecsv"), (".fits", "fits")])
def test_astropy_reads_every_row_and_odd_column(ending, kind):
    columns = {
        "small": lambda rows: np.full(rows, -3, np.int8),
        "flag": lambda rows: MaskedColumn(np.zeros(rows, bool), mask=np.arange(rows) == 0),
        "count": lambda rows: MaskedColumn(np.full(rows, 999999), mask=np.arange(rows) == 0),
        "seen": lambda rows: np.full(rows, np.datetime64("2020-02-03")),
        "a b": lambda rows: np.full(rows, 1),
        "a-b": lambda rows: np.full(rows, 2),
        "a_b_2": lambda rows: np.full(rows, 3),
    }
    stars = random_stars(1, **columns)
    table = Table.read(io.BytesIO(written(stars, ending)), format=kind)
    assert len(table) == len(stars)
    assert [table["small"][0], table["flag"][1], table["count"][1], table["seen"][0]] == [-3, 0, 999999, "2020-02-03"]
    assert table["flag"][0] is table["count"][0] is np.ma.masked
    assert list(table[0])[-3:] == [1, 2, 3]


def test_too_many_columns_for_fits_get_a_message():
    stars = random_stars(2, **{f"c{k}": np.zeros for k in range(1000)})
    with pytest.raises(de.InputError, match="999 columns"):
        written(stars, ".fits")


def test_a_spreadsheet_and_latex_run_none_of_a_users_text():
    text = written(random_stars(3), ".csv").decode()
    assert "'=1+1" in text
    assert not any(start + "=" in text for start in (",", "\n", '"'))
    assert latex_text(r"\input{x} 2 × 10⁻¹²") == r"\textbackslash{}input\{x\} 2 $\times$ 10$^{-12}$"


@pytest.mark.parametrize("ending", FORMATS)
def test_tables_of_format_1_still_read(ending):
    stars = de.read_catalog(Path(__file__).with_name("members_v1" + ending))
    assert stars.ids.tolist() == ["#0", "=1", "é", "d", "e", "f"]
    assert stars.v_kms.tolist() == [45.5, 50, 55, 60, 65, 70]
    assert (stars.n_spectra.tolist(), stars.spectra) == ([2, 1, 1, 1, 1, 1], None)


@pytest.mark.parametrize("sigma_kms", [0.2, 6])
def test_an_unresolved_dispersion_is_exported_as_a_limit(sigma_kms):
    members = de.find_members(de.simulate("grus_2", 1, sigma_kms=sigma_kms))
    table = Table.read(io.BytesIO(table_bytes(member_table(members), "members.fits")))
    assert table.meta["RESOLVED"] == ("SIGMA" in table.meta) == ("SIGMA_UL" not in table.meta) == (sigma_kms > 1)
    np.testing.assert_array_equal(table["p_binary"], members.joint.p_binary)
