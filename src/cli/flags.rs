//! Flags that several commands share. Their doc comments are the help text.

use std::path::PathBuf;

use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::analysis::agents::Agent;
use crate::analysis::profile::tools::Selector;
use crate::analysis::project::Ignored;
use crate::analysis::skill::tool_list;
use crate::base::config;
use crate::model::spend_limit::MaxSpend;
use crate::ops::job::JobSettings;
use crate::ops::settings::{NO_MODEL, SandboxGrants};

#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct GlobalFlags {
    /// The project folder, where relative paths start [default: the current one]
    #[arg(short = 'C', global = true, value_name = "DIR")]
    pub project: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long, global = true)]
    pub json: bool,
    /// Include the skills in your agents' user-level folders
    #[arg(long, global = true)]
    pub user: bool,
    /// Include what git ignores, and other worktrees and clones inside the project
    #[arg(long, global = true)]
    no_ignore: bool,
}

impl GlobalFlags {
    pub fn ignored(&self) -> Ignored {
        if self.no_ignore {
            Ignored::Included
        } else {
            Ignored::LeftOut
        }
    }
}

#[derive(clap::Args, Clone, Copy, Default)]
pub struct YesFlag {
    /// Accept without asking
    #[arg(long, short)]
    pub yes: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum FindingsFormat {
    /// Annotated source
    #[default]
    Full,
    /// One line each
    Concise,
    Json,
    Sarif,
    /// Annotations for GitHub Actions
    Github,
}

/// How `check` and `audit` show their findings, and which they leave out.
#[derive(clap::Args)]
pub struct FindingsFlags {
    /// How to show the findings
    #[arg(long, value_enum, default_value_t)]
    pub format: FindingsFormat,
    /// Leave out these rules
    #[arg(long, value_delimiter = ',', value_name = "RULE")]
    pub ignore: Vec<String>,
    /// Leave out the findings that this file knows
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
    /// Write today's errors and warnings to this file
    #[arg(long, value_name = "FILE", conflicts_with = "baseline")]
    pub write_baseline: Option<PathBuf>,
}

/// For an `--agent` flag. The help leaves out the targets that have no folder of skills.
pub fn agent_with_folders() -> impl TypedValueParser<Value = Agent> {
    let values = Agent::ALL.into_iter().filter_map(|agent| {
        let value = agent.to_possible_value()?;
        Some(value.hide(agent.model().is_none()))
    });
    PossibleValuesParser::new(values).try_map(|name| Agent::from_str(&name, false))
}

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Running")]
pub struct JobFlags {
    /// PROVIDER/ID, as in anthropic/ID or ollama/ID; harness/NAME; or none [default: $SKILLDECK_MODEL,
    /// then your config]
    #[arg(long, short)]
    pub model: Option<String>,
    /// Let skills ask you: questions go to standard error, answers are lines on standard input
    #[arg(long)]
    pub elicit: bool,
    /// Grant a tool that the skill does not list, such as `shell` or `Bash(git *)`
    #[arg(long, value_name = "TOOL")]
    allow: Vec<String>,
    #[command(flatten)]
    pub sandbox: SandboxFlags,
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
    pub quiet: bool,
}

fn parse_dollars(text: &str) -> Result<f64, &'static str> {
    match text.parse() {
        Ok(dollars) if config::is_amount(dollars) => Ok(dollars),
        _ => Err("give a number of dollars, 0 or more"),
    }
}

impl JobFlags {
    /// The same flags, with no model whatever the environment and the config say.
    pub fn without_model(self) -> Self {
        Self {
            model: Some(NO_MODEL.into()),
            ..self
        }
    }

    /// For a command that calls no model.
    pub fn offline() -> Self {
        Self::default().without_model()
    }

    /// The limits and the grants. The model and the user are for the caller to add.
    pub fn settings(&self) -> JobSettings {
        let allowed = self.allow.iter().flat_map(|list| tool_list::split(list));
        JobSettings {
            max_spend: MaxSpend {
                tokens: self.max_tokens,
                cost: self.max_cost,
            },
            parallelism: self.jobs.map(usize::from),
            allowed_tools: allowed.map(|entry| Selector::parse(&entry)).collect(),
            ..JobSettings::default()
        }
    }
}

#[derive(clap::Args, Clone, Default)]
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
    /// Let the shell use the Python and Node packages and test browsers in your home (remembered)
    #[arg(long)]
    allow_packages: bool,
    /// On an older kernel, let the shell open local sockets, other programs' too (remembered)
    #[arg(long)]
    allow_sockets: bool,
    /// Where the system has no sandbox, run the shell without one (remembered)
    #[arg(long)]
    allow_unsandboxed: bool,
}

impl SandboxFlags {
    pub fn grants(&self) -> SandboxGrants {
        SandboxGrants {
            net: self.allow_net,
            read: self.allow_read.clone(),
            env: self.allow_env.clone(),
            packages: self.allow_packages,
            sockets: self.allow_sockets,
            unsandboxed: self.allow_unsandboxed,
        }
    }
}
