//! Lets a harness call back. It starts `skilldeck mcp --bridge FILE` as an MCP server, which only joins its
//! pipes to a loopback port of this process. The file, which only the user can read, holds the port and a token.

use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;

use crate::base::event::User;
use crate::base::failure::{Failure, Kind, Result, cause};
use crate::base::rpc::{self, Provider};
use crate::model::ToolSpec;

pub type Reply = oneshot::Sender<Result<String, String>>;

pub struct Bridge {
    pub command: Vec<String>,
    pub calls: mpsc::UnboundedReceiver<(String, Value, Reply)>,
    _serving: JoinSet<()>,
    _file: tempfile::NamedTempFile,
}

struct Relay(Vec<Value>, mpsc::UnboundedSender<(String, Value, Reply)>);

impl Provider for Relay {
    fn tools(&self) -> Vec<Value> {
        self.0.clone()
    }

    fn call(
        &self,
        name: String,
        args: Value,
        _: Option<User>,
    ) -> BoxFuture<'_, Result<String, String>> {
        let (reply, answer) = oneshot::channel();
        let _ = self.1.send((name, args, reply));
        answer
            .map(|answer| answer.unwrap_or_else(|_| Err("the run has ended".into())))
            .boxed()
    }
}

fn broken(error: std::io::Error) -> Failure {
    Kind::Provider.because(format!(
        "the bridge to the harness failed: {}",
        cause(&error)
    ))
}

impl Bridge {
    pub async fn open(tools: &[ToolSpec]) -> Result<Self> {
        let (listener, file) = (
            TcpListener::bind("127.0.0.1:0").await.map_err(broken)?,
            tempfile::NamedTempFile::new().map_err(broken)?,
        );
        // Each `RandomState` is keyed by the operating system.
        let token = format!(
            "{:016x}{:016x}",
            RandomState::new().hash_one(0),
            RandomState::new().hash_one(1)
        );
        std::fs::write(
            &file,
            format!("{} {token}", listener.local_addr().map_err(broken)?.port()),
        )
        .map_err(broken)?;
        let ((sender, calls), mut serving) = (mpsc::unbounded_channel(), JoinSet::new());
        let relay = Arc::new(Relay(
            tools
                .iter()
                .map(|tool| json!({"name": tool.name, "description": tool.description, "inputSchema": tool.schema}))
                .collect(),
            sender,
        ));
        serving.spawn(async move {
            let mut clients = JoinSet::new();
            while let Ok((socket, _)) = listener.accept().await {
                let ((mut input, output), relay, token) =
                    (socket.into_split(), relay.clone(), token.clone());
                clients.spawn(async move {
                    let mut given = [0; 32];
                    if input.read_exact(&mut given).await.is_ok() && given == token.as_bytes() {
                        let _ = rpc::serve(relay, input, output).await;
                    }
                });
            }
        });
        let command = [
            std::env::current_exe().map_err(broken)?.as_path(),
            "mcp".as_ref(),
            "--bridge".as_ref(),
            file.path(),
        ]
        .map(crate::base::disk::slashed)
        .into();
        Ok(Self {
            command,
            calls,
            _serving: serving,
            _file: file,
        })
    }
}

/// The other end.
pub async fn join(file: &Path) -> Result<()> {
    let text = std::fs::read_to_string(file).map_err(broken)?;
    let (port, token) = text.split_once(' ').unwrap_or_default();
    let (mut input, mut output) = TcpStream::connect(("127.0.0.1", port.parse().unwrap_or(0)))
        .await
        .map_err(broken)?
        .into_split();
    output.write_all(token.as_bytes()).await.map_err(broken)?;
    let (mut stdin, mut stdout) = (tokio::io::stdin(), tokio::io::stdout());
    tokio::select! {
        ended = tokio::io::copy(&mut stdin, &mut output) => ended.map(drop).map_err(broken),
        ended = tokio::io::copy(&mut input, &mut stdout) => ended.map(drop).map_err(broken),
    }
}
