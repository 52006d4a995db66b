//! What `import` can reach: relative files inside given folders.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use rquickjs::loader::{ImportAttributes, Loader, Resolver};
use rquickjs::module::Declared;
use rquickjs::{Ctx, Exception, Module};

use crate::base::sync::lock;
use crate::base::{disk, failure};

const MAX_MODULE: u64 = 4 << 20;

/// Modules are named by their path in the project, so that stack traces read well.
#[derive(Clone)]
pub struct Modules {
    root: PathBuf,
    reach: Vec<PathBuf>,
    given: HashMap<String, Arc<str>>,
    read: Arc<Mutex<Vec<PathBuf>>>,
}

impl Modules {
    /// Imports may come from `root` and from the other `folders`.
    pub fn new(root: &Path, folders: impl IntoIterator<Item = PathBuf>) -> Self {
        let reach = folders.into_iter().chain([root.to_owned()]).collect();
        Self {
            root: root.to_owned(),
            reach,
            given: HashMap::new(),
            read: Arc::default(),
        }
    }

    /// Supplies a module's text, which may be unsaved or built in.
    pub fn with(mut self, name: &str, text: Arc<str>) -> Self {
        self.given.insert(name.to_owned(), text);
        self
    }

    pub fn files_read(&self) -> Vec<PathBuf> {
        lock(&self.read).clone()
    }

    fn source(&self, name: &str) -> Result<String, String> {
        if let Some(text) = self.given.get(name) {
            return Ok(text.to_string());
        }
        let real = disk::resolve(&self.root.join(name)).map_err(|error| failure::cause(&error))?;
        if !self
            .reach
            .iter()
            .filter_map(|folder| folder.canonicalize().ok())
            .any(|folder| real.starts_with(folder))
        {
            return Err("it lies outside the project and the skill's folder".into());
        }
        lock(&self.read).push(real.clone());
        let bytes =
            disk::read_limited(&real, MAX_MODULE).map_err(|error| failure::cause(&error))?;
        let text = String::from_utf8(bytes).map_err(|_| "it is not UTF-8 text")?;
        let text = text.trim_start_matches('\u{feff}');
        if name.ends_with(".json") {
            return Ok(format!(
                "export default JSON.parse({});",
                serde_json::Value::from(text)
            ));
        }
        Ok(text.to_owned())
    }
}

impl Resolver for Modules {
    fn resolve<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        base: &str,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> rquickjs::Result<String> {
        // Only the host, whose code has no file, asks for a module by its full name.
        if self.given.contains_key(name) && !self.given.contains_key(base) && !base.ends_with("js")
        {
            return Ok(name.to_owned());
        }
        if name.starts_with("./") || name.starts_with("../") {
            return Ok(disk::slashed(&disk::normalize(
                &disk::parent(Path::new(base)).join(name),
            )));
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
            Err(cause) => Err(Exception::throw_message(
                ctx,
                &format!("cannot import {name}: {cause}"),
            )),
        }
    }
}
