//! PraisonAI's `servers` mapping, as JSON. Each key is a language, and its entry merges over
//! PraisonAI's default for that language.

use super::definitions::build_definition;
use crate::{json_file::JsonFile, layer::Layer, server_override::ServerOverride};
use lspd_base::Result;
use serde::Deserialize;
use serde_json::Value;

#[derive(Default, Deserialize)]
#[serde(default)]
struct ServerEntry {
    command: Option<String>,
    args: Option<Vec<String>>,
    extensions: Option<Vec<String>>,
    root_markers: Option<Vec<String>>,
    install_hint: Option<String>,
    initialization_options: Value,
}

/// A language's command line and extensions in PraisonAI.
fn get_defaults(language: &str) -> (&'static [&'static str], &'static [&'static str]) {
    const TSSERVER: &[&str] = &["typescript-language-server", "--stdio"];
    match language {
        "python" => (&["pylsp"], &[".py", ".pyi"]),
        "javascript" => (TSSERVER, &[".js", ".jsx", ".mjs", ".cjs"]),
        "typescript" => (TSSERVER, &[".ts", ".tsx"]),
        "rust" => (&["rust-analyzer"], &[".rs"]),
        "go" => (&["gopls"], &[".go"]),
        _ => (&[], &[]),
    }
}

pub fn read(file: &JsonFile, map_keys: &[&str]) -> Result<Layer> {
    let mut layer = Layer::of(&file.path);
    for language in file.get_keys(map_keys)? {
        let keys = [map_keys, &[language]].concat();
        if !file.get_value(&keys).is_object() {
            layer
                .notes
                .push(file.build_error(&keys, "skipped, since it is not an object").to_string());
            continue;
        }
        let server: ServerEntry = file.get(&keys)?;
        let (command_line, extensions) = get_defaults(language);
        let to_strings =
            |items: &[&str]| items.iter().map(|item| (*item).to_owned()).collect::<Vec<_>>();
        let default = ServerOverride::default().with_command_line(to_strings(command_line));
        let command = server.command.or(default.command.clone());
        // The built-in `typescript` also serves JavaScript, so it keeps its extensions.
        let is_built_in =
            crate::catalog::get_built_in_servers().iter().any(|spec| spec.id == language);
        let entry = ServerOverride {
            args: server.args.or(default.args.filter(|_| command == default.command)),
            extensions: server.extensions.or((!is_built_in).then(|| to_strings(extensions))),
            root_markers: server.root_markers,
            install_hint: server.install_hint,
            initialization_options: server.initialization_options,
            command,
            ..ServerOverride::default()
        };
        layer.servers.push(build_definition(file, &keys, language, entry));
    }
    Ok(layer)
}
