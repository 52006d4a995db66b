//! Runs an operation from the command line: with progress on standard error, to its end or until
//! Ctrl-C.

use std::path::Path;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::runtime::Runtime;
use tokio_util::sync::CancellationToken;

use super::flags::JobFlags;
use super::invocation::Invocation;
use super::output::Output;
use super::progress::{Detail, Printer};
use super::questions::stdin_user;
use crate::base::event::Usage;
use crate::base::failure::{Kind, Result};
use crate::base::sync::lock;
use crate::model::choice::ModelChoice;
use crate::model::spend_limit::OnFirstCall;
use crate::ops::settings;
use crate::runtime::{Job, log};

/// A job, and the terminal that shows it.
pub struct Foreground {
    pub job: Job,
    printer: Arc<Mutex<Printer>>,
    out: Output,
}

impl Invocation {
    /// A job with the model, the limits and the grants of these flags.
    pub fn start_job(&self, flags: &JobFlags, root: &Path, detail: Detail) -> Result<Foreground> {
        let grants = flags.sandbox.grants();
        settings::grant(&self.home, root, &grants)?;
        if !grants.is_empty() && !flags.quiet {
            self.out.note(
                "note: these grants are remembered for this project; `skilldeck permissions \
                 --reset` takes them back",
            );
        }
        let config = Arc::new(self.config()?);
        let detail = if flags.quiet { Detail::Nothing } else { detail };
        let printer = Arc::new(Mutex::new(Printer::new(detail)));

        let choice = ModelChoice::for_command(flags.model.as_deref(), &config);
        let mut settings = flags.settings();
        settings.model = choice.as_ref().map(|choice| choice.name.clone());
        settings.spent = Some(self.spent.clone());
        settings.on_first_call = Some(announce_model(choice, printer.clone(), self.out));
        if flags.elicit {
            let printer = printer.clone();
            settings.answerer = Some(stdin_user(self.out, move || lock(&printer).end_line()));
        }
        let sink = printer.clone();
        let job = settings.start_checked(&self.home, config, move |event| {
            lock(&sink).show(&event);
        })?;
        Ok(Foreground {
            job,
            printer,
            out: self.out,
        })
    }

    /// For work that calls no model.
    pub fn start_offline_job(&self, root: &Path) -> Result<Foreground> {
        self.start_job(&JobFlags::offline(), root, Detail::Progress)
    }

    /// For an agent's work, which is shown as it goes and saved as a run under this title.
    pub fn start_agent_job(
        &self,
        flags: &JobFlags,
        root: &Path,
        title: &str,
    ) -> Result<Foreground> {
        let mut foreground = self.start_job(flags, root, Detail::Transcript)?;
        foreground.save_as_run(root, title);
        Ok(foreground)
    }
}

impl Foreground {
    /// Saves the job's events from here on.
    pub fn save_as_run(&mut self, root: &Path, title: &str) {
        self.job.events = log::start(&self.job.events, root, title);
    }

    /// Runs `work` to its end, or until a signal.
    pub fn run<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let mut outcome = None;
        // With the type of the work erased, the runtime's code is compiled only once.
        self.run_erased(Box::pin(async { outcome = Some(work.await) }))?;
        outcome.expect("work that was not cancelled has ended")
    }

    fn run_erased(&self, work: Pin<Box<dyn Future<Output = ()> + '_>>) -> Result<()> {
        let outcome = block_on(async {
            tokio::spawn(cancel_on_signal(self.job.cancel.clone()));
            let work = async {
                work.await;
                Ok(())
            };
            self.job.until_cancelled(work).await
        });
        lock(&self.printer).end_line();
        outcome?
    }

    /// The same, and then says what was spent, whether or not the work failed.
    pub fn run_and_note_usage<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let outcome = self.run(work);
        self.note_usage();
        outcome
    }

    pub fn usage(&self) -> Usage {
        lock(&self.printer).usage
    }

    /// JSON has the usage in a key of its own.
    pub fn note_usage(&self) {
        let usage = self.usage();
        if usage.tokens() > 0 && !self.out.is_json() {
            self.out.note(usage);
        }
    }

    /// The model's last words, if they are already on the screen.
    pub fn streamed_text(&self) -> String {
        lock(&self.printer).streamed.clone()
    }
}

/// Names each model or harness before its first live call. That is no progress, so `--quiet` does
/// not hide it.
fn announce_model(
    choice: Option<ModelChoice>,
    printer: Arc<Mutex<Printer>>,
    out: Output,
) -> OnFirstCall {
    Arc::new(move |name| {
        lock(&printer).end_line();
        match &choice {
            Some(choice) if choice.name == name => out.note(format!("note: calling {choice}")),
            _ => out.note(format!("note: calling {name}")),
        }
    })
}

pub fn block_on<T>(work: impl Future<Output = T>) -> Result<T> {
    let runtime = new_runtime()?;
    let value = runtime.block_on(work);
    // Tasks are dropped, which ends their processes. A thread that waits on standard input is left
    // behind.
    runtime.shutdown_timeout(Duration::from_millis(300));
    Ok(value)
}

fn new_runtime() -> Result<Runtime> {
    tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .enable_all()
        .build()
        .map_err(|error| Kind::Io.because(format!("cannot start: {error}")))
}

#[cfg(unix)]
async fn cancel_on_signal(cancel: CancellationToken) {
    use tokio::signal::unix::{SignalKind, signal};

    let kinds = [
        SignalKind::interrupt(),
        SignalKind::terminate(),
        SignalKind::hangup(),
    ];
    for mut signal in kinds.into_iter().filter_map(|kind| signal(kind).ok()) {
        let cancel = cancel.clone();
        tokio::spawn(async move {
            if signal.recv().await.is_some() {
                cancel.cancel();
            }
        });
    }
}

#[cfg(not(unix))]
async fn cancel_on_signal(cancel: CancellationToken) {
    if tokio::signal::ctrl_c().await.is_ok() {
        cancel.cancel();
    }
}
