//! Runs clean-ups when the process exits, or when Ctrl-C, SIGTERM or a hang-up would end it at
//! once.

use std::io::Read;
use std::os::fd::IntoRawFd;
use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::{Mutex, Once};

use crate::base::sync::lock;

const SIGNALS: [libc::c_int; 3] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP];

static CLEAN_UPS: Mutex<Vec<fn()>> = Mutex::new(Vec::new());
/// A signal handler may do almost nothing, so it writes the signal's number here, and a thread does
/// the work.
static SIGNAL_PIPE: AtomicI32 = AtomicI32::new(-1);

/// The clean-ups run in reverse order, so processes end before the folders that they were started
/// in are removed.
pub fn before_exit(clean_up: fn()) {
    static INSTALL: Once = Once::new();
    lock(&CLEAN_UPS).push(clean_up);
    INSTALL.call_once(install);
}

fn install() {
    // SAFETY: the function lives as long as the process.
    unsafe { libc::atexit(run_clean_ups) };
    if start_signal_thread().is_err() {
        return;
    }
    for signal in SIGNALS {
        // A command that handles the signal, or ignores it, goes on to an ordinary exit.
        if handler_of(signal) == libc::SIG_DFL {
            // SAFETY: the handler makes only async-signal-safe calls.
            unsafe { libc::signal(signal, own_handler()) };
        }
    }
}

/// A second caller waits for the first, so that the process does not end half-way.
extern "C" fn run_clean_ups() {
    let mut clean_ups = lock(&CLEAN_UPS);
    while let Some(clean_up) = clean_ups.pop() {
        clean_up();
    }
}

fn start_signal_thread() -> std::io::Result<()> {
    let (mut reader, writer) = std::io::pipe()?;
    SIGNAL_PIPE.store(writer.into_raw_fd(), Ordering::SeqCst);
    std::thread::Builder::new().spawn(move || {
        let mut number = [0];
        if reader.read_exact(&mut number).is_ok() {
            run_clean_ups();
            let signal = libc::c_int::from(number[0]);
            // SAFETY: neither call takes a pointer. The process ends as the signal would have ended
            // it.
            unsafe {
                libc::signal(signal, libc::SIG_DFL);
                libc::raise(signal);
            }
        }
    })?;
    Ok(())
}

extern "C" fn on_signal(signal: libc::c_int) {
    // A handler that tokio installs later also calls this one. The signal is then that command's to
    // deal with.
    if handler_of(signal) == own_handler() {
        let number = signal as u8;
        // SAFETY: the pointer is to one byte, and the pipe is never closed.
        unsafe {
            libc::write(
                SIGNAL_PIPE.load(Ordering::SeqCst),
                (&raw const number).cast(),
                1,
            )
        };
    }
}

fn own_handler() -> libc::sighandler_t {
    on_signal as extern "C" fn(libc::c_int) as libc::sighandler_t
}

fn handler_of(signal: libc::c_int) -> libc::sighandler_t {
    // SAFETY: all zeroes are a valid `sigaction`, and with no new action the call only reads.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action.sa_sigaction
    }
}
