//! Templater's commands in the owner's templates.

use std::process::Command;

use jiff::civil::date;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use serde_json::json;

use super::{CORE, vault_with};
use crate::support::{Finished, Sandbox, ScriptedModel, Turn, assert_has, assert_lacks};

fn vault(template: &str) -> Sandbox {
    let sandbox = vault_with(&[
        (CORE, json!({"folder": "Days", "template": "Forms/Form"})),
        (".obsidian/templates.json", json!({"folder": "Forms"})),
    ]);
    sandbox.write("Forms/Form.md", template);
    sandbox
}

fn create(sandbox: &Sandbox, arguments: &str) -> Finished {
    let call = format!("{{{{ create(template='Form', {arguments}) }}}}");
    sandbox.job("Job", "model: none\npermission: vault", &call);
    sandbox.run(&["run", "Job"])
}

#[test]
fn the_reading_commands_are_filled_in_and_the_content_is_not() {
    let sandbox = vault(
        "---\r\ncreated: <% tp.file.creation_date('YYYY') %>\r\n---\r\n\
         # <% tp.file.title.split(\" - \")[1].toUpperCase() %>\r\n\
         <% tp.file.folder() %> <% tp.file.folder(true) %> <% tp.file.path(true) %><% tp.file.cursor(1) %>\r\n\
         <% tp.frontmatter[\"due on\"] %>|<% tp.frontmatter.none %>|<% tp.file.tags.join(' ') %>|<% tp.file.exists('Forms/Part.md'); %>\r\n\
         <%- await tp.file.include(\"[[Part#Two]]\") -%>\r\n\
         <%* let b = 'b'; -%>\r\na  <%_ b + \"{{title}}\".slice(-4) _%>\r\n  c\r\n",
    );
    sandbox.write("Forms/Part.md", "## One\nno\n## Two\n<% 1 + 1 %>\n");
    create(
        &sandbox,
        "path='A/B/Talk - soil', properties={'due on': 3, 'tags': ['x', 'y']}, content='{{title}}'",
    )
    .exits(0);

    let note = sandbox.read("A/B/Talk - soil.md").replace('\r', "");
    let year = TimeZone::UTC.to_datetime(Timestamp::now()).year();
    assert_has(&note, &format!("created: {year}\n"));
    assert_has(
        &note,
        "# SOIL\nB A/B A/B/Talk - soil.md\n3||#x #y|true## Two\n2\nabsoilc\n",
    );
    assert!(note.ends_with("{{title}}\n"), "{note}");
}

#[test]
fn texts_numbers_and_named_moments_follow_javascript() {
    let cases = [
        ("'Week ' + 1 + 2 + (3 + 4)", "Week 127"),
        ("'2' * 3 + -7 % 3 + 1 / 2", "5.5"),
        ("`[[${tp.file.title}|${a + b}]]`", "[[2027-02-10|xy]]"),
        ("tp.file.title.replace(/-0?/g, ' ') // spaced", "2027 2 10"),
        ("tp.file.title.length + a.charAt(0)", "10x"),
        ("tp.date.now('D', +1, tp.file.title)", "11"),
        ("moment(day).add(1, 'd').format('D')", "11"),
        ("day.subtract(1, 'M').format('MMM')", "Jan"),
        ("day.month() + ' ' + day.isoWeekday()", "0 7"),
    ];
    let commands = cases.map(|(command, _)| format!("<% {command} %>\n"));
    let names =
        "<%* let a = 'x'; let b = 'y'\n// The title\nconst day = moment(tp.file.title) -%>\n";
    let sandbox = vault(&format!("{names}{}", commands.concat()));
    create(&sandbox, "path='2027-02-10'").exits(0);
    let note = sandbox.read("2027-02-10.md");
    assert_eq!(Vec::from_iter(note.lines()), cases.map(|(_, text)| text));
}

