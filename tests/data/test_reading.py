import gzip
import warnings
from contextlib import suppress

import numpy as np
import pytest
from astropy import units as u
from astropy.coordinates import SkyCoord
from astropy.table import Table, vstack

import dsph_explorer as de
from dsph_explorer.data.reading import raw
from dsph_explorer.data.reading.raw import Upload

pytestmark = pytest.mark.filterwarnings("ignore:.*rows were dropped")
STARS = de.simulate("fornax", 1, n_stars=12)
CLEAN = Table(
    {
        "id": STARS.ids,
        "ra": STARS.ra_deg.round(6),
        "dec": STARS.dec_deg.round(6),
        "v": STARS.v_kms.round(2),
        "v_err": STARS.v_err_kms.round(2),
    }
)
LINES = [",".join(CLEAN.colnames), *(",".join(map(str, row)) for row in CLEAN)]
CSV = "\n".join(LINES) + "\n"


def read(text, galaxy="fornax", **options):
    return de.read_catalog(Upload("stars.txt", text if isinstance(text, bytes) else text.encode()), galaxy, **options)


def assert_clean(stars, tolerance=1e-9):
    assert stars.ids.tolist() == CLEAN["id"].tolist()
    for name, values in zip(
        CLEAN.colnames[1:], (stars.ra_deg, stars.dec_deg, stars.v_kms, stars.v_err_kms), strict=True
    ):
        np.testing.assert_allclose(values, CLEAN[name], rtol=0, atol=tolerance)


def with_header(header):
    return "\n".join([header, *LINES[1:]])


TEXTS = {
    "csv": CSV,
    "windows": "\ufeff" + CSV.replace("\n", "\r\n"),
    "old mac": CSV.replace("\n", "\r"),
    "tabs": CSV.replace(",", "\t"),
    "bars": CSV.replace(",", " | "),
    "spaces": "# " + CSV.replace(",", "   "),
    "decimal commas": CSV.replace(",", ";").replace(".", ","),
    "quoted decimal commas": "\n".join(
        ",".join(f'"{cell.replace(".", ",")}"' for cell in line.split(",")) for line in LINES
    ),
    "title and empty rows": "My stars, 2019,,,\n,,,,\n" + CSV.replace("\n", "\n,,,,\n", 3) + "\n\n",
    "empty columns": "\n".join(f",{line},," for line in LINES),
    "vizier": "#RESOURCE=yCat\n#Column\tv\n\nid\tRAJ2000\tDEJ2000\tHV\te_HV\n"
    " \tdeg\tdeg\tkm/s\tkm/s\n--\t---\t---\t--\t--\n" + "\n".join(LINES[1:]).replace(",", "\t"),
    "units in names": with_header("Star,RA (deg),Dec [deg],V_helio (km/s),V_helio_err (km/s)"),
    "minus signs": CSV.replace(",-", ",−"),
    "gzip": gzip.compress(CSV.encode()),
    "latin-1 title": "Étoiles\n".encode("latin-1") + CSV.encode(),
}


@pytest.mark.parametrize("name", TEXTS)
def test_text_as_people_save_it(name):
    stars = read(TEXTS[name])
    assert_clean(stars)
    assert not stars.provenance.dropped


@pytest.mark.parametrize(
    "kind", ["ascii.ecsv", "fits", "votable", "ascii.mrt", "ascii.fixed_width", "ascii.commented_header", "ascii.rst"]
)
def test_formats_are_told_by_content(tmp_path, kind):
    table = CLEAN.copy()
    if not kind.endswith(("width", "header", "rst")):
        table["v"], table["v_err"] = CLEAN["v"] * 1000 * u.m / u.s, CLEAN["v_err"] * 1000 * u.m / u.s
    table.write(tmp_path / "stars.dat", format=kind)
    assert_clean(de.read_catalog(tmp_path / "stars.dat", "fornax"))


def test_tables_in_memory():
    assert_clean(de.read_catalog(CLEAN, "fornax"))
    assert_clean(de.read_catalog(CLEAN.to_pandas().set_index("id")))


@pytest.mark.parametrize("style", [":", " ", "letters", "bare", "columns"])
def test_sexagesimal_across_ra_zero_and_just_south(style):
    where = SkyCoord((np.linspace(-0.1, 0.1, 12) % 360) * u.deg, np.linspace(-0.5, 0.2, 12) * u.deg)
    texts = where.to_string("hmsdms", precision=5, **({} if style == "letters" else {"sep": ":"}))
    if style in ("bare", "columns"):
        header = "ra dec v v_err" if style == "bare" else "RAh RAm RAs DEd DEm DEs v v_err"
        rows = [f"{text.replace(':', ' ')} {k} 1" for k, text in enumerate(texts)]
    else:
        header, rows = (
            "ra,dec,v,v_err",
            [f"{text.replace(' ', ',').replace(':', style)},{k},1" for k, text in enumerate(texts)],
        )
    stars = read("\n".join([header, *rows]), None, distance_kpc=100)
    assert SkyCoord(stars.ra_deg * u.deg, stars.dec_deg * u.deg).separation(where).arcsec.max() < 0.001
    assert stars.radius_pc.max() < 800


