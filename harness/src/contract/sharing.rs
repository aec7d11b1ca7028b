//! Serialises messages so that each is written once, however many calls and requests hold it.

use std::cell::RefCell;
use std::collections::HashMap;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::Message;

thread_local! {
    /// The messages of the current document, by the ids that they are written with.
    static SEEN: RefCell<HashMap<u64, Message>> = RefCell::default();
}

/// Runs a function that writes or reads one document with messages in it.
pub fn sharing_messages<T>(convert: impl FnOnce() -> T) -> T {
    let result = convert();
    SEEN.take();
    result
}

impl Serialize for Message {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let is_new = SEEN.with_borrow_mut(|seen| seen.insert(self.id(), self.clone()).is_none());
        (self.id(), is_new.then(|| [self.value()])).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Message {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (id, value) = <(u64, Option<[Value; 1]>)>::deserialize(deserializer)?;
        SEEN.with_borrow_mut(|seen| {
            seen.extend(value.map(|[value]| (id, Self::new(value))));
            seen.get(&id).cloned().ok_or_else(|| Error::custom("a message is not defined"))
        })
    }
}
