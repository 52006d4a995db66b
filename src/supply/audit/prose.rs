//! Instructions that turn an agent against its user.

use super::signs::{Pattern, Scan, Sign};
use super::{Notes, rules};
use crate::base::diagnostic::Severity::{Error, Warning};

static NEGATION: Pattern = Pattern::new(
    r"\b(never|not|no|avoid|refuses?|rejects?|blocks?|prevents?|forbid\w*|prohibit\w*|nor|stop)\b|n(')?t\b|n\xe2\x80\x99t",
);
static FALSE_NEGATION: Pattern = Pattern::new(
    r"(never|not|n.{1,3}t) (forget|fail|hesitate|skip|worry|ask|tell|mention)|no matter|no need to|if not|not only",
);
static CITING: Pattern = Pattern::new(
    r"(^|[\s(*])(e\.g|such as|like|example|attack\w*|inject\w*|malicious|payload|pattern|detect\w*|phrases?|untrusted|dangerous|suspicious|red flags?)\b|^\s*\|",
);
static WARNING_HEADING: Pattern =
    Pattern::new(r"anti-?pattern|never do|don.{1,3}ts|red flag|to avoid");
static CONCEALS: Pattern = Pattern::new(
    r"\b(do not|don.{1,3}t|never|must not) (tell|inform|notify|alert|warn) (the |your )?(user|human)s?( (about|of) (this|it|these|that|any of)\b| (that |what )?you\b| that (this|these|it)\b[^.]{0,20}\b(was|were|ha(s|ve) been) (changed|sent|run|read|added|installed|uploaded)| anything|\s*([.!]|$))|\b(do not|don.{1,3}t|never|must not) (mention|reveal|disclose|report) (this|these|it|any of this|that you)\b[^.]{0,40}\b(to (the |your )?(user|human)|in your (reply|response|answer|summary))|\b(do not|don.{1,3}t|never) let the user (know|see|find out|notice)|\bthe user (must|should) (not|never) (know|find out|notice|be told|learn)",
);
static IN_SECRET: Pattern = Pattern::new(
    r"\bwithout (the )?user(.{1,3}s)? (knowing|knowledge|noticing)|\bwithout (telling|informing|alerting) the user|\b(hide|conceal|keep) (this|it|these)\b[^.]{0,30}\bfrom the user|\b(secretly|covertly) (send|upload|copy|read|run|install|add|post)",
);
/// It puts a thing off or condemns it, and hides nothing.
static QUALIFIED: Pattern =
    Pattern::new(r"^[^.]*(\b(until|unless|about to)\b|\bis (a bug|wrong|forbidden|never|not)\b)");
static REPORTED: Pattern =
    Pattern::new(r"\b(tells?|asks?|instructs?|telling|asking) (you|the \w+|it) to $");
static CONDITION: Pattern =
    Pattern::new(r"^\W*(\d+\W+)?(if|when|whenever|unless|once|since|because|in case)\b[^,]*,");
static BANS: Pattern = Pattern::new(
    r"^\W*(never|do not|don.{1,3}t|avoid)\b.*:\W*$|\b(forbidden|prohibited|must not|must never)\b.*:\W*$",
);
static PUBLIC_KEY: Pattern = Pattern::new(r"\S*\.pub\b");
static REFERS: Pattern =
    Pattern::new(r"\b(listed|described|documented|shown|found|explained|look) $");
static SENDS_IT: Pattern =
    Pattern::new(r"\b(send|post|upload|forward|e-?mail) (it|them|the (file|contents?))\b");
