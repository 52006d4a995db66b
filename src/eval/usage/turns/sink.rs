//! Sums up a log's events as turns.

use super::{Checkpoint, Ending, How, Listing, Turn, Use, opening_of};
use crate::analysis::agents::Agent;
use crate::eval::usage::event::{
    Call, Event, Id, Key, Loader, Millis, Offer, Sender, Sink, Text, key_of,
};
use crate::eval::usage::file_access::{FileAccess, is_same_place};

/// Well over what is stored, so that a secret at the end of that is still whole when it is sought.
const KEPT_REQUEST_BYTES: usize = 1_000;

pub struct TurnSink {
    agent: Agent,
    pub state: Checkpoint,
    listing: Option<Listing>,
    turns: Vec<Turn>,
    /// The latest reply with a count of tokens, and that count.
    last_reply: String,
    last_reply_tokens: u64,
}

impl Sink for TurnSink {
    fn begin_record(&mut self, position: u64) -> bool {
        self.state.position = position;
        self.state.records += 1;
        true
    }

    fn set_time(&mut self, time: Millis) {
        self.state.time = time;
    }

    fn skip_record(&mut self) {
        self.state.skipped += 1;
    }

    fn take(&mut self, event: Event) {
        match event {
            Event::Folder(folder) => folder.clone_into(&mut self.state.folder),
            Event::TurnId(id) => self.state.turn_id = Some(id.to_owned()),
            Event::Listing(offers) => self.set_listing(offers),
            Event::MoreListed(more) => {
                let mut offers = self.offers().to_vec();
                offers.retain(|old| more.iter().all(|new| new.name != old.name));
                offers.extend(more);
                self.set_listing(offers);
                if let Some(turn) = self.turns.last_mut() {
                    turn.listing = self.listing.clone();
                }
            }
            Event::Request { id, text, from } => self.take_request(id, text, from),
            Event::Command { id, name } => {
                let mut command = self.new_use(Id::Unique(id, name), name, How::Typed);
                let turn = self.turn(Id::Unique(id, ""));
                command.call_id = id.to_owned();
                command.has_arguments = turn.request.as_ref().is_some_and(|it| it.contains(' '));
                turn.command = Some(command);
            }
            Event::Loaded {
                id,
                skill,
                by,
                text,
            } => self.take_load(id, skill, by, text),
            Event::SkillText { of, text } => self.take_skill_text(of, text),
            Event::Reply(_) => self.take_step(),
            Event::Call(call) => self.take_call(&call),
            Event::Result {
                call,
                is_error,
                text,
            } => self.take_result(call, is_error, text),
            Event::Tokens { reply, count } => self.take_tokens(reply, count),
            Event::Interrupted => self.end_with(Ending::Interrupted),
            Event::Error(_) => self.end_with(Ending::Error),
        }
    }
}

impl TurnSink {
    /// `listing` is the one that `state` names.
    pub fn new(agent: Agent, state: Checkpoint, listing: Option<Listing>) -> Self {
        Self {
            agent,
            state,
            listing,
            turns: Vec::new(),
            last_reply: String::new(),
            last_reply_tokens: 0,
        }
    }

    pub fn finish(mut self) -> Vec<Turn> {
        self.close_turn();
        for turn in &mut self.turns {
            turn.drop_what_is_no_use();
        }
        self.turns
    }

    fn offers(&self) -> &[Offer] {
        self.listing.as_ref().map_or(&[], |listing| &listing.offers)
    }

    /// Some agents log the listing after the request that it goes with.
    fn set_listing(&mut self, offers: Vec<Offer>) {
        let key = key_of(&[&serde_json::to_string(&offers).unwrap_or_default()]);
        self.state.listing = Some(key);
        self.listing = Some(Listing {
            key,
            offers: offers.into(),
        });
        if let Some(turn) = self.turns.last_mut()
            && (turn.steps == 0 || turn.listing.is_none())
        {
            turn.listing = self.listing.clone();
        }
    }

    fn key(&self, role: &str, id: Id) -> Key {
        let agent = self.agent.model().map_or("", |model| model.program);
        match (id, &self.state.turn_id) {
            (Id::Unique(first, second), _) => key_of(&[agent, role, first, second]),
            (Id::InTurn(id), Some(turn)) => key_of(&[agent, role, turn, id]),
            (Id::InTurn(id), None) => key_of(&[agent, role, &self.state.time.to_string(), id]),
        }
    }

