//! The workbench. One loop takes keys, signals and workers' messages, and then draws the state.

mod actions;
mod app;
mod author;
mod commands;
mod draw;
mod editor;
mod input;
mod keymap;
mod layers;
mod screens;
mod session;
mod terminal;
#[cfg(test)]
mod tests;
mod theme;
mod widgets;
mod worker;

use std::path::PathBuf;
use std::time::Duration;

use crossterm::event::EventStream;
use futures::StreamExt;
use tokio::sync::mpsc::{self, UnboundedReceiver};

use crate::analysis::project::Roots;
use crate::base::config::{Config, Home};
use crate::base::failure::{Kind, Result};
use app::{App, Effect, Message, Outbox};
use terminal::Screen;

/// A small project is read sooner than this, and is spared a flash of "Reading…".
const FIRST_FRAME_WAIT: Duration = Duration::from_millis(30);
/// How long messages are taken in before the screen must be drawn again.
const BATCH: Duration = Duration::from_millis(2);
const FRAME: Duration = Duration::from_millis(16);

pub fn run(roots: Roots, file: Option<PathBuf>, home: Home, config: Config) -> Result<()> {
    let broken = |error: std::io::Error| {
        Kind::Io.because(format!(
            "the terminal failed: {}",
            crate::base::failure::cause(&error)
        ))
    };
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .enable_all()
        .build()
        .map_err(broken)?;
    let (sender, mut inbox) = mpsc::unbounded_channel();
    let outbox = Outbox::new(sender);
    let outcome = runtime.block_on(async {
        let mut app = App::new(roots, file, home, config, theme::Depth::of_terminal(), outbox.clone())?;
        forward_signals(&outbox).map_err(broken)?;
        terminal::restore_on_panic(move || outbox.send(Message::Effect(Effect::Crash)));
        if let Ok(Some(message)) = tokio::time::timeout(FIRST_FRAME_WAIT, inbox.recv()).await {
            app.receive(message);
        }
        loop {
            match on_screen(&mut app, &mut inbox).await.map_err(broken)? {
                Effect::Quit => return Ok(()),
                Effect::Crash => {
                    return Err(Kind::Threw
                        .because("skilldeck hit a bug; unsaved edits come back when you open the folder again"));
                }
                Effect::Suspend => terminal::suspend(),
                Effect::Redraw => {}
                Effect::EditExternally(file, line) => {
                    let outcome = terminal::edit_externally(&file, line);
                    app.back_from_editor(file, outcome);
                }
            }
        }
    });
    runtime.shutdown_timeout(Duration::from_secs(1));
    outcome
}

/// Holds the terminal until the app wants something that needs it back.
async fn on_screen(
    app: &mut App,
    inbox: &mut UnboundedReceiver<Message>,
) -> std::io::Result<Effect> {
    let mut screen = Screen::take(app.config.mouse.unwrap_or(true))?;
    let mut input = EventStream::new();
    loop {
        if let Some(effect) = app.effect.take() {
            return Ok(effect);
        }
        if let Some(text) = app.clipboard.take() {
            crossterm::execute!(
                std::io::stdout(),
                crossterm::clipboard::CopyToClipboard::to_clipboard_from(text)
            )?;
        }
        screen.0.draw(|frame| draw::draw(app, frame))?;
        let drawn = tokio::time::Instant::now();
        tokio::select! {
            biased;
            event = input.next() => match event {
                Some(event) => app.input(event?),
                None => return Ok(Effect::Quit),
            },
            Some(message) = inbox.recv() => {
                let is_streamed = matches!(message, Message::Job(_, session::Report::Event(_)));
                app.receive(message);
                // A stream is drawn once a frame, not once a word. A key ends the wait.
                while is_streamed && drawn.elapsed() < FRAME && app.effect.is_none() {
                    tokio::select! {
                        biased;
                        Some(event) = input.next() => {
                            app.input(event?);
                            break;
                        }
                        Some(message) = inbox.recv() => app.receive(message),
                        () = tokio::time::sleep_until(drawn + FRAME) => break,
                    }
                }
            }
        }
        let batch = std::time::Instant::now();
        while app.effect.is_none() && batch.elapsed() < BATCH {
            // Polling with the task's own waker: the stream keeps the first one that it is given.
            match futures::poll!(input.next()) {
                std::task::Poll::Ready(Some(event)) => app.input(event?),
                _ if let Ok(message) = inbox.try_recv() => app.receive(message),
                _ => break,
            }
        }
    }
}

#[cfg(unix)]
fn forward_signals(outbox: &Outbox) -> std::io::Result<()> {
    use tokio::signal::unix::{SignalKind, signal};
    for number in [
        libc::SIGTERM,
        libc::SIGHUP,
        libc::SIGINT,
        libc::SIGQUIT,
        libc::SIGTSTP,
    ] {
        let (mut signals, outbox) = (signal(SignalKind::from_raw(number))?, outbox.clone());
        tokio::spawn(async move {
            while signals.recv().await.is_some() {
                outbox.send(Message::Effect(if number == libc::SIGTSTP {
                    Effect::Suspend
                } else {
                    Effect::Quit
                }));
            }
        });
    }
    Ok(())
}

#[cfg(not(unix))]
fn forward_signals(outbox: &Outbox) -> std::io::Result<()> {
    let outbox = outbox.clone();
    tokio::spawn(async move {
        if tokio::signal::ctrl_c().await.is_ok() {
            outbox.send(Message::Effect(Effect::Quit));
        }
    });
    Ok(())
}
