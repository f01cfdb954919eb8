"""Shared by the benchmarks."""

import time
from pathlib import Path
from statistics import median

import dsph_explorer as de

clock = time.perf_counter
REAL_CATALOGUES = Path(__file__).resolve().parents[2] / "shared/data/catalogues"


def fornax():
    """The real catalogue where it is at hand, and otherwise its simulated stand-in."""
    path = REAL_CATALOGUES / "fornax.csv"
    return de.read_catalog(path, galaxy="fornax") if path.exists() else de.simulate("fornax", 1)


def paper_sized(seed=3, objects=None):
    """212 simulated members of Ursa Minor, as many as Pace et al. had."""
    stars = de.simulate("ursa_minor", seed, n_stars=212, foreground_fraction=0, unbound_fraction=0, objects=objects)
    return de.Catalog(stars.ra_deg, stars.dec_deg, stars.v_kms, stars.v_err_kms, stars.galaxy, truth=stars.truth)


def once(function):
    """A function's result, and the seconds that it took."""
    start = clock()
    return function(), clock() - start


def seconds(function, budget_s=1.0):
    """The median warm time."""
    first = once(function)[1]
    times = [once(function)[1]] if first < 20 else [first]
    while sum(times) < budget_s and len(times) < 2000:
        times.append(once(function)[1])
    return median(times)


def pretty(time_s):
    unit, scale = ("s", 1) if time_s >= 1 else ("ms", 1e3) if time_s >= 1e-3 else ("µs", 1e6)
    return f"{float(f'{time_s * scale:.2g}'):g} {unit}"


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
