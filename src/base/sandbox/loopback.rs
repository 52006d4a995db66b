//! A network namespace with only a loopback, on which a command can serve and call itself.

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::sync::LazyLock;

use super::mounts::{self, check};

pub static AVAILABLE: LazyLock<bool> = LazyLock::new(|| *mounts::AVAILABLE && mounts::probe(enter));

/// Moves the calling process into a new one. It has the right to once it has entered the mounts.
pub fn enter() -> io::Result<()> {
    // SAFETY: all zeroes are a valid `ifreq`, which outlives the call that is given it. The
    // descriptor is new, so nothing else owns it.
    unsafe {
        check(libc::unshare(libc::CLONE_NEWNET))?;
        let socket = check(libc::socket(libc::AF_INET, libc::SOCK_DGRAM, 0))?;
        let socket = OwnedFd::from_raw_fd(socket);
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[0] = b'l' as libc::c_char;
        request.ifr_name[1] = b'o' as libc::c_char;
        request.ifr_ifru.ifru_flags = libc::IFF_UP as libc::c_short;
        check(libc::ioctl(
            socket.as_raw_fd(),
            libc::SIOCSIFFLAGS as _,
            &request,
        ))?;
    }
    Ok(())
}
