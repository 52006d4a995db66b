//! `usage`, on the logs in `tests/agents/logs`, which the real agents wrote, and on made-up ones.

mod screen;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use walkdir::WalkDir;

use crate::support::Scratch;
use crate::{assert_contains, assert_lacks, items};

const NOTES: &str =
    "Drafts release notes from the changes in a version. Use when asked for release notes.";
const TABLES: &str = "Tidies markdown tables. Use when a table is misaligned.";
const IDLE: &str = "Waters the office plants. Use when a plant is dry.";
const DATABASE: &str = ".local/share/opencode/opencode.db";

fn project() -> Scratch {
    let scratch = Scratch::new();
    for (name, description) in [("notes", NOTES), ("tables", TABLES), ("idle", IDLE)] {
        let body = format!("# The {name} skill\n\nFollow the house rules for {name}.\n");
        scratch.write(
            format!("{name}/SKILL.md"),
            format!("---\nname: {name}\ndescription: {description}\n---\n{body}"),
        );
    }
    scratch
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .flatten();
    entries
        .filter(|it| it.file_type().is_file())
        .map(|it| it.into_path())
        .collect()
}

fn with_real_logs() -> Scratch {
    let scratch = project();
    add_real_logs(&scratch);
    scratch
}

pub fn add_real_logs(scratch: &Scratch) {
    let kept = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/agents/logs");
    let homes = [
        ("claude-code", ".claude/projects"),
        ("codex", ".codex/sessions"),
        ("gemini", ".gemini/tmp"),
        ("copilot", ".copilot/session-state"),
    ];
    for (agent, home) in homes {
        for file in files_in(&kept.join(agent)) {
            let inside = file.strip_prefix(kept.join(agent)).unwrap();
            scratch.write(
                scratch.home.join(home).join(inside),
                fs::read(&file).unwrap(),
            );
        }
    }
    run_sql(
        scratch,
        &fs::read_to_string(kept.join("opencode/opencode.sql")).unwrap(),
    );
}

fn run_sql(scratch: &Scratch, sql: &str) {
    let file = scratch.home.join(DATABASE);
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    let db = rusqlite::Connection::open(file).unwrap();
    db.execute_batch("PRAGMA journal_mode = WAL; PRAGMA foreign_keys = OFF")
        .unwrap();
    db.execute_batch(sql).unwrap();
}

/// The named figures of one row.
#[track_caller]
fn figures(report: &Value, agent: &str, name: &str, keys: &str) -> Value {
    let row = items(&report["skills"])
        .iter()
        .find(|it| it["agent"] == agent && it["name"] == name);
    let row = row.unwrap_or_else(|| panic!("no row for {name} in {agent}: {report}"));
    keys.split(' ').map(|key| row[key].clone()).collect()
}

/// A made-up transcript of Claude Code's, whose records are a minute apart.
struct Transcript {
    name: &'static str,
    start: jiff::Timestamp,
    lines: Vec<String>,
}

impl Transcript {
    fn new(name: &'static str, days_ago: i64) -> Self {
        let age = jiff::SignedDuration::from_hours(24 * days_ago + 1);
        Self {
            name,
            start: jiff::Timestamp::now() - age,
            lines: Vec::new(),
        }
    }

    fn add(&mut self, kind: &str, mut record: Value) -> &mut Self {
        let number = self.lines.len();
        let time = self.start + jiff::SignedDuration::from_mins(number as i64);
        record["type"] = kind.into();
        record["uuid"] = format!("{}-{number}", self.name).into();
        record["parentUuid"] = format!("{}-{}", self.name, number.saturating_sub(1)).into();
        record["timestamp"] = time.to_string().into();
        self.lines.push(format!("{record}\n"));
        self
    }

    fn lists(&mut self, content: &str) -> &mut Self {
        self.add(
            "attachment",
            json!({"attachment": {"type": "skill_listing", "content": content}}),
        )
    }

    fn user(&mut self, content: impl Into<Value>) -> &mut Self {
        self.add("user", json!({"message": {"content": content.into()}}))
    }

    fn answers(&mut self) -> &mut Self {
        self.add(
            "assistant",
            json!({"message": {"content": [{"type": "text", "text": "Here you are."}]}}),
        )
    }

