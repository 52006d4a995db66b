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

use std::process::ExitCode;

fn main() -> ExitCode {
    if let Err(failure) = base::log::start() {
        eprintln!("error: {}", base::text::printable(&failure.message));
        return ExitCode::from(failure.kind.exit_status());
    }
    cli::main()
}
