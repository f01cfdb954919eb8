import json
from dataclasses import replace

import numpy as np
import pytest
from astropy.table import Table
from scipy.optimize import brentq
from scipy.stats import norm, t

import dsph_explorer as de
from dsph_explorer.analysis.mass.shapes import velocity_density
from dsph_explorer.analysis.populations import mixtures
from dsph_explorer.analysis.populations.jeans import MIXTURE_PRIORS, fit_jeans_populations
from dsph_explorer.analysis.populations.jeans_likelihood import HELD, JeansLikelihood
from dsph_explorer.analysis.populations.rings import WILD_WIDTH, elliptical_radius_pc
from dsph_explorer.analysis.populations.spec import PopulationSpec, fit_populations
from dsph_explorer.cli import main
from dsph_explorer.inference.engine import Precision, sample_posterior
from dsph_explorer.plots.chart import Chart
from dsph_explorer.state import populations as state
from dsph_explorer.views.frames import make_frame
from dsph_explorer.views.index import all_pages

CORED = {"populations": 2, "halo": "core"}


@pytest.fixture(scope="module")
def members():
    return de.find_members(de.simulate("sculptor", 1, **CORED))


@pytest.fixture(scope="module")
def two(members):
    return fit_populations(members)


def within(interval, truth, sigmas=3):
    return abs(interval.value - truth) < sigmas * (interval.high - interval.low) / 2


def test_the_likelihood_is_the_stated_sum_over_stars():
    stars = de.simulate("sculptor", 2, n_stars=700, binary_fraction=0.5, **CORED)
    stars = replace(stars, metallicity=np.where(np.arange(len(stars)) % 5, stars.metallicity, np.nan))
    two = fit_populations(de.find_members(stars))
    rings, metal, sample, joint = two.rings, two.metallicities, two.members.sample, two.members.joint
    at = np.flatnonzero(np.isin(sample.rows, rings.rows))[np.argsort(np.argsort(rings.rows))]
    rows, errors, models = sample.rows[at], sample.errors[at], two.models(rings.radius_pc, 4)
    assert (rows == rings.rows).all()
    z, error = (metal.values[rows] - metal.centre) / metal.scale, metal.errors[rows] / metal.scale
    foreground = np.nan_to_num(joint.foreground_metallicity[rows] * metal.scale, nan=1)
    slow = []
    for m in range(4):
        total = foreground * joint.foreground_per_kms[rows] / joint.odds_without("metallicity")[rows]
        factor, wild = models.errors[:, m]
        for k in range(2):
            tame = norm.pdf(z, models.mean[k, m], np.hypot(models.spread[k, m], factor * error))
            chemistry = np.nan_to_num((1 - wild) * tame + wild * t.pdf(z, 2, scale=WILD_WIDTH), nan=1)
            for ring in range(len(rings.radius_pc)):
                here, sigma = rings.ring_of_star == ring, np.exp(models.ln_sigma_kms[k, m, ring])
                offset, err = sample.offset_kms[at] - errors.shift_kms, np.sqrt(errors.variance_kms2)
                moving = errors.weight * velocity_density(offset, sigma, models.kurtosis[m, ring], err)
                total = total + here * models.share[k, m, ring] * moving.sum(axis=0) * chemistry
        slow.append(np.log(total).sum())
    assert np.diff(rings.ln_likelihood(models)) == pytest.approx(np.diff(slow), abs=0.1)


def test_the_two_sizes_hold_half_the_light_within_the_galaxys():
    share, ratio = np.random.default_rng(0).uniform(0.1, 0.9, (2, 20))
    for f, q, (rich, poor) in zip(share, ratio, mixtures.half_light_radii(share, ratio).T, strict=True):
        half = brentq(
            lambda r, f, a, b: f / (1 + (a / r) ** 2) + (1 - f) / (1 + (b / r) ** 2) - 0.5, 0.01, 100, (f, rich, poor)
        )
        assert (half, rich / poor) == pytest.approx((1, q))


def test_two_simulated_populations_are_recovered(two):
    truth = two.members.stars.truth
    assert two.are_two
    assert two.converged
    for index, (found, made) in enumerate(zip((two.rich, two.poor), truth.populations, strict=True)):
        assert within(found.half_light_pc, made.tracer.radius_pc)
        assert within(found.metallicity, made.feh_mean)
        assert within(found.metallicity_spread, made.feh_spread)
        assert within(found.sigma_kms, truth.v_kms[truth.population == index].std())
        assert within(found.mass_msun, truth.model.dynamical_mass(1.8 * made.tracer.radius_pc))
    assert two.slope_interval[0] < two.slope < two.slope_interval[1]
    assert two.slope > 2
    assert "simulated" in repr(two)
    assert json.loads(json.dumps(two.to_dict()))["ln_bayes"] == two.ln_bayes


