"""The caustic method, step by step (Serra et al. Figs 1 to 4), and its rivals (Figs 5 and 6)."""

from dataclasses import replace

import numpy as np

from dsph_explorer.analysis.membership.caustics import SPAN_SIGMAS
from dsph_explorer.analysis.membership.plateau import MassScan
from dsph_explorer.analysis.membership.result import METHODS, CausticSteps, Membership
from dsph_explorer.analysis.membership.scoring import MethodComparison
from dsph_explorer.errors import NotApplicable
from dsph_explorer.plots.chart import (
    BLUE,
    DENSITY,
    GREEN,
    GREY,
    INK,
    ORANGE,
    PINK,
    RED,
    SKY,
    Area,
    Axis,
    Chart,
    Image,
    Layer,
    Line,
    Points,
    Stars,
    between,
    round_up,
    strokes,
)
from dsph_explorer.plots.extent import Extent
from dsph_explorer.units import Array

BRANCHES_SHOWN, NODES_SHOWN = 60, 160
GROUP_COLOURS = (BLUE, ORANGE, GREEN, PINK)
METHOD_COLOURS = dict(zip(METHODS, (BLUE, RED, ORANGE, GREEN, PINK, SKY, GREY), strict=True))
METHOD_DASHES = dict(zip(METHODS, ("solid", "solid", "dashed", "dotted", "dashed", "dotted", "solid"), strict=True))
ENERGY_TICKS = (-1e4, -1e3, -100, -10, 0, 10, 100, 1e3)


def _stars(members: Membership, extent: Extent, x: Array, y: Array, show_truth: bool) -> Stars:
    shade, key = members.is_member.astype(np.uint8), ["outside", "member"]
    truth = members.stars.truth
    if show_truth and truth:
        shade[members.is_member & ~truth.is_member], shade[~members.is_member & truth.is_member] = 3, 2
        key += ["missed member", "interloper kept"]
    elif members.steps or len(members.excluded):
        if members.steps:
            candidates = members.steps.candidate_rows
            shade[candidates[~members.is_member[candidates]]] = 2
        shade[members.excluded] = 3
        key += ["candidate, cut" if members.steps else "", "excluded" if len(members.excluded) else ""]
    rows, palette = extent.shown, (GREY, BLUE, ORANGE, PINK)
    return Stars(x[rows], y[rows], shade[rows], palette, extent.ids, tuple(key), extent.star_size)


def sky_map(members: Membership, extent: Extent, show_truth: bool = False) -> Chart:
    """The stars on the sky, with the caustics' centre."""
    layers: dict[str, Layer] = {"stars": _stars(members, extent, *members.stars.offsets_pc, show_truth)}
    if members.steps:
        layers["centre"] = Points(*members.steps.caustics.centre_pc, RED, "centre", "diamond", size=10)
    axes = (Axis("East (pc)", extent.field_pc, -extent.field_pc), Axis("North (pc)", -extent.field_pc, extent.field_pc))
    return Chart(extent.titled("Sky" + extent.thinned), *axes, layers, is_map=True)


def _height(energy_kms2: Array | float) -> Array:
    return np.arcsinh(np.divide(energy_kms2, 8))


