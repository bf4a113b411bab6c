//! Server and formatter definitions.

mod behavior;
mod built_in;
mod formatter;
mod package;
mod patterns;
mod spec;
mod transport;
mod typescript;

pub use behavior::*;
pub use built_in::*;
pub use formatter::*;
pub use package::*;
pub use patterns::*;
pub use spec::*;
pub use transport::*;
pub use typescript::*;
