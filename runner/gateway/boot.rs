//! The machine's own measure of time, which nobody can set.

/// Differs after each start of the machine.
#[cfg(not(target_os = "macos"))]
pub(super) fn id() -> Option<String> {
    let id = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    Some(id.trim().to_owned())
}

/// In seconds. Unlike `Instant`, it counts the time spent suspended and is the same for all processes.
#[cfg(not(target_os = "macos"))]
pub(super) fn uptime() -> Option<u64> {
    let text = std::fs::read_to_string("/proc/uptime").ok()?;
    text.split('.').next()?.parse().ok()
}

#[cfg(target_os = "macos")]
pub(super) fn id() -> Option<String> {
    let mut sysctl = std::process::Command::new("/usr/sbin/sysctl");
    let said = sysctl.args(["-n", "kern.bootsessionuuid"]).output().ok()?;
    let id = String::from_utf8(said.stdout).ok()?;
    said.status.success().then(|| id.trim().to_owned())
}

/// Apple's monotonic clock goes on during sleep.
#[cfg(target_os = "macos")]
pub(super) fn uptime() -> Option<u64> {
    let now = rustix::time::clock_gettime(rustix::time::ClockId::Monotonic);
    now.tv_sec.try_into().ok()
}
