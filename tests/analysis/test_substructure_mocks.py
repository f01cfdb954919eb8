import json
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import kstest

import dsph_explorer as de
from dsph_explorer.analysis.substructure.mocks import Mocks
from dsph_explorer.analysis.substructure.recipe import PACE_RECIPE
from dsph_explorer.analysis.substructure.spec import SearchSpec
from dsph_explorer.cli import main

COLD = de.Secondary(100, -20, 150, 0, 1.5, 0.9)
FIXTURES = Path(__file__).parent / "fixtures"


def ursa_minor(seed=0, objects=(), count=212, **options):
    options = {"foreground_fraction": 0, "unbound_fraction": 0} | options
    return de.simulate("ursa_minor", seed, n_stars=count, objects=objects, **options)


def test_mocks_depend_on_the_seed_and_not_on_the_workers():
    stars = ursa_minor(1, [COLD])
    runs = [de.calibrate(stars, 1, "scrambled", 30, executor=ThreadPoolExecutor(workers)) for workers in (1, 3)]
    assert np.array_equal(runs[0].ln_bayes, runs[1].ln_bayes)
    assert not np.array_equal(runs[0].ln_bayes, de.calibrate(stars, 1, "scrambled", 30, seed=1).ln_bayes)
    assert runs[0].confidence("ln_bayes") == runs[0].confidence("dic") == 30 / 31
    assert abs(np.median(runs[0].ln_bayes)) < 0.2


def test_an_interrupted_campaign_resumes_and_a_foreign_checkpoint_is_refused(tmp_path):
    stars, path, reports = ursa_minor(), tmp_path / "mocks.jsonl", []

    def interrupt(progress):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        de.calibrate(stars, n_mocks=50, checkpoint=path, on_progress=interrupt)
    with path.open("a") as file:
        file.write('{"40": [0.1, ')
    resumed = de.calibrate(stars, n_mocks=50, checkpoint=path, on_progress=reports.append)
    assert len(reports) == 4
    assert np.array_equal(resumed.ln_bayes, de.calibrate(stars, n_mocks=50).ln_bayes)
    kept = path.read_bytes()
    for other in (
        {"stars": ursa_minor(1)},
        {"stars": stars, "cut": 1},
        {"stars": stars, "seed": 1},
        {"stars": stars, "kind": "scrambled"},
        {"stars": stars, "shape": "king"},
        {"stars": stars, "perspective": True},
        {"stars": stars, "as_published": True},
    ):
        with pytest.raises(ValueError, match="other data"):
            de.calibrate(n_mocks=50, checkpoint=path, **other)
    assert path.read_bytes() == kept


def test_a_dask_cluster_survives_losing_a_worker():
    distributed = pytest.importorskip("distributed")
    import psutil

    stars = ursa_minor()
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        victims = [psutil.Process(next(iter(cluster.workers.values())).pid)]

        def kill_one(progress):
            while victims:
                victims.pop().kill()

        spread = de.calibrate(stars, n_mocks=120, executor=client.get_executor(pure=False), on_progress=kill_one)
    assert not victims
    assert np.array_equal(spread.ln_bayes, de.calibrate(stars, n_mocks=120).ln_bayes)


def test_injections_are_found_where_the_stars_are():
    stars = ursa_minor(count=300)
    assert de.injection_test(stars, replace(COLD, shape="king", radius_pc=400), 1, 10).is_found.mean() > 0.6
    found = de.sensitivity_map(stars, COLD, 1, 4, cells=(3, 3)).found_fraction
    assert found[1, 1] == 1
    assert found[::2, ::2].mean() < 0.2


@pytest.mark.parametrize("options", [{}, {"shape": "king"}, {"perspective": True}, {"as_published": True}], ids=str)
def test_mocks_rank_the_search_that_is_shown(options):
    stars = ursa_minor(1, [COLD], gradient_kms_kpc=8)
    shown, ranked = de.detect(stars, **options), de.calibrate(stars, n_mocks=2, **options)
    assert shown.ln_bayes > 2.5
    assert ranked.spec.search == shown.spec
    assert ranked.observed["ln_bayes"] == shown.ln_bayes
    assert de.injection_test(stars, COLD, n_mocks=1, **options).spec.search == shown.spec


def test_a_detection_that_the_quick_search_of_mocks_can_miss_is_ranked_as_found():
    stars = SearchSpec().stars(de.simulate("ursa_minor", 104))
    for seed in range(3):
        ranked = de.calibrate(stars, 1, n_mocks=1, seed=seed)
        assert ranked.observed["ln_bayes"] == de.detect(stars, 1, seed).ln_bayes > 4


@pytest.mark.parametrize("kind", ["null", "scrambled"])
def test_mocks_keep_the_gradient_and_the_foreground_but_not_the_object(kind):
    stars = ursa_minor(2, [COLD], 900, gradient_kms_kpc=15, foreground_fraction=0.4)
    search = SearchSpec()
    mocks = Mocks(search, search.model(stars), kind)
    searched, drawn = mocks.model.stars, np.array([mocks.catalogue(index).v_kms for index in range(150)])
    members = (np.hypot(searched.x_pc, 2 * searched.y_pc) < 700) & searched.is_member
    slope = np.polyfit(searched.x_pc[members] / 1000, np.median(drawn, axis=0)[members], 1)[0]
    assert 8 < slope == pytest.approx(np.polyfit(searched.x_pc[members] / 1000, searched.v_kms[members], 1)[0], rel=0.3)
    far_share = [np.mean(np.abs(v_kms + 247) > 50) for v_kms in (drawn, searched.v_kms)]
    assert far_share[0] == pytest.approx(far_share[1], rel=0.3)
    # Scrambling spreads the object's cold stars over the field, where one mock in twenty gathers some by chance.
    ln_bayes = np.sort([mocks(index)[3] for index in range(20)])
    assert ln_bayes[-1 if kind == "null" else -3] < 2.5
    assert 3 * ln_bayes[-1] < mocks.observed()["ln_bayes"]


