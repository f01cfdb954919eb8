"""How an area of the state says what its controls show."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from dsph_explorer.state.settings import Limits

if TYPE_CHECKING:
    from dsph_explorer.state.snapshot import Snapshot


@dataclass(frozen=True)
class ControlRule:
    """What a setting's control takes from the stars.

    Attributes
    ----------
    automatic : callable, optional
        The value in force while the setting is None.
    span : callable, optional
        The slider's ends, in place of the declared ones.
    """

    automatic: Callable[["Snapshot"], Any] | None = None
    span: Callable[["Snapshot"], Limits] | None = None
