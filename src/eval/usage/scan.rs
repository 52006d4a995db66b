//! Brings the store up to date with the logs. Of a log that has grown, only the end is read.

use rayon::prelude::*;

use super::logs::{Log, Source};
use super::redact::Redactor;
use super::store::{self, Reading, Resumption, Store};
use super::turns::{Checkpoint, TurnSink};
use crate::base::failure::{self, Result};

/// So many logs are read, and then stored together. It bounds the memory, and what a kill loses.
const BATCH: usize = 256;
/// Enough of a request to rank skills for it.
const STORED_REQUEST_BYTES: usize = 600;

#[derive(Default)]
pub struct Scanned {
    pub has_changed: bool,
    /// Each names a file that could not be read, and why.
    pub problems: Vec<String>,
}

struct Pending {
    log: Log,
    resumption: Option<Resumption>,
}

pub fn scan(store: &Store, sources: &[Source], redactor: &Redactor) -> Result<Scanned> {
    let mut scanned = Scanned::default();
    let mut gone = store.known_logs()?;
    let mut pending = Vec::new();
    for log in sources.iter().flat_map(|it| it.logs(&mut scanned.problems)) {
        let resumption = match gone.remove(&log.key()) {
            Some(known) if known.size == log.size && known.modified == log.modified => continue,
            Some(_) => store.resumption(log.key())?,
            None => None,
        };
        pending.push(Pending { log, resumption });
    }
    scanned.has_changed = !pending.is_empty() || !gone.is_empty();
    // First, so that a log that was moved or compressed takes over its turns.
    if !gone.is_empty() {
        store.write(|db| gone.keys().try_for_each(|log| store::remove_log(db, *log)))?;
    }
    for batch in pending.chunks(BATCH) {
        let logs = batch.par_iter().with_max_len(1);
        let readings: Vec<_> = logs.map(|it| read(it, redactor)).collect();
        store.write(|db| {
            for (Pending { log, .. }, reading) in batch.iter().zip(readings) {
                match reading {
                    Ok(reading) => store::save(db, log, &reading)?,
                    Err(problem) => scanned.problems.push(problem),
                }
            }
            Ok(())
        })?;
    }
    if !gone.is_empty() {
        store.write(store::drop_text_of_removed_logs)?;
    }
    Ok(scanned)
}

fn read(Pending { log, resumption }: &Pending, redactor: &Redactor) -> Result<Reading, String> {
    let mut start = Checkpoint::start(log.modified);
    let mut listing = None;
    if let Some(resumption) = resumption
        && log.fingerprint(resumption.checkpoint.position) == Some(resumption.fingerprint)
    {
        start = resumption.checkpoint.clone();
        listing = resumption.listing.clone();
    }
    let mut sink = TurnSink::new(log.agent, start.clone(), listing);
    log.read(start.position, &mut sink)
        .map_err(|error| format!("{}: {}", log.path.display(), failure::cause(&error)))?;
    let end = sink.state.clone();
    let mut turns = sink.finish();
    for request in turns.iter_mut().flat_map(|turn| &mut turn.request) {
        *request = redactor.redact(request);
        request.truncate(request.floor_char_boundary(STORED_REQUEST_BYTES));
    }
    // The last turn may go on, and the one before it may still be owed a result. A listing that
    // was replaced before any reply is not stored, so reading cannot go on under it.
    let mut reopened = turns.iter().rev().skip(1);
    let reopened =
        reopened.find(|turn| turn.start.listing == turn.listing.as_ref().map(|it| it.key));
    let is_whole = start.position == 0;
    let checkpoint = reopened.map_or(start, |turn| turn.start.clone());
    Ok(Reading {
        fingerprint: log.fingerprint(checkpoint.position),
        checkpoint,
        is_whole,
        turns,
        end,
    })
}
