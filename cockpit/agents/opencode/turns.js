// Follows OpenCode's turns through its events. Reports `accepted`, and then one `ended`.

// For a turn that comes to rest without the events that normally end it.
const AT_REST_MS = 2000

export class Turns {
  #report
  #parents = new Map() // a sub-agent's session -> the session that started it
  #working = new Map() // session -> its status, unless that is idle
  #prompts = new Map() // session -> its newest user message
  #turn
  #timer

  constructor(report) {
    this.#report = report
  }

  get busy() {
    return Boolean(this.#turn) || this.#working.size > 0
  }

  /** The error after which OpenCode is waiting to try again. */
  get retrying() {
    return [...this.#working.values()].find((status) => status.type === "retry")?.message
  }

  get session() {
    return this.#turn?.session
  }

  handlers = {
    "session.created": ({ info }) => this.#sessionSeen(info),
    "session.updated": ({ info }) => this.#sessionSeen(info),
    "session.status": ({ sessionID, status }) => this.#status(sessionID, status),
    "session.error": ({ sessionID, error }) => {
      if (this.#turn && sessionID === this.session) this.#turn.error = error
    },
    "message.updated": ({ info }) => (info.role === "user" ? this.#asked(info) : this.#step(info)),
    "message.part.updated": ({ part }) => this.#part(part),
  }

  #sessionSeen(info) {
    if (info.parentID) this.#parents.set(info.id, info.parentID)
  }

  #asked({ id, sessionID, time }) {
    // Old messages are announced again when their summary of changed files is updated.
    const newest = this.#prompts.get(sessionID)
    if (this.#parents.has(sessionID) || (newest && newest.created >= time.created)) return
    this.#prompts.set(sessionID, { id, created: time.created, texts: new Map() })
  }

  #part(part) {
    if (part.type !== "text" || part.synthetic || part.ignored) return
    const prompt = this.#prompts.get(part.sessionID)
    const message = prompt?.id === part.messageID ? prompt : this.#turn?.steps.get(part.messageID)
    message?.texts.set(part.id, part.text)
  }

  #status(session, status) {
    clearTimeout(this.#timer)
    if (status.type === "idle") this.#working.delete(session)
    else this.#working.set(session, status)
    if (!this.#turn) {
      if (status.type === "busy") this.#begin(session)
      return
    }
    if ([...this.#working.keys()].some((other) => this.#root(other) === this.session)) return
    // After an error it says `idle` twice, and would lose a prompt sent before the second.
    // A background sub-agent that comes to rest is about to wake its parent.
    if (session === this.session && this.#turn.last?.info.time.completed) this.#end()
    else this.#timer = setTimeout(() => this.#end(), AT_REST_MS)
  }

  #step(info) {
    this.#count(info)
    if (!this.#turn || info.sessionID !== this.session) return
    const known = this.#turn.steps.get(info.id)
    if (known) known.info = info
    if (known || info.time.completed) return
    const prompt = this.#prompts.get(info.sessionID)
    if (prompt?.id === info.parentID && prompt.texts.size && !prompt.taken) {
      // Typed while it worked: this follows a turn that has its answer, and joins any other.
      if (this.#turn.last && isAnswer(this.#turn.last)) {
        this.#end()
        this.#begin(info.sessionID)
      }
      prompt.taken = true
    }
    const turn = this.#turn
    turn.requests.set(info.id, info.tokens)
    turn.steps.set(info.id, (turn.last = { info, texts: new Map() }))
    turn.error = undefined // it has got over it, as it does an overflow by compacting
  }

  /** A message is announced several times, and has its tokens by the last. */
  #count({ id, sessionID, tokens }) {
    const delegated = this.#parents.has(sessionID) && this.#root(sessionID) === this.session
    if (delegated || this.#turn?.requests.has(id)) this.#turn.requests.set(id, tokens)
  }

  #begin(session) {
    const prompt = this.#prompts.get(session)
    if (!prompt?.texts.size || prompt.taken) return // a shell command, or /compact
    prompt.taken = true
    this.#turn = { session, steps: new Map(), requests: new Map() }
    this.#report({ event: "accepted", prompt: textOf(prompt) })
  }

  #end() {
    const { steps, requests, last, error = last?.info.error } = this.#turn
    this.#turn = undefined
    // After compacting, it asks the model to go on even if the model had answered.
    const answers = [...steps.values()].filter(isAnswer).map(textOf)
    this.#report({
      event: "ended",
      finish: last?.info.finish,
      answer: last && isAnswer(last) ? answers.filter(Boolean).join("\n\n") : undefined,
      error: error?.name,
      message: error?.data?.message,
      status: error?.data?.statusCode,
      tokens: sum(requests.values()),
      model: last && { provider: last.info.providerID, id: last.info.modelID },
    })
  }

  #root(session) {
    return this.#parents.has(session) ? this.#root(this.#parents.get(session)) : session
  }
}

function textOf(message) {
  return [...message.texts.values()].filter(Boolean).join("\n")
}

/** Tokens in and out. OpenCode counts cached and reasoning tokens apart from the others. */
function sum(counts) {
  let [read, written] = [0, 0]
  for (const tokens of counts) {
    read += (tokens?.input ?? 0) + (tokens?.cache?.read ?? 0) + (tokens?.cache?.write ?? 0)
    written += (tokens?.output ?? 0) + (tokens?.reasoning ?? 0)
  }
  return [read, written]
}

function isAnswer({ info }) {
  return Boolean(info.finish) && !["tool-calls", "unknown"].includes(info.finish) && !info.summary
}
