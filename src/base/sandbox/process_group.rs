//! Ends a program's process group, on macOS and the BSDs.
//!
//! A process that leaves the group is not found, and nothing is ended if skilldeck gets SIGKILL.

use std::io;
use std::sync::{Mutex, Once};

use libc::pid_t;
use tokio::process::{Child, Command};

use crate::base::disk;
use crate::base::sync::lock;

/// The groups are in sessions of their own, so Ctrl-C does not reach them.
static RUNNING_GROUPS: Mutex<Vec<pid_t>> = Mutex::new(Vec::new());

/// The group ends when this is dropped.
pub struct Lifeline {
    group: Option<pid_t>,
}

impl Lifeline {
    pub fn attach(command: &mut Command) -> io::Result<Self> {
        static FIRST: Once = Once::new();
        FIRST.call_once(|| disk::before_exit(end_all_groups));
        command.kill_on_drop(true);
        // SAFETY: `setsid` is async-signal-safe.
        unsafe {
            command.pre_exec(|| {
                libc::setsid();
                Ok(())
            });
        }
        Ok(Self { group: None })
    }

    pub fn adopt(&mut self, child: &Child) {
        self.group = child.id().and_then(|id| pid_t::try_from(id).ok());
        lock(&RUNNING_GROUPS).extend(self.group);
    }
}

impl Drop for Lifeline {
    fn drop(&mut self) {
        if let Some(group) = self.group {
            lock(&RUNNING_GROUPS).retain(|running| *running != group);
            end_group(group);
        }
    }
}

fn end_all_groups() {
    for group in lock(&RUNNING_GROUPS).drain(..) {
        end_group(group);
    }
}

fn end_group(group: pid_t) {
    // SAFETY: `killpg` takes no pointers.
    unsafe { libc::killpg(group, libc::SIGKILL) };
}
