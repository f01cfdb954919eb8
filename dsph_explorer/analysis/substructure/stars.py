"""What is searched: stars in the galaxy's frame, each with its odds of being a member."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from dsph_explorer.analysis.membership.joint.foreground import Foreground as MilkyWay
from dsph_explorer.analysis.membership.joint.result import JointFit
from dsph_explorer.analysis.membership.result import METHODS, Membership
from dsph_explorer.analysis.membership.spec import MembershipSpec
from dsph_explorer.analysis.substructure.recipe import REALISTIC_RECIPE, SearchRecipe
from dsph_explorer.data.catalog import Catalog, require_spread
from dsph_explorer.data.frame import EDGE_SHARE, Frame
from dsph_explorer.errors import InputError
from dsph_explorer.identity import digest
from dsph_explorer.units import Array, Indices, Mask

FEWEST_STARS, MOST_STARS = 10, 50_000
NEIGHBOURS = 20
# The other methods cut in velocity, which would remove an offset object and clip the primary's tails.
UNCUT_METHODS = ("mixture", "flag", "all")
# Stars whose position, colour or motion gives them lower odds than these are left out: no velocity could redeem them.
LEAST_ODDS = 0.003
# So are those further from the galaxy's velocity than this many of the members' rms, or than this many km/s if that is
# more. The widest preset object ends there, and the rest would only cost time.
WINDOW_RMS, LEAST_WINDOW_KMS = 9, 50
# Stars are too cold for the Milky Way below this share of the least width that the joint model allows it.
COLD = 0.8
# No dwarf is this hot.
FOREGROUND_RMS_KMS = 30


@dataclass(frozen=True, eq=False)
class Foreground:
    """The Milky Way's part in each searched star, as the joint model has it.

    Attributes
    ----------
    odds : ndarray, shape (stars,)
        Foreground against member, from all that is known of a star but where in the window its velocity lies.
    v_kms, density_per_kms : ndarray
        The foreground's velocity distribution within the searched window, tabulated at rising velocities.
    """

    odds: Array
    v_kms: Array
    density_per_kms: Array

    def density_at(self, v_kms: Array) -> Array:
        """The odds times the density per km/s, for one velocity a star."""
        return self.odds * np.interp(v_kms, self.v_kms, self.density_per_kms)

    def draw(self, rng: np.random.Generator, count: int) -> Array:
        """`count` foreground velocities, in km/s."""
        areas = np.diff(self.v_kms) * (self.density_per_kms[1:] + self.density_per_kms[:-1])
        cumulative = np.append(0, np.cumsum(areas))
        return np.interp(rng.random(count) * cumulative[-1], cumulative, self.v_kms)


@dataclass(frozen=True, eq=False)
class SearchStars:
    """The stars of one search. Arrays have one entry a searched star.

    Attributes
    ----------
    catalog : Catalog
    rows : ndarray of int
        The rows of `catalog` that are searched.
    frame : Frame
    v_kms : ndarray
        Their velocities, less any zero points between instruments that the joint model found.
    is_member : ndarray of bool
        The probable members. They set the scale of the priors, and are the stars of maps and histograms.
    foreground : Foreground or None
        None if all are certain members.
    source : str
        The digest of the membership result that gave `foreground`.
    notes : tuple of str
    """

    catalog: Catalog
    rows: Indices
    frame: Frame
    v_kms: Array
    is_member: Mask
    foreground: Foreground | None = None
    source: str = ""
    notes: tuple[str, ...] = ()
    # The nulls that were fitted to these stars, which moving a prior of the object leaves as they are.
    nulls: dict[tuple, Any] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.rows)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"nulls": {}}

    @cached_property
    def digest(self) -> str:
        """The identity of these stars, for `Spec.key`."""
        return digest(self.catalog, self.rows, self.frame.galaxy, self.source)

    @property
    def n_members(self) -> int:
        """How many are probable members."""
        return int(self.is_member.sum())

    @cached_property
    def err_kms(self) -> Array:
        """The errors of the velocities."""
        return self.catalog.v_err_kms[self.rows]

    @cached_property
    def offsets_rad(self) -> tuple[Array, Array]:
        """East and north of the frame's centre."""
        return self.frame.offsets_rad(self.catalog.ra_deg[self.rows], self.catalog.dec_deg[self.rows])

    @cached_property
    def _positions_pc(self) -> tuple[Array, Array]:
        return self.frame.positions_pc(self.catalog.ra_deg[self.rows], self.catalog.dec_deg[self.rows])

    @property
    def x_pc(self) -> Array:
        """Along the major axis."""
        return self._positions_pc[0]

    @property
    def y_pc(self) -> Array:
        """Along the minor axis."""
        return self._positions_pc[1]

    @cached_property
    def neighbours(self) -> Indices:
        """Each star's nearest, of shape (rank, stars), with the star itself first."""
        places = np.column_stack([self.x_pc, self.y_pc])
        return KDTree(places).query(places, min(NEIGHBOURS, len(self)))[1].T.copy()

    @classmethod
    def of(cls, stars: "Stars", recipe: SearchRecipe = REALISTIC_RECIPE) -> "SearchStars":
        """Choose the stars to search.

        Parameters
        ----------
        stars : Catalog, Membership or SearchStars
            Members by the "flag" or "all" method are searched as they are. Members that were cut in velocity are
            chosen afresh, as for a catalogue, keeping their exclusions.
        recipe : SearchRecipe
            Ours weighs every star as the joint model does. The paper's takes a catalogue's flagged members.
        """
        if isinstance(stars, SearchStars):
            return stars
        catalog = stars if isinstance(stars, Catalog) else stars.stars
        if len(catalog) < FEWEST_STARS:
            raise InputError(_wrong_count(len(catalog)))
        members, notes = _uncut_members(stars, recipe)
        v_kms, foreground, source = catalog.v_kms, None, ""
        if members is None:
            is_member = np.ones(len(catalog), dtype=bool) if catalog.p_member is None else catalog.p_member > 0.5
        else:
            is_member = members.is_member
        rows = np.flatnonzero(is_member)
        if members and members.joint and recipe.weighs_members:
            rows, is_member, foreground = _weighed(members, members.joint)
            v_kms, source = members.joint.v_kms, members.digest
        is_member = is_member[rows]
        if not FEWEST_STARS <= is_member.sum() <= MOST_STARS:
            raise InputError(_wrong_count(int(is_member.sum())))
        member_rows, frame = rows[is_member], Frame.of(catalog.galaxy, recipe.field)
        require_spread(catalog.v_kms[member_rows], "are members")
        if catalog.v_kms[member_rows].std() > FOREGROUND_RMS_KMS:
            notes.append("These velocities spread like foreground. Search find_members(stars) instead.")
        places = frame.positions_pc(catalog.ra_deg[member_rows], catalog.dec_deg[member_rows])
        if beyond := int((frame.elliptical_radius_pc(*places) > frame.king.tidal_pc).sum()):
            notes.append(
                f"Stars beyond the King radius ({beyond}) get the primary's density at {EDGE_SHARE:.0%} of it."
            )
        return cls(catalog, rows, frame, v_kms[rows], is_member, foreground, source, tuple(notes))


