"""The survey of real catalogues against single runs, and its J against Pace & Strigari (2019).

Usage: python benchmarks/validate_survey.py [FOLDER]
"""

import sys
import warnings
from pathlib import Path

import numpy as np
from common import REAL_CATALOGUES, row

import dsph_explorer as de
from dsph_explorer.data.galaxy import get_galaxy

FOLDER = Path(sys.argv[1]) if len(sys.argv) > 1 else REAL_CATALOGUES.parent / "census/stars"


def is_as_a_single_run(found):
    stars = de.read_catalog(FOLDER / found["file"], found["key"])
    members = de.find_members(stars)
    j = de.fit_jeans(members).estimates["log10_j"]
    single = (members.sigma_kms, j.value) if members.is_resolved else (members.sigma_limit_kms, j.limit)
    names = ("sigma_kms", "log10_j") if members.is_resolved else ("sigma_limit_kms", "log10_j_limit")
    ln_bayes_agrees = found["ln_bayes"] is np.ma.masked or found["ln_bayes"] == de.detect(stars).ln_bayes
    return tuple(found[names]) == single and ln_bayes_agrees


def with_their_halo(found):
    """J for an NFW halo with constant anisotropy, as they assume."""
    members = de.find_members(de.read_catalog(FOLDER / found["file"], found["key"]))
    return format(de.fit_jeans(members, "nfw", anisotropy="constant").estimates["log10_j"], ".2f")


def compare_j(table):
    row("galaxy", "members", "σ (km/s)", "log₁₀ J", "Pace & Strigari", "difference in σ", "ours with NFW")
    row(*7 * ["---"])
    pulls, offsets = [], []
    for found in table:
        theirs = get_galaxy(found["key"]).published.log10_j
        if theirs is None or theirs.is_limit:
            continue
        published = f"{theirs.value:.2f} −{theirs.minus:.2f} +{theirs.plus:.2f}"
        if not found["is_resolved"]:
            pulls.append(np.inf)
            limits = f"< {found['sigma_limit_kms']:.1f}", f"< {found['log10_j_limit']:.2f}"
            row(found["galaxy"], found["n_members"], *limits, published, "a limit", "")
            continue
        value, low, high = found["log10_j", "log10_j_low", "log10_j_high"]
        # Each error is the one on the side of the other value.
        error = np.hypot(value - low, theirs.plus) if value > theirs.value else np.hypot(high - value, theirs.minus)
        offsets.append(value - theirs.value)
        pulls.append(offsets[-1] / error)
        ours = f"{value:.2f} −{value - low:.2f} +{high - value:.2f}"
        row(
            found["galaxy"],
            found["n_members"],
            f"{found['sigma_kms']:.1f}",
            ours,
            published,
            f"{pulls[-1]:+.1f}",
            with_their_halo(found) if abs(pulls[-1]) > 1 else "",
        )
    within = [int((np.abs(pulls) <= level).sum()) for level in (1, 2)]
    print(f"\nOf {len(pulls)}, {within[0]} are within the combined 1σ and {within[1]} within 2σ.", end=" ")
    print(f"Only a limit here: {int(np.isinf(pulls).sum())}.", end=" ")
    print(f"The median offset is {np.median(offsets):+.2f} dex.\n")


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # about background objects in the files
    table = de.survey(FOLDER)
    for found in table[table["problem"] != ""]:
        print(f"{found['file']}: {found['problem']}")
    table = table[table["problem"] == ""]
    print(f"{sum(map(is_as_a_single_run, table))} of {len(table)} rows equal single runs to the last digit.\n")
    compare_j(table)
