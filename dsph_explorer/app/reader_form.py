"""The form on the Data page: upload tables or saved settings, say what their columns are, or download a catalogue."""

import copy
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from dsph_explorer.app.transfers import Files
from dsph_explorer.app.wire import Parts
from dsph_explorer.data.catalog import Catalog
from dsph_explorer.data.download import fetch
from dsph_explorer.data.galaxy import DWARFS, GALAXIES
from dsph_explorer.data.reading.columns import ROLES, choose_columns
from dsph_explorer.data.reading.options import ReadOptions
from dsph_explorer.data.reading.reader import build_catalog
from dsph_explorer.data.reading.repeats import MERGE_RULES
from dsph_explorer.data.reading.tables import RawTable, Upload, load_table
from dsph_explorer.data.reading.values import as_text
from dsph_explorer.errors import InputError
from dsph_explorer.state.controls import typed_numbers
from dsph_explorer.state.explorer import Explorer

NONE = "(none)"
TEXTS = {"name": "Name", "sources": "Source of your figures"}
NUMBERS = {
    "distance_kpc": "Distance (kpc)",
    "half_light_arcmin": "Half-light radius (′)",
    "luminosity_lsun": "Luminosity (L☉)",
    "centre_deg": "Centre: RA Dec (°)",
    "ellipticity": "Ellipticity",
    "position_angle_deg": "Position angle (°)",
    "error_floor_kms": "Error floor (km/s)",
    "proper_motion_masyr": "Remove μα μδ (mas/yr)",
}
PAIRS = ("centre_deg", "proper_motion_masyr")
UNITS = {
    "v": ("Velocity unit", ["km/s", "m/s"]),
    "ra": ("RA unit", ["deg", "hourangle"]),
    "east": ("Offset unit", ["arcmin", "arcsec", "deg", "pc", "kpc"]),
}
SAME_UNIT = {"v": "v_err", "east": "north"}
LABELS = {
    "published": "Published catalogue",
    "vizier": "Or any table's number",
    "galaxy": "Galaxy",
    "merge": "Repeat spectra",
    **TEXTS,
    **NUMBERS,
    **{f"column {role}": title for role, title in ROLES.items()},
    **{f"unit {role}": title for role, (title, _) in UNITS.items()},
}
# These say where to get a table. Every other field is about one table, and is cleared for the next.
ABOUT_FETCHING = ("published", "vizier")
BLANK = dict.fromkeys(LABELS, "") | {"published": next(iter(GALAXIES)), "merge": next(iter(MERGE_RULES))}
MOST_NAMED = 5

Options = list[tuple[str, str]]


def _column_options(raw: RawTable | None) -> Options:
    """Each column with its first value, by which a file with no header can be told."""
    names = raw.table.colnames if raw else []
    return [(NONE, NONE), *((name, f"{name}: {as_text(raw.table[name][:1])[0][:16]}") for name in names if raw)]


def _load(explorer: Explorer, stars: Catalog, source: str | None = None) -> None:
    if lost := explorer.load(stars, source):
        named = ", ".join(lost[:MOST_NAMED]) + ", …" * (len(lost) > MOST_NAMED)
        raise InputError(f"The table was read, but {len(lost)} of the stars that you excluded are not in it: {named}.")


