from dataclasses import replace

import astropy.units as u
import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from scipy.stats import kstest, kurtosis

import dsph_explorer as de
from dsph_explorer.cli import main
from dsph_explorer.data.galaxy import DWARFS
from dsph_explorer.data.simulation import SimulatedPopulation, SimulatedSurvey, default_survey
from dsph_explorer.data.truth import Origin
from dsph_explorer.models.anisotropy import Anisotropy
from dsph_explorer.models.halos import NFW
from dsph_explorer.models.jeans import JeansModel
from dsph_explorer.models.tracers import Plummer
from dsph_explorer.units import KMS_PER_MASYR_KPC

CLEAN = {"foreground_fraction": 0, "unbound_fraction": 0}


def test_every_dwarf_can_be_simulated_with_its_size_and_dispersion():
    for key, galaxy in DWARFS.items():
        stars = de.simulate(key, 1, n_stars=2000, objects=(), **CLEAN)
        assert stars.galaxy == galaxy
        assert "simulated" in stars.label
        assert np.std(stars.truth.v_kms) == pytest.approx(stars.truth.sigma_kms, rel=0.07)
        if galaxy.sigma_kms and key != "ursa_minor":
            assert stars.truth.sigma_kms == pytest.approx(galaxy.sigma_kms, rel=0.06)
        assert 0.75 < np.median(stars.radius_pc) / galaxy.half_light_pc < 1.2


@pytest.mark.parametrize(("orbits", "span"), [(Anisotropy(-2), (1.8, 2.7)), (Anisotropy(0, 1, 250), (3.1, 6))])
def test_velocities_have_the_shape_of_their_orbits(orbits, span):
    stars = de.simulate("sculptor", n_stars=30_000, model=JeansModel(Plummer(250), NFW(0.064, 1000), orbits), **CLEAN)
    outer = stars.select(stars.radius_pc > 300)
    scaled = (outer.truth.v_kms - outer.truth.v_sys_kms) / outer.truth.model.sigma_los(outer.radius_pc)
    assert span[0] < kurtosis(scaled, fisher=False) < span[1]


def test_the_catalogued_size_and_shape_are_those_of_the_stars_drawn():
    model, wide = JeansModel(Plummer(100), NFW(0.064, 1000)), SimulatedSurvey(20_000, 0, 300, unbound_fraction=0)
    stars = de.simulate("sculptor", model=model, ellipticity=0.5, survey=wide)
    assert (stars.galaxy.half_light_pc, stars.galaxy.ellipticity) == pytest.approx((100, 0.5), rel=5e-3)
    angle, (east, north) = np.radians(stars.galaxy.position_angle_deg), stars.offsets_pc
    major, minor = east * np.sin(angle) + north * np.cos(angle), east * np.cos(angle) - north * np.sin(angle)
    assert np.median(np.hypot(major * 0.5**0.5, minor / 0.5**0.5)) == pytest.approx(100, rel=0.03)


def test_ids_are_shared_only_by_the_same_stars():
    changes = [
        {}, {"seed": 1}, {"n_stars": 301}, {"foreground_fraction": 0.3}, {"unbound_fraction": 0.1}, {"halo": "cusp"},
        {"sigma_kms": 5}, {"populations": 2}, {"ellipticity": 0.4}, {"galaxy": "leo_1"}, {"binary_fraction": 0.5},
        {"n_epochs": 3}, {"proper_motions": True}, {"metallicity_gradient": -0.2}, {"gradient_kms_kpc": 5},
        {"perspective": True}, {"pulsating_fraction": 0.1}, {"objects": [de.Secondary(0, 0)]}, {"pm_error_kms": 3},
    ]  # fmt: skip
    places = {}
    for change in changes:
        stars = de.simulate(**{"galaxy": "leo_2"} | change)
        for name, *place in zip(stars.ids, stars.ra_deg, stars.dec_deg, strict=True):
            assert places.setdefault(name, place) == place
    assert len(places) < 11 * 310
    assert not set(de.mystery_galaxy(1).ids) & set(de.mystery_galaxy(2).ids)


