//! The documents that the editor has open, and their diagnostics.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use lsp_server::{Message, Notification};
use lsp_types::notification::{
    DidChangeTextDocument, DidCloseTextDocument, DidOpenTextDocument, Notification as _,
    PublishDiagnostics,
};
use lsp_types::{DiagnosticSeverity, NumberOrString};

use super::protocol::{self, DocumentParams, PublishDiagnosticsParams, Uri};
use crate::analysis::agents::Agent;
use crate::analysis::cascade::Cascade;
use crate::analysis::check;
use crate::analysis::check::agents;
use crate::analysis::project::Snapshot;
use crate::analysis::project::plugins::is_manifest;
use crate::analysis::skill::{Form, Location, Scope, Skill, generated_from};
use crate::base::diagnostic::{Diagnostic, Pos, Severity};

/// A skill that the editor has open.
pub struct Document {
    pub skill: Arc<Skill>,
    /// The last version that was not broken, for completion to work from while the user types.
    pub last_readable: Arc<Skill>,
}

/// A plugin's manifest or a marketplace, as the editor has it or as it is saved.
#[derive(Clone)]
struct ManifestText {
    uri: Uri,
    text: String,
}

type SendMessage = Box<dyn Fn(Message) + Send>;

pub struct Server {
    saved: Snapshot,
    open: BTreeMap<Uri, Document>,
    open_manifests: BTreeMap<Arc<Path>, ManifestText>,
    /// Those for which the editor is showing findings.
    faulty_manifests: BTreeSet<Uri>,
    targets: Vec<Agent>,
    send: SendMessage,
}

impl Server {
    pub fn new(saved: Snapshot, targets: Vec<Agent>, send: SendMessage) -> Self {
        let mut server = Self {
            saved,
            open: BTreeMap::new(),
            open_manifests: BTreeMap::new(),
            faulty_manifests: BTreeSet::new(),
            targets,
            send,
        };
        server.publish_manifests();
        server
    }

    pub fn document(&self, uri: &Uri) -> Option<&Document> {
        self.open.get(uri)
    }

    /// The project as it would be with every open document saved.
    pub fn snapshot(&self) -> Snapshot {
        let mut snapshot = self.saved.clone();
        for document in self.open.values() {
            snapshot = snapshot.with(document.skill.clone());
        }
        snapshot
    }

    pub fn diagnostics(&self, snapshot: &Snapshot, skill: &Arc<Skill>) -> Vec<Diagnostic> {
        let cascade = Cascade::resolve(snapshot, skill);
        let mut diagnostics = check::skill(snapshot, &cascade).diagnostics;
        agents::apply_targets(&mut diagnostics, &self.targets);
        diagnostics
    }

    /// Takes in a change on the disk.
    pub fn set_saved(&mut self, saved: Snapshot) {
        self.saved = saved;
        self.publish_all();
        self.publish_manifests();
    }

    pub fn handle(&mut self, notification: Notification) {
        let params: DocumentParams = protocol::from_json(notification.params);
        let uri = &params.text_document.uri;
        match notification.method.as_str() {
            DidOpenTextDocument::METHOD | DidChangeTextDocument::METHOD => {
                if let Some(text) = params.new_text() {
                    self.set_text(uri, text);
                }
            }
            DidCloseTextDocument::METHOD => self.close(uri),
            _ => {}
        }
    }

    fn set_text(&mut self, uri: &Uri, text: &str) {
        if let Some(path) = self.manifest_path(uri) {
            let manifest = ManifestText {
                uri: uri.clone(),
                text: text.to_owned(),
            };
            self.open_manifests.insert(path, manifest);
            return self.publish_manifests();
        }
        let Some(skill) = self.read_skill(uri, text) else {
            return;
        };
        let earlier = match self.open.get(uri) {
            Some(document) => Some(&document.last_readable),
            None => self.saved.at(&skill.path),
        };
        let last_readable = match earlier {
            Some(earlier) if skill.broken.is_some() => earlier.clone(),
            _ => skill.clone(),
        };
        self.open.insert(
            uri.clone(),
            Document {
                skill,
                last_readable,
            },
        );
        self.publish_all();
    }

