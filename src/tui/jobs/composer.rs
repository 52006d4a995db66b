//! The box in which the user writes to a job, and the keys that go to it.

use std::path::Path;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::JobState;
use crate::base::config::expand_home;
use crate::base::disk;
use crate::tui::actions::Action;
use crate::tui::app::{App, Effect};
use crate::tui::layers::{Hint, Picker};
use crate::tui::widgets::TextBox;

/// The most files that a completion offers.
const MAX_COMPLETIONS: usize = 2000;

#[derive(Default)]
pub struct Composer {
    pub text: TextBox,
    /// The user has left it, to read the transcript with the usual keys.
    pub is_left: bool,
    /// Set while an earlier message is shown.
    recall: Option<Recall>,
}

struct Recall {
    index: usize,
    /// What was being written.
    draft: String,
}

impl Composer {
    pub fn set(&mut self, text: &str) {
        self.text = TextBox::new(text);
        self.recall = None;
    }

    /// Empties it, and adds its text to the history.
    pub fn take(&mut self, history: &mut Vec<String>) -> String {
        let text = self.text.text();
        self.set("");
        add_to_history(history, text.clone());
        text
    }

    /// Whether it shows an earlier message, unchanged.
    fn is_recalling(&self, history: &[String]) -> bool {
        self.recall
            .as_ref()
            .is_some_and(|it| history.get(it.index) == Some(&self.text.text()))
    }

    /// Shows an older or a newer message, and after the newest the draft again.
    fn recall(&mut self, history: &[String], step: isize) {
        let now = self.recall.as_ref().map_or(history.len(), |it| it.index);
        let Some(index) = now
            .checked_add_signed(step)
            .filter(|it| *it <= history.len())
        else {
            return;
        };
        let draft = self
            .recall
            .take()
            .map_or_else(|| self.text.text(), |it| it.draft);
        self.set(history.get(index).unwrap_or(&draft));
        if index < history.len() {
            self.recall = Some(Recall { index, draft });
        }
    }
}

pub(super) fn add_to_history(history: &mut Vec<String>, text: String) {
    if !text.trim().is_empty() && history.last() != Some(&text) {
        history.push(text);
    }
}

impl JobState {
    /// Whether there is anyone to write to.
    pub fn takes_messages(&self) -> bool {
        self.questions.count() > 0 || self.chat.as_ref().is_some_and(|chat| chat.takes_replies)
    }

    pub fn composer_hints(&self) -> Vec<Hint> {
        let question = self.questions.current();
        let mut hints = Vec::new();
        if question.is_some() {
            hints.push(Hint::new("enter", "answer"));
        } else if !self.is_running() {
            hints.push(Hint::new("enter", "send"));
        }
        match question {
            Some(question) if question.takes_several => {
                hints.extend([Hint::new("space", "tick"), Hint::new("↑↓", "move")]);
            }
            Some(question) if !question.choices.is_empty() => hints.push(Hint::new("↑↓", "choose")),
            _ => {}
        }
        if self.is_running() {
            hints.push(Hint::new("ctrl-c", "stop"));
        }
        let leaving = if self.composer.text.is_empty() {
            "other keys"
        } else {
            "clear"
        };
        hints.extend([
            Hint::new("ctrl-j", "new line"),
            Hint::new("@ tab", "file"),
            Hint::new("ctrl-g", "editor"),
            Hint::new("pgup", "scroll"),
            Hint::new("esc", leaving),
            Hint::new("ctrl-p", "commands"),
        ]);
        hints
    }
}

impl App {
    /// Whether typed keys go to the foreground job's composer.
    pub fn is_composing(&self) -> bool {
        let job = self.shared.jobs.foreground();
        self.transcript_has_focus() && job.takes_messages() && !job.composer.is_left
    }

    pub fn composer_mut(&mut self) -> &mut Composer {
        &mut self.shared.jobs.foreground_mut().composer
    }

