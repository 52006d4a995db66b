//! Runs a shell command confined by the operating system: by Landlock, seccomp and
//! namespaces on Linux, and by `sandbox-exec` on macOS.
//!
//! A command reaches only what its [`Policy`] lists, and nothing that it starts outlives it. Where
//! the system has no sandbox, it runs only if the user has allowed that.

mod hints;
#[cfg(target_os = "linux")]
mod loopback;
#[cfg(target_os = "linux")]
mod mounts;
mod packages;
mod policy;
mod process;
mod shell;
#[cfg(target_os = "linux")]
#[path = "linux.rs"]
mod system;
#[cfg(not(target_os = "linux"))]
#[path = "seatbelt.rs"]
mod system;
mod toolchains;
#[cfg_attr(target_os = "linux", path = "supervisor.rs")]
#[cfg_attr(all(unix, not(target_os = "linux")), path = "process_group.rs")]
#[cfg_attr(windows, path = "job_object.rs")]
mod tree;

pub use policy::{Policy, WINDOWS_VARIABLES};
pub use process::{ProcessTree, Supervised, detach};
pub use shell::{Outcome, run};
pub use system::{describe, is_available};
