//! The report as one HTML file: what failed, then the captures, then the rest.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::report::{Case, Report};

const POLICY: &str = "default-src 'none'; img-src data:; style-src 'unsafe-inline'";

pub fn render(report: &Report) -> String {
    let those = |is_wanted: fn(&Case) -> bool| report.cases.iter().filter(move |case| is_wanted(case));
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                title { "Tabwire check: " (report.page) }
                style { (PreEscaped(include_str!("html.css"))) }
            }
            body { main {
                h1 { "Check of " (report.page) }
                p { (report.summary()) }
                (list("Failures", those(|case| !case.failures.is_empty()).collect()))
                @if those(|case| case.capture.is_some()).next().is_some() {
                    h2 { "Captures" }
                    div.captures {
                        @for case in &report.cases {
                            @if let Some(capture) = &case.capture {
                                figure class=(case.verdict()) {
                                    img src=(capture) alt={ "Capture of " (case.name) };
                                    figcaption { (entry(case)) }
                                }
                            }
                        }
                    }
                }
                (list("Other checks", those(|case| case.failures.is_empty() && case.capture.is_none()).collect()))
            } }
        }
    };
    page.into_string()
}

fn list(title: &str, cases: Vec<&Case>) -> Markup {
    html! {
        @if !cases.is_empty() {
            h2 { (title) }
            ul.cases { @for case in cases { li class=(case.verdict()) { (entry(case)) } } }
        }
    }
}

fn entry(case: &Case) -> Markup {
    html! {
        b { (case.verdict()) } " " (case.name)
        @for line in case.failures.iter().chain(&case.warnings) { p { (line) } }
    }
}
