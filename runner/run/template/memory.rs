//! `memory` and `remember`: the values that a job keeps between runs, as one run sees them.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use minijinja::value::{Enumerator, Kwargs, Object, Serde};
use minijinja::{Error, Value};

use super::functions::{argument, failure};
use crate::changes::Exposure;
use crate::passes::Remembered;

const MAX_NAMES: usize = 1_000;
const MAX_BYTES: usize = 64 << 10;

#[derive(Default)]
pub(in crate::run) struct JobMemory {
    kept: BTreeMap<String, Remembered>,
    used: Mutex<MemoryUse>,
}

#[derive(Default)]
pub(in crate::run) struct MemoryUse {
    /// Null forgets.
    pub written: BTreeMap<String, serde_json::Value>,
    /// What the values that were read may tell of.
    pub exposure: Exposure,
}

impl JobMemory {
    pub(crate) fn new(kept: BTreeMap<String, Remembered>) -> Self {
        let used = Mutex::default();
        Self { kept, used }
    }

    pub(crate) fn used(&self) -> MutexGuard<'_, MemoryUse> {
        self.used.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `remember(name=value)`, or `remember(name, value)` for a name that is computed.
    pub(super) fn remember(
        &self,
        name: Option<Value>,
        value: Option<Value>,
        named: &Kwargs,
    ) -> Result<(), Error> {
        let mut used = self.used();
        if let Some(name) = name {
            let name = argument("name", &name)?;
            let name = name.as_str().map_or_else(|| name.to_string(), Into::into);
            let value = argument(&name, &value.unwrap_or(().into()))?;
            used.written.insert(name, value);
        }
        for name in named.args() {
            let value = argument(name, &named.get(name)?)?;
            used.written.insert(name.to_owned(), value);
        }
        let all = self.with(&used.written);
        let sizes = all
            .iter()
            .map(|(name, value)| name.len() + value.to_string().len());
        if all.len() > MAX_NAMES || sizes.sum::<usize>() > MAX_BYTES {
            return Err(failure(
                "a job's memory holds 1,000 names and 64 KB. Forget some with remember(name=none)",
            ));
        }
        Ok(())
    }

    fn with<'a>(
        &'a self,
        written: &'a BTreeMap<String, serde_json::Value>,
    ) -> BTreeMap<&'a String, &'a serde_json::Value> {
        let kept = self.kept.iter().map(|(name, kept)| (name, &kept.value));
        let mut all: BTreeMap<_, _> = kept.collect();
        all.extend(written);
        all.retain(|_, value| !value.is_null());
        all
    }
}

impl Object for JobMemory {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let name = match argument("name", key).ok()? {
            serde_json::Value::String(name) => name,
            other => other.to_string(),
        };
        let mut used = self.used();
        if let Some(value) = used.written.get(&name) {
            return (!value.is_null()).then(|| Serde(value).into());
        }
        let kept = self.kept.get(&name)?;
        used.exposure.absorb(kept.exposure.clone());
        Some(Serde(&kept.value).into())
    }

    /// A name may be a note's.
    fn enumerate(self: &Arc<Self>) -> Enumerator {
        let mut used = self.used();
        for kept in self.kept.values() {
            used.exposure.absorb(kept.exposure.clone());
        }
        let names = self.with(&used.written).into_keys();
        Enumerator::Values(names.map(Value::from).collect())
    }
}

impl fmt::Debug for JobMemory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("memory")
    }
}
