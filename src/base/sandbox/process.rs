//! Starts programs so that they, and all that they start, end when skilldeck is done with them.
//!
//! Each system has its own means: a supervisor process on Linux, a job object on Windows, and a
//! process group elsewhere.

use std::ffi::OsStr;
use std::io;

use tokio::process::{Child, Command};

use super::tree::Lifeline;
use crate::base::disk;

/// A command whose whole process tree can be ended.
pub struct Supervised {
    pub command: Command,
    lifeline: Lifeline,
}

/// Ends a program and all that it started, when dropped. On Linux and Windows that also happens if
/// skilldeck is killed.
pub struct ProcessTree {
    _lifeline: Lifeline,
}

impl Supervised {
    pub fn new(program: impl AsRef<OsStr>) -> io::Result<Self> {
        let mut command = Command::new(disk::startable(program));
        let lifeline = Lifeline::attach(&mut command)?;
        Ok(Self { command, lifeline })
    }

    /// Keep the tree for as long as the program should run.
    pub fn spawn(mut self) -> io::Result<(Child, ProcessTree)> {
        let child = self.command.spawn()?;
        #[cfg(not(target_os = "linux"))]
        self.lifeline.adopt(&child);
        let tree = ProcessTree {
            _lifeline: self.lifeline,
        };
        Ok((child, tree))
    }
}

/// Makes the command lead a session of its own, with no terminal to type into, and end when it is
/// dropped.
pub fn detach(command: &mut Command) {
    command.kill_on_drop(true);
    #[cfg(unix)]
    // SAFETY: both calls are async-signal-safe.
    unsafe {
        command.pre_exec(|| {
            libc::setsid();
            #[cfg(target_os = "linux")]
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            Ok(())
        });
    }
}
