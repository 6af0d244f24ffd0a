//! As much of each vendor's API as its CLI needs for one step. The errors are imitations.

use serde_json::{Value, json};

use crate::model::{Fault, Step};

/// What every response claims to have used.
pub const INPUT_TOKENS: u64 = 300;
pub const OUTPUT_TOKENS: u64 = 7;
const CACHED_TOKENS: u64 = 120;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    Anthropic,
    OpenAi,
    Google,
}

pub struct Response {
    pub status: u16,
    pub content_type: &'static str,
    pub body: String,
}

impl Response {
    fn json(status: u16, body: &Value) -> Self {
        Self {
            status,
            content_type: "application/json",
            body: body.to_string(),
        }
    }

    fn events(events: &[Value]) -> Self {
        let frame = |event: &Value| match event["type"].as_str() {
            Some(name) => format!("event: {name}\ndata: {event}\n\n"),
            None => format!("data: {event}\n\n"),
        };
        Self {
            status: 200,
            content_type: "text/event-stream",
            body: events.iter().map(frame).collect(),
        }
    }

    /// Answers a request that is not part of the conversation. Only the one with which Gemini
    /// chooses a model needs a real answer.
    pub fn outside_conversation(path: &str) -> Self {
        if !path.ends_with(":generateContent") {
            return Self::json(404, &json!({}));
        }
        let choice = json!({"complexity_reasoning": "", "complexity_score": 1, "reasoning": "", "model_choice": "flash"});
        Self::json(
            200,
            &json!({"candidates": [candidate(&json!({"text": choice.to_string()}))]}),
        )
    }
}

impl Api {
    pub fn at(path: &str) -> Option<Self> {
        let endings = [
            ("/messages", Self::Anthropic),
            ("/responses", Self::OpenAi),
            (":streamGenerateContent", Self::Google),
        ];
        endings
            .into_iter()
            .find_map(|(ending, api)| path.ends_with(ending).then_some(api))
    }

    /// A text that occurs in a request once for each tool call that has been answered.
    pub fn tool_result_marker(self) -> &'static str {
        match self {
            Self::Anthropic => r#""type":"tool_result""#,
            Self::OpenAi => r#""type":"custom_tool_call_output""#,
            Self::Google => r#""functionResponse":"#,
        }
    }

    pub fn respond(self, step: Step, turn: usize) -> Option<Response> {
        match self {
            Self::Anthropic => anthropic(step, turn),
            Self::OpenAi => openai(step, turn),
            Self::Google => google(step),
        }
    }
}

fn anthropic(step: Step, turn: usize) -> Option<Response> {
    let tool = |name: &str, input: Value| {
        let block =
            json!({"type": "tool_use", "id": format!("toolu_{turn}"), "name": name, "input": {}});
        (
            block,
            json!({"type": "input_json_delta", "partial_json": input.to_string()}),
            "tool_use",
        )
    };
    let (block, delta, stop_reason) = match step {
        Step::Write { path, content } => {
            tool("Write", json!({"file_path": path, "content": content}))
        }
        Step::Hang => return None,
        Step::Read(path) => tool("Read", json!({"file_path": path})),
        Step::Shell(command) => tool("Bash", json!({"command": command})),
        Step::Say(text) => (
            json!({"type": "text", "text": ""}),
            json!({"type": "text_delta", "text": text}),
            "end_turn",
        ),
        Step::Refuse(fault) => {
            let (status, kind, message) = match fault {
                Fault::Overload => (529, "overloaded_error", "Overloaded"),
                Fault::Quota => (
                    400,
                    "invalid_request_error",
                    "Your credit balance is too low.",
                ),
                Fault::BadKey => (401, "authentication_error", "invalid x-api-key"),
                Fault::UnknownModel => (404, "not_found_error", "model: gone"),
                Fault::TooLong => (
                    400,
                    "invalid_request_error",
                    "prompt is too long: 300001 tokens > 200000 maximum",
                ),
            };
            return Some(Response::json(
                status,
                &json!({"type": "error", "error": {"type": kind, "message": message}}),
            ));
        }
    };
    let usage = json!({"input_tokens": INPUT_TOKENS - CACHED_TOKENS, "cache_read_input_tokens": CACHED_TOKENS});
    let message = json!({"id": format!("msg_{turn}"), "role": "assistant", "model": "mock", "content": [], "usage": usage});
    Some(Response::events(&[
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": {"output_tokens": OUTPUT_TOKENS}}),
        json!({"type": "message_stop"}),
    ]))
}

