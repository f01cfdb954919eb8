"""Us beside the peers, in one run in CPU time on one core, at matched accuracy.

    python benchmarks/peers.py            makes .peers/ (Python 3.12, by micromamba), installs into it, and times
    python benchmarks/peers.py --nautilus adds nautilus on the substructure model, which takes half an hour

The peers live only in that environment, and are never this package's dependencies.
"""

import io
import os
import subprocess
import sys
import time
from contextlib import redirect_stdout
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PEERS = ["causticsnupy==1.0.4", "jeanspy==0.1.0", "jax", "jampy==9.0.2", "mgefit", "galpy==1.12.1"]

if find_spec("jeanspy") is None:
    python = ROOT / ".peers/bin/python"
    if not python.exists():
        subprocess.run(
            ["micromamba", "create", "-y", "-p", ROOT / ".peers", "-c", "conda-forge", "python=3.12", "pip"], check=True
        )
    subprocess.run([python, "-m", "pip", "install", "--quiet", "--editable", ROOT, *PEERS], check=True)
    sys.exit(subprocess.run([python, __file__, *sys.argv[1:]], check=False).returncode)

os.environ |= dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"), "1")
if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])

import common  # noqa: E402
import numpy as np  # noqa: E402
from common import fornax, once, paper_sized, pretty, row, seconds  # noqa: E402

import dsph_explorer as de  # noqa: E402
from dsph_explorer.units import G  # noqa: E402

common.clock = time.process_time
SCALE_PC, RHO, HALO_PC, BETA = 250, 0.03, 1000, -0.5


def report(task, peer, theirs_s, ours_s, agreement):
    row(task, peer, pretty(theirs_s), pretty(ours_s), f"{float(f'{theirs_s / ours_s:.2g}'):,g}×", agreement)


def ours(radii):
    return de.sigma_los(radii, de.Plummer(SCALE_PC), de.NFW(RHO, HALO_PC), de.Anisotropy(BETA))


def jeanspy_fastest(radii):
    from jeanspy import model_jax as j

    parts = {"StellarModel": j.PlummerModel(), "DMModel": j.NFWModel(), "AnisotropyModel": j.ConstantAnisotropyModel()}
    model = j.DSphModel(submodels=parts)
    values = {"re_pc": SCALE_PC, "rs_pc": HALO_PC, "rhos_Msunpc3": RHO, "r_t_pc": 1e9, "beta_ani": BETA, "vmem_kms": 0}
    values = {name: float(value) for name, value in values.items()}
    return lambda: np.sqrt(np.asarray(model.sigmalos2(radii, params=values, n_u=32, n_kernel=16)))


def jampy_after_its_fits(radii):
    import jampy
    import mgefit

    r, pc_per_arcsec = np.geomspace(0.5, 30_000, 300), 0.1 * np.pi / 0.648
    densities = (1 + (r / SCALE_PC) ** 2) ** -2.5, de.NFW(RHO, HALO_PC).density(r)
    light, mass = (
        mgefit.fit_1d(r, density, ngauss=20, outer_slope=4, plot=False, quiet=True).sol for density in densities
    )
    parts = (light[0], light[1] / pc_per_arcsec, mass[0], mass[1] / pc_per_arcsec, 0, 0.1, radii / pc_per_arcsec)
    return lambda: (
        jampy.sph.proj(*parts, beta=np.full(len(light[0]), BETA), plot=False, quiet=True).model * np.sqrt(G / 0.004301)
    )


def galpy(radii):
    from galpy.df import jeans
    from galpy.potential import NFWPotential

    # Lengths in the tracer's scale, and speeds in km/s.
    halo = NFWPotential(amp=4 * np.pi * G * RHO * HALO_PC**3 / SCALE_PC, a=HALO_PC / SCALE_PC)
    light = {"dens": lambda r: 0.75 * (1 + r * r) ** -2.5, "surfdens": lambda r: (1 + r * r) ** -2.0}
    return lambda: np.array([jeans.sigmalos(halo, radius / SCALE_PC, beta=BETA, **light) for radius in radii])


def dispersions():
    few, many = (
        np.linspace(25, 975, 20),
        de.Plummer(SCALE_PC).projected_quantile_pc(np.random.default_rng(0).random(2500)),
    )
    for radii in (few, many):
        for name, prepare in (
            ("jeanspy, fastest settings", jeanspy_fastest),
            ("jampy", jampy_after_its_fits),
            ("galpy", galpy),
        ):
            if name != "galpy" or radii is few:  # it would take ten minutes
                theirs = prepare(radii)
                error = np.abs(theirs() / ours(radii) - 1).max()
                report(
                    f"σ_los, {len(radii)} radii",
                    name,
                    seconds(theirs),
                    seconds(lambda r=radii: ours(r)),
                    f"within {error:.0e}",
                )


def caustics():
    """CausticSNUpy knows only clusters, so the dwarf is enlarged into one that has the same tree."""
    np.trapz = np.trapezoid  # noqa: NPY201
    from astropy.cosmology import LambdaCDM
    from causticsnupy.caustics import run_from_array

    stars, cz, c = fornax(), 30_000, 299_792.458
    members, z = de.find_members(stars, star_mass_msun=55e4), cz / c
    mpc = LambdaCDM(100, 0.3, 0.7, 2.7).angular_diameter_distance(z).value
    east, north = np.multiply(stars.offsets_pc, 2000e-6)
    speeds, reach = cz + 100 * (stars.v_kms - members.v_sys_kms) * (1 + z), 15_000 * (1 + z)
    arguments = (
        180 + np.degrees(east / mpc),
        np.degrees(north / mpc),
        speeds,
        cz - reach,
        cz + reach,
        1.05 * np.hypot(east, north).max(),
        6000,
    )
    with redirect_stdout(io.StringIO()):
        found, theirs_s = once(
            lambda: run_from_array(*arguments, gal_m=55e4 * 2000 * 100**2, display_log=False, h_c=0.25)
        )
    ours_s = seconds(lambda: de.find_members(replace(stars), star_mass_msun=55e4).sigma_kms)
    agreement = f"{int(np.sum(found.member))} and {members.n_members} members"
    report(f"members of {stars.label}", "CausticSNUpy, no bandwidth search", theirs_s, ours_s, agreement)


def samplers(task, run, settings):
    fast, ours_s = run(), seconds(run)
    for name, options in settings.items():
        slow, theirs_s = once(lambda options=options: run(engine="nautilus", sampler_options=options))
        difference = abs(fast.posterior.ln_evidence - slow.posterior.ln_evidence)
        report(task, f"nautilus, {name}", theirs_s, ours_s, f"ln Z within {difference:.2f}")


row("task", "peer", "theirs", "ours", "ratio", "agreement")
dispersions()
caustics()
# At its quick settings nautilus stops at as many effective samples as we do.
QUICK = {"n_eff": 1500, "discard_exploration": True}
members = de.find_members(fornax())
samplers(
    "Fornax's flexible Jeans posterior",
    lambda **options: de.fit_jeans(replace(members), **options),
    {"defaults": {}, "500 live points, one network": QUICK | {"n_live": 500, "n_networks": 1}},
)
if "--nautilus" in sys.argv:
    stars = paper_sized(5, [de.Secondary(-100, 50, 120, 2, 1.5, 0.8)])
    samplers(
        "substructure, 212 stars, the paper's null",
        lambda **options: de.detect(replace(stars), as_published=True, **options),
        {"defaults": {}, "500 live points, one network": QUICK | {"n_live": 500, "n_networks": 1}},
    )
