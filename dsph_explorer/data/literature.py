"""What is published of the Milky Way's 68 dwarfs, from `dwarfs.txt`, and the names that they go by."""

import csv
import difflib
import json
import re
import unicodedata
from dataclasses import dataclass
from importlib.resources import files
from typing import NamedTuple

DATABASE = "Local Volume Database (Pace 2025, arXiv:2411.07424)"


class Measured(NamedTuple):
    """A figure with its 68% errors, or an upper limit.

    Attributes
    ----------
    value : float
        The estimate, or the limit.
    minus, plus : float
        Errors below and above, both positive; 0 where none is given.
    is_limit : bool
        Whether `value` is only an upper limit.
    """

    value: float
    minus: float = 0.0
    plus: float = 0.0
    is_limit: bool = False

    @property
    def error(self) -> float:
        """The mean of the two errors."""
        return (self.minus + self.plus) / 2


@dataclass(frozen=True)
class Literature:
    """One dwarf's published figures. A figure that nobody has measured is None.

    Attributes
    ----------
    key, name : str
        The key and the usual name.
    papers, feh_paper : str
        The papers behind the structure and the motions, and the one behind the metallicity.
    is_confirmed : bool
        False for a system that may yet prove to be a star cluster, or no system at all.
    ra_deg, dec_deg, distance_kpc, magnitude_v : Measured
        The centre, the distance from the Sun, and the absolute V magnitude.
    half_light_arcmin, king_core_arcmin, king_tidal_arcmin : Measured
        Sizes along the major axis.
    ellipticity, position_angle_deg : Measured
        1 − b/a, and the major axis east of north.
    v_sys_kms, sigma_kms : Measured
        The heliocentric systemic velocity, and the dispersion or its upper limit.
    pm_ra_masyr, pm_dec_masyr : Measured
        The systemic proper motion, μ_α cos δ and μ_δ.
    feh, feh_spread : Measured
        The mean spectroscopic [Fe/H] and its dispersion, in dex.
    log10_j : Measured
        log₁₀ J within 0.5°, in GeV² cm⁻⁵. Where the lower error passes 1 dex, it is the 95% limit.
    """

    key: str
    name: str
    is_confirmed: bool
    papers: str
    feh_paper: str
    ra_deg: Measured
    dec_deg: Measured
    distance_kpc: Measured
    half_light_arcmin: Measured
    magnitude_v: Measured
    ellipticity: Measured | None = None
    position_angle_deg: Measured | None = None
    king_core_arcmin: Measured | None = None
    king_tidal_arcmin: Measured | None = None
    v_sys_kms: Measured | None = None
    sigma_kms: Measured | None = None
    pm_ra_masyr: Measured | None = None
    pm_dec_masyr: Measured | None = None
    feh: Measured | None = None
    feh_spread: Measured | None = None
    log10_j: Measured | None = None


def _measured(cell: str) -> Measured:
    if cell.startswith("<"):
        return Measured(float(cell[1:]), is_limit=True)
    # Whole numbers stay ints: a galaxy's repr is in the checksum of release 0.1.0's checkpoints.
    value, *errors = map(json.loads, cell.split())
    return Measured(value, errors[0], errors[-1]) if errors else Measured(value)


def _read_literature() -> dict[str, Literature]:
    lines = files(__package__).joinpath("dwarfs.txt").read_text(encoding="utf-8").splitlines()
    found = {}
    for row in csv.DictReader((line for line in lines if not line.startswith("#")), delimiter="|"):
        key, name, confirmed, papers, feh_paper = map(row.pop, ("key", "name", "is_confirmed", "papers", "feh_paper"))
        figures = {column: _measured(cell) for column, cell in row.items() if cell}
        found[key] = Literature(key, name, confirmed == "yes", papers, feh_paper, **figures)
    return found


LITERATURE = _read_literature()

# Short forms in use, besides a one-word name's first three letters. Hydra and Hydrus share theirs.
_SHORT_FORMS = {
    "aquarius": "aqr",
    "canes_venatici": "cvn canven canesven",
    "coma_berenices": "com coma comber comaber cb cber",
    "crater": "crt",
    "fornax": "fnx",
    "hercules": "herc",
    "hydra": "hya",
    "hydrus": "hyi",
    "leo_minor": "lmi",
    "lmc": "largemagellaniccloud",
    "phoenix": "phe phx",
    "pisces": "psc",
    "sagittarius": "sgr",
    "sculptor": "scl",
    "sextans": "sxt sext",
    "smc": "smallmagellaniccloud",
    "ursa_major": "uma",
    "ursa_minor": "umi",
    "willman": "will w",
}
_ROMAN = {"1": "i", "2": "ii", "3": "iii", "4": "iv", "5": "v", "6": "vi"}
_FILLERS = {"the", "dwarf", "spheroidal", "galaxy", "dsph", "ufd"}
# No name is longer, and comparing long texts for a near miss is slow.
_LONGEST_NAME = 80


def _keys_by_spelling() -> dict[str, str]:
    spellings: dict[str, str] = {}
    for key in LITERATURE:
        stem, number = (key[:-2], key[-1]) if key[-1].isdigit() else (key, "1")
        stems = [stem.replace("_", ""), *_SHORT_FORMS.get(stem, "").split()]
        stems += [stem[:3]] if "_" not in stem and not stem.startswith("hyd") else []
        # "Hercules" needs no number, but "Leo" does, and "Tucana" and "Phoenix" are other galaxies than ours.
        needs_number = key[-1].isdigit() and (number != "1" or f"{stem}_2" in LITERATURE)
        endings = [number, _ROMAN[number]] + ([] if needs_number else [""])
        spellings |= {start + ending: key for start in stems for ending in endings}
    return spellings


_KEY_BY_SPELLING = _keys_by_spelling()


def _words(text: str) -> list[str]:
    plain = unicodedata.normalize("NFKD", text[:_LONGEST_NAME]).encode("ascii", "ignore").decode().lower()
    return [word for word in re.findall(r"[a-z]+|\d+", plain) if word not in _FILLERS]


def key_named(text: str) -> str | None:
    """The key of the dwarf that `text` names ("Grus II", "grus_2", "Gru 2", "Boötes I"), or None."""
    return _KEY_BY_SPELLING.get("".join(_words(text)))


def key_mentioned(text: str) -> str | None:
    """The key of the dwarf named within a longer text, such as "grus_2_simon2020.csv", or None."""
    words = _words(text)
    for start in range(len(words)):
        # The longest name wins, so that "carina_2" is not taken for Carina. None has more than four words.
        for end in range(min(start + 4, len(words)), start, -1):
            if key := _KEY_BY_SPELLING.get("".join(words[start:end])):
                return key
    return None


def names_like(text: str) -> list[str]:
    """The names of the dwarfs that `text` most resembles, best first, for a message."""
    close = difflib.get_close_matches("".join(_words(text)), _KEY_BY_SPELLING, n=12, cutoff=0.7)
    return list(dict.fromkeys(LITERATURE[_KEY_BY_SPELLING[spelling]].name for spelling in close))[:5]
