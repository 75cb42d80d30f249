//! Reads values as models write them: JSON, Python's literals, or something in between.

use serde_json::{Map, Value};

use super::input::ModelInput;

const DEEPEST: usize = 32;
/// The first two are Gemma's, and know no escapes.
const QUOTES: [&str; 6] = ["<|\"|>", "<escape>", "\"\"\"", "'''", "\"", "'"];

#[derive(Clone)]
pub(super) struct ReplyCursor<'a> {
    pub rest: &'a str,
    pub input: &'a ModelInput<'a>,
    depth: usize,
}

impl<'a> ReplyCursor<'a> {
    pub(super) fn new(rest: &'a str, input: &'a ModelInput<'a>) -> Self {
        Self {
            rest,
            input,
            depth: 0,
        }
    }

    /// Moves on only if `read` finds something.
    pub(super) fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = self.clone();
        ahead.depth = Some(self.depth + 1).filter(|depth| *depth <= DEEPEST)?;
        let found = read(&mut ahead)?;
        self.rest = ahead.rest;
        Some(found)
    }

    pub(super) fn eat(&mut self, start: &str) -> Option<()> {
        self.rest = self.rest.trim_start().strip_prefix(start)?;
        Some(())
    }

    pub(super) fn sees(&self, start: &str) -> bool {
        self.rest.trim_start().starts_with(start)
    }

    /// Letters, digits, `_` and any of `also`.
    pub(super) fn word(&mut self, also: &str) -> Option<&'a str> {
        let text = self.rest.trim_start();
        let rest = text.trim_start_matches(|c: char| {
            c.is_ascii_alphanumeric() || c == '_' || also.contains(c)
        });
        self.rest = rest;
        Some(&text[..text.len() - rest.len()]).filter(|word| !word.is_empty())
    }

    /// What `read` finds between commas, up to `end`.
    pub(super) fn series<T>(
        &mut self,
        end: &str,
        mut read: impl FnMut(&mut Self) -> Option<T>,
    ) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while self.eat(end).is_none() {
            items.push(self.attempt(&mut read)?);
            if self.eat(",").is_none() && !self.sees(end) {
                return None;
            }
        }
        Some(items)
    }

    pub(super) fn value(&mut self) -> Option<Value> {
        if self.eat("{").is_some() {
            let fields = self.series("}", |field| {
                let name = field.attempt(Self::text);
                let name = name.or_else(|| field.word("-").map(str::to_owned))?;
                field.eat(":")?;
                Some((name, field.value()?))
            })?;
            return Some(Map::from_iter(fields).into());
        }
        if self.eat("[").is_some() {
            return self.series("]", Self::value).map(Value::from);
        }
        if let Some(text) = self.attempt(Self::text) {
            return Some(text.into());
        }
        match self.word("+-.")? {
            "True" => Some(true.into()),
            "False" => Some(false.into()),
            "None" => Some(Value::Null),
            word => serde_json::from_str(word).ok(),
        }
    }

    pub(super) fn text(&mut self) -> Option<String> {
        let quote = QUOTES.into_iter().find(|quote| self.eat(quote).is_some())?;
        let mut text = String::new();
        loop {
            if let Some(rest) = self.rest.strip_prefix(quote) {
                self.rest = rest;
                return Some(text);
            }
            match self.next_char()? {
                '\\' if !quote.starts_with('<') => self.unescape(&mut text)?,
                other => text.push(other),
            }
        }
    }

    fn next_char(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    /// An escape that means nothing stays as it is written, as in Python.
    fn unescape(&mut self, text: &mut String) -> Option<()> {
        match self.next_char()? {
            'n' => text.push('\n'),
            't' => text.push('\t'),
            'r' => text.push('\r'),
            'u' => {
                let mut units = vec![self.code_unit()?];
                if (0xD800..0xDC00).contains(&units[0]) {
                    self.rest = self.rest.strip_prefix("\\u")?;
                    units.push(self.code_unit()?);
                }
                text.push_str(&String::from_utf16(&units).ok()?);
            }
            same @ ('"' | '\'' | '\\' | '/') => text.push(same),
            other => text.extend(['\\', other]),
        }
        Some(())
    }

    fn code_unit(&mut self) -> Option<u16> {
        let (digits, rest) = self.rest.split_at_checked(4)?;
        self.rest = rest;
        u16::from_str_radix(digits, 16).ok()
    }
}
