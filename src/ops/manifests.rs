//! Make or update the manifests by which Claude Code installs a repository's skills.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use jsonc_parser::cst::{CstInputValue, CstObject};

use crate::analysis::agents::is_in_project_folder;
use crate::analysis::project::Snapshot;
use crate::analysis::project::names::Placement;
use crate::analysis::project::plugins::{CLAUDE_MANIFEST, MARKETPLACE, Manifest, Plugin};
use crate::analysis::skill::{Scope, Skill};
use crate::base::disk::{self, slashed};
use crate::base::failure::{Kind, Result};
use crate::base::stage::Proposal;
use crate::base::text::{excerpt, slug};
use crate::supply::json_file::{self, set, text_at, text_of};

const MAX_DESCRIPTION_CHARS: usize = 200;

/// What is given replaces what the manifests have.
#[derive(Default)]
pub struct Request {
    /// Of a new plugin and a new marketplace. Otherwise the folder's.
    pub name: Option<String>,
    pub owner: Option<String>,
    pub version: Option<String>,
}

pub fn propose(snapshot: &Snapshot, request: &Request) -> Result<Proposal> {
    let root = snapshot.root();
    let name = slug(request.name.as_deref().unwrap_or(&disk::file_name(root)));
    let mut proposal = Proposal {
        title: "manifests".into(),
        ..Proposal::default()
    };
    let mut loose = unpublished_skills(snapshot);
    let plugins: Vec<_> = snapshot
        .plugins()
        .all()
        .filter(|it| it.manifest.ends_with(CLAUDE_MANIFEST))
        .collect();
    if loose.is_empty() && snapshot.plugins().all().next().is_none() {
        return Err(Kind::NotFound.because("there is no SKILL.md folder here to publish"));
    }
    let writer = Writer {
        root,
        request,
        name: &name,
        description: description_of(&loose, &name),
    };

    for plugin in &plugins {
        let is_nearest = |skill: &&Arc<Skill>| {
            let around = plugins
                .iter()
                .filter(|it| skill.path.starts_with(&it.folder));
            around.max_by_key(|it| it.folder.as_os_str().len()) == Some(plugin)
        };
        let own: Vec<_> = loose.extract_if(.., |skill| is_nearest(skill)).collect();
        proposal
            .changes
            .extend(json_file::edit(root, &plugin.manifest, |top| {
                writer.update_plugin(top, &plugin.folder, &own)
            })?);
    }
    // A marketplace may share the repository's skills out among plugins that have no manifest.
    let is_shared_out = snapshot
        .plugins()
        .all()
        .any(|it| it.folder == Path::new(""));
    let mut listed: Vec<Plugin> = plugins.iter().map(|it| Plugin::clone(it)).collect();
    if !loose.is_empty() && !is_shared_out {
        if snapshot.plugins().all().any(|it| it.name == name) {
            return Err(Kind::Usage.because(format!("a plugin here is named `{name}` already; give --name for the skills that are in none")));
        }
        let file: Arc<Path> = Path::new(CLAUDE_MANIFEST).into();
        proposal.changes.extend(json_file::edit(root, &file, |top| {
            writer.new_plugin(top, &loose)
        })?);
        listed.push(Plugin::new(Manifest::named(&name), &file, Path::new("")));
        loose.clear();
    }
    proposal
        .changes
        .extend(json_file::edit(root, Path::new(MARKETPLACE), |top| {
            writer.update_marketplace(top, &listed, &loose)
        })?);
    if proposal.changes.is_empty() {
        proposal.notes.push("The manifests are up to date.".into());
    }
    Ok(proposal)
}

/// The author's own skills that no plugin brings along.
fn unpublished_skills(snapshot: &Snapshot) -> Vec<&Arc<Skill>> {
    // Beside plugins, a skill in an agent's folder is for those who work on the repository.
    let has_plugins = snapshot.plugins().all().next().is_some();
    let is_unpublished = |skill: &&Arc<Skill>| {
        skill.scope == Scope::Project
            && skill.path.ends_with("SKILL.md")
            && Placement::of(skill) != Placement::TestFixture
            && !snapshot.is_installed_copy(skill)
            && !(has_plugins && is_in_project_folder(&skill.path))
            && snapshot.shadowed_by(skill).is_none()
            && !snapshot
                .plugins()
                .all()
                .any(|plugin| plugin.loads(skill.folder()))
    };
    snapshot.skills().filter(is_unpublished).collect()
}

