"""How well two populations are found and weighed. Prints the tables of docs/validation.md.

python benchmarks/validate_populations.py [real] [single] [double] [--first-seed N] [--share X]
"""

import argparse
from dataclasses import replace

import numpy as np
from common import REAL_CATALOGUES, row
from mocks import FAMILIES, Family

import dsph_explorer as de
from dsph_explorer.analysis.populations.jeans import fit_jeans_populations
from dsph_explorer.analysis.populations.result import FOUND_LN_BAYES
from dsph_explorer.analysis.populations.spec import fit_populations
from dsph_explorer.data.simulation import SimulatedPopulation
from dsph_explorer.models.anisotropy import Anisotropy
from dsph_explorer.models.halos import NFW, Zhao
from dsph_explorer.models.tracers import Exponential, Plummer

CHEMISTRY = REAL_CATALOGUES.parent / "chemistry"
REAL = {
    "sculptor": ("sculptor_walker2009", "Γ = 2.95 +0.51 −0.39"),
    "fornax": ("fornax_walker2009", "Γ = 2.61 +0.43 −0.37"),
    "carina": ("carina_walker2009", "no Γ"),
    "sextans": ("sextans_walker2009", "the metal-rich are colder"),
    "draco": ("draco", ""),
    "ursa_minor": ("ursa_minor", "σ = 4.9 ± 0.8 and 11.5 ± 0.9"),
}
CUSP, CORE = NFW(0.064, 1000), Zhao(0.4, 1000, inner_slope=0)


def header(*names):
    print()
    row(*names)
    row(*["---"] * len(names))


def brief(interval, spec):
    return f"{interval.value:{spec}} ± {(interval.high - interval.low) / 2:{spec}}"


def real_members(key):
    return de.find_members(de.read_catalog(CHEMISTRY / f"{REAL[key][0]}.csv", galaxy=key))


def real(_):
    header("galaxy", "members", "ln B", "rich share", "R, pc", "σ, km/s", "metallicity", "Γ", "Γ, Jeans", "published")
    for key, (_, published) in REAL.items():
        members = real_members(key)
        slopes = (
            [None, 0.079] if members.stars.metallicity_kind == "index" and key in ("sculptor", "fornax") else [None]
        )
        for slope in slopes:
            two = fit_populations(members, magnitude_slope=slope)
            both = [
                ", ".join(brief(getattr(each, name), spec) for each in (two.rich, two.poor))
                for name, spec in (("half_light_pc", ".0f"), ("sigma_kms", ".1f"), ("metallicity", ".2f"))
            ]
            used = two.metallicities.magnitude_slope
            name = members.stars.label + ("" if used is None else f" ({used:.3f} a mag{', given' if slope else ''})")
            gamma = f"{two.slope:.2f} ({two.slope_interval[0]:.2f} to {two.slope_interval[1]:.2f})"
            jeans = brief(fit_jeans_populations(two).intervals["mass_slope"], ".2f") if two.are_two else ""
            gamma = gamma if two.are_two else f"[{gamma}]"
            row(
                name,
                members.n_members,
                f"{two.ln_bayes:.1f}",
                brief(two.rich.share, ".2f"),
                *both,
                gamma,
                jeans,
                published,
            )


def single(args):
    """Each of the ten families of one population, with 300 to 2500 stars; half are flattened and have binaries."""
    header("one population", "galaxies", "two found", "median ln B", "largest ln B", "not converged")
    families = [family for family in FAMILIES.values() if not family.breaks_closure]
    kinds = {
        "no gradient": {},
        "no gradient, leaky-box [Fe/H]": {"is_leaky_box": True},
        "gradient of −0.1 to −0.3 dex per R_h": {"feh_gradient": -1},
        "gradient, leaky-box [Fe/H]": {"feh_gradient": -1, "is_leaky_box": True},
    }
    for number, (name, kind) in enumerate(kinds.items()):
        fits = []
        for index in range(round(100 * args.share)):
            seed = args.first_seed + 1000 * number + index
            rng, family = np.random.default_rng(seed), families[index % len(families)]
            chemistry = kind | {"feh_gradient": kind.get("feh_gradient", 0) * rng.uniform(0.1, 0.3)}
            messy = {"ellipticity": 0.35, "binary_fraction": 0.5} if rng.random() < 0.5 else {}
            populations = [replace(family.populations[0], **chemistry)]
            stars = family.draw(seed, round(300 * (2500 / 300) ** rng.random()), populations=populations, **messy)
            two = fit_populations(de.find_members(stars))
            fits.append((two.ln_bayes, not two.converged))
        ln_bayes, failed = np.transpose(fits)
        found = int((ln_bayes > FOUND_LN_BAYES).sum())
        row(name, len(fits), found, f"{np.median(ln_bayes):.1f}", f"{ln_bayes.max():.1f}", int(failed.sum()))


def two_family(halo, rich, poor, orbits):
    chemistry = {"feh_mean": -1.4, "feh_spread": 0.2}, {"feh_mean": -2.0, "feh_spread": 0.25}
    parts = zip((rich, poor), orbits, chemistry, strict=True)
    return Family(halo, tuple(SimulatedPopulation(tracer, beta, **metals) for tracer, beta, metals in parts))