#[test]
fn a_template_that_needs_more_is_refused_whole_with_its_command() {
    for (command, cause) in [
        ("<%* await tp.file.move('x') %>", "it is a script"),
        ("<% tp.system.prompt('Who?') %>", "needs JavaScript"),
        ("<% tp.file.rename('x') %>", "needs JavaScript"),
        ("<% tp.file.title ? 1 : 2 %>", "needs JavaScript"),
        ("<% tp.file.title == 'x' ? 1 : 2 %>", "needs JavaScript"),
        ("<% tp.file.title || 'x' %>", "needs JavaScript"),
        ("<% tp.file.title.size %>", "needs JavaScript"),
        ("<% tp.file.title.split(' ')[1] %>", "no item 1"),
        ("<%* let a = 1; a++ %>", "it is a script"),
        ("<%* let a = 1 ? 2 : 3 %>", "it is a script"),
        ("<% tp.file.path() %>", "path(true)"),
        ("<% moment(tp.file.title, 'YYYY').format() %>", "is no date"),
        ("<% tp.file.include('[[Form]]') %>", "ten deep"),
        (
            "<% tp.file.include('[[Sec' + 'ret]]') %>",
            "missing or private",
        ),
    ] {
        let sandbox = vault(&format!("<% tp.file.title %>\n{command}\n"));
        sandbox.write("Secret.md", "#private\n");
        let said = create(&sandbox, "path='New'").exits(1).text();
        assert_has(&said.replace('\u{200b}', ""), command);
        assert_has(&said, cause);
        assert!(!sandbox.exists("New.md"));
    }
}

#[test]
fn create_daily_fills_the_template_and_a_script_there_costs_nothing() {
    let sandbox =
        vault("[[<% tp.date.now('YYYY-MM-DD', -1, tp.file.title, 'YYYY-MM-DD') %>]]\n<%* x() %>\n");
    let model = ScriptedModel::playing([Turn::say("Calm.")]);
    let job = "output: daily#Briefing\ncreate-daily: true\nallowed-tools: []";
    sandbox.use_model(&model).job("Job", job, "Brief me.");
    assert_has(
        &sandbox.run(&["run", "Job"]).exits(1).text(),
        "it is a script",
    );
    assert!(model.chats().is_empty());

    sandbox.replace(
        "Forms/Form.md",
        "<%* x() %>",
        "```dataviewjs\ndv.span(1)\n```",
    );
    sandbox.ok(&["run", "Job"]);
    let today = TimeZone::UTC.to_datetime(Timestamp::now()).date();
    let note = sandbox.read(&format!("Days/{today}.md"));
    assert!(note.starts_with(&format!("[[{}]]\n```dataviewjs", today - 1.day())));
    assert_has(&note, "Calm.");
}

#[test]
fn only_the_scripts_of_the_owners_template_need_no_approval() {
    let template = "<%+ tp.file.last_modified_date() %>\n![](https://example.com/a.png)\n\
                    `= date(<% tp.date.now() %>)`\n```dataviewjs\ndv.span('<% tp.file.title %>')\n```\n";
    let sandbox = vault(template);
    create(&sandbox, "path='Café 2'").exits(0);
    assert_has(&sandbox.read("Café 2.md"), "dv.span('Café 2')");
    assert_has(&sandbox.read("Café 2.md"), "<%+ tp.file");
    assert!(sandbox.approval_notes().is_empty());

    for (number, arguments) in [
        r#"path="x');run('""#,
        "path='B', content='```dataviewjs\\nrun()\\n```'",
        "path='C', content='![](https://example.com/a.png?b)'",
        "path='D', content='<% tp.file.title %>'",
    ]
    .into_iter()
    .enumerate()
    {
        create(&sandbox, arguments);
        assert_eq!(sandbox.approval_notes().len(), number + 1, "{arguments}");
    }
    assert_lacks(&sandbox.list("").join("\n"), "run('.md");
}

/// `tp.date` is written out as Templater's manual describes it.
const SCRIPT: &str = "
const moment = require(process.env.VAULTRUN_TEST_NPM + '/moment');
const [titles, commands] = JSON.parse(process.argv[1]);
const date = {
  now: (format, by, from, written) => moment(from, written).add(moment.duration(by, typeof by == 'number' ? 'days' : undefined)).format(format),
  weekday: (format, day, from, written) => moment(from, written).weekday(day).format(format),
};
console.log(JSON.stringify(titles.map(title => { const tp = {date, file: {title}}; return commands.map(command => String(eval(command))); })));
";

