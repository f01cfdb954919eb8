// The whole page: tabs, answer, board and notices. It holds no state of its own, and draws the parts that Python sends.

// The address follows once the sliders have rested, so that Back undoes a move and not a pixel of it.
const ADDRESS_AFTER_MS = 600
const LOST = {
  server: "The server is not answering, so these controls do nothing. When it is back, reload this page.",
  address: "The server is not answering, so these controls do nothing. This page will reconnect by itself; " +
    "if the server was stopped, start it again. The address holds your settings.",
  notebook: "Python is not answering, so these controls do nothing. If a cell is running, they come back when it ends. " +
    "If the kernel was restarted or stopped, run the notebook's cells again.",
}

const ASK_AGAIN_AFTER_MS = 30_000

// A copy of our own, which leaves alone any other version that the notebook has loaded. Each panel runs this module anew.
const SHARED_BOKEH = globalThis.dsphBokeh ??= (() => {
  const shared = {askedAt: 0}
  shared.loaded = new Promise(resolve => {
    shared.take = async zipped => {
      shared.askedAt = Infinity
      const code = await new Response(new Blob([zipped]).stream().pipeThrough(new DecompressionStream("gzip"))).text()
      const module = new Blob([`export default (function () {\n${code}\n;return this.Bokeh}).call({})`], {type: "text/javascript"})
      resolve((await import(URL.createObjectURL(module))).default)
    }
  })
  return shared
})()

class Shell {
  // `host` has `post` and `kind` (a key of LOST); and may have `Bokeh`, `tab` and `onShown`.
  constructor(element, host) {
    Object.assign(this, {element, host, Bokeh: host.Bokeh, boards: new Map()})
    this.link = new Link(host.post, element, this, host.tab)
    this.files = new Files(this)
    const set = settings => this.link.input({do: "set", settings})
    this.tabs = make("nav", {className: "tabs", "data-name": "tabs", "aria-label": "Steps"})
    this.subTabs = make("nav", {className: "tabs", "data-name": "sub-tabs", "aria-label": "Pages"})
    this.source = menu({"aria-label": "Stars"}, source => set({source}))
    this.dark = make("input", {type: "checkbox", onchange: () => set({dark: this.dark.checked})})
    const action = (label, name) => make("button", {onclick: () => this.link.input({do: name})}, label)
    this.bar = make("header", {hidden: true}, make("span", {className: "brand"}, "dsph_explorer"), this.tabs,
      make("span", {"data-name": "source"}, this.source),
      make("label", {className: "tick", "data-name": "dark"}, this.dark, "Dark"),
      action("Reset", "reset"), action("Download", "download"))
    this.answer = make("p", {"data-name": "answer"})
    this.lead = make("div", {className: "lead", hidden: true}, this.subTabs, this.answer)
    this.content = make("div", {className: "content"}, this.bar, this.lead)
    this.said = make("div")
    this.told = make("p", {hidden: true, onclick: () => this.tell("")})
    this.notice = make("p", {className: "lost", "data-name": "lost", role: "alert", hidden: true})
    this.root = make("div", {className: "shell", "data-name": "shell", shell: this}, this.content, this.notice,
      make("div", {className: "banner", "data-name": "banner", role: "status"}, this.said, this.told))
    this.root.onclick = ({target}) => {
      const leadsTo = target.closest("[data-settings]")
      if (leadsTo) set(JSON.parse(leadsTo.dataset.settings))
      if (target.closest(".dismiss")) this.link.input({do: "dismiss"})
      for (const open of this.root.querySelectorAll(".tools details[open]")) open.open = open.contains(target)
    }
    this.root.onkeydown = event => { if (event.key == "Escape") this.enlarge(null) }
    element.dataset.lmSuppressShortcuts = "true"  // or JupyterLab takes Enter and the arrows for itself
    element.attachShadow({mode: "open"}).append(make("style", {}, STYLE), this.root)
    addEventListener("popstate", () => this.ownsAddress && this.followAddress(), {signal: this.link.abort.signal})
    this.link.hello()
  }

  received(message) {
    if (message.is == "bokeh") SHARED_BOKEH.take(message.content)
    else this.files.received(message)
  }

  // In a notebook BokehJS comes down the line too, once for all the panels on the page.
  askForBokeh() {
    if (Date.now() - SHARED_BOKEH.askedAt > ASK_AGAIN_AFTER_MS) {
      SHARED_BOKEH.askedAt = Date.now()
      this.link.say({do: "bokeh"})
    }
    this.bokehIsComing ??= SHARED_BOKEH.loaded.then(Bokeh => {
      this.Bokeh = Bokeh
      this.changed(new Set())
    })
  }

