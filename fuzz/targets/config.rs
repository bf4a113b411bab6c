//! A config file of any format either loads or fails with an error that names the file. The first
//! line of the input selects the format. `scripts/fuzz` sets temporary directories.

#![no_main]

use lspd_base::dirs;
use lspd_config::Config;
use std::fs;

const FILE_NAMES: [&str; 6] =
    ["daemon.toml", "shared.toml", "opencode.json", "pi-lsp.json", ".lsp.json", "other.json"];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let config_path = dirs::from_variable("LSPD_CONFIG").expect("run this through scripts/fuzz");
    let match_name = |name: &&'static str| Some((*name, bytes.strip_prefix(name.as_bytes())?));
    let Some((name, content)) = FILE_NAMES.iter().find_map(match_name) else { return };
    fs::write(&config_path, format!("include = ['{name}']")).unwrap();
    fs::write(config_path.with_file_name(name), content).unwrap();
    match Config::load() {
        Ok(config) => assert!(config.servers.iter().all(|server| !server.command.is_empty())),
        Err(error) => assert!(error.to_string().contains(name), "{error}"),
    }
});
