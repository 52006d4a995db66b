//! Sets one key of a `SKILL.md`, and leaves every other byte as it is.

use crate::analysis::skill::frontmatter_lines;

/// The text with `key: value` in the place of the key's old lines, or else as the last line of the
/// frontmatter. The frontmatter's keys must start at the margin.
pub fn with_key(text: &str, key: &str, value: &str) -> String {
    let Some(fences) = frontmatter_lines(text) else {
        return text.to_owned();
    };
    let mut new_line = Some(format!("{key}: {value}\n"));
    let mut edited = String::new();
    let mut is_in_old_value = false;
    for (line, number) in text.split_inclusive('\n').zip(1..) {
        let is_inside = *fences.start() < number && number < *fences.end();
        let is_indented = line.starts_with([' ', '\t']);
        is_in_old_value = is_inside && (starts_key(line, key) || (is_in_old_value && is_indented));
        if is_in_old_value || number == *fences.end() {
            edited.extend(new_line.take());
        }
        if !is_in_old_value {
            edited += line;
        }
    }
    edited
}

fn starts_key(line: &str, key: &str) -> bool {
    line.split_once(':')
        .is_some_and(|(written, _)| written.trim_end().trim_matches(['"', '\'']) == key)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_key_changes() {
        let cases = [
            (
                "---\na: 1 # why\n---\nk: 0\n",
                "---\na: 1 # why\nk: 2\n---\nk: 0\n",
            ),
            ("---\n\"k\":\n  0\na: 1\n---\n", "---\nk: 2\na: 1\n---\n"),
            ("---\na:\n  k: 0\n---\n", "---\na:\n  k: 0\nk: 2\n---\n"),
        ];
        for (before, after) in cases {
            assert_eq!(with_key(before, "k", "2"), after);
        }
    }
}
