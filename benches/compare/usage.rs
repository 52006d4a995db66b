//! `usage` beside ccusage, on 1 GB of made-up transcripts of Claude Code's.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use serde_json::{Value, json};
use walkdir::WalkDir;

use crate::measure::{Samples, peak_memory, wall_time};
use crate::peer;
use crate::support::{BINARY, Scratch};

const TOTAL_BYTES: u64 = 1_000_000_000;
const SKILLS: usize = 40;
const TURNS_IN_A_LOG: usize = 10;
const CALLS_IN_A_TURN: usize = 16;
const RESULT_BYTES: usize = 2_500;
const ROUNDS: usize = 5;

struct Writer {
    /// Real text, for requests and tools' results.
    texts: Vec<String>,
    names: Vec<String>,
    random: fastrand::Rng,
    records: i64,
}

pub fn run(corpus: &Path) {
    let mut scratch = Scratch::new();
    let mut writer = Writer::new(corpus, &scratch);
    let folder = scratch.home.join(".claude/projects");
    let mut bytes = 0;
    let mut logs = Vec::new();
    while bytes < TOTAL_BYTES {
        let log = folder.join(format!("-project-{}/{}.jsonl", logs.len() % 20, logs.len()));
        fs::create_dir_all(log.parent().unwrap()).unwrap();
        writer.append(&log, TURNS_IN_A_LOG);
        bytes += log.metadata().unwrap().len();
        logs.push(log);
    }
    scratch.run_program("sync", &[]);
    println!(
        "{} logs, {} records, {} MB",
        logs.len(),
        writer.records,
        bytes / 1_000_000
    );

    let usage = ["usage", "--all", "--json", "--yes"];
    let ccusage_args = ["claude", "daily", "--json", "--offline"];
    let ccusage = peer("ccusage");
    // ccusage starts through Node.
    scratch.set_env("PATH", std::env::var("PATH").unwrap());
    let mut peer_times = Vec::new();
    let first = Samples::of(ROUNDS, |_| {
        peer_times.extend(
            ccusage
                .iter()
                .map(|it| wall_time(1, &mut scratch.command(it, &ccusage_args))),
        );
        scratch.json(&["usage", "--forget"]);
        wall_time(1, &mut scratch.command(BINARY, &usage))
    })
    .median();
    let later = Samples::of(3 * ROUNDS, |_| {
        writer.append(&logs[0], 1);
        wall_time(1, &mut scratch.command(BINARY, &usage))
    })
    .median();
    scratch.json(&["usage", "--forget"]);
    let memory = peak_memory(&scratch, BINARY, &usage);
    let report = scratch.json(&usage[..2]);
    let rows = report["skills"].as_array().unwrap().iter();
    println!(
        "{} loads counted",
        rows.filter_map(|row| row["fired"].as_u64()).sum::<u64>()
    );
    println!("first scan: {first:.0} ms, {memory:.0} MiB");
    println!(
        "with one log grown: {later:.0} ms, 1/{:.0} of that",
        first / later
    );
    if let Some(ccusage) = ccusage {
        let time = Samples::new(peer_times).median();
        let memory = peak_memory(&scratch, &ccusage, &ccusage_args);
        println!(
            "ccusage: {time:.0} ms, {memory:.0} MiB, {:.2} times as long as the first scan",
            time / first
        );
    }
}

impl Writer {
    /// Also makes some of the corpus the project.
    fn new(corpus: &Path, scratch: &Scratch) -> Self {
        let files = WalkDir::new(corpus)
            .sort_by_file_name()
            .into_iter()
            .flatten();
        let mut writer = Self {
            texts: Vec::new(),
            names: Vec::new(),
            random: fastrand::Rng::with_seed(1),
            records: 0,
        };
        for file in files.filter(|file| file.file_name() == "SKILL.md") {
            let text = fs::read_to_string(file.path()).unwrap_or_default();
            if writer.names.len() < SKILLS {
                let name = file
                    .path()
                    .parent()
                    .unwrap()
                    .file_name()
                    .unwrap()
                    .to_string_lossy();
                scratch.write(format!("{name}/SKILL.md"), &text);
                writer.names.push(name.into_owned());
            }
            writer.texts.push(text);
        }
        writer
    }

    fn text(&mut self, bytes: usize) -> String {
        let text = &self.texts[self.random.usize(..self.texts.len())];
        let start =
            text.floor_char_boundary(self.random.usize(..=text.len().saturating_sub(bytes)));
        text[start..text.floor_char_boundary(start + bytes)].to_owned()
    }

    fn append(&mut self, log: &Path, turns: usize) {
        let mut records = Vec::new();
        if !log.exists() {
            let entries: Vec<_> = self
                .names
                .iter()
                .map(|name| format!("- {name}: {}", name.repeat(10)))
                .collect();
            let listing =
                json!({"type": "skill_listing", "content": entries.join("\n"), "isInitial": true});
            records.push(json!({"attachment": listing, "type": "attachment"}));
        }
        for _ in 0..turns {
            records.push(
                json!({"type": "user", "message": {"role": "user", "content": self.text(200)}}),
            );
            if self.random.usize(..5) == 0 {
                let skill = self.names[self.random.usize(..self.names.len())].clone();
                records.extend(self.call("Skill", &json!({"skill": skill})));
            }
            for _ in 0..CALLS_IN_A_TURN {
                let input = json!({"command": self.text(120)});
                records.extend(self.call("Bash", &input));
            }
        }
        let mut file = BufWriter::new(File::options().append(true).create(true).open(log).unwrap());
        for mut record in records {
            self.records += 1;
            record["uuid"] = format!("{:036}", self.records).into();
            record["parentUuid"] = format!("{:036}", self.records - 1).into();
            record["timestamp"] = format!(
                "{:.3}",
                jiff::Timestamp::from_second(1_790_000_000 + 5 * self.records).unwrap()
            )
            .into();
            record["sessionId"] = log.file_stem().unwrap().to_string_lossy().into();
            record["isSidechain"] = false.into();
            record["cwd"] = "/srv/project".into();
            record["version"] = "2.1.358".into();
            writeln!(file, "{record}").unwrap();
        }
    }

    /// Claude Code logs a tool's result twice.
    fn call(&mut self, tool: &str, input: &Value) -> [Value; 2] {
        let id = format!("{:024x}", self.random.u64(..));
        let result = self.text(RESULT_BYTES);
        let message = json!({
            "model": "claude-sonnet-4-5",
            "id": format!("msg_{id}"),
            "role": "assistant",
            "content": [{"type": "tool_use", "id": id, "name": tool, "input": input}],
            "usage": {"input_tokens": 9, "cache_creation_input_tokens": 900, "cache_read_input_tokens": 40_000, "output_tokens": 90},
        });
        let block = json!({"tool_use_id": id, "type": "tool_result", "content": result});
        [
            json!({"message": message, "requestId": format!("req_{id}"), "type": "assistant"}),
            json!({"type": "user", "message": {"role": "user", "content": [block]}, "toolUseResult": {"stdout": result, "stderr": ""}}),
        ]
    }
}
