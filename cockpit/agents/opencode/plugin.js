// Runs inside OpenCode's terminal interface. A plugin of its server would do for the events, but
// would hold up the start until npm has installed OpenCode's plugin package.

import fs from "node:fs"
import net from "node:net"
import { Turns } from "./turns.js"

// How long a submitted prompt may take to start a turn.
const SENDING_MS = 5000
const IMAGES = /^(\[Image \d+\]\s*)+/

async function tui(api, options) {
  let written
  let sending
  const waiting = new Map() // request -> "permission" or "question"
  const turns = new Turns(({ model, ...record }) => {
    quietly(() => {
      const provider = api.state.provider.find(({ id }) => id === model.provider)
      record.blind = !provider.models[model.id].capabilities.input.image
    })
    fs.appendFileSync(options.log, JSON.stringify(record) + "\n", { mode: 0o600 })
    written = undefined
    publish()
  })

  const shownSession = () => api.route.current.params?.sessionID

  function inputBox() {
    const editor = api.renderer.currentFocusedEditor
    return editor?.traits?.role === "prompt" && !api.ui.dialog.open ? editor : undefined
  }

  function publish() {
    const box = inputBox()
    const shown = shownSession()
    const parent = shown && api.state.session.get(shown)?.parentID
    if (turns.busy) sending = undefined
    else waiting.clear()
    const state = JSON.stringify({
      ready: api.state.ready,
      session: turns.session ?? parent ?? shown,
      busy: turns.busy || Boolean(sending),
      retrying: turns.retrying,
      asks: [...waiting.values()][0] ?? (api.ui.dialog.open ? "dialog" : parent && "sub-agent"),
      box: box && (box.plainText || box.traits.status === "SHELL" ? "draft" : "empty"),
    })
    if (state === written) return
    written = state
    quietly(() => {
      fs.writeFileSync(`${options.state}.new`, state, { mode: 0o600 })
      fs.renameSync(`${options.state}.new`, options.state)
      ring(options.bell)
    })
  }

  const handlers = {
    ...turns.handlers,
    "permission.asked": (request) => {
      const leaveToHuman = () => waiting.set(request.id, "permission")
      if (!isApproved(request, options.approved)) return leaveToHuman()
      api.client.permission
        .reply({ requestID: request.id, reply: "once" }, { throwOnError: true })
        .catch(() => (leaveToHuman(), publish()))
    },
    "question.asked": ({ id }) => waiting.set(id, "question"),
    "permission.replied": ({ requestID }) => waiting.delete(requestID),
    "question.replied": ({ requestID }) => waiting.delete(requestID),
    "question.rejected": ({ requestID }) => waiting.delete(requestID),
  }
  for (const [type, handle] of Object.entries(handlers)) {
    api.event.on(type, (event) => {
      quietly(() => handle(event.properties))
      publish()
    })
  }

  // The box is emptied some time before the turn begins, and must not look free meanwhile.
  api.renderer.keyInput.prependListener("keypress", (key) => {
    const box = key.name === "return" && inputBox()
    const completing = box && box.traits.capture?.includes("submit")
    if (!box || completing || !box.plainText || box.plainText.startsWith("/")) return
    const mine = (sending = setTimeout(() => {
      if (sending === mine) sending = undefined
      publish()
    }, SENDING_MS))
  })

  const commands = {
    async interrupt() {
      const sessionID = turns.session
      if (!sessionID) return false
      // Aborting alone would leave their dialogs on the screen.
      for (const [requestID, kind] of [...waiting]) {
        if (kind === "question") await api.client.question.reject({ requestID })
        else await api.client.permission.reply({ requestID, reply: "reject" })
      }
      await api.client.session.abort({ sessionID }, { throwOnError: true })
      return true
    },

    clear({ opening, closing, images }) {
      const box = inputBox()
      if (!box) return false
      const text = box.getClipboardText(box.plainText).replace(IMAGES, "").trim()
      // An image that it could not read stays in the box as its path.
      const isPath = text.startsWith("/") && /^\d+\.\w+$/.test(text.split(images)[1] ?? "")
      if (!isPath && !(text.startsWith(opening) && text.endsWith(closing))) return false
      box.clear()
      box.extmarks.clear()
      return true
    },

    async forget({ opening }) {
      const sessionID = shownSession()
      try {
        if (sessionID) await deleteTurn(api.client.session, sessionID, opening)
      } catch {
        api.route.navigate("home") // the next prompt starts a new conversation
      }
      return true
    },

    async startOver() {
      if (!shownSession()) return true
      api.route.navigate("home")
      // Until the next frame, keys would go to the input box that is being taken down.
      await new Promise((resolve) => api.renderer.once("frame", resolve).requestRender())
      return !shownSession()
    },
  }

  await serve(options.socket, async (request) => {
    const result = await commands[request.command](request)
    publish()
    return result
  })
  // With `--session`, a conversation that has since been deleted would keep OpenCode from starting.
  if (options.session && (await api.client.session.get({ sessionID: options.session })).data) {
    api.route.navigate("session", { sessionID: options.session })
  }
  api.renderer.on("frame", publish)
  api.renderer.requestRender()
}

/** Rules in its settings would outrank the user's own `deny`, and the plan agent's. */
function isApproved({ permission, patterns, metadata }, { lines, edits, server }) {
  if (permission === "bash") {
    return Boolean(lines) && new RegExp(`^(?:${lines})$`).test(metadata.command.trim())
  }
  if (permission === "edit") {
    // Paths are from the top of the worktree. Where a patch moves a file to is in its metadata.
    const paths = [...patterns, ...(metadata.files ?? []).map((file) => file.relativePath)]
    return edits && paths.every((path) => !/^(\.\.|\.git)?(\/|$)/.test(path))
  }
  return Boolean(server) && permission.startsWith(`${server}_`)
}

/** Unlike /undo, this leaves the files as they are. */
async function deleteTurn(client, sessionID, opening) {
  const { data: messages } = await client.messages({ sessionID }, { throwOnError: true })
  const doomed = []
  let inside = false
  for (const { info, parts } of messages) {
    const typed = parts.filter((part) => part.type === "text" && !part.synthetic)
    if (info.role === "user" && typed.length) {
      inside = typed[0].text.replace(IMAGES, "").startsWith(opening)
    }
    if (inside) doomed.unshift(info.id)
  }
  for (const messageID of doomed) {
    await client.deleteMessage({ sessionID, messageID }, { throwOnError: true })
  }
}

/** One line of JSON in, and `true` or `false` out. */
function serve(path, answer) {
  fs.rmSync(path, { force: true })
  const server = net.createServer((connection) => {
    let received = ""
    connection.on("error", () => {})
    connection.on("data", async (data) => {
      if (!(received += data).endsWith("\n")) return
      const result = Promise.resolve(received).then(JSON.parse).then(answer)
      connection.end(`${await result.catch(() => false)}\n`)
    })
  })
  return new Promise((resolve, reject) => server.on("error", reject).listen(path, resolve).unref())
}

function ring(bell) {
  const fifo = fs.openSync(bell, fs.constants.O_WRONLY | fs.constants.O_NONBLOCK)
  quietly(() => fs.writeSync(fifo, "\n"))
  fs.closeSync(fifo)
}

/** A supervisor that is gone, or an event of another shape, must not take OpenCode down. */
function quietly(action) {
  try {
    action()
  } catch {}
}

export default { id: "cockpit", tui }
