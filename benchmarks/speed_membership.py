"""How long members take to find, in CPU time: `python benchmarks/speed_membership.py`.

For the last row as on a laptop with no AVX-512, set NUMBA_CPU_NAME=x86-64-v3, NUMBA_CPU_FEATURES="" and a
NUMBA_CACHE_DIR of its own.
"""

import time
from dataclasses import replace
from itertools import count
from statistics import median

import numpy as np
from common import fornax, pretty, row
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import pdist

import dsph_explorer as de
from dsph_explorer.units import G
from dsph_explorer.views.frames import make_frame
from dsph_explorer.views.index import all_pages


def cpu_seconds(function, repeats=15):
    """The median, after one call that compiles."""
    function()
    times = []
    for _ in range(repeats):
        start = time.process_time()
        function()
        times.append(time.process_time() - start)
    return median(times)


def afresh(stars, repeats=15):
    """A copy of the catalogue each time, since a catalogue's peaks and binary kernels are kept."""
    return cpu_seconds(lambda: de.find_members(replace(stars)).sigma_kms, repeats)


def first_picture(stars, setting):
    """The whole draft of the joint model's page, after a slider has moved to a new value."""
    explorer, page, steps = de.Explorer(stars, page="joint"), all_pages()["joint"], count(1)

    def move():
        explorer.update(**{setting: next(steps) / 50})
        assert not make_frame(page, replace(explorer.snapshot(), is_draft=True)).errors

    return cpu_seconds(move)


def scipy_tree(stars):
    energy = pdist(stars.v_kms[:, None], "sqeuclidean") / 4 - G * 55e4 / (pdist(np.transpose(stars.offsets_pc)) + 1e-9)
    return linkage(energy - energy.min(), "single")


if __name__ == "__main__":
    once, dated = (de.simulate("bootes_1", 1, n_stars=300, n_epochs=epochs) for epochs in (1, 4))
    large = fornax()
    row("case", "time", "target")
    row("---", "---", "---")
    row("joint model, 300 stars", pretty(afresh(once)), "60 ms")
    row(f"the same with {len(dated.spectra)} dated spectra", pretty(afresh(dated)), "0.3 s")
    row(large.label, pretty(afresh(large)), "0.2 s")
    for key in ("sculptor", "fornax"):
        stars = de.simulate(key, 1, n_stars=26_000)
        row(f"26,000 stars, {stars.label}", pretty(afresh(stars, 3)), "2 s")
    for stars in (dated, large):
        for setting, name in (("dispersion_prior_power", "σ's prior"), ("binary_fraction", "the binary fraction")):
            row(f"{name} moved, first picture, {len(stars):,} stars", pretty(first_picture(stars, setting)), "30 ms")
    ours = cpu_seconds(lambda: de.find_members(large, star_mass_msun=55e4).sigma_kms, 40)
    ratio = cpu_seconds(lambda: scipy_tree(large)) / ours
    row(f"caustics of {large.label}", f"{pretty(ours)}, {ratio:.1f}× SciPy's `pdist` and `linkage`", "5×")
