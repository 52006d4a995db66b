//! A model's result, held to `returns` and `outputs`.

use serde_json::{Value, json};

use crate::base::schema;
use crate::base::text::json_in;

pub struct Contract(Value);

impl Contract {
    pub fn of(config: &Value) -> Option<Self> {
        schema::of_result(config).map(Self)
    }

    pub fn new(schema: Value) -> Self {
        Self(schema)
    }

    fn is_object(&self) -> bool {
        self.0["type"] == "object"
    }

    /// A tool's arguments are always an object, so any other result goes under `result`.
    pub fn params(&self) -> Value {
        if self.is_object() {
            return self.0.clone();
        }
        let mut params =
            json!({"type": "object", "required": ["result"], "properties": {"result": self.0}});
        for key in ["$defs", "definitions"]
            .into_iter()
            .filter(|key| self.0[key].is_object())
        {
            params[key] = self.0[key].clone();
        }
        params
    }

    /// The first reading that fits, or what is wrong with the likeliest.
    fn first_fit(&self, readings: Vec<Value>) -> Result<Value, String> {
        let faults = |reading: &Value| schema::violations(&self.0, reading);
        readings
            .iter()
            .find(|reading| faults(reading).is_empty())
            .cloned()
            .ok_or_else(|| readings.first().map(faults).unwrap_or_default().join("; "))
    }

    pub fn accept_call(&self, args: Value) -> Result<Value, String> {
        let names_result = self.0["properties"].get("result").is_some();
        let wrapped = args
            .as_object()
            .filter(|map| map.len() == 1 && !(self.is_object() && names_result))
            .and_then(|map| map.get("result"))
            .cloned();
        let unquoted = wrapped.as_ref().and_then(Value::as_str).and_then(json_in);
        self.first_fit(wrapped.into_iter().chain(unquoted).chain([args]).collect())
    }

    /// Models often just answer. That will do if the answer is, or holds, what was asked for.
    pub fn accept_text(&self, text: &str) -> Result<Value, String> {
        let mut readings: Vec<_> = json_in(text).into_iter().chain([text.into()]).collect();
        if self.0["type"] == "string" {
            readings.reverse();
        }
        self.first_fit(readings)
    }
}
