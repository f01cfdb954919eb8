"""The accuracy of the star-by-star fit, on galaxies whose truth is known and beside published results.

    python benchmarks/validate_mass.py [STUDY ...] [--draws N] [--first-seed N]

Each study prints Markdown tables. Those on real stars need ../shared.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import fornax, row
from mocks import FAMILIES, FOREGROUND_MEAN_KMS, FOREGROUND_SIGMA_KMS, V_SYS_KMS
from scipy.spatial.transform import Rotation
from scipy.stats import norm

import dsph_explorer as de
from dsph_explorer.analysis.mass.unbinned import BAND_LEVELS
from dsph_explorer.data import sky
from dsph_explorer.inference.posterior import Interval
from dsph_explorer.units import KMS_PER_MASYR_KPC

DATA = Path(__file__).resolve().parents[2] / "shared/data"
# In projected half-light radii.
RADII = np.array([0.5, 1.3, 2.5])


def header(*cells):
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def holds(bands, truth, level):
    """Whether bands of shape (..., 5, radii) hold the truth within their 68% or 95% limits."""
    low, high = (1, 3) if level == 68 else (0, 4)
    return (bands[..., low, :] < truth) & (truth < bands[..., high, :])


def percent(shares):
    return " / ".join(f"{100 * share:.0f}" for share in np.ravel(shares))


def ratios(values):
    return " / ".join(f"{value:.2f}" for value in np.ravel(values))


def mass_row(name, relative, *more):
    """`relative` is each fit's band over the truth, of shape (fits, 5, radii)."""
    half_width = ((relative[:, 3] - relative[:, 1]) / (2 * relative[:, 2])).mean(axis=0)
    coverage = (percent(holds(relative, 1, level).mean(axis=0)) for level in (68, 95))
    row(name, ratios(relative[:, 2].mean(axis=0)), percent(half_width), *coverage, *more)


MASS_COLUMNS = ("median / truth", "half-width, %", "in 68%, %", "in 95%, %")


def drawn(name, seed, **options):
    """A family's catalogue, whose catalogued size is off by its stated error, as a real one is."""
    seed += 100_000 * list(FAMILIES).index(name)
    stars = FAMILIES[name].draw(seed, **options)
    factor = np.exp(stars.galaxy.half_light_rel_err * np.random.default_rng(seed).normal())
    return replace(stars, galaxy=replace(stars.galaxy, half_light_arcmin=factor * stars.galaxy.half_light_arcmin))


def relative_mass(fit, name):
    radii = RADII * FAMILIES[name].half_light_pc
    return fit.mass_band(radii) / FAMILIES[name].mass_msun(radii)


def families(seeds, **options):
    """The default chain: masses at 0.5 / 1.3 / 2.5 R_h from 1,500 stars, a fifth of them foreground."""
    header("family", *MASS_COLUMNS, "ρ(0.5 R_h) / truth", "ln B(core)", "misfits", "not converged")
    masses, others = [], []

    def summarise(label, own):
        density, ln_bayes, *flags = np.transpose(others[own])
        counts = (int(flag.sum()) for flag in flags)
        mass_row(label, np.array(masses[own]), ratios(density.mean()), f"{np.nanmean(ln_bayes):+.1f}", *counts)

    for name, family in FAMILIES.items():
        for seed in seeds:
            fit, inner_pc = de.fit_jeans(de.find_members(drawn(name, seed, **options))), family.half_light_pc / 2
            masses.append(relative_mass(fit, name))
            density = fit.density_band(inner_pc)[2, 0] / family.density(inner_pc)
            ln_bayes = fit.core_or_cusp.ln_bayes if fit.core_or_cusp else np.nan
            others.append((density, ln_bayes, not fit.residuals.fits, not fit.converged))
        summarise(name, slice(-len(seeds), None))
    summarise(f"**all {len(masses)}**", slice(None))
    is_core = np.repeat([family.slope(1.0) > -0.3 for family in FAMILIES.values()], len(seeds))
    is_cusp = np.repeat([family.slope(1.0) < -0.7 for family in FAMILIES.values()], len(seeds))
    ln_bayes = np.array(others)[:, 1]
    wrong = (ln_bayes[is_core] < -2.5).sum() + (ln_bayes[is_cusp] > 2.5).sum()
    right = (ln_bayes[is_core] > 2.5).sum() + (ln_bayes[is_cusp] < -2.5).sum()
    print(f"\nOf {(is_core | is_cusp).sum()} cores and cusps, |ln B| > 2.5 is right for {right} and wrong for {wrong}.")


