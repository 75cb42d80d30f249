//! Line differences, for merging and for the previews that the owner reads.

use std::fmt::Write;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, DiffTag};

use crate::vault::VaultPath;

/// Past this the differences found are coarser, but still right.
const EFFORT: Duration = Duration::from_secs(2);
const CONTEXT_LINES: usize = 1;

pub(super) fn lines(text: &str) -> Vec<&str> {
    text.split_inclusive('\n').collect()
}

pub(super) fn compare(before: &[&str], after: &[&str]) -> Vec<DiffOp> {
    similar::capture_diff_slices_deadline(
        Algorithm::Myers,
        before,
        after,
        Some(Instant::now() + EFFORT),
    )
}

pub(super) fn preview(path: &VaultPath, before: &str, after: &str) -> String {
    let (before, after): (Vec<_>, Vec<_>) = (before.lines().collect(), after.lines().collect());
    let mut shown = String::new();
    for hunk in similar::group_diff_ops(compare(&before, &after), CONTEXT_LINES) {
        let _ = writeln!(shown, "@@ {path}");
        for op in hunk {
            let mut show = |sign, lines: &[&str]| {
                for line in lines {
                    let _ = writeln!(shown, "{sign}{line}");
                }
            };
            if op.tag() == DiffTag::Equal {
                show(' ', &before[op.old_range()]);
            } else {
                show('-', &before[op.old_range()]);
                show('+', &after[op.new_range()]);
            }
        }
    }
    shown
}
