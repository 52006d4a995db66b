use std::sync::Arc;

use serde_json::{Value, json};

use super::Skill;
use crate::analysis::check::fix;
use crate::analysis::project::Snapshot;

fn read(bytes: &[u8]) -> (Snapshot, Arc<Skill>) {
    let snapshot = Snapshot::of(&[("a/SKILL.md", "")]);
    let skill = Arc::new(Skill::from_bytes(
        &snapshot.find("a").unwrap().location(snapshot.root()),
        bytes.to_vec(),
    ));
    (snapshot.with(skill.clone()), skill)
}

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

/// The file loads with this value and this flag, and its fix gives a file that all can read the same way.
fn assert_mended(bytes: &[u8], pointer: &str, want: &Value, rule: &str) {
    let ((snapshot, skill), shown) = (read(bytes), String::from_utf8_lossy(bytes));
    assert_eq!(
        skill.frontmatter.to_json().pointer(pointer),
        Some(want),
        "{shown}\n{:?}",
        skill.diagnostics
    );
    assert!(
        rules(&skill).contains(&rule),
        "{shown}\n{:?}",
        skill.diagnostics
    );
    let fixed = fix::apply(&snapshot, &skill, bytes.to_vec()).bytes;
    let (shown, (_, again)) = (String::from_utf8_lossy(&fixed), read(&fixed));
    assert_eq!(rules(&again), [""; 0], "{shown}");
    assert_eq!(
        second_opinion(&fixed),
        Ok(skill.frontmatter.to_json()),
        "{shown}"
    );
}

