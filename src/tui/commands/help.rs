//! The command palette and the help, both made from the table of actions.

use ratatui::text::Line;

use crate::base::config::abbreviate;
use crate::tui::actions::{self, Action, Context, Spec};
use crate::tui::app::{App, Look};
use crate::tui::layers::{Pager, Picker};

const LEGEND: [&str; 2] = [
    "In the tree: ✗ error or failing  ! warning  ~ stale  ○ untested  ✓ passing",
    "             M changed in git  A new in git  ● unsaved",
];

impl App {
    pub(super) fn show_palette(&mut self) {
        let mut picker = Picker::new("Commands");
        for action in actions::all().map(|spec| spec.action) {
            let is_only_a_key = action.is_movement()
                || matches!(action, Action::Palette | Action::Back | Action::Interrupt);
            if !is_only_a_key {
                self.add_action(&mut picker, action);
            }
        }
        self.push(picker);
    }

    /// Adds a row with the action's name, what it does, and its key.
    pub fn add_action(&self, picker: &mut Picker, action: Action) {
        let Some(spec) = actions::all().find(|spec| spec.action == action) else {
            return;
        };
        let keys = self.look.keymap.keys(self.key_context(), action);
        let item = picker.add(spec.name, spec.about, move |app| app.act(action));
        item.key = keys.into_iter().next().unwrap_or_default();
    }

    pub(super) fn show_help(&mut self) {
        let theme = &self.look.theme;
        let mut lines = Vec::new();
        for group in actions::GROUPS {
            let title = theme.strong(format!("{:<18}", group.title));
            lines.push(Line::from(vec![title, theme.dim("while typing")]));
            for spec in group.specs {
                lines.push(help_line(spec, &self.look));
            }
            lines.push(Line::default());
        }
        let config_file = abbreviate(&self.home.config_file());
        for legend in LEGEND {
            lines.push(theme.dim(legend).into());
        }
        lines.push(theme.dim(format!("Change keys in {config_file}")).into());
        self.push(Pager::new("Help", lines));
    }
}

/// An action with no key is shown by what to type in the palette.
fn help_line(spec: &Spec, look: &Look) -> Line<'static> {
    let mut normal = look.keys(Context::Normal, spec.action).join(" ");
    let editor = look.keys(Context::Editor, spec.action).join(" ");
    if normal.is_empty() && editor.is_empty() {
        normal = format!(": {}", spec.name);
    }
    Line::from(vec![
        look.theme.accent(format!("{normal:<18}{editor:<15}")),
        look.theme.plain(spec.about),
    ])
}
