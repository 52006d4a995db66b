//! Having an agent compile, decompile or revise the selected skill, and looking things up.

use std::path::Path;

use crate::analysis::search::introspect::{Answer, Passage};
use crate::base::diagnostic::Pos;
use crate::base::doc::{Doc, Tone, row};
use crate::ops::generate::{self, Options, Request, Transform};
use crate::ops::introspect;
use crate::tui::app::App;
use crate::tui::layers::{Browser, Picker, Prompt};
use crate::tui::screens::Place;

/// A row of the picker that starts a transform.
struct Mode {
    label: &'static str,
    about: &'static str,
    set_option: fn(&mut Options),
}

const GO: Mode = Mode {
    label: "go",
    about: "Check the result against the skill's own cases",
    set_option: |_| {},
};
const TEST: Mode = Mode {
    label: "test",
    about: "As go, and let those cases call the model",
    set_option: |options| options.test = true,
};
const SHORTER: Mode = Mode {
    label: "shorter",
    about: "Cut the body and move detail to references, with the cases holding",
    set_option: |options| aim_at(options, "Make it shorter."),
};
const MEND: Mode = Mode {
    label: "mend failing cases",
    about: "Work until the cases that fail today pass",
    set_option: |options| aim_at(options, "Mend the failing cases."),
};
const LIVE: Mode = Mode {
    label: "live",
    about: "Take a baseline first, and hold the result to it; this costs more",
    set_option: |options| options.live = true,
};
const FRONTMATTER_ONLY: Mode = Mode {
    label: "frontmatter only",
    about: "Leave the body byte for byte",
    set_option: |options| options.frontmatter_only = true,
};
const REPLACE: Mode = Mode {
    label: "replace",
    about: "As go, and remove the module afterwards",
    set_option: |options| options.replace = true,
};
const START_OVER: Mode = Mode {
    label: "start over",
    about: "As go, but forget an interrupted run",
    set_option: |options| options.fresh = true,
};

/// A goal is checked by running the cases. It comes before any instructions that were typed.
fn aim_at(options: &mut Options, goal: &str) {
    let typed = options.instructions.take().unwrap_or_default();
    options.instructions = Some(format!("{goal} {typed}").trim_end().to_owned());
    options.test = true;
}

impl App {
    pub(super) fn ask_transform(&mut self, transform: Transform) {
        self.with_saved_skill(move |app, skill| {
            app.choose_transform_mode(&Request {
                transform,
                skill,
                options: Options::default(),
            });
        });
    }

    fn choose_transform_mode(&mut self, request: &Request) {
        let modes: &[Mode] = match request.transform {
            Transform::Revise => &[GO, TEST, SHORTER, MEND, LIVE, FRONTMATTER_ONLY, START_OVER],
            Transform::Decompile => &[GO, LIVE, REPLACE, START_OVER],
            Transform::Compile => &[GO, TEST, LIVE, START_OVER],
        };
        let mut picker = Picker::new(request.title());
        for mode in modes {
            let mut request = request.clone();
            (mode.set_option)(&mut request.options);
            picker.add(mode.label, mode.about, |app| {
                app.with_model(|app| app.start_transform(request));
            });
        }
        let mut request = request.clone();
        picker.add(
            "with instructions",
            "Tell the agent what else you want",
            |app| {
                let about = "Anything more that you want of the agent.";
                app.push(Prompt::text(
                    request.title(),
                    about,
                    "",
                    move |app, text| {
                        request.options.instructions = Some(text);
                        app.choose_transform_mode(&request);
                    },
                ));
            },
        );
        self.push(picker);
    }

    fn start_transform(&mut self, mut request: Request) {
        let snapshot = self.snapshot().clone();
        let title = request.title().to_lowercase();
        // The file may have been saved again while the picker was open.
        if let Some(current) = snapshot.at(&request.skill.path) {
            request.skill = current.clone();
        }
        let work = |job| async move { generate::run(&job, &snapshot, &request).await };
        self.start_job(title, work, |app, outcome| app.review(outcome.proposal));
    }

    pub(super) fn ask_look_up(&mut self) {
        let about = "A question about skilldeck or this project.";
        self.push(Prompt::text("Look up", about, "", App::look_up));
    }

    fn look_up(&mut self, query: String) {
        let snapshot = self.snapshot().clone();
        let request = introspect::Request {
            query: Some(query.clone()),
            ..introspect::Request::default()
        };
        self.start_job(
            "look-up",
            |job| async move { introspect::run(&job, &snapshot, &request, None).await },
            move |app, answer| app.show_answer(&query, answer),
        );
    }

    fn show_answer(&mut self, query: &str, answer: Answer) {
        let passages = match &answer {
            Answer::Search { results, .. } if !results.is_empty() => results,
            _ => return self.show_doc(query, &answer.doc()),
        };
        let mut browser = Browser::new(query);
        for Passage { chunk, .. } in passages {
            let line = row![
                Plain: format!("{}:{}  ", chunk.file, chunk.start_line),
                Dim: chunk.title,
            ];
            let mut doc = Doc::default();
            doc.text(Tone::Plain, chunk.text.trim());
            let file = chunk.file.clone();
            let start = chunk.start_line;
            browser.add(line, doc, move |app| app.open_passage(file, start));
        }
        self.push(browser);
    }

    /// One of the project's opens in the editor. One of skilldeck's own is shown from there on.
    fn open_passage(&mut self, file: String, line: usize) {
        if self.snapshot().has_file(file.as_ref()) {
            return self.jump_to(Place::new(&Path::new(&file).into(), Pos::line(line)));
        }
        let snapshot = self.snapshot().clone();
        let job = self.side_job();
        let request = introspect::Request {
            file: Some(file.clone()),
            start_line: Some(line as u64),
            ..introspect::Request::default()
        };
        let work = async move { introspect::run(&job, &snapshot, &request, None).await };
        self.try_in_background(work, move |app, text| app.show_doc(&file, &text.doc()));
    }

    pub(super) fn build_index(&mut self) {
        let snapshot = self.snapshot().clone();
        let work = |job| async move { introspect::index(&job, &snapshot, None).await };
        self.start_job("indexing", work, |app, indexed| app.say(indexed.text));
    }
}
