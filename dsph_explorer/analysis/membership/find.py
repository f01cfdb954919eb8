"""`find_members`: the front door to every membership method."""

from collections.abc import Iterable

from dsph_explorer.analysis.membership.field import WINDOW_KMS
from dsph_explorer.analysis.membership.joint.priors import JointPriors
from dsph_explorer.analysis.membership.result import METHODS, Membership
from dsph_explorer.analysis.membership.spec import MembershipSpec
from dsph_explorer.data.catalog import Catalog
from dsph_explorer.data.galaxy import Galaxy
from dsph_explorer.data.recipes import serra_recipe
from dsph_explorer.errors import InputError
from dsph_explorer.progress import OnProgress, ignore_progress

__all__ = ["METHODS", "Membership", "find_members", "membership_spec"]


def find_members(
    stars: Catalog,
    method: str | None = None,
    star_mass_msun: float | None = None,
    *,
    as_published: bool = False,
    plateau_rule: str = "tolerance",
    exclude: Iterable[object] = (),
    window_kms: float = WINDOW_KMS,
    v_guess_kms: float | None = None,
    priors: JointPriors | None = None,
    seed: int = 0,
    on_progress: OnProgress = ignore_progress,
) -> Membership:
    """Decide which stars belong to the galaxy, and measure its velocity and dispersion.

    Parameters
    ----------
    stars : Catalog
    method : {"mixture", "caustic", "clip", "jackknife", "den_hartog", "flag", "all"}, optional
        The default is "mixture", the joint model of members, foreground and binaries. But it is "caustic" if
        `star_mass_msun`, `as_published` or `plateau_rule` is given, which only the caustics have.
    star_mass_msun : float, optional
        The caustic method's m. By default, the middle of the range that shows a σ plateau.
    as_published : bool
        Take the m of Serra, Angus & Diaferio (2010), if this is one of their five galaxies.
    plateau_rule : {"tolerance", "paper"}
        The plateau is all the nodes within 10% of its level, or the nearest 15.
    exclude : iterable
        IDs of stars to leave out.
    window_kms : float
        The methods that cut in velocity start from the stars this close to the peak.
    v_guess_kms : float, optional
        Chooses the velocity peak, where there are rivals.
    priors : JointPriors, optional
        The joint model's priors on σ and on the shares of binaries and pulsating stars.
    seed : int
        For the joint model's sampler.
    on_progress : callable, optional
        Gets the joint model's drafts. An exception raised in it stops the run.

    Returns
    -------
    Membership

    Raises
    ------
    InputError
        If the stars are too few for the method, or the field holds no galaxy.
    """
    if not isinstance(stars, Catalog):
        raise InputError("find_members needs a catalogue: pass it the result of read_catalog, fetch or simulate.")
    spec = membership_spec(
        stars.galaxy, method, star_mass_msun, as_published=as_published, plateau_rule=plateau_rule, exclude=exclude,
        window_kms=window_kms, v_guess_kms=v_guess_kms, priors=priors, seed=seed,
    )  # fmt: skip
    return spec.run(stars, on_progress)


def membership_spec(
    galaxy: Galaxy,
    method: str | None = None,
    star_mass_msun: float | None = None,
    *,
    as_published: bool = False,
    plateau_rule: str = "tolerance",
    exclude: Iterable[object] = (),
    window_kms: float = WINDOW_KMS,
    v_guess_kms: float | None = None,
    priors: JointPriors | None = None,
    seed: int = 0,
) -> MembershipSpec:
    """The spec that `find_members` runs for these choices, on the stars of `galaxy`."""
    if method is None:
        method = "caustic" if as_published or star_mass_msun is not None or plateau_rule != "tolerance" else "mixture"
    if as_published and star_mass_msun is None:
        star_mass_msun = serra_recipe(galaxy).star_mass_msun
    names = (exclude,) if isinstance(exclude, str) else tuple(map(str, exclude))
    priors = JointPriors() if priors is None else priors
    return MembershipSpec(method, star_mass_msun, plateau_rule, names, window_kms, v_guess_kms, priors, seed)
