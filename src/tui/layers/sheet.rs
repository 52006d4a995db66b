//! Several lines of text to edit, in a pop-up.

use ratatui::layout::Rect;
use ratatui::widgets::Widget;
use tui_textarea::TextArea;

use super::{Callback, Input, Layer, Outcome, hints};
use crate::tui::actions::Action;
use crate::tui::widgets::{Canvas, split_top};

type Accept = Box<dyn Fn(&str) -> Result<Callback, String>>;

pub struct Sheet {
    title: String,
    area: TextArea<'static>,
    original: String,
    fault: Option<String>,
    accept: Accept,
}

impl Sheet {
    pub fn new(
        title: impl Into<String>,
        text: &str,
        accept: impl Fn(&str) -> Result<Callback, String> + 'static,
    ) -> Self {
        let mut area = TextArea::from(text.split('\n'));
        area.set_cursor_line_style(Default::default());
        area.set_tab_length(2);
        Self {
            title: title.into(),
            area,
            original: text.to_owned(),
            fault: None,
            accept: Box::new(accept),
        }
    }
}

impl Layer for Sheet {
    fn input(&mut self, input: Input) -> Outcome {
        self.fault = None;
        match input {
            Input::Key(_, Some(Action::Save)) => match (self.accept)(&self.area.lines().join("\n"))
            {
                Ok(then) => return Outcome::Then(then),
                Err(fault) => self.fault = Some(fault),
            },
            Input::Key(key, _) => _ = self.area.input(key),
            Input::Paste(text) => _ = self.area.insert_str(text),
            Input::Mouse(_) => {}
        }
        Outcome::Stay
    }

    fn draw(&mut self, canvas: &mut Canvas, area: Rect) {
        let inner = canvas.popup(area, &self.title, 100, self.area.lines().len().max(8) + 2);
        let (text, note) = split_top(inner, usize::from(inner.height).saturating_sub(2));
        (&self.area).render(text, canvas.buffer);
        self.fault.iter().for_each(|fault| {
            canvas.paragraph(
                note,
                canvas
                    .theme()
                    .span("status.error", format!("✗ {fault}"))
                    .into(),
            )
        });
    }

    fn cancel(&mut self) -> Outcome {
        const WARNING: &str = "This edit is not accepted yet. Esc again discards it.";
        if self.area.lines().join("\n") == self.original || self.fault.as_deref() == Some(WARNING) {
            return Outcome::Close;
        }
        self.fault = Some(WARNING.into());
        Outcome::Stay
    }

    fn hints(&self) -> Vec<(String, String)> {
        hints(&[("ctrl-s", "accept"), ("ctrl-u", "undo"), ("esc", "cancel")])
    }
}
