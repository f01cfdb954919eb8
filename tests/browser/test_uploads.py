"""Bringing one's own tables in on the Data page."""

import json
import zipfile

import numpy as np
from astropy.table import Table

import dsph_explorer as de
from dsph_explorer.cli import main


def write_table(path, galaxy, seed=4, **changes):
    stars = de.simulate(galaxy, seed)
    columns = {"id": stars.ids, "ra": stars.ra_deg, "dec": stars.dec_deg, "v": stars.v_kms, "v_err": stars.v_err_kms}
    Table({name: column for name, column in (columns | changes).items() if column is not None}).write(path)
    return stars


def test_mend_columns_hover_download_and_reopen(open_tab, url, tmp_path):
    stars, markup = de.simulate("leo_1", 4), "<img src=x onerror=alert(1)>"
    names = [f"{markup}{k}" for k in range(len(stars))]
    write_table(tmp_path / "mine.csv", "leo_1", id=names, v=None, pace=stars.v_kms)
    (tmp_path / "damaged.json").write_text('{"format": ')
    tab = open_tab(url, "Data")
    tab.upload(tmp_path / "mine.csv")
    tab.text("banner", "No column was recognised for: Velocity")
    assert "Fornax" in tab.text("catalogue")
    tab.element("column v", "select").select_option("pace")
    tab.text("catalogue", "Leo I")
    tab.page.get_by_text(names[0], exact=True).wait_for()
    tab.upload(tmp_path / "damaged.json")
    tab.text("banner", "damaged")

    tab.go("Members")
    shades = tab.changes("sky", "stars", "shade", lambda: tab.type("star_mass_msun typed", "2e4"))
    tab.page.mouse.move(*tab.pixel("sky", stars.offsets_pc[0][0], stars.offsets_pc[1][0]), steps=3)
    tab.page.get_by_text(markup).locator("visible=true").first.wait_for()
    assert tab.page.locator("img").count() == 0
    archive = zipfile.ZipFile(tab.download(lambda: tab.click("Download"), tmp_path / "analysis.zip"))
    results = json.loads(archive.read("results.json"))
    assert results["members"]["n_members"] == shades.count(1)
    main(["run", str(tmp_path / "analysis.zip"), "--output", str(tmp_path / "rerun.json")])
    assert json.loads((tmp_path / "rerun.json").read_text()) == results

    later = open_tab(url, "Data")
    later.upload(tmp_path / "analysis.zip")
    later.text("catalogue", "Leo I")
    later.go("Members")
    assert later.column("sky", "stars", "shade") == shades


def test_enter_applies_a_box_and_a_second_table_starts_afresh(open_tab, url, tmp_path):
    write_table(tmp_path / "first.csv", "leo_1")
    sculptor = write_table(tmp_path / "second.csv", "sculptor").galaxy
    tab = open_tab(url, "Data")
    tab.type("name", "My Leo")  # before the upload, so it is meant for it
    tab.upload(tmp_path / "first.csv")
    tab.text("catalogue", "My Leo")
    tab.type("distance_kpc", "250")
    tab.text("catalogue", "250 kpc")
    tab.upload(tmp_path / "second.csv")
    words = tab.text("catalogue", "second.csv")
    assert "Sculptor" in words and f"{sculptor.distance_kpc:g} kpc" in words and "My Leo" not in words
    assert tab.value("name") == tab.value("distance_kpc") == ""


def test_exclusions_outlive_reading_again_and_a_reload(open_tab, url, tmp_path):
    stars = write_table(tmp_path / "mine.csv", "leo_1")
    tab = open_tab(url, "Data")
    tab.upload(tmp_path / "mine.csv")
    tab.text("catalogue", "mine.csv")
    tab.go("Members")
    tab.type("find", stars.ids[7])
    tab.changes("sky", "stars", "shade", lambda: tab.click("Exclude selected"))
    tab.go("Data")
    tab.type("error_floor_kms", "1,5")
    tab.type("name", "Another name")
    tab.text("catalogue", "Another name")
    tab.go("Members")
    tab.settle()
    shades = tab.column("sky", "stars", "shade")
    assert np.flatnonzero(np.equal(shades, 3)).tolist() == [7]
    tab.until("() => location.search.includes('Another') && !location.search.includes('page=data')")
    tab.page.reload()
    assert tab.column("sky", "stars", "shade") == shades
    open_tab(tab.page.url).text("banner", "not loaded")  # the address alone gives nobody the table


def test_several_tables_at_once_and_a_bad_one_spoils_no_other(open_tab, url, tmp_path):
    write_table(tmp_path / "a.csv", "leo_1")
    (tmp_path / "b.csv").write_text("no,stars\n1,2\n")
    write_table(tmp_path / "c.csv", "draco")
    tab = open_tab(url, "Data")
    tab.upload(*sorted(tmp_path.glob("*.csv")))
    assert "b.csv" in tab.text("banner", "2 of 3 files were read")
    offered = tab.element("source", "select").inner_text()
    assert "a.csv" in offered and "c.csv" in offered


def test_an_upload_past_the_limit_is_refused_without_being_sent(open_tab, url, tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(201_000_000)
    tab = open_tab(url, "Data")
    tab.upload(tmp_path / "huge.csv")
    tab.text("banner", "the limit is 200 MB")
