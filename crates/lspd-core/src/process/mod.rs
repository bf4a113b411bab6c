//! Child processes, process trees and the reaper.

pub mod child;
pub mod reaper;
pub mod table;
pub mod tree;

pub use child::ChildProcess;
