//! Fills in a body's directives, and notes the places that loading fills in later.

use serde_json::Value;

use super::script::Script;
use super::{Command, Prompt, Slot, SlotContent, arguments_json};
use crate::analysis::skill::directives::{self, Directive, LoadCommand, Occurrence, Words};
use crate::base::disk;
use crate::base::failure::Result;
use crate::runtime::Frame;

const EFFORT_LEVELS: [&str; 5] = ["low", "medium", "high", "xhigh", "max"];
/// Claude Code's level for a skill that names none.
const DEFAULT_EFFORT: &str = "medium";

/// What a body's directives are filled in with.
pub struct Values<'a> {
    /// Null if an agent only reads the skill.
    pub args: &'a Value,
    pub config: &'a Value,
    /// What the user asks for in words. With none, `$ARGUMENTS` is `args` as JSON.
    pub request: Option<&'a str>,
    /// What skilldeck added at the end of the request. It is no argument.
    pub postscript: &'a str,
}

impl Frame {
    pub(in crate::runtime) fn render(&self, values: &Values) -> Result<Prompt> {
        let skill = self.skill();
        let request = values.request.unwrap_or_default();
        let typed = request.strip_suffix(values.postscript).unwrap_or(request);
        let renderer = Renderer {
            frame: self,
            values,
            names: directives::argument_names(&skill.frontmatter),
            words: Words::new(typed),
        };
        renderer.render().map_err(|failure| {
            let file = disk::slashed(&skill.path);
            failure.kind.because(format!("{file}: {failure}"))
        })
    }
}

struct Renderer<'a> {
    frame: &'a Frame,
    values: &'a Values<'a>,
    /// The names under the skill's `arguments`.
    names: Vec<&'a str>,
    words: Words<'a>,
}

impl Renderer<'_> {
    fn render(&self) -> Result<Prompt> {
        let skill = self.frame.skill();
        let body_start = skill.text.len() - skill.body().trim_start().len();
        let body = skill.body().trim();
        let mut prompt = Prompt::default();
        let mut copied_to = 0;
        for found in directives::find_load_commands(body) {
            // A command inside another is left to the outer one's shell.
            if found.offset < copied_to {
                continue;
            }
            self.add_text(&body[copied_to..found.offset], &mut prompt)?;

            let mut form = Prompt::default();
            self.add_text(&body[found.range.clone()], &mut form)?;
            let command = self.command(&found, body_start)?;
            prompt.add_slot(&form.text, SlotContent::Command(command));
            prompt.has_arguments |= form.has_arguments;
            copied_to = found.range.end;
        }
        self.add_text(&body[copied_to..], &mut prompt)?;
        Ok(prompt)
    }

    fn add_text(&self, text: &str, prompt: &mut Prompt) -> Result<()> {
        let mut copied_to = 0;
        for Occurrence { range, directive } in directives::occurrences_with_names(text, &self.names)
        {
            let Some(value) = self.value_of(directive)? else {
                continue;
            };
            prompt.text += &text[copied_to..range.start];
            prompt.has_arguments |= directive.is_argument();
            copied_to = range.end;
            match self.before_loading(directive, &text[range]) {
                Some(early) if early != value => prompt.add_slot(early, SlotContent::Text(value)),
                _ => prompt.text += &value,
            }
        }
        prompt.text += &text[copied_to..];
        Ok(())
    }

    /// What stands for a directive until the prompt is loaded, if that is not its value. Recordings
    /// are matched by this text, so a change here makes them stale.
    fn before_loading<'t>(&'t self, directive: Directive, written: &'t str) -> Option<&'t str> {
        match directive {
            Directive::ProjectFolder | Directive::SessionId | Directive::Effort => Some(written),
            Directive::Arguments => self.values.request,
            _ => None,
        }
    }

    fn command(&self, found: &LoadCommand, body_start: usize) -> Result<Command> {
        let written = found.command;
        let mut script = Script::default();
        let mut obstacle = None;
        let mut copied_to = 0;
        for Occurrence { range, directive } in
            directives::occurrences_with_names(written, &self.names)
        {
            let Some(value) = self.value_of(directive)? else {
                continue;
            };
            script.push_code(&written[copied_to..range.start]);
            copied_to = range.end;
            match directive {
                Directive::EscapedDollar => script.push_code(&value),
                Directive::Arguments if self.values.request.is_some() => script.push_words(&value),
                Directive::Config(_) => script.push_words(&value),
                _ => script.push_word(&value),
            }
            if matches!(directive, Directive::Arg(_)) && self.values.args.is_null() {
                obstacle = Some("it needs an `:arg`, and none was given");
            }
        }
        script.push_code(&written[copied_to..]);
        if script.has_unquotable_value() {
            obstacle = Some("an argument with punctuation stands where it cannot be safely quoted");
        }
        Ok(Command {
            offset: body_start + found.offset,
            script: script.into_text(),
            obstacle,
        })
    }

    /// `None` leaves the directive as it is written.
    fn value_of(&self, directive: Directive) -> Result<Option<String>> {
        let Values { args, config, .. } = *self.values;
        let text = match directive {
            Directive::Arguments if self.values.request.is_none() => {
                arguments_json(args).unwrap_or_default()
            }
            Directive::NamedWord { name, .. } if args.get(name).is_some() => {
                directives::look_up(args, name)
            }
            Directive::Arguments
            | Directive::Word(_)
            | Directive::NamedWord { .. }
            | Directive::EscapedDollar => {
                return Ok(self.words.value_of(directive).map(str::to_owned));
            }
            // An agent that only reads the skill fills the placeholder in itself.
            Directive::Arg(name) if args.is_null() => format!("<{name}>"),
            Directive::Arg(name) => directives::look_up(args, name),
            Directive::Config(key) => directives::look_up(config, key),
            Directive::Inline(file) => self.frame.read_to_inline(file)?,
            Directive::SkillFolder | Directive::PluginRoot | Directive::ProjectFolder => {
                return Ok(self.frame.folder_for(directive));
            }
            Directive::SessionId => self.frame.run.session_id.clone(),
            Directive::Effort => self.effort().to_owned(),
        };
        Ok(Some(text))
    }

    fn effort(&self) -> &'static str {
        let entry = self.frame.skill().frontmatter.entry("effort");
        let written = entry.and_then(|entry| entry.node.text());
        let written = written.unwrap_or_default();
        EFFORT_LEVELS
            .into_iter()
            .find(|level| level.eq_ignore_ascii_case(written))
            .unwrap_or(DEFAULT_EFFORT)
    }
}

impl Prompt {
    fn add_slot(&mut self, before_loading: &str, content: SlotContent) {
        let start = self.text.len();
        self.text += before_loading;
        let range = start..self.text.len();
        self.slots.push(Slot { range, content });
    }
}
