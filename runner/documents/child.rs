//! Both ends of `vaultrun convert-file`, the confined child that opens one file.

use std::io::{self, Read, Write};

use serde::{Deserialize, Serialize};
use tokio::process::Command;
use tokio::sync::Semaphore;

use super::confined::{ChildInput, ask_child, limit_this_process};
use super::rendition::MOST_TEXT;
use super::shelf::Converted;
use super::{FileKind, Flaw, Leaf, LeafState, Rendition, markup, office, pdf, picture};
use crate::catalog::OpenedFile;
use crate::providers::{Image, own_program};

const CPU_SECONDS: u64 = 60;
/// A page that ends the child is left out, and the rest are read. A PDF may have this many.
const MOST_FATAL_PAGES: usize = 3;

/// One child works in each at a time, which bounds memory. So indexing never makes a run wait.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lane {
    Run,
    Indexing,
}

static LANES: [Semaphore; 2] = [Semaphore::const_new(1), Semaphore::const_new(1)];

#[derive(Serialize, Deserialize)]
struct ChildTask {
    kind: FileKind,
    size: u64,
    /// Counted from 0: the first whose text is wanted, or the one whose picture is.
    page: usize,
    /// Asks for a picture of about this many bytes at most, and not for text.
    picture: Option<usize>,
}

#[derive(Serialize, Deserialize)]
enum ChildLine {
    Pages(usize),
    Leaf(Leaf),
    Picture(Image),
    Flaw(Flaw),
}

impl ChildTask {
    async fn ask(&self, file: &OpenedFile, lane: Lane) -> io::Result<Vec<ChildLine>> {
        let most = self.kind.largest();
        if self.size > most {
            let size = self.size;
            return Ok(vec![ChildLine::Flaw(Flaw::TooLarge { size, most })]);
        }
        let _turn = LANES[lane as usize].acquire().await;
        let mut command = Command::new(own_program()?);
        command
            .env_clear()
            .args(["convert-file", &serde_json::to_string(self)?]);
        let input = ChildInput::File(file.rewound()?);
        let lines = ask_child(command, input).await?;
        file.check_unchanged().map(|()| lines)
    }

    /// What the child may allocate beside the file itself.
    fn memory(&self) -> u64 {
        match self.kind {
            _ if self.picture.is_some() => 160_000_000,
            // One page is open at a time.
            FileKind::Pdf => 64_000_000,
            _ => 256_000_000,
        }
    }
}

pub(super) async fn text(file: &OpenedFile, kind: FileKind, lane: Lane) -> io::Result<Converted> {
    let mut leaves = Vec::new();
    for _ in 0..=MOST_FATAL_PAGES {
        let task = ChildTask {
            kind,
            size: file.size,
            page: leaves.len(),
            picture: None,
        };
        let mut count = None;
        for line in task.ask(file, lane).await? {
            match line {
                ChildLine::Pages(pages) => count = Some(pages),
                ChildLine::Leaf(leaf) => leaves.push(leaf),
                ChildLine::Flaw(flaw) => return Ok(Err(flaw)),
                ChildLine::Picture(_) => {}
            }
        }
        let Some(count) = count else { break };
        if leaves.len() < count {
            leaves.push(Leaf::new("", LeafState::Damaged));
        }
        if leaves.len() == count {
            let has_any = leaves.iter().any(|leaf| leaf.state != LeafState::Damaged);
            return Ok(has_any
                .then_some(Rendition { leaves })
                .ok_or(Flaw::TooDemanding));
        }
    }
    Ok(Err(Flaw::TooDemanding))
}

/// A picture, or a scanned page counted from 0, scaled down to about `most_bytes`.
pub(super) async fn picture(
    file: &OpenedFile,
    kind: FileKind,
    page: usize,
    most_bytes: usize,
    lane: Lane,
) -> io::Result<Result<Image, Flaw>> {
    let task = ChildTask {
        kind,
        size: file.size,
        page,
        picture: Some(most_bytes),
    };
    Ok(match task.ask(file, lane).await?.pop() {
        Some(ChildLine::Picture(image)) => Ok(image),
        Some(ChildLine::Flaw(flaw)) => Err(flaw),
        _ => Err(Flaw::TooDemanding),
    })
}

/// The child's side: limits this process for good, reads the file, and prints what `task` asks for.
pub(crate) fn print_conversion(
    task: &str,
    input: impl Read,
    mut output: impl Write,
) -> io::Result<()> {
    let task: ChildTask = serde_json::from_str(task)?;
    limit_this_process(task.memory() + task.size, CPU_SECONDS);
    let mut bytes = Vec::with_capacity(task.size as usize);
    input.take(task.size).read_to_end(&mut bytes)?;
    let mut printed = Ok(());
    let mut print = |line: ChildLine| {
        if printed.is_ok() {
            printed = serde_json::to_string(&line)
                .map_err(io::Error::from)
                .and_then(|line| writeln!(output, "{line}"));
        }
    };
    if let Err(flaw) = convert(&task, bytes, &mut print) {
        print(ChildLine::Flaw(flaw));
    }
    printed
}

fn convert(task: &ChildTask, bytes: Vec<u8>, print: &mut dyn FnMut(ChildLine)) -> Result<(), Flaw> {
    if let Some(most_bytes) = task.picture {
        print(ChildLine::Picture(match task.kind {
            FileKind::Pdf => pdf::scan(&pdf::open(bytes)?, task.page)?.encode(most_bytes)?,
            _ => picture::scaled_down(&bytes, most_bytes)?,
        }));
        return Ok(());
    }
    let text = match task.kind {
        FileKind::Pdf => {
            let (pdf, mut length) = (pdf::open(bytes)?, 0);
            print(ChildLine::Pages(pdf.pages().len()));
            for leaf in pdf::leaves(&pdf, task.page) {
                length += leaf.text.len();
                if length > MOST_TEXT {
                    return Err(Flaw::TooLong);
                }
                print(ChildLine::Leaf(leaf));
            }
            return Ok(());
        }
        FileKind::Office => office::markdown(&bytes)?,
        FileKind::Html => markup::of_html(&markup::decode(&bytes)?),
        FileKind::Mail => markup::of_mail(&bytes)?,
        _ => markup::decode(&bytes)?.into_owned(),
    };
    if text.len() > MOST_TEXT {
        return Err(Flaw::TooLong);
    }
    print(ChildLine::Pages(1));
    print(ChildLine::Leaf(Leaf::new(&text, LeafState::Extracted)));
    Ok(())
}
