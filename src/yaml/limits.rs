//! How much input one task may read.

use super::Error;

const MIB: usize = 1 << 20;

/// The most bytes that one task reads, over all its sources.
pub const MAX_INPUT: usize = 256 * MIB;
/// The most maps and lists that may lie one inside another.
pub const MAX_DEPTH: usize = 200;
/// What aliases may add to any input, however short.
const ALIAS_ALLOWANCE: usize = 32 * MIB;
/// What aliases may add beyond that, for each byte of input.
const ALIAS_FACTOR: usize = 20;

/// What a task has read so far. One budget spans its files, so many small bombs are one large one.
#[derive(Clone, Debug, Default)]
pub struct Budget {
    input: usize,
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
