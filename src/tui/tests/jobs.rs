//! Jobs, their questions and their transcripts.

use std::future;

use tokio::sync::oneshot;

use super::bench::Bench;
use super::keys::*;
use crate::base::event::{AgentState, Question, Speaker, Usage};
use crate::base::failure::Result;
use crate::runtime::Job;
use crate::tui::app::App;
use crate::tui::jobs::{JobId, JobState, Progress};

#[test]
fn a_code_skill_runs_from_its_form_and_its_transcript_folds_and_reopens() {
    let toggle_first_row = "<home><enter>";
    let fold_first_row = "<home><left>";
    let take_the_examples = "<tab><tab>";

    let mut bench = Bench::example(100, 30);
    bench
        .select("triage")
        .keys(RUN)
        .wait_for("Commit subjects, one for each");
    bench
        .enter("fix: mail a@b.org, feat: x")
        .wait_for("mail [hidden]");
    bench.wait_until_gone("ctrl-c stop");
    assert!(
        !bench
            .keys(toggle_first_row)
            .screen()
            .contains("mail [hidden]")
    );

    bench
        .keys(SEARCH)
        .enter("validate-args")
        .keys(ENTER)
        .wait_for("validate-args ✓");
    bench
        .keys(fold_first_row)
        .keys(OPEN_SAVED)
        .wait_for("Saved runs")
        .keys(ENTER)
        .keys(toggle_first_row)
        .wait_for("mail [hidden]");

    bench
        .select("release-n")
        .keys(SHOW_PROMPT)
        .enter(take_the_examples);
    bench.wait_for("Write the notes for version 1.4.0");
}

#[test]
fn a_saved_case_replays_the_answers() {
    let asks = "export const frontmatter = {description: 'Asks.'};\n\
        export default (ctx) => ctx.manager.invoke('gateway-receive', {message: 'Who?'});\n";
    let mut bench = Bench::open(120, 30, &[("ask.skill.js", asks)]);
    bench.keys(RUN).wait_for("Who?").wait_for("enter answer");
    bench.enter("Ada").wait_for("save as case");
    bench.keys(SAVE_AS_CASE).wait_for("Wrote 1 file");
    assert!(bench.file("ask.evals.json").contains("$sequence"));

    bench.wait_for_state("the new case", |app| {
        app.snapshot().has("ask.evals.json".as_ref())
    });
    bench.keys(TESTS_SCREEN).keys(TEST).wait_for("1/1");
}

/// Starts a job beside any others. It reports one of everything under its own name, asks a
/// question, and passes the answer on through the channel that this returns.
fn start_chatty_job(
    app: &mut App,
    name: &'static str,
    done: usize,
) -> (JobId, oneshot::Receiver<String>) {
    let work = move |job: Job| async move {
        job.events.say(Speaker::Skill, &format!("{name} speaks"));
        job.events.progress(done, 10);
        job.events.agent("agent", name, AgentState::Executing);
        let usage = Usage {
            input_tokens: 100,
            ..Usage::default()
        };
        job.events.used("model", usage);
        let question = Question {
            asker: name.into(),
            message: "Which?".into(),
            ..Question::default()
        };
        let user = job.approver.clone().unwrap();
        match user(question).await {
            Some(answer) => Ok(answer),
            // The job has been stopped.
            None => future::pending().await,
        }
    };
    let (sender, answer) = oneshot::channel();
    let id = app.start_job(name, work, |_, answer| sender.send(answer).unwrap());
    (id.unwrap(), answer)
}

fn job(bench: &Bench, id: JobId) -> &JobState {
    bench.app.shared.jobs.get(id).unwrap()
}

fn wait_for_two_questions(bench: &mut Bench) {
    bench.wait_for_state("both questions", |app| {
        let running = app.shared.jobs.running();
        running.filter(|job| job.questions.count() == 1).count() == 2
    });
}

#[test]
fn two_jobs_run_together_and_keep_their_reports_apart() {
    let mut bench = Bench::open(120, 30, &[]);
    let (first, mut first_answer) = start_chatty_job(&mut bench.app, "first", 1);
    let (second, mut second_answer) = start_chatty_job(&mut bench.app, "second", 2);
    wait_for_two_questions(&mut bench);

    for (id, name, done) in [(first, "first", 1), (second, "second", 2)] {
        let job = job(&bench, id);
        assert_eq!(job.title, name);
        assert_eq!(job.progress, Some(Progress { done, total: 10 }));
        assert_eq!(Vec::from_iter(job.agents.keys()), [name]);
        assert_eq!(
            job.transcript.selected_text(),
            Some(format!("{name} speaks"))
        );
    }
    assert_eq!(bench.app.shared.jobs.spent().tokens(), 200);

    // The keys go to the job in the foreground, which is the newer.
    bench.wait_for("second asks").enter("this one");
    bench.wait_for_state("the second job's end", |app| {
        !app.shared.jobs.is_running(second)
    });
    assert_eq!(second_answer.try_recv().unwrap(), "this one");
    assert!(first_answer.try_recv().is_err());
    assert!(job(&bench, first).is_running());
    assert_eq!(job(&bench, first).questions.count(), 1);
}

#[test]
fn stopping_one_job_leaves_the_other_running() {
    let mut bench = Bench::open(120, 30, &[]);
    let (first, _first_answer) = start_chatty_job(&mut bench.app, "first", 1);
    let (second, _second_answer) = start_chatty_job(&mut bench.app, "second", 2);
    wait_for_two_questions(&mut bench);

    bench.keys(BACK).keys(BACK).keys(BACK);
    assert_eq!(job(&bench, second).questions.count(), 1);
    bench.keys("<ctrl-c>").wait_for("Stopped second.");
    assert!(!job(&bench, second).is_running());
    assert!(job(&bench, first).is_running());
    assert_eq!(job(&bench, first).questions.count(), 1);

    bench.keys("Q").wait_for("first   ? Which?").keys(ENTER);
    bench.wait_for("first asks");
}

#[test]
fn the_same_work_does_not_start_twice_and_free_work_never_waits() {
    let mut bench = Bench::example(120, 30);
    let endless = |_| future::pending::<Result<()>>();
    for _ in 0..2 {
        bench.app.start_job("tests", endless, |_, ()| {});
    }
    bench.wait_for("tests is still running");
    bench.keys(TESTS_SCREEN).keys(TEST).wait_for(" passed");
    assert_eq!(bench.app.shared.jobs.running().count(), 1);
}

#[test]
fn the_transcript_docks_under_a_screen_until_that_is_left() {
    let mut bench = Bench::example(120, 30);
    bench
        .keys(TESTS_SCREEN)
        .keys(TRANSCRIPT)
        .wait_for("Nothing has run yet");
    assert!(!bench.app.is_in_transcript_pane());
    bench
        .keys(BACK)
        .wait_until_gone("Nothing has run yet")
        .wait_for("Cases");

    bench.keys(TRANSCRIPT).keys(AUTHOR_SCREEN);
    assert!(!bench.app.transcript_has_focus());
}
