//! A limit binds, by estimate if need be, or is refused.

use serde_json::json;

use super::{harness_runs, install_harness, polite_server, project};
use crate::support::model::{Server, call, stream};
use crate::support::pty::Pty;
use crate::{assert_contains, recorded_output};

/// At this price, an answer of 25 tokens costs 25 cents.
fn cent_a_token(name: &str) -> String {
    format!("[prices.'{name}']\ninput = 10000.0\noutput = 10000.0\n")
}

#[test]
fn max_cost_stops_a_model_and_is_refused_without_a_price() {
    let server = polite_server();
    let mut scratch = project(5, &server);
    scratch.use_model(&server);
    let unpriced = scratch.run_line("test --max-cost 0.4");
    assert_eq!(unpriced.exit, 2, "{unpriced:?}");
    assert_contains(&unpriced, "needs a price for compat/m");

    scratch.configure(cent_a_token("compat/m"));
    for senseless in ["NaN", "-1", "inf"] {
        assert_eq!(
            scratch
                .run_line(&format!("test --max-cost={senseless}"))
                .exit,
            2
        );
    }
    assert_eq!(server.request_count(), 0);
    let limited = scratch.run_line("test -j 1 --max-cost 0.4 --json");
    assert_eq!(limited.exit, 3);
    assert_eq!(limited.json()["usage"]["cost"], 0.5);
    assert_eq!(server.request_count(), 2);
}

#[test]
fn max_cost_stops_a_run_an_agent_and_a_plan_and_is_refused_without_a_price() {
    for command in ["run greet", "revise greet", "compose --run plan.yaml"] {
        let never_finishes = Server::scripted(vec![call("file-list", json!({}))]);
        let mut scratch = project(0, &never_finishes);
        scratch.use_model(&never_finishes);
        scratch.write("plan.yaml", "steps: [{id: a, skill: greet}]");
        let command = format!("{command} --max-cost 0.4");

        let unpriced = scratch.run_line(&command);
        assert_eq!(unpriced.exit, 2, "{command}: {unpriced}");
        assert_contains(&unpriced, "needs a price for compat/m");
        assert_eq!(never_finishes.request_count(), 0, "{command}");

        scratch.configure(cent_a_token("compat/m"));
        let limited = scratch.run_line(&command);
        assert_eq!(limited.exit, 1, "{command}: {limited}");
        assert_contains(&limited, "spending limit");
        assert_eq!(never_finishes.request_count(), 2, "{command}");
    }
}

#[test]
fn max_cost_stops_a_harness_in_every_role_and_is_refused_without_a_price() {
    for role in [
        "--harness claude",
        "--model harness/claude",
        "--harness claude --compare none",
        "--harness claude --triggers",
    ] {
        let mut scratch = project(5, &polite_server());
        scratch.write(
            "greet/evals/triggers.json",
            r#"[{"query": "Hi", "should_trigger": false}, {"query": "Ho", "should_trigger": false}]"#,
        );
        install_harness(&mut scratch, "claude", &recorded_output("claude", "answer"));
        let command = format!("test -j 1 --max-cost 0.4 --json {role}");
        let unpriced = scratch.run_line(&command);
        assert_eq!(unpriced.exit, 2, "{unpriced:?}");
        assert_contains(&unpriced, "needs a price for harness/claude");
        assert_eq!(harness_runs(&scratch), 0);

        scratch.configure(cent_a_token("harness/claude"));
        let limited = scratch.run_line(&command);
        assert_eq!(limited.exit, 3, "{limited:?}");
        assert_eq!(limited.json()["usage"]["cost"], 0.5, "{role}");
        assert_eq!(harness_runs(&scratch), 2, "{role}");
    }
}

