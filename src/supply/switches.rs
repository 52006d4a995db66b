//! Switches a skill off or on for an agent, in that agent's own settings.

use std::path::{Path, PathBuf};

use jsonc_parser::cst::{CstInputValue, CstObject};
use toml_edit::{ArrayOfTables, DocumentMut, Table};

use super::json_file::{self, set, text_of};
use crate::analysis::agents::Agent;
use crate::base::config::{self, Environment};
use crate::base::failure::{Kind, Result};
use crate::base::stage::Change;

pub const AGENTS: [Agent; 4] = [
    Agent::ClaudeCode,
    Agent::Codex,
    Agent::Opencode,
    Agent::Gemini,
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Position {
    On,
    Off,
}

pub struct Switch<'a> {
    pub root: &'a Path,
    pub environment: Environment,
    pub name: &'a str,
    pub position: Position,
    /// For all of the user's projects.
    pub is_global: bool,
}

impl Switch<'_> {
    /// A change to a file of the user's has an absolute path.
    pub fn change_for(&self, agent: Agent) -> Result<Option<Change>> {
        match agent {
            Agent::ClaudeCode => {
                let file = self.file(
                    ".claude/settings.local.json",
                    "CLAUDE_CONFIG_DIR",
                    ".claude",
                    "settings.json",
                );
                json_file::edit(self.root, &file, |top| {
                    self.in_map(top, &["skillOverrides"], "off")
                })
            }
            Agent::Opencode => {
                let mut file = self.file(
                    "opencode.json",
                    "XDG_CONFIG_HOME",
                    ".config",
                    "opencode/opencode.json",
                );
                if self.root.join(&file).with_extension("jsonc").exists() {
                    file.set_extension("jsonc");
                }
                json_file::edit(self.root, &file, |top| {
                    self.in_map(top, &["permission", "skill"], "deny")
                })
            }
            Agent::Gemini => {
                let file = self.file(
                    ".gemini/settings.json",
                    "GEMINI_CLI_HOME",
                    "",
                    ".gemini/settings.json",
                );
                json_file::edit(self.root, &file, |top| self.in_geminis_list(top))
            }
            Agent::Codex => self.in_codex_config(),
            _ => Err(Kind::Usage.because(format!(
                "no switch is known for {}; uninstall the skill instead",
                agent.name()
            ))),
        }
    }

    fn file(&self, in_project: &str, variable: &str, default: &str, name: &str) -> PathBuf {
        if self.is_global {
            return self.user_folder(variable, default).join(name);
        }
        in_project.into()
    }

    fn user_folder(&self, variable: &str, default: &str) -> PathBuf {
        let moved = self.environment.variable(variable).map(PathBuf::from);
        moved.unwrap_or_else(|| config::expand_home(&Path::new("~").join(default)))
    }

    fn in_map(&self, top: &CstObject, keys: &[&str], off: &str) -> Option<()> {
        let mut map = top.clone();
        for key in keys {
            // OpenCode lets one word stand for all of a map.
            if let Some(word) = json_file::text_at(&map, key)
                && self.position == Position::Off
            {
                set(
                    &map,
                    key,
                    CstInputValue::Object(vec![("*".into(), word.into())]),
                );
            }
            map = match (map.object_value(key), self.position) {
                (Some(inner), _) => inner,
                (None, Position::On) => return Some(()),
                (None, Position::Off) => map.object_value_or_create(key)?,
            };
        }
        let is_off = json_file::text_at(&map, self.name).as_deref() == Some(off);
        match self.position {
            Position::On if is_off => map.get(self.name)?.remove(),
            Position::Off if !is_off => set(&map, self.name, off),
            _ => {}
        }
        Some(())
    }

    fn in_geminis_list(&self, top: &CstObject) -> Option<()> {
        let list = top
            .object_value("skills")
            .and_then(|it| it.array_value("disabled"));
        let mut entries = list.map(|it| it.elements()).unwrap_or_default();
        entries.retain(|entry| text_of(entry).is_some_and(|it| it.eq_ignore_ascii_case(self.name)));
        if self.position == Position::On {
            for entry in entries {
                entry.remove();
            }
        } else if entries.is_empty() {
            top.object_value_or_create("skills")?
                .array_value_or_create("disabled")?
                .append(self.name.into());
        }
        Some(())
    }

    /// Codex reads this only from the user's config. A project's copy is named there by its path.
    fn in_codex_config(&self) -> Result<Option<Change>> {
        let file = self.user_folder("CODEX_HOME", ".codex").join("config.toml");
        let copy = self
            .root
            .join(".agents")
            .join("skills")
            .join(self.name)
            .join("SKILL.md");
        let path = copy.to_string_lossy();
        let (key, value) = if copy.exists() && !self.is_global {
            ("path", &*path)
        } else {
            ("name", self.name)
        };
        let old = config::read_text(&file)?.unwrap_or_default();
        let unusable = || {
            Kind::Config.because(format!(
                "{} does not read as Codex's config; it is left as it is",
                file.display()
            ))
        };
        let mut document: DocumentMut = old.text.parse().map_err(|_| unusable())?;
        let mut implicit = Table::new();
        implicit.set_implicit(true);
        let skills = document
            .entry("skills")
            .or_insert(implicit.into())
            .as_table_mut()
            .ok_or_else(unusable)?;
        let rules = skills
            .entry("config")
            .or_insert(ArrayOfTables::new().into());
        let rules = rules.as_array_of_tables_mut().ok_or_else(unusable)?;
        let has =
            |rule: &Table, key, value| rule.get(key).and_then(|it| it.as_str()) == Some(value);
        let is_off = |rule: &Table| rule.get("enabled").and_then(|it| it.as_bool()) == Some(false);
        if self.position == Position::On {
            rules.retain(|rule| {
                !(is_off(rule) && (has(rule, "name", self.name) || has(rule, "path", &path)))
            });
        } else if !rules
            .iter()
            .any(|rule| has(rule, key, value) && is_off(rule))
        {
            rules.retain(|rule| !has(rule, key, value));
            let mut rule = Table::new();
            rule[key] = value.into();
            rule["enabled"] = false.into();
            rules.push(rule);
        }
        let new = document.to_string();
        if new == old.text {
            return Ok(None);
        }
        Ok(Some(Change::to(self.root, file, old.encode(&new))))
    }
}
