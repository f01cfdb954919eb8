"""The app that the browser benchmarks serve: the dashboard, or with ?stars=point a slider that moves one point."""

import panel as pn
from bokeh.layouts import column
from bokeh.models import ColumnDataSource, Slider
from bokeh.plotting import figure
from common import fornax

import dsph_explorer as de

which = pn.state.session_args.get("stars", [b"fornax"])[0].decode()
if which in ("point", "panel-point"):
    source = ColumnDataSource({"x": [0.0], "y": [0.0]}, name="point")
    slider = Slider(name="point slider", start=0, end=100, value=0)
    slider.on_change("value", lambda attr, old, new: source.data.update(y=[new]))
    plot = figure(name="plot", width=350, height=300, x_range=(-1, 1), y_range=(-1, 101))
    plot.scatter("x", "y", source=source)
    if which == "point":
        pn.pane.Bokeh(column(slider, plot)).servable()
    else:
        wrapped = pn.widgets.FloatSlider(start=0, end=100, step=1)
        wrapped.param.watch(lambda event: source.data.update(y=[event.new]), "value")
        pn.Column(wrapped, plot).servable()
else:
    make = fornax if which == "fornax" else lambda: de.simulate("fornax", 7, n_stars=int(which))
    de.dashboard(pn.state.as_cached(which, make)).servable()
