//! What belongs to a project although git may ignore it.
//!
//! People ignore `.claude/`, private tests and generated modules, and yet expect them to be found.

use std::ffi::OsStr;
use std::path::Path;

use crate::analysis::skill::Form;
use crate::base::disk;

/// The folders in which agents keep a `skills` folder.
const AGENT_FOLDERS: [&str; 18] = [
    ".agent",
    ".agents",
    ".claude",
    ".cline",
    ".codex",
    ".continue",
    ".copilot",
    ".cursor",
    ".factory",
    ".gemini",
    ".github",
    ".goose",
    ".junie",
    ".kiro",
    ".opencode",
    ".qwen",
    ".roo",
    ".windsurf",
];

const CASE_FILES: [&str; 3] = ["evals.json", "baseline.json", "triggers.json"];

/// How an entry is treated if git ignores it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exception {
    /// It is left out.
    None,
    /// It is entered, only to reach what counts inside.
    EnterOnly,
    /// It counts, and so does all in it, unless a pattern matches that by itself.
    Whole,
}

fn is_agent_folder(name: &OsStr) -> bool {
    AGENT_FOLDERS.iter().any(|known| name == *known)
}

/// The part of a path after an agent's skill folder, such as `tides/SKILL.md` of
/// `.claude/skills/tides/SKILL.md`.
pub fn within_agent_skills(path: &Path) -> Option<&Path> {
    let skills = path
        .ancestors()
        .find(|above| is_agent_skills_folder(above))?;
    path.strip_prefix(skills).ok()
}

fn is_agent_skills_folder(path: &Path) -> bool {
    path.ends_with("skills") && disk::parent(path).file_name().is_some_and(is_agent_folder)
}

/// The exception for an ignored entry. `path` is as the project names it, and `real_folder` is the
/// folder that it lies in.
pub fn for_entry(path: &Path, real_folder: &Path) -> Exception {
    let name = disk::file_name(path);
    if is_agent_folder(OsStr::new(&*name)) {
        return Exception::EnterOnly;
    }
    // The `skills` folder itself, an entry of it, or a skill's file at any depth.
    let is_agents_skill = within_agent_skills(path)
        .is_some_and(|rest| rest.components().count() <= 1 || Form::of(rest).is_some());
    if is_agents_skill || is_part_of_skill(&name, real_folder) {
        Exception::Whole
    } else {
        Exception::None
    }
}

/// Whether the entry holds the cases, or is the compiled form, of a skill beside it.
fn is_part_of_skill(name: &str, folder: &Path) -> bool {
    let has = |other: &str| folder.join(other).exists();
    match name {
        "evals" => has("SKILL.md") || has("index.skill.js") || has(".claude-plugin"),
        "index.skill.js" => has("SKILL.md"),
        _ if CASE_FILES.contains(&name) => folder.ends_with("evals"),
        _ => match name.split_once('.') {
            Some((skill, "skill.js")) => has(&format!("{skill}.skill.md")),
            Some((_, rest)) => CASE_FILES.contains(&rest),
            None => false,
        },
    }
}
