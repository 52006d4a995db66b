//! Each harness's command line. One argument holds at most 128 KiB, so prompts go on standard input and
//! skills in files.

use std::path::Path;

use serde::Serialize;
use serde_json::{Value, json};

use super::{Ability, Harness, HarnessKind, HarnessTask};
use crate::base::disk::slashed;

const MAX_ARGUMENT: usize = 120_000;
/// OpenCode cuts an attached file at 50 kB or 2,000 lines, and a line at 2,000 characters.
const MAX_ATTACHMENT: usize = 45_000;
/// A tool may wait for a person.
const TOOL_SECONDS: u64 = 86_400;

#[derive(Clone, Default, Serialize)]
pub struct Launch {
    pub command: Vec<String>,
    pub env: Vec<(String, String)>,
    pub stdin: String,
    /// To write first, by absolute path.
    pub files: Vec<(String, String)>,
    /// Restrictions that this harness cannot enforce.
    pub caveats: Vec<String>,
    /// Of the user's home folder, what the stand-in for it links to.
    #[serde(skip)]
    pub kept: &'static [&'static str],
}

struct Builder<'a> {
    launch: Launch,
    order: &'a HarnessTask,
    temp: &'a Path,
}

impl Builder<'_> {
    fn args<const N: usize>(&mut self, args: [&str; N]) {
        self.launch.command.extend(args.map(str::to_owned));
    }

    fn env(&mut self, name: &str, value: impl ToString) {
        self.launch.env.push((name.to_owned(), value.to_string()));
    }

    fn file(&mut self, name: &str, text: impl ToString) -> String {
        self.launch
            .files
            .push_mut((slashed(&self.temp.join(name)), text.to_string()))
            .0
            .clone()
    }

    fn can(&self, ability: Ability) -> bool {
        self.order.abilities.contains(&ability)
    }

    /// The harness's tools for the abilities that it has, or with `false` lacks.
    fn tools(&self, names: [&'static str; 4], has: bool) -> Vec<&'static str> {
        let abilities = [Ability::Read, Ability::Write, Ability::Shell, Ability::Web]
            .into_iter()
            .zip(names);
        abilities
            .filter(|(ability, _)| self.can(*ability) == has)
            .flat_map(|(_, names)| names.split_whitespace())
            .collect()
    }

    fn whole_prompt(&self) -> String {
        format!("{}\n\n{}", self.order.instructions, self.order.prompt)
            .trim_start()
            .to_owned()
    }

    fn claude(&mut self) {
        let order = self.order;
        let mut tools = self.tools(
            ["Read Glob Grep", "Edit Write", "Bash", "WebFetch WebSearch"],
            true,
        );
        tools.extend((order.is_isolated && !tools.is_empty()).then_some("Skill"));
        self.args([
            "-p",
            "--output-format",
            "stream-json",
            "--verbose",
            "--no-session-persistence",
            "--tools",
            &tools.join(","),
        ]);
        let approved = [
            (self.can(Ability::Write), "Edit(./**)"),
            (self.can(Ability::Shell) && order.approves_shell, "Bash"),
            (order.is_isolated, "Skill"),
            (order.bridge.is_some(), "mcp__skilldeck"),
        ];
        approved
            .into_iter()
            .filter(|(holds, _)| *holds)
            .for_each(|(_, rule)| self.args(["--allowedTools", rule]));
        let servers: Value = order
            .bridge
            .iter()
            .map(|command| {
                (
                    "skilldeck",
                    json!({"command": command[0], "args": command[1..], "alwaysLoad": true}),
                )
            })
            .collect();
        let config = self.file("mcp.json", json!({"mcpServers": servers}));
        self.args(["--mcp-config", &config, "--strict-mcp-config"]);
        if !order.instructions.is_empty() {
            let file = self.file("instructions.md", &order.instructions);
            self.args([
                if order.abilities.is_empty() {
                    "--system-prompt-file"
                } else {
                    "--append-system-prompt-file"
                },
                &file,
            ]);
        }
        order
            .readable
            .iter()
            .for_each(|folder| self.args(["--add-dir", &slashed(folder)]));
        if order.is_isolated {
            self.args(["--setting-sources", "project"]);
            self.env("MCP_TOOL_TIMEOUT", TOOL_SECONDS * 1000);
        }
        if order.skips_permissions {
            self.args(["--dangerously-skip-permissions"]);
        } else if self.can(Ability::Shell) && !order.approves_shell {
            self.launch.caveats.push(
                "Claude Code refuses commands that your settings do not approve; --allow shell approves all".into(),
            );
        }
    }

    fn codex(&mut self) {
        let order = self.order;
        self.args([
            "exec",
            "--json",
            "--ephemeral",
            "--skip-git-repo-check",
            "--disable",
            "multi_agent",
            "--disable",
            "goals",
            "--disable",
            "unbounded_connection_retries",
        ]);
        match order.skips_permissions {
            true => self.args(["--dangerously-bypass-approvals-and-sandbox"]),
            false => self.args([
                "-s",
                if self.can(Ability::Write) {
                    "workspace-write"
                } else {
                    "read-only"
                },
            ]),
        }
        if order.skips_permissions && !self.can(Ability::Write) {
            self.launch.caveats.push(
                "only its sandbox keeps Codex from writing, and --skip-permissions turns that off"
                    .into(),
            );
        }
        if !self.can(Ability::Shell) {
            self.args(["--disable", "shell_tool", "--disable", "view_image"]);
            self.launch.caveats.extend(self.can(Ability::Read).then(|| {
                "Codex reads files through its shell, so without one it cannot read".into()
            }));
        }
        if !self.can(Ability::Web) {
            self.args(["-c", "web_search=\"disabled\""]);
        }
        if let Some(command) = &order.bridge {
            let server = format!(
                "{{command={},args={},default_tools_approval_mode=\"approve\",tool_timeout_sec={TOOL_SECONDS},required=true}}",
                json!(command[0]),
                json!(command[1..])
            );
            self.args(["-c", &format!("mcp_servers.skilldeck={server}")]);
        }
        match format!(
            "developer_instructions={}",
            toml::Value::from(order.instructions.as_str())
        ) {
            setting if setting.len() > MAX_ARGUMENT || setting.contains('\0') => {
                self.launch.stdin = self.whole_prompt()
            }
            setting => self.args(["-c", &setting]),
        }
        self.launch.kept = &[".codex/auth.json", ".codex/config.toml"];
    }

    fn opencode(&mut self) {
        let (order, names) = (
            self.order,
            ["read glob grep list", "edit", "bash", "webfetch websearch"],
        );
        self.args(["run", "--format", "json", "--title", "skilldeck"]);
        let mut permission = if order.abilities.is_empty() {
            json!({"*": "deny", "skilldeck_*": "allow"})
        } else {
            json!({"task": "deny"})
        };
        self.tools(names, false)
            .into_iter()
            .for_each(|tool| permission[tool] = "deny".into());
        if self.can(Ability::Shell) && !order.skips_permissions {
            // Its own default is to run any command.
            permission["bash"] = if order.approves_shell { "allow" } else { "ask" }.into();
            self.launch.caveats.extend((!order.approves_shell).then(|| {
                "OpenCode has nobody to ask, so it refuses commands; --allow shell approves all"
                    .into()
            }));
        }
        order.readable.iter().for_each(|folder| {
            permission["external_directory"][format!("{}/*", slashed(folder))] = "allow".into()
        });
        let mut config = json!({"permission": permission});
        if let Some(command) = &order.bridge {
            config["mcp"] = json!({"skilldeck": {"type": "local", "command": command, "timeout": TOOL_SECONDS * 1000}});
        }
        if order.skips_permissions {
            self.args(["--auto"]);
        }
        let (text, file) = (
            &order.instructions,
            self.file("instructions.md", &order.instructions),
        );
        match order.is_isolated
            || text.len() > MAX_ATTACHMENT
            || text.lines().count() > 1900
            || text.lines().any(|line| line.len() > 1900)
        {
            true => config["instructions"] = json!([file]),
            false => self.args(["-f", &file]),
        }
        let config_file = self.file("opencode.json", config);
        self.env(
            "OPENCODE_CONFIG_CONTENT",
            self.launch
                .files
                .iter()
                .find(|(path, _)| *path == config_file)
                .map(|(_, text)| text.clone())
                .unwrap_or_default(),
        );
        self.launch.kept = &[
            ".local/share/opencode/auth.json",
            ".cache/opencode",
            ".config/opencode/opencode.json",
            ".config/opencode/opencode.jsonc",
        ];
    }

    fn gemini(&mut self, cwd: &Path) {
        let (order, names) = (
            self.order,
            [
                "read_file read_many_files list_directory glob grep_search",
                "write_file replace",
                "run_shell_command",
                "web_fetch google_web_search",
            ],
        );
        let rule = |subject: String, decision: &str, priority: u32| {
            format!("[[rule]]\n{subject}\ndecision = \"{decision}\"\npriority = {priority}\n\n")
        };
        let tool = |name: &str| format!("toolName = \"{name}\"");
        let denied = if order.abilities.is_empty() {
            vec!["*"]
        } else {
            self.tools(names, false)
        };
        let mut policy: String = denied
            .into_iter()
            .map(|name| rule(tool(name), "deny", 500))
            .collect();
        let approved = self
            .tools(
                [
                    "",
                    names[1],
                    if order.approves_shell { names[2] } else { "" },
                    "",
                ],
                true,
            )
            .into_iter()
            .chain((order.is_isolated && self.can(Ability::Read)).then_some("activate_skill"));
        policy.extend(approved.map(|name| rule(tool(name), "allow", 400)));
        if let Some(command) = &order.bridge {
            policy += &rule(tool("*") + "\nmcpName = \"skilldeck\"", "allow", 600);
            let settings = json!({"mcpServers": {"skilldeck": {"command": command[0], "args": command[1..], "timeout": TOOL_SECONDS * 1000}}});
            self.launch.files.push((
                slashed(&cwd.join(".gemini/settings.json")),
                settings.to_string(),
            ));
            self.env("GEMINI_CLI_TRUST_WORKSPACE", "true");
        }
        let policy = self.file("policy.toml", policy);
        self.args(["--skip-trust", "-o", "stream-json", "--policy", &policy]);
        order
            .readable
            .iter()
            .for_each(|folder| self.args(["--include-directories", &slashed(folder)]));
        if order.skips_permissions {
            self.args(["--yolo"]);
        } else if self.can(Ability::Shell) && !order.approves_shell {
            self.launch.caveats.push(
                "Gemini CLI has nobody to ask, so it runs no commands; --allow shell approves all"
                    .into(),
            );
        }
        self.args(["-p", " "]);
        self.launch.stdin = self.whole_prompt();
        self.launch.kept = &[
            ".gemini/oauth_creds.json",
            ".gemini/google_accounts.json",
            ".gemini/settings.json",
            ".gemini/.env",
            ".config/gcloud",
        ];
    }

    /// Antigravity, or a harness from the config: the instructions go before the prompt.
    fn plain(&mut self, harness: &Harness) {
        let (whole, file) = (
            self.whole_prompt(),
            self.file("prompt.md", self.whole_prompt()),
        );
        self.launch
            .command
            .iter_mut()
            .for_each(|word| *word = word.replace("{prompt_file}", &file));
        self.launch.caveats.push(format!(
            "skilldeck cannot restrict the tools of {}; the role only asks it",
            harness.name
        ));
        self.launch.stdin = whole.clone();
        if harness.kind == HarnessKind::Antigravity {
            self.args([
                "-p",
                &if whole.len() > MAX_ARGUMENT {
                    format!("Read all of {file}, and do what it says.")
                } else {
                    whole
                },
                "--output-format",
                "stream-json",
            ]);
            self.launch.stdin.clear();
        }
    }
}

impl Harness {
    /// `temp` is a folder for its files.
    pub fn launch(&self, order: &HarnessTask, cwd: &Path, temp: &Path) -> Launch {
        let mut builder = Builder {
            launch: Launch {
                command: self.command.clone(),
                stdin: order.prompt.clone(),
                ..Launch::default()
            },
            order,
            temp,
        };
        match self.kind {
            HarnessKind::Claude => builder.claude(),
            HarnessKind::Codex => builder.codex(),
            HarnessKind::Opencode => builder.opencode(),
            HarnessKind::Gemini => builder.gemini(cwd),
            HarnessKind::Antigravity | HarnessKind::Other => builder.plain(self),
        }
        self.model
            .iter()
            .for_each(|model| builder.args(["--model", model]));
        if self.kind == HarnessKind::Codex {
            builder.args(["-"]);
        } else if builder.can(Ability::Shell) && !builder.can(Ability::Write) {
            builder
                .launch
                .caveats
                .push("its shell can still write files; --deny shell stops that".into());
        }
        if !order.is_isolated {
            builder.launch.kept = &[];
        }
        builder.launch
    }
}
