//! Draws the tree of skills.

use std::mem;
use std::path::Path;

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::grouping::Grouping;
use super::marks::Mark;
use super::outline::{self, Entry, Group, Item};
use super::{Row, Tree};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::{Kind, Role, Scope, Skill};
use crate::base::stage::ChangeKind;
use crate::base::{disk, text};
use crate::eval::state::TestState;
use crate::tui::editor::Buffers;
use crate::tui::shared::Shared;
use crate::tui::theme::Theme;
use crate::tui::widgets::{Canvas, Focus, ellipsize, ellipsize_start, split_top};

/// The columns of a row that are not its name: the border, the mark, and room for `M`.
const ROW_TRIMMINGS: usize = 6;
/// The longest word at the end of a row, " untested".
const WORD_WIDTH: usize = 9;
/// A plugin's name is left out rather than cut shorter than this.
const MIN_PREFIX_WIDTH: usize = 4;
/// How much further than its skill a bundled file is indented.
const FILE_INDENT: &str = "    ";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TreeFocus {
    Rows,
    Filter,
    Elsewhere,
}

impl Tree {
    pub fn title(&self, snapshot: &Snapshot) -> String {
        let total = text::with_commas(snapshot.skills().len());
        if self.is_filtered() {
            let skill_rows = self.rows.iter().filter(|row| row.file.is_none());
            let matches = skill_rows.filter_map(|row| self.outline.skill_of(row.node));
            let matches = matches
                .filter(|skill| skill.scope != Scope::Library)
                .count();
            let what = if self.lists_only_changed() {
                "Changed"
            } else {
                "Skills"
            };
            return format!("{what} {matches} of {total}");
        }
        match self.outline.grouping {
            Grouping::Folder => format!("Skills {total}"),
            other => format!("Skills {total} by {}", other.name()),
        }
    }

    /// The pane's width that every name fits in, and the one that all else fits in too.
    pub fn wanted_widths(&self) -> (usize, usize) {
        let outline = &self.outline;
        (
            outline.widest_name + ROW_TRIMMINGS,
            outline.widest_row + ROW_TRIMMINGS + WORD_WIDTH,
        )
    }

    pub fn draw(
        &mut self,
        canvas: &mut Canvas,
        mut area: Rect,
        shared: &Shared,
        buffers: &Buffers,
        focus: TreeFocus,
    ) {
        let theme = canvas.theme();
        if let Some(filter) = &self.filter {
            let (top, rest) = split_top(area, 1);
            let filter_focus = Focus::when(focus == TreeFocus::Filter);
            filter.draw(
                canvas,
                top,
                theme.accent("/ "),
                "name, path or words",
                filter_focus,
            );
            area = rest;
        }
        if self.rows.is_empty() && self.query().is_some() {
            return canvas.empty_state(area, "No skill matches. Esc clears the filter.");
        } else if self.rows.is_empty() {
            return canvas.empty_state(area, "No skill has changed. Esc lists them all.");
        }
        if self.has_folded_group_near_cursor(area.height.into()) {
            self.group_marks.refresh(&self.outline, shared);
        }
        let cursor = match focus {
            TreeFocus::Rows | TreeFocus::Filter => "ui.cursor",
            TreeFocus::Elsewhere => "ui.cursor.idle",
        };
        // Taken out, since it changes while it reads the rows from `self`.
        let mut list = mem::take(&mut self.list);
        let builder = LineBuilder {
            tree: self,
            shared,
            buffers,
            theme,
            width: area.width.into(),
        };
        list.draw(canvas, area, self.rows.len(), cursor, |index| {
            vec![builder.line(&self.rows[index])]
        });
        self.list = list;
    }

    /// Whether one that has marks to show may be on screen. The built-in skills have none.
    fn has_folded_group_near_cursor(&self, height: usize) -> bool {
        let first = self.list.selected.saturating_sub(height);
        let mut near = self.rows.iter().skip(first).take(2 * height + 1);
        near.any(|row| {
            let group = self.outline.nodes[row.node].group();
            let first_skill = group.map(|it| &self.outline.entries[it.entries.start].skill);
            first_skill.is_some_and(|it| it.scope != Scope::Library) && !self.is_open(row.node)
        })
    }
}

