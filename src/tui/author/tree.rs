//! The skill tree: folding, filtering and the cursor.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use nucleo_matcher::pattern::{CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Matcher, Utf32Str};
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::outline::{self, Grouping, Item, Node};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::{Kind, Role, Scope, Skill};
use crate::base::disk;
use crate::ops::live::{Analysis, Health, Update};
use crate::tui::actions::Action;
use crate::tui::theme::Theme;
use crate::tui::widgets::{Canvas, Field, List, ellipsize, ellipsize_start, split_top};

/// A node, or one of a skill node's files.
#[derive(Clone, PartialEq)]
struct Row {
    node: usize,
    file: Option<Arc<Path>>,
}

#[derive(Default)]
pub struct Tree {
    pub grouping: Grouping,
    nodes: Vec<Node>,
    /// The nodes of each skill: one for each of its tags.
    nodes_of: HashMap<Arc<Path>, Vec<usize>>,
    rows: Vec<Row>,
    pub list: List,
    /// Groups that the user folded or unfolded.
    open: HashMap<Arc<str>, bool>,
    showing_files: HashSet<Arc<Path>>,
    pub filter: Option<Field>,
}

impl Tree {
    /// The skill under the cursor, and the file of it, if the cursor is on one.
    pub fn selection(&self) -> Option<(&Arc<Path>, Option<&Arc<Path>>)> {
        let row = self.rows.get(self.list.selected)?;
        match &self.nodes[row.node].item {
            Item::Skill { path, .. } => Some((path, row.file.as_ref())),
            Item::Group { .. } => None,
        }
    }

    pub fn project_changed(&mut self, old: &Snapshot, update: &Update) {
        let new = &update.analysis.snapshot;
        let moved = |path: &Arc<Path>| {
            old.at(path).map(|skill| outline::placement(skill))
                != new.at(path).map(|skill| outline::placement(skill))
        };
        if update.revision == 0 || update.changes.skills.iter().any(moved) {
            return self.rebuild(&update.analysis);
        }
        update
            .rechecked
            .iter()
            .for_each(|path| self.mark(path, &update.analysis));
        // Filtering reads every skill, so it is done again only when a text that it matches has changed.
        let is_reworded = |path: &Arc<Path>| {
            old.at(path).map(|skill| &skill.description)
                != new.at(path).map(|skill| &skill.description)
        };
        if !self.showing_files.is_empty()
            || (self.filter.is_some() && update.changes.skills.iter().any(is_reworded))
        {
            self.keeping_cursor(new, |tree| tree.lay_out(new));
        }
    }

    pub fn rebuild(&mut self, analysis: &Analysis) {
        let is_first = self.nodes.is_empty()
            || self.nodes_of.keys().all(|path| {
                analysis
                    .snapshot
                    .at(path)
                    .is_none_or(|skill| skill.scope == Scope::Library)
            });
        self.keeping_cursor(&analysis.snapshot, |tree| {
            (tree.nodes, tree.nodes_of) = (
                outline::build(&analysis.snapshot, tree.grouping),
                HashMap::new(),
            );
            for (index, node) in tree.nodes.iter().enumerate() {
                if let Item::Skill { path, .. } = &node.item {
                    tree.nodes_of.entry(path.clone()).or_default().push(index);
                }
            }
            analysis
                .troubled()
                .for_each(|(path, _)| tree.mark(path, analysis));
            tree.lay_out(&analysis.snapshot);
        });
        if is_first && self.selection().is_none() {
            self.list.selected = self
                .rows
                .iter()
                .position(|row| matches!(self.nodes[row.node].item, Item::Skill { .. }))
                .unwrap_or(0);
        }
    }

    fn mark(&mut self, path: &Path, analysis: &Analysis) {
        for &index in self.nodes_of.get(path).into_iter().flatten() {
            if let Item::Skill { health, .. } = &mut self.nodes[index].item {
                *health = analysis.health(path);
            }
        }
    }

