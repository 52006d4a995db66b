//! Taking the terminal, lending it to the user's editor, and giving it back whatever happens.

use std::io::{self, BufWriter, Stdout};
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering};

use crossterm::event::{
    DisableBracketedPaste, DisableFocusChange, DisableMouseCapture, EnableBracketedPaste,
    EnableFocusChange, EnableMouseCapture,
};
use crossterm::style::Print;
use crossterm::terminal::{self, Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute};
use ratatui::backend::CrosstermBackend;
use ratatui::{Frame, Terminal};

use crate::base::{config, disk, failure};

/// Shared with the panic hook, so that the terminal is restored exactly once.
static IS_FULL_SCREEN: AtomicBool = AtomicBool::new(false);

/// Asks for clicks, drags and the wheel, with coordinates of any size. crossterm's own command
/// would also wake the workbench for every movement of the pointer.
const REPORT_CLICKS_AND_DRAGS: &str = "\x1b[?1000h\x1b[?1002h\x1b[?1006h";

/// Enough for a whole frame to go out in one write.
const OUTPUT_BUFFER_BYTES: usize = 64 * 1024;

/// The editors that take `+12` to open a file at line 12.
const EDITORS_WITH_LINE_ARGUMENT: [&str; 9] = [
    "vi",
    "vim",
    "nvim",
    "nano",
    "emacs",
    "emacsclient",
    "micro",
    "kak",
    "hx",
];

/// Whether the mouse goes to the workbench, or is left to the terminal for selecting text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mouse {
    Captured,
    Ignored,
}

/// The terminal in full-screen mode, until dropped.
pub struct FullScreen {
    terminal: Terminal<CrosstermBackend<BufWriter<Stdout>>>,
}

impl FullScreen {
    pub fn enter(mouse: Mouse) -> io::Result<Self> {
        terminal::enable_raw_mode()?;
        IS_FULL_SCREEN.store(true, Ordering::SeqCst);
        execute!(
            io::stdout(),
            EnterAlternateScreen,
            Clear(ClearType::All),
            EnableBracketedPaste,
            EnableFocusChange
        )?;
        match mouse {
            Mouse::Captured if cfg!(windows) => execute!(io::stdout(), EnableMouseCapture)?,
            Mouse::Captured => execute!(io::stdout(), Print(REPORT_CLICKS_AND_DRAGS))?,
            Mouse::Ignored => {}
        }
        let output = BufWriter::with_capacity(OUTPUT_BUFFER_BYTES, io::stdout());
        let terminal = Terminal::new(CrosstermBackend::new(output))?;
        Ok(Self { terminal })
    }

    pub fn draw(&mut self, render: impl FnOnce(&mut Frame)) -> io::Result<()> {
        self.terminal.draw(render)?;
        Ok(())
    }
}

impl Drop for FullScreen {
    fn drop(&mut self) {
        // ratatui's own drop prints a failure to show the cursor, and printing panics if the
        // terminal is gone.
        if self.terminal.show_cursor().is_err() {
            #[cfg(unix)]
            silence_output();
        }
        restore();
    }
}

#[cfg(unix)]
fn silence_output() {
    use std::os::fd::AsRawFd;

    let Ok(null) = std::fs::File::options().write(true).open("/dev/null") else {
        return;
    };
    for descriptor in [libc::STDOUT_FILENO, libc::STDERR_FILENO] {
        // SAFETY: both descriptors are open, and `dup2` touches no memory.
        unsafe { libc::dup2(null.as_raw_fd(), descriptor) };
    }
}

fn restore() {
    if !IS_FULL_SCREEN.swap(false, Ordering::SeqCst) {
        return;
    }
    let _ = execute!(
        io::stdout(),
        DisableMouseCapture,
        DisableBracketedPaste,
        DisableFocusChange,
        LeaveAlternateScreen,
        cursor::Show
    );
    let _ = terminal::disable_raw_mode();
}

/// Makes a panic on any thread restore the terminal first, so that its message can be read, and
/// then call `stop`.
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
    // The workbench handles SIGTSTP itself, so raising that would not stop anything.
    #[cfg(unix)]
    // SAFETY: `raise` takes no pointers.
    unsafe {
        libc::raise(libc::SIGSTOP);
    }
}

