//! Dataview's language: what the recorded cases cannot show, such as limits, privacy and errors.

use proptest::prelude::*;
use vaultrun::query::Depends;
use vaultrun::query::dataview::{DataviewQuery, inline};

use super::shelf::{Shelf, lines};
use crate::support::{assert_has, assert_lacks, seeded};

const NOTES: [(&str, &str); 5] = [
    ("Home.md", "See [[Mon]] and [[Diary]].\n"),
    (
        "Days/Mon.md",
        "---\nSteps Taken: 4000\nmood: good\n---\n#day\npaid:: 1\npaid:: 2\nslept:: 7h 30m\n\n\
         # Plan\n- [ ] Shop [paid:: 50] 📅 2024-03-14\n\t- [x] Bread\n\t\t- rye\n- [ ] Call\n",
    ),
    (
        "Days/Tue.md",
        "---\nSteps Taken: 6000\n---\n#day/late\npaid:: 99\n[[Mon]]\n",
    ),
    ("Days/Wed.md", "#day\n"),
    (
        "Private/Diary.md",
        "---\nSteps Taken: 70000\n---\n#day\npaid:: 1000\n[[Mon]]\n- [ ] Secret\n",
    ),
];

fn rows(query: &str) -> Vec<String> {
    lines(Shelf::of(NOTES).dataview(query, "Home.md"))
}

#[test]
fn clauses_apply_in_the_order_written() {
    let sum = "TABLE WITHOUT ID sum(rows.paid) FROM #day WHERE paid FLATTEN paid GROUP BY true";
    assert_eq!(rows(sum), ["102"]);
    let names = "LIST WITHOUT ID file.name FROM \"Days\"";
    assert_eq!(
        rows(&format!("{names} SORT steps-taken DESC LIMIT 2")),
        ["Tue", "Mon"]
    );
    assert_eq!(
        rows(&format!("{names} LIMIT 1 SORT steps-taken DESC")),
        ["Mon"]
    );
    assert_eq!(rows(&format!("{names} LIMIT -1")), ["Mon", "Tue"]);
    assert_eq!(
        rows("LIST SORT file.name DESC LIMIT 1"),
        ["[[Days/Wed|Wed]]"]
    );
    assert_eq!(rows("= [[Mon]].slept * 2"), ["15 hours"]);
}

#[test]
fn a_task_is_shown_once_with_what_is_below_it() {
    let result = Shelf::of(NOTES).dataview("TASK WHERE mood", "Home.md");
    assert_eq!(
        result.clone().unwrap().markdown().matches("Bread").count(),
        1
    );
    assert_has(
        &result.clone().unwrap().markdown(),
        "\n    - ☑ Bread\n        - rye\n- ☐ Call",
    );
    assert_eq!(lines(result)[1], "x | Bread | Days/Mon.md | 12");
}

#[test]
fn a_private_note_is_in_no_row_link_count_or_sum() {
    let shelf = Shelf::of(NOTES);
    let without = Shelf::of(NOTES[..4].iter().copied());
    for query in [
        "LIST",
        "TASK",
        "LIST FROM \"Private\"",
        "LIST FROM [[Mon]] OR outgoing([[Home]])",
        "TABLE length(rows), sum(nonnull(rows.steps-taken)) FROM #day GROUP BY true",
        "TABLE file.inlinks, length(file.inlinks), file.outlinks.paid",
        "= [ [[Diary]].paid, link(\"Diary\"), date([[Diary]]), [[Private/Diary]].file ]",
    ] {
        let [with, without] = [&shelf, &without].map(|it| it.dataview(query, "Home.md").unwrap());
        assert_eq!(with.markdown(), without.markdown(), "{query}");
    }
    let everything = shelf.dataview("TABLE file", "Home.md").unwrap();
    assert_lacks(&everything.markdown(), "Diary");
}

#[test]
fn rows_that_fail_are_counted_and_all_failing_is_an_error() {
    let shelf = Shelf::of(NOTES);
    let result = shelf.dataview("LIST\nFROM #day\nWHERE steps-taken / 2 > 2500", "Home.md");
    let remark = &result.as_ref().unwrap().remarks[0];
    assert_has(remark, "1 row was left out for an error");
    assert_has(
        remark,
        "line 3: null / number has no meaning, in Days/Wed.md",
    );
    assert_eq!(lines(result), ["[[Days/Tue|Tue]]"]);

    for (query, line, cause) in [
        ("LIST\nWHERE lower(1)", 2, "lower(number) has no meaning"),
        (
            "TABLE a,\n  Lower(b)",
            2,
            "no function `Lower`. Is it `lower`?",
        ),
        ("LIST\n\nWHERE a = 'b'\n", 3, "double quotes"),
        ("LIST\nWHERE a\nFROM #b", 3, "FROM comes once"),
        ("LIST\nWHERE (a\n\n", 2, "expected `)` at the end"),
        ("LIST\nLIMIT \"3\"", 2, "LIMIT takes a number"),
        ("LIST\nFROM csv(\"No.csv\")", 2, "no CSV file"),
    ] {
        let error = shelf.dataview(query, "Home.md").unwrap_err();
        assert_eq!(error.line, Some(line), "{error}");
        assert_has(&error.cause, cause);
    }
    let nowhere = shelf.dataview("LIST FROM \"days\"", "Home.md").unwrap();
    assert_eq!(nowhere.remarks, ["There is no folder or note \"days\"."]);
}

