"""The light profile from a photometric star list."""

import numpy as np
import pytest
from astropy.table import Table

import dsph_explorer as de
from dsph_explorer.analysis.mass.building import build_space
from dsph_explorer.analysis.mass.light import fit_light_profile
from dsph_explorer.data import sky
from dsph_explorer.inference.priors import from_unit_cube
from dsph_explorer.units import RADIANS_PER_ARCMIN

DRACO = de.GALAXIES["draco"]


def star_list(tracer, members, background, seed=0, field=60):
    """Radii in arcmin, for a tracer whose lengths are in arcmin."""
    rng = np.random.default_rng(seed)
    radii = tracer.projected_quantile_pc(rng.uniform(size=members))
    return np.append(radii[radii < field], field * np.sqrt(rng.uniform(size=background)))


@pytest.mark.parametrize("tracer", [de.Plummer(8), de.Exponential(5), de.King(7, 45), de.Sersic(8, 1.6)], ids=repr)
def test_profiles_of_other_families_are_recovered_over_a_background(tracer):
    light = fit_light_profile(star_list(tracer, 4000, 3000), DRACO)
    assert light.half_light_arcmin.value == pytest.approx(tracer.half_light_pc, rel=0.05)
    assert light.notes == ()
    radii, halo = DRACO.pc_per_arcmin * np.array([2.0, 8.0, 16.0]), de.NFW(0.1, 800)
    expected = de.sigma_los(radii, tracer.enlarged(DRACO.pc_per_arcmin), halo)
    np.testing.assert_allclose(de.sigma_los(radii, light.tracer_for(DRACO), halo), expected, rtol=0.05)


def test_fewer_stars_leave_a_wider_spread_in_the_models():
    spreads = []
    for members in (300, 30_000):
        light = fit_light_profile(star_list(de.Plummer(8), members, members), DRACO)
        space = build_space(DRACO, "nfw", photometry=light, size_error=True, fixed={"beta": 0, "radius_pc": 800})
        assert list(space.priors)[1:] == [f"tracer.error_{k}" for k in (1, 2, 3)]
        samples = from_unit_cube(space.priors, np.random.default_rng(0).uniform(size=(4, 400)))
        samples["halo.rho_msun_pc3"][:] = 0.1
        spreads.append(np.log(space.half_light_mass(samples)).std())
        low, _, high = light.half_light_arcmin
        # In this halo M ∝ r^1.7 there.
        assert spreads[-1] == pytest.approx(1.7 * np.log(high / low) / 2, rel=0.4)
        single = space.model({name: values[0] for name, values in samples.items()}).moments([50, 400], False)
        np.testing.assert_allclose(np.array(space.moments(np.array([50, 400]), samples))[:, :, 0], single, rtol=1e-3)
    assert spreads[0] > 4 * spreads[1]


def test_files_of_radii_in_any_unit_give_what_the_array_gives(tmp_path):
    radii = star_list(de.Plummer(8), 500, 500).round(4)
    expected = fit_light_profile(radii, "draco")
    for name, values in {"radius_arcmin": radii, "R (deg)": radii / 60, "r_pc": radii * DRACO.pc_per_arcmin}.items():
        Table({name: values}).write(tmp_path / "stars.csv", overwrite=True)
        found = fit_light_profile(tmp_path / "stars.csv", "draco")
        assert found.half_light_arcmin == pytest.approx(expected.half_light_arcmin, rel=0.02)
    assert fit_light_profile(expected, "draco") is expected
    assert fit_light_profile(radii[1:], "draco").digest != expected.digest


def test_the_corners_of_a_square_field_are_left_out():
    rng = np.random.default_rng(0)
    radii, angle = star_list(de.Plummer(8), 3000, 0), rng.uniform(0, 2 * np.pi, 3000)
    offsets = np.hstack(
        [radii * [np.cos(angle[: len(radii)]), np.sin(angle[: len(radii)])], rng.uniform(-60, 60, (2, 20_000))]
    )
    offsets = offsets[:, (np.abs(offsets) < 45).all(axis=0)]
    ra, dec = sky.from_tangent_plane(*offsets * RADIANS_PER_ARCMIN, DRACO.ra_deg, DRACO.dec_deg)
    light = fit_light_profile(Table({"RA": ra, "Dec": dec}), DRACO)
    assert light.within_arcmin == pytest.approx(45, rel=0.01)
    assert light.half_light_arcmin.value == pytest.approx(8, rel=0.07)
    assert light.notes == ()
    # Radii alone hide the field's shape.
    assert "does not fit" in fit_light_profile(np.hypot(*offsets), DRACO).notes[0]


@pytest.mark.parametrize(
    ("photometry", "message"),
    [
        (np.arange(10.0), "needs 30"),
        (np.ones(500), "different radii"),
        (np.ones((50, 2)), "one array"),
        (star_list(de.Plummer(8), 0, 3000), "no galaxy"),
        (Table({"r": np.arange(100.0)}), "radius with its unit"),
        (Table({"ra": np.linspace(10, 11, 100), "dec": np.sin(np.arange(100))}), "surround"),
        ("no such file.csv", "no such file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unusable_lists_are_refused(photometry, message):
    with pytest.raises(de.InputError, match=message):
        fit_light_profile(photometry, DRACO)


@pytest.mark.parametrize("key", ["sculptor", "sextans", "ursa_minor"])
def test_real_star_lists_are_fitted(shared, key):
    light, galaxy = fit_light_profile(shared / f"data/photometry/{key}.csv", key), de.GALAXIES[key]
    assert light.notes == ()
    assert light.half_light_arcmin.value * galaxy.pc_per_arcmin == pytest.approx(galaxy.half_light_pc, rel=0.2)
