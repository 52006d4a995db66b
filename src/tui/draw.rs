//! The frame around every screen: the top line, the bottom line and the pop-ups.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span};

use super::actions::Action;
use super::app::App;
use super::screens::Screen;
use super::widgets::{Canvas, ellipsize_start};
use crate::base::{config, text};

const SMALLEST: (u16, u16) = (40, 10);

pub fn draw(app: &mut App, frame: &mut Frame) {
    let area = frame.area();
    let hints = hints(app);
    let mut canvas = Canvas {
        buffer: frame.buffer_mut(),
        look: &app.look,
        cursor: None,
    };
    canvas.buffer.set_style(area, app.look.theme.style("ui"));
    if area.width < SMALLEST.0 || area.height < SMALLEST.1 {
        return canvas.paragraph(
            area,
            app.look
                .theme
                .plain("The terminal is too small; 80x24 is comfortable.")
                .into(),
        );
    }
    let [top, body, bottom] = Layout::vertical([
        Constraint::Length(1),
        Constraint::Fill(1),
        Constraint::Length(1),
    ])
    .areas(area);
    top_line(app, &mut canvas, top);
    app.screens
        .draw(&mut app.author, &mut canvas, body, app.waiting.is_some());
    if let Some(layer) = app.layers.last_mut() {
        canvas.cursor = None;
        layer.draw(&mut canvas, body);
    }
    bottom_line(app, &hints, &mut canvas, bottom);

    // The last line of defence: whatever a view forgot, no control character leaves the program.
    for cell in &mut canvas.buffer.content {
        if cell.symbol().chars().any(|c| text::stand_in(c).is_some()) {
            cell.set_char('\u{fffd}');
        }
    }
    if let Some(position) = canvas.cursor {
        frame.set_cursor_position(position);
    }
}

fn top_line(app: &App, canvas: &mut Canvas, area: Rect) {
    let theme = &app.look.theme;
    let mut right = Vec::new();
    let tally = app.author.problems.tally;
    for (count, noun, mark, style) in [
        (tally.errors, "error", "✗", "status.error"),
        (tally.warnings, "warning", "!", "status.warning"),
    ] {
        right.extend(
            (count > 0)
                .then(|| theme.span(style, format!("{mark} {}  ", text::count(count, noun)))),
        );
    }
    let unsaved = app.author.buffers.unsaved().count();
    right.extend((unsaved > 0).then(|| theme.span("ui.changed", format!("● {unsaved} unsaved  "))));
    let session = &app.author.session;
    if let Some(active) = &session.active {
        let progress = active
            .progress
            .map(|(done, total)| {
                format!(
                    " {} {done}/{total}",
                    crate::base::doc::bar(done as f64 / total.max(1) as f64, 10)
                )
            })
            .unwrap_or_default();
        right.push(theme.accent(format!(
            "▶ {}{progress}  ",
            text::excerpt(&active.title, 24)
        )));
    }
    right.extend(
        session
            .model
            .as_ref()
            .filter(|_| right.iter().map(Span::width).sum::<usize>() + 66 <= area.width.into())
            .map(|model| {
                theme.dim(format!(
                    "{}  ",
                    text::excerpt(model, if area.width < 110 { 16 } else { 40 })
                ))
            }),
    );
    right.extend((session.spent.tokens() > 0).then(|| theme.dim(format!("{} ", session.spent))));
    let right = Line::from(right);
    // Where there is little room, only the current screen keeps its name.
    let is_roomy = usize::from(area.width) >= right.width() + 66;
    let tabs = Screen::ALL.into_iter().zip(1..).map(|(screen, number)| {
        match screen == app.screens.current {
            true => theme.span("ui.cursor", format!(" {number} {screen:?} ")),
            false if is_roomy => theme.dim(format!(" {number} {screen:?} ")),
            false => theme.dim(format!(" {number} ")),
        }
    });
    let mut left: Line = [theme.span("ui.title.focus", " skilldeck ")]
        .into_iter()
        .chain(tabs)
        .collect();
    let room = usize::from(area.width).saturating_sub(left.width() + right.width() + 4);
    left.spans.extend((room > 5).then(|| {
        theme.dim(format!(
            "  {}",
            ellipsize_start(&config::abbreviate(app.snapshot().root()), room)
        ))
    }));
    canvas.ends(area, left, right);
}

/// The keys that work now, the most useful first.
fn hints(app: &mut App) -> Vec<(String, String)> {
    if let Some(layer) = app.layers.last() {
        return layer.hints();
    }
    if app
        .screens
        .view()
        .is_some_and(|view| view.field().is_some_and(|(_, is_typing)| is_typing))
    {
        return super::layers::hints(&[("enter", "done"), ("↑↓", "move"), ("esc", "stop typing")]);
    }
    if let Some(hints) = app.author.prompt_hints() {
        return hints;
    }
    let mut actions = match app
        .screens
        .view()
        .filter(|_| !app.author.has_focus(super::author::Pane::Transcript))
    {
        Some(view) => app
            .author
            .session
            .active
            .iter()
            .map(|_| (Action::Back, "stop"))
            .chain(view.hints())
            .collect(),
        None => app.author.hints(),
    };
    if !app.author.is_typing() {
        actions.extend([
            (Action::Palette, "commands"),
            (Action::Help, "help"),
            (Action::Quit, "quit"),
        ]);
    }
    actions
        .into_iter()
        .map(|(action, label)| {
            (
                app.look.keymap.hint(app.context(), action),
                label.to_owned(),
            )
        })
        .collect()
}

fn bottom_line(app: &App, hints: &[(String, String)], canvas: &mut Canvas, area: Rect) {
    let theme = &app.look.theme;
    if let Some(notice) = &app.notice {
        // A long remark grows upwards instead of being cut.
        let lines = super::widgets::wrap(
            theme.span(notice.style, format!(" {}", notice.text)).into(),
            area.width.into(),
            1,
        );
        let height = lines.len().min(4) as u16;
        let area = Rect {
            y: area.bottom() - height,
            height,
            ..area
        };
        canvas.clear(area);
        return canvas.lines(area, lines);
    }
    let mut pairs: Vec<[Span; 2]> = hints
        .iter()
        .map(|(key, label)| {
            [
                theme.accent(format!(" {key} ")),
                theme.dim(format!("{label} ")),
            ]
        })
        .collect();
    let width = |pairs: &[[Span; 2]]| pairs.iter().flatten().map(Span::width).sum::<usize>();
    // The last three always stay; the least useful of the others go first.
    while width(&pairs) > area.width.into() && pairs.len() > 4 {
        pairs.remove(pairs.len() - 4);
    }
    let fits = width(&pairs) + app.activity.len() + 2 <= area.width.into();
    let activity = if fits {
        theme.dim(format!("{} ", app.activity)).into()
    } else {
        Line::default()
    };
    canvas.ends(area, pairs.into_iter().flatten().collect(), activity);
}
