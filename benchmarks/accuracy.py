"""Bias and coverage on simulated data. About five minutes."""

from dataclasses import replace

import numpy as np
from common import paper_sized, row

import dsph_explorer as de

KEYS = list(de.GALAXIES)


def dispersions(count=400):
    """The default chain on galaxies of one known dispersion, with foreground, debris and errors."""
    rows, bins, thin = [], [], []
    for seed in range(count):
        stars = de.simulate(KEYS[seed % 8], seed, objects=())
        truth = stars.truth
        flat = np.random.default_rng(seed).normal(truth.v_sys_kms, np.hypot(truth.sigma_kms, stars.v_err_kms))
        members = de.find_members(replace(stars, v_kms=np.where(truth.is_member, flat, stars.v_kms)))
        low, high = members.sigma_interval_kms
        rows.append(
            [members.sigma_kms / truth.sigma_kms, members.rms_kms / truth.sigma_kms, low < truth.sigma_kms < high]
        )
        for found, profile in (
            (bins, de.dispersion_profile(members)),
            (thin, de.dispersion_profile(members, bin_pc=50)),
        ):
            covers = (profile.low_kms < truth.sigma_kms) & (truth.sigma_kms < profile.high_kms)
            found += list(covers if found is bins else covers[profile.count < 15])
    ratio, rms, covered = np.mean(rows, axis=0)
    row(f"σ / truth, {count} galaxies", f"{ratio:.3f} (plain rms {rms:.3f})")
    row(
        "68% bars hold the truth: overall, by bin, in bins of under 15 stars",
        f"{covered:.0%}, {np.mean(bins):.0%}, {np.mean(thin):.0%}",
    )


def masses(count=200):
    rows = []
    for seed in range(count):
        stars = de.simulate(KEYS[seed % 8], 1000 + seed, objects=())
        fit, truth = de.fit_jeans(de.find_members(stars)), stars.truth.model
        rows.append(
            [np.array(fit.intervals[name]) / getattr(truth, name) for name in ("m300_msun", "half_light_mass_msun")]
        )
    for name, (low, value, high) in zip(("M300", "half-light mass"), np.transpose(rows, (1, 2, 0)), strict=True):
        covered = np.mean((low < 1) & (high > 1))
        row(
            f"{name} / truth, {count} galaxies",
            f"mean {value.mean():.3f}, median {np.median(value):.3f}; 68% holds it {covered:.0%}",
        )


def evidence_errors(count=200):
    """Default runs against runs ten times as tight, on empty fields and on objects drawn at random."""
    misses, errors, converged, d_kl = [], [], [], []
    for seed in range(count):
        rng = np.random.default_rng(seed)
        drawn = de.Secondary(*rng.uniform([-400, -200, 30, -25, 0, 0.3], [400, 200, 300, 15, 8, 1]))
        stars, cut = paper_sized(seed, [drawn] if seed % 3 else []), 1 + seed % 2
        found, tight = de.detect(stars, cut), de.detect(stars, cut, seed=1, tolerance=0.005)
        misses.append(abs(found.ln_bayes - tight.ln_bayes))
        errors.append(np.hypot(found.ln_bayes_err, tight.ln_bayes_err))
        converged.append(found.converged)
        d_kl.append([abs(found.d_kl - tight.d_kl), tight.d_kl, np.hypot(found.d_kl_err, tight.d_kl_err)])
    covered = np.mean(np.less(misses, errors))
    row(
        f"ln B, {count} fields",
        f"worst miss {max(misses):.3f}; error covers {covered:.0%}; converged {np.mean(converged):.0%}",
    )
    miss, value, error = np.transpose(d_kl)
    row("D_KL within 10%; within its stated error", f"{np.mean(miss < 0.1 * value):.0%}; {np.mean(miss < error):.0%}")


if __name__ == "__main__":
    dispersions()
    masses()
    evidence_errors()
