//! The packages that `lspctl install` downloads. Every version is pinned.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Package {
    Npm(Vec<String>),
    Pypi(Vec<String>),
    /// From conda-forge.
    Conda(Vec<String>),
    Go(String),
    Gem(String),
    Dotnet(String),
    /// The first that matches the platform is used.
    Archive(Vec<Archive>),
}

/// A `.tar.gz`, `.tar.xz`, `.zip` or `.gz` file, or the program itself.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Archive {
    /// An https URL.
    pub url: String,
    /// The checksum, which is verified before extraction.
    pub sha256: String,
    /// The executable's path in the archive. By default, the command's name.
    pub program: Option<String>,
    /// Such as "linux-x86_64". By default, every platform.
    pub platform: Option<String>,
}

impl Archive {
    pub fn get_file_name(&self) -> &str {
        let path = self.url.split(['?', '#']).next().unwrap_or_default();
        path.rsplit('/').next().unwrap_or_default()
    }
}
