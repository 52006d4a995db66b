//! `listing --probe`, against a stand-in for Claude Code that posts to the probe's server.

use serde_json::{Value, json};

use crate::assert_contains;
use crate::support::Scratch;

/// Notes what it was started with beside itself, and sends the request that lies there.
const AGENT: &str = r#"
here=$(dirname "$0")
env > "$here/env"
find .. -type f | sort > "$here/files"
cat "$HOME/.claude/settings.json" > "$here/settings"
exec bash -c '
  exec 3<> "/dev/tcp/127.0.0.1/${ANTHROPIC_BASE_URL##*:}"
  printf "POST /v1/messages HTTP/1.1\r\ncontent-length: %d\r\n\r\n" $(wc -c < "$0") >&3
  cat "$0" >&3
  sleep 600' "$here/request"
"#;

fn project_whose_agent_sends(listing: &str) -> Scratch {
    let mut scratch = Scratch::new();
    for name in ["kept", "cut", "lost"] {
        let text = format!("---\nname: {name}\ndescription: Stands for {name}.\n---\nReply.\n");
        scratch.write(format!(".claude/skills/{name}/SKILL.md"), text);
    }
    scratch.install_program("claude", AGENT);
    let reminder = format!(
        "<system-reminder>\nThese skills are available for use with the Skill tool:\n\n\
         {listing}\n</system-reminder>"
    );
    let request = json!({"tools": [], "messages": [reminder, "skilldeck-probe"]});
    scratch.write("../bin/request", request.to_string());
    scratch
}

fn named<'a>(rows: &'a Value, name: &str) -> Option<&'a Value> {
    let mut rows = rows.as_array().unwrap().iter();
    rows.find(|row| row["name"] == name)
}

#[test]
fn what_the_agent_sends_corrects_the_listing() {
    let sent = "- cut\n- kept: Stands for kept.\n- brand-new: Has\ntwo lines.";
    let output = project_whose_agent_sends(sent).expect_exit(0, &["listing", "--probe"]);

    let state = |name| &named(&output["skills"], name).unwrap()["state"];
    assert_eq!(state("kept"), "listed");
    assert_eq!(state("cut"), "name_only");
    assert_eq!(state("lost"), "dropped");
    let new = named(&output["skills"], "brand-new").unwrap();
    assert_eq!(new["path"], Value::Null);
    assert_eq!(new["description"], "Has\ntwo lines.");

    let probe = &output["probes"][0];
    assert_eq!(probe["text"], sent);
    assert_eq!(named(&probe["differences"], "kept"), None);
    let cut = named(&probe["differences"], "cut").unwrap();
    assert_eq!(cut["expected"]["state"], "listed");
    assert_eq!(cut["found"]["state"], "name_only");
}

#[test]
fn a_probed_agent_gets_no_key_hook_or_script_of_the_users() {
    let mut scratch = project_whose_agent_sends("- kept: Stands for kept.");
    scratch.set_env("ANTHROPIC_API_KEY", "the-real-key");
    scratch.set_env("ANTHROPIC_AUTH_TOKEN", "the-real-token");
    let settings = json!({
        "skillOverrides": {"cut": "name-only"},
        "apiKeyHelper": "print-the-real-key",
        "hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "the-real-hook"}]}]},
    });
    scratch.write(".claude/settings.json", settings.to_string());
    scratch.write("../home/.claude/settings.json", settings.to_string());
    scratch.write("../home/.claude/.credentials.json", "{}");
    scratch.write(".claude/skills/kept/scripts/go.sh", "true");
    scratch.write(".mcp.json", "{}");
    scratch.expect_exit(0, &["listing", "--probe", "--user"]);

    let env = scratch.read("../bin/env");
    assert_contains(&env, "ANTHROPIC_API_KEY=made-up-key");
    assert_contains(&env, "HTTPS_PROXY=http://127.0.0.1:");
    assert!(!env.contains("the-real"), "{env}");
    assert!(!env.contains(scratch.home.to_str().unwrap()), "{env}");
    assert_eq!(
        scratch.read("../bin/settings"),
        r#"{"skillOverrides":{"cut":"name-only"}}"#
    );
    let files = scratch.read("../bin/files");
    assert_eq!(
        files.lines().collect::<Vec<_>>(),
        [
            "../home/.claude/settings.json",
            "../home/.profile",
            "../project/.claude/skills/cut/SKILL.md",
            "../project/.claude/skills/kept/SKILL.md",
            "../project/.claude/skills/lost/SKILL.md",
            "../project/.git/HEAD",
        ]
    );
}

#[test]
fn an_agent_that_is_missing_or_fails_is_an_error() {
    let mut scratch = Scratch::new();
    // This machine may have a real one on its usual path.
    scratch.set_env("PATH", scratch.home.display().to_string());
    let missing = scratch.expect_exit(3, &["listing", "--probe"]);
    assert_contains(
        missing["error"]["message"].as_str().unwrap(),
        "cannot start claude",
    );

    scratch.install_program("claude", "echo 'unknown option' >&2; exit 1");
    let failed = scratch.expect_exit(3, &["listing", "--probe"]);
    assert_contains(
        failed["error"]["message"].as_str().unwrap(),
        "unknown option",
    );
}
