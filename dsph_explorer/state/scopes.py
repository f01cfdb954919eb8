"""Keeps each choice with what it is about: a galaxy, one seed of it, or its very stars."""

from collections.abc import Mapping
from typing import Any

from dsph_explorer.identity import digest
from dsph_explorer.state import sources
from dsph_explorer.state.settings import Declared, Scope
from dsph_explorer.state.settings.general import PutAside

# In this order, since a galaxy's choices decide which stars it draws.
NESTED_SCOPES = (Scope.GALAXY, Scope.SEED, Scope.STARS)
# Parts a source from the draw of it, in a subject.
DRAW = "#"


def subject(scope: Scope, values: Mapping[str, Any], declared: Declared) -> str:
    """The name of what a choice of this scope is about, given the other choices."""
    source = values["source"]
    if scope is Scope.GALAXY or not sources.is_simulated(source):
        return source
    if scope is Scope.SEED:
        return f"{source}{DRAW}{values['seed']}"
    drawn = {name: values[name] for name, each in declared.items() if each.redraws and values[name] != each.default}
    return f"{source}{DRAW}{digest(drawn)[:8]}"


def apply(old: Mapping[str, Any], changes: Mapping[str, Any], declared: Declared) -> dict[str, Any]:
    """The values after `changes`, which have been checked.

    Choices whose subject goes away are put aside, and those of a subject that returns come back.
    """
    values = {**old, **changes}
    # A caller who gives the put-aside choices, as an address or a file does, gives them all.
    put_aside, is_given = list(values["put_aside"]), "put_aside" in changes
    for scope in NESTED_SCOPES:
        before, after = subject(scope, old, declared), subject(scope, values, declared)
        if before == after:
            continue
        defaults = {name: each.default for name, each in declared.items() if each.scope is scope}
        returning = [row for row in put_aside if row.subject == after and row.name in defaults]
        put_aside = [row for row in put_aside if row not in returning]
        if not is_given:
            put_aside += [PutAside(before, name, old[name]) for name in defaults if old[name] != defaults[name]]
        values |= defaults | {row.name: row.value for row in returning} | dict(changes)
    is_same_galaxy = values["source"] == old["source"]
    for name, value in changes.items():
        if value != old[name] and (is_same_galaxy or declared[name].scope is Scope.SESSION):
            released = (declared[each] for each in declared[name].releases)
            values |= {each.name: each.default for each in released if each.name not in changes}
    return values | {"put_aside": tuple(put_aside)}
