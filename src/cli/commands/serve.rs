//! `lsp` and `mcp`, which serve another program on standard input and output.

use std::path::PathBuf;

use crate::analysis::agents::Agent;
use crate::base::failure::Result;
use crate::cli::flags::JobFlags;
use crate::cli::job::block_on;
use crate::cli::progress::Detail;
use crate::cli::{Exit, Invocation};
use crate::model::harness::bridge;
use crate::serve::lsp::{self, ProjectRoot};
use crate::serve::mcp;

#[derive(clap::Args)]
pub struct LspArgs {
    /// Count these agents' quirks as warnings and errors
    #[arg(long, value_enum, value_delimiter = ',', value_name = "AGENT")]
    target: Vec<Agent>,
    /// Editors pass this; it is the only transport
    #[arg(long, hide = true)]
    stdio: bool,
}

pub fn lsp(args: LspArgs, cx: &Invocation) -> Result<Exit> {
    let root = match cx.global.project {
        Some(_) => ProjectRoot::Given,
        None => ProjectRoot::EditorWorkspace,
    };
    lsp::serve(cx.roots()?, root, args.target)?;
    Ok(Exit::Fine)
}

#[derive(clap::Args)]
pub struct McpArgs {
    /// How a harness that serves as the model reaches back
    #[arg(long, hide = true)]
    bridge: Option<PathBuf>,
    #[command(flatten)]
    flags: JobFlags,
}

pub fn mcp(args: &McpArgs, cx: &Invocation) -> Result<Exit> {
    if let Some(file) = &args.bridge {
        block_on(bridge::join(file))??;
        return Ok(Exit::Fine);
    }
    let roots = cx.roots()?;
    let foreground = cx.start_job(&args.flags, &roots.project, Detail::Progress)?;
    foreground.run(mcp::serve(foreground.job.clone(), roots))?;
    Ok(Exit::Fine)
}
