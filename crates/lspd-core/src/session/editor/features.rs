//! The requests that are forwarded, and how each is routed.

use crate::symbols::position_request::RequiredCapability;
use lspd_config::catalog::Feature;

pub struct Method {
    pub requirement: RequiredCapability,
    /// Every server of the file is queried, and the lists are merged. Otherwise the first responds.
    pub merges_responses: bool,
    /// The response has items that the editor may send back to the server that returned them.
    pub returns_items: bool,
}

pub const COMPLETION: &str = "textDocument/completion";
pub const DIAGNOSTIC: &str = "textDocument/diagnostic";
pub const EXECUTE_COMMAND: &str = "workspace/executeCommand";

pub fn find_method(name: &str) -> Option<&'static Method> {
    METHODS.iter().find(|method| method.requirement.method == name)
}

const fn forward(method: &'static str, capability: &'static str) -> Method {
    let requirement = RequiredCapability {
        description: method,
        feature: Feature::Any,
        capability_key: capability,
        method,
        searches_project: false,
    };
    Method { requirement, merges_responses: false, returns_items: false }
}

impl Method {
    const fn with_merge(self) -> Self {
        Self { merges_responses: true, ..self }
    }

    const fn with_items(self) -> Self {
        Self { returns_items: true, ..self }
    }

    const fn with_project_search(mut self) -> Self {
        self.requirement.searches_project = true;
        self
    }

    /// A fallback server may be started for it. That suits requests that the user triggers, and not
    /// those that an editor sends automatically.
    const fn with_feature(mut self, feature: Feature) -> Self {
        self.requirement.feature = feature;
        self
    }
}

#[rustfmt::skip]
const METHODS: &[Method] = &[
    forward(COMPLETION, "completionProvider").with_merge().with_items(),
    forward("completionItem/resolve", "completionProvider.resolveProvider").with_items(),
    forward("textDocument/hover", "hoverProvider"),
    forward("textDocument/signatureHelp", "signatureHelpProvider"),
    forward("textDocument/declaration", "declarationProvider"),
    forward("textDocument/definition", "definitionProvider"),
    forward("textDocument/typeDefinition", "typeDefinitionProvider"),
    forward("textDocument/implementation", "implementationProvider").with_project_search().with_feature(Feature::Implementations),
    forward("textDocument/references", "referencesProvider").with_project_search(),
    forward("textDocument/documentHighlight", "documentHighlightProvider"),
    forward("textDocument/documentSymbol", "documentSymbolProvider"),
    forward("textDocument/codeAction", "codeActionProvider").with_merge().with_items(),
    forward("codeAction/resolve", "codeActionProvider.resolveProvider").with_items(),
    forward("textDocument/codeLens", "codeLensProvider").with_merge().with_items(),
    forward("codeLens/resolve", "codeLensProvider.resolveProvider").with_items(),
    forward("textDocument/documentLink", "documentLinkProvider").with_merge().with_items(),
    forward("documentLink/resolve", "documentLinkProvider.resolveProvider").with_items(),
    forward("textDocument/documentColor", "colorProvider"),
    forward("textDocument/colorPresentation", "colorProvider"),
    forward("textDocument/formatting", "documentFormattingProvider").with_feature(Feature::Format),
    forward("textDocument/rangeFormatting", "documentRangeFormattingProvider").with_feature(Feature::Format),
    forward("textDocument/onTypeFormatting", "documentOnTypeFormattingProvider"),
    forward("textDocument/prepareRename", "renameProvider.prepareProvider"),
    forward("textDocument/rename", "renameProvider").with_project_search(),
    forward("textDocument/foldingRange", "foldingRangeProvider"),
    forward("textDocument/selectionRange", "selectionRangeProvider"),
    forward("textDocument/linkedEditingRange", "linkedEditingRangeProvider"),
    forward("textDocument/inlayHint", "inlayHintProvider"),
    forward("textDocument/semanticTokens/full", "semanticTokensProvider.full"),
    forward("textDocument/semanticTokens/range", "semanticTokensProvider.range"),
    forward("textDocument/prepareCallHierarchy", "callHierarchyProvider").with_items().with_feature(Feature::CallHierarchy),
    forward("callHierarchy/incomingCalls", "").with_items().with_project_search(),
    forward("callHierarchy/outgoingCalls", "").with_items(),
    forward("textDocument/prepareTypeHierarchy", "typeHierarchyProvider").with_items().with_feature(Feature::TypeHierarchy),
    forward("typeHierarchy/supertypes", "").with_items(),
    forward("typeHierarchy/subtypes", "").with_items().with_project_search(),
    forward(DIAGNOSTIC, "").with_merge(),
    forward(EXECUTE_COMMAND, ""),
    forward("workspace/symbol", "workspaceSymbolProvider").with_merge().with_project_search(),
    forward("workspace/willRenameFiles", "workspace.fileOperations.willRename").with_project_search(),
];
