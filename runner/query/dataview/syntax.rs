//! What a query says. Chains of operators and of accesses are lists, so only brackets add depth.

use std::sync::Arc;

use super::functions::DataviewFunction;
use super::literal::DateLiteral;
use crate::query::Datum;

/// A parsed expression.
#[derive(Debug, Clone)]
pub(crate) enum DataviewExpr {
    Constant(Datum),
    Date(DateLiteral),
    Variable(Arc<str>),
    Not(Box<DataviewExpr>),
    List(Vec<DataviewExpr>),
    Object(Vec<(String, DataviewExpr)>),
    Lambda(Arc<Lambda>),
    Call(DataviewFunction, Vec<DataviewExpr>),
    Access(Box<DataviewExpr>, Vec<Accessor>),
    /// From left to right.
    Chain(Box<DataviewExpr>, Vec<(Sign, DataviewExpr)>),
}

/// A function written in a query, such as `(x) => x.due`.
#[derive(Debug)]
pub struct Lambda {
    pub(crate) parameters: Vec<Arc<str>>,
    pub(crate) body: DataviewExpr,
}

/// What follows a value to reach into it or call it.
#[derive(Debug, Clone)]
pub(crate) enum Accessor {
    /// `.name` or `["name"]`
    Name(Arc<str>),
    Index(DataviewExpr),
    Call(Vec<DataviewExpr>),
}

/// A binary operator.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sign {
    And,
    Or,
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Plus,
    Minus,
    Times,
    Divide,
    Remainder,
}

impl Sign {
    /// Longer ones come before those that they start with.
    pub(crate) const SYMBOLS: [(&str, Self); 13] = [
        ("&", Self::And),
        ("|", Self::Or),
        ("=", Self::Equal),
        ("!=", Self::Unequal),
        ("<=", Self::AtMost),
        ("<", Self::Less),
        (">=", Self::AtLeast),
        (">", Self::Greater),
        ("+", Self::Plus),
        ("-", Self::Minus),
        ("*", Self::Times),
        ("/", Self::Divide),
        ("%", Self::Remainder),
    ];

    pub(crate) fn symbol(self) -> &'static str {
        (Self::SYMBOLS.iter().find(|(_, sign)| *sign == self)).map_or("", |(symbol, _)| symbol)
    }

    /// `and` binds no tighter than `or`.
    pub(crate) fn level(self) -> u8 {
        match self {
            Self::And | Self::Or => 0,
            Self::Plus | Self::Minus => 2,
            Self::Times | Self::Divide | Self::Remainder => 3,
            _ => 1,
        }
    }
}

/// An expression with its name after `AS`, or else as written.
#[derive(Debug, Clone)]
pub(crate) struct NamedExpr {
    pub name: Arc<str>,
    pub expr: DataviewExpr,
}

/// The form of a query's result, which its first word names.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum QueryKind {
    List,
    Table,
    Task,
    Calendar,
    /// `= expression`, which has one cell.
    Inline,
}

/// The notes that a query starts from.
#[derive(Debug, Clone)]
pub(crate) enum FromClause {
    /// Or a single note.
    Folder(String),
    Tag(String),
    LinkingTo(String),
    LinkedFrom(String),
    Csv(String),
    Not(Box<FromClause>),
    Chain(Box<FromClause>, Vec<(Sign, FromClause)>),
}

/// A step that filters, orders or reshapes the rows.
#[derive(Debug, Clone)]
pub(crate) enum Clause {
    Where(DataviewExpr),
    /// Each key with whether it descends.
    Sort(Vec<(DataviewExpr, bool)>),
    Limit(DataviewExpr),
    Group(NamedExpr),
    Flatten(NamedExpr),
}

/// A part of a query with its line, for errors to name.
#[derive(Debug, Clone)]
pub(crate) struct OnLine<T> {
    pub line: usize,
    pub it: T,
}

/// A parsed query.
#[derive(Debug, Clone)]
pub struct DataviewQuery {
    pub(super) kind: QueryKind,
    pub(super) shows_id: bool,
    pub(super) columns: Vec<OnLine<NamedExpr>>,
    pub(super) from: OnLine<FromClause>,
    pub(super) clauses: Vec<OnLine<Clause>>,
}

impl DataviewExpr {
    /// Shows `visitor` this expression and each within it.
    pub(crate) fn visit(&self, visitor: &mut impl FnMut(&Self)) {
        visitor(self);
        let inner: Vec<&Self> = match self {
            Self::Constant(_) | Self::Date(_) | Self::Variable(_) => Vec::new(),
            Self::Not(inner) => vec![inner],
            Self::List(items) | Self::Call(_, items) => items.iter().collect(),
            Self::Object(entries) => entries.iter().map(|(_, value)| value).collect(),
            Self::Lambda(lambda) => vec![&lambda.body],
            Self::Access(start, accessors) => {
                let given = accessors.iter().flat_map(|accessor| match accessor {
                    Accessor::Name(_) => &[],
                    Accessor::Index(index) => std::slice::from_ref(index),
                    Accessor::Call(arguments) => arguments,
                });
                given.chain([&**start]).collect()
            }
            Self::Chain(first, rest) => rest.iter().map(|(_, it)| it).chain([&**first]).collect(),
        };
        inner.into_iter().for_each(|expr| expr.visit(visitor));
    }

    /// The names in `a.b.c`, if it is no more than that.
    pub(crate) fn names(&self) -> Option<Vec<&str>> {
        match self {
            Self::Variable(name) => Some(vec![name]),
            Self::Access(start, accessors) => {
                let mut names = start.names()?;
                for accessor in accessors {
                    let Accessor::Name(name) = accessor else {
                        return None;
                    };
                    names.push(name);
                }
                Some(names)
            }
            _ => None,
        }
    }
}

impl Clause {
    pub(crate) fn exprs(&self) -> Vec<&DataviewExpr> {
        match self {
            Self::Where(expr) | Self::Limit(expr) => vec![expr],
            Self::Sort(keys) => keys.iter().map(|(key, _)| key).collect(),
            Self::Group(named) | Self::Flatten(named) => vec![&named.expr],
        }
    }
}
