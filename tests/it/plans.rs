//! Resuming, the shipped workflows, and the Plans screen.

use serde_json::json;

use crate::support::model::{Server, call, say, write_file};
use crate::support::pty::Pty;
use crate::support::{Output, Scratch};
use crate::{assert_contains, assert_lacks, eventually, kill};

/// Adds its `name` to a log, and then waits for the file named by `gate`, if it has one.
const GATED_STEP: &str = "\
export const frontmatter = {'allowed-tools': '#files'};
export default async (ctx, {name, gate}) => {
  const call = ctx.manager.invoke;
  const log = await call('file-read', {path: 'log/all'});
  await call('file-write', {path: 'log/all', content: log + name});
  while (gate && !await call('file-read', {path: gate}).catch(() => false)) {
    await new Promise((done) => setTimeout(done, 5));
  }
};";

/// A plan of the steps A, B and C, in which B waits for a file named `open`.
fn gated() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("s.skill.js", GATED_STEP);
    scratch.write("log/all", "");
    let step = |name, gate: &str| {
        json!({
            "id": name,
            "skill": "s",
            "args": {"name": name, "gate": gate},
            "writes": ["log/**"],
        })
    };
    scratch.write(
        "plan.yaml",
        json!({"steps": [step("A", ""), step("B", "open"), step("C", "")]}).to_string(),
    );
    scratch
}

#[test]
fn a_killed_plan_resumes_without_repeating_a_finished_step() {
    let scratch = gated();
    let child = scratch.start(&["compose", "--run", "plan.yaml"]);
    eventually("the second step", || scratch.read("log/all") == "AB");
    kill(child);
    scratch.write("open", "yes");
    scratch.expect_exit(0, &["compose", "--run", "plan.yaml", "--resume"]);
    assert_eq!(scratch.read("log/all"), "ABBC");
}

#[test]
fn the_screen_pauses_cancels_and_resumes() {
    let scratch = gated();
    let mut pty = Pty::open(&scratch);
    pty.see("Cascade")
        .send("4o")
        .see("plan.yaml")
        .send("<enter>")
        .see("critical")
        .send("A")
        .see("EXECUTING");
    eventually("the second step", || scratch.read("log/all") == "AB");
    pty.send("p").see("Paused");
    scratch.write("open", "yes");
    pty.see("PAUSED")
        .send("<ctrl-c>")
        .see("topped")
        .send("A")
        .see("Every step is done");
    assert_eq!(scratch.read("log/all"), "ABC");
}

#[test]
fn the_example_plan_needs_no_model_and_every_workflow_runs() {
    let mut scratch = Scratch::new();
    scratch.json(&["init"]);
    assert_eq!(
        scratch.json(&["compose", "--run", "release.plan.yaml"])["steps"][1]["result"]["version"],
        "1.4.0"
    );
    let server = Server::answering(|_, number| say(format!("report {number}")));
    scratch.use_model(&server);
    for name in [
        "plan_phase",
        "execute_phase",
        "new_project",
        "debug_issue",
        "verify_work",
    ] {
        assert_eq!(
            scratch.json(&[
                "compose",
                "the gate",
                "--workflow",
                name,
                "--save-plan",
                name
            ])["risks"],
            json!([])
        );
        scratch.expect_exit(0, &["compose", "--run", name]);
    }
    let requests = server.requests();
    assert_contains(&requests[2], "report 0");
    assert_lacks(&requests[0], "file-write");
    assert_contains(&requests[4], "file-write");
}

/// The workbench, with `plan.yaml` on the Plans screen.
fn open_plan(scratch: &Scratch) -> Pty {
    let mut pty = Pty::open(scratch);
    pty.see("Cascade")
        .send("4o")
        .see("plan.yaml")
        .send("<enter>")
        .see("version 1");
    pty
}

#[test]
fn adding_the_first_step_keeps_the_plan_and_saving_keeps_an_edit_made_elsewhere() {
    let scratch = gated();
    scratch.write("plan.yaml", "summary: Mine\nbudget: {max_tokens: 7}\n");
    let mut pty = open_plan(&scratch);
    pty.send("n")
        .see("id: new")
        .send("<ctrl-s>")
        .see("version 2")
        .send("<ctrl-s>")
        .see("Wrote 1 file");
    let saved: serde_json::Value = serde_yaml::from_str(&scratch.read("plan.yaml")).unwrap();
    assert_eq!(saved["summary"], "Mine");
    assert_eq!(saved["budget"]["max_tokens"], 7);
    assert_eq!(saved["steps"][0]["id"], "new");

    scratch.write("plan.yaml", "summary: Edited elsewhere\n");
    pty.send("<ctrl-s>").see("edited since it was opened");
    assert_eq!(scratch.read("plan.yaml"), "summary: Edited elsewhere\n");
}

