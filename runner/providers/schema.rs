//! The shape of a structured answer: the part of JSON Schema that every provider can enforce.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

/// Describes the answer that is wanted, and checks the one that comes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Schema {
    Text,
    Number,
    Integer,
    Boolean,
    /// One of these, of which there is at least one.
    Choice(Vec<String>),
    List {
        item: Box<Schema>,
        most: Option<usize>,
    },
    /// That, or null.
    Optional(Box<Schema>),
    /// All of these fields, and no others. Providers take only this at the top.
    Object(Vec<(String, Schema)>),
}

impl Schema {
    pub fn object<N: Into<String>>(fields: impl IntoIterator<Item = (N, Self)>) -> Self {
        let fields = fields.into_iter();
        Self::Object(fields.map(|(name, field)| (name.into(), field)).collect())
    }

    pub fn choice(options: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::Choice(options.into_iter().map(Into::into).collect())
    }

    pub fn list(self, most: Option<usize>) -> Self {
        let item = Box::new(self);
        Self::List { item, most }
    }

    pub fn optional(self) -> Self {
        Self::Optional(Box::new(self))
    }

    pub fn json(&self) -> Value {
        self.written(true)
    }

    /// Anthropic refuses `maxItems`.
    pub(super) fn json_without_limits(&self) -> Value {
        self.written(false)
    }

    /// For a model whose server does not hold it to the schema.
    pub(super) fn instruction(&self) -> String {
        format!(
            "Reply with one JSON object and nothing else. It must fit this JSON Schema:\n{}",
            self.json()
        )
    }

    fn written(&self, with_limits: bool) -> Value {
        match self {
            Self::Text => json!({"type": "string"}),
            Self::Number => json!({"type": "number"}),
            Self::Integer => json!({"type": "integer"}),
            Self::Boolean => json!({"type": "boolean"}),
            Self::Choice(options) => json!({"type": "string", "enum": options}),
            Self::List { item, most } => {
                let mut list = json!({"type": "array", "items": item.written(with_limits)});
                if let Some(most) = most.filter(|_| with_limits) {
                    list["maxItems"] = most.into();
                }
                list
            }
            Self::Optional(inner) => {
                json!({"anyOf": [inner.written(with_limits), {"type": "null"}]})
            }
            Self::Object(fields) => {
                let properties: Map<_, _> = (fields.iter())
                    .map(|(name, field)| (name.clone(), field.written(with_limits)))
                    .collect();
                let required: Vec<_> = fields.iter().map(|(name, _)| name).collect();
                json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
            }
        }
    }

    /// `value` in exactly this shape. Slips that have one reading are mended, such as `"3"` for 3.
    /// The error says what is wrong in the schema's own words, never in the model's.
    pub fn conform(&self, value: &Value) -> Result<Value, String> {
        self.fitted(value, "the answer")
    }

    fn fitted(&self, value: &Value, name: &str) -> Result<Value, String> {
        let must_be = |what: &str| format!("{name} must be {what}");
        let text = match value {
            Value::String(text) => Some(text.trim().to_owned()),
            Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
            _ => None,
        };
        let number = || text.as_ref()?.parse::<serde_json::Number>().ok();
        match self {
            Self::Text => text.map(Value::from).ok_or_else(|| must_be("text")),
            Self::Number => number().map(Value::from).ok_or_else(|| must_be("a number")),
            Self::Integer => (number().and_then(|number| whole(&number)).map(Value::from))
                .ok_or_else(|| must_be("a whole number")),
            Self::Boolean => (text.and_then(|text| text.to_lowercase().parse::<bool>().ok()))
                .map(Value::from)
                .ok_or_else(|| must_be("true or false")),
            Self::Choice(options) => (text.and_then(|text| chosen(options, &text)))
                .map(Value::from)
                .ok_or_else(|| must_be("one of its choices")),
            Self::Optional(_) if value.is_null() => Ok(Value::Null),
            Self::Optional(inner) => inner.fitted(value, name).or_else(|fault| {
                let is_none = |text: String| matches!(&*text.to_lowercase(), "" | "null" | "none");
                (text.is_some_and(is_none).then_some(Value::Null)).ok_or(fault)
            }),
            Self::List { item, most } => {
                let given = match value {
                    Value::Array(items) => items.as_slice(),
                    Value::Null => &[],
                    single => std::slice::from_ref(single),
                };
                let (mut items, mut seen) = (Vec::new(), std::collections::HashSet::new());
                for entry in given {
                    let entry = item.fitted(entry, &format!("each item of {name}"))?;
                    if seen.insert(entry.to_string()) {
                        items.push(entry);
                    }
                }
                items.truncate(most.unwrap_or(usize::MAX));
                Ok(items.into())
            }
            Self::Object(fields) => {
                let given = value.as_object().ok_or_else(|| must_be("an object"))?;
                fitted_fields(fields, given, name).map(Value::from)
            }
        }
    }
}

fn fitted_fields(
    fields: &[(String, Schema)],
    given: &Map<String, Value>,
    object: &str,
) -> Result<Map<String, Value>, String> {
    let find = |name: &str| {
        let alike = || given.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
        given.get(name).or_else(|| Some(alike()?.1))
    };
    if !given.is_empty() && fields.iter().all(|(name, _)| find(name).is_none()) {
        return Err(format!("{object} has none of the fields"));
    }
    let fit = |(name, field): &(String, Schema)| {
        let value = match (find(name), field) {
            (None, Schema::Optional(_)) => Value::Null,
            (None, _) => return Err(format!("`{name}` is missing")),
            (Some(value), _) => field.fitted(value, &format!("`{name}`"))?,
        };
        Ok((name.clone(), value))
    };
    fields.iter().map(fit).collect()
}

fn whole(number: &serde_json::Number) -> Option<i64> {
    let is_whole = |number: &f64| number.fract() == 0.0 && number.abs() < 1e15;
    (number.as_i64()).or_else(|| Some(number.as_f64().filter(is_whole)? as i64))
}

/// The option that is written so, or else the only one that differs in case and dressing alone.
fn chosen<'a>(options: &'a [String], written: &str) -> Option<&'a str> {
    let bare = |text: &str| {
        let text = text.trim().trim_start_matches(['#', '[', '/']);
        text.trim_end_matches([']', '/']).to_lowercase()
    };
    if let Some(exact) = options.iter().find(|option| *option == written) {
        return Some(exact);
    }
    let written = bare(written);
    let mut alike = options.iter().filter(|option| bare(option) == written);
    (alike.next().map(String::as_str)).filter(|_| alike.next().is_none())
}
