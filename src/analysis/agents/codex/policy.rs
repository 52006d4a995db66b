//! A skill's `agents/openai.yaml`, as Codex reads it.

use serde::Deserialize;
use serde_json::Value;

use crate::analysis::skill::yaml;

/// The keys that Codex knows and that do not bear on the listing. Each must be text.
const INTERFACE_KEYS: [&str; 6] = [
    "display_name",
    "short_description",
    "icon_small",
    "icon_large",
    "brand_color",
    "default_prompt",
];
const TOOL_KEYS: [&str; 6] = [
    "type",
    "value",
    "description",
    "transport",
    "command",
    "url",
];

#[derive(Default, Deserialize)]
pub struct Policy {
    allow_implicit_invocation: Option<bool>,
    products: Option<Vec<Product>>,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Product {
    #[serde(alias = "CODEX")]
    Codex,
    #[serde(alias = "CHATGPT")]
    Chatgpt,
    #[serde(alias = "ATLAS")]
    Atlas,
}

impl Policy {
    /// A file that Codex ignores gives the default.
    pub fn of_text(text: &str) -> Self {
        match yaml::parse(text, 1) {
            Ok(document) if document.repeats.is_empty() => {
                Self::read(&document.root.to_json()).unwrap_or_default()
            }
            _ => Self::default(),
        }
    }

    /// Fails with the reason if Codex ignores the whole file, as it does when one of the keys that
    /// it knows has another shape.
    pub fn read(file: &Value) -> Result<Self, String> {
        require_texts(file, "", &[])?;
        require_texts(&file["interface"], "/interface", &INTERFACE_KEYS)?;
        require_texts(&file["dependencies"], "/dependencies", &[])?;
        match &file["dependencies"]["tools"] {
            Value::Null => {}
            Value::Array(tools) => {
                for tool in tools {
                    require_texts(tool, "/dependencies/tools", &TOOL_KEYS)?;
                }
            }
            _ => return Err("/dependencies/tools must be a list".into()),
        }
        let policy = Option::<Self>::deserialize(&file["policy"]);
        Ok(policy
            .map_err(|error| format!("/policy: {error}"))?
            .unwrap_or_default())
    }

    pub fn is_manual(&self) -> bool {
        self.allow_implicit_invocation == Some(false)
    }

    pub fn leaves_codex_out(&self) -> bool {
        let products = self.products.as_deref().unwrap_or_default();
        !products.is_empty() && !products.contains(&Product::Codex)
    }
}

/// `map` must be a map or absent, and none of these keys in it a list or a map.
fn require_texts(map: &Value, place: &str, keys: &[&str]) -> Result<(), String> {
    if !map.is_object() && !map.is_null() {
        return Err(format!("{place} must be a map"));
    }
    match keys
        .iter()
        .find(|&&key| map[key].is_array() || map[key].is_object())
    {
        Some(key) => Err(format!("{place}/{key} must be text")),
        None => Ok(()),
    }
}
