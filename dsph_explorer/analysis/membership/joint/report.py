"""The joint model's figures in words, and as plain values for export."""

from dataclasses import asdict

from dsph_explorer.analysis.membership.joint.gradient import Gradient
from dsph_explorer.analysis.membership.joint.result import JointFit


def gradient_text(gradient: Gradient) -> str:
    """The gradient's size and direction, and what it is due to."""
    if not gradient.is_found:
        return f"none found ({gradient.size_kms_deg.scientific('km/s per degree')})"
    text = f"{gradient.size_kms_deg:.1f} km/s per degree, rising towards {gradient.position_angle_deg.value:.0f}°"
    if gradient.intrinsic_kms_deg is None:
        return f"{text}; with no proper motion, perspective cannot be told apart"
    if gradient.is_intrinsic:
        return f"{text}; {gradient.intrinsic_kms_deg:.1f} after perspective"
    return f"{text}, as perspective alone would give"


def _binaries_text(fit: JointFit) -> str:
    if "binary_fraction" not in fit.model.priors:
        text = f"held at {fit.binary_fraction.value:.2f}"
    else:
        text = f"{fit.binary_fraction:.2f}" + ("" if fit.model.learns_binaries else ", which is the prior")
    seen = int((fit.is_variable & (fit.probability > 0.5)).sum())
    return text + (f"; {seen:,} {'member is' if seen == 1 else 'members are'} seen to vary" if seen else "")


def summary_rows(fit: JointFit) -> list[tuple[str, str]]:
    """Rows of (quantity, value with its limits and unit) that only the joint model has."""
    rows = []
    if fit.priors.allows_variables:
        rows.append(("σ, ignoring binaries", f"{fit.sigma_uncorrected_kms:.2f} km/s"))
        rows.append(("binary fraction", _binaries_text(fit)))
    rows.append(("velocity gradient", gradient_text(fit.gradient)))
    if fit.metallicity:
        name = "[Fe/H]" if fit.stars.metallicity_kind == "feh" else "line index"
        rows += [(f"mean {name}", f"{fit.metallicity:.2f}"), (f"spread of {name}", f"{fit.metallicity_spread:.2f}")]
    if fit.pm_ra_masyr:
        rows.append(("proper motion", f"{fit.pm_ra_masyr:.3f}, {fit.pm_dec_masyr:.3f} mas/yr"))
    if zero_points := fit.model.groundwork.velocities.zero_points:
        offsets = ", ".join(f"{name} {offset:.1f}" for name, offset in fit.zero_points_kms.items())
        rows.append(("zero points", f"{offsets} km/s, against {zero_points.reference}"))
    used = ", ".join(["position", "velocity", *fit.model.groundwork.channels])
    return [*rows, ("evidence for a galaxy", f"ln B = {fit.ln_bayes:,.1f}, from {used}")]


def exported(fit: JointFit) -> dict[str, object]:
    """The same figures as numbers, with the priors and the rival peaks."""
    names = "sigma_uncorrected_kms binary_fraction metallicity metallicity_spread pm_ra_masyr pm_dec_masyr"
    estimates = {name: getattr(fit, name) for name in names.split()}
    gradient = fit.gradient
    estimates |= {"gradient_kms_deg": gradient.size_kms_deg, "intrinsic_gradient_kms_deg": gradient.intrinsic_kms_deg}
    estimates["gradient_angle_deg"] = gradient.position_angle_deg if gradient.is_found else None
    shown = ("v_kms", "sigma_kms", "n_members", "ln_bayes", "is_chosen")
    return {name: estimate and estimate.to_dict() for name, estimate in estimates.items()} | {
        "gradient_removed": gradient.removed,
        "zero_points_kms": {name: offset.to_dict() for name, offset in fit.zero_points_kms.items()},
        "ln_bayes": fit.ln_bayes,
        "peaks": [{name: getattr(peak, name) for name in shown} for peak in fit.peaks],
        "priors": asdict(fit.priors),
        "converged": fit.posterior.converged,
    }
