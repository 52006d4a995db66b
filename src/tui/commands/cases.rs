//! Writing test cases and trigger queries, and marking results.

use std::sync::Arc;

use crate::analysis::cases::queries::Query;
use crate::analysis::cases::{Case, CaseFields};
use crate::analysis::skill::Skill;
use crate::base::failure::Result;
use crate::base::stage::Proposal;
use crate::eval::marks::{self, Opinion};
use crate::eval::runs::Runs;
use crate::eval::trial::Trial;
use crate::eval::triggers::TriggerOptions;
use crate::ops::{cases, test, triggers};
use crate::tui::app::App;
use crate::tui::layers::{Callback, Prompt, TextField, TextForm};
use crate::tui::screens::Place;

impl App {
    pub fn ask_new_case(&mut self, skill: Arc<Skill>) {
        self.ask_drafted_case(skill, CaseFields::default());
    }

    pub fn ask_drafted_case(&mut self, skill: Arc<Skill>, draft: CaseFields) {
        let snapshot = self.snapshot().clone();
        let title = format!("New case for {}", skill.name);
        self.push(case_form(title, draft, move |fields| {
            cases::add(&snapshot, &skill, fields)
        }));
    }

    /// A case that a form cannot hold opens in the editor.
    pub fn edit_case(&mut self, skill: Arc<Skill>, case: Case) {
        let snapshot = self.snapshot().clone();
        let Ok(before) = cases::fields_of(&snapshot, &case) else {
            return self.jump_to(Place::new(&case.path, case.at));
        };
        let title = format!("Case of {}", skill.name);
        self.push(case_form(title, before.clone(), move |after| {
            cases::change(&snapshot, &skill, &case, &before, &after)
        }));
    }

    pub fn ask_new_query(&mut self, skill: Arc<Skill>) {
        self.edit_query(skill, Query::new("", true));
    }

    /// One that stands in no file is added.
    pub fn edit_query(&mut self, skill: Arc<Skill>, query: Query) {
        let snapshot = self.snapshot().clone();
        let fields = [
            TextField::new("request", "What a user would type.", &query.query),
            TextField::new(
                "should trigger",
                "yes if an agent should choose this skill for it, and no if it should not.",
                if query.should_trigger { "yes" } else { "no" },
            ),
        ];
        let title = format!("Trigger query for {}", skill.name);
        self.push(TextForm::new(title, fields, move |[request, answer]| {
            let should_trigger = match answer.trim().to_lowercase().as_str() {
                "yes" | "y" | "true" => true,
                "no" | "n" | "false" => false,
                _ => return Err("“should trigger” is yes or no.".into()),
            };
            let edited = Query::new(request.trim(), should_trigger);
            applying(match query.at {
                Some(at) => cases::change_query(&snapshot, &skill, at, &edited),
                None => cases::add_query(&snapshot, &skill, edited),
            })
        }));
    }

    pub(super) fn draft_cases(&mut self, skill: Arc<Skill>) {
        self.with_model(|app| {
            let snapshot = app.snapshot().clone();
            let work = |job| async move { test::draft(&job, &snapshot, &skill).await };
            app.start_job("drafting cases", work, App::review);
        });
    }

    pub(super) fn ask_would_trigger(&mut self, skill: Arc<Skill>) {
        let about = match &self.model {
            Some(model) => {
                format!("A request, as a user would type it. This asks {model} two or three times.")
            }
            None => {
                "A request, as a user would type it. With no model, this is an estimate.".into()
            }
        };
        let title = format!("Would this trigger {}?", skill.name);
        self.push(Prompt::text(title, about, "", |app, request| {
            app.would_trigger(skill, request)
        }));
    }

    fn would_trigger(&mut self, skill: Arc<Skill>, request: String) {
        let snapshot = self.snapshot().clone();
        let asked = skill.clone();
        let work = |job| async move {
            let options = TriggerOptions {
                harness: None,
                runs: Runs::UntilSettled,
                fresh: false,
            };
            triggers::ask(&job, &snapshot, &asked, &request, &options).await
        };
        self.start_job("trigger question", work, move |app, answer| {
            let keep = |should_trigger| {
                let skill = skill.clone();
                let query = Query::new(&answer.query, should_trigger);
                move |app: &mut App| {
                    if let Some(proposal) =
                        app.attempt(cases::add_query(app.snapshot(), &skill, query))
                    {
                        app.apply(&proposal);
                    }
                }
            };
            let pager = app
                .doc_pager("Would it trigger?", &answer.doc())
                .choice('y', "keep: it should", keep(true))
                .choice('n', "keep: it should not", keep(false));
            app.push(pager);
        });
    }

