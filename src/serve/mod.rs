//! The front ends that other programs talk to: editors over LSP, and agents over MCP.
//!
//! They turn messages into requests and outcomes into messages, and hold no logic that another
//! front end would need.

pub mod lsp;
pub mod mcp;
