//! A plain HTTP client, the real ntfy server's topics, and a stand-in for Telegram.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{Received, Response, Sandbox, Server, wait_for};

pub const TOKEN: &str = "123456:stand-in-token";
pub const CHAT: i64 = 4711;

/// The status and the body. `None` if the server went away first.
pub fn post(url: &str, headers: &[(&str, &str)], body: impl AsRef<[u8]>) -> Option<(u16, String)> {
    request("POST", url, headers, body.as_ref())
}

pub fn request(
    method: &str,
    url: &str,
    headers: &[(&str, &str)],
    body: &[u8],
) -> Option<(u16, String)> {
    let (address, path) = url
        .strip_prefix("http://")
        .unwrap()
        .split_once('/')
        .unwrap();
    assert!(address.starts_with("127.0.0.1:"), "{url}");
    let mut head = format!(
        "{method} /{path} HTTP/1.0\r\nhost: {address}\r\ncontent-length: {}\r\n",
        body.len()
    );
    head.extend(
        headers
            .iter()
            .map(|(name, value)| format!("{name}: {value}\r\n")),
    );
    let mut stream = TcpStream::connect(address).ok()?;
    // A refusal may come before all is sent.
    let _ = stream.write_all(&[head.as_bytes(), b"\r\n", body].concat());
    let mut answer = String::new();
    let _ = stream.read_to_string(&mut answer);
    let (head, body) = answer.split_once("\r\n\r\n")?;
    Some((head.split(' ').nth(1)?.parse().ok()?, body.to_owned()))
}

pub fn accepting() -> Server {
    Server::start(|_| Response::new(200, "text/plain", "ok"))
}

/// A new topic on the server that `VAULTRUN_TEST_NTFY` names.
pub struct Topic(pub String);

impl Topic {
    pub fn fresh() -> Self {
        let server = std::env::var("VAULTRUN_TEST_NTFY").expect("VAULTRUN_TEST_NTFY is set");
        Self(format!("{server}/t{}", fastrand::u64(..)))
    }

    pub fn publish(&self, text: &str) {
        assert_eq!(post(&self.0, &[], text).unwrap().0, 200);
    }

    pub fn messages(&self) -> Vec<Value> {
        let (_, lines) = request("GET", &format!("{}/json?poll=1", self.0), &[], b"").unwrap();
        lines
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    #[track_caller]
    pub fn message_with(&self, words: &str) -> Value {
        let has = |message: &Value| message["message"].as_str().unwrap().contains(words);
        wait_for(words, || self.messages().into_iter().find(has))
    }
}

#[derive(Default)]
pub struct BotState {
    /// Those that are not yet confirmed.
    pub updates: Vec<Value>,
    pub sent: Vec<Value>,
    /// As if each confirmation were lost in a crash.
    pub redelivers: Vec<Value>,
}

pub struct Telegram {
    pub server: Server,
    state: Arc<Mutex<BotState>>,
}

impl Telegram {
    pub fn start() -> Self {
        let state = Arc::<Mutex<BotState>>::default();
        let shared = state.clone();
        Self {
            server: Server::start(move |request| answer(&shared, request)),
            state,
        }
    }

    /// An item of `notify`, with `content`.
    pub fn target(&self, sandbox: &Sandbox) -> Value {
        std::fs::write(sandbox.root().join("bot.key"), TOKEN).unwrap();
        let chat = json!({"key-file": "bot.key", "chat": CHAT, "base-url": self.server.url()});
        json!({"telegram": chat, "content": true})
    }

    pub fn state(&self) -> MutexGuard<'_, BotState> {
        self.state.lock().unwrap()
    }

    /// A vault that hears from this bot, and captures in `Inbox`.
    pub fn sandbox(&self) -> Sandbox {
        let sandbox = Sandbox::new();
        let mut target = self.target(&sandbox);
        target["replies"] = true.into();
        sandbox.configure(&json!({"notify": [target], "capture": "Inbox"}).to_string());
        sandbox
    }

    /// From the owner, unless `message` says otherwise.
    pub fn send(&self, message: Value) {
        self.update("message", |number| {
            let mut whole = json!({"message_id": number, "date": 1_800_000_000, "from": {"id": CHAT}, "chat": {"id": CHAT}});
            whole.as_object_mut().unwrap().extend(message.as_object().unwrap().clone());
            whole
        });
    }

    pub fn press(&self, data: &str, sender: i64) {
        self.update("callback_query", |number| {
            json!({"id": number.to_string(), "from": {"id": sender}, "message": {"chat": {"id": CHAT}}, "data": data})
        });
    }

    fn update(&self, kind: &str, content: impl FnOnce(usize) -> Value) {
        let mut bot = self.state();
        let number = 100 + bot.updates.len() + bot.redelivers.len();
        bot.updates
            .push(json!({"update_id": number, kind: content(number)}));
    }

    /// Offers all that has been confirmed once more.
    pub fn replay(&self) {
        let mut bot = self.state();
        let again = std::mem::take(&mut bot.redelivers);
        bot.updates.splice(..0, again);
    }

    /// The data of a button below the latest message.
    pub fn button(&self, label: &str) -> Option<String> {
        let message = self.state().sent.last()?.clone();
        let row = message["reply_markup"]["inline_keyboard"][0].as_array()?;
        let data = row.iter().find(|button| button["text"] == label)?["callback_data"].as_str()?;
        assert!(data.len() <= 64);
        Some(data.to_owned())
    }

    pub fn texts(&self) -> Vec<String> {
        let text = |message: &Value| message["text"].as_str().unwrap().to_owned();
        self.state().sent.iter().map(text).collect()
    }
}

fn answer(state: &Mutex<BotState>, request: &Received) -> Response {
    let refuse =
        |status, why: &str| Response::json(status, json!({"ok": false, "description": why}));
    if let Some(path) = request
        .path
        .strip_prefix(&format!("/file/bot{TOKEN}/files/"))
    {
        return Response::new(
            200,
            "application/octet-stream",
            [b"\xff\x00", path.as_bytes()].concat(),
        );
    }
    let Some(method) = request.path.strip_prefix(&format!("/bot{TOKEN}/")) else {
        return refuse(401, "Unauthorized");
    };
    let (mut body, mut bot) = (request.json(), state.lock().unwrap());
    let result = match method {
        "sendMessage" if body["text"].as_str().unwrap().chars().count() > 4096 => {
            return refuse(400, "Bad Request: message is too long");
        }
        "sendMessage" => {
            body["message_id"] = (9000 + bot.sent.len()).into();
            bot.sent.push(body.clone());
            body
        }
        "getUpdates" => {
            let is_confirmed =
                |update: &mut Value| update["update_id"].as_i64() < body["offset"].as_i64();
            let confirmed: Vec<_> = bot.updates.extract_if(.., is_confirmed).collect();
            bot.redelivers.extend(confirmed);
            if bot.updates.is_empty() && body["timeout"] != 0 {
                drop(bot);
                std::thread::sleep(Duration::from_millis(200));
                bot = state.lock().unwrap();
            }
            json!(bot.updates)
        }
        "getFile" if body["file_id"] == "huge" => {
            return refuse(400, "Bad Request: file is too big");
        }
        "getFile" => json!({"file_path": format!("files/{}", body["file_id"].as_str().unwrap())}),
        "getChat" if body["chat_id"] != CHAT => return refuse(400, "Bad Request: chat not found"),
        _ => json!({}),
    };
    Response::json(200, json!({"ok": true, "result": result}))
}
