//! The queries with which a job chooses its notes: bases in `for-each` and `gather`, and `dataview`.

use std::sync::Arc;

use crate::config::Fields;
use crate::query::BaseAddress;
use crate::query::dataview::DataviewQuery;

/// A job's `dataview` key, as written and as parsed.
#[derive(Clone, Debug)]
pub(crate) struct SourceDataview {
    pub written: String,
    pub query: Arc<DataviewQuery>,
}

pub(super) fn read_dataview(fields: &mut Fields) -> Option<SourceDataview> {
    let written = fields.text("dataview")?;
    let query = match written.starts_with('=') {
        true => Err("an inline expression chooses no notes; write LIST, TABLE or TASK".to_owned()),
        false => DataviewQuery::parse(&written).map_err(|error| format!("in the query, {error}")),
    };
    let query = fields.accept("dataview", query)?.into();
    Some(SourceDataview { written, query })
}

/// The places that a key names. A view's name may hold commas.
pub(super) fn read_places(fields: &mut Fields, key: &str) -> Option<Vec<String>> {
    let places = fields.list(key).filter(|places| !places.is_empty())?;
    let names_view = |place: &String| base_in(place).is_some() && place.contains('#');
    let is_one_view = places.len() > 1
        && fields.is_string(key)
        && names_view(&places[0])
        && places[1..]
            .iter()
            .all(|it| base_in(it).is_none() && !it.contains(['/', '*']));
    match is_one_view {
        true => fields.text(key).map(|whole| vec![whole]),
        false => Some(places),
    }
}

/// `**/*.base` is still a glob, for those files themselves.
pub(super) fn base_in(place: &str) -> Option<BaseAddress> {
    let file = place.split('#').next().unwrap_or(place);
    BaseAddress::parse(place).filter(|_| !file.contains(['*', '?', '{']))
}
