//! The HTML report: one file that holds its data, style and script, and loads nothing.
//!
//! Users' text reaches the page only as JSON, and the script shows it only as text nodes.

use serde_json::json;

use super::{Report, read_sources};

pub fn render(report: &Report) -> String {
    // The report has the files that failed. A report that was handed to us must not pull in others
    // than cases.
    let mut sources = report.sources.clone();
    read_sources(
        report
            .cases
            .iter()
            .map(|case| &case.path)
            .filter(|path| crate::settings::is_case_file(path.as_ref())),
        &mut sources,
    );
    let data = json!({
        "complete": report.complete,
        "devices": report.devices,
        "seconds": report.seconds,
        "cases": report.cases,
        "scorecards": report.scorecards,
        "sources": sources,
    });
    format!(
        include_str!("page/frame.html"),
        style = include_str!("page/style.css"),
        script = concat!(
            include_str!("page/common.js"),
            include_str!("page/grid.js"),
            include_str!("page/case.js"),
            include_str!("page/scorecard.js"),
            include_str!("page/main.js")
        ),
        // Without `<`, nothing in the data can end its element.
        data = data.to_string().replace('<', "\\u003c"),
    )
}
