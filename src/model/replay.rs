//! A model that plays back the turns that it has, and records the rest from a live one. It serves
//! both committed recordings and the journals from which a run is resumed.
//!
//! A conversation is found by its opening. What tools then return is not compared, since it may
//! hold the time of day. Only when one of the run's [`Inputs`] has changed is the conversation in
//! doubt, and it then plays for just as long as the model is sent what it was sent before.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use futures::FutureExt;
use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};
use tracing::debug;

use super::renaming::{Renaming, earlier_forms};
use super::{Conversation, Message, Model, Request, Stop, Turn};
use crate::base::config;
use crate::base::event::{Events, Speaker, Usage};
use crate::base::failure::{Failure, Kind, Result};
use crate::base::sync::lock;
use crate::base::text::{excerpt, map_strings, short_hash};

/// By a name for people, a hash of each thing that may have shaped a run: a file, or the request.
pub type Inputs = BTreeMap<String, String>;

/// Gives the present inputs of a run that had these conversations.
pub type InputsOf = Arc<dyn Fn(&[RecordedConversation]) -> Inputs + Send + Sync>;

/// The content of a recording's or a journal's file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Recording {
    #[serde(default, skip_serializing_if = "Inputs::is_empty")]
    pub inputs: Inputs,
    pub conversations: Vec<RecordedConversation>,
    /// The renames since it was made, the oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub renamings: Vec<Renaming>,
}