def dendrogram(steps: CausticSteps, extent: Extent) -> Chart:
    """The main branch with the largest of the branches that leave it; every star stands at the foot."""
    tree, plateau, n = steps.tree, steps.plateau, steps.tree.n_stars
    floor, ceiling = float(_height(-2e4)), float(_height(2e3))
    height = np.concatenate([np.full(n, floor), _height(tree.energy_kms2).clip(floor, ceiling)])
    middle = tree.place + tree.size / 2
    groups = tree.groups_at(plateau.x1)
    leaders = groups[np.argsort(-tree.size[groups], kind="stable")[: len(GROUP_COLOURS)]]
    leaders = leaders[tree.size[leaders] >= 2]
    shade_at = np.full(n, len(GROUP_COLOURS), dtype=np.uint8)
    for shade, group in enumerate(leaders):
        shade_at[tree.place[group] : tree.place[group] + tree.size[group]] = shade

    parent = np.full(2 * n - 1, 2 * n - 2)
    parent[tree.children] = n + np.arange(n - 1)[:, None]
    on_branch = np.zeros(2 * n - 1, dtype=bool)
    on_branch[tree.main_branch] = True
    # Forks are ranked by their smaller side. Drawing each side up to where it leaves a drawn node keeps the
    # picture connected however much is left out.
    sides = tree.children[:, 1]
    sides = np.union1d(
        sides[np.argsort(-tree.size[sides], kind="stable")[:BRANCHES_SHOWN]], leaders[~on_branch[leaders]]
    )
    sides = sides[on_branch[parent[sides]] | np.isin(parent[sides], sides)]
    forks = parent[sides]
    layers: dict[str, Layer] = {}
    for shade, colour in enumerate((*GROUP_COLOURS, GREY)):
        side, fork = (nodes[shade_at[tree.place[sides]] == shade] for nodes in (sides, forks))
        path = strokes((middle[side], floor), (middle[side], height[fork]), (middle[fork], height[fork]))
        if shade < len(leaders):  # the group's own stars, as a bar at the foot
            bar = strokes(
                *(
                    (tree.place[leaders[shade]] + end, floor + np.array([0, 0.06, 0.12]))
                    for end in (0, tree.size[leaders[shade]])
                )
            )
            path = np.r_[path[0], bar[0]], np.r_[path[1], bar[1]]
        layers[f"group {shade}"] = Line(*path, colour, "" if shade else "candidates", width=1)
    branch = tree.main_branch[_spread(len(tree.main_branch))]
    layers["main branch"] = Line(middle[branch], height[branch], INK, "main branch", width=3)
    levels = height[tree.main_branch[[plateau.x1, plateau.x2]]]
    layers["thresholds"] = Line(*strokes((0, levels), (n, levels)), RED, "x₁, x₂", 1.5, "dashed")

    # Stars outside the velocity window are in no tree, and stand beyond the axis.
    place = np.full(len(extent.stars), 2 * n)
    place[steps.rows] = tree.place[:n]
    x = place[extent.shown].astype(np.uint16 if 2 * n < 2**16 else float)
    layers["stars"] = Stars(x, np.full(len(x), floor), np.zeros(len(x)), (RED,), extent.ids, (), 5, is_hidden=True)
    ticks = {round(float(_height(energy)), 3): f"{energy:,.0f}".replace("-", "−") for energy in ENERGY_TICKS}
    y = Axis("Energy E/m (km²/s²)", floor - 0.4, ceiling, ticks=ticks)
    return Chart(extent.titled("Binary tree"), Axis("Stars, in the tree's order", -0.01 * n, 1.01 * n), y, layers)


def _spread(count: int) -> np.ndarray:
    """At most `NODES_SHOWN` places along a branch, closest together near the root, where σ changes fastest."""
    return (
        np.arange(count)
        if count <= NODES_SHOWN
        else np.unique(np.rint(np.linspace(0, 1, NODES_SHOWN) ** 1.5 * (count - 1))).astype(np.intp)
    )


def branch_dispersion(steps: CausticSteps, extent: Extent) -> Chart:
    """σ along the main branch, with its plateau."""
    plateau, count = steps.plateau, len(steps.plateau.branch_sigma_kms)
    along, sigma = 100 * np.arange(count) / max(count - 1, 1), plateau.branch_sigma_kms
    shown, ends = _spread(count), [plateau.x1, plateau.x2]
    layers: dict[str, Layer] = {
        "tolerance": Area(
            *between([0, 100], 0.9 * plateau.sigma_kms, 1.1 * plateau.sigma_kms), ORANGE, "plateau ± 10%"
        ),
        "peak": Line([0, 100], 2 * [extent.width_kms], GREY, "width of the velocity peak", 1.5, "dotted"),
        "branch": Line(along[shown], sigma[shown], BLUE),
        "ends": Points(along[ends], sigma[ends], RED, "x₁, x₂", "square"),
    }
    y = Axis("σ of the node's stars (km/s)", 0, round_up(2.2 * extent.width_kms))
    return Chart(extent.titled("σ plateau"), Axis("Main branch, root to leaves (%)", -2, 102), y, layers)


def _whole_pc(radius_pc: Array, extent: Extent) -> Array:
    """Whole parsecs are finer than the pixels of a large field, and take half the bytes to send."""
    return np.rint(radius_pc).clip(0, 2**16 - 1).astype(np.uint16) if 800 <= extent.field_pc < 6e4 else radius_pc


def _cut(members: Membership) -> tuple[Array, Array]:
    """Both edges of a method's velocity cut, against the distance from the galaxy's centre."""
    sample = members.sample
    outwards = np.argsort(sample.radius_pc)
    rings = np.array_split(outwards, min(30, len(outwards)))
    radius, cut = (
        np.array([np.median(values[ring]) for ring in rings]) for values in (sample.radius_pc, sample.cut_kms)
    )
    radius, cut = np.r_[0, radius, sample.radius_pc.max()], np.r_[cut[0], cut, sample.cut_kms[outwards[-1]]]
    return np.r_[radius, np.nan, radius], members.v_sys_kms + np.r_[cut, np.nan, -cut]


