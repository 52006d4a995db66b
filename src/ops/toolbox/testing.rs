//! `skill-test` and `skill-baseline`.

use serde::{Deserialize, Serialize};

use super::fresh_snapshot;
use crate::base::disk;
use crate::base::failure::Result;
use crate::eval::TestResult;
use crate::eval::spending::Approval;
use crate::ops::test::{ModelUse, Requester};
use crate::ops::{baseline, test};
use crate::runtime::Frame;

#[derive(Deserialize)]
pub struct TestArgs {
    #[serde(rename = "ref")]
    reference: String,
    case: Option<String>,
    live: bool,
}

#[derive(Serialize)]
pub struct TestResults {
    results: Vec<TestResult>,
}

pub async fn test(caller: Frame, args: TestArgs) -> Result<TestResults> {
    let snapshot = fresh_snapshot(&caller).await?;
    let job = caller.job();
    let request = test::Request {
        skills: vec![snapshot.find(&args.reference)?.clone()],
        case: args.case,
        model_use: if args.live {
            ModelUse::WhereStale
        } else {
            ModelUse::Never
        },
        requester: Requester::Skill {
            project: caller.project().to_owned(),
        },
        ..test::Request::default()
    };
    let approved = test::approve(&job, &snapshot, request, &Approval::of(&job)).await?;
    let results = approved.run().await?.results();
    Ok(TestResults { results })
}

#[derive(Deserialize)]
pub struct BaselineArgs {
    #[serde(rename = "ref")]
    reference: String,
    runs: usize,
}

/// The file of cases, for the caller to write if it wants it.
#[derive(Serialize)]
pub struct BaselineFile {
    path: String,
    content: String,
}

pub async fn baseline(caller: Frame, args: BaselineArgs) -> Result<BaselineFile> {
    let snapshot = fresh_snapshot(&caller).await?;
    let request = baseline::Request {
        skill: snapshot.find(&args.reference)?.clone(),
        runs: args.runs,
    };
    let outcome = baseline::run(&caller.job(), &snapshot, &request).await?;
    Ok(BaselineFile {
        path: disk::slashed(&outcome.path),
        content: outcome.content,
    })
}
