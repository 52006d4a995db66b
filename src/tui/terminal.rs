//! Taking the terminal, and giving it back whatever happens.

use std::io::{self, BufWriter, Stdout};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use crossterm::event::{DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste};
use crossterm::style::Print;
use crossterm::terminal::{self, Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute};
use ratatui::backend::CrosstermBackend;

static TAKEN: AtomicBool = AtomicBool::new(false);

/// The terminal in full-screen mode, until dropped.
pub struct Screen(pub ratatui::Terminal<CrosstermBackend<BufWriter<Stdout>>>);

impl Screen {
    pub fn take(mouse: bool) -> io::Result<Self> {
        terminal::enable_raw_mode()?;
        TAKEN.store(true, Ordering::SeqCst);
        execute!(
            io::stdout(),
            EnterAlternateScreen,
            Clear(ClearType::All),
            EnableBracketedPaste
        )?;
        if mouse && cfg!(windows) {
            execute!(io::stdout(), crossterm::event::EnableMouseCapture)?;
        } else if mouse {
            // Clicks, drags and the wheel. crossterm's own command would also wake us for every movement.
            execute!(io::stdout(), Print("\x1b[?1000h\x1b[?1002h\x1b[?1006h"))?;
        }
        Ok(Self(ratatui::Terminal::new(CrosstermBackend::new(
            BufWriter::with_capacity(1 << 16, io::stdout()),
        ))?))
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        // ratatui's own drop reports a failure to show the cursor, and panics if the terminal is gone.
        if self.0.show_cursor().is_err() {
            #[cfg(unix)]
            silence_output();
        }
        restore();
    }
}

#[cfg(unix)]
fn silence_output() {
    use std::os::fd::AsRawFd;
    if let Ok(null) = std::fs::OpenOptions::new().write(true).open("/dev/null") {
        for descriptor in [libc::STDOUT_FILENO, libc::STDERR_FILENO] {
            // SAFETY: both descriptors are open, and `dup2` touches no memory.
            unsafe { libc::dup2(null.as_raw_fd(), descriptor) };
        }
    }
}

fn restore() {
    if TAKEN.swap(false, Ordering::SeqCst) {
        let _ = execute!(
            io::stdout(),
            DisableMouseCapture,
            DisableBracketedPaste,
            LeaveAlternateScreen,
            cursor::Show
        );
        let _ = terminal::disable_raw_mode();
    }
}

/// A panic on any thread restores the terminal first, so that its message can be read, and then calls `stop`.
pub fn restore_on_panic(stop: impl Fn() + Send + Sync + 'static) {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        restore();
        report(panic);
        stop();
    }));
}

/// Stops the process until the shell continues it.
pub fn suspend() {
    // SIGTSTP has a handler of ours, so it would not stop anything.
    #[cfg(unix)]
    // SAFETY: `raise` takes no pointers.
    unsafe {
        libc::raise(libc::SIGSTOP);
    }
}

/// While the editor has the terminal, Ctrl-C is for it alone, and Ctrl-Z stops both.
#[cfg(unix)]
fn lend_terminal(editor: &mut std::process::Command) -> std::io::Result<std::process::ExitStatus> {
    // Unlike an ignored signal, a handled one is not passed on to the editor.
    extern "C" fn pass(_: libc::c_int) {}
    let pass = pass as *const () as libc::sighandler_t;
    // SAFETY: an all-zero `sigaction` is valid, each pointer is to a live one, and the handler does nothing.
    unsafe {
        let before = [
            (libc::SIGINT, pass),
            (libc::SIGQUIT, pass),
            (libc::SIGTSTP, libc::SIG_DFL),
        ]
        .map(|(signal, handler)| {
            let [mut new, mut old]: [libc::sigaction; 2] = std::mem::zeroed();
            (new.sa_sigaction, new.sa_flags) = (handler, libc::SA_RESTART);
            libc::sigaction(signal, &new, &mut old);
            (signal, old)
        });
        let status = editor.status();
        before
            .iter()
            .for_each(|(signal, old)| _ = libc::sigaction(*signal, old, std::ptr::null_mut()));
        status
    }
}

#[cfg(not(unix))]
fn lend_terminal(editor: &mut std::process::Command) -> std::io::Result<std::process::ExitStatus> {
    editor.status()
}

/// Runs the user's editor on a file, and waits for it.
pub fn edit_externally(file: &Path, line: usize) -> Result<(), String> {
    let chosen = ["VISUAL", "EDITOR"].iter().find_map(|name| {
        std::env::var(name)
            .ok()
            .filter(|value| !value.trim().is_empty())
    });
    let chosen = chosen.unwrap_or_else(|| if cfg!(windows) { "notepad" } else { "vi" }.into());
    let words = if Path::new(&chosen).is_file() {
        Some(vec![chosen.clone()])
    } else {
        shlex::split(&chosen)
    };
    let Some((program, arguments)) = words.as_deref().and_then(<[String]>::split_first) else {
        return Err(format!("$EDITOR is `{chosen}`, which is not a command"));
    };
    let mut command = std::process::Command::new(program);
    command.args(arguments);
    if [
        "vi",
        "vim",
        "nvim",
        "nano",
        "emacs",
        "emacsclient",
        "micro",
        "kak",
        "hx",
    ]
    .contains(&&*crate::base::disk::file_name(Path::new(program)))
    {
        command.arg(format!("+{line}"));
    }
    match lend_terminal(command.arg(file)) {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(format!("`{chosen}` ended with {status}")),
        Err(error) => Err(format!(
            "cannot run `{chosen}`: {}; set $EDITOR",
            crate::base::failure::cause(&error)
        )),
    }
}
