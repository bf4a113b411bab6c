//! Configuration formats, roots, environments, trust, plugins and installation.

mod clangd;
mod config;
mod dependencies;
mod doctor;
mod environments;
mod formats;
mod formatters;
mod forwarded_variables;
mod install;
mod lombok;
mod plugins;
mod python_checkers;
mod roots;
mod support;
mod trust;
mod typescript_versions;
