//! A model that plays back the turns it knows, and records the rest from a live one. Committed
//! recordings and the journals that resume a run are both made of these takes.

pub(super) mod foreign;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use futures::FutureExt;
use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};

use super::{Conversation, Model, Request, Stop, Turn};
use crate::base::config;
use crate::base::event::{Events, Speaker, Usage};
use crate::base::failure::{Failure, Kind, Result};
use crate::base::sync::lock;
use crate::base::text::{excerpt, short_hash};

/// One conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecordedConversation {
    /// A hash of what the author controls.
    pub key: String,
    /// The start of the opening, for a reader.
    pub about: String,
    pub model: String,
    pub turns: Vec<Turn>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Recording {
    pub conversations: Vec<RecordedConversation>,
}

#[derive(Default)]
pub struct ReplayOptions {
    pub live: Option<Result<Arc<dyn Model>>>,
    pub recorded: Vec<RecordedConversation>,
    /// Joins every key: the skill's files and the case.
    pub context: String,
    /// Placeholders, and the folders of this machine that they stand for, the deepest first.
    pub placeholders: Vec<Placeholder>,
    /// Text of the opening that is left out of every key.
    pub ignored_text: String,
    /// Rewritten after every live call.
    pub journal: Option<PathBuf>,
}

/// What has happened so far.
#[derive(Clone, Default)]
pub struct ReplaySummary {
    pub takes: Vec<RecordedConversation>,
    pub live_calls: usize,
    /// Of all turns, replayed or not.
    pub usage: Usage,
    /// What the replayed turns took when they were made, where that is known.
    pub replayed_ms: u64,
    /// Why a turn could not be had. A skill may have caught the error, and still proves nothing.
    pub broke: Option<Failure>,
}

#[derive(Clone)]
pub struct ReplayModel(Arc<Inner>);

struct Inner {
    setup: ReplayOptions,
    name: String,
    /// Text that is left out of every key.
    ignored: String,
    /// The takes that no conversation has claimed yet, and what was played.
    state: Mutex<(Vec<RecordedConversation>, ReplaySummary)>,
}

impl ReplayModel {
    /// A tape whose takes still match when this text of the opening differs. The caller then answers for their
    /// belonging to the same work.
    #[allow(non_snake_case)]
    pub fn new__new(mut setup: ReplayOptions) -> Self {
        let ignored = setup.ignored_text.clone();
        let live = setup
            .live
            .as_ref()
            .and_then(|live| live.as_ref().ok())
            .map(|live| live.name());
        let name = live
            .or(setup.recorded.first().map(|take| take.model.as_str()))
            .unwrap_or("none")
            .to_owned();
        let state = Mutex::new((
            std::mem::take(&mut setup.recorded),
            ReplaySummary::default(),
        ));
        Self(Arc::new(Inner {
            setup,
            name,
            ignored,
            state,
        }))
    }

    pub fn summary(&self) -> ReplaySummary {
        lock(&self.0.state).1.clone()
    }

    /// The text as it would read on any machine.
    pub fn portable(&self, text: &str) -> String {
        self.0
            .setup
            .placeholders
            .iter()
            .fold(text.to_owned(), |text, Placeholder { mark, path: real }| {
                text.replace(real, mark)
            })
    }

    fn local(&self, text: &str) -> String {
        self.0
            .setup
            .placeholders
            .iter()
            .fold(text.to_owned(), |text, Placeholder { mark, path: real }| {
                text.replace(mark, real)
            })
    }

    /// Claims the first known take with this opening, or begins a new one.
    fn open(&self, request: &Request, events: &Events) -> (usize, Vec<Turn>) {
        let identity = request.identity.replacen(&self.0.ignored, "", 1);
        let identity = events.secrets().hide(&self.portable(&identity));
        let key = short_hash(format!("{}\n{identity}", self.0.setup.context).as_bytes());
        let (known, played) = &mut *lock(&self.0.state);
        let fresh = || RecordedConversation {
            key: key.clone(),
            about: excerpt(&identity, 80),
            model: self.0.name.clone(),
            turns: Vec::new(),
        };
        let take = known
            .iter()
            .position(|take| take.key == key)
            .map_or_else(fresh, |index| known.remove(index));
        let mut turns = take.turns.clone();
        if take.model != self.0.name {
            forget_native(&mut turns);
        }
        played.takes.push(take);
        (played.takes.len() - 1, turns)
    }

