//! One failure for many problems, short enough to read.

use indexmap::{IndexMap, IndexSet};

use super::{Cause, Evidence, Failure};
use crate::base::words::{listed, shortened};

/// With room for what the deadline adds, `msg` and `fix` together stay under 2,000 characters.
const LONGEST: usize = 1800;
const LONGEST_MSG: usize = 1150;
/// Up to this many problems with the same reason each get a line, which names their place.
const FEW: usize = 3;

/// How much a message says: lines for each cause, further objects in a line, and its characters.
#[derive(Clone, Copy)]
struct Detail {
    lines: usize,
    names: usize,
    width: usize,
}

const DETAILS: [Detail; 7] = [
    Detail { lines: 30, names: 40, width: LONGEST_MSG },
    Detail { lines: 30, names: 3, width: 600 },
    Detail { lines: 6, names: 3, width: 400 },
    Detail { lines: 3, names: 3, width: 400 },
    Detail { lines: 2, names: 2, width: 300 },
    Detail { lines: 1, names: 2, width: 300 },
    Detail { lines: 1, names: 1, width: 100 },
];

impl Failure {
    /// Makes one failure of all the `problems` of a task, or nothing if there are none.
    ///
    /// The first of the least curable problems gives the cause, and all are listed in `problems`.
    pub fn gather(problems: Vec<Self>) -> Result<(), Self> {
        Self::gather_with(problems, |_, _| None)
    }

    /// As [`Self::gather`], but `shared` may name a fix that serves several problems at once.
    /// It is told how many characters there is room for.
    pub fn gather_with<'f>(
        problems: Vec<Self>,
        shared: impl Fn(&Self, usize) -> Option<&'f str>,
    ) -> Result<(), Self> {
        let Some(worst) = problems.iter().rev().max_by_key(|problem| problem.retry) else {
            return Ok(());
        };
        let mut by_cause = IndexMap::<Cause, Vec<&Self>>::from([(worst.cause, Vec::new())]);
        problems.iter().for_each(|it| by_cause.entry(it.cause).or_default().push(it));
        let msg = match problems.as_slice() {
            [one] => one.msg.clone(),
            _ => {
                let mut tries = DETAILS.iter().map(|detail| told(&by_cause, *detail));
                let fitting = tries.clone().find(|msg| msg.chars().count() <= LONGEST_MSG);
                fitting.or_else(|| tries.next_back()).unwrap_or_default()
            }
        };
        let msg = shortened(&msg, LONGEST_MSG);
        let room = LONGEST - msg.chars().count();
        // Each cause's first fix comes before any second one.
        let firsts = by_cause.values().map(|problems| problems[0]);
        let fixes = firsts.chain(&problems).map(|it| shared(it, room).unwrap_or(&it.fix));
        let all = Self {
            msg,
            fix: fitting(&IndexSet::from_iter(fixes), room),
            subject: None,
            ..worst.clone()
        };
        Err(all.with("problems", &problems).because(Evidence::Problems(problems)))
    }

    /// What is wrong, less the object's name, which a server repeats in `Node "a" is invalid`.
    fn reason(&self) -> String {
        let Some(subject) = &self.subject else { return self.msg.clone() };
        let name = subject.name.rsplit([' ', '/']).next().unwrap_or_default();
        subject.reason.replace(&format!("\"{name}\" is "), "is ")
    }
}

fn told(by_cause: &IndexMap<Cause, Vec<&Failure>>, detail: Detail) -> String {
    let count: usize = by_cause.values().map(Vec::len).sum();
    let counts = by_cause.iter().map(|(cause, problems)| format!("{} {cause}", problems.len()));
    let mut msg = match by_cause.len() {
        1 => format!("{count} problems:"),
        _ => format!("{count} problems: {}.", Vec::from_iter(counts).join(", ")),
    };
    for (cause, problems) in by_cause {
        let lines = alike(problems);
        let (shown, rest) = lines.split_at(detail.lines.min(lines.len()));
        for line in shown {
            msg += &format!("\n- {}", shortened(&line[0].msg, detail.width));
            let others = line[1..].iter().filter_map(|other| other.subject.as_ref());
            let others = Vec::from_iter(others.map(|subject| &subject.name));
            if !others.is_empty() {
                msg += &format!(" The same holds for {}.", listed(&others, detail.names));
            }
        }
        match rest.iter().map(Vec::len).sum() {
            0_usize => {}
            more => msg += &format!("\n- and {more} more of {cause}, in `problems`"),
        }
    }
    msg
}

