//! Starts programs so that they, and all that they start, end when skilldeck is done with them.

use std::ffi::OsStr;
use std::io;

use tokio::process::{Child, Command};

#[cfg(target_os = "linux")]
use super::supervisor::Lifeline;

/// A command whose whole process tree can be ended.
pub struct Supervised {
    pub command: Command,
    #[cfg(target_os = "linux")]
    lifeline: Lifeline,
}

/// Ends a program and all that it started, when dropped. On Linux that also happens if skilldeck is
/// killed.
pub struct ProcessTree {
    #[cfg(target_os = "linux")]
    _lifeline: Lifeline,
    #[cfg(not(target_os = "linux"))]
    leader: Option<u32>,
}

#[cfg(target_os = "linux")]
impl Supervised {
    pub fn new(program: impl AsRef<OsStr>) -> io::Result<Self> {
        let mut command = Command::new(program);
        let lifeline = Lifeline::attach(&mut command)?;
        Ok(Self { command, lifeline })
    }

    /// Keep the tree for as long as the program should run.
    pub fn spawn(mut self) -> io::Result<(Child, ProcessTree)> {
        let child = self.command.spawn()?;
        let tree = ProcessTree {
            _lifeline: self.lifeline,
        };
        Ok((child, tree))
    }
}

#[cfg(not(target_os = "linux"))]
impl Supervised {
    pub fn new(program: impl AsRef<OsStr>) -> io::Result<Self> {
        let mut command = Command::new(program);
        detach(&mut command);
        Ok(Self { command })
    }

    /// Keep the tree for as long as the program should run.
    pub fn spawn(mut self) -> io::Result<(Child, ProcessTree)> {
        let child = self.command.spawn()?;
        let leader = child.id();
        Ok((child, ProcessTree { leader }))
    }
}

#[cfg(not(target_os = "linux"))]
impl Drop for ProcessTree {
    fn drop(&mut self) {
        #[cfg(unix)]
        if let Some(leader) = self.leader.and_then(|id| i32::try_from(id).ok()) {
            // SAFETY: `killpg` takes no pointers.
            unsafe { libc::killpg(leader, libc::SIGKILL) };
        }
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
