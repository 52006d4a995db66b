//! Having an agent compile, decompile or revise the selected skill, and looking things up.

use crate::ops::generate::{self, Options, Request, Transform};
use crate::ops::introspect;
use crate::tui::app::App;
use crate::tui::layers::{Picker, Prompt};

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
const START_OVER: Mode = Mode {
    label: "start over",
    about: "As go, but forget an interrupted run",
    set_option: |options| options.fresh = true,
};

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
        let modes: &[Mode] = if request.transform == Transform::Revise {
            &[GO, LIVE, FRONTMATTER_ONLY, START_OVER]
        } else {
            &[GO, LIVE, START_OVER]
        };
        let mut picker = Picker::new(request.title());
        for mode in modes {
            let mut request = request.clone();
            (mode.set_option)(&mut request.options);
            picker.add(mode.label, mode.about, |app| {
                app.with_model(|app| app.start_transform(request));
            });
        }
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
        self.start_job(title, work, App::review);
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
            "search",
            |job| async move { introspect::run(&job, &snapshot, &request, None).await },
            move |app, answer| app.show_doc(&query, &answer.doc()),
        );
    }
}
