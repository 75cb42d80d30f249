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

/// A query, and where it stands in its note.
#[derive(Debug, Clone)]
pub(crate) struct EmbeddedQuery {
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
    Inline {
        expression: String,
        is_in_table: bool,
    },
    Script,
}

impl EmbeddedQuery {
    /// In the order of the text.
    pub(crate) fn all_in(text: &str) -> Vec<Self> {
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

    pub(crate) fn is_inline(&self) -> bool {
        matches!(self.form, EmbeddedForm::Inline { .. }) || self.label.starts_with('`')
    }

    /// A block of a base, Dataview or Tasks.
    pub(crate) fn is_block(&self) -> bool {
        matches!(self.form, EmbeddedForm::Query(_)) && self.base().is_none()
    }

    pub(crate) fn base(&self) -> Option<&BaseAddress> {
        match &self.form {
            EmbeddedForm::Query(WrittenQuery::BaseFile(address)) => Some(address),
            _ => None,
        }
    }

    /// As markdown. An error's line is the note's, unless it names a base file.
    pub(crate) fn run(&self, inquiry: &Inquiry) -> Result<String, QueryError> {
        let shifted = |by: usize| {
            move |mut error: QueryError| {
                error.line = error.line.map(|line| line + by);
                error
            }
        };
        match &self.form {
            EmbeddedForm::Script => Ok("(Not run: only Obsidian can run it.)".to_owned()),
            EmbeddedForm::Inline {
                expression,
                is_in_table,
            } => (inquiry.step())
                .and_then(|()| dataview::inline(expression, inquiry))
                .map(|value| {
                    if *is_in_table {
                        value.cell()
                    } else {
                        value.markdown()
                    }
                })
                .map_err(shifted(self.line - 1)),
            EmbeddedForm::Query(query) => (inquiry.step())
                .and_then(|()| query.run(inquiry))
                .map(|result| result.markdown())
                .map_err(shifted(if self.base().is_some() { 0 } else { self.line })),
        }
    }
}

/// A table or list for the place between two texts. It needs an empty line on either side, and each
/// of its lines stays in the callout or item.
pub(crate) fn set_apart(before: &str, result: &str, after: &str) -> String {
    let is_empty = |line: &str| line.chars().all(|c| c == '>' || c.is_whitespace());
    let start = before.rsplit('\n').next().unwrap_or_default();
    let has_text = start.contains(char::is_alphabetic);
    let margin = start.chars().filter(|_| !has_text);
    let margin: String = margin
        .map(|c| if c == '>' || c == '\t' { c } else { ' ' })
        .collect();
    let lead = match before.rsplit('\n').take(2).all(is_empty) {
        true => 0,
        false => 1 + usize::from(has_text),
    };
    let trail = after.lines().take(2).position(|line| !is_empty(line));
    let [lead, trail] = [lead, trail.map_or(0, |place| 2 - place)].map(|count| "\n".repeat(count));
    format!("{lead}{result}{trail}").replace('\n', &format!("\n{margin}"))
}

fn in_code(text: &str) -> Vec<(Range<usize>, String, EmbeddedForm)> {
    let (mut found, mut block, mut is_in_table) = (Vec::new(), None, false);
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
            (Event::Start(Tag::Table(_)), _) => is_in_table = true,
            (Event::End(TagEnd::Table), _) => is_in_table = false,
            (Event::Code(code), _) => {
                let form = inline_form(code.trim(), is_in_table);
                found.extend(form.map(|form| (range, format!("`{code:.80}`"), form)));
            }
            _ => {}
        }
    }
    found
}

/// `==`, `=>` and a spreadsheet's `=SUM(A1)` are only code.
fn inline_form(code: &str, is_in_table: bool) -> Option<EmbeddedForm> {
    if code.strip_prefix("$=").is_some_and(|rest| !rest.is_empty()) {
        return Some(EmbeddedForm::Script);
    }
    let expression = code.strip_prefix('=')?;
    let is_query =
        expression.starts_with(|c: char| c.is_lowercase() || c.is_numeric() || " ([\"".contains(c));
    is_query.then(|| EmbeddedForm::Inline {
        expression: expression.to_owned(),
        is_in_table,
    })
}
