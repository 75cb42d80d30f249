//! Moment formats and template placeholders.

use jiff::ZonedDateTime;
use jiff::civil::date;
use vaultrun::vault::moment::{DateFormat, Locale};

use super::dates;
use crate::support::Sandbox;

fn sunday_afternoon() -> ZonedDateTime {
    "2010-02-14T15:25:50.125-05:00[-05:00]".parse().unwrap()
}

#[test]
fn moment_tokens_are_formatted() {
    for (format, expected) in [
        (
            "dddd, MMMM Do YYYY, h:mm:ss a",
            "Sunday, February 14th 2010, 3:25:50 pm",
        ),
        ("ddd, hA", "Sun, 3PM"),
        (
            "YY M MM MMM D DD DDD DDDo DDDD d dd E Q Qo",
            "10 2 02 Feb 14 14 45 45th 045 0 Su 7 1 1st",
        ),
        ("GGGG-[W]WW gggg-[w]w \\MM", "2010-W06 2010-w8 MM"),
        (
            "YYYYMMDDHHmmss.SSS Z ZZ X",
            "20100214152550.125 -05:00 -0500 1266179150",
        ),
        ("YYYY年MM月 [Day] LL", "2010年02月 Day February 14, 2010"),
    ] {
        assert_eq!(
            DateFormat::new(format, Locale::default()).of(&sunday_afternoon()),
            expected
        );
    }
}

#[test]
fn weeks_cross_the_new_year_by_their_own_rules() {
    let weeks = |day| DateFormat::new("GGGG-WW gggg-ww", Locale::default()).of_civil(day);
    assert_eq!(weeks(date(2021, 1, 1)), "2020-53 2021-01");
    assert_eq!(weeks(date(2024, 12, 29)), "2024-52 2025-01");
    assert_eq!(weeks(date(2022, 12, 31)), "2022-52 2022-53");
}

#[test]
fn placeholders_are_filled_and_all_else_is_copied() {
    let template = "# {{title}} {{ Date }} {{time}} {{date:ddd}} {{date+1M:MMM}} {{date-7d}} {{yesterday}} {{other}} <% tp.x %> {{";
    assert_eq!(
        dates(&Sandbox::new(), None).fill(template, "{{date}}", &sunday_afternoon()),
        "# {{date}} 2010-02-14 15:25 Sun Mar 2010-02-07 2010-02-13 {{other}} <% tp.x %> {{"
    );
}

#[test]
fn a_locale_gives_names_ordinals_weeks_and_whole_formats() {
    for (locale, expected) in [
        ("en-GB", "Feb 14th 06 Sunday, 14 February 2010 15:25"),
        ("de", "Feb. 14. 06 Sonntag, 14. Februar 2010 15:25"),
        (
            "pt_BR",
            "fev 14º 08 domingo, 14 de fevereiro de 2010 às 15:25",
        ),
        (
            "ru-RU",
            "февр. 14-го 06 воскресенье, 14 февраля 2010 г., 15:25",
        ),
        ("zh-cn", "2月 14日 06 2010年2月14日星期日下午3点25分"),
    ] {
        let format = DateFormat::new("MMM Do ww LLLL", locale.parse().unwrap());
        assert_eq!(format.of(&sunday_afternoon()), expected);
    }
}
