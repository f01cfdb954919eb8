"""The two populations that a snapshot's choices stand for."""

from dsph_explorer.state.rules import ControlRule


def control_rules() -> dict[str, ControlRule]:
    """By setting."""
    return {}
