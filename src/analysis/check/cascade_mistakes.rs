//! Cascade settings that resolve, and do not do what their author meant.

use crate::analysis::cascade::{Cascade, MARKERS};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::{Role, Scope, strings};
use crate::base::diagnostic::{Findings, rules};

pub fn check(snapshot: &Snapshot, cascade: &Cascade, findings: &mut Findings) {
    let skill = cascade.skill();
    let is_middleware = |name: &str| {
        snapshot
            .named(name)
            .is_some_and(|named| named.role == Some(Role::Middleware))
    };
    for field in &skill.metadata {
        let text = field.value.as_str().unwrap_or_default();
        let slip = match field.key.as_str() {
            key if ["off", "no", "false", "disabled"]
                .iter()
                .any(|word| text.eq_ignore_ascii_case(word))
                && is_middleware(key) =>
            {
                format!(
                    "“{text}” is text, so it switches the middleware `{key}` on; write false, unquoted"
                )
            }
            "inherit" | "inherits"
                if strings(&field.value)
                    .iter()
                    .any(|name| snapshot.named(name).is_some()) =>
            {
                format!("`{}` is plain data; did you mean `$inherit`?", field.key)
            }
            key @ ("$private" | "$public" | "$static" | "$dynamic" | "$remove")
                if text.contains(',') =>
            {
                format!("`{key}` takes this for one key; write [{text}]")
            }
            "$order" => {
                let rules = field
                    .node
                    .entries()
                    .iter()
                    .flat_map(|rule| rule.node.entries());
                let mut names = rules
                    .flat_map(|side| side.node.items())
                    .filter_map(|item| item.text());
                let is_bare = |name: &&str| {
                    MARKERS.iter().any(|marker| marker[1..] == **name) && !is_middleware(name)
                };
                let Some(name) = names.find(is_bare) else {
                    continue;
                };
                format!("`{name}` is no middleware, so it orders nothing; did you mean `${name}`?")
            }
            _ => continue,
        };
        findings.add(&rules::CASCADE_SLIP, field.at, slip);
    }
    if skill.role == Some(Role::Main)
        && skill.scope == Scope::Project
        && let Some(field) = skill.field("paths")
        && let Some(top) = snapshot.top_main().filter(|top| top.path != skill.path)
    {
        let message = format!(
            "only the top main skill's `paths` count, and that is `{}`",
            top.name
        );
        findings.add(&rules::BAD_PATHS, field.at, message);
    }
}
