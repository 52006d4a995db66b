//! The entries of the Cascade pane: each resolved value with where it comes from, what is not
//! inherited, how the user's agents take the skill, and the skills that an edit reaches.

use ratatui::text::Span;
use serde_json::Value;

use super::Place;
use super::entries::{Entry, EntryBuilder, MARK_WIDTH, MAX_TEXT_CHARS, Owner};
use super::selected::SelectedSkill;
use crate::analysis::cascade::{Cascade, Origin, Resolved};
use crate::analysis::check::spec::is_portable;
use crate::analysis::project::library;
use crate::base::text::{count, excerpt, yaml_flow};
use crate::ops::live::draft::Affected;
use crate::ops::usage::Report;
use crate::tui::theme::PLAIN;
use crate::tui::widgets::column;

/// More affected skills than this are summed up in one row.
const MAX_AFFECTED: usize = 200;

impl From<&Origin> for Place {
    fn from(origin: &Origin) -> Self {
        Self::new(&origin.path, origin.at)
    }
}

impl EntryBuilder<'_> {
    pub fn cascade(self, selected: &SelectedSkill, usage: Option<&Report>) -> Vec<Entry> {
        let Some(cascade) = &selected.cascade else {
            return self.agents(&selected.agents);
        };
        let mut entries = self.cascade_heading(selected, cascade);
        if let Some(report) = usage
            && let Some(usage) = report.of_skill(&cascade.skill().path)
        {
            entries.push(self.usage(report, usage));
        }
        entries.extend(self.triggers(&selected.triggers));
        let table = Table::new(self, selected, cascade);
        entries.extend(table.values());
        entries.extend(table.removed_keys());
        entries.extend(table.uninherited_keys());
        if !selected.agents.verdicts.is_empty() && shown_values(cascade).next().is_some() {
            entries.push(Entry::row(Vec::new()));
        }
        entries.extend(self.agents(&selected.agents));
        entries.extend(self.affected(&selected.affected));
        entries
    }

    /// The chain of bases, with anything that is wrong with it.
    fn cascade_heading(self, selected: &SelectedSkill, cascade: &Cascade) -> Vec<Entry> {
        let theme = self.theme;
        let mut entries = Vec::new();
        if selected.is_unreadable {
            let text = " ! as it was when the frontmatter last read";
            entries.push(self.paragraph(vec![theme.span("status.warning", text)], MARK_WIDTH));
        }
        let bases = &cascade.chain[1..];
        let mut names = vec![theme.strong(format!(" {}", cascade.skill().name))];
        let plugin = selected
            .agents
            .verdicts
            .iter()
            .find_map(|it| it.row.candidate.plugin.as_ref());
        if let Some(plugin) = plugin {
            names.push(theme.dim(format!(" in plugin {}", plugin.name)));
        }
        for base in bases {
            names.push(theme.dim(format!(" ‹ {}", base.name)));
        }
        let mut chain = self.paragraph(names, MARK_WIDTH);
        chain.place = bases.first().map(|base| Place::start_of(&base.path));
        entries.push(chain);
        for fault in &cascade.faults {
            entries.push(self.problem(fault, Owner::Implied));
        }
        // Said up here, since a short pane has no room for the list at the end.
        let reached = &selected.affected;
        let changed = reached
            .iter()
            .filter(|skill| !skill.changes.is_empty())
            .count();
        if changed > 0 {
            let all = count(reached.len(), "skill");
            let text = format!(" This edit affects {changed} of {all}");
            entries.push(self.paragraph(vec![theme.span("ui.changed", text)], 1));
        }
        entries
    }

    fn affected(self, all: &[Affected]) -> Vec<Entry> {
        if all.is_empty() {
            return Vec::new();
        }
        let theme = self.theme;
        let heading = theme.strong(format!(" Reaches {}", count(all.len(), "skill")));
        let mut entries = vec![Entry::row(Vec::new()), Entry::row(vec![heading])];
        for skill in all.iter().take(MAX_AFFECTED) {
            let spans = if skill.changes.is_empty() {
                vec![theme.dim(format!(" {}", skill.name))]
            } else {
                vec![
                    theme.span("ui.changed", "•"),
                    theme.plain(&skill.name),
                    theme.dim(format!("  {}", skill.changes.join(", "))),
                ]
            };
            entries.push(Entry::row(spans).leading_to(Place::start_of(&skill.path)));
        }
        if all.len() > MAX_AFFECTED {
            let rest = format!(" and {} more", all.len() - MAX_AFFECTED);
            entries.push(Entry::row(vec![theme.dim(rest)]));
        }
        entries
    }
}

/// The cascade's keys and values, in aligned columns.
struct Table<'a> {
    builder: EntryBuilder<'a>,
    selected: &'a SelectedSkill,
    cascade: &'a Cascade,
    key_width: usize,
}

struct ValueRow<'a> {
    mark: Span<'static>,
    key: &'a str,
    value: Span<'static>,
    /// The last column: the level that the value comes from, or how its parts were merged.
    source: String,
    origin: &'a Origin,
}

