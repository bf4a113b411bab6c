//! The operations that produce an edit.

mod actions;
mod apply;
mod code_action;
mod fix;
mod format;
mod format_command;
mod go_examples;
mod move_file;
mod post_edit_check;
mod rename;
mod server_rename;
mod symbol;
mod workspace_edit;
