//! The loop that takes keys, signals and workers' messages, and then draws the app.

use std::io;
use std::path::PathBuf;
use std::task::Poll;
use std::time::Duration;

use crossterm::clipboard::CopyToClipboard;
use crossterm::event::EventStream;
use futures::StreamExt;
use tokio::sync::mpsc::{self, UnboundedReceiver};
use tokio::time::{self, Instant};

use super::app::{App, Effect, Message, Outbox};
use super::draw::draw;
use super::jobs::Report;
use super::terminal::{self, FullScreen, Mouse};
use super::theme::ColorDepth;
use crate::analysis::project::Roots;
use crate::base::config::{Config, Home};
use crate::base::failure::{self, Failure, Kind, Result};

/// A small project is read sooner than this, and is spared a flash of "Reading…".
const FIRST_FRAME_WAIT: Duration = Duration::from_millis(30);
/// How long input and messages are taken in before the screen must be drawn again.
const BATCH: Duration = Duration::from_millis(2);
/// The time between two frames while a job streams text.
const FRAME: Duration = Duration::from_millis(16);
/// How long background work may go on after the user has quit.
const SHUTDOWN_WAIT: Duration = Duration::from_secs(1);

const BELL: char = '\x07';

type Inbox = UnboundedReceiver<Message>;

/// Opens the workbench, at `file` if one is given, and returns when the user quits.
pub fn run(roots: Roots, file: Option<PathBuf>, home: Home, config: Config) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .enable_all()
        .build()
        .map_err(terminal_failed)?;
    let (sender, mut inbox) = mpsc::unbounded_channel();
    let outbox = Outbox::new(sender);
    let outcome = runtime.block_on(async {
        let depth = ColorDepth::of_terminal();
        let mut app = App::new(roots, file, home, config, depth, outbox.clone())?;
        forward_signals(&outbox).map_err(terminal_failed)?;
        terminal::restore_on_panic(move || outbox.send(Message::Effect(Effect::Crash)));
        if let Ok(Some(message)) = time::timeout(FIRST_FRAME_WAIT, inbox.recv()).await {
            app.receive(message);
        }
        let outcome = run_until_quit(&mut app, &mut inbox).await;
        app.remember_view();
        outcome
    });
    runtime.shutdown_timeout(SHUTDOWN_WAIT);
    outcome
}

fn terminal_failed(error: io::Error) -> Failure {
    Kind::Io.because(format!("the terminal failed: {}", failure::cause(&error)))
}

async fn run_until_quit(app: &mut App, inbox: &mut Inbox) -> Result<()> {
    loop {
        let effect = hold_terminal(app, inbox).await.map_err(terminal_failed)?;
        match effect {
            Effect::Quit => return Ok(()),
            Effect::Crash => {
                return Err(Kind::Threw.because(
                    "skilldeck hit a bug; unsaved edits come back when you open the folder again",
                ));
            }
            Effect::Suspend => terminal::suspend(),
            Effect::Redraw => {}
            Effect::EditExternally { file, line } => {
                app.attempt(terminal::edit_externally(&file, line));
                app.live.touched(file);
            }
            Effect::EditMessage => {
                let edited = terminal::edit_text(&app.composer_mut().text.text());
                if let Some(text) = app.attempt(edited) {
                    app.composer_mut().set(&text);
                }
            }
        }
    }
}

/// Holds the terminal until the app wants something that needs it back.
async fn hold_terminal(app: &mut App, inbox: &mut Inbox) -> io::Result<Effect> {
    let mouse = match app.config.mouse {
        Some(false) => Mouse::Ignored,
        Some(true) | None => Mouse::Captured,
    };
    let mut screen = FullScreen::enter(mouse)?;
    // The last stream may have left a wake-up behind, which would hide a key that came with it.
    crossterm::event::poll(Duration::ZERO)?;
    let mut input = EventStream::new();
    loop {
        if let Some(effect) = app.effect.take() {
            return Ok(effect);
        }
        if let Some(text) = app.clipboard.take() {
            crossterm::execute!(io::stdout(), CopyToClipboard::to_clipboard_from(text))?;
        }
        if std::mem::take(&mut app.rings_bell) {
            crossterm::execute!(io::stdout(), crossterm::style::Print(BELL))?;
        }
        screen.draw(|frame| draw(app, frame))?;
        let next_frame = Instant::now() + FRAME;
        tokio::select! {
            biased;
            event = input.next() => match event {
                Some(event) => app.input(event?),
                None => return Ok(Effect::Quit),
            },
            Some(message) = inbox.recv() => {
                let is_streamed = matches!(message, Message::Job(_, Report::Event(_)));
                app.receive(message);
                if is_streamed {
                    take_until(next_frame, app, &mut input, inbox).await?;
                }
            }
        }
        take_what_is_ready(app, &mut input, inbox).await?;
    }
}

/// Takes messages until `deadline`, so that a stream is drawn once a frame and not once a word. A
/// key ends the wait.
async fn take_until(
    deadline: Instant,
    app: &mut App,
    input: &mut EventStream,
    inbox: &mut Inbox,
) -> io::Result<()> {
    while Instant::now() < deadline && app.effect.is_none() {
        tokio::select! {
            biased;
            Some(event) = input.next() => {
                app.input(event?);
                break;
            }
            Some(message) = inbox.recv() => app.receive(message),
            () = time::sleep_until(deadline) => break,
        }
    }
    Ok(())
}

/// Takes the input and messages that have already arrived, for at most [`BATCH`].
async fn take_what_is_ready(
    app: &mut App,
    input: &mut EventStream,
    inbox: &mut Inbox,
) -> io::Result<()> {
    let started = Instant::now();
    while app.effect.is_none() && started.elapsed() < BATCH {
        // Polled with the task's own waker, because the stream keeps the first that it is given.
        if let Poll::Ready(Some(event)) = futures::poll!(input.next()) {
            app.input(event?);
        } else if let Ok(message) = inbox.try_recv() {
            app.receive(message);
        } else {
            break;
        }
    }
    Ok(())
}

#[cfg(unix)]
fn forward_signals(outbox: &Outbox) -> io::Result<()> {
    use tokio::signal::unix::{SignalKind, signal};

    let effects = [
        (libc::SIGTERM, Effect::Quit),
        (libc::SIGHUP, Effect::Quit),
        (libc::SIGINT, Effect::Quit),
        (libc::SIGQUIT, Effect::Quit),
        (libc::SIGTSTP, Effect::Suspend),
    ];
    for (number, effect) in effects {
        let mut signals = signal(SignalKind::from_raw(number))?;
        let outbox = outbox.clone();
        tokio::spawn(async move {
            while signals.recv().await.is_some() {
                outbox.send(Message::Effect(effect.clone()));
            }
        });
    }
    Ok(())
}

#[cfg(not(unix))]
fn forward_signals(outbox: &Outbox) -> io::Result<()> {
    let outbox = outbox.clone();
    tokio::spawn(async move {
        if tokio::signal::ctrl_c().await.is_ok() {
            outbox.send(Message::Effect(Effect::Quit));
        }
    });
    Ok(())
}
