//! A temporary directory to route files in.

use super::{LaunchConfig, LaunchError, Route, RouteResolver, RoutingContext};
use lspd_config::{Config, Settings, catalog::ServerSpec, trust::Trust};
use serde_json::json;
use std::{fs, os::unix::fs::PermissionsExt, path::PathBuf, sync::Arc};
use tempfile::TempDir;

/// The caller's root is the repository `app`, and its `PATH` is `bin`.
pub struct Fixture {
    pub directory: TempDir,
    pub settings: Settings,
}

impl Fixture {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let settings =
            Settings { config: Config::built_in(), trust: Trust::default(), error: None };
        let fixture = Self { directory: tempfile::tempdir().unwrap(), settings };
        fixture.write("app/.git/HEAD", "");
        files.iter().for_each(|(path, content)| fixture.write(path, content));
        fixture
    }

    pub fn get_path(&self, path: &str) -> PathBuf {
        fs::canonicalize(self.directory.path()).unwrap().join(path)
    }

    /// Every file is executable, so it can stand for a program.
    pub fn write(&self, path: &str, content: &str) {
        let path = self.get_path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn trust(&mut self, dir: &str) {
        self.settings.trust =
            serde_json::from_value(json!({ "directories": [self.get_path(dir)] })).unwrap();
    }

    pub fn set_servers(&mut self, servers: impl IntoIterator<Item = ServerSpec>) {
        self.settings.config.servers = servers.into_iter().map(Arc::new).collect();
    }

    pub fn get_spec(&self, id: &str) -> &ServerSpec {
        self.settings.config.get_server(id).unwrap()
    }

    pub fn route(
        &self,
        file: &str,
        requested_servers: &[&str],
        env: &[(&str, &str)],
    ) -> Arc<Route> {
        let search_path = self.get_path("bin").display().to_string();
        let env = [("PATH", search_path.as_str())].into_iter().chain(env.iter().copied());
        let routing = RoutingContext {
            root: self.get_path("app"),
            env: Arc::new(env.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()),
            requested_servers: requested_servers.iter().map(|id| (*id).to_owned()).collect(),
        };
        RouteResolver::new(&self.settings, &routing).route_file(&self.get_path(file)).unwrap()
    }

    pub fn list_selected(&self, file: &str, requested_servers: &[&str]) -> Vec<String> {
        let route = self.route(file, requested_servers, &[]);
        route.get_selected().map(|candidate| candidate.spec.id.clone()).collect()
    }

    pub fn resolve_launch(
        &self,
        file: &str,
        id: &str,
        env: &[(&str, &str)],
    ) -> Result<Arc<LaunchConfig>, LaunchError> {
        self.route(file, &[id], env).get_selected().next().unwrap().launch.clone()
    }
}

/// A server for `.my` files whose command is `ID-ls`.
pub fn build_spec(id: &str) -> ServerSpec {
    ServerSpec {
        id: id.into(),
        command: format!("{id}-ls"),
        languages: [(".my".into(), "my".into())].into(),
        runs_project_code: false,
        ..ServerSpec::default()
    }
}
