"""The membership methods side by side, scored where the truth is known."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from dsph_explorer.analysis.membership.find import METHODS, Membership, find_members
from dsph_explorer.data.catalog import Catalog
from dsph_explorer.errors import InputError
from dsph_explorer.summary import Summarised


def purity_and_completeness(members: Membership) -> tuple[float, float] | None:
    """The share of chosen stars that are true members, and of true members that were chosen."""
    truth = members.stars.truth
    if truth is None:
        return None
    hits = int((members.is_member & truth.is_member).sum())
    return hits / members.n_members, hits / max(int(truth.is_member.sum()), 1)


@dataclass(frozen=True, eq=False, repr=False)
class MethodComparison(Summarised):
    stars: Catalog
    results: dict[str, Membership]
    # Why a method gave no result.
    failures: dict[str, str]

    def title(self) -> str:
        return f"Membership methods on {self.stars.label}"

    def summary(self) -> list[tuple[str, str]]:
        rows = []
        for method, members in self.results.items():
            text = f"{members.n_members:,} members, σ = {members.sample.sigma_kms:.2f} km/s"
            if scores := purity_and_completeness(members):
                text += ", purity {:.1%}, completeness {:.1%}".format(*scores)
            rows.append((METHODS[method], text))
        if self.stars.truth and self.stars.truth.sigma_kms:
            rows.append(
                ("Truth", f"{self.stars.truth.is_member.sum():,} members, σ = {self.stars.truth.sigma_kms:.2f} km/s")
            )
        return rows + [(METHODS[method], reason) for method, reason in self.failures.items()]


def compare_methods(stars: Catalog, **options: Any) -> MethodComparison:
    """Run every method that applies. `options` are those of `find_members`."""
    return gather_methods(stars, partial(find_members, stars, **options))


def gather_methods(stars: Catalog, members_by: Callable[[str], Membership]) -> MethodComparison:
    results, failures = {}, {}
    for method in METHODS:
        if method != "all" and (method != "flag" or stars.p_member is not None):
            try:
                results[method] = members_by(method)
            except InputError as error:
                failures[method] = str(error)
    return MethodComparison(stars, results, failures)
