//! Keeps a manual-only skill manual. Agents have different switches for that, and some have none.
//!
//! An export gets the switch of every agent that searches its target's folder, because a skill that
//! is installed for one of them is offered to them all.

use super::edit::with_key;
use super::{Exported, SKILL_FILE, policy_file};
use crate::analysis::agents::{Agent, ManualSwitch, POLICY_FILE};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::failure::{Kind, Result};
use crate::base::{disk, encoding};
use crate::supply::bundle::{Bundle, File};

pub const KEY: &str = "disable-model-invocation";

/// The switches that a skill has as it is written.
pub struct Switches<'a> {
    skill: &'a Skill,
    /// The frontmatter's key is `true`. Only Claude Code is known to take `yes` and the like.
    has_key: bool,
    has_policy: bool,
}

impl<'a> Switches<'a> {
    pub fn of(snapshot: &Snapshot, skill: &'a Skill) -> Self {
        let key = skill.frontmatter.entry(KEY);
        let has_policy = skill.form.owns_folder
            && snapshot
                .read(&skill.folder().join(POLICY_FILE))
                .is_ok_and(|text| policy_file::is_manual(&text));
        Self {
            skill,
            has_key: key.is_some_and(|entry| entry.node.to_json() == true),
            has_policy,
        }
    }

    /// One switch is enough to show what the author wants.
    pub fn is_manual(&self) -> bool {
        self.skill.is_manual() || self.has_policy
    }

    /// Whether the frontmatter's key must be added for this target, or be put right.
    pub fn lacks_key_for(&self, target: Agent) -> bool {
        self.is_manual() && !self.has_key && is_read_by(target, ManualSwitch::Frontmatter)
    }

    /// Sets the switches in an export, and notes it if the target has none.
    pub fn apply(&self, exported: &mut Exported, target: Agent) -> Result<()> {
        if !self.is_manual() {
            return Ok(());
        }
        // A rewritten file gets the key even for a target that ignores it. claude.ai refuses it.
        if self.lacks_key_for(target) || (exported.is_rewritten && target != Agent::ClaudeAi) {
            exported.adapt(SKILL_FILE, |text| Ok(with_key(text, KEY, "true")))?;
        }
        if is_read_by(target, ManualSwitch::PolicyFile) {
            exported.adapt(POLICY_FILE, |text| self.manual_policy(text))?;
        }
        if let Some(note) = missing_switch_note(target) {
            exported.lost.push(note.clone());
            exported.lost_in_link.push(note);
        }
        exported.lost_in_link.extend(self.link_notes(target));
        Ok(())
    }

    fn manual_policy(&self, policy: &str) -> Result<String> {
        policy_file::made_manual(policy).map_err(|obstacle| {
            Kind::InvalidSkill.because(format!(
                "{}:{}: `{}` is manual-only, and this file cannot carry Codex's switch for \
                 that: {}",
                disk::slashed(&self.skill.folder().join(POLICY_FILE)),
                obstacle.at.line,
                self.skill.name,
                obstacle.why
            ))
        })
    }

    /// A link shows the skill as it is written, so it lacks the switches that an export adds.
    fn link_notes(&self, target: Agent) -> Vec<String> {
        let mut notes = Vec::new();
        let mut add_note = |agents: &str, remedy: &str| {
            notes.push(format!(
                "being manual-only in {agents}, since a link shows the skill as it is written; \
                 install a copy, or {remedy}"
            ));
        };
        if self.lacks_key_for(target) {
            let mut titles = Vec::new();
            for reader in target
                .model()
                .iter()
                .flat_map(|it| it.project_folder_readers())
            {
                let takes_other_words = reader.agent == Agent::ClaudeCode && self.skill.is_manual();
                if reader.manual_switch == ManualSwitch::Frontmatter && !takes_other_words {
                    titles.push(reader.title);
                }
            }
            add_note(&titles.join(", "), &format!("set `{KEY}: true`"));
        }
        if !self.has_policy && is_read_by(target, ManualSwitch::PolicyFile) {
            let remedy = format!("set `policy.allow_implicit_invocation: false` in {POLICY_FILE}");
            add_note("Codex", &remedy);
        }
        notes
    }
}

/// Whether some agent that searches the target's folder has this switch.
fn is_read_by(target: Agent, switch: ManualSwitch) -> bool {
    target.model().is_some_and(|model| {
        let mut readers = model.project_folder_readers().into_iter();
        readers.any(|reader| reader.manual_switch == switch)
    })
}

fn missing_switch_note(target: Agent) -> Option<String> {
    let why = match target.model() {
        Some(model) if model.manual_switch != ManualSwitch::None => return None,
        Some(model) => format!(
            "{} has no such switch, so its model may load the skill unasked",
            model.title
        ),
        None if target == Agent::ClaudeAi => {
            "claude.ai has no such switch, so its model may load the skill unasked".into()
        }
        None => "the Agent Skills format has no such switch; --target AGENT sets that agent's own"
            .into(),
    };
    Some(format!("being manual-only: {why}"))
}

/// The bundles from which this one may have been made by adding a switch.
pub fn before_switches(bundle: &Bundle) -> Vec<Bundle> {
    let mut bundles = with_earlier_texts(bundle, POLICY_FILE, policy_file::without_added_lines);
    bundles.extend(with_earlier_texts(bundle, SKILL_FILE, |text| {
        vec![text.replacen(&format!("{KEY}: true\n"), "", 1)]
    }));
    bundles
}

/// The bundle with each text that one of its files may have had. An empty text stands for no file.
fn with_earlier_texts(bundle: &Bundle, name: &str, texts: fn(&str) -> Vec<String>) -> Vec<Bundle> {
    let Some(file) = bundle.files.get(name) else {
        return Vec::new();
    };
    let Ok(decoded) = encoding::decode(&file.bytes) else {
        return Vec::new();
    };
    let mut bundles = Vec::new();
    for text in texts(&decoded.text) {
        let mut earlier = bundle.clone();
        earlier.files.remove(name);
        if !text.is_empty() {
            let file = File::non_executable(decoded.encode(&text));
            earlier.files.insert(name.into(), file);
        }
        bundles.push(earlier);
    }
    bundles
}
