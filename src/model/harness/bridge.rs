//! Lets a harness call skilldeck's tools.
//!
//! The harness starts `skilldeck mcp --bridge FILE` as an MCP server. That process only joins its
//! pipes to a loopback port of this one. The file, which only the user can read, holds the port and
//! a token, and a client must send that token before anything else.

use std::path::Path;
use std::sync::Arc;
use std::{env, fs, io};

use futures::FutureExt;
use futures::future::BoxFuture;
use serde_json::Value;
use tempfile::NamedTempFile;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;
use tracing::debug;

use crate::base::disk::slashed;
use crate::base::event::User;
use crate::base::failure::{Failure, Kind, Result, cause};
use crate::base::rpc::{self, ToolListing, ToolServer};
use crate::model::ToolSpec;

const LOOPBACK: &str = "127.0.0.1";
/// In hexadecimal digits.
const TOKEN_LENGTH: usize = 32;

/// Takes a tool's result, or the text of its error.
pub type Reply = oneshot::Sender<Result<String, String>>;

/// A tool call, for whose reply the harness is waiting.
pub struct BridgeCall {
    pub name: String,
    pub args: Value,
    pub reply: Reply,
}

/// skilldeck's end. Dropping it closes the port and removes the file.
pub struct Bridge {
    /// What the harness must start as its MCP server.
    pub command: Vec<String>,
    pub calls: mpsc::UnboundedReceiver<BridgeCall>,
    _server: JoinSet<()>,
    _file: NamedTempFile,
}

impl Bridge {
    pub async fn open(tools: &[ToolSpec]) -> Result<Self> {
        Self::listen(tools).await.map_err(bridge_failed)
    }

    async fn listen(tools: &[ToolSpec]) -> io::Result<Self> {
        let listener = TcpListener::bind((LOOPBACK, 0)).await?;
        let port = listener.local_addr()?.port();
        let token = random_token()?;
        let file = NamedTempFile::new()?;
        fs::write(&file, format!("{port} {token}"))?;

        let (sender, calls) = mpsc::unbounded_channel();
        let relay = Relay {
            tools: tools.iter().map(listing).collect(),
            calls: sender,
        };
        let mut server = JoinSet::new();
        server.spawn(accept_clients(listener, token, Arc::new(relay)));

        let program = slashed(&env::current_exe()?);
        Ok(Self {
            command: vec![
                program,
                "mcp".into(),
                "--bridge".into(),
                slashed(file.path()),
            ],
            calls,
            _server: server,
            _file: file,
        })
    }
}

fn random_token() -> io::Result<String> {
    let mut bytes = [0; TOKEN_LENGTH / 2];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(bytes.iter().map(|byte| format!("{byte:02x}")).collect())
}

async fn accept_clients(listener: TcpListener, token: String, relay: Arc<Relay>) {
    let mut clients = JoinSet::new();
    while let Ok((socket, _)) = listener.accept().await {
        clients.spawn(serve_client(socket, token.clone(), relay.clone()));
    }
}

async fn serve_client(socket: TcpStream, token: String, relay: Arc<Relay>) {
    let (mut input, output) = socket.into_split();
    let mut given = [0; TOKEN_LENGTH];
    if input.read_exact(&mut given).await.is_err() || given != token.as_bytes() {
        debug!("bridge refused a client");
        return;
    }
    // If the connection breaks, the harness reports that in its own output.
    let _ = rpc::serve(relay, input, output).await;
}

/// Lists the tools, and passes each call on to the [`Bridge`].
struct Relay {
    tools: Vec<ToolListing>,
    calls: mpsc::UnboundedSender<BridgeCall>,
}

fn listing(tool: &ToolSpec) -> ToolListing {
    ToolListing {
        name: tool.name.clone(),
        description: tool.description.clone(),
        input_schema: tool.schema.clone(),
        annotations: None,
    }
}

impl ToolServer for Relay {
    fn tools(&self) -> Vec<ToolListing> {
        self.tools.clone()
    }

    fn call(
        &self,
        name: String,
        args: Value,
        _: Option<User>,
    ) -> BoxFuture<'_, Result<String, String>> {
        debug!(tool = name, "bridge got a call");
        let (reply, result) = oneshot::channel();
        // If the bridge is gone, `reply` is dropped here, which ends the wait below.
        let _ = self.calls.send(BridgeCall { name, args, reply });
        async {
            result
                .await
                .unwrap_or_else(|_| Err("the run has ended".into()))
        }
        .boxed()
    }
}

/// The harness's end: joins standard input and output to the bridge that `file` describes.
pub async fn join(file: &Path) -> Result<()> {
    let socket = connect(file).await.map_err(bridge_failed)?;
    let (mut input, mut output) = socket.into_split();
    let mut stdin = tokio::io::stdin();
    let mut stdout = tokio::io::stdout();
    let copied = tokio::select! {
        copied = tokio::io::copy(&mut stdin, &mut output) => copied,
        copied = tokio::io::copy(&mut input, &mut stdout) => copied,
    };
    copied.map_err(bridge_failed)?;
    Ok(())
}

