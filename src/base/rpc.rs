//! The Model Context Protocol on the wire, for whoever has tools to offer.

use std::borrow::Cow;
use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, GetPromptRequestParams,
    GetPromptResponse, GetPromptResult, ListPromptsResult, ListToolsResult, PaginatedRequestParams,
    ProtocolVersion, ServerConfig,
};
use rmcp::service::{Peer, RequestContext, RoleServer};
use rmcp::{ErrorData, ServerHandler, ServiceExt};
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite};

use crate::base::event::{Question, User};

pub trait Provider: Send + Sync + 'static {
    /// Each has `name`, `description` and `inputSchema`.
    fn tools(&self) -> Vec<Value>;
    /// `user` is there if the client can ask its user.
    fn call(
        &self,
        name: String,
        args: Value,
        user: Option<User>,
    ) -> BoxFuture<'_, Result<String, String>>;
    /// Names and descriptions.
    fn prompts(&self) -> Vec<(String, String)> {
        Vec::new()
    }
    fn prompt(&self, name: String) -> BoxFuture<'_, Result<String, String>> {
        std::future::ready(Err(format!("there is no prompt `{name}`"))).boxed()
    }
}

struct Handler(Arc<dyn Provider>);

fn typed<T: serde::de::DeserializeOwned>(value: Value) -> Result<T, ErrorData> {
    serde_json::from_value(value)
        .map_err(|error| ErrorData::internal_error(error.to_string(), None))
}

fn user(peer: Peer<RoleServer>) -> Option<User> {
    peer.peer_info()?.capabilities.elicitation.as_ref()?;
    Some(Arc::new(move |question: Question| {
        let (peer, mut field) = (peer.clone(), json!({"type": "string"}));
        match question.closed {
            true => field["enum"] = json!(question.choices),
            false => field["description"] = question.choices.join(", ").into(),
        }
        let schema =
            json!({"type": "object", "properties": {"answer": field}, "required": ["answer"]});
        let request = typed(
            json!({"mode": "form", "message": format!("{}: {}", question.asker, question.message), "requestedSchema": schema}),
        );
        async move {
            json!(peer.create_elicitation(request.ok()?).await.ok()?)["content"]["answer"]
                .as_str()
                .map(str::to_owned)
        }
        .boxed()
    }))
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let about = json!({"name": "skilldeck", "version": env!("CARGO_PKG_VERSION")});
        typed(json!({"protocolVersion": ProtocolVersion::LATEST_WITH_INITIALIZE, "capabilities": {"tools": {}, "prompts": {}}, "serverInfo": about})).unwrap_or_default()
    }

    /// Later versions forbid a server to ask in mid-call, which elicit prompts need.
    fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
        vec![
            ProtocolVersion::V_2024_11_05,
            ProtocolVersion::V_2025_03_26,
            ProtocolVersion::V_2025_06_18,
            ProtocolVersion::V_2025_11_25,
        ]
        .into()
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        typed(json!({"tools": self.0.tools()}))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let call = self.0.call(
            request.name.into_owned(),
            request.arguments.unwrap_or_default().into(),
            user(context.peer),
        );
        let outcome = context
            .ct
            .run_until_cancelled(call)
            .await
            .unwrap_or_else(|| Err("cancelled".into()));
        typed::<CallToolResult>(json!({"isError": outcome.is_err(), "content": [{"type": "text", "text": outcome.unwrap_or_else(|why| why)}]})).map(Into::into)
    }

    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListPromptsResult, ErrorData> {
        typed(
            json!({"prompts": self.0.prompts().into_iter().map(|(name, about)| json!({"name": name, "description": about})).collect::<Value>()}),
        )
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<GetPromptResponse, ErrorData> {
        let text = self
            .0
            .prompt(request.name)
            .await
            .map_err(|why| ErrorData::invalid_params(why, None))?;
        typed::<GetPromptResult>(
            json!({"messages": [{"role": "user", "content": {"type": "text", "text": text}}]}),
        )
        .map(Into::into)
    }
}

/// Until the client hangs up.
pub async fn serve(
    provider: Arc<dyn Provider>,
    input: impl AsyncRead + Send + Unpin + 'static,
    output: impl AsyncWrite + Send + Unpin + 'static,
) -> Result<(), String> {
    let running = Handler(provider)
        .serve((input, output))
        .await
        .map_err(|error| error.to_string())?;
    running
        .waiting()
        .await
        .map(drop)
        .map_err(|error| error.to_string())
}