#[test]
fn what_would_grow_without_end_is_refused() {
    let shelf = Shelf::of(NOTES);
    let many = "split(\"a\" * 400, \"\")";
    for query in [
        format!("LIST FLATTEN {many} AS a FLATTEN {many} AS b"),
        format!("LIST FLATTEN {many} AS a FLATTEN \"a\" * 4000000 AS b SORT a"),
        format!("= map({many}, (a) => a * 4000000)"),
        format!("= reduce({many}, (a, b) => a + a)"),
        format!("= length(map({many}, (a) => object(a * 4000000, 1)))"),
        format!("= length(map({many}, (a) => ((b) => () => b)(a * 4000000)))"),
        format!("= reduce([{{}}] + {many}, (a, b) => a + object(string(length(a)), b * 3000000))"),
        format!("= reduce({many}, (a, b) => [a, a])"),
        format!("= reduce({many}, (a, b) => {{a: a}})"),
        format!("= reduce({many}, (a, b) => () => a)"),
        format!("= {}1{}", "(".repeat(5000), ")".repeat(5000)),
        format!("= {}1{}", "lower([ ".repeat(5000), " ])".repeat(5000)),
        format!("= {}1", "!".repeat(5000)),
        format!("LIST FROM {}#a", "-".repeat(5000)),
        format!("LIST{}", " GROUP BY 1".repeat(500)),
        format!("= \"{}\"", "a".repeat(70_000)),
        "= ((f) => [f][0](f))((f) => map([f], f))".to_owned(),
        "= \"ab\" * 99999999999".to_owned(),
        "= padleft(\"a\", 99999999999)".to_owned(),
        "= replace(\"a\" * 9999, \"a\", \"b\" * 9999)".to_owned(),
        "= regextest(\"^(a+)+\\1b\", \"a\" * 60)".to_owned(),
    ] {
        let error = shelf.dataview(&query, "Home.md").err();
        assert!(
            error
                .as_ref()
                .is_some_and(|it| it.is_limit() && it.line.is_some()),
            "{query:.80}: {error:?}"
        );
    }
    assert_eq!(rows(&format!("= 0{}", " + 1".repeat(10_000))), ["10000"]);
}

#[test]
fn a_query_says_what_it_depends_on() {
    for (query, depends) in [
        (
            "TABLE file.inlinks FROM #a AND -\"B\" WHERE rating > 3 SORT file.name",
            Depends::NOTHING,
        ),
        (
            "LIST WHERE due < date(2024-01-01) OR due = date(\"2024-01-01\")",
            Depends::NOTHING,
        ),
        ("LIST WHERE due < date(today)", Depends::DAY),
        (
            "LIST WHERE any(file.tasks.due, (d) => d < date(\"now\"))",
            Depends::INSTANT,
        ),
        ("LIST WHERE author.country", Depends::OTHERS),
        ("LIST WHERE length(file.inlinks) = 0", Depends::OTHERS),
        ("LIST WHERE a = this.a", Depends::OTHERS),
        ("LIST FROM [[A]]", Depends::OTHERS),
        ("LIST LIMIT 3", Depends::OTHERS),
    ] {
        assert_eq!(
            DataviewQuery::parse(query).unwrap().depends(),
            depends,
            "{query}"
        );
    }
}

#[test]
fn settings_bookmarks_and_csv_files_are_read() {
    let shelf = Shelf::of([
        (
            "A.md",
            "\u{feff}---\r\nday: 2024-03-01\r\n---\r\n- [ ] One\r\n  more [n:: 2]\r\n",
        ),
        (
            "Data/Spent.csv",
            "Paid On,sum\n2024-03-01,2.5\n2024-03-02,4\n",
        ),
        (
            ".obsidian/bookmarks.json",
            r#"{"items":[{"type":"group","items":[{"type":"file","path":"A.md"}]}]}"#,
        ),
        (
            ".obsidian/plugins/dataview/data.json",
            r#"{"defaultDateFormat":"d.M.y"}"#,
        ),
    ]);
    let rows = |query| lines(shelf.dataview(query, "A.md"));
    assert_eq!(
        rows("LIST WITHOUT ID string(file.day) WHERE file.starred"),
        ["1.3.2024"]
    );
    assert_eq!(
        rows("TASK WHERE n = 2"),
        ["  | One\nmore [n:: 2] | A.md | 4"]
    );
    let spent = "TABLE WITHOUT ID paid-on.day, sum * 2 FROM csv(\"Data/Spent.csv\")";
    assert_eq!(rows(spent), ["1 | 5", "2 | 8"]);
}