class ReaderForm:
    """What the form holds, and what its buttons do. Only uploaded bytes are ever read: no field takes a path."""

    READ, FETCH = BUTTONS = ("Read with these choices", "Fetch from VizieR")

    def __init__(self) -> None:
        self._values = dict(BLANK)
        # The fields that were filled since a table was last read. They are meant for the next one too.
        self._unread: frozenset[str] = frozenset()
        self._upload: Upload | None = None
        self._raw: RawTable | None = None
        dwarfs = sorted(((key, galaxy.name) for key, galaxy in DWARFS.items()), key=lambda pair: pair[1])
        self._menus: dict[str, Options] = {
            "published": [(key, galaxy.name) for key, galaxy in GALAXIES.items()],
            "galaxy": [("", "Recognise it"), *dwarfs],
            "merge": list(MERGE_RULES.items()),
            **{f"column {role}": _column_options(None) for role in ROLES},
            **{f"unit {r}": [("", "As the file says"), *((u, u) for u in units)] for r, (_, units) in UNITS.items()},
        }

    def copy(self) -> "ReaderForm":
        """An independent form. Its containers are shared, since they are replaced and never changed."""
        return copy.copy(self)

    def sections(self) -> list[dict[str, Any]]:
        """The form's layout, for the browser."""

        def fields(*names: str) -> list[dict[str, Any]]:
            hints = {name: "J/AJ/137/3100" if name == "vizier" else "optional" for name in names}
            return [
                {"name": n, "kind": "field", "label": LABELS[n], "is_menu": n in self._menus, "placeholder": hints[n]}
                for n in names
            ]

        def button(label: str) -> dict[str, Any]:
            return {"name": label, "kind": "buttons", "buttons": [{"label": label, "is_main": label == self.READ}]}

        upload = {"name": "upload", "kind": "upload", "label": "Choose tables, or saved settings…"}
        of_columns = [name for name in LABELS if name.startswith(("column ", "unit "))]
        sections = {
            "Your own stars (a CDS table with its ReadMe)": [upload],
            "From VizieR": [*fields(*ABOUT_FETCHING), button(self.FETCH)],
            "About your table": [*fields("galaxy", *TEXTS, *NUMBERS, "merge"), button(self.READ)],
            "Its columns": fields(*of_columns),
        }
        return [{"heading": heading, "is_folded": False, "controls": each} for heading, each in sections.items()]

    def parts(self) -> Parts:
        """What each field holds. Those about columns appear once there is a table."""
        shown = [name for name in LABELS if self._raw or not name.startswith(("column ", "unit "))]
        fields = {f"control/{name}": {"text": self._values[name], "options": self._menus.get(name)} for name in shown}
        return fields | {f"control/{name}": {} for name in ("upload", *self.BUTTONS)}

    def fill(self, name: str, text: str) -> None:
        """Take what the user typed or chose."""
        self._values, self._unread = self._values | {name: text}, self._unread | {name}

    def button_for(self, name: str) -> str | None:
        """The button that Enter presses in this box."""
        return self.FETCH if name == "vizier" else self.READ if self._raw else None

    def fetch(self, label: str) -> Callable[[Explorer], None]:
        """Download the chosen table, and give the function that loads it."""
        key = self._values["published"]
        return partial(_load, stars=fetch(key), source=f"real:{key}")

    def open(self, files: Files, explorer: Explorer) -> None:
        """Read uploaded files into the explorer.

        Raises
        ------
        InputError
            Naming each file that could not be read. The others have then been loaded.
        """
        uploads = [Upload(*file) for file in files]
        readme = next((upload for upload in uploads if upload.name.lower().startswith("readme")), None)
        tables = [upload for upload in uploads if upload is not readme]
        if not tables and self._upload:  # the ReadMe that the last table lacked
            self._take(load_table(self._upload, readme))
            return self.read(explorer)
        self._open_each(tables or uploads, readme, explorer)

    def _open_each(self, uploads: Sequence[Upload], readme: Upload | None, explorer: Explorer) -> None:
        failures = []
        for upload in uploads:
            try:
                if upload.name.lower().endswith((".json", ".zip")):
                    explorer.restore(upload.content)
                    continue
                # One name or distance cannot be meant for several tables.
                self._start_afresh(keep=self._unread if len(uploads) == 1 else frozenset())
                self._upload = upload
                self._take(load_table(upload, readme))
                self.read(explorer)
            except InputError as error:
                failures.append(
                    str(error) if len(uploads) == 1 or upload.name in str(error) else f"{upload.name}: {error}"
                )
        if failures:
            count = f"{len(uploads) - len(failures)} of {len(uploads)} files were read. " * (len(uploads) > 1)
            raise InputError(count + " ".join(failures[:MOST_NAMED]) + " …" * (len(failures) > MOST_NAMED))

    def _start_afresh(self, keep: frozenset[str]) -> None:
        self._values = BLANK | {name: self._values[name] for name in (*ABOUT_FETCHING, *keep)}
        self._upload = self._raw = None

    def _take(self, raw: RawTable) -> None:
        self._raw, self._recognised = raw, choose_columns(raw.table, {})[0]
        self._menus = self._menus | dict.fromkeys((f"column {role}" for role in ROLES), _column_options(raw))
        self._values = self._values | {f"column {role}": self._recognised.get(role, NONE) for role in ROLES}

    def _options(self) -> ReadOptions:
        values = self._values
        said: dict[str, Any] = {name: values[name].strip() or None for name in TEXTS}
        for name, title in NUMBERS.items():
            if numbers := typed_numbers(values[name]):
                if len(numbers) != 1 + (name in PAIRS):
                    raise InputError(f"{title} takes {'two numbers' if name in PAIRS else 'one number'}.")
                said[name] = numbers if name in PAIRS else numbers[0]
        chosen = {role: None if values[f"column {role}"] == NONE else values[f"column {role}"] for role in ROLES}
        # Only the user's changes are passed on, so that the reader still explains its own choices.
        columns = {role: name for role, name in chosen.items() if name != self._recognised.get(role)}
        units = {
            each: values[f"unit {role}"]
            for role in UNITS
            if values[f"unit {role}"]
            for each in (role, SAME_UNIT.get(role, role))
        }
        return ReadOptions(values["galaxy"] or None, merge=values["merge"], columns=columns, units=units, **said)

    def read(self, explorer: Explorer) -> None:
        """Read the last table again, with what the form says of it."""
        if self._raw is None:
            raise InputError("Choose a table first.")
        self._unread = frozenset()
        _load(explorer, build_catalog(self._raw, self._options()))
