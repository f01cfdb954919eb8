// One view on the page: its title, key and explanation, above a plot or a table.

class Card {
  constructor({name, about, equation}, shell) {
    Object.assign(this, {name, shell, link: shell.link})
    this.head = make("div", {className: "head"})
    this.body = make("div", {className: "body"})
    this.frame = make("div", {className: "frame"})
    const unfolding = (sign, title, ...content) => make("details", {name: "card"},
      make("summary", {title, "aria-label": title}, sign), make("div", {}, ...content))
    this.formats = Object.fromEntries(["pdf", "svg", "png", "csv"].map(format => [format, make("button", {onclick: () => {
      this.saving.open = false
      this.link.input({do: "save", name, format})
    }}, format.toUpperCase())]))
    this.saving = unfolding("↓", "Save", "Save as ", ...Object.values(this.formats))
    this.enlarging = make("button", {title: "Enlarge", "aria-label": "Enlarge", onclick: () => shell.enlarge(this)}, "⤢")
    const tools = make("div", {className: "tools"}, this.enlarging, this.saving,
      unfolding("?", "What am I looking at?", about, ...equation ? [make("code", {}, equation)] : []))
    this.element = make("section", {className: "card", "data-name": name, card: this}, this.head, tools, this.body, this.frame)
    this.element.style.gridArea = name
  }

  show(changed) {
    const {parts} = this.link, key = `card/${this.name}`, part = parts.get(key), chart = part?.chart
    this.element.classList.toggle("outdated", parts.get("outdated")?.includes(this.name) ?? false)
    setHtml(this.head, part?.head ?? "")
    setHtml(this.body, part?.body ?? (chart ? "" : '<p class="reason">Working…</p>'))
    this.body.hidden = Boolean(chart)
    this.frame.hidden = !chart
    this.saving.hidden = !part?.formats?.length
    for (const [format, button] of Object.entries(this.formats)) button.hidden = !part?.formats?.includes(format)
    if (!chart || !this.shell.Bokeh) return
    const isNew = this.plot?.build != Plot.build(chart, this.shell.theme)
    if (isNew) {
      this.plot?.remove()
      this.frame.replaceChildren(make("div"))
      this.plot = new Plot(this.shell.Bokeh, this.frame.firstChild, chart, this.shell.theme, {
        onSelect: indices => this.link.input({do: "select", indices}),
        onClick: (x, y) => this.takesClicks && this.link.input({do: "click", name: this.name, x, y}),
      })
    }
    this.takesClicks = part.takes_clicks
    const columnKey = (layer, column) => `${key}/${layer}/${column}`
    this.plot.show(chart, (...names) => parts.get(columnKey(...names)), (...names) => changed.has(columnKey(...names)))
    if (this.link.isCurrent || isNew) this.plot.select(parts.get("selected") ?? [])
  }
}

// A page's sidebar and cards. It is kept when another page is turned to, with its zooms and unfolded sections.
class Board {
  constructor(page, shell) {
    this.cards = page.cards.map(declared => new Card(declared, shell))
    this.sidebar = new Sections(page.sections, shell, "side")
    this.sidebar.element.hidden = !page.sections.length
    this.form = page.form && new Sections(page.form, shell, "card form")
    this.grid = make("div", {className: "grid"},
      ...this.form ? [this.form.element] : [], ...this.cards.map(card => card.element))
    Object.assign(this.grid.style,
      {gridTemplateAreas: page.areas, gridTemplateColumns: page.columns, gridTemplateRows: page.rows})
    this.element = make("div", {className: "board"}, this.sidebar.element, this.grid)
  }

  show(changed) {
    this.sidebar.show()
    this.form?.show()
    for (const card of this.cards) card.show(changed)
  }
}
