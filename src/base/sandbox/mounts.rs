//! A mount namespace in which only the writable folders are mounted writable.
//!
//! It does two things that Landlock cannot. Landlock has no say over a file's mode, owner, dates
//! and extended attributes, and it cannot leave a hole, such as `.git`, in a folder that it grants.

use std::collections::BTreeSet;
use std::ffi::{CStr, CString};
use std::io;
use std::os::fd::RawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::ptr::null;
use std::sync::LazyLock;

use super::policy::Policy;
use crate::base::disk::RealPath;

/// Whether such a namespace can be made. Many containers, and some distributions, forbid user
/// namespaces.
pub static AVAILABLE: LazyLock<bool> = LazyLock::new(|| probe(|| Ok(())));

/// Programs write in these whatever TMPDIR says: Python's process pools in the first, and
/// LibreOffice in the second. Each shows the command's own temporary folder.
const PRIVATE_FOLDERS: [&str; 2] = ["/dev/shm", "/var/tmp"];

/// Whether a process can enter such a namespace, and then do `next`, which may only make system
/// calls.
pub fn probe(next: fn() -> io::Result<()>) -> bool {
    let mut mounts = Mounts::new(Path::new("/"), &[PathBuf::from("/etc")]);
    let mut probe = std::process::Command::new("/bin/sh");
    probe.args(["-c", ":"]);
    // SAFETY: both make only system calls.
    unsafe { probe.pre_exec(move || mounts.enter().and_then(|()| next())) };
    probe.status().is_ok_and(|status| status.success())
}

/// All is prepared before the fork, so that entering allocates nothing.
pub struct Mounts {
    cwd: CString,
    writable: Vec<Writable>,
    protected: Vec<CString>,
    hidden_files: Vec<CString>,
    hidden_folders: Vec<CString>,
    temp: CString,
    /// Those of [`PRIVATE_FOLDERS`] that `temp` is mounted on.
    private_folders: Vec<CString>,
    user_map: String,
    group_map: String,
}

struct Writable {
    path: CString,
    /// A copy of the mounts at that path, taken while they are still writable.
    tree: Option<RawFd>,
}

impl Mounts {
    pub fn for_policy(policy: &Policy) -> Self {
        let mut mounts = Self::new(&policy.cwd, &policy.writable());
        mounts.protected = policy
            .protect
            .iter()
            .filter(|path| path.exists())
            .map(|path| c_path(path))
            .collect();
        for path in &policy.hide {
            if path.is_dir() {
                mounts.hidden_folders.push(c_path(path));
            } else if path.exists() {
                mounts.hidden_files.push(c_path(path));
            }
        }
        mounts.temp = c_path(&policy.temp);
        let reachable = [policy.readable(), policy.writable()].concat();
        for folder in PRIVATE_FOLDERS.map(Path::new) {
            // A project that lies there must stay in view, and a link would cover its target.
            let is_in_use = reachable.iter().any(|path| path.starts_with(folder));
            if folder.is_dir() && !folder.is_symlink() && !is_in_use {
                mounts.private_folders.push(c_path(folder));
            }
        }
        mounts
    }

    fn new(cwd: &Path, writable: &[PathBuf]) -> Self {
        // SAFETY: the call cannot fail, and touches no memory.
        let user = unsafe { libc::geteuid() };
        // SAFETY: the same.
        let group = unsafe { libc::getegid() };
        Self {
            cwd: c_path(cwd),
            writable: outermost(writable)
                .iter()
                .map(|path| Writable {
                    path: c_path(path),
                    tree: None,
                })
                .collect(),
            protected: Vec::new(),
            hidden_files: Vec::new(),
            hidden_folders: Vec::new(),
            temp: CString::default(),
            private_folders: Vec::new(),
            user_map: format!("{user} {user} 1"),
            group_map: format!("{group} {group} 1"),
        }
    }

    /// Moves the calling process into the namespace.
    pub fn enter(&mut self) -> io::Result<()> {
        self.unshare()?;
        if !self.writable.iter().any(|writable| writable.path == c"/") {
            with_raised_file_limit(|| self.make_the_rest_read_only())?;
        }
        for folder in &self.private_folders {
            mount(&self.temp, folder, c"", libc::MS_BIND)?;
        }
        for path in &self.hidden_folders {
            mount(c"none", path, c"tmpfs", libc::MS_RDONLY)?;
        }
        for path in &self.hidden_files {
            mount(c"/dev/null", path, c"", libc::MS_BIND)?;
        }
        for path in &self.protected {
            mount(path, path, c"", libc::MS_BIND | libc::MS_REC)?;
            make_read_only(path)?;
        }
        // SAFETY: both paths end in a NUL and outlive the calls.
        unsafe {
            // The working folder is still the one under the new mounts.
            check(libc::chdir(self.cwd.as_ptr()))?;
            // Standard input was opened outside, where root could change the mode of /dev/null
            // through it.
            let input = check(libc::open(
                c"/dev/null".as_ptr(),
                libc::O_RDONLY | libc::O_CLOEXEC,
            ))?;
            check(libc::dup2(input, libc::STDIN_FILENO))?;
        }
        Ok(())
    }

