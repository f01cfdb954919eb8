"""The form on the Data page: upload a table or saved settings, say what its columns are, or download a catalogue."""

import base64
from functools import partial
from typing import Any

from bokeh.models import Column, FileInput, Select, TextInput

from dsph_explorer.app.controls import make_button, on_change
from dsph_explorer.app.refresh import Refresher
from dsph_explorer.app.styling import Styler
from dsph_explorer.data.download import fetch
from dsph_explorer.data.galaxy import GALAXIES
from dsph_explorer.data.reading.columns import ROLES, choose_columns
from dsph_explorer.data.reading.options import ReadOptions
from dsph_explorer.data.reading.reader import build_catalog
from dsph_explorer.data.reading.repeats import MERGE_RULES
from dsph_explorer.data.reading.tables import RawTable, Upload, load_table
from dsph_explorer.data.reading.values import as_text
from dsph_explorer.errors import InputError
from dsph_explorer.state.controls import typed_numbers

NONE = "(none)"
TEXTS = {"name": "Name", "sources": "Source of your figures"}
NUMBERS = {
    "distance_kpc": "Distance (kpc)",
    "half_light_arcmin": "Half-light radius (arcmin)",
    "luminosity_lsun": "Luminosity (L☉)",
    "centre_deg": "Centre: RA Dec (°)",
    "ellipticity": "Ellipticity",
    "position_angle_deg": "Position angle (°)",
    "error_floor_kms": "Error floor (km/s)",
    "proper_motion_masyr": "Remove μα μδ (mas/yr)",
}
UNITS = {
    "v": ("Velocity unit", ["km/s", "m/s"]),
    "ra": ("RA unit", ["deg", "hourangle"]),
    "east": ("Offset unit", ["arcmin", "arcsec", "deg", "pc", "kpc"]),
}
SAME_UNIT = {"v": "v_err", "east": "north"}


class ReaderForm:
    """Only uploaded bytes are ever read. No field takes a path."""

    def __init__(self, refresher: Refresher, styled: Styler) -> None:
        self.refresher = refresher
        self.table: Upload | None = None
        self.raw: RawTable | None = None

        def select(name: str, title: str, options: list[Any], **more: Any) -> Select:
            first = options[0] if isinstance(options[0], str) else options[0][0]
            return styled(
                Select, name=name, title=title, options=options, value=first, sizing_mode="stretch_width", **more
            )

        def heading(text: str) -> Any:
            return styled.text(f"<b>{text}</b>", "wide")

        galaxies = [(key, galaxy.name) for key, galaxy in GALAXIES.items()]
        self.published = select("published", "", galaxies)
        self.file = styled(FileInput, "wide", name="upload", multiple=True, sizing_mode="stretch_width")
        self.galaxy = select("galaxy", "Galaxy", [("", "Recognise, or use the distance"), *galaxies])
        self.merge = select("merge", "Repeat spectra", list(MERGE_RULES.items()))
        self.typed = {
            name: styled(TextInput, name=name, title=title, placeholder="optional", sizing_mode="stretch_width")
            for name, title in (TEXTS | NUMBERS).items()
        }
        self.columns = {role: select(f"column {role}", title, [NONE]) for role, title in ROLES.items()}
        self.units = {
            role: select(f"unit {role}", title, [("", "As the file says"), *((u, u) for u in units)])
            for role, (title, units) in UNITS.items()
        }
        again = make_button(
            "Read with these choices",
            styled,
            partial(refresher.queue, self._read),
            is_main=True,
            sizing_mode="stretch_width",
            styles={"align-self": "end"},
        )
        self.layout = styled(
            Column,
            "card",
            "form",
            sizing_mode="stretch_both",
            styles={"grid-area": "reader"},
            children=[
                heading("A published catalogue"),
                self.published,
                make_button(
                    "Fetch from VizieR", styled, partial(refresher.queue, self._fetch), sizing_mode="stretch_width"
                ),
                heading("Your own table (with its ReadMe, if CDS), or saved settings"),
                self.file,
                self.galaxy,
                self.merge,
                again,
                *self.typed.values(),
                heading("Columns"),
                *self.columns.values(),
                *self.units.values(),
            ],
        )
        on_change(self.file, "value", lambda _: refresher.host.post(self._on_upload))

    def _fetch(self) -> None:
        self.refresher.activity = "Downloading from VizieR…"
        self.refresher.explorer.load(fetch(self.published.value), f"real:{self.published.value}")

    def _on_upload(self) -> None:
        """A tick after the content, by when the names have arrived too."""
        if self.file.value:
            self.refresher.queue(partial(self._open, list(self.file.filename), list(self.file.value)))

    def _open(self, names: list[str], contents: list[str]) -> None:
        uploads = [Upload(name, base64.b64decode(content)) for name, content in zip(names, contents, strict=True)]
        readme = next((upload for upload in uploads if upload.name.lower().startswith("readme")), None)
        tables = [upload for upload in uploads if upload is not readme]
        if len(tables) > 1:
            raise InputError("Choose one table at a time, with its ReadMe if it has one.")
        table = tables[0] if tables else self.table or uploads[0]
        if table.name.lower().endswith((".json", ".zip")):
            self.refresher.explorer.restore(table.content)
            return
        self.table, self.raw = table, None
        raw = self.raw = load_table(table, readme)
        self.refresher.host.post(partial(self._offer_columns, raw))
        self._read(columns={})

    def _offer_columns(self, raw: RawTable) -> None:
        chosen = choose_columns(raw.table, {})[0]
        options = [
            (NONE, NONE),
            *((name, f"{name}: {as_text(raw.table[name][:1])[0][:16]}") for name in raw.table.colnames),
        ]
        for role, select in self.columns.items():
            select.update(options=options, value=chosen.get(role, NONE))

    def _options(self, columns: dict[str, str | None] | None) -> ReadOptions:
        said: dict[str, Any] = {name: self.typed[name].value.strip() or None for name in TEXTS}
        for name, title in NUMBERS.items():
            if numbers := typed_numbers(self.typed[name].value):
                is_pair = name in ("centre_deg", "proper_motion_masyr")
                if len(numbers) != 1 + is_pair:
                    raise InputError(f"{title} takes {'two numbers' if is_pair else 'one number'}.")
                said[name] = numbers if is_pair else numbers[0]
        if columns is None:
            columns = {role: None if select.value == NONE else select.value for role, select in self.columns.items()}
        units = {
            each: select.value
            for role, select in self.units.items()
            if select.value
            for each in (role, SAME_UNIT.get(role, role))
        }
        return ReadOptions(self.galaxy.value or None, merge=self.merge.value, columns=columns, units=units, **said)

    def _read(self, columns: dict[str, str | None] | None = None) -> None:
        if self.raw is None:
            raise InputError("Choose a table first.")
        self.refresher.explorer.load(build_catalog(self.raw, self._options(columns)))
