//! A form for a skill's arguments, built from its `params`.
//!
//! Both the schema and the arguments are the user's own JSON, of any shape, so they stay `Value`s.

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::layout::Rect;
use serde_json::{Map, Value};

use super::{Hint, Input, Layer, Outcome};
use crate::base::schema;
use crate::base::text::{plain, yaml_flow};
use crate::tui::app::App;
use crate::tui::theme::PLAIN;
use crate::tui::widgets::{Canvas, Field, Focus, column, split_top, wrap};

const WIDTH: u16 = 88;
/// A blank row, and two for the note about the current field.
const NOTE_ROWS: usize = 3;
const MAX_LABEL_WIDTH: usize = 24;
const LABEL_GAP: usize = 2;

/// What a form starts with, and what it gives when it is submitted.
#[derive(Clone, Default)]
pub struct FormValues {
    pub args: Value,
    /// What the user asks of the skill, in words.
    pub request: Option<String>,
}

pub struct FormSpec {
    pub title: String,
    /// The JSON Schema of the arguments. Each of its properties gets a field.
    pub params: Value,
    /// Adds a field for [`FormValues::request`].
    pub asks_for_request: bool,
    pub initial: FormValues,
}

/// Where the text of a field goes.
enum Target {
    Property(String),
    Request,
    /// All the arguments at once, as JSON, for a skill with no `params`.
    AllArgs,
}

struct Row {
    target: Target,
    about: String,
    /// Tab takes it when the field is empty.
    suggestion: Option<String>,
    field: Field,
}

impl Row {
    fn label(&self) -> &str {
        match &self.target {
            Target::Property(name) => name,
            Target::Request => "request",
            Target::AllArgs => "args",
        }
    }

    fn for_request(request: Option<&str>) -> Self {
        Self {
            target: Target::Request,
            about: "What you ask of the skill, in words.".into(),
            suggestion: None,
            field: Field::new(request.unwrap_or_default()),
        }
    }

    fn for_all_args(args: &Value) -> Self {
        let is_empty = args.is_null() || args.as_object().is_some_and(Map::is_empty);
        let text = if is_empty {
            String::new()
        } else {
            args.to_string()
        };
        Self {
            target: Target::AllArgs,
            about: "Any arguments, as JSON.".into(),
            suggestion: None,
            field: Field::new(&text),
        }
    }

    fn take_suggestion(&mut self) {
        if self.field.text().is_empty()
            && let Some(suggestion) = &self.suggestion
        {
            self.field = Field::new(suggestion);
        }
    }
}

fn property_rows(params: &Value, args: &Value) -> Vec<Row> {
    let Some(properties) = params["properties"].as_object() else {
        return Vec::new();
    };
    let mut rows = Vec::new();
    for ((name, property), about) in properties.iter().zip(schema::outline(params)) {
        let text = args.get(name).map(plain).unwrap_or_default();
        rows.push(Row {
            target: Target::Property(name.clone()),
            about,
            suggestion: suggested_value(property).map(plain),
            field: Field::new(&text),
        });
    }
    rows
}

/// The property's default, or else its first example, or else the first value that it allows.
fn suggested_value(property: &Value) -> Option<&Value> {
    ["/default", "/examples/0", "/enum/0"]
        .into_iter()
        .filter_map(|pointer| property.pointer(pointer))
        .find(|value| !value.is_null())
}

/// Text stays text where the schema wants text. Elsewhere it is JSON, though a list may be just
/// `a, b` and a boolean may be `yes` or `no`.
fn parse_argument(typed: &str, schema: &Value) -> Value {
    let json = serde_json::from_str::<Value>(typed).ok();
    let is_json_array = json.as_ref().is_some_and(Value::is_array);
    match schema["type"].as_str() {
        Some("string") => typed.into(),
        Some("array") if !is_json_array => typed
            .split(',')
            .map(|item| parse_argument(item.trim(), &schema["items"]))
            .collect(),
        Some("boolean") if matches!(typed, "y" | "yes") => true.into(),
        Some("boolean") if matches!(typed, "n" | "no") => false.into(),
        _ => json.unwrap_or_else(|| typed.into()),
    }
}

type OnSubmit = Box<dyn FnOnce(&mut App, FormValues)>;

pub struct Form {
    title: String,
    /// The schema of each argument, by name.
    properties: Value,
    /// Never empty.
    rows: Vec<Row>,
    current: usize,
    /// Shown until the next input.
    error: Option<String>,
    on_submit: Option<OnSubmit>,
}

