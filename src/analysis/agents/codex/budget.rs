//! How Codex fits its listing into a share of the context.
//!
//! By default it sends no description at all. When it does, they share the room that the names and
//! paths leave, a character each in turn. If even those do not fit, the last skills are left out.

use std::collections::HashSet;

use crate::analysis::agents::listing::{Room, Row, State};
use crate::analysis::agents::{Origin, Settings};
use crate::base::text::with_commas;

const MAX_DESCRIPTION: usize = 1024;
const USUAL_CONTEXT: usize = 272_000;
const PERCENT_OF_CONTEXT: usize = 2;
const MAX_SET_BUDGET: usize = 10_000;
const BYTES_PER_TOKEN: usize = 4;
/// Paths start from a table of folders. A row of it takes about this much, going by where the
/// folder lies. With the table comes a shorter introduction, which pays for the first few rows.
const TOKENS_PER_FOLDER: usize = 15;
const TOKENS_SAVED_BY_TABLE: usize = 40;

pub fn fit(rows: &mut [&mut Row], settings: &Settings) -> Option<Room> {
    rows.sort_by(|a, b| listing_order(a).cmp(&listing_order(b)));
    for row in rows.iter_mut() {
        if !settings.sends_descriptions {
            let why = "Codex sends no descriptions unless `omit_skill_descriptions` is off";
            row.withhold(State::NameOnly, why);
        } else if row.description.chars().count() > MAX_DESCRIPTION {
            let start = row.description.chars().take(MAX_DESCRIPTION - "...".len());
            let shortened = start.chain("...".chars()).collect();
            row.shorten(shortened, "a description ends at 1,024 characters");
        }
    }

    let folders: HashSet<_> = rows
        .iter()
        .map(|row| (row.is_built_in(), row.candidate.folder))
        .collect();
    let table = (TOKENS_PER_FOLDER * folders.len()).saturating_sub(TOKENS_SAVED_BY_TABLE);
    let whole: usize = rows
        .iter()
        .map(|row| cost(row, row.description.len()))
        .sum();
    let bare: usize = rows.iter().map(|row| cost(row, 0)).sum();
    let room = Room {
        wanted: table + whole,
        budget: budget(settings),
        unit: "tokens",
    };
    let why = format!(
        "the listing needs {} tokens, and has room for {}",
        with_commas(room.wanted),
        with_commas(room.budget)
    );
    let available = room.budget.saturating_sub(table);
    if bare > available {
        leave_out(rows, available, &why);
    } else if whole > available {
        share_out(rows, available - bare, &why);
    }
    Some(room)
}

fn budget(settings: &Settings) -> usize {
    match settings.budget {
        Some(tokens) => tokens.min(MAX_SET_BUDGET),
        None => settings.context.unwrap_or(USUAL_CONTEXT) / 100 * PERCENT_OF_CONTEXT,
    }
}

fn listing_order(row: &Row) -> impl Ord {
    let rank = match row.candidate.origin {
        Origin::BuiltIn => 0,
        Origin::Project | Origin::Command => 1,
        Origin::User | Origin::Plugin => 2,
    };
    (rank, row.name(), &row.candidate.path)
}

pub fn entry(row: &Row) -> String {
    let path = row.candidate.within.display();
    match row.description.as_str() {
        "" => format!("- {}: (file: r0/{path})", row.name()),
        description => format!("- {}: {description} (file: r0/{path})", row.name()),
    }
}

/// The tokens of a row's line, with this many bytes of its description.
fn cost(row: &Row, description_bytes: usize) -> usize {
    let path = row.candidate.within.as_os_str().len();
    let mut bytes = "- : (file: r0/)\n".len() + row.name().len() + path;
    if description_bytes > 0 {
        bytes += description_bytes + " ".len();
    }
    bytes.div_ceil(BYTES_PER_TOKEN)
}

fn leave_out(rows: &mut [&mut Row], mut left: usize, why: &str) {
    for row in rows {
        match left.checked_sub(cost(row, 0)) {
            Some(rest) => left = rest,
            None => {
                row.withhold(State::Dropped, why);
                row.lacks_room = true;
            }
        }
        if !row.description.is_empty() {
            row.withhold(State::NameOnly, why);
            row.lacks_room = true;
        }
    }
}

fn share_out(rows: &mut [&mut Row], mut left: usize, why: &str) {
    let mut kept_bytes = vec![0; rows.len()];
    let mut has_grown = true;
    while has_grown {
        has_grown = false;
        for (row, kept) in rows.iter().zip(&mut kept_bytes) {
            let Some(next) = row.description[*kept..].chars().next() else {
                continue;
            };
            let longer = *kept + next.len_utf8();
            if let Some(rest) = left.checked_sub(cost(row, longer) - cost(row, *kept)) {
                left = rest;
                *kept = longer;
                has_grown = true;
            }
        }
    }
    for (row, kept) in rows.iter_mut().zip(kept_bytes) {
        if kept == row.description.len() {
            continue;
        }
        row.lacks_room = true;
        match kept {
            0 => row.withhold(State::NameOnly, why),
            _ => row.shorten(row.description[..kept].to_owned(), why),
        }
    }
}
