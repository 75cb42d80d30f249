//! The files that search cannot see into, and the scans and pictures that wait to be read.

use super::{Account, about, in_general, some_of};
use crate::run::{RunError, Runner};
use crate::service::Arrears;

pub(super) fn add(account: &mut Account, runner: &Runner) -> Result<(), RunError> {
    let (status, documents) = (&mut account.status, &runner.documents);
    let arrears = Arrears::unattended(runner)?;
    let price_of = |pages| documents.price_of_seeing(pages).filter(|_| pages > 0);
    if let Some(price) = price_of(arrears.held) {
        status.waiting.push(format!(
            "there are {price}. That is more than `backlog`, so `vaultrun index` must start it"
        ));
    }
    if let Some(price) = price_of(arrears.unseen_pages())
        && let Some((_, why)) = documents.vision_terms()?.rest
    {
        let message = format!("there are {price}, and that goes on later: {why}");
        status.warnings.push(in_general(&message, ""));
    }
    let undecodable = arrears.undecodable_notice();
    (status.warnings).extend(undecodable.map(|notice| in_general(&notice, "")));
    let troubled = some_of(arrears.troubled, |(path, why)| Ok(about(&path, &why, "")))?;
    status.warnings.extend(troubled);
    Ok(())
}
