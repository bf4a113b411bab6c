//! Differential tests of `check --new` against the batch checkers, on generated projects and on the
//! changes between releases of published packages.
//!
//! `LSPD_TEST_ROUNDS` sets the number of changes, and `LSPD_TEST_SEED` the seed. The changes are
//! split into histories, each with its own repository; `LSPD_TEST_HISTORY` selects one by index.

mod comparison;
mod complexity;
mod constructs;
mod generated;
mod history;
mod languages;
mod releases;
