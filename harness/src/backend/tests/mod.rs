mod model;
mod services;

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use serde_json::Value;
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::{Backend, BackendError, Clock};
use crate::config::Config;
use crate::trace::{Kind, Traffic};

struct TestBackend {
    backend: Backend,
    events: Rc<RefCell<Vec<Kind>>>,
    scratch: TempDir,
}

fn run(test: impl Future<Output = ()>) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    tokio::task::LocalSet::new().block_on(&runtime, test);
}

async fn until(mut holds: impl FnMut() -> bool) {
    let wait = async {
        while !holds() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), wait).await.expect("it never came to hold");
}

async fn refusal(toml: &str) -> String {
    TestBackend::try_new(toml).await.err().expect("the backend started").to_string()
}

impl TestBackend {
    async fn new(toml: &str) -> Self {
        Self::try_new(toml).await.unwrap()
    }

    async fn try_new(toml: &str) -> Result<Self, BackendError> {
        let scratch = TempDir::with_prefix("back end 한글").unwrap();
        let backend =
            Backend::start(&Config::parse(toml).unwrap(), scratch.path(), Clock::real()).await?;
        let events = Rc::<RefCell<Vec<Kind>>>::default();
        let sink = events.clone();
        backend.attach(
            &crate::scenario::script::Script::default(),
            Rc::new(move |_, event| sink.borrow_mut().push(event)),
        );
        Ok(Self { backend, events, scratch })
    }

    async fn connect(&self, name: &str) -> TcpStream {
        let address = self.backend.expand_text(&format!("{{{name}.host}}:{{{name}.port}}"));
        TcpStream::connect(address).await.unwrap()
    }

    async fn send(&self, path: &str, body: &str) -> TcpStream {
        let mut stream = self.connect("model").await;
        let length = body.len();
        let request = format!("POST {path} HTTP/1.0\r\nContent-Length: {length}\r\n\r\n{body}");
        stream.write_all(request.as_bytes()).await.unwrap();
        stream
    }

    /// Posts a request, and returns the status and the body of the model's answer.
    async fn post(&self, path: &str, body: impl ToString) -> (u16, String) {
        let mut answer = String::new();
        self.send(path, &body.to_string()).await.read_to_string(&mut answer).await.unwrap();
        let (head, body) = answer.split_once("\r\n\r\n").unwrap();
        (head.split(' ').nth(1).unwrap().parse().unwrap(), body.into())
    }

    async fn post_json(&self, path: &str, body: Value) -> Value {
        serde_json::from_str(&self.post(path, body).await.1).unwrap()
    }

    fn traffic(&self) -> Vec<(Vec<u32>, bool)> {
        self.backend.relay.flush();
        let read = |event: &Kind| match event {
            Kind::Traffic(Traffic { markers, delivery, .. }) => {
                Some((markers.iter().map(|marker| marker.index).collect(), delivery.has_arrived()))
            }
            _ => None,
        };
        self.events.borrow().iter().filter_map(read).collect()
    }
}
