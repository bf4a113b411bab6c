//! A model on loopback that replies as a script says. It speaks the streaming forms of the
//! Anthropic Messages, OpenAI Responses and Gemini APIs.

use serde_json::{Value, json};
use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

pub enum Reply {
    ToolCall(&'static str, Value),
    EndOfTurn,
}

/// One request that offers tools. Agents send others, such as for a title.
pub struct ModelRequest {
    /// The messages so far, as JSON.
    pub conversation: String,
    pub tools: Value,
    pub tool_result_count: usize,
}

pub struct ScriptedModel {
    pub url: String,
    /// Each request, and whether its reply ended the turn.
    pub exchanges: Arc<Mutex<Vec<(ModelRequest, bool)>>>,
}

impl ScriptedModel {
    pub fn start(script: impl Fn(&ModelRequest) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let model = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            exchanges: Arc::default(),
        };
        let exchanges = model.exchanges.clone();
        let choose_reply = Arc::new(move |request: ModelRequest| {
            let reply = script(&request);
            let mut exchanges = exchanges.lock().unwrap();
            exchanges.push((request, matches!(reply, Reply::EndOfTurn)));
            (reply, format!("call_{}", exchanges.len()))
        });
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let choose_reply = choose_reply.clone();
                thread::spawn(move || handle_connection(&stream, &*choose_reply));
            }
        });
        model
    }
}

fn handle_connection(
    mut stream: &TcpStream,
    choose_reply: &dyn Fn(ModelRequest) -> (Reply, String),
) -> Option<()> {
    let mut reader = BufReader::new(stream);
    let header: Vec<_> =
        (&mut reader).lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
    let length = header
        .iter()
        .find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body).ok()?;
    let body: Value = serde_json::from_slice(&body).unwrap_or_default();
    let path = header.first()?.split([' ', '?']).nth(1)?;
    let (messages, result_marker, build_events): (_, _, fn(Reply, &str) -> Vec<Value>) = match path
    {
        "/v1/messages" => ("messages", r#""type":"tool_result""#, build_anthropic_events),
        "/v1/responses" => ("input", r#"_call_output""#, build_openai_events),
        _ if path.ends_with(":streamGenerateContent") => {
            ("contents", r#""functionResponse""#, build_gemini_events)
        }
        _ => {
            return stream
                .write_all(
                    b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\nConnection: close\r\n\r\n",
                )
                .ok();
        }
    };
    let (conversation, tools) = (body[messages].to_string(), body["tools"].clone());
    let tool_result_count = conversation.matches(result_marker).count();
    let (reply, id) = match tools.get(0) {
        Some(_) => choose_reply(ModelRequest { conversation, tools, tool_result_count }),
        None => (Reply::EndOfTurn, "other".into()),
    };
    let format_event = |event: &Value| {
        let name = event["type"].as_str().map(|name| format!("event: {name}\n"));
        format!("{}data: {event}\n\n", name.unwrap_or_default())
    };
    let events: String = build_events(reply, &id).iter().map(format_event).collect();
    let header = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close";
    write!(stream, "{header}\r\nContent-Length: {}\r\n\r\n{events}", events.len()).ok()
}

fn build_anthropic_events(reply: Reply, id: &str) -> Vec<Value> {
    let (block, delta, stop_reason) = match reply {
        Reply::ToolCall(name, input) => (
            json!({ "type": "tool_use", "id": id, "name": name, "input": {} }),
            json!({ "type": "input_json_delta", "partial_json": input.to_string() }),
            "tool_use",
        ),
        Reply::EndOfTurn => (
            json!({ "type": "text", "text": "" }),
            json!({ "type": "text_delta", "text": "Done." }),
            "end_turn",
        ),
    };
    let usage = json!({ "input_tokens": 1, "output_tokens": 1 });
    let message = json!({ "id": id, "type": "message", "role": "assistant", "model": "scripted", "content": [], "usage": usage });
    vec![
        json!({ "type": "message_start", "message": message }),
        json!({ "type": "content_block_start", "index": 0, "content_block": block }),
        json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": stop_reason }, "usage": usage }),
        json!({ "type": "message_stop" }),
    ]
}

fn build_openai_events(reply: Reply, id: &str) -> Vec<Value> {
    let item = match reply {
        Reply::ToolCall(name, input) => {
            json!({ "type": "function_call", "call_id": id, "name": name, "arguments": input.to_string() })
        }
        Reply::EndOfTurn => {
            json!({ "type": "message", "role": "assistant", "content": [{ "type": "output_text", "text": "Done." }] })
        }
    };
    vec![
        json!({ "type": "response.created", "response": { "id": id } }),
        json!({ "type": "response.output_item.done", "item": item }),
        json!({ "type": "response.completed", "response": { "id": id } }),
    ]
}

fn build_gemini_events(reply: Reply, _: &str) -> Vec<Value> {
    let part = match reply {
        Reply::ToolCall(name, input) => json!({ "functionCall": { "name": name, "args": input } }),
        Reply::EndOfTurn => json!({ "text": "Done." }),
    };
    vec![
        json!({ "candidates": [{ "content": { "role": "model", "parts": [part] }, "finishReason": "STOP" }] }),
    ]
}
