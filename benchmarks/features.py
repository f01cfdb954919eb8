"""Every feature at three sizes, through the library and the command line. About three minutes."""

import os
import resource
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from astropy.table import Table
from common import fornax, once, paper_sized, pretty, row, seconds

import dsph_explorer as de
from dsph_explorer.export.bundle import bundle

SIZES = (200, 2600, 26_000)


def command(*arguments):
    return once(lambda: subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True))[1]


def write(stars, path):
    Table(
        {
            "id": stars.ids,
            "ra": stars.ra_deg,
            "dec": stars.dec_deg,
            "v": stars.v_kms,
            "v_err": stars.v_err_kms,
            "p_member": stars.p_member,
        }
    ).write(path, overwrite=True)


def features(count, folder):
    stars, path = de.simulate("sculptor", 11, n_stars=count), folder / "stars.csv"
    write(stars, path)
    members = de.find_members(stars)
    mass, pair = members.star_mass_msun, [(100, 0), (-100, 0)]
    library = {
        "`read_catalog`, CSV": lambda: de.read_catalog(path, "sculptor"),
        "`find_members`, m given": lambda: de.find_members(stars, star_mass_msun=mass).sigma_kms,
        "`find_members`, m chosen": lambda: de.find_members(stars).sigma_kms,
        "`find_members`, mixture": lambda: de.find_members(stars, "mixture").sigma_kms,
        "`compare_methods`": lambda: str(de.compare_methods(stars, star_mass_msun=mass)),
        "binned fit with its error region": lambda: de.fit_jeans(members, binned=True),
        "star-by-star posterior": lambda: de.fit_jeans(members),
        "`kinematic_maps`": lambda: de.kinematic_maps(stars),
        "`detect`, with its statistics": lambda: str(de.detect(stars)),
        "`detect_pair`": lambda: de.detect_pair(stars, pair),
        "the whole download": lambda: bundle(de.Explorer(stars).snapshot()),
    }
    times = {name: seconds(function, 0.5) for name, function in library.items()}
    return times | {
        f"`dsph-explorer {name}`": command("-m", "dsph_explorer", name, path) for name in ("members", "jeans", "detect")
    }


def cpu_targets():
    """Binder's kernels are compiled for a class of CPU, and not for the one that they run on."""
    for name in ("native", "x86-64-v3", "generic"):
        target = {} if name == "native" else {"NUMBA_CPU_NAME": name, "NUMBA_CPU_FEATURES": ""}
        subprocess.run([sys.executable, __file__, name], env=os.environ | target, check=True)


def kernels(target):
    stars, few = fornax(), paper_sized(1)
    members = de.find_members(stars, star_mass_msun=55e4)
    tasks = {
        "members": lambda: de.find_members(stars, star_mass_msun=55e4).sigma_kms,
        "posterior": lambda: de.fit_jeans(members),
        "detect, 212 stars": lambda: de.detect(few),
        "detect, Fornax": lambda: de.detect(stars),
    }
    row(target, *(f"{name} {pretty(seconds(task))}" for name, task in tasks.items()))


def main():
    with tempfile.TemporaryDirectory() as name:
        folder, large = Path(name), de.simulate("fornax", 11, n_stars=100_000)
        row(
            "100,000 stars: `find_members`",
            pretty(seconds(lambda: de.find_members(large).sigma_kms)),
            f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1000} MB",
        )
        for ending in ("csv", "ecsv", "fits"):
            write(large, path := folder / f"large.{ending}")
            row(f"100,000 rows of {ending}", pretty(seconds(lambda path=path: de.read_catalog(path, "fornax"))))
        columns = [features(count, folder) for count in SIZES]
        row("stars", *SIZES)
        for feature in columns[0]:
            row(feature, *(pretty(column[feature]) for column in columns))
        fields = [once(partial(de.detect, paper_sized(seed)))[1] for seed in range(100, 200)]
        row("212 stars: `detect` on 100 fields: median, 95%, worst", *map(pretty, np.quantile(fields, [0.5, 0.95, 1])))
        stars = paper_sized(1)
        row("212 stars: `detect_pair`", pretty(seconds(lambda: de.detect_pair(stars, [(260, -70), (-230, 220)]))))
        row("212 stars: a King object", pretty(seconds(lambda: de.detect(stars, shape="king"))))
        campaigns = [
            once(lambda c=cut, k=kind: de.calibrate(stars, c, k))[1] for kind in ("null", "scrambled") for cut in (1, 2)
        ]
        row("212 stars: 1000 null mocks; all four campaigns of Table 3", pretty(campaigns[1]), pretty(sum(campaigns)))
        row(
            "`import dsph_explorer`; with a first `sigma_los`",
            *(
                pretty(command("-c", "import dsph_explorer as de;" + more))
                for more in ("", "de.sigma_los(1, de.Plummer(1), de.NFW(1, 1))")
            ),
        )
        row(
            "`dsph-explorer reproduce`",
            pretty(command("-m", "dsph_explorer", "reproduce", "--output", folder / "report.html")),
        )


if __name__ == "__main__":
    if sys.argv[1:]:
        kernels(sys.argv[1])
    else:
        main()
        cpu_targets()
