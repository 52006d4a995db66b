//! Whole builds on a judge that is often a point off. `contest/tests.rs` in the source plays the
//! decisions alone, many more times.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use serde_json::{Value, json};

use super::model::{system, user};
use super::{BUILD, project};
use crate::support::model::{Server, call, say};
use crate::{items, skill_saying};

const EXPERIMENTS: usize = 10;
/// The one edit that helps, by 0.07. The others change nothing.
const GOOD_EDIT: usize = 5;

/// From -1 to 1, and the same for the same text.
fn error_of(seed: u64, text: &str) -> f64 {
    let hash = text.bytes().fold(seed, |hash, byte| {
        hash.wrapping_mul(131).wrapping_add(byte.into())
    });
    f64::from(fastrand::Rng::with_seed(hash).i8(-1..=1))
}

fn answer(seed: u64, runs: &AtomicUsize, request: &Value) -> Value {
    let system = system(request);
    let user = user(request);
    if system.contains("one experiment") {
        if items(&request["messages"]).len() > 2 {
            return say("An idea.");
        }
        let number = user.matches("An idea.").count() + 1;
        let new_text = format!("RULES: edit{number};");
        call(
            "file-edit",
            json!({"path": "poem/SKILL.md", "old_text": "RULES:", "new_text": new_text}),
        )
    } else if system.contains("You score") {
        let (_, worth) = user.split_once("worth ").unwrap();
        let worth: f64 = worth.split(' ').next().unwrap().parse().unwrap();
        say(json!({"score": worth + error_of(seed, user)}).to_string())
    } else if system.contains("in use for a month") || system.contains("panel") {
        say(r#"{"score": 7, "evidence": "The rhymes are thin."}"#)
    } else {
        let mut worth = if system.contains("RULES") { 6.0 } else { 3.0 };
        if system.contains(&format!("edit{GOOD_EDIT};")) {
            worth += 0.7;
        }
        // No two outputs are alike, so each has to be judged.
        say(format!(
            "Poem {}, worth {worth} points",
            runs.fetch_add(1, Relaxed)
        ))
    }
}

/// `SKILLDECK_FUZZ=100` plays a hundred builds, and with `--nocapture` prints what each came to.
#[test]
fn a_build_of_ten_experiments_takes_at_most_400_calls_and_gives_the_panels_reasons() {
    let builds = std::env::var("SKILLDECK_FUZZ").map_or(1, |it| it.parse().unwrap());
    let mut gains_kept = 0;
    for seed in 0..builds {
        let mut scratch = project();
        scratch.write("poem/SKILL.md", skill_saying("poem", "RULES:"));
        let mut brief = scratch.read_json("brief.json");
        brief["rubric"] = json!({"rhyme": 1, "beat": 1, "wit": 1, "form": 1});
        brief["materials"] = json!([]);
        brief["repeats"] = 3.into();
        brief["budget"] = json!({"experiments": EXPERIMENTS});
        scratch.write("brief.json", brief.to_string());
        let runs = AtomicUsize::new(0);
        let server = Server::answering(move |request, _| answer(seed, &runs, request));
        scratch.use_model(&server);

        let built = scratch.expect_exit(0, &[&BUILD[..], &["--jobs", "1"]].concat());
        let experiments = items(&built["experiments"]);
        let mut kept: Vec<_> = (1..=experiments.len()).collect();
        kept.retain(|number| experiments[number - 1]["fate"] == "kept");
        let calls = server.request_count();
        println!(
            "{} experiments, {calls} calls, kept {kept:?}",
            experiments.len()
        );
        gains_kept += u64::from(kept.contains(&GOOD_EDIT));
        assert_eq!(experiments.len(), EXPERIMENTS);
        assert!(calls <= 400, "{calls}");
        assert!(
            built["decisions"]
                .to_string()
                .contains("ITERATE. - rhyme: The rhymes are thin.")
        );
    }
    assert!(gains_kept * 10 >= builds * 8, "{gains_kept} of {builds}");
}
