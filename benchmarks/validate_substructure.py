"""False alarms, power and calibration of the substructure search, as Markdown tables.

    python benchmarks/validate_substructure.py [STUDY ...] [--seed N] [--scale X]

The studies are alarms, power, real and confidence, which take about seven minutes together; integration, which takes
two; and nautilus, which takes half an hour.
"""

import argparse
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import paper_sized, row
from mocks import FAMILIES
from scipy.special import logsumexp
from scipy.stats import kstest, multivariate_t, norm

import dsph_explorer as de
from dsph_explorer.analysis.substructure.result import DETECTED_LN_BAYES, STATISTICS
from dsph_explorer.data.frame import Frame
from dsph_explorer.data.planting import PACE_OBJECTS
from dsph_explorer.inference.priors import EDGE, from_unit_cube, to_normal


def with_rotation(stars, rng):
    """A rotation curve that peaks at 0.3σ to σ and then falls, which none of the null's terms is."""
    east, north = np.array(stars.offsets_pc) / stars.galaxy.half_light_pc
    angle, turnover = rng.uniform(0, 2 * np.pi), rng.uniform(0.7, 2)
    along, radius = (east * np.sin(angle) + north * np.cos(angle)) / turnover, np.hypot(east, north) / turnover
    speed_kms = rng.uniform(0.3, 1) * stars.truth.sigma_kms * 2 * along / (1 + radius**2)
    return replace(stars, v_kms=stars.v_kms + stars.truth.is_member * speed_kms)


def with_hot_minor_axis(stars, rng):
    """Up to 25% between the dispersions on the two axes, as in oblate Jeans models."""
    x, y = Frame.of(stars.galaxy).positions_pc(stars.ra_deg, stars.dec_deg)
    factor = 1 + rng.uniform(0, 0.25) * (y**2 / (x**2 + y**2 + stars.galaxy.half_light_pc**2 / 4) - 0.3)
    offset_kms = stars.truth.is_member * (stars.v_kms - stars.truth.v_sys_kms)
    return replace(stars, v_kms=stars.v_kms + (factor - 1) * offset_kms)


# Each kind's families, options of `simulate`, and what is then done to its velocities.
KINDS = {
    "isotropic": (("cusp_isotropic", "core_isotropic", "einasto_king"), {}, None),
    "radial": (("cusp_radial", "core_radial", "half_cusp_cuddeford"), {}, None),
    "tangential": (("cusp_tangential", "core_tangential", "burkert_exponential"), {}, None),
    "two populations": (("cusp_mixed_orbits", "core_two_populations"), {}, None),
    "flattened": (tuple(FAMILIES), {"ellipticity": 0.5}, with_hot_minor_axis),
    "rotating": (tuple(FAMILIES), {}, with_rotation),
    "binaries": (tuple(FAMILIES), {"binary_fraction": 0.7, "orbits": "close", "pulsating_fraction": 0.02}, None),
    "heavy foreground": (tuple(FAMILIES), {"foreground_fraction": 0.5, "unbound_fraction": 0.02}, None),
}


def galaxy_of(kind, seed, most_stars=2500):
    """An equilibrium galaxy with no object and no flags, of 200 to `most_stars` stars."""
    families, options, change = KINDS[kind]
    rng = np.random.default_rng([seed, list(KINDS).index(kind)])
    count = round(np.exp(rng.uniform(np.log(200), np.log(most_stars))))
    options = {"foreground_fraction": rng.choice([0, 0.1, 0.2])} | options
    stars = FAMILIES[families[seed % len(families)]].draw(int(rng.integers(2**31)), count, **options)
    return replace(change(stars, rng) if change else stars, p_member=None)