impl Form {
    pub fn new(spec: FormSpec, on_submit: impl FnOnce(&mut App, FormValues) + 'static) -> Self {
        let mut rows = property_rows(&spec.params, &spec.initial.args);
        let has_properties = !rows.is_empty();
        if spec.asks_for_request {
            rows.push(Row::for_request(spec.initial.request.as_deref()));
        }
        if !has_properties {
            rows.push(Row::for_all_args(&spec.initial.args));
        }
        Self {
            title: spec.title,
            properties: spec.params["properties"].clone(),
            rows,
            current: 0,
            error: None,
            on_submit: Some(Box::new(on_submit)),
        }
    }

    /// What has been typed, or what is wrong with it.
    fn values(&self) -> Result<FormValues, String> {
        let mut args = Value::Object(Map::new());
        let mut request = None;
        for row in &self.rows {
            let typed = row.field.text().trim();
            if typed.is_empty() {
                continue;
            }
            match &row.target {
                Target::Property(name) => {
                    args[name] = parse_argument(typed, &self.properties[name])
                }
                Target::Request => request = Some(typed.to_owned()),
                Target::AllArgs => {
                    args = serde_json::from_str(typed)
                        .map_err(|error| format!("args is not JSON: {error}"))?;
                }
            }
        }
        // Only what was given is checked: middleware may supply the rest when the skill runs.
        if let Some(given) = args.as_object() {
            for (name, value) in given {
                self.check_argument(name, value)?;
            }
        }
        Ok(FormValues { args, request })
    }

    fn check_argument(&self, name: &str, value: &Value) -> Result<(), String> {
        let Some(property) = self.properties.get(name) else {
            return Ok(());
        };
        // A reference can only be followed from the whole schema, which the run checks against.
        if yaml_flow(property).contains("$ref") {
            return Ok(());
        }
        match schema::violations(property, value).first() {
            Some(violation) => Err(format!("{name}: {violation}")),
            None => Ok(()),
        }
    }

    fn submit(&mut self) -> Outcome {
        let values = match self.values() {
            Ok(values) => values,
            Err(error) => {
                self.error = Some(error);
                return Outcome::Stay;
            }
        };
        match self.on_submit.take() {
            Some(on_submit) => Outcome::Then(Box::new(|app| on_submit(app, values))),
            None => Outcome::Close,
        }
    }

    fn key(&mut self, key: KeyEvent) -> Outcome {
        let count = self.rows.len();
        let next = (self.current + 1) % count;
        let previous = (self.current + count - 1) % count;
        match key.code {
            KeyCode::Enter => return self.submit(),
            KeyCode::Tab => {
                self.rows[self.current].take_suggestion();
                self.current = next;
            }
            KeyCode::Down => self.current = next,
            KeyCode::BackTab | KeyCode::Up => self.current = previous,
            _ => {
                self.rows[self.current].field.key(key);
            }
        }
        Outcome::Stay
    }

    fn draw_fields(&self, canvas: &mut Canvas, area: Rect) {
        let label_lengths = self.rows.iter().map(|row| row.label().chars().count());
        let label_width = label_lengths.max().unwrap_or(0).min(MAX_LABEL_WIDTH) + LABEL_GAP;
        let first_shown = (self.current + 1).saturating_sub(area.height.into());
        for (line, index) in area.rows().zip(first_shown..self.rows.len()) {
            let row = &self.rows[index];
            let focus = Focus::when(index == self.current);
            let style = match focus {
                Focus::Focused => "ui.title.focus",
                Focus::Unfocused => PLAIN,
            };
            let label = column(canvas.theme().span(style, row.label()), label_width);
            let placeholder = row.suggestion.as_deref().unwrap_or_default();
            row.field.draw(canvas, line, label, placeholder, focus);
        }
    }
}

impl Layer for Form {
    fn input(&mut self, input: Input) -> Outcome {
        self.error = None;
        match input {
            Input::Key(key, _) => return self.key(key),
            Input::Paste(text) => self.rows[self.current].field.paste(text),
            Input::Mouse(_) => {}
        }
        Outcome::Stay
    }

    fn draw(&mut self, canvas: &mut Canvas, area: Rect) {
        let inside = canvas.popup(area, &self.title, WIDTH, self.rows.len() + NOTE_ROWS);
        let field_rows = usize::from(inside.height).saturating_sub(NOTE_ROWS).max(1);
        let (fields_area, below) = split_top(inside, field_rows);
        self.draw_fields(canvas, fields_area);

        let (_blank_row, note_area) = split_top(below, 1);
        let note = match &self.error {
            Some(error) => canvas.theme().error(error),
            None => canvas.theme().dim(&self.rows[self.current].about),
        };
        canvas.lines(note_area, wrap(note.into(), inside.width.into(), 0));
    }

    fn key_hints(&self) -> Vec<Hint> {
        vec![
            Hint::new("enter", "go"),
            Hint::new("tab", "take the example, next field"),
            Hint::new("↑↓", "move"),
            Hint::new("esc", "cancel"),
        ]
    }
}
