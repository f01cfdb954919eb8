"""How well two populations are found and weighed. Prints the tables of docs/validation.md.

python benchmarks/validate_populations.py [real] [single] [double] [nautilus] [--first-seed N] [--share X]
"""

import argparse
from dataclasses import replace

import numpy as np
from common import REAL_CATALOGUES, row
from mocks import FAMILIES, Family

import dsph_explorer as de
from dsph_explorer.analysis.populations import mixtures
from dsph_explorer.analysis.populations.jeans import fit_jeans_populations
from dsph_explorer.analysis.populations.result import FOUND_LN_BAYES
from dsph_explorer.analysis.populations.spec import fit_populations
from dsph_explorer.data.simulation import SimulatedPopulation
from dsph_explorer.inference.nested import sample_nested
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


def double(args):
    plummers, exponentials = (Plummer(170), Plummer(340)), (Exponential(170 / 1.678), Exponential(340 / 1.678))
    isotropic, unlike = (Anisotropy(), Anisotropy()), (Anisotropy(0, 1, 250), Anisotropy(-1))
    cases = {
        f"{halo_name}, {name}": two_family(halo, *tracers, orbits)
        for halo_name, halo in (("core", CORE), ("cusp", CUSP))
        for name, tracers, orbits in (
            ("isotropic", plummers, isotropic),
            ("rich radial, poor tangential", plummers, unlike),
            ("exponential tracers", exponentials, isotropic),
        )
    }
    estimator, jeans, pooled = [], [], []
    for number, (name, family) in enumerate(cases.items()):
        radii_pc = family.half_light_pc * np.array([0.5, 1.3, 2.5])
        true_gamma = np.log(family.mass_msun(340) / family.mass_msun(170)) / np.log(2)
        true_slope, found, bands = family.slope(family.half_light_pc), [], []
        for index in range(round(30 * args.share)):
            members = de.find_members(family.draw(args.first_seed + 1000 * number + index))
            two = fit_populations(members)
            width = np.ptp(two.slope_interval) / 2
            found.append((two.are_two, two.slope, width, two.p_steeper_than_cusp > 0.95, two.hard_cut().slope.value))
            both, one = fit_jeans_populations(two), de.fit_jeans(members)
            at_half_light = np.array([family.half_light_pc])
            slopes = [fit.slope_band(at_half_light) for fit in (both, one)]
            bands.append(np.hstack([*slopes, both.mass_band(radii_pc) / family.mass_msun(radii_pc)]))
        are_two, gamma, width, excludes, by_cut = np.transpose(found)
        estimator.append(
            (name, f"{are_two.mean():.0%}", f"{true_gamma:.2f}", f"{gamma.mean() - true_gamma:+.2f}", f"{gamma.std():.2f}",
             f"{width.mean():.2f}", f"{np.mean(by_cut) - true_gamma:+.2f}", f"{excludes.mean():.0%}")
        )  # fmt: skip
        bands, truth = np.array(bands), np.array([true_slope, true_slope, 1, 1, 1])
        inside = np.stack(
            [(bands[:, 1] < truth) & (truth < bands[:, 3]), (bands[:, 0] < truth) & (truth < bands[:, 4])]
        )
        median, half_width = bands[:, 2].mean(axis=0), (bands[:, 3] - bands[:, 1]).mean(axis=0) / 2
        pooled.append(inside)
        jeans.append(
            (name, f"{true_slope:.2f}", f"{median[0]:.2f} ± {half_width[0]:.2f}", f"{median[1]:.2f} ± {half_width[1]:.2f}",
             " / ".join(f"{x:.0%}" for x in inside[:, :, 0].mean(axis=1)), ", ".join(f"{x:.2f}" for x in median[2:]),
             " / ".join(f"{x:.0%}" for x in inside[:, :, 2:].mean(axis=(1, 2))))
        )  # fmt: skip
    header("two populations", "found", "true Γ", "bias", "scatter", "half-width", "hard cut's bias", "cusp excluded")
    for cells in estimator:
        row(*cells)
    header(
        "Jeans fit",
        "true slope",
        "both populations",
        "one population",
        "68% / 95% hold it",
        "mass / truth",
        "68% / 95%",
    )
    for cells in jeans:
        row(*cells)
    inside = np.concatenate(pooled, axis=1)
    covered = [" / ".join(f"{x:.0%}" for x in inside[:, :, part].mean(axis=(1, 2))) for part in ([0], [1], [2, 3, 4])]
    row("all", "", "", f"({covered[1]})", covered[0], "", covered[2])


def nautilus(_):
    header("against nautilus", "ln B", "nautilus", "Γ", "nautilus", "largest shift of a median, σ")
    cases = {
        "simulated, two": de.find_members(de.simulate("sculptor", 1, populations=2, halo="core")),
        "simulated, one with a gradient": de.find_members(de.simulate("sculptor", 1, metallicity_gradient=-0.2)),
        **({"Sculptor": real_members("sculptor")} if CHEMISTRY.exists() else {}),
    }
    for name, members in cases.items():
        ours = fit_populations(members)
        rings, radius = ours.rings, ours.rings.radius_pc / members.stars.galaxy.half_light_pc
        two, one = (
            sample_nested(lambda s, r=rings, x=radius, m=model: r.ln_likelihood(m(s, x, r.rms_kms)), priors, 0, discard_exploration=True)
            for model, priors in ((mixtures.two_populations, mixtures.TWO_PRIORS), (mixtures.one_population, mixtures.ONE_PRIORS))
        )  # fmt: skip
        theirs = replace(ours, posterior=two, single=one)
        pairs = [(ours.posterior.interval(parameter), two.interval(parameter)) for parameter in two.samples]
        shift = max(abs(a.value - b.value) / ((b.high - b.low) / 2) for a, b in pairs)
        row(name, *(f"{x:.2f}" for x in (ours.ln_bayes, theirs.ln_bayes, ours.slope, theirs.slope, shift)))


if __name__ == "__main__":
    studies = {study.__name__: study for study in (real, single, double, nautilus)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=list(studies))
    parser.add_argument("--first-seed", type=int, default=50_000)
    parser.add_argument("--share", type=float, default=1.0, help="of the galaxies, for a quick look")
    arguments = parser.parse_args()
    for study in arguments.studies:
        if study != "real" or CHEMISTRY.exists():
            studies[study](arguments)
