//! macOS's own sandbox, through `sandbox-exec`. Untested: it has never been run on a Mac.

use std::ffi::OsString;
use std::path::Path;

use super::policy::Policy;
use super::process::Supervised;
use crate::base::disk::RealPath;

const PROGRAM: &str = "/usr/bin/sandbox-exec";

const BASE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork file-read-metadata ipc-posix-sem ipc-posix-shm)
(allow signal (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.bsd.dirhelper"))
(allow file-read* file-map-executable (literal "/") (subpath "/usr") (subpath "/bin")
  (subpath "/sbin") (subpath "/opt") (subpath "/System") (subpath "/Library")
  (subpath "/Applications") (subpath "/private/etc") (subpath "/private/var/db") (subpath "/dev"))
(allow file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
"#;

/// What a program may ask about the machine, and about other processes.
///
/// `kern.procargs2` gives another process's environment, and so skilldeck's keys. It is reported to
/// be open by way of `sysctl-read` and of `process-info`, even under `(deny default)`, and to stay
/// open if only its exact name is denied.
const SYSTEM_FACTS: &str = r#"(allow sysctl-read
  (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name-prefix "kern.max") (sysctl-name-prefix "sysctl.proc_")
  (sysctl-name-prefix "kern.proc.pid.") (sysctl-name-prefix "kern.proc.pgrp.")
  (sysctl-name "kern.argmax") (sysctl-name "kern.boottime") (sysctl-name "kern.hostname")
  (sysctl-name "kern.ngroups") (sysctl-name "kern.secure_kernel") (sysctl-name "kern.usrstack64")
  (sysctl-name "kern.version") (sysctl-name "vm.loadavg"))
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(deny process-info* process-info-pidinfo)
(allow process-info* process-info-pidinfo (target same-sandbox))
"#;

/// Sockets, and the system's services that look up names and check certificates.
const NETWORK: &str = r#"(allow system-socket)
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip))
(allow sysctl-read (sysctl-name-prefix "net.routetable."))
(allow mach-lookup (global-name "com.apple.networkd")
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.SecurityServer") (global-name "com.apple.ocspd")
  (global-name "com.apple.trustd") (global-name "com.apple.trustd.agent"))
"#;

const LOCAL_SOCKETS: &str = r#"(allow system-socket (socket-domain AF_UNIX))
(allow network-bind network-inbound (local unix-socket))
(allow network-outbound (remote unix-socket))
"#;

pub fn is_available() -> bool {
    Path::new(PROGRAM).exists()
}

/// The sandbox in words, or why there is none.
pub fn describe() -> Result<String, String> {
    if is_available() {
        Ok("sandbox-exec (untested)".into())
    } else {
        Err("skilldeck has no sandbox for this system".into())
    }
}

/// Whether a command with no grant can open local sockets.
pub fn has_local_sockets() -> bool {
    false
}

/// A command that runs `program` in the sandbox, or why there is no sandbox.
pub fn confined(program: &Path, policy: &Policy) -> Result<Supervised, String> {
    describe()?;
    let mut profile = [BASE, SYSTEM_FACTS].concat();
    if policy.granted.net {
        profile += NETWORK;
    }
    if policy.granted.sockets {
        profile += LOCAL_SOCKETS;
    }
    let mut process = Supervised::new(PROGRAM).map_err(|error| error.to_string())?;
    let groups = [
        ("allow file-read* file-map-executable", policy.readable()),
        ("allow file* ", policy.writable()),
        ("deny file-write*", policy.protect.clone()),
        ("deny file-read-data", policy.hide.clone()),
    ];
    // Paths go in as parameters, so that no file name can add a rule.
    let mut number = 0;
    for (rule, paths) in groups {
        for path in paths.iter().filter_map(|path| path.real_path().ok()) {
            profile += &format!("({rule} (subpath (param \"P{number}\")))\n");
            let mut definition = OsString::from(format!("-DP{number}="));
            definition.push(path);
            process.command.arg(definition);
            number += 1;
        }
    }
    process.command.args(["-p", &profile, "--"]).arg(program);
    Ok(process)
}
