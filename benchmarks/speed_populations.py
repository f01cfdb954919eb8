"""The times of the simulator and of the fits of two populations."""

from contextlib import suppress
from dataclasses import replace

from common import REAL_CATALOGUES, pretty, row, seconds

import dsph_explorer as de

SCULPTOR = REAL_CATALOGUES.parent / "chemistry/sculptor_walker2009.csv"


def first_draft(fit, data):
    def stop(progress):
        raise StopIteration(progress.partial)

    with suppress(StopIteration):
        fit(data, on_progress=stop)


if __name__ == "__main__":
    stand_in = de.simulate("sculptor", 1, populations=2, halo="core")
    stars = de.read_catalog(SCULPTOR, galaxy="sculptor") if SCULPTOR.exists() else stand_in
    members, large = de.find_members(stars), de.find_members(de.simulate("sculptor", 1, n_stars=26_000, populations=2))
    two, name = de.fit_populations(members), stars.label
    everything = {"populations": 2, "proper_motions": True, "binary_fraction": 0.5, "n_epochs": 4}
    cases = {
        "simulate Fornax, 2,633 stars": lambda: de.simulate("fornax", 1),
        "with two populations, proper motions, binaries and four runs": lambda: de.simulate("fornax", 1, **everything),
        "simulate Segue 1": lambda: de.simulate("segue_1", 1),
        "simulate 200,000 stars": lambda: de.simulate("fornax", 1, n_stars=200_000),
        f"populations of {name}": lambda: de.fit_populations(members),
        "its first draft": lambda: first_draft(de.fit_populations, members),
        "a hard cut": lambda: replace(two).hard_cut(two.metallicities.centre),
        "the Jeans fit of both": lambda: de.fit_jeans_populations(two),
        "its first draft ": lambda: first_draft(de.fit_jeans_populations, two),
        "populations of 26,000 simulated stars": lambda: de.fit_populations(large),
    }
    row("case", "time")
    row("---", "---")
    for case, function in cases.items():
        row(case.strip(), pretty(seconds(function)))
