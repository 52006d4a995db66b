//! Going back in a conversation, and setting two side by side.

use crate::base::text::excerpt;
use crate::model::catalog;
use crate::ops::conversation::{Conversation, TurnKind, UserTurn, new_folder};
use crate::tui::actions::Action;
use crate::tui::app::App;
use crate::tui::jobs::JobId;
use crate::tui::layers::Picker;

impl App {
    pub(super) fn choose_turn_to_branch_at(&mut self) {
        let Some(conversation) = self.shown_conversation() else {
            return;
        };
        let mut turns: Vec<_> = (1..).zip(conversation.user_turns()).collect();
        turns.retain(|(_, turn)| turn.can_branch());
        if turns.is_empty() || !self.shared.jobs.foreground().takes_messages() {
            let key = self.look.key(Action::Run);
            return self.say(format!(
                "There is no turn to go back to; {key} starts a conversation."
            ));
        }
        let mut picker = Picker::new("Go back to, and try again under the skill as it is now");
        for (number, turn) in turns.into_iter().rev() {
            let kind = match turn.kind {
                TurnKind::Request => "the request",
                TurnKind::Reply => "a reply",
                TurnKind::Answer | TurnKind::InnerAnswer => "an answer",
            };
            let conversation = conversation.clone();
            let label = if turn.text.is_empty() {
                "(no words)".into()
            } else {
                excerpt(&turn.text, 56)
            };
            let item = picker.add(label, kind, move |app| app.go_back_to(&conversation, &turn));
            item.key = format!("turn {number}");
        }
        self.push(picker);
    }

    fn go_back_to(&mut self, conversation: &Conversation, turn: &UserTurn) {
        let Some(branch) = self.attempt(conversation.branch(turn)) else {
            return;
        };
        // The branch that is left can go on from its question at any time.
        let left = self.shared.jobs.foreground_mut();
        if left.questions.count() > 0 {
            left.stop();
        }
        let id = self.add_conversation(branch);
        self.show_job(id);
        if turn.is_answer() {
            // The question comes again with its choices, and Up brings the old answer back.
            self.shared.jobs.add_to_history(turn.text.clone());
            self.send_turn(id, None);
        } else {
            self.composer_mut().set(&turn.text);
        }
    }

    pub(super) fn choose_what_to_compare(&mut self) {
        let shown = self.shared.jobs.foreground_id();
        if self.shared.jobs.beside().is_some() {
            return self.shared.jobs.put_beside(None);
        }
        let Some(conversation) = self.shown_conversation() else {
            return;
        };
        let mut picker = Picker::new("Beside this conversation, show");
        for (id, job) in self.shared.jobs.all() {
            if id != shown && job.chat.is_some() {
                picker.add(&job.title, job.state_in_words(), move |app| {
                    app.show_beside(id)
                });
            }
        }
        let turns = conversation.user_turns();
        let last_message = turns.into_iter().rfind(|turn| !turn.is_answer());
        if let Some(turn) = last_message
            && self.shared.jobs.foreground().takes_messages()
        {
            let same = conversation.clone();
            let about = "It gets your last message, after the same turns";
            picker.add("another model", about, move |app| {
                app.choose_other_model(move |app, model| app.ask_other_model(&same, &turn, model));
            });
            let about = "An ordinary agent gets your first request";
            picker.add("without the skill", about, move |app| {
                let id = app.add_conversation(conversation.without_skill());
                app.show_beside(id);
                app.send_turn(id, None);
            });
        }
        if picker.is_empty() {
            return self.say("Send a request first, or open a second conversation.");
        }
        self.push(picker);
    }

    fn choose_other_model(&mut self, then: impl Fn(&mut App, String) + Clone + Send + 'static) {
        self.survey_models(move |app, providers| {
            let mut picker = Picker::new("The other model").or_typed(then.clone());
            for name in providers.into_iter().flat_map(|found| found.models) {
                let then = then.clone();
                picker.add(name.clone(), "", move |app| then(app, name));
            }
            app.push(picker);
        });
    }

    fn ask_other_model(&mut self, conversation: &Conversation, turn: &UserTurn, model: String) {
        let branch = catalog::connect(&model, &self.config).and_then(|_| conversation.branch(turn));
        let Some(branch) = self.attempt(branch) else {
            return;
        };
        // Two models must not work on the project's files at once.
        if branch.scratch().is_none() {
            branch.work_in(new_folder());
        }
        let id = self.add_conversation(branch);
        if let Some(chat) = self.chat_mut(id) {
            chat.own_model = Some(model);
        }
        self.show_beside(id);
        self.send_turn(id, Some(turn.text.clone()).filter(|text| !text.is_empty()));
    }

    fn show_beside(&mut self, id: JobId) {
        self.shared.jobs.put_beside(Some(id));
        self.composer_mut().is_left = true;
        self.show_transcript();
        let [other, close] = [Action::OtherSide, Action::SideBySide].map(|it| self.look.key(it));
        self.say(format!(
            "{other} goes to the other side, and {close} closes it."
        ));
    }

    pub(super) fn go_to_other_side(&mut self) {
        let Some(other) = self.shared.jobs.beside() else {
            let key = self.look.key(Action::SideBySide);
            return self.say(format!("Nothing is side by side; {key} sets that up."));
        };
        self.look_at_job(other);
    }
}
