//! skilldeck: a terminal workbench for agent skills. `docs/architecture.md` maps the modules.

mod analysis;
mod base;
mod cli;
mod eval;
mod model;
mod ops;
mod runtime;
mod serve;
mod supply;
mod tui;
mod workflows;

fn main() -> std::process::ExitCode {
    cli::main()
}
