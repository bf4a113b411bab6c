//! Reading source text from stdin, and the edits that take it.

use super::{
    context::CommandContext,
    request::{CustomCommand, run_request},
};
use crate::render::ExitStatus;
use anyhow::{Result, bail};
use lspd_api::{Insert, Replace, limits};
use lspd_base::text::{FileEncoding, Text};
use std::io::{self, IsTerminal, Read};

impl CustomCommand for Replace {
    fn run(self, context: &mut CommandContext) -> Result<ExitStatus> {
        run_request(Self { text: read_new_code()?, ..self }, context)
    }
}

impl CustomCommand for Insert {
    fn run(self, context: &mut CommandContext) -> Result<ExitStatus> {
        run_request(Self { text: read_new_code()?, ..self }, context)
    }
}

fn read_new_code() -> Result<String> {
    if io::stdin().is_terminal() {
        bail!("pipe the new text to stdin");
    }
    match read_stdin()? {
        text if text.encoding == FileEncoding::Other => bail!("the piped text is not UTF-8"),
        text => Ok(text.as_str().to_owned()),
    }
}

pub fn read_stdin() -> Result<Text> {
    let mut bytes = Vec::new();
    io::stdin().take(limits::MAX_SOURCE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > limits::MAX_SOURCE_BYTES {
        bail!(
            "the piped text is over the limit of {} MiB for a source file",
            limits::MAX_SOURCE_BYTES >> 20
        );
    }
    Ok(Text::decode(&bytes))
}
