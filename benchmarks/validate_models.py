"""The moments against slow quadrature, and the light profile against known truths and real lists."""

import numpy as np
from common import REAL_CATALOGUES, row
from quadrature import slow_moments, stretched, worst_error

import dsph_explorer as de
from dsph_explorer.analysis.mass.building import build_space
from dsph_explorer.inference.priors import from_unit_cube
from dsph_explorer.models.gravity import GRAVITIES
from dsph_explorer.models.tracers import TRACERS

SCULPTOR = de.GALAXIES["sculptor"]
RADII_PC = np.array([8.0, 70, 230, 600, 1400])
LISTS = 100


def header(*names):
    print()
    row(*names)
    row(*["---"] * len(names))


def errors(space, count, rng):
    """The worst errors of σ and κ, in a batch and of one model."""
    samples = from_unit_cube(space.priors, rng.uniform(0.001, 0.999, (len(space.priors), count)))
    sigma_kms, kurtosis = space.moments(RADII_PC, samples, proper_motions=True)
    alone, found = np.array(space.moments(RADII_PC, samples)), []
    for k in range(count):
        values = space.named({name: column[k] for name, column in samples.items()})
        model = stretched(space.model(values), values["size_factor"], 1)
        for column, radius_pc in enumerate(RADII_PC):
            expected = slow_moments(radius_pc, model)
            batch = sigma_kms[:, k, column], kurtosis[:, k, column]
            batched = np.maximum(
                worst_error(batch, expected), worst_error(alone[:, 0, k, column], np.array(expected)[:, 0])
            )
            found.append([*batched, *worst_error(model.moments(radius_pc), expected)])
    return np.max(found, axis=0)


def moments(rng):
    header("models", "number", "batch: σ", "κ", "single: σ", "κ")
    for key, kind in TRACERS.items():
        spaces = [build_space(SCULPTOR, law, tracer=key, anisotropy="flexible", size_error=True) for law in GRAVITIES]
        worst = np.max([errors(space, 4, rng) for space in spaces], axis=0)
        row(f"{kind.label}, every gravity", 4 * len(spaces), *(f"{error:.1e}" for error in worst))
    for name, options in {
        "flexible halo and β(r)": {},
        "NFW, constant β from −3 to 0.9": {"gravity": "nfw"},
        "NFW, Osipkov-Merritt": {"gravity": "nfw", "anisotropy": "osipkov_merritt"},
        "NFW, constant β and β′ apart": {"gravity": "nfw", "beta_prime": "constant"},
        "flexible, β′ scaled": {"beta_prime": "scaled"},
        "flexible, β′(r) free": {"beta_prime": "flexible"},
    }.items():
        row(name, 60, *(f"{error:.1e}" for error in errors(build_space(SCULPTOR, size_error=True, **options), 60, rng)))


def simulated_lists(rng):
    header("simulated list", "half-light radius: mean / truth", "68% limits hold it", "σ within 1 error", "misfits")
    halo, radii = de.NFW(0.1, 800), SCULPTOR.pc_per_arcmin * np.array([2.0, 8, 20])
    for name, tracers in {
        "Plummer": [de.Plummer(8)],
        "exponential": [de.Exponential(5)],
        "King": [de.King(7, 45)],
        "Sérsic, n = 2": [de.Sersic(8, 2)],
        "two Plummers, 5′ and 12′": [de.Plummer(5), de.Plummer(12)],
    }.items():
        radius = np.geomspace(1, 30, 2000)
        share = np.linspace(0, 1, 20_001)
        inside = np.mean([np.interp(radius, each.projected_quantile_pc(share), share) for each in tracers], axis=0)
        truth = np.interp(0.5, inside, radius)
        true = [each.enlarged(SCULPTOR.pc_per_arcmin) for each in tracers]
        variances, weights = [de.sigma_los(radii, t, halo) ** 2 for t in true], [t.surface_density(radii) for t in true]
        true_sigma = np.sqrt(np.average(variances, axis=0, weights=weights))
        found = []
        for _ in range(LISTS):
            members = np.concatenate([t.projected_quantile_pc(rng.uniform(size=2000 // len(tracers))) for t in tracers])
            light = de.fit_light_profile(np.append(members[members < 60], 60 * rng.uniform(size=3000) ** 0.5), SCULPTOR)
            space = build_space(SCULPTOR, halo, photometry=light, fixed={"mass_to_light": 0})
            sigma = space.sigma_los(radii, {f"tracer.error_{k}": rng.normal(size=200) for k in (1, 2, 3)})
            low, value, high = light.half_light_arcmin
            is_near = np.abs(sigma.mean(axis=0) - true_sigma) < sigma.std(axis=0)
            found.append([value / truth, low < truth < high, is_near.mean(), light.p_value < 0.001])
        ratio, *shares = np.mean(found, axis=0)
        row(name, f"{ratio:.3f}", *(f"{each:.0%}" for each in shares))


def real_lists():
    header("real list", "stars", "half-light radius (′)", "catalogued", "inner slope", "outer slope", "p")
    for path in sorted((REAL_CATALOGUES.parent / "photometry").glob("*.csv")):
        light, galaxy = de.fit_light_profile(path, path.stem), de.GALAXIES[path.stem]
        slopes = (f"{light.posterior.interval(name):.1f}" for name in ("inner_slope", "outer_slope"))
        catalogued = f"{galaxy.half_light_pc / galaxy.pc_per_arcmin:.1f}"
        size = f"{light.half_light_arcmin:.1f}"
        row(galaxy.name, f"{light.counts.sum():,.0f}", size, catalogued, *slopes, f"{light.p_value:.2f}")


if __name__ == "__main__":
    moments(np.random.default_rng(2027))
    simulated_lists(np.random.default_rng(2029))
    real_lists()
