"""Each kind of table that could be misread in silence, and each kind of extra column."""

import bz2
import io
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from astropy import units as u
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.table import Table
from astropy.time import Time

import dsph_explorer as de
from dsph_explorer.data.reading.raw import Upload

pytestmark = pytest.mark.filterwarnings("ignore:.*rows were dropped")
_rng = np.random.default_rng(5)
BASE = pd.DataFrame(
    {
        "id": [f"s{k}" for k in range(8)],
        "ra": _rng.normal(39.96, 0.1, 8).round(5),
        "dec": _rng.normal(-34.5, 0.1, 8).round(5),
        "v": _rng.normal(55, 10, 8).round(1),
        "v_err": _rng.uniform(1, 3, 8).round(1),
    }
)
OTHER = BASE.v + 7
TWICE = pd.concat([BASE, BASE.assign(v=BASE.v + 1)]).sort_index(kind="stable").reset_index(drop=True)


def read(source, galaxy="fornax", **options):
    text = source if isinstance(source, str | bytes) else source.to_csv(index=False)
    return de.read_catalog(Upload("stars", text if isinstance(text, bytes) else text.encode()), galaxy, **options)


def assert_base(stars):
    found = [stars.ra_deg, stars.dec_deg, stars.v_kms, stars.v_err_kms]
    np.testing.assert_allclose(found, BASE.iloc[:, 1:].to_numpy().T, rtol=0, atol=1e-9)


def with_velocities(**columns):
    return BASE[["id", "ra", "dec"]].assign(**columns)


@pytest.mark.parametrize(
    ("columns", "given", "rival"),
    [
        ({"rv": OTHER, "rverr": 0.5, "vel_calib": BASE.v, "vel_calib_std": BASE.v_err}, "vel_calib", ""),
        ({"rv": BASE.v, "rverr": BASE.v_err, "vel_calib": OTHER, "vel_calib_std": 9}, None, "vel_calib"),
        ({"radial_velocity": OTHER, "radial_velocity_error": 9, "vhel": BASE.v, "verr": BASE.v_err}, None, "radial"),
        ({"vhelio": OTHER, "v": BASE.v, "v_err": BASE.v_err}, None, "vhelio"),
        ({"vhel": [1] + 7 * [None], "e_vhel": 9, "rv": BASE.v, "e_rv": BASE.v_err}, None, "vhel"),
        ({"v_1": BASE.v, "v_err_1": BASE.v_err, "v_2": OTHER, "v_err_2": 9}, None, "v_2"),
        ({"HRV": BASE.v, "E_HRV": 9, "e_HRV": BASE.v_err, "gaia_rv": OTHER, "gaia_rv_err": 9}, None, "gaia_rv"),
        ({"vel_pipe": BASE.v, "vel_pipe_err": BASE.v_err}, None, ""),
        ({"V": 19.5, "V-R": 0.5, "RV": BASE.v, "err": BASE.v_err}, None, ""),
    ],
)
def test_an_error_belongs_to_the_chosen_velocity_and_rivals_are_named(columns, given, rival):
    stars = read(with_velocities(**columns), columns={"v": given} if given else {})
    assert_base(stars)
    assert rival in " ".join(stars.notes)


@pytest.mark.parametrize("columns", [{"rv": OTHER, "rverr": 0.5}, {"feh": -1, "err": 0.1}, {"vhel": OTHER, "verr": 9}])
def test_another_columns_error_is_never_borrowed(columns):
    with pytest.raises(de.InputError, match="Velocity error"):
        read(with_velocities(mine=BASE.v, **columns), columns={"v": "mine"})


