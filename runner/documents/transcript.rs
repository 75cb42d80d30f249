//! The text of recordings.

use rusqlite::OptionalExtension;

use super::{
    DocumentError, Documents, FileKind, Flaw, Leaf, LeafState, Rendition, identify, io_error, named,
};
use crate::catalog::OpenedFile;
use crate::gateway::Payer;
use crate::providers::{ModelRef, Payload};
use crate::vault::Hash;

/// Where 0.1.0 kept its transcripts.
const MIGRATIONS: &[&str] = &[
    "CREATE TABLE recordings (content BLOB, model TEXT, text TEXT NOT NULL, UNIQUE (content, model))",
];

impl Documents {
    /// Paid for once with each model. The recording goes from the disk to the provider in pieces.
    pub(crate) async fn transcript(
        &self,
        file: &OpenedFile,
        payer: &Payer,
    ) -> Result<Rendition, DocumentError> {
        let (path, (_, key)) = (&file.path, identify(file));
        let Some(model) = &self.readers.transcription else {
            let refusal = DocumentError::Refused(format!(
                "{path} is a recording; to read it, the owner must name a model under `transcription` in the config"
            ));
            return named(file, self.shelf.get(key)?.ok_or(refusal)?);
        };
        let (size, most) = (file.size, FileKind::Recording.largest());
        if size > most {
            return named(file, Err(Flaw::TooLarge { size, most }));
        }
        let _turn = self.turn_to_pay(key).await?;
        let by_model = LeafState::ReadBy(model.clone());
        let known = self.shelf.get(key)?.and_then(Result::ok);
        let is_current = |known: &Rendition| known.leaves.iter().all(|it| it.state == by_model);
        let transcript = match known.filter(is_current) {
            Some(known) => Ok(known),
            None => {
                let text = self.transcribe(file, model, payer).await?;
                (self.shelf).replace(key, Rendition::of(Leaf::new(&text, by_model)))?
            }
        };
        self.paid_up(key);
        named(file, transcript)
    }

    async fn transcribe(
        &self,
        file: &OpenedFile,
        model: &ModelRef,
        payer: &Payer,
    ) -> Result<String, DocumentError> {
        let (path, store) = (&file.path, &self.shelf.0);
        let content = (file.rewound().and_then(Hash::of_reader)).map_err(io_error(file))?;
        store.migrate("recordings", MIGRATIONS)?;
        let earlier = store.read(|db| {
            let query =
                "SELECT text FROM recordings WHERE content = ? AND model = ? AND text <> ''";
            db.query_row(query, (content, model.to_string()), |row| row.get(0))
                .optional()
        })?;
        if let Some(text) = earlier {
            return Ok(text);
        }
        let audio = Payload::of_file(file.rewound().map_err(io_error(file))?, file.size);
        let text = (self
            .gateway
            .transcribe(payer, model, path.name(), audio)
            .await)
            .map_err(|error| DocumentError::Transcription(path.clone(), error))?;
        if text.is_empty() {
            return Err(DocumentError::Silent(path.clone(), model.clone()));
        }
        Ok(text)
    }
}
