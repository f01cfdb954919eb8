// A BokehJS plot that shows one chart after another. plots/live.py describes the charts.

class Plot {
  // What a plot cannot change once it is made.
  static build(chart, theme) {
    return JSON.stringify([chart.is_map, theme, ...[chart.x, chart.y].map(axis => [axis.log, axis.ticks === null])])
  }

  constructor(Bokeh, element, chart, theme, {onSelect, onClick}) {
    Object.assign(this, {Bokeh, theme, onSelect, renderers: new Map(), shownAxes: [], build: Plot.build(chart, theme)})
    const M = Bokeh.Models
    const range = axis => new M.Range1d({start: axis.low, end: axis.high})
    const scale = axis => axis.log ? new M.LogScale() : new M.LinearScale()
    this.guides = [chart.x, chart.y].map(axis => new (axis.log ? M.LogAxis : M.LinearAxis)({
      axis_label_text_font_style: "normal", axis_label_text_font_size: "13px", axis_label_standoff: 2,
      axis_label_text_color: theme.ink, major_label_text_font_size: "12px", major_label_text_color: theme.ink,
      major_tick_line_color: theme.ink, minor_tick_line_color: null, axis_line_color: theme.rule,
      major_label_policy: new M.NoOverlap({min_distance: 2}),
      ticker: axis.ticks ? new M.FixedTicker() : new M.BasicTicker({desired_num_ticks: 5}),
    }))
    // Bokeh puts a field's value into a tooltip as text, so markup in an ID stays inert.
    this.hover = new M.HoverTool({renderers: [], tooltips: [["", "@id"]], limit: 3, visible: false})
    this.boxSelect = new M.BoxSelectTool({renderers: [], visible: false})
    const zoom = new M.BoxZoomTool({match_aspect: chart.is_map})
    this.model = new M.Plot({
      sizing_mode: "stretch_both", x_range: range(chart.x), y_range: range(chart.y),
      x_scale: scale(chart.x), y_scale: scale(chart.y), below: [this.guides[0]], left: [this.guides[1]],
      toolbar: new M.Toolbar({
        tools: [this.boxSelect, this.hover, zoom, new M.ResetTool()], logo: null, autohide: true,
        stylesheets: [":host(.bk-inner) { background: none }"],  // or it would hide the top of the plot
        active_drag: chart.layers.some(layer => layer.kind == "stars") ? this.boxSelect : zoom,
      }),
      toolbar_location: "above", toolbar_inner: true, title: null, min_border_right: 20,
      background_fill_color: theme.surface, border_fill_color: theme.surface, outline_line_color: theme.rule,
    })
    for (const size of ["inner_width", "inner_height"])
      this.model.properties[size].change.connect(() => this.keepScalesEqual())
    this.document = new (Bokeh.require("document").Document)({roots: [this.model]})
    this.model.on_event("tap", event => onClick(event.x, event.y))
    // Deferred, so that the first chart is in place when the view is built.
    this.isBuilt = Promise.resolve().then(async () => {
      this.view = (await Bokeh.embed.add_document_standalone(this.document, element)).get(this.model)
    })
  }

  // `column(layer, name)` gives a column of data, and `hasChanged(layer, name)` whether it is new.
  show(chart, column, hasChanged) {
    const {model} = this
    for (const [k, axis, range] of [[0, chart.x, model.x_range], [1, chart.y, model.y_range]]) {
      if (this.shownAxes[k] == JSON.stringify(axis)) continue  // the user's zoom stands
      this.shownAxes[k] = JSON.stringify(axis)
      range.setv({start: axis.low, end: axis.high, reset_start: axis.low, reset_end: axis.high})
      this.guides[k].axis_label = axis.label ? new this.Bokeh.Models.PlainText({text: axis.label}) : null
      if (axis.ticks) {
        this.guides[k].ticker.ticks = axis.ticks.map(([at]) => at)
        this.guides[k].major_label_overrides = new Map(axis.ticks.map(
          ([at, text]) => [at, new this.Bokeh.Models.PlainText({text})]))
      }
      this.mapLimits = chart.is_map ? [chart.x, chart.y] : null
      this.needsScaling = true
    }
    if (this.needsScaling) this.keepScalesEqual()
    const shown = chart.layers.map(layer => this.showLayer(layer, column, hasChanged))
    // Layers that come and go stay behind, hidden, since making one costs far more than filling it.
    const hidden = [...this.renderers.values()].filter(renderer => !shown.includes(renderer))
    for (const renderer of [...shown, ...hidden]) renderer.visible = shown.includes(renderer)
    if (model.renderers.filter(renderer => renderer.visible).some((renderer, k) => renderer !== shown[k])
        || shown.some(renderer => !model.renderers.includes(renderer))) {
      model.renderers = [...shown, ...hidden]
      this.hover.renderers = model.renderers.filter(renderer => "id" in renderer.data_source.data)
      this.boxSelect.renderers = model.renderers.filter(renderer => renderer.isStars)
      this.boxSelect.visible = this.boxSelect.renderers.length > 0
    }
  }

