//! MCP on standard input and output. rmcp's own transport drops a line that it cannot parse, and its client
//! would wait for ever. This one mends what it can, and answers the rest with an error.

use std::sync::Arc;

use rmcp::{
    RoleServer,
    model::{ClientJsonRpcMessage, ErrorCode, ServerJsonRpcMessage},
    transport::Transport,
};
use serde::{Deserialize, Serialize, de::IgnoredAny};
use serde_json::{Value, json};
use tabwire_gateway_mcp::json::mend_message;
use tokio::{
    io::{self, AsyncBufReadExt as _, AsyncWriteExt as _, BufReader, Stdout},
    sync::{Mutex, mpsc},
};

pub struct Lines {
    received: mpsc::Receiver<ClientJsonRpcMessage>,
    output: Output,
}

#[derive(Clone)]
struct Output(Arc<Mutex<Stdout>>);

/// All that an answer needs. The rest is skipped, however deep it is.
#[derive(Deserialize)]
struct Envelope {
    id: Option<Value>,
    method: Option<IgnoredAny>,
}

impl Lines {
    pub fn open() -> Self {
        let (messages, received) = mpsc::channel(1);
        let output = Output(Arc::new(Mutex::new(io::stdout())));
        tokio::spawn(read(messages, output.clone()));
        Self { received, output }
    }
}

impl Transport<RoleServer> for Lines {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.output.clone().write(message)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.received.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        self.output.0.lock().await.flush().await
    }
}

impl Output {
    async fn write(self, message: impl Serialize) -> io::Result<()> {
        let mut line = serde_json::to_vec(&message)?;
        line.push(b'\n');
        let mut stdout = self.0.lock().await;
        stdout.write_all(&line).await?;
        stdout.flush().await
    }
}

async fn read(messages: mpsc::Sender<ClientJsonRpcMessage>, output: Output) -> io::Result<()> {
    let mut lines = BufReader::new(io::stdin()).split(b'\n');
    while let Some(line) = lines.next_segment().await? {
        // Windows' shells begin their output with a byte order mark.
        let line = String::from_utf8_lossy(&line);
        let line = mend_message(line.trim_start_matches('\u{feff}').trim().as_bytes());
        match serde_json::from_slice(&line) {
            Ok(message) => messages.send(message).await.map_err(|_| io::ErrorKind::BrokenPipe)?,
            Err(_) if line.is_empty() => {}
            Err(error) => {
                if let Some(answer) = refusal(&line, &error) {
                    output.clone().write(answer).await?;
                }
            }
        }
    }
    Ok(())
}

/// `None` for a notification or a response, which gets no answer.
fn refusal(line: &[u8], error: &serde_json::Error) -> Option<Value> {
    let answer = |id: Value, code, message: &str| json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}});
    let refuse = |Envelope { id, method }, message: &str| {
        method.and(id).map(|id| answer(id, ErrorCode::INVALID_REQUEST, message))
    };
    if let Ok(batch) = serde_json::from_slice::<Vec<Envelope>>(line) {
        let answers: Vec<_> =
            batch.into_iter().filter_map(|it| refuse(it, "Send one message a line.")).collect();
        return (!answers.is_empty()).then(|| answers.into());
    }
    match serde_json::from_slice(line) {
        Ok(envelope) => refuse(envelope, &format!("The request cannot be read, so nothing ran: {error}.")),
        Err(_) => {
            Some(answer(Value::Null, ErrorCode::PARSE_ERROR, &format!("The line is not JSON-RPC: {error}.")))
        }
    }
}
