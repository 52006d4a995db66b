//! What `import` can reach: relative files inside given folders.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use rquickjs::loader::{ImportAttributes, Loader, Resolver};
use rquickjs::module::Declared;
use rquickjs::{Ctx, Exception, Module};

use crate::base::disk::RealPath;
use crate::base::sync::lock;
use crate::base::{disk, encoding, failure};

const MAX_MODULE: u64 = 4 << 20;

/// Finds and reads modules. They are named by their path in the project, so that stack traces read
/// well.
#[derive(Clone)]
pub struct Modules {
    root: PathBuf,
    allowed_folders: Vec<PathBuf>,
    /// The texts that the host supplied, by name.
    supplied: HashMap<String, Arc<str>>,
    /// Clones share it.
    files_read: Arc<Mutex<Vec<PathBuf>>>,
}

impl Modules {
    /// Imports may come from `root` and from the other `folders`.
    pub fn new(root: &Path, folders: impl IntoIterator<Item = PathBuf>) -> Self {
        Self {
            root: root.to_owned(),
            allowed_folders: folders.into_iter().chain([root.to_owned()]).collect(),
            supplied: HashMap::new(),
            files_read: Arc::default(),
        }
    }

    /// Supplies a module's text, which may be unsaved or built in.
    pub fn with(mut self, name: &str, text: Arc<str>) -> Self {
        self.supplied.insert(name.to_owned(), text);
        self
    }

    pub fn files_read(&self) -> Vec<PathBuf> {
        lock(&self.files_read).clone()
    }

    /// The module's JavaScript, or why it cannot be imported.
    fn source(&self, name: &str) -> Result<String, String> {
        if let Some(text) = self.supplied.get(name) {
            return Ok(text.to_string());
        }
        let real = disk::resolve(&self.root.join(name)).map_err(|error| failure::cause(&error))?;
        if !self.is_allowed(&real) {
            return Err("it lies outside the project and the skill's folder".into());
        }
        lock(&self.files_read).push(real.clone());
        let bytes =
            disk::read_limited(&real, MAX_MODULE).map_err(|error| failure::cause(&error))?;
        let text = match encoding::decode(&bytes) {
            Ok(decoded) => decoded.verbatim(),
            Err(invalid) => return Err(invalid.in_file(name)),
        };
        if name.ends_with(".json") {
            let literal = serde_json::Value::String(text);
            return Ok(format!("export default JSON.parse({literal});"));
        }
        Ok(text)
    }

    fn is_allowed(&self, real: &Path) -> bool {
        self.allowed_folders
            .iter()
            .filter_map(|folder| folder.real_path().ok())
            .any(|folder| real.starts_with(folder))
    }
}

impl Resolver for Modules {
    fn resolve<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        importer: &str,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> rquickjs::Result<String> {
        // Only the host, whose code has no file, asks for a module by its full name.
        let is_from_host = !self.supplied.contains_key(importer) && !importer.ends_with("js");
        if is_from_host && self.supplied.contains_key(name) {
            return Ok(name.to_owned());
        }
        if name.starts_with("./") || name.starts_with("../") {
            let path = disk::parent(Path::new(importer)).join(name);
            return Ok(disk::slashed(&disk::normalize(&path)));
        }
        let message = format!(
            "cannot import `{name}`: only relative files can be imported, and there is no Node here"
        );
        Err(Exception::throw_message(ctx, &message))
    }
}

impl Loader for Modules {
    fn load<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> rquickjs::Result<Module<'js, Declared>> {
        match self.source(name) {
            Ok(source) => Module::declare(ctx.clone(), name, source),
            Err(cause) => {
                let message = format!("cannot import {name}: {cause}");
                Err(Exception::throw_message(ctx, &message))
            }
        }
    }
}
