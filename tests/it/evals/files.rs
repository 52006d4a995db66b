//! Graders and constraints see what binary files hold.

use serde_json::json;

use crate::assert_contains;
use crate::support::Scratch;
use crate::support::model::{Server, call, http_error, say};

#[test]
fn a_grader_gets_cells_and_images_or_is_told_that_its_model_takes_none() {
    let mut scratch = Scratch::new();
    scratch.skill_in("a");
    scratch.write("a/in.xlsx", include_bytes!("../../files/sales.xlsx"));
    scratch.write("a/in.png", include_bytes!("../../files/dot.png"));
    let case = json!({
        "prompt": "Go", "files": ["in.xlsx", "in.png"],
        "constraints": [{"file": "out.xlsx", "contains": "=SUM("}], "assertions": ["It sums"],
    });
    scratch.write("a/evals/evals.json", json!([case]).to_string());
    let server = Server::scripted(vec![
        call(
            "shell",
            json!({"command": "cp in.xlsx out.xlsx; cp in.png out.png"}),
        ),
        say("Done."),
        http_error(400),
        say(r#"{"grades": [{"passed": true, "quote": "B2: 12"}]}"#),
    ]);
    scratch.use_model(&server);
    scratch.expect_exit(0, &["test"]);

    let requests = server.requests();
    assert_contains(&requests[2], "spreadsheetml.sheet");
    assert_contains(&requests[2], "data:image/png;base64,");
    assert_contains(&requests[3], "The images could not be shown");
    scratch.expect_exit(0, &["test", "--replay", "--strict"]);
}
