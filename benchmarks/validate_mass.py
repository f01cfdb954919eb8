"""The accuracy of the star-by-star fit, on galaxies whose truth is known and beside published results.

    python benchmarks/validate_mass.py [STUDY ...] [--draws N] [--first-seed N]

Each study prints Markdown tables. Those on real stars need ../shared.
"""

import argparse
from pathlib import Path

import numpy as np
from common import row
from mocks import FAMILIES

import dsph_explorer as de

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


def families(seeds, **options):
    """The default chain on twelve families: 1,500 stars, a fifth of them foreground."""
    header("family", *MASS_COLUMNS, "ρ(0.5 R_h) / truth", "misfits", "not converged")
    everything, densities, flags = [], [], []
    for number, (name, family) in enumerate(FAMILIES.items()):
        radii = RADII * family.half_light_pc
        for seed in seeds:
            fit = de.fit_jeans(de.find_members(family.draw(100_000 * number + seed)), **options)
            everything.append(fit.mass_band(radii) / family.mass_msun(radii))
            densities.append(fit.density_band(radii[0])[2, 0] / family.density(radii[0]))
            flags.append((not fit.residuals.fits, not fit.converged))
        own = slice(-len(seeds), None)
        mass_row(name, np.array(everything[own]), ratios(np.mean(densities[own])), *np.sum(flags[own], axis=0))
    mass_row(f"**all {len(everything)}**", np.array(everything), ratios(np.mean(densities)), *np.sum(flags, axis=0))


STUDIES = {study.__name__: study for study in (families,)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("studies", nargs="*", metavar="STUDY", help=", ".join(STUDIES))
    parser.add_argument("--draws", type=int, default=50)
    parser.add_argument("--first-seed", type=int, default=1000)
    args = parser.parse_args()
    for key in args.studies or STUDIES:
        print(f"\n### {STUDIES[key].__doc__}")
        STUDIES[key](range(args.first_seed, args.first_seed + args.draws))
