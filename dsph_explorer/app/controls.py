"""Bokeh widgets for the settings.

They are Bokeh's own rather than Panel's wrappers, which hold every change back for 50 ms.
"""

from collections.abc import Callable
from typing import Any

from bokeh.models import Button, Checkbox, Column, RangeSlider, Row, Select, Slider, TextInput

from dsph_explorer.app.styling import Styler
from dsph_explorer.state.controls import Shown, SliderScale, typed_value
from dsph_explorer.state.settings import Setting

# Takes a function that gives the new value, so that a typing error is caught with all the others.
OnInput = Callable[[Callable[[], Any]], None]


def on_change(widget: Any, attribute: str, callback: Callable[[Any], object]) -> None:
    widget.on_change(attribute, lambda attr, old, new: callback(new))


class SliderControl:
    """A slider that acts while dragged, with a box for typed values."""

    def __init__(self, name: str, setting: Setting, styled: Styler, on_input: OnInput) -> None:
        assert setting.span
        self.scale, width = SliderScale(setting, setting.span), 104 if setting.is_range else 64
        (start, end), named = (self.scale.ends, {"html_attributes": {"role": "group", "aria-label": setting.label}})
        self.slider = styled(
            RangeSlider if setting.is_range else Slider,
            name=name, title=setting.label, show_value=False, tooltips=False, sizing_mode="stretch_width", **named,
            start=start, end=end, step=self.scale.step, value=(start, end) if setting.is_range else start,
        )  # fmt: skip
        self.box = styled(TextInput, "typed", name=f"{name} typed", width=width, **named)
        self.layout = styled(
            Column,
            "slider",
            children=[self.slider, self.box],
            sizing_mode="stretch_width",
            styles={"--typed-width": f"{width}px"},
        )
        on_change(self.slider, "value", lambda position: on_input(lambda: self.scale.value(position)))
        on_change(self.box, "value", lambda text: on_input(lambda: typed_value(text, setting)))

    def show(self, shown: Shown, is_current: bool) -> None:
        assert shown.scale
        if shown.scale != self.scale:
            self.scale = shown.scale
            self.slider.update(start=self.scale.ends[0], end=self.scale.ends[1], step=self.scale.step)
        if is_current and shown.differs_from(self.slider.value):
            self.slider.value = shown.position
        if self.box.value != shown.text:  # Bokeh is slow even to set a value that it has
            self.box.value = shown.text


class ChoiceControl:
    def __init__(self, name: str, setting: Setting, styled: Styler, on_input: OnInput) -> None:
        values = {str(value): value for value in setting.options or ()}
        options = [(str(value), label) for value, label in (setting.options or {}).items()]
        self.layout = styled(Select, name=name, title=setting.label, options=options, sizing_mode="stretch_width")
        on_change(self.layout, "value", lambda text: on_input(lambda: values.get(text, text)))

    def show(self, shown: Shown, is_current: bool) -> None:
        if is_current:
            self.layout.value = str(shown.value)


class TickControl:
    def __init__(self, name: str, setting: Setting, styled: Styler, on_input: OnInput) -> None:
        self.layout = styled(Checkbox, name=name, label=setting.label)
        on_change(self.layout, "active", lambda active: on_input(lambda: active))

    def show(self, shown: Shown, is_current: bool) -> None:
        if is_current:
            self.layout.active = shown.value


AnyControl = SliderControl | ChoiceControl | TickControl


def make_control(name: str, setting: Setting, styled: Styler, on_input: OnInput) -> AnyControl:
    kind = ChoiceControl if setting.options else SliderControl if setting.span else TickControl
    return kind(name, setting, styled, on_input)


def make_button(
    label: str, styled: Styler, on_press: Callable[[], None], is_main: bool = False, **properties: Any
) -> Button:
    button = styled(Button, name=label, label=label, button_type="primary" if is_main else "default", **properties)
    button.on_click(lambda _: on_press())
    return button


def button_row(buttons: list[Button], styled: Styler) -> Row:
    for button in buttons:
        button.styles = {"flex": "1 1 auto"}
    return styled(Row, "buttons", children=buttons, sizing_mode="stretch_width")
