//! The grammar of Obsidian's search: juxtaposition binds tighter than `OR`.

use regex::RegexBuilder;

use super::bound::{self, Bound, Comparison};
use super::pattern::Pattern;
use super::{Age, Expr, SearchUnit};

const MAX_DEPTH: usize = 32;
const MAX_REGEX_BYTES: usize = 1 << 20;

const NO_COMMAS: &str =
    "a comma separates nothing; put a space between terms that must all hold, or `OR`";

const OPERATORS: [(&str, SearchUnit); 10] = [
    ("file", SearchUnit::File),
    ("path", SearchUnit::Path),
    ("content", SearchUnit::Content),
    ("tag", SearchUnit::Tag),
    ("line", SearchUnit::Line),
    ("block", SearchUnit::Block),
    ("section", SearchUnit::Section),
    ("task", SearchUnit::Task(None)),
    ("task-todo", SearchUnit::Task(Some(false))),
    ("task-done", SearchUnit::Task(Some(true))),
];

#[derive(Clone, Copy, Default)]
struct Nesting {
    depth: usize,
    match_case: bool,
    place: SearchPlace,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum SearchPlace {
    #[default]
    Note,
    Operand,
    PropertyName,
    PropertyValue,
}

struct Parser<'a> {
    rest: &'a str,
}

pub(super) fn parse(text: &str) -> Result<Expr, String> {
    let text = text.replace(['“', '”', '„'], "\"");
    let mut parser = Parser { rest: &text };
    let expr = parser.alternatives(Nesting::default())?;
    match parser.rest.chars().next() {
        None => Ok(expr),
        Some(stray) => Err(format!(
            "`{stray}` closes nothing; remove it or put it in quotes"
        )),
    }
}

impl<'a> Parser<'a> {
    fn alternatives(&mut self, context: Nesting) -> Result<Expr, String> {
        let mut alternatives = vec![self.conjunction(context)?];
        while self.keyword("OR") {
            alternatives.push(self.conjunction(context)?);
        }
        Ok(Expr::any(alternatives))
    }

    fn conjunction(&mut self, context: Nesting) -> Result<Expr, String> {
        let mut terms = Vec::new();
        loop {
            self.rest = self.rest.trim_start();
            let ends = self.rest.is_empty()
                || self.rest.starts_with([')', ']'])
                || self.is_at("OR")
                || (context.place == SearchPlace::PropertyName && self.rest.starts_with(':'));
            if ends && terms.is_empty() {
                return Err("something to search for is missing".into());
            } else if ends {
                return Ok(Expr::all(terms));
            } else if self.keyword("NOT") {
                self.rest = self.rest.trim_start();
                terms.push(Expr::Not(Box::new(self.term(context)?)));
            } else if !self.keyword("AND") {
                self.refuse_foreign_syntax(context)?;
                terms.push(self.term(context)?);
            }
        }
    }

    /// Taken as text, these would turn an exclusion into its opposite, or match nothing for ever.
    fn refuse_foreign_syntax(&self, context: Nesting) -> Result<(), String> {
        let (word, after) = self.rest.split_once(' ').unwrap_or((self.rest, ""));
        let is_filter = |text: &str| {
            let text = text.trim_start().trim_start_matches(['-', '(']);
            let named = text.split_once(':').map(|(name, _)| name);
            text.starts_with(['#', '[']) || OPERATORS.iter().any(|(name, _)| Some(*name) == named)
        };
        Err(match word {
            _ if context.place != SearchPlace::Note => return Ok(()),
            "not" | "and" | "or" if is_filter(after) => {
                format!(
                    "`{word}` would be searched for as a word; write `{}`",
                    word.to_uppercase()
                )
            }
            "=" | "==" | "!=" => {
                "a property is written `[name:value]`, or `-[name:value]` to leave it out".into()
            }
            "," => NO_COMMAS.into(),
            _ if word.strip_prefix('!').is_some_and(is_filter) => {
                "write `-` to leave something out, not `!`".into()
            }
            _ => return Ok(()),
        })
    }