  // The frame's shape is known only here, so this is where a map's unit is made as long on both axes.
  keepScalesEqual() {
    const {inner_width, inner_height} = this.model.properties
    if (!this.mapLimits || inner_width.is_unset || inner_height.is_unset) return
    const pixels = [this.model.inner_width, this.model.inner_height]
    if (!(pixels[0] > 0 && pixels[1] > 0)) return
    const perPixel = Math.max(...this.mapLimits.map((axis, k) => Math.abs(axis.high - axis.low) / pixels[k]))
    for (const [k, range] of [this.model.x_range, this.model.y_range].entries()) {
      const {low, high} = this.mapLimits[k], half = Math.sign(high - low) * perPixel * pixels[k] / 2
      const start = (low + high) / 2 - half, end = (low + high) / 2 + half
      // New limits can change the ticks' width, and so the frame's. Two pixels of slack end that chase.
      if (Math.abs(range.start - start) + Math.abs(range.end - end) > 2 * perPixel)
        range.setv({start, end, reset_start: start, reset_end: end})
    }
    this.needsScaling = false
  }

  showLayer(layer, column, hasChanged) {
    const looks = JSON.stringify(layer)
    let renderer = this.renderers.get(layer.name)
    if (renderer?.looks == looks && !layer.columns.some(name => hasChanged(layer.name, name))) return renderer
    const data = Object.fromEntries(layer.columns.map(name => [name, column(layer.name, name)]))
    if (data.image) {
      const {ndarray} = this.Bokeh.require("core/util/ndarray")
      data.image = [ndarray(data.image.values, {dtype: "uint8", shape: data.image.shape})]
    }
    if (renderer?.looks == looks) {
      if (data.x.length != renderer.data_source.data.x.length) this.quietly(() => renderer.data_source.selected.clear())
      renderer.data_source.setv({data}, {check_eq: false})
      return renderer
    }
    renderer = Object.assign(this.makeRenderer(layer, data), {looks, isStars: layer.kind == "stars"})
    this.renderers.set(layer.name, renderer)
    return renderer
  }

  makeRenderer(layer, data) {
    const M = this.Bokeh.Models, {theme} = this
    const at = {x: {field: "x"}, y: {field: "y"}}, colour = layer.colour == "ink" ? theme.ink : layer.colour
    const data_source = new M.ColumnDataSource({data, name: layer.name})
    const drawing = (glyph, more) => new M.GlyphRenderer({data_source, glyph, ...more})
    const mapper = palette => new M.LinearColorMapper({palette, low: -0.5, high: palette.length - 0.5})
    switch (layer.kind) {
    case "line":
      return drawing(new M.Line({...at, line_color: colour, line_width: layer.width, line_dash: layer.dash}))
    case "area":
      return drawing(new M.Patch({...at, fill_color: colour, fill_alpha: layer.alpha, line_color: null}))
    case "points":
      return drawing(new M.Scatter({...at, marker: layer.marker, size: layer.size, line_color: colour,
        line_width: 1.5, fill_color: layer.hollow ? theme.surface : colour}))
    case "labels":
      return drawing(new M.Text({...at, text: {field: "text"}, text_color: theme.ink, text_align: layer.align,
        text_baseline: "middle", text_font_size: "11px"}))
    case "image":
      return drawing(new M.Image({...at, image: {field: "image"}, dw: {field: "dw"}, dh: {field: "dh"},
        color_mapper: mapper(["#00000000", ...layer.palette])}))
    }
    const shades = {field: "shade", transform: mapper(layer.palette)}
    const stars = {...at, marker: "square", size: layer.size, line_color: null, fill_color: layer.is_hidden ? null : shades}
    data_source.selected.properties.indices.change.connect(() => {
      if (!this.isQuiet) this.onSelect([...data_source.selected.indices])
    })
    return drawing(new M.Scatter(stars), {
      selection_glyph: new M.Scatter({...stars, fill_color: shades, line_color: theme.ink}),
      nonselection_glyph: new M.Scatter({...stars, fill_alpha: 0.25}),
    })
  }

  // A selection that comes from Python is not reported back to it.
  quietly(change) {
    this.isQuiet = true
    try { change() } finally { this.isQuiet = false }
  }

  select(indices) {
    for (const {isStars, data_source: {selected}} of this.renderers.values())
      if (isStars && String(selected.indices) != String(indices)) this.quietly(() => { selected.indices = indices })
  }

  async remove() {
    await this.isBuilt
    this.document.clear()
    this.Bokeh.documents.splice(this.Bokeh.documents.indexOf(this.document), 1)
  }
}
