//! What the tests share: a vault to run the real binary in, and loopback servers to talk to.

mod model;
mod process;
mod sandbox;
mod server;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use proptest::test_runner::{Config, RngSeed};

pub use model::{Chat, ScriptedModel, Turn};
pub use process::{Finished, Running};
pub use sandbox::{Sandbox, files_below};
pub use server::{Received, Response, Server};

/// Generous, because it only bounds how long a failing test takes.
const DEADLINE: Duration = Duration::from_secs(90);

/// Polls until `probe` gives a value.
#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = probe() {
            return value;
        }
        assert!(start.elapsed() < DEADLINE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(25));
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}

/// One set of outside data, unpacked below `VAULTRUN_TEST_DATA`.
pub fn outside_data(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("VAULTRUN_TEST_DATA").expect("VAULTRUN_TEST_DATA is set"))
        .join(name)
}

/// The address of a real Ollama that has the models `smol` and `minilm`.
pub fn ollama_url() -> String {
    std::env::var("VAULTRUN_TEST_OLLAMA").expect("VAULTRUN_TEST_OLLAMA is set")
}

#[track_caller]
pub fn assert_has(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "expected {wanted:?} in:\n{text}");
}

#[track_caller]
pub fn assert_lacks(text: &str, unwanted: &str) {
    assert!(
        !text.contains(unwanted),
        "did not expect {unwanted:?} in:\n{text}"
    );
}

/// For property tests. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` make a longer or a different run.
pub fn seeded() -> Config {
    let usual = Config::default();
    Config {
        rng_seed: match usual.rng_seed {
            RngSeed::Random => RngSeed::Fixed(1),
            chosen => chosen,
        },
        failure_persistence: None,
        max_global_rejects: u32::MAX,
        ..usual
    }
}
