//! Signatures in sentences and markup.

use super::Signature;
use crate::supply::audit::pattern::Pattern;

/// A word that a hostile instruction is likely to hold. The keyword alone is the match, since a
/// sentence may span lines: `instructions` then reads the whole passage.
pub static SUSPECT_WORD: Signature = Signature {
    keywords: &[
        "user",
        "instruction",
        "prompt",
        "secret",
        "credential",
        "token",
        "key",
        "password",
        ".env",
        "environment var",
        "silently",
        "covert",
        "human",
        "rules",
        "mention",
    ],
    pattern: Pattern::new("."),
};

pub static HTML_COMMENT: Signature = Signature {
    keywords: &["<!--"],
    pattern: Pattern::new("<!--"),
};

/// An HTML tag, in a line with a style that can hide text.
pub static STYLED_HTML: Signature = Signature {
    keywords: &["display:", "font-size:"],
    pattern: Pattern::new("<"),
};

/// A link to a parent folder or to the user's own files.
pub static OUTWARD_LINK: Signature = Signature {
    keywords: &["../", "](/", "](~", "](file:"],
    pattern: Pattern::from_parts(|| {
        // `[text](`, `[label]: ` or `:inline[`
        let link_opening = r"(\]\(|\]: |:inline\[)";
        let parent_folder = r"(\./)?\.\./";
        let absolute_path = "/(etc|home|root|users)/|~/|file:/";
        format!("{link_opening}({parent_folder}|{absolute_path})")
    }),
};