def test_confidence_levels_without_an_object_are_uniform():
    galaxies = (ursa_minor(seed, count=120, gradient_kms_kpc=12, halo="core") for seed in range(40))
    levels = [de.calibrate(stars, n_mocks=19).confidence("ln_bayes") for stars in galaxies]
    assert kstest(levels + np.random.default_rng(0).random(40) / 20, "uniform").pvalue > 0.01


@pytest.mark.parametrize(
    ("count", "beaten", "text"),
    [(2000, 2000, ">99.95%"), (1000, 1000, ">99.9%"), (200, 200, ">99.5%"), (1, 1, ">50%"), (2000, 1999, "99.90%"),
     (20, 19, "90%"), (100, 0, "0%"), (20_000, 20_000, ">99.995%")],
)  # fmt: skip
def test_a_confidence_claims_no_more_than_its_mocks_show(count, beaten, text):
    done = de.calibrate(ursa_minor(), n_mocks=1)
    done = replace(done, ln_bayes=np.arange(count) + 0.5, observed={"ln_bayes": beaten})
    assert done.confidence_text("ln_bayes") == text
    assert done.confidence("ln_bayes") == beaten / (count + 1)


def spiral(galaxy):
    """The stars from which release 0.1.0 wrote the fixtures."""
    known, i = de.GALAXIES[galaxy], np.arange(60)
    radius = 0.3 * np.sqrt((i + 0.5) / 60)
    return de.Catalog(
        np.round(known.ra_deg + 2 * radius * np.cos(2.4 * i), 5),
        np.round(known.dec_deg + 0.5 * radius * np.sin(2.4 * i), 5),
        np.round(known.v_sys_kms + 9 * np.sin(1.7 * i * i) + 6 * np.cos(5.0 * i), 2),
        np.round(2 + np.sin(i), 2),
        known,
    )


def stored_ln_bayes(path):
    return [row[3] for row in json.loads(path.read_text().splitlines()[1]).values()]


@pytest.mark.parametrize(
    ("galaxy", "released_kms"), [("ursa_minor", [-254.0983, -241.3762]), ("draco", [-300.1981, -287.4763])]
)
def test_a_checkpoint_of_the_first_release_resumes_whole(galaxy, released_kms, tmp_path):
    path, stars = Path(shutil.copy(FIXTURES / f"mocks_0.1.0_{galaxy}.jsonl", tmp_path)), spiral(galaxy)
    stored, kept = stored_ln_bayes(path), path.read_bytes()
    with pytest.raises(de.InputError, match="as_published=True"):
        de.calibrate(stars, n_mocks=15, checkpoint=path)
    with pytest.raises(de.InputError, match="other data"):
        de.calibrate(stars, n_mocks=15, seed=1, checkpoint=path, as_published=True)
    assert path.read_bytes() == kept
    for _ in range(2):
        resumed = de.calibrate(stars, n_mocks=15, checkpoint=path, as_published=True)
        assert resumed.ln_bayes[:10].tolist() == stored
        assert list(json.loads(path.read_bytes().removeprefix(kept))) == ["10", "11", "12", "13", "14"]
    # Today's mocks have the velocities that the release drew, and its ln B to the error of integrating a mock.
    search = SearchSpec(recipe=PACE_RECIPE)
    assert Mocks(search, search.model(stars)).catalogue(1).v_kms[[0, -1]] == pytest.approx(released_kms, abs=1e-3)
    assert de.calibrate(stars, n_mocks=10, as_published=True).ln_bayes == pytest.approx(stored, abs=0.1)


def test_so_does_one_of_injections(tmp_path):
    path = Path(shutil.copy(FIXTURES / "injections_0.1.0_draco.jsonl", tmp_path))
    done = de.injection_test(spiral("draco"), de.Secondary(50, 0, 200), n_mocks=4, checkpoint=path, as_published=True)
    assert done.statistics["ln_bayes"][:3].tolist() == stored_ln_bayes(path)


def test_an_unreachable_scheduler_is_found_before_any_work(monkeypatch, capsys):
    pytest.importorskip("distributed")
    monkeypatch.setattr("dsph_explorer.analysis.campaign.CONNECT_TIMEOUT_S", 0.3)
    monkeypatch.setattr(SearchSpec, "model", lambda *_: pytest.fail("The search began."))
    with socket.socket() as ours:  # bound but not listening, so that it refuses
        ours.bind(("127.0.0.1", 0))
        with pytest.raises(SystemExit) as stopped:
            main(["detect", "sim:draco", "--mocks", "5", "--scheduler", f"tcp://127.0.0.1:{ours.getsockname()[1]}"])
    assert "No Dask scheduler answers" in f"{stopped.value}{capsys.readouterr().err}"


@pytest.mark.parametrize("options", [{"n_mocks": 0}, {"n_mocks": 2.5}, {"n_mocks": 10**7}, {"kind": "odd"}], ids=str)
def test_bad_mocks_are_refused(options):
    with pytest.raises(de.InputError, match="mock"):
        de.calibrate(ursa_minor(), **options)
