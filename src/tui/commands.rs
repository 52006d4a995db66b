//! What each action does. Those that concern one pane go on to that pane.

use ratatui::text::Line;

use super::actions::{self, Action, Context};
use super::app::{App, Effect};
use super::author::Pane;
use super::layers::{Pager, Picker};
use super::screens::Screen;
use super::theme::Theme;
use crate::workflows::generate;

impl App {
    pub fn act(&mut self, action: Action) {
        if self.screen_act(action) {
            return;
        }
        match action {
            Action::AuthorScreen => self.go(Screen::Author),
            Action::TestsScreen => self.go(Screen::Tests),
            Action::Test | Action::Record => self.run_tests(action == Action::Record),
            Action::PlansScreen => self.go(Screen::Plans),
            Action::Compile => self.generate(generate::Kind::Compile),
            Action::Decompile => self.generate(generate::Kind::Decompile),
            Action::Revise => self.generate(generate::Kind::Revise),
            Action::Architect => self.ask_architect(),
            Action::Introspect => self.introspect(),
            Action::Complete => self.complete(),
            Action::Definition => self.go_to_definition(),
            Action::Portability => self.show_portability(),
            Action::Catalogue => self.show_catalogue(),
            Action::DiscoverScreen => self.open_discover(),
            Action::Refresh => self.refresh_sources(false),
            Action::Audit => self.audit_subject(),
            Action::Install => self.install(),
            Action::Installed => self.show_installed(),
            Action::Dispatch => self.dispatch(),
            Action::FactoryScreen => self.go(Screen::Factory),
            Action::Compose => self.ask_compose(),
            Action::Workflow => self.choose_workflow(),
            Action::Build => self.ask_build(),
            Action::TuneDescription => self.tune_description(),
            Action::Premortem => self.premortem(),
            Action::Autoresearch => self.autoresearch(),
            Action::Evaluate => self.evaluate(),
            Action::Handoff => self.show_handoff(),
            Action::Vault => self.show_vault(),
            Action::Doctor => self.show_doctor(),
            Action::Trust => self.toggle_trust(),
            Action::Compare => self.compare(),
            Action::Triggers => self.test_triggers(),
            Action::Baseline => self.take_baseline(),
            Action::SaveCase => self.save_as_case(),
            Action::Report => self.write_report(),
            Action::Review => self.review_pending(),
            Action::UndoChange => self.undo_change(),
            Action::Approve | Action::Drop => self.say("Nothing is under review here."),
            Action::Back | Action::Interrupt
                if !self.author.is_typing() && self.author.session.stop() => {}
            Action::Quit | Action::Interrupt => self.quit(),
            Action::Run | Action::RunWith => self.run_skill(action == Action::RunWith),
            Action::Reply => self.reply(),
            Action::ShowPrompt => self.show_prompt(),
            Action::OpenRun => self.open_run(),
            Action::ShowTranscript => self.show_transcript(),
            Action::ChooseModel => self.choose_model(|_| {}),
            Action::ToggleElicit => {
                self.author.session.is_elicit_off ^= true;
                self.say(if self.author.session.is_elicit_off {
                    "Skills can no longer ask you questions."
                } else {
                    "Skills can ask you questions."
                });
            }
            Action::Search if self.author.has_focus(Pane::Transcript) => self.search_transcript(),
            Action::Suspend => self.effect = Some(Effect::Suspend),
            Action::Palette => self.palette(),
            Action::Help => self.help(),
            Action::ChooseTheme => self.choose_theme(),
            Action::Rescan => {
                self.live.rescan();
                self.effect = Some(Effect::Redraw);
            }
            Action::NewSkill => self.new_skill(),
            Action::Init => self.init(),
            Action::Save => self.save(),
            Action::Diff => self.diff(),
            Action::Unsaved => self.list_unsaved(),
            Action::ExternalEditor => self.edit_externally(),
            Action::Fix => self.fix(),
            Action::Copy => self.copy(),
            _ => {
                if let Err(why) = self.author.act(action) {
                    self.say(why);
                }
            }
        }
    }

    fn palette(&mut self) {
        let mut picker = Picker::new("Commands");
        let specs = actions::GROUPS
            .iter()
            .filter(|(group, _)| *group != actions::MOVING)
            .flat_map(|(_, specs)| *specs);
        for spec in specs.filter(|spec| {
            !matches!(
                spec.action,
                Action::Palette | Action::Back | Action::Interrupt
            )
        }) {
            let key = self
                .look
                .keymap
                .keys(self.context(), spec.action)
                .into_iter()
                .next()
                .unwrap_or_default();
            picker
                .add(spec.name, spec.about, move |app| app.act(spec.action))
                .key = key;
        }
        self.push(picker);
    }

    fn help(&mut self) {
        let (theme, keymap) = (&self.look.theme, &self.look.keymap);
        let mut lines = Vec::new();
        for (group, specs) in actions::GROUPS {
            lines.push(Line::from(vec![
                theme.strong(format!("{group:<18}")),
                theme.dim("while typing"),
            ]));
            for spec in *specs {
                let [normal, editor] =
                    Context::ALL.map(|context| keymap.keys(context, spec.action).join(" "));
                let normal = if normal.is_empty() && editor.is_empty() {
                    format!(": {}", spec.name)
                } else {
                    normal
                };
                lines.push(Line::from(vec![
                    theme.accent(format!("{normal:<18}{editor:<15}")),
                    theme.plain(spec.about),
                ]));
            }
            lines.push(Line::default());
        }
        lines.push(
            theme
                .dim("In the tree: ✓ fine  ! warning  ✗ error  ● unsaved")
                .into(),
        );
        lines.push(
            theme
                .dim(format!(
                    "Change keys in {}",
                    crate::base::config::abbreviate(&self.home.config_file())
                ))
                .into(),
        );
        self.push(Pager::new("Help", lines));
    }

    fn choose_theme(&mut self) {
        let mut picker = Picker::new("Theme");
        for name in Theme::names(&self.home) {
            picker.add(name.clone(), "", move |app| {
                let loaded = Theme::load(&name, &app.home, app.depth);
                let Some(theme) = app.attempt(loaded) else {
                    return;
                };
                app.look.theme = theme;
                app.attempt(app.home.remember("theme", &name));
            });
        }
        self.push(picker);
    }
}
