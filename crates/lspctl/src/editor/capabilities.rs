//! Client and server capabilities. The servers are not known at `initialize`, so every capability
//! is advertised. A request that none of a file's servers supports returns null.

use lspd_api::{EDITOR_COMMAND, TOKEN_MODIFIERS, TOKEN_TYPES};
use serde_json::{Value, json};

#[rustfmt::skip]
const BOOLEAN_PROVIDERS: [&str; 18] = [
    "hover", "declaration", "definition", "typeDefinition", "implementation", "references",
    "documentHighlight", "documentSymbol", "workspaceSymbol", "color", "documentFormatting",
    "documentRangeFormatting", "foldingRange", "selectionRange", "linkedEditingRange", "inlayHint",
    "callHierarchy", "typeHierarchy",
];

pub struct EditorCapabilities {
    /// It pulls diagnostics and supports `workspace/diagnostic/refresh`.
    pub pulls_diagnostics: bool,
    pub supports_snippets: bool,
    pub supports_progress: bool,
    /// The other refresh requests to send when a file changes on disk.
    pub refresh_methods: Vec<String>,
}

impl EditorCapabilities {
    pub fn new(capabilities: &Value) -> Self {
        let (document, workspace) = (&capabilities["textDocument"], &capabilities["workspace"]);
        let supports_refresh = |feature: &&str| workspace[feature]["refreshSupport"] == true;
        let features = ["semanticTokens", "inlayHint"].into_iter().filter(supports_refresh);
        Self {
            pulls_diagnostics: document["diagnostic"].is_object()
                && supports_refresh(&"diagnostics"),
            supports_snippets: document["completion"]["completionItem"]["snippetSupport"] == true,
            supports_progress: capabilities["window"]["workDoneProgress"] == true,
            refresh_methods: features
                .map(|feature| format!("workspace/{feature}/refresh"))
                .collect(),
        }
    }
}

pub fn build_initialize_result(editor: &EditorCapabilities) -> Value {
    let to_list = |characters: &str| characters.chars().collect::<Vec<_>>();
    let mut capabilities = json!({
        "positionEncoding": "utf-16",
        "textDocumentSync": { "openClose": true, "change": 2 },
        "completionProvider": { "resolveProvider": true, "triggerCharacters": to_list(".:><\"'`/@#*[(") },
        "signatureHelpProvider": { "triggerCharacters": to_list("(,<{"), "retriggerCharacters": to_list(")") },
        "codeLensProvider": { "resolveProvider": true },
        "documentLinkProvider": { "resolveProvider": true },
        "documentOnTypeFormattingProvider": { "firstTriggerCharacter": "\n", "moreTriggerCharacter": to_list(".=};") },
        "renameProvider": { "prepareProvider": true },
        "semanticTokensProvider": {
            "legend": { "tokenTypes": TOKEN_TYPES, "tokenModifiers": TOKEN_MODIFIERS },
            "full": true,
            "range": true,
        },
        "executeCommandProvider": { "commands": [EDITOR_COMMAND] },
        "workspace": { "fileOperations": { "willRename": { "filters": [{ "pattern": { "glob": "**/*" } }] } } },
    });
    BOOLEAN_PROVIDERS
        .iter()
        .for_each(|feature| capabilities[format!("{feature}Provider")] = true.into());
    capabilities["codeActionProvider"] = json!({ "resolveProvider": true });
    if editor.pulls_diagnostics {
        capabilities["diagnosticProvider"] = json!({ "identifier": "lspd", "interFileDependencies": true, "workspaceDiagnostics": false });
    }
    json!({ "capabilities": capabilities, "serverInfo": { "name": "lspd", "version": lspd_api::VERSION } })
}
