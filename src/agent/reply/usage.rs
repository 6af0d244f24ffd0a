//! The tokens and dollars that agent calls have spent.

use serde::{Deserialize, Serialize};

const NOTE: &str = "Spent so far: about ";

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// Includes the input that was read from a cache or written to one.
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// The CLI's own figure, or an estimate for a call that ended before it gave one.
    pub cost_usd: Option<f64>,
}

impl Usage {
    pub fn tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }

    /// A line for the transcript that states this usage. When a worker is lost, on this machine or
    /// behind a launcher, the transcript is the only record of what its agent spent.
    pub fn note(&self) -> String {
        let cost = self
            .cost_usd
            .map(|cost| format!(", ${cost:.6}"))
            .unwrap_or_default();
        format!(
            "{NOTE}{} tokens in, {} out{cost}\n",
            self.input_tokens, self.output_tokens
        )
    }

    pub fn is_note(line: &str) -> bool {
        line.starts_with(NOTE)
    }

    /// Reads back the last [`Self::note`] in a transcript.
    pub fn last_noted(transcript: &str) -> Option<Self> {
        transcript.lines().rev().find_map(|line| {
            let (input, rest) = line.strip_prefix(NOTE)?.split_once(" tokens in, ")?;
            let (output, cost) = rest.split_once(" out")?;
            let cost = cost
                .strip_prefix(", $")
                .and_then(|cost| cost.parse::<f64>().ok());
            let cost_usd = cost.filter(|cost| cost.is_finite() && *cost >= 0.0);
            Some(Self {
                input_tokens: input.parse().ok()?,
                output_tokens: output.parse().ok()?,
                cost_usd,
            })
        })
    }
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        if let Some(cost) = other.cost_usd {
            *self.cost_usd.get_or_insert(0.0) += cost;
        }
    }
}
