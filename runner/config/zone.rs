//! Time zones, from the bundled database: a NAS's own is often missing or years old.

use jiff::tz::{TimeZone, TimeZoneDatabase};

pub fn named(name: &str) -> Result<TimeZone, String> {
    let zones = TimeZoneDatabase::bundled();
    zones.get(&name.replace(' ', "_")).map_err(|_| {
        let city = format!("/{}", name.replace(' ', "_").to_lowercase());
        let mut known = zones.available().map(|known| known.to_string());
        let example = known.find(|known| known.to_lowercase().ends_with(&city));
        let example = example.as_deref().unwrap_or("Europe/Berlin");
        format!("`{name}` is not a time zone; write its IANA name, such as {example}")
    })
}

/// `TZ`, else the system's zone, else UTC. A `TZ` that names no zone is an error.
pub(super) fn local() -> Result<TimeZone, String> {
    let variable = std::env::var("TZ").unwrap_or_default();
    let name = variable.trim_start_matches(':');
    if let Ok(zone) = TimeZoneDatabase::bundled().get(name) {
        return Ok(zone);
    }
    match TimeZone::try_system() {
        Ok(zone) => Ok(zone
            .iana_name()
            .and_then(|name| named(name).ok())
            .unwrap_or(zone)),
        Err(_) if name.is_empty() => Ok(TimeZone::UTC),
        Err(_) => named(name),
    }
}
