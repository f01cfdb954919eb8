"""Seeded stand-ins for the classical dwarfs, with the truth attached."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dsph_explorer.data import sky
from dsph_explorer.data.catalog import MAX_STARS, Catalog
from dsph_explorer.data.frame import PACE_SIGMA_KMS
from dsph_explorer.data.galaxy import Galaxy, get_galaxy
from dsph_explorer.data.planting import PACE_OBJECTS, Secondary, plant
from dsph_explorer.data.truth import Origin, Truth
from dsph_explorer.errors import InputError, require_between
from dsph_explorer.gaussian import ln_normal
from dsph_explorer.models.anisotropy import Anisotropy
from dsph_explorer.models.halos import Cored
from dsph_explorer.models.jeans import JeansModel
from dsph_explorer.models.tracers import Plummer


class Survey(NamedTuple):
    n_stars: int
    foreground_fraction: float
    field_arcmin: float
    median_error_kms: float
    foreground_mean_kms: float
    foreground_sigma_kms: float


# Rounded from the catalogues of Walker et al. 2009, Mateo et al. 2008 and Spencer et al. 2018. Draco and
# Leo II are plausible choices, not measurements.
SURVEYS = {
    "carina": Survey(1982, 0.61, 50, 2.6, 75, 60),
    "fornax": Survey(2633, 0.04, 45, 1.2, 25, 100),
    "sculptor": Survey(1541, 0.11, 58, 1.9, 25, 85),
    "sextans": Survey(947, 0.53, 62, 1.9, 75, 80),
    "leo_1": Survey(387, 0.15, 16, 2.0, 20, 60),
    "ursa_minor": Survey(973, 0.55, 80, 0.7, -70, 75),
    "draco": Survey(1200, 0.55, 60, 1.0, -70, 75),
    "leo_2": Survey(300, 0.25, 14, 2.0, 10, 65),
}
OTHER_SURVEY = Survey(800, 0.3, 0, 2.0, 0, 80)
UNBOUND_SIGMAS = 3.0
MEMBER_FEH, FOREGROUND_FEH, FEH_SPREAD, FEH_ERROR = -1.7, -0.7, 0.4, 0.2


def default_model(galaxy: Galaxy, core_share: float = 0.75, beta: float = -0.35) -> JeansModel:
    """Plummer stars of M/L = 1 in a cored halo, as dense as gives the galaxy its measured dispersion."""
    tracer = Plummer(galaxy.half_light_pc, galaxy.luminosity_lsun or 0.0)
    radii = tracer.projected_quantile_pc(np.linspace(0.02, 0.85, 30))
    models = [JeansModel(tracer, Cored(rho, core_share * tracer.radius_pc), Anisotropy(beta)) for rho in (0, 1)]
    bare, dense = (np.mean(model.sigma_los(radii) ** 2) for model in models)
    rho = max(((galaxy.sigma_kms or 8.0) ** 2 - bare) / (dense - bare), 0)
    return replace(models[1], gravity=Cored(float(rho), core_share * tracer.radius_pc))


def simulate(
    galaxy: str | Galaxy = "fornax",
    seed: int = 0,
    *,
    n_stars: int | None = None,
    foreground_fraction: float | None = None,
    unbound_fraction: float = 0.02,
    model: JeansModel | None = None,
    objects: Sequence[Secondary] | None = None,
) -> Catalog:
    """A simulated catalogue like the galaxy's real one.

    Members follow `model`'s tracer, flattened like the galaxy, with Gaussian velocities of its σ_los at their
    radii. Milky Way stars fill the field evenly. `unbound_fraction` of the rest are debris, twice as extended
    and three times as hot. Ursa Minor holds the two objects of Pace et al. unless `objects=()`.
    """
    galaxy = get_galaxy(galaxy)
    survey = SURVEYS.get(galaxy.key, OTHER_SURVEY._replace(field_arcmin=5 * galaxy.half_light_arcmin))
    count = survey.n_stars if n_stars is None else n_stars
    foreground_fraction = survey.foreground_fraction if foreground_fraction is None else foreground_fraction
    require_between("n_stars", count, 10, MAX_STARS)
    require_between("foreground_fraction", foreground_fraction, 0, 0.95)
    require_between("unbound_fraction", unbound_fraction, 0, 0.9)
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"The seed must be a whole number, 0 or more, not {seed!r}.")
    # The planted objects are the paper's, so their host has the paper's dispersion too.
    host = replace(galaxy, sigma_kms=PACE_SIGMA_KMS) if galaxy.key == "ursa_minor" else galaxy
    count, model, v_sys = int(count), model or default_model(host), galaxy.v_sys_kms or 0.0
    rng = np.random.default_rng([seed, zlib.crc32(galaxy.key.encode())])

    n_foreground = min(round(count * foreground_fraction), count - 1)
    n_unbound = int((count - n_foreground) * unbound_fraction)
    counts = [count - n_foreground - n_unbound, n_foreground, n_unbound]
    origin = rng.permutation(np.repeat([Origin.MEMBER, Origin.FOREGROUND, Origin.UNBOUND], counts)).astype(np.int8)
    is_member, is_foreground, is_unbound = (origin == kind for kind in range(3))

    field_pc, share, angle = (
        survey.field_arcmin * galaxy.pc_per_arcmin,
        rng.random(count),
        rng.uniform(0, 2 * np.pi, count),
    )
    radius = np.select(
        [is_member, is_unbound],
        [
            model.tracer.projected_quantile_pc(share, field_pc),
            2 * model.tracer.projected_quantile_pc(share, field_pc / 2),
        ],
        field_pc * np.sqrt(share),
    )
    flattening = np.where(is_foreground, 1, np.sqrt(1 - galaxy.ellipticity))
    major, minor = radius * np.cos(angle) / flattening, radius * np.sin(angle) * flattening
    east, north = np.divide(sky.from_major_axis(major, minor, galaxy.position_angle_deg), 1000 * galaxy.distance_kpc)

    model_sigma = model.sigma_los(np.hypot(major, minor)[is_member])
    sigma_kms = float(np.sqrt(np.mean(model_sigma**2)))
    v_err = np.clip(survey.median_error_kms * rng.lognormal(0, 0.6, count), 0.3, 12)
    sigma = np.where(is_foreground, survey.foreground_sigma_kms, UNBOUND_SIGMAS * sigma_kms)
    sigma[is_member] = model_sigma
    v = rng.normal(np.where(is_foreground, survey.foreground_mean_kms, v_sys), np.hypot(sigma, v_err))
    feh_sigma = np.hypot(FEH_SPREAD, FEH_ERROR)
    feh = rng.normal(np.where(is_foreground, FOREGROUND_FEH, MEMBER_FEH), feh_sigma)

    # The catalogue's own membership column is what an observer could know, not the truth.
    metal_poor, metal_rich = (ln_normal(feh, mean, feh_sigma**2) for mean in (MEMBER_FEH, FOREGROUND_FEH))
    ln_member = ln_normal(v, v_sys, sigma_kms**2 + v_err**2) + metal_poor
    ln_foreground = ln_normal(v, survey.foreground_mean_kms, survey.foreground_sigma_kms**2) + metal_rich
    ln_unbound = ln_normal(v, v_sys, (UNBOUND_SIGMAS * sigma_kms) ** 2) + metal_poor
    ln_other = np.logaddexp(ln_foreground + np.log(n_foreground + 1e-300), ln_unbound + np.log(n_unbound + 1e-300))
    stars = Catalog(
        *sky.from_tangent_plane(east, north, galaxy.ra_deg, galaxy.dec_deg),
        v,
        v_err,
        galaxy,
        ids=np.strings.add("sim-", np.arange(1, count + 1).astype(f"U{len(str(count))}")),
        p_member=np.exp(-np.logaddexp(0, ln_other - ln_member - np.log(counts[0]))),
        metallicity=feh,
        metallicity_err=np.full(count, FEH_ERROR),
        source=f"simulated, seed {seed}",
        truth=Truth(origin, v_sys, seed, model, sigma_kms),
    )
    objects = (PACE_OBJECTS if galaxy.key == "ursa_minor" else ()) if objects is None else objects
    return plant(stars, *objects, seed=seed) if objects else stars


def mystery_galaxy(seed: int) -> Catalog:
    """A made-up galaxy whose size, halo, orbits and contamination all follow from a student's seed."""
    require_between("The seed", seed, 0)
    rng = np.random.default_rng([seed, 2])
    distance_kpc, half_light_pc = round(rng.uniform(70, 200)), rng.uniform(180, 500)
    galaxy = Galaxy(
        "mystery",
        f"Mystery {seed}",
        ra_deg=round(rng.uniform(0, 360), 3),
        dec_deg=round(rng.uniform(-60, 60), 3),
        distance_kpc=distance_kpc,
        half_light_arcmin=round(np.degrees(half_light_pc / (1000 * distance_kpc)) * 60, 2),
        luminosity_lsun=float(f"{10 ** rng.uniform(5.3, 6.6):.2g}"),
    )
    hidden = replace(galaxy, v_sys_kms=rng.choice([-1, 1]) * rng.uniform(90, 240), sigma_kms=rng.uniform(6, 12))
    model = default_model(hidden, core_share=rng.uniform(0.5, 1.8), beta=rng.uniform(-1, 0.3))
    stars = simulate(hidden, seed, n_stars=1800, foreground_fraction=rng.uniform(0.1, 0.4), model=model)
    return replace(stars, galaxy=galaxy, p_member=None)


def mystery_answers(seed: int) -> dict[str, str]:
    """One row of the lecturer's answer key."""
    truth = mystery_galaxy(seed).truth
    assert truth and truth.model and isinstance(truth.model.gravity, Cored)
    model, halo = truth.model, truth.model.gravity
    return {
        "simulated_seed": str(seed),
        "members": str(truth.is_member.sum()),
        "v_sys_kms": f"{truth.v_sys_kms:.1f}",
        "sigma_kms": f"{truth.sigma_kms:.2f}",
        "beta": f"{model.anisotropy.beta0:.2f}",
        "rho_msun_pc3": f"{halo.rho_msun_pc3:.3g}",
        "radius_pc": f"{halo.radius_pc:.0f}",
        "m300_msun": f"{model.m300_msun:.3g}",
        "half_light_mass_msun": f"{model.half_light_mass_msun:.3g}",
    }
