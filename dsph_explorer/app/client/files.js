// Files going either way. They travel in pieces, since proxies drop a connection that carries a large message.

class Files {
  constructor(shell) { Object.assign(this, {shell, link: shell.link, pieces: []}) }

  upload(files) {
    if (!files.length) return
    const {largest_upload_bytes, piece_bytes} = this.link.parts.get("limits")
    const content = new Blob(files), listing = files.map(({name, size}) => [name, size])
    // Python words the refusal, and needs only the sizes for that.
    if (content.size > largest_upload_bytes) return this.link.input({do: "upload", listing, offset: 0, piece: ""})
    this.sending = {content, listing, offset: 0, piece_bytes}
    this.sendPiece()
  }

  sendPiece() {
    const sending = this.sending, {content, listing, offset, piece_bytes} = sending, reader = new FileReader()
    const isLast = offset + piece_bytes >= content.size
    reader.onerror = () => this.shell.tell("That file could not be opened. Choose it again.")
    reader.onload = () => {
      if (this.sending !== sending) return
      const message = {do: "upload", listing, offset, piece: reader.result.split(",")[1] ?? ""}
      sending.offset += piece_bytes
      if (isLast) this.sending = null
      if (isLast) this.link.input(message)
      else this.link.say(message)
      this.shell.tell(isLast ? "" : `Uploading… ${Math.round(100 * offset / content.size)}%`)
    }
    reader.readAsDataURL(content.slice(offset, offset + piece_bytes))
  }

  received(message) {
    if (message.is == "next") return this.sending && this.sendPiece()
    if (!message.offset) this.pieces = []
    this.pieces.push(message.content)
    if (!message.is_last) return this.link.say({do: "more"})
    const href = URL.createObjectURL(new Blob(this.pieces))
    make("a", {href, download: message.name}).click()
    setTimeout(() => URL.revokeObjectURL(href), 60_000)
    this.pieces = []
    this.link.say({do: "more"})
  }

  interrupt() {
    if (this.sending) this.shell.tell("The upload was cut off. Choose the file again.")
    this.sending = null
  }
}