    fn keeping_cursor(&mut self, snapshot: &Snapshot, change: impl FnOnce(&mut Self)) {
        let before = self
            .selection()
            .map(|(skill, file)| (skill.clone(), file.cloned()));
        change(self);
        self.list.selected = self.list.selected.min(self.rows.len().saturating_sub(1));
        if let Some((skill, file)) =
            before.filter(|(skill, file)| self.selection() != Some((skill, file.as_ref())))
        {
            self.reveal(snapshot, &skill, file.filter(|file| snapshot.has(file)));
        }
    }

    fn is_open(&self, index: usize) -> bool {
        match &self.nodes[index].item {
            Item::Group {
                key, starts_open, ..
            } => *self.open.get(key).unwrap_or(starts_open),
            Item::Skill { path, .. } => self.showing_files.contains(path),
        }
    }

    fn set_open(&mut self, index: usize, open: bool) {
        match &self.nodes[index].item {
            Item::Group { key, .. } => _ = self.open.insert(key.clone(), open),
            Item::Skill { path, .. } if open => _ = self.showing_files.insert(path.clone()),
            Item::Skill { path, .. } => _ = self.showing_files.remove(path),
        }
    }

    fn query(&self) -> Option<&str> {
        self.filter
            .as_ref()
            .map(|field| field.text().trim())
            .filter(|query| !query.is_empty())
    }

    fn lay_out(&mut self, snapshot: &Snapshot) {
        let unfolded = std::iter::successors(Some(0), |&index| match self.nodes.get(index)?.item {
            Item::Group { end, .. } if !self.is_open(index) => Some(end),
            _ => Some(index + 1),
        });
        let shown = self.query().map_or_else(
            || unfolded.filter(|&index| index < self.nodes.len()).collect(),
            |query| self.matches(snapshot, query),
        );
        let mut rows = Vec::with_capacity(shown.len());
        for node in shown {
            rows.push(Row { node, file: None });
            if let Item::Skill { path, .. } = &self.nodes[node].item
                && !self.showing_files.is_empty()
                && self.is_open(node)
                && let Some(skill) = snapshot.at(path)
            {
                rows.extend(snapshot.files_of(skill).into_iter().map(|file| Row {
                    node,
                    file: Some(file),
                }));
            }
        }
        self.rows = rows;
    }

    /// Fuzzy matches of the name, the best first; then skills whose path or description has every word.
    fn matches(&self, snapshot: &Snapshot, query: &str) -> Vec<usize> {
        let pattern = Pattern::parse(query, CaseMatching::Ignore, Normalization::Smart);
        let words: Vec<_> = query
            .split_whitespace()
            .filter_map(|word| regex::Regex::new(&format!("(?i){}", regex::escape(word))).ok())
            .collect();
        let (mut matcher, mut scratch) = (Matcher::default(), Vec::new());
        let skills = snapshot
            .skills()
            .chain(crate::analysis::project::library::all().map(|skill| -> &_ { skill }));
        let ranks = skills.filter_map(|skill| {
            let has_words = || {
                words.iter().all(|word| {
                    word.is_match(&skill.description)
                        || word.is_match(&skill.path.to_string_lossy())
                })
            };
            let score = pattern
                .score(Utf32Str::new(&skill.name, &mut scratch), &mut matcher)
                .or_else(|| has_words().then_some(0))?;
            Some((
                skill.name != query,
                skill.scope == Scope::Library,
                std::cmp::Reverse(score),
                skill.name.len(),
                skill.scope,
                skill.path.as_os_str().len(),
                skill,
            ))
        });
        let mut ranks: Vec<_> = ranks.collect();
        ranks.sort_by_key(|rank| (rank.0, rank.1, rank.2, rank.3, rank.4, rank.5));
        ranks
            .into_iter()
            .filter_map(|rank| self.nodes_of.get(&rank.6.path)?.first().copied())
            .collect()
    }

    /// Call after the filter's text changed.
    pub fn refilter(&mut self, snapshot: &Snapshot) {
        if self.query().is_none() {
            return self.keeping_cursor(snapshot, |tree| tree.lay_out(snapshot));
        }
        self.lay_out(snapshot);
        self.list.selected = 0;
    }

