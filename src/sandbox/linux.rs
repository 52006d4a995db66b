//! Landlock for files and signals, seccomp for sockets, and a mount namespace to keep `.git` read-only.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::sync::LazyLock;

use landlock::{ABI, Access, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope, path_beneath_rules};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};
use tokio::process::Command;

use super::Policy;

/// Rights that an older kernel lacks are left out.
const RIGHTS: ABI = ABI::V9;
const SYSTEM: [&str; 15] = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/etc",
    "/opt",
    "/nix/store",
    "/snap",
    "/proc",
    "/sys",
    "/run/systemd/resolve",
    "/var/cache/fontconfig",
    "/var/lib/libreoffice",
];
const DEVICES: [&str; 5] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];

/// The sandbox in words, or why there is none.
pub fn describe() -> Result<String, String> {
    ruleset(&[], &[])?;
    Ok(format!(
        "Landlock and seccomp{}",
        if *CAN_MOUNT { "" } else { "; with no user namespaces, a shell can also write .git" }
    ))
}

pub fn confined(program: &str, policy: &Policy) -> Result<Command, String> {
    let (files, filters) = (
        ruleset(&policy.readable(), &policy.writable())?,
        filters(policy.granted.net).map_err(|error| error.to_string())?,
    );
    let protected: Vec<_> = policy.protect.iter().filter(|path| path.exists()).map(|path| path.as_path()).collect();
    let mounts = (protected.len() + policy.hide.len() > 0 && *CAN_MOUNT).then(|| Mounts::new(&protected, &policy.hide));
    let mut command = Command::new(program);
    super::detach(&mut command);
    // SAFETY: the closure makes only system calls, on memory that was prepared before the fork.
    unsafe {
        command.pre_exec(move || {
            mounts.as_ref().map_or(Ok(()), Mounts::apply)?;
            drop_capabilities()?;
            check(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0).into())?;
            check(libc::syscall(libc::SYS_landlock_restrict_self, files.as_raw_fd(), 0))?;
            filters
                .iter()
                .try_for_each(|filter| seccompiler::apply_filter(filter).map_err(|_| io::Error::last_os_error()))
        });
    }
    Ok(command)
}

/// Root could otherwise read the keys in this process's environment through `/proc`. Only the right to
/// use other users' files stays, and Landlock bounds that.
fn drop_capabilities() -> io::Result<()> {
    const VERSION_3: u32 = 0x2008_0522;
    const FILE_RIGHTS: u32 = 0b1011;
    // The header is a version and a process; the sets are effective, permitted and inheritable, twice.
    let (mut header, mut sets) = ([VERSION_3, 0], [0u32; 6]);
    // SAFETY: both arrays have the layout and size that the kernel expects.
    unsafe {
        check(libc::syscall(libc::SYS_capget, header.as_mut_ptr(), sets.as_mut_ptr()))?;
        sets = [sets[0] & FILE_RIGHTS, sets[1] & FILE_RIGHTS, 0, 0, 0, 0];
        check(libc::syscall(libc::SYS_capset, header.as_mut_ptr(), sets.as_ptr()))
    }
}