def test_each_stars_chances_are_calibrated(two):
    truth = two.members.stars.truth
    assert (two.p_rich + two.p_poor < 1 + 1e-5).all()
    assert (two.population[truth.origin == 1] == "").mean() > 0.9
    for low, high in ((0.05, 0.3), (0.3, 0.7), (0.7, 1)):
        some = (two.p_rich > low) & (two.p_rich <= high)
        assert (truth.population[some] == 0).mean() == pytest.approx(two.p_rich[some].mean(), abs=0.1)


def test_a_survey_that_favours_the_centre_gives_the_same_sizes():
    stars = de.simulate("sculptor", 3, n_stars=9000, **CORED)
    kept = np.random.default_rng(0).random(len(stars)) < 0.6 / (1 + (elliptical_radius_pc(stars) / 200) ** 2)
    two = fit_populations(de.find_members(stars.select(kept)))
    for found, made in zip((two.rich, two.poor), stars.truth.populations, strict=True):
        assert within(found.half_light_pc, made.tracer.radius_pc)


@pytest.mark.parametrize("gradient", [0, -0.25])
def test_one_population_is_not_split(gradient):
    one = fit_populations(de.find_members(de.simulate("sculptor", 4, metallicity_gradient=gradient)))
    assert not one.are_two
    assert within(one.metallicity_gradient, gradient)
    assert "slope Γ" not in repr(one)
    assert "no mass slope" in one.verdict


def test_an_index_in_any_unit_gives_what_feh_gives(two):
    stars = two.members.stars
    magnitude = np.random.default_rng(0).uniform(17.5, 20.5, len(stars))
    index = replace(
        stars, metallicity=7 + 2 * stars.metallicity - 0.6 * magnitude, metallicity_err=2 * stars.metallicity_err,
        metallicity_kind="index", magnitude=magnitude,
    )  # fmt: skip
    members = de.find_members(index)
    fitted, given = fit_populations(members), fit_populations(members, magnitude_slope=0.6)
    assert fitted.metallicities.magnitude_slope == pytest.approx(0.6, abs=0.07)
    assert (fitted.slope, given.slope) == pytest.approx((two.slope, two.slope), abs=0.08)


def test_a_hard_cut_mixes_the_populations(two):
    cut, stars = two.hard_cut(), two.members.stars
    assert two.rich.sigma_kms.value < cut.sigma_kms[0].value < cut.sigma_kms[1].value < two.poor.sigma_kms.value
    for side, is_above in enumerate((True, False)):
        chosen = stars.truth.is_member & ((stars.metallicity > cut.metallicity) == is_above)
        assert cut.sigma_kms[side].value == pytest.approx(stars.truth.v_kms[chosen].std(), rel=0.07)
        assert cut.half_light_pc[side].value == pytest.approx(np.median(elliptical_radius_pc(stars)[chosen]), rel=0.12)
    with pytest.raises(de.InputError, match="Fewer than 10 members lie above"):
        two.hard_cut(1)


def test_the_jeans_fit_holds_the_truth_more_tightly_than_one_population(two):
    both, one, truth = fit_jeans_populations(two), de.fit_jeans(two.members), two.members.stars.truth.model
    radius_pc = two.members.stars.galaxy.half_light_pc * np.array([0.5, 1, 2])
    low, *_, high = both.mass_band(radius_pc)
    assert both.posterior.converged
    assert (0.95 * low < truth.dynamical_mass(radius_pc)).all()
    assert (truth.dynamical_mass(radius_pc) < 1.05 * high).all()
    assert np.ptp(both.intervals["half_light_slope"]) < np.ptp(one.intervals["half_light_slope"])
    for name in ("rich", "poor"):
        seen = two.sigma_profile(name)
        assert both.sigma_band(seen.radius_pc, name)[2] == pytest.approx(seen.sigma_kms, rel=0.25)
    json.dumps(both.to_dict())


def test_the_jeans_fit_takes_other_components(two):
    options = {"tracer": ("exponential", "plummer"), "fixed": {"rich.anisotropy.beta": -0.35}}
    cored, cusped = (fit_jeans_populations(two, halo, **options) for halo in ("cored", "nfw"))
    assert cored.ln_evidence > cusped.ln_evidence + 2.5
    assert within(cored.intervals["poor.anisotropy.beta"], -0.35)
    assert cored.beta_band(100, "rich") == pytest.approx(-0.35)
    for options, message in (
        ({"tracer": "king"}, "edge"),
        ({"priors": {"beta": (-1, 0)}}, "rich.anisotropy.beta"),
        ({"priors": {"rich.tracer.radius_pc": (50, 200)}}, "follows from the mixture"),
        ({"tracer": ["plummer"] * 3}, "a pair"),
    ):
        with pytest.raises(de.InputError, match=message):
            fit_jeans_populations(two, **options)