/// `default`'s own switches are in the middleware list, and would only add noise here.
fn shown_values(cascade: &Cascade) -> impl Iterator<Item = (&String, &Resolved)> {
    let is_default_itself = cascade.chain.len() <= 1;
    cascade.values.iter().filter(move |(_, resolved)| {
        is_default_itself || resolved.origin.path != library::default().path
    })
}

fn value_text(value: &Value) -> String {
    excerpt(&yaml_flow(value), MAX_TEXT_CHARS)
}

impl<'a> Table<'a> {
    fn new(builder: EntryBuilder<'a>, selected: &'a SelectedSkill, cascade: &'a Cascade) -> Self {
        let keys = shown_values(cascade)
            .map(|(key, _)| key)
            .chain(cascade.missing.iter().map(|missing| &missing.key));
        let widest = keys.map(|key| builder.theme.plain(key).width()).max();
        Self {
            builder,
            selected,
            cascade,
            key_width: widest.unwrap_or(0).min(builder.width / 3) + 1,
        }
    }

    fn values(&self) -> Vec<Entry> {
        let mut entries = Vec::new();
        for (key, resolved) in shown_values(self.cascade) {
            entries.extend(self.value(key, resolved));
        }
        let skill = self.cascade.skill();
        // The agents' entries take the place of this.
        if entries.is_empty() && (!is_portable(skill) || skill.role.is_some()) {
            entries.push(self.builder.note("No metadata, of its own or inherited."));
        }
        entries
    }

    /// A value's row, and under it the parts that were merged into it or that it replaced.
    fn value(&self, key: &str, resolved: &Resolved) -> Vec<Entry> {
        let theme = self.builder.theme;
        let is_changed = self.selected.has_changed(key);
        let style = if is_changed { "ui.changed" } else { PLAIN };
        let source = if resolved.merged.is_empty() {
            self.level_name(&resolved.origin)
        } else {
            yaml_flow(&serde_json::json!(resolved.strategy))
        };
        let mut entries = vec![self.row(ValueRow {
            mark: theme.span(style, if is_changed { "•" } else { " " }),
            key,
            value: theme.span(style, value_text(&resolved.value)),
            source,
            origin: &resolved.origin,
        })];
        for part in &resolved.merged {
            let text = format!("+ {}", value_text(&part.value));
            entries.push(self.part_row(text, self.level_name(&part.origin), &part.origin));
        }
        for old in &resolved.replaced {
            let source = format!("{} (replaced)", self.level_name(&old.origin));
            entries.push(self.part_row(value_text(&old.value), source, &old.origin));
        }
        entries
    }

    fn level_name(&self, origin: &Origin) -> String {
        if origin.path == self.cascade.skill().path {
            "here".to_owned()
        } else {
            origin.level.clone()
        }
    }

    fn part_row(&self, text: String, source: String, origin: &Origin) -> Entry {
        self.row(ValueRow {
            mark: " ".into(),
            key: "",
            value: self.builder.theme.dim(text),
            source,
            origin,
        })
    }

    fn row(&self, row: ValueRow) -> Entry {
        let theme = self.builder.theme;
        let room = self.builder.width.saturating_sub(self.key_width + 1);
        // The source gets what the value leaves, and at least three fifths if it needs them.
        let source_room = room.saturating_sub(row.value.width() + 1).max(room * 3 / 5);
        let source = theme.dim(format!(" {}", excerpt(&row.source, source_room)));
        let value_width = room.saturating_sub(source.width());

        let mut details = Vec::new();
        if row.value.width() > value_width {
            details.extend(self.builder.detail(&row.value.content));
        }
        details.extend(self.builder.detail(&row.origin.place()));
        let mut entry = Entry::row(vec![
            row.mark,
            column(theme.plain(row.key), self.key_width),
            column(row.value, value_width),
            source,
        ]);
        entry.details = details;
        entry.leading_to(Place::from(row.origin))
    }

    /// The keys that the last edit took away.
    fn removed_keys(&self) -> Vec<Entry> {
        let theme = self.builder.theme;
        let mut entries = Vec::new();
        for key in &self.selected.changed_keys {
            let is_uninherited = self.cascade.missing.iter().any(|other| other.key == *key);
            if self.cascade.get(key).is_none() && !is_uninherited {
                entries.push(Entry::row(vec![
                    theme.span("ui.changed", "•"),
                    column(theme.dim(key), self.key_width),
                    theme.dim(" gone"),
                ]));
            }
        }
        entries
    }

    /// The keys that a base has and this skill does not get, each with the reason.
    fn uninherited_keys(&self) -> Vec<Entry> {
        let theme = self.builder.theme;
        let mut entries = Vec::new();
        // No skill inherits a role, so saying so each time would be noise.
        for missing in self
            .cascade
            .missing
            .iter()
            .filter(|missing| missing.key != "role")
        {
            let spans = vec![
                self.builder.change_mark(self.selected, &missing.key),
                column(theme.dim(&missing.key), self.key_width),
                theme.dim(format!("∅ {}", missing.reason)),
            ];
            let entry = self.builder.paragraph(spans, self.key_width + MARK_WIDTH);
            entries.push(entry.leading_to(Place::from(&missing.origin)));
        }
        entries
    }
}