#[test]
fn a_csv_file_may_come_from_any_spreadsheet() {
    for text in [
        "item;paid\r\na, b;1.5E+00\r\n;\r\n",
        "item\tpaid\na, b\t1.5\n  \n",
        "item, paid\n\"a, b\", 1.5\n",
    ] {
        let shelf = Shelf::of([("Spent.csv", text)]);
        let query = "TABLE WITHOUT ID item, paid * 2 FROM csv(\"Spent.csv\")";
        let result = shelf.dataview(query, "Spent.csv").unwrap();
        assert_eq!(result.remarks, [""; 0]);
        assert_eq!(lines(Ok(result)), ["a, b | 3"], "{text}");
    }
}

#[test]
fn dates_are_read_and_written_in_luxons_tokens() {
    let shelf = Shelf::of(NOTES);
    for (text, format, written) in [
        ("2024-W09", "kkkk-'W'WW", "2024-02-26 00:00"),
        (
            "5 Jan 2023, 7:05 PM",
            "d MMM yyyy, h:mm a",
            "2023-01-05 19:05",
        ),
        ("07:30", "HH:mm", "2024-03-13 07:30"),
        ("2022", "yyyy", "2022-01-01 00:00"),
        (
            "2024-07-01 12:00 +00:00",
            "yyyy-MM-dd T ZZ",
            "2024-07-01 14:00",
        ),
    ] {
        let expression = format!("dateformat(date(\"{text}\", \"{format}\"), \"yyyy-MM-dd T\")");
        let value = inline(&expression, &shelf.inquiry("Home.md")).unwrap();
        assert_eq!(value.to_string(), written);
    }
    assert_eq!(
        rows("= dateformat(date(now), \"ff, EEEEE qq\")"),
        ["Mar 13, 2024, 10:30 AM, W 01"]
    );
}

fn expressions() -> impl Strategy<Value = String> {
    let leaves = "null;true;0;-2.5;99999999999999999999;1 / 0;0 / 0;\"\";\"é😀\";\"(a\";\"yyyy d\";date(today);\
                  date(9999-12-30);date(0000-01);dur(1.5 mo);dur(99999999 years);[[Mon]];[[]];this;file;paid;\
                  [[Mon]].file.lists;(x) => x";
    let names = "list object date dur number string link embed elink round min maxby sum average contains \
                 containsword extract sort reverse length all join filter map flat slice unique reduce regexreplace \
                 replace split padleft substring truncate default display choice dateformat durationformat \
                 currencyformat hash meta";
    let any_of = |text: &str, between| {
        prop::sample::select(text.split(between).map(str::to_owned).collect::<Vec<_>>())
    };
    any_of(leaves, ';').prop_recursive(3, 12, 3, move |inner| {
        let signs = any_of("+ - * / % = != < >= and or", ' ');
        prop_oneof![
            (inner.clone(), signs, inner.clone())
                .prop_map(|(a, sign, b)| format!("({a}) {sign} ({b})")),
            (inner.clone(), inner.clone()).prop_map(|(a, b)| format!("[ {a}, {b} ][ {b} ]")),
            (any_of(names, ' '), prop::collection::vec(inner, 1..4))
                .prop_map(|(name, arguments)| format!("{name}({})", arguments.join(", "))),
        ]
    })
}

#[test]
fn any_expression_parses_and_gives_a_value_or_an_error() {
    let shelf = Shelf::of(NOTES);
    proptest!(seeded(), |(expression in expressions())| {
        let text = format!("TABLE {expression}\nSORT {expression}");
        let query = DataviewQuery::parse(&text);
        prop_assert!(query.is_ok(), "{query:?}");
        if let Err(error) = query.unwrap().run(&shelf.inquiry("Home.md")) {
            prop_assert!(matches!(error.line, Some(1 | 2)), "{error}");
        }
    });
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_text_is_a_query_or_an_error_on_one_of_its_lines(
        text in r#"(LIST|TABLE|TASK|=)?( |\n|FROM |WHERE |SORT |GROUP BY |AS |and |date\(|dur\(|\[\[|\]\]|=>|//|2024-03|1h|[a.,()\[\]{}:"\\#!=+é😀-]|\PC){0,24}"#,
    ) {
        if let Err(error) = DataviewQuery::parse(&text) {
            prop_assert!((1..=text.lines().count().max(1)).contains(&error.line.unwrap()), "{error}");
        }
    }
}
