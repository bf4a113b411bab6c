// Written by `lspctl setup`. Remove this line to keep your own changes.
import { execFile } from "node:child_process";

const LSPCTL = "lspctl";
const READ_ONLY_TOOLS = ["read", "grep", "glob", "list", "webfetch", "websearch", "todowrite"];
// The sessions whose next message is this plugin's. It is shared, because a prompt during `dispose`
// makes opencode create a second instance of the plugin, which receives that message.
const continuedSessions = new Set();

export const Lspd = async ({ directory, client }) => {
  const sessions = new Set();
  // A subagent has a session of its own, which lspd treats as a part of its top-level session.
  const rootSessions = new Map();
  // The sessions in a turn that the user has started and not interrupted. opencode can send
  // several idle events for one turn, and only the first ends it.
  const activeTurns = new Set();
  const continuations = new Set();

  const runHook = (name, session, fields = {}) =>
    new Promise((resolve) => {
      const root = rootSessions.get(session);
      sessions.add(root ?? session);
      const ids = root ? { session_id: root, agent_id: session } : { session_id: session };
      const event = { hook_event_name: name, cwd: directory, ...ids, ...fields };
      const timeout = name === "Stop" ? 60000 : 10000;
      const child = execFile(LSPCTL, ["hook", "opencode"], { timeout }, (_, text) => resolve(text));
      child.stdin?.on("error", () => {}).end(JSON.stringify(event));
    });

  const endSession = async (session) => {
    if (!rootSessions.delete(session)) await runHook("SessionEnd", session);
    sessions.delete(session);
    activeTurns.delete(session);
    continuedSessions.delete(session);
  };

  // opencode has no hook before a turn ends, so the errors start another one.
  const continueWithOpenErrors = async (id) => {
    if (!activeTurns.delete(id) || rootSessions.has(id)) return;
    const text = await runHook("Stop", id);
    if (!text) return;
    const messages = await client.session.messages({ path: { id } });
    const { agent, model } = messages.data?.findLast(({ info }) => info.role === "user")?.info ?? {};
    continuedSessions.add(id);
    await client.session.prompt({ path: { id }, body: { agent, model, parts: [{ type: "text", text }] } });
  };

  return {
    event: async ({ event: { type, properties } }) => {
      if (type === "session.created") {
        const { id, parentID } = properties.info;
        if (parentID) rootSessions.set(id, rootSessions.get(parentID) ?? parentID);
        await runHook("SessionStart", id);
      }
      if (type === "session.compacted") await runHook("SessionStart", properties.sessionID, { source: "compact" });
      if (type === "session.deleted") await endSession(properties.info.id);
      if (type === "session.error") activeTurns.delete(properties.sessionID);
      if (type === "session.idle") {
        const continuation = continueWithOpenErrors(properties.sessionID).catch(() => {});
        continuations.add(continuation);
        await continuation;
        continuations.delete(continuation);
      }
    },
    "chat.message": async ({ sessionID }) => {
      if (!continuedSessions.delete(sessionID)) activeTurns.add(sessionID);
    },
    "tool.execute.before": async ({ tool }, { args }) => {
      if (tool.startsWith("lspd_") && args && !args.root) args.root = directory;
    },
    "tool.execute.after": async ({ tool, sessionID, args }, result) => {
      // A subtask that failed has no result.
      if (!result || READ_ONLY_TOOLS.includes(tool)) return;
      const input = { file_path: args?.filePath, command: args?.patchText };
      const text = await runHook("PostToolUse", sessionID, { tool_name: tool, tool_input: input });
      if (!text) return;
      // An MCP tool's result has `content` instead of `output`.
      if (Array.isArray(result.content)) result.content.push({ type: "text", text });
      else result.output += `\n\n${text}`;
    },
    dispose: async () => {
      // `opencode run` exits as soon as its session is idle.
      await Promise.all(continuations);
      await Promise.all([...sessions].map(endSession));
    },
  };
};
