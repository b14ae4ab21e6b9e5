//! Certificates and clocks that disagree.

use time::{Duration, OffsetDateTime};

use crate::base::failure::{Cause, Evidence, Failure};
use crate::pki::{Certificate, date};

/// A length of time as messages show it, in the largest unit of which it has two.
pub fn span(length: Duration) -> String {
    let seconds = length.as_seconds_f64().abs();
    let units = [(86_400.0, "days"), (3600.0, "hours"), (60.0, "minutes")];
    match units.into_iter().find(|(size, _)| seconds >= 2.0 * size) {
        Some((size, unit)) => format!("{:.0} {unit}", seconds / size),
        None => format!("{} s", seconds.ceil()),
    }
}

/// `certificate`, which `subject` introduces, is from the future.
///
/// It is waited out if it becomes valid before the deadline.
pub fn not_yet_valid(subject: &str, certificate: &Certificate, now: OffsetDateTime) -> Failure {
    let gap = certificate.not_before - now;
    let msg = format!(
        "{subject} is not valid until {}, which is {} ahead of the clock ({}).",
        date(certificate.not_before),
        span(gap),
        date(now)
    );
    let fix = "Bring the clocks of this host, the server and the machine that issued the \
               certificate into step (chronyd or systemd-timesyncd). If the issuer's was wrong, \
               issue the certificate again.";
    let valid_in = Duration::seconds(gap.whole_seconds() + 1);
    Failure::new(Cause::TlsNotYetValid, msg, fix)
        .with("valid_in", valid_in.whole_seconds())
        .because(Evidence::ValidIn(valid_in.unsigned_abs()))
        .retry_briefly()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_span_is_rounded_to_a_unit_that_says_enough() {
        let spans = [90, 7199, 7200, 86_400 * 30].map(|seconds| span(Duration::seconds(seconds)));
        assert_eq!(spans, ["90 s", "120 minutes", "2 hours", "30 days"]);
    }
}