def test_tables_in_one_text_are_stacked_by_name_or_named():
    first, second = BASE[:4].assign(Vmag=19.0), BASE[4:].assign(Vmag=19.0)[["id", "ra", "dec", "Vmag", "v", "v_err"]]
    assert_base(read(first.to_csv(index=False) + "\n" + second.to_csv(index=False)))
    other = BASE.set_axis(["Slit", "Teff", "logg", "Jmag", "Kmag"], axis=1)
    for tables, number in (([BASE, other], 0), ([other, BASE], 1)):
        text = "\n".join(table.to_csv(index=False, sep="\t") for table in tables)
        assert_base(read(text))
        assert f"Not read: table={1 - number}" in str(read(text))
        assert_base(read(text, table=number))
    with pytest.raises(de.InputError, match="no table 5"):
        read(text, table=5)


def test_a_later_fits_extension_is_found_or_chosen():
    tables = {"LOG": Table({"night": [1]}), "A": Table.from_pandas(BASE), "B": Table.from_pandas(BASE.assign(v=OTHER))}
    content = io.BytesIO()
    fits.HDUList([fits.PrimaryHDU(), *(fits.BinTableHDU(t, name=name) for name, t in tables.items())]).writeto(content)
    assert_base(read(content.getvalue()))
    assert "extension 3 B, 8 rows" in str(read(content.getvalue()))
    np.testing.assert_allclose(read(content.getvalue(), table="B").v_kms, OTHER)


@pytest.mark.parametrize("extra", [{}, {"mjd": 59000 + np.arange(16)}])
def test_copies_of_a_mean_are_not_new_spectra(extra):
    stars = read(pd.concat([BASE, BASE]).assign(feh=-1.5, feh_err=0.2, **extra))
    assert_base(stars)
    assert stars.spectra is None
    assert (stars.metallicity_err == 0.2).all()


@pytest.mark.parametrize("kind", ["continued", "ditto", "rounded IDs", "placeholder IDs", "an ID a spectrum"])
def test_repeats_are_found_however_they_are_marked(kind):
    table = TWICE.astype(object)
    if kind in ("continued", "ditto"):
        table.loc[1::2, ["id", "ra", "dec"]] = "" if kind == "continued" else "..."
    else:
        table["id"] = {"rounded IDs": "4.99E+18", "placeholder IDs": -999}.get(kind, np.arange(16))
    stars = read(table)
    np.testing.assert_allclose(stars.v_kms, BASE.v + 0.5)
    assert stars.spectra.star.tolist() == np.repeat(np.arange(8), 2).tolist()


def test_a_continuation_never_joins_the_wrong_star():
    table = TWICE.astype(object)
    table.loc[1::2, ["id", "ra", "dec"]] = ""
    stars = read(table.to_csv(index=False).replace("s1,", "#s1,"))
    assert (len(stars), stars.n_spectra[0], len(stars.provenance.dropped)) == (7, 2, 2)


@pytest.mark.parametrize("decimals", [2, 3, 4])
def test_rounded_positions_merge_no_strangers(decimals):
    made = de.simulate("fornax", 2)
    table = pd.DataFrame({"id": made.ids, "ra": made.ra_deg, "dec": made.dec_deg, "v": made.v_kms, "v_err": 1.0})
    table = table.round(decimals)
    assert len(read(table)) == len(read(table.drop(columns="id"))) == len(made)
    if decimals == 3:
        with pytest.raises(de.InputError, match="too coarsely"):
            read(pd.concat([table, table.assign(v=table.v + 1)]).drop(columns="id"))


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("RAh,RAm,RAs,DEsign,DEd,DEm,DEs", "15,15,{k},-,00,30,{k}"),
        ("RAh,RAm,RAs,DE-,DEd,DEm,DEs", "15,15,{k},−,0,30,{k}"),
        ("ra_h,ra_m,ra_s,sign,dec_d,dec_m,dec_s", "15,15,{k},-,0,30,{k}"),
        ("ra_hr,ra_min,ra_sec,dec_deg,dec_min,dec_sec", "15,15,{k},-0,30,{k}"),
        ("RAh,RAm,RAs,DEd,DEm,DEs", "15,15,{k},0,-30,{k}"),
        ("ra,hemisphere,dec", "15:15:{k},-,00:30:{k}"),
    ],
)
def test_a_southern_sign_is_never_lost(header, row):
    text = "\n".join([header + ",v,v_err", *(row.format(k=5 * k) + f",{k},1" for k in range(8))])
    stars = read(text, None, distance_kpc=20)
    np.testing.assert_allclose(stars.dec_deg, -0.5 - 5 * np.arange(8) / 3600)
    np.testing.assert_allclose(stars.ra_deg, 15 * (15.25 + 5 * np.arange(8) / 3600))


