//! Draws the tree of skills.

use std::mem;
use std::path::Path;

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::outline::{Group, Grouping, Item};
use super::{Row, Tree};
use crate::analysis::project::{Snapshot, library};
use crate::analysis::skill::{Kind, Role, Scope, Skill};
use crate::base::{disk, text};
use crate::ops::live::Health;
use crate::tui::editor::Buffers;
use crate::tui::theme::Theme;
use crate::tui::widgets::{Canvas, Focus, ellipsize, ellipsize_start, split_top};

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
        if self.query().is_some() {
            let skill_rows = self.rows.iter().filter(|row| row.file.is_none());
            let matches = skill_rows
                .filter_map(|row| self.nodes[row.node].skill_path())
                .filter(|path| !path.starts_with(library::ROOT));
            return format!("Skills {} of {total}", matches.count());
        }
        match self.grouping {
            Grouping::Folder => format!("Skills {total}"),
            other => format!("Skills {total} by {}", other.name()),
        }
    }

    pub fn draw(
        &mut self,
        canvas: &mut Canvas,
        mut area: Rect,
        snapshot: &Snapshot,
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
            if self.rows.is_empty() {
                return canvas.empty_state(rest, "No skill matches. Esc clears the filter.");
            }
            area = rest;
        }
        let cursor = match focus {
            TreeFocus::Rows | TreeFocus::Filter => "ui.cursor",
            TreeFocus::Elsewhere => "ui.cursor.idle",
        };
        // Taken out, since it changes while it reads the rows from `self`.
        let mut list = mem::take(&mut self.list);
        let builder = LineBuilder {
            tree: self,
            snapshot,
            buffers,
            theme,
            width: area.width.into(),
        };
        list.draw(canvas, area, self.rows.len(), cursor, |index| {
            vec![builder.line(&self.rows[index])]
        });
        self.list = list;
    }
}

struct LineBuilder<'a> {
    tree: &'a Tree,
    snapshot: &'a Snapshot,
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
        let node = &self.tree.nodes[row.node];
        let indent = self.indent(node.depth);
        let Ends { mut left, right } = match (&node.item, &row.file) {
            (Item::Group(group), _) => self.group(row.node, group),
            (Item::Skill { path, .. }, Some(file)) => self.bundled_file(path, file, indent),
            (Item::Skill { path, health }, None) => match self.snapshot.at(path) {
                Some(skill) => self.skill(skill, *health),
                None => return Line::default(),
            },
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

    /// Two columns for each of the first two levels and then one, to leave room for names.
    fn indent(&self, depth: usize) -> usize {
        if self.tree.query().is_some() {
            return 0;
        }
        (depth + depth.min(2)).min(self.width / 3)
    }

    /// A folded group shows its worst mark, and how many skills it hides.
    fn group(&self, node: usize, group: &Group) -> Ends {
        let theme = self.theme;
        let is_open = self.tree.is_open(node);
        let mut ends = Ends::default();
        ends.left.push(theme.dim(if is_open { "▾ " } else { "▸ " }));
        ends.left.push(theme.strong(&group.label));
        if is_open {
            return ends;
        }
        let mut worst = Health::Fine;
        for inner in &self.tree.nodes[node..group.end] {
            if let Item::Skill { health, .. } = inner.item {
                worst = worst.max(health);
            }
        }
        if worst > Health::Fine {
            ends.right.extend([" ".into(), self.health_mark(worst)]);
        }
        ends.right
            .push(theme.dim(format!(" {}", group.skill_count)));
        ends
    }

    fn skill(&self, skill: &Skill, health: Health) -> Ends {
        let theme = self.theme;
        // Among matches there is no group to say that a skill is built in.
        let is_built_in_match = skill.scope == Scope::Library && self.tree.query().is_some();
        let name = if is_built_in_match || self.snapshot.shadowed_by(skill).is_some() {
            theme.dim(&skill.name)
        } else {
            theme.plain(&skill.name)
        };
        let mut right = self.unsaved_mark(&skill.path);
        if is_built_in_match {
            right.push(theme.dim(" built in"));
        } else if let Some(badge) = badge(skill) {
            right.push(theme.dim(format!(" {badge}")));
        }
        Ends {
            left: vec![self.health_mark(health), " ".into(), name],
            right,
        }
    }

    fn bundled_file(&self, skill: &Path, file: &Path, indent: usize) -> Ends {
        let name = disk::slashed(file.strip_prefix(disk::parent(skill)).unwrap_or(file));
        let room = self.width.saturating_sub(indent + FILE_INDENT.len());
        let name = ellipsize_start(&name, room);
        Ends {
            left: vec![self.theme.dim(format!("{FILE_INDENT}{name}"))],
            right: self.unsaved_mark(file),
        }
    }

    fn health_mark(&self, health: Health) -> Span<'static> {
        match health {
            Health::Fine => self.theme.span("status.good", "✓"),
            Health::Warning => self.theme.span("status.warning", "!"),
            Health::Error => self.theme.span("status.error", "✗"),
        }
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
        return Some(if module.fresh { "compiled" } else { "stale" });
    }
    match skill.role {
        Some(Role::Main) => Some("main"),
        Some(Role::Middleware) => Some("mw"),
        Some(Role::Context) => Some("ctx"),
        _ if skill.kind() == Kind::Code => Some("js"),
        _ => None,
    }
}
