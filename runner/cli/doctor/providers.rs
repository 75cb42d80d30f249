//! Each provider that is named: its address, its key, and the models asked of it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::{Diagnosis, Finding, fit};
use crate::cli::models::named_providers;
use crate::gateway::{Gateway, Payer, PriceSource, Purchase, unpriced_notice};
use crate::jobs::{Job, Jobs};
use crate::providers::{
    Api, Endpoint, ErrorKind, KeySource, ModelInfo, ModelRef, ProviderError, Providers, Request,
    Vendor,
};
use crate::run::{self, Runner};
use crate::store::StoreError;

const PATIENCE: Duration = Duration::from_secs(30);

/// What testing one provider showed.
struct Reached {
    finding: Finding,
    models: Option<Vec<ModelInfo>>,
}

pub(super) async fn examine(
    runner: &Runner,
    jobs: &Jobs,
    ask: bool,
) -> Result<Vec<Finding>, StoreError> {
    let (gateway, config) = (&runner.gateway, &runner.config);
    let names = named_providers(runner, jobs);
    if names.is_empty() {
        let message = "none is set, so only jobs with `model: none` can run";
        return Ok(vec![
            Diagnosis::Warning
                .on("model", message)
                .fix("Set `model` in the config, or VAULTRUN_MODEL."),
        ]);
    }
    let endpoints: Vec<Endpoint> = names
        .iter()
        .filter_map(|name| gateway.providers().endpoint(name).ok())
        .collect();
    let tests = futures::future::join_all(
        endpoints
            .iter()
            .map(|endpoint| reach_in_time(gateway.providers(), endpoint)),
    );

    let uses: Vec<(&Job, &ModelRef)> = (jobs.valid.iter().filter(|job| job.enabled))
        .flat_map(|job| {
            run::models(job, config)
                .into_iter()
                .flatten()
                .map(move |model| (job, model))
        })
        .collect();
    let mut wanted: BTreeSet<(&ModelRef, Purchase)> = config
        .model
        .iter()
        .chain(uses.iter().map(|(_, model)| *model))
        .chain(&config.vision)
        .map(|model| (model, Purchase::Chat))
        .collect();
    wanted.extend(
        config
            .embeddings
            .iter()
            .map(|model| (model, Purchase::Embedding)),
    );
    wanted.extend(
        config
            .transcription
            .iter()
            .map(|model| (model, Purchase::Transcription)),
    );
    wanted.extend((config.speech.iter()).map(|speaker| (&speaker.model, Purchase::Speech)));
    wanted.extend((config.images.iter()).map(|model| (model, Purchase::Picture)));

    let (mut findings, mut known) = (Vec::new(), BTreeMap::new());
    for (endpoint, Reached { finding, models }) in endpoints.iter().zip(tests.await) {
        let is_up = finding.verdict != Diagnosis::Failed;
        findings.push(finding);
        for &(model, kind) in wanted
            .iter()
            .filter(|(model, _)| model.provider == endpoint.name)
        {
            // OpenRouter lists its other kinds of model apart.
            if let Some(models) = models
                .as_ref()
                .filter(|_| kind == Purchase::Chat || endpoint.vendor != Vendor::Openrouter)
            {
                let info = model.listed_in(models);
                findings.push(info.map_or_else(
                    || unlisted(gateway, endpoint, model, models),
                    |info| fit::for_kind(model, info, kind),
                ));
                if let Some(info) = info {
                    if config.vision.as_ref() == Some(model) && info.vision == Some(false) {
                        let message = "it is named in `vision`, but takes no pictures";
                        findings.push(Diagnosis::Failed.on(model, message));
                    }
                    gateway.note_retirement(model, info.retires)?;
                    known.insert(model, info.clone());
                }
            }
            findings.extend(gateway.retirement(model)?.map(|retirement| {
                let verdict = if retirement.is_past {
                    Diagnosis::Failed
                } else {
                    Diagnosis::Warning
                };
                verdict.noting("models", retirement.notice)
            }));
            if gateway.tariff(model, kind).source == PriceSource::Local {
                let message =
                    format!("`{model}` is counted as free, since it runs on your own server");
                findings.push(Diagnosis::Ok.on("prices", message));
            }
            let reports_costs =
                endpoint.vendor == Vendor::Openrouter || endpoint.api == Api::ClaudeCli;
            if gateway.tariff(model, kind).is_guess() && !reports_costs {
                findings.push(Diagnosis::Warning.noting("prices", unpriced_notice(model, kind)));
            }
            if ask && is_up && kind == Purchase::Chat && !endpoint.api.is_cli() {
                findings.push(question(gateway, model).await);
            }
        }
    }
    findings.extend(
        uses.into_iter()
            .flat_map(|(job, model)| fit::for_job(gateway, job, model, known.get(model))),
    );
    Ok(findings)
}

