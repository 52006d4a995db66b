//! A model that plays back the turns that it has, and records the rest from a live one. It serves
//! both committed recordings and the journals from which a run is resumed.

use std::collections::{HashSet, VecDeque};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use futures::FutureExt;
use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};
use tracing::debug;

use super::renaming::{Renaming, earlier_forms};
use super::{Conversation, Model, Request, Stop, Turn};
use crate::base::config;
use crate::base::event::{Events, Speaker, Usage};
use crate::base::failure::{Failure, Kind, Result};
use crate::base::sync::lock;
use crate::base::text::{excerpt, map_strings, short_hash};

/// The content of a recording's or a journal's file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Recording {
    pub conversations: Vec<RecordedConversation>,
    /// The renames since it was made, the oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub renamings: Vec<Renaming>,
}

impl Recording {
    pub fn of(conversations: Vec<RecordedConversation>) -> Self {
        Self {
            conversations,
            renamings: Vec::new(),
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
    pub recorded: Vec<RecordedConversation>,
    /// The renames since `recorded` was made.
    pub renamings: Vec<Renaming>,
    /// Goes into every key, so that a change in it makes all recordings stale.
    pub context: String,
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
    /// Of all turns, replayed or not.
    pub usage: Usage,
    /// What the replayed turns took when they were made, where that is known.
    pub replayed_ms: u64,
    /// Why a turn could not be had. A skill may have caught the error, and its run still proves
    /// nothing.
    pub model_failure: Option<Failure>,
}

/// Clones share their state.
#[derive(Clone)]
pub struct ReplayModel(Arc<Shared>);

struct Shared {
    options: ReplayOptions,
    name: String,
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
        Self(Arc::new(Shared {
            options,
            name,
            state,
        }))
    }

    pub fn summary(&self) -> ReplaySummary {
        lock(&self.0.state).summary.clone()
    }

    /// The text with placeholders for this machine's folders, so that it reads the same anywhere.
    pub fn portable(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for placeholder in &self.0.options.placeholders {
            text = text.replace(&placeholder.path, placeholder.mark);
        }
        text
    }

    /// The reverse of [`Self::portable`].
    fn local(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for placeholder in &self.0.options.placeholders {
            text = text.replace(placeholder.mark, &placeholder.path);
        }
        text
    }

    /// Claims the first recorded conversation that matches the request, or begins a new one.
    fn open(&self, request: &Request, events: &Events) -> Cursor {
        let options = &self.0.options;
        let identity = request.identity.replacen(&options.ignored_text, "", 1);
        let identity = events.secrets().hide(&self.portable(&identity));
        let key = key_of(&options.context, &identity);
        let mut keys = HashSet::new();
        let identities = earlier_forms(&options.renamings, &identity);
        for context in earlier_forms(&options.renamings, &options.context) {
            keys.extend(identities.iter().map(|identity| key_of(&context, identity)));
        }

        let mut state = lock(&self.0.state);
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
                model: self.0.name.clone(),
                turns: Vec::new(),
            },
        };
        // The stored conversation keeps its model's name until a live turn is added.
        let mut replayed = conversation.clone();
        replayed.hand_over_to(&self.0.name);
        state.summary.conversations.push(conversation);
        Cursor {
            index,
            remaining: replayed.turns.into(),
        }
    }

    /// Adds a live turn to a conversation, and rewrites the journal.
    fn record(&self, index: usize, turn: &Turn, events: &Events) -> Result<()> {
        let stored = map_text(turn, &|text| events.secrets().hide(&self.portable(text)));
        let mut state = lock(&self.0.state);
        let conversation = &mut state.summary.conversations[index];
        conversation.hand_over_to(&self.0.name);
        conversation.turns.push(stored);
        state.summary.live_calls += 1;

        let Some(journal) = &self.0.options.journal else {
            return Ok(());
        };
        let mut conversations = state.summary.conversations.clone();
        conversations.extend_from_slice(&state.unclaimed);
        for conversation in &mut conversations {
            conversation.turns.pop_if(|turn| is_dead_end(turn));
        }
        config::write_json(journal, &Recording::of(conversations))
    }

    fn add_to_summary(&self, outcome: &Result<Turn>) {
        let summary = &mut lock(&self.0.state).summary;
        match outcome {
            Ok(turn) => {
                summary.usage += turn.usage;
                if turn.is_replayed {
                    summary.replayed_ms += turn.ms.unwrap_or(0);
                }
            }
            Err(failure) => summary.model_failure = Some(failure.clone()),
        }
    }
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
        &self.0.name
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
        let Some(recorded) = cursor.remaining.pop_front() else {
            debug!(conversation = index, "replay miss");
            return self.live_turn(index, request, events).await;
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
        request: &Request,
        events: &Events,
    ) -> Result<Turn> {
        let Some(model) = self.replay.0.options.live.clone() else {
            return Err(Kind::NoModel.because("no recording matches"));
        };
        let model = model?;
        let started = Instant::now();
        let live = self.live.get_or_insert_with(|| model.start());
        let mut turn = live.next(request, events).await?;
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