/// Runs the user's editor on a file, and waits for it.
pub fn edit_externally(file: &Path, line: usize) -> Result<(), String> {
    let editor = chosen_editor();
    let words = command_words(&editor);
    let Some((program, arguments)) = words.split_first() else {
        return Err(format!("$EDITOR is `{editor}`, which is not a command"));
    };
    let mut command = Command::new(disk::startable(program));
    command.args(arguments);
    let program_name = disk::file_name(Path::new(program));
    if EDITORS_WITH_LINE_ARGUMENT.contains(&&*program_name) {
        command.arg(format!("+{line}"));
    }
    command.arg(file);
    match run_in_foreground(&mut command) {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(format!("`{editor}` ended with {status}")),
        Err(error) => {
            let cause = failure::cause(&error);
            Err(format!("cannot run `{editor}`: {cause}; set $EDITOR"))
        }
    }
}

/// Runs the user's editor on a text, and gives what they saved.
pub fn edit_text(text: &str) -> Result<String, String> {
    let folder = disk::Scratch::new().map_err(|failure| failure.message)?;
    let file = folder.path().join("message.md");
    disk::write_atomic(&file, text.as_bytes()).map_err(|failure| failure.message)?;
    edit_externally(&file, text.lines().count().max(1))?;
    let saved = config::read_text(&file).map_err(|failure| failure.message)?;
    Ok(saved
        .map(|it| it.text.trim_end().to_owned())
        .unwrap_or_default())
}

fn chosen_editor() -> String {
    for variable in ["VISUAL", "EDITOR"] {
        if let Ok(editor) = std::env::var(variable)
            && !editor.trim().is_empty()
        {
            return editor;
        }
    }
    let fallback = if cfg!(windows) { "notepad" } else { "vi" };
    fallback.to_owned()
}

/// Splits a command as a shell would, unless it is the path of a file, which may have spaces.
fn command_words(command: &str) -> Vec<String> {
    if Path::new(command).is_file() {
        return vec![command.to_owned()];
    }
    shlex::split(command).unwrap_or_default()
}

/// While the editor has the terminal, Ctrl-C is for it alone, and Ctrl-Z stops both.
#[cfg(unix)]
fn run_in_foreground(editor: &mut Command) -> io::Result<ExitStatus> {
    // The editor would inherit an ignored signal, but it does not inherit a handler.
    extern "C" fn do_nothing(_: libc::c_int) {}
    let do_nothing = do_nothing as *const () as libc::sighandler_t;
    // SAFETY: each handler is the default, or a function that does nothing.
    let _restored_on_drop = unsafe {
        [
            TemporaryHandler::install(libc::SIGINT, do_nothing),
            TemporaryHandler::install(libc::SIGQUIT, do_nothing),
            TemporaryHandler::install(libc::SIGTSTP, libc::SIG_DFL),
        ]
    };
    editor.status()
}

#[cfg(not(unix))]
fn run_in_foreground(editor: &mut Command) -> io::Result<ExitStatus> {
    editor.status()
}

/// Replaces a signal's handler, until dropped.
#[cfg(unix)]
struct TemporaryHandler {
    signal: libc::c_int,
    previous: libc::sigaction,
}

#[cfg(unix)]
impl TemporaryHandler {
    /// # Safety
    /// `handler` must be `SIG_DFL`, or a function that is safe to run as a signal handler.
    unsafe fn install(signal: libc::c_int, handler: libc::sighandler_t) -> Self {
        // SAFETY: an all-zero `sigaction` is valid, and each pointer is to a live one.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = handler;
            action.sa_flags = libc::SA_RESTART;
            let mut previous: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, &action, &mut previous);
            Self { signal, previous }
        }
    }
}

#[cfg(unix)]
impl Drop for TemporaryHandler {
    fn drop(&mut self) {
        // SAFETY: `previous` is what the system gave for this signal.
        unsafe { libc::sigaction(self.signal, &self.previous, std::ptr::null_mut()) };
    }
}
