//! The rules of `check`, with the text that `check --explain` and `docs/rules.md` show.

use super::audit_rules;
pub use super::rule::Rule;
use super::rule::{Group, Severity, define_rules};

/// The rules of `check`, then those of `audit`.
pub fn all() -> impl Iterator<Item = &'static Rule> {
    all_groups().flat_map(|group| group.rules.iter().copied())
}

/// Whether the rule concerns how any agent reads a skill's file, and not skilldeck's own features.
pub fn is_about_reading(rule: &Rule) -> bool {
    const GROUP_TITLES: [&str; 3] = ["Files", "Frontmatter", "The Agent Skills format"];
    all_groups().any(|group| GROUP_TITLES.contains(&group.title) && group.rules.contains(&rule))
}

pub fn is_of_audit(rule: &Rule) -> bool {
    let mut groups = audit_rules::RULE_GROUPS.iter();
    groups.any(|group| group.rules.contains(&rule))
}

fn all_groups() -> impl Iterator<Item = &'static Group> {
    RULE_GROUPS.iter().chain(audit_rules::RULE_GROUPS)
}

define_rules! {
    "Files" {
        /// The file cannot be read, or is past a limit: 4 MiB for a skill file, 256 KiB for its
        /// frontmatter, 64 levels of nesting, 20,000 YAML nodes.
        UNREADABLE = Error "unreadable";
        /// The file is neither UTF-8 nor UTF-16 with a byte order mark, or it holds a NUL byte.
        /// skilldeck does not guess an encoding, and never saves over such a file. Save it as UTF-8
        /// in the editor that wrote it, or convert it with `iconv`.
        INVALID_TEXT = Error "invalid-text";
        /// The file has a byte order mark, is UTF-16, or ends its lines with a lone carriage
        /// return. Codex drops it for any of these. The other agents take UTF-8 with a mark, only
        /// Gemini CLI reads UTF-16, and none finds the frontmatter among lone carriage returns.
        ENCODING = Warning "encoding";
        /// Agents look for `SKILL.md`, in exactly those letters. Another spelling works on some
        /// file systems and not on others.
        FILE_NAME = Warning "file-name";
        /// A symbolic link leads nowhere, or to a folder that contains it. It is not followed.
        /// If its target has evidently moved, `--fix` points it there.
        BAD_SYMLINK = Warning "bad-symlink";
        /// A folder could not be listed, so any skills in it are missing.
        UNREADABLE_FOLDER = Warning "unreadable-folder";
        /// An entry of the top main skill's `paths` is neither a folder nor `{ignore: GLOB}`, or
        /// another main skill has `paths`.
        BAD_PATHS = Warning "bad-paths";
        /// `skilldeck.toml` is not valid TOML, has an unknown key, or names a rule or an agent
        /// that does not exist. While the file does not read, none of it applies.
        BAD_SETTINGS = Error "bad-settings";
    }
    "Frontmatter" {
        /// A skill starts with YAML between two `---` lines; a code skill exports `frontmatter`.
        /// Without it there is no name or description. Codex, OpenCode and Gemini CLI drop the
        /// skill, and Claude Code describes it by its first line.
        NO_FRONTMATTER = Error "no-frontmatter";
        /// The opening `---` has no partner, so where the frontmatter ends would be a guess.
        UNCLOSED_FRONTMATTER = Error "unclosed-frontmatter";
        /// The frontmatter is not on the first line, or a fence is not exactly `---`, so some
        /// agents see none. Or it seems to end elsewhere than its author meant: at a rule in the
        /// body, or before a second block of keys.
        FENCE = Warning "fence";
        /// The frontmatter is not valid YAML, and there is no single evident repair.
        INVALID_YAML = Error "invalid-yaml";
        /// The frontmatter is not valid YAML, and skilldeck reads the evident meaning. Validators
        /// refuse it. Each agent mends some such faults, such as `: ` in an unquoted description,
        /// and not others; the finding names those that drop or misread this skill.
        REPAIRED_YAML = Error "repaired-yaml";
        /// A key stands twice in one map. The last value wins here. OpenCode drops the skill, and
        /// so does Codex if the key is `name`, `description` or `metadata`.
        DUPLICATE_KEY = Warning "duplicate-key";
        /// In unquoted YAML, ` #` starts a comment, and a leading `&` or `!` starts an anchor or a
        /// tag. Most agents never see those words. Quote the value.
        LOST_TEXT = Warning "lost-text";
        /// A value that should be text reads as a number, a boolean, a list or a map: `name: 2048`,
        /// `version: 1.10`, `argument-hint: [file]`. skilldeck keeps it as written; other tools do
        /// not.
        NOT_TEXT = Warning "not-text";
        /// A key is a near miss for one that agents read, so they ignore it. Only Gemini CLI takes
        /// `Name` and `Description`.
        MISSPELT_KEY = Warning "misspelt-key";
        /// A key that skilldeck or the agents read has a shape that they cannot use, and has no
        /// effect.
        WRONG_SHAPE = Warning "wrong-shape";
    }
    "Code skills" {
        /// The module does not load: it has a syntax error, throws, imports something out of reach,
        /// or takes more than 2 s or 64 MiB.
        INVALID_MODULE = Error "invalid-module";
        /// A code skill needs `export default async function (ctx, args)` to be run.
        NO_DEFAULT_EXPORT = Warning "no-default-export";
        /// The markdown changed after its module was generated. The module no longer runs.
        STALE_COMPILED = Warning "stale-compiled";
    }
    "The Agent Skills format" {
        /// The format requires `name`, and OpenCode and Gemini CLI drop a `SKILL.md` without one.
        MISSING_NAME = Error "missing-name";
        /// A name has 1 to 64 lower-case letters, digits and single inner hyphens. Codex drops a
        /// skill with a longer one, and all four measured agents take other characters.
        INVALID_NAME = Warning "invalid-name";
        /// The format requires a skill's name to equal its folder's. Claude Code lists it under
        /// the folder's, and Codex, OpenCode and Gemini CLI under `name`.
        NAME_MISMATCH = Warning "name-mismatch";
        /// The description is all that an agent sees when it chooses a skill. Codex, OpenCode and
        /// Gemini CLI drop a `SKILL.md` without one, and so does Claude Code in a plugin. For
        /// the other kinds of skill file this is a warning.
        MISSING_DESCRIPTION = Error "missing-description";
        /// The format allows 1,024 characters in `description` and 500 in `compatibility`.
        /// claude.ai refuses more. Codex cuts a description there, and Claude Code at 1,536.
        TOO_LONG = Warning "too-long";
        /// A markdown skill with no body gives an agent nothing to follow.
        EMPTY_BODY = Info "empty-body";
    }
    "The cascade" {
        /// `$inherit` names a skill that does not exist or is broken, or the main skill above is
        /// broken.
        UNKNOWN_BASE = Error "unknown-base";
        /// The bases form a cycle, ask for contradictory orders, or make a chain of more than 64
        /// skills.
        INVALID_CHAIN = Error "invalid-chain";
        /// A folder has two `role: main` skills, so the skills below have no single authority.
        TWO_MAINS = Error "two-mains";
        /// A main skill governs its own folder and those below, and there is no other skill there.
        /// A `main/SKILL.md` usually wants to be `main.skill.md`, one folder up.
        IDLE_MAIN = Warning "idle-main";
        /// An annotation has the wrong shape, names an unknown merge strategy or marker, or lists a
        /// key in both lists of a pair.
        INVALID_ANNOTATION = Error "invalid-annotation";
        /// The `$order` rules contradict each other.
        ORDER_CYCLE = Error "order-cycle";
        /// A middleware that is switched on cannot be read. The skill does not run without it,
        /// since it may be a guard.
        BROKEN_MIDDLEWARE = Error "broken-middleware";
        /// A cascade setting is valid and does not do what it seems to: `off` for `false`,
        /// `inherit` or a marker without its `$`, or several keys in one text.
        CASCADE_SLIP = Warning "cascade-slip";
        /// `params` or `returns` is not a valid JSON Schema, so no call can be checked against it.
        INVALID_SCHEMA = Error "invalid-schema";
        /// The value of a middleware's key does not fit that middleware's `params`, so every run
        /// would fail.
        MIDDLEWARE_ARGS = Error "middleware-args";
        /// `tools.required` names something that is no tool, no skill, and not spelt like a
        /// harness's tool. Or `tools.denied` misspells a tool.
        UNKNOWN_TOOL = Warning "unknown-tool";
        /// The name belongs to a built-in tool, to `default` or to its middleware. Those cannot be
        /// replaced, so other skills that use the name get the built-in one.
        RESERVED_NAME = Info "reserved-name";
    }
    "Contracts" {
        /// A metadata key is one slip away from a middleware's name, so that middleware does not
        /// run.
        UNKNOWN_MIDDLEWARE = Warning "unknown-middleware";
        /// `escalation_path` names a skill that does not exist, so a failed step has nowhere to go.
        UNKNOWN_ESCALATION = Warning "unknown-escalation";
        /// `:arg[name]` names nothing in `params`, or `:config[key]` nothing in the cascade. The
        /// model gets a sentence with a hole in it.
        EMPTY_DIRECTIVE = Warning "empty-directive";
        /// `:arg[name]` stands inside a sentence, and names an argument that is not required and has
        /// no default. Without it, the model gets a sentence with a hole in it. Give it a default,
        /// or a line of its own after a label, as in `Tone: :arg[tone]`.
        OPTIONAL_ARG = Info "optional-arg";
        /// No call can satisfy the skill: a tool is required and denied, a default breaks its
        /// schema, bounds cross, or `returns` has no room for one of `outputs`.
        CONTRADICTION = Warning "contradiction";
        /// A property has no description, or one that only repeats its name or type. A model fills
        /// in arguments by their descriptions.
        UNDESCRIBED = Info "undescribed";
        /// Agents learn what a middleware does to other skills from the `description` of its
        /// `params`.
        UNEXPLAINED_MIDDLEWARE = Info "unexplained-middleware";
        /// A test case cannot be read, or names a file that does not exist. `test` fails it.
        BAD_CASE = Warning "bad-case";
        /// A test case has a key or a check that is not read, needs something that skilldeck cannot
        /// give, or has no request or no check. Having no check is only advice.
        /// `test --strict` fails them all.
        INCOMPLETE_CASE = Warning "incomplete-case";
        /// A file in a skill's folder holds test cases, under a name or in a place where no test
        /// reads them. `test --strict` fails on it.
        MISNAMED_CASES = Warning "misnamed-cases";
    }
    "Content" {
        /// A relative link or `:inline` leads to no file. Links are checked in the body, and in the
        /// skill's Markdown files that it leads to. Links in code, addresses and placeholders are
        /// not. If the file has evidently moved, `--fix` links to where it is.
        BROKEN_LINK = Warning "broken-link";
        /// The body names a file of the skill or of its plugin that is not there, or names it in
        /// the wrong letter case, which works on macOS and not on Linux.
        MISSING_FILE = Warning "missing-file";
        /// A shell script has CRLF line ends. On Linux and macOS the carriage return becomes part
        /// of the interpreter's name, and of each line's last word.
        CRLF_SCRIPT = Warning "crlf-script";
        /// A code block is opened and not closed, so the instructions after it read as code.
        UNCLOSED_FENCE = Warning "unclosed-fence";
        /// The description or the body still has a template's text, such as `[TODO: …]`. For the
        /// description that `skilldeck new` writes, this is only advice.
        UNFILLED_TEMPLATE = Warning "unfilled-template";
        /// The description has no word beyond the skill's name, so an agent has nothing to choose
        /// by.
        NAME_AS_DESCRIPTION = Warning "name-as-description";
        /// The whole body is loaded at once. Move detail to `references/`, which is read on demand.
        /// Tokens are estimated at four bytes each.
        LONG_BODY = Info "long-body";
        /// An agent chooses by the description alone, so it should name the occasions: "Use when
        /// …".
        NO_WHEN = Info "no-when";
        /// A path in one person's home folder exists on no other machine.
        HOME_PATH = Info "home-path";
    }
    "Plugins" {
        /// A `plugin.json` or a `marketplace.json` is not valid JSON, or has a field that Claude
        /// Code refuses. It is a warning where Claude Code 2.1.358 loads the plugin all the same.
        INVALID_MANIFEST = Error "invalid-manifest";
        /// A path in a manifest leads nowhere, or out of the plugin. Claude Code loads the plugin
        /// without that part. A dead `source` is an error, since that plugin cannot be installed.
        MANIFEST_PATH = Warning "manifest-path";
        /// A skill lies among a plugin's skills, and installing the plugin does not load it. It is
        /// too deep in `skills`, or a manifest lists its neighbours and leaves it out.
        UNLOADED_SKILL = Warning "unloaded-skill";
    }
    "Across skills" {
        /// Two different skills have one name, and a name reaches only the first. Identical mirrors
        /// are fine, and so are the skills of two plugins, which are also `PLUGIN:NAME`. It is only
        /// advice where the two are in different agents' folders, or just one is in a plugin.
        SHADOWED = Warning "shadowed";
        /// Two descriptions share three quarters of their words. Say what sets each apart.
        COMPETING = Info "competing";
    }
    "Other agents (raised by --target)" {
        /// Code skills and `NAME.skill.md` are skilldeck's own forms. Every other agent passes over
        /// them.
        NOT_SKILL_MD = Info "not-skill-md";
        /// Every other agent shows directives to its model as they are, and runs no middleware.
        NEEDS_EXPORT = Info "needs-export";
        /// The format has six top-level keys. claude.ai refuses an upload with any other.
        EXTRA_KEY = Info "extra-key";
        /// claude.ai refuses Claude Code's own keys, and Codex, OpenCode, Gemini CLI and
        /// Antigravity ignore them.
        CLAUDE_KEY = Info "claude-key";
        /// The format's `metadata` maps text to text, and its `license` and `compatibility` are
        /// text. Strict validators object to more.
        NESTED_METADATA = Info "nested-metadata";
        /// The format's `allowed-tools` is one text. Claude Code takes a list too.
        TOOLS_NOT_SPACED = Info "tools-not-spaced";
        /// claude.ai refuses `<` or `>` in a description, and `claude` or `anthropic` in a name.
        UPLOAD_REFUSED = Info "upload-refused";
        /// One of Claude Code's keys has a value that it cannot use. A switch may be `true`, `yes`,
        /// `on` or `1`, quoted or not, and Claude Code reads anything else as false.
        CLAUDE_VALUE = Info "claude-value";
        /// An entry of `allowed-tools` is spelt like none of Claude Code's tools, so it grants
        /// nothing there.
        FOREIGN_TOOL = Info "foreign-tool";
        /// To Claude Code `$5` is an argument, also in a price or in awk. Write `\$5` to keep it.
        /// Version 2.1.358 leaves `$1,200`, `$10` and `awk '{print $1}'` alone, and 2.1.330 and
        /// earlier do not.
        POSITIONAL = Info "positional-argument";
        /// Only Claude Code runs a command as it loads a skill. Other agents pass it on as text.
        CLAUDE_SYNTAX = Info "claude-syntax";
        /// Prose or a sample has the form of a load-time command, so Claude Code runs it, and the
        /// skill fails to load. A code block is no protection. A `!` at the end of a code span does
        /// this only in old versions, such as 2.1.55, and is advice.
        ACCIDENTAL_COMMAND = Warning "accidental-command";
        /// An agent's search does not come to the skill. Claude Code and Gemini CLI look only one
        /// folder deep, and OpenCode and Gemini CLI pass over hidden folders. It is a warning where
        /// the skill lies in that agent's folder.
        NESTED_SKILL = Info "nested-skill";
        /// Codex does not find a skill that lies more than six folders deep, or in a hidden folder.
        DEEP_SKILL = Info "deep-skill";
        /// Codex passes over a `SKILL.md` that is a symbolic link. It follows a link to the skill's
        /// folder.
        LINKED_SKILL_FILE = Info "linked-skill-file";
        /// One agent's reader drops or misreads a file that is otherwise sound. For example, Claude
        /// Code ends the frontmatter at any `---`, even inside the description.
        AGENT_READING = Info "agent-reading";
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::testing::assert_page;

    #[test]
    fn the_reference_is_current() {
        let mut page = String::from(
            "# Rules\n\n`skilldeck check --explain RULE` prints the same text. \
             This page is made from `src/base/diagnostic/`.\n",
        );
        for group in all_groups() {
            page += &format!("\n## {}\n\n", group.title);
            page += "| rule | severity | meaning |\n|---|---|---|\n";
            for rule in group.rules {
                let meaning = rule.explanation().replace('|', "\\|");
                page += &format!("| `{}` | {} | {meaning} |\n", rule.name, rule.severity);
            }
        }
        assert_page("rules.md", &page);
    }
}
