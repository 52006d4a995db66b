//! A markdown body with its directives filled in.

use serde_json::Value;

use super::Frame;
use crate::analysis::skill::directives::{self, Directive};
use crate::analysis::skill::{MAX_FILE, Scope};
use crate::base::disk;
use crate::base::encoding::Decoded;
use crate::base::failure::{Failure, Kind, Result};

/// The request, or else the arguments as JSON.
pub fn arguments_text(request: Option<&str>, args: &Value) -> String {
    let has_args = args
        .as_object()
        .map_or(!args.is_null(), |map| !map.is_empty());
    request.map_or_else(
        || {
            if has_args {
                args.to_string()
            } else {
                String::new()
            }
        },
        str::to_owned,
    )
}

impl Frame {
    pub(super) fn render(
        &self,
        args: &Value,
        config: &Value,
        request: Option<&str>,
    ) -> Result<String> {
        let text = directives::expand(self.skill().body().trim(), |directive| {
            Ok(Some(match directive {
                Directive::Arguments => arguments_text(request, args),
                // An agent that only reads the skill fills it in itself.
                Directive::Arg(name) if args.is_null() => format!("<{name}>"),
                Directive::Arg(name) => directives::look_up(args, name),
                Directive::Config(key) => directives::look_up(config, key),
                Directive::Inline(file) => self.inline(file)?,
                folder => return Ok(self.folder_for(&folder)),
            }))
        });
        text.map_err(|failure: Failure| Failure {
            message: format!("{}: {failure}", disk::slashed(&self.skill().path)),
            ..failure
        })
    }

    /// Another skill's body as an agent that only reads it would get it.
    pub fn instructions_of(
        &self,
        skill: &std::sync::Arc<crate::analysis::skill::Skill>,
    ) -> Result<String> {
        let frame = self.enter(skill, self.events.clone())?;
        let text = frame.render(&Value::Null, &frame.cascade.metadata().into(), None)?;
        Ok(format!(
            "{text}\n\nThis skill's files are in {}.",
            disk::slashed(&frame.skill_folder().unwrap_or_default())
        ))
    }

    fn folder_for(&self, directive: &Directive) -> Option<String> {
        match directive {
            Directive::SkillFolder => self.skill_folder().as_deref().map(disk::slashed),
            Directive::PluginRoot if self.skill().scope != Scope::Library => {
                Some(disk::slashed(&self.plugin_root()))
            }
            _ => None,
        }
    }

    /// Fills in only the folders, as a tool pattern needs.
    pub(super) fn with_folders(&self, text: &str) -> String {
        directives::expand(text, |directive| Ok::<_, ()>(self.folder_for(&directive)))
            .unwrap_or_default()
    }

    fn inline(&self, file: &str) -> Result<String> {
        let beside = self
            .skill_folder()
            .unwrap_or_default()
            .join(self.with_folders(file));
        let real = self.path_to_read(&if beside.exists() {
            disk::slashed(&beside)
        } else {
            file.to_owned()
        })?;
        if self.is_hidden(&real) {
            return Err(Kind::Denied.because(format!("cannot inline {file}: reading it is denied")));
        }
        let bytes = disk::read_limited(&real, MAX_FILE).map_err(|error| {
            Kind::InvalidSkill.because(format!(
                "cannot inline {file}: {}",
                crate::base::failure::cause(&error)
            ))
        })?;
        Ok(Decoded::new(bytes).text.trim_end().to_owned())
    }
}
