"""Where to look first: small groups of neighbours with alike velocities.

A tiny, very cold object fills so little of the prior that blind draws can miss it.
"""

import numpy as np

from dsph_explorer.analysis.substructure.guesses import Guess, place_between
from dsph_explorer.analysis.substructure.model import SearchModel
from dsph_explorer.analysis.substructure.stars import NEIGHBOURS
from dsph_explorer.gaussian import ln_normal

GROUP_SIZES = (4, 7, 12, NEIGHBOURS)
# A group is a clump if its own Gaussian beats the host's by LEAST_GAIN in ln L, which chance seldom manages. Together
# the clumps take CLUMP_SHARE of the first proposal.
MOST_CLUMPS, LEAST_GAIN, CLUMP_SHARE = 4, 7.0, 0.4


def find_clumps(model: SearchModel) -> list[Guess]:
    """The most promising groups for the model's first object, best first. Doubtful members count in part."""
    stars, host, priors, null = model.stars, model.host, model.objects[0], model.null
    ln_host = np.log(null.local.density_per_kms(host.v_kms, host.err_kms) + 1e-300)
    columns = stars.x_pc, stars.y_pc, host.v_kms - null.local.flow_kms, host.err_kms**2, ln_host
    around = np.stack([*columns, null.member_probability + 1e-12]).take(stars.neighbours, axis=1)
    groups = []
    for count in GROUP_SIZES:
        x, y, v, noise, as_host, weight = around[:, :count]
        share = weight / weight.sum(axis=0)
        mean = (share * v).sum(axis=0).clip(*priors.v_secondary_kms)
        excess = (share * ((v - mean) ** 2 - noise)).sum(axis=0)
        sigma = np.sqrt(np.maximum(excess, 0)).clip(*priors.sigma_secondary_kms)
        variance = sigma**2 + noise
        gain = (weight * (ln_normal(v, mean, variance) - as_host)).sum(axis=0)
        # A uniform disc's radius is √2 of its stars' rms distance from the centre.
        radius = 1.5 * np.sqrt(x.var(axis=0) + y.var(axis=0)).clip(priors.radius_pc[0] / 1.5)
        mean_err = np.sqrt(variance.mean(axis=0) / count)
        groups.append([gain, x.mean(axis=0), y.mean(axis=0), radius, mean, sigma, mean_err])
    gain, x, y, radius, mean, sigma, mean_err = np.hstack(groups)
    outside = np.maximum(np.abs(x - x.clip(*priors.x_pc)), np.abs(y - y.clip(*priors.y_pc)))
    gain[(outside > radius) | (radius > 2 * priors.radius_pc[1])] = 0

    clumps: list[dict[str, tuple[float, float]]] = []
    while len(clumps) < MOST_CLUMPS and gain[k := np.argmax(gain)] > LEAST_GAIN:
        spans = {
            "v_secondary_kms": mean[k] + np.array([-1.5, 1.5]) * mean_err[k],
            "sigma_secondary_kms": sigma[k] + np.array([-1.5, 1.5]) * mean_err[k],
            "x_pc": x[k] + np.array([-0.4, 0.4]) * radius[k],
            "y_pc": y[k] + np.array([-0.4, 0.4]) * radius[k],
            "radius_pc": radius[k] * np.array([0.7, 1.4]),
        }
        places = {name: place_between(priors[name].to_unit(span)) for name, span in spans.items()}
        # A clump that stands out must be dense, so its share lies in the upper part of the prior.
        clumps.append(places | dict.fromkeys(("fraction", "density"), (0.6, 0.7)))
        gain[np.hypot(x - x[k], y - y[k]) < radius[k] + radius] = 0
    return [Guess(CLUMP_SHARE / len(clumps), places) for places in clumps]
