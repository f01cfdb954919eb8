from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import chisquare, multivariate_normal

import dsph_explorer as de
from dsph_explorer.analysis.substructure.spec import SearchSpec
from dsph_explorer.analysis.substructure.top_hats import _thinned
from dsph_explorer.analysis.threads import in_threads
from dsph_explorer.data.planting import PACE_OBJECTS
from dsph_explorer.inference.importance import REPLICATES, Round
from dsph_explorer.kernels import mixtures, rings
from dsph_explorer.kernels.elementary import POINTS


def trial_discs(count, centres, blocks, seed):
    """Random stars with random ln t, and the kernel's arguments for them. Every block is the same but for its luck."""
    rng = np.random.default_rng(seed)
    x, y = np.round(rng.normal(0, [[300], [150]], (2, count))).astype(np.float32)  # rounded, so that many share an x
    order, size = rings.in_strips(x, y), rings.strip_size(count)
    x, y, ln_t = x[order], y[order], rng.normal(0, 3 / np.sqrt(count), (count, POINTS))
    strips = [
        np.vstack([np.zeros(POINTS), ln_t[start : start + size].cumsum(axis=0)]) for start in range(0, count, size)
    ]
    places = [*rng.normal(0, 400, (2, centres)), rng.normal(size=centres), rng.random(centres)]
    places = np.array([*places, rng.integers(0, rings.RADII + 1, centres)], np.float32)
    squared_radii = np.sort(rng.uniform(5, 500, rings.RADII) ** 2).astype(np.float32)
    ln_prior = rng.normal(size=(rings.RADII, POINTS)).astype(np.float32)
    is_inside = ((x - places[0, :, None]) ** 2 + (y - places[1, :, None]) ** 2)[:, None] <= squared_radii[:, None]
    ln_ratio = is_inside @ ln_t
    is_tried = np.arange(rings.RADII) < places[4, :, None]
    ln_terms = np.where(is_tried[:, :, None], ln_ratio + ln_prior + places[2, :, None, None], -np.inf)
    places, *rest = (np.array([rows] * blocks) for rows in (places, squared_radii, ln_prior))
    places[:, rings.SHIFT] = rng.random((blocks, centres))
    table, chance = np.vstack(strips * blocks).astype(np.float32), rng.random((blocks, 2, POINTS), np.float32)
    return [x, y, size, table, places, *rest, chance], ln_ratio, ln_terms


@pytest.mark.parametrize("count", [1, 15, 256, 257, 1000, 20_000])
def test_the_sum_over_discs_is_the_plain_sum(count):
    arguments, ln_ratios, ln_terms = trial_discs(count, 40, 2, count)
    ln_sum, centre, radius, ln_ratio = rings.sum_over_discs(*arguments)
    assert ln_sum == pytest.approx(np.tile(logsumexp(ln_terms, axis=(0, 1)), (2, 1)), abs=1e-4)
    assert ln_ratio == pytest.approx(ln_ratios[centre, radius, np.arange(POINTS)], abs=1e-4)
    assert np.isfinite(ln_terms[centre, radius, np.arange(POINTS)]).all()


def test_discs_are_drawn_in_proportion_to_their_terms():
    arguments, _, ln_terms = trial_discs(30, 6, 4000, 0)
    _, centre, radius, _ = rings.sum_over_discs(*arguments)
    expected = 4000 * np.exp(ln_terms[:, :, 0] - logsumexp(ln_terms[:, :, 0])).ravel()
    drawn, common = np.bincount(centre[:, 0] * rings.RADII + radius[:, 0], minlength=len(expected)), expected > 5
    assert chisquare(*([*counts[common], counts[~common].sum()] for counts in (drawn, expected))).pvalue > 0.01


def test_a_centre_without_a_share_is_not_drawn_even_by_a_random_number_of_zero():
    arguments, *_ = trial_discs(30, 6, 1, 0)
    centres, chance = arguments[4], arguments[7]
    centres[:, rings.RADII_TRIED], centres[:, rings.LN_WEIGHT, -1], centres[:, rings.SHIFT], chance[:, 0] = (
        5,
        -900,
        0,
        0,
    )
    assert (rings.sum_over_discs(*arguments)[1] < 5).all()