async fn connect(file: &Path) -> io::Result<TcpStream> {
    let text = fs::read_to_string(file)?;
    let (port, token) = text.split_once(' ').unwrap_or_default();
    let mut socket = TcpStream::connect((LOOPBACK, port.parse().unwrap_or(0))).await?;
    socket.write_all(token.as_bytes()).await?;
    Ok(socket)
}

fn bridge_failed(error: io::Error) -> Failure {
    let why = cause(&error);
    Kind::Provider.because(format!("the bridge to the harness failed: {why}"))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use serde_json::json;
    use tokio::io::{AsyncBufReadExt, BufReader};
    use tokio::time::timeout;

    use super::*;

    const PATIENCE: Duration = Duration::from_secs(60);

    /// An MCP client, as a harness would be.
    struct Client(BufReader<TcpStream>);

    impl Client {
        async fn connect(file: &Path) -> Self {
            Self(BufReader::new(connect(file).await.unwrap()))
        }

        /// A failure to send shows as a missing response.
        async fn send(&mut self, mut message: Value) {
            message["jsonrpc"] = "2.0".into();
            let _ = self.0.write_all(format!("{message}\n").as_bytes()).await;
        }

        async fn request(&mut self, id: u32, method: &str, params: Value) {
            self.send(json!({"id": id, "method": method, "params": params}))
                .await;
        }

        /// The next response's result, or `None` if the bridge hung up.
        async fn result(&mut self) -> Option<Value> {
            let mut line = String::new();
            match timeout(PATIENCE, self.0.read_line(&mut line))
                .await
                .unwrap()
            {
                Ok(0) | Err(_) => None,
                Ok(_) => Some(line.parse::<Value>().unwrap()["result"].take()),
            }
        }

        async fn initialize(&mut self) -> Option<Value> {
            let params = json!({
                "protocolVersion": "2025-06-18",
                "capabilities": {},
                "clientInfo": {"name": "test", "version": "1"},
            });
            self.request(0, "initialize", params).await;
            let result = self.result().await;
            self.send(json!({"method": "notifications/initialized"}))
                .await;
            result
        }
    }

    fn fold_tool() -> ToolSpec {
        ToolSpec {
            name: "fold".into(),
            description: "Folds paper.".into(),
            schema: json!({"type": "object", "properties": {"times": {"type": "integer"}}}),
        }
    }

    fn file_of(bridge: &Bridge) -> &Path {
        Path::new(bridge.command.last().unwrap())
    }

    #[tokio::test]
    async fn a_client_lists_the_tools_calls_one_and_gets_its_result() {
        let mut bridge = Bridge::open(&[fold_tool()]).await.unwrap();
        let mut client = Client::connect(file_of(&bridge)).await;
        client.initialize().await.unwrap();

        client.request(1, "tools/list", json!({})).await;
        let listed = json!([{
            "name": "fold",
            "description": "Folds paper.",
            "inputSchema": fold_tool().schema,
        }]);
        assert_eq!(client.result().await.unwrap()["tools"], listed);

        let outcomes = [
            (2, Ok("a crane".to_owned())),
            (3, Err("it tore".to_owned())),
        ];
        for (id, outcome) in outcomes {
            let params = json!({"name": "fold", "arguments": {"times": 7}});
            client.request(id, "tools/call", params).await;
            let call = timeout(PATIENCE, bridge.calls.recv())
                .await
                .unwrap()
                .unwrap();
            assert_eq!(call.name, "fold");
            assert_eq!(call.args, json!({"times": 7}));

            call.reply.send(outcome.clone()).unwrap();
            let result = client.result().await.unwrap();
            assert_eq!(result["isError"], outcome.is_err());
            let (Ok(text) | Err(text)) = outcome;
            assert_eq!(result["content"][0]["text"], text);
        }
    }

    #[tokio::test]
    async fn a_wrong_token_is_refused() {
        let mut bridge = Bridge::open(&[fold_tool()]).await.unwrap();
        let mut port_and_token = fs::read_to_string(file_of(&bridge)).unwrap();
        port_and_token.pop();
        port_and_token.push('x');
        let wrong_file = NamedTempFile::new().unwrap();
        fs::write(&wrong_file, port_and_token).unwrap();

        let mut stranger = Client::connect(wrong_file.path()).await;
        assert_eq!(stranger.initialize().await, None);
        stranger
            .request(1, "tools/call", json!({"name": "fold"}))
            .await;
        assert_eq!(stranger.result().await, None);
        assert!(bridge.calls.try_recv().is_err());

        let mut harness = Client::connect(file_of(&bridge)).await;
        assert!(
            harness.initialize().await.is_some(),
            "the right token still works"
        );
    }

    #[test]
    fn each_token_is_new() {
        let token = random_token().unwrap();
        assert_eq!(token.len(), TOKEN_LENGTH);
        assert_ne!(token, random_token().unwrap());
    }
}