async fn reach_in_time(providers: &Providers, endpoint: &Endpoint) -> Reached {
    tokio::time::timeout(PATIENCE, reach(providers, endpoint))
        .await
        .unwrap_or_else(|_| Reached {
            finding: Diagnosis::Failed
                .on(&endpoint.name, "no answer in 30 seconds")
                .fix("Check its `base-url`, and any proxy."),
            models: None,
        })
}

async fn reach(providers: &Providers, endpoint: &Endpoint) -> Reached {
    let name = &endpoint.name;
    let unlisted = |finding| Reached {
        finding,
        models: None,
    };
    if endpoint.api.is_cli() {
        return unlisted(program(endpoint));
    }
    // OpenRouter lists its models for anybody, so the key is tested apart.
    let tested = async {
        Ok::<_, ProviderError>((
            providers.key_allowance(name).await?,
            providers.models(name).await?,
        ))
    };
    match tested.await {
        Ok((Some(key), _)) if key.remaining.is_some_and(|left| left <= 0.0) => {
            unlisted(Diagnosis::Failed.on(name, "the key has reached its spending limit").fix("Raise the limit at the provider."))
        }
        Ok((_, models)) => {
            let key = match (&endpoint.key, endpoint.vendor) {
                (KeySource::None, _) => "",
                (_, Vendor::Nvidia | Vendor::Other) => "; `doctor --ask` shows whether the key buys answers",
                _ => " and takes the key",
            };
            let finding = Diagnosis::Ok.on(name, format!("{} answers{key}", endpoint.base_url.origin().ascii_serialization()));
            Reached { finding, models: Some(models) }
        }
        Err(error) if matches!(error.kind, ErrorKind::UnknownModel | ErrorKind::Rejected | ErrorKind::Malformed) => unlisted(
            Diagnosis::Warning
                .on(name, format!("it answers, but gives no list of models: {}", error.message))
                .fix("Check its `base-url` and `api`. `vaultrun doctor --ask` tests it with a real request."),
        ),
        Err(error) => unlisted(Diagnosis::Failed.on(name, error.to_string().trim_start_matches(&format!("{name}: ")))),
    }
}

fn program(endpoint: &Endpoint) -> Finding {
    let usual = if endpoint.api == Api::ClaudeCli {
        "claude"
    } else {
        "codex"
    };
    let program = endpoint.command.clone().unwrap_or_else(|| usual.into());
    let folders = std::env::var_os("PATH").unwrap_or_default();
    let mut places = std::env::split_paths(&folders)
        .map(|folder| folder.join(&program))
        .chain((program.components().count() > 1).then(|| program.clone()));
    match places.find(|place| {
        place.is_file() && rustix::fs::access(place, rustix::fs::Access::EXEC_OK).is_ok()
    }) {
        Some(found) => Diagnosis::Ok.on(
            &endpoint.name,
            format!("{} is installed; its login is not tested", found.display()),
        ),
        None => Diagnosis::Failed
            .on(
                &endpoint.name,
                format!("the program `{}` is not installed", program.display()),
            )
            .fix("Install it, or give its path as the provider's `command`."),
    }
}

fn unlisted(
    gateway: &Gateway,
    endpoint: &Endpoint,
    model: &ModelRef,
    models: &[ModelInfo],
) -> Finding {
    let message = "the provider does not list this model";
    if endpoint.api == Api::Ollama {
        return Diagnosis::Failed
            .on(model, message)
            .fix(format!("Run `ollama pull {}`.", model.model));
    }
    // A local server may take any name, and a large provider serves aliases that it does not list.
    let may_work =
        endpoint.vendor == Vendor::Other || !gateway.tariff(model, Purchase::Chat).is_guess();
    let nearest = models
        .iter()
        .min_by_key(|info| strsim::levenshtein(&info.id, &model.model));
    let hint = nearest
        .map(|info| format!("The nearest is `{}`. ", info.id))
        .unwrap_or_default();
    (if may_work {
        Diagnosis::Warning
    } else {
        Diagnosis::Failed
    })
    .on(model, message)
    .fix(format!(
        "{hint}`vaultrun models {}` lists them all.",
        endpoint.name
    ))
}

async fn question(gateway: &Gateway, model: &ModelRef) -> Finding {
    let payer = Payer {
        run: format!("doctor-{:016x}", fastrand::u64(..)),
        job: "doctor".into(),
        cap: gateway.budget().run,
    };
    match gateway
        .chat(
            &payer,
            std::slice::from_ref(model),
            &Request::plain("Say OK.", 64),
        )
        .await
    {
        Ok(answer) if answer.reply.usage.is_none() => Diagnosis::Warning.on(
            model,
            "it answers without a token count, so each request is booked at its worst case",
        ),
        Ok(answer) => {
            Diagnosis::Ok.on(model, format!("it answered a question for {}", answer.cost))
        }
        Err(error) => Diagnosis::Failed.on(model, error),
    }
}
