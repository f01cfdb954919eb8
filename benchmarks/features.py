"""Every feature at four sizes, through the library and the command line. About four minutes.

`python benchmarks/features.py [library] [commands] [others] [processors]` runs only those parts.
"""

import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

from astropy.table import Table
from common import fornax, once, paper_sized, pretty, row, seconds

import dsph_explorer as de
from dsph_explorer.export.bundle import bundle
from dsph_explorer.state.cache import RESULTS

SIZES = (30, 300, 2600, 26_000)


def catalogue(count):
    """A galaxy and a seed that nothing was tuned to."""
    return de.simulate("draco", 2027, n_stars=count, foreground_fraction=0.2, populations=2)


def command(*arguments):
    return once(lambda: subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True))[1]


def write(stars, path):
    columns = {"id": stars.ids, "ra": stars.ra_deg, "dec": stars.dec_deg, "v": stars.v_kms, "v_err": stars.v_err_kms}
    Table(columns | {"feh": stars.metallicity, "feh_err": stars.metallicity_err}).write(path, overwrite=True)
    return path


def timed(measure):
    try:
        return pretty(measure())
    except (de.InputError, subprocess.CalledProcessError):
        return "too few stars"


def download(stars):
    RESULTS.clear()
    return bundle(de.Explorer(replace(stars)).snapshot())


def tasks(count, folder):
    """Each takes a copy of its input, since some steps are kept with the object that they were made for."""
    stars = catalogue(count)
    path, members = write(stars, folder / f"{count}.csv"), de.find_members(stars)
    return {
        "`simulate`": lambda: catalogue(count),
        "`read_catalog`, CSV": lambda: de.read_catalog(path, "draco"),
        "`find_members`, the joint model": lambda: de.find_members(replace(stars)).sigma_kms,
        "`find_members`, m given": lambda: de.find_members(replace(stars), star_mass_msun=3e5).sigma_kms,
        "`find_members`, m chosen": lambda: de.find_members(replace(stars), "caustic").sigma_kms,
        "`compare_methods`": lambda: str(de.compare_methods(replace(stars))),
        "`fit_jeans`, binned": lambda: de.fit_jeans(replace(members), binned=True),
        "`fit_jeans`, cored": lambda: de.fit_jeans(replace(members), "cored"),
        "`fit_jeans`, flexible": lambda: de.fit_jeans(replace(members)),
        "`compare_gravity`": lambda: de.compare_gravity(replace(members)),
        "`fit_populations`": lambda: de.fit_populations(replace(members)),
        "`kinematic_maps`": lambda: de.kinematic_maps(replace(members)),
        "`detect`": lambda: de.detect(replace(members)),
        "`detect`, as published": lambda: de.detect(replace(stars), as_published=True),
        "`detect_pair`": lambda: de.detect_pair(replace(members), [(100, 0), (-100, 0)]),
        "the whole download": lambda: download(stars),
    }


def library(folder):
    columns = [tasks(count, folder) for count in SIZES]
    row("stars", *SIZES)
    for name in columns[0]:
        row(name, *(timed(partial(seconds, column[name], 0.3)) for column in columns))


def commands(folder):
    paths = [write(catalogue(count), folder / f"{count}.csv") for count in SIZES]
    for name in ("members", "jeans", "populations", "detect"):
        row(f"`dsph-explorer {name}`", *(timed(partial(command, "-m", "dsph_explorer", name, path)) for path in paths))


def others(folder):
    large = catalogue(100_000)
    for method in ("mixture", "caustic"):
        row(f"100,000 stars: `find_members`, {method}", pretty(once(partial(de.find_members, large, method))[1]))
    first_calls = ("", "de.sigma_los(1, de.Plummer(1), de.NFW(1, 1))")
    times = (command("-c", f"import dsph_explorer as de; {call}") for call in first_calls)
    row("`import dsph_explorer`; with a first `sigma_los`", *map(pretty, times))
    report = folder / "report.html"
    row("`dsph-explorer reproduce`", pretty(command("-m", "dsph_explorer", "reproduce", "--output", report)))


def processors(folder):
    """Binder's kernels are compiled for a class of CPU, and not for the one that they run on."""
    row("compiled for", "Fornax: joint model", "caustics", "posterior", "search", "a search of 212 stars")
    for name in ("native", "x86-64-v3", "generic"):
        target = {} if name == "native" else {"NUMBA_CPU_NAME": name, "NUMBA_CPU_FEATURES": ""}
        subprocess.run([sys.executable, __file__, "--compiled-for", name], env=os.environ | target, check=True)


def kernels(target):
    stars, few = fornax(), paper_sized(1)
    members = de.find_members(stars)
    steps = (
        lambda: de.find_members(replace(stars)).sigma_kms,
        lambda: de.find_members(replace(stars), star_mass_msun=55e4).sigma_kms,
        lambda: de.fit_jeans(replace(members)),
        lambda: de.detect(replace(members)),
        lambda: de.detect(replace(few)),
    )
    for step in steps:
        step()
    row(target, *(pretty(seconds(step)) for step in steps))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--compiled-for"]:
        kernels(sys.argv[2])
    else:
        with tempfile.TemporaryDirectory() as name:
            for part in (library, commands, others, processors):
                if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
                    part(Path(name))
