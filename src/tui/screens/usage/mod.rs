//! The Usage screen: which skills fire in the user's agents, and the moments behind each count.

mod commands;
mod view;

use std::sync::Arc;

use crossterm::event::MouseEvent;
use ratatui::layout::Rect;

use super::{ProjectChange, Response, Screen};
use crate::analysis::skill::Skill;
use crate::base::doc::Doc;
use crate::eval::usage::{How, Key};
use crate::ops::usage::{Follower, Miss, Report, SkillLoad, SkillUsage};
use crate::tui::actions::{Action, ActionHint};
use crate::tui::app::App;
use crate::tui::shared::Shared;
use crate::tui::widgets::{Canvas, Split};

#[derive(Default)]
pub struct UsageScreen {
    /// Set once the user has allowed the logs to be read.
    follower: Option<Follower>,
    /// What is shown until then.
    terms: Doc,
    /// Why there is no report, if it failed.
    failure: Option<String>,
    skills: Split,
    /// The skills of other projects are listed too.
    shows_all: bool,
    /// Set while the selected skill's moments are listed.
    moments: Option<Split>,
}

#[derive(Clone, Copy)]
enum Moment<'a> {
    Miss(&'a Miss),
    Use(&'a SkillLoad),
}

impl Moment<'_> {
    fn turn(self) -> Key {
        match self {
            Self::Miss(miss) => miss.turn,
            Self::Use(occasion) => occasion.turn,
        }
    }

    /// The first guess for a query: a user who stops a skill that fired did not want it.
    fn should_trigger(self) -> bool {
        use crate::eval::usage::Ending::Interrupted;
        !matches!(self, Self::Use(it) if it.how != How::Typed && it.ending == Some(Interrupted))
    }
}

fn moments_of(usage: &SkillUsage) -> Vec<Moment<'_>> {
    let misses = usage.misses.iter().map(Moment::Miss);
    misses
        .chain(usage.occasions.iter().map(Moment::Use))
        .collect()
}

impl Screen for UsageScreen {
    fn draw(&mut self, canvas: &mut Canvas, area: Rect, shared: &Shared) {
        let content = self.content(shared.status.usage.as_deref(), canvas.look);
        let split = self.moments.as_mut().unwrap_or(&mut self.skills);
        split.draw(canvas, area, content, shared.screen_focus());
    }

    fn hints(&self, shared: &Shared) -> Vec<ActionHint> {
        if self.follower.is_none() {
            return vec![Action::Approve.hint("read the logs")];
        }
        let mut hints = shared.jobs.stop_hint();
        let usage = shared
            .status
            .usage
            .as_deref()
            .and_then(|it| self.selected(it));
        let is_own = usage.is_some_and(|usage| usage.skill.is_some());
        if self.moments.is_some() {
            hints.push(Action::Open.hint("open"));
            if is_own {
                hints.extend([
                    Action::MomentToQuery.hint("to query"),
                    Action::MomentToCase.hint("to case"),
                ]);
            }
        } else if usage.is_some() {
            hints.push(Action::Open.hint("moments"));
        }
        if is_own {
            hints.extend([Action::Edit.hint("edit"), Action::Improve.hint("improve")]);
        }
        hints.push(match self.moments {
            Some(_) => Action::Back.hint("skills"),
            None if self.shows_all => Action::AllSkills.hint("this project's"),
            None => Action::AllSkills.hint("all skills"),
        });
        hints
    }

    fn act(&mut self, action: Action, shared: &Shared) -> Response {
        if self
            .moments
            .as_mut()
            .unwrap_or(&mut self.skills)
            .act(action)
        {
            return self.select_in_tree(shared);
        }
        if action == Action::Approve && self.follower.is_none() {
            return Response::then(App::allow_logs);
        }
        let Some(report) = shared.status.usage.as_deref() else {
            return Response::Ignored;
        };
        match action {
            Action::AllSkills => {
                self.shows_all = !self.shows_all;
                self.moments = None;
                self.skills.select(0);
                self.select_in_tree(shared)
            }
            Action::Back if self.moments.take().is_some() => Response::Done,
            _ => match self.selected(report) {
                Some(usage) => self.act_on(usage, action),
                None => Response::Ignored,
            },
        }
    }

