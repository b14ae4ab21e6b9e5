//! Recognises a Helm chart and its parts, which only Helm can make into objects.

use std::path::Path;

use regex_lite::Regex;
use serde_json::Value;

use super::{Origin, files};
use crate::base::failure::{Cause, Failure};

pub(super) const FIX: &str = "Install a chart with kubernetes.core.helm. To apply its objects \
    without a release, give the stdout of kubernetes.core.helm_template in `definition`.";

/// What was given in place of manifests.
#[derive(Clone, Copy)]
pub(super) enum Part {
    Chart,
    Package,
    Reference,
    Metadata,
    Values,
    Templates,
    Template,
}

impl Part {
    pub(super) fn problem(self, origin: &Origin) -> Failure {
        let what = match self {
            Self::Chart => "this is a Helm chart",
            Self::Package => "this is a gzip archive, such as a packaged Helm chart",
            Self::Reference => "this is an address in a registry, such as a Helm chart's",
            Self::Metadata => "this is the Chart.yaml of a Helm chart",
            Self::Values => "this looks like the values of a Helm chart",
            Self::Templates => "these are the templates of a Helm chart",
            Self::Template => "this is a template of a Helm chart",
        };
        origin.problem(Cause::InvalidManifest, format!("{what}, not a manifest"), FIX)
    }
}

pub(super) fn is_chart(directory: &Path) -> bool {
    files::holds_settings(&directory.join("Chart.yaml"))
}

/// Whether `file` is among a chart's templates and needs rendering, as some of them do not.
pub(super) fn is_template(file: &Path) -> bool {
    let Ok(file) = file.canonicalize() else { return false };
    let is_templates =
        |path: &Path| path.ends_with("templates") && path.parent().is_some_and(is_chart);
    file.ancestors().any(is_templates) && files::glance(&file).windows(2).any(|pair| pair == b"{{")
}

pub(super) fn is_package(bytes: &[u8]) -> bool {
    bytes.starts_with(&[0x1f, 0x8b])
}

/// Whether a document is the content of a `Chart.yaml`.
pub(super) fn is_metadata(value: &Value) -> bool {
    value["kind"].is_null() && value["name"].is_string() && !value["version"].is_null()
}

/// Whether a document is no object, and is from a file such as `values.yaml` or `prod-values.yml`.
pub(super) fn is_values(origin: &Origin, value: &Value) -> bool {
    let name = origin.file.rsplit('/').next().unwrap_or_default();
    // Many charts have a value `kind`, to choose between a Deployment and a DaemonSet.
    value["apiVersion"].is_null()
        && value["metadata"]["name"].is_null()
        && name.split(['.', '-', '_']).any(|word| word == "values")
}

/// Whether `text` uses what only Helm gives a template. Prometheus has the same braces.
pub(super) fn has_directive(text: &str) -> bool {
    let helm = r#"\{\{[^}]*(\.(Values|Release|Chart|Capabilities|Files)\b|\binclude ")"#;
    text.contains("{{") && Regex::new(helm).is_ok_and(|helm| helm.is_match(text))
}

/// Whether a directive is why `bytes` do not parse at `line`.
///
/// A sound manifest may quote a whole template, as Istio's do, and have a slip somewhere else.
pub(super) fn breaks_at(bytes: &[u8], line: usize) -> bool {
    let text = String::from_utf8_lossy(bytes);
    // The parser may notice only on the next line.
    let mut near = text.lines().take(line).skip(line.saturating_sub(2));
    near.any(|line| line.contains("{{")) && has_directive(&text)
}