def test_proper_motions_hold_the_bulk_motion_and_the_orbits():
    model = JeansModel(Plummer(250), NFW(0.064, 1000), Anisotropy(0, 1, 250))
    stars = de.simulate("sculptor", n_stars=40_000, model=model, ellipticity=0, pm_error_kms=0.01, **CLEAN)
    galaxy, (east, north) = stars.galaxy, stars.offsets_pc
    kms = KMS_PER_MASYR_KPC * galaxy.distance_kpc
    v_east, v_north = kms * (stars.pm_ra_masyr - galaxy.pm_ra_masyr), kms * (stars.pm_dec_masyr - galaxy.pm_dec_masyr)
    assert (v_east.mean(), v_north.mean()) == pytest.approx((0, 0), abs=0.25)
    ring = np.abs(stars.radius_pc - 250) < 40
    radial, around = (v_east * east + v_north * north, v_east * north - v_north * east) / stars.radius_pc
    expected = model.moments(np.array([250.0]), proper_motions=True).sigma_kms.ravel()
    assert [v[ring].std() for v in (stars.truth.v_kms, radial, around)] == pytest.approx(expected, rel=0.03)


def test_perspective_is_one_space_velocity_seen_from_many_directions():
    flat, stars = (de.simulate("sagittarius_1", perspective=on, **CLEAN) for on in (False, True))
    galaxy = stars.galaxy
    centre = SkyCoord(
        galaxy.ra_deg * u.deg, galaxy.dec_deg * u.deg, galaxy.distance_kpc * u.kpc,
        pm_ra_cosdec=galaxy.pm_ra_masyr * u.mas / u.yr, pm_dec=galaxy.pm_dec_masyr * u.mas / u.yr,
        radial_velocity=galaxy.v_sys_kms * u.km / u.s,
    )  # fmt: skip
    sight = SkyCoord(stars.ra_deg * u.deg, stars.dec_deg * u.deg).cartesian.xyz.value
    expected = centre.velocity.d_xyz.to_value("km/s") @ sight - galaxy.v_sys_kms
    assert stars.v_kms - flat.v_kms == pytest.approx(expected, abs=1e-3)


def test_a_gradient_rises_towards_its_angle():
    flat, stars = (de.simulate("leo_2", gradient_kms_kpc=k, gradient_angle_deg=90) for k in (0, 20))
    expected = 20 * stars.offsets_pc[0] / 1000 * (stars.truth.origin != Origin.FOREGROUND)
    assert stars.v_kms - flat.v_kms == pytest.approx(expected, abs=1e-6)


def test_binaries_move_and_single_stars_do_not():
    stars = de.simulate("segue_1", n_stars=8000, n_epochs=6)
    spectra, truth = stars.spectra, stars.truth
    pull = (spectra.v_kms - truth.v_kms[spectra.star]) / spectra.v_err_kms
    assert kstest(pull[~truth.is_binary[spectra.star]], "norm").pvalue > 1e-3
    assert truth.is_binary.mean() == pytest.approx(0.5, abs=0.02)
    assert (
        stars.is_likely_binary[truth.is_binary].mean() > 0.08 > 0.02 > stars.is_likely_binary[~truth.is_binary].mean()
    )
    assert (len(np.unique(spectra.mjd)), np.ptp(spectra.mjd)) == (6, 1500)
    assert stars.n_spectra.mean() == pytest.approx(1 + 5 * 0.4, abs=0.05)


def test_planting_moves_a_stars_spectra_with_its_mean():
    stars = de.simulate("bootes_1", objects=[de.Secondary(0, 0, 200, 30, 1, 1)])
    spectra = stars.spectra
    mean = np.bincount(spectra.star, spectra.v_kms) / stars.n_spectra
    assert mean == pytest.approx(stars.v_kms)
    assert stars.truth.v_kms[stars.truth.origin == Origin.SECONDARY].mean() == pytest.approx(
        stars.truth.v_sys_kms + 30, abs=1
    )


def test_two_populations_share_one_gravity_and_the_galaxys_size():
    stars = de.simulate("sculptor", populations=2, ellipticity=0, survey=SimulatedSurvey(20_000, 0, 600), **CLEAN)
    truth = stars.truth
    assert np.median(stars.radius_pc) == pytest.approx(stars.galaxy.half_light_pc, rel=0.03)
    for index, population in enumerate(truth.populations):
        part = stars.select(truth.population == index)
        assert np.median(part.radius_pc) == pytest.approx(population.tracer.radius_pc, rel=0.04)
        assert part.metallicity.mean() == pytest.approx(population.feh_mean, abs=0.015)
        sigma = JeansModel(population.tracer, truth.model.gravity, population.anisotropy).sigma_los(part.radius_pc)
        assert np.std((part.truth.v_kms - truth.v_sys_kms) / sigma) == pytest.approx(1.03, abs=0.05)


