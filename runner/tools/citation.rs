//! Finds the citations in a model's text, in the forms that models write: `[E1]`, `[E1, E2]`, `[E1-E3]`,
//! `[^E1]`, `【E1】`, `[[E1]]` and `(E1)`. Code is left alone.

const BRACKETS: [(&str, &str, Form); 5] = [
    ("[[", "]]", Form::Doubtful),
    ("[^", "]", Form::Plain),
    ("[", "]", Form::Plain),
    ("【", "】", Form::Plain),
    ("(", ")", Form::Doubtful),
];
const LONGEST_CITATION: usize = 120;
const LONGEST_RANGE: usize = 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Plain,
    /// As likely a note's name or a food additive.
    Doubtful,
}

/// `text` with each citation replaced by what `render` makes of its numbers, if it makes anything.
pub(super) fn replace(
    text: &str,
    mut render: impl FnMut(&[usize], Form) -> Option<String>,
) -> String {
    let mut replaced = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(start) = rest.find(['[', '(', '【', '`']) {
        replaced.push_str(&rest[..start]);
        rest = &rest[start..];
        let rendered = citation(rest)
            .and_then(|(length, numbers, form)| Some((length, render(&numbers, form)?)));
        let length = match rendered {
            Some((length, rendered)) => {
                // Glued to `!` a link would be an embed, and to `]` part of another link.
                if replaced.ends_with(['!', ']']) {
                    replaced.push(' ');
                }
                replaced.push_str(&rendered);
                length
            }
            None => {
                let length = skipped(rest);
                replaced.push_str(&rest[..length]);
                length
            }
        };
        rest = &rest[length..];
    }
    replaced + rest
}

/// The length, numbers and form of the citation that `text` starts with.
fn citation(text: &str) -> Option<(usize, Vec<usize>, Form)> {
    let (open, close, form) = BRACKETS
        .into_iter()
        .find(|(open, ..)| text.starts_with(open))?;
    let (inside, _) =
        text[open.len()..text.floor_char_boundary(LONGEST_CITATION)].split_once(close)?;
    let length = open.len() + inside.len() + close.len();
    let number = |id: &str| id.trim().strip_prefix('E')?.parse::<usize>().ok();
    let mut numbers = Vec::new();
    for item in inside
        .split([',', ';', '，', '、', ' '])
        .filter(|item| !matches!(*item, "" | "and"))
    {
        let (first, last) = item.split_once(['-', '–']).unwrap_or((item, item));
        let (first, last) = (number(first)?, number(last)?);
        numbers
            .extend(Some(first..=last).filter(|_| first <= last && last - first < LONGEST_RANGE)?);
    }
    let is_link_label = open == "[" && text[length..].starts_with('(');
    (!numbers.is_empty() && !is_link_label).then_some((length, numbers, form))
}

/// How much to pass over where no citation starts: a whole piece of code, or the bracket.
fn skipped(text: &str) -> usize {
    let after_ticks = text.trim_start_matches('`');
    match &text[..text.len() - after_ticks.len()] {
        "" if text.starts_with("[[") => 2,
        "" => text.ceil_char_boundary(1),
        // An unpaired backtick must not hide the citations of the lines below.
        "`" => {
            1 + after_ticks
                .lines()
                .next()
                .and_then(|line| line.find('`'))
                .map_or(0, |end| end + 1)
        }
        ticks => ticks.len() + after_ticks.find(ticks).map_or(0, |end| end + ticks.len()),
    }
}
