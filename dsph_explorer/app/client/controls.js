// The controls. Each function takes a control's declaration and the shell, and gives its element and a `show`.

const KEY_STEPS = {ArrowRight: 1, ArrowUp: 1, ArrowLeft: -1, ArrowDown: -1, PageUp: 10, PageDown: -10}

// A box that reports on Enter or on leaving it. What the user is typing is never overwritten.
function textBox(properties, report) {
  const box = make("input", {type: "text", spellcheck: false, autocomplete: "off", ...properties})
  const submit = isEnter => {
    box.isEdited = false
    report(box.value, isEnter)
  }
  box.oninput = () => { box.isEdited = true }
  box.onkeydown = event => { if (event.key == "Enter" && !event.isComposing) submit(true) }
  box.onblur = () => { if (box.isEdited) submit(false) }
  box.show = text => { if (!box.isEdited && box.value != text) box.value = text }
  return box
}

function menu(properties, report) {
  const select = make("select", {...properties, onchange: () => report(select.value)})
  select.show = (value, options) => {
    if (select.shownOptions != JSON.stringify(options))
      select.replaceChildren(...options.map(([key, label]) => make("option", {value: key}, label)))
    Object.assign(select, {shownOptions: JSON.stringify(options), value})
  }
  return select
}

// One handle, or two for a range. Positions are kept exact, so that a typed value is not snapped to a step.
function slider({name, label, handles}, {link}) {
  let scale, positions
  const box = textBox({className: "typed", "data-name": `${name} typed`, "aria-label": `${label}, typed`},
    text => link.input({do: "type", name, text}))
  const track = make("div", {className: "track"})
  const draw = () => {
    const shares = positions.map(position => (position - scale.low) / (scale.high - scale.low))
    inputs.forEach((input, k) => { input.value = positions[k] })
    track.style.cssText = `--from: ${handles > 1 ? shares[0] : 0}; --to: ${shares.at(-1)}`
    inputs[0].style.zIndex = handles > 1 && shares[0] > 0.5 ? 1 : 0  // handles that meet at an end can still be parted
  }
  const move = (k, wanted) => {
    const stepped = scale.low + scale.step * Math.round((wanted - scale.low) / scale.step)
    const low = k ? positions[0] + scale.step : scale.low, high = k + 1 < handles ? positions[1] - scale.step : scale.high
    const position = Math.max(scale.low, Math.min(wanted >= scale.high ? high : Math.max(stepped, low), high, scale.high))
    if (position != positions[k]) {
      positions[k] = position
      link.slide(name, handles > 1 ? [...positions] : position)
    }
    draw()
  }
  const inputs = Array.from({length: handles}, (_, k) => make("input", {
    type: "range", step: "any", "aria-label": label + (handles > 1 ? [", from", ", to"][k] : ""),
    oninput: event => move(k, event.target.valueAsNumber),
    onkeydown: event => {
      if (!(event.key in KEY_STEPS) || event.altKey) return
      event.preventDefault()
      move(k, positions[k] + KEY_STEPS[event.key] * scale.step)
    },
  }))
  track.append(...inputs)
  const element = make("div", {className: `slider handles-${handles}`}, make("span", {}, label), track, box)
  return {element, show(part, isCurrent) {
    box.show(part.text)
    if (!isCurrent && scale) return
    scale = part
    positions = [part.position].flat()
    for (const input of inputs) Object.assign(input, {min: part.low, max: part.high, ariaValueText: part.text})
    draw()
  }}
}

function choice({name, label}, {link}) {
  const select = menu({"aria-label": label}, text => link.input({do: "choose", name, text}))
  return {
    element: make("label", {className: "labelled"}, make("span", {}, label), select),
    show(part, isCurrent) { if (isCurrent || !select.length) select.show(part.text, part.options) },
  }
}

function tick({name, label}, {link}) {
  const box = make("input", {type: "checkbox", onchange: () => link.input({do: "set", settings: {[name]: box.checked}})})
  return {
    element: make("label", {className: "tick"}, box, label),
    show(part, isCurrent) { if (isCurrent) box.checked = part.is_on },
  }
}

function buttons(declared, {link}) {
  const row = declared.buttons.map(({label, is_main}) => make("button",
    {className: is_main ? "main" : "", onclick: () => link.input({do: "press", label})}, label))
  return {
    element: make("div", {className: "buttons"}, ...row),
    show(part) { if ("is_on" in part) row[0].ariaPressed = part.is_on },
  }
}

// A box or a menu whose text is no setting, such as those of the Data page's form.
function field({name, label, placeholder = "", is_menu}, {link}) {
  const report = (text, is_enter = false) => link.input({do: "field", name, text, is_enter})
  const input = (is_menu ? menu : textBox)({placeholder, "aria-label": label}, report)
  return {
    element: make("label", {className: "labelled"}, make("span", {}, label), input),
    show(part, isCurrent) { if (isCurrent && "text" in part) input.show(part.text, part.options) },
  }
}

function upload({label}, shell) {
  const input = make("input", {type: "file", multiple: true, "aria-label": label})
  input.onchange = () => {
    shell.files.upload([...input.files])
    input.value = ""  // or choosing the same file again would go unnoticed
  }
  return {element: make("label", {className: "upload"}, input, label), show() {}}
}

const CONTROLS = {slider, choice, tick, buttons, field, upload}

// Sections of controls in a box that scrolls, and that says so while more lie below.
class Sections {
  constructor(sections, shell, className) {
    Object.assign(this, {link: shell.link, controls: []})
    this.sections = sections.map(({heading, is_folded, controls}) => {
      const made = controls.map(declared => ({...declared, ...CONTROLS[declared.kind](declared, shell)}))
      for (const {name, label, about, element} of made)
        Object.assign(element, {title: [label, about].filter(Boolean).join("\n")}).dataset.name = name
      this.controls.push(...made)
      const body = make("div", {className: "controls"}, ...made.map(control => control.element))
      const element = heading
        ? make("details", {open: !is_folded, ontoggle: () => this.wasClicked && element.open && this.reveal(element)},
          make("summary", {onclick: () => { this.wasClicked = true }}, heading), body)
        : body
      return {element, made}
    })
    const end = make("div", {className: "end"})
    const list = make("div", {className: "list"}, ...this.sections.map(section => section.element), end)
    const more = make("button", {className: "more", hidden: true, tabIndex: -1,
      onclick: () => list.scrollBy({top: 0.7 * list.clientHeight, behavior: "smooth"})}, "More below ▾")
    new IntersectionObserver(entries => { more.hidden = entries.at(-1).isIntersecting }, {root: list}).observe(end)
    this.element = make("div", {className: `sections ${className}`}, list, more)
  }

  reveal(section) { section.scrollIntoView({block: "nearest", behavior: "smooth"}) }

  // A control that has no part does not apply.
  show() {
    for (const {name, element, show} of this.controls) {
      const part = this.link.parts.get(`control/${name}`)
      element.hidden = !part
      if (part) show(part, this.link.isCurrent)
    }
    for (const {element, made} of this.sections) element.hidden = made.every(control => control.element.hidden)
  }
}
