//! All findings together, worst first, for a playbook and for a terminal.

use super::finding::{Finding, Section, Severity};

/// With the indent and quotes that Ansible adds, a line fits in 100 columns.
const WIDTH: usize = 88;
const INDENT: &str = "         ";

/// What the examination found.
pub struct Report {
    /// Errors before warnings, and within each a likely cause before its effects.
    pub findings: Vec<Finding>,
    /// A line for each area that has no findings.
    quiet: Vec<String>,
}

impl Report {
    pub(super) fn new(sections: Vec<Section>) -> Self {
        let (mut findings, mut quiet) = (Vec::<Finding>::new(), Vec::new());
        for Section { area, findings: found, seen, was_skipped } in sections {
            if found.is_empty() {
                let verdict = if was_skipped { "skipped" } else { "ok" };
                quiet.push(format!("{verdict:<9}{area}: {seen}"));
            }
            for finding in found {
                if findings.iter().all(|earlier| earlier.failure.msg != finding.failure.msg) {
                    findings.push(finding);
                }
            }
        }
        findings.sort_by_key(|finding| (finding.severity, finding.area));
        Self { findings, quiet }
    }

    /// One line that counts the findings and names their causes.
    pub fn summary(&self) -> String {
        let count = |(severity, noun): (Severity, &str)| {
            let own = self.findings.iter().filter(|finding| finding.severity == severity);
            let mut causes: Vec<String> =
                own.map(|found| found.failure.cause.to_string()).collect();
            let total = causes.len();
            causes.dedup();
            let plural = if total == 1 { "" } else { "s" };
            (total > 0).then(|| format!("{total} {noun}{plural} ({})", causes.join(", ")))
        };
        let kinds = [(Severity::Error, "error"), (Severity::Warning, "warning")];
        match kinds.into_iter().filter_map(count).collect::<Vec<_>>().join(" and ") {
            counts if counts.is_empty() => "Found nothing wrong.".to_owned(),
            counts => format!("Found {counts}."),
        }
    }

    /// The report as short lines. Ansible prints JSON, where a newline or a `"` would be escaped.
    pub fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for Finding { severity, area, failure } in &self.findings {
            let label = if *severity == Severity::Error { "ERROR" } else { "WARNING" };
            lines.push(format!("{label:<9}{area}: {}", failure.cause));
            lines.extend(wrap(&format!("{INDENT}{}", failure.msg)));
            lines.extend(wrap(&format!("{INDENT}Fix: {}", failure.fix)));
            lines.push(String::new());
        }
        lines.extend(self.quiet.iter().flat_map(|line| wrap(line)));
        lines
    }
}

/// Breaks `text` at spaces, and indents every line but the first.
fn wrap(text: &str) -> Vec<String> {
    let (mut lines, mut line) = (Vec::new(), String::new());
    for word in text.replace('"', "'").split_inclusive([' ', '\n']) {
        let length = line.chars().count() + word.trim_end().chars().count();
        if length > WIDTH && !line.trim().is_empty() {
            lines.push(std::mem::replace(&mut line, INDENT.to_owned()));
        }
        line += &word.replace('\n', " ");
    }
    lines.into_iter().chain([line]).map(|line| line.trim_end().to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::super::Area;
    use super::*;
    use crate::base::failure::{Cause, Failure};

    #[test]
    fn errors_lead_and_a_cause_comes_before_its_effect() {
        let found = |area, severity, cause: Cause| {
            let failure = Failure::new(cause, format!("\"{cause}\" ").repeat(20), "Fix it.");
            Section::new(area, "").with(severity, [failure.clone(), failure])
        };
        let report = Report::new(vec![
            found(Area::Pki, Severity::Warning, Cause::TlsExpired),
            found(Area::Api, Severity::Error, Cause::TcpRefused),
            found(Area::Hostname, Severity::Error, Cause::HostnameInvalid),
            Section::skipped(Area::Etcd, "none"),
        ]);
        let summary = "Found 2 errors (hostname_invalid, tcp_refused) and 1 warning (tls_expired).";
        assert_eq!(report.summary(), summary);
        let lines = report.lines();
        assert_eq!(lines[0], "ERROR    hostname: hostname_invalid");
        assert_eq!(lines.last().unwrap(), "skipped  etcd: none");
        assert!(lines.iter().all(|line| line.len() <= WIDTH && !line.contains('"')));
    }
}
