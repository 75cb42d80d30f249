//! The words of JavaScript's syntax, which Bases and Templater share.

use super::{QueryError, ScriptRegex};

/// Takes numbers, strings, patterns and names off the front of an expression.
pub(crate) struct ScriptScanner<'a> {
    rest: &'a str,
}

impl<'a> ScriptScanner<'a> {
    pub(crate) fn new(source: &'a str) -> Self {
        Self { rest: source }
    }

    pub(crate) fn rest(&self) -> &'a str {
        self.rest.trim_start()
    }

    /// `None` if no number starts here.
    pub(crate) fn number(&mut self) -> Result<Option<f64>, QueryError> {
        let start = self.rest();
        if !start.starts_with(|c: char| c.is_ascii_digit()) {
            return Ok(None);
        }
        self.rest = start.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        if let Some(exponent) = self.rest.strip_prefix(['e', 'E']) {
            let digits = exponent.strip_prefix(['+', '-']).unwrap_or(exponent);
            if digits.starts_with(|c: char| c.is_ascii_digit()) {
                self.rest = digits.trim_start_matches(|c: char| c.is_ascii_digit());
            }
        }
        let written = &start[..start.len() - self.rest.len()];
        match (written.strip_suffix('.'), written.parse()) {
            (None, Ok(number)) => Ok(Some(number)),
            (Some(whole), _) => Err(QueryError::new(format!(
                "Obsidian cannot read a dot after a number. Write `({whole:.20}).`"
            ))),
            _ => Err(QueryError::new(format!("`{written:.20}` is no number"))),
        }
    }

    /// `None` if no text starts here.
    pub(crate) fn text(&mut self) -> Result<Option<String>, QueryError> {
        let Some(quote) = ["\"", "'"].into_iter().find(|quote| self.take(quote)) else {
            return Ok(None);
        };
        let mut text = String::new();
        self.text_until(&[quote], &mut text).map(|_| Some(text))
    }

    /// Adds to `text`, without escapes, what stands before one of `ends`, and says which it was.
    pub(crate) fn text_until<'e>(
        &mut self,
        ends: &[&'e str],
        text: &mut String,
    ) -> Result<&'e str, QueryError> {
        let mut chars = self.rest.chars();
        loop {
            if let Some(end) = ends.iter().find(|end| chars.as_str().starts_with(**end)) {
                self.rest = &chars.as_str()[end.len()..];
                return Ok(end);
            }
            match chars.next() {
                None => return Err(QueryError::new(format!("a closing {} is missing", ends[0]))),
                Some('\\') => text.extend(chars.next().map(|escaped| {
                    match escaped {
                        'n' => '\n',
                        'r' => '\r',
                        't' => '\t',
                        'u' => (chars.as_str().get(..4))
                            .and_then(|hex| char::from_u32(u32::from_str_radix(hex, 16).ok()?))
                            .inspect(|_| _ = chars.nth(3))
                            .unwrap_or('u'),
                        other => other,
                    }
                })),
                Some(c) => text.push(c),
            }
        }
    }

    /// After its opening slash.
    pub(crate) fn regex(&mut self) -> Result<ScriptRegex, QueryError> {
        let (mut is_escaped, mut in_class) = (false, false);
        let source = self.take_while(|c| {
            let is_sign = !is_escaped;
            is_escaped = is_sign && c == '\\';
            if is_sign && matches!(c, '[' | ']') {
                in_class = c == '[';
            }
            !(is_sign && c == '/' && !in_class)
        });
        self.require("/")?;
        let flags = self.take_while(|c| c.is_ascii_alphabetic());
        ScriptRegex::new(source, flags)
    }

    pub(crate) fn name(&mut self) -> Option<&'a str> {
        self.rest = self.rest.trim_start();
        let is_letter = |c: char| match c.is_ascii() {
            true => c.is_ascii_alphanumeric() || matches!(c, '_' | '$'),
            // A curly quote is a slip, and would otherwise make a name of a text.
            false => !c.is_whitespace() && !"“”„‘’".contains(c),
        };
        Some(self.take_while(is_letter)).filter(|name| !name.is_empty())
    }

    pub(crate) fn take_while(&mut self, mut holds: impl FnMut(char) -> bool) -> &'a str {
        let end = self.rest.find(|c| !holds(c)).unwrap_or(self.rest.len());
        let (taken, rest) = self.rest.split_at(end);
        self.rest = rest;
        taken
    }

    pub(crate) fn take(&mut self, sign: &str) -> bool {
        let rest = self.rest.trim_start().strip_prefix(sign);
        rest.map(|rest| self.rest = rest).is_some()
    }

    pub(crate) fn require(&mut self, sign: &str) -> Result<(), QueryError> {
        match self.take(sign) {
            true => Ok(()),
            false => Err(self.expected(&format!("`{sign}`"))),
        }
    }

    pub(crate) fn expected(&self, wanted: &str) -> QueryError {
        QueryError::new(match self.rest.trim() {
            "" => format!("{wanted} is missing at the end"),
            rest => format!("expected {wanted} at `{rest:.30}`"),
        })
    }
}
