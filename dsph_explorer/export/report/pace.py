"""Pace et al. (2014): injection and recovery, beside the newer real sample."""

from dataclasses import replace

import numpy as np

from dsph_explorer.analysis.substructure.campaigns import KINDS, calibrate
from dsph_explorer.analysis.substructure.detection import STATISTICS, Detection, detect, detect_pair
from dsph_explorer.analysis.substructure.injections import injection_test
from dsph_explorer.analysis.substructure.maps import kinematic_maps
from dsph_explorer.analysis.substructure.nature import describe_object
from dsph_explorer.analysis.substructure.perspective import fit_perspective
from dsph_explorer.analysis.substructure.search import PARAMETER_CAPTIONS
from dsph_explorer.data.catalog import Catalog
from dsph_explorer.data.planting import PACE_OBJECTS
from dsph_explorer.data.published import PACE
from dsph_explorer.data.simulation import simulate
from dsph_explorer.export.report.document import Document, Row
from dsph_explorer.models.estimators import wolf_mass_msun
from dsph_explorer.plots import substructure as plots
from dsph_explorer.plots.extent import Extent

OBJECTS = ("cold object, Cut 1", "offset object, Cut 2")
NULLS = ("as_published", "default")
# In the order of PARAMETER_CAPTIONS, and of STATISTICS; one row an object.
TWO_COMPONENTS = (
    (-247.5, 11.75, -246.75, 3.5, 250, -70, 151, 0.79),
    (-245.25, 10.75, -258.75, 8.75, -240, 230, 251, 0.32),
)
THREE_COMPONENTS = ((-246.25, 4.25, 260, -70, 151), (-258.0, 9.25, -230, 220, 269))
OBSERVED = ((15.8, 4.8, -26.1, 0.9), (27.0, 13.9, -36.5, 3.6))
LEVELS = {
    "null": ((5.25, 1.28, -16.35, 0.17), (4.49, 1.84, -17.79, 0.13)),
    "scrambled": ((6.99, 2.22, -20.45, 0.40), (3.89, 1.46, -16.30, 0.07)),
}
NATURE = {
    "luminosity_lsun": (4e4, 6e4),
    "half_light_mass_msun": (6e5, 5e6),
    "mass_to_light": (30, 175),
    "stars_only_sigma_kms": (1, 1),
    "crossing_time_myr": (50, 50),
}


def _row(name: str, published: float, ours: float, allowed: float, *others: float | str) -> Row:
    return Row(name, published, ours, others, allowed, ".4g", is_comparable=False)


def _detections(document: Document, found: list[Detection], real: list[Detection]) -> None:
    columns = ("simulated", *["real sample"] * bool(real))
    means = [each[0].model.null.mean for each in (found, real) if each]
    masses = [wolf_mass_msun(mean[1], 588) for mean in means]
    rows = [
        _row("mean velocity (km/s)", -247.2, means[0][0], 1.6, *(mean[0] for mean in means[1:])),
        _row("σ (km/s)", 11.6, means[0][1], 1.2, *(mean[1] for mean in means[1:])),
        _row("half-light mass (M☉)", 5.56e7, masses[0], 1.5e7, *masses[1:]),
    ]
    document.compare("Pace Table 1: one population", columns, rows)
    rows = []
    for k, label in enumerate(OBJECTS):
        for (name, caption), published in zip(PARAMETER_CAPTIONS.items(), TWO_COMPONENTS[k], strict=True):
            low, value, high = found[k].interval(name)
            rows.append(
                _row(
                    f"{label}: {caption}",
                    published,
                    value,
                    high - low,
                    *(each.interval(name).value for each in real[k : k + 1]),
                )
            )
        for (name, caption), published in zip(STATISTICS.items(), OBSERVED[k], strict=True):
            others = (getattr(each, name) for each in real[k : k + 1])
            rows.append(
                _row(f"{label}: {caption}", published, getattr(found[k], name), max(1, abs(published) / 2), *others)
            )
    document.compare("Pace Table 2: two components", columns, rows)
    for each, label in zip(real, OBJECTS, strict=False):
        document.say(
            f"The real sample ({each.model.stars.n_members} members), {label}: ln B = {each.ln_bayes:.2f} ± "
            f"{each.ln_bayes_err:.2f}, {each.verdict}."
        )


