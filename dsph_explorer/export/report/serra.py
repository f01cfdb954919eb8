"""Serra, Angus & Diaferio (2010), recomputed."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dsph_explorer.analysis.dispersion import dispersion_profile
from dsph_explorer.analysis.mass.binned import BinnedFit
from dsph_explorer.analysis.mass.census import FitPair, Weighing
from dsph_explorer.analysis.mass.fit import fit_jeans
from dsph_explorer.analysis.mass.unbinned import PosteriorFit
from dsph_explorer.analysis.membership.find import Membership, find_members
from dsph_explorer.analysis.membership.plateau import scan_star_mass
from dsph_explorer.analysis.membership.scoring import compare_methods
from dsph_explorer.data.catalog import Catalog
from dsph_explorer.data.published import SERRA, SERRA_GALAXIES, SerraGalaxy
from dsph_explorer.data.simulation import simulate
from dsph_explorer.data.truth import Origin, Truth
from dsph_explorer.export.report.document import Document, Row
from dsph_explorer.plots import mass as mass_plots
from dsph_explorer.plots import membership as plots
from dsph_explorer.plots.chart import BLUE, GREEN, GREY, ORANGE, RED, Chart
from dsph_explorer.plots.compare import against_luminosity, star_mass_spread
from dsph_explorer.plots.extent import Extent
from dsph_explorer.plots.mass import Curve, Series

COLUMNS = ("as_published", "default")


def _as_published(members: Membership) -> tuple[BinnedFit, BinnedFit]:
    return fit_jeans(members, "cored", as_published=True), fit_jeans(members, "mond", as_published=True)


@dataclass(eq=False)
class _Case:
    stars: Catalog
    paper: SerraGalaxy

    def __post_init__(self) -> None:
        self.extent = Extent.of(self.stars)
        self.three = [find_members(self.stars, star_mass_msun=mass) for mass in self.paper.star_masses_msun]
        self.members, self.generous = self.three[1], find_members(self.stars, "mixture")
        self.scanned = find_members(self.stars, "caustic")
        self.halo, self.mond = _as_published(self.members)

    @cached_property
    def defaults(self) -> tuple[PosteriorFit, PosteriorFit]:
        return fit_jeans(self.generous, "cored"), fit_jeans(self.generous, "mond")

    def row(self, name: str, published: float, ours: float, default: object, allowed: float, spec: str = ".3g") -> Row:
        text = default if isinstance(default, str) else format(default, spec)
        return Row(f"{self.stars.label}: {name}", published, ours, [text], allowed, spec, not self.stars.is_simulated)

    def parameter(self, label: str, name: str, is_mond: bool, published: float, allowed: float) -> Row:
        ours = (self.mond if is_mond else self.halo).intervals[name].value
        return self.row(label, published, ours, self.defaults[is_mond].intervals[name], allowed)


def _membership(document: Document, cases: list[_Case]) -> None:
    document.heading("Membership")
    document.say(
        "The paper gives no kernel width or velocity scale. Ours were chosen, once for all galaxies, to match its "
        "Table 4, so that table is a calibration and not a test. The default column is at the star mass that our "
        "scan picks."
    )
    rows = [
        case.row(
            f"members at m = {mass:.3g}", published, members.n_members, case.scanned.n_members, 0.05 * published, ".0f"
        )
        for case in cases
        for mass, published, members in zip(case.paper.star_masses_msun, case.paper.members, case.three, strict=True)
    ]
    document.compare("Table 4: stars within the caustics", COLUMNS, rows)
    ranges = [
        (
            c.stars.label,
            "{:.2g} to {:.2g}".format(*c.paper.star_masses_msun[::2]),
            scan_star_mass(c.stars).summary()[1][1],
            ", ".join("yes" if members.has_plateau else "no" for members in c.three),
        )
        for c in cases
    ]
    document.table(
        "Table 3: star masses with a plateau (M☉)",
        ("", "published, by eye", "our scan", "plateau at the paper's three"),
        ranges,
    )
    document.say(
        "Our ranges are wider: the paper states no criterion, and ours accepts a plateau within 18% of the velocity "
        "peak's width."
    )
    leo = next(case for case in cases if case.stars.galaxy.key == "leo_1")
    steps = leo.members.steps
    assert steps
    charts = (
        plots.dendrogram(steps, leo.extent),
        plots.branch_dispersion(steps, leo.extent),
        plots.velocity_diagram(leo.members, leo.extent),
    )
    document.figure("Figs 1 to 4: the tree, its plateau and the caustics", *charts)
    document.figure(
        "Fig. 7: velocity diagrams", *(plots.velocity_diagram(c.members, c.extent) for c in cases if c is not leo)
    )


def _mocks(document: Document) -> None:
    document.heading("The method on simulated galaxies")
    stars = simulate("carina", 1)
    comparison, extent = compare_methods(stars), Extent.of(stars)
    scores = (plots.method_scores(comparison, extent, interlopers) for interlopers in (False, True))
    document.figure(
        "Fig. 5, on our own simulated dwarf; the paper's is a cluster's halo, and finds over 98% of its members",
        *scores,
    )
    assert stars.truth
    rng, is_member = np.random.default_rng(0), stars.truth.is_member
    dense = replace(
        stars,
        v_kms=rng.uniform(-1, 1, len(stars)) * np.where(is_member, 30, 150),
        truth=Truth(np.where(is_member, Origin.MEMBER, Origin.FOREGROUND).astype(np.int8), 0.0, 0),
    )
    caustic = find_members(dense, star_mass_msun=3e5, window_kms=300, v_guess_kms=0)
    clipped, extent = find_members(dense, "clip", window_kms=300), Extent.of(dense)
    assert caustic.steps
    rows = [
        Row("true σ", 17, float(dense.v_kms[is_member].std()), [""], 2, is_comparable=False),
        Row("σ plateau", 20, caustic.steps.plateau.sigma_kms, [""], 4, is_comparable=False),
        Row("3σ clipping", 80, clipped.rms_kms, [""], 16, is_comparable=False),
    ]
    document.compare(
        "Fig. 6: a simulated galaxy of ±30 km/s amid ±150 km/s, with no velocity window (km/s)", ("ours", ""), rows
    )
    branch = plots.branch_dispersion(caustic.steps, extent)
    document.figure(
        "Fig. 6", replace(branch, y=replace(branch.y, high=80)), plots.velocity_diagram(caustic, extent, True)
    )


def _models(document: Document, cases: list[_Case]) -> None:
    document.heading("Mass models")
    document.say(
        "as_published takes the plain rms in 50 pc bins with errors of 0.75 km/s, and the paper's distance and "
        "luminosity. The paper states neither its light profile nor its centres: we use a Plummer profile that gives "
        "its central densities, and the centres of McConnachie (2012). The default column fits the same "
        "gravity to the joint model's members, star by star, with today's sizes and luminosities, and gives 68% limits."
    )
    halos, monds = [], []
    for c in cases:
        p = c.paper
        halos += [
            c.parameter("M300 (M☉)", "m300_msun", False, p.m300_msun, 0.25 * p.m300_msun),
            c.parameter("ρ₀ (M☉/pc³)", "rho_msun_pc3", False, p.halo_rho_msun_pc3, 0.5 * p.halo_rho_msun_pc3),
            c.parameter("radius (pc)", "radius_pc", False, p.halo_radius_pc, 0.5 * p.halo_radius_pc),
            c.parameter("β", "beta", False, p.halo_beta, 0.5),
            c.row("χ²", p.halo_chi2, c.halo.chi2, "", 3.5),
        ]
        monds += [
            c.parameter("M/L", "mass_to_light", True, p.mond_mass_to_light, 0.2 * p.mond_mass_to_light),
            c.parameter("β", "beta", True, p.mond_beta, 0.5),
            c.row("χ²", p.mond_chi2, c.mond.chi2, "", 2.3),
        ]
    document.compare("Table 1: cored halos", COLUMNS, halos)
    document.compare("Table 2: MOND", COLUMNS, monds)
    limits = [
        (
            c.stars.label,
            *(
                f"{fit.intervals[name]}"
                for fit, name in ((c.halo, "m300_msun"), (c.halo, "beta"), (c.mond, "mass_to_light"))
            ),
        )
        for c in cases
    ]
    document.table(
        "as_published limits, at Δχ² = 3.5 for the halo and 2.3 for MOND",
        ("", "M300 (M☉)", "halo β", "MOND M/L"),
        limits,
    )
    charts = []
    for c in cases:
        series = {
            "plain rms": Series(c.halo.profile, ORANGE, True),
            "corrected": Series(dispersion_profile(c.members), GREY),
        }
        charts.append(
            mass_plots.dispersions(
                "Profile",
                c.extent,
                series,
                {"halo": Curve(c.halo.model, BLUE), "MOND": Curve(c.mond.model, RED, "dashed")},
            )
        )
    document.figure("Fig. 8: profiles and as_published fits", *charts)
    weighings = [
        Weighing(
            c.stars.galaxy.name,
            c.stars.is_simulated,
            c.paper.luminosity_lsun,
            FitPair(c.halo, c.mond),
            FitPair(*_as_published(c.generous)),
        )
        for c in cases
    ]
    document.figure(
        "Figs 9 and 12, as_published; before cleaning is our fit to the joint model's members",
        *(against_luminosity(weighings, m) for m in (False, True)),
    )
    by_key = {c.stars.galaxy.key: c for c in cases}
    fornax = (mass_plots.chi2_profile(by_key["fornax"].mond, name) for name in ("beta", "mass_to_light"))
    document.figure("Figs 10 and 11: χ² profiles", mass_plots.chi2_profile(by_key["carina"].halo, "beta"), *fornax)
    document.figure("Fig. 13: MOND fits at the three star masses", *map(_spread, cases))
    _sculptor(document, by_key["sculptor"])


def _spread(case: _Case) -> Chart:
    return star_mass_spread(case.extent, [fit_jeans(members, "mond", as_published=True) for members in case.three])


def _sculptor(document: Document, case: _Case) -> None:
    published = {"constant": (0, 300, 5.0), "rise of 0.4": (0.4, 300, 3.75), "rise of 0.9": (0.9, 350, 2.6)}
    fits: dict[str, BinnedFit] = {
        name: fit_jeans(case.members, "mond", as_published=True, fixed={"beta_rise": rise, "beta_radius_pc": radius})
        for name, (rise, radius, _) in published.items()
    }
    document.compare(
        "Fig. 14: MOND χ² with varying β",
        COLUMNS,
        [case.row(name, published[name][2], fit.chi2, "", 2.3) for name, fit in fits.items()],
    )
    curves = {
        name: Curve(fit.model, colour) for (name, fit), colour in zip(fits.items(), (BLUE, RED, GREEN), strict=True)
    }
    document.figure(
        "Fig. 14", mass_plots.dispersions("MOND", case.extent, {"plain rms": Series(case.mond.profile)}, curves)
    )


def _what_survives(document: Document, cases: list[_Case]) -> None:
    document.heading("How much survives once the truncation bias is removed?")
    document.say(
        "Each pair is before and after the caustics, where before means the joint model's members. The plain "
        "columns follow the paper; the corrected ones allow for the cut and for the errors. All keep the paper's "
        "distance, luminosity and tracer."
    )
    rows, falls = [], []
    for c in cases:
        galaxy = replace(c.stars.galaxy.at_distance(c.paper.distance_kpc), luminosity_lsun=c.paper.luminosity_lsun)
        stars = replace(c.stars, galaxy=galaxy)
        pair = find_members(stars, "mixture"), find_members(stars, star_mass_msun=c.paper.star_masses_msun[1])
        columns: list[list[float]] = [
            [members.rms_kms for members in pair],
            [members.sigma_kms for members in pair],
            [fit_jeans(members, "mond", as_published=True).intervals["mass_to_light"].value for members in pair],
            [fit_jeans(members, "mond", tracer=c.paper.tracer).intervals["mass_to_light"].value for members in pair],
        ]
        falls.append([1 - after / before for before, after in columns])
        rows.append(
            (c.stars.label, *(f"{before:.2f} → {after:.2f} ({after / before - 1:+.0%})" for before, after in columns))
        )
    document.table("", ("", "plain rms (km/s)", "corrected σ (km/s)", "MOND M/L, plain", "MOND M/L, corrected"), rows)
    plain, corrected, relief, real_relief = np.mean(falls, axis=0)
    which = "these catalogues" + " (some simulated)" * any(c.stars.is_simulated for c in cases)
    document.say(
        f"Averaged over {which}, the caustics lower the plain rms by {plain:.0%} and the corrected σ by "
        f"{corrected:.0%}, so {corrected / plain:.0%} of the fall survives. They lower MOND's M/L by {relief:.0%} "
        f"with the paper's recipe and by {real_relief:.0%} once corrected, so {real_relief / relief:.0%} of the "
        "relief survives. What survives measures tails heavier than a Gaussian's; it cannot say whether those are "
        "unbound stars, binaries or radial orbits."
    )


def write(document: Document, real: dict[str, Catalog]) -> None:
    """Add this paper's section, on the `real` catalogues by key and on stand-ins for the others."""
    document.heading(SERRA, 2)
    cases = [_Case(real.get(key) or simulate(key, 1), paper) for key, paper in SERRA_GALAXIES.items()]
    document.table(
        "The stars used",
        ("", "stars", "from"),
        [(c.stars.label, len(c.stars), c.stars.citation or c.stars.source) for c in cases],
    )
    if any(case.stars.is_simulated for case in cases):
        document.say(
            "Simulated stand-ins cannot confirm or contradict the paper. Run dsph-explorer fetch, or pass --data, "
            "for the real stars."
        )
    _what_survives(document, cases)
    _membership(document, cases)
    _mocks(document)
    _models(document, cases)
