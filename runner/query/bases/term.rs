//! The syntax tree of a filter or a formula.

use std::ops::RangeInclusive;
use std::sync::Arc;

use crate::query::{Depends, ScriptRegex};

#[derive(Debug, Clone)]
pub(super) enum Term {
    Null,
    Bool(bool),
    Number(f64),
    Text(Arc<str>),
    Regex(Arc<ScriptRegex>),
    List(Vec<Term>),
    Object(Vec<String>, Vec<Term>),
    /// A variable such as `value`, else a property of the row.
    Name(String),
    /// The properties of a file: `note`, or `this.note`.
    Note(Whose),
    /// `file`, or `this`.
    File(Whose),
    Property(Whose, String),
    Formula(Whose, String),
    Field(Box<Term>, String),
    Index(Box<[Term; 2]>),
    Not(Box<Term>),
    Negative(Box<Term>),
    /// Operands of one precedence, with the operator between each two.
    Chain(Vec<Term>, Vec<Operator>),
    Function(&'static str, Vec<Term>),
    /// The first term is what it is called on.
    Method(&'static str, Vec<Term>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Whose {
    Row,
    This,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Operator {
    Or,
    And,
    Equal,
    Unequal,
    AtMost,
    AtLeast,
    Less,
    Greater,
    Plus,
    Minus,
    Times,
    Divided,
    Remainder,
}

/// From the loosest to the tightest.
pub(super) const PRECEDENCE: &[&[(&str, Operator)]] = &[
    &[("||", Operator::Or)],
    &[("&&", Operator::And)],
    &[("==", Operator::Equal), ("!=", Operator::Unequal)],
    &[
        ("<=", Operator::AtMost),
        (">=", Operator::AtLeast),
        ("<", Operator::Less),
        (">", Operator::Greater),
    ],
    &[("+", Operator::Plus), ("-", Operator::Minus)],
    &[
        ("*", Operator::Times),
        ("/", Operator::Divided),
        ("%", Operator::Remainder),
    ],
];

/// Names, by how many arguments they take.
pub(super) type Signatures = [(RangeInclusive<usize>, &'static str)];

/// `not` and `empty` are from the first release of Bases.
pub(super) const FUNCTIONS: &Signatures = &[
    (0..=0, "now today random"),
    (
        1..=1,
        "date duration escapeHTML file html icon image list number not empty",
    ),
    (1..=2, "link"),
    (2..=3, "if"),
    (1..=usize::MAX, "min max"),
];

pub(super) const METHODS: &Signatures = &[
    (
        0..=0,
        "isTruthy isEmpty toString date time relative lower upper title trim reverse abs ceil floor",
    ),
    (
        0..=0,
        "flat sort unique sum mean median stddev min max earliest latest asFile keys values",
    ),
    (0..=1, "round toFixed join asLink"),
    (
        1..=1,
        "isType format contains startsWith endsWith repeat filter map linksTo hasLink hasProperty inFolder matches",
    ),
    (1..=2, "slice split reduce"),
    (2..=2, "replace"),
    (1..=usize::MAX, "containsAll containsAny hasTag"),
];

impl Term {
    pub(super) fn parts(&self) -> &[Self] {
        match self {
            Self::List(parts)
            | Self::Object(_, parts)
            | Self::Chain(parts, _)
            | Self::Function(_, parts)
            | Self::Method(_, parts) => parts,
            Self::Field(part, _) | Self::Not(part) | Self::Negative(part) => {
                std::slice::from_ref(part)
            }
            Self::Index(parts) => &parts[..],
            _ => &[],
        }
    }

    /// Apart from its parts and the formulas that it names. Where a link leads depends on the other files.
    pub(super) fn own_depends(&self) -> Depends {
        match self {
            Self::Function("today", _) => Depends::DAY,
            Self::Function("now" | "random", _) | Self::Method("relative", _) => Depends::INSTANT,
            Self::Note(Whose::This)
            | Self::File(Whose::This)
            | Self::Property(Whose::This, _)
            | Self::Formula(Whose::This, _)
            | Self::Function("file" | "link", _)
            | Self::Method("asFile" | "asLink" | "linksTo" | "hasLink", _) => Depends::OTHERS,
            Self::Field(_, name) if matches!(&**name, "backlinks" | "links" | "embeds") => {
                Depends::OTHERS
            }
            Self::Index(parts) if matches!(parts[0], Self::File(_)) => Depends::OTHERS,
            _ => Depends::NOTHING,
        }
    }

    /// Whether it stands for a note's tags, among which `a` is also found in `#a/b`.
    pub(super) fn is_tags(&self) -> bool {
        match self {
            Self::Name(name) | Self::Property(_, name) | Self::Field(_, name) => {
                name.eq_ignore_ascii_case("tags")
            }
            Self::Function("list", parts) => parts[0].is_tags(),
            _ => false,
        }
    }
}
