"""Made-up galaxies for students to weigh, and the lecturer's answers."""

import math
from dataclasses import replace

import numpy as np

from dsph_explorer.data.catalog import Catalog
from dsph_explorer.data.galaxy import Galaxy
from dsph_explorer.data.simulation.galaxies import default_model
from dsph_explorer.data.simulation.spec import SimulationSpec
from dsph_explorer.data.simulation.surveys import SimulatedSurvey
from dsph_explorer.errors import InputError
from dsph_explorer.models.anisotropy import Anisotropy
from dsph_explorer.models.halos import Cored
from dsph_explorer.models.tracers import Plummer


def mystery_galaxy(seed: int) -> Catalog:
    """A made-up galaxy whose size, halo, orbits, binaries and foreground all follow from a student's seed.

    Parameters
    ----------
    seed : int

    Returns
    -------
    Catalog
        1800 stars, with no membership column, and a galaxy with no velocity or dispersion. `truth` has the answers.
    """
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"The seed must be a whole number, 0 or more, not {seed!r}.")
    rng = np.random.default_rng([seed, 2])
    distance_kpc, half_light_pc = round(rng.uniform(70, 200)), rng.uniform(180, 500)
    galaxy = Galaxy(
        "mystery",
        f"Mystery {seed}",
        ra_deg=round(rng.uniform(0, 360), 3),
        dec_deg=round(rng.uniform(-60, 60), 3),
        distance_kpc=distance_kpc,
        half_light_arcmin=round(math.degrees(half_light_pc / (1000 * distance_kpc)) * 60, 2),
        luminosity_lsun=float(f"{10 ** rng.uniform(5.3, 6.6):.2g}"),
    )
    hidden = replace(galaxy, v_sys_kms=rng.choice([-1, 1]) * rng.uniform(90, 240), sigma_kms=rng.uniform(6, 12))
    core_radii, beta = rng.uniform(0.5, 1.8), rng.uniform(-1, 0.3)
    # A cored tracer cannot have radial orbits at its centre, so they rise to this β at the half-light radius.
    if beta > 0:
        orbits = Anisotropy(0, 1, Plummer(galaxy.half_light_pc).half_light_3d_pc * math.sqrt(1 / beta - 1))
    else:
        orbits = Anisotropy(beta)
    spec = SimulationSpec(
        seed,
        model=default_model(hidden, halo_radii=core_radii, anisotropy=orbits),
        survey=SimulatedSurvey(1800, rng.uniform(0.1, 0.4), 5 * galaxy.half_light_arcmin),
        # The range of the fractions that have been measured in dwarfs.
        binary_fraction=rng.uniform(0.3, 0.8),
    )
    return replace(spec.run(hidden), galaxy=galaxy, p_member=None)


def mystery_answers(seed: int) -> dict[str, str]:
    """One row of the lecturer's answer key.

    Parameters
    ----------
    seed : int

    Returns
    -------
    dict
        Text by column. "beta" is the anisotropy at the three-dimensional half-light radius.
    """
    truth = mystery_galaxy(seed).truth
    assert truth and truth.model and isinstance(truth.model.gravity, Cored)
    model, halo = truth.model, truth.model.gravity
    return {
        "simulated_seed": str(seed),
        "members": str(truth.is_member.sum()),
        "v_sys_kms": f"{truth.v_sys_kms:.1f}",
        "sigma_kms": f"{truth.sigma_kms:.2f}",
        "beta": f"{model.anisotropy.at(np.array(model.tracer.half_light_3d_pc)):.2f}",
        "rho_msun_pc3": f"{halo.rho_msun_pc3:.3g}",
        "radius_pc": f"{halo.radius_pc:.0f}",
        "m300_msun": f"{model.m300_msun:.3g}",
        "half_light_mass_msun": f"{model.half_light_mass_msun:.3g}",
    }
