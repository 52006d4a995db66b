//! A model server on loopback, whose answers a test decides.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

pub struct Server {
    /// Ends in `/v1`.
    pub url: String,
    /// Each request's head and body.
    received: Arc<Mutex<Vec<(String, Value)>>>,
}

impl Server {
    /// Plays the turns in order, and then repeats the last.
    pub fn scripted(turns: Vec<Value>) -> Self {
        Self::answering(move |_, number| turns[number.min(turns.len() - 1)].clone())
    }

    /// `answer` gets a request and its number, and gives a turn: `{text}`, `{call, args}`, `{status, headers,
    /// body}`, or `{stream}` for raw events. After any of them, `endlessly` is sent until the client hangs up.
    pub fn answering(answer: impl Fn(&Value, usize) -> Value + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            url: format!("http://{}/v1", listener.local_addr().unwrap()),
            received: Arc::default(),
        };
        let (received, answer) = (server.received.clone(), Arc::new(answer));
        std::thread::spawn(move || {
            for mut socket in listener.incoming().flatten() {
                let (received, answer) = (received.clone(), answer.clone());
                std::thread::spawn(move || {
                    let (head, body) = read_request(&socket)?;
                    let turn = if head.starts_with("GET") {
                        json!({"status": 200, "body": {"data": [{"id": "m"}]}})
                    } else {
                        let mut received = received.lock().unwrap();
                        received.push((head, body.clone()));
                        let number = received.len() - 1;
                        drop(received);
                        answer(&body, number)
                    };
                    socket.write_all(response(&turn).as_bytes()).ok()?;
                    while let Some(piece) = turn["endlessly"].as_str() {
                        socket.write_all(piece.as_bytes()).ok()?;
                    }
                    Some(())
                });
            }
        });
        server
    }

    pub fn requests(&self) -> Vec<Value> {
        self.received
            .lock()
            .unwrap()
            .iter()
            .map(|(_, body)| body.clone())
            .collect()
    }

    pub fn head(&self, number: usize) -> String {
        self.received.lock().unwrap()[number].0.to_lowercase()
    }
}

fn read_request(socket: &TcpStream) -> Option<(String, Value)> {
    let (mut reader, mut head) = (BufReader::new(socket), String::new());
    while reader.read_line(&mut head).ok()? > 2 {}
    let length = head
        .to_lowercase()
        .lines()
        .find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body).ok()?;
    Some((head, serde_json::from_slice(&body).unwrap_or_default()))
}

fn response(turn: &Value) -> String {
    let plain = |value: &Value| {
        value
            .as_str()
            .map_or_else(|| value.to_string(), str::to_owned)
    };
    if let Some(status) = turn["status"].as_u64() {
        let body = turn.get("body").map_or_else(
            || json!({"error": {"message": "scripted failure"}}).to_string(),
            plain,
        );
        return format!(
            "HTTP/1.1 {status} X\r\nconnection: close\r\n{}\r\n{body}",
            turn["headers"].as_str().unwrap_or_default()
        );
    }
    let delta = match turn.get("call") {
        Some(name) => {
            json!({"tool_calls": [{"index": 0, "id": "c1", "function": {"name": name, "arguments": turn.get("args").map(plain)}}]})
        }
        None => json!({"content": turn["text"]}),
    };
    let chunks = [
        json!({"choices": [{"delta": delta, "finish_reason": turn["finish"].as_str().unwrap_or("stop")}]}),
        json!({"choices": [], "usage": {"prompt_tokens": 20, "completion_tokens": 5}}),
    ];
    let stream = turn
        .get("stream")
        .map_or_else(|| events(&chunks) + "data: [DONE]\n\n", plain);
    format!(
        "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-type: text/event-stream\r\n\r\n{stream}"
    )
}

pub fn events(events: &[Value]) -> String {
    events
        .iter()
        .map(|event| format!("data: {event}\n\n"))
        .collect()
}
