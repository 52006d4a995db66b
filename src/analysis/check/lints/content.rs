//! Advice on the size and wording of a skill.

use memchr::memmem;

use super::{Lint, Subject};
use crate::analysis::skill::{Scope, Skill};
use crate::base::diagnostic::{Findings, rules};
use crate::base::text::{estimate_tokens, with_commas};

pub(super) const LINTS: &[Lint] = &[long_body, no_when, home_path];

const MAX_BODY_LINES: usize = 500;
const MAX_BODY_TOKENS: usize = 5000;

/// A description with any of these is taken to say when to use the skill.
const WHEN_PHRASES: &[&str] = &[
    "when",
    "use ",
    "used ",
    "useful",
    "if ",
    "trigger",
    "invoke",
    "activate",
    "before ",
    "after ",
    "during ",
    "for any",
    "for all",
    "ideal for",
    "designed for",
    "perfect for",
    "best for",
    "applies to",
    "apply to",
    "user asks",
    "user wants",
];

/// A user name with any of these in it is a placeholder or a service's account.
#[rustfmt::skip]
const IMPERSONAL_USERS: &[&str] = &[
    "user", "you", "name", "runner", "ubuntu", "node", "site", "app", "shared", "example", "foo",
    "agent", "vscode", "claude", "admin", "test", "xxx", "sandbox", "jovyan", "linuxbrew", "deploy",
];

fn long_body(subject: &Subject, findings: &mut Findings) {
    let body = subject.skill.body();
    let lines = memchr::memchr_iter(b'\n', body.as_bytes()).count();
    let tokens = estimate_tokens(body);
    if lines > MAX_BODY_LINES || tokens > MAX_BODY_TOKENS {
        let message = format!(
            "the body has {} lines and about {} tokens; the format advises under {} and {}",
            with_commas(lines),
            with_commas(tokens),
            with_commas(MAX_BODY_LINES),
            with_commas(MAX_BODY_TOKENS)
        );
        findings.add(&rules::LONG_BODY, subject.body_pos(0), message);
    }
}

fn no_when(&Subject { skill, .. }: &Subject, findings: &mut Findings) {
    if !is_chosen_by_description(skill) {
        return;
    }
    let description = skill.description.to_lowercase();
    let says_when = WHEN_PHRASES
        .iter()
        .any(|phrase| description.contains(phrase));
    if !says_when && may_be_english(&description) {
        let message = "the description does not say when to use the skill";
        findings.add(&rules::NO_WHEN, skill.place_of("description"), message);
    }
}

fn is_chosen_by_description(skill: &Skill) -> bool {
    skill.role.is_none()
        && skill.scope != Scope::Library
        && skill.frontmatter.entry("when_to_use").is_none()
        && !skill.is_manual()
}

/// Under one byte in 40 is outside ASCII.
fn may_be_english(text: &str) -> bool {
    text.bytes().filter(|byte| !byte.is_ascii()).count() * 40 < text.len()
}

/// Only the first such path is reported.
fn home_path(subject: &Subject, findings: &mut Findings) {
    let body = subject.skill.body();
    for homes in ["/Users/", "/home/"] {
        for offset in memmem::find_iter(body.as_bytes(), homes) {
            let starts_path = !body[..offset].ends_with(char::is_alphanumeric);
            if starts_path && starts_with_person(&body[offset + homes.len()..]) {
                let message = "this path lies in one person's home folder";
                findings.add(&rules::HOME_PATH, subject.body_pos(offset), message);
                return;
            }
        }
    }
}

fn starts_with_person(path: &str) -> bool {
    let end = path
        .find(|c: char| !c.is_alphanumeric())
        .unwrap_or(path.len());
    let user = path[..end].to_lowercase();
    user.len() > 2 && !IMPERSONAL_USERS.iter().any(|word| user.contains(word))
}
