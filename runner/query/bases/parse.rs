//! From the text of a filter or a formula to its [`Term`].

use super::term::{FUNCTIONS, METHODS, PRECEDENCE, Signatures, Term, Whose};
use crate::query::limits::check_depth;
use crate::query::{QueryError, ScriptScanner};

type Parsing<T> = Result<T, QueryError>;

pub(super) fn parse(text: &str) -> Parsing<Term> {
    let mut parser = TermParser {
        source: ScriptScanner::new(text),
        depth: 0,
    };
    let term = parser.term()?;
    match parser.source.rest() {
        "" => Ok(term),
        rest if rest.starts_with('=') => Err(QueryError::new("write `==` to compare")),
        _ => Err(parser.source.expected("an operator such as `&&` or `+`")),
    }
}

struct TermParser<'a> {
    source: ScriptScanner<'a>,
    depth: usize,
}

impl TermParser<'_> {
    fn term(&mut self) -> Parsing<Term> {
        self.chain(0)
    }

    fn chain(&mut self, level: usize) -> Parsing<Term> {
        let Some(choices) = PRECEDENCE.get(level) else {
            return self.operand();
        };
        let (mut operands, mut operators) = (vec![self.chain(level + 1)?], Vec::new());
        while let Some((_, operator)) = choices.iter().find(|(sign, _)| self.source.take(sign)) {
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
        let term = if self.source.take("!") {
            Term::Not(self.operand()?.into())
        } else if self.source.take("-") {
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
            term = if self.source.take("[") {
                let key = self.term()?;
                self.source.require("]")?;
                match key {
                    Term::Text(name) => member(term, &name),
                    key => Term::Index([term, key].into()),
                }
            } else if self.source.take(".") {
                let name = self
                    .source
                    .name()
                    .ok_or_else(|| self.source.expected("a name"))?;
                if self.source.take("(") {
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
        if self.source.take("(") {
            let inner = self.term()?;
            return self.source.require(")").map(|()| inner);
        }
        if self.source.take("[") {
            return self.items("]", Self::term).map(Term::List);
        }
        if self.source.take("{") {
            let (keys, values) = self.items("}", Self::entry)?.into_iter().unzip();
            return Ok(Term::Object(keys, values));
        }
        if self.source.take("/") {
            return Ok(Term::Regex(self.source.regex()?.into()));
        }
        if let Some(text) = self.source.text()? {
            return Ok(Term::Text(text.into()));
        }
        if let Some(number) = self.source.number()? {
            return Ok(Term::Number(number));
        }
        let name = self
            .source
            .name()
            .ok_or_else(|| self.source.expected("a value"))?;
        if self.source.take("(") {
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
        let key = self
            .source
            .text()?
            .or_else(|| self.source.name().map(str::to_owned));
        let key = key.ok_or_else(|| self.source.expected("a key"))?;
        self.source.require(":")?;
        Ok((key, self.term()?))
    }

    fn items<T>(&mut self, end: &str, item: fn(&mut Self) -> Parsing<T>) -> Parsing<Vec<T>> {
        let mut items = Vec::new();
        while !self.source.take(end) {
            items.push(item(self)?);
            if !self.source.take(",") {
                return self.source.require(end).map(|()| items);
            }
        }
        Ok(items)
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