def test_a_mixtures_density_is_scipys():
    rng = np.random.default_rng(0)
    weights, means, points = rng.dirichlet(np.ones(5)), rng.normal(size=(5, 3)), rng.normal(0, 20, (3, 700))
    factors = np.tril(rng.normal(0, 0.3, (5, 3, 3)), -1) + np.eye(3) * rng.uniform(0.2, 2, (5, 1, 3))
    parts = [
        multivariate_normal(mean, each @ each.T).logpdf(points.T) for mean, each in zip(means, factors, strict=True)
    ]
    expected = logsumexp(parts, axis=0, b=weights[:, None]) + 1.5 * np.log(2 * np.pi)
    assert mixtures.ln_density(points, weights, means, factors) == pytest.approx(expected, abs=1e-5)


def test_rounds_pool_by_replicate_unless_one_has_a_wild_weight():
    def drawn(per_replicate, first_ln_weight=0.0):
        replicate, ln_weights = np.arange(REPLICATES).repeat(per_replicate), np.zeros(REPLICATES * per_replicate)
        ln_weights[0] = first_ln_weight
        return Round(ln_weights, ln_weights, ln_weights, {"replicate": replicate}, [replicate[None]])

    latest = drawn(64)
    both = latest.pooled(drawn(128))
    assert (
        both.samples["replicate"].tolist() == both.normal[0][0].tolist() == np.arange(REPLICATES).repeat(192).tolist()
    )
    assert (both.ln_evidence, both.ln_evidence_err) == pytest.approx((0, 0))
    assert latest.pooled(drawn(128, 5.3)) is latest


def test_threads_keep_the_order_and_pass_on_errors():
    assert in_threads(lambda piece: piece**2, range(50), lambda: None) == [piece**2 for piece in range(50)]
    with pytest.raises(ZeroDivisionError):
        in_threads(lambda piece: 1 / (piece - 30), range(50), lambda: None)


def ln_bayes_near(stars, cut, planted, half_width_pc):
    """The part of the whole field's ln B that lies in a box about an object, where no other can distract."""
    box = {name: getattr(planted, name) + np.array([-1, 1]) * half_width_pc for name in ("x_pc", "y_pc")}
    return de.detect(stars, cut, priors=box).ln_bayes + np.log((2 * half_width_pc) ** 2 / (1200 * 800))


def test_an_object_that_the_null_has_absorbed_is_not_missed():
    """Under Cut 1 the offset object sits in a corner of the prior, and shows only once the gradient has gone."""
    stars = SearchSpec().stars(de.simulate("ursa_minor", 104))
    cold, offset = (ln_bayes_near(stars, 1, planted, 90) for planted in PACE_OBJECTS)
    assert offset > cold + 1
    for seed in range(6):
        assert de.detect(stars, 1, seed).ln_bayes == pytest.approx(np.logaddexp(cold, offset), abs=0.12)


def test_the_stronger_of_two_overwhelming_objects_is_the_one_reported():
    stars = SearchSpec().stars(de.simulate("ursa_minor", 103, n_stars=8000, foreground_fraction=0.05))
    cold, offset = (ln_bayes_near(stars, 2, planted, 30) for planted in PACE_OBJECTS)
    assert offset > cold + 20
    for seed in range(2):
        assert de.detect(stars, seed=seed).ln_bayes == pytest.approx(offset, abs=0.25)


def test_a_large_disc_is_tried_at_a_fair_share_of_centres_which_no_two_blocks_need_share():
    radii = np.tile(np.geomspace(0.05, 1, rings.RADII), (2000, 1))
    radii_tried, ln_boost = _thinned(radii, 512, np.random.default_rng(0))
    weights = (radii_tried == rings.RADII) * np.exp(ln_boost[:, -1:])
    assert weights.mean(axis=1) == pytest.approx(1)
    assert weights[:, :200].mean(axis=1) == pytest.approx(1, abs=0.15)
    assert weights.mean(axis=0) == pytest.approx(1, abs=0.3)


def test_the_papers_frame_leaves_no_spot_at_ursa_minors_centre():
    stars = de.simulate("ursa_minor", 102, n_stars=26_000, foreground_fraction=0.05, objects=())
    assert de.detect(stars, tolerance=0.2).ln_bayes < 0


@pytest.mark.parametrize("as_published", [False, True])
def test_listening_gives_drafts_and_leaves_the_answer_alone(as_published):
    stars, heard = de.simulate("ursa_minor", 1, n_stars=300), []
    found = de.detect(stars, as_published=as_published, on_progress=lambda progress: heard.append(progress.partial))
    drafts = [each for each in heard if each is not None]
    assert len(drafts) > 3
    assert not drafts[0].converged
    assert found.ln_bayes == drafts[-1].ln_bayes == de.detect(replace(stars), as_published=as_published).ln_bayes
