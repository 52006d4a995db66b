//! Starts an agent against the probe's server, with nothing of the user's but their PATH.

use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::process::Command;

use super::scene::Scene;
use super::server::Server;
use crate::analysis::agents::{Agent, Setup};
use crate::base::config::{self, Config};
use crate::base::disk;
use crate::base::failure::{Kind, Result, cause};
use crate::base::sandbox::{Supervised, WINDOWS_VARIABLES};
use crate::base::text::excerpt;
use crate::model::harness::Harness;

/// The request that holds this is the conversation's, and not one for a title or for routing.
const PROMPT: &str = "skilldeck-probe";
const MADE_UP_KEY: &str = "made-up-key";
const TIME_LIMIT: Duration = Duration::from_secs(120);
const PROXY_VARIABLES: [&str; 4] = ["HTTPS_PROXY", "HTTP_PROXY", "https_proxy", "http_proxy"];

/// Every text in the first request that the agent makes for the conversation.
pub async fn first_request(setup: &Setup, scene: &Scene, config: &Config) -> Result<Vec<String>> {
    let title = setup.model.title;
    let harness = Harness::named(setup.model.program, config)?;
    let (program, first_args) = harness
        .command()
        .split_first()
        .expect("a command has a program");
    let cannot_start = |error| {
        let why = cause(&error);
        Kind::Provider.because(format!(
            "cannot start {program}: {why}; is it installed, and on PATH?"
        ))
    };
    let mut server = Server::start().await.map_err(|error| {
        Kind::Io.because(format!("cannot listen on loopback: {}", cause(&error)))
    })?;
    let mut process = Supervised::new(program).map_err(cannot_start)?;
    process.command.args(first_args);
    isolate(&mut process.command, setup, scene, &server.url);
    point_at_server(&mut process.command, setup, scene, &server.url)?;
    // Dropping the tree ends the agent, as soon as its request is in.
    let (child, _tree) = process.spawn().map_err(cannot_start)?;

    let conversation = async {
        while let Some(body) = server.bodies.recv().await {
            let mut texts = Vec::new();
            add_texts(
                &serde_json::from_slice(&body).unwrap_or_default(),
                &mut texts,
            );
            let has_tools = memchr::memmem::find(&body, br#""tools""#).is_some();
            if has_tools && texts.iter().any(|text| text.contains(PROMPT)) {
                return texts;
            }
        }
        std::future::pending().await
    };
    tokio::select! {
        biased;
        texts = conversation => Ok(texts),
        output = child.wait_with_output() => {
            let output = output.map_err(cannot_start)?;
            let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
            let said = excerpt(&said, 600);
            Err(Kind::Provider.because(format!("{title} ended without asking its model: {said}")))
        }
        () = tokio::time::sleep(TIME_LIMIT) => {
            let seconds = TIME_LIMIT.as_secs();
            Err(Kind::Provider.because(format!("{title} asked its model nothing in {seconds} s")))
        }
    }
}

fn isolate(command: &mut Command, setup: &Setup, scene: &Scene, url: &str) {
    command.env_clear();
    for name in ["PATH"].into_iter().chain(WINDOWS_VARIABLES) {
        command.envs(std::env::var_os(name).map(|value| (name, value)));
    }
    command
        .envs(PROXY_VARIABLES.map(|name| (name, url)))
        .envs(["NO_PROXY", "no_proxy"].map(|name| (name, "127.0.0.1")))
        .envs(["HOME", "USERPROFILE"].map(|name| (name, scene.home())))
        // Windows has no folder for temporary files that a program may write without these.
        .envs(["TEMP", "TMP"].map(|name| (name, scene.home())))
        .envs(setup.settings.portable_variables.clone())
        .env("PWD", scene.project())
        .current_dir(scene.project())
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
}

fn point_at_server(command: &mut Command, setup: &Setup, scene: &Scene, url: &str) -> Result<()> {
    match setup.model.agent {
        Agent::ClaudeCode => {
            for folder in &scene.plugins {
                command.arg("--plugin-dir").arg(folder);
            }
            command
                .args([
                    "--strict-mcp-config",
                    "--no-session-persistence",
                    "-p",
                    PROMPT,
                ])
                .env("ANTHROPIC_BASE_URL", url)
                .env("ANTHROPIC_API_KEY", MADE_UP_KEY)
                .env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
        }
        Agent::Codex => {
            let provider = format!(
                "model_providers.probe={{name=\"probe\",base_url=\"{url}/v1\",\
                 env_key=\"PROBE_KEY\",wire_api=\"responses\"}}"
            );
            command
                .args(["exec", "--ephemeral", "--skip-git-repo-check"])
                .args(["-c", "model_provider=probe", "-c", &provider, PROMPT])
                .env("PROBE_KEY", MADE_UP_KEY);
        }
        Agent::Opencode => {
            let provider = json!({
                "npm": "@ai-sdk/openai-compatible",
                "options": {"baseURL": format!("{url}/v1"), "apiKey": MADE_UP_KEY},
                "models": {"m": {}},
            });
            let config = json!({"provider": {"probe": provider}, "model": "probe/m"});
            command
                .args(["run", "--title", "probe", PROMPT])
                .env("OPENCODE_CONFIG_CONTENT", config.to_string())
                .env("OPENCODE_DISABLE_MODELS_FETCH", "1");
        }
        _ => {
            choose_gemini_key(scene)?;
            command
                .args(["-m", "gemini-2.5-pro", "-p", PROMPT])
                .env("GOOGLE_GEMINI_BASE_URL", url)
                .env("GEMINI_API_KEY", MADE_UP_KEY)
                .env("GEMINI_CLI_TRUST_WORKSPACE", "true");
        }
    }
    Ok(())
}

/// Gemini CLI takes its way of logging in only from its settings.
fn choose_gemini_key(scene: &Scene) -> Result<()> {
    let file = scene.home().join(".gemini/settings.json");
    let mut settings: Value = config::read_json(&file)?.unwrap_or_default();
    settings["security"] = json!({"auth": {"selectedType": "gemini-api-key"}});
    disk::write_atomic(&file, settings.to_string().as_bytes())
}

fn add_texts(value: &Value, texts: &mut Vec<String>) {
    match value {
        Value::String(text) => texts.push(text.clone()),
        Value::Array(items) => {
            for item in items {
                add_texts(item, texts);
            }
        }
        Value::Object(members) => {
            for member in members.values() {
                add_texts(member, texts);
            }
        }
        _ => {}
    }
}