def binaries(seeds):
    """The same with half the members in binaries, each seen once."""
    families(seeds[: len(seeds) // 4], binary_fraction=0.5, n_epochs=1)


def gaussian_flags(stars, uses_position):
    """What a mixture of Gaussian members and the true foreground would publish, by expectation-maximisation."""
    offset_kms, foreground = stars.v_kms - V_SYS_KMS, norm.pdf(stars.v_kms, FOREGROUND_MEAN_KMS, FOREGROUND_SIGMA_KMS)
    ring = np.argsort(np.argsort(stars.radius_pc)) // 100 * uses_position
    probability = 1.0 * (np.abs(offset_kms) < 30)
    for _ in range(30):
        share = (np.bincount(ring, probability) / np.bincount(ring))[ring].clip(1e-3, 1 - 1e-3)
        members = share * norm.pdf(offset_kms, 0, np.sqrt(np.average(offset_kms**2, weights=probability)))
        probability = members / (members + (1 - share) * foreground)
    return probability


def cuts(seeds):
    """Members chosen in other ways, in an isotropic cusp and a radial core."""
    header("members", *MASS_COLUMNS)
    found = {}
    for name in ("cusp_isotropic", "core_radial"):
        for seed in seeds[: len(seeds) // 3]:
            stars = drawn(name, seed)
            truth = stars.truth
            speed = np.abs(stars.v_kms - truth.v_sys_kms) / np.hypot(truth.sigma_kms, stars.v_err_kms)
            flags = {
                "a yes-or-no flag that hides a 2.5σ clip": 1.0 * (truth.is_member & (speed < 2.5)),
                "a Gaussian mixture's probabilities": gaussian_flags(stars, uses_position=True),
                "the same, blind to position": gaussian_flags(stars, uses_position=False),
            }
            ways = {"the joint model": "mixture", "caustics": "caustic", "3σ clipping": "clip"}
            ways = {way: de.find_members(stars, method) for way, method in ways.items()}
            ways |= {way: de.find_members(replace(stars, p_member=flag), "flag") for way, flag in flags.items()}
            for way, members in ways.items():
                found.setdefault(way, []).append(relative_mass(de.fit_jeans(members), name))
    for way, bands in found.items():
        mass_row(way, np.array(bands))


def faint(seeds):
    """Simulated ultra-faints with binaries and foreground: the half-light mass or its limit."""
    header("", "galaxies", "median / truth", "in 68%, %", "under the 95% limit, %", "said to fix one mass only, %")
    found = {True: [], False: []}
    for seed in range(seeds[0], seeds[0] + 4 * len(seeds)):
        key = ("grus_2", "segue_1", "hercules_1", "reticulum_2", "bootes_1")[seed % 5]
        stars = de.simulate(key, seed, sigma_kms=np.random.default_rng(seed).uniform(1, 5))
        try:
            fit = de.fit_jeans(de.find_members(stars))
        except de.NoGalaxy:
            continue
        mass, truth = fit.estimates["half_light_mass_msun"], stars.truth.model.half_light_mass_msun
        found[fit.is_resolved].append(
            (mass.value / truth, mass.low < truth < mass.high, truth < mass.limit, fit.fixes_one_mass_only)
        )
    for is_resolved, rows in found.items():
        ratio, inside, *shares = np.transpose(rows)
        central = (ratios(np.median(ratio)), percent(inside.mean())) if is_resolved else ("", "")
        row("resolved" if is_resolved else "limits", len(rows), *central, *(percent(share.mean()) for share in shares))


def stand_ins(seeds):
    """The simulated classical dwarfs, which are flattened and have 2% of unbound debris: M300 / half-light mass."""
    header("", *MASS_COLUMNS)
    for label, options in (("as simulated", {}), ("with no debris", {"unbound_fraction": 0})):
        relative = []
        for seed in range(seeds[0], seeds[0] + 8 * (len(seeds) // 5)):
            stars = de.simulate(list(de.GALAXIES)[seed % 8], seed, objects=(), **options)
            draws, truth = de.fit_jeans(de.find_members(stars)).draws, stars.truth.model
            over_truth = [draws[name] / getattr(truth, name) for name in ("m300_msun", "half_light_mass_msun")]
            relative.append(np.quantile(over_truth, BAND_LEVELS, axis=1))
        mass_row(f"{len(relative)} {label}", np.array(relative))


def catalogue(east_pc, north_pc, v_kms, half_light_pc, luminosity_lsun=None):
    """Stars with 2 km/s errors. `v_kms` has rows east, north and away, of a galaxy at rest 10 Mpc off."""
    distance_pc, count = 1e7, len(east_pc)
    size_arcmin = np.degrees(half_light_pc / distance_pc) * 60
    galaxy = de.Galaxy(
        "custom", "Mock", 10, 0, 1e4, size_arcmin, luminosity_lsun=luminosity_lsun, half_light_rel_err=0.01
    )
    ra, dec = sky.from_tangent_plane(east_pc / distance_pc, north_pc / distance_pc, 10, 0)
    east, north, error = (kms / (KMS_PER_MASYR_KPC * 1e4) for kms in (v_kms[0], v_kms[1], np.full(count, 2.0)))
    motions = {"pm_ra_masyr": east, "pm_dec_masyr": north, "pm_ra_err_masyr": error, "pm_dec_err_masyr": error}
    return de.Catalog(ra, dec, v_kms[2], np.full(count, 2.0), galaxy, is_simulated=True, **motions)


def challenge_projections(kind, seeds):
    """From the file of 10,000 stars, 1,000 at a time along a random axis, and the radii of all as photometry."""
    table = np.loadtxt(next((DATA / ("gaia_challenge" + "_core" * (kind == "core"))).glob("*_10000_0_err.dat")))
    family = FAMILIES[f"{kind}_radial"]
    for number, seed in enumerate(seeds):
        turn = Rotation.random(rng=seed).as_matrix()
        place, v_kms, rows = 1000 * turn @ table[:, :3].T, turn @ table[:, 3:].T, slice(number % 10, None, 10)
        stars = catalogue(*place[:2, rows], v_kms[:, rows], family.half_light_pc)
        yield de.find_members(stars, "all"), np.hypot(*place[:2]) / stars.galaxy.pc_per_arcmin


def challenge(seeds):
    """The Gaia Challenge's own files, in projections of 1,000 stars. Ten sets of stars serve them all."""
    header("", *MASS_COLUMNS, "slope at R_h: truth", "median", "half-width, %", "in 68% / 95%, %")
    held = {"fixed": {"anisotropy.beta": 0}}
    for kind in ("cusp", "core"):
        name, found = f"{kind}_radial", {}
        size_pc = FAMILIES[name].half_light_pc
        for members, radii_arcmin in challenge_projections(kind, seeds[:30]):
            light = de.fit_light_profile(radii_arcmin, members.stars.galaxy)
            ways = {
                "default": {"proper_motions": False},
                "photometry, central β = 0": {"proper_motions": False, "photometry": light, **held},
                "the same with proper motions": {"photometry": light, **held},
            }
            for way, options in ways.items():
                fit = de.fit_jeans(members, **options)
                found.setdefault(way, []).append((relative_mass(fit, name), fit.slope_band(size_pc)))
        for way, fits in found.items():
            masses, slopes = map(np.array, zip(*fits, strict=True))
            truth, median = FAMILIES[name].slope(size_pc), slopes[:, 2].mean()
            width = (slopes[:, 3] - slopes[:, 1]).mean() / 2
            coverage = percent([holds(slopes, truth, level).mean() for level in (68, 95)])
            mass_row(
                f"{kind}, {way}",
                masses,
                f"{truth:.2f}",
                f"{median:.2f} ± {width:.2f}",
                percent(-width / truth),
                coverage,
            )


def cosmological(_):
    """The cosmological Fornax of Tchiorniy & Genina (2025), which is not spherical: density over the true dark one."""
    folder = DATA / "cosmological_fornax"
    table, photometry, truth = (
        np.genfromtxt(folder / f"{name}.csv", delimiter=",", names=True)
        for name in ("stars", "photometry", "true_dark_density")
    )
    size_pc, radius_pc = 1000 * np.median(photometry["radius_kpc"]), 1000 * table["radius_kpc"]
    # The file has no position angles, so each star is given one.
    angle = np.random.default_rng(0).uniform(0, 2 * np.pi, len(table))
    across = (table["v_radial"] + 1j * table["v_tangential"]) * np.exp(1j * angle)
    stars = catalogue(
        radius_pc * np.cos(angle), radius_pc * np.sin(angle), [across.real, across.imag, table["v_los"]], size_pc
    )
    truth = truth[truth["rho_msun_kpc3"] > 0]
    radii = size_pc * np.array([0.25, 0.5, 1, 2])
    true = np.exp(np.interp(np.log(radii), np.log(1000 * truth["radius_kpc"]), np.log(truth["rho_msun_kpc3"] / 1e9)))
    header("", *(f"{share:g} R_h" for share in radii / size_pc), "residuals")
    light = 1000 * photometry["radius_kpc"] / stars.galaxy.pc_per_arcmin
    for label, options in {
        "line of sight": {"proper_motions": False},
        "with proper motions": {},
        "and β′ free": {"beta_prime": "scaled"},
    }.items():
        fit = de.fit_jeans(de.find_members(stars, "all"), photometry=light, **options)
        cells = (
            f"{value:.2f} ({low:.2f} to {high:.2f})" for low, value, high in (fit.density_band(radii) / true)[1:4].T
        )
        row(label, *cells, f"p = {fit.residuals.p_value:.2f}")


# ρ(150 pc) in 10⁷ M☉/kpc³, with the mean of its two errors (Read, Walker & Steger 2019).
READ_2019 = {
    "draco": (23.6, 2.5), "fornax": (7.9, 2.3), "sculptor": (14.9, 2.5), "ursa_minor": (15.3, 3.3),
    "carina": (11.6, 2.1), "leo_1": (17.7, 3.3), "sextans": (12.8, 3.1),
}  # fmt: skip


def classical(_):
    """The classical dwarfs: ρ(150 pc) in 10⁷ M☉/kpc³, and the verdict on MOND."""
    header(
        "",
        "members",
        "ρ(150 pc)",
        "with photometry",
        "Read et al. 2019",
        "apart",
        "ln B(core)",
        "residuals",
        "ln B(MOND)",
        "M/L that MOND needs",
    )
    for key, (published, error) in READ_2019.items():
        paths = [DATA / f"{folder}/{key}.csv" for folder in ("catalogues", "chemistry")]
        path = next(path for path in paths if path.exists())
        members = de.find_members(de.read_catalog(path, galaxy=key))
        fit, comparison, light = de.fit_jeans(members), de.compare_gravity(members), DATA / f"photometry/{key}.csv"
        fits = [fit, de.fit_jeans(members, photometry=light)] if light.exists() else [fit]
        densities = [Interval(*100 * np.array(each.intervals["rho150_msun_pc3"])) for each in fits]
        low, value, high = densities[0]
        apart = (value - published) / np.hypot(error, high - value if value < published else value - low)
        ln_bayes = comparison.ln_bayes["mond"] - max(comparison.ln_bayes[halo] for halo in ("cored", "nfw"))
        row(
            members.stars.label, members.n_members, f"{densities[0]:.1f}",
            f"{densities[1]:.1f}" if light.exists() else "",
            f"{published} ± {error}", f"{apart:+.1f}σ", fit.core_or_cusp.ln_bayes_text,
            f"p = {fit.residuals.p_value:.2f}",
            f"{ln_bayes:+.1f}" + ", disfavoured" * ("mond" in comparison.disfavoured),
            f"{comparison.free_fits['mond'].estimates['mass_to_light']:.1f}",
        )  # fmt: skip


def nautilus(_):
    """The fast engine beside nautilus, on the same likelihood. It takes about ten minutes."""
    header("case", "nautilus", "ln Z, fast less nautilus", "medians differ by at most", "widths", "CPU time, s")
    real = de.find_members(fornax())
    moving = de.find_members(drawn("core_radial", 1, proper_motions=True, pm_error_kms=2))
    quick = {"n_live": 1500, "n_networks": 0, "discard_exploration": True}
    for name, members, options, sampler in (
        (real.stars.label, real, {}, {}),
        (f"{real.stars.label}, MOND", real, {"gravity": "mond"}, quick),
        ("an ultra-faint", de.find_members(de.simulate("segue_1", 1)), {}, quick),
        ("proper motions, β′ free", moving, {"beta_prime": "flexible", "marginalise": True}, quick),
    ):
        fits, times = [], []
        for engine in ({}, {"engine": "nautilus", "sampler_options": sampler}):
            start = time.process_time()
            fits.append(de.fit_jeans(members, **options, **engine))
            times.append(time.process_time() - start)
        fast, slow = (np.array([fit.posterior.interval(each) for each in fit.space.priors]) for fit in fits)
        widths = np.ptp(fast, axis=1) / np.ptp(slow, axis=1)
        row(
            f"{name}, {len(fast)} parameters",
            "without networks" if sampler else "at its defaults",
            f"{fits[0].ln_evidence - fits[1].ln_evidence:+.2f}",
            f"{(2 * np.abs(fast - slow)[:, 1] / np.ptp(slow, axis=1)).max():.2f}σ",
            f"{widths.min():.2f} to {widths.max():.2f}",
            f"{times[0]:.2f}; {times[1]:.0f}",
        )


STUDIES = {
    study.__name__: study
    for study in (families, binaries, cuts, stand_ins, faint, challenge, cosmological, classical, nautilus)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("studies", nargs="*", metavar="STUDY", help=", ".join(STUDIES))
    parser.add_argument("--draws", type=int, default=50)
    parser.add_argument("--first-seed", type=int, default=1000)
    args = parser.parse_args()
    for key in args.studies or STUDIES:
        print(f"\n### {STUDIES[key].__doc__}")
        STUDIES[key](range(args.first_seed, args.first_seed + args.draws))