fn check(status: libc::c_long) -> io::Result<()> {
    if status < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

fn ruleset(read: &[std::path::PathBuf], write: &[std::path::PathBuf]) -> Result<OwnedFd, String> {
    let writing = AccessFs::from_all(RIGHTS) & !(AccessFs::MakeChar | AccessFs::MakeBlock);
    let build = || {
        Ruleset::default()
            .handle_access(AccessFs::from_all(RIGHTS))?
            .scope(Scope::from_all(RIGHTS))?
            .create()?
            .add_rules(path_beneath_rules(SYSTEM, AccessFs::from_read(RIGHTS)))?
            .add_rules(path_beneath_rules(read, AccessFs::from_read(RIGHTS)))?
            .add_rules(path_beneath_rules(DEVICES, writing))?
            .add_rules(path_beneath_rules(write, writing))
    };
    Option::from(build().map_err(|error| error.to_string())?).ok_or_else(|| "this kernel has no Landlock".into())
}

fn filters(network: bool) -> Result<[BpfProgram; 2], seccompiler::BackendError> {
    let family = |operator, family: i32| SeccompCondition::new(0, SeccompCmpArgLen::Dword, operator, family as u64);
    // Local sockets stay shut even with the network open: the Docker daemon and the session bus lie behind them.
    let sockets = if network {
        vec![SeccompRule::new(
            [libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK]
                .map(|allowed| family(SeccompCmpOp::Ne, allowed))
                .into_iter()
                .collect::<Result<_, _>>()?,
        )?]
    } else {
        Vec::new()
    };
    let refused = [
        libc::SYS_io_uring_setup,
        libc::SYS_ptrace,
        libc::SYS_keyctl,
        libc::SYS_bpf,
        libc::SYS_init_module,
        libc::SYS_finit_module,
        libc::SYS_delete_module,
        libc::SYS_kexec_load,
        libc::SYS_reboot,
        libc::SYS_setns,
        libc::SYS_mount_setattr,
        libc::SYS_open_tree,
        libc::SYS_fsopen,
        libc::SYS_open_by_handle_at,
    ];
    let build = |calls: BTreeMap<i64, Vec<SeccompRule>>, errno: i32| {
        SeccompFilter::new(
            calls,
            SeccompAction::Allow,
            SeccompAction::Errno(errno as u32),
            std::env::consts::ARCH.try_into()?,
        )?
        .try_into()
    };
    Ok([
        build(
            refused.map(|call| (call, Vec::new())).into_iter().chain([(libc::SYS_socket, sockets)]).collect(),
            libc::EPERM,
        )?,
        // Leaving the process group seems to work and does nothing, so that stopping a run ends every process.
        build([libc::SYS_setsid, libc::SYS_setpgid].map(|call| (call, Vec::new())).into(), 0)?,
    ])
}

/// Landlock cannot leave a hole in a folder that it grants; a mount can.
struct Mounts {
    paths: Vec<CString>,
    /// Each with whether it is a folder.
    hidden: Vec<(CString, bool)>,
    user_map: String,
    group_map: String,
}

/// Many containers, and some distributions, forbid user namespaces.
static CAN_MOUNT: LazyLock<bool> = LazyLock::new(|| {
    let (mounts, mut probe) = (Mounts::new(&[Path::new("/etc")], &[]), std::process::Command::new("/bin/sh"));
    // SAFETY: `apply` makes only system calls.
    unsafe { probe.args(["-c", ":"]).pre_exec(move || mounts.apply()) }.status().is_ok_and(|status| status.success())
});

impl Mounts {
    fn new(paths: &[&Path], hidden: &[std::path::PathBuf]) -> Self {
        // SAFETY: neither call can fail or touches memory.
        let (user, group) = unsafe { (libc::geteuid(), libc::getegid()) };
        let name = |path: &Path| CString::new(path.as_os_str().as_bytes()).ok();
        let paths = paths.iter().filter_map(|path| name(path)).collect();
        let hidden =
            hidden.iter().filter(|path| path.exists()).filter_map(|path| Some((name(path)?, path.is_dir()))).collect();
        Self { paths, hidden, user_map: format!("{user} {user} 1"), group_map: format!("{group} {group} 1") }
    }

    fn apply(&self) -> io::Result<()> {
        let none = std::ptr::null();
        // SAFETY: every pointer is null or refers to memory that outlives the call.
        unsafe {
            let write = |file: &CStr, text: &str| {
                let descriptor = libc::open(file.as_ptr(), libc::O_WRONLY | libc::O_CLOEXEC);
                check(libc::write(descriptor, text.as_ptr().cast(), text.len()) as libc::c_long)
            };
            if libc::unshare(libc::CLONE_NEWNS) != 0 {
                check(libc::unshare(libc::CLONE_NEWUSER | libc::CLONE_NEWNS).into())?;
                write(c"/proc/self/setgroups", "deny")?;
                write(c"/proc/self/uid_map", &self.user_map)?;
                write(c"/proc/self/gid_map", &self.group_map)?;
            }
            check(libc::mount(none, c"/".as_ptr(), none, libc::MS_REC | libc::MS_PRIVATE, none.cast()).into())?;
            for (path, is_folder) in &self.hidden {
                let (source, kind, flags) = if *is_folder {
                    (c"none", c"tmpfs".as_ptr(), libc::MS_RDONLY)
                } else {
                    (c"/dev/null", none, libc::MS_BIND)
                };
                check(libc::mount(source.as_ptr(), path.as_ptr(), kind, flags, none.cast()).into())?;
            }
            let read_only =
                libc::mount_attr { attr_set: libc::MOUNT_ATTR_RDONLY, attr_clr: 0, propagation: 0, userns_fd: 0 };
            self.paths.iter().try_for_each(|path| {
                check(
                    libc::mount(path.as_ptr(), path.as_ptr(), none, libc::MS_BIND | libc::MS_REC, none.cast()).into(),
                )?;
                check(libc::syscall(
                    libc::SYS_mount_setattr,
                    libc::AT_FDCWD,
                    path.as_ptr(),
                    libc::AT_RECURSIVE,
                    &raw const read_only,
                    size_of::<libc::mount_attr>(),
                ))
            })
        }
    }
}
