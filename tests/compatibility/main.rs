//! Compatibility with release 0.1.0: its stored files still open, and its socket names still exist.
//!
//! The fixtures record what that release wrote. Add fixtures for a new format; do not edit these.

mod setup_entries;
mod socket_names;
mod stored_formats;
