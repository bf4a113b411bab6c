//! `initialize`: what we can do, and what the server can.

use crate::{
    lsp::{Client, protocol::declare_requests},
    routing::LaunchConfig,
};
use lspd_base::{Result, text::uri};
use lspd_config::catalog::DiagnosticsStrategy;
use serde_json::{Value, json};

declare_requests! {
    /// Untyped, because catalog entries merge arbitrary keys into the capabilities.
    Initialize = "initialize": Value => Value;
}

/// Returns the server's capabilities, with its `serverInfo` as one more key.
pub async fn initialize(client: &Client, launch: &LaunchConfig) -> Result<Value> {
    let root = (!launch.root.is_single_file).then_some(&launch.root.dir);
    let mut params = json!({
        "processId": std::process::id(),
        "clientInfo": { "name": "lspd", "version": lspd_api::VERSION },
        // Messages are compared between runs, so they must not follow the user's language.
        "locale": "en",
        "rootPath": root.map(|root| root.to_string_lossy()),
        "rootUri": root.map(|root| uri::from_path(root)),
        "workspaceFolders": launch.get_workspace_folders(),
        "capabilities": capabilities(launch),
    });
    let options = launch.get_initialization_options();
    if !options.is_null() {
        params["initializationOptions"] = options;
    }
    let mut result = client.request::<Initialize>(&params).await?;
    client.notify_raw("initialized", &json!({}));
    for method in launch.get_restrictions().into_iter().flat_map(|it| &it.notifications) {
        client.notify_raw(method, &Value::Null);
    }
    let settings = launch.get_settings();
    if launch.spec.push_settings && !settings.is_null() {
        client.notify_raw("workspace/didChangeConfiguration", &json!({ "settings": settings }));
    }
    let mut capabilities = result.get_mut("capabilities").map(Value::take).unwrap_or_default();
    if let Some(table) = capabilities.as_object_mut() {
        table.insert("serverInfo".into(), result["serverInfo"].clone());
    }
    Ok(capabilities)
}

fn capabilities(launch: &LaunchConfig) -> Value {
    let symbol_kinds = json!({ "valueSet": (1..=26).collect::<Vec<_>>() });
    let action_kinds =
        ["", "quickfix", "refactor", "source", "source.organizeImports", "source.fixAll"];
    let mut capabilities = json!({
        // Editors count in these, and their positions pass through as they are.
        "general": { "positionEncodings": ["utf-16"] },
        "window": { "workDoneProgress": true },
        "workspace": {
            "applyEdit": true,
            "configuration": true,
            "workspaceFolders": true,
            "didChangeWatchedFiles": { "dynamicRegistration": true, "relativePatternSupport": true },
            "executeCommand": {},
            "fileOperations": { "willRename": true },
            "symbol": { "symbolKind": symbol_kinds },
            "workspaceEdit": {
                "documentChanges": true,
                "resourceOperations": ["create", "rename", "delete"],
                "failureHandling": "transactional",
                "changeAnnotationSupport": {},
            },
        },
        "textDocument": {
            "synchronization": { "didSave": true },
            "hover": { "contentFormat": ["markdown", "plaintext"] },
            "definition": {},
            "typeDefinition": {},
            "implementation": {},
            "references": { "container": true },
            "callHierarchy": {},
            "typeHierarchy": {},
            "formatting": {},
            "rename": { "prepareSupport": true, "honorsChangeAnnotations": true },
            "documentSymbol": { "hierarchicalDocumentSymbolSupport": true, "symbolKind": symbol_kinds },
            "codeAction": {
                "codeActionLiteralSupport": { "codeActionKind": { "valueSet": action_kinds } },
                "dataSupport": true,
                "resolveSupport": { "properties": ["edit"] },
            },
        },
        "experimental": { "serverStatusNotification": true },
    });
    lspd_base::json::merge(&mut capabilities["textDocument"], &for_editors());
    lspd_base::json::merge(
        &mut capabilities["textDocument"],
        &build_diagnostic_capabilities(launch.spec.diagnostics),
    );
    lspd_base::json::merge(&mut capabilities, &launch.spec.capabilities);
    capabilities
}

/// What only `lspctl lsp` asks for.
fn for_editors() -> Value {
    let markup = ["markdown", "plaintext"];
    json!({
        "completion": {
            "contextSupport": true,
            "completionItemKind": { "valueSet": (1..=25).collect::<Vec<_>>() },
            "completionItem": {
                "snippetSupport": true,
                "labelDetailsSupport": true,
                "deprecatedSupport": true,
                "documentationFormat": markup,
                "resolveSupport": { "properties": ["documentation", "detail", "additionalTextEdits"] },
            },
        },
        "signatureHelp": {
            "contextSupport": true,
            "signatureInformation": {
                "documentationFormat": markup,
                "activeParameterSupport": true,
                "parameterInformation": { "labelOffsetSupport": true },
            },
        },
        "semanticTokens": {
            "requests": { "full": true, "range": true },
            "tokenTypes": lspd_api::TOKEN_TYPES,
            "tokenModifiers": lspd_api::TOKEN_MODIFIERS,
            "formats": ["relative"],
        },
        "codeLens": {},
        "colorProvider": {},
        "declaration": {},
        "documentHighlight": {},
        "documentLink": {},
        "foldingRange": {},
        "inlayHint": {},
        "linkedEditingRange": {},
        "onTypeFormatting": {},
        "rangeFormatting": {},
        "selectionRange": {},
    })
}

fn build_diagnostic_capabilities(strategy: DiagnosticsStrategy) -> Value {
    let tag_support = json!({ "valueSet": [1, 2] });
    let mut capabilities = json!({
        "diagnostic": { "dynamicRegistration": true, "tagSupport": tag_support, "relatedInformation": true },
    });
    // pyright reads `tagSupport` here even for pulls. An adapter's server does not get this key:
    // typescript-language-server would check and push every open file. `relatedInformation` is
    // omitted because clangd and gopls then remove their notes from the message that `check` shows.
    if strategy != DiagnosticsStrategy::Adapter {
        capabilities["publishDiagnostics"] =
            json!({ "versionSupport": strategy.uses_push(), "tagSupport": tag_support });
    }
    capabilities
}
