//! The queries that stand in a note: embedded bases, code blocks and inline expressions.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use super::{BaseAddress, Inquiry, QueryError, WrittenQuery, dataview};
use crate::markdown::{self, LineIndex};

/// The languages of blocks that show something in Obsidian, and cannot be run here.
const SCRIPTS: &[&str] = &[
    "dataviewjs",
    "datacore",
    "datacorejs",
    "datacorejsx",
    "datacorets",
    "datacoretsx",
    "js-engine",
    "query",
];

#[derive(Debug, Clone)]
pub struct EmbeddedQuery {
    pub range: Range<usize>,
    /// Counted from 1.
    pub line: usize,
    /// Such as `dataview block`.
    pub label: String,
    form: EmbeddedForm,
}

#[derive(Debug, Clone)]
enum EmbeddedForm {
    Query(WrittenQuery),
    Inline(String),
    Script,
}

impl EmbeddedQuery {
    /// In the order of the text.
    pub fn all_in(text: &str) -> Vec<Self> {
        let mut found = Vec::new();
        if text.contains('`') || text.contains("~~~") {
            found = in_code(text);
        }
        if text.contains("![") && text.contains(".base") {
            let embeds = markdown::parse(text).links.into_iter();
            found.extend(embeds.filter(|link| link.embed).filter_map(|link| {
                let form =
                    EmbeddedForm::Query(WrittenQuery::BaseFile(BaseAddress::parse(&link.target)?));
                Some((link.range, format!("![[{:.200}]]", link.target), form))
            }));
        }
        if found.is_empty() {
            return Vec::new();
        }
        found.sort_by_key(|(range, ..)| range.start);
        let lines = LineIndex::new(text);
        let query = |(range, label, form): (Range<usize>, _, _)| Self {
            line: lines.line(range.start),
            range,
            label,
            form,
        };
        found.into_iter().map(query).collect()
    }

    pub fn is_inline(&self) -> bool {
        matches!(self.form, EmbeddedForm::Inline(_)) || self.label.starts_with('`')
    }

    pub fn base(&self) -> Option<&BaseAddress> {
        match &self.form {
            EmbeddedForm::Query(WrittenQuery::BaseFile(address)) => Some(address),
            _ => None,
        }
    }

    /// As markdown. An error's line is the note's, unless it names a base file.
    pub fn run(&self, inquiry: &Inquiry) -> Result<String, QueryError> {
        let shifted = |by: usize| {
            move |mut error: QueryError| {
                error.line = error.line.map(|line| line + by);
                error
            }
        };
        match &self.form {
            EmbeddedForm::Script => Ok("(Not run: only Obsidian can run it.)".to_owned()),
            EmbeddedForm::Inline(expression) => (inquiry.step())
                .and_then(|()| dataview::inline(expression, inquiry))
                .map(|value| value.markdown())
                .map_err(shifted(self.line - 1)),
            EmbeddedForm::Query(query) => (inquiry.step())
                .and_then(|()| query.run(inquiry))
                .map(|result| result.markdown())
                .map_err(shifted(if self.base().is_some() { 0 } else { self.line })),
        }
    }
}

fn in_code(text: &str) -> Vec<(Range<usize>, String, EmbeddedForm)> {
    let (mut found, mut block) = (Vec::new(), None);
    let options = Options::ENABLE_TABLES | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
    for (event, range) in Parser::new_ext(text, options).into_offset_iter() {
        match (event, &mut block) {
            (Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))), _) => {
                let language = info.split_whitespace().next().unwrap_or_default();
                block = Some((language.to_lowercase(), String::new()));
            }
            (Event::Text(part), Some((_, source))) => source.push_str(&part),
            (Event::End(TagEnd::CodeBlock), _) => {
                let Some((language, source)) = block.take() else {
                    continue;
                };
                let form = match language.as_str() {
                    "base" => EmbeddedForm::Query(WrittenQuery::Base(source)),
                    "dataview" => EmbeddedForm::Query(WrittenQuery::Dataview(source)),
                    "tasks" => EmbeddedForm::Query(WrittenQuery::Tasks(source)),
                    script if SCRIPTS.contains(&script) => EmbeddedForm::Script,
                    _ => continue,
                };
                found.push((range, format!("{language} block"), form));
            }
            (Event::Code(code), _) => {
                let form = inline_form(code.trim());
                found.extend(form.map(|form| (range, format!("`{code:.80}`"), form)));
            }
            _ => {}
        }
    }
    found
}

/// `==`, `=>` and a spreadsheet's `=SUM(A1)` are only code.
fn inline_form(code: &str) -> Option<EmbeddedForm> {
    if code.strip_prefix("$=").is_some_and(|rest| !rest.is_empty()) {
        return Some(EmbeddedForm::Script);
    }
    let expression = code.strip_prefix('=')?;
    let is_query =
        expression.starts_with(|c: char| c.is_lowercase() || c.is_numeric() || " ([\"".contains(c));
    is_query.then(|| EmbeddedForm::Inline(expression.to_owned()))
}
