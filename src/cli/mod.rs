//! Arguments in, text or JSON out.

mod check;
mod compose;
mod create;
mod dispatch;
mod doctor;
mod factory;
mod generate;
mod inspect;
mod install;
mod job;
mod manual;
mod output;
mod review;
mod run;
mod supply;
mod test;
mod watch;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::analysis::project::{Ignored, Project, Roots, Snapshot};
use crate::base::config::{Config, Home};
use crate::base::disk;
use crate::base::failure::{Kind, Result};
use crate::workflows::generate::{Kind as Agent, Options};
use output::Output;

/// A terminal workbench for agent skills. With no command, it opens the workbench.
#[derive(Parser)]
#[command(name = "skilldeck", version, max_term_width = 110)]
struct Cli {
    /// The folder to open in the workbench
    dir: Option<PathBuf>,
    #[command(flatten)]
    global: Global,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
struct Global {
    /// The project folder, where relative paths start [default: the current one]
    #[arg(short = 'C', global = true, value_name = "DIR")]
    project: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long, global = true)]
    json: bool,
    /// Include the skills in your agents' user-level folders
    #[arg(long, global = true)]
    user: bool,
    /// Include what git ignores, and other worktrees and clones inside the project
    #[arg(long, global = true)]
    no_ignore: bool,
}

impl Global {
    fn ignored(&self) -> Ignored {
        if self.no_ignore {
            Ignored::Included
        } else {
            Ignored::LeftOut
        }
    }
}

#[derive(Subcommand)]
enum Command {
    /// List the skills, broken ones included
    List(inspect::List),
    /// Show what a skill takes and gives
    Describe(inspect::One),
    /// Show a skill's cascade, middleware and tools, and where each comes from
    Analyze(inspect::One),
    /// Find what is wrong with skills
    Check(check::Args),
    /// Run a skill
    Run(run::Run),
    /// List the saved runs, or show one
    Runs(run::Runs),
    /// Run skills' tests
    Test(test::Args),
    /// Pin what a skill does today as test cases
    Baseline(test::Baseline),
    /// Search skilldeck's docs, skills and source, and the project's files
    Introspect(generate::Introspect),
    /// Turn a markdown skill into a module
    Compile {
        #[command(flatten)]
        target: generate::Target,
        /// Compile even if the module is current
        #[arg(long, help_heading = None)]
        force: bool,
    },
    /// Turn a code skill into a markdown skill
    Decompile {
        #[command(flatten)]
        target: generate::Target,
        /// Remove the module
        #[arg(long, help_heading = None)]
        replace: bool,
    },
    /// Infer a skill's missing metadata and rewrite its prose
    Revise {
        #[command(flatten)]
        target: generate::Target,
        /// Leave the body byte for byte
        #[arg(long, help_heading = None)]
        frontmatter_only: bool,
    },
    /// Plan a set of skills from a description, and write them
    Architect(generate::Architect),
    /// Rank local and indexed skills for a task
    Discover(supply::Discover),
    /// Clone and index the sources
    Refresh {
        /// Do it; without this it only shows what it would do
        #[arg(long)]
        confirm: bool,
    },
    /// Read skills for danger, running nothing
    Audit(supply::Audit),
    /// Keep approved copies of outside skills
    #[command(subcommand)]
    Vault(supply::VaultCommand),
    /// Flatten a skill to a plain SKILL.md folder
    Export(install::Export),
    /// Put skills into other agents' folders
    Install(install::Install),
    /// Send a task to a coding harness, with the skills that fit it
    Dispatch(dispatch::Dispatch),
    /// Serve the toolchain and the project's skills to a coding agent; --allow adds tools that run or write
    Mcp(dispatch::Mcp),
    /// Plan a task across several skills, check a plan, or run one
    Compose(compose::Args),
    /// Build or improve a skill against gold cases
    Factory(Box<factory::Args>),
    /// Review the change that an agent left waiting
    Apply(review::Apply),
    /// Take back the last change that was applied
    Undo,
    /// Check and test again whenever files change, without the workbench
    Watch,
    /// Serve diagnostics, fixes, completion and hover to an editor
    Lsp {
        /// Count these agents' quirks as warnings and errors
        #[arg(long, value_enum, value_delimiter = ',', value_name = "AGENT")]
        target: Vec<crate::analysis::check::agents::Agent>,
        /// Editors pass this; it is the only transport
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Create the starter project
    Init(create::Init),
    /// Create a skill from a template
    New(create::New),
    /// Show the models and the sandbox at hand, and choose a model
    Doctor(doctor::Doctor),
    /// Show or change what this project's skills may do
    Permissions(doctor::PermissionArgs),
    /// Print shell completions, or the man page
    Completions(manual::Args),
}

/// The exit status of a command that ran to its end.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Exit {
    Fine = 0,
    Findings = 1,
    Degraded = 3,
}

impl Exit {
    fn findings_if(found: bool) -> Self {
        if found { Self::Findings } else { Self::Fine }
    }
}

/// What every command gets.
struct Invocation {
    global: Global,
    home: Home,
    out: Output,
}

impl Invocation {
    fn folder(&self) -> &Path {
        self.global.project.as_deref().unwrap_or(Path::new("."))
    }

    fn config(&self) -> Result<Config> {
        Config::load(&self.home)
    }

    fn roots(&self) -> Result<Roots> {
        let user = if self.global.user {
            self.config()?.user_folders()
        } else {
            Vec::new()
        };
        Ok(Roots {
            user,
            ignored: self.global.ignored(),
            ..Roots::project(self.folder())?
        })
    }

