//! Tells a file that a skill needs from one that it only uses as an example, or has yet to make.

/// A file or folder with such a name stands for any.
#[rustfmt::skip]
const PLACEHOLDER_NAMES: &[&str] = &[
    "foo", "bar", "baz", "x", "y", "z", "a", "b", "n", "file", "filename", "file-name", "name",
    "topic", "something", "skill-name", "script", "script_name", "script-name", "whatever",
    "example",
];
const PLACEHOLDER_PREFIXES: &[&str] = &["your-", "your_", "my-", "my_", "some-", "some_"];
const PLACEHOLDER_PARTS: &[&str] = &[
    "xx", "yyyy", "nnn", "path/to", "...", "…", "某", "〇〇", "○○",
];

/// Before a path, these words make it an example, or a file that is still to be made or is gone.
/// Each also stands for the words that start with it.
#[rustfmt::skip]
const WORDS_BEFORE: &[&str] = &[
    // English
    "example", "e.g", "such as", "like ", "creat", "writ", "sav", "generat", "output", "produc",
    "add ", "put ", "mov", "stor", "renam", "delet", "remov", "extract", "split", "append", "your ",
    "not ", "no ", "never ", "new ", "contain", "repo ", "repo's", "repository", "upstream",
    "checkout",
    // Spanish, Portuguese, French, Italian, German and Russian
    "ejemplo", "p. ej", "exempl", "esempio", "beispiel", "z. b", "z.b", "например", "crea", "crie",
    "cria", "crée", "genera", "gera", "génér", "guard", "salv", "enregistr", "escrib", "escrev",
    "écri", "erstell", "speicher", "schreib", "созда", "сохран", "запиш",
];
/// Anywhere on the line, these say that the file may be absent.
#[rustfmt::skip]
const PHRASES_ANYWHERE: &[&str] = &[
    "exist", "if present", "if available", "optional", "opcional", "planned", "coming soon", "todo",
    "to be ", "not yet", "missing", "generated", "created", "removed", "gitignore", "would ",
    "could ", "存在", "可选", "可選", "任意", "あれば", "있으면", "待补", "迁移", "不再", "廃止",
    "待建", "未作成", "예정",
];
/// These languages have no spaces between words, or put the verb last.
#[rustfmt::skip]
const CJK_BEFORE: &[&str] = &[
    "例", "比如", "如 ", "如`", "如：", "创建", "創建", "建立", "新建", "新增", "生成", "保存",
    "写入", "寫入", "写到", "输出", "輸出", "删除", "刪除", "移到", "移至", "放到", "放入", "放在",
    "拆", "예:", "예를",
];
#[rustfmt::skip]
const CJK_AFTER: &[&str] = &[
    "を作", "を生成", "に保存", "に出力", "に書", "に追", "に移", "を削除", "など", "のよう",
    "생성", "저장", "작성", "같은", "之类",
];

pub fn is_placeholder(path: &str) -> bool {
    let path = path.to_lowercase();
    let is_any_name = |part: &str| {
        let stem = part.split('.').next().unwrap_or(part);
        PLACEHOLDER_PREFIXES
            .iter()
            .any(|start| stem.starts_with(start))
    };
    PLACEHOLDER_PARTS.iter().any(|part| path.contains(part)) || path.split('/').any(is_any_name)
}

/// As [`is_placeholder`], for plain text, where far more paths are examples than in links.
pub fn is_made_up(path: &str) -> bool {
    let file_name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    let stem = file_name.split('.').next().unwrap_or_default();
    stem.is_empty() || PLACEHOLDER_NAMES.contains(&stem) || is_placeholder(path)
}

/// Whether the words around a path on its line say that the file need not be there.
pub fn may_be_absent(before: &str, after: &str) -> bool {
    let before = before.to_lowercase();
    let after = after.to_lowercase();
    let starts_word = |word: &&str| {
        let mut places = before.match_indices(word);
        places.any(|(offset, _)| !before[..offset].ends_with(char::is_alphanumeric))
    };
    let is_on_line = |phrase: &&str| before.contains(phrase) || after.contains(phrase);
    let lead_in = before.trim_end_matches(['`', ' ']);
    let is_destination =
        (lead_in.ends_with(" to") && !lead_in.contains("refer")) || lead_in.ends_with(" into");
    is_destination
        || before.ends_with("=\"")
        || WORDS_BEFORE.iter().any(starts_word)
        || PHRASES_ANYWHERE.iter().any(is_on_line)
        || CJK_BEFORE.iter().any(|word| before.contains(word))
        || CJK_AFTER.iter().any(|word| after.contains(word))
}
