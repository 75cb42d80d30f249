//! From a page's HTML to its main text as markdown, in a confined child.

use std::io::{self, Read, Write};
use std::path::PathBuf;

use dom_smoothie::{Config, Readability, TextMode};
use serde::{Deserialize, Serialize};
use tokio::process::Command;

use crate::documents::confined::{self, ChildInput};

const MEMORY: u64 = 300_000_000;
const CPU_SECONDS: u64 = 10;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Article {
    pub title: String,
    pub text: String,
}

pub(super) async fn article(
    program: fn() -> io::Result<PathBuf>,
    html: String,
    url: &str,
) -> Result<Article, String> {
    let convert = async {
        let mut command = Command::new(program()?);
        command.env_clear().args(["page-text", url]);
        confined::ask_child(command, ChildInput::Bytes(html.into_bytes())).await
    };
    let mut converted = convert
        .await
        .map_err(|error| format!("the page reader did not start: {error}"))?;
    converted
        .pop()
        .ok_or_else(|| "the page is too complex to read".to_owned())
}

/// The child's side: limits this process for good, reads HTML and writes its article as JSON.
pub(crate) fn print_page_text(input: impl Read, output: impl Write, url: &str) -> io::Result<()> {
    confined::limit_this_process(MEMORY, CPU_SECONDS);
    let config = Config {
        text_mode: TextMode::Markdown,
        ..Config::default()
    };
    let page = Readability::new(io::read_to_string(input)?, Some(url), Some(config));
    let article = page
        .and_then(|mut page| page.parse())
        .map(|article| Article {
            title: article.title,
            text: article.text_content.trim().to_owned(),
        });
    Ok(serde_json::to_writer(output, &article.unwrap_or_default())?)
}
