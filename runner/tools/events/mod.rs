//! `events`: what the config's calendars hold for some days.

mod calendars;
mod ical;
mod occurrences;
mod repeat;
mod zones;

use jiff::civil::Date;
use serde::Deserialize;
use serde_json::json;

pub(crate) use calendars::Calendars;
pub use ical::Ical;
pub use occurrences::CalendarEvent;

use super::paging::{PAGE, Page};
use super::parameter::filled;
use super::tasks::day_named;
use super::{Arguments, Offer, Parameter, Tool, ToolError, ToolFunction, ToolOutput, Toolbox};
use crate::store::Memos;

pub(super) static TOOL: Tool = Tool {
    name: "events",
    aliases: &[],
    description: "List calendar events; today's by default.",
    parameters: &[
        Parameter::text("from", "today, tomorrow, 7d, a date"),
        Parameter::text("to", "last day"),
        PAGE,
    ],
    offer: Offer::WhenNamed,
    run: ToolFunction::Async(|toolbox, arguments| Box::pin(run(toolbox, arguments))),
};

const MOST_DAYS: i64 = 750;

#[derive(Deserialize)]
struct Args {
    from: Option<String>,
    to: Option<String>,
    page: Option<usize>,
}

async fn run(toolbox: &mut Toolbox, arguments: Arguments) -> Result<ToolOutput, ToolError> {
    let args: Args = arguments.parse()?;
    let (today, zone) = (toolbox.now().date(), toolbox.now().time_zone().clone());
    let from = day("from", &args.from, today)?.unwrap_or(today);
    let to = day("to", &args.to, today)?.unwrap_or(from);
    if !(0..MOST_DAYS).contains(&(from.duration_until(to).as_hours() / 24)) {
        return Err(refusal(format!(
            "`to` must be `from`, or up to {MOST_DAYS} days after it"
        )));
    }
    let (view, memos) = (
        toolbox.view(),
        Memos::in_state(toolbox.services.store.dir()),
    );
    let (calendars, web) = (toolbox.reach.calendars.clone(), toolbox.reach.web.clone());
    let readings = calendars.read_all(&web, &view, &memos).await;

    let (mut events, mut notices) = (Vec::new(), Vec::new());
    for (name, reading) in &readings {
        let (found, mut unread) = (reading.calendar.as_ref())
            .map(|calendar| calendar.events(name, from..=to, &zone))
            .unwrap_or_default();
        events.extend(found);
        unread.extend(
            reading
                .trouble
                .as_ref()
                .map(|cause| match reading.calendar {
                    Some(_) => {
                        format!("it is shown as it last was, since it cannot be read ({cause})")
                    }
                    None => format!("it is left out, since it cannot be read ({cause})"),
                }),
        );
        notices.extend(
            unread
                .pop()
                .map(|cause| format!("The calendar {name}: {cause}.")),
        );
    }
    if readings.is_empty() {
        notices.push("The config names no `calendars`.".to_owned());
    } else if readings.iter().all(|(_, it)| it.calendar.is_none()) {
        return Err(ToolError::failed(notices.join(" ")));
    }
    notices.iter().for_each(|notice| _ = toolbox.notify(notice));
    events.sort_by(|one, other| (&one.start, &one.title).cmp(&(&other.start, &other.title)));

    let lines: Vec<_> = events.iter().map(CalendarEvent::line).collect();
    let lengths = lines.iter().map(String::len);
    let page = Page::of_lines(lengths, args.page, toolbox.limits.page, usize::MAX)?;
    notices.insert(0, format!("{} events from {from} to {to}.", events.len()));
    Ok(ToolOutput::table(
        events[page.range.clone()]
            .iter()
            .map(|event| json!(event))
            .collect(),
        &notices.join(" "),
        &lines[page.range.clone()],
        &page.more(),
    ))
}

fn day(name: &str, written: &Option<String>, today: Date) -> Result<Option<Date>, ToolError> {
    let read = |text: &str| {
        let day = day_named(&text.to_lowercase().replace("yesterday", "-1d"), today);
        day.filter(|day| (1900..3000).contains(&day.year())).ok_or_else(|| {
            refusal(format!("`{name}` must be today, tomorrow, days ahead such as 7d, or a date such as 2027-01-31"))
        })
    };
    filled(written).map(read).transpose()
}

fn refusal(problem: String) -> ToolError {
    ToolError::Arguments {
        tool: TOOL.name,
        problem,
    }
}
