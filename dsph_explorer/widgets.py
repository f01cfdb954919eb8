"""Native ipywidgets controls on an explorer's settings."""

import math
from collections.abc import Callable
from html import escape
from threading import get_ident
from typing import Any

import ipywidgets as w
import numpy as np

from dsph_explorer.app import notebook
from dsph_explorer.errors import InputError, choose
from dsph_explorer.state.controls import Shown, typed_value
from dsph_explorer.state.explorer import Explorer


class _Control:
    """One setting's row."""

    def __init__(self, explorer: Explorer, name: str, message: w.HTML) -> None:
        self.explorer, self.name, self.message = explorer, name, message
        # Panels change the explorer on their own threads, while the user's changes come on the kernel's.
        self.threads_showing: set[int] = set()
        setting = choose("setting", name, explorer.declared)
        if setting.parse or (isinstance(setting.default, str) and not setting.options):
            raise InputError(f"{name} has no control. Set it as an attribute of the explorer.")
        self.shown, self.box = Shown.of(explorer.snapshot(), name), None
        looks = {
            "description": setting.label,
            "style": {"description_width": "210px"},
            "layout": w.Layout(width="470px"),
        }
        if setting.options:
            self.input = w.Dropdown(options=[(label, value) for value, label in setting.options.items()], **looks)
        elif setting.span:
            # The browser snaps a slider to its steps and reports that as the user's doing. Whole steps never snap.
            self.input = (w.IntRangeSlider if setting.is_range else w.IntSlider)(readout=False, **looks)
            self.box = w.Text(continuous_update=False, layout=w.Layout(width="120px"))
            self._listen(self.box, lambda text: typed_value(text, setting))
        else:
            self.input = w.Checkbox(**looks)
        self._listen(self.input, self._value_at)
        self.row = w.HBox([self.input, *filter(None, [self.box])])
        self.show()
        explorer.watch(self.show)

    def _value_at(self, steps: Any) -> Any:
        scale = self.shown.scale
        return scale.value((scale.ends[0] + scale.step * np.array(steps)).tolist()) if scale else steps

    def _listen(self, widget: Any, to_value: Callable[[Any], Any]) -> None:
        def changed(change: Any) -> None:
            # A slider echoes, and clamps, whatever is written to it.
            if get_ident() not in self.threads_showing:
                try:
                    self.message.value = ""
                    self.explorer.update(**{self.name: to_value(change.new)})
                except InputError as error:
                    self.message.value = escape(str(error))

        widget.observe(changed, "value")

    def show(self) -> None:
        """Put the setting's present value on the row."""
        self.threads_showing.add(get_ident())
        try:
            shown = self.shown = Shown.of(self.explorer.snapshot(), self.name)
            if shown.scale and self.box:
                (low, high), step = shown.scale.ends, shown.scale.step
                self.input.max = math.ceil((high - low) / step - 1e-9)
                self.input.value = np.rint((np.array(shown.position) - low) / step).astype(int).tolist()
                self.box.value = shown.text
            else:
                self.input.value = shown.value
        except InputError as error:
            self.message.value = escape(str(error))
        finally:
            self.threads_showing.discard(get_ident())


class _Controls(w.VBox):
    """The rows, a message, and a watchman that greys them while Python does not answer."""

    def __init__(self, names: list[str], explorer: Explorer) -> None:
        message, self._watchman = w.HTML(), notebook.watchman()
        self._controls = [_Control(explorer, name, message) for name in names]
        super().__init__([*(control.row for control in self._controls), message, self._watchman])

    def _ipython_display_(self) -> None:
        labels = "; ".join(control.input.description for control in self._controls)
        text = f"{labels}. Run the notebook's cells to bring these controls to life."
        notebook.show_widget(self.model_id)
        self._watchman.show_still(f"<p><i>{escape(text)}</i></p>", text)

    def close(self) -> None:
        """Stop following the explorer."""
        for control in getattr(self, "_controls", ()):
            control.explorer.unwatch(control.show)
        super().close()


def controls(names: str, explorer: Explorer) -> w.VBox:
    """Native ipywidgets for some settings, in step with every panel of the explorer.

    Parameters
    ----------
    names : str
        The settings, apart by spaces, as in "star_mass_msun beta".
    explorer : Explorer

    Returns
    -------
    ipywidgets.VBox
        Its first children are the settings' rows.
    """
    return _Controls(names.split(), explorer)