fn openai(step: Step, turn: usize) -> Option<Response> {
    // Codex's default model has one tool, which runs JavaScript that calls the others.
    let tool = |name: &str, argument: Value| {
        let script = format!("const result = await tools.{name}({argument}); text(result);");
        json!({"type": "custom_tool_call", "name": "exec", "call_id": format!("call_{turn}"), "input": script})
    };
    let item = match step {
        Step::Write { path, content } => {
            let added = content.trim_end().replace('\n', "\n+");
            tool(
                "apply_patch",
                json!(format!(
                    "*** Begin Patch\n*** Add File: {path}\n+{added}\n*** End Patch\n"
                )),
            )
        }
        Step::Hang => return None,
        Step::Read(path) => tool("exec_command", json!({"cmd": format!("cat {path}")})),
        Step::Shell(command) => tool("exec_command", json!({"cmd": command})),
        Step::Say(text) => {
            json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]})
        }
        Step::Refuse(fault) => {
            let (status, code, message) = match fault {
                Fault::Overload => (503, "server_is_overloaded", "Try later."),
                Fault::Quota => (429, "insufficient_quota", "No credit is left."),
                Fault::BadKey => (401, "invalid_api_key", "The key is wrong."),
                Fault::UnknownModel => (404, "model_not_found", "The model `gone` does not exist."),
                Fault::TooLong => (400, "context_length_exceeded", "Too many tokens."),
            };
            return Some(Response::json(
                status,
                &json!({"error": {"type": code, "code": code, "message": message}}),
            ));
        }
    };
    let usage = json!({
        "input_tokens": INPUT_TOKENS,
        "input_tokens_details": {"cached_tokens": CACHED_TOKENS},
        "output_tokens": OUTPUT_TOKENS,
        "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
    });
    Some(Response::events(&[
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": format!("resp_{turn}"), "usage": usage}}),
    ]))
}

fn google(step: Step) -> Option<Response> {
    let tool = |name: &str, args: Value| json!({"functionCall": {"name": name, "args": args}});
    let part = match step {
        Step::Write { path, content } => {
            tool("write_file", json!({"file_path": path, "content": content}))
        }
        Step::Hang => return None,
        Step::Read(path) => tool("read_file", json!({"file_path": path})),
        Step::Shell(command) => tool("run_shell_command", json!({"command": command})),
        Step::Say(text) => json!({"text": text}),
        Step::Refuse(fault) => {
            let (code, status, message) = match fault {
                Fault::Overload => (503, "UNAVAILABLE", "Try later."),
                Fault::Quota => (429, "RESOURCE_EXHAUSTED", "None is left today."),
                Fault::BadKey => (400, "INVALID_ARGUMENT", "API key not valid."),
                Fault::UnknownModel => (
                    404,
                    "NOT_FOUND",
                    "models/gone is not found for API version v1beta.",
                ),
                Fault::TooLong => (
                    400,
                    "INVALID_ARGUMENT",
                    "The input exceeds the maximum number of tokens allowed.",
                ),
            };
            let mut error = json!({"code": code, "status": status, "message": message});
            if let Fault::Quota = fault {
                let kind = "type.googleapis.com/google.rpc.QuotaFailure";
                error["details"] =
                    json!([{"@type": kind, "violations": [{"quotaId": "RequestsPerDay"}]}]);
            }
            return Some(Response::json(code, &json!({"error": error})));
        }
    };
    let usage = json!({
        "promptTokenCount": INPUT_TOKENS,
        "cachedContentTokenCount": CACHED_TOKENS,
        "candidatesTokenCount": OUTPUT_TOKENS,
        "totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS,
    });
    Some(Response::events(&[
        json!({"candidates": [candidate(&part)], "usageMetadata": usage}),
    ]))
}

fn candidate(part: &Value) -> Value {
    json!({"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"})
}