/// `problems`, in a list for each line of the message.
fn alike<'a>(problems: &[&'a Failure]) -> Vec<Vec<&'a Failure>> {
    let mut by_reason = IndexMap::<String, Vec<&Failure>>::new();
    problems.iter().for_each(|it| by_reason.entry(it.reason()).or_default().push(it));
    let lines = |same: Vec<&'a Failure>| match same.len() {
        ..=FEW => Vec::from_iter(same.into_iter().map(|problem| vec![problem])),
        _ => vec![same],
    };
    by_reason.into_values().flat_map(lines).collect()
}

/// As many of `fixes` as there is room for, a line each.
fn fitting(fixes: &IndexSet<&str>, room: usize) -> String {
    const MORE: &str = "\nEach entry of `problems` has its own fix.";
    let mut text = String::new();
    for fix in fixes {
        if text.is_empty() {
            text = shortened(fix, room);
        } else if text.chars().count() + fix.chars().count() < room {
            text = format!("{text}\n{fix}");
        } else {
            return text + MORE;
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::base::failure::Retry;
    use crate::base::object::Id;

    fn about(number: usize, cause: Cause, reason: &str, fix: &str) -> Failure {
        let object = json!({"kind": "Pod", "metadata": {"name": format!("p{number}")}});
        Failure::new(cause, reason, fix).about(&Id::of(&object))
    }

    #[test]
    fn the_first_incurable_problem_leads_and_all_are_listed() {
        let problems = vec![
            Failure::new(Cause::NamespaceMissing, "a", "wait").retry_until_deadline(),
            Failure::new(Cause::InvalidManifest, "b", "edit"),
            Failure::new(Cause::InvalidManifest, "c", "edit"),
        ];
        let all = Failure::gather(problems.clone()).unwrap_err();
        assert_eq!(all.evidence, Evidence::Problems(problems));
        assert_eq!((all.cause, all.retry), (Cause::InvalidManifest, Retry::Never));
        assert_eq!(all.msg, "3 problems: 2 invalid_manifest, 1 namespace_missing.\n- b\n- c\n- a");
        assert_eq!(all.fix, "edit\nwait");
        assert_eq!(all.details["problems"][0]["cause"], "namespace_missing");
        assert_eq!(Failure::gather(Vec::new()), Ok(()));
    }

    #[test]
    fn objects_with_one_reason_share_a_line() {
        let problems = (1..=4).map(|number| about(number, Cause::Forbidden, "no.", "ask"));
        let all = Failure::gather(problems.collect()).unwrap_err();
        assert_eq!(
            all.msg,
            "4 problems:\n- Pod p1: no. The same holds for Pod p2, Pod p3, Pod p4."
        );
    }

    #[test]
    fn any_problems_are_told_briefly_and_no_cause_is_left_out() {
        let causes = [Cause::Forbidden, Cause::InvalidManifest, Cause::ImmutableField];
        let mut random = fastrand::Rng::with_seed(14);
        for _ in 0..30 {
            let (count, longest) = (random.usize(3..300), random.usize(2..3000));
            let mut text = || "é".repeat(random.usize(1..longest));
            let problems = (0..count).map(|n| about(n, causes[n % 3], &text(), &text())).collect();
            let all = Failure::gather(problems).unwrap_err();
            assert!(all.msg.chars().count() + all.fix.chars().count() < 1900);
            assert!((0..3).all(|first| all.msg.contains(&format!("\n- Pod p{first}: é"))));
        }
    }
}
