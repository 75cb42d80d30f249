//! The credentials that a server is given, and their removal from whatever it says.

use std::collections::BTreeMap;

use serde_json::Value;

/// Anything shorter would be found in ordinary text.
const SHORTEST: usize = 8;
const SECRET_NAMES: [&str; 6] = ["KEY", "TOKEN", "SECRET", "PASS", "AUTH", "COOKIE"];

#[derive(Default)]
pub(super) struct Secrets(Vec<String>);

impl Secrets {
    /// `settings` with each `${VARIABLE}` filled in from our own environment.
    pub fn fill(
        &mut self,
        settings: &BTreeMap<String, String>,
    ) -> Result<Vec<(String, String)>, String> {
        settings
            .iter()
            .map(|(name, written)| Ok((name.clone(), self.fill_one(name, written)?)))
            .collect()
    }

    fn fill_one(&mut self, name: &str, written: &str) -> Result<String, String> {
        let (mut filled, mut rest) = (String::new(), written);
        while let Some((before, (variable, after))) = rest
            .split_once("${")
            .and_then(|(before, tail)| Some((before, tail.split_once('}')?)))
        {
            let value = std::env::var(variable).map_err(|_| {
                format!("its `{name}` needs the variable {variable}, which is not set")
            })?;
            filled.extend([before, &value]);
            if !["HOME", "PATH", "USER"].contains(&variable) {
                self.keep(&value);
            }
            rest = after;
        }
        filled.push_str(rest);
        if SECRET_NAMES
            .iter()
            .any(|word| name.to_uppercase().contains(word))
        {
            // Without a scheme such as `Bearer`.
            self.keep(filled.rsplit(' ').next().unwrap_or_default());
        }
        Ok(filled)
    }

    pub fn keep(&mut self, secret: &str) {
        if secret.len() >= SHORTEST {
            self.0.push(secret.to_owned());
        }
    }

    pub fn censor(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, secret| {
            text.replace(secret, "[key]")
        })
    }

    pub fn censor_value(&self, value: &mut Value) {
        match value {
            Value::String(text) if !self.0.is_empty() => *text = self.censor(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.censor_value(item)),
            Value::Object(fields) => fields
                .values_mut()
                .for_each(|field| self.censor_value(field)),
            _ => {}
        }
    }
}
