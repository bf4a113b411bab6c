//! A file's statements, which can be read on first use: most changes reach few files.

use super::{ModuleSummary, Statement};
use std::{
    fmt,
    ops::Deref,
    sync::{Arc, LazyLock},
};

type Reader = Box<dyn FnOnce() -> Statements + Send>;

#[derive(Clone)]
pub struct LazyStatements(Arc<LazyLock<Statements, Reader>>);

#[derive(Debug)]
struct Statements {
    items: Vec<Statement>,
    is_unparsed: bool,
}

impl LazyStatements {
    /// `read` returns `None` if the file cannot be parsed.
    pub(super) fn new(read: impl FnOnce() -> Option<Vec<Statement>> + Send + 'static) -> Self {
        Self(Arc::new(LazyLock::new(Box::new(|| match read() {
            Some(items) => Statements { items, is_unparsed: false },
            None => {
                Statements { items: ModuleSummary::opaque().statements.to_vec(), is_unparsed: true }
            }
        }))))
    }

    /// Whether they have been read, and the file could not be parsed.
    pub fn has_failed(&self) -> bool {
        LazyLock::get(&self.0).is_some_and(|it| it.is_unparsed)
    }

    /// Blocking.
    pub fn load(&self) {
        LazyLock::force(&self.0);
    }

    pub fn is_loaded(&self) -> bool {
        LazyLock::get(&self.0).is_some()
    }
}

impl From<Vec<Statement>> for LazyStatements {
    fn from(statements: Vec<Statement>) -> Self {
        let lazy = Self::new(|| Some(statements));
        lazy.load();
        lazy
    }
}

impl Default for LazyStatements {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl Deref for LazyStatements {
    type Target = [Statement];

    fn deref(&self) -> &[Statement] {
        &self.0.items
    }
}

impl fmt::Debug for LazyStatements {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