def test_the_head_start_changes_neither_the_posterior_nor_the_evidence(two):
    fit = fit_jeans_populations(two, anisotropy="constant", tracer="plummer")
    priors = {**fit.space.priors, **{name: prior for name, prior in MIXTURE_PRIORS.items() if name not in HELD}}
    plain = sample_posterior(JeansLikelihood(two, fit.space), priors, precision=Precision(600, 0.12))
    assert fit.ln_evidence == pytest.approx(plain.ln_evidence, abs=0.25)
    for name in priors:
        assert within(plain.interval(name), fit.posterior.interval(name).value, 0.25)


def test_missing_metallicities_get_a_message_that_says_what_is_needed(members):
    stars = members.stars
    few = np.where(np.arange(len(stars)) < 30, stars.metallicity, np.nan)
    foreground_only = np.where(stars.truth.is_member, np.nan, stars.metallicity)
    for values, message in (
        (None, "no metallicities.*at least 50 members"),
        (np.full(len(stars), np.nan), "no metallicities"),
        (few, "only 30 stars.*at least 50"),
        (foreground_only, "members have a usable metallicity"),
        (np.full(len(stars), -2.0), "only 0 members have a usable"),
    ):
        with pytest.raises(de.InputError, match=message):
            fit_populations(de.find_members(replace(stars, metallicity=values)))
    with pytest.raises(de.InputError, match="find_members"):
        fit_populations(stars)
    with pytest.raises(de.InputError, match="line index"):
        fit_populations(members, magnitude_slope=0.1)


def test_wild_and_errorless_metallicities_leave_the_slope(two):
    stars = two.members.stars
    spoiled = np.where(np.arange(len(stars)) % 50, stars.metallicity, -99.0)
    for change in ({"metallicity": spoiled}, {"metallicity_err": None}):
        other = fit_populations(de.find_members(replace(stars, **change)))
        assert other.are_two
        assert other.slope == pytest.approx(two.slope, abs=0.12)


def test_every_front_end_gives_the_same_numbers(two, tmp_path, capsys):
    stars = two.members.stars
    assert fit_populations(de.find_members(stars, star_mass_msun=5e5)).ln_bayes == two.ln_bayes
    explorer = de.Explorer("sculptor", two_populations=True, simulated_halo="core", star_mass_msun=5e5)
    assert state.fit(explorer.snapshot()).digest == two.digest
    assert state.fit(explorer.snapshot()).ln_bayes == two.ln_bayes

    main(
        [
            "simulate",
            "sculptor",
            "--seed",
            "1",
            "--populations",
            "2",
            "--halo",
            "core",
            "--output",
            str(tmp_path / "a.fits"),
        ]
    )
    capsys.readouterr()
    main(["populations", str(tmp_path / "a.fits"), "--cut", "-1.7", "--json", "--output", str(tmp_path / "b.ecsv")])
    printed = json.loads(capsys.readouterr().out)
    assert (printed["slope"], printed["hard_cut"]["slope"]["value"]) == pytest.approx(
        (two.slope, two.hard_cut(-1.7).slope.value)
    )
    assert printed["simulated"]
    assert Table.read(tmp_path / "b.ecsv")["p_rich"].data == pytest.approx(two.p_rich)


def test_drafts_come_early_and_have_their_own_identity(members, two):
    reports = []
    assert PopulationSpec().run(members, reports.append).digest == two.digest
    drafts = [report.partial for report in reports]
    assert all(np.isnan(draft.ln_bayes) and draft.digest != two.digest for draft in drafts)
    assert np.isfinite(drafts[0].slope)


@pytest.mark.parametrize(
    ("settings", "answer"), [({"two_populations": True}, "Two populations"), ({}, "no mass slope")]
)
@pytest.mark.parametrize("is_draft", [True, False])
def test_the_page_draws(settings, answer, is_draft):
    snapshot = replace(de.Explorer("sculptor", seed=7, reveal=True, **settings).snapshot(), is_draft=is_draft)
    frame = make_frame(all_pages()["populations"], snapshot)
    assert frame.errors == []
    assert ("Still weighing" if is_draft else answer) in frame.answer.text
    assert all(isinstance(frame.contents[name], Chart) for name in ("two_masses", "metallicities", "population_sigma"))
    for end in frame.controls["metallicity_cut"].scale.limits:
        assert make_frame(all_pages()["populations"], snapshot.changed(metallicity_cut=end)).errors == []


def test_the_page_says_what_an_ultra_faint_lacks():
    explorer = de.Explorer("segue_1")
    frame = make_frame(all_pages()["populations"], explorer.snapshot())
    explorer.update(**frame.answer.link.settings)
    assert len(explorer.stars.truth.populations) == 2
    assert "only 40 stars" in frame.contents["two_masses"].text
    assert frame.errors == []
    assert "at least 50 members" in frame.answer.text


def test_sculptor_has_two_populations_and_the_published_slope(shared):
    stars = de.read_catalog(shared / "data/chemistry/sculptor_walker2009.csv", galaxy="sculptor")
    two = fit_populations(de.find_members(stars))
    assert two.are_two
    assert abs(two.slope - 2.95) < np.hypot(np.ptp(two.slope_interval) / 2, 0.45)