@pytest.mark.parametrize("unit", ["arcmin", "pc"])
def test_offsets_stand_in_for_positions(unit):
    east, north = np.divide(STARS.offsets_pc, STARS.galaxy.pc_per_arcmin if unit == "arcmin" else 1)
    table = Table({f"x_{unit}": east, f"y_{unit}": north, "v": STARS.v_kms, "v_err": STARS.v_err_kms})
    np.testing.assert_allclose(de.read_catalog(table, "fornax").ra_deg, STARS.ra_deg, atol=1e-9)
    np.testing.assert_allclose(de.read_catalog(table, distance_kpc=142.56).radius_pc, STARS.radius_pc)


def test_every_dropped_row_is_listed_with_its_reason():
    bad = [
        "a,40,-34.5,,1",
        "b,40.1,-34.5,-999,1",
        "c,40,-94,50,1",
        "d,40.2,-34.5,50,0",
        "e,40,-34.5,50",
        "#f,40,-34.5,50,1",
        "g,200,10,50,1",
    ]
    with pytest.warns(UserWarning, match="7 rows were dropped"):
        stars = read(CSV + "\n".join(bad))
    assert_clean(stars)
    words = ["velocity", "velocity", "impossible", "zero or negative", "4 values", "commented", "outside"]
    for number, ((place, reason), word) in enumerate(zip(stars.provenance.dropped, words, strict=True), start=14):
        assert place == f"line {number}"
        assert word in reason


def test_repeats_are_merged_with_weights_and_binaries_flagged():
    again = CLEAN[:2].copy()
    again["v"] += [0.1, 60]
    again["v_err"] *= 2
    both = vstack([CLEAN, again])
    for table in (both, both["ra", "dec", "v", "v_err"]):
        stars = de.read_catalog(table, "fornax")
        assert stars.v_kms[0] == pytest.approx(CLEAN["v"][0] + 0.1 / 5)
        assert stars.v_err_kms[0] == pytest.approx(CLEAN["v_err"][0] / np.sqrt(1.25))
        assert (stars.n_spectra.tolist(), np.flatnonzero(stars.is_likely_binary).tolist()) == ([2, 2] + 10 * [1], [1])
    assert len(de.read_catalog(both, "fornax", merge="none")) == 14
    assert de.read_catalog(both, "fornax", error_floor_kms=2).v_err_kms[5] == np.hypot(2, CLEAN["v_err"][5])


def test_one_id_in_two_places_is_two_stars():
    stars = de.read_catalog(changed(id=12 * ["5.4E+18"]), "fornax")
    assert len(set(stars.ids)) == 12


def test_a_known_proper_motion_is_taken_out():
    stars = de.simulate("sculptor", 1, n_stars=3000, foreground_fraction=0)
    table = Table({"ra": stars.ra_deg, "dec": stars.dec_deg, "v": stars.v_kms, "v_err": stars.v_err_kms})
    before, after = (
        de.fit_perspective(de.read_catalog(table, proper_motion_masyr=pm)).pm_masyr for pm in (None, (1, -2))
    )
    np.testing.assert_allclose(before - after, [1, -2], atol=0.02)


def test_several_galaxies_and_fifty_rows_are_pointed_out():
    other = de.simulate("sculptor", 1, n_stars=38)
    both = vstack(
        [
            CLEAN,
            Table(
                {"id": other.ids, "ra": other.ra_deg, "dec": other.dec_deg, "v": other.v_kms, "v_err": other.v_err_kms}
            ),
        ]
    )
    stars = de.read_catalog(both, "fornax")
    assert_clean(stars)
    assert "several galaxies" in str(stars)
    assert "exactly 50 rows" in str(stars)
    with pytest.raises(ValueError, match=r"several galaxies.*Fornax, Sculptor"):
        de.read_catalog(both, distance_kpc=100)


def test_an_unknown_galaxy_is_estimated_and_a_distance_overrides():
    made = de.simulate("leo_1", 1, n_stars=3000)
    table = Table({"ra": made.ra_deg, "dec": made.dec_deg, "v": made.v_kms, "v_err": made.v_err_kms})
    galaxy = de.read_catalog(table, distance_kpc=made.galaxy.distance_kpc).galaxy
    assert galaxy.half_light_pc == pytest.approx(made.galaxy.half_light_pc, rel=0.1)
    assert "half_light_arcmin" in galaxy.estimated
    far = de.read_catalog(table, "leo_1", distance_kpc=2 * made.galaxy.distance_kpc)
    np.testing.assert_allclose(far.radius_pc, 2 * made.radius_pc)


