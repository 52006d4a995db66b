//! Lists the levels of a cascade.
//!
//! First come the skill and the bases that its `$inherit` names, in the C3 order that Python uses.
//! Then comes the same for the main skill above it, and for the one above that. `default` is last.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use crate::analysis::project::{Snapshot, library};
use crate::analysis::skill::Skill;
use crate::base::diagnostic::{Diagnostic, Pos, Rule, rules};
use crate::base::{disk, text};

/// The most levels that a chain may have, `default` included.
const MAX_CHAIN: usize = 64;

type Levels = Vec<Arc<Skill>>;

pub struct Chain {
    pub levels: Levels,
    pub faults: Vec<Diagnostic>,
    /// The names that were looked up, found or not.
    pub base_names: Vec<String>,
}

pub fn of(snapshot: &Snapshot, skill: &Arc<Skill>) -> Chain {
    let mut builder = Builder {
        snapshot,
        linearized: HashMap::new(),
        visiting: Vec::new(),
        is_too_long: false,
        faults: Vec::new(),
        base_names: Vec::new(),
    };
    let mut levels = Levels::new();
    let mut next = Some(skill.clone());
    while let Some(current) = next {
        for level in builder.linearize(&current) {
            push_new(&mut levels, &level);
        }
        next = builder.main_above(&current);
    }
    if builder.is_too_long || levels.len() >= MAX_CHAIN {
        levels.truncate(MAX_CHAIN - 1);
        let name = &skill.name;
        let message = format!("the chain of `{name}` is past the limit of {MAX_CHAIN} skills");
        builder.invalid_chain(skill, message);
    }
    push_new(&mut levels, library::default());
    Chain {
        levels,
        faults: builder.faults,
        base_names: builder.base_names,
    }
}

struct Builder<'a> {
    snapshot: &'a Snapshot,
    /// The results of `linearize`, by the skill's path.
    linearized: HashMap<Arc<Path>, Levels>,
    /// The skills that `linearize` is in the middle of, the outermost first.
    visiting: Levels,
    is_too_long: bool,
    faults: Vec<Diagnostic>,
    base_names: Vec<String>,
}