    /// Root needs only a mount namespace. Anyone else needs a user namespace to make one in.
    fn unshare(&self) -> io::Result<()> {
        // SAFETY: `unshare` takes no pointers.
        if unsafe { libc::unshare(libc::CLONE_NEWNS) } != 0 {
            // SAFETY: the same.
            check(unsafe { libc::unshare(libc::CLONE_NEWUSER | libc::CLONE_NEWNS) })?;
            write_file(c"/proc/self/setgroups", "deny")?;
            write_file(c"/proc/self/uid_map", &self.user_map)?;
            write_file(c"/proc/self/gid_map", &self.group_map)?;
        }
        mount(c"none", c"/", c"", libc::MS_REC | libc::MS_PRIVATE)
    }

    /// Copies the writable mounts, makes all mounts read-only, and puts the copies back on top.
    fn make_the_rest_read_only(&mut self) -> io::Result<()> {
        let flags =
            libc::OPEN_TREE_CLONE | libc::OPEN_TREE_CLOEXEC | libc::AT_RECURSIVE as libc::c_uint;
        for writable in &mut self.writable {
            // SAFETY: the path ends in a NUL and outlives the call.
            let tree = unsafe {
                libc::syscall(
                    libc::SYS_open_tree,
                    libc::AT_FDCWD,
                    writable.path.as_ptr(),
                    flags,
                )
            };
            writable.tree = Some(check(tree)? as RawFd);
        }
        make_read_only(c"/")?;
        for Writable { path, tree } in &self.writable {
            let tree = tree.ok_or(io::ErrorKind::NotFound)?;
            let flags = libc::MOVE_MOUNT_F_EMPTY_PATH;
            // SAFETY: both paths end in a NUL and outlive the call, and nothing uses the descriptor
            // afterwards.
            unsafe {
                check(libc::syscall(
                    libc::SYS_move_mount,
                    tree,
                    c"".as_ptr(),
                    libc::AT_FDCWD,
                    path.as_ptr(),
                    flags,
                ))?;
                libc::close(tree);
            }
        }
        Ok(())
    }
}

/// The real paths that exist, without those that lie in another: no file can be renamed from one
/// mount to the next.
fn outermost(paths: &[PathBuf]) -> Vec<PathBuf> {
    let sorted: BTreeSet<_> = paths
        .iter()
        .filter_map(|path| path.real_path().ok())
        .collect();
    let mut outermost: Vec<PathBuf> = Vec::new();
    for path in sorted {
        if !outermost
            .last()
            .is_some_and(|outer| path.starts_with(outer))
        {
            outermost.push(path);
        }
    }
    outermost
}

/// A plan's step may write thousands of single files, and each takes a descriptor for a moment.
fn with_raised_file_limit(work: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    let mut usual = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: each pointer is to a local `rlimit`.
    unsafe {
        check(libc::getrlimit(libc::RLIMIT_NOFILE, &mut usual))?;
        libc::setrlimit(
            libc::RLIMIT_NOFILE,
            &libc::rlimit {
                rlim_cur: usual.rlim_max,
                ..usual
            },
        );
        let outcome = work();
        libc::setrlimit(libc::RLIMIT_NOFILE, &usual);
        outcome
    }
}

fn mount(source: &CStr, target: &CStr, file_system: &CStr, flags: libc::c_ulong) -> io::Result<()> {
    // SAFETY: the strings end in a NUL and outlive the call.
    check(unsafe {
        libc::mount(
            source.as_ptr(),
            target.as_ptr(),
            file_system.as_ptr(),
            flags,
            null(),
        )
    })?;
    Ok(())
}

/// The mount at the path, and all below it.
fn make_read_only(path: &CStr) -> io::Result<()> {
    let change = libc::mount_attr {
        attr_set: libc::MOUNT_ATTR_RDONLY,
        attr_clr: 0,
        propagation: 0,
        userns_fd: 0,
    };
    let size = size_of_val(&change);
    // SAFETY: both pointers outlive the call, which is told the structure's size.
    check(unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            path.as_ptr(),
            libc::AT_RECURSIVE,
            &change,
            size,
        )
    })?;
    Ok(())
}

fn write_file(path: &CStr, text: &str) -> io::Result<()> {
    // SAFETY: both pointers outlive the calls, and `write` is told the text's length.
    unsafe {
        let file = check(libc::open(path.as_ptr(), libc::O_WRONLY | libc::O_CLOEXEC))?;
        check(libc::write(file, text.as_ptr().cast(), text.len()))?;
    }
    Ok(())
}

/// No real path holds a NUL. One that did becomes empty, which every call refuses.
fn c_path(path: &Path) -> CString {
    CString::new(path.as_os_str().as_bytes()).unwrap_or_default()
}

/// The result of a system call, which is negative for an error.
pub fn check<T: PartialOrd + Default>(result: T) -> io::Result<T> {
    if result < T::default() {
        Err(io::Error::last_os_error())
    } else {
        Ok(result)
    }
}