    /// Reads the project, with any `references` that lie outside it or in what git ignores.
    fn snapshot<R: AsRef<Path>>(&self, references: &[R]) -> Result<Snapshot> {
        let mut roots = self.roots()?;
        roots.named = references
            .iter()
            .filter_map(|reference| roots.outside(reference.as_ref()))
            .collect();
        let all_are_outside = !references.is_empty() && roots.named.len() == references.len();
        roots.only_named = all_are_outside && self.global.project.is_none();
        let mut project = Project::open(roots);
        project.include(references);
        Ok(project.into_snapshot())
    }
}

pub fn main() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) if error.use_stderr() && std::env::args_os().any(|arg| arg == "--json") => {
            let message = error.render().to_string();
            return Output::new(true)
                .fail(&Kind::Usage.because(message.trim_start_matches("error: ").trim_end()));
        }
        Err(error) => error.exit(),
    };
    let invocation = Invocation {
        out: Output::new(cli.global.json),
        global: cli.global,
        home: Home::find(),
    };
    match dispatch(cli.dir, cli.command, &invocation) {
        Ok(exit) => ExitCode::from(exit as u8),
        Err(failure) => invocation.out.fail(&failure),
    }
}

fn dispatch(dir: Option<PathBuf>, command: Option<Command>, cx: &Invocation) -> Result<Exit> {
    let Some(command) = command else {
        return workbench(dir.as_deref().unwrap_or(cx.folder()), cx);
    };
    if let Some(dir) = dir {
        return Err(Kind::Usage.because(format!(
            "with a command, give the folder as `-C {}`",
            dir.display()
        )));
    }
    match command {
        Command::List(args) => inspect::list(&args, cx),
        Command::Describe(args) => inspect::describe(&args, cx),
        Command::Analyze(args) => inspect::analyze(&args, cx),
        Command::Check(args) => check::run(&args, cx),
        Command::Test(args) => test::run(&args, cx),
        Command::Baseline(args) => test::baseline(&args, cx),
        Command::Apply(args) => review::apply(&args, cx),
        Command::Introspect(args) => generate::introspect(&args, cx),
        Command::Compile { target, force } => generate::run(
            Agent::Compile,
            &target,
            Options {
                force,
                ..Options::default()
            },
            cx,
        ),
        Command::Decompile { target, replace } => generate::run(
            Agent::Decompile,
            &target,
            Options {
                replace,
                ..Options::default()
            },
            cx,
        ),
        Command::Revise {
            target,
            frontmatter_only,
        } => generate::run(
            Agent::Revise,
            &target,
            Options {
                frontmatter_only,
                ..Options::default()
            },
            cx,
        ),
        Command::Architect(args) => generate::architect(&args, cx),
        Command::Discover(args) => supply::discover(&args, cx),
        Command::Refresh { confirm } => supply::refresh(confirm, cx),
        Command::Audit(args) => supply::audit(&args, cx),
        Command::Vault(command) => supply::vault(&command, cx),
        Command::Export(args) => install::export(&args, cx),
        Command::Install(args) => install::install(&args, cx),
        Command::Dispatch(args) => dispatch::dispatch(&args, cx),
        Command::Mcp(args) => dispatch::mcp(&args, cx),
        Command::Compose(args) => compose::compose(&args, cx),
        Command::Factory(args) => factory::factory(&args, cx),
        Command::Completions(args) => manual::run(&args, cx),
        Command::Undo => review::undo(cx),
        Command::Run(args) => run::run(&args, cx),
        Command::Runs(args) => run::runs(&args, cx),
        Command::Doctor(args) => doctor::doctor(&args, cx),
        Command::Permissions(args) => doctor::permissions(&args, cx),
        Command::Lsp { target, .. } => {
            crate::serve::lsp::serve(cx.roots()?, cx.global.project.is_some(), target)
                .map(|()| Exit::Fine)
        }
        Command::Watch => watch::run(cx),
        Command::Init(args) => create::init(&args, cx),
        Command::New(args) => create::new(&args, cx),
    }
}

fn workbench(target: &Path, cx: &Invocation) -> Result<Exit> {
    use clap::CommandFactory;
    use std::io::IsTerminal;

    let command = Cli::command();
    let slip = crate::base::text::near_miss(
        target.to_str().unwrap_or_default(),
        command.get_subcommands().map(clap::Command::get_name),
    );
    if let Some(near) = slip.filter(|_| !target.exists()) {
        return Err(Kind::Usage.because(format!(
            "`{}` is no command and no folder; did you mean `{near}`?",
            target.display()
        )));
    }
    let file = target
        .is_file()
        .then(|| PathBuf::from(target.file_name().unwrap_or_default()));
    let roots = Roots::project(&if file.is_some() {
        Path::new(".").join(disk::parent(target))
    } else {
        target.to_owned()
    })?;
    if cx.global.json || !std::io::stdout().is_terminal() {
        return Err(Kind::Usage.because(
            "the workbench needs a terminal; `skilldeck --help` lists the commands that do not",
        ));
    }
    let config = cx.config()?;
    crate::tui::run(
        Roots {
            user: config.user_folders(),
            ignored: cx.global.ignored(),
            named: file.iter().cloned().collect(),
            ..roots
        },
        file.clone(),
        cx.home.clone(),
        config,
    )?;
    Ok(Exit::Fine)
}