struct LineBuilder<'a> {
    tree: &'a Tree,
    shared: &'a Shared,
    buffers: &'a Buffers,
    theme: &'a Theme,
    width: usize,
}

/// The two ends of a row. The left one is cut if they do not both fit.
#[derive(Default)]
struct Ends {
    left: Vec<Span<'static>>,
    right: Vec<Span<'static>>,
}

impl LineBuilder<'_> {
    fn line(&self, row: &Row) -> Line<'static> {
        let outline = &self.tree.outline;
        let node = &outline.nodes[row.node];
        let indent = if self.tree.is_filtered() {
            0
        } else {
            outline::indent(node.depth).min(self.width / 3)
        };
        let room = self.width.saturating_sub(indent);
        let Ends { mut left, right } = match (&node.item, &row.file) {
            (Item::Overview, _) => Ends {
                left: vec![self.theme.strong("  Overview")],
                right: Vec::new(),
            },
            (Item::Group(group), _) => self.group(row.node, group),
            (Item::Skill { entry } | Item::LoneSkill { entry }, Some(file)) => {
                self.bundled_file(&outline.entries[*entry].skill, file, room)
            }
            (Item::Skill { entry }, None) => self.skill(&outline.entries[*entry], None, room),
            (Item::LoneSkill { entry }, None) => {
                let entry = &outline.entries[*entry];
                self.skill(entry, entry.plugin_prefix(), room)
            }
        };
        left.insert(0, " ".repeat(indent).into());
        let right = Line::from(right);
        let room = self.width.saturating_sub(right.width());
        let mut line = ellipsize(left.into(), room);
        let gap = room.saturating_sub(line.width());
        line.spans.push(" ".repeat(gap).into());
        line.spans.extend(right.spans);
        line
    }

    /// A folded group shows its worst mark, and how many skills it hides.
    fn group(&self, node: usize, group: &Group) -> Ends {
        let theme = self.theme;
        let is_open = self.tree.is_open(node);
        let mut ends = Ends::default();
        ends.left.push(theme.dim(if is_open { "▾ " } else { "▸ " }));
        ends.left
            .push(theme.strong(self.tree.outline.label_of(group)));
        if is_open {
            return ends;
        }
        let marks = &self.tree.group_marks;
        if self.tree.outline.entries[group.entries.start].skill.scope != Scope::Library {
            if marks.is_any_changed(&group.entries) {
                ends.right.push(self.change_mark(ChangeKind::Changed));
            }
            let worst = marks.worst_among(&group.entries).map(Mark::look);
            ends.right
                .extend(worst.map(|(tone, symbol)| theme.toned(tone, format!(" {symbol}"))));
        }
        ends.right
            .push(theme.dim(format!(" {}", group.entries.len())));
        ends
    }

    /// The name comes first. The word at the end and the plugin get what room is left, in turn.
    fn skill(&self, entry: &Entry, plugin: Option<&str>, room: usize) -> Ends {
        let theme = self.theme;
        let skill = &entry.skill;
        let is_built_in = skill.scope == Scope::Library;
        // Among matches there is no group to say that a skill is built in.
        let is_built_in_match = is_built_in && self.tree.is_filtered();
        let name = if is_built_in_match || self.shared.snapshot().shadowed_by(skill).is_some() {
            theme.dim(&skill.name)
        } else {
            theme.plain(&skill.name)
        };
        let (tone, symbol) = Mark::of(&skill.path, self.shared).look();
        let mark = theme.toned(tone, if is_built_in { " " } else { symbol });
        let mut left = vec![mark, " ".into(), name];

        let mut right = self.unsaved_mark(&skill.path);
        let changes = self.shared.status.change_set();
        let change = changes.and_then(|changes| changes.skills.get(&skill.path));
        right.extend(change.map(|kind| self.change_mark(*kind)));
        let mut spare = room.saturating_sub(left.iter().chain(&right).map(Span::width).sum());
        let word = if is_built_in_match {
            Some(theme.dim(" built in"))
        } else {
            self.word(skill)
        };
        let usage = self.shared.status.usage.as_ref();
        let usage = usage.and_then(|report| report.of_skill(&skill.path));
        let mut words = [word, usage.map(|it| theme.dim(format!(" {}", it.word())))];
        // That it has no cases says less than whether it is used, and its mark says so too.
        if self
            .shared
            .case_counts_of(&skill.path)
            .is_none_or(|it| it.total() == 0)
        {
            words.reverse();
        }
        for word in words.into_iter().flatten() {
            if word.width() <= spare {
                spare -= word.width();
                right.push(word);
            }
        }
        if let Some(plugin) = plugin
            && spare > MIN_PREFIX_WIDTH
        {
            left.insert(
                2,
                theme.dim(format!("{}:", text::excerpt(plugin, spare - 1))),
            );
        }
        Ends { left, right }
    }

    /// How its tests stand, or else what is special about it.
    fn word(&self, skill: &Skill) -> Option<Span<'static>> {
        let counts = self.shared.case_counts_of(&skill.path);
        let has_cases = counts.is_some_and(|counts| counts.total() > 0);
        let is_failing = counts.is_some_and(|counts| counts.failed > 0);
        let mut outdated = self.shared.status.outdated.iter();
        if !is_failing && outdated.any(|copy| copy.source.path == skill.path) {
            return Some(
                self.theme
                    .toned(crate::base::doc::Tone::Warning, " outdated"),
            );
        }
        if !has_cases && let Some(badge) = badge(skill) {
            return Some(self.theme.dim(format!(" {badge}")));
        }
        if skill.scope >= Scope::User || skill.is_unreadable() {
            return None;
        }
        let counts = counts?;
        // Where only some rows would have room for it, it would seem to set those apart.
        let fits_everywhere =
            self.width >= self.tree.outline.widest_name + ROW_TRIMMINGS + WORD_WIDTH - 2;
        let is_untested = counts.state() == TestState::Untested;
        (fits_everywhere || !is_untested).then(|| {
            self.theme
                .toned(counts.state().tone(), format!(" {}", counts.label()))
        })
    }

    fn bundled_file(&self, skill: &Skill, file: &Path, room: usize) -> Ends {
        let name = disk::slashed(file.strip_prefix(skill.folder()).unwrap_or(file));
        let mut right = self.unsaved_mark(file);
        let changes = self.shared.status.change_set();
        let root = self.shared.snapshot().root();
        let change = changes.and_then(|changes| changes.kind_of(root, file));
        right.extend(change.map(|kind| self.change_mark(kind)));
        let taken: usize = right.iter().map(Span::width).sum();
        let name = ellipsize_start(&name, room.saturating_sub(FILE_INDENT.len() + taken));
        Ends {
            left: vec![self.theme.dim(format!("{FILE_INDENT}{name}"))],
            right,
        }
    }

    fn change_mark(&self, kind: ChangeKind) -> Span<'static> {
        self.theme.toned(kind.tone(), format!(" {}", kind.letter()))
    }

    fn unsaved_mark(&self, path: &Path) -> Vec<Span<'static>> {
        if self.buffers.is_unsaved(path) {
            vec![self.theme.span("ui.changed", " ●")]
        } else {
            Vec::new()
        }
    }
}

/// A word for what is special about a skill.
fn badge(skill: &Skill) -> Option<&'static str> {
    if let Some(module) = &skill.compiled {
        return Some(if module.fresh {
            "compiled"
        } else {
            "recompile"
        });
    }
    match skill.role {
        Some(Role::Main) => Some("main"),
        Some(Role::Middleware) => Some("mw"),
        Some(Role::Context) => Some("ctx"),
        _ if skill.kind() == Kind::Code => Some("js"),
        _ => None,
    }
}
