//! Reads queries and expressions. Nothing is read twice, except a few words of lookahead.

use std::sync::Arc;

use winnow::ascii::{Caseless, multispace1, till_line_ending};
use winnow::combinator::{alt, delimited, eof, not, opt, preceded, repeat, separated, terminated};
use winnow::error::EmptyError;
use winnow::prelude::*;
use winnow::token::one_of;

use super::functions::DataviewFunction;
use super::literal::{self, Lexed, identifier, string};
use super::syntax::{
    Accessor, Clause, DataviewExpr, DataviewQuery, FromClause, Lambda, NamedExpr, OnLine,
    QueryKind, Sign,
};
use crate::markdown::LineIndex;
use crate::query::limits::{check_depth, check_length};
use crate::query::{Datum, QueryError};

const RESERVED: [&str; 5] = ["from", "where", "limit", "group", "flatten"];
const MAX_PARAMETERS: usize = 16;
const TIGHTEST: u8 = 3;

type Understood<T> = Result<T, QueryError>;

pub(crate) fn query(source: &str) -> Understood<DataviewQuery> {
    DataviewReader::new(source)?.query()
}

pub(crate) fn expression(source: &str) -> Understood<DataviewExpr> {
    let mut reader = DataviewReader::new(source)?;
    let expr = reader.expression()?;
    reader.expect(eof, "an operator or the end")?;
    Ok(expr)
}

fn space(input: &mut &str) -> Lexed<()> {
    let comment = preceded("//", till_line_ending);
    repeat(0.., alt((multispace1, "\u{a0}", "\u{feff}", comment))).parse_next(input)
}

fn word<'a>(word: &'static str) -> impl Parser<&'a str, (), EmptyError> {
    let goes_on = one_of(|next: char| next.is_alphanumeric() || next == '_');
    terminated(Caseless(word), not(goes_on)).void()
}

fn name(input: &mut &str) -> Lexed<String> {
    alt((identifier.map(str::to_owned), string)).parse_next(input)
}

fn variable<'a>(input: &mut &'a str) -> Lexed<&'a str> {
    let is_free = |name: &str| !RESERVED.iter().any(|word| word.eq_ignore_ascii_case(name));
    identifier.verify(is_free).parse_next(input)
}

fn sign(input: &mut &str) -> Lexed<Sign> {
    if let Some((symbol, sign)) = (Sign::SYMBOLS.iter()).find(|(it, _)| input.starts_with(it)) {
        *input = &input[symbol.len()..];
        return Ok(*sign);
    }
    alt((word("and").value(Sign::And), word("or").value(Sign::Or))).parse_next(input)
}

fn parameters(input: &mut &str) -> Lexed<Vec<Arc<str>>> {
    let names = separated(
        0..=MAX_PARAMETERS,
        identifier.map(Arc::from),
        (space, ',', space),
    );
    delimited(('(', space), names, (space, ')', space, "=>")).parse_next(input)
}

fn constant(input: &mut &str) -> Lexed<DataviewExpr> {
    let named = identifier.verify_map(literal::named_constant);
    let duration = delimited(("dur(", space), literal::duration, (space, ')'));
    let datum = alt((
        literal::link.map(Datum::from),
        literal::number.map(Datum::from),
        string.map(Datum::from),
        duration.map(Datum::from),
        named,
    ));
    let date = delimited(("date(", space), literal::date_or_shorthand, (space, ')'));
    alt((
        date.map(DataviewExpr::Date),
        datum.map(DataviewExpr::Constant),
    ))
    .parse_next(input)
}

struct DataviewReader<'a> {
    source: &'a str,
    lines: LineIndex,
    rest: &'a str,
    depth: usize,
}

impl<'a> DataviewReader<'a> {
    fn new(source: &'a str) -> Understood<Self> {
        check_length(source).map_err(|error| error.on_line(1))?;
        Ok(Self {
            source,
            lines: LineIndex::new(source),
            rest: source,
            depth: 0,
        })
    }

