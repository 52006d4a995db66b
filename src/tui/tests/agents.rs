//! How the user's agents take a skill, in the Cascade pane and the Middleware list.

use super::assert_screen;
use super::bench::Bench;
use super::keys::*;

const NOTES: &str = "---
name: notes
description: Drafts release notes. Use before a release.
context: fork
hooks:
  Stop:
    - hooks: [{type: command, command: ./tidy.sh}]
---
The log is !`git log -20`. See references/style.md.
";

const HOOKS: &str = r#"{"hooks": {"PreToolUse": [
  {"matcher": "Bash", "hooks": [{"type": "command", "command": "${CLAUDE_PLUGIN_ROOT}/check.sh"}]}
]}}"#;

fn plugin() -> Bench {
    let style = "Write plainly. ".repeat(400);
    let files = [
        ("kit/.claude-plugin/plugin.json", r#"{"name": "writing"}"#),
        ("kit/hooks/hooks.json", HOOKS),
        ("kit/skills/notes/SKILL.md", NOTES),
        ("kit/skills/notes/references/style.md", &style),
    ];
    let mut bench = Bench::open(140, 30, &files);
    bench.select("notes");
    bench
}

#[test]
fn a_plugins_skill_shows_its_names_its_cost_and_what_runs_around_it() {
    assert_screen("plugin_skill", "/writing:notes", &mut plugin());
}

#[test]
fn the_agents_follow_unsaved_text() {
    let mut bench = plugin();
    bench.wait_for("Codex       name only");
    bench.keys(EDIT).keys(ENTER);
    bench.wait_for("Codex       dropped");
    bench.wait_for("the first line is not `---`");
    assert_eq!(bench.file("kit/skills/notes/SKILL.md"), NOTES);
}

#[test]
fn enter_opens_what_an_agent_is_sent() {
    let mut bench = plugin();
    bench.wait_for("/writing:notes");
    bench.keys(CASCADE).keys("<down><down>").keys(ENTER);
    bench.wait_for("What Claude Code sends of writing:notes");
    bench.wait_for("- writing:notes: Drafts release notes.");
}

#[test]
fn enter_opens_the_copy_that_shadows_a_skill() {
    let skill = |about: &str| format!("---\nname: twin\ndescription: {about}\n---\nReply.\n");
    let loser = skill("Loses.");
    let winner = skill("Wins.");
    let files = [
        (".gemini/skills/zebra/SKILL.md", loser.as_str()),
        (".gemini/skills/apple/SKILL.md", winner.as_str()),
    ];
    let mut bench = Bench::open(140, 30, &files);
    bench
        .keys(BACK)
        .keys("<end><up>")
        .wait_for("Gemini CLI  shadowed");
    bench.keys(CASCADE).keys("<down>").keys(ENTER);
    bench.wait_for("description: Wins.");
}
