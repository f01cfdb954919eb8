"""No result outlives what it depends on, and every interface gets the same one."""

import subprocess
import sys
from dataclasses import dataclass, fields, replace

import numpy as np
import pytest

import dsph_explorer as de
from dsph_explorer.data.catalog import ANNOTATIONS
from dsph_explorer.identity import digest
from dsph_explorer.state import mass, posterior, substructure
from dsph_explorer.state.cache import Cache
from dsph_explorer.state.tasks import TASKS
from dsph_explorer.storage import to_json

RESULTS = {
    "members": lambda snapshot: snapshot.members,
    "profile": lambda snapshot: snapshot.profile(snapshot.as_published),
    "binned fit": lambda snapshot: mass.best_fit(snapshot, "halo"),
    "fit": posterior.star_fit,
    "detection": substructure.detection,
}


def another_value(setting, explorer):
    special = {
        "source": "sim:leo_1",
        "excluded": explorer.stars.ids[explorer.members.is_member][:5],
        "planted": [de.Secondary(0, 0, 60)],
    }
    if setting.name in special or setting.parse:
        return special.get(setting.name, setting.default)
    if setting.options:
        return next(option for option in setting.options if option != explorer.values[setting.name])
    if setting.span is None:
        return not setting.default
    low, high = np.log(setting.span) if setting.log else setting.span
    inside = (np.exp if setting.log else np.array)(low + (high - low) * np.array([0.37, 0.61])).tolist()
    return inside if setting.is_range else inside[0]


def attempt(compute, snapshot):
    try:
        return compute(snapshot)
    except de.InputError as error:
        return error


def test_each_setting_gives_a_new_result_or_provably_the_same():
    explorer = de.Explorer("leo_2", gravity="nfw", anisotropy="constant", method="clip")
    start = explorer.values
    before = {name: compute(explorer.snapshot()) for name, compute in RESULTS.items()}
    keys = {name: task(explorer.snapshot()).inputs for name, task in TASKS.items()}
    recomputed, kept = set(), {name: {} for name in RESULTS}
    for name, setting in explorer.declared.items():
        explorer.update(**{name: (value := another_value(setting, explorer))})
        snapshot = explorer.snapshot()
        for result, compute in RESULTS.items():
            if attempt(compute, snapshot) is before[result]:
                kept[result][name] = value
            else:
                recomputed.add((result, name))
        # A long job repeats or ranks a result, so it must go whenever that does.
        for job, task in TASKS.items():
            if ("fit" if job.startswith("mass") else "detection", name) in recomputed:
                assert getattr(attempt(task, snapshot), "inputs", None) != keys[job], (job, name)
        explorer.update(**start)
    assert {("fit", "window_kms"), ("detection", "shape"), ("members", "excluded")} <= recomputed
    # The proof: with every setting that left a result in place changed at once, an empty cache gives its numbers.
    for result, changes in kept.items():
        explorer.update(**changes)
        afresh = RESULTS[result](replace(explorer.snapshot(), cache=Cache()))
        assert afresh is not before[result]
        assert to_json(afresh.to_dict()) == to_json(before[result].to_dict()), result
        explorer.update(**start)


def test_each_column_of_the_data_changes_every_key():
    stars = de.simulate("segue_1", 1, proper_motions=True)
    blank = np.full(len(stars), 0.5)
    stars = replace(stars, **{f.name: blank for f in fields(stars) if f.metadata and getattr(stars, f.name) is None})
    edits = {
        "galaxy": stars.galaxy.at_distance(50),
        "is_simulated": False,
        "metallicity_kind": "index",
        "spectra": replace(stars.spectra, mjd=stars.spectra.mjd[::-1]),
        "ids": stars.ids[::-1],
        "is_likely_binary": np.arange(len(stars)) % 2 == 0,
        "n_spectra": np.arange(len(stars)) + 1,
    }
    stars = replace(stars, truth=None)
    edited = [
        replace(stars, **{f.name: edits[f.name] if f.name in edits else getattr(stars, f.name) * (1 - 1e-9)})
        for f in fields(stars)
        if f.name not in ANNOTATIONS
    ]
    assert len({de.find_members(each, "all").digest for each in [stars, *edited]}) == 1 + len(edited)
    assert replace(stars, source="renamed.csv").digest == stars.digest


def test_a_digest_tells_values_apart_and_is_the_same_in_another_process():
    different = [None, "None", "1", 1, 1.5, (1,), ((1,),), (1, 2), ((1,), 2), {"a": 1}, {"a": 2}, np.ones(2), de.NFW]
    different += [de.NFW(1, 2), de.NFW(2, 1), de.Burkert(1, 2), np.ones((1, 2)), np.array(["a", "b"]), ("ab", "")]
    assert len(set(map(digest, different))) == len(different)
    assert digest(1, {"a": 0.0, "b": 2}) == digest(np.float32(1), {"b": 2.0, "a": -0.0})
    code = "import dsph_explorer as de, dsph_explorer.identity as i; print(i.digest(de.NFW(1, 2), {'b', 'a'}))"
    elsewhere = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout
    assert elsewhere.strip() == digest(de.NFW(1, 2), {"a", "b"})


def test_a_halo_that_is_defined_again_is_fitted_again():
    def m300_with(power):
        @dataclass(frozen=True)
        class Mine(de.Halo, key="mine"):
            def shape_mass(self, y):
                return (y / (1 + y)) ** power

        explorer = de.Explorer("leo_2", gravity="mine", halo="mine", method="clip")
        return explorer.fit.m300_msun, explorer.halo_model.m300_msun

    assert np.all(np.not_equal(m300_with(2), m300_with(3)))


@pytest.mark.parametrize("choices", [{}, {"star_mass_msun": 4e5}, {"method": "clip"}], ids=str)
def test_the_explorer_gives_the_librarys_numbers(choices):
    explorer = de.Explorer("ursa_minor", **choices)
    members = de.find_members(explorer.stars, **choices)
    assert explorer.members.digest == members.digest
    assert explorer.fit.m300_msun == de.fit_jeans(members).m300_msun
    assert explorer.detection.ln_bayes == de.detect(members).ln_bayes


def test_a_check_with_nautilus_is_dropped_when_the_window_changes(real):
    explorer = de.Explorer(real("sextans"), method="clip")
    key = TASKS["mass_nautilus"](explorer.snapshot()).inputs
    explorer.window_kms = 40
    assert TASKS["mass_nautilus"](explorer.snapshot()).inputs != key


@pytest.mark.parametrize("method", ["caustic", "mixture"])
def test_exclusions_give_one_dispersion_everywhere(real, method):
    stars = real("sextans")
    excluded = stars.ids[de.find_members(stars, method).is_member][:100]
    explorer = de.Explorer(stars, method=method, excluded=excluded)
    assert explorer.members.sigma_kms == de.find_members(stars, method, exclude=excluded).sigma_kms


def test_as_published_is_the_papers_whole_recipe(real):
    explorer = de.Explorer(real("sculptor"), as_published=True)
    assert explorer.members.star_mass_msun == 55e4
    assert explorer.fit.m300_msun == pytest.approx(13.4e6, rel=0.2)
    assert mass.best_fit(explorer.snapshot(), "halo").m300_msun == explorer.fit.m300_msun