def changed(**columns):
    table = CLEAN.copy()
    table.update(columns)
    return table


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (Upload("a.csv", b""), "empty"),
        (Upload("a.csv", b"just,some\nwords,here\n"), "No rows of numbers"),
        (Upload("a.csv", CSV.encode("utf-16")), "UTF-8"),
        (Upload("a.fits", b"SIMPLE  = broken"), "damaged"),
        (Upload("a.csv", "\n".join(LINES[1:]).encode()), "no header"),
        (Upload("a.csv", with_header("id,ra,dec,v,v").encode()), "Two columns"),
        (Upload("a.csv", with_header("id,ra,dec,mag,colour").encode()), "Velocity"),
        (Upload("a.xml", b'<VOTABLE><STREAM href="file:///stars.fits"/></VOTABLE>'), "stored elsewhere"),
        (changed(dec=CLEAN["dec"] - 100), "impossible coordinates"),
        (changed(ra=CLEAN["ra"] / 15), "hours"),
        (changed(v_err=-CLEAN["v_err"]), "zero or negative"),
        (changed(v=np.full(12, 55.0)), "one velocity"),
        (changed(v=CLEAN["v"] * 1000), "m/s"),
        (changed(v=CLEAN["v"] * u.kg), "cannot be turned"),
        ("no/such/file.csv", "no file"),
    ],
)
def test_unusable_input_names_its_cause(source, message):
    with pytest.raises(ValueError, match=message):
        de.read_catalog(source, "fornax")


def test_limits(monkeypatch):
    with pytest.raises(ValueError, match="200,000 rows"):
        read(CSV + "1,40,-34,1,1\n" * 220_000)
    monkeypatch.setattr(raw, "MAX_BYTES", 10**6)
    with pytest.raises(ValueError, match="larger than 1 MB"):
        read(gzip.compress(b"0" * 10**7))


@pytest.mark.parametrize("kind", ["ascii.csv", "ascii.basic", "ascii.ecsv", "fits", "votable", "ascii.mrt"])
def test_mutated_files_give_stars_or_a_clear_error(tmp_path, kind):
    changed(member=np.arange(12) % 2, feh=np.linspace(-2, -1, 12)).write(tmp_path / "stars", format=kind)
    rng, content, outcomes = np.random.default_rng(0), (tmp_path / "stars").read_bytes(), []
    for _ in range(150):
        mutant = bytearray(content)
        for place in rng.integers(len(mutant.rstrip(b"\0")), size=rng.integers(1, 5)):
            mutant[place : place + rng.integers(3)] = bytes(
                rng.choice(list(b'\n,"# -e9.\t:\xff'), rng.integers(3)).tolist()
            )
        with suppress(de.InputError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            stars = read(bytes(mutant))
            outcomes.append(np.isfinite([stars.radius_pc, stars.v_kms, stars.v_err_kms]).all())
    assert outcomes
    assert all(outcomes)


@pytest.mark.parametrize(
    ("path", "count", "members", "first_velocity"),
    [
        ("ret2_walker2015/table1.csv", 38, 18, 63.9),
        ("ant2_ji2021/table4.csv", 508, 290, 79.01),
        ("segue1_simon2011/segue1_kinematics_simon2011.csv", 393, 71, -46.8),
        ("aqu2_bruce2023/apjacc943t3_mrt.txt", 12, 8, 56.6),
        ("tuc2_chiti2023_cds/table6.dat", 19, None, None),
        ("sexagesimal_csv/table3.csv", 98, 72, 65.8),
        ("fits_examples/apogee_sgr.fits", 343, None, None),
    ],
)
def test_files_as_astronomers_hold_them(shared, path, count, members, first_velocity):
    stars = de.read_catalog(shared / "data/formats" / path, distance_kpc=50)
    assert len(stars) == count
    assert not stars.provenance.dropped
    if members:
        assert ((stars.p_member > 0.5).sum(), stars.v_kms[0]) == (members, first_velocity)


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("fits_examples/letarte10_fornax.fits", "RA, Dec, Velocity"),
        ("headerless/leo1_justin1_spec.dat", "no header"),
        ("tuc2_chiti2023_cds/ReadMe", "ReadMe"),
    ],
)
def test_files_that_call_for_a_message(shared, path, message):
    with pytest.raises(ValueError, match=message):
        de.read_catalog(shared / "data/formats" / path, distance_kpc=50)


def test_columns_by_number(shared, real):
    stars = de.read_catalog(
        shared / "data/formats/headerless/leo1_justin1_spec.dat", columns={"ra": 0, "dec": 1, "v": 6, "v_err": 7}
    )
    np.testing.assert_array_equal([stars.radius_pc, stars.v_kms], [real("leo_1").radius_pc, real("leo_1").v_kms])
