"""The form on the Data page: upload tables or saved settings, say what their columns are, or download a catalogue."""

import copy
from collections.abc import Callable
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

from dsph_explorer.app.transfers import Files
from dsph_explorer.app.wire import Parts
from dsph_explorer.data import download
from dsph_explorer.data.catalog import Catalog
from dsph_explorer.data.galaxy import DWARFS
from dsph_explorer.data.reading.columns import ROLES, choose_columns
from dsph_explorer.data.reading.options import ReadOptions
from dsph_explorer.data.reading.raw import RawTable, Upload
from dsph_explorer.data.reading.reader import build_catalog
from dsph_explorer.data.reading.repeats import MERGE_RULES
from dsph_explorer.data.reading.tables import load_table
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
    "v": ("Velocity unit", {"km/s": "km/s", "m/s": "m/s"}),
    "ra": ("RA unit", {"deg": "degrees", "hourangle": "hours"}),
    "east": ("Offset unit", {unit: unit for unit in ("arcmin", "arcsec", "deg", "pc", "kpc")}),
    "mjd": ("Order of dates", {"dmy": "day first", "mdy": "month first"}),
}
SAME_UNIT = {"v": "v_err", "east": "north"}
LABELS = {
    "published": "Published catalogue",
    "vizier": "Or any table, by number",
    "table": "Table",
    "galaxy": "Galaxy",
    "merge": "Repeat spectra",
    **TEXTS,
    **NUMBERS,
    **{f"column {role}": title for role, title in ROLES.items()},
    **{f"unit {role}": title for role, (title, _) in UNITS.items()},
}
# These say where to get a table. Every other field is about one table, and is cleared for the next.
ABOUT_FETCHING = ("published", "vizier")
ABOUT_COLUMNS = [name for name in LABELS if name.startswith(("column ", "unit "))]
MENUS: dict[str, list[tuple[str, str]]] = {
    "published": [(key, DWARFS[key].name) for key in download.OFFERED],
    "table": [],
    "galaxy": [("", "Recognise it"), *sorted(((key, each.name) for key, each in DWARFS.items()), key=itemgetter(1))],
    "merge": list(MERGE_RULES.items()),
    **{f"column {role}": [] for role in ROLES},
    **{f"unit {role}": [("", "As the file says"), *units.items()] for role, (_, units) in UNITS.items()},
}
BLANK = dict.fromkeys(LABELS, "") | {name: MENUS[name][0][0] for name in ("published", "merge")}
MOST_NAMED = 5


