//! `tool_search`: finds the MCP tools and skills that are too many to list in every request.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Arguments, Offer, Parameter, Tool, ToolError, ToolFunction, ToolOutput, Toolbox};

pub(super) static TOOL: Tool = Tool {
    name: "tool_search",
    aliases: &["ToolSearch", "discover_skills"],
    description: "Find more tools and skills by keywords.",
    parameters: &[Parameter::text("query", "").required()],
    offer: Offer::WhenNamed,
    run: ToolFunction::Async(|toolbox, arguments| Box::pin(run(toolbox, arguments))),
};

const WEIGHT_OF_NAME: f64 = 3.0;
/// Words that share this many first letters count as one, so `reads` finds `reading`.
const STEM_CHARS: usize = 4;

#[derive(Deserialize)]
struct Args {
    query: String,
}

struct FindableTool {
    name: String,
    description: String,
    /// `None` for a skill.
    parameters: Option<Value>,
}

async fn run(toolbox: &mut Toolbox, arguments: Arguments) -> Result<ToolOutput, ToolError> {
    let args: Args = arguments.parse()?;
    toolbox.list_mcp_tools().await?;
    let tools = toolbox
        .reach
        .mcp
        .iter()
        .flat_map(|tools| tools.all_specs())
        .map(|spec| FindableTool {
            name: spec.name,
            description: spec.description,
            parameters: Some(spec.parameters),
        });
    let skills = toolbox
        .reach
        .skills
        .iter()
        .flat_map(|set| set.on_offer())
        .map(|skill| FindableTool {
            name: skill.name.clone(),
            description: skill.description.clone(),
            parameters: None,
        });
    let candidates: Vec<FindableTool> = tools.chain(skills).collect();
    let (mut rows, mut lines, mut room) = (Vec::new(), Vec::new(), toolbox.limits.page);
    for found in ranked(&candidates, &args.query)
        .into_iter()
        .take(toolbox.limits.hits)
    {
        let FindableTool {
            name,
            description,
            parameters,
        } = found;
        let (kind, line) = match parameters {
            Some(parameters) => (
                "tool",
                format!("Tool {name}: {description}\nArguments: {parameters}"),
            ),
            None => ("skill", format!("Skill {name}: {description}")),
        };
        if line.len() > room && !lines.is_empty() {
            break;
        }
        room = room.saturating_sub(line.len());
        rows.push(json!({"kind": kind, "name": name, "description": description, "parameters": parameters}));
        lines.push(line);
    }
    if lines.is_empty() {
        let names: Vec<&str> = candidates
            .iter()
            .map(|candidate| candidate.name.as_str())
            .collect();
        lines.push(format!(
            "Nothing matches. All names: {:.room$}",
            names.join(", "),
            room = room.min(u16::MAX.into())
        ));
    }
    Ok(ToolOutput::new(rows.into(), lines.join("\n")))
}

/// Best first. A word counts for more the fewer candidates have it.
fn ranked<'a>(candidates: &'a [FindableTool], query: &str) -> Vec<&'a FindableTool> {
    let texts: Vec<_> = candidates
        .iter()
        .map(|one| (stems(&one.name), stems(&one.description)))
        .collect();
    let exactness = |one: &FindableTool| {
        if one.name.eq_ignore_ascii_case(query.trim()) {
            f64::INFINITY
        } else {
            0.0
        }
    };
    let mut scored: Vec<(f64, &FindableTool)> =
        candidates.iter().map(|one| (exactness(one), one)).collect();
    for stem in stems(query).iter().take(32) {
        let weight = |(name, description): &(Vec<String>, Vec<String>)| {
            WEIGHT_OF_NAME * f64::from(name.contains(stem)) + f64::from(description.contains(stem))
        };
        let holders = texts
            .iter()
            .filter(|text| weight(text) > 0.0)
            .count()
            .max(1);
        for ((score, _), text) in scored.iter_mut().zip(&texts) {
            *score += weight(text) * (1.0 + candidates.len() as f64 / holders as f64).ln();
        }
    }
    scored.retain(|(score, _)| *score > 0.0);
    scored.sort_by(|one, other| other.0.total_cmp(&one.0));
    scored.into_iter().map(|(_, candidate)| candidate).collect()
}

/// Splits `camelCase` names too. Scripts without spaces are matched character by character.
fn stems(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut previous = ' ';
    for letter in text.chars() {
        let is_unspaced = |letter: char| letter >= '\u{2e80}';
        if (previous.is_lowercase() && letter.is_uppercase())
            || is_unspaced(letter)
            || is_unspaced(previous)
        {
            spaced.push(' ');
        }
        spaced.extend(letter.to_lowercase());
        previous = letter;
    }
    let words = spaced
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty());
    words
        .map(|word| {
            word.trim_end_matches('s')
                .chars()
                .take(STEM_CHARS)
                .collect()
        })
        .collect()
}
