//! The table of operations. The [`Request`] impls, the daemon's dispatch and `rpc.discover`, the
//! subcommands and their examples, and the MCP tools are all generated from it.

use crate::*;
use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};

/// Invokes the macro `$callback` with every entry of the table, in `--help` order.
///
/// An entry is the name of a request type and three required keys:
///
/// - `rpc: (METHOD, RESPONSE, HANDLER)`. `HANDLER` is `query` (an `impl Operation` in `lspd-core`),
///   `edit` (the same, for a request with a `write` field) or `daemon` (an `impl DaemonOperation`
///   in `lspd-server`).
/// - `cli: (SUBCOMMAND, RUNNER, [EXAMPLE, ...])`, or `()` for no subcommand. `RUNNER` is `standard`
///   (send the request and render the response) or `custom` (an `impl CustomCommand` in `lspctl`).
/// - `mcp: (TOOL, [FIELD, ...], [ALIAS, ...])`, or `()` for no tool. Each `FIELD` of the request is
///   set from the tool's arguments, and the others keep their defaults. Each `ALIAS` is another
///   accepted value of the tool's `operation` argument.
#[macro_export]
macro_rules! with_operations {
    ($callback:ident) => {
        $callback! {
            Check {
                rpc: ("check", CheckAnswer, query),
                cli: (Check, custom, [
                    "check src/app.py",
                    "check --new",
                    "check --base main --severity error",
                ]),
                mcp: (Diagnostics, [paths, new, base, severity, max_files], []),
            }
            Definition {
                rpc: ("definition", Answer<Location>, query),
                cli: (Definition, standard, [
                    "definition Greeter.greet",
                    "definition src/cli.py:31:9",
                ]),
                mcp: (Navigation, [target], ["goToDefinition", "prepareCallHierarchy"]),
            }
            TypeDefinition {
                rpc: ("type_definition", Answer<Location>, query),
                cli: (TypeDefinition, standard, ["type-definition src/cli.py:31:greeter"]),
                mcp: (Navigation, [target], []),
            }
            Implementations {
                rpc: ("implementations", Answer<Location>, query),
                cli: (Implementations, standard, ["implementations Shape"]),
                mcp: (Navigation, [target], ["goToImplementation"]),
            }
            References {
                rpc: ("references", Answer<Location>, query),
                cli: (References, standard, ["references src/app.py:greet"]),
                mcp: (Navigation, [target], ["findReferences"]),
            }
            Hover {
                rpc: ("hover", Answer<HoverText>, query),
                cli: (Hover, standard, ["hover src/cli.py:31:greet"]),
                mcp: (Navigation, [target], []),
            }
            Show {
                rpc: ("show", Answer<Source>, query),
                cli: (Show, standard, ["show Greeter.greet", "show parse_config Config"]),
                mcp: (Navigation, [targets], []),
            }
            SymbolContext {
                rpc: ("context", ContextAnswer, query),
                cli: (Context, standard, ["context Greeter.greet"]),
                mcp: (Navigation, [target], []),
            }
            Impact {
                rpc: ("impact", ImpactAnswer, query),
                cli: (Impact, standard, ["impact", "impact --base main --tests"]),
                mcp: (Navigation, [base, tests], []),
            }
            Callers {
                rpc: ("callers", Answer<HierarchyNode>, query),
                cli: (Callers, standard, ["callers parse_config --depth 2"]),
                mcp: (Navigation, [target, depth], ["incomingCalls"]),
            }
            Callees {
                rpc: ("callees", Answer<HierarchyNode>, query),
                cli: (Callees, standard, ["callees main"]),
                mcp: (Navigation, [target, depth], ["outgoingCalls"]),
            }
            Supertypes {
                rpc: ("supertypes", Answer<HierarchyNode>, query),
                cli: (Supertypes, standard, ["supertypes Square"]),
                mcp: (Navigation, [target, depth], []),
            }
            Subtypes {
                rpc: ("subtypes", Answer<HierarchyNode>, query),
                cli: (Subtypes, standard, ["subtypes Shape --depth 3"]),
                mcp: (Navigation, [target, depth], []),
            }
            Outline {
                rpc: ("outline", OutlineAnswer, query),
                cli: (Outline, standard, ["outline src/app.py", "outline src --limit 100"]),
                mcp: (Navigation, [paths], ["documentSymbol"]),
            }
            Symbols {
                rpc: ("symbols", Answer<Symbol>, query),
                cli: (Symbols, standard, ["symbols config --kind class"]),
                mcp: (Navigation, [query], ["workspaceSymbol"]),
            }
            Rename {
                rpc: ("rename", EditAnswer, edit),
                cli: (Rename, standard, ["rename Greeter.greet welcome --write"]),
                mcp: (Refactoring, [target, new, unresolved, text_matches, write], []),
            }
            Move {
                rpc: ("move", EditAnswer, edit),
                cli: (Move, standard, ["move src/util.ts src/text/format.ts --write"]),
                mcp: (Refactoring, [from, to, unresolved, write], []),
            }
            Replace {
                rpc: ("replace", EditAnswer, edit),
                cli: (Replace, custom, ["replace Greeter.greet --write"]),
                mcp: (Refactoring, [target, text, write], []),
            }
            Insert {
                rpc: ("insert", EditAnswer, edit),
                cli: (Insert, custom, ["insert Greeter.greet --after --write"]),
                mcp: (Refactoring, [target, text, before, after, write], []),
            }
            Delete {
                rpc: ("delete", EditAnswer, edit),
                cli: (Delete, standard, ["delete Greeter.greet --write"]),
                mcp: (Refactoring, [target, unresolved, write], []),
            }
            Fix {
                rpc: ("fix", EditAnswer, edit),
                cli: (Fix, standard, ["fix src/app.py --kind source.organizeImports"]),
                mcp: (SourceFix, [file, kind, write], []),
            }
            Actions {
                rpc: ("actions", ActionsAnswer, edit),
                cli: (Actions, standard, [
                    "actions src/cli.py:31:9",
                    "actions src/cli.py:31:9 --apply 1 --write",
                ]),
                mcp: (Refactoring, [target, apply, write], []),
            }
            Format {
                rpc: ("format", EditAnswer, edit),
                cli: (Format, standard, ["format src/app.py --write"]),
                mcp: (Refactoring, [files, write], []),
            }
            RawRequest {
                rpc: ("request", Answer<serde_json::Value>, query),
                cli: (Request, standard, ["request src/app.py textDocument/foldingRange"]),
                mcp: (),
            }
            Warm {
                rpc: ("warm", Answer<ServerName>, query),
                cli: (Warm, standard, ["warm"]),
                mcp: (),
            }
            Status {
                rpc: ("status", DaemonStatus, daemon),
                cli: (Status, custom, ["status"]),
                mcp: (),
            }
            Servers {
                rpc: ("servers", Catalog, query),
                cli: (Servers, standard, ["servers python"]),
                mcp: (),
            }
            Which {
                rpc: ("which", Routing, query),
                cli: (Which, standard, ["which src/app.py"]),
                mcp: (),
            }
            Doctor {
                rpc: ("doctor", DoctorReport, query),
                cli: (Doctor, custom, ["doctor"]),
                mcp: (),
            }
            Logs {
                rpc: ("logs", ServerOutput, query),
                cli: (Logs, custom, ["logs pyright"]),
                mcp: (),
            }
            Restart {
                rpc: ("restart", Answer<ServerName>, query),
                cli: (Restart, standard, ["restart pyright"]),
                mcp: (),
            }
            Reload {
                rpc: ("reload", Stopped, daemon),
                cli: (Reload, custom, ["reload"]),
                mcp: (),
            }
            Stop {
                rpc: ("stop", Stopped, daemon),
                cli: (Stop, custom, ["stop"]),
                mcp: (),
            }
            BeginSession {
                rpc: ("begin_session", SessionBase, query),
                cli: (),
                mcp: (),
            }
            NewDiagnostics {
                rpc: ("news", NewDiagnosticsAnswer, query),
                cli: (),
                mcp: (),
            }
            EditorDocument {
                rpc: ("editor_document", (), query),
                cli: (),
                mcp: (),
            }
            EditorRequest {
                rpc: ("editor_request", EditorReply, query),
                cli: (),
                mcp: (),
            }
            EditorWait {
                rpc: ("editor_wait", EditorState, daemon),
                cli: (),
                mcp: (),
            }
            EndSession {
                rpc: ("end_session", Stopped, daemon),
                cli: (),
                mcp: (),
            }
        }
    };
}

/// The params of one RPC method.
pub trait Request: Serialize + DeserializeOwned + JsonSchema + Send + 'static {
    const METHOD: &'static str;
    type Response: Clone + Serialize + DeserializeOwned + JsonSchema + Send + 'static;

    /// Whether the request modifies files. A daemon that disconnects may already have applied it,
    /// so a client must not retry it.
    fn is_write(&self) -> bool {
        false
    }
}

macro_rules! impl_requests {
    (@is_write edit) => {
        fn is_write(&self) -> bool {
            self.write
        }
    };
    (@is_write query) => {};
    (@is_write daemon) => {};
    ($($request:ident {
        rpc: ($method:literal, $response:ty, $handler:ident), cli: $cli:tt, mcp: $mcp:tt,
    })*) => {$(
        impl Request for $request {
            const METHOD: &'static str = $method;
            type Response = $response;
            impl_requests!(@is_write $handler);
        }
    )*};
}

with_operations!(impl_requests);
