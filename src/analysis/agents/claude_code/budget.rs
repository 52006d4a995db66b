//! How Claude Code fits its listing into a share of the context.
//!
//! Every name stays. Descriptions are then kept whole or not at all, the most used skills' first.

use std::cmp::Reverse;
use std::collections::HashSet;

use unicode_width::UnicodeWidthStr;

use crate::analysis::agents::listing::{Room, Row, State};
use crate::analysis::agents::{Origin, Settings};
use crate::base::text::with_commas;

/// In UTF-16 units, with `when_to_use`.
pub const MAX_DESCRIPTION: usize = 1536;
const SHARE_OF_CONTEXT: f64 = 0.01;

/// The starts of the names of the models that have 200,000 tokens of context. Later ones have a
/// million, and shorter tokens.
const EARLIER_MODELS: [&str; 7] = [
    "claude-3",
    "claude-haiku-4",
    "claude-sonnet-4",
    "claude-opus-4-1",
    "claude-opus-4-2",
    "claude-opus-4-5",
    "claude-opus-4-6",
];

/// These two compete for room like a user's skills. The other built-in ones always keep theirs.
const UNPROTECTED_BUILT_INS: [&str; 2] = ["init", "security-review"];

pub fn fit(rows: &mut [&mut Row], settings: &Settings) -> Option<Room> {
    rows.sort_by_cached_key(|row| listing_order(row));
    add_aliases(rows);
    let longest = settings.max_description.unwrap_or(MAX_DESCRIPTION);
    for row in rows.iter_mut() {
        if let Some(shortened) = cut(&row.description, longest) {
            let why = format!("a description ends at {} characters", with_commas(longest));
            row.shorten(shortened, why);
        }
    }

    let names: usize = rows.iter().map(|row| name_cost(row)).sum();
    let descriptions: usize = rows.iter().map(|row| description_cost(row)).sum();
    let room = Room {
        // No line end follows the last entry.
        wanted: (names + descriptions).saturating_sub(1),
        budget: budget(settings),
        unit: "characters",
    };
    if room.wanted > room.budget {
        drop_descriptions(rows, room, settings);
    }
    Some(room)
}

fn drop_descriptions(rows: &mut [&mut Row], room: Room, settings: &Settings) {
    let is_protected =
        |row: &Row| row.is_built_in() && !UNPROTECTED_BUILT_INS.contains(&row.name());
    let mut competing: Vec<_> = rows.iter_mut().filter(|row| !is_protected(row)).collect();
    competing.sort_by_key(|row| Reverse(settings.uses.get(row.name())));
    let at_stake: usize = competing.iter().map(|row| description_cost(row)).sum();
    let mut left = room.budget.saturating_sub(room.wanted - at_stake);
    let why = format!(
        "the listing needs {} characters, and has room for {}",
        with_commas(room.wanted),
        with_commas(room.budget)
    );
    for row in competing {
        match left.checked_sub(description_cost(row)) {
            Some(rest) => left = rest,
            None => {
                row.withhold(State::NameOnly, &why);
                row.lacks_room = true;
            }
        }
    }
}

fn budget(settings: &Settings) -> usize {
    let model = settings.model.as_deref().unwrap_or_default();
    let is_earlier = EARLIER_MODELS.iter().any(|start| model.contains(start));
    let has_small_context = is_earlier && !model.ends_with("[1m]");
    let usual_context = if has_small_context {
        200_000
    } else {
        1_000_000
    };
    let characters_per_token = if is_earlier { 4 } else { 3 };
    let characters = settings
        .context
        .unwrap_or(usual_context)
        .saturating_mul(characters_per_token);
    let share = settings.share.unwrap_or(SHARE_OF_CONTEXT);
    settings
        .budget
        .unwrap_or((characters as f64 * share) as usize)
}

fn listing_order(row: &Row) -> impl Ord + use<> {
    let candidate = &row.candidate;
    // Built-in skills keep their own order. Others go as in a dictionary, where `_` is first.
    let name = match candidate.origin {
        Origin::BuiltIn => String::new(),
        _ => candidate.name.to_lowercase().replace('_', " "),
    };
    (candidate.origin, !candidate.is_command, name)
}

/// A second name is shown unless an earlier skill has taken it.
fn add_aliases(rows: &mut [&mut Row]) {
    let mut taken: HashSet<_> = rows.iter().map(|row| row.name().to_owned()).collect();
    for row in rows {
        let candidate = &row.candidate;
        let Some(alias) = candidate
            .reading
            .as_ref()
            .ok()
            .and_then(|it| it.alias.clone())
        else {
            continue;
        };
        let prefix = candidate
            .plugin
            .as_ref()
            .map(|plugin| format!("{}:", plugin.name));
        let alias = match prefix {
            Some(prefix) if !alias.starts_with(&prefix) => prefix + &alias,
            _ => alias,
        };
        if !candidate.is_command && taken.insert(alias.clone()) {
            row.alias = Some(alias);
        }
    }
}

/// Of `- NAME (ALIAS)` and its line end. A wide character counts twice.
fn name_cost(row: &Row) -> usize {
    let alias = row
        .alias
        .as_ref()
        .map_or(0, |alias| alias.width() + " ()".len());
    "- \n".len() + row.name().width() + alias
}

fn description_cost(row: &Row) -> usize {
    match row.description.width() {
        0 => 0,
        width => ": ".len() + width,
    }
}

/// The text with an ellipsis in place of its end. `None` if it is short enough.
pub fn cut(text: &str, longest: usize) -> Option<String> {
    if text.len() <= longest || text.encode_utf16().count() <= longest {
        return None;
    }
    let mut kept = String::new();
    let mut units = 0;
    for c in text.chars() {
        units += c.len_utf16();
        if units >= longest {
            break;
        }
        kept.push(c);
    }
    Some(kept + "…")
}
