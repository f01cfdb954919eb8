import numpy as np
import pytest
from astropy import units as u
from astropy.coordinates import Galactocentric, SkyCoord
from astropy.table import Table
from astropy.wcs import WCS
from scipy.stats import kstest

import dsph_explorer as de
from dsph_explorer.data import sky


def test_projection_matches_wcs_and_inverts():
    wcs = WCS({"CTYPE1": "RA---TAN", "CTYPE2": "DEC--TAN", "CRVAL1": 359.5, "CRVAL2": 67, "CRPIX1": 1, "CRPIX2": 1})
    ra, dec = np.array([358.0, 1.0, 359.9]), np.array([66.0, 68.5, 67.0])
    offsets = sky.to_tangent_plane(ra, dec, 359.5, 67)
    np.testing.assert_allclose(np.degrees(offsets), wcs.wcs_world2pix(ra, dec, 0), atol=1e-9)
    np.testing.assert_allclose(sky.from_tangent_plane(*offsets, 359.5, 67), [ra, dec])
    np.testing.assert_allclose(sky.from_major_axis(*sky.to_major_axis(ra, dec, 49.4), 49.4), [ra, dec])


@pytest.mark.parametrize("key", de.GALAXIES)
def test_stored_figures_match_their_source(shared, key):
    table, galaxy = (
        Table.read(shared / "data/local_volume_database.csv", format="ascii.csv", comment="#"),
        de.GALAXIES[key],
    )
    row = table[table["name"] == galaxy.name][0]
    names = {
        "ra": "ra_deg",
        "dec": "dec_deg",
        "distance": "distance_kpc",
        "rhalf": "half_light_arcmin",
        "ellipticity": "ellipticity",
    }
    names |= {
        "rcore": "king_core_arcmin",
        "rking": "king_tidal_arcmin",
        "vlos_systemic": "v_sys_kms",
        "vlos_sigma": "sigma_kms",
    }
    assert [getattr(galaxy, ours) for ours in names.values()] == [row[theirs] for theirs in names]
    assert 4.83 - 2.5 * np.log10(galaxy.luminosity_lsun) == pytest.approx(row["M_V"])


@pytest.mark.parametrize("key", de.GALAXIES)
def test_simulations_are_seeded_labelled_and_follow_their_model(key):
    stars, galaxy = de.simulate(key, 3, n_stars=5000, objects=()), de.GALAXIES[key]
    assert (
        stars.digest == de.simulate(key, 3, n_stars=5000, objects=()).digest != de.simulate(key, 4, n_stars=5000).digest
    )
    assert "simulated" in stars.label
    members = stars.select(stars.truth.is_member)
    spread = np.hypot(stars.truth.model.sigma_los(members.radius_pc), members.v_err_kms)
    assert kstest((members.v_kms - galaxy.v_sys_kms) / spread, "norm").pvalue > 0.001
    assert np.median(members.radius_pc) == pytest.approx(galaxy.half_light_pc, rel=0.2)
    place = SkyCoord(galaxy.ra_deg * u.deg, galaxy.dec_deg * u.deg, galaxy.distance_kpc * u.kpc).transform_to(
        Galactocentric()
    )
    assert galaxy.galactocentric_kpc == pytest.approx(place.spherical.distance.kpc, rel=1e-4)
