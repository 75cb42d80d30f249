//! A large Excel workbook, read cell by cell.
//!
//! anydoc shows each number as it is formatted, but takes two kilobytes of memory for a cell.

use std::io::Cursor;

use calamine::{Data, Reader, SheetType, SheetVisible, Xlsx, XlsxError};

use super::Flaw;
use super::office::{on_one_line, table_row};
use super::rendition::MOST_TEXT;

/// A file of this size has about 20,000 cells.
const LARGE: usize = 100_000;

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

/// `None` unless the file is large and in the `.xlsx` format.
pub(super) fn markdown(bytes: &[u8]) -> Option<Result<String, Flaw>> {
    let bytes = Some(bytes).filter(|bytes| bytes.len() > LARGE)?;
    let mut workbook = Workbook::new(Cursor::new(bytes)).ok()?;
    let sheets = workbook.sheets_metadata().iter();
    let shown =
        sheets.filter(|it| it.typ == SheetType::WorkSheet && it.visible == SheetVisible::Visible);
    let names = Vec::from_iter(shown.map(|sheet| sheet.name.clone()));
    let mut text = String::new();
    for name in &names {
        text += &format!("\n## {name}\n\n");
        if let Err(error) = add_sheet(&mut workbook, name, &mut text) {
            return Some(Err(Flaw::damaged(error)));
        }
    }
    (!names.is_empty()).then(|| Ok(text.trim().to_owned()))
}

/// Stops once the text is too long to be kept.
fn add_sheet(workbook: &mut Workbook, name: &str, text: &mut String) -> Result<(), XlsxError> {
    let mut cells = workbook.worksheet_cells_reader(name)?;
    let (mut row, mut number) = (Vec::new(), 0);
    let (mut header, mut body, mut width) = (None, String::new(), 0);
    while text.len() + body.len() <= MOST_TEXT {
        let cell = cells.next_cell()?;
        let place = cell.as_ref().map(|cell| cell.get_position());
        if !row.is_empty() && place.map(|place| place.0) != Some(number) {
            let row = std::mem::take(&mut row);
            width = width.max(row.len());
            match header {
                None => header = Some(row),
                Some(_) => body += &(table_row(&row, false) + "\n"),
            }
        }
        let Some((cell, (line, column))) = cell.zip(place) else {
            break;
        };
        let value = on_one_line(&shown(cell.get_value().clone().into()));
        if !value.is_empty() {
            row.resize(row.len().max(column as usize), String::new());
            row.push(value);
            number = line;
        }
    }
    // The first row may be a title, and a table has only as many columns as its header.
    if let Some(mut header) = header {
        header.resize(width, String::new());
        *text += &format!("{}\n{body}", table_row(&header, true));
    }
    Ok(())
}

fn shown(value: Data) -> String {
    match value {
        Data::DateTime(span) if span.is_duration() => {
            let sign = if span.as_f64() < 0.0 { "-" } else { "" };
            let seconds = (span.as_f64().abs() * 86_400.0).round() as u64;
            format!(
                "{sign}{}:{:02}:{:02}",
                seconds / 3_600,
                seconds / 60 % 60,
                seconds % 60
            )
        }
        Data::DateTime(time) => {
            let (year, month, day, hour, minute, second, _) = time.to_ymd_hms_milli();
            let date = (time.as_f64() >= 1.0).then(|| format!("{year}-{month:02}-{day:02}"));
            let time = ((hour, minute, second) != (0, 0, 0))
                .then(|| format!("{hour:02}:{minute:02}:{second:02}"));
            Vec::from_iter(date.into_iter().chain(time)).join(" ")
        }
        // Excel shows fifteen digits, and so hides the error of a sum.
        Data::Float(number) => (format!("{number:.14e}").parse().unwrap_or(number)).to_string(),
        other => other.to_string(),
    }
}
