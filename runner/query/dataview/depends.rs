//! What decides whether a note is among a query's rows. Where the text cannot tell, it is everything.

use super::literal;
use super::syntax::{Clause, DataviewExpr, DataviewQuery, FromClause};
use crate::query::{Datum, Depends};

impl DataviewQuery {
    pub fn depends(&self) -> Depends {
        let mut found = of_source(&self.from.it);
        for clause in &self.clauses {
            if matches!(clause.it, Clause::Limit(_) | Clause::Group(_)) {
                found |= Depends::OTHERS;
            }
            for expr in clause.it.exprs() {
                expr.visit(&mut |part| found |= of_expr(part));
            }
        }
        found
    }
}

fn of_source(from: &FromClause) -> Depends {
    match from {
        FromClause::Folder(_) | FromClause::Tag(_) => Depends::NOTHING,
        FromClause::Not(inner) => of_source(inner),
        FromClause::Chain(first, rest) => {
            of_source(first) | rest.iter().map(|(_, next)| of_source(next)).collect()
        }
        _ => Depends::OTHERS,
    }
}

/// Without what the expressions within it depend on.
fn of_expr(expr: &DataviewExpr) -> Depends {
    match expr {
        DataviewExpr::Date(date) => date.depends(),
        DataviewExpr::Constant(Datum::Link(_)) => Depends::OTHERS,
        DataviewExpr::Variable(name) if &**name == "this" => Depends::OTHERS,
        DataviewExpr::Call(function, arguments) => match (function.name, arguments.as_slice()) {
            ("date", [DataviewExpr::Constant(Datum::Text(text))]) => {
                let date = literal::whole(literal::date_or_shorthand, text);
                date.map_or(Depends::NOTHING, |date| date.depends())
            }
            // The argument may be a link, or the word `today`.
            ("date", _) => Depends::OTHERS | Depends::DAY,
            ("link" | "extract", _) => Depends::OTHERS,
            _ => Depends::NOTHING,
        },
        // Any field may be a link, which is followed.
        DataviewExpr::Access(..) => match expr.names().as_deref() {
            Some(["file", "inlinks" | "outlinks" | "starred" | "link", ..]) => Depends::OTHERS,
            Some(["file", "tasks" | "lists", _, _, ..]) => Depends::OTHERS,
            Some(["file", ..] | ["row", _]) => Depends::NOTHING,
            _ => Depends::OTHERS,
        },
        _ => Depends::NOTHING,
    }
}
