//! What the user said in a conversation, and where.

use std::collections::{BTreeMap, HashSet};
use std::mem;

use super::record::Record;
use super::scratch::ScratchFolder;
use crate::base::event::{Event, SpanKind};
use crate::base::failure::{Kind, Result};
use crate::base::text::plain;
use crate::eval::new_case::Exchange;
use crate::model::Message;
use crate::runtime::log::Line;
use crate::runtime::{awaits_answer, is_question};

#[derive(Clone)]
pub struct UserTurn {
    pub text: String,
    pub kind: TurnKind,
    /// How many of the conversation's lines come before it.
    pub(super) line: usize,
    pub(super) messages_before: usize,
    /// The skill as it was then.
    pub(super) skill_files: BTreeMap<String, String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TurnKind {
    Request,
    Reply,
    Answer,
    /// To a question of code, or of a skill that was called. There is no going back to the middle of
    /// a call.
    InnerAnswer,
}

impl UserTurn {
    pub fn can_branch(&self) -> bool {
        self.kind != TurnKind::InnerAnswer
    }

    pub fn is_answer(&self) -> bool {
        matches!(self.kind, TurnKind::Answer | TurnKind::InnerAnswer)
    }
}

pub fn of(lines: &[Line]) -> Vec<UserTurn> {
    let mut turns = Vec::new();
    let mut so_far: Vec<Message> = Vec::new();
    let mut after_messages = 0;
    let mut skill_files = &BTreeMap::new();
    let mut questions = HashSet::new();
    for (index, line) in lines.iter().enumerate() {
        let (text, kind, line) = match line {
            Line::Messages { from, messages } => {
                so_far.truncate(*from);
                so_far.extend_from_slice(messages);
                after_messages = index + 1;
                continue;
            }
            Line::Sent(sent) => {
                skill_files = &sent.skill_files;
                match &sent.text {
                    // Any earlier first request reached no model.
                    text if so_far.is_empty() => {
                        let earlier = mem::take(&mut turns).into_iter().next();
                        let text = text.clone().or(earlier.map(|it: UserTurn| it.text));
                        (text.unwrap_or_default(), TurnKind::Request, 0)
                    }
                    _ if !reached_model(&lines[index + 1..]) => continue,
                    Some(text) if awaits_answer(&so_far) => {
                        (text.clone(), TurnKind::Answer, after_messages)
                    }
                    Some(text) => (text.clone(), TurnKind::Reply, index),
                    None => continue,
                }
            }
            Line::Event(Event::Begin {
                span,
                kind: SpanKind::Tool,
                name,
                ..
            }) if is_question(name) => {
                questions.insert(*span);
                continue;
            }
            Line::Event(Event::End {
                span,
                result,
                error: None,
                ..
            }) if questions.contains(span) => {
                let kind = if awaits_answer(&so_far) {
                    TurnKind::Answer
                } else {
                    TurnKind::InnerAnswer
                };
                (plain(result), kind, after_messages)
            }
            _ => continue,
        };
        turns.push(UserTurn {
            text,
            kind,
            line,
            messages_before: so_far.len(),
            skill_files: skill_files.clone(),
        });
    }
    turns
}

/// Whether the turn that these lines follow added a message, before it failed or the next began.
fn reached_model(following: &[Line]) -> bool {
    let mut own = following
        .iter()
        .take_while(|line| !matches!(line, Line::Sent(_)));
    own.any(|line| matches!(line, Line::Messages { .. }))
}

pub fn exchange(record: &Record, scratch: Option<&ScratchFolder>) -> Result<Exchange> {
    let Some(result) = record.last_result.clone() else {
        return Err(Kind::Usage.because("a case needs a result, and the last turn gave none"));
    };
    let mut exchange = Exchange {
        args: record.opening.args.clone(),
        request: record.opening.request.clone(),
        result,
        ..Exchange::default()
    };
    for turn in of(&record.lines) {
        match turn.kind {
            TurnKind::Request => {}
            TurnKind::Reply => exchange.replies.push(turn.text),
            TurnKind::Answer | TurnKind::InnerAnswer => exchange.answers.push(turn.text),
        }
    }
    if let Some(scratch) = scratch {
        exchange.files = scratch.attached_files()?;
    }
    Ok(exchange)
}
