import json
import threading
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import parse_qsl

import numpy as np
import pytest

import dsph_explorer as de
from dsph_explorer.models.gravity import GRAVITIES
from dsph_explorer.plots.chart import Chart, Table
from dsph_explorer.state.links import apply_query, to_query
from dsph_explorer.state.saving import settings_file
from dsph_explorer.views.frames import make_frame
from dsph_explorer.views.index import VIEWS, all_pages

PAGES = all_pages()


def test_settings_drive_the_same_functions_as_a_script():
    stars = de.simulate("leo_1", 2)
    explorer = de.Explorer(stars, star_mass_msun=4e5, prior_beta=(-1, 0.5), gravity="nfw")
    members = de.find_members(stars, star_mass_msun=4e5)
    assert explorer.fit.m300_msun == de.fit_jeans(members, "nfw", priors={"beta": (-1, 0.5)}).m300_msun
    assert explorer.detection.ln_bayes == de.detect(stars).ln_bayes
    before = explorer.members
    explorer.beta = -1
    assert explorer.members is before
    explorer.jump_to_best_fit()
    assert explorer.halo_model.m300_msun == pytest.approx(de.fit_jeans(members, binned=True).m300_msun, rel=2e-3)


def test_a_refused_change_changes_nothing():
    explorer = de.Explorer(beta=-1)
    for bad in (
        {"betta": 0},
        {"beta": 0, "method": "guess"},
        {"beta": np.nan},
        {"beta": "0"},
        {"prior_beta": 1},
        {"planted": [[1]]},
    ):
        with pytest.raises(de.InputError):
            explorer.update(**bad)
    assert explorer.choices == {"beta": -1}


def test_reset_keeps_the_stars_and_the_exclusions():
    explorer = de.Explorer("mystery", seed=17, excluded=["sim-4"], beta=-1)
    explorer.reset()
    assert explorer.choices == {"source": "mystery", "seed": 17, "excluded": ("sim-4",)}


def test_real_stars_count_as_simulated_once_an_object_is_planted():
    explorer = de.Explorer(replace(de.simulate("leo_2"), truth=None, is_simulated=False))
    assert "simulated" not in VIEWS["statistics"].draw(explorer.snapshot()).title
    explorer.plant_at(0, 0)
    for content in make_frame(PAGES["substructure"], explorer.snapshot()).contents.values():
        assert "simulated" in content.title


def test_each_galaxy_keeps_its_own_choices():
    explorer = de.Explorer("fornax", star_mass_msun=1e6, excluded=["sim-2000"])
    explorer.source = "sim:leo_2"
    assert (explorer.star_mass_msun, explorer.excluded) == (None, ())
    explorer.source = "sim:fornax"
    assert (explorer.star_mass_msun, explorer.excluded) == (1e6, ("sim-2000",))


def test_a_link_restores_every_setting():
    explorer = de.Explorer(
        "ursa_minor", beta=-0.5, cut=1, search_x_pc=(-100, 300), excluded=["sim-1", "sim-7"], dark=True, halo="nfw"
    )
    explorer.planted = [de.Secondary(10, 20)]
    explorer.pin()
    other = de.Explorer()
    apply_query(other, dict(parse_qsl(to_query(explorer)[1:])))
    assert other.choices == explorer.choices


def test_a_mystery_hides_its_truth_until_revealed():
    explorer = de.Explorer("mystery", seed=7)
    assert explorer.stars.truth is explorer.stars.p_member is explorer.stars.galaxy.sigma_kms is None
    assert "simulated" in explorer.stars.label
    explorer.reveal = True
    assert explorer.fit.m300_msun == pytest.approx(explorer.stars.truth.model.m300_msun, rel=0.6)
    explorer.seed = 8
    assert explorer.stars.truth is None


def test_a_model_defined_later_gets_its_controls(monkeypatch):
    monkeypatch.setitem(GRAVITIES, "mine", None)

    @dataclass(frozen=True)
    class Mine(de.Halo, key="mine"):
        power: float = de.parameter("Power", "", (2, 3), default=2.5, log=False)

        def shape_mass(self, y):
            return (y / (1 + y)) ** self.power

    now, pages = de.Explorer("leo_2", halo="mine", gravity="mine").snapshot(), all_pages()
    assert "power" in make_frame(pages["mass"], now).controls
    assert "prior_power" in make_frame(pages["posterior"], now).controls


@pytest.mark.parametrize("page", PAGES)
def test_every_page_draws_and_says_that_it_is_simulated(page):
    explorer = de.Explorer("ursa_minor", reveal=True)
    explorer.pin()
    frame = make_frame(PAGES[page], explorer.snapshot())
    assert not frame.errors
    for name, content in frame.contents.items():
        assert isinstance(content, Chart | Table)
        assert "imulated" in repr(content) or name == "dropped"
        assert VIEWS[name].about


