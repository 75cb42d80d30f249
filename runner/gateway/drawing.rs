//! One picture from a prompt.

use super::attempts::Patience;
use super::caps::WorstCase;
use super::charge::{charge, priced};
use super::ledger::Charge;
use super::services::order;
use super::{Gateway, GatewayError, Payer, Purchase, Rates};
use crate::providers::{Drawing, MOST_PICTURE_TOKENS, ModelRef, PictureShape, Tier, Usage};

impl Gateway {
    /// If it has to wait, so should its run: see [`Gateway::take_postponement`].
    pub(crate) async fn draw(
        &self,
        payer: &Payer,
        model: &ModelRef,
        prompt: &str,
        aspect: PictureShape,
    ) -> Result<Drawing, GatewayError> {
        let tariff = &self.tariff(model, Purchase::Picture);
        let rates = tariff.rates(self.now(), Tier::Standard, 0);
        let rates = &Rates {
            output: rates.output_image.max(rates.output),
            ..rates
        };
        let most = Usage {
            input: prompt.len() as u64,
            output: MOST_PICTURE_TOKENS,
            ..Usage::default()
        };
        let need = WorstCase::exactly(rates.cost(&most));
        let order = order(payer, model, Purchase::Picture, need, most.input);
        let call = |_| async move {
            let drawing = self.0.providers.draw(model, prompt, aspect).await?;
            // A price for each picture needs no count.
            let counted = (drawing.usage).or(rates.output.is_zero().then(Usage::default));
            let billed = match counted.filter(|_| drawing.reported_cost.is_none()) {
                Some(usage) => priced(tariff, rates.cost(&usage)),
                None => charge(
                    tariff,
                    self.now(),
                    Tier::Standard,
                    None,
                    drawing.reported_cost,
                ),
            };
            let usage = drawing.usage;
            Ok((drawing, Charge { usage, ..billed }))
        };
        let bought = self.buy(&order, Patience::Full, call).await;
        Ok(self.postponing(payer, bought)?.value)
    }
}