    /// Returns whether the composer took the key. `action` is what the key does elsewhere.
    pub fn type_in_composer(&mut self, key: KeyEvent, action: Option<Action>) -> bool {
        let (job, history) = self.shared.jobs.foreground_and_history();
        let is_running = job.is_running();
        let composer = &mut job.composer;
        let is_control = key.modifiers.contains(KeyModifiers::CONTROL);
        let is_empty = composer.text.is_empty();
        match key.code {
            KeyCode::Esc if is_empty => composer.is_left = true,
            KeyCode::Esc => drop(composer.take(history)),
            KeyCode::Char('c') if is_control && (is_empty || is_running) => return false,
            KeyCode::Char('c') if is_control => drop(composer.take(history)),
            KeyCode::Char('j') if is_control => composer.text.paste("\n"),
            KeyCode::Char('g') if is_control => self.effect = Some(Effect::EditMessage),
            KeyCode::Char('p' | 'q' | 'l' | 'f' | 's') if is_control && action.is_some() => {
                return false;
            }
            KeyCode::Char(' ') if is_empty && job.questions.tick() => {}
            KeyCode::Enter if !key.modifiers.is_empty() => composer.text.paste("\n"),
            KeyCode::Enter if composer.text.word_before_cursor().ends_with('\\') => {
                composer.text.replace_before_cursor(1, "\n");
            }
            KeyCode::Enter => self.submit_message(),
            KeyCode::Up | KeyCode::Down => {
                let step = if key.code == KeyCode::Up { -1 } else { 1 };
                if is_empty && job.questions.choose(step) {
                    return true;
                }
                if composer.is_recalling(history) || !composer.text.move_vertically(key) {
                    composer.recall(history, step);
                }
            }
            KeyCode::Tab if composer.text.word_before_cursor().starts_with('@') => {
                self.complete_file_name()
            }
            KeyCode::Tab
            | KeyCode::BackTab
            | KeyCode::PageUp
            | KeyCode::PageDown
            | KeyCode::F(_) => return false,
            _ => composer.text.key(key),
        }
        true
    }

    fn submit_message(&mut self) {
        let (job, history) = self.shared.jobs.foreground_and_history();
        if job.questions.count() == 0 {
            return self.send_message();
        }
        let typed = job.composer.text.text();
        let scratch = job
            .chat
            .as_ref()
            .and_then(|chat| chat.conversation.scratch());
        if let Some(scratch) = scratch
            && let Err(failure) = scratch.attach(self.shared.analysis.snapshot.root(), &typed)
        {
            return self.warn(failure);
        }
        if job.questions.answer(&typed) {
            job.composer.take(history);
            job.transcript.follow_end();
        } else {
            self.say("That is none of the choices.");
        }
    }

    /// Completes the `@path` before the cursor, or lists the files that it could mean.
    fn complete_file_name(&mut self) {
        let word = self.composer_mut().text.word_before_cursor();
        let typed = word.trim_start_matches(['@', '"']);
        let mut paths = entries_starting_with(self.snapshot().root(), typed);
        if paths.is_empty() || typed.is_empty() {
            let lower = typed.to_lowercase();
            let files = self
                .snapshot()
                .files_within(Path::new(""))
                .map(|it| disk::slashed(it));
            paths = files
                .filter(|it| it.to_lowercase().contains(&lower))
                .take(MAX_COMPLETIONS)
                .collect();
        }
        let typed_length = word.chars().count();
        let insert = move |app: &mut App, path: &str| {
            let mention = match path {
                _ if path.contains(char::is_whitespace) => format!("@\"{path}\" "),
                _ if path.ends_with('/') => format!("@{path}"),
                _ => format!("@{path} "),
            };
            app.composer_mut()
                .text
                .replace_before_cursor(typed_length, &mention);
        };
        match &paths[..] {
            [] => self.say("No file has such a name."),
            [only] => insert(self, only),
            _ => {
                let mut picker = Picker::new("Attach");
                for path in paths {
                    picker.add(path.clone(), "", move |app| insert(app, &path));
                }
                self.push(picker);
            }
        }
    }
}

/// As a shell completes a path. A folder ends in `/`.
fn entries_starting_with(root: &Path, typed: &str) -> Vec<String> {
    let (folder, start) = typed.split_at(
        typed
            .rfind(std::path::is_separator)
            .map_or(0, |slash| slash + 1),
    );
    let entries = std::fs::read_dir(root.join(expand_home(Path::new(folder))));
    let mut paths = Vec::new();
    for entry in entries.into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.starts_with(start) {
            let end = if entry.path().is_dir() { "/" } else { "" };
            paths.push(format!("{folder}{name}{end}"));
        }
    }
    paths.sort();
    paths.truncate(MAX_COMPLETIONS);
    paths
}
