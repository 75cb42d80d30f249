//! YAML parsing with bounds on size, nesting and alias expansion.

use std::cell::Cell;
use std::fmt;

use serde::de::{self, DeserializeSeed, EnumAccess, MapAccess, SeqAccess, VariantAccess, Visitor};
use serde_yaml::value::{Tag, TaggedValue};
use serde_yaml::{Mapping, Value};

/// The longest document, in bytes.
pub(crate) const MAX_BYTES: usize = 64 * 1024;
/// The parser is quadratic in nesting, so brackets are counted before it runs.
const MAX_BRACKETS: usize = 2_000;
/// What a document may expand to through aliases, in bytes. None without aliases comes near it.
const MAX_EXPANSION: usize = 8 * 1024 * 1024;
const NODE_COST: usize = 64;

/// YAML that cannot be read.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error, serde::Serialize, serde::Deserialize)]
#[error("line {line}: {message}")]
pub struct YamlError {
    /// Counted from 1.
    pub line: usize,
    pub message: String,
}

impl YamlError {
    pub(super) fn whole(message: impl Into<String>) -> Self {
        Self {
            line: 1,
            message: message.into(),
        }
    }
}

impl From<serde_yaml::Error> for YamlError {
    fn from(error: serde_yaml::Error) -> Self {
        let message = error.to_string();
        let cause = message.split(" at line ").next().unwrap_or(&message);
        Self {
            line: error.location().map_or(1, |at| at.line()),
            message: cause.to_owned(),
        }
    }
}

/// Parses one document. Duplicate keys are an error.
pub fn parse(text: &str) -> Result<Value, YamlError> {
    let text = &text[super::lines::text_start(text)..];
    if text.len() > MAX_BYTES {
        return Err(YamlError::whole("the YAML is longer than 64 KB"));
    }
    // Brackets straight after a quote are a wikilink inside a string, or else a syntax error.
    let quoted = || 2 * (text.matches("\"[[").count() + text.matches("'[[").count());
    let brackets = memchr::memchr2_iter(b'[', b'{', text.as_bytes()).count();
    if brackets > MAX_BRACKETS && brackets - quoted() > MAX_BRACKETS {
        return Err(YamlError::whole(
            "the YAML has more than 2,000 opening brackets",
        ));
    }
    Ok(Bounded(&Cell::new(MAX_EXPANSION)).deserialize(serde_yaml::Deserializer::from_str(text))?)
}

/// The value as JSON. Tags are dropped and keys become text.
pub fn to_json(value: Value) -> serde_json::Value {
    match value {
        Value::Null => serde_json::Value::Null,
        Value::Bool(flag) => flag.into(),
        Value::Number(number) => match serde_json::to_value(&number) {
            Ok(finite @ serde_json::Value::Number(_)) => finite,
            _ => number.to_string().into(),
        },
        Value::String(text) => text.into(),
        Value::Sequence(items) => items.into_iter().map(to_json).collect(),
        Value::Mapping(entries) => entries
            .into_iter()
            .map(|(key, value)| (key_text(key), to_json(value)))
            .collect(),
        Value::Tagged(tagged) => to_json(tagged.value),
    }
}

fn key_text(key: Value) -> String {
    match key {
        Value::String(text) => text,
        // An unfilled `{{date}}` reads as a mapping used as a key. Quoting it as JSON would double
        // in length at every level.
        Value::Mapping(entries) => {
            let keys: Vec<String> = entries.into_iter().map(|(key, _)| key_text(key)).collect();
            format!("{{{}}}", keys.join(", "))
        }
        Value::Sequence(items) => items
            .into_iter()
            .map(key_text)
            .collect::<Vec<_>>()
            .join(", "),
        Value::Tagged(tagged) => key_text(tagged.value),
        scalar => to_json(scalar).to_string(),
    }
}

/// Builds a value, and fails once it has grown past the budget.
#[derive(Clone, Copy)]
struct Bounded<'a>(&'a Cell<usize>);

impl Bounded<'_> {
    fn charge<E: de::Error>(self, bytes: usize) -> Result<(), E> {
        let left = self.0.get().checked_sub(bytes);
        self.0
            .set(left.ok_or_else(|| E::custom("the YAML's aliases expand to more than 8 MB"))?);
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Bounded<'_> {
    type Value = Value;

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        self.charge(NODE_COST)?;
        deserializer.deserialize_any(self)
    }
}

macro_rules! scalars {
    ($($method:ident($($name:ident: $kind:ty)?) => $value:expr,)*) => {
        $(fn $method<E: de::Error>(self $(, $name: $kind)?) -> Result<Value, E> { Ok($value.into()) })*
    };
}

impl<'de> Visitor<'de> for Bounded<'_> {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("YAML")
    }

    scalars! {
        visit_unit() => Value::Null,
        visit_none() => Value::Null,
        visit_bool(flag: bool) => flag,
        visit_i64(number: i64) => number,
        visit_u64(number: u64) => number,
        visit_f64(number: f64) => number,
        // An id of twenty digits or more keeps them all as text.
        visit_i128(number: i128) => number.to_string(),
        visit_u128(number: u128) => number.to_string(),
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Value, E> {
        self.charge(text.len()).map(|()| text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| items.next_element_seed(self).transpose())
            .collect::<Result<_, _>>()
            .map(Value::Sequence)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut mapping = Mapping::new();
        while let Some(key) = entries.next_key_seed(self)? {
            if mapping.contains_key(&key) {
                return Err(de::Error::custom(format!(
                    "duplicate entry with key {:?}",
                    key_text(key)
                )));
            }
            mapping.insert(key, entries.next_value_seed(self)?);
        }
        Ok(mapping.into())
    }

    fn visit_enum<A: EnumAccess<'de>>(self, tagged: A) -> Result<Value, A::Error> {
        let (name, content): (String, _) = tagged.variant()?;
        self.charge(name.len())?;
        let value = content.newtype_variant_seed(self)?;
        // `Tag::new` panics on an empty name.
        Ok(if name.is_empty() {
            value
        } else {
            Value::Tagged(Box::new(TaggedValue {
                tag: Tag::new(name),
                value,
            }))
        })
    }
}
