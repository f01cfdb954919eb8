"""The Jeans solver, the light profile's fit and the Mass page's sliders: `python benchmarks/speed_models.py`."""

from itertools import count

import numpy as np
from common import REAL_CATALOGUES, fornax, pretty, row, seconds

import dsph_explorer as de
from dsph_explorer.analysis.mass.building import build_space
from dsph_explorer.inference.priors import from_unit_cube
from dsph_explorer.views.frames import make_frame
from dsph_explorer.views.index import all_pages

MODELS = 1024
SCULPTOR = de.GALAXIES["sculptor"]


def star_list():
    """Sculptor's where it is at hand, and otherwise a simulated one of its size."""
    path, rng = REAL_CATALOGUES.parent / "photometry/sculptor.csv", np.random.default_rng(0)
    members = de.Plummer(10).projected_quantile_pc(rng.uniform(size=4000), within_pc=90)
    return path if path.exists() else np.append(members, 90 * np.sqrt(rng.uniform(size=1800)))


def per_model(proper_motions=False, **options):
    space, radii = build_space(SCULPTOR, size_error=True, **options), np.geomspace(20, 1500, 18)
    samples = from_unit_cube(space.priors, np.random.default_rng(0).uniform(size=(len(space.priors), MODELS)))
    return seconds(lambda: space.moments(radii, samples, proper_motions=proper_motions)) / MODELS


def main():
    row("task", "time")
    row("---", "---")
    radii = np.linspace(25, 975, 20)
    model = de.JeansModel(de.Plummer(250), de.NFW(0.03, 1000), de.Anisotropy(-0.5))
    row("one model, 20 radii: σ", pretty(seconds(lambda: model.sigma_los(radii))))
    row("the same: σ and κ in all three directions", pretty(seconds(lambda: model.moments(radii))))
    light = de.fit_light_profile(star_list(), SCULPTOR)
    for name, options in {
        "flexible halo and β(r)": {},
        "the same with proper motions": {"proper_motions": True},
        "the same with a fitted light profile": {"photometry": light},
        "the same with β′(r) free": {"beta_prime": "flexible"},
        "NFW": {"gravity": "nfw"},
        "MOND": {"gravity": "mond"},
        "King tracer": {"tracer": "king"},
    }.items():
        row(f"σ and κ for each of {MODELS} models: {name}", pretty(per_model(**options)))
    row("light profile of 5,800 stars", pretty(seconds(lambda: de.fit_light_profile(star_list(), SCULPTOR))))
    explorer, page, step = de.Explorer(fornax()), all_pages()["mass"], count(1)

    def move(name, start):
        explorer.update(**{name: start + 1e-5 * next(step)})
        make_frame(page, explorer.snapshot())

    row("Mass page of Fornax, M/L moved", pretty(seconds(lambda: move("mass_to_light", 1))))
    row("Mass page of Fornax, β moved", pretty(seconds(lambda: move("beta", -1))))


if __name__ == "__main__":
    main()
