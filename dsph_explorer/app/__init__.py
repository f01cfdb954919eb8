"""The dashboard: Bokeh widgets and plots, hosted by Panel in a browser tab or a notebook cell."""
