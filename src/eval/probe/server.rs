//! A server on loopback that hands over the body of each request, and refuses it.

use std::io;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::JoinHandle;

const MAX_REQUEST_BYTES: usize = 64 << 20;
const MAX_HEADERS: usize = 100;
const REFUSAL: &str =
    r#"{"error": {"type": "invalid_request_error", "code": 400, "message": "this is a probe"}}"#;

/// Dropping it closes the port.
pub struct Server {
    pub url: String,
    pub bodies: UnboundedReceiver<Vec<u8>>,
    listening: JoinHandle<()>,
}

impl Server {
    pub async fn start() -> io::Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let url = format!("http://{}", listener.local_addr()?);
        let (sender, bodies) = unbounded_channel();
        let listening = tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(answer(stream, sender.clone()));
            }
        });
        Ok(Self {
            url,
            bodies,
            listening,
        })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.listening.abort();
    }
}

async fn answer(mut stream: TcpStream, bodies: UnboundedSender<Vec<u8>>) -> io::Result<()> {
    let mut received = Vec::new();
    while stream.read_buf(&mut received).await? > 0 && received.len() < MAX_REQUEST_BYTES {
        if let Some(body) = whole_body(&received) {
            let _ = bodies.send(body.to_vec());
            break;
        }
    }
    let response = format!(
        "HTTP/1.1 400 Bad Request\r\ncontent-type: application/json\r\n\
         content-length: {}\r\nconnection: close\r\n\r\n{REFUSAL}",
        REFUSAL.len()
    );
    stream.write_all(response.as_bytes()).await
}

/// `None` while more is to come.
fn whole_body(received: &[u8]) -> Option<&[u8]> {
    let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let mut request = httparse::Request::new(&mut headers);
    let httparse::Status::Complete(start) = request.parse(received).ok()? else {
        return None;
    };
    let mut headers = request.headers.iter();
    let length = match headers.find(|it| it.name.eq_ignore_ascii_case("content-length")) {
        Some(header) => str::from_utf8(header.value).ok()?.parse().ok()?,
        None => 0,
    };
    received[start..].get(..length)
}
