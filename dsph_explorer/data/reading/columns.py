"""Which column holds what, judged by its name, and in which unit."""

import re
from collections.abc import Iterable, Mapping

from astropy.table import Table

from dsph_explorer.errors import InputError, choose

ROLES = {
    "id": "Star ID",
    "ra": "RA",
    "dec": "Dec",
    "v": "Velocity",
    "v_err": "Velocity error",
    "member": "Membership",
    "metallicity": "Metallicity",
    "metallicity_err": "Metallicity error",
    "pm_ra": "Proper motion in RA",
    "pm_ra_err": "Its error (RA)",
    "pm_dec": "Proper motion in Dec",
    "pm_dec_err": "Its error (Dec)",
    "east": "Offset east",
    "north": "Offset north",
}
# In order of preference, in lower case and without punctuation.
_NAMES = {
    "id": "id starid star name starname target targetid object objectid objid apogeeid sourceid gaia gaiaid "
    "gaiadr3 gaiaedr3 gaiasourceid designation identifier sdss",
    "ra": "ra raj2000 raicrs ra2000 rightascension alpha alphaj2000 alpha2000 targetra rah",
    "dec": "dec de dej2000 decj2000 deicrs decicrs dec2000 de2000 decl declination delta deltaj2000 delta2000 "
    "targetdec ded",
    "v": "vhelio vhel vhelioavg hrv hv rvhelio rvhel heliorv heliocentricvelocity vlos vlosmean rv rvel vrad "
    "radialvelocity radvel vel velocity vr vh v",
    "v_err": "verr everr ev dv sigv sigmav velerr velocityerror rverr erv err error uncertainty",
    "member": "pmember pmem pmemb prob pdsph membershipprobability memprob member membership memb mem mmb mm ismember",
    "metallicity": "feh metallicity feh2 feh1 mh sigmg",
    "pm_ra": "pmra gaiapmra pmracosdec mura mualpha",
    "pm_dec": "pmdec pmde gaiapmdec mudec mudelta",
    "east": "east xi dra deltara x",
    "north": "north eta ddec dde deltadec y",
}
_KNOWN = set(" ".join(_NAMES.values()).split())
_ERROR_FORMS = (
    "e{}",
    "{}err",
    "{}error",
    "err{}",
    "error{}",
    "{}e",
    "{}unc",
    "{}uncertainty",
    "d{}",
    "sig{}",
    "sigma{}",
)
_UNITS = {
    "deg": "deg degs degree degrees °",
    "hourangle": "h hr hrs hour hours hourangle",
    "rad": "rad radian radians",
    "arcmin": "arcmin arcminutes",
    "arcsec": "arcsec arcseconds",
    "pc": "pc",
    "kpc": "kpc",
    "km/s": "kms kms1 kmpers kmsec kps",
    "m/s": "ms ms1 mpers msec",
    "mas/yr": "masyr masyr1",
    "mag": "mag",
    "%": "% percent",
}
_UNIT_OF = {spelling: unit for unit, spellings in _UNITS.items() for spelling in spellings.split()}
# What follows a name: "v (km/s)", "v [km/s]", "v_kms", "v km/s", "RA_hms", "RAdeg".
_SUFFIX = re.compile(
    r"(?<=.)(?:\s*[(\[](?P<bracketed>[^)\]]*)[)\]]|[\s_/,]+(?P<joined>k?m[_/ ]?s(?:\^?-?1)?|mas[_/ ]?yr|deg(?:rees)?"
    r"|hours?|rad|arcmin|arcsec|k?pc|hms|dms)|(?P<fused>deg|kms))$",
    re.IGNORECASE,
)


def _squash(text: str) -> str:
    return re.sub(r"[^a-z0-9%°]", "", text.lower().replace("¹", "1"))


def unit_named(text: str) -> str | None:
    return None if ":" in text else _UNIT_OF.get(_squash(text))


def split_name(name: str) -> tuple[str, str | None]:
    """A column's name in lower case without punctuation, and the unit that it carries."""
    name = name.strip()
    match = _SUFFIX.search(name)
    if match is None or _squash(name) == "vrad" or _squash(match[0]) in ("feh", "mh"):
        return _squash(name), None
    return _squash(name[: match.start()]), unit_named(match["bracketed"] or match["joined"] or match["fused"] or "")


def _candidates(names: Iterable[str], spellings: Iterable[str]) -> list[str]:
    # Of "V" and "v" the first is a magnitude, and VizieR's computed "_RA" yields to the table's own.
    ordered = sorted(names, key=lambda name: (name.strip() == "V", name.startswith("_")))
    squashed = [(name, split_name(name)[0]) for name in ordered]
    return [name for spelling in spellings for name, own in squashed if own == spelling]


def recognised_roles(names: Iterable[str]) -> dict[str, str]:
    names = [name for name in names if split_name(name)[0] in _KNOWN]
    return {role: found[0] for role, spellings in _NAMES.items() if (found := _candidates(names, spellings.split()))}


def _error_of(name: str, names: list[str]) -> str | None:
    return next(iter(_candidates(names, (form.format(split_name(name)[0]) for form in _ERROR_FORMS))), None)


def choose_columns(table: Table, given: Mapping[str, str | int | None]) -> tuple[dict[str, str], list[str]]:
    """The column for each role that has one, and notes on close calls. A given None leaves a role empty."""
    names = [name for name in table.colnames if str(table[name].unit) != "mag" and split_name(name)[1] != "mag"]
    chosen = recognised_roles(names)
    for name in names:
        if table[name].meta.get("ucd") in ("ID_MAIN", "meta.id;meta.main"):
            chosen.setdefault("id", name)
    # A velocity that has its own error column beats a better-named one that has none.
    velocities = _candidates(names, _NAMES["v"].split())
    if paired := [name for name in velocities if _error_of(name, names)]:
        chosen["v"] = paired[0]
    for role, name in given.items():
        choose("column role", role, ROLES)
        if isinstance(name, int) and 0 <= name < len(table.colnames):
            name = table.colnames[name]
        if name is None:
            chosen.pop(role, None)
        elif name in table.colnames:
            chosen[role] = str(name)
        else:
            raise InputError(f"There is no column {name!r}. The table has: {listed(table.colnames)}.")
    for role in ("v", "metallicity", "pm_ra", "pm_dec"):
        if role in chosen and f"{role}_err" not in given and (error := _error_of(chosen[role], names)):
            chosen[f"{role}_err"] = error
    by_offsets = given.get("east") is not None or not {"ra", "dec"} <= chosen.keys()
    for role in ("ra", "dec") if by_offsets and {"east", "north"} <= chosen.keys() else ("east", "north"):
        chosen.pop(role, None)
    others = [name for name in velocities if name not in (chosen.get("v"), "V")]
    notes = [f"The velocity is column {chosen['v']}, not {listed(others)}."] if others and "v" not in given else []
    return {role: chosen[role] for role in ROLES if role in chosen}, notes


def listed(names: list[str], most: int = 12) -> str:
    return ", ".join(name[:30] for name in names[:most]) + (", …" if len(names) > most else "")