    fn mouse(&mut self, mouse: MouseEvent, shared: &Shared) -> Response {
        self.moments
            .as_mut()
            .unwrap_or(&mut self.skills)
            .mouse(mouse);
        self.select_in_tree(shared)
    }

    fn open(&mut self) -> Response {
        Response::then(App::follow_logs)
    }

    fn project_changed(&mut self, change: &ProjectChange, _: &Shared) {
        if let Some(follower) = &self.follower {
            follower.project_changed(change.after());
        }
    }
}

impl UsageScreen {
    fn listed<'a>(&self, report: &'a Report) -> Vec<&'a SkillUsage> {
        let is_listed = |usage: &&SkillUsage| self.shows_all || usage.skill.is_some();
        report.skills.iter().filter(is_listed).collect()
    }

    fn selected<'a>(&self, report: &'a Report) -> Option<&'a SkillUsage> {
        self.listed(report).get(self.skills.list.selected).copied()
    }

    fn selected_moment<'a>(&self, usage: &'a SkillUsage) -> Option<Moment<'a>> {
        moments_of(usage)
            .get(self.moments.as_ref()?.list.selected)
            .copied()
    }

    /// The commands of every screen work on the skill that the tree has selected.
    fn select_in_tree(&self, shared: &Shared) -> Response {
        let usage = shared
            .status
            .usage
            .as_deref()
            .and_then(|it| self.selected(it));
        match usage.and_then(|usage| usage.skill.clone()) {
            Some(skill) => Response::then(move |app| app.show_file(skill.path.clone())),
            None => Response::Done,
        }
    }

    fn act_on(&mut self, usage: &SkillUsage, action: Action) -> Response {
        let moment = self.selected_moment(usage);
        let name = usage.name.clone();
        match (action, moment) {
            (Action::Open, Some(moment)) => {
                let turn = moment.turn();
                Response::then(move |app| app.open_moment(name, turn))
            }
            (Action::Open, None) if moments_of(usage).is_empty() => {
                Response::say("It has no use and no likely miss to open.")
            }
            (Action::Open, None) => {
                self.moments = Some(Split::default());
                Response::Done
            }
            (Action::MomentToQuery | Action::MomentToCase, None) => {
                Response::say("Open the skill, and select a moment first.")
            }
            (Action::MomentToQuery, Some(moment)) => {
                let turn = moment.turn();
                let should_trigger = moment.should_trigger();
                with_own(usage, move |app, skill| {
                    app.moment_to_query(skill, turn, should_trigger)
                })
            }
            (Action::MomentToCase, Some(moment)) => {
                let turn = moment.turn();
                with_own(usage, move |app, skill| app.moment_to_case(skill, turn))
            }
            (Action::Edit, _) => with_own(usage, |app, skill| app.edit_description(&skill)),
            (Action::Improve, _) => with_own(usage, |app, skill| app.offer_improvements(&skill)),
            _ => Response::Ignored,
        }
    }

    /// The cursor stays on its skill and its moment, though the new report may order them otherwise.
    fn keep_cursor(&mut self, old: &Report, new: &Report) {
        let Some(before) = self.selected(old) else {
            return;
        };
        let turn = self.selected_moment(before).map(Moment::turn);
        let listed = self.listed(new);
        let path = |usage: &SkillUsage| usage.skill.as_ref().map(|skill| skill.path.clone());
        let Some(index) = listed
            .iter()
            .position(|it| it.name == before.name && path(it) == path(before))
        else {
            self.moments = None;
            return;
        };
        self.skills.list.selected = index;
        if let Some(split) = &mut self.moments {
            let moments = moments_of(listed[index]);
            split.list.selected = moments
                .iter()
                .position(|it| Some(it.turn()) == turn)
                .unwrap_or(0);
        }
    }
}

fn with_own(usage: &SkillUsage, then: impl FnOnce(&mut App, Arc<Skill>) + 'static) -> Response {
    let Some(skill) = usage.skill.clone() else {
        return Response::say(format!("{} is no skill of this project.", usage.name));
    };
    Response::then(|app| {
        app.show_file(skill.path.clone());
        then(app, skill);
    })
}
