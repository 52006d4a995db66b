//! A repository, spelt in any of the ways that the `skills` package takes.

const GITHUB: &str = "https://github.com/";

#[derive(Debug, Default, PartialEq)]
pub struct Address {
    pub url: String,
    /// A branch, a tag or a commit.
    pub reference: Option<String>,
    /// The folder in which to look for skills.
    pub subfolder: String,
    pub skill: Option<String>,
}

impl Address {
    /// `None` if it can only be a name or a local path.
    pub fn parse(text: &str) -> Option<Self> {
        let (repository, mut address) = Self::split(text);
        let repository = match repository.split_once(':') {
            Some(("github", rest)) => format!("{GITHUB}{rest}"),
            Some(("gitlab", rest)) => format!("https://gitlab.com/{rest}"),
            Some(_) => repository.to_owned(),
            None if repository.starts_with(['.', '/', '~']) || !repository.contains('/') => {
                return None;
            }
            None => format!("{GITHUB}{}", repository.trim_start_matches("github.com/")),
        };
        let repository = repository.trim_end_matches('/');
        let (url, rest) = match repository.strip_prefix(GITHUB) {
            Some(path) => {
                let end = path
                    .match_indices('/')
                    .nth(1)
                    .map_or(path.len(), |(slash, _)| slash);
                repository.split_at(GITHUB.len() + end)
            }
            None => {
                let tree = repository.find("/-/tree/").or(repository.find("/tree/"));
                repository.split_at(tree.unwrap_or(repository.len()))
            }
        };
        let mut rest = rest.trim_start_matches("/-");
        if let Some(tree) = rest.strip_prefix("/tree/").or(rest.strip_prefix("/blob/")) {
            let (reference, folder) = tree.split_once('/').unwrap_or((tree, ""));
            address.reference = Some(reference.to_owned());
            rest = folder;
        }
        address.url = url.to_owned();
        address.subfolder = rest
            .trim_end_matches("SKILL.md")
            .trim_matches('/')
            .to_owned();
        Some(address)
    }

    /// These names of skills, and then the one that it names.
    pub fn with_its_skill<'a>(&'a self, names: &[&'a str]) -> Vec<&'a str> {
        let mut names = names.to_vec();
        names.extend(self.skill.as_deref());
        names
    }

    /// Takes `#REF` and `@SKILL` off the end, in either order, and gives what is left.
    pub fn split(text: &str) -> (&str, Self) {
        let (rest, fragment) = text.split_once('#').unwrap_or((text, ""));
        let (reference, late_skill) = fragment.split_once('@').unwrap_or((fragment, ""));
        // The `@` of `git@host:repo` or of `https://user@host/repo` comes before a slash or a colon.
        let (rest, skill) = match rest.rsplit_once('@') {
            Some((rest, skill)) if !skill.contains(['/', ':']) && !rest.ends_with('/') => {
                (rest, skill)
            }
            _ => (rest, late_skill),
        };
        let given = |text: &str| Some(text.to_owned()).filter(|it| !it.is_empty());
        (
            rest,
            Self {
                reference: given(reference),
                skill: given(skill),
                ..Self::default()
            },
        )
    }
}

/// With or without `.git`.
pub fn is_same_repository(one: &str, other: &str) -> bool {
    one.trim_end_matches(".git") == other.trim_end_matches(".git")
}

pub fn is_commit_id(reference: &str) -> bool {
    reference.len() == 40 && reference.chars().all(|c| c.is_ascii_hexdigit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_gives_its_parts() {
        let cases = [
            ("o/r", "https://github.com/o/r|||"),
            ("o/r@pdf", "https://github.com/o/r|||pdf"),
            ("o/r/skills/pdf#v1", "https://github.com/o/r|v1|skills/pdf|"),
            ("github:o/r#v1@pdf", "https://github.com/o/r|v1||pdf"),
            (
                "https://github.com/o/r/tree/main/a/b/",
                "https://github.com/o/r|main|a/b|",
            ),
            (
                "https://gitlab.com/g/s/r/-/tree/next/a",
                "https://gitlab.com/g/s/r|next|a|",
            ),
            ("git@host:o/r.git#fix/x", "git@host:o/r.git|fix/x||"),
            ("file:///srv/up.git@tides", "file:///srv/up.git|||tides"),
        ];
        for (text, expected) in cases {
            let Address {
                url,
                reference,
                subfolder,
                skill,
            } = Address::parse(text).unwrap();
            assert_eq!(
                [
                    url,
                    reference.unwrap_or_default(),
                    subfolder,
                    skill.unwrap_or_default()
                ]
                .join("|"),
                expected
            );
        }
        assert_eq!(Address::parse("./o/r"), None);
        assert_eq!(Address::parse("pdf"), None);
    }
}