    /// `None` if the document is not a skill.
    fn read_skill(&self, uri: &Uri, text: &str) -> Option<Arc<Skill>> {
        let path = self.saved.locate(&uri.to_path()?);
        let form = Form::of(&path)?;
        let saved = self.saved.at(&path);
        // A module that was compiled from a Markdown skill is a part of that skill.
        if saved.is_none() && generated_from(text).is_some() {
            return None;
        }
        let location = Location {
            root: self.saved.root(),
            form,
            scope: saved.map_or(Scope::Project, |saved| saved.scope),
            path: path.as_path().into(),
        };
        let mut skill = Skill::from_bytes(&location, text.into());
        skill.compiled = match saved {
            Some(saved) if saved.text == skill.text => saved.compiled.clone(),
            _ => None,
        };
        Some(Arc::new(skill))
    }

    /// `None` if the document is not a manifest.
    fn manifest_path(&self, uri: &Uri) -> Option<Arc<Path>> {
        let path = uri.to_path()?;
        if !is_manifest(&path) {
            return None;
        }
        Some(self.saved.locate(&path).into())
    }

    fn close(&mut self, uri: &Uri) {
        if let Some(path) = self.manifest_path(uri) {
            self.open_manifests.remove(&path);
            self.publish_manifests();
        }
        if self.open.remove(uri).is_some() {
            self.publish(uri, Vec::new());
            self.publish_all();
        }
    }

    /// An edit to one skill may change the findings of any that inherits from it.
    fn publish_all(&self) {
        let snapshot = self.snapshot();
        for (uri, Document { skill, .. }) in &self.open {
            let diagnostics = self.diagnostics(&snapshot, skill);
            self.publish(
                uri,
                diagnostics
                    .iter()
                    .map(|found| to_lsp(&skill.path, &skill.text, found))
                    .collect(),
            );
        }
    }

    /// Also for those that are not open, since few editors start this server for a JSON file.
    fn publish_manifests(&mut self) {
        let mut manifests = self.open_manifests.clone();
        for (path, text) in self.saved.plugins().manifests() {
            if let (Some(uri), Ok(text)) = (Uri::of_file(&self.saved.root().join(path)), text) {
                let text = text.clone();
                manifests
                    .entry(path.clone())
                    .or_insert(ManifestText { uri, text });
            }
        }
        let mut faulty = BTreeSet::new();
        for (path, ManifestText { uri, text }) in manifests {
            let mut diagnostics = check::manifests::of(&self.saved, &path, &text);
            agents::apply_targets(&mut diagnostics, &self.targets);
            if !diagnostics.is_empty() {
                let converted = diagnostics.iter().map(|found| to_lsp(&path, &text, found));
                self.publish(&uri, converted.collect());
                faulty.insert(uri);
            }
        }
        for mended in self.faulty_manifests.difference(&faulty) {
            self.publish(mended, Vec::new());
        }
        self.faulty_manifests = faulty;
    }

    fn publish(&self, uri: &Uri, diagnostics: Vec<lsp_types::Diagnostic>) {
        let params = PublishDiagnosticsParams { uri, diagnostics };
        (self.send)(Notification::new(PublishDiagnostics::METHOD.into(), params).into());
    }
}

/// A finding that lies in another file is shown on the first line, with its place in the message.
fn to_lsp(path: &Path, text: &str, diagnostic: &Diagnostic) -> lsp_types::Diagnostic {
    let (start, message) = if *diagnostic.path == *path {
        (diagnostic.at, diagnostic.full_message())
    } else {
        (Pos::START, diagnostic.to_string())
    };
    let end_of_line = Pos {
        line: start.line,
        column: usize::MAX,
    };
    let severity = match diagnostic.severity {
        Severity::Error => DiagnosticSeverity::ERROR,
        Severity::Warning => DiagnosticSeverity::WARNING,
        Severity::Info => DiagnosticSeverity::HINT,
    };
    lsp_types::Diagnostic {
        range: protocol::to_range(text, start, end_of_line),
        severity: Some(severity),
        code: Some(NumberOrString::String(diagnostic.rule.name.into())),
        source: Some("skilldeck".into()),
        message,
        ..lsp_types::Diagnostic::default()
    }
}
