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