def velocity_diagram(members: Membership, extent: Extent, show_truth: bool = False) -> Chart:
    """Velocity against radius, with the caustics or another method's cut."""
    stars, layers = members.stars, dict[str, Layer]()
    radius = members.steps.caustics.distance_pc(*stars.offsets_pc) if members.steps else stars.radius_pc
    points = _stars(members, extent, _whole_pc(radius, extent), stars.v_kms, show_truth)
    if members.steps:
        caustics = members.steps.caustics
        r, v0, amplitude, error = (
            caustics.radius_pc,
            caustics.v_centre_kms,
            caustics.amplitude_kms,
            caustics.amplitude_err_kms,
        )
        density = np.sqrt(caustics.density[::2, ::2])
        v = v0 + SPAN_SIGMAS * caustics.candidate_sigma_kms * np.linspace(-1, 1, len(density))
        layers["density"] = Image(density, r[::2], v, DENSITY, 0, density.max())
        layers["stars"] = points
        last = min(len(r), np.flatnonzero(amplitude).max(initial=0) + 2)
        x, y = between(r[:last:2], (amplitude - error)[:last:2], (amplitude + error)[:last:2])
        layers["error"] = Area(np.r_[x, np.nan, x], v0 + np.r_[y, np.nan, -y], RED, alpha=0.2)
        layers["caustics"] = Line(*between(r[:last], v0 + amplitude[:last], v0 - amplitude[:last]), RED, "caustics")
    else:
        layers["stars"] = points
        if np.isfinite(members.sample.cut_kms).all():
            layers["caustics"] = Line(*_cut(members), RED, "cut")
    x_axis = Axis("Projected radius R (pc)", 0, extent.field_pc)
    return Chart(extent.titled("Velocity diagram"), x_axis, extent.velocity_axis, layers)


def mass_scan(scan: MassScan, extent: Extent, star_mass_msun: float) -> Chart:
    """The plateau's σ against the star mass, with the mass in force marked."""
    mass, sigma, good = scan.star_mass_msun, scan.plateau_sigma_kms, scan.has_plateau
    top = round_up(2.5 * extent.width_kms)
    layers: dict[str, Layer] = {
        "none": Points(mass[~good], sigma[~good], GREY, "no plateau", hollow=True),
        "plateau": Points(mass[good], sigma[good], BLUE, "plateau"),
        "chosen": Line(2 * [star_mass_msun], [0, top], RED, "this m", dash="dashed"),
    }
    x = Axis("Star mass m (M☉)", mass[0] / 2, mass[-1] * 2, log=True)
    return Chart(extent.titled("Scan of m"), x, Axis("Plateau σ (km/s)", 0, top), layers)


def _method_line(method: str, x: Array, y: Array) -> Line:
    return Line(x, y, METHOD_COLOURS[method], METHODS[method], dash=METHOD_DASHES[method])  # type: ignore[arg-type]


def method_cuts(comparison: MethodComparison, members: Membership, extent: Extent, show_truth: bool) -> Chart:
    """The edge that each method draws, over the stars as `members` sorts them."""
    stars = comparison.stars
    layers: dict[str, Layer] = {
        "stars": _stars(replace(members, steps=None), extent, stars.radius_pc, stars.v_kms, show_truth)
    }
    for method, result in comparison.results.items():
        if np.isfinite(result.sample.cut_kms).all():
            layers[method] = _method_line(method, *_cut(result))
    y = Axis("Velocity (km/s)", round(extent.peak_kms) - 110, round(extent.peak_kms) + 110)
    return Chart(
        extent.titled("Where each method cuts"), Axis("Projected radius R (pc)", 0, extent.field_pc), y, layers
    )


def method_scores(comparison: MethodComparison, extent: Extent, interlopers: bool) -> Chart:
    """Within each radius: the share of true members that were found, or of chosen stars that are interlopers."""
    stars, layers = comparison.stars, dict[str, Layer]()
    outwards = np.argsort(stars.radius_pc)
    radii = np.linspace(0.04, 1, 40) * extent.field_pc
    last = (np.searchsorted(stars.radius_pc[outwards], radii) - 1).clip(0)
    if stars.truth:
        is_true, reference = stars.truth.is_member, ""
    else:
        rival = "flag" if "flag" in comparison.results else "mixture"
        if rival not in comparison.results:
            raise NotApplicable("With no flag, and no galaxy by the joint model, there is nothing to score against.")
        is_true, reference = (
            comparison.results[rival].is_member,
            " against the " + ("flag" if rival == "flag" else "joint model"),
        )
    for method, members in comparison.results.items():
        chosen = members.is_member
        part, whole = (chosen & ~is_true, chosen) if interlopers else (chosen & is_true, is_true)
        share = 100 * np.cumsum(part[outwards])[last] / np.maximum(np.cumsum(whole[outwards])[last], 1)
        layers[method] = _method_line(method, radii, share)
    worst = max(np.max(layer.y) for layer in layers.values())
    y = Axis("Interlopers (%)", 0, round_up(max(worst, 10))) if interlopers else Axis("Members found (%)", 50, 102)
    title = extent.titled(f"{'Contamination' if interlopers else 'Completeness'}{reference}")
    return Chart(title, Axis("Within radius R (pc)", 0, extent.field_pc), y, layers)
