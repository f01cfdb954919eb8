"""The settings file: one JSON document with the choices, the stars themselves, and what made the results.

It names no path, so it opens anywhere, and opening one can never make a server read a file.
"""

import hashlib
import json
import math
import platform
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from importlib.metadata import version
from typing import Any

import numpy as np

from dsph_explorer import __version__
from dsph_explorer.data.catalog import Catalog, Provenance
from dsph_explorer.data.galaxy import Galaxy
from dsph_explorer.errors import InputError

FORMAT, FORMAT_VERSION = "dsph_explorer settings", 1
PACKAGES = ("numpy", "scipy", "numba", "astropy", "nautilus-sampler")
_TEXT_FIELDS = ("source", "citation")


def plain(value: Any) -> Any:
    """`value` in the types of strict JSON, in which a number that is not finite becomes null."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def to_json(value: Any) -> str:
    return json.dumps(plain(value), indent=2, ensure_ascii=False) + "\n"


@dataclass(frozen=True, eq=False)
class Saved:
    settings: Mapping[str, Any]
    stars: Catalog
    # The long jobs whose results belong to these settings.
    jobs: Sequence[str] = ()


def _encode_stars(stars: Catalog) -> dict[str, Any]:
    from dsph_explorer.data.reading.values import as_text

    arrays = {f.name: values for f in fields(stars) if isinstance(values := getattr(stars, f.name), np.ndarray)}
    encoded = {name: getattr(stars, name) for name in (*_TEXT_FIELDS, "notes", "is_simulated")}
    if stars.provenance:
        original = {
            column.info.name: {"unit": column.unit and str(column.unit), "cells": as_text(column)}
            for column in stars.provenance.original.itercols()
        }
        encoded["provenance"] = {
            "columns": stars.provenance.columns,
            "dropped": stars.provenance.dropped,
            "original": original,
        }
    return encoded | {"galaxy": asdict(stars.galaxy), "columns": arrays}


def _decode_stars(encoded: Mapping[str, Any]) -> Catalog:
    from astropy.table import Column, Table

    kinds = {"ids": str, "n_spectra": np.intp, "is_likely_binary": bool}
    arrays: dict[str, Any] = {
        name: np.array(values, dtype=kinds.get(name, float)) for name, values in encoded["columns"].items()
    }
    if len({values.shape for values in arrays.values()}) > 1:
        raise ValueError("its columns differ in length")
    if kept := encoded.get("provenance"):
        original = Table(
            [Column(np.array(c["cells"], dtype=object), name, unit=c["unit"]) for name, c in kept["original"].items()]
        )
        if len(original) != len(arrays["ids"]):
            raise ValueError("its columns differ in length")
        arrays["provenance"] = Provenance(original, dict(kept["columns"]), tuple(map(tuple, kept["dropped"])))
    described = encoded["galaxy"] | {"estimated": tuple(encoded["galaxy"]["estimated"])}
    galaxy = Galaxy(**described | {name: str(described[name]) for name in ("key", "name", "sources")})
    about: dict[str, Any] = {name: str(encoded[name]) for name in _TEXT_FIELDS}
    return Catalog(
        galaxy=galaxy,
        notes=tuple(map(str, encoded["notes"])),
        is_simulated=bool(encoded["is_simulated"]),
        **about,
        **arrays,
    )


def encode(saved: Saved) -> bytes:
    head = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "packages": {"dsph_explorer": __version__, "python": platform.python_version()}
        | {name: version(name) for name in PACKAGES},
        "seeds": {"simulation": saved.settings["seed"], "samplers": saved.settings["sampler_seed"]},
        "data_sha256": saved.stars.digest,
        "settings": saved.settings,
        "jobs": saved.jobs,
    }
    # The stars go on one last line, which leaves the settings easy to read and edit.
    stars = json.dumps(plain(_encode_stars(saved.stars)), ensure_ascii=False)
    return (to_json(head).removesuffix("\n}\n") + f',\n  "stars": {stars}\n}}\n').encode()


def decode(content: bytes) -> Saved:
    try:
        document = json.loads(content)
        if document["format"] != FORMAT:
            raise ValueError("it is some other JSON file")
        if document["version"] > FORMAT_VERSION:
            raise InputError(
                f"These settings have format version {document['version']}. Upgrade dsph_explorer to open them."
            )
        stars = _decode_stars(document["stars"])
        columns = np.stack([stars.ra_deg, stars.dec_deg, stars.v_kms, stars.v_err_kms])
        if document["data_sha256"] not in (stars.digest, hashlib.sha256(columns.astype("<f8").tobytes()).hexdigest()):
            raise InputError("The stars in this settings file do not match its checksum: it was edited or damaged.")
        return Saved(dict(document["settings"]), stars, list(map(str, document["jobs"])))
    except InputError:
        raise
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError, OverflowError) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:120]
        raise InputError(f"This is not a dsph_explorer settings file, or it is damaged: {reason}.") from None
