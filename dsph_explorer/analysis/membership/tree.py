"""The binary tree of binding energies (Serra et al. section 2)."""

from dataclasses import dataclass

import numpy as np

from dsph_explorer.kernels import tree as kernels
from dsph_explorer.units import Array, G, Indices, Mask


@dataclass(frozen=True, eq=False)
class BinaryTree:
    """Nodes 0 to n - 1 are the stars; node n + k is the k-th merger, in rising energy."""

    star_mass_msun: float
    v_kms: Array
    children: Indices
    # Pair energy per unit mass of each merger, in (km/s)².
    energy_kms2: Array
    size: Indices
    # The leaves of a node stand side by side, from this place on.
    place: Indices
    sigma_kms: Array
    # From the root down, always into the larger child.
    main_branch: Indices

    @property
    def n_stars(self) -> int:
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
    """`stars` has the rows x (pc), y (pc) and v (km/s)."""
    pairs, energy = kernels.spanning_tree(stars, G * star_mass_msun)
    rising = np.argsort(energy)
    children, size, place, sigma_kms, main_branch = kernels.link(pairs[rising], stars[2])
    return BinaryTree(star_mass_msun, stars[2], children, energy[rising], size, place, sigma_kms, main_branch)
