//! The overview: where the project stands, and the few causes to deal with first.

use std::mem;

use ratatui::layout::Rect;
use ratatui::text::Line;
use unicode_width::UnicodeWidthStr;

use super::{Author, Pane, Place};
use crate::base::text::{count, excerpt};
use crate::ops::status::{Concern, Fact, Overview, Topic};
use crate::tui::actions::{Action, ActionHint};
use crate::tui::app::Look;
use crate::tui::commands::fix_label;
use crate::tui::screens::Response;
use crate::tui::shared::Shared;
use crate::tui::theme::PLAIN;
use crate::tui::widgets::{Canvas, ellipsize, ellipsize_start, wrap};

const MAX_CONCERNS: usize = 9;
const LABEL_WIDTH: usize = 11;
/// The columns that a mark such as ` ✗ ` takes.
const MARK_WIDTH: usize = 3;
const MAX_TITLE_ROWS: usize = 2;
const MIN_PLACE_WIDTH: usize = 28;

/// What the cursor can be on.
#[derive(Clone, Copy)]
enum Item<'a> {
    Fact(&'a Fact),
    Concern(&'a Concern),
    /// How many concerns are not shown.
    More(usize),
}

fn items(overview: &Overview) -> Vec<Item<'_>> {
    let concerns = &overview.concerns;
    let mut items: Vec<_> = overview.facts.iter().map(Item::Fact).collect();
    items.extend(concerns.iter().take(MAX_CONCERNS).map(Item::Concern));
    if concerns.len() > MAX_CONCERNS {
        items.push(Item::More(concerns.len() - MAX_CONCERNS));
    }
    items
}

impl Author {
    pub(super) fn draw_overview(&mut self, canvas: &mut Canvas, area: Rect, shared: &Shared) {
        let overview = shared.overview();
        let items = items(overview);
        let look = canvas.look;
        let width = usize::from(area.width).saturating_sub(1);
        let lines_of = |index: usize| {
            let mut lines = lines_of(items[index], look, width);
            if index + 1 == overview.facts.len() {
                lines.push(Line::default());
                lines.extend(heading(shared, look, width));
            }
            lines
        };
        let cursor = if self.focus == Pane::Editor {
            "ui.cursor"
        } else {
            PLAIN
        };
        let mut list = mem::take(&mut self.overview);
        list.selected = self.overview_cursor(list.selected, overview);
        list.draw(canvas, area, items.len(), cursor, lines_of);
        self.overview = list;
    }

    fn overview_cursor(&self, chosen: usize, overview: &Overview) -> usize {
        match overview.concerns.len() {
            _ if self.has_moved_in_overview => chosen.min(items(overview).len() - 1),
            0 => 0,
            _ => overview.facts.len(),
        }
    }

    fn overview_item<'a>(&self, shared: &'a Shared) -> Item<'a> {
        let overview = shared.overview();
        items(overview)[self.overview_cursor(self.overview.selected, overview)]
    }

    pub(super) fn act_in_overview(&mut self, action: Action, shared: &Shared) -> Response {
        let item = self.overview_item(shared);
        let findings = match item {
            Item::Concern(Concern {
                cause: Some(cause), ..
            }) => &cause.findings[..],
            _ => &[],
        };
        match action {
            Action::Open | Action::Right => return open(item),
            Action::Fix | Action::Ignore if findings.is_empty() => {
                return Response::say("Select a problem first.");
            }
            Action::Fix => {
                let findings = findings.to_vec();
                return Response::then(|app| app.fix_findings(findings));
            }
            Action::Ignore => {
                let findings = findings.to_vec();
                return Response::then(move |app| app.ask_ignore(&findings));
            }
            Action::Left => self.focus(Pane::Tree),
            _ => {
                let overview = shared.overview();
                self.overview.selected = self.overview_cursor(self.overview.selected, overview);
                self.overview.navigate(action, items(overview).len());
                self.has_moved_in_overview = true;
            }
        }
        Response::Done
    }

    pub(super) fn overview_hints(&self, shared: &Shared) -> Vec<ActionHint> {
        let mut hints = vec![Action::Open.hint("go there")];
        if let Item::Concern(Concern {
            cause: Some(cause), ..
        }) = self.overview_item(shared)
        {
            hints.extend(fix_label(&cause.findings).map(|label| Action::Fix.hint(label)));
            hints.push(Action::Ignore.hint("ignore"));
        }
        hints.extend([
            Action::Test.hint("test all"),
            Action::Back.hint("skills"),
            Action::Filter.hint("find"),
            Action::SearchScreen.hint("search"),
            Action::ProblemsScreen.hint("all problems"),
            Action::ChangesScreen.hint("changes"),
        ]);
        hints
    }
}

