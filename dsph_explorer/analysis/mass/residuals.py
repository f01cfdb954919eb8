"""Whether a model fits: each ring's dispersion and kurtosis against the model's, by the likelihood ratio."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import chdtrc

from dsph_explorer.analysis.mass.model_space import ModelSpace, Samples
from dsph_explorer.analysis.mass.shapes import KURTOSES, LEAST_KURTOSIS, MOST_KURTOSIS
from dsph_explorer.analysis.mass.table import ShapeTable, radial_nodes
from dsph_explorer.analysis.mass.velocities import line_of_sight
from dsph_explorer.analysis.membership.find import Membership
from dsph_explorer.units import Array

# A ring needs about this many members for its kurtosis to mean anything.
MEMBERS_PER_RING, MOST_RINGS = 40, 8
# A true model is called a misfit less often than this.
MISFIT_P_VALUE = 0.01
# Each ring's σ is sought within a factor of 4.5 of the model's, in steps of 0.2% near it.
SIGMA_RATIOS = np.exp(np.sinh(np.linspace(-3.4, 3.4, 161)) / 10)


@dataclass(frozen=True, eq=False)
class ResidualCheck:
    """How far each ring's line-of-sight velocities lie from a model.

    Attributes
    ----------
    radius_pc : ndarray, shape (rings,)
        The median radius of each ring's members.
    sigma_residual, kurtosis_residual : ndarray, shape (rings,)
        ±√(2 Δ ln L) when σ is freed, and then κ too: in standard errors, positive where the stars' is the greater.
    """

    radius_pc: Array
    sigma_residual: Array
    kurtosis_residual: Array

    @property
    def chi2(self) -> float:
        """The sum of the squared residuals."""
        return float((self.sigma_residual**2 + self.kurtosis_residual**2).sum())

    @property
    def p_value(self) -> float:
        """The chance of so large a χ² from a true model. It allows for one fitted parameter, so it errs high."""
        return float(chdtrc(2 * len(self.radius_pc) - 1, self.chi2))

    @property
    def fits(self) -> bool:
        """Whether the residuals are as small as chance allows."""
        return self.p_value > MISFIT_P_VALUE

    def __str__(self) -> str:
        verdict = "the model fits" if self.fits else "the model does not fit"
        return f"{verdict} (χ² = {self.chi2:.1f} for {2 * len(self.radius_pc)} residuals, p = {self.p_value:.2g})"

    def to_dict(self) -> dict[str, Any]:
        """Every figure, as plain values."""
        arrays = {name: getattr(self, name).tolist() for name in ("radius_pc", "sigma_residual", "kurtosis_residual")}
        return {"fits": self.fits, "chi2": self.chi2, "p_value": self.p_value} | arrays


def check_residuals(members: Membership, space: ModelSpace, model: Samples) -> ResidualCheck:
    """Compare a model with the members, in rings of equal numbers.

    Parameters
    ----------
    members : Membership
    space : ModelSpace
    model : mapping of str to ndarray
        One sample of the space's parameters, each of shape (1,).

    Returns
    -------
    ResidualCheck
    """
    sample = members.sample
    nodes_pc, shares = radial_nodes(sample.radius_pc, space.tracer.edge_pc)
    moments = space.moments(nodes_pc, model)
    sigma_kms = np.maximum(moments.sigma_kms[0, 0] @ shares, 0.02 * sample.rms_kms)
    kurtosis = moments.kurtosis[0, 0].clip(LEAST_KURTOSIS, MOST_KURTOSIS) @ shares
    probability, outwards = sample.probability * shares.any(axis=0), np.argsort(sample.radius_pc)
    count = int(np.clip(probability.sum() // MEMBERS_PER_RING, 1, MOST_RINGS))
    ring = np.empty(len(outwards), dtype=int)
    ring[outwards] = np.minimum(count * np.cumsum(probability[outwards]) / probability.sum(), count - 1)
    is_in_ring = (ring == np.arange(count)[:, None]) & shares.any(axis=0)
    # In units of the model's σ at each star, a ring that fits has σ = 1.
    table = ShapeTable.build([line_of_sight(members, 1)[0].in_units_of(sigma_kms)], 1.0 * is_in_ring, 1.0)
    rows = []
    for index, is_inside in enumerate(is_in_ring):
        expected = np.average(kurtosis[is_inside], weights=probability[is_inside])
        kurtoses = np.append(expected, np.interp(np.arange(46) / 3, np.arange(len(KURTOSES)), KURTOSES))
        sigma_grid, kurtosis_grid = (axis.reshape(-1, 1) for axis in np.meshgrid(SIGMA_RATIOS, kurtoses))
        ln_likelihood = table.node(index)(sigma_grid, kurtosis_grid).reshape(len(kurtoses), -1)
        held, profile = ln_likelihood[0], ln_likelihood.max(axis=1)
        middle = len(SIGMA_RATIOS) // 2
        rows.append(
            (
                np.quantile(sample.radius_pc[is_inside], 0.5, weights=probability[is_inside], method="inverted_cdf"),
                np.sign(held.argmax() - middle) * np.sqrt(2 * (held.max() - held[middle])),
                np.sign(kurtoses[profile.argmax()] - expected) * np.sqrt(2 * (profile.max() - profile[0])),
            )
        )
    return ResidualCheck(*np.transpose(rows))