def test_a_leaky_box_keeps_its_mean_spread_and_gradient():
    population = SimulatedPopulation(Plummer(250), feh_mean=-2, feh_spread=0.3, feh_gradient=-0.2, is_leaky_box=True)
    feh = population.draw_feh(np.full(50_000, 2.0), np.random.default_rng(0))
    assert (feh.mean(), feh.std()) == pytest.approx((-2.2, 0.3), abs=0.01)
    assert np.median(feh) > -2.17


def test_ultra_faints_get_a_small_survey_with_repeats():
    stars = de.simulate("Grus II")
    assert 10 <= stars.truth.is_member.sum() <= 150
    assert stars.truth.sigma_kms < stars.galaxy.published.sigma_kms.value
    assert np.isfinite(stars.spectra.mjd).all()
    assert de.simulate("fornax").spectra is None


@pytest.mark.parametrize("key", de.GALAXIES)
def test_stand_ins_show_a_plateau_and_caustics(key):
    stars = de.simulate(key, 1)
    members = de.find_members(stars, "caustic")
    assert members.has_plateau
    assert members.is_member[stars.truth.is_member].mean() > 0.75
    assert stars.truth.is_member[members.is_member].mean() > 0.9


def test_every_mystery_exists_and_hides_its_answers():
    for seed in range(60):
        stars = de.mystery_galaxy(seed)
        assert stars.p_member is stars.galaxy.sigma_kms is stars.galaxy.v_sys_kms is None
        assert 5.5 < stars.truth.sigma_kms < 12.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seed": -1}, "whole number"),
        ({"n_stars": 10**7}, "n_stars"),
        ({"n_stars": 200_000, "n_epochs": 50}, "at most"),
        ({"binary_fraction": float("nan")}, "binary_fraction"),
        ({"halo": "nope"}, "Unknown halo"),
        ({"orbits": "nope"}, "Unknown orbits"),
        ({"populations": 3}, "populations must be"),
        ({"populations": []}, "populations must be"),
        ({"model": "nfw"}, "use halo="),
        ({"model": JeansModel(Plummer(250), NFW(0.1, 500), Anisotropy(), Anisotropy(-1))}, "Drop beta_prime"),
        ({"sigma_kms": 1}, "stars alone give"),
        ({"model": JeansModel(Plummer(250), NFW(0.1, 500), Anisotropy(0.5))}, "no positive distribution function"),
        ({"survey": replace(default_survey(de.GALAXIES["fornax"]), field_arcmin=0.1)}, "almost none"),
    ],
)
def test_bad_choices_are_refused_with_the_cause(options, message):
    with pytest.raises(de.InputError, match=message):
        de.simulate("fornax", **options)


def test_the_explorer_draws_what_the_library_draws():
    explorer = de.Explorer("Segue 1", seed=4, simulated_halo="cusp", two_populations=True, simulated_epochs=2)
    assert explorer.stars.digest == de.simulate("segue_1", 4, halo="cusp", populations=2, n_epochs=2).digest
    assert de.Explorer().stars.digest == de.simulate("fornax", 1).digest
    assert explorer.snapshot().changed(dark=True).stars is explorer.stars
    assert {f"sim:{key}" for key in DWARFS} < set(explorer.sources)


@pytest.mark.parametrize("ending", [".csv", ".ecsv", ".fits"])
def test_the_commands_table_reads_back_as_the_same_stars(tmp_path, ending):
    path = tmp_path / f"stars{ending}"
    main(["simulate", "Carina II", "--seed", "2", "--proper-motions", "--truth", "--output", str(path)])
    read, made = de.read_catalog(path, galaxy="carina_2"), de.simulate("carina_2", 2, proper_motions=True)
    assert read.is_simulated
    assert (read.ids == made.ids).all()
    for name in ("v_kms", "v_err_kms", "metallicity", "metallicity_err", "pm_ra_err_masyr", "parallax_mas"):
        assert getattr(read, name) == pytest.approx(getattr(made, name))
    assert read.spectra.mjd == pytest.approx(made.spectra.mjd)