#[test]
fn invalid_yaml_with_one_evident_meaning() {
    let cases = [
        (
            "description: Covers: brakes",
            "/description",
            json!("Covers: brakes"),
        ),
        ("description: Use when:", "/description", json!("Use when:")),
        (
            "description: One\n  Use when: two\n  three",
            "/description",
            json!("One Use when: two three"),
        ),
        (
            "description:\n  One\n  Use when: two",
            "/description",
            json!("One Use when: two"),
        ),
        (
            "description: Colour: #fff and \"C:\\x\"",
            "/description",
            json!("Colour: #fff and \"C:\\x\""),
        ),
        (
            r#"description: "Says "hi" loudly""#,
            "/description",
            json!("Says \"hi\" loudly"),
        ),
        (
            r#"description: "Find" or "seek""#,
            "/description",
            json!("\"Find\" or \"seek\""),
        ),
        (
            r#"description: "Tidy" a folder"#,
            "/description",
            json!("\"Tidy\" a folder"),
        ),
        (
            "description: 'It's for tea'",
            "/description",
            json!("It's for tea"),
        ),
        (
            r#"description: "Reads C:\Users\me""#,
            "/description",
            json!("Reads C:\\Users\\me"),
        ),
        (
            "description: @mentions people",
            "/description",
            json!("@mentions people"),
        ),
        (
            "description: `git` helper",
            "/description",
            json!("`git` helper"),
        ),
        (
            "description: **Bold** start",
            "/description",
            json!("**Bold** start"),
        ),
        (
            "description: [Beta] Sorts mail",
            "/description",
            json!("[Beta] Sorts mail"),
        ),
        (
            "description: > Folds on one line",
            "/description",
            json!("> Folds on one line"),
        ),
        (
            "description: | On one line",
            "/description",
            json!("On one line"),
        ),
        (
            r"description: 'It\'s tea'",
            "/description",
            json!("It's tea"),
        ),
        (r#"description: """Tea""""#, "/description", json!("Tea")),
        (r#"description: "Tea","#, "/description", json!("Tea")),
        (
            r#"allowed-tools: "Read", 'Bash(git *)'"#,
            "/allowed-tools",
            json!(["Read", "Bash(git *)"]),
        ),
        ("description:No space", "/description", json!("No space")),
        ("description:\u{a0}Pasted", "/description", json!("Pasted")),
        ("description：全角", "/description", json!("全角")),
        (
            " description: One space in",
            "/description",
            json!("One space in"),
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
        assert_mended(&fenced(yaml), pointer, &want, "repaired-yaml");
        assert_eq!(
            read(&fenced(yaml)).1.frontmatter.to_json()["license"],
            "MIT",
            "{yaml}"
        );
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
    let (_, skill) = read(&fenced(
        "version: 1.10\ntags: [3.10, 007]\nmetadata: {build: 007, n: 3, big: 123456789012345678901234}",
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
        assert_eq!(
            rules(&read(format!("---\nname: a\n{yaml}---\nBody\n").as_bytes()).1),
            want,
            "{yaml}"
        );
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
        let (_, skill) = read(&fenced(&format!("allowed-tools: {list}")));
        assert_eq!(
            (rules(&skill), skill.allowed_tools.join("|")),
            (vec!["wrong-shape"], "Read|Bash(git *)".into())
        );
    }
    assert_eq!(
        rules(&read(&fenced("allowed-tools: Bash(git * Read")).1),
        ["wrong-shape"]
    );
    assert_eq!(
        super::tool_list::split("Bash(jq {*) Bash(grep } *) file-{read,list}").len(),
        3
    );
}

#[test]
fn encodings_and_fences() {
    let clean = "---\nname: a\ndescription: Crêpes\n---\nBody\n";
    let utf16 = |bom: &str, bytes: fn(u16) -> [u8; 2]| {
        format!("{bom}{clean}")
            .encode_utf16()
            .flat_map(bytes)
            .collect::<Vec<_>>()
    };
    let cases = [
        (format!("\u{feff}{clean}").into_bytes(), "encoding"),
        (utf16("\u{feff}", u16::to_le_bytes), "encoding"),
        (utf16("\u{feff}", u16::to_be_bytes), "encoding"),
        (utf16("", u16::to_le_bytes), "encoding"),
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
        let (_, skill) = read(fine.as_bytes());
        assert_eq!(
            (skill.description.as_str(), rules(&skill)),
            ("Crêpes", vec![]),
            "{fine}"
        );
    }
}

#[test]
fn a_guess_is_broken_and_placed() {
    let bomb = (1..9).fold(
        "a0: &a0 [x, x, x, x, x, x, x, x, x]".to_owned(),
        |yaml, n| {
            format!(
                "{yaml}\na{n}: &a{n} [{}]",
                vec![format!("*a{}", n - 1); 9].join(", ")
            )
        },
    );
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
        (fenced(&bomb), "unreadable", 7),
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
        let (_, skill) = read(&bytes);
        let cause = skill
            .broken
            .as_ref()
            .map(|cause| (cause.rule.name, cause.at.line));
        assert_eq!(
            (cause, skill.name.as_str()),
            (Some((rule, line)), "a"),
            "{}",
            crate::base::text::excerpt(&skill.text, 80)
        );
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
            rules(&read(&fenced(yaml)).1).contains(&"lost-text"),
            flagged,
            "{yaml}"
        );
    }
}

#[test]
fn any_bytes_read_without_panic_and_fixes_converge() {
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
    let seed = "---\nname: a\ndescription: Sorts mail. Use when asked.\nallowed-tools: Read\nmetadata:\n  tags: [x, y]\n  v: \"1\"\n---\nBody\n";
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..crate::base::testing::runs(3000) {
        let mut bytes = seed.as_bytes().to_vec();
        for _ in 0..random.usize(1..6) {
            let at = random.usize(..=bytes.len());
            bytes.splice(
                at..(at + random.usize(..3).pow(3)).min(bytes.len()),
                pieces[random.usize(..pieces.len())].bytes(),
            );
        }
        let ((snapshot, skill), shown) =
            (read(&bytes), String::from_utf8_lossy(&bytes).into_owned());
        let lines = skill.text.split('\n').count();
        assert!(
            skill
                .diagnostics
                .iter()
                .all(|d| (1..=lines).contains(&d.at.line) && d.at.column >= 1),
            "{shown:?} {:?}",
            skill.diagnostics
        );
        let once = fix::apply(&snapshot, &skill, bytes).bytes;
        assert_eq!(
            fix::apply(&snapshot, &skill, once.clone()).made,
            [""; 0],
            "{shown:?}"
        );
        assert_eq!(
            read(&once).1.broken.is_some(),
            skill.broken.is_some(),
            "{shown:?}"
        );
    }
}