    fn loads(&mut self, skill: &str, body: &str) -> &mut Self {
        let call =
            json!({"type": "tool_use", "id": "t", "name": "Skill", "input": {"skill": skill}});
        self.add("assistant", json!({"message": {"content": [call]}}))
            .user(json!([{"type": "tool_result", "tool_use_id": "t", "content": "Launching"}]))
            .add(
                "user",
                json!({"isMeta": true, "sourceToolUseID": "t", "message": {"content": body}}),
            )
    }

    fn types(&mut self, skill: &str) -> &mut Self {
        self.user(format!("<command-name>/{skill}</command-name>"))
            .add(
                "user",
                json!({"isMeta": true, "message": {"content": "The body"}}),
            )
    }

    fn save(&self, scratch: &Scratch) {
        let file = scratch
            .home
            .join(format!(".claude/projects/p/{}.jsonl", self.name));
        scratch.write(file, self.lines.concat());
    }
}

fn whole_listing() -> String {
    format!("- notes: {NOTES}\n- tables: {TABLES}\n- idle: {IDLE}")
}

/// `tests/agents/write_logs.py` has the conversations.
#[test]
fn counts_are_exact_on_what_the_real_agents_wrote() {
    let scratch = with_real_logs();
    let report = scratch.json(&["usage", "--all", "--yes"]);
    for agent in ["claude-code", "codex", "opencode", "gemini", "copilot"] {
        let of = |name, keys| figures(&report, agent, name, keys);
        assert_eq!(
            of("notes", "fired typed failed interrupted"),
            json!([3, 1, 0, 0]),
            "{agent}"
        );
        assert_eq!(
            of("ghost", "fired failed last_used"),
            json!([0, 1, null]),
            "{agent}"
        );
        // Reading the file is Codex's way of loading a skill, and no other's.
        let tables = if agent == "codex" {
            json!([2, 2, 0])
        } else {
            json!([1, 0, 1])
        };
        assert_eq!(of("tables", "fired inferred read"), tables, "{agent}");
        // Outside its terminal, Gemini CLI logs no error.
        assert_eq!(
            of("notes", "errors"),
            json!([u8::from(agent != "gemini")]),
            "{agent}"
        );
    }
    // The fork is no further conversation; Claude Code's subagent has a listing of its own.
    assert_eq!(
        figures(&report, "claude-code", "idle", "offered requests cut read"),
        json!([7, 10, 0, 0])
    );
    assert_eq!(
        figures(&report, "codex", "idle", "offered cut fired"),
        json!([6, 6, 0])
    );
    assert_eq!(
        figures(&report, "copilot", "idle", "offered requests read"),
        json!([6, 9, 0])
    );
    assert_eq!(
        figures(&report, "gemini", "notes", "offered"),
        json!([null])
    );
    assert_eq!(
        figures(&report, "claude-code", "notes", "tokens"),
        json!([330])
    );
    assert_eq!(report["never_fired"], json!(["idle"]));
    for agent in items(&report["agents"]) {
        assert_eq!(agent["skipped"], 0, "{agent}");
    }
    let own = scratch.json(&["usage"]);
    assert_lacks(&own["skills"], "ghost");
    assert_eq!(
        scratch.json(&["usage", "--since", "2099-01-01"])["skills"],
        json!([])
    );
}

#[test]
fn nothing_is_read_before_a_yes_and_nothing_is_changed_after() {
    let scratch = with_real_logs();
    let contents = |folder: &str| {
        let files = files_in(&scratch.home.join(folder)).into_iter();
        files
            .map(|file| (fs::read(&file).unwrap(), file))
            .collect::<Vec<_>>()
    };
    let before = [".claude", ".local/share/opencode"].map(contents);
    let home_files = files_in(&scratch.home);
    let project_files = files_in(&scratch.project);
    assert_contains(scratch.expect_exit(2, &["usage"]), "--yes");
    assert_eq!(files_in(&scratch.home), home_files);

    scratch.json(&["usage", "--yes"]);
    scratch.json(&["usage", "notes"]);
    assert!(before == [".claude", ".local/share/opencode"].map(contents));
    assert_eq!(files_in(&scratch.project), project_files);
    assert_lacks(scratch.json(&["status"]), "fired");

    assert_eq!(scratch.json(&["usage", "--forget"])["forgotten"], true);
    assert_eq!(files_in(&scratch.home), home_files);
    scratch.expect_exit(2, &["usage"]);
}

