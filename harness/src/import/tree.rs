//! Finds the active branch among the entries of a session, as the host does.

use std::collections::HashMap;

use serde_json::Value;

/// The types of entry that are part of the conversation. Any other only links its neighbours.
const CONVERSATION_TYPES: [&str; 10] = [
    "branch_summary",
    "compaction",
    "custom",
    "custom_message",
    "label",
    "message",
    "model_change",
    "reset",
    "session_info",
    "thinking_level_change",
];

/// The index of a node, or `None` for the place before the first entry.
type Place = Option<usize>;

/// The entries of a session. A retry, an edit or a rewind leaves other branches behind.
pub struct Tree<T> {
    nodes: Vec<Node<T>>,
    indices: HashMap<String, usize>,
    /// The end of the active branch.
    leaf: Place,
    /// What the host's next entry names as its parent. After a side entry, it is not the leaf.
    cursor: Place,
    latest_reset: Place,
}

struct Node<T> {
    item: T,
    parent: Place,
    /// The nearest reset on the way to the root.
    reset: Place,
    /// Whether this is a rewind that names a missing entry.
    is_broken: bool,
}

impl<T> Tree<T> {
    pub fn new() -> Self {
        let (nodes, indices, leaf, cursor, latest_reset) = Default::default();
        Self { nodes, indices, leaf, cursor, latest_reset }
    }

    /// Places `item` where the links of the stored `entry` say.
    pub fn add(&mut self, entry: &Value, item: T) {
        let kind = entry["type"].as_str().unwrap_or_default();
        if CONVERSATION_TYPES.contains(&kind) {
            self.add_to_conversation(entry, item);
        } else if kind == "leaf" {
            self.rewind(entry, item);
        } else if kind != "session" && entry.get("parentId").is_some() {
            self.cursor = self.insert(entry, item, self.find(entry.get("parentId")).flatten());
        }
    }

    /// Puts `item` at the end of the active branch.
    pub fn push(&mut self, item: T) {
        self.leaf = self.insert(&Value::Null, item, self.leaf);
    }

    /// Returns the items from the root to the leaf.
    pub fn into_active_branch(self) -> Vec<T> {
        let (mut wanted, mut branch) = (self.leaf, Vec::new());
        for (index, node) in self.nodes.into_iter().enumerate().rev() {
            if wanted == Some(index) {
                branch.push(node.item);
                wanted = node.parent;
            }
        }
        branch.reverse();
        branch
    }

    fn add_to_conversation(&mut self, entry: &Value, item: T) {
        let is_side = entry["appendMode"] == "side";
        let parent = match self.find(entry.get("parentId")) {
            named if is_side && entry.get("parentId").is_some() => named.flatten(),
            Some(named) if named != self.cursor && self.is_reachable(named) => named,
            // The oldest transcripts name no parents, and a damaged line leaves an orphan.
            _ => self.leaf,
        };
        self.cursor = self.insert(entry, item, parent);
        if !is_side {
            self.leaf = self.cursor;
        }
    }

    /// A `leaf` entry moves the end of the active branch to its target.
    fn rewind(&mut self, entry: &Value, item: T) {
        let whole = |name| {
            let is_broken = |place: &Place| place.is_some_and(|index| self.nodes[index].is_broken);
            self.find(entry.get(name)).filter(|place| !is_broken(place))
        };
        let target = whole("targetId");
        let cursor = entry.get("appendParentId").map_or(target, |_| whole("appendParentId"));
        let is_reachable = target.map_or(self.latest_reset.is_none(), |it| self.is_reachable(it));
        match target.zip(cursor) {
            _ if !is_reachable => self.cursor = self.leaf,
            Some(places) => (self.leaf, self.cursor) = places,
            None => {
                self.insert(entry, item, self.find(entry.get("parentId")).flatten());
                let node = self.nodes.last_mut().expect("a node was just added");
                (node.is_broken, node.reset) = (true, None);
                return;
            }
        }
        self.insert(entry, item, self.leaf);
    }

