//! Reading whole files: what is understood, what is flagged, and whether the fixes hold.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{Skill, tool_list};
use crate::analysis::check::fix;
use crate::analysis::project::Snapshot;
use crate::base::testing::runs;
use crate::base::text::excerpt;

fn project() -> Snapshot {
    Snapshot::of(&[("a/SKILL.md", "")])
}

/// Reads the bytes as `a/SKILL.md`.
fn read(bytes: &[u8]) -> Arc<Skill> {
    let snapshot = project();
    let location = snapshot.find("a").unwrap().location(snapshot.root());
    Arc::new(Skill::from_bytes(&location, bytes.to_vec()))
}

/// Applies all fixes to a file that holds these bytes.
fn apply_fixes(skill: &Arc<Skill>, bytes: &[u8]) -> fix::Fixed {
    fix::apply(&project().with(skill.clone()), skill, bytes.to_vec())
}

fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(to_bytes).collect()
}

/// A whole file with this YAML among other keys.
fn fenced(yaml: &str) -> Vec<u8> {
    format!("---\nname: a\n{yaml}\nlicense: MIT\n---\nBody\n").into_bytes()
}

fn rules(skill: &Skill) -> Vec<&'static str> {
    skill
        .diagnostics
        .iter()
        .map(|diagnostic| diagnostic.rule.name)
        .collect()
}

/// What a libyaml-based loader, as in many agents, makes of a file.
fn second_opinion(bytes: &[u8]) -> Result<Value, String> {
    let text = String::from_utf8(bytes.to_vec())
        .map_err(|error| error.to_string())?
        .replace("\r\n", "\n");
    let (yaml, _) = text
        .strip_prefix("---\n")
        .and_then(|rest| rest.split_once("\n---\n"))
        .ok_or("no fences")?;
    serde_yaml::from_str(&format!("{yaml}\n")).map_err(|error| error.to_string())
}

/// The file is read with this value and this finding. Once fixed, it has no finding, and another
/// parser reads it the same way.
fn assert_mended(bytes: &[u8], pointer: &str, want: &Value, rule: &str) {
    let skill = read(bytes);
    let frontmatter = skill.frontmatter.to_json();
    let shown = format!(
        "{}\n{:?}",
        String::from_utf8_lossy(bytes),
        skill.diagnostics
    );
    assert_eq!(frontmatter.pointer(pointer), Some(want), "{shown}");
    assert!(rules(&skill).contains(&rule), "{shown}");

    let fixed = apply_fixes(&skill, bytes).bytes;
    let shown = String::from_utf8_lossy(&fixed);
    assert_eq!(rules(&read(&fixed)), [""; 0], "{shown}");
    assert_eq!(second_opinion(&fixed), Ok(frontmatter), "{shown}");
}

/// The repair must also leave the next key alone.
fn assert_repaired(yaml: &str, pointer: &str, want: &Value) {
    let bytes = fenced(yaml);
    assert_mended(&bytes, pointer, want, "repaired-yaml");
    let frontmatter = read(&bytes).frontmatter.to_json();
    assert_eq!(frontmatter.get("license"), Some(&json!("MIT")), "{yaml}");
}

