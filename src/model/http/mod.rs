//! HTTP as all providers use it: sending a request, judging an error, and retrying.
//!
//! Invariants: no response is read past `MAX_RESPONSE_BYTES`, and no error that leaves a retry
//! loop has the endpoint's key in it.

pub(super) mod body;
mod endpoint;
mod error;
mod retry;

use std::error::Error;
use std::sync::OnceLock;
use std::time::Duration;

use reqwest::{Client, ClientBuilder};
use url::{Host, Url};

pub(super) use endpoint::read_json;
pub use endpoint::{Auth, Endpoint};
pub use error::ProviderError;
pub(super) use error::is_out_of_money;
pub(super) use retry::retry;
pub use retry::with_retries;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// The client for this address. Each is made on first use: loading the system's certificates costs
/// more than a whole code skill's run.
pub fn client(url: &str) -> Result<&'static Client, String> {
    static USUAL: OnceLock<Result<Client, String>> = OnceLock::new();
    static DIRECT: OnceLock<Result<Client, String>> = OnceLock::new();
    // A proxy would take "this machine" to mean its own, and would see the prompts.
    let client = if is_loopback(url) {
        DIRECT.get_or_init(|| build_client(|| client_builder().no_proxy()))
    } else {
        USUAL.get_or_init(|| build_client(client_builder))
    };
    client.as_ref().map_err(Clone::clone)
}

fn is_loopback(url: &str) -> bool {
    let Ok(url) = Url::parse(url) else {
        return false;
    };
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.is_loopback() || address.is_unspecified(),
        None => false,
    }
}

fn build_client(builder: fn() -> ClientBuilder) -> Result<Client, String> {
    builder()
        .build()
        // With no certificates at all, a local server over plain HTTP should still work.
        .or_else(|_| builder().tls_certs_only([]).build())
        .map_err(|error| root_cause(&error))
}

fn client_builder() -> ClientBuilder {
    Client::builder()
        .connect_timeout(CONNECT_TIMEOUT)
        .user_agent(concat!("skilldeck/", env!("CARGO_PKG_VERSION")))
}

/// The innermost error's words, without the "(os error 111)" that means nothing to a reader.
pub fn root_cause(mut error: &(dyn Error + 'static)) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    let mut text = error.to_string();
    if let Some(start) = text.find(" (os error") {
        text.truncate(start);
    }
    text
}