#[test]
fn counts_outlive_the_logs_and_their_text_does_not() {
    let scratch = with_real_logs();
    let before = scratch.json(&["usage", "--yes"]);
    for file in files_in(&scratch.home.join(".codex")) {
        let packed = zstd::encode_all(&*fs::read(&file).unwrap(), 1).unwrap();
        fs::write(file.with_extension("jsonl.zst"), packed).unwrap();
        fs::remove_file(file).unwrap();
    }
    assert_eq!(scratch.json(&["usage"]), before);

    for folder in [
        ".claude",
        ".codex",
        ".gemini",
        ".copilot",
        ".local/share/opencode",
    ] {
        fs::remove_dir_all(scratch.home.join(folder)).unwrap();
    }
    assert_eq!(scratch.json(&["usage"])["skills"], before["skills"]);
    for file in files_in(&scratch.home) {
        assert_lacks(
            String::from_utf8_lossy(&fs::read(file).unwrap()),
            "Which changes",
        );
    }
}

#[test]
fn a_format_that_is_not_understood_is_said_aloud() {
    let scratch = project();
    let log = scratch.home.join(".claude/projects/p/new.jsonl");
    scratch.write(&log, "{\"type\":\"turn.v9\",\"parts\":[]}\n".repeat(5));
    run_sql(&scratch, "CREATE TABLE threads (id TEXT)");
    let report = scratch.expect_exit(3, &["usage", "--yes"]);
    assert_eq!(report["skills"], json!([]));
    assert_eq!(report["agents"][0]["skipped"], 5);
    assert_contains(
        &report["warnings"][0],
        "opencode.db: this format is not understood",
    );
    assert_contains(
        &report["warnings"][1],
        "Claude Code: the format of 1 log is not understood",
    );
}

#[test]
fn each_likely_miss_has_its_reason() {
    let scratch = project();
    let request = "Draft release notes for this version";
    Transcript::new("cut", 4)
        .lists("- notes\n- idle: Waters")
        .user(request)
        .answers()
        .save(&scratch);
    Transcript::new("sibling", 3)
        .lists(&whole_listing())
        .user(request)
        .loads("tables", "T")
        .answers()
        .save(&scratch);
    Transcript::new("typed", 2)
        .lists(&whole_listing())
        .user("Tell the customers what is new")
        .answers()
        .user("<command-name>/model</command-name>")
        .types("notes")
        .answers()
        .user(request)
        .answers()
        .save(&scratch);
    Transcript::new("unlisted", 1)
        .lists("- other: Other")
        .user(request)
        .answers()
        .save(&scratch);
    Transcript::new("unrelated", 1)
        .lists(&whole_listing())
        .user("Which version of Rust is this?")
        .answers()
        .save(&scratch);

    let report = scratch.json(&["usage", "--yes"]);
    let misses: Vec<_> = items(&report["misses"])
        .iter()
        .map(|it| json!([it["reason"], it["sibling"], it["request"]]))
        .collect();
    let expected = [
        json!(["passed_over", null, "Tell the customers what is new"]),
        json!(["sibling", "tables", request]),
        json!(["cut", null, request]),
    ];
    assert_eq!(misses, expected);
    assert_eq!(report["only_typed"], json!(["notes"]));
    assert_eq!(
        figures(&report, "claude-code", "idle", "offered cut"),
        json!([4, 1])
    );
}

#[test]
fn an_edit_shows_on_the_timeline_from_the_logged_text_and_from_git() {
    let scratch = project();
    let listing = whole_listing();
    Transcript::new("old", 9)
        .lists(&listing)
        .user("A")
        .loads("notes", "Old")
        .user("B")
        .answers()
        .save(&scratch);
    Transcript::new("new", 4)
        .lists(&listing)
        .user("C")
        .loads("notes", "New")
        .user("[Request interrupted by user]")
        .save(&scratch);
    let text = scratch.printed(&["usage", "notes", "--yes"]);
    assert_contains(&text, "····█····█····");
    assert_contains(&text, "before  fired 1, typed 0; offered in 2 requests");
    assert_contains(&text, "since   fired 1, typed 0; offered in 1 request");
    assert_contains(&text, "Followed by an interruption: 1.");

    scratch.commit_all();
    let text = scratch.printed(&["usage", "notes"]);
    assert_contains(&text, "         ↑   ↑  edited");
    assert_contains(&text, "since   fired 0, typed 0");
}

