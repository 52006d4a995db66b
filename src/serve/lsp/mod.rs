//! The language server, over standard input and output.
//!
//! It never writes a file: an open document's text stands in for the saved one, and a fix or a
//! rename is an edit for the editor to make.

mod protocol;
mod rename;
mod requests;
mod server;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use lsp_server::{Connection, Message, ProtocolError};
use lsp_types::{
    CodeActionProviderCapability, CompletionOptions, HoverProviderCapability, OneOf, RenameOptions,
    ServerCapabilities, TextDocumentSyncCapability, TextDocumentSyncKind,
};
use serde_json::Value;

use self::protocol::InitializeParams;
use self::server::Server;
use crate::analysis::agents::Agent;
use crate::analysis::project::{Project, Roots};
use crate::base::disk::RealPath;
use crate::base::failure::{Failure, Kind, Result};
use crate::base::sync::lock;
use crate::ops::live::Live;

/// Which folder is the project.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ProjectRoot {
    /// The user named it.
    Given,
    /// The editor's workspace, if it has one.
    EditorWorkspace,
}

/// Serves until the editor shuts it down. `targets` are the agents of `--target`.
pub fn serve(mut roots: Roots, root: ProjectRoot, targets: Vec<Agent>) -> Result<()> {
    let (connection, _threads) = Connection::stdio();
    let params = connection
        .initialize(protocol::to_json(capabilities()))
        .map_err(protocol_failure)?;
    if root == ProjectRoot::EditorWorkspace
        && let Some(folder) = workspace_folder(params)
    {
        roots.project = folder;
    }

    let saved = Project::open(roots.clone()).into_snapshot();
    let sender = connection.sender.clone();
    let send = Box::new(move |message| {
        // If the editor is gone, the loop below ends by itself.
        let _ = sender.send(message);
    });
    let server = Arc::new(Mutex::new(Server::new(saved, targets, send)));
    let watching_server = server.clone();
    let _live = Live::start(roots, move |update| {
        lock(&watching_server).set_saved(update.analysis.snapshot);
    });

    for message in &connection.receiver {
        match message {
            Message::Request(request) => {
                if connection
                    .handle_shutdown(&request)
                    .map_err(protocol_failure)?
                {
                    break;
                }
                let response = requests::respond(&lock(&server), request);
                let _ = connection.sender.send(response.into());
            }
            Message::Notification(notification) => lock(&server).handle(notification),
            Message::Response(_) => {}
        }
    }
    Ok(())
}

fn capabilities() -> ServerCapabilities {
    ServerCapabilities {
        text_document_sync: Some(TextDocumentSyncCapability::Kind(TextDocumentSyncKind::FULL)),
        hover_provider: Some(HoverProviderCapability::Simple(true)),
        definition_provider: Some(OneOf::Left(true)),
        rename_provider: Some(OneOf::Right(RenameOptions {
            prepare_provider: Some(true),
            work_done_progress_options: Default::default(),
        })),
        code_action_provider: Some(CodeActionProviderCapability::Simple(true)),
        completion_provider: Some(CompletionOptions {
            trigger_characters: Some(vec!["$".into(), "[".into(), "(".into()]),
            ..CompletionOptions::default()
        }),
        ..ServerCapabilities::default()
    }
}

fn workspace_folder(params: Value) -> Option<PathBuf> {
    let params: InitializeParams = protocol::from_json(params);
    let first_folder = params.workspace_folders.into_iter().next();
    let uri = first_folder
        .and_then(|folder| folder.uri)
        .or(params.root_uri)?;
    uri.to_path()?.real_path().ok()
}

fn protocol_failure(error: ProtocolError) -> Failure {
    Kind::Io.because(format!("the editor broke the protocol: {error}"))
}
