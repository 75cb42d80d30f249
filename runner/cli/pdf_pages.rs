//! `vaultrun pdf-pages`: the child process in which `read` opens a PDF.

use std::io;

use super::{CliError, Context, Exit};
use crate::tools::print_pdf_pages;

#[derive(clap::Args)]
#[command(hide = true)]
pub struct Args {
    size: usize,
    first: usize,
    room: usize,
}

pub async fn run(args: Args, _context: &Context) -> Result<Exit, CliError> {
    print_pdf_pages(io::stdin(), io::stdout(), args.size, args.first, args.room)?;
    Ok(Exit::Done)
}
