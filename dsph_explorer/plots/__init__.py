"""Each result as a `Chart`, and the two renderers that draw any chart: Bokeh and Matplotlib."""