#[test]
fn dispatch_is_estimated_and_stopped_though_the_harness_reports_no_usage() {
    let event = json!({
        "type": "item.completed",
        "item": {"id": "1", "type": "command_execution", "command": "ls"},
    });
    let mut scratch = project(0, &polite_server());
    install_harness(
        &mut scratch,
        "codex",
        &format!("while :; do echo '{event}'; done"),
    );
    assert_eq!(
        scratch
            .run_line("dispatch chores --harness codex --max-cost 1")
            .exit,
        2
    );
    assert_eq!(
        scratch
            .run_line("dispatch chores --harness codex --max-tokens 0")
            .exit,
        1
    );
    assert_eq!(harness_runs(&scratch), 0);

    scratch.configure(cent_a_token("harness/codex"));
    for limit in ["--max-tokens 30000", "--max-cost 300"] {
        let output = scratch.run_line(&format!("dispatch chores --harness codex {limit}"));
        assert_eq!(output.exit, 1, "{output}");
        for phrase in [
            "this may take",
            "calling harness/codex",
            "are estimated",
            "spending limit",
        ] {
            assert_contains(&output, phrase);
        }
    }
}

#[test]
fn a_harness_of_ones_own_counts_by_estimate() {
    let mut scratch = project(5, &polite_server());
    install_harness(&mut scratch, "mine", "echo Hello.");
    scratch.configure("[harnesses.mine]\ncommand = ['mine']\n");
    assert_eq!(
        scratch
            .run_line("test --harness mine -j 1 --max-tokens 10000")
            .exit,
        3
    );
    assert_eq!(harness_runs(&scratch), 2);
}

#[test]
fn max_tokens_binds_when_the_server_reports_no_usage() {
    let tool_call =
        json!({"index": 0, "id": "c", "function": {"name": "file-list", "arguments": "{}"}});
    let chunk =
        json!({"choices": [{"delta": {"tool_calls": [tool_call]}, "finish_reason": "stop"}]});
    let server = Server::scripted(vec![stream(&[chunk])]);
    let output = project(0, &server).run_line("run greet -m compat/m --max-tokens 100");
    assert_eq!(output.exit, 1, "{output}");
    assert_contains(&output, "reported no usage");
    assert_contains(&output, "spending limit");
    assert_eq!(server.request_count(), 1);
}

#[test]
fn an_answer_that_breaks_off_counts_against_the_limit() {
    let begun = json!({"choices": [{"delta": {"content": "word ".repeat(200)}}]});
    let error = json!({"error": {"type": "invalid_request_error", "message": "Too long"}});
    let server = Server::scripted(vec![stream(&[begun, error])]);
    project(3, &server).run_line("test -m compat/m -j 1 --max-tokens 200");
    assert_eq!(server.request_count(), 1);
}

#[test]
fn the_configs_limit_binds_commands_and_the_workbench_until_a_flag_replaces_it() {
    let server = polite_server();
    let mut scratch = project(7, &server);
    scratch.use_model(&server);
    scratch.configure("[limits]\nmax_tokens = 50\nparallel = 1\n");
    assert_eq!(scratch.run_line("test").exit, 3);
    assert_eq!(server.request_count(), 2);
    Pty::open(&scratch).see("Cascade").send("T").see("3 errors");
    assert_eq!(server.request_count(), 4);
    assert_eq!(scratch.run_line("test --max-tokens 1000").exit, 0);
    assert_eq!(server.request_count(), 7);
}

#[test]
fn the_configs_limit_in_dollars_refuses_an_unpriced_model_only_where_it_is_needed() {
    let server = polite_server();
    let mut scratch = project(1, &server);
    scratch.use_model(&server);
    scratch.write(
        "one.skill.js",
        "export const frontmatter = {description: 'One.'};\nexport default () => 1;",
    );
    scratch.configure("limits.max_cost = 1.0\n");
    assert_eq!(scratch.run_line("run one").exit, 0);
    for command in ["run greet", "test", "baseline greet"] {
        let output = scratch.run_line(command);
        assert_eq!(output.exit, 2, "{output}");
        assert_contains(&output, "needs a price for compat/m");
    }
    assert_eq!(server.request_count(), 0);
}

#[test]
fn the_configs_plan_budget_binds_a_saved_plan() {
    let server = polite_server();
    let mut scratch = project(0, &server);
    scratch.use_model(&server);
    scratch.write("plan.yaml", "steps: [{id: a, skill: greet}]");
    scratch.configure("limits.plan_tokens = 1000\n");
    assert_eq!(
        scratch.run_line("compose --run plan.yaml --json").json()["error"]["kind"],
        "budget"
    );
    assert_eq!(server.request_count(), 0);
    assert_eq!(
        scratch
            .run_line("compose --run plan.yaml --budget-tokens 100000")
            .exit,
        0
    );
}