  changed(keys) {
    const {parts} = this.link, looks = parts.get("looks"), page = parts.get("page")
    if (!page) return
    if (keys.has("looks")) {
      this.root.classList.toggle("dark", looks.is_dark)
      this.root.style.setProperty("--height", looks.height)
      this.theme = looks.theme
      for (const [name, colour] of Object.entries(looks.theme)) this.root.style.setProperty(`--${name}`, colour)
    }
    if (!this.Bokeh) this.askForBokeh()
    if (keys.has("page")) this.turnTo(page)
    if (parts.has("bar")) this.showBar(parts.get("bar"), keys.has("bar"))
    setHtml(this.answer, parts.get("answer") ?? "")
    this.answer.title = this.answer.textContent
    this.answer.classList.toggle("outdated", parts.get("outdated")?.includes("answer") ?? false)
    setHtml(this.said, parts.get("banner") ?? "")
    this.board.show(keys)
    this.ownsAddress = parts.has("address")
    if (this.ownsAddress) this.writeAddressSoon()
    if (this.Bokeh) this.host.onShown?.()
  }

  turnTo(page) {
    const key = JSON.stringify(page)
    if (!this.boards.has(key)) this.content.append(this.boards.set(key, new Board(page, this)).get(key).element)
    if (this.board !== this.boards.get(key)) this.enlarge(null)
    this.board = this.boards.get(key)
    for (const board of this.boards.values()) board.element.hidden = board !== this.board
  }

  showBar(bar, isNew) {
    this.bar.hidden = this.lead.hidden = false
    if (this.link.isCurrent || isNew) {
      this.source.show(bar.source, bar.sources)
      this.dark.checked = this.link.parts.get("looks").is_dark
    }
    for (const [row, tabs] of [[this.tabs, bar.tabs], [this.subTabs, bar.sub_tabs]]) {
      const labels = String(tabs.map(tab => tab.label))
      // The buttons stay while their labels do, and so keep the keyboard's focus.
      if (row.labels != labels) row.replaceChildren(...tabs.map(tab => make("button", {}, tab.label)))
      Object.assign(row, {labels, hidden: tabs.length < 2})
      tabs.forEach(({page, is_on}, k) => {
        row.children[k].ariaPressed = is_on
        row.children[k].dataset.settings = JSON.stringify({page})
      })
    }
  }

  // The card takes the whole grid, so the sliders stay at hand. Null, or the same card again, puts it back.
  enlarge(card) {
    this.enlarged = card === this.enlarged ? null : card
    this.root.classList.toggle("has-enlarged", Boolean(this.enlarged))
    for (const each of this.board?.cards ?? []) {
      each.element.classList.toggle("enlarged", each === this.enlarged)
      const [sign, title] = each === this.enlarged ? ["×", "Put back"] : ["⤢", "Enlarge"]
      Object.assign(each.enlarging, {textContent: sign, title, ariaLabel: title})
    }
  }

  writeAddressSoon() {
    const query = this.link.parts.get("address")
    if (query === this.awaitedQuery || !this.link.isCurrent) return
    clearTimeout(this.addressTimer)
    // An address that the user opened or went back to is only tidied, or Back could never get past it.
    const isArrival = this.awaitedQuery === undefined
    const write = () => {
      if (query != location.search)
        history[isArrival ? "replaceState" : "pushState"](null, "", location.pathname + query + location.hash)
    }
    this.awaitedQuery = query
    if (isArrival) write()
    else this.addressTimer = setTimeout(write, ADDRESS_AFTER_MS)
  }

  followAddress() {
    clearTimeout(this.addressTimer)
    this.awaitedQuery = undefined
    this.link.input({do: "address", query: location.search})
  }

  // A notice that only the browser can give.
  tell(text) { Object.assign(this.told, {textContent: text, hidden: !text}) }

  lost(isLost) {
    this.content.inert = isLost
    Object.assign(this.notice, {hidden: !isLost, textContent: LOST[this.ownsAddress ? "address" : this.host.kind]})
    this.root.classList.toggle("is-lost", isLost)
    if (isLost) this.files.interrupt()
  }

  close() {
    this.link.close()
    for (const board of this.boards.values()) for (const card of board.cards) card.plot?.remove()
  }
}