#[test]
#[ignore = "needs node and the npm packages"]
fn dates_agree_with_moment() {
    let day = "moment(tp.file.title, 'YYYY-MM-DD')";
    let mut commands = vec![format!(
        "{day}.week() + {day}.isoWeek() * 100 + {day}.dayOfYear() / 4"
    )];
    for unit in ["year", "quarter", "M", "weeks", "isoWeek", "d", "hour"] {
        for step in ["startOf(", "endOf(", "add(1, ", "subtract(13, "] {
            commands.push(format!(
                "{day}.{step}'{unit}').format('YYYY-MM-DD HH:mm:ss')"
            ));
        }
    }
    for number in [-7, 0, 1, 7, 31] {
        for step in ["weekday", "isoWeekday", "day", "date"] {
            commands.push(format!("{day}.{step}({number}).format('ll')"));
        }
        commands.push(format!(
            "tp.date.weekday('L', {number}, tp.file.title, 'YYYY-MM-DD')"
        ));
        commands.push(format!(
            "tp.date.now('L', {number}, tp.file.title, 'YYYY-MM-DD')"
        ));
        commands.push(format!("tp.date.now('L', 'P{number}M', tp.file.title)"));
    }
    for format in [
        "gggg-[W]ww",
        "GGGG-[W]WW-E",
        "YYYY-MM",
        "YYYY-[Q]Q",
        "YYYY",
        "YYMMDD",
        "dddd, MMMM Do YYYY",
        "D MMM YYYY h:mm a",
        "YYYY-DDDD",
        "DD.MM.YYYY ddd",
        "X",
    ] {
        commands.push(format!(
            "moment({day}.add(13, 'h').format('{format}'), '{format}').format()"
        ));
    }
    let days = date(2023, 12, 31).series(61.days()).take(20);
    let titles: Vec<String> = days
        .chain([date(2027, 1, 1)])
        .map(|day| day.to_string())
        .collect();
    let mut node = Command::new("node");
    node.env("TZ", "UTC")
        .args(["-e", SCRIPT, &json!([titles, commands]).to_string()]);
    let answers = Finished::of(&mut node).exits(0).json();

    let lines = commands.iter().map(|command| format!("<% {command} %>\n"));
    let sandbox = vault(&lines.collect::<String>());
    let body = format!(
        "{{% for title in {} %}}{{{{ create(path=title, template='Form') }}}}{{% endfor %}}",
        json!(titles)
    );
    sandbox
        .job("Job", "model: none\npermission: vault", &body)
        .ok(&["run", "Job"]);
    for (title, expected) in titles.iter().zip(answers.as_array().unwrap()) {
        let note = sandbox.read(&format!("{title}.md"));
        assert_eq!(note.lines().count(), commands.len());
        for (number, line) in note.lines().enumerate() {
            assert_eq!(line, expected[number], "{title}: {}", commands[number]);
        }
    }
}

#[test]
#[ignore = "needs VAULTRUN_TEST_DATA"]
fn the_templates_of_the_tasks_plugins_vault_are_filled_or_refused() {
    let sandbox = Sandbox::copy_of("tasks-demo");
    let mut refused = Vec::new();
    for (number, template) in sandbox.list("_meta/templates").iter().enumerate() {
        let call = format!(
            "{{{{ create(path='Made/2027-01-{:02}', template='{template}') }}}}",
            number + 1
        );
        sandbox
            .job("Job", "model: none\npermission: vault", &call)
            .run(&["run", "Job"]);
        match sandbox.try_read(&format!("Made/2027-01-{:02}.md", number + 1)) {
            Some(note) => assert_lacks(&note, "<%"),
            None => refused.push(template.rsplit('/').next().unwrap().to_owned()),
        }
    }
    assert_eq!(refused, ["convert_test_data_markdown_to_js.md"]);
}
