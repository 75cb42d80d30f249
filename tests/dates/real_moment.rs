//! Every locale against the real `moment` package.

use std::process::Command;

use jiff::ToSpan;
use jiff::civil::{DateTime, Weekday, date};
use serde_json::json;
use vaultrun::vault::moment::{DateFormat, Locale};

use crate::support::{Finished, Sandbox};

const FORMATS: &[&str] = &[
    "YYYY-MM-DD dddd ddd dd",
    "MMMM MMM",
    "D MMMM, Do MMM",
    "DD. MMMM YY",
    "DD-MMM-YYYY",
    "YYYY/MM-MMMM/[Day] DDD DDDD",
    "Mo Do DDDo do wo Wo Qo",
    "gggg-[W]ww gg w e GGGG-[W]WW GG W E d Q",
    "H HH h hh k kk m mm s ss SSS A a Z ZZ X x",
    "Y YYYYY YYYYYY ggggg GGGGG Hmm hmmss \\M\\D [[YYYY]] [a]b]",
    "LT|LTS|L",
    "LL|LLL",
    "LLLL",
    "l|ll",
    "lll|llll",
];
/// Moment counts Japanese years from the emperor's accession.
const ERAS: &str = "y yy yyyy-MM-DD yo N NNNN";
const WEEKS: &str = "gggg-ww e";

const SCRIPT: &str = "
const moment = require(process.env.VAULTRUN_TEST_NPM + '/moment');
const {cases, times} = JSON.parse(require('fs').readFileSync(process.argv[1]));
console.log(JSON.stringify(cases.map(([locale, dow, format]) => {
  if (moment.locale(locale) !== locale) throw new Error(locale);
  if (dow !== null) moment.updateLocale(locale, {week: {dow}});
  return times.map(time => moment.utc(time).format(format));
})));";

#[test]
#[ignore = "needs node and the npm packages"]
fn formats_agree_with_moment_in_every_locale() {
    // Every day of one year, and the weeks around twelve more new years, at changing hours.
    let turns = (2017..2029).flat_map(|year| date(year, 12, 24).series(1.day()).take(18));
    let days = date(2027, 1, 1).series(1.day()).take(365).chain(turns);
    let times: Vec<DateTime> = (days.zip(0..))
        .map(|(day, n): (_, i64)| day.at(0, 0, 7, 0) + (n * 97 % 1440).minutes())
        .collect();
    let mut cases = Vec::new();
    for locale in Locale::all() {
        let eras = Some(&ERAS).filter(|_| locale.to_string() != "ja");
        cases.extend((FORMATS.iter().chain(eras)).map(|format| (locale, None, *format)));
        cases.extend([0, 1, 6].map(|first_day| (locale, Some(first_day), WEEKS)));
    }
    let asked = cases
        .iter()
        .map(|(locale, first_day, format)| json!([locale.to_string(), first_day, format]));
    let sandbox = Sandbox::new();
    let input = json!({"cases": asked.collect::<Vec<_>>(), "times": times});
    sandbox.write("cases.json", input.to_string());
    let mut node = Command::new("node");
    node.args(["-e", SCRIPT])
        .arg(sandbox.vault().join("cases.json"));
    let answers = Finished::of(&mut node).exits(0).json();

    let mut differences = Vec::new();
    for (index, (locale, first_day, written)) in cases.into_iter().enumerate() {
        let first_day = first_day.map(|day| Weekday::from_sunday_zero_offset(day).unwrap());
        let locale = first_day.map_or(locale, |day| locale.starting_weeks_on(day));
        let format = DateFormat::new(written, locale);
        let pairs = times.iter().enumerate().map(|(at, time)| {
            let theirs = answers[index][at].as_str().unwrap();
            (format.of_civil(*time), theirs)
        });
        // Moment has no Turkish ending for 40.
        let wrong = pairs.filter(|(ours, theirs)| ours != theirs && !theirs.contains("NaN"));
        differences.extend(
            (wrong.take(2)).map(|(ours, theirs)| format!("{locale:?}: {ours} is {theirs}")),
        );
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}