fn open(item: Item) -> Response {
    let concern = match item {
        Item::Concern(concern) if concern.topic != Topic::Installs => concern,
        Item::Concern(Concern { topic, .. }) | Item::Fact(Fact { topic, .. }) => {
            return open_topic(*topic);
        }
        Item::More(_) => return open_topic(Topic::Check),
    };
    let place = Place::new(&concern.path, concern.at);
    match concern.cause.clone() {
        None if concern.topic == Topic::Listing => Response::then(|app| app.jump_to(place)),
        None => Response::then(move |app| app.show_case(&place.path, place.at)),
        Some(cause) if *cause.place == *place.path => Response::then(|app| app.jump_to(place)),
        Some(cause) => Response::then(move |app| app.show_cause(&cause)),
    }
}

fn open_topic(topic: Topic) -> Response {
    Response::then(move |app| match topic {
        Topic::Check | Topic::Audit => app.open_screen(Action::ProblemsScreen),
        Topic::Listing => app.act(Action::Catalogue),
        Topic::Tests => app.open_screen(Action::TestsScreen),
        Topic::Changes => app.open_screen(Action::ChangesScreen),
        Topic::Installs => app.show_outdated(),
        Topic::Usage => app.open_screen(Action::UsageScreen),
    })
}

fn heading(shared: &Shared, look: &Look, width: usize) -> Vec<Line<'static>> {
    let theme = &look.theme;
    let status = &shared.status;
    if !shared.overview().concerns.is_empty() {
        return vec![theme.strong(" Deal with first").into()];
    }
    if status.causes.is_none() || status.suites.is_none() || status.audits.is_none() {
        return Vec::new();
    }
    let text = format!(
        " Nothing needs mending. Select a skill to see how your agents list it; {} runs it, and {} \
         keeps that run as a test case.",
        look.key(Action::Run),
        look.key(Action::SaveCase)
    );
    wrap(theme.dim(text).into(), width, 1)
}

fn lines_of(item: Item, look: &Look, width: usize) -> Vec<Line<'static>> {
    let theme = &look.theme;
    match item {
        Item::Fact(fact) => {
            let mut line = theme.row(&fact.summary);
            let label = format!(" {:<1$}", fact.topic.label(), LABEL_WIDTH - 1);
            line.spans.insert(0, theme.dim(label));
            wrap(line, width, LABEL_WIDTH)
        }
        Item::Concern(concern) => {
            let mark = format!(" {} ", concern.severity.symbol());
            let title = vec![
                theme.toned(concern.severity.into(), mark),
                theme.plain(excerpt(&concern.title, width * MAX_TITLE_ROWS)),
            ];
            let mut lines = wrap(title.into(), width, MARK_WIDTH);
            if let Some(cut_off) = lines.get(MAX_TITLE_ROWS).cloned() {
                lines.truncate(MAX_TITLE_ROWS);
                let mut last = lines.remove(MAX_TITLE_ROWS - 1);
                last.push_span(theme.plain(format!(" {}", cut_off.to_string().trim_start())));
                lines.push(ellipsize(last, width));
            }
            if let Some(remark) = &concern.remark {
                let remark = theme.toned(concern.severity.into(), format!("   {remark}"));
                lines.extend(wrap(remark.into(), width, MARK_WIDTH));
            }
            let details = details_within(concern, width.saturating_sub(MARK_WIDTH));
            lines.push(theme.dim(format!("   {details}")).into());
            lines
        }
        Item::More(number) => {
            let text = format!("   and {}", count(number, "more cause"));
            vec![theme.dim(text).into()]
        }
    }
}

/// One line. Details are left out until there is room for the end of the place.
fn details_within(concern: &Concern, width: usize) -> String {
    let place = concern.place_in_words();
    let mut details = concern.details();
    loop {
        let start: String = details.iter().flat_map(|it| [it, " · "]).collect();
        let room = width.saturating_sub(start.width());
        if room >= place.width().min(MIN_PLACE_WIDTH) || details.pop().is_none() {
            return start + &ellipsize_start(&place, room);
        }
    }
}