    /// Puts the cursor on a skill or on one of its files, unfolding what hides it.
    pub fn reveal(&mut self, snapshot: &Snapshot, skill: &Path, file: Option<Arc<Path>>) {
        let Some(&node) = self.nodes_of.get(skill).and_then(|nodes| nodes.first()) else {
            return;
        };
        let wanted = Row { node, file };
        if !self.rows.contains(&wanted) {
            self.filter
                .take_if(|_| !self.rows.iter().any(|row| row.node == node));
            let above: Vec<_> = (0..node)
                .filter(|&index| matches!(self.nodes[index].item, Item::Group { end, .. } if end > node))
                .collect();
            above
                .into_iter()
                .chain(wanted.file.is_some().then_some(node))
                .for_each(|index| self.set_open(index, true));
            self.lay_out(snapshot);
        }
        let position = |wanted: &dyn Fn(&Row) -> bool| self.rows.iter().position(wanted);
        self.list.selected = position(&|row| *row == wanted)
            .or_else(|| position(&|row| row.node == node))
            .unwrap_or(0);
    }

    pub fn act(&mut self, action: Action, snapshot: &Snapshot) {
        let Some(Row { node, file }) = self.rows.get(self.list.selected).cloned() else {
            return;
        };
        let is_open = file.is_none() && self.is_open(node);
        match action {
            _ if self.list.navigate(action, self.rows.len()) => return,
            Action::Open if file.is_none() => self.set_open(node, !is_open),
            Action::Right if !is_open => self.set_open(node, true),
            Action::Right => _ = self.list.navigate(Action::Down, self.rows.len()),
            Action::Left if is_open => self.set_open(node, false),
            Action::Left => {
                let depth = self.nodes[node].depth + usize::from(file.is_some());
                let parent = self.rows[..self.list.selected]
                    .iter()
                    .rposition(|row| row.file.is_none() && self.nodes[row.node].depth < depth);
                self.list.selected = parent.unwrap_or(self.list.selected);
            }
            Action::FoldAll => {
                let groups: Vec<_> = (0..self.nodes.len())
                    .filter(|&index| {
                        matches!(
                            self.nodes[index].item,
                            Item::Group {
                                starts_open: true,
                                ..
                            }
                        )
                    })
                    .collect();
                let any_open = self
                    .rows
                    .iter()
                    .any(|row| groups.binary_search(&row.node).is_ok() && self.is_open(row.node));
                groups
                    .into_iter()
                    .for_each(|index| self.set_open(index, !any_open));
                self.lay_out(snapshot);
                self.list.selected = self
                    .rows
                    .iter()
                    .rposition(|row| row.node <= node)
                    .unwrap_or(0);
            }
            _ => return,
        }
        self.lay_out(snapshot);
    }

    pub fn title(&self, snapshot: &Snapshot) -> String {
        let count = crate::base::text::grouped(snapshot.skills().len());
        match self.grouping {
            _ if self.query().is_some() => {
                let is_own = |row: &&Row| matches!(&self.nodes[row.node].item, Item::Skill { path, .. } if !path.starts_with(crate::analysis::project::library::ROOT));
                format!(
                    "Skills {} of {count}",
                    self.rows
                        .iter()
                        .filter(|row| row.file.is_none())
                        .filter(is_own)
                        .count()
                )
            }
            Grouping::Folder => format!("Skills {count}"),
            other => format!("Skills {count} by {}", format!("{other:?}").to_lowercase()),
        }
    }

    pub fn draw(
        &mut self,
        canvas: &mut Canvas,
        area: Rect,
        snapshot: &Snapshot,
        is_unsaved: &dyn Fn(&Path) -> bool,
        focus: Focus,
    ) {
        let theme = canvas.theme();
        let (top, area) = split_top(area, usize::from(self.filter.is_some()));
        if let Some(filter) = &self.filter {
            filter.draw(
                canvas,
                top,
                theme.accent("/ "),
                "name, path or words",
                focus == Focus::Filter,
            );
            if self.rows.is_empty() {
                return canvas.empty(area, "No skill matches. Esc clears the filter.");
            }
        }
        let mut list = std::mem::take(&mut self.list);
        let cursor = if focus == Focus::Elsewhere {
            "ui.cursor.idle"
        } else {
            "ui.cursor"
        };
        list.draw(canvas, area, self.rows.len(), cursor, |index| {
            vec![self.line(
                &self.rows[index],
                area.width.into(),
                snapshot,
                is_unsaved,
                theme,
            )]
        });
        self.list = list;
    }

