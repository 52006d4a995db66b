//! Whether two path patterns can match one path. A path is a pattern too, so the same test holds a
//! step to its `writes`.

#[derive(Clone, PartialEq)]
enum Part {
    Char(char),
    /// What stands between the brackets.
    Class(Vec<char>),
    AnyChar,
    AnyText,
}

/// `None` is `**`.
type Segment = Option<Vec<Part>>;

/// The alternatives that its braces allow.
#[derive(Clone)]
pub struct Pattern(Vec<Vec<Segment>>);

fn alternatives(text: &str) -> Vec<String> {
    const MOST: usize = 256;
    let (mut open, mut done) = (vec![text.to_owned()], Vec::new());
    while let Some(text) = open.pop().filter(|_| done.len() < MOST) {
        // The innermost braces first.
        match text
            .split_once('}')
            .and_then(|(rest, tail)| Some((rest.rsplit_once('{')?, tail)))
        {
            Some(((head, choices), tail)) => open.extend(
                choices
                    .split(',')
                    .map(|choice| format!("{head}{choice}{tail}")),
            ),
            None => done.push(text),
        }
    }
    done
}

impl Part {
    fn takes(&self, c: char) -> bool {
        let Self::Class(class) = self else {
            return *self == Self::Char(c) || *self == Self::AnyChar;
        };
        let (listed, is_wanted) = match &class[..] {
            ['!' | '^', rest @ ..] => (rest, false),
            all => (all, true),
        };
        (listed.contains(&c)
            || listed
                .windows(3)
                .any(|range| range[1] == '-' && (range[0]..=range[2]).contains(&c)))
            == is_wanted
    }

    fn meets(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Char(c), any) | (any, Self::Char(c)) => any.takes(*c),
            _ => (' '..='~').any(|c| self.takes(c) && other.takes(c)),
        }
    }
}

fn segment(text: &str) -> Segment {
    let mut chars = text.chars();
    let next = || {
        Some(match chars.next()? {
            '*' => Part::AnyText,
            '?' => Part::AnyChar,
            '[' if chars.as_str().contains(']') => {
                Part::Class(chars.by_ref().take_while(|c| *c != ']').collect())
            }
            c => Part::Char(c),
        })
    };
    (text != "**").then(|| std::iter::from_fn(next).collect())
}

/// A name with no extension and no wildcard is taken for a folder, and covers what is in it.
fn is_folder(pattern: &str) -> bool {
    let last = pattern.rsplit('/').next().unwrap_or_default();
    let is_known_file = [
        "Makefile",
        "Dockerfile",
        "Gemfile",
        "Justfile",
        "Procfile",
        "LICENSE",
        "README",
        "VERSION",
    ]
    .contains(&last);
    !is_known_file && !last.contains(['*', '?', '[']) && !last.trim_start_matches('.').contains('.')
}

/// Whether two sequences, in which a star stands for any run, can be the same.
fn can_meet<T>(
    a: &[T],
    b: &[T],
    is_star: impl Fn(&T) -> bool,
    fit: impl Fn(&T, &T) -> bool,
) -> bool {
    if a.first()
        .zip(b.first())
        .is_some_and(|(a, b)| !is_star(a) && !is_star(b) && !fit(a, b))
    {
        return false;
    }
    let (width, mut reached) = (b.len() + 1, vec![false; (a.len() + 2) * (b.len() + 1) + 1]);
    reached[0] = true;
    for (i, j) in (0..=a.len()).flat_map(|i| (0..=b.len()).map(move |j| (i, j))) {
        let (at, [x, y]) = (i * width + j, [a.get(i), b.get(j)]);
        if reached[at] && (x.is_some_and(&is_star) || y.is_some_and(&is_star)) {
            reached[at + width] |= x.is_some();
            reached[at + 1] |= y.is_some();
        } else if reached[at] && x.zip(y).is_some_and(|(x, y)| fit(x, y)) {
            reached[at + width + 1] = true;
        }
    }
    reached[a.len() * width + b.len()]
}

impl Pattern {
    pub fn new(text: &str) -> Self {
        let read = |text: &String| {
            text.split('/')
                .filter(|part| !matches!(*part, "" | "."))
                .map(segment)
                .chain(is_folder(text).then_some(None))
                .collect()
        };
        // `app/[id].tsx` is also a file's own name.
        let literal = if text.contains('[') {
            alternatives(&text.replace('[', "[[]"))
        } else {
            Vec::new()
        };
        Self(
            alternatives(text)
                .iter()
                .chain(&literal)
                .map(read)
                .collect(),
        )
    }

    /// A path whose every character means itself.
    fn path(path: &str) -> Self {
        Self(vec![
            path.split('/')
                .map(|part| Some(part.chars().map(Part::Char).collect()))
                .collect(),
        ])
    }

    pub fn covers(&self, path: &str) -> bool {
        self.reaches(&Self::path(path))
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.reaches(other) || other.reaches(self)
    }

    fn reaches(&self, other: &Self) -> bool {
        let names_fit = |a: &Segment, b: &Segment| {
            let [a, b] = [a, b].map(|name| name.as_deref().unwrap_or_default());
            can_meet(a, b, |part| *part == Part::AnyText, Part::meets)
        };
        // `conf.d` looks like a file until another path goes on below it.
        let is_literal = |name: &Segment| {
            name.as_ref()
                .is_some_and(|parts| parts.iter().all(|part| matches!(part, Part::Char(_))))
        };
        let holds = |a: &[Segment], b: &[Segment]| b.starts_with(a) && a.iter().all(is_literal);
        self.0.iter().any(|a| {
            other
                .0
                .iter()
                .any(|b| can_meet(a, b, Option::is_none, names_fit) || holds(a, b))
        })
    }
}

#[test]
fn overlaps() {
    for (a, b, want) in [
        ("src/**", "src/gate/mod.rs", true),
        ("src/**", "src2/**", false),
        ("src/*.rs", "src/*.md", false),
        ("src/a*", "src/*b", true),
        ("**/*.md", "docs/**", true),
        ("**/*.md", "src/a.rs", false),
        ("./src/", "src/a.rs", true),
        ("src", "src/x/**", true),
        ("*.md", "docs/a.md", false),
        ("{a,b}/x.rs", "b/*", true),
        ("{src,lib/{a,b}}/x.rs", "lib/b/x.rs", true),
        ("a/[xy].rs", "a/x.rs", true),
        ("a/[xy].rs", "a/z.rs", false),
        ("[a-c].rs", "[!a-c].rs", false),
        ("conf.d", "conf.d/a.txt", true),
        ("Makefile", "**/*.md", false),
        ("UserProfile", "**/*.tsx", true),
        ("a/*/c.rs", "a/b/d/c.rs", false),
    ] {
        let [x, y] = [a, b].map(Pattern::new);
        assert_eq!([x.overlaps(&y), y.overlaps(&x)], [want; 2], "{a} and {b}");
    }
    assert!(
        Pattern::new("app/[id]/*.{ts,tsx}").covers("app/[id]/page.tsx")
            && !Pattern::new("out/a.md").covers("out")
    );
}
