"""`fetch` through astroquery, against a stand-in for VizieR on loopback."""

import io
import ssl
import threading
import time
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
import trustme
from astropy.io.votable.tree import Resource, TableElement, VOTableFile
from astropy.table import Table

import dsph_explorer as de
from dsph_explorer.cli import main
from dsph_explorer.data import download


def votable(*tables):
    document = VOTableFile()
    document.resources.append(Resource())
    for number, table in enumerate(tables):
        element = TableElement.from_table(document, table)
        element.name = element.ID = f"table{number}"
        document.resources[0].tables.append(element)
    content = io.BytesIO()
    document.to_xml(content)
    return content.getvalue()


@pytest.fixture
def vizier(tmp_path, monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.requests.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
            time.sleep(server.delay_s)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(server.reply)

        def log_message(self, *_):
            pass

    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    server.requests, server.delay_s, server.reply, server.cache = [], 0, b"", tmp_path / "cache"
    server.handle_error = lambda *_: None
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "authority.pem"))
    monkeypatch.setenv("DSPH_EXPLORER_VIZIER", f"127.0.0.1:{server.server_port}")
    monkeypatch.setenv("DSPH_EXPLORER_CACHE", str(server.cache))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture(scope="module")
def walker(shared):
    return votable(
        *(Table.read(shared / f"data/vizier/{name}.csv", format="ascii.ecsv") for name in ("stars", "tables"))
    )


def leo_2(count=471):
    stars = de.simulate("leo_2", 1, n_stars=count)
    return votable(
        Table({"RAJ2000": stars.ra_deg, "DEJ2000": stars.dec_deg, "RVel": stars.v_kms, "e_RVel": stars.v_err_kms})
    )


@pytest.mark.parametrize("key", ["carina", "fornax", "sculptor", "sextans"])
def test_walker_catalogues_and_their_mixture_members(vizier, walker, real, key):
    vizier.reply = walker
    stars, expected = de.fetch(key), real(key)
    assert stars.ids.tolist() == expected.ids.tolist()
    for name in ("v_kms", "v_err_kms", "p_member"):
        assert np.array_equal(getattr(stars, name), getattr(expected, name))
    np.testing.assert_allclose([stars.ra_deg, stars.dec_deg], [expected.ra_deg, expected.dec_deg], atol=1e-6, rtol=0)
    assert len(stars.spectra) == stars.n_spectra.sum() > len(stars)
    assert 52_000 < stars.spectra.mjd.min() < stars.spectra.mjd.max() < 55_000
    assert stars.metallicity_kind == "index"
    assert np.nanmedian(stars.magnitude) == pytest.approx(19.5, abs=1)
    members = de.find_members(replace(stars, p_member=None), "mixture")
    assert (members.is_member == (expected.p_member > 0.5)).mean() >= 0.97


def test_one_download_of_every_row_then_the_cache(vizier):
    vizier.reply, reports = leo_2(), []
    assert de.example("leo_2").is_simulated
    first = de.fetch("leo_2", on_progress=reports.append)
    assert de.fetch("leo_2").digest == de.example("leo_2").digest == first.digest
    assert len(vizier.requests) == 1
    assert "-out.max=unlimited" in vizier.requests[0]
    assert "Spencer" in first.citation
    assert reports


@pytest.mark.parametrize("fault", ["cut short", "fifty rows", "not a table", "slow", "offline"])
def test_a_broken_download_leaves_nothing(vizier, fault):
    vizier.reply = {"cut short": leo_2()[:20_000], "fifty rows": leo_2(50)}.get(fault, b"<html>Busy</html>")
    vizier.delay_s = 1 if fault == "slow" else 0
    if fault == "offline":
        vizier.shutdown()
        vizier.server_close()
    with pytest.raises(ValueError, match="offline" if fault in ("slow", "offline") else "Nothing was kept"):
        de.fetch("leo_2", timeout_s=0.5)
    assert not list(vizier.cache.rglob("*.*"))


def documented(key, count, **names):
    stars = de.simulate(key, 1, n_stars=count)
    known = {"ra": stars.ra_deg, "dec": stars.dec_deg, "v": stars.v_kms, "v_err": stars.v_err_kms}
    known |= {"member": stars.p_member, "flag": np.where(stars.p_member > 0.5, "Y", "N"), "id": stars.ids}
    known["mjd"] = np.full(count, 56000.5)
    return stars, Table({name: known[role] for role, name in ({"ra": "RAJ2000", "dec": "DEJ2000"} | names).items()})


@pytest.mark.parametrize(
    ("key", "names"),
    {
        "ursa_minor": {"id": "ID", "mjd": "MJD", "v": "vLOS", "v_err": "e_vLOS", "member": "PdSph"},
        "draco": {"v": "vlos", "v_err": "e_vlos"},
        "leo_2": {"v": "RVel", "v_err": "e_RVel", "flag": "Mm"},
    }.items(),
)
def test_each_offered_table_reads_with_its_documented_columns(vizier, key, names):
    made, table = documented(key, download.PUBLICATIONS[key].fewest_rows, **names)
    vizier.reply = votable(table)
    stars = de.fetch(galaxy=key)
    assert set(stars.provenance.columns.values()) == set(table.colnames)
    assert np.isin(made.v_kms, stars.v_kms).mean() > 0.99


def test_leo_1_is_not_offered_and_says_what_it_lacks(vizier):
    vizier.reply = votable(documented("leo_1", 400, v="HV")[1])
    assert "leo_1" not in download.OFFERED
    with pytest.raises(de.InputError, match=r"Velocity error.*Nothing was kept"):
        de.fetch("Leo I")
    assert not list(vizier.cache.rglob("*.*"))


def test_any_table_by_its_number(vizier, tmp_path, capsys):
    made, table = documented("reticulum_2", 40, v="Vlos", v_err="e_Vlos")
    vizier.reply = votable(Table({"Field": [1, 2]}), table)
    stars = de.fetch("J/A+A/1/2")
    assert (stars.galaxy.key, stars.source) == ("reticulum_2", "VizieR J/A+A/1/2")
    assert np.array_equal(stars.v_kms, made.v_kms)
    assert "Not read: table=0" in str(stars)
    assert de.fetch("J/A+A/1/2", distance_kpc=60).galaxy.distance_kpc == 60
    main(["fetch", "J/A+A/1/2", "--save", str(tmp_path / "stars.vot")])
    assert de.read_catalog(tmp_path / "stars.vot").digest == stars.digest
    assert len(vizier.requests) == 1
    assert "-source=J/A+A/1/2" in vizier.requests[0]


@pytest.mark.parametrize(
    ("number", "reply", "message"),
    [
        ("J/ApJ/1/2", votable(), "has no table"),
        ("J/ApJ/1/2", leo_2()[:20_000], "broken"),
        ("J/../../x", b"", "not the number"),
        ("J/ApJ/1\n-out.max=1", b"", "not the number"),
        ("grus_2", b"", "VizieR number"),
    ],
    ids=["unknown", "cut short", "a path", "two lines", "no table on record"],
)
def test_a_wrong_number_or_reply_leaves_nothing(vizier, number, reply, message):
    vizier.reply = reply
    with pytest.raises(de.InputError, match=message):
        de.fetch(number)
    assert not list(vizier.cache.rglob("*.*"))
