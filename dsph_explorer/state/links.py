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
        raise InputError(
            "Too many stars are excluded for the address to hold. Use Download to keep these settings."
        )
    return f"?{query}" if query else ""


def apply_query(explorer: Explorer, query: Mapping[str, str]) -> None:
    """Names that are no setting belong to the server, and are ignored."""
    settings = {}
    for name, text in query.items():
        if name in explorer.declared:
            try:
                settings[name] = (
                    text if isinstance(explorer.declared[name].default, str) else json.loads(text)
                )
            except (ValueError, RecursionError):
                raise InputError(f"The address is damaged: {name} cannot be {text[:40]!r}.") from None
    explorer.update(**settings)