def test_a_sign_that_integers_have_lost_is_refused():
    table = pd.DataFrame({"RAh": 15, "RAm": 15, "RAs": range(8), "DEd": 0, "DEm": 30, "DEs": 1, "v": BASE.v, "ev": 1})
    with pytest.raises(de.InputError, match="−00"):
        de.read_catalog(table, distance_kpc=20)


def test_ra_in_hours_is_questioned():
    table = BASE.assign(ra=(BASE.ra + 189) / 15)
    with pytest.raises(de.InputError, match="hours"):
        read(table, None, distance_kpc=20)
    assert read(table, None, distance_kpc=20, units={"ra": "hourangle"}).galaxy.ra_deg == pytest.approx(229, abs=0.3)
    assert read(BASE.assign(ra=BASE.ra - 30), None, distance_kpc=20).galaxy.ra_deg == pytest.approx(10, abs=0.3)


def test_background_objects_are_dropped_however_many():
    stars = read(pd.concat([BASE, TWICE.assign(id="g", v=90_000, v_err=0)]))
    assert_base(stars)
    assert len(stars.provenance.dropped) == 16


@pytest.mark.parametrize("mark", [" ± ", "±", " +or- ", "+/-", r" $\pm$ "])
@pytest.mark.parametrize("separator", ["\t", " "])
def test_a_value_and_its_error_in_one_cell(mark, separator):
    rows = [separator.join(map(str, [*row[:3], f"{row[3]}{mark}{row[4]}"])) for row in BASE.to_numpy()]
    assert_base(read("\n".join([separator.join(["id", "ra", "dec", "v"]), *rows])))


def test_a_line_break_in_a_cell_and_stray_quotes():
    assert_base(read(BASE.assign(note=["weak\nlines", *7 * ["ok"]])[["id", "note", "ra", "dec", "v", "v_err"]]))
    notes = ["ok", "QUOTEopen", "ok", "ok", "shutQUOTE", "ok", "ok", "ok"]
    assert_base(read(BASE.assign(note=notes).to_csv(index=False).replace("QUOTE", '"')))


def test_stars_called_by_a_hash_sign():
    assert_base(read(BASE.assign(id=[f"#{k}" for k in range(8)])))
    Table.from_pandas(BASE.assign(id=["#0", "", *"cdefgh"])).write(text := io.StringIO(), format="ascii.ecsv")
    assert_base(read(text.getvalue()))


@pytest.mark.parametrize(
    "ending", ["", "id,ra,dec,Vmag,e_Vmag\nx,40,-34.5,19,1\n", "x,40,-34.5,19\ny,40,-34.5,19,1,1\n"]
)
def test_the_end_of_a_long_table_is_read_as_carefully_as_its_start(ending):
    table = pd.concat([BASE.assign(id=BASE.id + f"_{k}", ra=BASE.ra + k / 500) for k in range(40)])
    np.testing.assert_array_equal(read(table.to_csv(index=False) + ending).v_kms, table.v)


