//! Reads nested settings by the rules of the top-level keys, whichever folder defines them: any
//! letter case or separator, a blank key is absent, and an unknown key is an error.

use std::cell::RefCell;
use std::collections::VecDeque;

use serde::de::{
    DeserializeOwned, DeserializeSeed, Deserializer, Error as _, IntoDeserializer, MapAccess,
    SeqAccess, Visitor,
};
use serde_yaml::{Error, Value};

use super::fields::{is_blank, parse_flag, scalar};
use super::spelling::{advice, fold, unquote};

pub(super) struct Refusal {
    /// The keys that lead to the value at fault.
    pub path: Vec<String>,
    pub cause: String,
}

impl From<Refusal> for String {
    fn from(Refusal { path, cause }: Refusal) -> Self {
        match path.is_empty() {
            true => cause,
            false => format!("`{}`: {cause}", path.join(".")),
        }
    }
}

pub(super) fn deserialize<T: DeserializeOwned>(value: &Value) -> Result<T, Refusal> {
    let path = RefCell::default();
    T::deserialize(Reader { value, path: &path }).map_err(|error| Refusal {
        path: path.take(),
        cause: error.to_string(),
    })
}

/// A key joins `path` while its value is read, and stays there if that fails.
#[derive(Clone, Copy)]
struct Reader<'a> {
    value: &'a Value,
    path: &'a RefCell<Vec<String>>,
}

impl<'a> Reader<'a> {
    fn at(self, value: &'a Value) -> Self {
        Self { value, ..self }
    }

    fn plain(self) -> Value {
        match self.value {
            Value::String(text) => unquote(text).into(),
            other => other.clone(),
        }
    }

    fn entries(self) -> Result<VecDeque<(String, Reader<'a>)>, Error> {
        let mapping = match self.value {
            Value::Mapping(mapping) => mapping,
            Value::Null => return Ok(VecDeque::new()),
            _ => {
                return Err(Error::custom(
                    "expected a table, with `key: value` on each line",
                ));
            }
        };
        let entries = mapping.iter().map(|(key, value)| {
            let key = scalar(key).ok_or_else(|| Error::custom("a key must be plain text"))?;
            Ok((unquote(&key).to_owned(), self.at(value)))
        });
        entries.collect()
    }
}

/// Numbers may arrive in quotes.
macro_rules! numbers {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            let plain = self.plain();
            let number = plain.as_str().and_then(|text| text.parse().ok());
            number.map_or(plain, Value::Number).$method(visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for Reader<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.value {
            Value::Mapping(_) => self.deserialize_map(visitor),
            Value::Sequence(_) => self.deserialize_seq(visitor),
            _ => self.plain().deserialize_any(visitor),
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let flag = self.value.as_str().and_then(parse_flag);
        flag.map_or_else(|| self.plain(), Value::Bool)
            .deserialize_bool(visitor)
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_string(visitor)
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let plain = self.plain();
        scalar(&plain)
            .map_or(plain, Value::String)
            .deserialize_string(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if is_blank(self.value) {
            visitor.visit_none()
        } else {
            visitor.visit_some(self)
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let items = match self.value {
            Value::Sequence(items) => &items[..],
            Value::Null => &[],
            lone => std::slice::from_ref(lone),
        };
        visitor.visit_seq(Items(items.iter().map(|item| self.at(item)).collect()))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_map(Entries(self.entries()?))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let mut entries = self.entries()?;
        for (key, _) in &mut entries {
            let Some(field) = fields.iter().find(|field| fold(field) == fold(key)) else {
                self.path.borrow_mut().push(key.clone());
                let advice = advice(key, fields);
                return Err(Error::custom(format!("there is no such key. {advice}")));
            };
            *key = (*field).to_owned();
        }
        entries.retain(|(_, reader)| !is_blank(reader.value));
        visitor.visit_map(Entries(entries))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let written = self.value.as_str().map(fold);
        let variant = variants
            .iter()
            .find(|variant| Some(fold(variant)) == written);
        let value = variant.map_or_else(|| self.plain(), |variant| Value::from(*variant));
        value.deserialize_enum(name, variants, visitor)
    }

    numbers! {
        deserialize_i32 deserialize_i64 deserialize_u16 deserialize_u32 deserialize_u64
        deserialize_f32 deserialize_f64
    }

    serde::forward_to_deserialize_any! {
        i8 i16 u8 char bytes byte_buf unit unit_struct tuple tuple_struct identifier ignored_any
    }
}

struct Items<'a>(VecDeque<Reader<'a>>);

impl<'de> SeqAccess<'de> for Items<'_> {
    type Error = Error;

    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, Error> {
        self.0
            .pop_front()
            .map(|item| seed.deserialize(item))
            .transpose()
    }
}

struct Entries<'a>(VecDeque<(String, Reader<'a>)>);

impl<'de> MapAccess<'de> for Entries<'_> {
    type Error = Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, Error> {
        let Some((key, reader)) = self.0.front() else {
            return Ok(None);
        };
        reader.path.borrow_mut().push(key.clone());
        seed.deserialize(key.clone().into_deserializer()).map(Some)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Error> {
        let (_, reader) = self
            .0
            .pop_front()
            .ok_or_else(|| Error::custom("a value has no key"))?;
        let value = seed.deserialize(reader)?;
        reader.path.borrow_mut().pop();
        Ok(value)
    }
}
