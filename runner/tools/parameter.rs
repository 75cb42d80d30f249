//! A tool's parameters: the schema that a model sees, and the check of what it sends back.
//!
//! Schemas go out with every request, so they hold nothing that a name already says.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::ToolError;

/// One named argument of a tool.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Parameter {
    pub name: &'static str,
    /// Left empty when the name says it all.
    description: &'static str,
    kind: ParameterKind,
    required: bool,
}

#[derive(Debug, Clone, Copy)]
enum ParameterKind {
    Text,
    Integer,
    Boolean,
    TextList,
    Object,
    ObjectList,
    Choice(&'static [&'static str]),
}

impl Parameter {
    const fn new(name: &'static str, description: &'static str, kind: ParameterKind) -> Self {
        Self {
            name,
            description,
            kind,
            required: false,
        }
    }

    pub(crate) const fn text(name: &'static str, description: &'static str) -> Self {
        Self::new(name, description, ParameterKind::Text)
    }

    /// A whole number that is not negative.
    pub(crate) const fn integer(name: &'static str, description: &'static str) -> Self {
        Self::new(name, description, ParameterKind::Integer)
    }

    pub(crate) const fn boolean(name: &'static str, description: &'static str) -> Self {
        Self::new(name, description, ParameterKind::Boolean)
    }

    pub(crate) const fn text_list(name: &'static str, description: &'static str) -> Self {
        Self::new(name, description, ParameterKind::TextList)
    }

    pub(crate) const fn object(name: &'static str, description: &'static str) -> Self {
        Self::new(name, description, ParameterKind::Object)
    }

    pub(crate) const fn object_list(name: &'static str, description: &'static str) -> Self {
        Self::new(name, description, ParameterKind::ObjectList)
    }

    pub(crate) const fn choice(
        name: &'static str,
        description: &'static str,
        choices: &'static [&'static str],
    ) -> Self {
        Self::new(name, description, ParameterKind::Choice(choices))
    }

    pub(crate) const fn required(mut self) -> Self {
        self.required = true;
        self
    }

    /// Whether `value` is a piece of the schema, which a small model copies for want of anything better.
    fn is_copied(&self, value: &Value) -> bool {
        let is_description = |text: &Value| {
            !self.description.is_empty()
                && (text.as_str())
                    .is_some_and(|text| text.trim().eq_ignore_ascii_case(self.description))
        };
        let is_schema = *value == self.schema() || is_description(&value["description"]);
        is_schema || is_description(value) || is_description(&value[0])
    }

    fn schema(&self) -> Value {
        let mut schema = match self.kind {
            ParameterKind::Text => json!({"type": "string"}),
            ParameterKind::Integer => json!({"type": "integer"}),
            ParameterKind::Boolean => json!({"type": "boolean"}),
            ParameterKind::TextList => json!({"type": "array", "items": {"type": "string"}}),
            ParameterKind::Object => json!({"type": "object"}),
            ParameterKind::ObjectList => json!({"type": "array", "items": {"type": "object"}}),
            ParameterKind::Choice(choices) => json!({"type": "string", "enum": choices}),
        };
        if !self.description.is_empty() {
            schema["description"] = self.description.into();
        }
        schema
    }
}

impl ParameterKind {
    /// The value in this kind's own form. Small models quote numbers and leave out list brackets;
    /// where only one reading is possible, that is not worth a turn.
    fn accept(self, value: Value) -> Option<Value> {
        match (self, value) {
            (ParameterKind::Text, value @ Value::String(_))
            | (ParameterKind::Boolean, value @ Value::Bool(_))
            | (ParameterKind::Object, value @ Value::Object(_)) => Some(value),
            // Llama's small models fill in the schema: `{"type": "string", "value": "x"}`.
            (_, Value::Object(mut fields))
                if fields.contains_key("type")
                    && fields.contains_key("value")
                    && !matches!(self, ParameterKind::ObjectList) =>
            {
                self.accept(fields.shift_remove("value")?)
            }
            (ParameterKind::Text, Value::Number(number)) => Some(number.to_string().into()),
            (ParameterKind::Integer, Value::Number(number)) => {
                let whole = number.as_f64().filter(|n| n.fract() == 0.0 && *n >= 0.0)?;
                Some((whole as u64).into())
            }
            (ParameterKind::TextList, Value::Array(items)) => items
                .into_iter()
                .map(|item| ParameterKind::Text.accept(item))
                .collect(),
            (ParameterKind::ObjectList, Value::Array(items)) => items
                .into_iter()
                .map(|item| ParameterKind::Object.accept(item))
                .collect(),
            (ParameterKind::ObjectList, item @ Value::Object(_)) => Some(json!([item])),
            (ParameterKind::TextList, Value::String(text)) => {
                Some(match serde_json::from_str::<Vec<String>>(&text) {
                    Ok(items) => items.into(),
                    Err(_) => json!([text]),
                })
            }
            (ParameterKind::Choice(choices), Value::String(text)) => {
                let wanted = text.trim().replace(['_', ' '], "-");
                let choice = choices
                    .iter()
                    .find(|choice| choice.replace('_', "-").eq_ignore_ascii_case(&wanted))?;
                Some((*choice).into())
            }
            (ParameterKind::Boolean, Value::String(text)) => text
                .trim()
                .to_lowercase()
                .parse::<bool>()
                .ok()
                .map(Value::from),
            (
                ParameterKind::Integer | ParameterKind::Object | ParameterKind::ObjectList,
                Value::String(text),
            ) => match serde_json::from_str(&text).ok()? {
                Value::String(_) => None,
                unquoted => self.accept(unquoted),
            },
            _ => None,
        }
    }

