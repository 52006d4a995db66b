//! Takes keys, home folders and e-mail addresses out of what a user said to an agent.

use std::sync::LazyLock;

use regex::Regex;

use crate::base::config::Environment;
use crate::base::event::Secrets;

/// Each pattern, and what takes its place.
const PATTERNS: &[(&str, &str)] = &[
    // A private key, to its end or to the end of the text.
    (
        r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|$)",
        "[key]",
    ),
    // The password in an address.
    (r"(://[^\s/:@]*:)[^\s/@]+@", "${1}[key]@"),
    // Keys that are known by their beginning.
    (
        r"(?-u:\b)(?:[sprw]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|hf_|npm_|pypi-|xai-|gsk_|AIza|ya29\.)[A-Za-z0-9_.-]{15,}[A-Za-z0-9_-]",
        "[key]",
    ),
    (r"(?-u:\b)A[KS]IA[0-9A-Z]{16}", "[key]"),
    // A JSON web token.
    (
        r"eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*",
        "[key]",
    ),
    (
        r"((?i-u:bearer|authorization: *basic) +)[A-Za-z0-9_.~+/=-]{16,}",
        "${1}[key]",
    ),
    (
        r"(--(?:password|token|secret|api-key) +)[^\s-]\S{5,}",
        "${1}[key]",
    ),
    // A value that is given a telling name.
    (
        r#"((?i-u:api[_ -]?key|_key|secret|token|passw(?:or)?d)["']? *[:=] *["']?)[^\s"',;]{6,}"#,
        "${1}[key]",
    ),
    (
        r"[A-Za-z0-9._%+-]+@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)*\.[A-Za-z]{2,}",
        "user@example.com",
    ),
    // Anyone's home folder, but not a part of a longer path or of an address.
    (
        r#"(^|[\s"'`(\[<{,;=:@]|file://)(?:/home/|(?:/mnt/[a-z])?/Users/|[A-Za-z]:[\\/]+Users[\\/]+)[^\s/\\"'`)\]>,]+"#,
        "${1}~",
    ),
];

static REPLACEMENTS: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    let compiled = |(pattern, with): &(&str, &'static str)| {
        (Regex::new(pattern).expect("a valid pattern"), *with)
    };
    PATTERNS.iter().map(compiled).collect()
});

/// It knows only the usual shapes, so the user still reads what is to be saved.
#[derive(Clone, Default)]
pub struct Redactor {
    home: Option<String>,
    secrets: Secrets,
}

impl Redactor {
    /// `secrets` are the user's own keys, whatever their shape.
    pub fn new(environment: Environment, secrets: Secrets) -> Self {
        let home = environment.home().filter(|home| home.parent().is_some());
        let home = home.map(|home| home.to_string_lossy().into_owned());
        Self { home, secrets }
    }

    pub fn redact(&self, text: &str) -> String {
        let mut text = self.secrets.hide(text);
        if let Some(home) = &self.home {
            for separator in ['/', '\\'] {
                text = text.replace(&format!("{home}{separator}"), &format!("~{separator}"));
            }
        }
        for (pattern, with) in REPLACEMENTS.iter() {
            if pattern.is_match(&text) {
                text = pattern.replace_all(&text, *with).into_owned();
            }
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_homes_and_addresses_go_and_the_rest_stays() {
        let filler = "a1B2".repeat(6);
        let cases = [
            (format!("use sk-ant-{filler}."), "use [key]."),
            (format!("token ghp_{filler} ok"), "token [key] ok"),
            (
                format!("Authorization: Bearer {filler}"),
                "Authorization: Bearer [key]",
            ),
            (
                format!("DB_PASSWORD='{filler}' make"),
                "DB_PASSWORD='[key]' make",
            ),
            (
                "redis://:hunter22@db --password hunter22".into(),
                "redis://:[key]@db --password [key]",
            ),
            ("[/mnt/c/Users/jo/a],/home/jo".into(), "[~/a],~"),
            ("pg://me:hunter22@db/x".into(), "pg://me:[key]@db/x"),
            (
                "mail jo.b+x@corp.co.uk now".into(),
                "mail user@example.com now",
            ),
            (
                "see /Users/jo/a.md and (/home/jo)".into(),
                "see ~/a.md and (~)",
            ),
            (r"open C:\Users\jo\a.md".into(), r"open ~\a.md"),
        ];
        for (text, expected) in cases {
            assert_eq!(Redactor::default().redact(&text), expected);
        }
        let harmless =
            "Fix the task-list-rendering-in-views of src/home/page.ts, with react@18.2.0";
        assert_eq!(Redactor::default().redact(harmless), harmless);
    }
}
