"""The substructure search's timed cases, as a Markdown table. Each starts from a catalogue, members included."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from common import once, paper_sized, pretty, row

import dsph_explorer as de


def first_picture(stars, **options):
    """Stops at the first draft."""

    def stop(progress):
        if progress.partial is not None:
            raise InterruptedError

    with suppress(InterruptedError):
        de.detect(stars, on_progress=stop, **options)


def timed(case, function, fields, target=""):
    """Each field is a fresh copy, so that nothing worked out for it before is used."""
    results, times = zip(*(once(lambda stars=stars: function(replace(stars))) for stars in fields), strict=True)
    unconverged = sum(not getattr(result, "converged", True) for result in results)
    row(case, len(times), pretty(np.median(times)), pretty(max(times)), unconverged or "", target)


if __name__ == "__main__":
    small = [paper_sized(seed) for seed in range(1000, 1040)]
    de.detect(small[0], shape="king"), de.detect(small[0])
    row("case", "fields", "median", "worst", "not converged", "target")
    row(*["---"] * 6)
    timed("212 stars, converged", de.detect, small, "80 ms")
    timed("the same, as published", lambda stars: de.detect(stars, as_published=True), small)
    timed("212 stars, first picture", first_picture, small, "30 ms")
    timed("212 stars, Plummer object", lambda stars: de.detect(stars, shape="plummer"), small[:4])
    timed("212 stars, 1000 mocks", de.calibrate, small[:1], "15 s")
    timed("the lab's 100 mocks", lambda stars: de.calibrate(stars, n_mocks=100), [de.simulate("ursa_minor", 1)])
    large = [
        de.simulate(galaxy, seed, n_stars=26_000, foreground_fraction=0.05, **options)
        for galaxy, options in (("fornax", {}), ("ursa_minor", {}), ("ursa_minor", {"objects": ()}))
        for seed in (1001, 1002, 1003, 1004)
    ]
    timed("26,000 stars, converged", de.detect, large, "3 s")
    timed("26,000 stars, first picture", first_picture, large[:2], "1 s")
