//! How much input one task may read.

use super::Error;

const MIB: usize = 1 << 20;

/// The most bytes that one task reads, over all its sources.
pub const MAX_INPUT: usize = 256 * MIB;
/// The most maps and lists that may lie one inside another.
pub const MAX_DEPTH: usize = 200;
/// The most faults that are gathered. Each takes far more memory than the text that causes it.
pub const MAX_FAULTS: usize = 1000;
/// The most values that one task reads. This bounds its memory, where the size of the text does not.
pub(super) const MAX_VALUES: usize = 3_000_000;
/// How many values a map counts as. The smallest takes some 640 bytes, and another value about 64.
pub(super) const MAP_WEIGHT: usize = 10;
/// What aliases may add to any input, however short.
const ALIAS_ALLOWANCE: usize = 32 * MIB;
/// What aliases may add beyond that, for each byte of input.
const ALIAS_FACTOR: usize = 20;

/// What a task has read so far. One budget spans its files, so many small bombs are one large one.
#[derive(Clone, Debug, Default)]
pub struct Budget {
    input: usize,
    values: usize,
    aliased: usize,
}

impl Budget {
    /// How many more bytes may be read.
    pub fn room(&self) -> usize {
        MAX_INPUT.saturating_sub(self.input)
    }

    /// Counts `bytes` of input.
    pub fn take_input(&mut self, bytes: usize) -> Result<(), Error> {
        if bytes > self.room() {
            let reason = format!("the input is over {} MiB in all", MAX_INPUT / MIB);
            return Err(Error::past_limit(1, reason));
        }
        self.input += bytes;
        Ok(())
    }

    /// Counts JSON that was parsed elsewhere as if it had been read here.
    pub fn take_json(&mut self, text: &str) -> Result<(), Error> {
        self.take_input(text.len())?;
        self.take_values(super::json::weight(text), 1)
    }

    /// Counts values on `line`, keys included, before they are built.
    pub(super) fn take_values(&mut self, weight: usize, line: usize) -> Result<(), Error> {
        self.values = self.values.saturating_add(weight);
        if self.has_too_many_values() {
            let reason = format!(
                "the input has over {} million values in all, where a map counts as {MAP_WEIGHT}",
                MAX_VALUES / 1_000_000
            );
            return Err(Error::past_limit(line, reason));
        }
        Ok(())
    }

    pub(super) fn has_too_many_values(&self) -> bool {
        self.values > MAX_VALUES
    }

    /// Counts what an alias on `line` is going to copy.
    pub(super) fn take_alias(&mut self, bytes: usize, line: usize) -> Result<(), Error> {
        let allowed = (ALIAS_ALLOWANCE + self.input.saturating_mul(ALIAS_FACTOR)).min(MAX_INPUT);
        self.aliased = self.aliased.saturating_add(bytes);
        if self.aliased > allowed {
            let reason = format!("aliases expand to over {} MiB", allowed / MIB);
            return Err(Error::past_limit(line, reason));
        }
        Ok(())
    }
}

/// Refuses a value on `line` that reaches `depth`, if that is past the limit.
pub(super) fn check_depth(depth: usize, line: usize) -> Result<(), Error> {
    if depth > MAX_DEPTH {
        return Err(Error::past_limit(line, format!("nesting is over {MAX_DEPTH} levels deep")));
    }
    Ok(())
}

/// kubectl's own rule: past 1,000 values, at most 99 in 100 may come from aliases.
pub(super) fn check_alias_share(written: usize, copied: usize, line: usize) -> Result<(), Error> {
    if written + copied > 1000 && copied > written * 99 {
        return Err(Error::past_limit(line, "aliases make up over 99% of the document"));
    }
    Ok(())
}