@pytest.mark.parametrize("kind", ["ipac", "parquet", "astropy parquet", "hdf5", "hdf5 columns", "xlsx", "bz2"])
def test_what_topcat_reads(tmp_path, kind):
    path, table = tmp_path / "stars.xlsx", Table.from_pandas(BASE)
    table["v"], table["v_err"] = table["v"] * 1000 * u.m / u.s, table["v_err"] * 1000 * u.m / u.s
    if kind == "parquet":
        BASE.to_parquet(path)
    elif kind == "xlsx":
        with pd.ExcelWriter(path) as workbook:
            pd.DataFrame({"About": ["My stars"]}).to_excel(workbook, sheet_name="notes")
            BASE.to_excel(workbook, sheet_name="stars", startrow=2, index=False)
    elif kind == "hdf5 columns":
        with pytest.importorskip("h5py").File(path, "w") as file:
            file.update({name: BASE[name].to_numpy() for name in BASE.columns[1:]})
    elif kind == "bz2":
        path.write_bytes(bz2.compress(BASE.to_csv().encode()))
    else:
        more = {"path": "stars", "serialize_meta": True} if kind == "hdf5" else {}
        table.write(path, format={"ipac": "ascii.ipac", "hdf5": "hdf5"}.get(kind, "parquet"), **more)
    assert_base(de.read_catalog(path))


def test_a_missing_package_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(de.InputError, match=r"h5py.*\[formats\]"):
        read(b"\x89HDF\r\n\x1a\n")


def test_flags_and_log_odds():
    assert read(BASE.assign(Mem=[*5 * "M", "NM", "NM", "CM"])).p_member.tolist() == [1, 1, 1, 1, 1, 0, 0, 0.5]
    stars = read(BASE.assign(logodds=[0, 2, -2, 0, 0, 0, 0, 0]), columns={"member": "logodds"})
    np.testing.assert_allclose(stars.p_member[:3], [0.5, 0.8808, 0.1192], atol=1e-4)


DATES = Time(59000.25 + 37 * np.arange(16), format="mjd")


@pytest.mark.parametrize(
    ("name", "cells", "tolerance_days"),
    [
        ("MJD", DATES.mjd, 0),
        ("HJD", DATES.jd, 0),
        ("MJD", [f"{day:,}" for day in DATES.mjd], 0),
        ("JD", [f"{day:_}".replace(".", ",").replace("_", ".") for day in DATES.jd], 0),
        ("HJD-2450000", DATES.jd - 2450000, 0),
        ("BJD - 2457000", DATES.jd - 2457000, 0),
        ("HJD", DATES.jd - 2450000, 0),
        ("DATE-OBS", DATES.isot, 0),
        ("date", DATES.strftime("%d/%m/%Y %H:%M"), 0),
        ("date", DATES.strftime("%m/%d/%Y"), 0.25),
        ("UT Date", DATES.strftime("%Y %b %d"), 0.25),
        ("night", DATES.strftime("%Y%m%d"), 0.25),
        ("date", DATES.mjd - Time("1899-12-30").mjd, 0),
        ("epoch", DATES.jyear, 0),
        ("timestamp", DATES.unix, 0),
    ],
)
def test_dates_in_every_usual_form(name, cells, tolerance_days):
    np.testing.assert_allclose(read(TWICE.assign(**{name: cells})).spectra.mjd, DATES.mjd, 0, tolerance_days + 1e-6)


def test_datetimes_times_and_coordinates_in_memory():
    local = pd.Series(DATES.datetime64).dt.tz_localize("UTC").dt.tz_convert("Etc/GMT+4")
    stars = de.read_catalog(TWICE.assign(seen=local.mask(local.index == 3), inst=8 * ["A", "B"]))
    np.testing.assert_allclose(stars.spectra.mjd, np.where(np.arange(16) == 3, np.nan, DATES.mjd), rtol=0, atol=1e-6)
    assert stars.spectra.instrument.tolist() == 8 * ["A", "B"]
    where = SkyCoord(TWICE.ra, TWICE.dec, unit="deg").galactic
    stars = de.read_catalog(Table({"where": where, "when": DATES, "v": TWICE.v, "v_err": TWICE.v_err}))
    np.testing.assert_allclose(stars.spectra.mjd, DATES.mjd, rtol=0, atol=1e-6)
    np.testing.assert_allclose(stars.ra_deg, BASE.ra)


def test_an_ambiguous_date_is_asked_about():
    table = TWICE.assign(date=8 * ["01/02/2024", "01/03/2024"])
    with pytest.raises(de.InputError, match="day or the month"):
        read(table)
    assert np.diff(read(table, units={"mjd": "dmy"}).spectra.mjd[:2]) == 29
    assert np.diff(read(table, units={"mjd": "mdy"}).spectra.mjd[:2]) == 1


