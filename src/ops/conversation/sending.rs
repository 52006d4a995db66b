//! One turn of a conversation.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serde_json::Value;

use super::{Conversation, Folder, Stage};
use crate::analysis::profile::tools::Selector;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::{self, MAX_FILE, Skill};
use crate::base::config::Trust;
use crate::base::disk;
use crate::base::event::{Events, Speaker};
use crate::base::failure::{Kind, Result};
use crate::base::sync::lock;
use crate::base::text::{excerpt, short_hash};
use crate::eval::{affected, plain_agent, trial};
use crate::model::Message;
use crate::ops::run::{self, Request};
use crate::runtime::log::{Line, Sent};
use crate::runtime::{FolderKind, Input, Job, Keeper, LoadedPrompt, RunEnv, State, awaits_answer};

/// The most files of a skill that are watched for changes between turns.
const MAX_WATCHED_FILES: usize = 500;

/// Saves what one turn adds to its conversation.
struct TurnKeeper {
    conversation: Conversation,
    prompt: Arc<Mutex<Option<LoadedPrompt>>>,
    /// For saying that saving failed. It must not lead back here.
    notices: Events,
}

impl TurnKeeper {
    fn add(&self, line: Line) {
        let added = self.conversation.record().add(line);
        if let Err(failure) = added {
            let notice = format!("the rest of this run is not saved: {failure}");
            self.notices.say(Speaker::Notice, &notice);
        }
    }
}

impl Keeper for TurnKeeper {
    fn keep(&self, messages: &[Message]) {
        let prompt = lock(&self.prompt).clone();
        let is_new = prompt != self.conversation.record().prompt;
        if is_new && let Some(prompt) = prompt {
            self.add(Line::Prompt(prompt));
        }
        let from = {
            let record = self.conversation.record();
            let pairs = record.messages.iter().zip(messages);
            pairs
                .take_while(|(kept, new)| is_same_message(kept, new))
                .count()
        };
        self.add(Line::Messages {
            from,
            messages: messages[from..].to_vec(),
        });
        if awaits_answer(messages)
            && let Some(scratch) = self.conversation.scratch()
        {
            scratch.remember(messages.len());
        }
    }

    fn state(&self) -> Arc<Mutex<State>> {
        self.conversation
            .record()
            .run_state
            .get_or_insert_default()
            .clone()
    }
}

/// What a request leaves out of a provider's own state stays in the conversation.
fn is_same_message(kept: &Message, new: &Message) -> bool {
    match (kept, new) {
        (Message::Assistant(kept), Message::Assistant(new)) => {
            kept.text == new.text && kept.calls == new.calls
        }
        _ => kept == new,
    }
}

/// Closes the conversation's file, however the turn ends.
struct Saving<'a>(&'a Conversation);

impl Drop for Saving<'_> {
    fn drop(&mut self) {
        self.0.record().stop_saving();
    }
}

impl Conversation {
    /// Runs a turn under `skill`, and gives its result. `text` is the first request, a reply, or the
    /// answer to an open question. With none, a turn that was cut short goes on.
    pub async fn send(
        &self,
        job: &Job,
        snapshot: &Snapshot,
        skill: Arc<Skill>,
        trust: Trust,
        text: Option<String>,
    ) -> Result<Value> {
        if text.is_none() && self.stage() == Stage::Answered {
            return Err(Kind::Usage
                .because("that conversation waits for your next message; give it with --prompt"));
        }
        let mut sent = Sent {
            text,
            model: job.model("").ok().map(|model| model.name().to_owned()),
            ..Sent::default()
        };
        if skill.kind() == skill::Kind::Markdown && !self.opening().is_without_skill {
            sent.skill_files = hashes_of_files(snapshot, &skill);
        }
        let mut request = Request::new(skill, self.input_for(&sent));
        request.trust = trust;
        let mut run_env = self.prepare_folder(snapshot, &mut request, &mut sent)?;
        let notices = self.notices_about(&sent);

        let _saving = self.start_saving(&request.input, &job.events);
        let keeper = Arc::new(TurnKeeper {
            conversation: self.clone(),
            prompt: request.input.opening_prompt.clone(),
            notices: job.events.clone(),
        });
        keeper.add(Line::Sent(sent));
        request.input.keeper = Some(keeper.clone());
        let mut job = job.clone();
        job.events = job
            .events
            .with_listener(move |event| keeper.add(Line::Event(event.clone())));
        for notice in notices {
            job.events.say(Speaker::Notice, &notice);
        }
        if self.opening().is_without_skill {
            leave_skill_out(&mut job, &mut run_env, &mut request);
        }
        run::run_in(&job, run_env, request).await
    }

