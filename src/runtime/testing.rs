//! What unit tests need to run skills.

use std::path::Path;

use super::Job;
use crate::base::config::Home;
use crate::base::event::Event;

/// A job with no model and no tools, whose events go to `sink`.
pub fn job(sink: impl Fn(Event) + Send + Sync + 'static) -> Job {
    let home = Home::at(Path::new("/nowhere"));
    Job::new(&home, Default::default(), Default::default(), sink)
}
