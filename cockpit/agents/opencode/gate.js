// Runs inside OpenCode's server, and puts its tool calls to cockpit's gate.

import { spawn } from "node:child_process"

const PATH = "path=args.filePath"
const EDITS = { edit: PATH, write: PATH, apply_patch: "patch=args.patchText" }

async function server({ directory }, { gate: [program, ...words] }) {
  /** What the agent must be told, if anything. A gate that does not run denies. */
  function ask(question, payload) {
    return new Promise((resolve) => {
      let message = ""
      const hook = spawn(program, [...words, ...question], { stdio: ["pipe", "ignore", "pipe"] })
      hook.stderr.setEncoding("utf8").on("data", (text) => (message += text))
      hook.on("error", (error) => resolve(`Cockpit's gate does not run: ${error.message}`))
      hook.on("close", (code) => resolve(code === 0 ? "" : message || "Cockpit's gate failed."))
      hook.stdin.on("error", () => {}).end(JSON.stringify(payload))
    })
  }

  return {
    async "tool.execute.before"({ tool, callID }, { args }) {
      let denial
      if (tool === "bash") {
        denial = await ask(["shell-begins", "call=callID", "command=args.command"], { callID, args })
      } else if (tool === "webfetch") denial = await ask(["fetch", "url=args.url"], { args })
      else if (Object.hasOwn(EDITS, tool)) {
        denial = await ask(["before", "cwd=directory", EDITS[tool]], { directory, args })
      }
      if (denial) throw new Error(denial)
    },

    async "tool.execute.after"({ tool, callID }, result) {
      const news = tool === "bash" && (await ask(["shell-ended", "call=callID"], { callID }))
      if (news) result.output += `\n\n${news}`
    },
  }
}

export default { id: "cockpit-gate", server }
