//! `vaultrun search`

use serde::Deserialize;
use serde_json::json;

use super::index::{retrying_runner, stopped};
use super::print::{FAINT, STRONG, plain};
use super::progress::EmbeddingBar;
use super::{CliError, Context, Exit};
use crate::changes::{Audience, without_placeholders};
use crate::policy::Level;
use crate::run::Bench;
use crate::search::Hit;

const EXAMPLES: &str = r#"Examples:
  vaultrun search when to lime clay soil
  vaultrun search '"exact phrase"' --folder Projects --where 'tag:#open' --limit 3"#;

/// Find the notes that best match some words, a "quoted phrase" or a whole paragraph
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    #[command(flatten)]
    query: Text,
    /// How many notes to show
    #[arg(long, default_value_t = 10, value_name = "N")]
    limit: usize,
    /// Search only this folder or glob
    #[arg(long)]
    folder: Option<String>,
    /// Search only notes that match, such as 'tag:#clip -[status:done]'
    #[arg(long = "where", value_name = "FILTER", allow_hyphen_values = true)]
    condition: Option<String>,
}

/// Free text, as one argument or as several words.
#[derive(clap::Args)]
pub(super) struct Text {
    /// Any text. It may start with a dash, as a list item does
    #[arg(allow_hyphen_values = true, value_name = "TEXT")]
    first: String,
    #[arg(hide = true)]
    rest: Vec<String>,
}

impl Text {
    pub(super) fn joined(self) -> String {
        [vec![self.first], self.rest].concat().join(" ")
    }
}

pub(crate) async fn run(args: Args, context: &Context) -> Result<Exit, CliError> {
    let runner = retrying_runner(context)?;
    let mut toolbox =
        Bench::new(&runner, "Search", Level::ReadOnly, None, Audience::Owner)?.toolbox;
    toolbox.observe_embedding(EmbeddingBar::new());
    let arguments = json!({"query": args.query.joined(), "limit": args.limit, "folder": args.folder, "where": args.condition});
    let output = context
        .stop
        .run_until_cancelled(toolbox.call_unpaged("search", arguments))
        .await
        .ok_or_else(stopped)??;
    toolbox
        .notices()
        .iter()
        .for_each(|notice| tracing::warn!("{notice}"));
    let mut hits = Vec::<Hit>::deserialize(output.value)?;
    for hit in &mut hits {
        let headings = hit.heading.iter_mut().chain(&mut hit.other_headings);
        for text in headings.chain([&mut hit.excerpt]) {
            *text = without_placeholders(text).into_owned();
        }
    }
    context.print(&hits, |out| {
        for Hit {
            path,
            heading,
            line,
            excerpt,
            ..
        } in &hits
        {
            let heading = heading
                .as_deref()
                .map(|heading| format!("  {}", plain(heading)))
                .unwrap_or_default();
            writeln!(
                out,
                "{STRONG}{path}{STRONG:#}{FAINT}:{line}{FAINT:#}{heading}"
            )?;
            plain(excerpt)
                .lines()
                .filter(|line| !line.trim().is_empty())
                .try_for_each(|line| writeln!(out, "    {line}"))?;
        }
        if hits.is_empty() {
            writeln!(out, "Nothing found.")
        } else {
            Ok(())
        }
    })?;
    Ok(Exit::Done)
}
