//! A model server on loopback, whose answers a test decides.
//!
//! An answer is called a turn. It is JSON, so that the cases in `tests/cases` can hold turns too:
//!
//! | turn | the server sends |
//! |---|---|
//! | `{text, finish?}` | words, in OpenAI's chat protocol; see [`say`] |
//! | `{call, args?}` | a tool call in that protocol; see [`call`] |
//! | `{stream}` | these events, for any protocol; see [`stream`] |
//! | `{status, headers?, body?}` | a plain HTTP response; see [`http_error`] |
//!
//! After any of them, a turn's `endlessly` is sent again and again until the client hangs up,
//! with `pause_ms` in between.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

pub fn say(text: impl AsRef<str>) -> Value {
    json!({"text": text.as_ref()})
}

pub fn call(tool: &str, args: Value) -> Value {
    json!({"call": tool, "args": args})
}

pub fn write_file(path: &str, content: &str) -> Value {
    call("file-write", json!({"path": path, "content": content}))
}

pub fn stream(chunks: &[Value]) -> Value {
    json!({"stream": events(chunks)})
}

pub fn http_error(status: u16) -> Value {
    json!({"status": status})
}

/// The chunks as server-sent events.
pub fn events(chunks: &[Value]) -> String {
    chunks
        .iter()
        .map(|chunk| format!("data: {chunk}\n\n"))
        .collect()
}

/// Holds a request unanswered for longer than any test runs.
pub fn hang() {
    thread::sleep(Duration::from_secs(600));
}

struct Request {
    /// The request line and the headers, in lower case.
    head: String,
    body: Value,
}

type Answer = dyn Fn(&Value, usize) -> Value + Send + Sync;

pub struct Server {
    /// Ends in `/v1`.
    pub url: String,
    pub port: u16,
    received: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    /// Plays the turns in order, and then repeats the last.
    pub fn scripted(turns: Vec<Value>) -> Self {
        Self::answering(move |_, number| turns[number.min(turns.len() - 1)].clone())
    }

    /// `answer` gets a request's body and its number, counting from 0, and gives a turn.
    pub fn answering(answer: impl Fn(&Value, usize) -> Value + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let server = Self {
            url: format!("http://127.0.0.1:{port}/v1"),
            port,
            received: Arc::default(),
        };
        let received = server.received.clone();
        let answer: Arc<Answer> = Arc::new(answer);
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let received = received.clone();
                let answer = answer.clone();
                thread::spawn(move || serve(socket, &received, &*answer));
            }
        });
        server
    }

    /// The body of each request so far. Requests for the list of models are left out.
    pub fn requests(&self) -> Vec<Value> {
        let received = self.received.lock().unwrap();
        received
            .iter()
            .map(|request| request.body.clone())
            .collect()
    }

    pub fn request_count(&self) -> usize {
        self.received.lock().unwrap().len()
    }

    /// The request line and the headers of one request, in lower case.
    pub fn head(&self, number: usize) -> String {
        self.received.lock().unwrap()[number].head.clone()
    }
}

fn serve(mut socket: TcpStream, received: &Mutex<Vec<Request>>, answer: &Answer) -> io::Result<()> {
    let request = read_request(&socket)?;
    let turn = if request.head.starts_with("get") {
        json!({"status": 200, "body": {"data": [{"id": "m"}]}})
    } else {
        let body = request.body.clone();
        // The lock is released before answering, since an answer may hang.
        let number = {
            let mut received = received.lock().unwrap();
            received.push(request);
            received.len() - 1
        };
        answer(&body, number)
    };
    socket.write_all(response(&turn).as_bytes())?;
    if let Some(piece) = turn["endlessly"].as_str() {
        loop {
            socket.write_all(piece.as_bytes())?;
            thread::sleep(Duration::from_millis(
                turn["pause_ms"].as_u64().unwrap_or(0),
            ));
        }
    }
    Ok(())
}

fn read_request(socket: &TcpStream) -> io::Result<Request> {
    let mut reader = BufReader::new(socket);
    let mut head = String::new();
    while reader.read_line(&mut head)? > "\r\n".len() {}
    let head = head.to_lowercase();
    let length = head
        .lines()
        .find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    let body = serde_json::from_slice(&body).unwrap_or_default();
    Ok(Request { head, body })
}

fn response(turn: &Value) -> String {
    if let Some(status) = turn["status"].as_u64() {
        let headers = turn["headers"].as_str().unwrap_or_default();
        let body = match turn.get("body") {
            Some(body) => verbatim(body),
            None => json!({"error": {"message": "scripted failure"}}).to_string(),
        };
        return format!("HTTP/1.1 {status} X\r\nconnection: close\r\n{headers}\r\n{body}");
    }
    let body = match turn.get("stream") {
        Some(stream) => verbatim(stream),
        None => chat_stream(turn),
    };
    format!("HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-type: text/event-stream\r\n\r\n{body}")
}

/// A turn of words or of one call. It reports 20 tokens in and 5 out.
fn chat_stream(turn: &Value) -> String {
    let delta = match turn.get("call") {
        Some(name) => {
            let function = json!({"name": name, "arguments": turn.get("args").map(verbatim)});
            json!({"tool_calls": [{"index": 0, "id": "c1", "function": function}]})
        }
        None => json!({"content": turn["text"]}),
    };
    let finish_reason = turn["finish"].as_str().unwrap_or("stop");
    let chunks = [
        json!({"choices": [{"delta": delta, "finish_reason": finish_reason}]}),
        json!({"choices": [], "usage": {"prompt_tokens": 20, "completion_tokens": 5}}),
    ];
    events(&chunks) + "data: [DONE]\n\n"
}

/// A string is sent as it is, so that a test can send broken JSON.
fn verbatim(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
