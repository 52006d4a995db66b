//! Runs long work from the command line: its flags, progress on standard error, questions on standard
//! input, and Ctrl-C.

use std::collections::HashMap;
use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use futures::FutureExt;

use super::Invocation;
use super::output::Output;
use super::review::Consent;
use crate::analysis::profile::tools::Selector;
use crate::base::config::Permissions;
use crate::base::event::{Event, Question, SpanId, SpanKind, Speaker, Usage, User};
use crate::base::failure::{Failure, Kind, Result};
use crate::base::sync::lock;
use crate::base::text::{duration, excerpt, flow, printable};
use crate::eval::spending::{self, Funding};
use crate::model::choice::ModelChoice;
use crate::model::spend_limit::{Cap, FirstCall};
use crate::runtime::Job;

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Running")]
pub struct JobFlags {
    /// anthropic/ID, openai/ID, ollama/ID, compat/ID, harness/NAME, or none [default: $SKILLDECK_MODEL, then your config]
    #[arg(long, short)]
    pub model: Option<String>,
    /// Let skills ask you: questions go to standard error, answers are lines on standard input
    #[arg(long)]
    elicit: bool,
    /// Grant a tool that the skill does not list, such as `shell` or `Bash(git *)`
    #[arg(long, value_name = "TOOL")]
    allow: Vec<String>,
    #[command(flatten)]
    sandbox: SandboxFlags,
    /// Make no model call once this many tokens are spent [default: your config]
    #[arg(long, value_name = "N")]
    max_tokens: Option<u64>,
    /// Make no model call once this many US dollars are spent [default: your config]
    #[arg(long, value_name = "USD", value_parser = parse_dollars)]
    max_cost: Option<f64>,
    /// How many cases, steps or roles run at once [default: 8]
    #[arg(long, short, value_name = "N")]
    jobs: Option<std::num::NonZeroUsize>,
    /// Print no progress
    #[arg(long, short)]
    quiet: bool,
}

fn parse_dollars(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|dollars| crate::base::config::is_amount(*dollars))
        .ok_or("give a number of dollars, 0 or more")
}

impl JobFlags {
    /// The same flags, with no model whatever the environment and the config say.
    pub fn without_model(self) -> Self {
        Self {
            model: Some("none".into()),
            ..self
        }
    }

    pub fn eliciting(self, also: bool) -> Self {
        Self {
            elicit: self.elicit || also,
            ..self
        }
    }

    /// For a command that calls no model.
    pub fn offline() -> Self {
        Self::default().without_model()
    }
}

#[derive(clap::Args, Clone, Default, PartialEq)]
pub struct SandboxFlags {
    /// Let the shell use the network (remembered for this project)
    #[arg(long)]
    allow_net: bool,
    /// Let the shell read this too (remembered)
    #[arg(long, value_name = "PATH")]
    allow_read: Vec<PathBuf>,
    /// Pass this variable to the shell (remembered)
    #[arg(long, value_name = "NAME")]
    allow_env: Vec<String>,
    /// Where the system has no sandbox, run the shell without one (remembered)
    #[arg(long)]
    allow_unsandboxed: bool,
}

impl SandboxFlags {
    /// Returns whether there was anything to remember.
    pub fn remember(&self, root: &Path, cx: &Invocation) -> Result<bool> {
        let read = self
            .allow_read
            .iter()
            .map(|path| {
                root.join(path)
                    .canonicalize()
                    .map_err(|error| Failure::io("open", path, &error))
            })
            .collect::<Result<Vec<_>>>()?;
        let widen = |permissions: &mut Permissions| {
            permissions.net |= self.allow_net;
            permissions.unsandboxed |= self.allow_unsandboxed;
            permissions.read.extend(read);
            permissions.env.extend(self.allow_env.clone());
        };
        if *self == Self::default() {
            Ok(false)
        } else {
            Permissions::change(&cx.home, root, widen).map(|_| true)
        }
    }
}

/// How much of the event stream to show.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Transcript,
    Progress,
}

/// Events as lines on standard error.
pub struct Printer {
    detail: Option<Detail>,
    is_terminal: bool,
    /// The model's text since the last other line.
    streamed: String,
    depths: HashMap<SpanId, usize>,
    /// The line on screen is not finished: streamed text, or the progress bar.
    is_mid_line: bool,
    pub usage: Usage,
}

impl Printer {
    pub fn new(detail: Option<Detail>) -> Self {
        Self {
            detail,
            is_terminal: std::io::stderr().is_terminal(),
            streamed: String::new(),
            depths: HashMap::new(),
            is_mid_line: false,
            usage: Usage::default(),
        }
    }

