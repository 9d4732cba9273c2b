//! A client of the DevTools protocol. It uses a pipe, so that other users of the machine find no open port.

use std::{collections::HashMap, os::unix::net::UnixStream as BlockingStream, sync::Arc};

use anyhow::{Context as _, Result, bail};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt as _, AsyncWriteExt as _, BufReader},
    net::UnixStream,
    sync::{mpsc, oneshot},
};

/// The tab's events, as raw protocol messages.
pub type Events = mpsc::UnboundedReceiver<Value>;

/// A message, and where its reply goes.
type Command = (Value, oneshot::Sender<Value>);

#[derive(Clone)]
pub struct DevTools {
    commands: mpsc::UnboundedSender<Command>,
    /// The tab that commands go to. Without one, they go to the browser.
    session: Option<Arc<str>>,
}

impl DevTools {
    pub fn connect(pipe: BlockingStream) -> Result<(Self, Events)> {
        pipe.set_nonblocking(true)?;
        let (commands, command_receiver) = mpsc::unbounded_channel();
        let (event_sender, events) = mpsc::unbounded_channel();
        tokio::spawn(run_pipe(UnixStream::from_std(pipe)?, command_receiver, event_sender));
        Ok((Self { commands, session: None }, events))
    }

    /// Opens a blank tab, to which all later commands go.
    pub async fn open_tab(&mut self) -> Result<()> {
        let tab = self.send("Target.createTarget", json!({"url": "about:blank"})).await?;
        let target = json!({"targetId": tab["targetId"], "flatten": true});
        let attached = self.send("Target.attachToTarget", target).await?;
        self.session = attached["sessionId"].as_str().map(Arc::from);
        Ok(())
    }

    pub async fn send(&self, method: &str, params: Value) -> Result<Value> {
        let mut command = json!({"method": method, "params": params});
        if let Some(session) = &self.session {
            command["sessionId"] = json!(**session);
        }
        let (reply_sender, reply) = oneshot::channel();
        self.commands.send((command, reply_sender)).ok().context("the browser has ended")?;
        let mut reply = reply.await.ok().context("the browser has ended")?;
        match reply["error"]["message"].as_str() {
            Some(message) => bail!("the browser refused {method}: {message}"),
            None => Ok(reply["result"].take()),
        }
    }
}

/// Writes commands, and sorts what comes back into replies and events. Each message is JSON, and ends with a NUL.
async fn run_pipe(
    pipe: UnixStream,
    mut commands: mpsc::UnboundedReceiver<Command>,
    events: mpsc::UnboundedSender<Value>,
) -> Result<()> {
    let (reader, mut writer) = pipe.into_split();
    let mut messages = BufReader::new(reader).split(0);
    let mut pending = HashMap::new();
    let mut last_id = 0_u64;
    loop {
        tokio::select! {
            command = commands.recv() => {
                let Some((mut command, reply)) = command else { return Ok(()) };
                last_id += 1;
                command["id"] = json!(last_id);
                pending.insert(last_id, reply);
                writer.write_all(format!("{command}\0").as_bytes()).await?;
            }
            message = messages.next_segment() => {
                let Some(message) = message? else { return Ok(()) };
                // A page can log half of a surrogate pair, which serde_json rejects.
                let Ok(message) = serde_json::from_slice::<Value>(&message) else { continue };
                match message["id"].as_u64().and_then(|id| pending.remove(&id)) {
                    Some(reply) => drop(reply.send(message)),
                    None => events.send(message)?,
                }
            }
        }
    }
}
