"""The two ways to search: against a realistic galaxy, and as Pace et al. (2014) did."""

import math
from dataclasses import dataclass, fields, replace
from functools import cached_property

from dsph_explorer.data.frame import PACE_FIELD, PublishedField
from dsph_explorer.identity import digest
from dsph_explorer.inference.importance import Goal


@dataclass(frozen=True)
class NullPriors:
    """How far a galaxy with no object may depart from one Gaussian. Each is the width of a Gaussian about zero.

    Attributes
    ----------
    gradient, rotation : float
        Along each axis, the linear velocity gradient and a rotation curve that levels off, at the members' rms
        radius and in units of their rms velocity. These two have long tails (see `host.MostlySmall`), since most
        dwarfs show under 0.1, and Antlia 2 about 0.7.
    profile : tuple of float
        The rms over the members of the linear, quadratic and cubic terms of ln σ against radius. Radial orbits give
        about 0.3 for the first.
    quadrupole : float
        The same for the difference between the major and minor axes, which flattening brings.
    tails, tails_trend : float
        The kurtosis less 3, and the rms of its change with radius. Equilibrium models span kurtoses of 2.2 to 6.
    typical_wings : float
        Not a width: the median share of members, such as close binaries and unbound stars, in very broad wings.
    ln_wings, wings_trend : float
        ln of the share over that, which puts 5% within 2σ; and the rms of its change with radius.
    """

    gradient: float = 0.05
    rotation: float = 0.015
    profile: tuple[float, float, float] = (0.2, 0.1, 0.05)
    quadrupole: float = 0.06
    tails: float = 0.7
    tails_trend: float = 0.4
    typical_wings: float = 0.005
    ln_wings: float = 1.2
    wings_trend: float = 0.4


@dataclass(frozen=True)
class SearchRecipe:
    """All that differs between the paper's search and ours.

    Attributes
    ----------
    null_name : str
        What results call the null.
    field : PublishedField
        The paper's frame and priors.
    departures : NullPriors or None
        None leaves the null as one Gaussian.
    weighs_members : bool
        Whether doubtful members and the foreground enter with the joint model's odds. If not, chosen stars are
        certain members and the rest are left out.
    mock_goal : Goal
        How well each mock is integrated.
    full_search_above : float
        A mock whose rough ln B passes this is searched again in full, as `detect` searches.
    pair_cuts : tuple of int or None
        The presets for two objects that are described together. None gives both the search's own.
    """

    null_name: str
    field: PublishedField
    departures: NullPriors | None
    weighs_members: bool
    mock_goal: Goal
    full_search_above: float
    pair_cuts: tuple[int, int] | None

    @cached_property
    def digest(self) -> str:
        """Its identity, worked out once: every key of a search holds it."""
        return digest([getattr(self, each.name) for each in fields(self)])


# Mocks are integrated more loosely than `detect`. Data with no detection are ranked by that same rule.
PACE_RECIPE = SearchRecipe(
    "the paper's null, one Gaussian",
    PACE_FIELD,
    departures=None,
    weighs_members=False,
    mock_goal=Goal(tolerance=0.2, effective_samples=150, most_effort=8, fewest_rounds=2),
    full_search_above=math.inf,
    pair_cuts=(1, 2),
)
# It keeps the paper's frame and priors on the object, so that the two ln B differ by the null alone.
REALISTIC_RECIPE = replace(
    PACE_RECIPE,
    null_name="a realistic galaxy",
    departures=NullPriors(),
    weighs_members=True,
    mock_goal=replace(PACE_RECIPE.mock_goal, fewest_rounds=1, effective_samples=100),
    full_search_above=1.0,
    pair_cuts=None,
)


def search_recipe(as_published: bool) -> SearchRecipe:
    """The paper's recipe if `as_published`, and otherwise the realistic one."""
    return PACE_RECIPE if as_published else REALISTIC_RECIPE
