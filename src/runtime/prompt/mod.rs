//! Turns a markdown body into a prompt, in two steps.
//!
//! [`Frame::render`] fills in the directives, and has no effects, so middleware may ask for it at
//! any time. `load` then runs the load-time commands, and fills in what differs from one run to the
//! next. Recordings are matched by the text between the two steps.
//!
//! Directives and commands are found only in the body as its author wrote it. What is filled in is
//! never searched again, so an argument or a command's output stays text.

mod command_result;
mod load;
mod render;
mod script;

use std::convert::Infallible;
use std::ops::Range;
use std::sync::Arc;

use serde_json::Value;

pub use self::load::{LOAD_SPAN, LoadedPrompt};
pub use self::render::Values;
use super::Frame;
use crate::analysis::skill::directives::{self, Directive, Words};
use crate::analysis::skill::{MAX_FILE, Scope, Skill};
use crate::base::disk;
use crate::base::encoding::decode_lossy;
use crate::base::failure::{self, Kind, Result};

/// A body with its directives filled in, and its commands not yet run.
#[derive(Default)]
pub struct Prompt {
    pub text: String,
    /// The parts of `text` that loading replaces, in order.
    slots: Vec<Slot>,
    /// Whether the request, or a word of it, has a place in the body.
    has_arguments: bool,
}

struct Slot {
    range: Range<usize>,
    content: SlotContent,
}

enum SlotContent {
    Text(String),
    Command(Command),
}

/// A load-time command.
struct Command {
    /// Where it starts in the skill's file.
    offset: usize,
    /// With its arguments filled in and quoted.
    script: String,
    /// Why it must not run, if that is known already.
    obstacle: Option<&'static str>,
}

/// The arguments as JSON, or `None` if there are none.
pub fn arguments_json(args: &Value) -> Option<String> {
    match args {
        Value::Null => None,
        Value::Object(map) if map.is_empty() => None,
        _ => Some(args.to_string()),
    }
}

impl Frame {
    /// Another skill's body, as an agent gets it that loads the skill with this request.
    pub async fn instructions_of(&self, skill: &Arc<Skill>, request: &str) -> Result<String> {
        let frame = self.enter(skill, self.events.clone())?;
        let prompt = frame.render(&Values {
            args: &Value::Null,
            config: &frame.cascade.metadata().into(),
            request: Some(request),
            postscript: "",
        })?;
        let mut body = frame.load_for_reader(&prompt, self).await?.text;
        if !prompt.has_arguments {
            body += &Words::new(request).postscript();
        }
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
            Directive::ProjectFolder => self.cwd().to_owned(),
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
