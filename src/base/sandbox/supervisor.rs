//! A small process between skilldeck and a program, which ends everything that the program started.
//!
//! skilldeck can do nothing once it gets SIGKILL, but the kernel then closes its end of a socket,
//! and the supervisor sees that. The supervisor is a subreaper: a process that leaves its group or
//! loses its parent is still found. It exits as the program did, so callers treat it as the
//! program.

use std::io::{self, Read};
use std::net::Shutdown;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex, Once, Weak};
use std::time::Duration;

use libc::{c_int, pid_t};
use tokio::process::Command;

use crate::base::disk;
use crate::base::sync::lock;

/// How long skilldeck waits for a tree to end. A process that is stuck in the kernel can take
/// longer.
const END_TIMEOUT: Duration = Duration::from_secs(2);
/// Where the supervisor keeps its end of the socket.
const LIFELINE_FD: RawFd = 0;

static OPEN_LIFELINES: Mutex<Vec<Weak<UnixStream>>> = Mutex::new(Vec::new());

/// skilldeck's end of the socket. The tree ends when it closes.
pub struct Lifeline(Arc<UnixStream>);

impl Lifeline {
    /// Must come before any other `pre_exec`, so that those apply to the program and not to its
    /// supervisor.
    pub fn attach(command: &mut Command) -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(END_TIMEOUT))?;
        // SAFETY: the closure takes no lock but the allocator's, which glibc and musl make usable
        // after a fork.
        unsafe { command.pre_exec(move || fork_supervisor(theirs.as_raw_fd())) };

        static FIRST: Once = Once::new();
        FIRST.call_once(|| disk::before_exit(end_all_trees));
        let ours = Arc::new(ours);
        let mut open = lock(&OPEN_LIFELINES);
        open.retain(|lifeline| lifeline.strong_count() > 0);
        open.push(Arc::downgrade(&ours));
        Ok(Self(ours))
    }
}

impl Drop for Lifeline {
    fn drop(&mut self) {
        end_tree(&self.0);
    }
}

/// Waits for the supervisor's exit, so that nothing still writes in a folder that is removed next.
fn end_tree(mut lifeline: &UnixStream) {
    let _ = lifeline.shutdown(Shutdown::Write);
    let _ = lifeline.read_exact(&mut [0]);
}

fn end_all_trees() {
    let open = lock(&OPEN_LIFELINES);
    for lifeline in open.iter().filter_map(Weak::upgrade) {
        end_tree(&lifeline);
    }
    // The lock is never released, so that no thread starts another tree.
    std::mem::forget(open);
}

/// Returns only in the process that goes on to be the program.
fn fork_supervisor(lifeline: RawFd) -> io::Result<()> {
    // SAFETY: the pointers are to signal sets on this stack, for which all zeroes are valid.
    unsafe {
        let mut all: libc::sigset_t = std::mem::zeroed();
        let mut before: libc::sigset_t = std::mem::zeroed();
        libc::sigfillset(&mut all);
        libc::sigprocmask(libc::SIG_SETMASK, &all, &mut before);
        // Out of skilldeck's group, a signal to that whole group leaves the supervisor to do its
        // work.
        libc::setsid();
        libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1);
        match libc::fork() {
            -1 => Err(io::Error::last_os_error()),
            0 => {
                libc::setsid();
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                libc::sigprocmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
                Ok(())
            }
            program => supervise(program, lifeline),
        }
    }
}

/// The whole life of the supervisor.
fn supervise(program: pid_t, lifeline: RawFd) -> ! {
    // SAFETY: the only pointer is to a static string.
    unsafe {
        // Under another name, `killall -9 skilldeck` passes it by.
        libc::prctl(libc::PR_SET_NAME, c"sd-supervisor".as_ptr());
        // Its memory is a copy of skilldeck's, keys included.
        libc::prctl(libc::PR_SET_DUMPABLE, 0);
        libc::dup2(lifeline, LIFELINE_FD);
    }
    close_from(LIFELINE_FD + 1);
    wait_for_exit_or_hang_up(program);
    let mut status = 0;
    // SAFETY: the pointer is to a local. The program is not yet reaped, so its id cannot be
    // another's.
    unsafe {
        libc::killpg(program, libc::SIGKILL);
        libc::kill(program, libc::SIGKILL);
        libc::waitpid(program, &mut status, 0);
    }
    kill_orphans();
    exit_as(status)
}

