//! A markdown body with its directives filled in.

use std::convert::Infallible;
use std::sync::Arc;

use serde_json::Value;

use super::Frame;
use crate::analysis::skill::directives::{self, Directive};
use crate::analysis::skill::{MAX_FILE, Scope, Skill};
use crate::base::disk;
use crate::base::encoding::decode_lossy;
use crate::base::failure::{self, Failure, Kind, Result};

/// The arguments as JSON, or `None` if there are none.
pub fn arguments_json(args: &Value) -> Option<String> {
    match args {
        Value::Null => None,
        Value::Object(map) if map.is_empty() => None,
        _ => Some(args.to_string()),
    }
}

impl Frame {
    /// The skill's body, ready for a model. `$ARGUMENTS` becomes the request if there is one, and
    /// the arguments otherwise.
    pub(super) fn render(
        &self,
        args: &Value,
        config: &Value,
        request: Option<&str>,
    ) -> Result<String> {
        let expanded = directives::expand(self.skill().body().trim(), |directive| {
            let text = match directive {
                Directive::Arguments => match request {
                    Some(request) => request.to_owned(),
                    None => arguments_json(args).unwrap_or_default(),
                },
                // An agent that only reads the skill fills the placeholder in itself.
                Directive::Arg(name) if args.is_null() => format!("<{name}>"),
                Directive::Arg(name) => directives::look_up(args, name),
                Directive::Config(key) => directives::look_up(config, key),
                Directive::Inline(file) => self.read_to_inline(file)?,
                Directive::SkillFolder | Directive::PluginRoot => {
                    return Ok(self.folder_for(directive));
                }
            };
            Ok(Some(text))
        });
        expanded.map_err(|failure: Failure| {
            let file = disk::slashed(&self.skill().path);
            failure.kind.because(format!("{file}: {failure}"))
        })
    }

    /// Another skill's body as an agent that only reads it would get it.
    pub fn instructions_of(&self, skill: &Arc<Skill>) -> Result<String> {
        let frame = self.enter(skill, self.events.clone())?;
        let config = frame.cascade.metadata().into();
        let body = frame.render(&Value::Null, &config, None)?;
        let folder = disk::slashed(&frame.skill_folder().unwrap_or_default());
        Ok(format!("{body}\n\nThis skill's files are in {folder}."))
    }

    /// Fills in only the directives that stand for folders, as in `Read({baseDir}/**)`.
    pub(super) fn expand_folders(&self, text: &str) -> String {
        let Ok(expanded) = directives::expand(text, |directive| {
            Ok::<_, Infallible>(self.folder_for(directive))
        });
        expanded
    }

    fn folder_for(&self, directive: Directive) -> Option<String> {
        let folder = match directive {
            Directive::SkillFolder => self.skill_folder()?,
            Directive::PluginRoot if self.skill().scope != Scope::Library => self.plugin_root(),
            _ => return None,
        };
        Some(disk::slashed(&folder))
    }

    /// The text for `:inline[file]`. Unlike a tool, it looks in the skill's folder first.
    fn read_to_inline(&self, file: &str) -> Result<String> {
        let folder = self.skill_folder().unwrap_or_default();
        let beside_skill = folder.join(self.expand_folders(file));
        let real = if beside_skill.exists() {
            self.path_to_read(&disk::slashed(&beside_skill))?
        } else {
            self.path_to_read(file)?
        };
        if self.is_hidden(&real) {
            return Err(Kind::Denied.because(format!("cannot inline {file}: reading it is denied")));
        }
        let bytes = disk::read_limited(&real, MAX_FILE).map_err(|error| {
            let cause = failure::cause(&error);
            Kind::InvalidSkill.because(format!("cannot inline {file}: {cause}"))
        })?;
        Ok(decode_lossy(&bytes).trim_end().to_owned())
    }
}
