//! Landlock for files and signals, seccomp for sockets, a mount namespace for what Landlock cannot
//! guard, and a network namespace for a loopback.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
    Scope, path_beneath_rules,
};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule,
};

use super::loopback;
use super::mounts::{self, Mounts, check};
use super::policy::Policy;
use super::process::Supervised;

/// Rights that an older kernel lacks are left out.
const RIGHTS: ABI = ABI::V9;
/// Every command may read these.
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
/// Every command may read and write these.
const DEVICES: [&str; 5] = [
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
];
/// System calls that could get round the sandbox, or that act on the whole machine.
const REFUSED_CALLS: [i64; 14] = [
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

pub fn is_available() -> bool {
    static HAS_LANDLOCK: LazyLock<bool> = LazyLock::new(|| landlock_ruleset(&[], &[]).is_ok());
    *HAS_LANDLOCK
}

/// The sandbox in words, or why there is none.
pub fn describe() -> Result<String, String> {
    landlock_ruleset(&[], &[])?;
    let mut description = "Landlock and seccomp".to_owned();
    if !*mounts::AVAILABLE {
        description += "; with no user namespaces, a shell has no loopback, and can write .git, \
            read a test's cases, and change the modes and dates of your other files";
    }
    Ok(description)
}

/// Whether a command with no grant can open local sockets. It can if the kernel keeps it to those in
/// its own folders: the Docker daemon and the session bus lie behind others.
pub fn has_local_sockets() -> bool {
    let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    strict.handle_access(AccessFs::ResolveUnix).is_ok()
}

/// A command for `program` that enters the sandbox as it starts, or why there is no sandbox.
pub fn confined(program: &Path, policy: &Policy) -> Result<Supervised, String> {
    let ruleset = landlock_ruleset(&policy.readable(), &policy.writable())?;
    let has_own_loopback = !policy.granted.net && *loopback::AVAILABLE;
    let filters = seccomp_filters(&socket_families(policy)).map_err(|error| error.to_string())?;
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
            if has_own_loopback {
                loopback::enter()?;
            }
            drop_capabilities()?;
            check(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))?;
            check(libc::syscall(
                libc::SYS_landlock_restrict_self,
                ruleset.as_raw_fd(),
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
    /// The kernel's `__user_cap_header_struct`.
    #[repr(C)]
    struct Header {
        version: u32,
        pid: libc::c_int,
    }

    /// The kernel's `__user_cap_data_struct`, with a bit for each of 32 capabilities.
    #[repr(C)]
    #[derive(Clone, Copy, Default)]
    struct Capabilities {
        effective: u32,
        permitted: u32,
        inheritable: u32,
    }

    const VERSION_3: u32 = 0x2008_0522;
    const THIS_PROCESS: libc::c_int = 0;
    const CAP_CHOWN: u32 = 1 << 0;
    const CAP_DAC_OVERRIDE: u32 = 1 << 1;
    const CAP_FOWNER: u32 = 1 << 3;
    const FILE_RIGHTS: u32 = CAP_CHOWN | CAP_DAC_OVERRIDE | CAP_FOWNER;

    let mut header = Header {
        version: VERSION_3,
        pid: THIS_PROCESS,
    };
    // Version 3 has 64 capabilities, in two halves.
    let mut held = [Capabilities::default(); 2];
    // SAFETY: both pointers are to the layout and size that the kernel expects.
    check(unsafe { libc::syscall(libc::SYS_capget, &raw mut header, held.as_mut_ptr()) })?;
    let mut kept = [Capabilities::default(); 2];
    kept[0].effective = held[0].effective & FILE_RIGHTS;
    kept[0].permitted = held[0].permitted & FILE_RIGHTS;
    // SAFETY: the same.
    check(unsafe { libc::syscall(libc::SYS_capset, &raw mut header, kept.as_ptr()) })?;
    Ok(())
}

fn landlock_ruleset(read: &[PathBuf], write: &[PathBuf]) -> Result<OwnedFd, String> {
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
    let ruleset = build().map_err(|error| error.to_string())?;
    Option::<OwnedFd>::from(ruleset).ok_or_else(|| "this kernel has no Landlock".into())
}

/// For each system call that a filter stops, the rules for when. With no rules it always does.
type StoppedCalls = BTreeMap<i64, Vec<SeccompRule>>;

/// The kinds of socket that the command may open.
fn socket_families(policy: &Policy) -> Vec<libc::c_int> {
    let mut families = Vec::new();
    if policy.granted.net || *loopback::AVAILABLE {
        families.extend([libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK]);
    }
    if policy.granted.sockets || has_local_sockets() {
        families.push(libc::AF_UNIX);
    }
    families
}

fn seccomp_filters(socket_families: &[libc::c_int]) -> Result<[BpfProgram; 2], BackendError> {
    const SUCCESS: i32 = 0;

    let mut refused = always(&REFUSED_CALLS);
    let socket_rules = if socket_families.is_empty() {
        Vec::new()
    } else {
        vec![is_of_another_family(socket_families)?]
    };
    refused.insert(libc::SYS_socket, socket_rules);
    if !socket_families.contains(&libc::AF_UNIX) {
        refused.insert(libc::SYS_socketpair, is_for_datagrams()?);
    }
    // Leaving the process group seems to work and does nothing, so that stopping a run ends every
    // process.
    let faked = always(&[libc::SYS_setsid, libc::SYS_setpgid]);
    Ok([filter(refused, libc::EPERM)?, filter(faked, SUCCESS)?])
}

fn always(calls: &[i64]) -> StoppedCalls {
    calls.iter().map(|&call| (call, Vec::new())).collect()
}

/// One end of such a pair can also send to any other local socket.
fn is_for_datagrams() -> Result<Vec<SeccompRule>, BackendError> {
    const TYPE_ARGUMENT: u8 = 1;
    /// The other bits are flags.
    const TYPE_BITS: u64 = 0xf;

    let mut rules = Vec::new();
    for kind in [libc::SOCK_DGRAM, libc::SOCK_RAW] {
        let comparison = SeccompCmpOp::MaskedEq(TYPE_BITS);
        let condition = SeccompCondition::new(
            TYPE_ARGUMENT,
            SeccompCmpArgLen::Dword,
            comparison,
            kind as u64,
        )?;
        rules.push(SeccompRule::new(vec![condition])?);
    }
    Ok(rules)
}

fn is_of_another_family(families: &[libc::c_int]) -> Result<SeccompRule, BackendError> {
    const FAMILY_ARGUMENT: u8 = 0;

    let mut conditions = Vec::new();
    for &family in families {
        conditions.push(SeccompCondition::new(
            FAMILY_ARGUMENT,
            SeccompCmpArgLen::Dword,
            SeccompCmpOp::Ne,
            family as u64,
        )?);
    }
    SeccompRule::new(conditions)
}

/// A filter under which these calls return `errno` without running, and all others run.
fn filter(calls: StoppedCalls, errno: i32) -> Result<BpfProgram, BackendError> {
    let architecture = std::env::consts::ARCH.try_into()?;
    let stop = SeccompAction::Errno(errno as u32);
    SeccompFilter::new(calls, SeccompAction::Allow, stop, architecture)?.try_into()
}