    fn term(&mut self, mut context: Nesting) -> Result<Expr, String> {
        context.depth += 1;
        if context.depth > MAX_DEPTH {
            return Err(format!("it is nested more than {MAX_DEPTH} deep"));
        }
        let in_value = context.place == SearchPlace::PropertyValue;
        let negative_number = in_value
            && self
                .rest
                .strip_prefix('-')
                .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
        let pattern = if !negative_number && (self.eat("-") || self.eat("–") || self.eat("—")) {
            return Ok(Expr::Not(Box::new(self.term(context)?)));
        } else if self.eat("(") {
            let inner = self.alternatives(context)?;
            return self.close(")").map(|()| inner);
        } else if self.eat("[[") {
            Pattern::link(&self.until("]]")?)
        } else if context.place == SearchPlace::Note && self.eat("[") {
            return self.property(context);
        } else if self.eat("\"") {
            Pattern::phrase(&self.until("\"")?.replace("\\\"", "\""), context.match_case)
        } else if self.eat("/") {
            let regex = RegexBuilder::new(&self.until("/")?.replace("\\/", "/"))
                .case_insensitive(!context.match_case)
                .multi_line(true)
                .crlf(true)
                .size_limit(MAX_REGEX_BYTES)
                .build();
            Pattern::Regex(regex.map_err(|error| error.to_string())?)
        } else if in_value && self.eat("!=") {
            return Ok(Expr::Not(Box::new(self.equal(context)?)));
        } else if in_value && (self.eat("==") || self.eat("=")) {
            return self.equal(context);
        } else if let Some(comparison) = in_value.then(|| self.comparison()).flatten() {
            return Ok(Expr::Compare(
                comparison,
                Bound::parse(&self.bound(context)?)?,
            ));
        } else if let Some(expr) = self.operator(context)? {
            return Ok(expr);
        } else {
            let word = self.word(context)?;
            if word.starts_with('#') && word.contains(',') {
                return Err(NO_COMMAS.into());
            }
            let pattern = Pattern::word(word, context.match_case);
            if context.place == SearchPlace::Note && word.len() > 1 && word.starts_with('#') {
                return Ok(Expr::In(SearchUnit::Tag, Box::new(Expr::Text(pattern))));
            }
            match in_value.then(|| Bound::day(word)) {
                Some(Some(day)) => {
                    let same_day = Expr::Compare(Comparison::Same, day);
                    return Ok(Expr::Any(vec![Expr::Text(pattern), same_day]));
                }
                Some(None) if matches!(word, "null" | "EMPTY") => Pattern::Empty,
                _ => pattern,
            }
        };
        Ok(Expr::Text(pattern))
    }

    fn operator(&mut self, mut context: Nesting) -> Result<Option<Expr>, String> {
        let name_end = self
            .rest
            .find(|c: char| !c.is_alphabetic() && !matches!(c, '-' | '_'));
        let (name, after) = self.rest.split_at(name_end.unwrap_or(self.rest.len()));
        let Some(operand) = after.strip_prefix(':').filter(|_| !name.is_empty()) else {
            return Ok(None);
        };
        let lower = name.to_lowercase();
        let sets_case = matches!(lower.as_str(), "match-case" | "ignore-case");
        let scope = OPERATORS
            .iter()
            .find(|(known, _)| *known == lower)
            .map(|(_, scope)| *scope);
        match context.place {
            _ if operand.starts_with("//") => return Ok(None),
            SearchPlace::Operand if scope.is_some() => {
                return Err(format!("`{name}:` cannot stand inside another operator"));
            }
            SearchPlace::Note => {}
            SearchPlace::Operand if sets_case => {}
            _ => return Ok(None),
        }
        self.rest = operand.trim_start();
        if sets_case {
            context.match_case = lower == "match-case";
            return self.term(context).map(Some);
        }
        if lower == "modified" {
            return self.age(context).map(|age| Some(Expr::Modified(age)));
        }
        let Some(scope) = scope else {
            let names: Vec<_> = OPERATORS.iter().map(|(name, _)| *name).collect();
            return Err(format!(
                "`{name}:` is not an operator. For a property write `[{name}:value]`, and put \
                 text in quotes. The operators are {}, modified, match-case and ignore-case",
                names.join(", ")
            ));
        };
        if self.rest.starts_with(['\'', '‘']) {
            return Err("single quotes would be searched for; use double ones".into());
        }
        let first = self.rest.split(' ').next().unwrap_or_default();
        if first.ends_with(',') && !first.starts_with(['"', '/', '(']) {
            return Err(NO_COMMAS.into());
        }
        context.place = SearchPlace::Operand;
        Ok(Some(Expr::In(scope, Box::new(self.term(context)?))))
    }

    fn property(&mut self, context: Nesting) -> Result<Expr, String> {
        // A name with spaces needs no quotes, unless it is itself a search.
        let end = self.rest.find([':', ']']).unwrap_or(self.rest.len());
        let written = self.rest[..end].trim();
        let name = if written.is_empty()
            || written.contains(['"', '/', '('])
            || written.contains(" OR ")
        {
            self.alternatives(Nesting {
                place: SearchPlace::PropertyName,
                ..context
            })?
        } else if written.contains(['<', '>', '=', '[']) {
            return Err("a property is written `[name:value]` or `[name:>5]`".into());
        } else {
            self.rest = &self.rest[end..];
            Expr::Text(Pattern::phrase(written, false))
        };
        let has_value = self.eat("::") || self.eat(":");
        let context = Nesting {
            place: SearchPlace::PropertyValue,
            ..context
        };
        let value = has_value.then(|| self.alternatives(context)).transpose()?;
        self.close("]")?;
        Ok(Expr::Property {
            name: Box::new(name),
            value: value.map(Box::new),
        })
    }

