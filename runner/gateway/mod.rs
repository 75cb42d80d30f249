//! The one door to paid services: reserve the worst case, call, settle.

mod money;
mod settings;

pub use money::{Money, MoneyError};
pub use settings::{
    Budget, ByModel, ModelPattern, PriceSettings, PricesSettings, QuotaSettings, QuotasSettings,
    Settings,
};

/// Who a request is charged to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Payer {
    pub run: String,
    pub job: String,
    /// The most that the run may spend. The config's `budget.run` applies if it is lower.
    pub cap: Money,
}
