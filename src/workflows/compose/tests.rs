//! Runs random plans, and checks that no step starts too early or beside one that it disturbs.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use serde_json::{Map, Value, json};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::plan::Step;
use super::{PlanAnalysis, run};
use crate::analysis::project::{Project, Roots};
use crate::base::disk::Scratch;
use crate::base::event::{AgentState, Event};
use crate::base::globs::Pattern;
use crate::base::testing;
use crate::runtime::{self, Job};
use crate::workflows::plan_file::PlanDocument;

const SLEEPING_SKILL: &str = "export const frontmatter = {};
export default async (ctx, args) => {
  await new Promise((done) => setTimeout(done, args.ms));
  if (args.fails) throw new Error('x');
  return {out: 1};
};";

/// The agent of a step came into a state. Each step's id is its index.
struct Transition {
    step: usize,
    state: AgentState,
}

#[tokio::test(flavor = "multi_thread")]
async fn random_plans_keep_their_order_under_failures_and_cancellation() {
    let folder = Scratch::new().unwrap();
    testing::write(folder.path(), "s.skill.js", SLEEPING_SKILL);
    let snapshot = Project::open(Roots::project(folder.path()).unwrap()).into_snapshot();
    let mut random = Rng::with_seed(7);

    let mut most_at_once = 0;
    for _ in 0..testing::runs(25) {
        let analysis = PlanAnalysis::new(&snapshot, &random_plan(&mut random));
        let transitions = Arc::default();
        let mut job = recording_job(Arc::clone(&transitions), random.usize(..150));
        job.parallelism = random.usize(1..5);
        let options = run::Options {
            name: "p".into(),
            resumes: false,
            paused: watch::channel(false).1,
            user: None,
        };
        let report = run::execute(&job, &snapshot, &analysis, options).await;
        report.unwrap();

        let transitions = transitions.lock().unwrap();
        let at_once = check_order(&analysis.plan.steps, &transitions, job.parallelism);
        most_at_once = most_at_once.max(at_once);
    }
    assert!(most_at_once > 1);
}

fn random_plan(random: &mut Rng) -> PlanDocument {
    let count = random.usize(2..9);
    // A step takes inputs only from steps of a lower rank, so there is no cycle.
    let mut ranks: Vec<_> = (0..count).collect();
    random.shuffle(&mut ranks);

    let mut steps = Vec::new();
    for index in 0..count {
        let reads = random_globs(random);
        let writes = random_globs(random);
        let mut inputs = Map::new();
        for other in 0..count {
            if ranks[other] < ranks[index] && random.u8(..5) == 0 {
                inputs.insert(format!("in{other}"), format!("{other}.out").into());
            }
        }
        let kind = match random.usize(..6) {
            0 => "git".into(),
            1 => "verification".into(),
            _ => Value::Null,
        };
        steps.push(json!({
            "id": index,
            "skill": "s",
            "args": {"ms": random.u8(..6), "fails": random.u8(..15) == 0},
            "inputs": inputs,
            "reads": reads,
            "writes": writes,
            "kind": kind,
        }));
    }
    json!({"steps": steps}).into()
}

fn random_globs(random: &mut Rng) -> Vec<&'static str> {
    let mut globs = vec!["a/**", "a/x.rs", "b/*.md", "c"];
    globs.retain(|_| random.u8(..5) == 0);
    globs
}

/// A job that records every transition, and is cancelled once there are `cancel_at` of them.
fn recording_job(transitions: Arc<Mutex<Vec<Transition>>>, cancel_at: usize) -> Job {
    let cancel = CancellationToken::new();
    let trigger = cancel.clone();
    let job = runtime::testing::job(move |event| {
        let Event::Agent { task, state, .. } = event else {
            return;
        };
        let mut transitions = transitions.lock().unwrap();
        let step = task.parse().unwrap();
        transitions.push(Transition { step, state });
        if transitions.len() == cancel_at {
            trigger.cancel();
        }
    });
    Job { cancel, ..job }
}

/// Gives the most steps that ran at once.
fn check_order(steps: &[Step], transitions: &[Transition], parallelism: usize) -> usize {
    let mut running = HashSet::<usize>::new();
    let mut completed = HashSet::<usize>::new();
    let mut most_at_once = 0;
    for &Transition { step, state } in transitions {
        match state {
            AgentState::Spawning => {
                for input in steps[step].inputs.values() {
                    let source = input.trim_end_matches(".out").parse().unwrap();
                    assert!(completed.contains(&source));
                }
                for &other in &running {
                    assert!(!disturbs(&steps[step], &steps[other]));
                    assert!(!disturbs(&steps[other], &steps[step]));
                }
                assert!(running.len() < parallelism);
                running.insert(step);
            }
            AgentState::Completed => {
                completed.insert(step);
            }
            AgentState::Destroyed => {
                running.remove(&step);
            }
            _ => {}
        }
        most_at_once = most_at_once.max(running.len());
    }
    assert!(running.is_empty());
    most_at_once
}

fn disturbs(writer: &Step, other: &Step) -> bool {
    writer.writes.iter().any(|written| {
        let mut used = other.writes.iter().chain(&other.reads);
        used.any(|used| Pattern::new(written).overlaps(&Pattern::new(used)))
    })
}
