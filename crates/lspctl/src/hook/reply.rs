//! Each agent's format for text that a hook gives to the model.

use super::Agent;
use serde_json::{Value, json};

/// The reply to the tool event `event`.
pub fn format_context(agent: Agent, event: &str, text: &str) -> String {
    match agent {
        // Read by lspd's own plugin or extension.
        Agent::Opencode | Agent::Pi => return text.to_owned(),
        Agent::Claude | Agent::Codex => build_additional_context(event, text),
        // Gemini CLI would turn these into HTML entities.
        Agent::Gemini => build_additional_context(event, &text.replace('<', "‹").replace('>', "›")),
        Agent::Cursor => json!({ "additional_context": text }),
        // The CLI reads the top level, and VS Code the nested object.
        Agent::Copilot => {
            let mut reply = build_additional_context(event, text);
            reply["additionalContext"] = text.into();
            reply
        }
    }
    .to_string()
}

/// The reply to the stop event `event` that gives the model another turn.
pub fn format_continuation(agent: Agent, event: &str, text: &str) -> String {
    match agent {
        Agent::Opencode | Agent::Pi | Agent::Claude => return format_context(agent, event, text),
        Agent::Codex => json!({ "decision": "block", "reason": text }),
        Agent::Gemini => json!({ "decision": "deny", "reason": text }),
        Agent::Cursor => json!({ "followup_message": text }),
        Agent::Copilot => {
            let nested = json!({ "hookEventName": event, "decision": "block", "reason": text });
            json!({ "decision": "block", "reason": text, "hookSpecificOutput": nested })
        }
    }
    .to_string()
}

fn build_additional_context(event: &str, text: &str) -> Value {
    json!({ "hookSpecificOutput": { "hookEventName": event, "additionalContext": text } })
}
