"""Each choice stays with what it is about, and none is lost."""

import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from urllib.parse import parse_qsl

import numpy as np
import pytest

import dsph_explorer as de
from dsph_explorer.state.links import apply_query, to_query


def by_address(explorer):
    other = de.Explorer()
    apply_query(other, dict(parse_qsl(to_query(explorer)[1:])))
    return other


@pytest.mark.parametrize(
    "bad",
    [
        {"betta": 0},
        {"beta": 0, "method": "guess"},
        {"beta": np.nan},
        {"beta": "0"},
        {"prior_beta": 1},
        {"planted": [[1]]},
        {"excluded": ["nope"]},
        {"source": "sim:nope"},
        {"source": "nope"},
        {"source": 3},
        {"page": "nope"},
        {"pinned": [["nope", 1]]},
        {"put_aside": [["sim:draco", "beta", 7]]},
    ],
    ids=str,
)
def test_a_refused_change_changes_nothing(bad):
    explorer = de.Explorer(beta=-1)
    before = explorer.choices
    with pytest.raises(de.InputError):
        explorer.update(**bad)
    assert explorer.choices == before


def test_every_setting_is_documented_and_its_default_is_valid():
    declared = de.Explorer().declared
    assert declared.checked(declared.defaults) == declared.defaults
    assert [name for name, setting in declared.items() if hasattr(de.Explorer, name) and not setting.about] == []
    assert "IDs" in de.Explorer.excluded.__doc__


def test_reset_keeps_the_stars_and_the_exclusions():
    explorer = de.Explorer("mystery", seed=17, beta=-1)
    explorer.excluded = explorer.stars.ids[3:4]
    explorer.reset()
    assert explorer.choices == {"source": "mystery", "seed": 17, "excluded": (explorer.stars.ids[3],)}


def test_reset_never_leaves_an_exclusion_that_names_no_star():
    explorer = de.Explorer("leo_2", foreground_fraction=0.5)
    explorer.excluded = explorer.stars.ids[:2]
    explorer.reset()
    assert explorer.excluded == ()


def test_each_galaxy_keeps_its_own_choices():
    explorer = de.Explorer("fornax", star_mass_msun=1e6)
    explorer.excluded = excluded = (explorer.stars.ids[2000],)
    explorer.source = "sim:leo_2"
    assert (explorer.star_mass_msun, explorer.excluded) == (None, ())
    explorer.source = "sim:fornax"
    assert explorer.choices == {"star_mass_msun": 1e6, "excluded": excluded}


def test_a_small_catalogue_leaves_the_next_galaxy_as_it_was():
    explorer = de.Explorer("fornax")
    before = explorer.choices
    explorer.load(de.simulate("leo_2", n_stars=149))
    explorer.source = "sim:fornax"
    assert explorer.choices == before


def test_address_file_and_reset_cover_the_choices_for_other_galaxies(tmp_path):
    explorer = de.Explorer("sculptor", star_mass_msun=2e5)
    explorer.source = "sim:fornax"
    for other in (by_address(explorer), de.Explorer.open(explorer.save(tmp_path / "settings.json"))):
        assert other.snapshot().of_source("sim:sculptor").star_mass_msun == 2e5
    explorer.reset()
    assert explorer.snapshot().of_source("sim:sculptor").star_mass_msun is None


@pytest.mark.parametrize("redrawn", [{"foreground_fraction": 0.5}, {"unbound_fraction": 0.3}, {"seed": 2}], ids=str)
def test_a_choice_of_star_never_lands_on_another(redrawn):
    explorer = de.Explorer("leo_2")
    explorer.excluded, explorer.selected = explorer.stars.ids[:1], [5]
    excluded, before = explorer.excluded, {name: explorer.values[name] for name in redrawn}
    explorer.update(**redrawn)
    assert explorer.excluded == explorer.selected == ()
    explorer.update(**before)
    assert explorer.excluded == excluded