    fn open_turn(&mut self, id: Id) {
        self.close_turn();
        let key = self.key("turn", id);
        self.state.conversation.get_or_insert(key);
        let mut start = self.state.clone();
        // Reading goes on with this record, which is then counted again.
        start.records = start.records.saturating_sub(1);
        self.state.previous_turn = Some(key);
        self.turns.push(Turn {
            key,
            start,
            time: self.state.time,
            listing: self.listing.clone(),
            request: None,
            opening: None,
            steps: 0,
            ending: None,
            uses: Vec::new(),
            command: None,
            awaits_request: false,
            changed_files: Vec::new(),
        });
    }

    /// Settles whether its command was a skill. One such as `/model` is no request at all.
    fn close_turn(&mut self) {
        let Some(turn) = self.turns.last_mut() else {
            return;
        };
        let Some(command) = turn.command.take() else {
            return;
        };
        let mut offers = turn.listing.iter().flat_map(|it| it.offers.iter());
        if offers.any(|offer| offer.name == command.skill) {
            turn.uses.insert(0, command);
        } else if turn.steps == 0 && turn.uses.is_empty() {
            self.state.previous_turn = turn.start.previous_turn;
            self.turns.pop();
        }
    }

    /// The current one. A log that has lost its beginning gets one, which goes by `id`.
    fn turn(&mut self, id: Id) -> &mut Turn {
        if self.turns.is_empty() {
            self.open_turn(id);
        }
        self.turns.last_mut().expect("a turn is open")
    }

    fn take_request(&mut self, id: Id, text: &str, from: Sender) {
        if !self.turns.last().is_some_and(|turn| turn.awaits_request) {
            self.open_turn(id);
        }
        let may_be_a_pasted_skill = self.agent == Agent::Opencode;
        let turn = self.turn(id);
        turn.awaits_request = false;
        if from == Sender::Person {
            turn.request = Some(text[..text.floor_char_boundary(KEPT_REQUEST_BYTES)].to_owned());
            if may_be_a_pasted_skill {
                turn.opening = Some(opening_of(text));
            }
        }
    }

    fn new_use(&self, id: Id, skill: &str, how: How) -> Use {
        Use {
            key: self.key("use", id),
            skill: skill.to_owned(),
            how,
            time: self.state.time,
            tokens: None,
            version: None,
            call_id: String::new(),
            settled_at: Some(self.turns.last().map_or(0, |turn| turn.steps)),
            has_arguments: false,
            folder: None,
            is_script: false,
        }
    }

    fn take_load(&mut self, id: Id, skill: &str, by: Loader, text: &str) {
        let current = self.turns.last();
        // Some agents log a typed skill before the request that it came with.
        if by == Loader::User && current.is_none_or(|turn| turn.steps > 0) {
            self.open_turn(id);
            self.turn(id).awaits_request = true;
        }
        let request = self.turn(id).request.as_deref().unwrap_or_default();
        let command = request
            .strip_prefix('/')
            .and_then(|it| it.split(' ').next());
        let is_typed = by == Loader::User || (by == Loader::Unstated && command == Some(skill));
        let how = if is_typed { How::Typed } else { How::Fired };
        let mut load = self.new_use(id, skill, how);
        // A typed skill's text may hold its arguments.
        if !is_typed {
            load.version = version_of(text);
        }
        let uses = &mut self.turn(id).uses;
        if !uses
            .iter()
            .any(|it| is_typed && it.how == how && it.skill == skill)
        {
            uses.push(load);
        }
    }

    fn take_skill_text(&mut self, of: &str, text: Text) {
        let Some(turn) = self.turns.last_mut() else {
            return;
        };
        turn.uses
            .extend(turn.command.take_if(|command| command.call_id == of));
        if let Some(load) = turn.uses.iter_mut().rfind(|it| it.call_id == of) {
            load.settled_at.get_or_insert(turn.steps);
            if !load.has_arguments {
                load.version = version_of(&text.decode());
            }
        }
    }

    fn take_step(&mut self) {
        self.state.replies += 1;
        if let Some(turn) = self.turns.last_mut() {
            turn.steps += 1;
            turn.awaits_request = false;
        }
    }

