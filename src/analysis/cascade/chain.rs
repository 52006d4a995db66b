//! The levels of a cascade: the skill, its bases in C3 order, its authority's chain, and `default`.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

use crate::analysis::project::{Snapshot, library};
use crate::analysis::skill::{Scope, Skill};
use crate::base::diagnostic::{Diagnostic, Pos, Rule, rules};
use crate::base::{disk, text};

const MAX_CHAIN: usize = 64;

type Levels = Vec<Arc<Skill>>;

pub struct Chain {
    pub levels: Levels,
    pub faults: Vec<Diagnostic>,
    pub base_names: Vec<String>,
}

pub fn of(snapshot: &Snapshot, skill: &Arc<Skill>) -> Chain {
    let mut builder = Builder {
        snapshot,
        known: HashMap::new(),
        visiting: Vec::new(),
        too_long: false,
        faults: Vec::new(),
        base_names: Vec::new(),
    };
    let mut levels = Levels::new();
    let mut next = Some(skill.clone());
    while let Some(current) = next {
        for level in builder.linearize(&current) {
            if !contains(&levels, &level) {
                levels.push(level);
            }
        }
        next = builder.authority(&current);
    }
    if builder.too_long || levels.len() >= MAX_CHAIN {
        levels.truncate(MAX_CHAIN - 1);
        builder.fault(
            &rules::INVALID_CHAIN,
            skill,
            inherit_place(skill),
            format!(
                "the chain of `{}` is past the limit of {MAX_CHAIN} skills",
                skill.name
            ),
        );
    }
    if !contains(&levels, library::default()) {
        levels.push(library::default().clone());
    }
    Chain {
        levels,
        faults: builder.faults,
        base_names: builder.base_names,
    }
}

fn contains(levels: &[Arc<Skill>], skill: &Skill) -> bool {
    levels
        .iter()
        .any(|level| level.path.as_os_str() == skill.path.as_os_str())
}

fn inherit_place(skill: &Skill) -> Pos {
    skill.field("$inherit").map_or(Pos::START, |field| field.at)
}

fn quoted(skills: &[Arc<Skill>], separator: &str) -> String {
    skills
        .iter()
        .map(|skill| format!("`{}`", skill.name))
        .collect::<Vec<_>>()
        .join(separator)
}

struct Builder<'a> {
    snapshot: &'a Snapshot,
    known: HashMap<Arc<Path>, Levels>,
    visiting: Levels,
    too_long: bool,
    faults: Vec<Diagnostic>,
    base_names: Vec<String>,
}

impl Builder<'_> {
    fn fault(&mut self, rule: &'static Rule, skill: &Skill, at: Pos, message: String) {
        self.faults
            .push(Diagnostic::new(rule, &skill.path, at, message));
    }

    fn authority(&mut self, skill: &Arc<Skill>) -> Option<Arc<Skill>> {
        if skill.scope == Scope::Library || skill.own("$inherit") == Some(&Value::Bool(false)) {
            return None;
        }
        let snapshot = self.snapshot;
        for mains in snapshot.mains_above(skill.folder()) {
            if let [first, _, ..] = mains {
                let named: Vec<_> = mains
                    .iter()
                    .map(|main| format!("`{}` ({})", main.name, disk::slashed(&main.path)))
                    .collect();
                let blamed = if contains(mains, skill) { skill } else { first };
                let at = blamed.field("role").map_or(Pos::START, |field| field.at);
                self.fault(
                    &rules::TWO_MAINS,
                    blamed,
                    at,
                    format!(
                        "one folder has several main skills: {}; keep `role: main` in one",
                        named.join(" and ")
                    ),
                );
            }
            if !contains(mains, skill) {
                if let Some(cause) = &mains[0].broken {
                    self.fault(
                        &rules::UNKNOWN_BASE,
                        skill,
                        Pos::START,
                        format!("the main skill above `{}` is broken: {cause}", skill.name),
                    );
                }
                return mains.first().cloned();
            }
        }
        None
    }

    fn bases(&mut self, skill: &Skill) -> Levels {
        let Some(field) = skill
            .field("$inherit")
            .filter(|field| !field.value.is_boolean())
        else {
            return Levels::new();
        };
        let mut bases = Levels::new();
        for item in field.node.items() {
            let Some(name) = item.text() else {
                self.fault(
                    &rules::INVALID_ANNOTATION,
                    skill,
                    item.at,
                    "`$inherit` takes a name, a list of names, or false".into(),
                );
                continue;
            };
            self.base_names.push(name.to_owned());
            match self.snapshot.named(name) {
                None => {
                    let hint = text::did_you_mean(name, self.snapshot.names());
                    self.fault(
                        &rules::UNKNOWN_BASE,
                        skill,
                        item.at,
                        format!(
                            "`{}` inherits from `{name}`, and no skill has that name{hint}",
                            skill.name
                        ),
                    );
                }
                Some(base) if let Some(cause) = &base.broken => {
                    self.fault(
                        &rules::UNKNOWN_BASE,
                        skill,
                        item.at,
                        format!(
                            "`{}` inherits from `{name}`, which is broken: {cause}",
                            skill.name
                        ),
                    );
                }
                Some(base) if base.path == library::default().path || contains(&bases, base) => {}
                Some(base) => bases.push(base.clone()),
            }
        }
        bases
    }

    fn linearize(&mut self, skill: &Arc<Skill>) -> Levels {
        if let Some(known) = self.known.get(&skill.path) {
            return known.clone();
        }
        if let Some(start) = self
            .visiting
            .iter()
            .position(|level| level.path == skill.path)
        {
            let cycle = format!(
                "{} → `{}`",
                quoted(&self.visiting[start..], " → "),
                skill.name
            );
            self.fault(
                &rules::INVALID_CHAIN,
                skill,
                inherit_place(skill),
                format!("`$inherit` goes round in a cycle: {cycle}; remove one of these links"),
            );
            return Levels::new();
        }
        if self.known.len() + self.visiting.len() >= MAX_CHAIN {
            self.too_long = true;
            return Levels::new();
        }
        self.visiting.push(skill.clone());
        let mut lists: Vec<_> = self
            .bases(skill)
            .iter()
            .map(|base| self.linearize(base))
            .filter(|list| !list.is_empty())
            .collect();
        self.visiting.pop();
        lists.push(lists.iter().map(|list| list[0].clone()).collect());
        let levels = self.merge(skill, lists);
        self.known.insert(skill.path.clone(), levels.clone());
        levels
    }

    /// C3: again and again, take the first head that is in no list's tail.
    fn merge(&mut self, skill: &Arc<Skill>, mut lists: Vec<Levels>) -> Levels {
        let (mut merged, mut reported) = (vec![skill.clone()], false);
        loop {
            lists.retain(|list| !list.is_empty());
            let mut heads = Levels::new();
            for list in &lists {
                if !contains(&heads, &list[0]) {
                    heads.push(list[0].clone());
                }
            }
            let Some(first) = heads.first() else {
                return merged;
            };
            let free = heads
                .iter()
                .find(|head| !lists.iter().any(|list| contains(&list[1..], head)));
            if free.is_none() && !std::mem::replace(&mut reported, true) {
                let message = format!(
                    "the bases of `{}` disagree on the order of {}; list a skill before its own bases",
                    skill.name,
                    quoted(&heads, " and ")
                );
                self.fault(&rules::INVALID_CHAIN, skill, inherit_place(skill), message);
            }
            let next = free.unwrap_or(first);
            lists
                .iter_mut()
                .for_each(|list| list.retain(|level| level.path != next.path));
            merged.push(next.clone());
        }
    }
}