    pub fn ask_mark(&mut self, skill: Arc<Skill>, case: Case, trial: Arc<Trial>, opinion: Opinion) {
        let (title, about) = match opinion {
            Opinion::Good => (
                "Good result",
                "What is right about it? You may leave this empty.",
            ),
            Opinion::Bad => (
                "Bad result",
                "What should be true instead? You may leave this empty.",
            ),
        };
        let root = self.snapshot().root().to_owned();
        self.push(Prompt::new(title, about, "", move |note| {
            marks::save(&root, &skill, &trial, opinion, note).map_err(|it| it.message)?;
            let skill = skill.clone();
            let case = case.clone();
            let note = note.to_owned();
            Ok(Box::new(move |app| {
                app.reload_marks(&skill);
                if !note.is_empty() && cases::fields_of(app.snapshot(), &case).is_ok() {
                    app.offer_assertion(skill, case, &note);
                }
            }))
        }));
    }

    fn offer_assertion(&mut self, skill: Arc<Skill>, case: Case, note: &str) {
        let snapshot = self.snapshot().clone();
        let about = "Word it as what a good result does, and enter adds it to the case. Esc keeps only the note.";
        self.push(Prompt::new(
            "Make it an assertion?",
            about,
            note,
            move |text| {
                if text.is_empty() {
                    return Err("Type something, or press esc.".into());
                }
                applying(cases::add_assertion(&snapshot, &skill, &case, text))
            },
        ));
    }
}

fn applying(proposal: Result<Proposal>) -> Result<Callback, String> {
    let proposal = proposal.map_err(|failure| failure.message)?;
    Ok(Box::new(move |app| app.apply(&proposal)))
}

fn case_form(
    title: String,
    before: CaseFields,
    propose: impl Fn(CaseFields) -> Result<Proposal> + 'static,
) -> TextForm {
    let list = |label, about, items: &[String]| TextField::new(label, about, &items.join("\n"));
    let fields = [
        TextField::new("request", "What the user asks for.", &before.prompt),
        list(
            "assertions",
            "What must be true of the work, one a line. A model grades each.",
            &before.assertions,
        ),
        list(
            "must contain",
            "Text that the answer must have, in any case, one a line. This is free.",
            &before.phrases,
        ),
        TextField::new(
            "expected",
            "A good answer, or a description of one. A model compares with it.",
            &before.expected_output,
        ),
        list(
            "replies",
            "The user's later messages, one a line.",
            &before.replies,
        ),
        list(
            "files",
            "Files to start with, one a line, from the skill's folder.",
            &before.files,
        ),
        TextField::new(
            "id",
            "Its name in reports. A new case may leave it empty.",
            &before.id,
        ),
    ];
    TextForm::new(
        title,
        fields,
        move |[prompt, assertions, phrases, expected, replies, files, id]| {
            let after = CaseFields {
                id: trimmed(id, &before.id),
                prompt: trimmed(prompt, &before.prompt),
                replies: lines(&replies, &before.replies),
                expected_output: trimmed(expected, &before.expected_output),
                assertions: lines(&assertions, &before.assertions),
                phrases: lines(&phrases, &before.phrases),
                files: lines(&files, &before.files),
            };
            if after == before && !before.id.is_empty() {
                return Ok(Box::new(|app| app.say("Nothing has changed.")));
            }
            applying(propose(after))
        },
    )
}

/// A field that was not touched keeps its spaces.
fn trimmed(typed: String, before: &str) -> String {
    if typed == before {
        return typed;
    }
    typed.trim().to_owned()
}

fn lines(typed: &str, before: &[String]) -> Vec<String> {
    if typed == before.join("\n") {
        return before.to_vec();
    }
    let lines = typed.lines().map(str::trim).filter(|line| !line.is_empty());
    lines.map(str::to_owned).collect()
}
