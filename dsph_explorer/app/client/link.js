// The line to Python: the page's parts come down it, and the user's doings go up. See wire.py for the format.

// A line is taken for lost after this many ticks without an answer. Counting ticks, and not seconds, means that a
// browser that was itself busy or asleep does not blame Python.
const TICK_MS = 1000, LOST_AFTER_TICKS = 4, PING_EVERY_TICKS = 2, PING_UNSEEN_EVERY_TICKS = 20
// Pings stop when the user has gone away, so that a hub can still end idle servers.
const AWAY_AFTER_MS = 300_000
// A moving slider sends its next value when the last has been drawn, or else after this long.
const LONGEST_HOLD_MS = 200
const ARRAYS = {float32: Float32Array, uint8: Uint8Array}

function unpack(content) {
  const bytes = ArrayBuffer.isView(content)
    ? new Uint8Array(content.buffer, content.byteOffset, content.byteLength) : new Uint8Array(content)
  let offset = 4 + new DataView(bytes.buffer, bytes.byteOffset).getUint32(0, true)
  const message = JSON.parse(new TextDecoder().decode(bytes.subarray(4, offset)))
  for (const [key, type, shape, size] of message.arrays ?? []) {
    const values = new ARRAYS[type](bytes.slice(offset, offset += size).buffer)
    message.parts[key] = shape.length > 1 ? {values, shape} : values
  }
  message.content = bytes.subarray(offset)
  return message
}

class Link {
  // `post` sends text to Python. `listener` has changed(keys), received(message) and lost(isLost).
  constructor(post, element, listener, tab = "") {
    Object.assign(this, {post, listener, tab, id: Math.random().toString(36).slice(2), parts: new Map(), held: new Map()})
    // How many inputs were sent, how many of them the parts reflect, and the number of the last change of parts.
    Object.assign(this, {sent: 0, heard: 0, edition: null, silentTicks: 0, isAwaited: false, isLost: false})
    this.abort = new AbortController()
    this.lastSeenUser = Date.now()
    for (const name of ["pointermove", "keydown", "wheel", "visibilitychange"])
      document.addEventListener(name, () => { this.lastSeenUser = Date.now() },
        {capture: true, passive: true, signal: this.abort.signal})
    this.sight = new IntersectionObserver(entries => { this.isInSight = entries.at(-1).isIntersecting })
    this.sight.observe(element)
    this.timer = setInterval(() => this.tick(), TICK_MS)
  }

  get isCurrent() { return this.heard >= this.sent && !this.held.size }

  say(message) {
    if (!this.isAwaited) this.silentTicks = 0
    this.isAwaited = true
    try {
      this.post(JSON.stringify({...message, from: this.id}))
    } catch {
      this.setLost(true)  // a notebook's closed line throws
    }
  }

  hello() {
    Object.assign(this, {edition: null, heard: this.sent, greetedAt: Date.now()})
    this.say({do: "hello", tab: this.tab})
  }

  // Something that the user did. It never overtakes a slider's held value.
  input(message) {
    this.flush()
    this.say({...message, serial: ++this.sent})
  }

  slide(name, position) {
    this.held.set(name, position)
    if (this.heard >= this.sent) this.flush()
    else this.holdTimer ??= setTimeout(() => this.flush(), LONGEST_HOLD_MS)
  }

  flush() {
    this.holdTimer = clearTimeout(this.holdTimer)
    for (const [name, position] of this.held) this.say({do: "slide", name, position, serial: ++this.sent})
    this.held.clear()
  }

  receive(content) {
    const message = unpack(content)
    Object.assign(this, {silentTicks: 0, isAwaited: false})
    this.setLost(false)
    if (message.parts) this.update(message)
    else if (message.is == "pong") this.check(message.edition)
    else if (message.to == this.id) this.listener.received(message)
  }

  // A kernel that was busy answers many pings at once, and one greeting will do for them all.
  check(edition) {
    if (edition !== this.edition && Date.now() - this.greetedAt > LOST_AFTER_TICKS * TICK_MS) this.hello()
  }

  update({parts, gone, is_whole, edition, heard}) {
    if (!is_whole && edition - 1 !== this.edition) return this.edition === null || this.hello()
    const changed = new Set([...(is_whole ? this.parts.keys() : gone), ...Object.keys(parts)])
    for (const key of is_whole ? changed : gone) this.parts.delete(key)
    for (const [key, part] of Object.entries(parts)) this.parts.set(key, part)
    Object.assign(this, {edition, heard: Math.max(this.heard, heard[this.id] ?? 0)})
    this.listener.changed(changed)
    if (this.heard >= this.sent) this.flush()
  }

  tick() {
    this.silentTicks++
    if (this.isAwaited && this.silentTicks >= LOST_AFTER_TICKS) this.setLost(true)
    const every = this.isInSight && !document.hidden && !this.isLost ? PING_EVERY_TICKS : PING_UNSEEN_EVERY_TICKS
    const isDue = this.isAwaited ? this.silentTicks % (this.isLost ? 3 : every) == 0 : this.silentTicks >= every
    if (!isDue) return
    const isAway = Date.now() - this.lastSeenUser > AWAY_AFTER_MS
    if (!(isAway && this.isAway)) this.say({do: "ping", is_last: isAway})
    this.isAway = isAway
  }

  setLost(isLost) {
    if (isLost == this.isLost) return
    this.isLost = isLost
    this.listener.lost(isLost)
    if (!isLost) this.hello()  // what was sent meanwhile may never have arrived
  }

  close() {
    clearInterval(this.timer)
    this.sight.disconnect()
    this.abort.abort()
    this.say({do: "bye"})
  }
}

// An element with these properties and children. "data-" and "aria-" names, and role, are set as attributes.
function make(tag, properties = {}, ...children) {
  const element = document.createElement(tag)
  for (const [name, value] of Object.entries(properties))
    if (name.includes("-") || name == "role") element.setAttribute(name, value)
    else element[name] = value
  element.append(...children)
  return element
}

// `html` comes from Python, which has escaped users' text.
function setHtml(element, html) {
  if (element.shownHtml !== html) element.innerHTML = element.shownHtml = html
}
