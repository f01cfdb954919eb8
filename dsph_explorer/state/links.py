"""Settings as the query of a URL, so that a link restores them."""

import json
from collections.abc import Mapping
from urllib.parse import urlencode

from dsph_explorer.errors import InputError
from dsph_explorer.state.explorer import Explorer

# Servers refuse much longer addresses.
LONGEST_QUERY = 6000


def to_query(explorer: Explorer) -> str:
    texts = {
        name: value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))
        for name, value in explorer.choices.items()
    }
    if len(query := urlencode(texts, safe=":,[]")) > LONGEST_QUERY:
        raise InputError("Too many stars are excluded for the address to hold. Use Download to keep these settings.")
    return f"?{query}" if query else ""


def apply_query(explorer: Explorer, query: Mapping[str, str]) -> None:
    """Takes every setting that is sound, then names the rest. Names that are no setting belong to the server."""
    settings, damaged = {}, []
    for name, text in query.items():
        if setting := explorer.declared.get(name):
            try:
                settings[name] = setting.checked(name, text if isinstance(setting.default, str) else json.loads(text))
            except (ValueError, RecursionError):
                damaged.append(f"{name} cannot be {text[:40]!r}")
    explorer.update(**settings)
    if damaged:
        raise InputError(f"Part of the address is damaged, and was ignored: {'; '.join(damaged)}.")