def header(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def alarms(seed, scale):
    """The paper's null is given the joint model's members, so that only the null differs."""
    header("kind", "galaxies", "ln B > 2.5, paper's null", "realistic null", "ln B > 1, realistic", "highest")
    results = {}
    for kind in KINDS:
        members = (de.find_members(galaxy_of(kind, seed + i)) for i in range(round(40 * scale)))
        results[kind] = [[de.detect(m, as_published=p, tolerance=0.1).ln_bayes for p in (True, False)] for m in members]
    for kind, pairs in (results | {"all": sum(results.values(), [])}).items():  # noqa: RUF017
        paper, ours = np.transpose(pairs)
        shares = (paper > DETECTED_LN_BAYES).mean(), (ours > DETECTED_LN_BAYES).mean(), (ours > 1).mean()
        row(kind, len(ours), *(f"{share:.1%}" for share in shares), f"{ours.max():.1f}")


def power(seed, scale, data=None):
    """Each draw has fresh stars, and for the real sample fresh planted velocities."""
    header("stars", "planted", "found, paper's null", "realistic null", "median ln B, paper's", "realistic")
    hosts = {
        "212 simulated": lambda i: paper_sized(seed + i, ()),
        "simulated Ursa Minor, with foreground": lambda i: de.simulate("ursa_minor", seed + i, objects=()),
    }
    if data:
        real = de.read_catalog(data / "catalogues/ursa_minor.csv", galaxy="ursa_minor")
        hosts["real Ursa Minor"] = lambda i: real
    cases = {
        "both, Cut 2": (PACE_OBJECTS, 2),
        "cold, Cut 1": (PACE_OBJECTS[:1], 1),
        "offset, Cut 2": (PACE_OBJECTS[1:], 2),
    }
    for host, make in hosts.items():
        for case, (objects, cut) in list(cases.items())[: 3 if "foreground" in host else 1]:
            planted = (de.plant(make(i), *objects, seed=seed + i) for i in range(round(50 * scale)))
            both = np.array(
                [[de.detect(s, cut, as_published=p, tolerance=0.2).ln_bayes for p in (1, 0)] for s in planted]
            )
            found = (f"{share:.0%}" for share in (both > DETECTED_LN_BAYES).mean(axis=0))
            row(host, case, *found, *(f"{value:.1f}" for value in np.median(both, axis=0)))


def real(seed, scale, data=None):
    """Every catalogue at hand with 200 members."""
    header(
        "catalogue", "members", "paper's null", "realistic", "Cut 1", "gradient", "σ profile", "tails", "strongest mode"
    )
    for path in sorted([*data.glob("catalogues/*.csv"), *data.glob("census/stars/*.csv")]) if data else ():
        if len(path.read_text().splitlines()) < 200:
            continue
        stars = de.read_catalog(path, galaxy=path.stem.removesuffix("_geha2026"))
        if (stars.p_member > 0.5).sum() < 200:
            continue
        found, paper = de.detect(stars), de.detect(stars, as_published=True)
        figures = paper.ln_bayes, found.ln_bayes, de.detect(stars, 1).ln_bayes, *(t.ln_bayes for t in found.absorbed)
        name, mode = f"{stars.label} ({path.parent.name})", found.modes[0] if found.has_evidence else ""
        row(name, found.model.stars.n_members, *(f"{value:.1f}" for value in figures), mode)


def confidence(seed, scale):
    """A rank among 19 mocks, spread evenly over its step, is uniform if the mocks are like the data."""
    header("mocks", "galaxies", *(f"p of {name}" for name in STATISTICS.values()), "ln B above 95%")
    count, rng = round(240 * scale), np.random.default_rng(seed)
    galaxies = [de.find_members(galaxy_of(list(KINDS)[i % len(KINDS)], seed + i // 8, 600)) for i in range(count)]
    for kind in ("null", "scrambled"):
        done = [de.calibrate(m, 2, kind, 19, i) for i, m in enumerate(galaxies)]
        levels = {
            name: np.array([each.confidence(name) for each in done]) + rng.random(count) / 20 for name in STATISTICS
        }
        tests = (f"{kstest(each, 'uniform').pvalue:.2g}" for each in levels.values())
        row(kind, count, *tests, f"{(levels['ln_bayes'] > 0.95).mean():.1%}")


def integration(seed, scale):
    """Default searches against long ones. A long one in a box about the planted object tells if that was missed."""
    header("stars", "searches", "mean error", "rms", "within the stated error", "within 0.1", "worst")
    rng = np.random.default_rng(seed)
    for count, fields in ((212, 40), (2000, 20), (15_000, 6)):
        errors, bounds = [], []
        for i in range(round(fields * scale)):
            x, y, radius_pc = rng.uniform(-300, 300), rng.uniform(-150, 150), np.exp(rng.uniform(3.5, 5.6))
            # The share that makes it about as strong as chance can, give or take a factor of three.
            share = min(rng.uniform(1500, 4500) / radius_pc / np.sqrt(count), 0.95)
            planted = de.Secondary(x, y, radius_pc, rng.uniform(-15, 9), rng.uniform(1, 10), share)
            simulated = de.simulate("ursa_minor", seed + i, n_stars=count, foreground_fraction=0.05, objects=[planted])
            stars, cut = de.SearchSpec().stars(simulated), 1 + i % 2
            box = {"x_pc": (x - 100, x + 100), "y_pc": (y - 100, y + 100)}
            boxed = de.detect(stars, cut, 9, priors=box).ln_bayes + np.log(200**2 / (1200 * 800))
            long = de.detect(stars, cut, 9, tolerance=0.015).ln_bayes
            for found in (de.detect(stars, cut, each) for each in range(3)):
                errors.append(found.ln_bayes - (boxed if boxed > long + 0.1 else long))
                bounds.append(found.ln_bayes_err)
        sizes = np.abs(errors)
        shares = (f"{share:.0%}" for share in ((sizes < bounds).mean(), (sizes < 0.1).mean()))
        row(
            count,
            len(errors),
            f"{np.mean(errors):+.3f}",
            f"{np.sqrt(np.mean(sizes**2)):.3f}",
            *shares,
            f"{sizes.max():.2f}",
        )


def plain_ln_bayes(found, draws=1_000_000):
    """Importance sampling of the plain likelihood from one Student's t, placed on the posterior."""
    priors, weights = found.model.priors, found.posterior.weights
    normal = np.array([to_normal(prior.to_unit(found.posterior.samples[name])) for name, prior in priors.items()])
    proposal = multivariate_t(normal @ weights, 1.2 * np.cov(normal, aweights=weights), df=6, seed=0)
    points = proposal.rvs(draws)
    ln_likelihood = found.model.ln_likelihood(from_unit_cube(priors, norm.cdf(points.T).clip(EDGE, 1 - EDGE)))
    ln_weights = ln_likelihood + norm.logpdf(points).sum(axis=1) - proposal.logpdf(points)
    return logsumexp(ln_weights) - np.log(draws) - found.model.null.ln_evidence


def nautilus(seed, scale):
    """In 20 dimensions the whole field takes nautilus hours, so the object's place and size are confined.

    Each case has settings under which it ends within ten minutes. The last two end only with neural networks.
    """
    header("case", "stars", "fast", "nautilus", "difference", "plain importance sampling")
    cold = de.Secondary(100, -20, 150, 0, 2, 0.8)
    rotating = with_rotation(FAMILIES["core_radial"].draw(seed, 250), np.random.default_rng(seed))
    warm_one, cold_one = (de.plant(rotating, replace(cold, v_offset_kms=-15, sigma_kms=each)) for each in (7, 2))
    near_kms = rotating.truth.v_sys_kms - 15
    narrow = {"v_secondary_kms": (near_kms - 5, near_kms + 5), "sigma_secondary_kms": (0, 6), "fraction": (0.1, 0.9)}
    small = {"n_live": 400, "n_networks": 0, "n_eff": 2500}
    large = small | {"n_live": 1000, "n_batch": 1000, "f_live": 0.5}
    patient = small | {"n_live": 500, "n_batch": 2000, "f_live": 0.2, "n_like_new_bound": 10**6}
    networks = {"n_live": 600, "n_networks": 2, "n_eff": 5000, "n_batch": 200, "f_live": 0.1}
    smooth = {"shape": "plummer", "perspective": True}
    cases = {
        "no object": (paper_sized(seed, ()), cold, {}, small),
        "a cold object, Cut 1": (paper_sized(seed, [cold]), cold, {"cut": 1}, small),
        "the paper's two objects": (paper_sized(seed + 1), PACE_OBJECTS[1], {}, large),
        "a Plummer object, perspective": (paper_sized(seed, [cold]), cold, smooth, large),
        "radial, rotating, foreground; a warm object": (warm_one, cold, {}, patient),
        "the same; a cold one": (cold_one, cold, {}, {"n_live": 1000, "n_networks": 1}),
        "that, with narrow priors": (cold_one, cold, {"priors": narrow}, networks),
    }
    for name, (stars, near, options, sampler) in cases.items():
        box = {"x_pc": (near.x_pc - 50, near.x_pc + 50), "y_pc": (near.y_pc - 50, near.y_pc + 50)}
        sizes = {"radius_pc": (near.radius_pc / 2, 300), "fraction": (0.01, 0.9)}
        options["priors"] = box | sizes | options.get("priors", {})
        fast = de.detect(stars, **options)
        sampler = sampler | {"n_live": round(sampler["n_live"] * scale)}
        slow = de.detect(stars, engine="nautilus", sampler_options=sampler, **options)
        texts = (f"{each.ln_bayes:.2f} ± {each.ln_bayes_err:.2f}" for each in (fast, slow))
        row(name, len(stars), *texts, f"{fast.ln_bayes - slow.ln_bayes:+.2f}", f"{plain_ln_bayes(fast):.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=["alarms", "power", "real", "confidence"])
    parser.add_argument("--seed", type=int, default=5000)
    parser.add_argument("--scale", type=float, default=1.0, help="of the number of galaxies")
    parser.add_argument("--data", type=Path, help="a folder of real catalogues: catalogues/ and census/stars/")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    for study in args.studies:
        globals()[study](args.seed, args.scale, **({"data": args.data} if study in ("power", "real") else {}))