    fn start_saving(&self, input: &Input, events: &Events) -> Saving<'_> {
        let mut record = self.record();
        record.opening.request.clone_from(&input.request);
        let started = record.start_saving(&self.home, &self.root, events.secrets());
        drop(record);
        if let Err(failure) = started {
            events.say(
                Speaker::Notice,
                &format!("this run is not saved: {failure}"),
            );
        }
        Saving(self)
    }

    fn input_for(&self, sent: &Sent) -> Input {
        let mut record = self.record();
        let mut input = Input {
            args: record.opening.args.clone(),
            request: record.opening.request.clone(),
            opening_prompt: Arc::new(Mutex::new(record.prompt.clone())),
            ..Input::default()
        };
        if !record.messages.is_empty() {
            input.reply.clone_from(&sent.text);
        } else if sent.text.is_some() {
            input.request.clone_from(&sent.text);
        }
        // Another process may have offered other tools, and a branch has another folder.
        if record.run_state.is_none() || record.skill_files != sent.skill_files {
            record.same_setup_from = record.messages.len();
        }
        input.history = Some(Arc::new(Mutex::new(record.messages_for(&sent.model))));
        input
    }

    /// Makes a scratch folder ready, with the files that the message attaches.
    fn prepare_folder(
        &self,
        snapshot: &Snapshot,
        request: &mut Request,
        sent: &mut Sent,
    ) -> Result<RunEnv> {
        if let Folder::Chosen(folder) = self.folder() {
            request.cwd = Some(folder);
        }
        let mut run_env = request.run_env(snapshot)?;
        if let Some(scratch) = self.scratch() {
            run_env.cwd = scratch.create()?;
            run_env.folder_kind = FolderKind::Scratch;
            let messages_before = self.record().messages.len();
            scratch.remember(messages_before);
            let message = match messages_before {
                0 => request.input.request.as_deref(),
                _ => request.input.reply.as_deref(),
            };
            sent.attached = scratch.attach(&self.root, message.unwrap_or_default())?;
            request.input.attachment.text = trial::paragraph_naming(&sent.attached);
        }
        Ok(run_env)
    }

    /// What differs from the turn before.
    fn notices_about(&self, sent: &Sent) -> Vec<String> {
        let record = self.record();
        let mut notices = Vec::new();
        let changed = trial::changed_between(&record.skill_files, &sent.skill_files);
        if !record.skill_files.is_empty() && !changed.is_empty() {
            notices.push(format!(
                "the skill changed here: {}",
                excerpt(&changed.join(", "), 200)
            ));
        }
        if let (Some(old), Some(new)) = (&record.model, &sent.model)
            && old != new
        {
            notices.push(format!("the model changed here, from {old} to {new}"));
        }
        if !sent.attached.is_empty() {
            notices.push(format!("attached {}", sent.attached.join(", ")));
        }
        notices
    }
}

/// Of the skill's own files, and of the skills that it inherits from or calls.
fn hashes_of_files(snapshot: &Snapshot, skill: &Arc<Skill>) -> BTreeMap<String, String> {
    let used = affected::dependencies(snapshot, skill);
    let mut paths: Vec<_> = used.iter().map(|it| it.path.to_path_buf()).collect();
    paths.extend(trial::own_files(snapshot, skill));
    let mut hashes = BTreeMap::new();
    for path in paths.iter().take(MAX_WATCHED_FILES) {
        if let Ok(bytes) = disk::read_limited(&snapshot.root().join(path), MAX_FILE) {
            hashes.insert(disk::slashed(path), short_hash(&bytes));
        }
    }
    hashes
}

/// As in a comparison, the agent can neither load the skill nor read its files.
fn leave_skill_out(job: &mut Job, run_env: &mut RunEnv, request: &mut Request) {
    job.denied.push(Selector::parse(plain_agent::SKILL_LOAD));
    run_env.snapshot = Snapshot::empty(&run_env.cwd);
    request.skill = plain_agent::skill(None);
    request.input.args = plain_agent::args(&[], None);
}