Stars = Catalog | Membership | SearchStars


def _wrong_count(count: int) -> str:
    return f"A search for substructure takes {FEWEST_STARS} to {MOST_STARS:,} member stars, not {count:,}."


def _reclaimed(joint: JointFit, v_sys_kms: float) -> tuple[Array, Array, MilkyWay]:
    """The joint model's probabilities, odds and foreground, with any part of the galaxy taken back from the last.

    A large, very cold object can pass there for the whole galaxy. Its host then becomes a Gaussian of the foreground,
    but one that moves with the galaxy and whose stars are colder than the Milky Way's ever are.
    """
    probability, odds, milky_way = joint.probability, joint.member_odds, joint.foreground
    for k in np.flatnonzero(np.abs(milky_way.mean_kms - v_sys_kms) < 1.5 * milky_way.coldest_kms):
        rest = replace(milky_way, counts=np.where(np.arange(len(milky_way.counts)) == k, 0, milky_way.counts))
        share = milky_way.counts[k] / (milky_way.counts + 0.5).sum()
        is_rest = (1 - share) * rest.density_per_kms(joint.v_kms) / milky_way.density_per_kms(joint.v_kms)
        chance = (odds > 0) * (1 - probability) * np.maximum(1 - is_rest, 0)  # an excluded star has no odds
        is_cold = chance.sum() > FEWEST_STARS and np.cov(joint.v_kms, aweights=chance) < (COLD * rest.coldest_kms) ** 2
        if is_cold:
            probability, odds, milky_way = probability + chance, (odds > 0) * (odds + share) / (1 - share), rest
    return probability, odds, milky_way


def _weighed(members: Membership, joint: JointFit) -> tuple[Indices, Mask, Foreground]:
    """The rows that could be members, every row's verdict, and the foreground given that a star is in the window."""
    probability, odds, milky_way = _reclaimed(joint, members.v_sys_kms)
    is_member = probability > 0.5
    half_width_kms = max(WINDOW_RMS * float(joint.v_kms[is_member].std()), LEAST_WINDOW_KMS)
    is_near = np.abs(joint.v_kms - members.v_sys_kms) < half_width_kms
    rows = np.flatnonzero(is_member | (is_near & (odds > LEAST_ODDS)))
    nodes_kms = members.v_sys_kms + np.linspace(-half_width_kms, half_width_kms, 101)
    density = milky_way.density_per_kms(nodes_kms, float(np.median(members.stars.v_err_kms)))
    share_in_window = np.trapezoid(density, nodes_kms)
    return rows, is_member, Foreground(share_in_window / odds[rows], nodes_kms, density / share_in_window)


def uncut_spec(chosen: MembershipSpec, catalog: Catalog, recipe: SearchRecipe) -> MembershipSpec:
    """The membership that a search uses in place of the `chosen` one, which is itself unless it cuts in velocity."""
    if chosen.method in UNCUT_METHODS:
        return chosen
    has_flags = catalog.p_member is not None
    return replace(chosen, method="flag" if has_flags and not recipe.weighs_members else "mixture")


def _uncut_members(stars: Catalog | Membership, recipe: SearchRecipe) -> tuple[Membership | None, list[str]]:
    """Members that no velocity cut has touched, and a note if they are not those that were given."""
    if isinstance(stars, Catalog):
        return MembershipSpec().run(stars) if recipe.weighs_members else None, []
    spec = uncut_spec(stars.spec, stars.stars, recipe)
    if spec == stars.spec:
        return stars, []
    members = spec.run(stars.stars)
    return members, [f"{METHODS[stars.method]} cut in velocity, so the search takes {members.description}."]
