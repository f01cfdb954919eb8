"""The binary tree of binding energies (Serra et al. section 2)."""

from dataclasses import dataclass

import numpy as np

from dsph_explorer.kernels import tree as kernels
from dsph_explorer.units import Array, G, Indices, Mask


@dataclass(frozen=True, eq=False)
class BinaryTree:
    """Nodes 0 to n - 1 are the stars; node n + k is the k-th merger, in rising energy.

    Attributes
    ----------
    star_mass_msun : float
    v_kms : ndarray, shape (n,)
    children : ndarray of int, shape (n - 1, 2)
        Of each merger, the larger first.
    energy_kms2 : ndarray, shape (n - 1,)
        Each merger's pair energy per unit mass.
    size, place, sigma_kms : ndarray, shape (2n - 1,)
        Each node's number of stars; where they start among the leaves, side by side; and their dispersion.
    main_branch : ndarray of int
        The nodes from the root down, always into the larger child.
    """

    star_mass_msun: float
    v_kms: Array
    children: Indices
    energy_kms2: Array
    size: Indices
    place: Indices
    sigma_kms: Array
    main_branch: Indices

    @property
    def n_stars(self) -> int:
        """The number of leaves."""
        return len(self.children) + 1

    def hangs_from(self, step: int) -> Mask:
        """Which stars are leaves of the main branch's node number `step`."""
        return self.place[: self.n_stars] < self.size[self.main_branch[step]]

    def groups_at(self, step: int) -> Indices:
        """The nodes that remain when the tree is cut just above that main-branch node, in leaf order."""
        cut = self.main_branch[step]
        below = self.children[cut + 1 - self.n_stars :].ravel()
        groups = below[below <= cut] if len(below) else np.array([cut])
        return groups[np.argsort(self.place[groups])]


def build_tree(stars: Array, star_mass_msun: float) -> BinaryTree:
    """Join stars in order of their pair energy, (Δv)² / 4 - G m / R.

    Parameters
    ----------
    stars : ndarray, shape (3, n)
        East (pc), north (pc) and velocity (km/s).
    star_mass_msun : float
        m.
    """
    pairs, energy = kernels.spanning_tree(stars, G * star_mass_msun)
    rising = np.argsort(energy)
    children, size, place, sigma_kms, main_branch = kernels.link(pairs[rising], stars[2])
    return BinaryTree(star_mass_msun, stars[2], children, energy[rising], size, place, sigma_kms, main_branch)
