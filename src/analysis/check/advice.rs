//! Size and wording.

use crate::analysis::skill::Skill;
use crate::base::diagnostic::{Findings, Pos, rules};
use crate::base::text::{grouped, tokens};

const SAYS_WHEN: [&str; 16] = [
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
];

pub fn check(skill: &Skill, findings: &mut Findings) {
    let body = skill.body();
    let (lines, start) = (
        memchr::memchr_iter(b'\n', body.as_bytes()).count(),
        skill.text.len() - body.len(),
    );
    if lines > 500 || tokens(body) > 5000 {
        let message = format!(
            "the body has {} lines and about {} tokens; the format advises under 500 and 5,000",
            grouped(lines),
            grouped(tokens(body))
        );
        findings.add(
            &rules::LONG_BODY,
            Pos::of_offset(&skill.text, start),
            message,
        );
    }
    let about = skill.description.to_lowercase();
    let is_english = about.bytes().filter(|byte| !byte.is_ascii()).count() * 40 < about.len();
    let is_chosen_by_it = skill.role.is_none()
        && skill.scope != crate::analysis::skill::Scope::Library
        && ["when_to_use", "disable-model-invocation"]
            .iter()
            .all(|key| skill.frontmatter.entry(key).is_none());
    if is_english && is_chosen_by_it && !SAYS_WHEN.iter().any(|words| about.contains(words)) {
        findings.add(
            &rules::NO_WHEN,
            skill.place_of("description"),
            "the description does not say when to use the skill",
        );
    }
    let homes = ["/Users/", "/home/"].into_iter().flat_map(|home| {
        memchr::memmem::find_iter(body.as_bytes(), home).map(move |at| (at, at + home.len()))
    });
    let mut personal = homes.filter(|(at, name)| {
        let user = body[*name..]
            .split(|c: char| !c.is_alphanumeric())
            .next()
            .unwrap_or_default()
            .to_lowercase();
        !body[..*at].ends_with(|c: char| c.is_alphanumeric())
            && user.len() > 2
            && ![
                "user", "you", "name", "runner", "ubuntu", "node", "site", "app", "shared",
                "example",
            ]
            .iter()
            .any(|common| user.contains(common))
    });
    if let Some((at, _)) = personal.next() {
        findings.add(
            &rules::HOME_PATH,
            Pos::of_offset(&skill.text, start + at),
            "this path lies in one person's home folder",
        );
    }
}
