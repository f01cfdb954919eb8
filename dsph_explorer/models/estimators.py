"""Masses from one dispersion and one size, which hardly depend on the anisotropy."""

from dsph_explorer.units import G


def wolf_mass_msun(sigma_kms: float, half_light_3d_pc: float) -> float:
    """The mass within the deprojected half-light radius (Wolf et al. 2010).

    Parameters
    ----------
    sigma_kms : float
        The line-of-sight dispersion of all the stars.
    half_light_3d_pc : float

    Returns
    -------
    float
        In M☉.
    """
    return 3 * sigma_kms**2 * half_light_3d_pc / G


def walker_mass_msun(sigma_kms: float, half_light_pc: float) -> float:
    """The mass in the sphere whose radius is the projected half-light radius (Walker et al. 2009, ApJ 704, 1274).

    Parameters
    ----------
    sigma_kms : float
        The line-of-sight dispersion of all the stars.
    half_light_pc : float

    Returns
    -------
    float
        In M☉.
    """
    return 2.5 * sigma_kms**2 * half_light_pc / G
