"""The membership methods side by side, scored where the truth is known."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from dsph_explorer.analysis.membership.field import WINDOW_KMS
from dsph_explorer.analysis.membership.find import METHODS, Membership, find_members
from dsph_explorer.analysis.membership.joint.priors import JointPriors
from dsph_explorer.data.catalog import Catalog
from dsph_explorer.errors import InputError
from dsph_explorer.summary import Summarised


def purity_and_completeness(members: Membership) -> tuple[float, float] | None:
    """The share of chosen stars that are true members, and of true members that were chosen.

    None unless the stars are simulated.
    """
    truth = members.stars.truth
    if truth is None:
        return None
    hits = int((members.is_member & truth.is_member).sum())
    return hits / members.n_members, hits / max(int(truth.is_member.sum()), 1)


@dataclass(frozen=True, eq=False, repr=False)
class MethodComparison(Summarised):
    """Every method on the same stars.

    Attributes
    ----------
    stars : Catalog
    results : dict of str to Membership
        By method.
    failures : dict of str to str
        Why a method gave no result.
    """

    stars: Catalog
    results: dict[str, Membership]
    failures: dict[str, str]

    def title(self) -> str:
        """Names the galaxy."""
        return f"Membership methods on {self.stars.label}"

    def summary(self) -> list[tuple[str, str]]:
        """A row for each method, and one for the truth if it is known."""
        rows = []
        for method, members in self.results.items():
            text = f"{members.n_members:,} members, σ {'= ' * members.is_resolved}{members.dispersion_kms:.2f} km/s"
            if scores := purity_and_completeness(members):
                text += ", purity {:.1%}, completeness {:.1%}".format(*scores)
            rows.append((METHODS[method], text))
        if self.stars.truth and self.stars.truth.sigma_kms:
            rows.append(
                ("Truth", f"{self.stars.truth.is_member.sum():,} members, σ = {self.stars.truth.sigma_kms:.2f} km/s")
            )
        return rows + [(METHODS[method], reason) for method, reason in self.failures.items()]


def compare_methods(
    stars: Catalog,
    *,
    star_mass_msun: float | None = None,
    plateau_rule: str = "tolerance",
    exclude: Iterable[object] = (),
    window_kms: float = WINDOW_KMS,
    v_guess_kms: float | None = None,
    priors: JointPriors | None = None,
) -> MethodComparison:
    """Run every method that applies.

    Parameters
    ----------
    stars : Catalog
    star_mass_msun, plateau_rule, exclude, window_kms, v_guess_kms, priors
        As for `find_members`. Each method reads those that are its own.

    Returns
    -------
    MethodComparison
    """
    members_by = partial(
        find_members, stars, star_mass_msun=star_mass_msun, plateau_rule=plateau_rule, window_kms=window_kms,
        exclude=exclude if isinstance(exclude, str) else tuple(exclude), v_guess_kms=v_guess_kms, priors=priors,
    )  # fmt: skip
    return gather_methods(stars, members_by)


def gather_methods(stars: Catalog, members_by: Callable[[str], Membership]) -> MethodComparison:
    """The comparison, from a function that gives the members by a named method."""
    results, failures = {}, {}
    for method in METHODS:
        if method != "all" and (method != "flag" or stars.p_member is not None):
            try:
                results[method] = members_by(method)
            except InputError as error:
                failures[method] = str(error)
    return MethodComparison(stars, results, failures)