def _pair(document: Document, stars: Catalog, found: list[Detection]) -> None:
    centres = [(planted.x_pc, planted.y_pc) for planted in PACE_OBJECTS]
    pair, rows, natures = detect_pair(stars, centres, as_published=True), [], []
    for k, label in enumerate(("cold", "offset")):
        for name, published in zip(list(PARAMETER_CAPTIONS)[2:7], THREE_COMPONENTS[k], strict=True):
            low, value, high = pair.interval(name, k)
            rows.append(_row(f"{label}: {PARAMETER_CAPTIONS[name]}", published, value, high - low))
        rows.append(_row(f"{label}: f_local", PACE_OBJECTS[k].local_fraction, pair.f_local(k), 0.2))
        nature = describe_object(pair, k)
        natures += [
            _row(f"{label}: {name}", values[k], getattr(nature, name), values[k] / 2) for name, values in NATURE.items()
        ]
    document.compare("Pace Table 2: three components", ("simulated",), rows)
    maps, extent = kinematic_maps(stars, window_arcmin=8, as_published=True), Extent.of(stars)
    document.figure(
        "Figs 1 and 5: the three populations, and their posteriors",
        plots.velocity_histogram(pair),
        plots.marginals(pair),
    )
    document.figure(
        "Fig. 2: local kinematics in an 8′ window",
        *(plots.kinematic_map(maps, name) for name in ("sigma_kms", "v_kms", "count")),
    )
    document.figure(
        "The centre's posterior under Cuts 1 and 2", *(plots.centre_posterior(each, extent) for each in found)
    )
    motions = {
        "one population": ("5.3 ± 8.5, -2.8 ± 4.5", fit_perspective(stars, as_published=True)),
        "down-weighted": ("-0.84 ± 0.79, -1.85 ± 1.74", fit_perspective(pair, "weight")),
        "removed": ("-0.67 ± 0.60, -2.03 ± 1.81", fit_perspective(pair, "remove")),
    }
    rows_ = [
        (name, published, motion.summary()[1][1], f"{motion.rotation_kms:.1f}")
        for name, (published, motion) in motions.items()
    ]
    document.table(
        "Section 3.3: proper motion (mas/yr). The simulated galaxy has none",
        ("", "published", "simulated", "as rotation (km/s)"),
        rows_,
    )
    document.compare("Pace section 4: what the objects would be", ("simulated",), natures)
    document.figure("Section 4: Jacobi radii", *(plots.jacobi_radius(describe_object(pair, k)) for k in range(2)))


def _campaigns(document: Document, stars: Catalog, n_mocks: int) -> None:
    rows, charts = [], []
    for k, label in enumerate(OBJECTS):
        done = [
            calibrate(stars, k + 1, kind, n_mocks, as_published=True, on_progress=document.on_progress)
            for kind in KINDS
        ]
        for mocks in done:
            for (name, caption), published in zip(STATISTICS.items(), LEVELS[mocks.kind][k], strict=True):
                allowed = max(0.2, abs(published) / 2)
                rows.append(
                    _row(
                        f"{mocks.kind}, Cut {k + 1}: {caption}",
                        published,
                        mocks.threshold(name),
                        allowed,
                        mocks.confidence_text(name),
                    )
                )
        charts += [
            plots.mock_histogram(f"{stars.label}, {label}", done, name, done[0].observed[name])
            for name in ("d_kl", "dic", "ln_bayes")
        ]
    document.compare(
        f"Pace Table 3: 95% levels of {n_mocks:,} mocks each", ("simulated", "confidence of its planted object"), rows
    )
    document.figure("Figs 3 and 4: the mocks", *charts)


def _both_nulls(document: Document, samples: list[Catalog]) -> None:
    observed, planted_rows = [], []
    for stars in samples:
        for cut, (label, planted) in enumerate(zip(OBJECTS, PACE_OBJECTS, strict=True), 1):
            ln_bayes = [detect(stars, cut, as_published=is_papers).ln_bayes for is_papers in (True, False)]
            observed.append((stars.label, f"Cut {cut}", *(f"{value:z.2f}" for value in ln_bayes)))
            trials = [injection_test(stars, planted, cut, 50, as_published=is_papers) for is_papers in (True, False)]
            cells = (f"{each.is_found.mean():.0%} ({np.median(each.statistics['ln_bayes']):.1f})" for each in trials)
            planted_rows.append((stars.label, label, *cells))
    document.table("ln B against each null", ("stars", "priors", *NULLS), observed)
    document.table(
        "Figs 3 and 4: each object planted 50 times; the share found (ln B > 2.5), and the median ln B",
        ("at the positions of", "object", *NULLS),
        planted_rows,
    )


def write(document: Document, real_stars: Catalog | None, n_mocks: int) -> None:
    """Add this paper's section. `n_mocks` is the size of each of Table 3's campaigns, which 0 leaves out."""
    document.heading(PACE, 2)
    document.say(
        "The paper's 212 stars are not public, so this is injection and recovery, not a reproduction: its two "
        "objects are planted among 212 simulated stars. These follow the light, whereas the paper's targets did not, "
        "so the objects hold other numbers of stars. The tables follow the paper's null, one Gaussian for the "
        "whole galaxy (as_published), unless they name our default, a realistic galaxy. "
        + ("The real sample is a newer catalogue's." if real_stars else "No real Ursa Minor catalogue was at hand.")
    )
    stars = replace(simulate("ursa_minor", 1, n_stars=212, foreground_fraction=0, unbound_fraction=0), p_member=None)
    found = [detect(stars, cut, as_published=True) for cut in (1, 2)]
    _detections(document, found, [detect(real_stars, cut, as_published=True) for cut in (1, 2)] if real_stars else [])
    _both_nulls(document, [stars, real_stars] if real_stars else [stars])
    _pair(document, stars, found)
    if n_mocks:
        _campaigns(document, stars, n_mocks)
    else:
        document.say("Table 3 needs mock campaigns: add --mocks 1000.")
