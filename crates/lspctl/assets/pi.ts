// Written by `lspctl setup`. Remove this line to keep your own changes.
import { execFile } from "node:child_process";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";

const LSPCTL = "lspctl";
const READ_ONLY_TOOLS = ["read", "grep", "find", "ls"];

function runHook(name: string, context: ExtensionContext, fields: object = {}): Promise<string> {
  const event = { hook_event_name: name, session_id: context.sessionManager.getSessionId(), cwd: context.cwd };
  const timeout = name === "Stop" ? 60000 : 10000;
  return new Promise((resolve) => {
    const child = execFile(LSPCTL, ["hook", "pi"], { timeout }, (_, text) => resolve(text));
    child.stdin?.on("error", () => {}).end(JSON.stringify({ ...event, ...fields }));
  });
}

export default function (pi: ExtensionAPI) {
  let hasContinued = false;

  pi.on("session_start", async ({ reason }, context) => {
    await runHook("SessionStart", context, { source: reason === "reload" ? "compact" : reason });
  });
  pi.on("session_compact", async (_, context) => {
    await runHook("SessionStart", context, { source: "compact" });
  });
  pi.on("tool_call", ({ toolName, input }, context) => {
    const toolInput: Record<string, unknown> = input;
    if (toolName.startsWith("mcp__lspd__")) toolInput.root ||= context.cwd;
  });
  pi.on("tool_result", async ({ toolName, input, content, structuredContent, parentToolCallId }, context) => {
    // The result of a nested call goes to a script, not to the model.
    if (parentToolCallId || READ_ONLY_TOOLS.includes(toolName)) return;
    const text = await runHook("PostToolUse", context, { tool_name: toolName, tool_input: { path: input.path } });
    return text ? { content: [...content, { type: "text", text }], structuredContent } : undefined;
  });
  pi.on("agent_before_settle", async ({ outcome, entries }, context) => {
    if (hasContinued || outcome !== "completed") return;
    const content = await runHook("Stop", context);
    if (!content) return;
    hasContinued = true;
    return { entries: [...entries, { type: "custom_message", customType: "lspd", content, display: true }], continue: true };
  });
  pi.on("agent_settled", () => {
    hasContinued = false;
  });
  pi.on("session_shutdown", async (_, context) => {
    await runHook("SessionEnd", context);
  });
}
