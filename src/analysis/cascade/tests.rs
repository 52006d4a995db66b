use serde_json::json;

use super::Cascade;
use crate::analysis::project::Snapshot;
use crate::base::testing::{runs, skill};

/// Each skill is `(folder/name, metadata)`. Gives the cascade of the last.
fn resolve<P: AsRef<str>, M: AsRef<str>>(skills: &[(P, M)]) -> Cascade {
    let name = |path: &str| path.rsplit('/').next().unwrap().to_owned();
    let files: Vec<_> = skills
        .iter()
        .map(|(path, metadata)| {
            (
                format!("{}.skill.md", path.as_ref()),
                skill(&name(path.as_ref()), metadata.as_ref()),
            )
        })
        .collect();
    let snapshot = Snapshot::of(&files);
    Cascade::resolve(&snapshot, snapshot.find(&files.last().unwrap().0).unwrap())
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
        assert_eq!(
            (chain(&cascade).join(" ").as_str(), &cascade.faults),
            (want, &vec![])
        );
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

#[test]
fn a_chain_has_at_most_64_levels() {
    let ladder = |length: usize| {
        (0..length)
            .map(|n| {
                (
                    format!("s{n}"),
                    if n == 0 {
                        String::new()
                    } else {
                        format!("$inherit: s{}", n - 1)
                    },
                )
            })
            .collect::<Vec<_>>()
    };
    assert_eq!(resolve(&ladder(63)).faults, []);
    assert!(
        resolve(&ladder(64)).faults[0]
            .message
            .contains("limit of 64")
    );
    assert!(
        resolve(&ladder(500)).faults[0]
            .message
            .contains("limit of 64")
    );
}

#[test]
fn provenance() {
    let cascade = resolve(&[
        ("m", "role: middleware"),
        (
            "top",
            "role: main, $public: [role], $merge: {l: append}, $private: [p], l: [1], v: 1, p: 1, r: 1, m: true",
        ),
        ("base", "v: 2, $remove: [r]"),
        ("x", "$inherit: base, v: 3, l: 2, m: false"),
    ]);
    let written = |list: &[super::Written]| {
        list.iter()
            .map(|one| json!([one.origin.level, one.value]))
            .collect::<Vec<_>>()
    };
    assert_eq!(cascade.values["v"].origin.place(), "x.skill.md:4");
    assert_eq!(
        written(&cascade.values["v"].replaced),
        [json!(["base", 2]), json!(["top", 1])]
    );
    assert_eq!(
        written(&cascade.values["l"].merged),
        [json!(["x", 2]), json!(["top", [1]])]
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
    assert_eq!(
        cascade
            .middleware
            .iter()
            .map(|step| step.after_body)
            .collect::<Vec<_>>(),
        [false, false, true]
    );
    assert_eq!(
        cascade.middleware[0].skill.scope,
        crate::analysis::skill::Scope::Library
    );
}

#[test]
fn random_hierarchies_keep_their_laws() {
    let mut random = fastrand::Rng::with_seed(4);
    let mut resolved = 0;
    for _ in 0..runs(400) {
        let bases: Vec<Vec<usize>> = (0..6)
            .map(|n| (0..n).rev().filter(|_| random.usize(..3) == 0).collect())
            .collect();
        let sets: Vec<bool> = (0..6).map(|_| random.bool()).collect();
        let skills: Vec<_> = (0..6)
            .map(|n| {
                let names: Vec<_> = bases[n].iter().map(|base| format!("s{base}")).collect();
                (
                    format!("s{n}"),
                    format!(
                        "$inherit: [{}], $merge: {{seen: append}}, seen: [s{n}]{}",
                        names.join(", "),
                        if sets[n] {
                            format!(", v: {n}")
                        } else {
                            String::new()
                        }
                    ),
                )
            })
            .collect();
        let cascade = resolve(&skills);
        let levels: Vec<usize> = chain(&cascade)
            .iter()
            .filter_map(|name| name.strip_prefix('s')?.parse().ok())
            .collect();
        assert_eq!(
            (levels[0], *chain(&cascade).last().unwrap()),
            (5, "default")
        );
        assert!(
            (0..6).all(|n| levels.iter().filter(|level| **level == n).count() <= 1),
            "{skills:?}"
        );
        if !cascade.faults.is_empty() {
            continue;
        }
        resolved += 1;
        // Each skill stands before its bases, and they keep the order in which it lists them.
        for &level in &levels {
            let places: Vec<_> = [level]
                .iter()
                .chain(&bases[level])
                .map(|n| levels.iter().position(|other| other == n).unwrap())
                .collect();
            assert!(places.is_sorted(), "{skills:?}");
        }
        assert_eq!(
            cascade.get("v").cloned(),
            levels.iter().find(|&&n| sets[n]).map(|n| json!(n))
        );
        assert_eq!(
            cascade.get("seen"),
            Some(&levels.iter().rev().map(|n| format!("s{n}")).collect())
        );
        assert!(cascade.values.keys().all(|key| !key.starts_with('$')));
    }
    assert!(resolved > 200);
}

#[test]
fn random_order_rules_hold_or_are_refused() {
    let mut random = fastrand::Rng::with_seed(5);
    let (mut held, mut refused) = (0, 0);
    for _ in 0..runs(300) {
        let rules: Vec<_> = (0..4)
            .map(|key| (key, random.usize(..8)))
            .filter(|(key, other)| key != other && *other < 4)
            .collect();
        let written: Vec<_> = rules
            .iter()
            .map(|(key, other)| format!("m{key}: {{before: [m{other}]}}"))
            .collect();
        let mut skills: Vec<_> = (0..4)
            .map(|n| (format!("m{n}"), "role: middleware".to_owned()))
            .collect();
        skills.push((
            "x".into(),
            format!(
                "m0: true, m1: true, m2: true, m3: true, $order: {{{}}}",
                written.join(", ")
            ),
        ));
        let cascade = resolve(&skills);
        let next = |key: &usize| rules.iter().find(|rule| rule.0 == *key).map(|rule| rule.1);
        let has_cycle = (0..4).any(|key| std::iter::successors(Some(key), next).nth(4).is_some());
        assert_eq!(
            (!cascade.faults.is_empty(), cascade.middleware.len()),
            (has_cycle, 6),
            "{written:?}"
        );
        let place = |n: usize| {
            order(&cascade)
                .iter()
                .position(|name| *name == format!("m{n}"))
        };
        assert!(
            has_cycle || rules.iter().all(|&(key, other)| place(key) < place(other)),
            "{written:?}"
        );
        *(if has_cycle { &mut refused } else { &mut held }) += 1;
    }
    assert!(held > 50 && refused > 20);
}
