//! Follows a list of models across the two kinds. The gateway falls back among those that take
//! single requests; a CLI runs a whole session, so it is tried on its own.

use super::End;
use super::transcript::{Ask, Event};
use super::turns::TurnLoop;
use crate::gateway::{GatewayError, Wait};
use crate::providers::{Endpoint, ModelRef};

impl TurnLoop<'_> {
    /// `None` if the next model is not a CLI.
    pub(super) async fn try_session(&mut self) -> Option<Result<(), End>> {
        let model = self.task.models.first()?.clone();
        let endpoint = self.cli(&model)?;
        let session = async {
            if self
                .conversation
                .asking
                .is_some_and(|ask| matches!(ask, Ask::Summary { .. }))
            {
                self.record(Event::Asking(Ask::Work))?;
            }
            self.run_session(&model, &endpoint)
                .await?
                .or_else(|error| self.fall_back(1, error))
        };
        Some(session.await)
    }

    /// The models that come before any CLI.
    pub(super) fn gateway_models(&self) -> &[ModelRef] {
        let models = &self.task.models;
        &models[..models
            .iter()
            .take_while(|model| self.cli(model).is_none())
            .count()]
    }

    /// Drops the models that were tried, if others are left. A resumed run starts from the first again.
    pub(super) fn fall_back(&mut self, tried: usize, error: GatewayError) -> Result<(), End> {
        if tried == self.task.models.len()
            || matches!(
                error,
                GatewayError::Waiting {
                    cause: Wait::Batch,
                    ..
                }
            )
        {
            return Err(self.end_for(error));
        }
        tracing::info!(job = self.task.payer.job, %error, "trying the next model");
        self.task.models.drain(..tried);
        Ok(())
    }

    pub(super) fn cli(&self, model: &ModelRef) -> Option<Endpoint> {
        self.gateway
            .providers()
            .endpoint(&model.provider)
            .ok()
            .filter(|endpoint| endpoint.api.is_cli())
    }
}
