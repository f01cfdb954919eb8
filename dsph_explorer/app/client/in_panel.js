// The entry under Panel: on a server, or inside one of Panel's layouts in a notebook.

// A dashboard whose connection has closed looks for its server this often, and reloads when it has found it twice. The
// wait gives Panel time to rejoin the old session, where it is set to.
const SEARCH_EVERY_MS = 1500, FINDS_BEFORE_RELOAD = 2

// By this the server knows a tab that was reloaded, and gives it back its uploads.
function tabName() {
  try {
    return sessionStorage.dsphTab ??= crypto.getRandomValues(new Uint32Array(4)).join("-")
  } catch {
    return ""  // the browser allows no storage
  }
}

export function render({model, view}) {
  const element = make("div")
  const post = text => model.send_msg(text)
  const shell = new Shell(element, {post, kind: model.host, Bokeh: globalThis.Bokeh, tab: tabName()})
  let finds = 0, isClosed = false
  model.on("msg:custom", content => {
    isClosed = false
    shell.link.receive(content)
  })
  view.model.document.on_event("connection_lost", () => {
    isClosed = true
    shell.link.setLost(true)
  })
  const search = setInterval(async () => {
    if (!isClosed || !shell.ownsAddress) return finds = 0
    // Any answer from the server will do, but not a proxy's report that there is none.
    const reply = await fetch(location.pathname, {method: "HEAD", cache: "no-store"}).catch(() => null)
    finds = reply && reply.status < 500 ? finds + 1 : 0
    if (finds >= FINDS_BEFORE_RELOAD && isClosed) location.replace(location.pathname + shell.link.parts.get("address"))
  }, SEARCH_EVERY_MS)
  model.on("remove", () => {
    clearInterval(search)
    shell.close()
  })
  return element
}
