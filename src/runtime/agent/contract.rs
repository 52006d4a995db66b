//! Holds a model's result to the skill's `returns` and `outputs`.

use serde_json::{Value, json};

use crate::base::schema;
use crate::base::text::json_in;

/// A tool's arguments are always an object, so any other result is passed under this key.
const WRAPPER_KEY: &str = "result";

pub struct Contract {
    /// The JSON Schema that the result must fit.
    schema: Value,
}

impl Contract {
    /// `None` if the skill's `config` promises nothing about its result.
    pub fn of(config: &Value) -> Option<Self> {
        schema::of_result(config).map(Self::new)
    }

    pub fn new(schema: Value) -> Self {
        Self { schema }
    }

    /// The schema for the arguments of the tool by which the model hands in its result.
    pub fn params(&self) -> Value {
        if self.has_type("object") {
            return self.schema.clone();
        }
        let mut params = json!({
            "type": "object",
            "required": [WRAPPER_KEY],
            "properties": {WRAPPER_KEY: self.schema},
        });
        // A `$ref` is looked up from the top, so the definitions must be there.
        for key in ["$defs", "definitions"] {
            if self.schema[key].is_object() {
                params[key] = self.schema[key].clone();
            }
        }
        params
    }

    /// The result in the arguments of that tool, or what is wrong with it. A model may wrap a
    /// result that needed no wrapping, or give it as JSON inside a string.
    pub fn accept_call(&self, args: Value) -> Result<Value, String> {
        let mut candidates = Vec::new();
        if let Some(wrapped) = self.unwrap_result(&args) {
            candidates.push(wrapped.clone());
            candidates.extend(wrapped.as_str().and_then(json_in));
        }
        candidates.push(args);
        self.first_that_fits(candidates)
    }

    /// Models often just answer. That will do if the answer is, or holds, what was asked for.
    pub fn accept_text(&self, text: &str) -> Result<Value, String> {
        let mut candidates = Vec::from_iter(json_in(text));
        if self.has_type("string") {
            candidates.insert(0, text.into());
        } else {
            candidates.push(text.into());
        }
        self.first_that_fits(candidates)
    }

    /// The `x` of `{"result": x}`, unless `result` is a property of the result itself.
    fn unwrap_result<'a>(&self, args: &'a Value) -> Option<&'a Value> {
        let is_own_property =
            self.has_type("object") && self.schema["properties"].get(WRAPPER_KEY).is_some();
        if is_own_property || args.as_object()?.len() != 1 {
            return None;
        }
        args.get(WRAPPER_KEY)
    }

    /// The likeliest candidate comes first. If none fits, the error says what is wrong with it.
    fn first_that_fits(&self, candidates: Vec<Value>) -> Result<Value, String> {
        let mut first_error = None;
        for candidate in candidates {
            let violations = schema::violations(&self.schema, &candidate);
            if violations.is_empty() {
                return Ok(candidate);
            }
            first_error.get_or_insert(violations.join("; "));
        }
        Err(first_error.unwrap_or_default())
    }

    fn has_type(&self, name: &str) -> bool {
        self.schema["type"] == name
    }
}
