//! One model as `models` shows it.

use std::io::{self, Write};

use jiff::civil::Date;
use serde::Serialize;

use crate::cli::print::{FAINT, STRONG, plain};
use crate::gateway::{Gateway, Money, PriceSource, Purchase, QuotaLeft};
use crate::providers::{ModelInfo, ModelRef, Tier};
use crate::store::StoreError;

/// `None` means that it is not known.
#[derive(Serialize)]
pub(super) struct ModelRow {
    model: ModelRef,
    /// Dollars per million tokens.
    input: Option<Money>,
    output: Option<Money>,
    price_source: PriceSource,
    pub free: bool,
    quota: Option<QuotaLeft>,
    context: Option<u64>,
    retires: Option<Date>,
    max_output: Option<u64>,
    tools: Option<bool>,
    vision: Option<bool>,
    reasoning: Option<bool>,
    embedding: Option<bool>,
}

impl ModelRow {
    pub(super) fn new(
        gateway: &Gateway,
        provider: &str,
        info: ModelInfo,
    ) -> Result<Self, StoreError> {
        let (model, now) = (ModelRef::new(provider, info.id), gateway.now());
        let tariff = gateway.tariff(
            &model,
            if info.embedding == Some(true) {
                Purchase::Embedding
            } else {
                Purchase::Chat
            },
        );
        let rates = tariff.rates(now, Tier::Standard, 0);
        let live =
            [info.input_price, info.output_price].map(|price| Money::from_dollars(price?).ok());
        let (price_source, input, output) = match (tariff.source, live) {
            (PriceSource::Catalogue | PriceSource::Unknown, [input @ Some(_), output]) => {
                (PriceSource::Provider, input, output)
            }
            (PriceSource::Unknown, _) => (PriceSource::Unknown, None, None),
            (source, _) => (source, Some(rates.input), Some(rates.output)),
        };
        Ok(Self {
            free: [input, output, Some(rates.request), Some(rates.audio_hour)]
                == [Some(Money::ZERO); 4],
            quota: gateway.quota_left(&model, now)?,
            context: (gateway.providers().endpoint(provider).ok())
                .and_then(|endpoint| endpoint.context.map(u64::from))
                .or(info.context)
                .or_else(|| gateway.context_window(&model)),
            retires: info.retires,
            max_output: info.max_output,
            tools: info.tools,
            vision: info.vision,
            reasoning: info.reasoning,
            embedding: info.embedding,
            model,
            input,
            output,
            price_source,
        })
    }

    fn remarks(&self) -> String {
        let able = [
            (self.tools, "tools"),
            (self.vision, "vision"),
            (self.reasoning, "reasoning"),
            (self.embedding, "embeddings"),
        ];
        let mut remarks: Vec<String> = able
            .into_iter()
            .filter(|(can, _)| *can == Some(true))
            .map(|(_, what)| what.into())
            .collect();
        if self.tools == Some(false) && self.embedding != Some(true) {
            remarks.push("no tools".into());
        }
        remarks.extend(self.free.then(|| match self.price_source {
            PriceSource::Local => "free on your own server".into(),
            _ => "free".into(),
        }));
        remarks.extend(self.retires.map(|day| format!("shut down on {day}")));
        remarks.extend(self.quota.iter().map(QuotaLeft::summary));
        remarks.join(", ")
    }
}

pub(super) fn table(out: &mut dyn Write, rows: &[ModelRow]) -> io::Result<()> {
    let names: Vec<String> = rows
        .iter()
        .map(|row| plain(&row.model.to_string()))
        .collect();
    let Some(width) = names
        .iter()
        .map(|name| name.chars().count().clamp(5, 70))
        .max()
    else {
        return writeln!(out, "No model is listed.");
    };
    writeln!(
        out,
        "{STRONG}{:width$} {:>9} {:>9} {:>9}{STRONG:#}",
        "Model", "Input", "Output", "Context"
    )?;
    for (name, row) in names.iter().zip(rows) {
        let line = format!(
            "{name:width$} {:>9} {:>9} {:>9}  {}",
            known(row.input),
            known(row.output),
            known(row.context),
            row.remarks()
        );
        writeln!(out, "{}", line.trim_end())?;
    }
    writeln!(
        out,
        "{FAINT}Prices are per million tokens; ? is unknown.{FAINT:#}"
    )
}

fn known(value: Option<impl ToString>) -> String {
    value.map_or_else(|| "?".into(), |value| value.to_string())
}
