// The entry as a Jupyter widget, which JupyterLab, Notebook 7, VS Code and Colab all show.

// Stands among ipywidgets' own controls, and greys them while Python does not answer.
function watchOver(el, post, onShown) {
  const notice = make("p", {hidden: true, role: "alert", "data-name": "lost"}, LOST.notebook)
  notice.style.cssText = "margin: 4px 0; padding: 6px 10px; background: #a63c00; color: #fff; border-radius: 6px"
  el.append(notice)
  const link = new Link(post, document.body, {changed: onShown, lost(isLost) {
    notice.hidden = !isLost
    for (const row of el.parentElement?.children ?? [])
      if (row !== el) Object.assign(row, {inert: isLost}).style.opacity = isLost ? 0.4 : 1
  }})
  link.hello()
  return {link, close: () => link.close()}
}

export default {
  render({model, el}) {
    const post = text => model.send(text)
    // The still picture that follows this output is for a notebook without its kernel. The rule goes when we do.
    const rule = make("style")
    const onShown = () => { rule.textContent ||= `.${model.get("still_class")} { display: none }` }
    const element = make("div")
    el.append(element)
    document.head.append(rule)
    const shown = model.get("is_watchman") ? watchOver(el, post, onShown) : new Shell(element, {post, kind: "notebook", onShown})
    model.on("msg:custom", (_, [content]) => shown.link.receive(content))
    model.on("comm_live_update", () => shown.link.say({do: "ping"}))  // a restart need not wait for the next ping
    return () => {
      rule.remove()
      shown.close()
    }
  },
}
