import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import dsph_explorer as de
from dsph_explorer.state.saving import settings_file

RELEASE_0_1_0 = Path(__file__).with_name("release_0_1_0")


@pytest.mark.parametrize("is_loaded", [False, True])
def test_settings_reopen_with_the_same_numbers(tmp_path, is_loaded):
    explorer = de.Explorer(de.simulate("leo_2", 9) if is_loaded else "leo_2", prior_beta=(-2, 0), method="clip")
    explorer.excluded = explorer.stars.ids[2:3]
    path = explorer.save(tmp_path / "settings.json")
    reopened = de.Explorer.open(path)
    assert reopened.choices == explorer.choices
    assert reopened.fit.to_dict() == explorer.fit.to_dict()
    assert reopened.stars.is_simulated
    with pytest.raises(ValueError, match="already exists"):
        explorer.save(path)
    assert [file.name for file in tmp_path.iterdir()] == ["settings.json"]


def test_spectra_and_other_catalogues_come_back_whole(tmp_path):
    faint, other = de.simulate("segue_1", 1, proper_motions=True), de.simulate("leo_2", 1)
    undated = replace(faint.spectra, mjd=np.where(faint.spectra.star == 0, np.nan, faint.spectra.mjd))
    explorer = de.Explorer(other, star_mass_msun=2e5)
    other_source = explorer.source
    explorer.load(faint := replace(faint, spectra=undated))
    reopened = de.Explorer.open(explorer.save(tmp_path / "settings.json"))
    assert len(reopened.stars.spectra) > len(faint)
    assert reopened.stars.digest == faint.digest
    reopened.source = other_source
    assert (reopened.stars.digest, reopened.star_mass_msun) == (other.digest, 2e5)


def test_opening_a_file_keeps_the_choices_for_other_loaded_stars():
    explorer = de.Explorer(de.simulate("leo_2", 4), star_mass_msun=2e5)
    mine = explorer.source
    explorer.restore(settings_file(de.Explorer("leo_1").snapshot()))
    assert (explorer.source, explorer.star_mass_msun) == ("sim:leo_1", None)
    explorer.source = mine
    assert explorer.star_mass_msun == 2e5


def test_a_version_1_file_opens_with_its_stars():
    explorer = de.Explorer.open(RELEASE_0_1_0 / "own_stars.json")
    assert (len(explorer.stars), explorer.method, explorer.excluded, explorer.beta) == (30, "mixture", ("sim-2",), -0.5)
    assert explorer.stars.provenance.original.colnames == ["Name", "ra", "dec", "v", "v_err"]


def test_a_version_1_file_opens_with_every_choice_and_that_releases_numbers():
    path = RELEASE_0_1_0 / "simulated_stars.json"
    explorer, document = de.Explorer.open(path), json.loads(path.read_text("utf-8"))
    assert explorer.stars.v_kms.tolist() == document["stars"]["columns"]["v_kms"]
    assert explorer.stars.is_simulated
    for name in document["settings"].keys() - {"source", "pinned"}:
        assert json.loads(json.dumps(getattr(explorer, name))) == document["settings"][name], name
    assert explorer.snapshot().at_pin.members.n_members == explorer.members.n_members
    # As release 0.1.0 printed them.
    assert (explorer.members.n_members, explorer.members.sigma_kms) == (182, pytest.approx(7.4187, rel=1e-3))
    assert explorer.halo_model.m300_msun == pytest.approx(8.6216e7, rel=1e-3)
    assert explorer.detection.ln_bayes == pytest.approx(0.02, abs=0.05)


def test_an_edit_to_anything_about_the_stars_fails_the_checksum():
    content = settings_file(de.Explorer(de.simulate("segue_1", proper_motions=True)).snapshot())
    stars = json.loads(content)["stars"]
    places = [(part, name) for part in ("columns", "spectra") for name, values in stars[part].items() if values]
    assert {"p_member", "ids", "metallicity", "pm_ra_masyr", "mjd"} <= {name for _, name in places}
    for part, name in [*places, ("galaxy", "distance_kpc")]:
        document = json.loads(content)
        holder, at = (document["stars"][part], name) if part == "galaxy" else (document["stars"][part][name], 0)
        holder[at] = "edited" if isinstance(holder[at], str) else (holder[at] or 0) + 1
        with pytest.raises(de.InputError, match="checksum"):
            de.Explorer().restore(json.dumps(document).encode())


def test_damaged_settings_give_a_message_and_change_nothing():
    good = settings_file(de.Explorer(de.simulate("leo_2", n_stars=30)).snapshot())
    explorer, document, rng = de.Explorer(cut=1), json.loads(good), np.random.default_rng(0)
    cases = {
        "damaged": good[:500],
        "Upgrade": document | {"version": 99},
        "other JSON": {"format": 1},
        "archive": b"PK\3\4",
        "beta": document | {"settings": {"beta": 7}},
        "nope": document | {"settings": document["settings"] | {"excluded": ["nope"]}},
    }
    for message, content in cases.items():
        with pytest.raises(de.InputError, match=message):
            explorer.restore(content if isinstance(content, bytes) else json.dumps(content).encode())
    assert explorer.choices == {"cut": 1}
    digest = de.simulate("leo_2", n_stars=30).digest
    for _ in range(300):
        mutant = bytearray(good)
        mutant[rng.integers(len(good))] = rng.choice(list(b'019-e"[]{},:x '))
        with suppress(de.InputError):
            explorer.restore(bytes(mutant))
            assert explorer.stars.digest == digest
