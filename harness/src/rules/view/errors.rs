//! Builds the cause of a finding about an error. A cause distinguishes one bug from another, and
//! contains nothing that varies between runs.

use std::sync::LazyLock;

use regex::Regex;
use sha2::{Digest, Sha256};

use crate::contract::{Marker, Method, js};
use crate::trace::{Call, Thrown};

const MAX_WORDS: usize = 8;
const MAX_CHARACTERS: usize = 80;
const MAX_NAME_BYTES: usize = 40;

/// Matches the parts of a message that vary: a path, or a run of ASCII characters that contains a
/// digit or is very long. It does not rely on spaces, since many languages put none around these.
static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"[!-~&&[^'"]]*(?:/[^\s'"，。：；）]*|[0-9][!-~&&[^'"]]*)|[!-~]{33,}"#)
        .expect("the pattern is valid")
});

/// Returns the cause for an error that a call threw: the method, followed by [`error_cause`].
pub fn throw_cause(call: &Call, error: &Thrown) -> String {
    match (call.method, js::text(&call.params.value["name"])) {
        (Method::Hook, Some(hook)) => format!("hook {hook}: {}", error_cause(error)),
        (method, _) => format!("{method}: {}", error_cause(error)),
    }
}

/// Returns the error's name, the start of its message, and a digest of the code that threw it.
pub fn error_cause(error: &Thrown) -> String {
    let line = error.message.lines().next().unwrap_or_default();
    // Cut the message at its first marker, since the rest quotes the conversation.
    let quote = Marker::find_all(line).next().map(|it| it.marker.word(it.edge));
    let line = quote.and_then(|quote| line.split_once(&quote)).map_or(line, |(start, _)| start);
    let line = VARIABLE.replace_all(line, "#");
    let mut words: Vec<&str> = line.split_whitespace().collect();
    words.dedup();
    words.truncate(MAX_WORDS);
    let words: String = words.join(" ").chars().take(MAX_CHARACTERS).collect();
    let name = &error.name[..error.name.floor_char_boundary(MAX_NAME_BYTES)];
    format!("{name}: {words}{}", place(error).map(|it| format!(" @{it}")).unwrap_or_default())
}

/// Returns a digest of the code that threw the error. If the source cannot be read, as with
/// `--exec`, returns the file's name instead.
fn place(error: &Thrown) -> Option<String> {
    let Some(site) = &error.site else {
        let file = error.frames.first()?.split(':').next()?;
        return file.rsplit('/').next().map(String::from);
    };
    let digest = Sha256::digest(format!("{}\n{}", site.function, site.code));
    Some(hex::encode(&digest[..3]))
}

#[cfg(test)]
mod tests {
    use super::error_cause;
    use crate::trace::Thrown;

    fn cause(message: &str) -> String {
        error_cause(&Thrown { name: "Error".into(), message: message.into(), ..Thrown::default() })
    }

    #[test]
    fn messages_in_any_language_keep_their_words_and_lose_their_ids_and_paths() {
        assert_eq!(cause("会话a1-77不存在"), "Error: 会话#不存在");
        assert_eq!(cause("база данных закрыта"), "Error: база данных закрыта");
        assert_eq!(
            cause("cannot open '/home/엔진/a.db' at row 12"),
            "Error: cannot open '#' at row #"
        );
    }
}
