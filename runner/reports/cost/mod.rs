//! The monthly cost report: a note, a printable page and a spreadsheet.

mod csv;
mod view;

use minijinja::AutoEscape;

pub use self::csv::CostCsv;
pub(super) use self::view::context;
use super::properties::{OwnProperties, ReadBack};
use super::{ReportError, Reports, Written, filters, templates};
use crate::gateway::{Gateway, Money, MonthCosts};
use crate::vault::VaultPath;

const PAGE: &str = include_str!("../../../templates/cost.html");
const TOTAL: &str = "cost_total";
/// Older reports are the owner's to remove.
const MONTHS_CHECKED: u32 = 2;
/// Present while the month is open.
const FORECAST: &str = "cost_forecast";
/// A batch sent on a month's last day is settled or written off by this day of the next.
const LAST_LATE_DAY: i8 = 4;

impl Reports {
    /// Writes this month's report, and closes last month's if it is still open.
    pub fn update_costs(&self, gateway: &Gateway) -> Result<Written, ReportError> {
        let today = gateway.today()?;
        if let Ok(before) = today.first_of_month().yesterday()
            && let Some(bytes) = self
                .vault
                .read(&self.cost_path(&before.strftime("%Y-%m").to_string())?)?
            && (today.day() <= LAST_LATE_DAY
                || ReadBack::of(&String::from_utf8_lossy(&bytes))
                    .text(FORECAST)
                    .is_some())
        {
            self.write_costs(&gateway.month(before)?)?;
        }
        self.write_costs(&gateway.month(today)?)
    }

    /// Brings the reports of the last months with any spending into line with the ledger, which a
    /// command can add to with no pass. Writes nothing if they agree.
    pub fn catch_up_on_costs(&self, gateway: &Gateway) -> Result<(), ReportError> {
        for (month, spent) in gateway.latest_months(MONTHS_CHECKED)? {
            let report = self
                .vault
                .read(&self.cost_path(&month.strftime("%Y-%m").to_string())?)?;
            let stated =
                ReadBack::of(&String::from_utf8_lossy(&report.unwrap_or_default())).text(TOTAL);
            let stated = stated.and_then(|dollars| Money::from_dollars(dollars.parse().ok()?).ok());
            if stated != Some(spent) {
                self.write_costs(&gateway.month(month)?)?;
            }
        }
        Ok(())
    }

    /// Writes only if the text differs.
    fn write_costs(&self, costs: &MonthCosts) -> Result<Written, ReportError> {
        let text = self.costs_as_markdown(costs)?;
        self.save(self.cost_path(&costs.month)?, templates::COST, &text, None)
    }

    pub fn costs_as_markdown(&self, costs: &MonthCosts) -> Result<String, ReportError> {
        let mut properties = OwnProperties::default()
            .text("cost_month", &costs.month)
            .plain(TOTAL, costs.total.cost.exact());
        if let Some(forecast) = costs.forecast {
            properties = properties.plain(FORECAST, forecast.exact());
        }
        Ok(properties.above(
            &self
                .templates
                .render(templates::COST, context(costs))?
                .into_body(),
        ))
    }

    /// One file that loads nothing and runs nothing.
    pub fn costs_as_html(&self, costs: &MonthCosts) -> Result<String, ReportError> {
        let mut environment = filters::environment(self.timezone.clone());
        environment.set_auto_escape_callback(|_| AutoEscape::Html);
        environment.set_formatter(minijinja::escape_formatter);
        Ok(environment.render_str(PAGE, context(costs))?)
    }

    fn cost_path(&self, month: &str) -> Result<VaultPath, ReportError> {
        Ok(self.folder.join(&format!("Reports/Cost {month}.md"))?)
    }
}
