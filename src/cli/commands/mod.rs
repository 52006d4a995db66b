//! One file for each command, or for a few that belong together: its flags, and how its outcome is
//! shown.

pub mod apply;
pub mod architect;
mod args;
pub mod audit;
pub mod baseline;
pub mod check;
pub mod completions;
pub mod compose;
pub mod create;
pub mod discover;
pub mod dispatch;
pub mod doctor;
pub mod export;
pub mod factory;
pub mod files;
pub mod generate;
pub mod help;
pub mod inspect;
pub mod install;
pub mod introspect;
pub mod list;
pub mod listing;
mod man_page;
pub mod manifests;
pub mod permissions;
#[cfg(test)]
mod reference;
pub mod refresh;
pub mod run;
pub mod runs;
pub mod serve;
pub mod status;
pub mod test;
pub mod update;
pub mod usage;
pub mod vault;
pub mod watch;
pub mod workbench;

pub use self::args::{Cli, Command};
use super::invocation::{Exit, Invocation};
use crate::base::failure::Result;
use crate::ops::switch::Position;

pub fn run(command: Command, cx: &Invocation) -> Result<Exit> {
    match command {
        Command::Status(args) => status::run(&args, cx),
        Command::List(args) => list::run(&args, cx),
        Command::Describe(args) => inspect::describe(&args, cx),
        Command::Analyze(args) => inspect::analyze(&args, cx),
        Command::Listing(args) => listing::run(&args, cx),
        Command::Usage(args) => usage::run(&args, cx),
        Command::Check(args) => check::run(&args, cx),
        Command::Run(args) => run::run(&args, cx),
        Command::Runs(args) => runs::run(&args, cx),
        Command::Test(args) => test::run(&args, cx),
        Command::Baseline(args) => baseline::run(&args, cx),
        Command::Introspect(args) => introspect::run(&args, cx),
        Command::Compile(args) => generate::compile(&args, cx),
        Command::Decompile(args) => generate::decompile(&args, cx),
        Command::Revise(args) => generate::revise(&args, cx),
        Command::Architect(args) => architect::run(&args, cx),
        Command::Discover(args) => discover::run(&args, cx),
        Command::Refresh(args) => refresh::run(&args, cx),
        Command::Audit(args) => audit::run(&args, cx),
        Command::Vault(command) => vault::run(&command, cx),
        Command::Export(args) => export::run(&args, cx),
        Command::Install(args) => install::run(&args, cx),
        Command::Update(args) => update::update(&args, cx),
        Command::Uninstall(args) => update::uninstall(&args, cx),
        Command::Disable(args) => update::switch(&args, Position::Off, cx),
        Command::Enable(args) => update::switch(&args, Position::On, cx),
        Command::Manifests(args) => manifests::run(&args, cx),
        Command::Dispatch(args) => dispatch::run(&args, cx),
        Command::Mcp(args) => serve::mcp(&args, cx),
        Command::Compose(args) => compose::run(&args, cx),
        Command::Factory(args) => factory::run(&args, cx),
        Command::Apply(args) => apply::apply(&args, cx),
        Command::Undo => apply::undo(cx),
        Command::Watch => watch::run(cx),
        Command::Lsp(args) => serve::lsp(args, cx),
        Command::Init(args) => create::init(&args, cx),
        Command::New(args) => create::new(&args, cx),
        Command::Rename(args) => files::rename(&args, cx),
        Command::Remove(args) => files::remove(&args, cx),
        Command::Doctor(args) => doctor::run(&args, cx),
        Command::Permissions(args) => permissions::run(&args, cx),
        Command::Completions(args) => completions::run(&args, cx),
    }
}