def two_population_families():
    plummers, exponentials = (Plummer(170), Plummer(340)), (Exponential(170 / 1.678), Exponential(340 / 1.678))
    isotropic, unlike = (Anisotropy(), Anisotropy()), (Anisotropy(0, 1, 250), Anisotropy(-1))
    kinds = {
        "isotropic": (*plummers, isotropic),
        "tangential": (*plummers, (Anisotropy(-0.5), Anisotropy(-0.5))),
        "rich radial, poor tangential": (*plummers, unlike),
        "exponential tracers": (*exponentials, isotropic),
    }
    halos = {"core": CORE, "cusp": CUSP}
    return {f"{halo}, {kind}": two_family(halos[halo], *kinds[kind]) for halo in halos for kind in kinds}


def estimator_row(family, fits):
    sizes_pc = np.array([170, 340])
    true_msun = family.mass_msun(1.8 * sizes_pc)
    true_gamma = np.log2(true_msun[1] / true_msun[0])
    gamma, limits = np.array([two.slope for two in fits]), np.array([two.slope_interval for two in fits])

    def ratios(field, radii):
        pairs = np.array([[(getattr(p, field).value, p.half_light_pc.value) for p in (t.rich, t.poor)] for t in fits])
        return ", ".join(f"{x:.2f}" for x in (pairs[..., 0] / family.mass_msun(radii * pairs[..., 1])).mean(axis=0))

    return (
        f"{np.mean([two.are_two for two in fits]):.0%}",
        f"{true_gamma:.2f}",
        f"{np.mean(gamma) - true_gamma:+.2f}",
        f"{np.mean(gamma) - np.log2(family.mass_msun(340) / family.mass_msun(170)):+.2f}",
        f"{gamma.std():.2f}, {np.ptp(limits, axis=1).mean() / 2:.2f}",
        f"{np.mean([two.hard_cut().slope.value for two in fits]) - true_gamma:+.2f}",
        f"{np.mean([two.p_steeper_than_cusp > 0.95 for two in fits]):.0%}",
        ratios("mass_msun", 1.8),
        ratios("half_light_mass_msun", 1.305),
    )


def jeans_bands(family, two):
    """Five rows of errors. The columns: Γ from both populations and from one, the slope at R_h likewise, 3 masses."""
    size_pc, pair_pc = np.array([family.half_light_pc]), 1.8 * np.array([170.0, 340.0])
    radii_pc, fits = size_pc * [0.5, 1.3, 2.5], (fit_jeans_populations(two), de.fit_jeans(two.members))
    levels = [0.025, 0.16, 0.5, 0.84, 0.975]
    masses = [fit.space.dynamical_mass(pair_pc, fit.draws) / family.mass_msun(pair_pc) for fit in fits]
    gammas = [np.quantile(np.diff(np.log2(ratio)), levels, axis=0) for ratio in masses]
    slopes = [fit.slope_band(size_pc) - family.slope(size_pc) for fit in fits]
    return np.hstack([*gammas, *slopes, fits[0].mass_band(radii_pc) / family.mass_msun(radii_pc) - 1])


def jeans_row(bands):
    median, half_width = bands[:, 2].mean(axis=0), (bands[:, 3] - bands[:, 1]).mean(axis=0) / 2

    def coverage(columns):
        return "/".join(f"{100 * np.mean(bands[:, k, columns] * bands[:, 4 - k, columns] < 0):.0f}" for k in (1, 0))

    slopes = [f"{median[k]:+.2f} ± {half_width[k]:.2f} ({coverage([k])})" for k in range(4)]
    return *slopes, ", ".join(f"{1 + x:.2f}" for x in median[4:]) + f" ({coverage([4, 5, 6])})"


def double(args):
    estimator, bands = {}, {}
    for number, (name, family) in enumerate(two_population_families().items()):
        seeds = args.first_seed + 1000 * number + np.arange(round(20 * args.share))
        fits = [fit_populations(de.find_members(family.draw(int(seed)))) for seed in seeds]
        estimator[name], bands[name] = estimator_row(family, fits), np.array([jeans_bands(family, t) for t in fits])
    header(
        "two populations", "found", "true Γ", "bias", "bias against R½", "scatter, half-width", "hard cut's bias",
        "cusp excluded", "masses / truth", "half-light masses / truth",
    )  # fmt: skip
    for name, cells in estimator.items():
        row(name, *cells)
    header("Jeans fit", "Γ, both", "Γ, one", "slope at R_h, both", "slope, one", "mass / truth, both")
    for name, some in (bands | {"all": np.concatenate(list(bands.values()))}).items():
        row(name, *jeans_row(some))


if __name__ == "__main__":
    studies = {study.__name__: study for study in (real, single, double)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=list(studies))
    parser.add_argument("--first-seed", type=int, default=50_000)
    parser.add_argument("--share", type=float, default=1.0, help="of the galaxies, for a quick look")
    arguments = parser.parse_args()
    for study in arguments.studies:
        if study != "real" or CHEMISTRY.exists():
            studies[study](arguments)