#[test]
fn steps_that_are_no_list_are_not_replaced() {
    let scratch = gated();
    scratch.write("plan.yaml", "steps: {id: a, skill: s}\n");
    open_plan(&scratch).send("n").see("`steps` is not a list");
}

#[test]
fn a_comment_keeps_the_plans_own_settings() {
    let mut scratch = Scratch::new();
    scratch.skill_in("a");
    let steps = |id: &str| json!([{"id": id, "skill": "a", "intent": "Reply"}]);
    scratch.write(
        "plan.yaml",
        json!({"budget": {"max_tokens": 765432}, "steps": steps("old")}).to_string(),
    );
    let revision = call(
        "skill-complete",
        json!({"summary": "New", "steps": steps("renamed")}),
    );
    scratch.use_model(&Server::scripted(vec![revision]));
    let mut pty = open_plan(&scratch);
    pty.send("a")
        .see("Comment on")
        .send("rename it<enter>")
        .see("version 2")
        .send("<ctrl-s>")
        .see("Wrote 1 file");
    let saved = scratch.read("plan.yaml");
    assert_contains(&saved, "renamed");
    assert_contains(&saved, "765432");
}

#[test]
fn the_screen_shows_an_estimate_first_and_holds_a_plan_to_the_configured_limit() {
    let mut scratch = Scratch::new();
    let server = Server::scripted(vec![say("Done.")]);
    scratch.use_model(&server);
    scratch.skill_in("a");
    scratch.write(
        "plan.yaml",
        json!({"steps": [{"id": "one", "skill": "a"}]}).to_string(),
    );

    scratch.configure("[limits]\nplan_tokens = 1000\n");
    open_plan(&scratch)
        .send("A")
        .see("Over the [limits] of your config");

    scratch.configure("[limits]\nplan_tokens = 200000\n");
    let mut pty = open_plan(&scratch);
    pty.send("A")
        .see("1 step can call the model")
        .see("200,000");
    assert_eq!(server.request_count(), 0);
    pty.send("y").see("Every step is done");
    assert_eq!(server.request_count(), 1);
}

const COMMIT_PLAN: &str = "\
steps:
  - {id: A, skill: a, intent: Write, writes: ['docs/**', out.log]}
  - {id: B, skill: plan-commit, args: {message: \"Add the tides' chart\\n\\nFor $HOME; `Brest`.\"}}
";

/// The user's name is only in their own git config, which the sandbox hides.
#[test]
fn a_plan_ends_in_a_commit_of_its_own_changes_in_a_clone_and_in_a_worktree() {
    let mut scratch = Scratch::new();
    scratch.skill_in("a");
    scratch.write("plan.yaml", COMMIT_PLAN);
    scratch.write(".gitignore", "*.log\ntree/\n");
    scratch.commit_all();
    scratch.git(&["config", "--global", "user.name", "Tide Clerk"]);
    scratch.git(&["config", "--global", "user.email", "clerk@example.com"]);
    scratch.git(&["worktree", "add", "-b", "side", "tree"]);

    for folder in [".", "tree"] {
        scratch.write(format!("{folder}/docs/mine.md"), "Not the plan's");
        scratch.git(&["-C", folder, "add", "docs/mine.md"]);
        let server = Server::scripted(vec![
            write_file("docs/[it's] new.md", "Tides"),
            write_file("out.log", "Ignored"),
            say("Written."),
        ]);
        scratch.use_model(&server);
        scratch.expect_exit(0, &["-C", folder, "compose", "--run", "plan.yaml"]);
        let show = ["-C", folder, "show", "--name-only", "--format=%an|%B"];
        let shown = Output::of(&mut scratch.command("git", &show)).stdout;
        assert_contains(
            &shown,
            "Tide Clerk|Add the tides' chart\n\nFor $HOME; `Brest`.",
        );
        assert!(
            shown.trim_end().ends_with("\n\ndocs/[it's] new.md"),
            "{shown}"
        );
    }
}

#[test]
fn the_shell_is_asked_for_before_any_call_and_writes_in_git_make_a_git_step() {
    let mut scratch = Scratch::new();
    scratch.skill_in("a");
    let step = json!({"id": "one", "skill": "a", "writes": [".git/**"]});
    scratch.write("plan.yaml", json!({"steps": [step]}).to_string());
    scratch.commit_all();
    let server = Server::scripted(vec![
        call("shell", json!({"command": "git tag by-the-plan"})),
        say("Tagged."),
    ]);
    scratch.use_model(&server);

    let mut pty = open_plan(&scratch);
    pty.see("one needs the shell")
        .send("A")
        .see("can call the model")
        .send("y");
    pty.see("May these steps use the shell?");
    assert_eq!(server.request_count(), 0);
    pty.send("<enter>").see("Every step is done");
    assert!(scratch.exists(".git/refs/tags/by-the-plan"));
}
