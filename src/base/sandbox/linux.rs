//! Landlock for files and signals, seccomp for sockets, and a mount namespace for what Landlock
//! cannot guard.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};

use landlock::{
    ABI, Access, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope, path_beneath_rules,
};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use super::mounts::{self, Mounts, check};
use super::{Policy, Supervised};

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
const DEVICES: [&str; 5] = [
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
];

/// The sandbox in words, or why there is none.
pub fn describe() -> Result<String, String> {
    ruleset(&[], &[])?;
    let mut description = "Landlock and seccomp".to_owned();
    if !*mounts::AVAILABLE {
        description += "; with no user namespaces, a shell can also write .git, read a test's cases, \
            and change the modes and dates of your other files";
    }
    Ok(description)
}

pub fn confined(program: &str, policy: &Policy) -> Result<Supervised, String> {
    let files = ruleset(&policy.readable(), &policy.writable())?;
    let filters = filters(policy.granted.net).map_err(|error| error.to_string())?;
    let mut mounts = if *mounts::AVAILABLE {
        Some(Mounts::for_policy(policy))
    } else {
        None
    };
    let mut process = Supervised::new(program).map_err(|error| error.to_string())?;
    // SAFETY: the closure makes only system calls, on memory that was prepared before the fork.
    unsafe {
        process.command.pre_exec(move || {
            if let Some(mounts) = &mut mounts {
                mounts.enter()?;
            }
            drop_capabilities()?;
            check(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))?;
            check(libc::syscall(
                libc::SYS_landlock_restrict_self,
                files.as_raw_fd(),
                0,
            ))?;
            for filter in &filters {
                seccompiler::apply_filter(filter).map_err(|_| io::Error::last_os_error())?;
            }
            Ok(())
        });
    }
    Ok(process)
}

/// Root could otherwise read the keys in this process's environment through `/proc`. Only the right
/// to use other users' files stays, and Landlock and the mounts bound that.
fn drop_capabilities() -> io::Result<()> {
    const VERSION_3: u32 = 0x2008_0522;
    const FILE_RIGHTS: u32 = 0b1011;
    // The header is a version and a process; the sets are effective, permitted and inheritable,
    // twice.
    let (mut header, mut sets) = ([VERSION_3, 0], [0u32; 6]);
    // SAFETY: both arrays have the layout and size that the kernel expects.
    unsafe {
        check(libc::syscall(
            libc::SYS_capget,
            header.as_mut_ptr(),
            sets.as_mut_ptr(),
        ))?;
        sets = [sets[0] & FILE_RIGHTS, sets[1] & FILE_RIGHTS, 0, 0, 0, 0];
        check(libc::syscall(
            libc::SYS_capset,
            header.as_mut_ptr(),
            sets.as_ptr(),
        ))?;
    }
    Ok(())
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
    Option::from(build().map_err(|error| error.to_string())?)
        .ok_or_else(|| "this kernel has no Landlock".into())
}

fn filters(network: bool) -> Result<[BpfProgram; 2], seccompiler::BackendError> {
    let family = |operator, family: i32| {
        SeccompCondition::new(0, SeccompCmpArgLen::Dword, operator, family as u64)
    };
    // Local sockets stay shut even with the network open: the Docker daemon and the session bus lie
    // behind them.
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
            refused
                .map(|call| (call, Vec::new()))
                .into_iter()
                .chain([(libc::SYS_socket, sockets)])
                .collect(),
            libc::EPERM,
        )?,
        // Leaving the process group seems to work and does nothing, so that stopping a run ends
        // every process.
        build(
            [libc::SYS_setsid, libc::SYS_setpgid]
                .map(|call| (call, Vec::new()))
                .into(),
            0,
        )?,
    ])
}
