//! A text of any length as one recording.

use super::attempts::Patience;
use super::caps::WorstCase;
use super::charge::priced;
use super::clip::{self, Clip};
use super::ledger::Charge;
use super::services::order;
use super::{Gateway, GatewayError, Money, Payer, Purchase, Rates};
use crate::markdown::natural_break;
use crate::providers::{AudioFormat, Speaker, Tier, Usage};

/// In bytes. OpenAI takes 4,096 characters, but some of its models only 2,000 tokens.
const LONGEST_PART: usize = 2_000;
/// English is spoken at about 15 bytes a second, and Chinese at 12.
const SLOWEST_BYTES_A_SECOND: f64 = 7.0;
/// No count comes back with audio. OpenAI's estimate for a minute comes to this at its token price.
const SPOKEN_TOKENS_A_SECOND: f64 = 21.0;

impl Gateway {
    /// Nothing is bought unless the run can afford all of it. If it has to wait, so should its run.
    pub(crate) async fn speak(
        &self,
        payer: &Payer,
        speaker: &Speaker,
        mut text: &str,
        format: AudioFormat,
    ) -> Result<Vec<u8>, GatewayError> {
        let mut parts = Vec::new();
        while !text.is_empty() {
            let (part, rest) = text.split_at(natural_break(text, LONGEST_PART));
            parts.push(part.trim());
            text = rest.trim_start();
        }
        let tariff = &self.tariff(&speaker.model, Purchase::Speech);
        let rates = &tariff.rates(self.now(), Tier::Standard, 0);
        let needed = (parts.iter()).fold(Money::ZERO, |sum, part| sum + cost(rates, part, None));
        let (cap, left) = (self.run_cap(payer), self.left_for_run(payer)?);
        if needed > left && !self.0.providers.is_replaying() {
            let spent = cap - left;
            return Err(GatewayError::RunCap { cap, spent, needed });
        }
        let mut clips = Vec::new();
        for part in parts {
            let need = WorstCase::exactly(cost(rates, part, None));
            let order = order(
                payer,
                &speaker.model,
                Purchase::Speech,
                need,
                part.len() as u64,
            );
            let call = |_| async move {
                let audio = self.0.providers.speak(speaker, part, format).await?;
                let seconds = Clip::new(format.extension(), (&audio).into()).seconds;
                let charge = Charge {
                    audio_seconds: seconds.unwrap_or_default().ceil() as u64,
                    ..priced(tariff, cost(rates, part, seconds))
                };
                Ok((audio, charge))
            };
            let bought = self.buy(&order, Patience::Full, call).await;
            clips.push(self.postponing(payer, bought)?.value);
        }
        Ok(joined(clips, format))
    }
}

/// The most that it may be, if it is not known how long the speech lasts.
fn cost(rates: &Rates, text: &str, seconds: Option<f64>) -> Money {
    if !rates.characters.is_zero() {
        return rates
            .characters
            .scaled(text.chars().count() as u64, 1_000_000)
            + rates.request;
    }
    let seconds = seconds.unwrap_or(text.len() as f64 / SLOWEST_BYTES_A_SECOND + 2.0);
    let usage = Usage {
        input: text.len() as u64 / 3,
        output: (seconds * SPOKEN_TOKENS_A_SECOND).ceil() as u64,
        ..Usage::default()
    };
    rates.cost(&usage) + rates.cost_of_audio(seconds)
}

fn joined(mut clips: Vec<Vec<u8>>, format: AudioFormat) -> Vec<u8> {
    if format == AudioFormat::Wav {
        return joined_wav(&clips).unwrap_or_else(|| clips.concat());
    }
    // A player would stop at the length that the first part states.
    if clips.len() > 1 {
        for audio in &mut clips {
            *audio = clip::frames((&*audio).into()).unwrap_or_else(|| std::mem::take(audio));
        }
    }
    clips.concat()
}

/// With its true lengths, which a server that streams cannot know.
fn joined_wav(clips: &[Vec<u8>]) -> Option<Vec<u8>> {
    let mut whole = Vec::new();
    let mut header = 0;
    for audio in clips {
        let (mut chunk, mut length) = (4, 0);
        while !audio.get(chunk..)?.starts_with(b"data") {
            chunk += 8 + length + length % 2;
            length = u32::from_le_bytes(*audio.get(chunk + 4..)?.first_chunk()?) as usize;
        }
        let (head, samples) = audio.split_at_checked(chunk + 8)?;
        if whole.is_empty() {
            whole.extend_from_slice(head);
            header = head.len();
        }
        whole.extend_from_slice(
            samples
                .get(..length)
                .filter(|_| length > 0)
                .unwrap_or(samples),
        );
    }
    for length_at in [4, header.checked_sub(4)?] {
        let length = u32::try_from(whole.len() - length_at - 4).ok()?;
        whole[length_at..length_at + 4].copy_from_slice(&length.to_le_bytes());
    }
    Some(whole)
}