    fn write(&mut self, text: &str) {
        let _ = std::io::stderr().write_all(text.as_bytes());
        self.is_mid_line = !text.ends_with('\n');
    }

    pub fn end_line(&mut self) {
        if self.is_mid_line {
            self.write(if self.detail == Some(Detail::Progress) {
                "\r\x1b[K"
            } else {
                "\n"
            });
            self.is_mid_line = false;
        }
    }

    fn line(&mut self, span: SpanId, text: &str) {
        self.end_line();
        self.streamed.clear();
        let indent = if self.detail == Some(Detail::Transcript) {
            self.depths
                .get(&span)
                .map_or(0, |depth| depth.saturating_sub(2))
        } else {
            0
        };
        self.write(&format!("{}{}\n", "  ".repeat(indent), printable(text)));
    }

    pub fn show(&mut self, event: &Event) {
        let in_full = self.detail == Some(Detail::Transcript);
        match event {
            Event::Usage { usage, .. } => self.usage += *usage,
            Event::Begin {
                span,
                parent,
                kind,
                name,
                args,
            } => {
                let depth = self.depths.get(parent).unwrap_or(&0)
                    + usize::from(*kind != SpanKind::Middleware);
                self.depths.insert(*span, depth);
                if in_full
                    && (*kind == SpanKind::Task || (depth > 1 && *kind != SpanKind::Middleware))
                {
                    self.line(
                        *span,
                        format!(
                            "▸ {name} {}",
                            if args.is_null() {
                                String::new()
                            } else {
                                excerpt(&flow(args), 100)
                            }
                        )
                        .trim_end(),
                    );
                } else if *kind == SpanKind::Middleware {
                    self.depths.remove(span);
                }
            }
            Event::End {
                span,
                error: Some(error),
                ms,
                ..
            } if in_full && self.depths.get(span) > Some(&1) => {
                self.line(*span, &format!("✗ {error} ({})", duration(*ms)))
            }
            Event::Text {
                speaker: Speaker::Model,
                text,
                ..
            } if in_full && self.is_terminal => {
                self.streamed += text;
                self.write(&printable(text));
            }
            Event::Text {
                span,
                speaker: Speaker::Notice,
                text,
            } if self.detail.is_some() => self.line(*span, &format!("note: {text}")),
            Event::Text {
                span,
                speaker: Speaker::Skill,
                text,
            } if in_full => self.line(*span, text),
            Event::Progress {
                span: 0,
                done,
                total,
            } if *total > 0 && self.detail == Some(Detail::Progress) && self.is_terminal => {
                let spent = if self.usage.tokens() > 0 {
                    format!("  {}", self.usage)
                } else {
                    String::new()
                };
                self.write(&format!(
                    "\r\x1b[K{} {done}/{total}{spent}",
                    crate::base::doc::bar(*done as f64 / *total as f64, 24)
                ));
            }
            _ => {}
        }
    }
}

/// Asks on standard error and reads a line. `None` at the end of the input.
pub fn ask(question: &Question, out: Output) -> Option<String> {
    // One at a time, so that each answer goes to the question above it.
    let stdin = std::io::stdin();
    let mut lines = std::io::BufRead::lines(stdin.lock());
    loop {
        out.note(format!("? {} asks: {}", question.asker, question.message));
        question
            .choices
            .iter()
            .zip(1..)
            .for_each(|(choice, number)| out.note(format!("  {number}. {choice}")));
        if let Some(answer) = question.interpret(&lines.next()?.ok()?) {
            return Some(answer);
        }
    }
}

pub struct Finished<T> {
    pub outcome: Result<T>,
    pub usage: Usage,
    /// The model's last words, if they are already on the screen.
    pub streamed: String,
}

/// Names each model or harness before its first live call. It is no progress, so --quiet does not hide it.
fn announcer(choice: Option<ModelChoice>, printer: Arc<Mutex<Printer>>, out: Output) -> FirstCall {
    Arc::new(move |name| {
        lock(&printer).end_line();
        match &choice {
            Some(choice) if choice.name == name => out.note(format!("note: calling {choice}")),
            _ => out.note(format!("note: calling {name}")),
        }
    })
}

impl Invocation {
    /// Who can be asked before paid work: nobody with --yes, or off a terminal.
    pub fn spender(&self, consent: Consent) -> Option<User> {
        if consent.yes || !self.is_attended() {
            return None;
        }
        let out = self.out;
        Some(Arc::new(move |question| {
            // The progress bar may be on this line.
            let _ = std::io::stderr().write_all(b"\r\x1b[K");
            tokio::task::spawn_blocking(move || ask(&question, out))
                .map(|answer| answer.ok().flatten())
                .boxed()
        }))
    }

