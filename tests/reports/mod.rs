//! Inert text, active content, and the notes that the runner writes and reads back.

mod active_content;
mod approval_notes;
mod inert_text;
mod overrides;
mod run_and_status_notes;
mod views;

use proptest::test_runner::{Config, RngSeed};

/// Seeded and quick. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` make a long run of it.
fn seeded() -> Config {
    let config = Config {
        failure_persistence: None,
        ..Config::default()
    };
    match config.rng_seed {
        RngSeed::Random => Config {
            rng_seed: RngSeed::Fixed(8),
            ..config
        },
        _ => config,
    }
}
