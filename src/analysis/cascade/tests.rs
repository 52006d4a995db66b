//! Chains, merges and middleware order, by example and on random hierarchies.

use std::iter::successors;

use serde_json::{Value, json};

use super::{Cascade, LevelValue};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Scope;
use crate::base::testing::{runs, skill};

/// Each skill is `(folder/name, metadata)`. Gives the cascade of the last.
fn resolve<P: AsRef<str>, M: AsRef<str>>(skills: &[(P, M)]) -> Cascade {
    let mut files = Vec::new();
    for (path, metadata) in skills {
        let path = path.as_ref();
        let name = path.rsplit('/').next().unwrap();
        files.push((format!("{path}.skill.md"), skill(name, metadata.as_ref())));
    }
    let snapshot = Snapshot::of(&files);
    let (last_path, _) = files.last().unwrap();
    Cascade::resolve(&snapshot, snapshot.find(last_path).unwrap())
}

fn chain(cascade: &Cascade) -> Vec<&str> {
    cascade
        .chain
        .iter()
        .map(|level| level.name.as_str())
        .collect()
}

fn order(cascade: &Cascade) -> Vec<&str> {
    cascade
        .middleware
        .iter()
        .map(|step| step.skill.name.as_str())
        .collect()
}

type Skills<'a> = &'a [(&'a str, &'a str)];

#[test]
fn chains() {
    let cases: [(Skills, &str); 6] = [
        (
            &[("top", "role: main"), ("x", "$inherit: false")],
            "x default",
        ),
        (
            &[
                ("a/m", "role: main"),
                ("a/base", ""),
                ("x", "$inherit: base"),
            ],
            "x base default",
        ),
        (
            &[
                ("top", "role: main, $inherit: base"),
                ("base", ""),
                ("x", "$inherit: [base, base, default]"),
            ],
            "x base top default",
        ),
        (
            &[("top", "role: main"), ("x", "$inherit: top")],
            "x top default",
        ),
        (
            &[
                ("top", "role: main"),
                ("a/m", "role: main, $inherit: false"),
                ("a/b/x", ""),
            ],
            "x m default",
        ),
        (
            &[("top", "role: main"), ("a/m", "role: main")],
            "m top default",
        ),
    ];
    for (skills, want) in cases {
        let cascade = resolve(skills);
        assert_eq!(chain(&cascade).join(" "), want);
        assert_eq!(cascade.faults, []);
    }
}

#[test]
fn faults_name_their_cause() {
    let cases: [(Skills, &str); _] = [
        (
            &[("top", "role: main, a: 'open"), ("x", "")],
            "the main skill above `x` is broken",
        ),
        (
            &[("one", "role: main"), ("two", "role: main"), ("x", "")],
            "`one` (one.skill.md) and `two`",
        ),
        (
            &[("writer", ""), ("x", "$inherit: writre")],
            "did you mean `writer`?",
        ),
        (&[("x", "$inherit: x")], "`x` → `x`"),
        (
            &[("b", "a: 'open"), ("x", "$inherit: b")],
            "which is broken",
        ),
        (
            &[("a", ""), ("b", "$inherit: a"), ("x", "$inherit: [a, b]")],
            "order of `a` and `b`",
        ),
        (&[("x", "$private: [k], $public: [k]")], "`k` is in both"),
        (
            &[("x", "$merge: {k: union}")],
            "`union` is no merge strategy",
        ),
        (
            &[("x", "$order: {k: {after: [$run]}}")],
            "`$run` is no marker",
        ),
        (
            &[
                ("m", "role: middleware"),
                ("x", "m: true, $order: {m: {after: [validate-args]}}"),
            ],
            "name a marker in the rule for `m`",
        ),
        (
            &[
                ("m", "role: middleware"),
                ("x", "m: true, $order: {m: {after: [m]}}"),
            ],
            "m → m",
        ),
    ];
    for (skills, want) in cases {
        let faults = resolve(skills).faults;
        assert!(
            faults.iter().any(|fault| fault.message.contains(want)),
            "{want}: {faults:?}"
        );
    }
}

/// Skills of which each inherits from the one before.
fn ladder(length: usize) -> Vec<(String, String)> {
    let mut skills = vec![("s0".to_owned(), String::new())];
    for n in 1..length {
        skills.push((format!("s{n}"), format!("$inherit: s{}", n - 1)));
    }
    skills
}

#[test]
fn a_chain_has_at_most_64_levels() {
    assert_eq!(resolve(&ladder(63)).faults, []);
    for length in [64, 500] {
        let faults = resolve(&ladder(length)).faults;
        assert!(faults[0].message.contains("limit of 64"));
    }
}

fn levels_and_values(list: &[LevelValue]) -> Vec<(&str, Value)> {
    list.iter()
        .map(|one| (one.origin.level.as_str(), one.value.clone()))
        .collect()
}

#[test]
fn provenance() {
    let top = "role: main, $public: [role], $merge: {l: append}, $private: [p], \
               l: [1], v: 1, p: 1, r: 1, m: true";
    let cascade = resolve(&[
        ("m", "role: middleware"),
        ("top", top),
        ("base", "v: 2, $remove: [r]"),
        ("x", "$inherit: base, v: 3, l: 2, m: false"),
    ]);
    let overridden = &cascade.values["v"];
    assert_eq!(overridden.origin.place(), "x.skill.md:4");
    assert_eq!(
        levels_and_values(&overridden.replaced),
        [("base", json!(2)), ("top", json!(1))]
    );
    let appended = &cascade.values["l"];
    assert_eq!(
        levels_and_values(&appended.merged),
        [("x", json!(2)), ("top", json!([1]))]
    );
    let reasons: Vec<_> = cascade
        .missing
        .iter()
        .chain(&cascade.inactive)
        .map(|e| format!("{}: {}", e.key, e.reason))
        .collect();
    assert_eq!(
        reasons,
        [
            "role: private to top",
            "p: private to top",
            "r: removed by base",
            "m: x switches it off"
        ]
    );
}

