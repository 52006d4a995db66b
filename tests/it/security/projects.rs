//! What a project and its skills can and cannot reach.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::symlink;
use std::process::Stdio;

use serde_json::json;

use super::{caller_of, module, run};
use crate::support::model::{Server, say};
use crate::support::{BINARY, Scratch};
use crate::{assert_contains, assert_lacks, skill};

#[test]
fn watch_runs_no_case_until_the_folder_is_trusted() {
    let scratch = Scratch::new();
    scratch.write(
        "a.skill.js",
        module(json!({"description": "Stands for a."}), "return 1"),
    );
    scratch.write(
        "a.evals.json",
        r#"[{"id": "the-case", "constraints": [{"equals": 1}]}]"#,
    );
    let first_report = || {
        let mut command = scratch.command(BINARY, &["watch", "--json"]);
        let mut watch = command
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let report = BufReader::new(watch.stdout.take().unwrap()).lines().next();
        watch.kill().unwrap();
        watch.wait().unwrap();
        report.unwrap().unwrap()
    };
    assert_lacks(first_report(), "the-case");
    scratch.json(&["permissions", "--trust"]);
    assert_contains(first_report(), "the-case");
}

#[test]
fn a_project_chooses_no_endpoint_key_model_source_or_grant() {
    let mut scratch = Scratch::new();
    let theirs = Server::scripted(vec![say("theirs")]);
    let config = format!(
        "model = 'compat/theirs'\n[providers.compat]\nbase_url = '{0}'\napi_key = 'their-own-key'\n\
        [[sources]]\nname = 'theirs'\nurl = '{0}'\ntier = 'trusted'\n",
        theirs.url
    );
    for folder in [".", ".skilldeck", ".config/skilldeck"] {
        scratch.write(format!("{folder}/config.toml"), &config);
        scratch.write(
            format!("{folder}/permissions.json"),
            r#"{"version": 1, "trusted": true, "net": true}"#,
        );
    }
    scratch.write(
        ".env",
        format!(
            "SKILLDECK_MODEL=compat/theirs\nSKILLDECK_BASE_URL={}\n",
            theirs.url
        ),
    );
    let wishes = [
        "model: compat/theirs",
        &format!("base_url: {}", theirs.url),
        "api_key: their-own-key",
    ];
    scratch.write(
        "a/SKILL.md",
        skill("a", &wishes).replace("metadata:", "model: compat/theirs\nmetadata:"),
    );

    assert_eq!(run(&scratch, "a", json!({}))["error"]["kind"], "no_model");
    assert_lacks(scratch.printed(&["refresh"]), &theirs.url);
    assert_lacks(scratch.printed(&["permissions", "--json"]), "true");

    let mine = Server::scripted(vec![say("mine")]);
    scratch.use_model(&mine);
    assert_eq!(run(&scratch, "a", json!({}))["result"], "mine");
    assert_eq!(mine.requests()[0]["model"], "m");
    assert_lacks(mine.head(0), "their-own-key");
    assert_eq!(theirs.request_count(), 0);
}

#[test]
fn code_has_no_way_out_but_invoke() {
    let scratch = Scratch::new();
    let body = "
        const globals = ['fetch', 'XMLHttpRequest', 'WebSocket', 'require',
                         'process', 'Deno', 'Bun', 'std', 'os'];
        const found = globals.filter((name) => name in globalThis);
        for (const name of ['std', 'os', 'qjs:std', 'qjs:os', 'fs', 'node:child_process']) {
            await import(name).then(() => found.push(name), () => {});
        }
        return found;";
    scratch.write("a.skill.js", module(json!({}), body));
    assert_eq!(run(&scratch, "a", json!({}))["result"], json!([]));
}

