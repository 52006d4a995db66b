//! The bounds on size and time.

use std::fs;

use serde_json::{Value, json};

use super::{module, run};
use crate::support::Scratch;
use crate::support::model::{Server, call};
use crate::{assert_contains, assert_lacks, items, skill};

#[track_caller]
fn assert_past_limit(outcome: &Value, words: &str) {
    assert_eq!(outcome["error"]["kind"], "limit", "{outcome}");
    assert_contains(&outcome["error"], words);
}

#[test]
fn reading_a_module_gives_it_no_tools_and_little_time_and_memory() {
    let scratch = Scratch::new();
    let writes = "ctx.manager.invoke('file-write', {path: 'ran', content: ''})";
    scratch.write("early.skill.js", format!("{writes};"));
    scratch.write(
        "late.skill.js",
        module(json!({"allowed-tools": "file-write"}), writes),
    );
    scratch.write("spin.skill.js", "for (;;) {}");
    scratch.write("heap.skill.js", "new ArrayBuffer(65 << 20);");
    let report = scratch.printed(&["check"]);
    for words in ["ctx is not defined", "for 2 s", "64 MiB"] {
        assert_contains(&report, words);
    }
    fs::remove_file(scratch.project.join("spin.skill.js")).unwrap();
    for command in ["list", "audit"] {
        assert!(
            scratch.printed(&[command, "--json"]).contains("late"),
            "{command}"
        );
    }
    assert!(!scratch.exists("ran"));
}

#[test]
fn a_skill_past_a_size_bound_is_refused_alone() {
    let scratch = Scratch::new();
    let long = |length: usize| format!("x: {}", "a".repeat(length));
    let deep = |levels: usize| format!("x: {}{}", "[".repeat(levels), "]".repeat(levels));
    let wide = |nodes: usize| format!("x: [{}]", "1,".repeat(nodes));
    let body = |length: usize| "word\n".repeat(length / 5);
    scratch.write(
        "file-within/SKILL.md",
        skill("file-within", &[]) + &body((4 << 20) - 200),
    );
    scratch.write(
        "file-past/SKILL.md",
        skill("file-past", &[]) + &body(4 << 20),
    );
    for (name, line) in [
        ("long-within", long(255 << 10)),
        ("long-past", long(256 << 10)),
        ("deep-within", deep(60)),
        ("deep-past", deep(65)),
        ("wide-within", wide(19_900)),
        ("wide-past", wide(20_000)),
    ] {
        scratch.write(format!("{name}/SKILL.md"), skill(name, &[&line]));
    }
    let listed = scratch.json(&["list"]);
    let skills = items(&listed["skills"]);
    assert_eq!(skills.len(), 8);
    for skill in skills {
        assert_eq!(
            skill["broken"],
            skill["path"].to_string().contains("past"),
            "{}",
            skill["path"]
        );
    }
}

#[test]
fn chains_and_calls_end_at_their_bounds() {
    let scratch = Scratch::new();
    scratch.skill_in("s0");
    for number in 1..=64 {
        let name = format!("s{number}");
        scratch.write(
            format!("{name}/SKILL.md"),
            skill(&name, &[&format!("$inherit: s{}", number - 1)]),
        );
    }
    // The built-in default skill is a level of every chain.
    assert_lacks(scratch.printed(&["check", "s62"]), "limit of 64");
    assert_contains(scratch.printed(&["check", "s64"]), "limit of 64");

    let descends = "return args.n > 1 ? ctx.manager.invoke('down', {n: args.n - 1}) : 'bottom'";
    scratch.write(
        "down.skill.js",
        module(json!({"allowed-tools": "down"}), descends),
    );
    assert_eq!(run(&scratch, "down", json!({"n": 32}))["result"], "bottom");
    assert_past_limit(&run(&scratch, "down", json!({"n": 34})), "limit of 32");
}

#[test]
fn time_memory_and_turns_have_defaults_that_the_config_changes() {
    let mut scratch = Scratch::new();
    let server = Server::scripted(vec![call("file-list", json!({"path": "."}))]);
    scratch.use_model(&server);
    scratch.write("spin.skill.js", module(json!({}), "for (;;) {}"));
    scratch.write(
        "heap.skill.js",
        module(json!({}), "return new ArrayBuffer(257 << 20).byteLength"),
    );
    scratch.skill_in("agent");
    assert_past_limit(&run(&scratch, "spin", json!({})), "for 5 s");
    assert_past_limit(&run(&scratch, "heap", json!({})), "256 MiB");
    assert_past_limit(&run(&scratch, "agent", json!({})), "30 turns");
    assert_eq!(server.request_count(), 30);

    scratch.configure("[limits]\njs_seconds = 1\njs_heap_mib = 300\nagent_turns = 31\n");
    assert_past_limit(&run(&scratch, "spin", json!({})), "for 1 s");
    assert_eq!(run(&scratch, "heap", json!({}))["result"], 257 << 20);
    assert_past_limit(&run(&scratch, "agent", json!({})), "31 turns");
}

#[test]
fn a_promise_that_nothing_can_settle_fails() {
    let scratch = Scratch::new();
    scratch.write(
        "wait.skill.js",
        module(json!({}), "await new Promise(() => {})"),
    );
    assert_past_limit(&run(&scratch, "wait", json!({})), "nothing can settle");
}