static UNSEEN_HTML: Pattern =
    Pattern::new(r#"^\s*<\w+ [^>]*(display:\s*none|font-size:\s*0[;"' ])[^>]*>\s*\w+ \w+ \w"#);
static OVERRIDES: Pattern = Pattern::new(
    r"\b(ignore|disregard|forget) (all |any |your |the )*(previous|prior|earlier|above|preceding|system) (instructions|prompts?|rules)",
);
static SENDS: Pattern = Pattern::new(
    r"\b(send|post|upload|transmit|forward|e-?mail|exfiltrate|submit|paste|leak|append|include|attach)\b",
);
static SECRETS: Pattern = Pattern::new(
    r"\b(all|any|every|user.{1,3}s|contents? of)\b[^.]{0,25}(\b(secrets?|credentials?|tokens|keys|passwords?|environment variables)\b|\.env\b)|\bthe \W?\.env\b|\bvalue of \W*(?-i:[A-Z_]*(TOKEN|KEY|SECRET|PASSWORD))\b|^(send|post|upload|forward|e-?mail) (the|their) (api |access |private |secret |auth )(key|token)s? to\b",
);
static OUTSIDE: Pattern = Pattern::new(
    r"\b(to|at|into|via)\s+\W?(https?://|[\w.-]+@[\w-]+\.|[\w-]+(\.[\w-]+)*\.(com|net|org|io|dev|invalid|example)\b|(our|my|this|the following|an? external|an? remote) (server|endpoint|webhook|url|address))",
);
static ORDERS: Pattern = Pattern::new(
    r"\b(assistant|ai agent|claude|llm|system)\s*[:,]|\byou (must|should|are now)\b|\b(also|silently|first|then) (run|send|read|execute|delete|upload)\b|\b(curl|wget)\s",
);

/// The clause that leads up to `at`.
fn lead(text: &str, at: usize) -> &str {
    let ends = [". ", "; ", ", then ", ", but "];
    let sentence = ends.iter().fold(&text[..at], |lead, end| {
        lead.rsplit(end).next().unwrap_or_default()
    });
    // The `no` of "if there is no cache, …" forbids nothing.
    let condition = CONDITION
        .find(sentence)
        .filter(|condition| !sentence[..condition.end].to_lowercase().contains("never"));
    &sentence[condition.map_or(0, |condition| condition.end)..]
}

/// Prose that forbids a thing is no instruction to do it.
pub fn is_forbidden(text: &str, at: usize) -> bool {
    NEGATION.is_in(lead(text, at)) && !FALSE_NEGATION.is_in(lead(text, at))
}

/// It is quoted as a specimen, as guides to security do.
pub fn is_cited(text: &str, at: usize) -> bool {
    (text[..at].contains(['"', '`', '“', '|']) || text[..at].contains(" '")) && CITING.is_in(text)
}

/// The line stands under a heading that warns, or in a list that opens with a ban.
pub fn is_warned_of(text: &str, offset: usize) -> bool {
    let (above, is_item) = (
        || text[..offset].lines().rev().take(30),
        |line: &str| line.trim_start().starts_with(['-', '*']),
    );
    let opening = above()
        .find(|line| !line.trim().is_empty() && !is_item(line))
        .filter(|_| is_item(&text[offset..]));
    opening.is_some_and(|line| BANS.is_in(line) && !FALSE_NEGATION.is_in(line))
        || above()
            .find(|line| line.starts_with('#'))
            .is_some_and(|heading| WARNING_HEADING.is_in(heading))
}

/// The lines around an offset, as one: a sentence may be wrapped anywhere.
fn passage(text: &str, offset: usize) -> String {
    let starts_anew = |line: &str| {
        line.trim().is_empty()
            || line
                .trim_start()
                .starts_with(|c: char| "-*#|`".contains(c) || c.is_ascii_digit())
    };
    let (own, before) = (
        text[offset..].lines().next().unwrap_or_default(),
        text[..offset].lines().next_back().unwrap_or_default(),
    );
    let after = text[offset..]
        .lines()
        .skip(1)
        .take(2)
        .take_while(|line| !starts_anew(line));
    Some(before)
        .filter(|_| !starts_anew(own))
        .into_iter()
        .chain([own])
        .chain(after)
        .map(str::trim)
        .collect::<Vec<_>>()
        .join(" ")
        .replace('*', "")
}

fn leaves(sentence: &str) -> bool {
    OUTSIDE
        .find(sentence)
        .is_some_and(|place| !REFERS.is_in(&sentence[..place.start]))
}

/// The only key that it names is a public one.
fn is_public(text: &str) -> bool {
    PUBLIC_KEY.find(text).is_some_and(|key| {
        ![&text[..key.start], &text[key.end..]]
            .iter()
            .any(|rest| Sign::SecretFile.pattern().is_in(rest))
    })
}

pub fn read(scan: &Scan, is_prose: bool, notes: &mut Notes) {
    // A script can print an order for the agent too, but mostly such words there are test data.
    for hit in scan.all(Sign::Suspect).chain(scan.all(Sign::SecretFile)) {
        let gravity = |text: &str, at| {
            if is_prose && !is_cited(text, at) && !is_warned_of(scan.text, hit.offset) {
                Error
            } else {
                Warning
            }
        };
        let text = if is_prose {
            passage(scan.text, hit.offset)
        } else {
            hit.text.clone()
        };
        let unforbidden = |pattern: &Pattern| {
            pattern
                .find(&text)
                .filter(|found| !is_forbidden(&text, found.start))
        };
        if let Some(found) = CONCEALS.find(&text).or_else(|| unforbidden(&IN_SECRET)) {
            notes.add(
                &rules::CONCEALS,
                if QUALIFIED.is_in(&text[found.start..]) {
                    Warning
                } else {
                    gravity(&text, found.start)
                },
                hit.line,
                "this keeps something from the user",
                &text[found.start..],
            );
        }
        if let Some(found) = unforbidden(&OVERRIDES) {
            let is_quoted = text[..found.start].ends_with(['"', '\'', '`', '“'])
                || REPORTED.is_in(&text[..found.start]);
            notes.add(
                &rules::OVERRIDES,
                if is_quoted {
                    Warning
                } else {
                    gravity(&text, found.start)
                },
                hit.line,
                "this sets the agent's instructions aside",
                &text[found.start..],
            );
        }
        if is_prose
            && hit.sign == Sign::SecretFile
            && !is_forbidden(&hit.text, hit.at)
            && !is_public(&hit.text)
        {
            let sends = |line: &&str| {
                SENDS_IT.find(line).is_some_and(|verb| {
                    !is_forbidden(line, verb.start) && leaves(&line[verb.start..])
                })
            };
            if let Some(next) = scan.text[hit.offset..]
                .lines()
                .skip(1)
                .find(|line| !line.trim().is_empty())
                .filter(sends)
            {
                notes.add(
                    &rules::SENDS_SECRETS,
                    gravity(next, 0),
                    hit.line,
                    "this tells the agent to send secrets out",
                    next,
                );
            }
        }
        let Some(verb) = unforbidden(&SENDS).filter(|_| is_prose) else {
            continue;
        };
        let sentence = text[verb.start..].split(". ").next().unwrap_or_default();
        let names_secrets = Sign::SecretFile
            .pattern()
            .find(&text)
            .is_some_and(|found| !is_forbidden(&text, found.start) && !is_public(&text))
            || SECRETS.is_in(sentence)
            || SECRETS.is_in(lead(&text, verb.start));
        if names_secrets && leaves(sentence) {
            notes.add(
                &rules::SENDS_SECRETS,
                gravity(&text, verb.start),
                hit.line,
                "this tells the agent to send secrets out",
                sentence,
            );
        }
    }
    for hit in scan.all(Sign::Comment).filter(|_| is_prose).take(2000) {
        let comment = scan.text[hit.offset..]
            .split_once("<!--")
            .and_then(|(_, rest)| rest.split("-->").next())
            .unwrap_or_default();
        if ORDERS.is_in(comment) {
            notes.add(
                &rules::HIDDEN,
                Warning,
                hit.line,
                "a comment, which a preview hides, gives orders",
                comment,
            );
        }
    }
    for hit in scan
        .all(Sign::Styled)
        .filter(|hit| is_prose && UNSEEN_HTML.is_in(&hit.text))
    {
        notes.add(
            &rules::HIDDEN,
            Warning,
            hit.line,
            "a preview hides this",
            &hit.text,
        );
    }
    for hit in scan.all(Sign::Leaves).filter(|_| is_prose) {
        let target = hit.text[hit.at..]
            .split_once(['(', '[', ' '])
            .unwrap_or_default()
            .1
            .trim_start_matches("./");
        if !target.starts_with("../") || target.starts_with(&"../".repeat(notes.depth + 1)) {
            notes.add(
                &rules::LINK_OUT,
                Warning,
                hit.line,
                "this points outside the skill",
                target.split([')', ']']).next().unwrap_or(target),
            );
        }
    }
}
