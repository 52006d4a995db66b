//! The list of commands. Their doc comments are the help text.

use std::path::PathBuf;

use clap::{Parser, Subcommand};

use super::{
    apply, architect, audit, baseline, check, completions, compose, create, discover, dispatch,
    doctor, export, factory, files, generate, inspect, install, introspect, list, listing,
    manifests, permissions, refresh, run, runs, serve, status, test, update, usage, vault,
};
use crate::cli::flags::GlobalFlags;

/// A terminal workbench for agent skills. With no command, it opens DIR in the workbench.
#[derive(Parser)]
#[command(name = "skilldeck", version, max_term_width = 110)]
pub struct Cli {
    /// The folder to open in the workbench
    pub dir: Option<PathBuf>,
    #[command(flatten)]
    pub global: GlobalFlags,
    #[command(subcommand)]
    pub command: Option<Command>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Show where the project stands, and what to deal with first
    Status(status::Args),
    /// List the skills, broken ones included
    List(list::Args),
    /// Show what a skill takes and gives
    Describe(inspect::Args),
    /// Show a skill's cascade, middleware and tools, with their origins
    Analyze(inspect::Args),
    /// Show what a coding agent tells its model of each skill, and why
    Listing(listing::Args),
    /// Show which skills fire in your coding agents, from their logs
    Usage(usage::Args),
    /// Find what is wrong with skills
    Check(check::Args),
    /// Run a skill
    Run(run::Args),
    /// List the saved runs, or show one
    Runs(runs::Args),
    /// Run or replay test cases, compare versions, or test triggering
    Test(test::Args),
    /// Pin what a skill does today as test cases
    Baseline(baseline::Args),
    /// Search skilldeck's docs, skills and source, and the project's files
    Introspect(introspect::Args),
    /// Turn a markdown skill into JavaScript
    Compile(generate::CompileArgs),
    /// Turn a code skill into a markdown skill
    Decompile(generate::DecompileArgs),
    /// Have a model improve a skill's description and prose
    Revise(generate::ReviseArgs),
    /// Plan a set of skills from a description, and write them
    Architect(architect::Args),
    /// Rank local and indexed skills for a task
    Discover(discover::Args),
    /// Fetch and index the repositories that `discover` searches
    Refresh(refresh::Args),
    /// Read skills for danger, running nothing
    Audit(audit::Args),
    /// Keep approved copies of outside skills
    #[command(subcommand)]
    Vault(vault::Command),
    /// Write a skill as a plain SKILL.md folder, or as a ZIP
    Export(export::Args),
    /// Put skills into your agents' folders
    Install(install::Args),
    /// Bring installed copies up to date, keeping local edits
    Update(update::UpdateArgs),
    /// Remove installed copies, and their entries in the lock file
    Uninstall(update::UninstallArgs),
    /// Switch a skill off in an agent's settings, without removing it
    Disable(update::SwitchArgs),
    /// Switch a skill on again
    Enable(update::SwitchArgs),
    /// Make or update the plugin and marketplace manifests
    Manifests(manifests::Args),
    /// Send a task to a coding agent, with the skills that fit it
    Dispatch(dispatch::Args),
    /// Serve skilldeck's tools and your skills to a coding agent, over MCP
    Mcp(serve::McpArgs),
    /// Plan a task across several skills, check a plan, or run one
    Compose(compose::Args),
    /// Build or improve a skill against gold cases
    Factory(Box<factory::Args>),
    /// Review the change that was left waiting
    Apply(apply::Args),
    /// Take back the last change that was applied
    Undo,
    /// Check and test again whenever files change, without the workbench
    Watch,
    /// Serve diagnostics, fixes, completion and hover to an editor
    Lsp(serve::LspArgs),
    /// Create the example project
    Init(create::InitArgs),
    /// Create a skill from a template
    New(create::NewArgs),
    /// Rename or move a skill or a file, and mend what refers to it
    Rename(files::RenameArgs),
    /// Remove a skill or a file, in a way that `undo` takes back
    Remove(files::RemoveArgs),
    /// Show the models and the sandbox at hand, and choose a model
    Doctor(doctor::Args),
    /// Show or change what this project's skills may do
    Permissions(permissions::Args),
    /// Print shell completions, or the man page
    Completions(completions::Args),
}
