//! The workbench: skilldeck's full-screen terminal interface.
//!
//! One loop (`event_loop`) hands keys and workers' messages to the `App`, and then draws it. The
//! app owns everything that outlives a screen: the project's analysis, the jobs, the test results
//! and the chosen model. Each screen owns its own state, reads the rest through `Shared`, and
//! never touches another screen. Nothing slow runs on the loop: it goes to a job or a worker, and
//! comes back as a `Message`.

mod actions;
mod app;
mod commands;
mod draw;
mod editor;
mod event_loop;
mod input;
mod jobs;
mod keymap;
mod layers;
mod live_tests;
mod results;
mod screens;
mod shared;
mod terminal;
mod test_results;
#[cfg(test)]
mod tests;
mod theme;
mod widgets;
mod worker;

pub use event_loop::run;
