"""The joint model against published dispersions, known truths and nautilus, as Markdown tables.

`python benchmarks/validate_membership.py [STUDY...]`, for any of the names in `STUDIES`.
"""

import sys
import warnings
from dataclasses import replace

import numpy as np
from astropy.table import Table
from common import REAL_CATALOGUES, row
from mocks import FAMILIES

import dsph_explorer as de
from dsph_explorer.data.galaxy import get_galaxy
from dsph_explorer.inference.nested import sample_nested

DATA = REAL_CATALOGUES.parent
# No seed from here up was looked at while the priors were being chosen.
FIRST_SEED = 60_000
ULTRA_FAINTS = (
    "segue_1", "grus_2", "reticulum_2", "hercules_1", "tucana_2", "coma_berenices_1", "carina_2", "leo_4",
    "ursa_major_2", "bootes_1",
)  # fmt: skip


def header(*names):
    print()
    row(*names)
    row(*["---"] * len(names))


def read(path, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return de.read_catalog(path, **options)


def difference(found, value, minus, plus):
    """Ours less the published, in their combined errors. Our limit counts by its median too."""
    gap = found.value - value
    return gap / (np.hypot(found.value - found.low, plus) if gap > 0 else np.hypot(found.high - found.value, minus))


def against(found, published):
    """The published figure in words, how far ours is from it, and whether they agree."""
    if published.is_limit:
        agrees = found.low < published.value
        return f"< {published.value:g}", "allowed" if agrees else "above", agrees
    off = difference(found, published.value, published.minus, published.plus)
    return f"{published.value:g} +{published.plus:g} −{published.minus:g}", f"{off:+.1f}", abs(off) <= 1


def census():
    header("dwarf", "members", "flagged", "σ, km/s", "ignoring binaries", "published", "off by", "σ with [Fe/H] too")
    tally = np.zeros(5, int)
    for path in sorted((DATA / "census/stars").glob("*.csv")):
        stars = read(path, galaxy=path.stem)
        if (flagged := int((stars.p_member > 0.5).sum())) < 5:
            continue
        members, fuller = (de.find_members(each) for each in (replace(stars, metallicity=None), stars))
        published, averaged = stars.galaxy.published, members.joint.sigma_uncorrected_kms
        text, off, agrees = against(members.dispersion_kms, published.sigma_kms)
        on_peak = abs(members.v_sys_kms - published.v_sys_kms.value) < 5
        others = (against(each, published.sigma_kms)[2] for each in (averaged, fuller.dispersion_kms))
        tally += [1, on_peak, agrees, *others]
        cells = f"{members.dispersion_kms:.1f}", f"{averaged:.1f}".split(" (")[0], text, off if agrees else f"**{off}**"
        row(stars.galaxy.name, members.n_members, flagged, *cells, f"{fuller.dispersion_kms:.1f}".split(" (")[0])
    print("\n{} dwarfs, {} on the right peak; within 1σ {}, ignoring binaries {}, with [Fe/H] {}.".format(*tally))


def epochs():
    header("dwarf", "spectra", "members", "σ, km/s", "median", "ignoring binaries", "published", "off by")
    papers = {
        "segue_1_simon2011": (3.7, 1.1, 1.4),
        "carina_2_li2018": (3.4, 0.8, 1.2),
        "tucana_2_chiti2023": (3.8, 0.7, 1.1),
        "tucana_4_simon2020": (4.3, 1.0, 1.7),
        "grus_2_simon2020": None,
    }
    for name, paper in papers.items():
        stars = read(DATA / f"epochs/{name}.csv")
        members = de.find_members(replace(stars, p_member=None))
        found = members.dispersion_kms
        theirs = ("{0} +{2} −{1}".format(*paper), f"{difference(found, *paper):+.1f}") if paper else ("< 2.0", "")
        ours = f"{found:.1f}", f"{found.value:.1f}", f"{members.joint.sigma_uncorrected_kms:.1f}"
        row(stars.galaxy.name, len(stars.spectra), members.n_members, *ours, *theirs)
    print("\n" + repr(de.find_members(read(DATA / "census/stars/antlia_2.csv"))))


def every_column():
    """Files with colours, magnitudes and line widths too, on which no prior was tried."""
    header("dwarf", "also used", "members", "flagged", "σ, km/s", "published", "off by")
    table = Table.read(DATA / "formats/geha2026/table3_part_mrt.txt", format="ascii.mrt")
    keys = {
        "Aqr2": "aquarius_2", "Boo1": "bootes_1", "CB": "coma_berenices_1", "CVn1": "canes_venatici_1",
        "Herc": "hercules_1", "Leo4": "leo_4", "Seg1": "segue_1", "Seg2": "segue_2", "UMa2": "ursa_major_2",
        "UMi": "ursa_minor", "W1": "willman_1",
    }  # fmt: skip
    sources = [(table[table["System"] == name], key) for name, key in keys.items()]
    sources.append((DATA / "formats/eri2_li2017/apjaa6113t2_ascii.txt", "eridanus_2"))
    for source, key in sources:
        stars = read(source, galaxy=key)
        members = de.find_members(stars)
        text, off, agrees = against(members.dispersion_kms, stars.galaxy.published.sigma_kms)
        flagged = "" if stars.p_member is None else int((stars.p_member > 0.5).sum())
        cells = members.n_members, flagged, f"{members.dispersion_kms:.1f}", text, off if agrees else f"**{off}**"
        row(stars.galaxy.name, ", ".join(members.joint.model.groundwork.channels), *cells)


def ultra_faint(seed, **options):
    """10 to 150 members, σ from 1 to 6 km/s, and orbits that are not the library's. Half have no metallicities."""
    rng = np.random.default_rng(seed)
    members, foreground = np.exp(rng.uniform(np.log(10), np.log(150))), rng.uniform(0.3, 0.8)
    choices = {
        "n_stars": round(members / (1 - foreground)),
        "foreground_fraction": foreground,
        "sigma_kms": rng.uniform(1, 6),
        "binary_fraction": rng.uniform(0.3, 0.8),
        "orbits": str(rng.choice(["raghavan", "close"])),
        "n_epochs": int(rng.choice([1, 2, 4])),
    }
    stars = de.simulate(str(rng.choice(ULTRA_FAINTS)), seed, **choices | options)
    return replace(stars, metallicity=None) if rng.random() < 0.5 else stars


def ultra_faints():
    header("galaxies", "refused", "resolved", "bias", "ignoring binaries", "68% hold", "limits", "which hold")
    cases = {"300": (300, {}), "1,500": (1500, {}), "300 with no binaries": (300, {"binary_fraction": 0})}
    cases["300 with 5% RR Lyrae"] = 300, {"pulsating_fraction": 0.05}
    for name, (count, options) in cases.items():
        resolved, limits = [], []
        for seed in range(FIRST_SEED, FIRST_SEED + count):
            stars = ultra_faint(seed, **options)
            try:
                members = de.find_members(stars)
            except de.NoGalaxy:
                continue
            found, truth = members.dispersion_kms, stars.truth.sigma_kms
            if found.is_limit:
                limits.append(truth < found.limit)
            else:
                averaged = members.joint.sigma_uncorrected_kms.value
                resolved.append([found.value / truth - 1, averaged / truth - 1, found.low < truth < found.high])
        bias, averaged, covered = np.mean(resolved, axis=0)
        figures = f"{bias:+.1%}", f"{averaged:+.1%}", f"{covered:.0%}", len(limits), f"{np.mean(limits):.0%}"
        row(name, count - len(resolved) - len(limits), len(resolved), *figures)


def equilibrium(draws=30):
    header("family", "σ, km/s", "bias", "68% hold", "bias, half in binaries", "68% hold")
    for name, family in FAMILIES.items():
        cells = []
        for fraction in (0, 0.5):
            results = []
            for seed in range(FIRST_SEED, FIRST_SEED + draws):
                stars = family.draw(seed, binary_fraction=fraction)
                found, truth = de.find_members(stars).dispersion_kms, stars.truth.sigma_kms
                results.append([found.value / truth - 1, found.low < truth < found.high])
            cells += "{:+.1%}|{:.0%}".format(*np.mean(results, axis=0)).split("|")
        row(name, f"{truth:.1f}", *cells)


def empty_fields(draws=600):
    """Fields of 8 to 800 stars of disc and halo, and of nothing else."""
    header("the field is said to be that of", "galaxies found", "of which unproven")
    unknown = de.Galaxy("custom", "Unknown", 50, -54, 40, 5.0)
    named = {"an unknown galaxy": unknown, "Grus II, at −110 km/s": get_galaxy("grus_2")}
    for name, galaxy in (named | {"Hercules, at 45 km/s, in the disc's peak": get_galaxy("hercules_1")}).items():
        found = []
        for seed in range(FIRST_SEED, FIRST_SEED + draws):
            rng = np.random.default_rng(seed)
            count = round(8 * 100 ** rng.random())
            disc, halo = rng.normal(rng.normal(0, 20), rng.uniform(22, 60), count), rng.normal(-50, 110, count)
            east, north = rng.uniform(-3, 3, (2, count)) * galaxy.half_light_arcmin / 60
            place = galaxy.ra_deg + east / np.cos(np.radians(galaxy.dec_deg)), galaxy.dec_deg + north
            v_kms = np.where(rng.random(count) < rng.uniform(0.3, 0.9), disc, halo)
            try:
                found.append(de.find_members(de.Catalog(*place, v_kms, np.full(count, 2.0), galaxy)).joint.ln_bayes)
            except de.NoGalaxy:
                continue
        row(name, f"{len(found)} of {draws}", sum(ln_bayes < 2.5 for ln_bayes in found))


def nautilus():
    header("stars", "parameters", "σ's median off by", "worst median off by", "σ's 68% width over nautilus's")
    cases = [read(DATA / f"epochs/{name}.csv") for name in ("grus_2_simon2020", "segue_1_simon2011", "carina_2_li2018")]
    for stars in [*cases, read(DATA / "census/stars/antlia_2.csv"), read(REAL_CATALOGUES / "sculptor.csv")]:
        fit = de.find_members(stars).joint
        theirs = sample_nested(fit.model.ln_likelihood, fit.model.priors, seed=1, n_live=1000, n_networks=0, n_eff=5000)
        off = {}
        for name in fit.model.priors:
            low, median, high = theirs.interval(name)
            off[name] = abs(fit.estimate(name).value - median) / ((high - low) / 2)
        ours, other = fit.estimate("sigma_kms"), theirs.interval("sigma_kms")
        worst = max(off, key=off.get)
        width = (ours.high - ours.low) / (other.high - other.low)
        row(stars.label, len(off), f"{off['sigma_kms']:.2f}σ", f"{off[worst]:.2f}σ ({worst})", f"{width:.2f}")


STUDIES = {
    study.__name__: study for study in (census, epochs, every_column, ultra_faints, equilibrium, empty_fields, nautilus)
}

if __name__ == "__main__":
    for name in sys.argv[1:] or STUDIES:
        STUDIES[name]()
