//! Where the agents keep their logs, and reading one.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::event::{Event, Key, Millis, Sink, key_of};
use super::readers::{self, ReadLine, opencode};
use crate::analysis::agents::Agent;
use crate::base::config::Environment;
use crate::base::disk;

const BUFFER_BYTES: usize = 256 << 10;
const BYTE_ORDER_MARK: &str = "\u{feff}";
/// How much of a log must be as it was, for the rest of it to be taken as read.
const FINGERPRINT_BYTES: u64 = 512;

/// A folder of one agent's logs.
#[derive(Clone)]
pub struct Source {
    pub agent: Agent,
    pub folder: PathBuf,
}

pub fn sources(environment: Environment) -> Vec<Source> {
    let home = |variable, default| match environment.variable(variable) {
        Some(folder) => Some(PathBuf::from(folder)),
        None => Some(environment.home()?.join(default)),
    };
    let places = [
        (
            Agent::ClaudeCode,
            home("CLAUDE_CONFIG_DIR", ".claude"),
            "projects",
        ),
        (Agent::Codex, home("CODEX_HOME", ".codex"), "sessions"),
        (
            Agent::Codex,
            home("CODEX_HOME", ".codex"),
            "archived_sessions",
        ),
        (
            Agent::Opencode,
            home("XDG_DATA_HOME", ".local/share"),
            "opencode",
        ),
        (Agent::Gemini, home("GEMINI_CLI_HOME", ""), ".gemini/tmp"),
        (
            Agent::Copilot,
            home("COPILOT_HOME", ".copilot"),
            "session-state",
        ),
    ];
    let mut sources = Vec::new();
    for (agent, home, folder) in places {
        sources.extend(home.map(|home| Source {
            agent,
            folder: home.join(folder),
        }));
    }
    sources
}

/// Whether a change to this file may be a change to a log.
pub fn is_log_name(path: &Path) -> bool {
    let name = disk::file_name(path);
    [".jsonl", ".json", ".zst", ".db", ".db-wal"]
        .iter()
        .any(|end| name.ends_with(end))
}

/// A file, or one session of a database.
pub struct Log {
    pub agent: Agent,
    pub path: PathBuf,
    session: Option<opencode::Session>,
    /// These two change when the log does.
    pub size: i64,
    pub modified: Millis,
}

impl Source {
    /// What cannot be listed is added to `problems`.
    pub fn logs(&self, problems: &mut Vec<String>) -> Vec<Log> {
        let mut logs = Vec::new();
        if !self.folder.exists() {
            return logs;
        }
        for entry in WalkDir::new(&self.folder)
            .follow_links(true)
            .max_depth(self.depth())
        {
            let found = entry.map_err(|error| error.to_string()).and_then(|entry| {
                if !entry.file_type().is_file() || !self.holds(entry.path()) {
                    return Ok(Vec::new());
                }
                let path = entry.path();
                Log::all_in(self.agent, path).map_err(|why| format!("{}: {why}", path.display()))
            });
            match found {
                Ok(found) => logs.extend(found),
                Err(problem) => problems.push(problem),
            }
        }
        let oldest_form = self.folder.join("storage/session");
        if self.agent == Agent::Opencode && logs.is_empty() && oldest_form.is_dir() {
            let shown = oldest_form.display();
            problems.push(format!(
                "{shown}: this format is not understood; a newer OpenCode converts it"
            ));
        }
        logs
    }

    /// How far below the folder a log may lie. Deeper down, agents keep copies of the user's files.
    pub fn depth(&self) -> usize {
        match self.agent {
            Agent::Opencode => 1,
            Agent::Copilot => 2,
            Agent::Gemini | Agent::Codex => 4,
            _ => 7,
        }
    }

    fn holds(&self, path: &Path) -> bool {
        let name = disk::file_name(path);
        let inside = path.strip_prefix(&self.folder).unwrap_or(path);
        match self.agent {
            Agent::Opencode => name.starts_with("opencode") && name.ends_with(".db"),
            Agent::Codex => name.ends_with(".jsonl") || name.ends_with(".jsonl.zst"),
            Agent::Gemini => {
                inside.iter().nth(1).is_some_and(|folder| folder == "chats")
                    && (name.ends_with(".jsonl") || name.ends_with(".json"))
            }
            Agent::Copilot => {
                name == "events.jsonl" || (inside == Path::new(&*name) && name.ends_with(".jsonl"))
            }
            // A workflow's journal lies among its agents' transcripts.
            _ => {
                name.ends_with(".jsonl") && !name.contains(".orphaned-") && name != "journal.jsonl"
            }
        }
    }
}