def test_chemistry_astrometry_and_photometry():
    errors = [1e5, *7 * [0.1]]
    stars = read(BASE.assign(metal=-1.5, metal_err=errors, Plx=0.1, e_Plx=0.3, gmag=20.0, rmag=[99.99, *7 * [19.25]]))
    assert (stars.metallicity_kind, stars.parallax_err_mas[0], stars.magnitude[0]) == ("feh", 0.3, 20)
    np.testing.assert_equal([stars.metallicity[:2], stars.colour[:2]], [[np.nan, -1.5], [np.nan, 0.75]])
    stars = read(BASE.assign(SigMg=0.5, e_SigMg=0.1, Vmag=19.0, **{"V-I": 1.1}))
    assert (stars.metallicity_kind, stars.colour[0]) == ("index", 1.1)


def test_perspective_is_taken_out_of_the_spectra_too():
    stars = read(TWICE, proper_motion_masyr=(1, -2))
    np.testing.assert_allclose(stars.spectra.v_kms.reshape(8, 2).mean(axis=1), stars.v_kms)


def test_few_stars_are_read_with_a_note():
    assert "only 3 stars" in str(read(BASE[:3]))


@pytest.mark.parametrize("kind", ["long ID", "spaces in a name", "more names than cells", "long cell in ECSV"])
def test_odd_shapes_take_little_memory(kind):
    rows = [f"s{k},{39.9 + k % 63 * 0.00317:.5f},{-34.5 + k // 63 * 0.00213:.5f},{k % 50},1" for k in range(4000)]
    header = "id,ra,dec,v,v_err" + {"spaces in a name": f",a{5000 * ' '}b"}.get(kind, "")
    header += "".join(f",c{k}" for k in range(5500)) * (kind == "more names than cells")
    rows[1] = "1" * 10_000 * kind.startswith("long") + rows[1]
    types = "".join(f"# - {{name: {name}, datatype: {'string' if name == 'id' else 'float64'}}}\n" for name in BASE)
    head = f"# %ECSV 1.0\n# ---\n# delimiter: ','\n# datatype:\n{types}" * kind.endswith("ECSV")
    tracemalloc.start()
    count = len(read(head + "\n".join([header, *rows])))
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (count, peak_bytes < 50e6) == (4000, True)


def test_the_shared_awkward_files(shared):
    folder = shared / "data/awkward"
    for path in sorted({*folder.glob("*.*"), *folder.glob("*/table1*")} - {folder / "README.md"}):
        if path.name == "ra_in_hours.csv":
            with pytest.raises(de.InputError, match="hours"):
                de.read_catalog(path, distance_kpc=20)
        elif path.name.startswith("sign"):
            assert np.median(de.read_catalog(path, distance_kpc=20).dec_deg) == pytest.approx(-0.48, abs=0.01)
        else:
            stars = de.read_catalog(path, "fornax", columns={"v": "vel_calib"} if "pipe" in path.name else {})
            error_kms = {"two_tables": 1.8, "rounded_ids": 1.38, "continuation_rows": 1.38}.get(path.stem, 1.95)
            assert len(stars) == (16 if path.stem == "two_tables" else 8), path.name
            assert np.median(stars.v_err_kms) == pytest.approx(error_kms, abs=0.01), path.name


def test_every_shared_catalogue_is_recognised_and_keeps_its_spectra(shared):
    for path in (shared / "data/census/stars").glob("*.csv"):
        assert de.read_catalog(path).galaxy.key in (path.stem, path.stem.removesuffix("_1"))
    for path in (shared / "data/epochs").glob("*.csv"):
        spectra, table = de.read_catalog(path).spectra, pd.read_csv(path, float_precision="round_trip")
        np.testing.assert_array_equal([spectra.mjd, spectra.v_kms], [table.mjd, table.v])
