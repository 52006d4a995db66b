//! The hash by which GitHub knows an alert again after the lines above it have changed.
//!
//! GitHub's `upload-sarif` action works out the same hash, and warns if a log has another.

use std::collections::HashMap;

/// How many UTF-16 units are hashed from the start of a line, not counting spaces and tabs.
const WINDOW: usize = 100;
const MULTIPLIER: u64 = 37;
const END_OF_FILE: u16 = u16::MAX;

/// One for each line of a text with `\n` line ends. A number after the hash tells equal ones apart.
pub(super) fn line_hashes(text: &str) -> Vec<String> {
    let mut units = Vec::new();
    let mut line_starts = Vec::new();
    for line in text.split('\n') {
        if !line_starts.is_empty() {
            units.push(u16::from(b'\n'));
        }
        line_starts.push(units.len());
        units.extend(line.replace([' ', '\t'], "").encode_utf16());
    }
    units.push(END_OF_FILE);
    units.resize(units.len() + WINDOW, 0);

    let mut counts = HashMap::<u64, usize>::new();
    let mut hashes = Vec::new();
    for start in line_starts {
        let mut hash = 0_u64;
        for &unit in &units[start..start + WINDOW] {
            hash = hash.wrapping_mul(MULTIPLIER).wrapping_add(unit.into());
        }
        let count = counts.entry(hash).or_default();
        *count += 1;
        hashes.push(format!("{hash:x}:{count}"));
    }
    hashes
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The expected values are those that github/codeql-action gives for these texts.
    #[test]
    fn the_hashes_are_githubs() {
        assert_eq!(line_hashes(""), ["c129715d7a2bc9a3:1"]);
        assert_eq!(line_hashes(" a\nb\n  \t\tc\n d")[1], "54703d4cd895b18:1");
        let repeated = line_hashes(&"Lorem ipsum dolor sit amet.\n".repeat(10));
        assert_eq!(repeated[5..7], ["a7f2ff13bc495cf2:6", "a7f2ff1481e87703:1"]);
    }
}
