//! Signs that a skill was never finished: a template's text, an empty description, an open fence.

use memchr::memmem;
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use super::{Lint, Subject};
use crate::analysis::check::markdown::line_before;
use crate::analysis::skill::{Kind, Scope, Skill};
use crate::base::diagnostic::{Findings, Severity, rules};

pub(super) const LINTS: &[Lint] = &[unfilled_template, description_repeats_name, unclosed_fence];

/// How the descriptions of the common templates start, in lower case.
const TEMPLATE_DESCRIPTIONS: &[&str] = &[
    "[todo",
    "todo:",
    "todo -",
    "fixme:",
    "replace with description",
    "replace with a description",
    "replace this with",
    "a brief description of what",
    "a clear description of what",
    "a description of what this skill",
    "brief description of what",
    "what this skill does and when",
    "describe what this skill does",
    "your description here",
    "your skill description",
    "description goes here",
    "lorem ipsum",
];
const WHOLE_TEMPLATE_DESCRIPTIONS: &[&str] = &["todo", "tbd", "fixme", "description", "xxx", "..."];
/// What `skilldeck new` writes.
const OWN_TEMPLATE_DESCRIPTION: &str = "Say what this skill does.";
/// How the lines start that skill-creator's template leaves in the body.
const TEMPLATE_LINE: &str = "[TODO:";
/// Words that add nothing to a description.
const FILLER_WORDS: &[&str] = &[
    "a",
    "an",
    "the",
    "this",
    "is",
    "for",
    "skill",
    "技能",
    "スキル",
];

fn unfilled_template(subject: &Subject, findings: &mut Findings) {
    let skill = subject.skill;
    // A template is meant to be unfilled.
    let folder = skill.folder().to_string_lossy();
    if folder.contains("template") || folder.contains("skeleton") {
        return;
    }
    let message =
        "the description is still a template's; say what the skill does, and when to use it";
    let at = skill.place_of("description");
    if skill.description.starts_with(OWN_TEMPLATE_DESCRIPTION) {
        // A skill that was made a moment ago should not fail `--strict`.
        findings
            .add(&rules::UNFILLED_TEMPLATE, at, message)
            .severity = Severity::Info;
    } else if is_template_text(&skill.description) {
        findings.add(&rules::UNFILLED_TEMPLATE, at, message);
    } else if let Some(offset) = template_line(subject) {
        let message = "this line is still a template's; fill it in or remove it";
        findings.add(&rules::UNFILLED_TEMPLATE, subject.body_pos(offset), message);
    }
}

fn is_template_text(description: &str) -> bool {
    let text = description.trim();
    let starts_with = |start: &&str| {
        let head = text.get(..start.len());
        head.is_some_and(|head| head.eq_ignore_ascii_case(start))
    };
    let is_one_slot = |[opening, closing]: &[char; 2]| {
        let inside = text.trim_start_matches(*opening).trim_end_matches(*closing);
        text.starts_with(*opening) && text.ends_with(*closing) && !inside.contains(*closing)
    };
    TEMPLATE_DESCRIPTIONS.iter().any(starts_with)
        || WHOLE_TEMPLATE_DESCRIPTIONS
            .iter()
            .any(|it| text.eq_ignore_ascii_case(it))
        || [['{', '}'], ['<', '>']].iter().any(is_one_slot)
}

fn template_line(subject: &Subject) -> Option<usize> {
    let body = subject.skill.body();
    memmem::find_iter(body.as_bytes(), TEMPLATE_LINE).find(|&offset| {
        let before = line_before(body, offset);
        let starts_line = before.trim_start_matches(['#', ' ']).is_empty();
        starts_line && subject.code_blocks().around(offset).is_none()
    })
}

fn description_repeats_name(&Subject { skill, .. }: &Subject, findings: &mut Findings) {
    if skill.scope != Scope::Library && skill.is_listed() && only_repeats_name(skill) {
        let message = "the description only repeats the name; say what the skill does, and when to \
                       use it";
        findings.add(
            &rules::NAME_AS_DESCRIPTION,
            skill.place_of("description"),
            message,
        );
    }
}

fn only_repeats_name(skill: &Skill) -> bool {
    const ROOM_FOR_FILLER: usize = 30;
    if skill.description.len() > skill.name.len() + ROOM_FOR_FILLER
        || skill.frontmatter.entry("when_to_use").is_some()
    {
        return false;
    }
    let letters = |text: &str| -> String {
        let text = text.to_lowercase();
        let words = text.split(|c: char| !c.is_alphanumeric());
        words.filter(|word| !FILLER_WORDS.contains(word)).collect()
    };
    let name = letters(&skill.name);
    !name.is_empty() && letters(&skill.description) == name
}

fn unclosed_fence(subject: &Subject, findings: &mut Findings) {
    if subject.skill.kind() != Kind::Markdown {
        return;
    }
    let Some(fence) = &subject.code_blocks().unclosed else {
        return;
    };
    let body = subject.skill.body();
    if body[fence.info.end..].trim().is_empty() {
        return;
    }
    let mut events = Parser::new(body).into_offset_iter();
    let Some((_, block)) = events.find(|(event, range)| {
        let is_fenced = matches!(
            event,
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_)))
        );
        is_fenced && range.contains(&fence.offset)
    }) else {
        return;
    };
    let code = body[fence.info.end..block.end.max(fence.info.end)].trim_end();
    let opens_here = body[block.start..fence.offset].trim().is_empty();
    let message = if !opens_here {
        return;
    } else if code.ends_with("```") || code.ends_with("~~~") {
        "this opens a code block that is not closed before the next, so the text between is code"
    } else if body[block.end..].trim().is_empty() {
        "this opens a code block that is never closed, so the rest of the skill is code"
    } else {
        // The end of a list item or of a quotation closed it.
        return;
    };
    findings.add(
        &rules::UNCLOSED_FENCE,
        subject.body_pos(fence.offset),
        message,
    );
}