    fn age(&mut self, context: Nesting) -> Result<Age, String> {
        const FORMS: &str = "write `modified:>30d` for older than 30 days, `modified:<2w` for \
                             newer than two weeks, or `modified:>2027-01-31` for after that day";
        let comparison = self.comparison().ok_or(FORMS)?;
        let written = self.bound(context).map_err(|_| FORMS)?;
        if written
            .strip_suffix('m')
            .is_some_and(|count| count.parse::<u32>().is_ok())
        {
            return Err(format!(
                "`{written}` could be minutes or months; write {written}in or {written}o"
            ));
        }
        let Some(span) = bound::span(&written) else {
            return match Bound::parse(&written) {
                Ok(Bound::Number(_) | Bound::TimeOfDay(_)) | Err(_) => Err(FORMS.into()),
                Ok(bound) => Ok(Age::Dated(comparison, bound)),
            };
        };
        let length = bound::duration(span).filter(|length| !length.is_negative());
        Ok(match comparison {
            Comparison::Greater | Comparison::AtLeast => Age::Older(length.ok_or(FORMS)?),
            _ => Age::Newer(length.ok_or(FORMS)?),
        })
    }

    /// What follows `=`: the same number or time, or else exactly that text.
    fn equal(&mut self, context: Nesting) -> Result<Expr, String> {
        self.rest = self.rest.trim_start();
        if self.rest.starts_with(['<', '>']) {
            return Err("write `<=` or `>=`, with the `=` last".into());
        }
        let written = self.bound(context)?;
        let text = Expr::Text(Pattern::phrase(&written, context.match_case));
        Ok(match Bound::parse(&written) {
            Ok(bound) => Expr::Any(vec![text, Expr::Compare(Comparison::Same, bound)]),
            Err(_) if matches!(&*written, "null" | "EMPTY") => Expr::Text(Pattern::Empty),
            Err(_) => text,
        })
    }

    /// A word, or what quotes or a link hold.
    fn bound(&mut self, context: Nesting) -> Result<String, String> {
        if self.eat("\"") {
            self.until("\"")
        } else if self.eat("[[") {
            self.until("]]")
        } else {
            self.word(context).map(str::to_owned)
        }
    }

    fn comparison(&mut self) -> Option<Comparison> {
        let signs = [
            (">=", Comparison::AtLeast),
            ("<=", Comparison::AtMost),
            (">", Comparison::Greater),
            ("<", Comparison::Less),
        ];
        let (_, comparison) = signs.into_iter().find(|(sign, _)| self.eat(sign))?;
        self.rest = self.rest.trim_start();
        Some(comparison)
    }

    fn word(&mut self, context: Nesting) -> Result<&'a str, String> {
        let in_name = context.place == SearchPlace::PropertyName;
        let ends = |c: char| c.is_whitespace() || "()[]\"".contains(c) || (in_name && c == ':');
        // A placeholder may have spaces inside its braces.
        let is_placeholder =
            context.place == SearchPlace::PropertyValue && self.rest.starts_with("{{");
        let end = match self.rest.find("}}") {
            Some(close) if is_placeholder => Some(close + 2),
            _ => self.rest.find(ends),
        };
        let (word, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        self.rest = rest;
        match rest.chars().next() {
            _ if !word.is_empty() => Ok(word),
            Some('[') => Err("`[` cannot stand here; put the text in quotes".into()),
            _ => Err("something to search for is missing".into()),
        }
    }

    /// The text before the next `end` that no backslash escapes.
    fn until(&mut self, end: &str) -> Result<String, String> {
        let mut ends = self.rest.match_indices(end).map(|(at, _)| at);
        let at = ends.find(|at| !self.rest[..*at].ends_with('\\'));
        let at = at.ok_or_else(|| format!("a closing `{end}` is missing"))?;
        let text = self.rest[..at].to_owned();
        self.rest = &self.rest[at + end.len()..];
        Ok(text)
    }

    fn close(&mut self, bracket: &str) -> Result<(), String> {
        self.eat(bracket)
            .then_some(())
            .ok_or_else(|| format!("a closing `{bracket}` is missing"))
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest
            .strip_prefix(prefix)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    fn is_at(&self, keyword: &str) -> bool {
        let after = self.rest.strip_prefix(keyword);
        after.is_some_and(|rest| {
            rest.chars()
                .next()
                .is_none_or(|c| c.is_whitespace() || "([".contains(c))
        })
    }

    fn keyword(&mut self, keyword: &str) -> bool {
        self.is_at(keyword) && self.eat(keyword)
    }
}
