//! Knows the runner's lines by their look, in a `Status.md` or cost report that has no list of
//! them: 0.1.0 wrote it, or the owner deleted the list.

use std::collections::HashSet;

use regex::Regex;

/// The first line of each block in those notes.
const OPENING: &str = concat!(
    r"^(> \[![a-z]+\]-? (Everything is fine|Nothing is wrong|Stopped: |Paused$|[0-9]+ problems? to fix",
    r"|[0-9]+ jobs? switched off$|\$[0-9.,]+ spent in |Costs marked |Each day$|Written with the built-in)",
    r"|## (Problems|Running|Waiting|Worth knowing|Jobs|Budget left|The last 30 days|Saved|Tokens",
    r"|By (job|model|provider|service|day))$",
    r"|\| (Job \| Runs|Model \| Tokens in|(Provider|Service|Day) \| Requests|Mo \| Tu|By \| Saved|Kind \| Tokens) \|",
    r"|No request was made to a model|⬜ is nothing\.|US dollars, as the provider|.* · Time zone: )",
);
/// How the further lines of a block begin.
const FURTHER: [&str; 5] = [">", "- ", "  ", "|", "No job is switched on."];

/// For each line of `body`, whether it is the runner's. `next` is what the runner would write now.
pub(super) fn own_lines(body: &str, next: &str) -> Vec<bool> {
    let opening = Regex::new(OPENING).expect("it is valid");
    let next: HashSet<&str> = next
        .lines()
        .filter(|line| !["", "---"].contains(line))
        .collect();
    let lines: Vec<&str> = body.lines().collect();
    let mut own = vec![false; lines.len()];
    let mut in_chart = false;
    for (at, &line) in lines.iter().enumerate() {
        let continues =
            at > 0 && own[at - 1] && FURTHER.iter().any(|start| line.starts_with(start));
        in_chart |= line == "```mermaid" && lines[..at].ends_with(&["## By day", ""]);
        own[at] = in_chart || continues || next.contains(line) || opening.is_match(line);
        in_chart &= line != "```";
        // The rule and the blank line above a block belong to it.
        let mut first = at;
        for above in ["---", ""] {
            if own[at] && first > 0 && lines[first - 1] == above {
                first -= 1;
                own[first] = true;
            }
        }
    }
    own
}
