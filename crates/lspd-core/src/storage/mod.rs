//! In-memory caches, keyed locks and the cache directory.

mod cache;
pub mod gc;
pub mod locks;

pub use cache::Cache;