impl Log {
    pub fn all_in(agent: Agent, path: &Path) -> io::Result<Vec<Self>> {
        let log = |session, size, modified| Self {
            agent,
            path: path.to_owned(),
            session,
            size,
            modified,
        };
        if agent != Agent::Opencode {
            let metadata = fs::metadata(path)?;
            let modified = jiff::Timestamp::try_from(metadata.modified()?).unwrap_or_default();
            return Ok(vec![log(
                None,
                metadata.len() as i64,
                modified.as_millisecond(),
            )]);
        }
        let sessions = opencode::open(path).and_then(|db| opencode::sessions(&db));
        let sessions = sessions
            .map_err(|why| io::Error::other(format!("this format is not understood ({why})")))?;
        Ok(sessions
            .iter()
            .map(|it| log(Some(it.clone()), it.rows, it.updated))
            .collect())
    }

    pub fn key(&self) -> Key {
        let session = self.session.as_ref().map_or("", |session| &session.id);
        key_of(&[&self.path.to_string_lossy(), session])
    }

    /// Of the bytes before `position`. `None` for a log that must be read from its start.
    pub fn fingerprint(&self, position: u64) -> Option<Key> {
        if self.line_reader().is_none() || self.is_compressed() {
            return None;
        }
        let start = position.saturating_sub(FINGERPRINT_BYTES);
        let mut bytes = vec![0; (position - start) as usize];
        let mut file = File::open(&self.path).ok()?;
        file.seek(SeekFrom::Start(start)).ok()?;
        file.read_exact(&mut bytes).ok()?;
        Some(key_of(&[&String::from_utf8_lossy(&bytes)]))
    }

    /// Reading begins at `position` if the format allows, and otherwise earlier.
    pub fn read(&self, position: u64, sink: &mut dyn Sink) -> io::Result<()> {
        if let Some(session) = &self.session {
            let read = opencode::open(&self.path).and_then(|db| opencode::read(&db, session, sink));
            return read.map_err(io::Error::other);
        }
        let mut file = File::open(&self.path)?;
        match self.line_reader() {
            None => self.read_gemini(file, sink),
            Some(read_line) if self.is_compressed() => {
                read_lines(zstd::Decoder::new(file)?, 0, read_line, sink)
            }
            Some(read_line) => {
                file.seek(SeekFrom::Start(position))?;
                read_lines(file, position, read_line, sink)
            }
        }
    }

    fn read_gemini(&self, file: File, sink: &mut dyn Sink) -> io::Result<()> {
        let chats = self
            .path
            .ancestors()
            .find(|folder| folder.ends_with("chats"));
        if let Some(Ok(root)) =
            chats.map(|it| fs::read_to_string(it.with_file_name(".project_root")))
        {
            sink.take(Event::Folder(root.trim()));
        }
        if self.path.extension().is_some_and(|it| it == "json") {
            readers::gemini::read_document(&fs::read(&self.path)?, sink);
            return Ok(());
        }
        readers::gemini::read_lines(BufReader::new(file), sink)
    }

    fn is_compressed(&self) -> bool {
        self.path.extension().is_some_and(|it| it == "zst")
    }

    fn line_reader(&self) -> Option<ReadLine> {
        match self.agent {
            Agent::ClaudeCode => Some(readers::claude_code::read_line),
            Agent::Codex => Some(readers::codex::read_line),
            Agent::Copilot => Some(readers::copilot::read_line),
            _ => None,
        }
    }
}

fn read_lines(
    file: impl Read,
    mut position: u64,
    read_line: ReadLine,
    sink: &mut dyn Sink,
) -> io::Result<()> {
    let mut file = BufReader::with_capacity(BUFFER_BYTES, file);
    let mut bytes = Vec::new();
    while file.read_until(b'\n', &mut bytes)? > 0 {
        let line =
            str::from_utf8(&bytes).map(|line| line.trim_start_matches(BYTE_ORDER_MARK).trim());
        if line != Ok("") {
            if !sink.begin_record(position) {
                break;
            }
            let is_read = line.is_ok_and(|line| read_line(line, sink).is_some());
            // A last line with no end is still being written.
            if !is_read && bytes.ends_with(b"\n") {
                sink.skip_record();
            }
        }
        position += bytes.len() as u64;
        bytes.clear();
    }
    Ok(())
}
