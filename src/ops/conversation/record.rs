//! A conversation's lines, what they come to, and the file that they are saved in.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde::Serialize;
use serde_json::{Value, json};

use super::saved::mark_as_own;
use crate::base::config::Home;
use crate::base::event::{Event, ROOT_SPAN, Secrets, SpanId, SpanKind, Speaker};
use crate::base::failure::Result;
use crate::model::Message;
use crate::runtime::log::{Header, Line, LogFile, Opening};
use crate::runtime::{LoadedPrompt, State};

pub struct Record {
    pub title: String,
    pub opening: Opening,
    pub lines: Vec<Line>,
    /// What the lines come to.
    pub messages: Vec<Message>,
    /// For each message, the model that was at work when it was added.
    authors: Vec<Option<String>>,
    /// The messages before this index were made under another prompt, or perhaps other tools.
    pub same_setup_from: usize,
    pub prompt: Option<LoadedPrompt>,
    /// The model and the skill's files, as of the last turn.
    pub model: Option<String>,
    pub skill_files: BTreeMap<String, String>,
    /// Set if the last turn ended well.
    pub last_result: Option<Value>,
    /// The span of the skill in the last turn.
    turn_span: Option<SpanId>,
    /// Set once a turn has run in this process.
    pub run_state: Option<Arc<Mutex<State>>>,
    pub saved: Option<Saved>,
    /// Set while a turn runs, unless a write has failed.
    writer: Option<Writer>,
}

pub struct Saved {
    pub path: PathBuf,
    /// A file of any other length has been continued elsewhere, or was torn.
    bytes: u64,
}

struct Writer {
    file: LogFile,
    secrets: Secrets,
}

impl Writer {
    fn write(&mut self, line: &Line) -> Result<()> {
        match line {
            // Events come with their secrets hidden.
            Line::Event(event) => self.file.append(event),
            other => self.file.append(&without_secrets(other, &self.secrets)),
        }
    }
}

fn without_secrets(value: &impl Serialize, secrets: &Secrets) -> Value {
    secrets.hide_in(&json!(value))
}

impl Record {
    pub fn new(title: &str, opening: Opening) -> Self {
        Self {
            title: title.to_owned(),
            opening,
            lines: Vec::new(),
            messages: Vec::new(),
            authors: Vec::new(),
            same_setup_from: 0,
            prompt: None,
            model: None,
            skill_files: BTreeMap::new(),
            last_result: None,
            turn_span: None,
            run_state: None,
            saved: None,
            writer: None,
        }
    }

    pub fn was_saved_in(&mut self, path: &Path, bytes: u64) {
        let path = path.to_owned();
        self.saved = Some(Saved { path, bytes });
    }

    pub fn is_all_of(&self, file: &Path) -> bool {
        let Some(saved) = self.saved.as_ref().filter(|saved| saved.path == file) else {
            return false;
        };
        self.writer.is_some()
            || file
                .metadata()
                .is_ok_and(|found| found.len() == saved.bytes)
    }

    /// The messages, without the state that this model did not make or would now refuse.
    pub fn messages_for(&self, model: &Option<String>) -> Vec<Message> {
        let mut messages = self.messages.clone();
        for (index, message) in messages.iter_mut().enumerate() {
            match message {
                Message::Assistant(turn) if self.authors[index] != *model => turn.native.clear(),
                Message::Assistant(turn) if index < self.same_setup_from => {
                    turn.forget_signed_thinking()
                }
                _ => {}
            }
        }
        messages
    }

    /// Takes in a line without saving it.
    pub fn push(&mut self, line: Line) {
        match &line {
            Line::Sent(sent) => {
                if self.messages.is_empty() && sent.text.is_some() {
                    self.opening.request.clone_from(&sent.text);
                }
                self.model.clone_from(&sent.model);
                self.skill_files.clone_from(&sent.skill_files);
                self.last_result = None;
                self.turn_span = None;
            }
            Line::Messages { from, messages } => {
                self.messages.truncate(*from);
                self.authors.truncate(*from);
                self.messages.extend_from_slice(messages);
                self.authors.resize(self.messages.len(), self.model.clone());
            }
            Line::Prompt(prompt) => self.prompt = Some(prompt.clone()),
            Line::Event(Event::Begin {
                span,
                kind: SpanKind::Skill,
                ..
            }) => {
                self.turn_span.get_or_insert(*span);
            }
            Line::Event(Event::End {
                span,
                result,
                error: None,
                ..
            }) if self.turn_span == Some(*span) => {
                self.last_result = Some(result.clone());
            }
            Line::Event(event) if self.join_to_last(event) => return,
            Line::Event(_) => {}
        }
        self.lines.push(line);
    }

    /// A model's words come a few at a time, and a line for each would take ten times the memory.
    fn join_to_last(&mut self, event: &Event) -> bool {
        let Event::Text {
            span,
            speaker: speaker @ (Speaker::Model | Speaker::Thinking),
            text,
        } = event
        else {
            return false;
        };
        match self.lines.last_mut() {
            Some(Line::Event(Event::Text {
                span: last_span,
                speaker: last_speaker,
                text: last_text,
            })) if last_span == span && last_speaker == speaker => {
                *last_text += text;
                true
            }
            _ => false,
        }
    }

    pub fn add_notice(&mut self, text: &str) {
        self.push(Line::Event(Event::Text {
            span: ROOT_SPAN,
            speaker: Speaker::Notice,
            text: text.into(),
        }));
    }

    /// Takes in a line, and saves it. After an error, nothing more of this turn is saved.
    pub fn add(&mut self, line: Line) -> Result<()> {
        let written = self
            .writer
            .as_mut()
            .map_or(Ok(()), |writer| writer.write(&line));
        if written.is_err() {
            self.writer = None;
            self.saved = None;
        }
        self.push(line);
        written
    }

    /// Goes on in its own file if that is as it was left, and otherwise in a new one.
    pub fn start_saving(&mut self, home: &Home, root: &Path, secrets: &Secrets) -> Result<()> {
        let secrets = secrets.clone();
        if let Some(saved) = self.saved.take() {
            if let Some(file) = LogFile::reopen(&saved.path, saved.bytes) {
                self.saved = Some(saved);
                self.writer = Some(Writer { file, secrets });
                return Ok(());
            }
            self.opening.is_branch = true;
        }
        let mut opening = self.opening.clone();
        opening.request = opening.request.map(|request| secrets.hide(&request));
        opening.args = secrets.hide_in(&opening.args);
        let file = LogFile::create(root, &Header::new(secrets.hide(&self.title), Some(opening)))?;
        mark_as_own(home, &file.path)?;
        let mut writer = Writer { file, secrets };
        for line in &self.lines {
            writer.write(line)?;
        }
        self.was_saved_in(&writer.file.path, writer.file.bytes());
        self.writer = Some(writer);
        Ok(())
    }

    pub fn stop_saving(&mut self) {
        if let Some(Writer { file, .. }) = self.writer.take() {
            self.was_saved_in(&file.path, file.bytes());
        }
    }
}
