use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::{PlanAnalysis, run};
use crate::analysis::project::{Project, Roots};
use crate::base::event::{AgentState, Event};
use crate::base::globs::Pattern;

#[tokio::test(flavor = "multi_thread")]
async fn random_plans_keep_their_order_under_failures_and_cancellation() {
    let folder = crate::base::disk::Scratch::new().unwrap();
    let code = "await new Promise((done) => setTimeout(done, args.ms)); if (args.fails) throw new Error('x'); return {out: 1};";
    crate::base::testing::write(
        folder.path(),
        "s.skill.js",
        &format!(
            "export const frontmatter = {{}};\nexport default async (ctx, args) => {{ {code} }};"
        ),
    );
    let (snapshot, mut random) = (
        Project::open(Roots::project(folder.path()).unwrap()).into_snapshot(),
        fastrand::Rng::with_seed(7),
    );
    let mut most_at_once = 0;
    for _ in 0..crate::base::testing::runs(25) {
        let count = random.usize(2..9);
        let mut order: Vec<_> = (0..count).collect();
        random.shuffle(&mut order);
        let step = |index: usize| {
            let mut globs = || {
                ["a/**", "a/x.rs", "b/*.md", "c"]
                    .into_iter()
                    .filter(|_| random.u8(..5) == 0)
                    .collect::<Vec<_>>()
            };
            let (reads, writes) = (globs(), globs());
            let inputs: Value = (0..count)
                .filter(|&other| order[other] < order[index] && random.u8(..5) == 0)
                .map(|other| (format!("in{other}"), format!("{other}.out")))
                .collect();
            let kind =
                [Some("git"), Some("verification"), None, None, None, None][random.usize(..6)];
            json!({"id": index, "skill": "s", "args": {"ms": random.u8(..6), "fails": random.u8(..15) == 0}, "inputs": inputs, "reads": reads, "writes": writes, "kind": kind})
        };
        let analysis = PlanAnalysis::of(
            &snapshot,
            &json!({"steps": (0..count).map(step).collect::<Value>()}),
        );
        let (moves, cancel, cancel_at) = (
            Arc::new(Mutex::new(Vec::new())),
            tokio_util::sync::CancellationToken::new(),
            random.usize(..150),
        );
        let (seen, stop) = (moves.clone(), cancel.clone());
        let job = crate::runtime::testing::job(move |event| {
            if let (Event::Agent { task, state, .. }, seen) = (event, &mut *seen.lock().unwrap()) {
                seen.push((task.parse::<usize>().unwrap(), state));
                (seen.len() == cancel_at).then(|| stop.cancel());
            }
        });
        let job = crate::runtime::Job {
            cancel,
            width: random.usize(1..5),
            ..job
        };
        run::run(
            &job,
            &snapshot,
            &analysis,
            run::Options {
                name: "p".into(),
                resumes: false,
                paused: tokio::sync::watch::channel(false).1,
            },
        )
        .await
        .unwrap();

        let (steps, mut living, mut completed) = (
            &analysis.plan.steps,
            HashSet::<usize>::new(),
            HashSet::new(),
        );
        let disturbs = |a: usize, b: usize| {
            steps[a].writes.iter().any(|written| {
                steps[b]
                    .writes
                    .iter()
                    .chain(&steps[b].reads)
                    .any(|used| Pattern::new(written).overlaps(&Pattern::new(used)))
            })
        };
        for &(step, state) in moves.lock().unwrap().iter() {
            match state {
                AgentState::Spawning => {
                    assert!(
                        steps[step]
                            .inputs
                            .values()
                            .all(|input| completed.contains(&input[..1].parse::<usize>().unwrap()))
                    );
                    assert!(
                        living
                            .iter()
                            .all(|&other| !disturbs(step, other) && !disturbs(other, step))
                            && living.len() < job.width
                    );
                    living.insert(step);
                }
                AgentState::Completed => _ = completed.insert(step),
                AgentState::Destroyed => _ = living.remove(&step),
                _ => {}
            }
            most_at_once = most_at_once.max(living.len());
        }
        assert!(living.is_empty());
    }
    assert!(most_at_once > 1);
}
