"""The controls of simulated stars, which several pages share."""

from dsph_explorer.state import sources
from dsph_explorer.state.snapshot import Snapshot
from dsph_explorer.views.base import Control, Section

# The settings that change a simulated stand-in. A mystery galaxy follows from its seed alone.
STAND_IN_CONTROLS = (
    "simulated_stars",
    "foreground_fraction",
    "unbound_fraction",
    "simulated_sigma_kms",
    "simulated_halo",
    "simulated_binary_fraction",
    "simulated_epochs",
    "simulated_gradient_kms_kpc",
    "simulated_proper_motions",
    "two_populations",
    "metallicity_gradient",
)


def simulation_section(*names: str, is_folded: bool = True) -> Section:
    """A sidebar section with these of `STAND_IN_CONTROLS`, or with all, and then the seed and Reveal."""
    return Section("Simulated galaxy", [*(names or STAND_IN_CONTROLS), "seed", "reveal"], is_folded)


def simulation_applies(snapshot: Snapshot) -> dict[Control, bool]:
    """Which of the simulation's controls mean something for the snapshot's source, for `Page.applies`."""
    is_drawn = sources.is_simulated(snapshot.source) and snapshot.source not in snapshot.catalogs
    is_mystery = is_drawn and snapshot.source == sources.MYSTERY
    return {
        **dict.fromkeys(STAND_IN_CONTROLS, is_drawn and not is_mystery),
        "paper_objects": is_drawn and snapshot.source == "sim:ursa_minor",
        "seed": is_drawn,
        "reveal": is_drawn or (sources.is_at_hand(snapshot) and snapshot.stars.truth is not None),
    }