@pytest.mark.parametrize("page", [page for page in PAGES if page not in ("data", "compare", "search_corner")])
def test_hostile_values_give_a_picture_or_a_message(page):
    explorer, rng = de.Explorer("leo_2"), np.random.default_rng(0)
    names = [name for name in PAGES[page].controls if name in explorer.declared]
    for _ in range(12):
        explorer.reset()
        for name in rng.choice(names, 3, replace=False):
            setting = explorer.declared[name]
            if setting.span:
                ends = rng.choice([*setting.span, *(setting.valid or setting.span)], 2).tolist()
                explorer.update(**{name: ends if setting.is_range else ends[0]})
            else:
                explorer.update(**{name: rng.choice(list(setting.options or [True])).item()})
        frame = make_frame(PAGES[page], explorer.snapshot())
        assert not [error for error in frame.errors if "went wrong" in error], explorer
        assert not [
            table for table in frame.contents.values() if isinstance(table, Table) and "nan'" in repr(table.rows)
        ], explorer


@pytest.mark.parametrize("is_own", [False, True])
def test_settings_reopen_with_the_same_numbers(tmp_path, is_own):
    stars = de.simulate("leo_2", 9) if is_own else "leo_2"
    explorer = de.Explorer(stars, excluded=["sim-3"], prior_beta=(-2, 0), method="clip")
    path = explorer.save(tmp_path / "settings.json")
    reopened = de.Explorer.open(path)
    assert reopened.fit.to_dict() == explorer.fit.to_dict()
    assert reopened.stars.is_simulated
    with pytest.raises(ValueError, match="already exists"):
        explorer.save(path)
    assert [file.name for file in tmp_path.iterdir()] == ["settings.json"]


def test_a_version_1_settings_file_opens_whole():
    explorer = de.Explorer.open(Path(__file__).with_name("settings_v1.json"))
    assert (len(explorer.stars), explorer.method, explorer.excluded, explorer.beta) == (30, "mixture", ("sim-2",), -0.5)
    assert explorer.stars.provenance.original.colnames == ["Name", "ra", "dec", "v", "v_err"]


def test_damaged_settings_give_a_message_and_change_nothing():
    good = settings_file(de.Explorer(de.simulate("leo_2", n_stars=30)).snapshot())
    explorer, document, rng = de.Explorer(beta=-1), json.loads(good), np.random.default_rng(0)
    edited = json.loads(good)
    edited["stars"]["columns"]["v_kms"][0] += 1
    cases = {
        "damaged": good[:500],
        "Upgrade": document | {"version": 99},
        "checksum": edited,
        "other JSON": {"format": 1},
        "archive": b"PK\3\4",
    }
    for message, content in (cases | {"beta": document | {"settings": {"beta": 7}}}).items():
        with pytest.raises(ValueError, match=message):
            explorer.restore(content if isinstance(content, bytes) else json.dumps(content).encode())
    assert explorer.choices == {"beta": -1}
    for _ in range(300):
        mutant = bytearray(good)
        mutant[rng.integers(len(good))] = rng.choice(list(b'019-e"[]{},:x '))
        with suppress(de.InputError):
            explorer.restore(bytes(mutant))


def test_no_setting_can_name_a_file(tmp_path):
    (tmp_path / "secret.ecsv").write_text("secret")
    for source in (str(tmp_path / "secret.ecsv"), f"real:{tmp_path}/secret", f"sim:{tmp_path}/secret.ecsv"):
        with pytest.raises(ValueError, match="Unknown (source|galaxy)"):
            len(de.Explorer(source=source).stars)


def test_long_jobs_queue_report_stop_and_go_stale():
    first, second = de.Explorer("leo_2", n_mocks=20_000), de.Explorer("leo_2", n_mocks=20)
    has_reported = threading.Event()
    endless = first.start("null")
    first.watch(lambda: endless.result and has_reported.set())
    assert has_reported.wait(120)
    short = second.start("null")
    assert not short.has_ended.wait(0.5)
    assert short.status == "waiting its turn"
    first.close()
    assert short.has_ended.wait(120)
    assert (endless.status, short.status) == ("stopped", "done")
    assert np.array_equal(short.result.ln_bayes, de.calibrate(second.stars, n_mocks=20).ln_bayes)
    second.cut = 1
    assert "other settings" in VIEWS["confidence"].draw(second.snapshot()).remarks[-1]


def test_ipywidgets_and_python_share_one_state():
    explorer = de.Explorer("leo_2")
    mass, beta, prior, halo, message = de.controls("star_mass_msun beta prior_beta halo", explorer).children
    mass.children[0].value, halo.children[0].value, prior.children[1].value = 40, "nfw", "-1 to 0,5"
    assert explorer.choices == {"source": "sim:leo_2", "star_mass_msun": 1e5, "halo": "nfw", "prior_beta": (-1, 0.5)}
    explorer.beta = -7  # beyond the slider, which must not clamp the setting
    assert (beta.children[0].value, beta.children[1].value, explorer.beta) == (0, "-7", -7)
    beta.children[1].value = "<b>"
    assert "&lt;b&gt;" in message.value
