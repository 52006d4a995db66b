//! The paths by which a manifest names a plugin's skills and its other parts.

use std::path::Path;

use jsonc_parser::ast::{Object, Value};

use super::{Checker, Source, field, text};
use crate::analysis::project::is_within;
use crate::base::diagnostic::rules;
use crate::base::disk;
use crate::base::text::excerpt;

const MAX_SHOWN: usize = 120;

/// A key whose value is a path, or a list of them.
struct Component {
    key: &'static str,
    /// What each path must end with.
    suffix: &'static str,
    /// An object may stand in place of a path.
    may_be_inline: bool,
}

impl Component {
    const fn paths(key: &'static str, suffix: &'static str) -> Self {
        Self {
            key,
            suffix,
            may_be_inline: false,
        }
    }

    const fn paths_or_inline(key: &'static str, suffix: &'static str) -> Self {
        Self {
            key,
            suffix,
            may_be_inline: true,
        }
    }

    /// Why Claude Code refuses the way that the path is written.
    fn spelling_fault(&self, path: &str) -> Option<String> {
        let shown = excerpt(path, MAX_SHOWN);
        if !path.starts_with("./") && (self.key != "skills" || path != ".") {
            return Some(format!(
                "the path {shown} in `{}` does not start with `./`",
                self.key
            ));
        }
        if !path.ends_with(self.suffix) {
            return Some(format!(
                "`{}` takes {} files, and {shown} is none",
                self.key, self.suffix
            ));
        }
        None
    }
}

const COMPONENTS: [Component; 7] = [
    Component::paths("skills", ""),
    Component::paths("agents", ".md"),
    Component::paths("outputStyles", ""),
    Component::paths_or_inline("commands", ""),
    Component::paths_or_inline("hooks", ".json"),
    Component::paths_or_inline("mcpServers", ""),
    Component::paths_or_inline("lspServers", ".json"),
];

impl Checker<'_> {
    /// `folder` is the plugin's, unless that is in another repository.
    pub(super) fn check_paths(&mut self, plugin: &Object, folder: Option<&Path>, source: Source) {
        for component in &COMPONENTS {
            let items = match field(plugin, component.key) {
                None => continue,
                Some(Value::Array(list)) => &list.elements[..],
                Some(one) => std::slice::from_ref(one),
            };
            for item in items {
                self.check_item(component, item, folder, source);
            }
        }
    }

    fn check_item(
        &mut self,
        component: &Component,
        item: &Value,
        folder: Option<&Path>,
        source: Source,
    ) {
        let key = component.key;
        let is_for_claude = source != Source::CodexManifest;
        let Some(path) = text(item) else {
            let is_inline = component.may_be_inline && item.as_object().is_some();
            if is_for_claude && !is_inline {
                self.refuse_plugin(item, &format!("`{key}` is not a path or a list of paths"));
            }
            return;
        };
        // An MCP server may be a bundle that is downloaded.
        if key == "mcpServers" && path.contains("://") {
            return;
        }
        if is_for_claude && let Some(fault) = component.spelling_fault(path) {
            self.refuse_plugin(item, &fault);
        } else if key == "hooks" && source == Source::MarketplaceEntry {
            let message = "Claude Code loads no hooks from a path in a marketplace; name the file \
                           in the plugin's own manifest";
            self.warn(item, message.into());
        } else if let Some(fault) = folder.and_then(|folder| self.why_dead(key, folder, path)) {
            let mut message = format!("{} in `{key}` {fault}", excerpt(path, MAX_SHOWN));
            if is_for_claude {
                message += ", so Claude Code loads the plugin without it";
            }
            self.add(&rules::MANIFEST_PATH, item, message);
        }
    }

    fn why_dead(&self, key: &str, folder: &Path, written: &str) -> Option<&'static str> {
        let path = disk::normalize(&folder.join(written));
        if !is_within(&path, folder) {
            return Some("leads out of the plugin's folder");
        }
        if written.contains('\\') {
            return Some("has a backslash");
        }
        if !self.exists(&path) {
            return Some("does not exist");
        }
        let is_file = self
            .snapshot
            .files_within(&path)
            .next()
            .is_some_and(|it| **it == path);
        if key == "skills" && is_file {
            return Some("is a file and not a folder");
        }
        None
    }
}
