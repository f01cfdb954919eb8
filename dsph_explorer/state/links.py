"""Settings as the query of a URL, so that a link restores them."""

import json
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

from dsph_explorer.errors import InputError
from dsph_explorer.state.explorer import Explorer

# Servers refuse much longer addresses.
LONGEST_QUERY = 6000
# They change no picture, and would only lengthen the address.
NOT_IN_ADDRESS = ("pages_seen",)


def to_query(explorer: Explorer) -> str:
    """The part of an address, from its "?", that holds every choice that is not a default."""
    choices = explorer.choices
    choices["put_aside"] = [row for row in choices.get("put_aside", ()) if row.name not in NOT_IN_ADDRESS]
    texts = {
        name: value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))
        for name, value in choices.items()
        if name not in NOT_IN_ADDRESS and value != []
    }
    if len(query := urlencode(texts, safe=":,[]")) > LONGEST_QUERY:
        raise InputError("Too many stars are excluded for the address to hold. Use Download to keep these settings.")
    return f"?{query}" if query else ""


def apply_query(explorer: Explorer, query: Mapping[str, str], is_whole: bool = False) -> None:
    """Take every setting of an address that is sound, then name the rest.

    Parameters
    ----------
    explorer : Explorer
    query : mapping of str to str
        Names that are no setting belong to the server, and are ignored.
    is_whole : bool
        Whether the settings that it lacks go back to their defaults, as when the user presses Back.

    Raises
    ------
    InputError
        If a part was damaged. The rest has then been applied.
    """
    declared, damaged = explorer.declared, []
    settings: dict[str, Any] = {n: v for n, v in declared.defaults.items() if is_whole and n not in NOT_IN_ADDRESS}
    for name, text in query.items():
        if setting := declared.get(name):
            try:
                is_text = isinstance(setting.default, str) or text in (setting.options or ())
                settings[setting.name] = setting.checked(text if is_text else json.loads(text))
            except (ValueError, RecursionError):
                damaged.append(f"{name} cannot be {text[:40]!r}")
    try:
        explorer.update(**settings)
    except InputError as error:  # the one check that needs the other settings
        damaged.append(str(error).rstrip("."))
        explorer.update(**settings | {"excluded": ()})
    if damaged:
        raise InputError(f"Part of the address is damaged, and was ignored: {'; '.join(damaged)}.")
