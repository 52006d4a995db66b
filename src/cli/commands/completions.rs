//! `completions`. They and the man page are made from the same definitions as `--help`.

use clap::ValueEnum;
use clap_complete::Shell;
use serde::Serialize;

use super::{help, man_page};
use crate::base::failure::{Failure, Result};
use crate::cli::{Exit, Invocation};

#[derive(clap::Args)]
pub struct Args {
    /// The shell, or `man`
    #[arg(value_parser = ["bash", "elvish", "fish", "powershell", "zsh", "man"])]
    kind: String,
}

#[derive(Serialize)]
struct Json<'a> {
    text: &'a str,
}

pub fn run(args: &Args, cx: &Invocation) -> Result<Exit> {
    let mut bytes = Vec::new();
    match Shell::from_str(&args.kind, false) {
        Ok(shell) => clap_complete::generate(shell, &mut help::command(), "skilldeck", &mut bytes),
        Err(_) => man_page::write(&mut bytes)
            .map_err(|error| Failure::io("make", "the man page".as_ref(), &error))?,
    }
    let text = String::from_utf8_lossy(&bytes);
    cx.out.show_text(&Json { text: &text }, &text);
    Ok(Exit::Fine)
}