#[test]
fn middleware_may_stand_after_the_body_and_built_in_checks_cannot_be_replaced() {
    let cascade = resolve(&[
        ("late", "role: middleware"),
        ("validate-args", "role: middleware"),
        ("x", "late: true, $order: {late: {after: [$execute]}}"),
    ]);
    assert_eq!(
        order(&cascade),
        ["validate-args", "validate-returns", "late"]
    );
    let after_body: Vec<_> = cascade.middleware.iter().map(|s| s.after_body).collect();
    assert_eq!(after_body, [false, false, true]);
    assert_eq!(cascade.middleware[0].skill.scope, Scope::Library);
}

/// Skills `s0` to `s5`, of which each inherits from some earlier ones.
#[derive(Debug)]
struct Hierarchy {
    bases: Vec<Vec<usize>>,
    /// Whether each one sets the key `v` to its own number.
    sets_v: Vec<bool>,
}

impl Hierarchy {
    const SIZE: usize = 6;

    fn random(random: &mut fastrand::Rng) -> Self {
        let mut bases = Vec::new();
        for n in 0..Self::SIZE {
            let mut earlier: Vec<_> = (0..n).rev().collect();
            earlier.retain(|_| random.usize(..3) == 0);
            bases.push(earlier);
        }
        let sets_v = (0..Self::SIZE).map(|_| random.bool()).collect();
        Self { bases, sets_v }
    }

    fn resolve(&self) -> Cascade {
        let mut skills = Vec::new();
        for (n, bases) in self.bases.iter().enumerate() {
            let names: Vec<_> = bases.iter().map(|base| format!("s{base}")).collect();
            let names = names.join(", ");
            let mut metadata =
                format!("$inherit: [{names}], $merge: {{seen: append}}, seen: [s{n}]");
            if self.sets_v[n] {
                metadata += &format!(", v: {n}");
            }
            skills.push((format!("s{n}"), metadata));
        }
        resolve(&skills)
    }
}

#[test]
fn random_hierarchies_keep_their_laws() {
    let mut random = fastrand::Rng::with_seed(4);
    let mut resolved = 0;
    for _ in 0..runs(400) {
        let hierarchy = Hierarchy::random(&mut random);
        let cascade = hierarchy.resolve();
        let names = chain(&cascade);
        let levels: Vec<usize> = names
            .iter()
            .filter_map(|name| name.strip_prefix('s')?.parse().ok())
            .collect();
        assert_eq!(levels[0], Hierarchy::SIZE - 1);
        assert_eq!(names.last(), Some(&"default"));
        for (index, level) in levels.iter().enumerate() {
            assert!(!levels[..index].contains(level), "{hierarchy:?}");
        }
        if !cascade.faults.is_empty() {
            continue;
        }
        resolved += 1;

        // Each skill stands before its bases, and they keep the order in which it lists them.
        let place = |n: &usize| levels.iter().position(|level| level == n).unwrap();
        for &level in &levels {
            let mut places = vec![place(&level)];
            places.extend(hierarchy.bases[level].iter().map(place));
            assert!(places.is_sorted(), "{hierarchy:?}");
        }
        let nearest_setter = levels.iter().find(|&&n| hierarchy.sets_v[n]);
        assert_eq!(cascade.get("v").cloned(), nearest_setter.map(|n| json!(n)));
        let farthest_first: Value = levels.iter().rev().map(|n| format!("s{n}")).collect();
        assert_eq!(cascade.get("seen"), Some(&farthest_first));
        assert!(cascade.values.keys().all(|key| !key.starts_with('$')));
    }
    assert!(resolved > 200);
}

/// A skill with the middleware `m0` to `m3`. A rule `(a, b)` puts `ma` before `mb`.
fn resolve_with_rules(rules: &[(usize, usize)]) -> Cascade {
    let mut skills: Vec<_> = (0..4)
        .map(|n| (format!("m{n}"), "role: middleware".to_owned()))
        .collect();
    let written: Vec<_> = rules
        .iter()
        .map(|(first, then)| format!("m{first}: {{before: [m{then}]}}"))
        .collect();
    let written = written.join(", ");
    let metadata = format!("m0: true, m1: true, m2: true, m3: true, $order: {{{written}}}");
    skills.push(("x".into(), metadata));
    resolve(&skills)
}

#[test]
fn random_order_rules_hold_or_are_refused() {
    let mut random = fastrand::Rng::with_seed(5);
    let mut held = 0;
    let mut refused = 0;
    for _ in 0..runs(300) {
        let rules: Vec<_> = (0..4)
            .map(|first| (first, random.usize(..8)))
            .filter(|(first, then)| first != then && *then < 4)
            .collect();
        let cascade = resolve_with_rules(&rules);
        // The four, and the two that are built in.
        assert_eq!(cascade.middleware.len(), 6, "{rules:?}");

        let follow = |n: &usize| rules.iter().find(|rule| rule.0 == *n).map(|rule| rule.1);
        let has_cycle = (0..4).any(|start| successors(Some(start), follow).nth(4).is_some());
        assert_eq!(!cascade.faults.is_empty(), has_cycle, "{rules:?}");
        if has_cycle {
            refused += 1;
            continue;
        }
        held += 1;
        let names = order(&cascade);
        let place = |n: usize| names.iter().position(|name| *name == format!("m{n}"));
        for &(first, then) in &rules {
            assert!(place(first) < place(then), "{rules:?}");
        }
    }
    assert!(held > 50);
    assert!(refused > 20);
}