/// The inherited pipes, sockets and locks would stay open for as long as the supervisor lives.
fn close_from(first: RawFd) {
    // SAFETY: nothing in this process uses those descriptors again.
    unsafe {
        if libc::syscall(libc::SYS_close_range, first, c_int::MAX, 0) != 0 {
            // Linux has `close_range` from 5.9 on.
            let end = libc::sysconf(libc::_SC_OPEN_MAX).min(1 << 20) as RawFd;
            for descriptor in first..end {
                libc::close(descriptor);
            }
        }
    }
}

/// Returns when the program has exited or the lifeline has closed.
fn wait_for_exit_or_hang_up(program: pid_t) {
    extern "C" fn wake(_: c_int) {}

    // SAFETY: the pointers are to locals, and all zeroes are a valid signal set.
    unsafe {
        libc::signal(
            libc::SIGCHLD,
            wake as extern "C" fn(c_int) as libc::sighandler_t,
        );
        let mut all_but_child: libc::sigset_t = std::mem::zeroed();
        libc::sigfillset(&mut all_but_child);
        libc::sigdelset(&mut all_but_child, libc::SIGCHLD);
        let mut lifeline = libc::pollfd {
            fd: LIFELINE_FD,
            events: libc::POLLIN,
            revents: 0,
        };
        loop {
            while let Some(exited) = exited_child() {
                if exited == program {
                    return;
                }
                libc::waitpid(exited, std::ptr::null_mut(), 0);
            }
            if libc::ppoll(&mut lifeline, 1, std::ptr::null(), &all_but_child) > 0 {
                return;
            }
        }
    }
}

/// A child that has exited. It is left to be reaped.
fn exited_child() -> Option<pid_t> {
    // SAFETY: all zeroes are a valid `siginfo_t`, and the id stays zero if no child has exited.
    let child = unsafe {
        let mut info: libc::siginfo_t = std::mem::zeroed();
        libc::waitid(
            libc::P_ALL,
            0,
            &mut info,
            libc::WEXITED | libc::WNOHANG | libc::WNOWAIT,
        );
        info.si_pid()
    };
    if child == 0 { None } else { Some(child) }
}

/// Each process that dies hands its children to the supervisor, so this goes on until there are
/// none.
fn kill_orphans() {
    // SAFETY: the only pointers are null. A child's id cannot be another's until it is reaped.
    unsafe {
        while libc::waitpid(-1, std::ptr::null_mut(), libc::WNOHANG) != -1 {
            let mut killed = Vec::new();
            for child in children() {
                if libc::kill(child, libc::SIGKILL) == 0 {
                    killed.push(child);
                }
            }
            if killed.is_empty() {
                return;
            }
            for child in killed {
                libc::waitpid(child, std::ptr::null_mut(), 0);
            }
        }
    }
}

fn children() -> Vec<pid_t> {
    let own_id = std::process::id().to_string();
    let mut children = Vec::new();
    let Ok(processes) = std::fs::read_dir("/proc") else {
        return children;
    };
    for entry in processes.flatten() {
        let Ok(id) = entry.file_name().to_string_lossy().parse() else {
            continue;
        };
        let Ok(stat) = std::fs::read(entry.path().join("stat")) else {
            continue;
        };
        // The line is `id (name) state parent …`, and the name can hold anything.
        let stat = String::from_utf8_lossy(&stat);
        let after_name = stat.rsplit(')').next().unwrap_or_default();
        if after_name.split_whitespace().nth(1) == Some(&own_id) {
            children.push(id);
        }
    }
    children
}

/// Exits with the code in a `waitpid` status, or dies of its signal.
fn exit_as(status: c_int) -> ! {
    // SAFETY: the pointer is to a local, and all zeroes are a valid signal set.
    unsafe {
        if libc::WIFSIGNALED(status) {
            let signal = libc::WTERMSIG(status);
            let mut only_that: libc::sigset_t = std::mem::zeroed();
            libc::sigaddset(&mut only_that, signal);
            libc::signal(signal, libc::SIG_DFL);
            libc::sigprocmask(libc::SIG_UNBLOCK, &only_that, std::ptr::null_mut());
            libc::kill(libc::getpid(), signal);
            libc::_exit(128 + signal);
        }
        libc::_exit(libc::WEXITSTATUS(status))
    }
}
