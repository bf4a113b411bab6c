use serde_json::Value;
use std::fmt;

/// The output of a command. `Display` replaces temporary directories with placeholders.
pub struct Output {
    pub exit_code: i32,
    pub stdout: String,
    pub stderr: String,
    pub(crate) path_placeholders: Vec<(String, &'static str)>,
}

impl Output {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("not JSON:\n{self}"))
    }

    #[track_caller]
    pub fn assert_exit(&self, code: i32) -> &Self {
        assert_eq!(self.exit_code, code, "\n{self}");
        self
    }

    #[track_caller]
    pub fn assert_contains(&self, text: &str) -> &Self {
        assert!(self.to_string().contains(text), "`{text}` is not in:\n{self}");
        self
    }

    #[track_caller]
    pub fn assert_not_contains(&self, text: &str) -> &Self {
        assert!(!self.to_string().contains(text), "`{text}` is in:\n{self}");
        self
    }

    /// Asserts that a `check` is fresh and has no diagnostics of any severity.
    #[track_caller]
    pub fn assert_clean(&self) -> &Self {
        // With warnings, the diagnostics come first and the summary is "no errors, 1 warning; ...".
        let is_clean =
            ["no errors; ", "no new errors; "].iter().any(|prefix| self.stdout.starts_with(prefix));
        assert!(is_clean, "expected no diagnostics in:\n{self}");
        self.assert_exit(0)
    }

    /// Asserts that a `check` is fresh and has an error whose location starts with `location`.
    #[track_caller]
    pub fn assert_error_at(&self, location: &str) -> &Self {
        let is_match = |line: &str| line.starts_with(location) && line.contains(": error: ");
        assert!(self.stdout.lines().any(is_match), "no error at {location} in:\n{self}");
        self.assert_exit(1).assert_not_contains("partial")
    }
}

impl fmt::Display for Output {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let text = format!("{}{}[exit {}]", self.stdout, self.stderr, self.exit_code);
        formatter.write_str(
            &self
                .path_placeholders
                .iter()
                .fold(text, |text, (path, placeholder)| text.replace(path, placeholder)),
        )
    }
}