    /// An agent's work: shown as it goes, and saved as a run.
    pub fn logged<T>(
        &self,
        flags: &JobFlags,
        root: &Path,
        title: &str,
        work: impl AsyncFnOnce(Job) -> Result<T>,
    ) -> Result<(T, Usage)> {
        let Finished { outcome, usage, .. } =
            self.recorded(flags, root, title, Detail::Transcript, work);
        if usage.tokens() > 0 && !self.out.is_json {
            self.out.note(usage);
        }
        Ok((outcome?, usage))
    }

    /// A job whose events are saved as a run.
    pub fn recorded<T>(
        &self,
        flags: &JobFlags,
        root: &Path,
        title: &str,
        detail: Detail,
        work: impl AsyncFnOnce(Job) -> Result<T>,
    ) -> Finished<T> {
        self.job(flags, root, detail, async |job| {
            work(Job {
                events: crate::runtime::log::record(&job.events, root, title).0,
                ..job
            })
            .await
        })
    }

    /// Runs `work` to its end or until a signal.
    pub fn job<T>(
        &self,
        flags: &JobFlags,
        root: &Path,
        detail: Detail,
        work: impl AsyncFnOnce(Job) -> Result<T>,
    ) -> Finished<T> {
        let printer = Arc::new(Mutex::new(Printer::new((!flags.quiet).then_some(detail))));
        let run = || {
            if flags.sandbox.remember(root, self)? && !flags.quiet {
                self.out.note("note: these grants are remembered for this project; `skilldeck permissions --reset` takes them back");
            }
            let (config, sink, asking, out) = (
                Arc::new(self.config()?),
                printer.clone(),
                printer.clone(),
                self.out,
            );
            let choice = ModelChoice::for_command(flags.model.as_deref(), &config);
            let funding = Funding {
                model: choice.as_ref().map(|choice| choice.name.as_str()),
                limit: Cap {
                    tokens: flags.max_tokens,
                    cost: flags.max_cost,
                },
                on_first_call: Some(announcer(choice.clone(), printer.clone(), out)),
            };
            let unfunded = crate::ops::toolbox::job(&self.home, config, None, move |event| {
                lock(&sink).show(&event)
            });
            let mut job = spending::fund(unfunded, funding);
            if let Some(Err(
                failure @ Failure {
                    kind: Kind::Usage, ..
                },
            )) = job.model
            {
                return Err(failure);
            }
            // The config's limit is refused only at a call, so that it does not stop work that needs no model.
            if let Some(choice) = &choice
                && flags.max_cost.is_some()
            {
                job.spend_limit.require_price(&choice.name)?;
            }
            job.width = flags.jobs.map_or(job.width, usize::from);
            let user: User = Arc::new(move |question| {
                lock(&asking).end_line();
                tokio::task::spawn_blocking(move || ask(&question, out))
                    .map(|answer| answer.ok().flatten())
                    .boxed()
            });
            job.answers = flags.elicit.then_some(user);
            job.allowed = flags
                .allow
                .iter()
                .flat_map(|list| crate::analysis::skill::tool_list::split(list))
                .map(|entry| Selector::parse(&entry))
                .collect();
            block_on(async {
                tokio::spawn(cancel_on_signal(job.cancel.clone()));
                job.clone().until_cancelled(work(job)).await
            })?
        };
        let outcome = run();
        let mut printer = lock(&printer);
        printer.end_line();
        Finished {
            outcome,
            usage: printer.usage,
            streamed: std::mem::take(&mut printer.streamed),
        }
    }
}

pub fn block_on<T>(work: impl Future<Output = T>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .enable_all()
        .build()
        .map_err(|error| Kind::Io.because(format!("cannot start: {error}")))?;
    let value = runtime.block_on(work);
    // Tasks are dropped, which ends their processes. A thread that waits on standard input is left behind.
    runtime.shutdown_timeout(std::time::Duration::from_millis(300));
    Ok(value)
}

async fn cancel_on_signal(cancel: tokio_util::sync::CancellationToken) {
    #[cfg(unix)]
    {
        use tokio::signal::unix::{SignalKind, signal};
        let mut signals: Vec<_> = [
            SignalKind::interrupt(),
            SignalKind::terminate(),
            SignalKind::hangup(),
        ]
        .into_iter()
        .filter_map(|kind| signal(kind).ok())
        .collect();
        futures::future::select_all(
            signals
                .iter_mut()
                .map(|signal| signal.recv().boxed())
                .chain([std::future::pending().boxed()]),
        )
        .await;
    }
    #[cfg(not(unix))]
    if tokio::signal::ctrl_c().await.is_err() {
        return;
    }
    cancel.cancel();
}