    fn line(
        &self,
        row: &Row,
        width: usize,
        snapshot: &Snapshot,
        is_unsaved: &dyn Fn(&Path) -> bool,
        theme: &Theme,
    ) -> Line<'static> {
        let node = &self.nodes[row.node];
        // Deep trees indent by less, to leave room for names.
        let depth = if self.query().is_some() {
            0
        } else {
            node.depth
        };
        let indent = " ".repeat((depth.min(2) * 2 + depth.saturating_sub(2)).min(width / 3));
        let mark = |health| match health {
            Health::Fine => theme.span("status.good", "✓"),
            Health::Warning => theme.span("status.warning", "!"),
            Health::Error => theme.span("status.error", "✗"),
        };
        let dot = |path: &Path| is_unsaved(path).then(|| theme.span("ui.changed", " ●"));
        let (left, right): (Vec<_>, Vec<_>) = match (&node.item, &row.file) {
            (
                Item::Group {
                    label, end, skills, ..
                },
                _,
            ) => {
                let is_open = self.is_open(row.node);
                let healths = self.nodes[row.node..*end].iter().filter_map(|node| {
                    if let Item::Skill { health, .. } = node.item {
                        Some(health)
                    } else {
                        None
                    }
                });
                let worst = (!is_open)
                    .then(|| healths.max())
                    .flatten()
                    .filter(|health| *health > Health::Fine);
                let count = (!is_open).then(|| theme.dim(format!(" {skills}")));
                (
                    vec![
                        theme.dim(if is_open { "▾ " } else { "▸ " }),
                        theme.strong(label),
                    ],
                    worst
                        .into_iter()
                        .flat_map(|worst| [" ".into(), mark(worst)])
                        .chain(count)
                        .collect(),
                )
            }
            (Item::Skill { path, .. }, Some(file)) => {
                let name = disk::slashed(file.strip_prefix(disk::parent(path)).unwrap_or(file));
                (
                    vec![theme.dim(format!(
                        "    {}",
                        ellipsize_start(&name, width.saturating_sub(indent.len() + 4))
                    ))],
                    dot(file).into_iter().collect(),
                )
            }
            (Item::Skill { path, health }, None) => {
                let Some(skill) = snapshot.at(path) else {
                    return Line::default();
                };
                // Among matches there is no group to say so.
                let is_built_in = skill.scope == Scope::Library && self.query().is_some();
                let badge = if is_built_in {
                    Some("built in")
                } else {
                    badge(skill)
                };
                let name = if is_built_in || snapshot.shadowed_by(skill).is_some() {
                    theme.dim(&skill.name)
                } else {
                    theme.plain(&skill.name)
                };
                (
                    vec![mark(*health), " ".into(), name],
                    dot(path)
                        .into_iter()
                        .chain(badge.map(|badge| theme.dim(format!(" {badge}"))))
                        .collect(),
                )
            }
        };
        let right = Line::from(right);
        let mut line = ellipsize(
            [indent.into()].into_iter().chain(left).collect(),
            width.saturating_sub(right.width()),
        );
        line.spans.push(
            " ".repeat(width.saturating_sub(line.width() + right.width()))
                .into(),
        );
        line.spans.extend(right.spans);
        line
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Focus {
    Rows,
    Filter,
    Elsewhere,
}

fn badge(skill: &Skill) -> Option<&'static str> {
    Some(match (skill.role, &skill.compiled) {
        (_, Some(module)) if !module.fresh => "stale",
        (_, Some(_)) => "compiled",
        (Some(Role::Main), _) => "main",
        (Some(Role::Middleware), _) => "mw",
        (Some(Role::Context), _) => "ctx",
        _ => return (skill.kind() == Kind::Code).then_some("js"),
    })
}
