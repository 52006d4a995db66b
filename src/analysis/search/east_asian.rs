//! Finds words in Chinese, Japanese and Korean, with no dictionary.
//!
//! Most Chinese and Japanese words have two characters, so each two neighbours count as a word.
//! One character alone is shared by too many words to mean anything.

/// Chinese pronouns, particles and the like, which stand between words.
const FUNCTION_CHARACTERS: &str = "的了我你他她们吗呢吧把给帮请这那个和与或";

/// Particles, and the endings that make a verb of a noun. The longer come first.
const KOREAN_ENDINGS: &str = "해주세요 해줘요 합니다 하세요 하려고 하려면 에서는 에서도 으로는 입니다 해줘 해요 하고 하는 \
    하기 하여 해서 한다 하다 에서 에게 으로 부터 까지 처럼 이나 에는 에도 은 는 이 가 을 를 의 에 와 과 로 도 만 할 한 해";
const MIN_KOREAN_SYLLABLES: usize = 2;

#[derive(Clone, Copy, PartialEq)]
enum Script {
    Han,
    Katakana,
    Hangul,
    /// Hiragana, which is mostly grammar, and the function characters.
    Grammar,
    Other,
}

fn script_of(c: char) -> Script {
    match c {
        '\u{3040}'..='\u{309f}' => Script::Grammar,
        '\u{30a0}'..='\u{30ff}' => Script::Katakana,
        '\u{3400}'..='\u{9fff}' if FUNCTION_CHARACTERS.contains(c) => Script::Grammar,
        '\u{3400}'..='\u{9fff}' => Script::Han,
        '\u{ac00}'..='\u{d7a3}' => Script::Hangul,
        _ => Script::Other,
    }
}

/// `text` has no space or punctuation. What is in another script is passed on as it is.
pub fn split<'a>(text: &'a str, visit: &mut impl FnMut(&'a str)) {
    let mut rest = text;
    while let Some(script) = rest.chars().next().map(script_of) {
        let is_first = rest.len() == text.len();
        let end = rest.find(|c| script_of(c) != script).unwrap_or(rest.len());
        let (run, after) = rest.split_at(end);
        rest = after;
        match script {
            Script::Han => visit_pairs(run, visit),
            Script::Katakana => visit(run.trim_end_matches('ー')),
            // The particle after a word such as `PDF`.
            Script::Hangul if !is_first && KOREAN_ENDINGS.split(' ').any(|it| it == run) => {}
            Script::Hangul => visit(korean_stem(run)),
            Script::Grammar => {}
            Script::Other => visit(run),
        }
    }
}

fn visit_pairs<'a>(run: &'a str, visit: &mut impl FnMut(&'a str)) {
    let mut starts: Vec<_> = run.char_indices().map(|(start, _)| start).collect();
    starts.push(run.len());
    for [start, _, end] in starts.array_windows() {
        visit(&run[*start..*end]);
    }
}

fn korean_stem(word: &str) -> &str {
    let mut stems = KOREAN_ENDINGS
        .split(' ')
        .filter_map(|ending| word.strip_suffix(ending));
    stems
        .find(|stem| stem.chars().count() >= MIN_KOREAN_SYLLABLES)
        .unwrap_or(word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_script_gives_its_words() {
        let cases = [
            ("帮我合并PDF文件的页面", "合并 PDF 文件 页面"),
            ("議事録をサーバーに送る", "議事 事録 サーバ"),
            ("회의록을", "회의록"),
            ("회의", "회의"),
            ("PDF를", "PDF"),
            ("café", "café"),
        ];
        for (text, expected) in cases {
            let mut words = Vec::new();
            split(text, &mut |word| words.push(word));
            assert_eq!(words.join(" "), expected);
        }
    }
}
