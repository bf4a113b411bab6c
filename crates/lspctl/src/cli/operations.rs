//! The subcommands, dispatch and help examples generated from the table of operations.

use super::{
    context::CommandContext,
    request::{CustomCommand, run_request},
};
use crate::render::ExitStatus;
use anyhow::Result;
use clap::Subcommand;

macro_rules! define_commands {
    (@runner standard) => { run_request };
    (@runner custom) => { CustomCommand::run };
    ($($request:ident {
        rpc: $rpc:tt,
        cli: ($($command:ident, $runner:ident, [$($example:literal),+ $(,)?])?),
        mcp: $mcp:tt,
    })*) => {
        // Deferred, so that startup builds only the arguments of the selected command.
        #[derive(Subcommand)]
        #[command(defer = true)]
        pub enum OperationCommand {
            $($($command(lspd_api::$request),)?)*
        }

        impl OperationCommand {
            pub fn run(self, context: &mut CommandContext) -> Result<ExitStatus> {
                match self {
                    $($(Self::$command(request) => {
                        (define_commands!(@runner $runner))(request, context)
                    })?)*
                }
            }
        }

        /// Command lines without the leading `lspctl`.
        pub const OPERATION_EXAMPLES: &[&str] = &[$($($($example,)+)?)*];
    };
}

lspd_api::with_operations!(define_commands);