    /// Says whether the active branch can move to a place. It never goes back past a reset.
    fn is_reachable(&self, place: Place) -> bool {
        self.reset_before(place) == self.latest_reset
    }

    fn reset_before(&self, place: Place) -> Place {
        self.nodes[place?].reset
    }

    /// Returns the place that a field names, or `None` if the field or its entry is missing.
    fn find(&self, id: Option<&Value>) -> Option<Place> {
        match id? {
            Value::Null => Some(None),
            id => self.indices.get(id.as_str()?).copied().map(Some),
        }
    }

    fn insert(&mut self, entry: &Value, item: T, parent: Place) -> Place {
        let (index, mut reset) = (self.nodes.len(), self.reset_before(parent));
        if entry["type"] == "reset" {
            (reset, self.latest_reset) = (Some(index), Some(index));
        }
        self.indices.extend(entry["id"].as_str().map(|id| (id.into(), index)));
        self.nodes.push(Node { item, parent, reset, is_broken: false });
        Some(index)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn entry(kind: &str, id: &str, parent: &str) -> Value {
        json!({ "type": kind, "id": id, "parentId": (!parent.is_empty()).then_some(parent) })
    }

    fn with(mut entry: Value, name: &str, value: impl Into<Value>) -> Value {
        entry[name] = value.into();
        entry
    }

    fn message(id: &str, parent: &str) -> Value {
        entry("message", id, parent)
    }

    fn side(id: &str, parent: &str) -> Value {
        with(message(id, parent), "appendMode", "side")
    }

    fn rewind(parent: &str, target: impl Into<Value>) -> Value {
        with(entry("leaf", "L", parent), "targetId", target)
    }

    /// Returns the ids of the messages on the active branch, when `more` follows a, b and c.
    fn branch(more: &[Value]) -> String {
        let mut tree = Tree::new();
        for entry in [message("a", ""), message("b", "a"), message("c", "b")].iter().chain(more) {
            tree.add(entry, entry.clone());
        }
        let messages = tree.into_active_branch().into_iter().filter(|it| it["type"] == "message");
        messages.map(|it| it["id"].as_str().unwrap().to_owned()).collect()
    }

    #[test]
    fn a_side_entry_or_an_unknown_one_moves_no_leaf() {
        assert_eq!(branch(&[side("s", "a")]), "abc");
        assert_eq!(branch(&[side("s", "a"), message("d", "s")]), "abcd");
        assert_eq!(branch(&[entry("usage", "u", "a")]), "abc");
        assert_eq!(branch(&[entry("usage", "u", "a"), message("d", "u")]), "abcd");
    }

    #[test]
    fn a_rewind_or_an_edit_leaves_a_branch_behind() {
        assert_eq!(branch(&[message("d", "a")]), "ad");
        assert_eq!(branch(&[message("d", "")]), "d");
        assert_eq!(branch(&[rewind("c", "a")]), "a");
        assert_eq!(branch(&[rewind("c", "a"), message("d", "L")]), "ad");
        assert_eq!(branch(&[rewind("c", Value::Null), message("d", "")]), "d");
        let appending = with(rewind("c", "a"), "appendParentId", "c");
        assert_eq!(branch(&[appending, message("d", "c")]), "ad");
    }

    #[test]
    fn a_link_to_a_missing_entry_loses_nothing() {
        assert_eq!(branch(&[rewind("c", "gone"), message("d", "L")]), "abcd");
        assert_eq!(branch(&[message("d", "gone")]), "abcd");
    }

    #[test]
    fn nothing_leads_back_past_a_reset() {
        let reset = || entry("reset", "r", "c");
        assert_eq!(branch(&[reset(), message("d", "r"), rewind("d", "a")]), "abcd");
        assert_eq!(branch(&[reset(), message("d", "a")]), "abcd");
        assert_eq!(branch(&[reset(), message("d", "r"), rewind("d", "r")]), "abc");
    }
}