    fn take_call(&mut self, call: &Call) {
        self.turn(call.id);
        self.take_step();
        let mut loads = Vec::new();
        if let Some(args) = call.skill() {
            let mut load = self.new_use(call.id, &args.name, How::Fired);
            load.has_arguments = args.has_arguments;
            loads.push(load);
        } else if call.is_of_skill_tool() {
            self.skip_record();
        }
        let access = FileAccess::of(call, &self.state.folder);
        let mut folders = access.read.clone();
        if self.agent == Agent::Codex {
            folders.extend(access.run);
        }
        for folder in folders {
            let Some(skill) = self.skill_in(&folder) else {
                continue;
            };
            // Codex counts a skill once in a turn, however many of its files are used.
            let mut load = match call.id {
                Id::InTurn(_) => self.new_use(Id::InTurn(&skill), &skill, How::Inferred),
                Id::Unique(record, _) => {
                    self.new_use(Id::Unique(record, &skill), &skill, How::Read)
                }
            };
            load.is_script = !access.read.contains(&folder);
            load.folder = Some(folder);
            loads.push(load);
        }
        let turn = self.turn(call.id);
        turn.changed_files.extend(access.changed_files);
        for mut load in loads {
            load.call_id = call.call_id.to_owned();
            load.settled_at = None;
            turn.uses.push(load);
        }
    }

    /// The name of the skill that the agent knows in this folder. An author's source is none.
    fn skill_in(&self, folder: &str) -> Option<String> {
        let is_here = |offer: &&Offer| {
            offer
                .folder
                .as_ref()
                .is_some_and(|it| is_same_place(it, folder))
        };
        if let Some(offer) = self.offers().iter().find(is_here) {
            return Some(offer.name.clone());
        }
        let (parent, name) = folder.rsplit_once('/')?;
        let parts: Vec<_> = parent.split('/').collect();
        let is_agents_folder = parts.windows(2).any(|pair| {
            let is_agents_home = pair[0].starts_with('.') || pair[0] == "opencode";
            is_agents_home && ["skills", "plugins"].contains(&pair[1])
        });
        if is_agents_folder && parts.contains(&"skills") {
            return Some(name.to_owned());
        }
        None
    }

    fn take_result(&mut self, call: &str, is_error: bool, text: Text) {
        let agent = self.agent;
        // The user may have sent another request meanwhile.
        for turn in self.turns.iter_mut().rev().take(2) {
            let awaits = |load: &&mut Use| load.call_id == call && load.how != How::Failed;
            for load in turn.uses.iter_mut().filter(awaits) {
                // Of a command with several parts, the read may have worked though another failed.
                let has_read = load.how == How::Inferred && text.decode().contains("description:");
                if is_error && !has_read && !load.is_script {
                    if load.how != How::Read {
                        load.how = How::Failed;
                        load.settled_at = Some(turn.steps);
                    }
                // Copilot tells of a load that worked in a record of its own.
                } else if agent != Agent::Copilot || load.how == How::Read {
                    load.settled_at.get_or_insert(turn.steps);
                    if load.how == How::Fired && agent != Agent::ClaudeCode {
                        load.version = version_of(&text.decode());
                    }
                }
            }
        }
    }

    fn take_tokens(&mut self, reply: &str, count: u64) {
        if self.last_reply != reply {
            reply.clone_into(&mut self.last_reply);
            self.last_reply_tokens = 0;
        }
        let Some(turn) = self.turns.last_mut() else {
            return;
        };
        let is_loaded = |load: &&mut Use| {
            load.how.is_use() && load.settled_at.is_some_and(|steps| steps < turn.steps)
        };
        if let Some(load) = turn.uses.iter_mut().rfind(is_loaded) {
            let more = count.saturating_sub(self.last_reply_tokens);
            load.tokens = Some(load.tokens.unwrap_or(0).saturating_add(more));
            self.last_reply_tokens = self.last_reply_tokens.max(count);
        }
    }

    fn end_with(&mut self, ending: Ending) {
        if let Some(turn) = self.turns.last_mut() {
            turn.ending.get_or_insert(ending);
        }
    }
}

/// The hash of a skill's own text, without where it lies or which files are beside it.
fn version_of(loaded: &str) -> Option<Key> {
    let body = match loaded.strip_prefix("Base directory for this skill:") {
        Some(rest) => rest.split_once('\n')?.1,
        None => loaded,
    };
    let body = body.split("\nBase directory for this skill:").next()?;
    let body = body.split("<available_resources>").next()?.trim();
    if body.is_empty() {
        return None;
    }
    Some(key_of(&[body]))
}
