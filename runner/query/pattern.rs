//! Regular expressions as JavaScript writes and applies them.

use std::fmt;

use fancy_regex::{Captures, Regex, RegexBuilder};

use super::QueryError;
use super::limits::check_size;

const MAX_BACKTRACKS: usize = 1_000_000;
const MAX_COMPILED_BYTES: usize = 2 * 1024 * 1024;

/// A compiled `/pattern/flags`.
#[derive(Debug, Clone)]
pub struct ScriptRegex {
    regex: Regex,
    source: String,
    flags: String,
}

impl ScriptRegex {
    pub fn new(source: &str, flags: &str) -> Result<Self, QueryError> {
        let refused = |cause: String| {
            QueryError::new(format!(
                "/{source:.80}/{flags:.8} is no regular expression: {cause}"
            ))
        };
        if let Some(flag) = flags.chars().find(|flag| !"dgimsu".contains(*flag)) {
            return Err(refused(format!("the flag `{flag}` is not supported")));
        }
        let regex = RegexBuilder::new(&translated(source))
            .case_insensitive(flags.contains('i'))
            .multi_line(flags.contains('m'))
            .dot_matches_new_line(flags.contains('s'))
            .backtrack_limit(MAX_BACKTRACKS)
            .delegate_size_limit(MAX_COMPILED_BYTES)
            .build();
        Ok(Self {
            regex: regex.map_err(|error| refused(error.to_string()))?,
            source: source.to_owned(),
            flags: flags.to_owned(),
        })
    }

    pub(crate) fn is_match(&self, text: &str) -> Result<bool, QueryError> {
        self.regex.is_match(text).map_err(|_| self.too_hard())
    }

    /// The first match, or with the flag `g` each. `$1`, `$<name>`, `$&` and `$$` are filled in.
    pub fn replace(&self, text: &str, replacement: &str) -> Result<String, QueryError> {
        let most = if self.flags.contains('g') {
            usize::MAX
        } else {
            1
        };
        let (mut replaced, mut copied) = (String::new(), 0);
        for groups in self.regex.captures_iter(text).take(most) {
            let groups = groups.map_err(|_| self.too_hard())?;
            let found = groups.get(0).map_or(0..0, |found| found.range());
            replaced.push_str(&text[copied..found.start]);
            expand(replacement, &groups, &mut replaced)?;
            copied = found.end;
        }
        Ok(replaced + &text[copied..])
    }

    /// What a group matched stands between the pieces.
    pub fn split<'t>(&self, text: &'t str) -> Result<Vec<&'t str>, QueryError> {
        let (mut pieces, mut copied) = (Vec::new(), 0);
        for groups in self.regex.captures_iter(text) {
            let groups = groups.map_err(|_| self.too_hard())?;
            let found = groups.get(0).map_or(0..0, |found| found.range());
            if found.end == copied || found.start == text.len() {
                continue;
            }
            pieces.push(&text[copied..found.start]);
            let inner = groups.iter().skip(1);
            pieces.extend(inner.map(|group| group.map_or("", |group| group.as_str())));
            check_size(pieces.len() * size_of::<super::Datum>())?;
            copied = found.end;
        }
        pieces.push(&text[copied..]);
        Ok(pieces)
    }

    fn too_hard(&self) -> QueryError {
        QueryError::limit(format!(
            "{self} needs too many steps. Write it without nested repeats"
        ))
    }
}

impl fmt::Display for ScriptRegex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "/{}/{}", self.source, self.flags)
    }
}

fn expand(replacement: &str, groups: &Captures<str>, out: &mut String) -> Result<(), QueryError> {
    let numbered = |after: &str, digits: usize| {
        let number: usize = after.get(..digits)?.parse().ok()?;
        let exists = (1..groups.len()).contains(&number) && !after.starts_with('+');
        exists.then(|| (groups.get(number), digits))
    };
    let named = |after: &str| {
        let (name, _) = after.strip_prefix('<')?.split_once('>')?;
        Some((groups.name(name), name.len() + 2))
    };
    let mut rest = replacement;
    while let Some((before, after)) = rest.split_once('$') {
        out.push_str(before);
        let whole = after.starts_with('&').then(|| (groups.get(0), 1));
        let group = whole.or_else(|| numbered(after, 2).or(numbered(after, 1)).or(named(after)));
        rest = match group {
            Some((group, length)) => {
                out.push_str(group.map_or("", |group| group.as_str()));
                &after[length..]
            }
            None => {
                out.push('$');
                after.strip_prefix('$').unwrap_or(after)
            }
        };
        check_size(out.len())?;
    }
    out.push_str(rest);
    check_size(out.len())
}

/// In JavaScript `\d` and `\w` are ASCII, classes do not nest, and any sign may be escaped.
fn translated(source: &str) -> String {
    let source = source.replace("[^]", r"[\s\S]");
    let (mut out, mut in_class) = (String::new(), false);
    let mut chars = source.chars();
    while let Some(c) = chars.next() {
        match c {
            '\\' => match chars.next() {
                Some('d') => out.push_str("[0-9]"),
                Some('D') => out.push_str("[^0-9]"),
                Some('w') => out.push_str("[0-9A-Za-z_]"),
                Some('W') => out.push_str("[^0-9A-Za-z_]"),
                Some(sign) if "<>/".contains(sign) || !sign.is_ascii() => out.push(sign),
                escaped => out.extend(['\\'].into_iter().chain(escaped)),
            },
            '[' | '&' | '~' if in_class => out.extend(['\\', c]),
            _ => {
                in_class = c == '[' || (in_class && c != ']');
                out.push(c);
            }
        }
    }
    out
}