    fn keep(&self, take: usize, turn: &Turn, events: &Events) -> Result<()> {
        let stored = reworded(turn, &|text| events.secrets().hide(&self.portable(text)));
        let (known, played) = &mut *lock(&self.0.state);
        let take = &mut played.takes[take];
        if take.model != self.0.name {
            forget_native(&mut take.turns);
            take.model.clone_from(&self.0.name);
        }
        take.turns.push(stored);
        played.live_calls += 1;
        let mut conversations: Vec<_> = played.takes.iter().chain(&*known).cloned().collect();
        // Replayed, a cut-off or refused answer would fail every resumed run alike.
        let is_dead_end = |turn: &mut Turn| {
            turn.calls.is_empty() && matches!(turn.stop, Stop::Length | Stop::Refused)
        };
        conversations
            .iter_mut()
            .for_each(|take| _ = take.turns.pop_if(is_dead_end));
        self.0.setup.journal.as_ref().map_or(Ok(()), |journal| {
            config::write_json(journal, &Recording { conversations })
        })
    }
}

/// Signed or encrypted reasoning is of use only to the model that made it, and another may refuse it.
fn forget_native(turns: &mut [Turn]) {
    for turn in turns {
        turn.native.clear();
    }
}

fn reworded(turn: &Turn, change: &dyn Fn(&str) -> String) -> Turn {
    let mut turn = turn.clone();
    turn.text = change(&turn.text);
    turn.calls
        .iter_mut()
        .for_each(|call| call.arguments = change(&call.arguments));
    turn.native = turn
        .native
        .iter()
        .map(|block| crate::base::text::map_strings(block, change))
        .collect();
    turn
}

impl Model for ReplayModel {
    fn name(&self) -> &str {
        &self.0.name
    }

    fn start(&self) -> Box<dyn Conversation> {
        Box::new(Playing {
            replay: self.clone(),
            take: None,
            live: None,
        })
    }
}

struct Playing {
    replay: ReplayModel,
    /// Its place among the takes, and the turns still to replay.
    take: Option<(usize, std::vec::IntoIter<Turn>)>,
    live: Option<Box<dyn Conversation>>,
}

impl Playing {
    async fn turn(&mut self, request: &Request, events: &Events) -> Result<Turn> {
        let replay = &self.replay;
        let (take, turns) = self.take.get_or_insert_with(|| {
            let (take, turns) = replay.open(request, events);
            (take, turns.into_iter())
        });
        if let Some(turn) = turns.next() {
            let turn = Turn {
                is_replayed: true,
                ..reworded(&turn, &|text| replay.local(text))
            };
            Some(&turn.text)
                .filter(|text| !text.is_empty())
                .inspect(|text| events.say(Speaker::Model, text));
            return Ok(turn);
        }
        let model = replay
            .0
            .setup
            .live
            .clone()
            .unwrap_or_else(|| Err(Kind::NoModel.because("no recording matches")))?;
        let started = std::time::Instant::now();
        let turn = self
            .live
            .get_or_insert_with(|| model.start())
            .next(request, events)
            .await?;
        let turn = Turn {
            ms: Some(started.elapsed().as_millis() as u64),
            ..turn
        };
        if let Err(failure) = replay.keep(*take, &turn, events) {
            events.say(
                Speaker::Notice,
                &format!("this call cannot be resumed from: {failure}"),
            );
        }
        Ok(turn)
    }
}

impl Conversation for Playing {
    fn next<'a>(
        &'a mut self,
        request: &'a Request,
        events: &'a Events,
    ) -> BoxFuture<'a, Result<Turn>> {
        async move {
            let outcome = self.turn(request, events).await;
            let played = &mut lock(&self.replay.0.state).1;
            match &outcome {
                Ok(turn) => {
                    played.usage += turn.usage;
                    played.replayed_ms += turn.ms.filter(|_| turn.is_replayed).unwrap_or(0);
                }
                Err(failure) => played.broke = Some(failure.clone()),
            }
            outcome
        }
        .boxed()
    }
}

/// A mark such as `{{work}}`, and the folder of this machine that it stands for in a recording.
pub struct Placeholder {
    pub mark: &'static str,
    pub path: String,
}

#[deprecated(note = "use ReplayOptions")]
#[derive(Default)]
pub struct Setup {
    pub live: Option<Result<Arc<dyn Model>>>,
    pub known: Vec<RecordedConversation>,
    pub context: String,
    pub places: Vec<(&'static str, String)>,
    pub journal: Option<PathBuf>,
}

#[deprecated(note = "use ReplaySummary")]
pub type Played = ReplaySummary;

impl ReplayModel {
    #[deprecated(note = "use new__new")]
    pub fn new(setup: Setup) -> Self {
        Self::ignoring(setup, String::new())
    }

    #[deprecated(note = "use new__new, with ReplayOptions::ignored_text")]
    pub fn ignoring(setup: Setup, ignored_text: String) -> Self {
        let placeholders = setup.places.into_iter();
        Self::new__new(ReplayOptions {
            live: setup.live,
            recorded: setup.known,
            context: setup.context,
            placeholders: placeholders
                .map(|(mark, path)| Placeholder { mark, path })
                .collect(),
            ignored_text,
            journal: setup.journal,
        })
    }

    #[deprecated(note = "use summary")]
    pub fn played(&self) -> ReplaySummary {
        self.summary()
    }
}