class _Origin(NamedTuple):
    """Where the form's table came from."""

    upload: Upload
    readme: Upload | None = None
    vizier_number: str = ""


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
        self._origin: _Origin | None = None
        self._raw: RawTable | None = None
        # The columns that the user has chosen, and those that the reader takes given these.
        self._chosen: dict[str, str | None] = {}
        self._columns: dict[str, str] = {}
        self._menus = MENUS

    def copy(self) -> "ReaderForm":
        """An independent form. Its containers are shared, since they are replaced and never changed."""
        return copy.copy(self)

    def sections(self) -> list[dict[str, Any]]:
        """The form's layout, for the browser."""

        def fields(*names: str) -> list[dict[str, Any]]:
            hints = {name: "J/ApJ/808/108/table1" if name == "vizier" else "optional" for name in names}
            return [
                {"name": n, "kind": "field", "label": LABELS[n], "is_menu": n in MENUS, "placeholder": hints[n]}
                for n in names
            ]

        def button(label: str) -> dict[str, Any]:
            return {"name": label, "kind": "buttons", "buttons": [{"label": label, "is_main": label == self.READ}]}

        upload = {"name": "upload", "kind": "upload", "label": "Choose tables, or saved settings…"}
        sections = {
            "From your files (a CDS table with its ReadMe)": [upload],
            "From VizieR": [*fields(*ABOUT_FETCHING), button(self.FETCH)],
            "About your table": [*fields("table", "galaxy", *TEXTS, *NUMBERS, "merge"), button(self.READ)],
            "Its columns": fields(*ABOUT_COLUMNS),
        }
        return [{"heading": heading, "is_folded": False, "controls": each} for heading, each in sections.items()]

    def parts(self) -> Parts:
        """What each field holds. Those that choose within a table appear once there is one."""
        values = self._values | {f"column {role}": self._columns.get(role, NONE) for role in ROLES}
        shown = [name for name in LABELS if self._raw or name not in ("table", *ABOUT_COLUMNS)]
        fields = {f"control/{name}": {"text": values[name], "options": self._menus.get(name)} for name in shown}
        return fields | {f"control/{name}": {} for name in ("upload", *self.BUTTONS)}

    def fill(self, name: str, text: str) -> None:
        """Take what the user typed or chose."""
        if name.startswith("column ") and self._raw:
            self._chosen = self._chosen | {name.removeprefix("column "): None if text == NONE else text}
            self._columns = choose_columns(self._raw.table, self._chosen)[0]
        elif name == "table" and self._origin:
            self._take(self._origin, int(text))
        else:
            self._values = self._values | {name: text} | ({"vizier": ""} if name == "published" else {})
            self._unread |= {name}

    def button_for(self, name: str, is_enter: bool) -> str | None:
        """The button that filling this field presses. One that may be meant for the next table waits for Enter."""
        if not (is_enter or name in ("table", *ABOUT_COLUMNS)):
            return None
        return self.FETCH if name == "vizier" else self.READ if self._raw else None

    def fetch(self) -> Callable[[Explorer], None]:
        """Download the table whose number is given, or else the chosen catalogue. Gives the function that loads it."""
        if number := self._values["vizier"].strip():
            return partial(self._open_table, _Origin(download.fetch_table(number), vizier_number=number), self._unread)
        key = self._values["published"]
        return partial(_load, stars=download.fetch(key), source=f"real:{key}")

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
        if not tables and self._origin:  # the ReadMe that the last table lacked
            self._take(self._origin._replace(readme=readme))
            return self.read(explorer)
        failures, is_alone = [], len(tables) <= 1
        for upload in tables or uploads:
            try:
                if upload.name.lower().endswith((".json", ".zip")):
                    explorer.restore(upload.content)
                else:  # one name or distance cannot be meant for several tables
                    self._open_table(_Origin(upload, readme), self._unread if is_alone else frozenset(), explorer)
            except InputError as error:
                failures.append(str(error) if is_alone or upload.name in str(error) else f"{upload.name}: {error}")
        if failures:
            count = "" if is_alone else f"{len(tables) - len(failures)} of {len(tables)} files were read. "
            raise InputError(count + " ".join(failures[:MOST_NAMED]) + " …" * (len(failures) > MOST_NAMED))

    def _open_table(self, origin: _Origin, kept_fields: frozenset[str], explorer: Explorer) -> None:
        self._values = BLANK | {name: self._values[name] for name in (*ABOUT_FETCHING, *kept_fields)}
        self._origin, self._raw, self._unread = origin, None, frozenset()
        self._take(origin)
        self.read(explorer)

    def _take(self, origin: _Origin, table: int | None = None) -> None:
        raw = load_table(origin.upload, origin.readme, table)
        self._origin, self._raw, self._chosen, self._columns = origin, raw, {}, choose_columns(raw.table, {})[0]
        titles = raw.titles if len(raw.titles) > 1 else (raw.name,)
        # Each column with its first value, by which those of a file with no header can be told apart.
        columns = [(name, f"{name}: {''.join(as_text(raw.table[name][:1]))[:16]}") for name in raw.table.colnames]
        self._menus = MENUS | {f"column {role}": [(NONE, NONE), *columns] for role in ROLES}
        self._menus["table"] = [(str(index), title) for index, title in enumerate(titles)]
        self._values = self._values | {"table": str(titles.index(raw.title) if raw.title in titles else 0)}

    def _options(self) -> ReadOptions:
        values = self._values
        said: dict[str, Any] = {name: values[name].strip() or None for name in TEXTS}
        for name, title in NUMBERS.items():
            if numbers := typed_numbers(values[name]):
                if len(numbers) != 1 + (name in PAIRS):
                    raise InputError(f"{title} takes {'two numbers' if name in PAIRS else 'one number'}.")
                said[name] = numbers if name in PAIRS else numbers[0]
        units = {
            each: values[f"unit {role}"]
            for role in UNITS
            if values[f"unit {role}"]
            for each in (role, SAME_UNIT.get(role, role))
        }
        return ReadOptions(values["galaxy"] or None, merge=values["merge"], columns=self._chosen, units=units, **said)

    def read(self, explorer: Explorer) -> None:
        """Read the last table, with what the form says of it."""
        if self._raw is None or self._origin is None:
            raise InputError("Choose a table first.")
        self._unread = frozenset()
        stars, number = build_catalog(self._raw, self._options()), self._origin.vizier_number
        _load(explorer, download.credited(stars, number) if number else stars)
