import numpy as np
import pytest
from astropy import units as u
from astropy.coordinates import Galactocentric, SkyCoord
from astropy.table import Table
from astropy.wcs import WCS

import dsph_explorer as de
from dsph_explorer.data import sky
from dsph_explorer.data.galaxy import DWARFS, get_galaxy
from dsph_explorer.data.literature import key_mentioned


def test_projection_matches_wcs_and_inverts():
    wcs = WCS({"CTYPE1": "RA---TAN", "CTYPE2": "DEC--TAN", "CRVAL1": 359.5, "CRVAL2": 67, "CRPIX1": 1, "CRPIX2": 1})
    ra, dec = np.array([358.0, 1.0, 359.9]), np.array([66.0, 68.5, 67.0])
    offsets = sky.to_tangent_plane(ra, dec, 359.5, 67)
    np.testing.assert_allclose(np.degrees(offsets), wcs.wcs_world2pix(ra, dec, 0), atol=1e-9)
    np.testing.assert_allclose(sky.from_tangent_plane(*offsets, 359.5, 67), [ra, dec])
    np.testing.assert_allclose(sky.from_major_axis(*sky.to_major_axis(ra, dec, 49.4), 49.4), [ra, dec])


def test_stored_figures_match_their_source(shared):
    table = Table.read(shared / "data/local_volume_database.csv", format="ascii.csv", comment="#")
    names = {"distance": "distance_kpc", "rhalf": "half_light_arcmin", "M_V": "magnitude_v", "pmra": "pm_ra_masyr"}
    names |= {"pmdec": "pm_dec_masyr", "vlos_systemic": "v_sys_kms", "vlos_sigma": "sigma_kms"}
    names |= {"metallicity_spectroscopic": "feh", "ellipticity": "ellipticity"}
    assert len(table) == len(DWARFS) == 68
    for row in table:
        galaxy = get_galaxy(row["key"])
        assert galaxy is get_galaxy(row["name"])
        assert (galaxy.ra_deg, galaxy.dec_deg) == pytest.approx((row["ra"], row["dec"]), abs=1e-7)
        assert 4.83 - 2.5 * np.log10(galaxy.luminosity_lsun) == pytest.approx(row["M_V"])
        for theirs, ours in names.items():
            figure = getattr(galaxy.published, ours)
            if row[theirs] is not np.ma.masked:
                assert figure == (*(np.ma.filled(row[theirs + end], 0) for end in ("", "_em", "_ep")), False)
            elif theirs + "_ul" in table.colnames and row[theirs + "_ul"] is not np.ma.masked:
                assert figure == (row[theirs + "_ul"], 0, 0, True)
            else:
                assert figure is None


@pytest.mark.parametrize(
    ("key", "spellings"),
    {
        "grus_2": ["Grus II", "grus_2", "Gru 2", "GruII", "grus2", " GRUS-II "],
        "bootes_1": ["Boötes I", "Boo I", "boo1"],
        "fornax": ["fornax_1", "Fornax dSph", "the Fornax dwarf spheroidal galaxy", "For"],
        "ursa_minor": ["UMi", "ursa_minor_1", "Ursa Minor"],
        "ursa_major_2": ["UMa II", "UMa2"],
        "coma_berenices_1": ["Coma Berenices", "ComBer", "Com"],
        "hydra_2": ["Hya II"],
        "hydrus_1": ["Hyi I", "Hydrus"],
        "segue_1": ["Segue I", "Seg 1"],
        "leo_4": ["Leo IV", "LeoIV"],
        "lmc": ["Large Magellanic Cloud"],
    }.items(),
)
def test_names_as_people_type_them(key, spellings):
    assert {get_galaxy(spelling).key for spelling in spellings} == {key}


@pytest.mark.parametrize(
    "name", ["Leo", "Leo T", "Tucana", "Phoenix", "Sextans A", "Sagittarius II", "Fornax 6", "", 3]
)
def test_other_objects_are_not_taken_for_ours(name):
    with pytest.raises(de.InputError):
        get_galaxy(name)


def test_a_near_miss_is_offered_and_a_limit_is_no_dispersion():
    with pytest.raises(de.InputError, match="Did you mean Sculptor"):
        get_galaxy("Scupltor")
    assert get_galaxy("Grus II").sigma_kms is None
    assert get_galaxy("Grus II").published.sigma_kms == (2, 0, 0, True)
    mentions = ["carina_2_li2018", "carina_walker2009", "my UMi stars", "table2"]
    assert list(map(key_mentioned, mentions)) == ["carina_2", "carina", "ursa_minor", None]


def test_distance_from_the_galactic_centre():
    galaxy = get_galaxy("Sgr")
    place = SkyCoord(galaxy.ra_deg * u.deg, galaxy.dec_deg * u.deg, galaxy.distance_kpc * u.kpc)
    assert galaxy.galactocentric_kpc == pytest.approx(place.transform_to(Galactocentric()).spherical.distance.kpc, 1e-4)