impl Recording {
    pub fn of(conversations: Vec<RecordedConversation>) -> Self {
        Self {
            conversations,
            ..Self::default()
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecordedConversation {
    /// A hash of [`ReplayOptions::context`] and [`Request::identity`].
    pub key: String,
    /// The start of that identity, for a person who reads the file.
    pub about: String,
    pub model: String,
    pub turns: Vec<Turn>,
    /// An input has changed since it was made.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_in_doubt: bool,
}

impl RecordedConversation {
    /// Signed or encrypted reasoning is of use only to the model that made it, and another may
    /// refuse it.
    fn hand_over_to(&mut self, model: &str) {
        if self.model == model {
            return;
        }
        self.model = model.to_owned();
        for turn in &mut self.turns {
            turn.native.clear();
        }
    }
}

/// A mark such as `{{work}}`, which stands in a recording for a folder of this machine.
pub struct Placeholder {
    pub mark: &'static str,
    pub path: String,
}

#[derive(Default)]
pub struct ReplayOptions {
    /// Answers what is not recorded. With `None`, such a request fails.
    pub live: Option<Result<Arc<dyn Model>>>,
    /// Answers for [`ReplayModel::for_helpers`], in place of `live`.
    pub live_helper: Option<Result<Arc<dyn Model>>>,
    pub recorded: Vec<RecordedConversation>,
    /// The renames since `recorded` was made.
    pub renamings: Vec<Renaming>,
    /// Goes into every key, so that a change in it makes all recordings stale.
    pub context: String,
    /// What `context` would have been in a recording that has no `inputs`.
    pub context_without_inputs: Option<String>,
    /// With it, each turn notes what was sent, and the journal its inputs.
    pub inputs_of: Option<InputsOf>,
    /// The deepest folder first.
    pub placeholders: Vec<Placeholder>,
    /// Is left out of every key, so that recordings match although this text of the request has
    /// changed. The caller must then make sure that they belong to the same work.
    pub ignored_text: String,
    /// A file that is rewritten after every live call.
    pub journal: Option<PathBuf>,
}

/// What has happened so far.
#[derive(Clone, Default)]
pub struct ReplaySummary {
    /// The conversations that were begun, with their replayed and their live turns.
    pub conversations: Vec<RecordedConversation>,
    pub live_calls: usize,
    /// Of all turns but the helpers', replayed or not.
    pub usage: Usage,
    /// How many those are.
    pub turns: usize,
    /// What the replayed turns took when they were made, where that is known.
    pub replayed_ms: u64,
    /// Set only when the run has ended.
    pub inputs: Inputs,
    /// Why a turn could not be had. A skill may have caught the error, and its run still proves
    /// nothing.
    pub model_failure: Option<Failure>,
}

/// Clones share their state.
#[derive(Clone)]
pub struct ReplayModel {
    shared: Arc<Shared>,
    role: Role,
    name: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Worker,
    /// A grader or a simulated user, whose calls are no cost of the run itself.
    Helper,
}

struct Shared {
    options: ReplayOptions,
    state: Mutex<State>,
}

struct State {
    /// The recorded conversations that no request has matched yet.
    unclaimed: Vec<RecordedConversation>,
    summary: ReplaySummary,
}

/// How far one conversation has been replayed.
struct Cursor {
    /// Its place among the summary's conversations.
    index: usize,
    played: usize,
    remaining: VecDeque<Turn>,
}

impl ReplayModel {
    pub fn new(mut options: ReplayOptions) -> Self {
        let name = match (&options.live, options.recorded.first()) {
            (Some(Ok(live)), _) => live.name().to_owned(),
            (_, Some(recorded)) => recorded.model.clone(),
            _ => "none".to_owned(),
        };
        let state = Mutex::new(State {
            unclaimed: std::mem::take(&mut options.recorded),
            summary: ReplaySummary::default(),
        });
        Self {
            shared: Arc::new(Shared { options, state }),
            role: Role::Worker,
            name,
        }
    }

    /// The same recording, for the models that grade the run or play its user.
    pub fn for_helpers(&self) -> Self {
        let mut helper = self.clone();
        helper.role = Role::Helper;
        if let Some(Ok(live)) = helper.live() {
            helper.name = live.name().to_owned();
        }
        helper
    }

    fn live(&self) -> Option<Result<Arc<dyn Model>>> {
        let options = &self.shared.options;
        match self.role {
            Role::Helper if options.live_helper.is_some() => options.live_helper.clone(),
            _ => options.live.clone(),
        }
    }

    /// Drops the conversations after the first `kept`, so that they are asked for again next time.
    pub fn forget_after(&self, kept: usize) {
        let mut state = lock(&self.shared.state);
        for conversation in state.summary.conversations.iter_mut().skip(kept) {
            conversation.turns.clear();
        }
        // At worst, a resumed run replays them once more.
        let _ = self.write_journal(&state);
    }

    pub fn summary(&self) -> ReplaySummary {
        lock(&self.shared.state).summary.clone()
    }

    /// The text with placeholders for this machine's folders, so that it reads the same anywhere.
    pub fn portable(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for placeholder in &self.shared.options.placeholders {
            text = text.replace(&placeholder.path, placeholder.mark);
        }
        text
    }

    /// The reverse of [`Self::portable`].
    fn local(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for placeholder in &self.shared.options.placeholders {
            text = text.replace(placeholder.mark, &placeholder.path);
        }
        text
    }

    /// Claims the first recorded conversation that matches the request, or begins a new one.
    fn open(&self, request: &Request, events: &Events) -> Cursor {
        let options = &self.shared.options;
        let identity = request.identity.replacen(&options.ignored_text, "", 1);
        let identity = events.secrets().hide(&self.portable(&identity));
        let key = key_of(&options.context, &identity);
        let mut keys = HashSet::new();
        let identities = earlier_forms(&options.renamings, &identity);
        let contexts = options
            .context_without_inputs
            .iter()
            .chain([&options.context]);
        for context in contexts.flat_map(|it| earlier_forms(&options.renamings, it)) {
            keys.extend(identities.iter().map(|identity| key_of(&context, identity)));
        }

        let mut state = lock(&self.shared.state);
        let mut unclaimed = state.unclaimed.iter();
        let found = unclaimed.position(|recorded| keys.contains(&recorded.key));
        let index = state.summary.conversations.len();
        debug!(
            conversation = index,
            is_recorded = found.is_some(),
            "replay opened"
        );
        let conversation = match found {
            // Under its present key, so that it needs no renamings when it is written again.
            Some(position) => RecordedConversation {
                key,
                ..state.unclaimed.remove(position)
            },
            None => RecordedConversation {
                key,
                about: excerpt(&identity, 80),
                model: self.name.clone(),
                turns: Vec::new(),
                is_in_doubt: false,
            },
        };
        // The stored conversation keeps its model's name until a live turn is added.
        let mut replayed = conversation.clone();
        replayed.hand_over_to(&self.name);
        state.summary.conversations.push(conversation);
        Cursor {
            index,
            played: 0,
            remaining: replayed.turns.into(),
        }
    }

    /// What the request adds to its conversation, as it would read on any machine.
    fn newly_sent(&self, request: &Request, events: &Events) -> String {
        let is_answer = |message: &Message| matches!(message, Message::Assistant(_));
        let last_answer = request.messages.iter().rposition(is_answer);
        let mut text = String::new();
        if last_answer.is_none() {
            text += &request.system;
        }
        for message in &request.messages[last_answer.map_or(0, |at| at + 1)..] {
            match message {
                Message::User(words) => text += words,
                Message::UserWithImages {
                    text: words,
                    images,
                } => {
                    text += words;
                    text.extend(images.iter().map(|image| &*image.data));
                }
                Message::Results(results) => text.extend(results.iter().map(|it| &*it.text)),
                Message::Assistant(_) => {}
            }
        }
        events
            .secrets()
            .hide(&self.portable(&text))
            .replace("\r\n", "\n")
    }

    /// The next recorded turn, if it answers what is sent now. If not, the rest is dropped.
    fn next_recorded(&self, cursor: &mut Cursor, sent: Option<&str>) -> Option<Turn> {
        let turn = cursor.remaining.pop_front()?;
        let mut state = lock(&self.shared.state);
        let conversation = &mut state.summary.conversations[cursor.index];
        if let Some(sent) = sent {
            let is_as_before = || {
                let forms = earlier_forms(&self.shared.options.renamings, sent);
                forms.iter().any(|form| Some(hash_of(form)) == turn.sent)
            };
            if conversation.is_in_doubt && !is_as_before() {
                conversation.turns.truncate(cursor.played);
                conversation.is_in_doubt = false;
                cursor.remaining.clear();
                return None;
            }
            // Otherwise it is kept, so that noise in a tool's output does not rewrite the file.
            if conversation.is_in_doubt || turn.sent.is_none() {
                conversation.turns[cursor.played].sent = Some(hash_of(sent));
            }
        }
        cursor.played += 1;
        Some(turn)
    }

    /// Adds a live turn to a conversation, and rewrites the journal.
    fn record(&self, index: usize, turn: &Turn, events: &Events) -> Result<()> {
        let stored = map_text(turn, &|text| events.secrets().hide(&self.portable(text)));
        let mut state = lock(&self.shared.state);
        let conversation = &mut state.summary.conversations[index];
        conversation.hand_over_to(&self.name);
        conversation.turns.push(stored);
        state.summary.live_calls += 1;
        self.write_journal(&state)
    }

    fn write_journal(&self, state: &State) -> Result<()> {
        let Some(journal) = &self.shared.options.journal else {
            return Ok(());
        };
        let mut conversations = state.summary.conversations.clone();
        conversations.extend_from_slice(&state.unclaimed);
        for conversation in &mut conversations {
            conversation.turns.pop_if(|turn| is_dead_end(turn));
        }
        conversations.retain(|conversation| !conversation.turns.is_empty());
        let mut recording = Recording::of(conversations);
        if let Some(inputs_of) = &self.shared.options.inputs_of {
            recording.inputs = inputs_of(&recording.conversations);
        }
        config::write_json(journal, &recording)
    }

    fn add_to_summary(&self, outcome: &Result<Turn>) {
        let summary = &mut lock(&self.shared.state).summary;
        match outcome {
            Ok(_) if self.role == Role::Helper => {}
            Ok(turn) => {
                summary.usage += turn.usage;
                summary.turns += 1;
                if turn.is_replayed {
                    summary.replayed_ms += turn.ms.unwrap_or(0);
                }
            }
            Err(failure) => summary.model_failure = Some(failure.clone()),
        }
    }
}

fn hash_of(text: &str) -> String {
    short_hash(text.as_bytes())
}

fn key_of(context: &str, identity: &str) -> String {
    short_hash(format!("{context}\n{identity}").as_bytes())
}

/// A cut-off or refused answer. Replayed, it would fail every resumed run alike.
fn is_dead_end(turn: &Turn) -> bool {
    turn.calls.is_empty() && matches!(turn.stop, Stop::Length | Stop::Refused)
}

/// The turn with `change` applied to all that the model wrote.
fn map_text(turn: &Turn, change: &dyn Fn(&str) -> String) -> Turn {
    let mut turn = turn.clone();
    turn.text = change(&turn.text);
    for call in &mut turn.calls {
        call.arguments = change(&call.arguments);
    }
    for block in &mut turn.native {
        *block = map_strings(block, change);
    }
    turn
}

impl Model for ReplayModel {
    fn name(&self) -> &str {
        &self.name
    }

    fn start(&self) -> Box<dyn Conversation> {
        Box::new(ReplayConversation {
            replay: self.clone(),
            cursor: None,
            live: None,
        })
    }
}

struct ReplayConversation {
    replay: ReplayModel,
    /// `None` until the first request.
    cursor: Option<Cursor>,
    /// `None` until the recorded turns run out.
    live: Option<Box<dyn Conversation>>,
}

impl ReplayConversation {
    async fn turn(&mut self, request: &Request, events: &Events) -> Result<Turn> {
        let cursor = self
            .cursor
            .get_or_insert_with(|| self.replay.open(request, events));
        let index = cursor.index;
        let mut sent = None;
        if self.replay.shared.options.inputs_of.is_some() {
            sent = Some(self.replay.newly_sent(request, events));
        }
        let Some(recorded) = self.replay.next_recorded(cursor, sent.as_deref()) else {
            debug!(conversation = index, "replay miss");
            return self.live_turn(index, sent, request, events).await;
        };
        debug!(conversation = index, "replay hit");
        let mut turn = map_text(&recorded, &|text| self.replay.local(text));
        turn.is_replayed = true;
        events.say(Speaker::Model, &turn.text);
        Ok(turn)
    }

    async fn live_turn(
        &mut self,
        index: usize,
        sent: Option<String>,
        request: &Request,
        events: &Events,
    ) -> Result<Turn> {
        let Some(model) = self.replay.live() else {
            return Err(Kind::NoModel.because("no recording matches"));
        };
        let model = model?;
        let started = Instant::now();
        let live = self.live.get_or_insert_with(|| model.start());
        let mut turn = live.next(request, events).await?;
        turn.sent = sent.as_deref().map(hash_of);
        turn.ms = Some(started.elapsed().as_millis() as u64);
        if let Err(failure) = self.replay.record(index, &turn, events) {
            let notice = format!("this call cannot be resumed from: {failure}");
            events.say(Speaker::Notice, &notice);
        }
        Ok(turn)
    }
}

impl Conversation for ReplayConversation {
    fn next<'a>(
        &'a mut self,
        request: &'a Request,
        events: &'a Events,
    ) -> BoxFuture<'a, Result<Turn>> {
        async move {
            let outcome = self.turn(request, events).await;
            self.replay.add_to_summary(&outcome);
            outcome
        }
        .boxed()
    }
}
