"""Reading, writing and the survey."""

import io
import tracemalloc
from contextlib import suppress

from common import REAL_CATALOGUES, once, pretty, row, seconds

import dsph_explorer as de
from dsph_explorer.data.reading.raw import Upload
from dsph_explorer.export.simulated import simulated_table
from dsph_explorer.export.tables import FORMATS, member_table, table_bytes


def read(content):
    with suppress(de.InputError):
        de.read_catalog(Upload("stars", content), "fornax")


def odd_files():
    table = simulated_table(de.simulate("fornax", 1, n_stars=16_000))["id", "ra", "dec", "v", "v_err"]
    table.round(5)
    csv, text = table_bytes(table, "a.csv").decode(), io.StringIO()
    table.write(text, format="ascii.ecsv")
    first = f"\n{table['id'][0]}"
    return {
        "an ID of 10,000 digits and a letter": csv.replace(first, "\n" + "1" * 10_000 + "x", 1),
        "a name with 5,000 spaces": csv.replace("v_err", "v_err,a" + 5000 * " " + "b"),
        "5,500 more names than cells": csv.replace("v_err", "v_err" + "".join(f",c{k}" for k in range(5500))),
        "ECSV with a 10,000-character ID": text.getvalue().replace(first, "\n" + "x" * 10_000, 1),
    }


if __name__ == "__main__":
    row("case", "time", "peak memory")
    row("---", "---", "---")
    for count in (300, 2600, 26_000):
        stars = de.simulate("fornax", 1, n_stars=count)
        content = table_bytes(simulated_table(stars), "a.csv")
        row(f"read a CSV of {count:,} stars", pretty(seconds(lambda content=content: read(content), 0.5)), "")
    members = member_table(de.find_members(de.simulate("fornax", 1), "flag"))
    for ending in FORMATS:
        row(
            f"write Fornax's members as {ending}",
            pretty(seconds(lambda e=ending: table_bytes(members, f"a{e}"), 0.5)),
            "",
        )
    for name, text in odd_files().items():
        tracemalloc.start()
        read(text.encode())
        peak_mb = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        row(f"16,000 stars; {name}", pretty(once(lambda text=text: read(text.encode()))[1]), f"{peak_mb:.0f} MB")
    folder = REAL_CATALOGUES.parent / "census/stars"
    keys = [key for key, galaxy in de.DWARFS.items() if galaxy.sigma_kms and galaxy.half_light_arcmin < 30][:34]
    catalogues = folder if folder.exists() else [de.simulate(key, 1) for key in keys]
    de.survey(de.simulate("leo_2", 1))  # loads the kernels
    row(
        f"survey of 34 {'real' if folder.exists() else 'simulated'} catalogues",
        pretty(once(lambda: de.survey(catalogues))[1]),
        "",
    )
