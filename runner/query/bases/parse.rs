//! From the text of a filter or a formula to its [`Term`].

use super::term::{FUNCTIONS, METHODS, PRECEDENCE, Signatures, Term, Whose};
use crate::query::limits::check_depth;
use crate::query::{QueryError, ScriptRegex};

type Parsing<T> = Result<T, QueryError>;

pub(super) fn parse(text: &str) -> Parsing<Term> {
    let mut parser = TermParser {
        rest: text,
        depth: 0,
    };
    let term = parser.term()?;
    match parser.rest.trim_start() {
        "" => Ok(term),
        rest if rest.starts_with('=') => Err(QueryError::new("write `==` to compare")),
        _ => Err(parser.expected("an operator such as `&&` or `+`")),
    }
}

struct TermParser<'a> {
    rest: &'a str,
    depth: usize,
}

impl<'a> TermParser<'a> {
    fn term(&mut self) -> Parsing<Term> {
        self.chain(0)
    }

    fn chain(&mut self, level: usize) -> Parsing<Term> {
        let Some(choices) = PRECEDENCE.get(level) else {
            return self.operand();
        };
        let (mut operands, mut operators) = (vec![self.chain(level + 1)?], Vec::new());
        while let Some((_, operator)) = choices.iter().find(|(sign, _)| self.take(sign)) {
            operators.push(*operator);
            operands.push(self.chain(level + 1)?);
        }
        Ok(match operators.is_empty() {
            true => operands.remove(0),
            false => Term::Chain(operands, operators),
        })
    }

    fn operand(&mut self) -> Parsing<Term> {
        let depth = self.depth;
        self.descend()?;
        let term = if self.take("!") {
            Term::Not(self.operand()?.into())
        } else if self.take("-") {
            Term::Negative(self.operand()?.into())
        } else {
            let atom = self.atom()?;
            self.suffixes(atom)?
        };
        self.depth = depth;
        Ok(term)
    }

    fn descend(&mut self) -> Parsing<()> {
        self.depth += 1;
        check_depth(self.depth)
    }

    fn suffixes(&mut self, mut term: Term) -> Parsing<Term> {
        loop {
            term = if self.take("[") {
                let key = self.term()?;
                self.require("]")?;
                match key {
                    Term::Text(name) => member(term, &name),
                    key => Term::Index([term, key].into()),
                }
            } else if self.take(".") {
                let name = self.name().ok_or_else(|| self.expected("a name"))?;
                if self.take("(") {
                    let mut arguments = self.items(")", Self::term)?;
                    let name = known(name, METHODS, arguments.len())?;
                    arguments.insert(0, term);
                    Term::Method(name, arguments)
                } else {
                    member(term, name)
                }
            } else {
                return Ok(term);
            };
            self.descend()?;
        }
    }

    fn atom(&mut self) -> Parsing<Term> {
        if self.take("(") {
            let inner = self.term()?;
            return self.require(")").map(|()| inner);
        }
        if self.take("[") {
            return self.items("]", Self::term).map(Term::List);
        }
        if self.take("{") {
            let (keys, values) = self.items("}", Self::entry)?.into_iter().unzip();
            return Ok(Term::Object(keys, values));
        }
        if self.take("/") {
            return self.regex();
        }
        if let Some(text) = self.text()? {
            return Ok(Term::Text(text.into()));
        }
        if self.rest.starts_with(|c: char| c.is_ascii_digit()) {
            return self.number();
        }
        let name = self.name().ok_or_else(|| self.expected("a value"))?;
        if self.take("(") {
            let arguments = self.items(")", Self::term)?;
            return Ok(Term::Function(
                known(name, FUNCTIONS, arguments.len())?,
                arguments,
            ));
        }
        Ok(match name {
            "null" => Term::Null,
            "true" | "false" => Term::Bool(name == "true"),
            "note" => Term::Note(Whose::Row),
            "file" => Term::File(Whose::Row),
            "this" => Term::File(Whose::This),
            _ => Term::Name(name.to_owned()),
        })
    }

    fn entry(&mut self) -> Parsing<(String, Term)> {
        let key = self.text()?.or_else(|| self.name().map(str::to_owned));
        let key = key.ok_or_else(|| self.expected("a key"))?;
        self.require(":")?;
        Ok((key, self.term()?))
    }

    fn items<T>(&mut self, end: &str, item: fn(&mut Self) -> Parsing<T>) -> Parsing<Vec<T>> {
        let mut items = Vec::new();
        while !self.take(end) {
            items.push(item(self)?);
            if !self.take(",") {
                return self.require(end).map(|()| items);
            }
        }
        Ok(items)
    }

