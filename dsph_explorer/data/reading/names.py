"""The names that astronomers give their columns, and the units that those names carry."""

import re
from functools import lru_cache

# Each role's names in order of preference, in lower case and without punctuation.
_NAMES = {
    "id": "id starid star name starname target targetid object objectid objid objname objectname targetname apogeeid "
    "sourceid gaia gaiaid gaiadr3 gaiaedr3 gaiasourceid designation identifier sdss",
    "ra": "ra raj2000 raicrs ra2000 rightascension alpha alphaj2000 alpha2000 targetra rah rahr",
    "dec": "dec de dej2000 decj2000 deicrs decicrs dec2000 de2000 decl declination delta deltaj2000 delta2000 "
    "targetdec ded decd",
    "v": "vhelio vhel vhelioavg hrv hv rvhelio rvhel heliorv heliocentricvelocity vlos vlosmean rv rvel vrad "
    "radvel vel velocity vr vh v radialvelocity",
    "v_err": "verr everr ev dv sigv sigmav velerr velocityerror rverr erv err error uncertainty",
    "mjd": "mjd mjdobs obsmjd mjdmid hmjd bmjd hjd bjd bjdtdb jd jdobs juliandate modifiedjuliandate dateobs obsdate "
    "utdate date datetime timestamp night time epoch",
    "instrument": "instrument inst instr spectrograph",
    "member": "pmember pmem pmemb prob pdsph membershipprobability memprob member membership memb mem mmb mm ismember",
    "metallicity": "feh metallicity ewfeh fehcat catfeh feh2 feh1 mh metal sigmg mgindex ewcat catew sumew ew",
    "pm_ra": "pmra gaiapmra pmracosdec mura mualpha",
    "pm_dec": "pmdec pmde gaiapmdec mudec mudelta",
    "parallax": "parallax plx gaiaparallax",
    # The bluer bands come first, so that the next one in a table makes a colour.
    "magnitude": "magnitude vmag v0mag vmag0 magv gmag g0mag gmag0 g0 magg photgmeanmag rmag r0mag rmag0 r0 magr imag",
    "colour": "colour color vi vi0 gr gr0 gi gi0 bprp bprp0 bv bv0",
    "east": "east xi dra deltara x",
    "north": "north eta ddec dde deltadec y",
}
SPELLINGS = {role: tuple(names.split()) for role, names in _NAMES.items()}
_ROLE_OF = {spelling: role for role, spellings in SPELLINGS.items() for spelling in spellings}
_ERROR_FORMS = "e{} {}err {}error err{} error{} {}e {}unc {}uncertainty {}std {}sigma {}sig d{} sig{} sigma{}"
_UNITS = {
    "deg": "deg degs degree degrees °",
    "hourangle": "h hr hrs hour hours hourangle",
    "rad": "rad radian radians",
    "arcmin": "arcmin arcminutes",
    "arcsec": "arcsec arcseconds",
    "mas": "mas",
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
    r"(?<=.)(?:\s*[(\[](?P<bracketed>[^)\]]*)[)\]]|[\s_/,]+(?P<joined>k?m[_/ ]?s(?:\^?-?1)?|mas(?:[_/ ]?yr)?"
    r"|deg(?:rees)?|hours?|rad|arcmin|arcsec|k?pc|hms|dms)|(?P<fused>deg|kms))$",
    re.IGNORECASE,
)
# A journal's footnote mark, as in "MJD^a", and the commands of its TeX.
_TYPESETTING = re.compile(r"\^[a-z]\b|\\(?:mathrm|rm|text)")
# No name that we know is longer, and the pattern above is slow on a long run of spaces.
_LONGEST_NAME = 80


def squash(text: str) -> str:
    """Text in lower case, without spaces or punctuation."""
    return re.sub(r"[^a-z0-9%°]", "", _TYPESETTING.sub("", text).lower().replace("¹", "1"))


def unit_named(text: str) -> str | None:
    """The unit that `text` spells, as astropy writes it, or None."""
    return None if ":" in text else _UNIT_OF.get(squash(text))


@lru_cache(maxsize=4096)
def split_name(name: str) -> tuple[str, str | None]:
    """A column's squashed name, and the unit that it carries: "V_hel (km/s)" gives ("vhel", "km/s")."""
    name = " ".join(name.split())
    if name in ("V-R", "V-H"):  # colours, which would otherwise pass for the velocities v_r and v_h
        return "colour", "mag"
    if name.lower() in ("de-", "dec-"):
        return "decsign", None
    if re.fullmatch(r"[HBM]?JD ?[-−] ?24\d{5}(\.\d)?", name[:_LONGEST_NAME], re.IGNORECASE):
        return "jd", None
    match = _SUFFIX.search(name) if len(name) <= _LONGEST_NAME else None
    if match is None or squash(name) == "vrad" or squash(match[0]) in ("feh", "mh"):
        return squash(name), None
    return squash(name[: match.start()]), unit_named(match["bracketed"] or match["joined"] or match["fused"] or "")


def role_of(name: str) -> str | None:
    """The role that a column of this name usually has, or None."""
    return _ROLE_OF.get(split_name(name)[0])


def count_roles(names: list[str]) -> int:
    """How many different roles these names suggest, which tells a header from other text."""
    return len(set(map(role_of, names)) - {None})


def error_spellings(name: str) -> list[str]:
    """The squashed names that the error of column `name` may have, in order of preference."""
    stem = split_name(name)[0]
    spellings = [form.format(stem) for form in _ERROR_FORMS.split()]
    if match := re.fullmatch(r"(.+)([1-9xy])", stem):  # after a cross-match, v_1 goes with v_err_1
        spellings += [form.format(match[1]) + match[2] for form in _ERROR_FORMS.split()]
    return spellings


def listed(names: list[str], most: int = 12) -> str:
    """The first few names, shortened, for a message."""
    return ", ".join(name[:30] for name in names[:most]) + (", …" if len(names) > most else "")
