//! `skilldeck` with no command, which opens the workbench on a folder or a file.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use crate::analysis::project::Roots;
use crate::base::disk;
use crate::base::failure::{Kind, Result};
use crate::cli::{Exit, Invocation};
use crate::tui;

pub fn run(target: &Path, cx: &Invocation) -> Result<Exit> {
    let mut folder = target.to_owned();
    let mut file = None;
    if target.is_file() {
        folder = Path::new(".").join(disk::parent(target));
        file = target.file_name().map(PathBuf::from);
    }
    let mut roots = Roots::project(&folder)?;
    if cx.out.is_json() || !std::io::stdout().is_terminal() {
        return Err(Kind::Usage.because(
            "the workbench needs a terminal; `skilldeck --help` lists the commands that do not",
        ));
    }
    let config = cx.config()?;
    roots.user = cx.user_folders(&config);
    roots.ignored = cx.global.ignored();
    roots.named = file.iter().cloned().collect();
    tui::run(roots, file, cx.home.clone(), config)?;
    Ok(Exit::Fine)
}