fn description_of(skills: &[&Arc<Skill>], name: &str) -> String {
    let names: Vec<_> = skills.iter().map(|skill| &*skill.name).collect();
    match skills {
        [] => format!("The plugins of {name}"),
        [only] => excerpt(&only.description, MAX_DESCRIPTION_CHARS),
        _ => excerpt(
            &format!("Skills: {}", names.join(", ")),
            MAX_DESCRIPTION_CHARS,
        ),
    }
}

struct Writer<'a> {
    root: &'a Path,
    request: &'a Request,
    name: &'a str,
    description: String,
}

impl Writer<'_> {
    fn owner(&self) -> CstInputValue {
        object([(
            "name",
            self.request.owner.as_deref().unwrap_or(self.name).into(),
        )])
    }

    fn new_plugin(&self, top: &CstObject, skills: &[&Arc<Skill>]) -> Option<()> {
        set(top, "name", self.name);
        set(top, "description", &*self.description);
        set(top, "version", "0.1.0");
        set(top, "author", self.owner());
        self.update_plugin(top, Path::new(""), skills)
    }

    fn update_plugin(&self, top: &CstObject, folder: &Path, skills: &[&Arc<Skill>]) -> Option<()> {
        if let Some(version) = &self.request.version {
            set(top, "version", &**version);
        }
        self.drop_dead_paths(top, folder);
        for skill in skills {
            let path = disk::relative(folder, skill.folder());
            // Claude Code looks there by itself.
            if disk::parent(&path) == Path::new("skills") {
                continue;
            }
            if let Some(only) = text_at(top, "skills") {
                set(top, "skills", CstInputValue::Array(vec![only.into()]));
            }
            top.array_value_or_create("skills")?
                .append(dotted(&path).into());
        }
        Some(())
    }

    fn drop_dead_paths(&self, plugin: &CstObject, folder: &Path) {
        for entry in plugin
            .array_value("skills")
            .map(|it| it.elements())
            .unwrap_or_default()
        {
            if text_of(&entry).is_some_and(|path| !self.root.join(folder).join(path).exists()) {
                entry.remove();
            }
        }
    }

    /// Each of the `loose` skills becomes a plugin of its own.
    fn update_marketplace(
        &self,
        top: &CstObject,
        plugins: &[Plugin],
        loose: &[&Arc<Skill>],
    ) -> Option<()> {
        if top.get("name").is_none() {
            set(top, "name", self.name);
            set(top, "description", &*self.description);
        }
        if top.get("owner").is_none() {
            set(top, "owner", self.owner());
        } else if let Some(owner) = &self.request.owner {
            set(&top.object_value("owner")?, "name", &**owner);
        }
        let list = top.array_value_or_create("plugins")?;
        let mut names = Vec::new();
        let mut folders = Vec::new();
        for entry in list.elements() {
            let plugin = entry.as_object()?;
            if let Some(source) = text_at(&plugin, "source").filter(|it| it.starts_with("./")) {
                let folder = disk::normalize(&PathBuf::from(source));
                if !self.root.join(&folder).exists() {
                    entry.remove();
                    continue;
                }
                self.drop_dead_paths(&plugin, &folder);
                folders.push(folder);
            }
            if let Some(version) = self
                .request
                .version
                .as_deref()
                .filter(|_version| plugin.get("version").is_some())
            {
                set(&plugin, "version", version);
            }
            names.extend(text_at(&plugin, "name"));
        }
        for plugin in plugins
            .iter()
            .filter(|it| !names.contains(&it.name) && !folders.contains(&it.folder))
        {
            list.append(object([
                ("name", plugin.name.clone().into()),
                ("source", dotted(&plugin.folder).into()),
            ]));
        }
        for skill in loose {
            let name = if names.contains(&skill.name) {
                format!("{}-skill", skill.name)
            } else {
                skill.name.clone()
            };
            list.append(object([
                ("name", slug(&name).into()),
                (
                    "description",
                    excerpt(&skill.description, MAX_DESCRIPTION_CHARS).into(),
                ),
                ("source", "./".into()),
                ("strict", false.into()),
                (
                    "skills",
                    CstInputValue::Array(vec![dotted(skill.folder()).into()]),
                ),
            ]));
        }
        Some(())
    }
}

fn dotted(path: &Path) -> String {
    format!("./{}", slashed(path))
}

fn object<const N: usize>(fields: [(&str, CstInputValue); N]) -> CstInputValue {
    CstInputValue::Object(fields.map(|(key, value)| (key.to_owned(), value)).into())
}