    fn number(&mut self) -> Parsing<Term> {
        let start = self.rest;
        self.take_while(|c| c.is_ascii_digit() || c == '.');
        if let Some(exponent) = self.rest.strip_prefix(['e', 'E']) {
            let digits = exponent.strip_prefix(['+', '-']).unwrap_or(exponent);
            if digits.starts_with(|c: char| c.is_ascii_digit()) {
                self.rest = digits.trim_start_matches(|c: char| c.is_ascii_digit());
            }
        }
        let written = &start[..start.len() - self.rest.len()];
        match (written.strip_suffix('.'), written.parse()) {
            (None, Ok(number)) => Ok(Term::Number(number)),
            (Some(whole), _) => Err(QueryError::new(format!(
                "Obsidian cannot read a dot after a number. Write `({whole:.20}).`"
            ))),
            _ => Err(QueryError::new(format!("`{written:.20}` is no number"))),
        }
    }

    /// `None` if no text starts here.
    fn text(&mut self) -> Parsing<Option<String>> {
        self.rest = self.rest.trim_start();
        let mut chars = self.rest.chars();
        let Some(quote) = chars.next().filter(|c| matches!(c, '"' | '\'')) else {
            return Ok(None);
        };
        let mut text = String::new();
        while let Some(c) = chars.next() {
            if c == quote {
                self.rest = chars.as_str();
                return Ok(Some(text));
            }
            if c != '\\' {
                text.push(c);
                continue;
            }
            text.extend(chars.next().map(|escaped| {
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
            }));
        }
        Err(QueryError::new(format!("a closing {quote} is missing")))
    }

    fn regex(&mut self) -> Parsing<Term> {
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
        Ok(Term::Regex(ScriptRegex::new(source, flags)?.into()))
    }

    fn name(&mut self) -> Option<&'a str> {
        self.rest = self.rest.trim_start();
        let is_letter = |c: char| match c.is_ascii() {
            true => c.is_ascii_alphanumeric() || matches!(c, '_' | '$'),
            // A curly quote is a slip, and would otherwise make a name of a text.
            false => !c.is_whitespace() && !"“”„‘’".contains(c),
        };
        Some(self.take_while(is_letter)).filter(|name| !name.is_empty())
    }

    fn take_while(&mut self, mut holds: impl FnMut(char) -> bool) -> &'a str {
        let end = self.rest.find(|c| !holds(c)).unwrap_or(self.rest.len());
        let (taken, rest) = self.rest.split_at(end);
        self.rest = rest;
        taken
    }

    fn take(&mut self, sign: &str) -> bool {
        let rest = self.rest.trim_start().strip_prefix(sign);
        rest.map(|rest| self.rest = rest).is_some()
    }

    fn require(&mut self, sign: &str) -> Parsing<()> {
        match self.take(sign) {
            true => Ok(()),
            false => Err(self.expected(&format!("`{sign}`"))),
        }
    }

    fn expected(&self, wanted: &str) -> QueryError {
        QueryError::new(match self.rest.trim() {
            "" => format!("{wanted} is missing at the end"),
            rest => format!("expected {wanted} at `{rest:.30}`"),
        })
    }
}

/// `this.file` and `file.file` are the file again. It is wrapped, as `this.name` is a property
/// while `this.file.name` is not.
fn member(term: Term, name: &str) -> Term {
    let name = name.to_owned();
    match (term, name.as_str()) {
        (Term::Name(formula), _) if formula == "formula" => Term::Formula(Whose::Row, name),
        (Term::Property(Whose::This, it), _) if it == "formula" => Term::Formula(Whose::This, name),
        (Term::File(Whose::This), "note") => Term::Note(Whose::This),
        (Term::File(Whose::This), not_file) if not_file != "file" => {
            Term::Property(Whose::This, name)
        }
        (Term::Note(whose), _) => Term::Property(whose, name),
        (term, _) => Term::Field(term.into(), name),
    }
}

fn known(name: &str, signatures: &Signatures, given: usize) -> Parsing<&'static str> {
    let all = || {
        let groups = signatures.iter();
        groups.flat_map(|(counts, names)| names.split(' ').map(move |name| (name, counts)))
    };
    let Some((name, counts)) = all().find(|(ours, _)| *ours == name) else {
        let is_near = |ours: &str| {
            name.len() < 20 && strsim::osa_distance(&ours.to_lowercase(), &name.to_lowercase()) <= 1
        };
        let hint = all().find(|(ours, _)| is_near(ours));
        let hint = hint.map(|(near, _)| format!("; did you mean `{near}`?"));
        return Err(QueryError::new(format!(
            "there is no function `{name:.40}`{}",
            hint.unwrap_or_default()
        )));
    };
    let wanted = match (counts.start(), *counts.end()) {
        _ if counts.contains(&given) => return Ok(name),
        (least, usize::MAX) => format!("at least {least}"),
        (least, most) if *least == most => least.to_string(),
        (least, most) => format!("{least} or {most}"),
    };
    Err(QueryError::new(format!(
        "`{name}` takes {wanted} in its brackets, not {given}"
    )))
}