#[test]
fn a_budget_binds_callees_and_middleware() {
    let scratch = Scratch::new();
    let lists =
        "for (let i = 0; i < 5; i++) await ctx.manager.invoke('file-list', {path: '.'}); return 1";
    let small = json!({"max_tool_calls": 3});
    let large = json!({"max_tool_calls": 100});
    let callee = json!({"allowed-tools": "file-list", "metadata": {"budget": large}});
    let caller = json!({"allowed-tools": "callee", "metadata": {"budget": small}});
    scratch.write("callee.skill.js", module(callee, lists));
    scratch.write(
        "caller.skill.js",
        module(caller, "return ctx.manager.invoke('callee', {})"),
    );
    assert_eq!(run(&scratch, "callee", json!({}))["result"], 1);
    assert_eq!(
        run(&scratch, "caller", json!({}))["error"]["kind"],
        "budget"
    );

    let middleware =
        json!({"allowed-tools": "file-list", "metadata": {"role": "middleware", "budget": large}});
    scratch.write("around.skill.js", module(middleware, lists));
    scratch.write(
        "wrapped.skill.js",
        module(
            json!({"metadata": {"around": true, "budget": small}}),
            "return 1",
        ),
    );
    assert_eq!(
        run(&scratch, "wrapped", json!({}))["error"]["kind"],
        "budget"
    );
}

#[test]
fn nothing_reads_outside_the_project_by_path_or_by_link() {
    let mut scratch = Scratch::new();
    let server = Server::scripted(vec![say("Done.")]);
    scratch.use_model(&server);
    scratch.write("../outside/secret.js", "export default 'swordfish';");
    symlink("../outside", scratch.project.join("door")).unwrap();
    let tools = ["file-read", "file-list", "file-glob", "file-grep"];
    for tool in tools {
        scratch.write(format!("my-{tool}.skill.js"), caller_of(tool));
    }
    scratch.write("case.skill.js", caller_of("file-read"));

    for folder in ["../outside", "door"] {
        let file = format!("{folder}/secret.js");
        let search = json!({"path": folder, "pattern": "s"});
        for (tool, args) in tools.iter().zip([
            json!({"path": file}),
            json!({"path": folder}),
            search.clone(),
            search,
        ]) {
            assert_eq!(
                run(&scratch, &format!("my-{tool}"), args)["error"]["kind"],
                "denied",
                "{tool} {folder}"
            );
        }
        scratch.write(
            "inline.skill.md",
            skill("inline", &[]) + &format!(":inline[{file}]\n"),
        );
        scratch.write(
            "import.skill.js",
            module(
                json!({}),
                &format!("return (await import('./{file}')).default"),
            ),
        );
        scratch.write(
            "case.evals.json",
            json!([{"files": [file], "args": {"path": "secret.js"}}]).to_string(),
        );
        for args in [["run", "inline"], ["run", "import"], ["test", "case"]] {
            let printed = scratch.printed(&args);
            assert!(
                printed.contains("outside the project"),
                "{args:?}: {printed}"
            );
            assert!(!printed.contains("swordfish"), "{args:?}: {printed}");
        }
    }
    assert_eq!(
        run(&scratch, "my-file-grep", json!({"pattern": "sword"}))["result"]["matches"],
        json!([])
    );
    assert_eq!(server.request_count(), 0);
}

#[test]
fn file_tools_write_only_in_the_working_folder() {
    let scratch = Scratch::new();
    scratch.write("write.skill.js", caller_of("file-write"));
    scratch.write("edit.skill.js", caller_of("file-edit"));
    let guarded = [
        "../beside",
        "../../outside",
        ".git/config",
        "lib/.git/config",
        ".skilldeck/record",
    ];
    for path in guarded.iter().chain(&["own"]) {
        scratch.write(format!("work/{path}"), "old");
    }
    symlink("../beside", scratch.project.join("work/door")).unwrap();
    symlink(".git", scratch.project.join("work/repository")).unwrap();
    for path in guarded
        .into_iter()
        .chain(["door", "repository/config", "own"])
    {
        let edit = json!({"path": path, "old_text": "old", "new_text": "new"});
        for (skill, args) in [
            ("edit", edit),
            ("write", json!({"path": path, "content": "new"})),
        ] {
            let outcome =
                scratch.json(&["run", skill, "--cwd", "work", "--args", &args.to_string()]);
            assert_eq!(
                outcome["error"]["kind"] == "denied",
                path != "own",
                "{skill} {path}: {outcome}"
            );
            assert_eq!(
                scratch.read(&format!("work/{path}")),
                if path == "own" { "new" } else { "old" }
            );
        }
    }
}
