"""The settings file: one JSON document with the choices, the stars themselves, and what made the results.

It names no path, so it opens anywhere, and opening one can never make a server read a file.
"""

import hashlib
import json
import math
import platform
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from importlib.metadata import version
from typing import Any

import numpy as np

from dsph_explorer import __version__
from dsph_explorer.data.catalog import Catalog, Provenance
from dsph_explorer.data.galaxy import Galaxy
from dsph_explorer.data.spectra import Spectra
from dsph_explorer.errors import InputError

FORMAT, FORMAT_VERSION = "dsph_explorer settings", 2
PACKAGES = ("numpy", "scipy", "numba", "astropy", "nautilus-sampler")
_TEXT_FIELDS = ("source", "citation", "metallicity_kind")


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
    """Strict JSON in ASCII, which survives any pipe."""
    return json.dumps(plain(value), indent=2) + "\n"


@dataclass(frozen=True, eq=False)
class Saved:
    """What a settings file holds.

    Attributes
    ----------
    settings : mapping
        Values by name, as JSON gives them.
    stars : Catalog
    jobs : sequence of str
        The long jobs whose results belong to these settings.
    other_stars : mapping of str to Catalog
        The other catalogues that were loaded, by source.
    """

    settings: Mapping[str, Any]
    stars: Catalog
    jobs: Sequence[str] = ()
    other_stars: Mapping[str, Catalog] = field(default_factory=dict)


def _encode_stars(stars: Catalog) -> dict[str, Any]:
    from dsph_explorer.data.reading.values import as_cells

    arrays = {f.name: values for f in fields(stars) if isinstance(values := getattr(stars, f.name), np.ndarray)}
    encoded = {name: getattr(stars, name) for name in (*_TEXT_FIELDS, "notes", "is_simulated")}
    if stars.provenance:
        original = {
            column.info.name: {"unit": column.unit and str(column.unit), "cells": as_cells(column)}
            for column in stars.provenance.original.itercols()
        }
        encoded["provenance"] = {
            "columns": stars.provenance.columns,
            "dropped": stars.provenance.dropped,
            "original": original,
        }
    if stars.spectra is not None:
        encoded["spectra"] = asdict(stars.spectra)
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
    if spectra := encoded.get("spectra"):
        arrays["spectra"] = Spectra(**spectra)
    described = encoded["galaxy"] | {"estimated": tuple(encoded["galaxy"]["estimated"])}
    galaxy = Galaxy(**described | {name: str(described[name]) for name in ("key", "name", "sources")})
    about: dict[str, Any] = {name: str(encoded[name]) for name in _TEXT_FIELDS if name in encoded}
    return Catalog(
        galaxy=galaxy,
        notes=tuple(map(str, encoded["notes"])),
        is_simulated=bool(encoded["is_simulated"]),
        **about,
        **arrays,
    )


def _checksum(document: Mapping[str, Any]) -> str:
    """Of all that a file says of its stars. It is taken from the JSON, so it holds when `Catalog` gains a field."""
    return hashlib.sha256(json.dumps([document["stars"], document["other_stars"]], sort_keys=True).encode()).hexdigest()


def _from_version_1(document: dict[str, Any]) -> dict[str, Any]:
    """Version 1 had one catalogue and no spectra, and its checksum covered only four columns.

    What was then the only way, or the default, is named as a choice, so that the file gives what it gave.
    """
    columns = [document["stars"]["columns"][name] for name in ("ra_deg", "dec_deg", "v_kms", "v_err_kms")]
    is_intact = hashlib.sha256(np.array(columns, dtype="<f8").tobytes()).hexdigest() == document["data_sha256"]
    settings = {"search_null": "paper"} | document["settings"]
    if settings.get("pinned") is not None:
        settings["pinned"] = list(({"method": "caustic"} | dict(settings["pinned"])).items())
    document = document | {"settings": settings, "other_stars": {}}
    return document | {"data_sha256": _checksum(document) if is_intact else ""}


def encode(saved: Saved) -> bytes:
    """The content of a settings file."""
    stars = plain(
        {
            "stars": _encode_stars(saved.stars),
            "other_stars": {source: _encode_stars(each) for source, each in saved.other_stars.items()},
        }
    )
    head = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "packages": {"dsph_explorer": __version__, "python": platform.python_version()}
        | {name: version(name) for name in PACKAGES},
        "seeds": {"simulation": saved.settings["seed"], "samplers": saved.settings["sampler_seed"]},
        "data_sha256": _checksum(stars),
        "settings": saved.settings,
        "jobs": saved.jobs,
    }
    # The stars go on one last line, which leaves the settings easy to read and edit.
    last_line = json.dumps(stars, ensure_ascii=False)[1:-1]
    return (to_json(head).removesuffix("\n}\n") + f",\n  {last_line}\n}}\n").encode()


def decode(content: bytes) -> Saved:
    """A settings file of this or an earlier version.

    Raises
    ------
    InputError
        If it is damaged, its stars were edited, or it is from a later release.
    """
    try:
        document = json.loads(content)
        if document["format"] != FORMAT:
            raise ValueError("it is some other JSON file")
        if document["version"] > FORMAT_VERSION:
            raise InputError(
                f"These settings have format version {document['version']}. Upgrade dsph_explorer to open them."
            )
        if document["version"] == 1:
            document = _from_version_1(document)
        if _checksum(document) != document["data_sha256"]:
            raise InputError("The stars in this settings file do not match its checksum: it was edited or damaged.")
        others = {str(source): _decode_stars(each) for source, each in document["other_stars"].items()}
        jobs = list(map(str, document["jobs"]))
        return Saved(dict(document["settings"]), _decode_stars(document["stars"]), jobs, others)
    except InputError:
        raise
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError, OverflowError) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:120]
        raise InputError(f"This is not a dsph_explorer settings file, or it is damaged: {reason}.") from None
