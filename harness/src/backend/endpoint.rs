//! A real model behind an OpenAI-compatible endpoint, whose answers are cached in files.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, OnceLock};
use std::time::Duration;

use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::extract::DEFAULT_TOKENS;
use crate::atomic;

const MAX_ERROR_CHARACTERS: usize = 300;
/// The values of `finish_reason` with which an answer is no summary, whatever its text.
const FAILED_ENDINGS: [&str; 3] = ["content_filter", "error", "tool_calls"];

/// Local servers leave a model's reasoning in the text. Its end is missing if it was cut off.
static REASONING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?s)\A\s*<think(?:ing)?>.*?(?:</think(?:ing)?>|\z)").expect("the pattern is valid")
});

pub struct Endpoint {
    /// The base address, such as `http://localhost:8080/v1`.
    url: String,
    pub model: String,
    key: Option<String>,
    cache: PathBuf,
    agent: ureq::Agent,
    requests: AtomicUsize,
    failure: OnceLock<String>,
}

#[derive(Serialize, Deserialize)]
struct Answer {
    text: String,
    is_cut_off: bool,
}

impl Answer {
    fn has_summary(&self) -> bool {
        REASONING.replace(&self.text, "").chars().any(char::is_alphanumeric)
    }
}

impl Endpoint {
    pub const TIMEOUT: Duration = Duration::from_mins(10);

    pub fn new(url: &str, model: String, key: Option<String>, cache: PathBuf) -> Self {
        // `ring` compiles much faster than `aws-lc`, which is ureq's default.
        #[expect(deprecated, reason = "it has no post-quantum key exchange, as the manual says")]
        let crypto = rustls::crypto::ring::default_provider().into();
        let tls = ureq::tls::TlsConfig::builder().unversioned_rustls_crypto_provider(crypto);
        // A redirect could send the conversation to an address that the user did not name.
        let settings = ureq::Agent::config_builder()
            .timeout_global(Some(Self::TIMEOUT))
            .tls_config(tls.build())
            .max_redirects(0)
            .http_status_as_error(false);
        let (url, agent) = (url.trim_end_matches('/').into(), settings.build().into());
        Self { url, model, key, cache, agent, requests: 0.into(), failure: OnceLock::new() }
    }

    /// Returns the answer, and whether it stopped at the output limit. The call blocks the host's
    /// thread, so the virtual clock moves as it does for a cached answer. After a
    /// [failure](Self::failure) every answer is empty.
    pub fn complete(&self, prompt: &str, max_tokens: Option<u64>) -> (String, bool) {
        let request = json!({
            "model": self.model,
            "messages": [{ "role": "user", "content": prompt }],
            "max_tokens": max_tokens.unwrap_or(DEFAULT_TOKENS),
            "temperature": 0,
        });
        let answer = self.failure.get().is_none().then(|| self.cached_or_sent(&request));
        match answer {
            Some(Ok(answer)) => return (answer.text, answer.is_cut_off),
            Some(Err(problem)) => _ = self.failure.set(self.without_key(&problem)),
            None => {}
        }
        Default::default()
    }

    /// Returns the error of the first request that failed.
    pub fn failure(&self) -> Option<&str> {
        self.failure.get().map(String::as_str)
    }

    /// Returns how many requests the cache could not answer.
    pub fn requests(&self) -> usize {
        self.requests.load(Ordering::Relaxed)
    }

    fn cached_or_sent(&self, request: &Value) -> Result<Answer, String> {
        let digest = Sha256::digest(format!("{} {request}", self.url));
        let file = self.cache.join(hex::encode(digest)).with_extension("json");
        let cached = std::fs::read(&file).ok().and_then(|it| serde_json::from_slice(&it).ok());
        if let Some(answer) = cached.filter(Answer::has_summary) {
            return Ok(answer);
        }
        let answer = self.send(request)?;
        atomic::write(&file, &json!(answer).to_string()).map_err(|cause| {
            format!("its answer cannot be cached in {}: {cause}", file.display())
        })?;
        Ok(answer)
    }

    fn send(&self, request: &Value) -> Result<Answer, String> {
        self.requests.fetch_add(1, Ordering::Relaxed);
        let mut post = self.agent.post(format!("{}/chat/completions", self.url));
        if let Some(key) = &self.key {
            post = post.header("authorization", format!("Bearer {key}"));
        }
        let mut response = post.send_json(request).map_err(|cause| cause.to_string())?;
        let body = response.body_mut().read_to_string().map_err(|cause| cause.to_string())?;
        let fields = serde_json::from_str::<Value>(&body).unwrap_or_default();
        let (choice, status) = (&fields["choices"][0], response.status());
        let ending = choice["finish_reason"].as_str().unwrap_or_default();
        let text = choice["message"]["content"].as_str().unwrap_or_default().into();
        let answer = Answer { text, is_cut_off: ending == "length" };
        if status.is_success() && answer.has_summary() && !FAILED_ENDINGS.contains(&ending) {
            return Ok(answer);
        }
        let start: String = self.without_key(&body).chars().take(MAX_ERROR_CHARACTERS).collect();
        let why = if answer.is_cut_off { " before its output limit" } else { "" };
        Err(format!("it answered {status} with no summary{why}: {start}"))
    }

    fn without_key(&self, text: &str) -> String {
        self.key.iter().fold(text.into(), |text, key| text.replace(key, "[redacted]"))
    }
}

#[test]
fn an_https_endpoint_is_offered_a_handshake() {
    const HANDSHAKE_RECORD: u8 = 22;

    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    let server = std::thread::spawn(move || {
        let mut first_byte = [0];
        std::io::Read::read_exact(&mut listener.accept().unwrap().0, &mut first_byte).unwrap();
        first_byte
    });
    let cache = tempfile::tempdir().unwrap();
    let endpoint = Endpoint::new(&url, "model".into(), None, cache.path().into());
    endpoint.complete("Summarise this.", None);
    let failure = endpoint.failure().unwrap();
    assert!(failure.starts_with("io: "), "{failure}");
    assert_eq!(server.join().unwrap(), [HANDSHAKE_RECORD]);
}
