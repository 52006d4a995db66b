//! A form for a skill's arguments, built from its `params`.

use crossterm::event::KeyCode;
use ratatui::layout::Rect;
use serde_json::{Map, Value};

use super::{Input, Layer, Outcome, hints};
use crate::base::schema;
use crate::base::text::{flow, plain};
use crate::tui::app::App;
use crate::tui::widgets::{Canvas, Field, column, split_top, wrap};

enum Target {
    Property(String),
    Request,
    /// All the arguments at once, for a skill with no `params`.
    Json,
}

struct Row {
    target: Target,
    label: String,
    about: String,
    /// Tab takes it when the field is empty.
    suggestion: Option<String>,
    field: Field,
}

type Submit = Box<dyn FnOnce(&mut App, Value, Option<String>)>;

pub struct Form {
    title: String,
    params: Value,
    rows: Vec<Row>,
    current: usize,
    fault: Option<String>,
    submit: Option<Submit>,
}

/// Text stays text where the schema wants text. Elsewhere it is JSON, and a list may be just `a, b`.
fn read(typed: &str, schema: &Value) -> Value {
    let json = serde_json::from_str::<Value>(typed).ok();
    match schema["type"].as_str() {
        Some("string") => typed.into(),
        Some("array") => json.filter(Value::is_array).unwrap_or_else(|| {
            typed
                .split(',')
                .map(|item| read(item.trim(), &schema["items"]))
                .collect()
        }),
        Some("boolean") if matches!(typed, "y" | "yes" | "n" | "no") => {
            typed.starts_with('y').into()
        }
        _ => json.unwrap_or_else(|| typed.into()),
    }
}

impl Form {
    pub fn new(
        title: String,
        params: Value,
        takes_request: bool,
        (args, request): (Value, Option<String>),
        submit: impl FnOnce(&mut App, Value, Option<String>) + 'static,
    ) -> Self {
        let row = |target, label: &str, about: &str, text: Option<String>| Row {
            target,
            label: label.into(),
            about: about.into(),
            suggestion: None,
            field: Field::new(&text.unwrap_or_default()),
        };
        let properties = params["properties"]
            .as_object()
            .into_iter()
            .flatten()
            .zip(schema::outline(&params));
        let mut rows: Vec<_> = properties
            .map(|((name, property), about)| {
                let suggestion = [
                    &property["default"],
                    &property["examples"][0],
                    &property["enum"][0],
                ]
                .into_iter()
                .find(|value| !value.is_null())
                .map(plain);
                Row {
                    suggestion,
                    ..row(
                        Target::Property(name.clone()),
                        name,
                        &about,
                        args.get(name).map(plain),
                    )
                }
            })
            .collect();
        let has_properties = !rows.is_empty();
        rows.extend(takes_request.then(|| {
            row(
                Target::Request,
                "request",
                "What you ask of the skill, in words.",
                request,
            )
        }));
        rows.extend((!has_properties).then(|| {
            row(
                Target::Json,
                "args",
                "Any arguments, as JSON.",
                Some(args.to_string()).filter(|json| json != "null" && json != "{}"),
            )
        }));
        Self {
            title,
            params,
            rows,
            current: 0,
            fault: None,
            submit: Some(Box::new(submit)),
        }
    }

    fn values(&self) -> Result<(Value, Option<String>), String> {
        let (mut args, mut request) = (Value::Object(Map::new()), None);
        for (row, typed) in self
            .rows
            .iter()
            .map(|row| (row, row.field.text().trim()))
            .filter(|(_, typed)| !typed.is_empty())
        {
            match &row.target {
                Target::Property(name) => {
                    args[name] = read(typed, &self.params["properties"][name])
                }
                Target::Request => request = Some(typed.to_owned()),
                Target::Json => {
                    args = serde_json::from_str(typed)
                        .map_err(|error| format!("args is not JSON: {error}"))?
                }
            }
        }
        // What is missing is left to the run, where middleware may supply it.
        let check = |(name, value): (&String, &Value)| {
            Some(format!(
                "{name}: {}",
                schema::violations(
                    self.params["properties"]
                        .get(name)
                        .filter(|p| !flow(p).contains("$ref"))?,
                    value
                )
                .first()?
            ))
        };
        args.as_object()
            .into_iter()
            .flatten()
            .find_map(check)
            .map_or(Ok((args.clone(), request)), Err)
    }
}

impl Layer for Form {
    fn input(&mut self, input: Input) -> Outcome {
        let (count, row) = (self.rows.len(), &mut self.rows[self.current]);
        self.fault = None;
        match input {
            Input::Paste(text) => row.field.paste(text),
            Input::Key(key, _) => match key.code {
                KeyCode::Tab | KeyCode::Down => {
                    if let Some(suggestion) = row
                        .suggestion
                        .as_ref()
                        .filter(|_| key.code == KeyCode::Tab && row.field.text().is_empty())
                    {
                        row.field = Field::new(suggestion);
                    }
                    self.current = (self.current + 1) % count;
                }
                KeyCode::BackTab | KeyCode::Up => self.current = (self.current + count - 1) % count,
                KeyCode::Enter => match self.values() {
                    Ok((args, request)) => {
                        return self.submit.take().map_or(Outcome::Close, |submit| {
                            Outcome::Then(Box::new(|app| submit(app, args, request)))
                        });
                    }
                    Err(fault) => self.fault = Some(fault),
                },
                _ => _ = row.field.key(key),
            },
            Input::Mouse(_) => {}
        }
        Outcome::Stay
    }

    fn draw(&mut self, canvas: &mut Canvas, area: Rect) {
        let theme = canvas.theme();
        let inner = canvas.popup(area, &self.title, 88, self.rows.len() + 3);
        let (fields, note) = split_top(inner, usize::from(inner.height).saturating_sub(3).max(1));
        let label_width = self
            .rows
            .iter()
            .map(|row| row.label.chars().count())
            .max()
            .unwrap_or(0)
            .min(24)
            + 2;
        let first = (self.current + 1).saturating_sub(fields.height.into());
        for (line, (index, row)) in fields.rows().zip(self.rows.iter().enumerate().skip(first)) {
            let label = column(
                theme.span(
                    if index == self.current {
                        "ui.title.focus"
                    } else {
                        ""
                    },
                    &row.label,
                ),
                label_width,
            );
            row.field.draw(
                canvas,
                line,
                label,
                row.suggestion.as_deref().unwrap_or_default(),
                index == self.current,
            );
        }
        let text = self.fault.as_ref().map_or_else(
            || theme.dim(&self.rows[self.current].about),
            |fault| theme.span("status.error", format!("✗ {fault}")),
        );
        canvas.lines(
            split_top(note, 1).1,
            wrap(text.into(), inner.width.into(), 0),
        );
    }

    fn hints(&self) -> Vec<(String, String)> {
        hints(&[
            ("enter", "go"),
            ("tab", "take the example, next field"),
            ("↑↓", "move"),
            ("esc", "cancel"),
        ])
    }
}
