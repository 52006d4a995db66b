//! A marketplace, and the entries that list its plugins.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use jsonc_parser::ast::{Object, Value};
use jsonc_parser::common::Ranged;

use super::fields::{Shape, name_fault};
use super::{Checker, Source, field, text};
use crate::analysis::project::plugins::{CLAUDE_MANIFEST, source_folder};
use crate::base::diagnostic::{Severity, rules};
use crate::base::text::excerpt;

/// An entry with `"strict": false` is the whole manifest if it has any of these.
const COMPONENT_KEYS: [&str; 4] = ["skills", "commands", "agents", "hooks"];

impl Checker<'_> {
    pub(super) fn check_marketplace(&mut self, top: &Object, folder: &Path) {
        match field(top, "name") {
            None => self.refuse_marketplace(top, "there is no `name`"),
            Some(name) => {
                if let Some(fault) = name_fault(name) {
                    self.refuse_marketplace(name, fault);
                }
            }
        }
        match field(top, "owner") {
            None => self.refuse_marketplace(top, "there is no `owner`"),
            Some(owner) if !Shape::Person.fits(owner) => {
                let fault = format!("`owner` is not {}", Shape::Person.in_words());
                self.refuse_marketplace(owner, &fault);
            }
            Some(_) => {}
        }
        let Some(entries) = field(top, "plugins").and_then(Value::as_array) else {
            return self.refuse_marketplace(top, "there is no list of `plugins`");
        };

        let metadata = field(top, "metadata").and_then(Value::as_object);
        let plugin_root = metadata.and_then(|it| text(field(it, "pluginRoot")?));
        let mut names = HashSet::new();
        for value in &entries.elements {
            let Some(entry) = value.as_object() else {
                self.refuse(value, "an entry of `plugins` must be an object");
                continue;
            };
            if let Some(name) = field(entry, "name").and_then(Value::as_string_lit)
                && !names.insert(&name.value)
            {
                let message =
                    "an earlier entry has this name, so Claude Code never installs this one";
                self.refuse(name, message);
            }
            let plugin_folder = self.check_source(entry, folder, plugin_root);
            self.check_fields(entry, Source::MarketplaceEntry);
            self.check_paths(entry, plugin_folder.as_deref(), Source::MarketplaceEntry);
            self.check_strict(entry, plugin_folder.as_deref());
        }
    }

    fn refuse_marketplace(&mut self, node: &impl Ranged, fault: &str) {
        self.refuse(
            node,
            &format!("{fault}, so Claude Code does not add the marketplace"),
        );
    }

    /// Gives the plugin's folder, if its files are in the project.
    fn check_source(
        &mut self,
        entry: &Object,
        top: &Path,
        plugin_root: Option<&str>,
    ) -> Option<PathBuf> {
        let Some(source) = field(entry, "source") else {
            self.refuse_plugin(entry, "there is no `source`");
            return None;
        };
        let Some(written) = text(source) else {
            if source.as_object().is_none() {
                self.refuse_plugin(source, "`source` is neither a path nor an object");
            }
            return None;
        };
        let shown = excerpt(written, 120);
        let folder = match source_folder(written, top, plugin_root) {
            Ok(folder) => folder,
            Err(fault) => {
                self.refuse_plugin(source, &format!("the source {shown} {fault}"));
                return None;
            }
        };
        if !self.exists(&folder) {
            let message = format!(
                "the source {shown} does not exist, so Claude Code does not install the plugin"
            );
            self.add(&rules::MANIFEST_PATH, source, message).severity = Severity::Error;
        }
        // An empty folder may be a submodule that is not checked out.
        if self.snapshot.has(&folder) {
            Some(folder)
        } else {
            None
        }
    }

    fn check_strict(&mut self, entry: &Object, plugin_folder: Option<&Path>) {
        let Some(strict) = field(entry, "strict") else {
            return;
        };
        let Some(switch) = strict.as_boolean_lit() else {
            return self.refuse_plugin(strict, "`strict` is not true or false");
        };
        let has_manifest = plugin_folder.is_some_and(|it| self.exists(&it.join(CLAUDE_MANIFEST)));
        if !switch.value
            && has_manifest
            && let Some(key) = COMPONENT_KEYS
                .iter()
                .find(|key| field(entry, key).is_some())
        {
            let message = format!(
                "the plugin has its own plugin.json, so Claude Code does not load it while this \
                 entry has both `\"strict\": false` and `{key}`"
            );
            self.refuse(strict, &message);
        }
    }
}
