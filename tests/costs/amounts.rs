//! Money and the settings, as people type them.

use vaultrun::gateway::{Budget, Money, PricesSettings, QuotasSettings};

use super::rig::{dollars, model};
use crate::support::assert_has;

#[test]
fn amounts_are_read_as_people_write_them() {
    for typed in ["0.5", ".50", "$0.50", "'0.50'", "0.50 USD", "0.5$", "5e-1"] {
        assert_eq!(
            serde_yaml::from_str::<Money>(typed).unwrap(),
            Money::from_cents(50),
            "{typed}"
        );
    }
    for typed in [
        "-1",
        "0,50",
        ".nan",
        ".inf",
        "1e12",
        "€2",
        "unlimited",
        "50c",
    ] {
        assert_has(
            &serde_yaml::from_str::<Money>(typed)
                .unwrap_err()
                .to_string(),
            "such as 0.50",
        );
    }
}

#[test]
fn what_was_paid_never_shows_as_nothing() {
    let shown = |amount| dollars(amount).to_string();
    assert_eq!(
        [
            "0",
            "2",
            "0.0014",
            "0.00000002",
            "0.123456",
            "9.99999",
            "1234.567"
        ]
        .map(shown),
        [
            "$0.00",
            "$2.00",
            "$0.0014",
            "$0.00000002",
            "$0.1235",
            "$10.00",
            "$1234.57"
        ]
    );
}

#[test]
fn amounts_survive_text_and_json() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..10_000 {
        let digits = random.u32(1..15);
        let amount = Money::from_nanos(random.u64(..10_u64.pow(digits)));
        assert_eq!(dollars(&amount.exact()), amount);
        assert_eq!(
            serde_json::from_str::<Money>(&serde_json::to_string(&amount).unwrap()).unwrap(),
            amount
        );
    }
}

#[test]
fn a_cap_left_out_keeps_its_default_and_a_misspelt_one_is_refused() {
    let budget: Budget = serde_yaml::from_str("day: 5").unwrap();
    assert_eq!(
        (budget.run, budget.day, budget.month),
        (dollars("0.5"), dollars("5"), dollars("20"))
    );
    assert_has(
        &serde_yaml::from_str::<Budget>("daily: 5")
            .unwrap_err()
            .to_string(),
        "daily",
    );
    assert_has(
        &serde_yaml::from_str::<QuotasSettings>("a: {timezone: Mars}")
            .unwrap_err()
            .to_string(),
        "Mars",
    );
}

#[test]
fn the_most_specific_pattern_wins() {
    let prices: PricesSettings = serde_yaml::from_str(
        "{Local: {input: 1}, 'local/*{mini,nano}*': {input: 2}, local/A-Mini: {input: 3}}",
    )
    .unwrap();
    let input = |name| prices.find(&model(name)).and_then(|(_, set)| set.input);
    assert_eq!(input("local/org/large"), Some(dollars("1")));
    assert_eq!(input("local/org/b-nano-2"), Some(dollars("2")));
    assert_eq!(input("local/a-mini"), Some(dollars("3")));
    assert_eq!(input("other/a-mini"), None);
}
