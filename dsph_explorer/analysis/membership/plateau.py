"""The σ plateau along the tree's main branch, and the star masses at which there is one (Serra et al. 2.1)."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import binary_closing, gaussian_filter1d, label

from dsph_explorer.analysis.membership.field import WINDOW_KMS, Field, prepare_field
from dsph_explorer.analysis.membership.tree import BinaryTree, build_tree
from dsph_explorer.data.catalog import Catalog
from dsph_explorer.errors import choose
from dsph_explorer.summary import Summarised
from dsph_explorer.units import Array, Indices, Mask
from dsph_explorer.wording import mass_text, scientific_text

PLATEAU_RULES = {"tolerance": "All nodes within 10%", "paper": "The paper's 15 nodes"}
# The mode is sought in ln σ with this smoothing, which keeps it from hopping as the mass changes.
MODE_WIDTH = 0.05
# A plateau is the galaxy's if it lies this close to the width of the velocity peak.
WIDTH_TOLERANCE = 0.18
# With less than this share of the balancing mass, trimming the velocities' tails one by one can pass for a plateau.
LEAST_PULL = 0.003
# Fewer level nodes than this, or a smaller gain in ln L for the velocity peak, arise by chance in pure foreground.
FEWEST_NODES, LEAST_SIGNIFICANCE = 8, 15.0
# A larger field is thinned for the scan, which builds 18 trees.
SCAN_STARS = 3000


@dataclass(frozen=True, eq=False)
class Plateau:
    """Where σ levels off along the main branch, whose nodes are counted from the root.

    Attributes
    ----------
    branch_sigma_kms : ndarray, shape (nodes,)
        The dispersion of each node's stars.
    sigma_kms : float
        The plateau's level: their mode.
    nodes : ndarray of int
        Those on the plateau.
    x1, x2 : int
        Its ends. The stars that hang from x1 are the candidates.
    fault : str
        Why this is no true plateau, in a sentence; empty if it is one.
    """

    branch_sigma_kms: Array
    sigma_kms: float
    nodes: Indices
    x1: int
    x2: int
    fault: str


def _range_text(low_msun: float, high_msun: float) -> str:
    return f"{scientific_text(low_msun)} to {mass_text(high_msun)}"


def _mode(sigma_kms: Array) -> float:
    cell = MODE_WIDTH / 25
    position = np.log(sigma_kms / sigma_kms.min()) / cell
    counts = gaussian_filter1d(np.bincount(np.rint(position).astype(np.intp)).astype(float), 25, mode="constant")
    return float(sigma_kms.min() * np.exp(cell * np.argmax(counts)))


def find_plateau(tree: BinaryTree, field: Field, rule: str = "tolerance") -> Plateau:
    """Find the plateau, and judge whether it is a true one.

    Parameters
    ----------
    tree : BinaryTree
    field : Field
        The tree's stars, whose velocity peak the plateau must match.
    rule : {"tolerance", "paper"}
        The plateau is all the nodes within 10% of its level, or the nearest 15.
    """
    choose("plateau rule", rule, PLATEAU_RULES)
    branch = tree.sigma_kms[tree.main_branch]
    sigma_kms = _mode(branch[branch >= min(0.05, branch.max())])
    deviation = np.abs(1 - branch / sigma_kms)
    level = np.flatnonzero(deviation <= max(0.1, deviation.min()))
    nodes = np.sort(np.argsort(deviation, kind="stable")[:15]) if rule == "paper" else level
    x1, x2 = (int(end[np.argmin(deviation[end])]) for end in (nodes[:5], nodes[-5:]))
    against = f"σ settles at {sigma_kms:.1f} km/s, but the velocity peak is {field.peak_width_kms:.1f} km/s wide"
    fault = ""
    if field.peak_significance < LEAST_SIGNIFICANCE:
        fault = "No plateau: no peak stands out of these velocities, or there are too few stars to show one."
    elif sigma_kms < (1 - WIDTH_TOLERANCE) * field.peak_width_kms:
        fault = f"No plateau: m is too small, so the tree sorts stars by velocity alone ({against})."
    elif tree.star_mass_msun < LEAST_PULL * field.balancing_mass_msun:
        fault = "No plateau: m is too small for neighbours to pull at all, so the tree sorts stars by velocity alone."
    elif sigma_kms > (1 + WIDTH_TOLERANCE) * field.peak_width_kms:
        fault = f"No plateau: m is too large, so the tree sorts stars by position alone ({against})."
    elif abs(np.median(tree.v_kms[tree.hangs_from(x1)]) - field.peak_kms) > field.peak_width_kms:
        fault = "No plateau: the tree's largest group is foreground, away from the velocity peak."
    elif len(level) < FEWEST_NODES:
        fault = f"No plateau: only {len(level)} nodes share a dispersion: m is too small, or the stars too few."
    return Plateau(branch, sigma_kms, nodes, x1, x2, fault)


@dataclass(frozen=True, eq=False, repr=False)
class MassScan(Summarised):
    """The σ plateau against the star mass.

    Attributes
    ----------
    label : str
        The galaxy's name.
    star_mass_msun, plateau_sigma_kms, has_plateau : ndarray, shape (masses,)
    range_msun : tuple of float or None
        [m1, m2], the longest run of masses with a plateau; None if there is none.
    """

    label: str
    star_mass_msun: Array
    plateau_sigma_kms: Array
    has_plateau: Mask
    range_msun: tuple[float, float] | None

    @property
    def middle_msun(self) -> float:
        """The geometric middle of the range, or of the whole scan, to two figures."""
        low, high = self.range_msun or self.star_mass_msun[[0, -1]]
        return float(f"{np.sqrt(low * high):.2g}")

    def title(self) -> str:
        """Names the galaxy."""
        return f"Star masses with a σ plateau in {self.label}"

    def summary(self) -> list[tuple[str, str]]:
        """The masses that were tried, and those that have a plateau."""
        scanned = ("scanned", _range_text(self.star_mass_msun[0], self.star_mass_msun[-1]))
        if self.range_msun is None:
            return [scanned, ("m1 to m2", "no plateau at any mass")]
        beyond = ", or wider" if self.has_plateau[[0, -1]].any() else ""
        return [scanned, ("m1 to m2", _range_text(*self.range_msun) + beyond)]


def scan_field(field: Field) -> MassScan:
    """`scan_star_mass` for stars that are already chosen."""
    # The tree weighs Gm against the spacing of the stars, so a thinned field stands in at a larger mass.
    thinning = -(-len(field.rows) // SCAN_STARS)
    points = np.ascontiguousarray(field.points[:, np.lexsort(field.points)[::thinning]])
    masses = field.balancing_mass_msun * np.logspace(-1.6, 1.8, 18)
    plateaus = [find_plateau(build_tree(points, mass * np.sqrt(thinning)), field) for mass in masses]
    has_plateau = np.array([not plateau.fault for plateau in plateaus])
    runs, count = label(has_plateau | binary_closing(has_plateau))  # one stray miss does not end a run
    found = masses[runs == 1 + np.argmax(np.bincount(runs)[1:])] if count else None
    limits = None if found is None else (float(found[0]), float(found[-1]))
    return MassScan(field.stars.label, masses, np.array([p.sigma_kms for p in plateaus]), has_plateau, limits)


def scan_star_mass(stars: Catalog, window_kms: float = WINDOW_KMS, v_guess_kms: float | None = None) -> MassScan:
    """Try star masses over 3.4 decades, about the one at which neighbours' pull matches the dispersion.

    Parameters
    ----------
    stars : Catalog
    window_kms : float
        The tree is built from the stars this close to the velocity peak.
    v_guess_kms : float, optional
        Where that peak is. By default, the one that stands out most.

    Returns
    -------
    MassScan
    """
    return scan_field(prepare_field(stars, np.arange(len(stars)), window_kms, v_guess_kms))
