//! Serves tools and prompts over the Model Context Protocol (MCP). The `rmcp` crate speaks
//! JSON-RPC; a [`ToolServer`] supplies what is served.

use std::borrow::Cow;
use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
pub use rmcp::model::ToolAnnotations;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ElicitRequestParams,
    ElicitationSchema, EnumSchema, GetPromptRequestParams, GetPromptResponse, GetPromptResult,
    Implementation, ListPromptsResult, ListToolsResult, PaginatedRequestParams,
    PrimitiveSchemaDefinition, Prompt, PromptMessage, ProtocolVersion, Role, ServerCapabilities,
    ServerConfig, StringSchema, Tool,
};
use rmcp::service::{Peer, RequestContext, RoleServer};
use rmcp::{ErrorData, ServerHandler, ServiceExt};
use serde_json::{Map, Value};
use tokio::io::{AsyncRead, AsyncWrite};

use crate::base::event::{Question, User};

/// The one field of the form that puts a question to the client's user.
const ANSWER_FIELD: &str = "answer";

/// A tool as `tools/list` shows it.
#[derive(Clone)]
pub struct ToolListing {
    pub name: String,
    pub description: String,
    /// A JSON Schema for the arguments.
    pub input_schema: Value,
    /// Hints for the client, such as that the tool only reads.
    pub annotations: Option<ToolAnnotations>,
}

/// A prompt as `prompts/list` shows it.
pub struct PromptListing {
    pub name: String,
    pub description: String,
}

/// What an MCP server offers. A call or a prompt gives its text, or the text of its error.
pub trait ToolServer: Send + Sync + 'static {
    fn tools(&self) -> Vec<ToolListing>;

    /// `user` is there if the client can put questions to its user.
    fn call(
        &self,
        name: String,
        args: Value,
        user: Option<User>,
    ) -> BoxFuture<'_, Result<String, String>>;

    fn prompts(&self) -> Vec<PromptListing> {
        Vec::new()
    }

    fn prompt(&self, name: String) -> BoxFuture<'_, Result<String, String>> {
        std::future::ready(Err(format!("there is no prompt `{name}`"))).boxed()
    }
}

/// Answers one client until it hangs up.
pub async fn serve(
    server: Arc<dyn ToolServer>,
    input: impl AsyncRead + Send + Unpin + 'static,
    output: impl AsyncWrite + Send + Unpin + 'static,
) -> Result<(), String> {
    let running = Handler(server)
        .serve((input, output))
        .await
        .map_err(|error| error.to_string())?;
    running.waiting().await.map_err(|error| error.to_string())?;
    Ok(())
}

struct Handler(Arc<dyn ToolServer>);

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        server_info()
    }

    /// Later versions forbid a server to ask the user in the middle of a call, as skills do.
    fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
        Cow::Owned(vec![
            ProtocolVersion::V_2024_11_05,
            ProtocolVersion::V_2025_03_26,
            ProtocolVersion::V_2025_06_18,
            ProtocolVersion::V_2025_11_25,
        ])
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let mut tools = Vec::new();
        for listing in self.0.tools() {
            let schema: Map<String, Value> = serde_json::from_value(listing.input_schema)
                .map_err(|error| ErrorData::internal_error(error.to_string(), None))?;
            let mut tool = Tool::new(listing.name, listing.description, schema);
            tool.annotations = listing.annotations;
            tools.push(tool);
        }
        Ok(ListToolsResult::with_all_items(tools))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let name = request.name.into_owned();
        let args = Value::Object(request.arguments.unwrap_or_default());
        let call = self.0.call(name, args, user_of(context.peer));
        let result = match context.ct.run_until_cancelled(call).await {
            Some(Ok(text)) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Some(Err(why)) => CallToolResult::error(vec![ContentBlock::text(why)]),
            None => CallToolResult::error(vec![ContentBlock::text("cancelled")]),
        };
        Ok(result.into())
    }

    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListPromptsResult, ErrorData> {
        let listings = self.0.prompts().into_iter();
        let prompts = listings
            .map(|listing| Prompt::new(listing.name, Some(listing.description), None))
            .collect();
        Ok(ListPromptsResult::with_all_items(prompts))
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
        let message = PromptMessage::new_text(Role::User, text);
        Ok(GetPromptResult::new(vec![message]).into())
    }
}

fn server_info() -> ServerConfig {
    let capabilities = ServerCapabilities::builder()
        .enable_tools()
        .enable_prompts()
        .build();
    ServerConfig::new(capabilities)
        .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
        .with_server_info(Implementation::new("skilldeck", env!("CARGO_PKG_VERSION")))
}

/// The client's user, if the client can ask them questions. MCP calls that elicitation.
fn user_of(client: Peer<RoleServer>) -> Option<User> {
    let can_ask = client.peer_info()?.capabilities.elicitation.is_some();
    if !can_ask {
        return None;
    }
    Some(Arc::new(move |question| {
        ask(client.clone(), question).boxed()
    }))
}

async fn ask(client: Peer<RoleServer>, question: Question) -> Option<String> {
    let reply = client.create_elicitation(form_for(question)).await.ok()?;
    let filled_form = reply.content?;
    let answer = filled_form.get(ANSWER_FIELD)?.as_str()?;
    Some(answer.to_owned())
}

fn form_for(question: Question) -> ElicitRequestParams {
    let labels: Vec<_> = question.labels().into_iter().map(str::to_owned).collect();
    let field = if question.closed {
        PrimitiveSchemaDefinition::Enum(EnumSchema::builder(labels).build())
    } else {
        let suggestions = labels.join(", ");
        PrimitiveSchemaDefinition::String(StringSchema::new().description(suggestions))
    };
    ElicitRequestParams::FormElicitationParams {
        meta: None,
        message: format!("{}: {}", question.asker, question.full_text()),
        requested_schema: ElicitationSchema::builder()
            .required_property(ANSWER_FIELD, field)
            .build_unchecked(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_server_offers_tools_and_prompts() {
        let capabilities = serde_json::to_value(server_info().capabilities).unwrap();
        assert_eq!(capabilities, json!({"tools": {}, "prompts": {}}));
    }

    #[test]
    fn a_question_becomes_a_form_with_one_field() {
        let cases = [
            (true, json!({"type": "string", "enum": ["yes", "no"]})),
            (false, json!({"type": "string", "description": "yes, no"})),
        ];
        for (closed, field) in cases {
            let form = form_for(Question {
                asker: "tidy".into(),
                message: "Go on?".into(),
                choices: vec!["yes".into(), "no".into()],
                closed,
                ..Question::default()
            });
            let expected = json!({
                "mode": "form",
                "message": "tidy: Go on?",
                "requestedSchema": {
                    "type": "object",
                    "properties": {"answer": field},
                    "required": ["answer"],
                },
            });
            assert_eq!(serde_json::to_value(form).unwrap(), expected);
        }
    }
}
