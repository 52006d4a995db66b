//! The logs that the real agents wrote, cut, shuffled and garbled.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use super::logs::Source;
use super::{How, Millis, Redactor, Store, scan};
use crate::analysis::agents::Agent;
use crate::base::config::Home;
use crate::base::disk;
use crate::base::testing::runs;

const AGENTS: [Agent; 4] = [
    Agent::ClaudeCode,
    Agent::Codex,
    Agent::Gemini,
    Agent::Copilot,
];
const GARBAGE: [&[u8]; 7] = [
    b"\n",
    b"null\n",
    b"[1, 2\n",
    b"\xff\xfe\0\0\n",
    b"{\"type\":\"user\"}\n",
    b"{\"type\":\"assistant\",\"message\":{\"content\":7},\"timestamp\":\"never\"}\n",
    b"{\"type\":\"response_item\",\"payload\":{\"type\":\"message\",\"content\":\"\\ud83d\"}}\n",
];

/// How often each skill was used or failed to load, and how many turns there were.
#[derive(Debug, PartialEq)]
struct Counts {
    by_skill: BTreeMap<String, Vec<How>>,
    turns: usize,
}

struct Bench {
    folder: tempfile::TempDir,
    agent: Agent,
    store: Store,
}

impl Bench {
    fn new(agent: Agent) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(&folder.path().join("home"));
        Store::create(&home).unwrap();
        let store = Store::open(&home).unwrap().unwrap();
        store.db.execute_batch("PRAGMA synchronous = OFF").unwrap();
        Self {
            folder,
            agent,
            store,
        }
    }

    /// A copy lies in a folder of its own, as when a project is moved.
    fn write(&self, copy: usize, log: &Path, bytes: &[u8]) {
        let file = self.folder.path().join(copy.to_string()).join(log);
        fs::create_dir_all(disk::parent(&file)).unwrap();
        fs::write(file, bytes).unwrap();
    }

    fn counts(&self) -> Counts {
        let source = |copy: usize| Source {
            agent: self.agent,
            folder: self.folder.path().join(copy.to_string()),
        };
        let scanned = scan(&self.store, &[0, 1, 2].map(source), &Redactor::default()).unwrap();
        assert_eq!(scanned.problems, [""; 0]);
        let history = self.store.history(Millis::MIN, &HashMap::new()).unwrap();
        let mut by_skill = BTreeMap::<_, Vec<_>>::new();
        for load in history.uses.into_iter().filter(|load| load.skill != "idle") {
            by_skill.entry(load.skill).or_default().push(load.how);
        }
        Counts {
            by_skill,
            turns: history.turns.len(),
        }
    }
}

fn logs_of(agent: Agent) -> Vec<(PathBuf, Vec<u8>)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/agents/logs")
        .join(agent.name());
    let read = |file: PathBuf| (disk::relative(&folder, &file), fs::read(file).unwrap());
    disk::plain_files(&folder).map(read).collect()
}

fn true_counts(agent: Agent) -> Counts {
    let bench = Bench::new(agent);
    for (log, bytes) in logs_of(agent) {
        bench.write(0, &log, &bytes);
    }
    let counts = bench.counts();
    assert_eq!(counts.by_skill["notes"].len(), 4, "{agent:?}");
    counts
}

fn damaged(bytes: &[u8], random: &mut fastrand::Rng) -> Vec<u8> {
    let mut lines: Vec<_> = bytes
        .split_inclusive(|byte| *byte == b'\n')
        .map(<[u8]>::to_vec)
        .collect();
    for _ in 0..random.usize(..8) {
        // The first line says which conversation it is.
        let at = random.usize(1..lines.len());
        let other = random.usize(1..lines.len());
        match random.usize(..5) {
            0 => lines.swap(at, other),
            1 => lines.insert(at, lines[other].clone()),
            2 => lines.insert(at, GARBAGE[random.usize(..GARBAGE.len())].to_vec()),
            3 => random.shuffle(&mut lines[at.min(other)..at.max(other)]),
            _ => {
                let kept = random.usize(..=lines[at].len());
                lines[at].truncate(kept);
            }
        }
    }
    lines.concat()
}

#[test]
fn cut_reordered_and_garbage_lines_never_count_twice() {
    let mut random = fastrand::Rng::with_seed(21);
    for agent in AGENTS {
        let truth = true_counts(agent);
        for round in 0..runs(12) {
            let bench = Bench::new(agent);
            for copy in 0..3 {
                for (log, bytes) in logs_of(agent) {
                    bench.write(copy, &log, &damaged(&bytes, &mut random));
                }
                for (skill, uses) in bench.counts().by_skill {
                    let most = truth.by_skill[&skill].len();
                    assert!(
                        uses.len() <= most,
                        "{agent:?}, round {round}: {skill} {uses:?}"
                    );
                }
            }
        }
    }
}

#[test]
fn a_log_that_grows_in_any_pieces_counts_as_the_whole_does() {
    let mut random = fastrand::Rng::with_seed(22);
    for agent in AGENTS {
        let truth = true_counts(agent);
        for _ in 0..runs(2) {
            let bench = Bench::new(agent);
            let mut logs = logs_of(agent);
            random.shuffle(&mut logs);
            for (log, bytes) in logs {
                let mut length = 0;
                while length < bytes.len() {
                    length = bytes.len().min(length + random.usize(1..5000));
                    bench.write(0, &log, &bytes[..length]);
                    bench.counts();
                }
                bench.write(1, &log, &bytes);
            }
            assert_eq!(bench.counts(), truth, "{agent:?}");
        }
    }
}

#[test]
fn garbage_between_the_lines_changes_no_count() {
    for agent in AGENTS {
        let bench = Bench::new(agent);
        for (log, bytes) in logs_of(agent) {
            let lines = bytes.split_inclusive(|byte| *byte == b'\n');
            let mixed = lines
                .zip(GARBAGE.iter().cycle())
                .flat_map(|(line, junk)| [line, junk]);
            bench.write(0, &log, &mixed.collect::<Vec<_>>().concat());
        }
        assert_eq!(bench.counts(), true_counts(agent), "{agent:?}");
        assert!(bench.store.coverage().unwrap()[0].skipped > 0);
    }
}
