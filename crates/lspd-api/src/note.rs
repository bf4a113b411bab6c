//! Notes attached to an answer.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A note with the data that a program needs, so that none has to parse `message`.
#[derive(
    Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
pub struct Note {
    pub kind: NoteKind,
    /// The id of the server that the note concerns.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub server: Option<String>,
    pub message: String,
    /// For a note about files that were skipped: the part of `message` that gives the reason.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub skip_reason: Option<String>,
}

#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum NoteKind {
    /// `server` is not installed.
    MissingServer,
    /// The project must be trusted first.
    Untrusted,
    #[default]
    #[serde(other)]
    Other,
}

impl Note {
    /// Prepends `prefix` to the message.
    pub fn with_prefix(self, prefix: &str) -> Self {
        Self { message: format!("{prefix}{}", self.message), ..self }
    }

    /// Converts the note into the skip reason of `subject`, such as "2 files not checked".
    pub fn into_skipped(self, subject: &str) -> Self {
        Self { skip_reason: Some(self.message.clone()), ..self }
            .with_prefix(&format!("{subject}: "))
    }
}

impl<T: AsRef<str>> From<T> for Note {
    fn from(message: T) -> Self {
        Self { message: message.as_ref().to_owned(), ..Self::default() }
    }
}
