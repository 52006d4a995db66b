//! What the cascade, middleware, problems and tests panes list. Each entry may lead to a place in a file.

use std::path::Path;
use std::sync::Arc;

use ratatui::text::{Line, Span};

use super::subject::Subject;
use crate::analysis::cascade::{Cascade, Origin, Resolved, Step};
use crate::analysis::project::library;
use crate::base::diagnostic::{Diagnostic, Pos};
use crate::base::text::{count, excerpt, flow};
use crate::base::{disk, schema};
use crate::eval::{Status, TestResult};
use crate::tui::theme::{self, Theme};
use crate::tui::widgets::{column, ellipsize_start, wrap};

pub type Place = (Arc<Path>, Pos);

pub struct Entry {
    pub lines: Vec<Line<'static>>,
    /// Shown under the entry while the cursor is on it.
    pub details: Vec<Line<'static>>,
    pub place: Option<Place>,
}

/// More rows than this are summed up in one.
const MOST_LISTED: usize = 200;

fn place(origin: &Origin) -> Option<Place> {
    Some((origin.path.clone(), origin.at))
}

/// Builds entries for a pane of one width.
#[derive(Clone, Copy)]
pub struct Writer<'a> {
    pub theme: &'a Theme,
    pub width: usize,
}

impl Writer<'_> {
    fn entry(self, spans: Vec<Span<'static>>, hang: usize, place: Option<Place>) -> Entry {
        Entry {
            lines: wrap(spans.into(), self.width, hang),
            details: Vec::new(),
            place,
        }
    }

    fn row(self, spans: Vec<Span<'static>>, place: Option<Place>) -> Entry {
        Entry {
            lines: vec![spans.into()],
            details: Vec::new(),
            place,
        }
    }

    fn detail(self, text: &str) -> Vec<Line<'static>> {
        wrap(
            self.theme.dim(format!("   {}", excerpt(text, 600))).into(),
            self.width,
            3,
        )
    }

    pub fn cascade(self, subject: &Subject) -> Vec<Entry> {
        let (theme, Some(cascade)) = (self.theme, &subject.cascade) else {
            return Vec::new();
        };
        let mut entries = Vec::new();
        if subject.is_unreadable {
            entries.push(self.entry(
                vec![theme.span(
                    "status.warning",
                    " ! as it was when the frontmatter last read",
                )],
                3,
                None,
            ));
        }
        let above = cascade.chain[1..]
            .iter()
            .map(|level| theme.dim(format!(" ‹ {}", level.name)));
        let base = cascade
            .chain
            .get(1)
            .map(|level| (level.path.clone(), Pos::START));
        entries.push(
            self.entry(
                [theme.strong(format!(" {}", cascade.skill().name))]
                    .into_iter()
                    .chain(above)
                    .collect(),
                3,
                base,
            ),
        );
        entries.extend(
            cascade
                .faults
                .iter()
                .map(|fault| self.problem(fault, false)),
        );
        // Up here, since a short pane has no room for the list below.
        let touched = subject
            .affected
            .iter()
            .filter(|affected| !affected.changes.is_empty())
            .count();
        entries.extend((touched > 0).then(|| {
            self.entry(
                vec![theme.span(
                    "ui.changed",
                    format!(
                        " This edit affects {touched} of {}",
                        count(subject.affected.len(), "skill")
                    ),
                )],
                1,
                None,
            )
        }));

        // `default`'s own switches are in the middleware list, and would only add noise here.
        let is_plumbing =
            |origin: &Origin| origin.path == library::default().path && cascade.chain.len() > 1;
        let values: Vec<_> = cascade
            .values
            .iter()
            .filter(|(_, resolved)| !is_plumbing(&resolved.origin))
            .collect();
        let keys = values
            .iter()
            .map(|(key, _)| *key)
            .chain(cascade.missing.iter().map(|missing| &missing.key));
        let key_width = keys
            .map(|key| theme.plain(key).width())
            .max()
            .unwrap_or(0)
            .min(self.width / 3)
            + 1;
        for (key, resolved) in &values {
            entries.extend(self.value(
                key,
                resolved,
                key_width,
                subject.changed.contains(key),
                cascade,
            ));
        }
        if values.is_empty() {
            entries.push(self.entry(
                vec![theme.dim(" No metadata, of its own or inherited.")],
                1,
                None,
            ));
        }
        for key in subject.changed.iter().filter(|key| {
            cascade.get(key).is_none()
                && !cascade.missing.iter().any(|missing| missing.key == **key)
        }) {
            entries.push(self.row(
                vec![
                    theme.span("ui.changed", "•"),
                    column(theme.dim(key), key_width),
                    theme.dim(" gone"),
                ],
                None,
            ));
        }
        // No skill inherits a role, so saying so each time would be noise too.
        for missing in cascade
            .missing
            .iter()
            .filter(|missing| missing.key != "role")
        {
            let mark = theme.span(
                "ui.changed",
                if subject.changed.contains(&missing.key) {
                    "•"
                } else {
                    " "
                },
            );
            entries.push(self.entry(
                vec![
                    mark,
                    column(theme.dim(&missing.key), key_width),
                    theme.dim(format!("∅ {}", missing.reason)),
                ],
                key_width + 3,
                place(&missing.origin),
            ));
        }
        entries.extend(self.affected(subject));
        entries
    }

    fn value(
        self,
        key: &str,
        resolved: &Resolved,
        key_width: usize,
        is_changed: bool,
        cascade: &Cascade,
    ) -> Vec<Entry> {
        let theme = self.theme;
        let level = |origin: &Origin| {
            if origin.path == cascade.skill().path {
                "here".to_owned()
            } else {
                origin.level.clone()
            }
        };
        let row = |mark: Span<'static>,
                   key: &str,
                   value: Span<'static>,
                   from: String,
                   origin: &Origin| {
            let room = self.width.saturating_sub(key_width + 1);
            let from = theme.dim(format!(
                " {}",
                excerpt(
                    &from,
                    (room * 3 / 5).max(room.saturating_sub(value.width() + 1))
                )
            ));
            let value_width = room.saturating_sub(from.width());
            let mut details = if value.width() > value_width {
                self.detail(&value.content)
            } else {
                Vec::new()
            };
            details.extend(self.detail(&origin.place()));
            Entry {
                details,
                ..self.row(
                    vec![
                        mark,
                        column(theme.plain(key), key_width),
                        column(value, value_width),
                        from,
                    ],
                    place(origin),
                )
            }
        };
        let style = if is_changed { "ui.changed" } else { "" };
        let from = if resolved.merged.is_empty() {
            level(&resolved.origin)
        } else {
            flow(&serde_json::json!(resolved.strategy))
        };
        let shown = |value| excerpt(&flow(value), 600);
        let head = row(
            theme.span(style, if is_changed { "•" } else { " " }),
            key,
            theme.span(style, shown(&resolved.value)),
            from,
            &resolved.origin,
        );
        let merged = resolved.merged.iter().map(|part| {
            row(
                " ".into(),
                "",
                theme.dim(format!("+ {}", shown(&part.value))),
                level(&part.origin),
                &part.origin,
            )
        });
        let replaced = resolved.replaced.iter().map(|old| {
            row(
                " ".into(),
                "",
                theme.dim(shown(&old.value)),
                format!("{} (replaced)", level(&old.origin)),
                &old.origin,
            )
        });
        [head].into_iter().chain(merged).chain(replaced).collect()
    }

    fn affected(self, subject: &Subject) -> Vec<Entry> {
        let (theme, all) = (self.theme, &subject.affected);
        if all.is_empty() {
            return Vec::new();
        }
        let heading = theme.strong(format!(" Reaches {}", count(all.len(), "skill")));
        let rows = all.iter().take(MOST_LISTED).map(|affected| {
            let spans = match affected.changes.is_empty() {
                true => vec![theme.dim(format!(" {}", affected.name))],
                false => vec![
                    theme.span("ui.changed", "•"),
                    theme.plain(&affected.name),
                    theme.dim(format!("  {}", affected.changes.join(", "))),
                ],
            };
            self.row(spans, Some((affected.path.clone(), Pos::START)))
        });
        let more = all
            .len()
            .checked_sub(MOST_LISTED + 1)
            .map(|more| self.row(vec![theme.dim(format!(" and {} more", more + 1))], None));
        [self.row(Vec::new(), None), self.row(vec![heading], None)]
            .into_iter()
            .chain(rows)
            .chain(more)
            .collect()
    }

    pub fn middleware(self, subject: &Subject) -> Vec<Entry> {
        let (theme, Some(cascade)) = (self.theme, &subject.cascade) else {
            return Vec::new();
        };
        let mut entries: Vec<_> = cascade
            .middleware
            .iter()
            .zip(1..)
            .map(|(step, number)| {
                self.step(step, number, subject.changed.contains(&step.skill.name))
            })
            .collect();
        if let Some(body) = cascade.middleware.iter().position(|step| step.after_body) {
            entries.insert(
                body,
                self.row(vec![theme.dim(" ─ the skill's body runs here")], None),
            );
        }
        for inactive in &cascade.inactive {
            entries.push(self.entry(
                vec![theme.dim(format!(" ∅ {}: {}", inactive.key, inactive.reason))],
                3,
                place(&inactive.origin),
            ));
        }
        entries
    }

    fn step(self, step: &Step, number: usize, is_changed: bool) -> Entry {
        let theme = self.theme;
        let args = Some(flow(&step.args))
            .filter(|args| args != "{}")
            .map(|args| theme.accent(format!(" {args}")));
        let head = [
            theme.span("ui.changed", if is_changed { "•" } else { " " }),
            theme.dim(format!("{number} ")),
            theme.plain(&step.skill.name),
        ];
        let params = step.skill.schema("params");
        let mut facts = vec![step.skill.description.clone()];
        facts.extend(
            params
                .and_then(|params| params["description"].as_str())
                .map(|effect| format!("Effect: {effect}")),
        );
        facts.extend(
            params
                .map(schema::outline)
                .into_iter()
                .flatten()
                .map(|line| format!("Takes {line}")),
        );
        facts.push(format!(
            "Switched on by {}. Place: {}.",
            step.origin,
            step.reasons.join("; ")
        ));
        let spans: Vec<_> = head
            .into_iter()
            .chain(args)
            .chain([theme.dim(format!("  {}", step.skill.description))])
            .collect();
        if spans.iter().map(Span::width).sum::<usize>() <= self.width {
            facts.remove(0);
        }
        Entry {
            details: facts.iter().flat_map(|fact| self.detail(fact)).collect(),
            ..self.row(spans, Some((step.skill.path.clone(), Pos::START)))
        }
    }

    pub fn problem(self, diagnostic: &Diagnostic, names_file: bool) -> Entry {
        let (theme, (mark, style)) = (self.theme, theme::severity(diagnostic.severity));
        let file = if names_file {
            ellipsize_start(&disk::slashed(&diagnostic.path), self.width / 3) + ":"
        } else {
            String::new()
        };
        let spans = vec![
            theme.span(style, format!(" {mark} ")),
            theme.dim(format!("{file}{} ", diagnostic.at.line)),
            theme.plain(&diagnostic.message),
        ];
        let fix = diagnostic
            .fix
            .as_ref()
            .map(|fix| format!(" Fix: {}.", fix.title))
            .unwrap_or_default();
        let details = self.detail(&format!(
            "{}: {}{fix}",
            diagnostic.rule.name,
            diagnostic.rule.explanation()
        ));
        Entry {
            details,
            ..self.entry(spans, 3, Some((diagnostic.path.clone(), diagnostic.at)))
        }
    }

    pub fn test(self, result: &TestResult, names_skill: bool) -> Entry {
        let theme = self.theme;
        let (mark, tone) = result.status.mark();
        let subject = [
            names_skill.then_some(result.skill.as_str()),
            result.case.as_deref(),
        ]
        .into_iter()
        .flatten()
        .map(|name| format!("{name} · "))
        .collect::<String>();
        let message = if result.status == Status::Pass {
            theme.dim(&result.message)
        } else {
            theme.plain(&result.message)
        };
        self.entry(
            vec![
                theme.toned(tone, format!(" {mark} ")),
                theme.plain(format!("{subject}{:<10}  ", result.tier)),
                message,
            ],
            3,
            Some((result.path.clone(), result.at)),
        )
    }

    pub fn note(self, text: &str) -> Entry {
        self.entry(vec![self.theme.dim(format!(" {text}"))], 1, None)
    }
}
