//! Runs every example in the guides, and checks what a revision keeps.

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use serde_json::Value;

use crate::analysis::project::{Project, Roots, Snapshot, library};
use crate::eval::Status;
use crate::runtime::{self, Input, RunEnv};

/// In the guides a block is a file (```` ```js path ````) or a call (```` ```json call ````).
#[tokio::test]
async fn every_example_in_the_guides_works() {
    let guides = super::agent_session::knowledge(
        &Snapshot::of::<&str, &str>(&[]),
        library::role("architect-agent"),
    )
    .unwrap();
    let (folder, mut calls, mut events) = (
        crate::base::disk::Scratch::new().unwrap(),
        Vec::new(),
        Parser::new(&guides),
    );
    while let Some(event) = events.next() {
        let Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) = event else {
            continue;
        };
        let text: String = events
            .by_ref()
            .map_while(|event| {
                if let Event::Text(text) = event {
                    Some(text.to_string())
                } else {
                    None
                }
            })
            .collect();
        match info
            .split_once(' ')
            .unwrap_or_else(|| panic!("this block is no file and no call: {text}"))
            .1
        {
            "call" => calls.extend(
                text.lines()
                    .map(|line| serde_json::from_str::<Value>(line).unwrap()),
            ),
            path => {
                let source = std::fs::read(folder.path().join(path).with_file_name("SKILL.md"))
                    .ok()
                    .filter(|_| path.ends_with("index.skill.js"));
                let mark = source.map(|source| {
                    format!(
                        "// @generated source-hash:{}\n",
                        crate::base::text::short_hash(&source)
                    )
                });
                crate::base::testing::write(
                    folder.path(),
                    path,
                    &(mark.unwrap_or_default() + &text),
                );
            }
        }
    }
    let (snapshot, job) = (
        Project::open(Roots::project(folder.path()).unwrap()).into_snapshot(),
        crate::runtime::testing::job(drop),
    );
    let skills: Vec<_> = snapshot.skills().cloned().collect();
    let mut found = crate::analysis::check::skills(&snapshot, &skills.iter().collect::<Vec<_>>());
    found.retain(|found| {
        !["not-skill-md", "needs-export", "nested-metadata"].contains(&found.rule.name)
    });
    assert_eq!(found, []);
    let tested = crate::eval::suite::test(&job, &snapshot, &skills, &Default::default())
        .await
        .unwrap();
    let results: Vec<_> = tested.iter().flat_map(|tested| tested.results()).collect();
    assert!(
        results.iter().all(|result| result.status == Status::Pass),
        "{results:#?}"
    );
    assert!(
        results
            .iter()
            .filter(|result| result.case.is_some())
            .count()
            >= 6
            && calls.len() >= 5
    );
    for call in calls {
        let input = Input {
            args: call["args"].clone(),
            ..Input::default()
        };
        let result = runtime::run(
            &job,
            RunEnv::project(&snapshot),
            library::role(call["tool"].as_str().unwrap()),
            input,
        )
        .await
        .unwrap();
        assert!(result.to_string().len() > 30, "{call} gave {result}");
    }
}

#[test]
fn a_revision_keeps_comments_keys_and_on_request_the_body() {
    let old = "---\n# Owned by ops\nname: a # short\ndescription: 'Old #1'\nx-team:\n  lead: b\n---\n\nOld  body";
    let [old, new] = [old, "---\nname: a\ndescription: New\n---\nNew body\n"].map(|text| {
        Snapshot::of(&[("a/SKILL.md", text)])
            .find("a")
            .unwrap()
            .clone()
    });
    assert_eq!(
        super::preserve::restored(&old, &new, true),
        "---\n# Owned by ops\n# short\nname: a\ndescription: New\nx-team:\n  lead: b\n---\n\nOld  body"
    );
}

#[test]
fn a_module_keeps_all_but_its_frontmatter() {
    let module = |rate: u8, about: &str| {
        format!(
            "/* Mine */\nexport default () => RATE;\nexport const frontmatter = {{description: {about}}};\nconst RATE = {rate};\n"
        )
    };
    let [old, new] = [module(2, "'Old'"), module(3, "'New }; it\\'s' /* ) */")].map(|text| {
        Snapshot::of(&[("a.skill.js", text)])
            .find("a")
            .unwrap()
            .clone()
    });
    assert_eq!(
        super::preserve::restored(&old, &new, true),
        module(2, "'New }; it\\'s' /* ) */")
    );
}

#[test]
fn a_revision_may_not_thin_out_a_key_a_denial_or_a_comment() {
    let [old, new] = [
        "owner: {team: a, pager: b}\ntools: {denied: [shell]}\n---\n<!-- Mine -->",
        "owner: {team: a}\ntools: {}\n---\nNew",
    ]
    .map(|rest| {
        Snapshot::of(&[(
            "a/SKILL.md",
            format!("---\nname: a\ndescription: A\n{rest}"),
        )])
        .find("a")
        .unwrap()
        .clone()
    });
    let losses = |has_wishes| super::preserve::losses(&old, &new, has_wishes, "").join("\n");
    assert!(
        ["`owner` must stay", "list shell", "<!-- Mine -->"]
            .iter()
            .all(|loss| losses(false).contains(loss)),
        "{}",
        losses(false)
    );
    assert!(!losses(true).contains("owner"));
}