def test_a_mystery_hides_its_truth_until_that_seed_is_revealed():
    explorer = de.Explorer("mystery", seed=7)
    assert explorer.stars.truth is explorer.stars.p_member is explorer.stars.galaxy.sigma_kms is None
    assert "simulated" in explorer.stars.label
    explorer.reveal = True
    explorer.pin()
    assert explorer.members.stars.truth is not None
    assert de.Explorer("mystery", seed=7).members.stars.truth is None
    explorer.source = "sim:fornax"
    explorer.seed = 8
    explorer.source = "mystery"
    assert explorer.stars.truth is explorer.pinned is None


def test_a_link_restores_every_setting():
    stars = replace(de.simulate("leo_2", n_stars=20), ids=["a&b=c", *"ABCDEFGHIJKLMNOPQRS"])
    explorer = de.Explorer(stars, beta=-0.5, cut=1, search_x_pc=(-100, 300), excluded=["a&b=c"], dark=True, halo="nfw")
    explorer.planted = [de.Secondary(10, 20)]
    explorer.pin()
    other = by_address(explorer)
    assert other.choices == explorer.choices
    assert other.load(stars) == ()
    assert other.choices == explorer.choices


def test_a_damaged_address_gives_what_is_sound_and_names_the_rest():
    explorer = de.Explorer()
    with pytest.raises(de.InputError, match=r"source cannot be.*page cannot be.*'nope'"):
        apply_query(explorer, {"source": "sim:nope", "page": "nope", "excluded": '["nope"]', "cut": "1"})
    assert explorer.choices == {"cut": 1}


def test_reading_a_table_again_keeps_its_choices_with_the_same_stars():
    stars = replace(de.simulate("leo_2", n_stars=50), ids=np.array([]), source="mine.csv")
    explorer = de.Explorer(stars, excluded=["1", "10"], star_mass_msun=1e5)
    without_first = replace(stars.select(np.arange(1, 50)), ids=np.array([]))
    assert explorer.load(without_first) == ("1",)
    assert (explorer.excluded, explorer.star_mass_msun) == (("9",), 1e5)
    explorer.load(replace(without_first, galaxy=replace(stars.galaxy, name="Renamed")))
    assert explorer.excluded == ("9",)


def test_other_stars_under_one_name_start_afresh():
    first, second = (replace(de.simulate("leo_2", seed), ids=np.array([]), source="") for seed in (1, 2))
    explorer = de.Explorer(first, excluded=["1"], star_mass_msun=1e5)
    explorer.load(second)
    assert (explorer.excluded, explorer.star_mass_msun) == ((), None)


def test_no_write_is_lost_between_threads():
    def write(name):
        for value in range(1, 2001):
            explorer.update(**{name: value})
            assert explorer.values[name] == value

    explorer, interval_s = de.Explorer(), sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(write, ["n_mocks", "sampler_seed"]))
    finally:
        sys.setswitchinterval(interval_s)
    assert explorer.choices == {"n_mocks": 2000, "sampler_seed": 2000}


def test_a_listener_hears_each_change_once_until_it_stops_watching():
    explorer, heard = de.Explorer(), []

    def listener():
        heard.append(explorer.cut)

    explorer.watch(listener)
    explorer.cut = 1
    explorer.cut = 1
    explorer.reset()
    explorer.unwatch(listener)
    explorer.cut = 1
    assert heard == [1, 2]


def test_a_snapshot_is_frozen():
    explorer = de.Explorer(cut=1)
    snapshot = explorer.snapshot()
    explorer.cut = 2
    with pytest.raises(AttributeError):
        snapshot.cut = 2
    assert snapshot.cut == 1


def test_no_setting_can_name_a_file(tmp_path):
    (tmp_path / "secret.ecsv").write_text("secret")
    for source in (f"{tmp_path}/secret.ecsv", *(f"{kind}:{tmp_path}/secret.ecsv" for kind in ("real", "sim", "own"))):
        with pytest.raises(de.InputError, match=r"Unknown|not loaded"):
            len(de.Explorer(source=source).stars)