impl Builder<'_> {
    /// The nearest main skill, other than this one, in its folder or above.
    fn main_above(&mut self, skill: &Skill) -> Option<Arc<Skill>> {
        if !skill.inherits_from_mains() {
            return None;
        }
        for mains in self.snapshot.mains_above(skill.folder()) {
            let is_among_them = contains(mains, skill);
            if mains.len() > 1 {
                let blamed = if is_among_them { skill } else { &mains[0] };
                self.several_mains(blamed, mains);
            }
            if is_among_them {
                continue;
            }
            let main = &mains[0];
            if let Some(cause) = &main.broken {
                let message = format!("the main skill above `{}` is broken: {cause}", skill.name);
                self.fault(&rules::UNKNOWN_BASE, skill, Pos::START, message);
            }
            return Some(main.clone());
        }
        None
    }

    /// The skill and all its bases, each before its own bases. Empty at a cycle or the limit.
    fn linearize(&mut self, skill: &Arc<Skill>) -> Levels {
        if let Some(levels) = self.linearized.get(&skill.path) {
            return levels.clone();
        }
        if let Some(start) = self.visiting.iter().position(|s| s.path == skill.path) {
            let message = format!(
                "`$inherit` goes round in a cycle: {} → `{}`; remove one of these links",
                quoted_names(&self.visiting[start..], " → "),
                skill.name
            );
            self.invalid_chain(skill, message);
            return Levels::new();
        }
        if self.linearized.len() + self.visiting.len() >= MAX_CHAIN {
            self.is_too_long = true;
            return Levels::new();
        }

        self.visiting.push(skill.clone());
        let mut lists = Vec::new();
        let mut direct_bases = Levels::new();
        for base in self.bases(skill) {
            let list = self.linearize(&base);
            direct_bases.extend(list.first().cloned());
            lists.push(list);
        }
        self.visiting.pop();

        lists.push(direct_bases);
        let levels = self.merge(skill, lists);
        self.linearized.insert(skill.path.clone(), levels.clone());
        levels
    }

    /// The skills that its `$inherit` names, in order.
    fn bases(&mut self, skill: &Skill) -> Levels {
        let mut bases = Levels::new();
        let items = match skill.field("$inherit") {
            Some(field) if !field.value.is_boolean() => field.node.items(),
            _ => &[],
        };
        for item in items {
            let Some(name) = item.text() else {
                let message = "`$inherit` takes a name, a list of names, or false";
                self.fault(&rules::INVALID_ANNOTATION, skill, item.at, message.into());
                continue;
            };
            self.base_names.push(name.to_owned());
            match find_base(self.snapshot, name) {
                // It comes last in any case.
                Ok(base) if base.path == library::default().path => {}
                Ok(base) => push_new(&mut bases, base),
                Err(why) => {
                    let message = format!("`{}` inherits from `{name}`, {why}", skill.name);
                    self.fault(&rules::UNKNOWN_BASE, skill, item.at, message);
                }
            }
        }
        bases
    }

    /// C3's merge: again and again, take the first head of a list that is in no list's tail. If
    /// there is none, report it once, and take the first head all the same.
    fn merge(&mut self, skill: &Arc<Skill>, mut lists: Vec<Levels>) -> Levels {
        let mut merged = vec![skill.clone()];
        let mut has_reported = false;
        loop {
            lists.retain(|list| !list.is_empty());
            if lists.is_empty() {
                return merged;
            }
            let mut heads = Levels::new();
            for list in &lists {
                push_new(&mut heads, &list[0]);
            }
            let is_in_a_tail = |head: &Skill| lists.iter().any(|list| contains(&list[1..], head));
            let free = heads.iter().find(|head| !is_in_a_tail(head));
            if free.is_none() && !has_reported {
                has_reported = true;
                let message = format!(
                    "the bases of `{}` disagree on the order of {}; list a skill before its own \
                     bases",
                    skill.name,
                    quoted_names(&heads, " and ")
                );
                self.invalid_chain(skill, message);
            }
            let next = free.unwrap_or(&heads[0]);
            for list in &mut lists {
                list.retain(|level| level.path != next.path);
            }
            merged.push(next.clone());
        }
    }

    fn several_mains(&mut self, blamed: &Skill, mains: &[Arc<Skill>]) {
        let named: Vec<_> = mains
            .iter()
            .map(|main| format!("`{}` ({})", main.name, disk::slashed(&main.path)))
            .collect();
        let message = format!(
            "one folder has several main skills: {}; keep `role: main` in one",
            named.join(" and ")
        );
        let at = place_of_field(blamed, "role");
        self.fault(&rules::TWO_MAINS, blamed, at, message);
    }

    fn invalid_chain(&mut self, skill: &Skill, message: String) {
        let at = place_of_field(skill, "$inherit");
        self.fault(&rules::INVALID_CHAIN, skill, at, message);
    }

    fn fault(&mut self, rule: &'static Rule, skill: &Skill, at: Pos, message: String) {
        let fault = Diagnostic::new(rule, &skill.path, at, message);
        self.faults.push(fault);
    }
}

/// The error continues the sentence "`a` inherits from `b`, …".
fn find_base<'a>(snapshot: &'a Snapshot, name: &str) -> Result<&'a Arc<Skill>, String> {
    let Some(base) = snapshot.named(name) else {
        let hint = text::did_you_mean(name, snapshot.names());
        return Err(format!("and no skill has that name{hint}"));
    };
    match &base.broken {
        Some(cause) => Err(format!("which is broken: {cause}")),
        None => Ok(base),
    }
}

fn contains(levels: &[Arc<Skill>], skill: &Skill) -> bool {
    // Comparing as bytes is much faster than comparing as paths.
    let path = skill.path.as_os_str();
    levels.iter().any(|level| level.path.as_os_str() == path)
}

fn push_new(levels: &mut Levels, skill: &Arc<Skill>) {
    if !contains(levels, skill) {
        levels.push(skill.clone());
    }
}

fn place_of_field(skill: &Skill, key: &str) -> Pos {
    skill.field(key).map_or(Pos::START, |field| field.at)
}

fn quoted_names(skills: &[Arc<Skill>], separator: &str) -> String {
    let names: Vec<_> = skills.iter().map(|s| format!("`{}`", s.name)).collect();
    names.join(separator)
}
