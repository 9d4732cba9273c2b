//! Calls over time, as stacked bars and as a table. Refusals are hatched, so colour is not needed.
//! The SVG is laid out in percentages, so its text and hatching keep their size at any width.

use maud::{Markup, Render, html};
use tabwire_proto::audit::count_calls_reply::Period;

use crate::view::{counted, empty, grouped, utc};

const HOUR_MS: u64 = 3_600_000;
/// In percent of the height. One refusal among thousands of calls still shows.
const THINNEST_BAR: f64 = 1.5;

/// A stretch of time that ends now.
pub struct Span {
    pub key: &'static str,
    pub title: &'static str,
    pub period_ms: u64,
    pub periods: u32,
    period_name: &'static str,
    label_pattern: &'static str,
}

impl Span {
    pub const ALL: [Self; 2] = [
        Self {
            key: "day",
            title: "Last 24 hours",
            period_ms: HOUR_MS,
            periods: 24,
            period_name: "Hour",
            label_pattern: "%R",
        },
        Self {
            key: "month",
            title: "Last 30 days",
            period_ms: 24 * HOUR_MS,
            periods: 30,
            period_name: "Day",
            label_pattern: "%-d %b",
        },
    ];

    /// Periods begin on the hour or at midnight, and the last is the one under way.
    pub fn start_ms(&self, now_ms: u64) -> u64 {
        (now_ms / self.period_ms + 1).saturating_sub(self.periods.into()) * self.period_ms
    }
}

pub struct Chart {
    pub span: &'static Span,
    pub since_ms: u64,
    pub periods: Vec<Period>,
}

impl Render for Chart {
    fn render(&self) -> Markup {
        let answered = self.periods.iter().map(|period| period.answered).sum();
        let refused = self.periods.iter().map(|period| period.refused).sum();
        if (answered, refused) == (0, 0) {
            return empty(
                "No calls in this time",
                html! { "They appear once a client calls a page's tool." },
            );
        }
        let summary = format!("{}: {}", self.span.title, describe(&Period { answered, refused }));
        html! {
            dl.totals {
                div { dt { (swatch("answered")) "Answered" } dd { (grouped(answered)) } }
                div { dt { (swatch("refused")) "Refused" } dd { (grouped(refused)) } }
            }
            svg.chart role="img" aria-label=(summary) {
                pattern #hatching width="5" height="5" patternUnits="userSpaceOnUse" patternTransform="rotate(45)" {
                    rect width="2" height="5" {}
                }
                (self.bars())
            }
            p.hint { "Calls per " (self.span.period_name.to_lowercase()) ", in UTC." }
            details { summary { "Show as a table" } (self.table()) }
        }
    }
}

impl Chart {
    fn labelled(&self) -> impl Iterator<Item = (String, &Period)> {
        let start = |index| self.since_ms + index * self.span.period_ms;
        (0..)
            .zip(&self.periods)
            .map(move |(index, period)| (utc(start(index), self.span.label_pattern), period))
    }

    fn bars(&self) -> Markup {
        let busiest = self.periods.iter().map(|period| period.answered + period.refused).max();
        let top = scale_for(busiest.unwrap_or(0));
        let slot = 100.0 / self.periods.len() as f64;
        let height =
            |calls| if calls == 0 { 0.0 } else { THINNEST_BAR.max(100.0 * calls as f64 / top as f64) };
        html! {
            @for (calls, y) in [(top, "0%"), (top / 2, "50%"), (0, "100%")] {
                line x1="0" x2="100%" y1=(y) y2=(y) {}
                text.scale x="-8" y=(y) dy="4" { (short(calls)) }
            }
            @for (index, (label, period)) in self.labelled().enumerate() {
                @let left = slot * index as f64;
                @let (answered, refused) = (height(period.answered), height(period.refused));
                g {
                    title { (label) ": " (describe(period)) }
                    @for (class, base, size) in [("answered", 0.0, answered), ("refused", answered, refused)] {
                        rect class=(class) x=(percent(left + slot * 0.15)) width=(percent(slot * 0.7))
                            y=(percent(100.0 - base - size)) height=(percent(size)) {}
                    }
                }
                // Counted back from the period under way, which always has a label.
                @if (self.periods.len() - 1 - index).is_multiple_of(6) {
                    text x=(percent(left + slot / 2.0)) y="100%" dy="20" { (label) }
                }
            }
        }
    }

    fn table(&self) -> Markup {
        html! {
            table.numbers {
                caption.unseen { "Calls: " (self.span.title) }
                thead { tr { th { (self.span.period_name) " (UTC)" } th { "Answered" } th { "Refused" } } }
                tbody {
                    @for (label, period) in self.labelled() {
                        tr { th scope="row" { (label) } td { (grouped(period.answered)) } td { (grouped(period.refused)) } }
                    }
                }
            }
        }
    }
}

fn describe(period: &Period) -> String {
    format!("{} answered, {} refused", counted(period.answered, "call"), grouped(period.refused))
}

fn swatch(class: &str) -> Markup {
    html! { svg.swatch aria-hidden="true" { rect class=(class) width="100%" height="100%" {} } }
}

fn percent(share: f64) -> String {
    format!("{share:.2}%")
}

/// The top of the axis: a round number whose half is round too.
fn scale_for(calls: u64) -> u64 {
    let step = 2 * 10_u64.pow(calls.max(1).ilog10());
    calls.max(1).next_multiple_of(step)
}

/// For the axis, whose numbers are round and whose margin is narrow.
fn short(calls: u64) -> String {
    match calls {
        0..1_000 => calls.to_string(),
        1_000..1_000_000 => format!("{}k", calls / 1_000),
        _ => format!("{}M", calls / 1_000_000),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_axis_is_round_and_holds_the_busiest_period() {
        assert_eq!([0, 1, 3, 9, 10, 47, 999, 2_001].map(scale_for), [2, 2, 4, 10, 20, 60, 1_000, 4_000]);
        assert_eq!([500, 3_000, 20_000_000].map(short), ["500", "3k", "20M"]);
    }

    #[test]
    fn the_last_period_is_the_one_under_way() {
        let [day, month] = &Span::ALL;
        assert_eq!(day.start_ms(100 * HOUR_MS + 5), 77 * HOUR_MS);
        assert_eq!(month.start_ms(30 * 24 * HOUR_MS), 24 * HOUR_MS);
    }
}
