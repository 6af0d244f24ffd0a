//! A mock model: an HTTP server on loopback that plays a script.
//!
//! It keeps no state between requests. The brief says whose script applies, and the number of tool
//! results in the conversation says which step is next, so any number of agents can call at once.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::Value;

use crate::wire::{Api, Response};

pub const DONE: &str = "--- TASK COMPLETION ---\nstatus: DONE\n--- END COMPLETION ---";
pub const PASS: &str = "--- REVIEW ---\nverdict: PASS\n--- END REVIEW ---";

#[derive(Clone, Copy, Debug)]
pub enum Step {
    Write {
        path: &'static str,
        content: &'static str,
    },
    Read(&'static str),
    Shell(&'static str),
    Say(&'static str),
    Refuse(Fault),
    /// Never answer.
    Hang,
}

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Overload,
    Quota,
    BadKey,
    UnknownModel,
    TooLong,
}

/// What the model does in each turn. The last step of each list repeats.
#[derive(Clone)]
pub struct Script {
    pub implementer: Vec<Step>,
    pub reviewer: Vec<Step>,
}

impl Script {
    pub fn always(steps: &[Step]) -> Self {
        Self {
            implementer: steps.to_vec(),
            reviewer: steps.to_vec(),
        }
    }
}

#[derive(Clone)]
pub struct Request {
    pub api: Api,
    pub headers: String,
    pub body: Value,
}

impl Request {
    /// Whether a string in the request's body contains `text`, byte for byte.
    pub fn holds(&self, text: &str) -> bool {
        let encoded = Value::from(text).to_string();
        self.body
            .to_string()
            .contains(&encoded[1..encoded.len() - 1])
    }

    pub fn is_review(&self) -> bool {
        self.holds("--- END REVIEW ---")
    }
}

pub struct Model {
    pub url: String,
    shared: Arc<Mutex<Shared>>,
}

struct Shared {
    script: Script,
    requests: Vec<Request>,
}

impl Model {
    pub fn start(script: Script) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let shared = Arc::new(Mutex::new(Shared {
            script,
            requests: Vec::new(),
        }));
        let served = Arc::clone(&shared);
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let shared = Arc::clone(&served);
                // A client that hangs up is no fault of the test's.
                thread::spawn(move || serve(&stream, &shared).ok());
            }
        });
        Self { url, shared }
    }

    pub fn play(&self, script: Script) {
        self.shared.lock().unwrap().script = script;
    }

    pub fn requests(&self) -> Vec<Request> {
        self.shared.lock().unwrap().requests.clone()
    }
}

fn serve(mut stream: &TcpStream, shared: &Mutex<Shared>) -> io::Result<()> {
    let mut input = BufReader::new(stream);
    let head: Vec<String> = (&mut input)
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let length = head.iter().find_map(|line| {
        line.to_lowercase()
            .strip_prefix("content-length: ")?
            .parse()
            .ok()
    });
    let mut body = vec![0; length.unwrap_or(0)];
    input.read_exact(&mut body)?;

    let path = head
        .first()
        .and_then(|line| line.split([' ', '?']).nth(1))
        .unwrap_or_default();
    let response = match (Api::at(path), serde_json::from_slice(&body)) {
        (Some(api), Ok(body)) => answer(
            Request {
                api,
                headers: head.join("\n"),
                body,
            },
            &mut shared.lock().unwrap(),
        ),
        _ => Some(Response::outside_conversation(path)),
    };
    let Some(Response {
        status,
        content_type,
        body,
    }) = response
    else {
        return io::copy(&mut input, &mut io::sink()).map(drop);
    };
    write!(
        stream,
        "HTTP/1.1 {status} Mock\r\ncontent-type: {content_type}\r\nconnection: close\r\n"
    )?;
    write!(stream, "content-length: {}\r\n\r\n{body}", body.len())
}

fn answer(request: Request, shared: &mut Shared) -> Option<Response> {
    let steps = if request.is_review() {
        &shared.script.reviewer
    } else {
        &shared.script.implementer
    };
    let turn = request
        .body
        .to_string()
        .matches(request.api.tool_result_marker())
        .count();
    let response = request.api.respond(steps[turn.min(steps.len() - 1)], turn);
    shared.requests.push(request);
    response
}