#[test]
fn both_of_opencodes_schemas_count_once_and_a_pasted_body_is_typed() {
    let scratch = project();
    let tool = |id| json!({"type": "tool", "id": id, "callID": id, "name": "skill", "tool": "skill", "state": {"status": "completed", "input": {"name": "notes"}}});
    let pasted = json!({"type": "text", "text": "# The tables skill\n\nFollow the house rules for tables.\n\nnow"});
    let reply = json!({"content": [tool("c1"), {"type": "text", "text": "Done."}]});
    run_sql(
        &scratch,
        &format!(
            r#"CREATE TABLE session (id, directory, parent_id, time_updated);
            CREATE TABLE session_v2 (id, directory, parent_id, time_updated);
            CREATE TABLE message (id, session_id, time_created, data);
            CREATE TABLE part (id, message_id, session_id, data);
            CREATE TABLE session_message (session_id, type, seq, time_created, data);
            INSERT INTO session VALUES ('upgraded', '/p', NULL, 9), ('old', '/p', NULL, 9);
            INSERT INTO session_v2 VALUES ('upgraded', '/p', NULL, 9);
            INSERT INTO message VALUES ('m1', 'upgraded', 2, '{{"role": "assistant"}}'), ('m2', 'old', 5, '{{"role": "user"}}');
            INSERT INTO part VALUES ('p1', 'm1', 'upgraded', '{}'), ('p2', 'm2', 'old', '{pasted}');
            INSERT INTO session_message VALUES
                ('upgraded', 'user', 1, 1, '{{"text": "Go"}}'),
                ('upgraded', 'assistant', 2, 2, '{reply}'),
                ('upgraded', 'skill', 3, 3, '{{"name": "notes", "text": "Body"}}');"#,
            tool("c0")
        ),
    );
    let report = scratch.json(&["usage", "--yes"]);
    assert_eq!(
        figures(&report, "opencode", "notes", "fired typed"),
        json!([1, 1])
    );
    assert_eq!(
        figures(&report, "opencode", "tables", "fired typed"),
        json!([0, 1])
    );
}

#[test]
fn what_geminis_user_rewinds_is_taken_back() {
    let scratch = project();
    let call = json!({"id": "c", "name": "activate_skill", "args": {"name": "notes"}, "status": "success"});
    let messages = [
        json!({"id": "1", "type": "user", "content": "Go"}),
        json!({"id": "2", "type": "gemini", "toolCalls": [call]}),
    ];
    let log = scratch.home.join(".gemini/tmp/p/chats/session-1.jsonl");
    let lines = format!(
        "{{\"sessionId\":\"s\"}}\n{}\n{}\n{}\n",
        messages[0],
        messages[1],
        json!({"$set": {"messages": messages}})
    );
    scratch.write(&log, &lines);
    scratch.write(
        log.with_file_name("session-0.json"),
        format!("{:#}", json!({"sessionId": "older", "messages": messages})),
    );
    assert_eq!(
        figures(
            &scratch.json(&["usage", "--yes"]),
            "gemini",
            "notes",
            "fired"
        ),
        json!([2])
    );
    scratch.write(&log, lines + "{\"$rewindTo\":\"1\"}\n");
    assert_eq!(
        figures(&scratch.json(&["usage"]), "gemini", "notes", "fired"),
        json!([1])
    );
}

#[test]
fn forks_that_part_within_a_request_keep_the_uses_of_both() {
    let scratch = project();
    let mut original = Transcript::new("original", 1);
    original.user("Go").loads("notes", "N").save(&scratch);
    let mut fork = Transcript::new("fork", 1);
    fork.lines.push(original.lines[0].clone());
    fork.loads("tables", "T").answers().save(&scratch);
    let report = scratch.json(&["usage", "--yes"]);
    assert_eq!(
        figures(&report, "claude-code", "notes", "fired"),
        json!([1])
    );
    assert_eq!(
        figures(&report, "claude-code", "tables", "fired"),
        json!([1])
    );
}
