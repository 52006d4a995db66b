//! What unit tests need to run skills.

use std::path::Path;
use std::sync::Arc;

use super::{Job, Tools};
use crate::base::config::{Config, Home};
use crate::base::event::Event;

/// A job with no model, no tools and the default config, whose events go to `sink`. Its home folder
/// does not exist, so a test cannot read the developer's own.
pub fn job(sink: impl Fn(Event) + Send + Sync + 'static) -> Job {
    let home = Home::at(Path::new("/nowhere"));
    let config = Arc::new(Config::default());
    Job::new(&home, config, Tools::default(), sink)
}