    /// What follows any space and comments.
    fn ahead(&self) -> &'a str {
        let mut rest = self.rest;
        space(&mut rest).map_or(self.rest, |()| rest)
    }

    fn line(&self) -> usize {
        let offset = self.source.len() - self.ahead().len();
        self.lines.line(offset.min(self.source.trim_end().len()))
    }

    /// Reads it if it is next, after any space.
    fn take<T>(&mut self, token: impl Parser<&'a str, T, EmptyError>) -> Option<T> {
        self.take_adjacent(preceded(space, token))
    }

    fn take_adjacent<T>(&mut self, token: impl Parser<&'a str, T, EmptyError>) -> Option<T> {
        opt(token).parse_next(&mut self.rest).ok().flatten()
    }

    fn sees<T>(&self, mut token: impl Parser<&'a str, T, EmptyError>) -> bool {
        token.parse_peek(self.ahead()).is_ok()
    }

    fn expect<T>(
        &mut self,
        token: impl Parser<&'a str, T, EmptyError>,
        wanted: &str,
    ) -> Understood<T> {
        self.take(token).ok_or_else(|| self.unexpected(wanted))
    }

    fn unexpected(&self, wanted: &str) -> QueryError {
        let cause = match self.ahead().lines().next() {
            Some(found) => format!("expected {wanted} at `{:.30}`", found.trim_end()),
            None => format!("expected {wanted} at the end"),
        };
        QueryError::new(cause).on_line(self.line())
    }

    fn deeper(&mut self) -> Understood<()> {
        self.depth += 1;
        check_depth(self.depth).map_err(|error| error.on_line(self.line()))
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Understood<T>) -> Understood<T> {
        self.deeper()?;
        let inner = read(self);
        self.depth -= 1;
        inner
    }

    fn placed<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Understood<T>,
    ) -> Understood<OnLine<T>> {
        let line = self.line();
        Ok(OnLine {
            line,
            it: read(self)?,
        })
    }

    fn commas<T>(&mut self, read: impl Fn(&mut Self) -> Understood<T>) -> Understood<Vec<T>> {
        let mut items = vec![read(self)?];
        while self.take(',').is_some() {
            items.push(read(self)?);
        }
        Ok(items)
    }

    fn until<T>(
        &mut self,
        end: char,
        read: impl Fn(&mut Self) -> Understood<T>,
    ) -> Understood<Vec<T>> {
        if self.take(end).is_some() {
            return Ok(Vec::new());
        }
        let items = self.commas(read)?;
        self.expect(end, &format!("`,` or `{end}`"))?;
        Ok(items)
    }

    fn query(&mut self) -> Understood<DataviewQuery> {
        let kinds = alt((
            word("list").value(QueryKind::List),
            word("table").value(QueryKind::Table),
            word("task").value(QueryKind::Task),
            word("calendar").value(QueryKind::Calendar),
            '='.value(QueryKind::Inline),
        ));
        let kind = self.expect(kinds, "LIST, TABLE, TASK or CALENDAR")?;
        let shows_id = self.take((word("without"), space, word("id"))).is_none();
        let column = |reader: &mut Self| reader.placed(Self::named);
        let columns = match kind {
            QueryKind::Calendar => vec![column(self)?],
            QueryKind::Inline => {
                vec![(column(self)?, self.expect(eof, "an operator or the end")?).0]
            }
            _ if kind == QueryKind::Task || self.is_at_clause() => Vec::new(),
            QueryKind::Table => self.commas(column)?,
            _ => vec![column(self)?],
        };
        let from = self.placed(|reader| match reader.take(word("from")) {
            Some(()) => reader.sources(),
            None => Ok(FromClause::Folder(String::new())),
        })?;
        let mut clauses = Vec::new();
        while !self.sees(eof) {
            // Each clause can wrap the rows once more.
            self.deeper()?;
            clauses.push(self.placed(Self::clause)?);
        }
        Ok(DataviewQuery {
            kind,
            shows_id,
            columns,
            from,
            clauses,
        })
    }

    /// `sort` is also a function, and may be a field.
    fn is_at_clause(&self) -> bool {
        let key = preceded(not(alt((word("as"), word("sort"), sign.void()))), variable);
        self.sees(eof)
            || (self.sees(identifier) && !self.sees(variable))
            || self.sees((word("sort"), multispace1, key))
    }

    fn clause(&mut self) -> Understood<Clause> {
        Ok(if self.take(word("where")).is_some() {
            Clause::Where(self.expression()?)
        } else if self.take(word("sort")).is_some() {
            Clause::Sort(self.commas(Self::sort_key)?)
        } else if self.take(word("limit")).is_some() {
            Clause::Limit(self.expression()?)
        } else if self.take(word("flatten")).is_some() {
            Clause::Flatten(self.named()?)
        } else if self.take((word("group"), space, word("by"))).is_some() {
            Clause::Group(self.named()?)
        } else if self.sees(word("from")) {
            let cause = "FROM comes once, before the other clauses";
            return Err(QueryError::new(cause).on_line(self.line()));
        } else {
            return Err(self.unexpected("WHERE, SORT, GROUP BY, FLATTEN or LIMIT"));
        })
    }

    fn sort_key(&mut self) -> Understood<(DataviewExpr, bool)> {
        let key = self.expression()?;
        let descends = self.take(alt((
            alt((word("desc"), word("descending"))).value(true),
            alt((word("asc"), word("ascending"))).value(false),
        )));
        Ok((key, descends == Some(true)))
    }

    fn named(&mut self) -> Understood<NamedExpr> {
        let start = self.ahead();
        let expr = self.expression()?;
        let written = &start[..start.len() - self.rest.len()];
        let name = match self.take(word("as")) {
            Some(()) => self.expect(name, "a name, or text in double quotes")?,
            None => written.lines().map(str::trim).collect(),
        };
        Ok(NamedExpr {
            name: name.into(),
            expr,
        })
    }

    fn sources(&mut self) -> Understood<FromClause> {
        let first = self.source()?;
        let mut rest = Vec::new();
        while let Some(sign) = self.take(sign.verify(|sign| sign.level() == 0)) {
            rest.push((sign, self.source()?));
        }
        Ok(match rest.is_empty() {
            true => first,
            false => FromClause::Chain(first.into(), rest),
        })
    }

    fn source(&mut self) -> Understood<FromClause> {
        if self.take(one_of(['-', '!'])).is_some() {
            return Ok(FromClause::Not(self.nested(Self::source)?.into()));
        }
        if self.take('(').is_some() {
            let inner = self.nested(Self::sources)?;
            return self.expect(')', "`)`").map(|_| inner);
        }
        let target = || literal::link.map(|link| link.path);
        let simple = alt((
            string.map(FromClause::Folder),
            literal::tag.map(|tag| FromClause::Tag(tag[1..].to_owned())),
            target().map(FromClause::LinkingTo),
            delimited(("outgoing(", space), target(), (space, ')')).map(FromClause::LinkedFrom),
            delimited(("csv(", space), string, (space, ')')).map(FromClause::Csv),
        ));
        self.expect(simple, "a \"folder\", a #tag or a [[link]]")
    }

    fn expression(&mut self) -> Understood<DataviewExpr> {
        self.nested(|reader| reader.chain(0))
    }

    fn chain(&mut self, level: u8) -> Understood<DataviewExpr> {
        let operand = |reader: &mut Self| match level {
            TIGHTEST => reader.access(),
            _ => reader.chain(level + 1),
        };
        let first = operand(self)?;
        let mut rest = Vec::new();
        while let Some(sign) = self.take(sign.verify(|sign| sign.level() == level)) {
            rest.push((sign, operand(self)?));
        }
        Ok(match rest.is_empty() {
            true => first,
            false => DataviewExpr::Chain(first.into(), rest),
        })
    }

    fn access(&mut self) -> Understood<DataviewExpr> {
        let start = self.atom()?;
        let mut accessors = Vec::new();
        while let Some(opener) = self.take_adjacent(one_of(['.', '[', '('])) {
            accessors.push(match opener {
                '.' => Accessor::Name(self.expect(identifier, "a field's name")?.into()),
                '(' => Accessor::Call(self.until(')', Self::expression)?),
                _ => match (self.expression()?, self.expect(']', "`]`")?) {
                    (DataviewExpr::Constant(Datum::Text(name)), _) => Accessor::Name(name),
                    (index, _) => Accessor::Index(index),
                },
            });
        }
        Ok(match accessors.is_empty() {
            true => start,
            false => DataviewExpr::Access(start.into(), accessors),
        })
    }

    fn atom(&mut self) -> Understood<DataviewExpr> {
        if let Some(constant) = self.take(constant) {
            return Ok(constant);
        }
        if let Some(parameters) = self.take(parameters) {
            let body = self.expression()?;
            return Ok(DataviewExpr::Lambda(Lambda { parameters, body }.into()));
        }
        Ok(match self.take(one_of(['!', '[', '{', '('])) {
            Some('!') => DataviewExpr::Not(self.nested(Self::access)?.into()),
            Some('[') => DataviewExpr::List(self.until(']', Self::expression)?),
            Some('{') => DataviewExpr::Object(self.until('}', Self::entry)?),
            Some(_) => (self.expression()?, self.expect(')', "`)`")?).0,
            None => self.variable_or_call()?,
        })
    }

    fn entry(&mut self) -> Understood<(String, DataviewExpr)> {
        let key = self.expect(terminated(name, (space, ':')), "a key and `:`")?;
        Ok((key, self.expression()?))
    }

    fn variable_or_call(&mut self) -> Understood<DataviewExpr> {
        let line = self.line();
        let wanted = "a field, a function or a value (text takes double quotes)";
        let name = self.expect(variable, wanted)?;
        if self.take_adjacent('(').is_none() {
            return Ok(DataviewExpr::Variable(name.into()));
        }
        let function = DataviewFunction::named(name).map_err(|error| error.on_line(line))?;
        Ok(DataviewExpr::Call(
            function,
            self.until(')', Self::expression)?,
        ))
    }
}
