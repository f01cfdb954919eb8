"""The star-by-star fit and its page: `python benchmarks/speed_mass.py`."""

from dataclasses import replace
from itertools import count

import numpy as np
from common import fornax, pretty, row, seconds

import dsph_explorer as de
from dsph_explorer.analysis.mass.unbinned import likelihood_of
from dsph_explorer.views.frames import make_frame
from dsph_explorer.views.index import all_pages


def from_scratch(members, **options):
    """A converged posterior. A copy of the members has no tables yet, so their cost is counted."""
    fit = de.fit_jeans(replace(members), **options)
    assert fit.converged
    return fit


def time_fit(name, members, **options):
    fit = from_scratch(members, **options)
    row(
        f"{name}: posterior of {len(fit.space.priors)} parameters",
        pretty(seconds(lambda: from_scratch(members, **options))),
    )
    likelihood, samples = likelihood_of(fit.spec, fit.space, fit.tables), {n: fit.draws[n] for n in fit.space.priors}
    each = seconds(lambda: likelihood(samples), 0.3) / len(fit.draws["m300_msun"])
    row(f"{name}: one likelihood", pretty(each))


def main():
    row("task", "time")
    row("---", "---")
    stars = fornax()
    members = de.find_members(stars)
    time_fit(stars.label, members)
    time_fit(f"{stars.label}, cored", members, gravity="cored")
    time_fit("26,000 stars", de.find_members(de.simulate("fornax", 1, n_stars=26_000)))
    moving = de.simulate("sculptor", 1, proper_motions=True, pm_error_kms=2, unbound_fraction=0)
    radii_arcmin = de.Plummer(moving.galaxy.half_light_pc).projected_quantile_pc(np.random.default_rng(0).random(5000))
    light = de.fit_light_profile(radii_arcmin / moving.galaxy.pc_per_arcmin, moving.galaxy)
    time_fit("proper motions", de.find_members(moving), photometry=light, beta_prime="flexible", marginalise=True)
    row("three gravities compared", pretty(seconds(lambda: de.compare_gravity(members))))

    explorer, page, step = de.Explorer(stars), all_pages()["posterior"], count(1)
    make_frame(page, explorer.snapshot())

    def draw(name, low, high, is_draft=True):
        explorer.update(**{name: (low + 1e-5 * next(step), high)})
        make_frame(page, replace(explorer.snapshot(), is_draft=is_draft))

    row("Posterior page, a prior narrowed: first picture", pretty(seconds(lambda: draw("prior_inner_slope", 0.3, 1.6))))
    row("the same, widened", pretty(seconds(lambda: draw("prior_beta", -3, 0.5))))
    row("the same, final picture", pretty(seconds(lambda: draw("prior_beta", -3, 0.5, is_draft=False))))


if __name__ == "__main__":
    main()