    fn expected(self) -> String {
        match self {
            ParameterKind::Text => "a string".into(),
            ParameterKind::Integer => "a whole number, 0 or more".into(),
            ParameterKind::Boolean => "true or false".into(),
            ParameterKind::TextList => "a list of strings".into(),
            ParameterKind::Object => "an object".into(),
            ParameterKind::ObjectList => "a list of objects".into(),
            ParameterKind::Choice(choices) => format!("one of {}", choices.join(", ")),
        }
    }
}

/// The JSON Schema of a tool that takes `parameters`.
pub(super) fn schema(parameters: &[Parameter]) -> Value {
    let properties: Map<String, Value> = parameters
        .iter()
        .map(|parameter| (parameter.name.to_owned(), parameter.schema()))
        .collect();
    let required: Vec<&str> = parameters
        .iter()
        .filter(|parameter| parameter.required)
        .map(|parameter| parameter.name)
        .collect();
    let mut schema = json!({"type": "object", "properties": properties});
    if !required.is_empty() {
        schema["required"] = required.into();
    }
    schema
}

/// Arguments that fit a tool's parameters: none unknown, none missing, each of the right kind.
#[derive(Debug)]
pub(crate) struct Arguments {
    tool: &'static str,
    values: Map<String, Value>,
}

impl Arguments {
    pub(super) fn check(
        tool: &'static str,
        parameters: &[Parameter],
        given: Value,
    ) -> Result<Self, ToolError> {
        let refuse = |problem: String| {
            let names: Vec<&str> = parameters.iter().map(|parameter| parameter.name).collect();
            ToolError::Arguments {
                tool,
                problem: format!("{problem}. It takes: {}", names.join(", ")),
            }
        };
        let given = match given {
            Value::Object(given) => given,
            Value::Null => Map::new(),
            _ => return Err(refuse("the arguments must be one JSON object".into())),
        };
        let mut values = Map::new();
        for (name, value) in given {
            let named = |name: &str| parameters.iter().find(|parameter| parameter.name == name);
            let plural = value.is_array().then(|| named(&format!("{name}s")));
            let Some(parameter) = plural.flatten().or(named(&name)) else {
                return Err(refuse(format!("unknown argument `{name:.60}`")));
            };
            // Models fill the arguments that they do not need with null or "". Empty text can be meant.
            let is_blank = value == "" && !matches!(parameter.kind, ParameterKind::Text);
            if value.is_null() || is_blank || parameter.is_copied(&value) {
                continue;
            }
            let value = parameter
                .kind
                .accept(value)
                .ok_or_else(|| refuse(format!("`{name}` must be {}", parameter.kind.expected())))?;
            values.insert(parameter.name.to_owned(), value);
        }
        match parameters
            .iter()
            .find(|parameter| parameter.required && !values.contains_key(parameter.name))
        {
            Some(missing) => Err(refuse(format!("`{}` is missing", missing.name))),
            None => Ok(Self { tool, values }),
        }
    }

    /// The arguments as the tool's own struct.
    pub(crate) fn parse<T: DeserializeOwned>(self) -> Result<T, ToolError> {
        serde_json::from_value(Value::Object(self.values)).map_err(|error| ToolError::Arguments {
            tool: self.tool,
            problem: error.to_string(),
        })
    }
}

/// An optional text argument, with a blank one read as absent.
pub(super) fn filled(text: &Option<String>) -> Option<&str> {
    text.as_deref()
        .map(str::trim)
        .filter(|text| !text.is_empty())
}
