//! skilldeck: a terminal workbench for agent skills. `docs/architecture.md` maps the modules.

mod cascade;
mod cases;
mod check;
mod cli;
mod compose;
mod config;
mod diagnostic;
mod disk;
mod dispatch;
mod doc;
mod encoding;
mod eval;
mod event;
mod factory;
mod failure;
mod generate;
mod git;
mod gitignore;
mod globs;
mod js;
mod live;
mod lsp;
mod mcp;
mod model;
mod pool;
mod profile;
mod project;
mod rpc;
mod runtime;
mod sandbox;
mod scaffold;
mod schema;
mod search;
mod skill;
mod stage;
mod supply;
mod sync;
#[cfg(test)]
mod testing;
mod text;
mod toolbox;
mod tui;

fn main() -> std::process::ExitCode {
    cli::main()
}
