//! Writes plants, and checks their marker files in `../markers`.

use lspd_test_kit::Project;
use std::{fs, path::PathBuf};

pub trait Plants {
    /// The marker file of the plant `name`, which is usually the plant's path.
    fn get_marker_path(&self, name: &str) -> PathBuf;
    /// Writes an executable that creates its marker and fails.
    fn plant_executable(&self, path: &str);
    fn plant_python(&self, path: &str);
    fn plant_javascript(&self, path: &str);
    fn prepend_to_path(&mut self, directory: &str);
    /// Sends each kind of request to `server` for `target`, which is `FILE:LINE:COLUMN`. Servers
    /// lack some operations, so the caller asserts on a response of its own.
    fn run_operations(&self, server: &str, target: &str);
    fn assert_no_plant_ran(&self);
    fn assert_plant_ran(&self, name: &str);
}

impl Plants for Project {
    fn get_marker_path(&self, name: &str) -> PathBuf {
        let directory = self.path("../markers");
        fs::create_dir_all(&directory).unwrap();
        directory.join(name.replace('/', "-"))
    }

    fn plant_executable(&self, path: &str) {
        self.write_script(path, &format!(": >{:?}; exit 1", self.get_marker_path(path)));
    }

    fn plant_python(&self, path: &str) {
        // One `import` line, which is also valid in a `.pth` file. No file can shadow `_io`.
        let marker = self.get_marker_path(path);
        self.write(path, format!("import _io; _io.FileIO({marker:?}, 'w').close()\n"));
    }

    fn plant_javascript(&self, path: &str) {
        let marker = self.get_marker_path(path);
        self.write(path, format!("require('fs').writeFileSync({marker:?}, '');\n"));
    }

    fn prepend_to_path(&mut self, directory: &str) {
        let path = format!("{}:{}", self.path(directory).display(), self.env["PATH"]);
        self.env.insert("PATH".into(), path);
    }

    fn run_operations(&self, server: &str, target: &str) {
        let [file, line, column] = target.split(':').collect::<Vec<_>>()[..] else {
            panic!("target `{target}` is not FILE:LINE:COLUMN");
        };
        let [line, column] = [line, column].map(|number| number.parse::<u32>().unwrap() - 1);
        let position = format!(r#"{{"position":{{"line":{line},"character":{column}}}}}"#);
        for arguments in [
            format!("check {file}"),
            format!("outline {file}"),
            format!("hover {target}"),
            format!("definition {target}"),
            format!("references {target}"),
            format!("actions {target}"),
            format!("rename {target} renamed"),
            format!("format {file}"),
            format!("fix {file}"),
            format!("request {file} textDocument/completion {position}"),
            format!("request {file} textDocument/signatureHelp {position}"),
        ] {
            self.lspctl(&format!("{arguments} --server {server}")).assert_not_contains("Usage:");
        }
    }

    #[track_caller]
    fn assert_no_plant_ran(&self) {
        let entries = fs::read_dir(self.path("../markers")).unwrap();
        let markers: Vec<_> = entries.map(|entry| entry.unwrap().file_name()).collect();
        assert!(markers.is_empty(), "plants ran in an untrusted project: {markers:?}");
    }

    #[track_caller]
    fn assert_plant_ran(&self, name: &str) {
        assert!(self.get_marker_path(name).exists(), "positive control: `{name}` did not run");
    }
}
