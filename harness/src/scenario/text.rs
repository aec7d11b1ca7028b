//! The text of a message: a size, literal words, or both.

use schemars::JsonSchema;
use serde::de::{self, MapAccess, Visitor, value::MapAccessDeserializer};
use serde::{Deserialize, Serialize};

use super::is_default;

/// A size's name, literal words, or a full description.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Text {
    Size(Size),
    Words(String),
    Spec(TextSpec),
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Size {
    /// No text at all.
    Empty,
    /// 30 tokens.
    Small,
    /// 300 tokens.
    Medium,
    /// 3,000 tokens.
    Large,
    /// 30,000 tokens.
    Huge,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TextSpec {
    /// Literal words, put before the first marker.
    #[serde(skip_serializing_if = "is_default")]
    pub words: String,
    /// Leave out the markers and the filler, so that `words` is the whole text.
    #[serde(skip_serializing_if = "is_default")]
    pub bare: bool,
    /// How much filler goes between the markers, by the host's estimate.
    #[serde(skip_serializing_if = "is_default")]
    pub tokens: u32,
    /// What the filler is made of.
    #[serde(skip_serializing_if = "is_default")]
    pub of: Filler,
    /// Texts with the same label are equal, markers included.
    #[serde(skip_serializing_if = "is_default")]
    pub label: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Filler {
    #[default]
    Ascii,
    Cjk,
    Emoji,
    /// A few log lines, over and over.
    Lines,
}

impl Text {
    pub fn of_size(tokens: u32) -> Self {
        Self::Spec(TextSpec { tokens, ..TextSpec::default() })
    }

    /// Returns about how many tokens it has, without its markers.
    pub fn tokens(&self) -> u64 {
        let spec = self.spec();
        u64::from(spec.tokens) + spec.words.len() as u64 / 4
    }
    pub fn spec(&self) -> TextSpec {
        let filled = |tokens| TextSpec { tokens, ..TextSpec::default() };
        match self {
            Self::Size(Size::Empty) => TextSpec { bare: true, ..TextSpec::default() },
            Self::Size(Size::Small) => filled(30),
            Self::Size(Size::Medium) => filled(300),
            Self::Size(Size::Large) => filled(3_000),
            Self::Size(Size::Huge) => filled(30_000),
            Self::Words(words) => TextSpec { words: words.clone(), ..TextSpec::default() },
            Self::Spec(spec) => spec.clone(),
        }
    }
}

impl Default for Text {
    fn default() -> Self {
        Self::Size(Size::Small)
    }
}

// An untagged derive would hide which key of a description is wrong, and where.
impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: de::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TextVisitor)
    }
}

struct TextVisitor;

impl<'de> Visitor<'de> for TextVisitor {
    type Value = Text;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a size such as `small`, some words, or a map such as `{ tokens: 500 }`")
    }

    fn visit_str<E: de::Error>(self, words: &str) -> Result<Text, E> {
        let size = Size::deserialize(de::value::StrDeserializer::<E>::new(&words.to_lowercase()));
        Ok(size.map_or_else(|_| Text::Words(words.into()), Text::Size))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Text, A::Error> {
        TextSpec::deserialize(MapAccessDeserializer::new(map)).map(Text::Spec)
    }
}