#[test]
fn invalid_yaml_with_one_evident_meaning() {
    let descriptions = [
        ("description: Covers: brakes", "Covers: brakes"),
        ("description: Use when:", "Use when:"),
        (
            "description: One\n  Use when: two\n  three",
            "One Use when: two three",
        ),
        ("description:\n  One\n  Use when: two", "One Use when: two"),
        (
            "description: Colour: #fff and \"C:\\x\"",
            "Colour: #fff and \"C:\\x\"",
        ),
        (r#"description: "Says "hi" loudly""#, "Says \"hi\" loudly"),
        (r#"description: "Find" or "seek""#, "\"Find\" or \"seek\""),
        (r#"description: "Tidy" a folder"#, "\"Tidy\" a folder"),
        ("description: 'It's for tea'", "It's for tea"),
        (r#"description: "Reads C:\Users\me""#, "Reads C:\\Users\\me"),
        ("description: @mentions people", "@mentions people"),
        ("description: `git` helper", "`git` helper"),
        ("description: **Bold** start", "**Bold** start"),
        ("description: [Beta] Sorts mail", "[Beta] Sorts mail"),
        ("description: > Folds on one line", "> Folds on one line"),
        ("description: | On one line", "On one line"),
        (r"description: 'It\'s tea'", "It's tea"),
        (r#"description: """Tea""""#, "Tea"),
        (r#"description: "Tea","#, "Tea"),
        ("description:No space", "No space"),
        ("description:\u{a0}Pasted", "Pasted"),
        ("description：全角", "全角"),
        (" description: One space in", "One space in"),
    ];
    for (yaml, want) in descriptions {
        assert_repaired(yaml, "/description", &json!(want));
    }
}

#[test]
fn invalid_lists_and_maps_with_one_evident_meaning() {
    let cases = [
        (
            r#"allowed-tools: "Read", 'Bash(git *)'"#,
            "/allowed-tools",
            json!(["Read", "Bash(git *)"]),
        ),
        (
            "argument-hint: [from] [to]",
            "/argument-hint",
            json!("[from] [to]"),
        ),
        (
            "needs: [kit[excel], rows]",
            "/needs",
            json!(["kit[excel]", "rows"]),
        ),
        ("allowed-tools: *", "/allowed-tools", json!("*")),
        (
            "paths:\n  - *.rs\n  - src",
            "/paths",
            json!(["*.rs", "src"]),
        ),
        (
            "metadata:\n\tauthor: me\n\tdeep:\n\t\tx: 1",
            "/metadata",
            json!({"author": "me", "deep": {"x": 1}}),
        ),
        (
            "metadata:\n  tools:\n\tdenied: [shell]",
            "/metadata",
            json!({"tools": {"denied": ["shell"]}}),
        ),
        (
            "metadata:\n\u{a0}\u{a0}author: me",
            "/metadata",
            json!({"author": "me"}),
        ),
        (
            "metadata:\n  note: a: b\n  other: c: d",
            "/metadata",
            json!({"note": "a: b", "other": "c: d"}),
        ),
    ];
    for (yaml, pointer, want) in cases {
        assert_repaired(yaml, pointer, &want);
    }
}

#[test]
fn values_that_are_really_text() {
    let cases = [
        ("description: 404", "404"),
        ("description: no", "no"),
        ("description: [TODO: fill in]", "[TODO: fill in]"),
        ("description: {{summary}}", "{{summary}}"),
        ("description:\n  Use when: asked", "Use when: asked"),
    ];
    for (yaml, want) in cases {
        assert_mended(&fenced(yaml), "/description", &json!(want), "not-text");
    }
    let skill = read(&fenced(
        "version: 1.10\n\
         tags: [3.10, 007]\n\
         metadata: {build: 007, n: 3, big: 123456789012345678901234}",
    ));
    let values: Vec<_> = skill
        .metadata
        .iter()
        .map(|field| field.value.clone())
        .collect();
    assert_eq!(
        values,
        [
            json!("1.10"),
            json!(["3.10", "007"]),
            json!("007"),
            json!(3),
            json!("123456789012345678901234")
        ]
    );
    assert_eq!(rules(&skill), ["not-text"; 2]);
}

#[test]
fn valid_yaml_that_loses_something() {
    assert_mended(
        &fenced(r#"description: "A \ud83d\ude00""#),
        "/description",
        &json!("A 😀"),
        "encoding",
    );
    let cases: [(&str, &[_]); _] = [
        ("description: \"Objective-C:\\nclasses\"\n", &[]),
        ("\n# Team fields\n\nowner: me\n", &[]),
        (
            "description: One\n  #12 is fixed\nlicense: MIT\n",
            &["lost-text"],
        ),
        ("description: One\u{2028}two\n", &["encoding"]),
        (
            "allowed-tools:\n- Read\n\n# Steps\n\n- Commit\n\n",
            &["fence"],
        ),
        ("---\n---\ndescription: Two\n", &["fence"]),
        ("\n# Tools\n\nallowed-tools: Read\n", &[]),
        ("\n# license: MIT\n\n", &[]),
    ];
    for (yaml, want) in cases {
        let text = format!("---\nname: a\n{yaml}---\nBody\n");
        assert_eq!(rules(&read(text.as_bytes())), want, "{yaml}");
    }
}

#[test]
fn stray_punctuation_in_a_list_of_tools() {
    for list in [
        r#"Read, "Bash(git *)""#,
        "\n  -Read\n  -Bash(git *)",
        "\n- Read,\n- Bash(git *)",
        "\n- Read, Bash(git *)",
        r#""[Read, Bash(git *)]""#,
        "Read Bash (git *)",
    ] {
        let skill = read(&fenced(&format!("allowed-tools: {list}")));
        assert_eq!(rules(&skill), ["wrong-shape"], "{list}");
        assert_eq!(skill.allowed_tools, ["Read", "Bash(git *)"], "{list}");
    }
    let unclosed = read(&fenced("allowed-tools: Bash(git * Read"));
    assert_eq!(rules(&unclosed), ["wrong-shape"]);

    let with_braces = tool_list::split("Bash(jq {*) Bash(grep } *) file-{read,list}");
    assert_eq!(with_braces.len(), 3);
}

#[test]
fn encodings_and_fences() {
    let clean = "---\nname: a\ndescription: Crêpes\n---\nBody\n";
    let marked = format!("\u{feff}{clean}");
    let cases = [
        (marked.clone().into_bytes(), "encoding"),
        (utf16(&marked, u16::to_le_bytes), "encoding"),
        (utf16(&marked, u16::to_be_bytes), "encoding"),
        (clean.replace('\n', "\r").into_bytes(), "encoding"),
        (clean.replace('\n', "\r\r\n").into_bytes(), "encoding"),
        (format!("\n\n{clean}").into_bytes(), "fence"),
        (
            format!("<!-- Licence\n  text -->\n\n{clean}").into_bytes(),
            "fence",
        ),
        (format!("```markdown\n{clean}```\n").into_bytes(), "fence"),
        (clean.replace("---", "—").into_bytes(), "fence"),
        (clean.replace("---", "----").into_bytes(), "fence"),
        (clean.replace("\n---", "\n...").into_bytes(), "fence"),
        (
            clean
                .replace('\n', "\n  ")
                .replacen("---", "  ---", 1)
                .into_bytes(),
            "fence",
        ),
        (
            clean.replace("description", "Description").into_bytes(),
            "misspelt-key",
        ),
    ];
    for (bytes, rule) in cases {
        assert_mended(&bytes, "/description", &json!("Crêpes"), rule);
    }
    for fine in [
        clean.replace("---", "--- "),
        clean.replace("\nBody\n", ""),
        clean.replace('\n', "\r\n"),
    ] {
        let skill = read(fine.as_bytes());
        assert_eq!(skill.description, "Crêpes", "{fine}");
        assert_eq!(rules(&skill), [""; 0], "{fine}");
    }
}

/// Nine short lines whose aliases expand to 9^9 values.
fn alias_bomb() -> String {
    let mut yaml = "a0: &a0 [x, x, x, x, x, x, x, x, x]".to_owned();
    for level in 1..9 {
        let aliases = vec![format!("*a{}", level - 1); 9].join(", ");
        yaml += &format!("\na{level}: &a{level} [{aliases}]");
    }
    yaml
}

#[test]
fn a_guess_is_broken_and_placed() {
    let unmarked_utf16 = utf16("---\nname: a\n---\n", u16::to_le_bytes);
    let cases = [
        (fenced("description: \"Never closed"), "invalid-yaml", 3),
        (
            fenced("description: \"Closed.\"\n  More words."),
            "invalid-yaml",
            4,
        ),
        (fenced("description: One\ntwo words"), "invalid-yaml", 4),
        (fenced("tags: [a, b"), "invalid-yaml", 4),
        (
            fenced("<<<<<<< HEAD\nv: 1\n=======\nv: 2\n>>>>>>> x"),
            "invalid-yaml",
            3,
        ),
        (fenced("...\nx: 1"), "invalid-yaml", 4),
        (b"---\n---\nname: a\n---\n".to_vec(), "no-frontmatter", 2),
        (b"---\n- a\n---\n".to_vec(), "invalid-yaml", 2),
        (
            b"---\nname: a\ndescription: b---\nBody".to_vec(),
            "unclosed-frontmatter",
            1,
        ),
        (b"+++\nname = 'a'\n+++\n".to_vec(), "no-frontmatter", 1),
        (b"\n---\nJust prose.\n---\n".to_vec(), "no-frontmatter", 1),
        (Vec::new(), "no-frontmatter", 1),
        (b"---\nname: \xe9\n---\n".to_vec(), "invalid-text", 2),
        (fenced("x: \0"), "invalid-text", 3),
        (unmarked_utf16, "invalid-text", 1),
        (fenced(&alias_bomb()), "unreadable", 7),
        (
            fenced(&format!("x: {}{}", "[".repeat(70), "]".repeat(70))),
            "unreadable",
            3,
        ),
        (
            fenced(&format!("x: {}", "y".repeat(300_000))),
            "unreadable",
            1,
        ),
    ];
    for (bytes, rule, line) in cases {
        let skill = read(&bytes);
        let cause = skill
            .broken
            .as_ref()
            .map(|cause| (cause.rule.name, cause.at.line));
        let shown = excerpt(&skill.text, 80);
        assert_eq!(cause, Some((rule, line)), "{shown}");
        assert_eq!(skill.name, "a", "{shown}");
    }
}

#[test]
fn words_that_yaml_drops_are_named() {
    for (yaml, flagged) in [
        ("description: Fixes issue #4 fast", true),
        ("description: !important things", true),
        ("allowed-tools:\n  - Read\n  - #net", true),
        ("metadata:\n  color: #fff", true),
        ("description: Done.  # a note", false),
    ] {
        assert_eq!(
            rules(&read(&fenced(yaml))).contains(&"lost-text"),
            flagged,
            "{yaml}"
        );
    }
}

/// A valid skill with a few random pieces of YAML's syntax spliced into it.
fn damaged_skill(random: &mut fastrand::Rng) -> Vec<u8> {
    let pieces = [
        ": ",
        ":",
        "\n",
        "\n  ",
        "\t",
        "\"",
        "'",
        "[",
        "]",
        "{",
        "}",
        ", ",
        " #",
        "- ",
        "---\n",
        "|",
        ">",
        "&a ",
        "*a",
        "!",
        "\\",
        "é",
        "日",
        "\r",
        "\u{a0}",
        "\u{feff}",
        "<<: ",
        "? ",
        "name",
        "description",
        "metadata:",
        "allowed-tools",
        "version",
        "1.10",
        " ",
        "word",
        "```\n",
        "<!--",
        "-->",
        "...\n",
        "Bash(",
    ];
    let valid = "---\nname: a\ndescription: Sorts mail. Use when asked.\nallowed-tools: Read\n\
                 metadata:\n  tags: [x, y]\n  v: \"1\"\n---\nBody\n";
    let mut bytes = valid.as_bytes().to_vec();
    for _ in 0..random.usize(1..6) {
        let start = random.usize(..=bytes.len());
        let removed = [0, 1, 8][random.usize(..3)];
        let end = (start + removed).min(bytes.len());
        let piece = pieces[random.usize(..pieces.len())];
        bytes.splice(start..end, piece.bytes());
    }
    bytes
}

#[test]
fn any_bytes_read_without_panic_and_fixes_converge() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..runs(3000) {
        let bytes = damaged_skill(&mut random);
        let shown = String::from_utf8_lossy(&bytes);
        let skill = read(&bytes);
        let lines = 1..=skill.text.split('\n').count();
        for found in &skill.diagnostics {
            assert!(lines.contains(&found.at.line), "{shown:?} {found:?}");
            assert!(found.at.column >= 1, "{shown:?} {found:?}");
        }

        let fixed = apply_fixes(&skill, &bytes).bytes;
        assert_eq!(apply_fixes(&skill, &fixed).made, [""; 0], "{shown:?}");
        let was_broken = skill.broken.is_some();
        assert_eq!(read(&fixed).broken.is_some(), was_broken, "{shown:?}");
    }
}
