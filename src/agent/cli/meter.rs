//! Estimates what a call has spent so far. A CLI gives its totals only at the end, so a call that
//! is cut short has none.
//!
//! Some CLIs report the input tokens of each request as they go. For the others, each tool result
//! is counted as one more request, which sends the whole conversation again.

use crate::agent::Usage;

const BYTES_PER_TOKEN: u64 = 4;

/// About the size of a CLI's own system prompt and tool descriptions.
const PREAMBLE_TOKENS: u64 = 10_000;

/// Gives the price in dollars of one request to the named model.
pub type CostEstimator = fn(&str, RequestTokens) -> f64;

/// The tokens of one request to the model.
#[derive(Clone, Copy, Default)]
pub struct RequestTokens {
    /// The input tokens that were neither read from the cache nor written to it.
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
}

#[derive(Default)]
pub struct Meter {
    estimate_cost: Option<CostEstimator>,
    /// The model of the latest request.
    model: String,
    /// The size of the conversation so far, in tokens.
    context: u64,
    /// The sum of all requests before the latest one.
    earlier: Usage,
    latest: RequestTokens,
    latest_id: String,
    /// How much the model has written in answer to the latest request.
    output_bytes: u64,
    /// Whether the model has answered any request.
    pub has_answer: bool,
}

impl Meter {
    /// The first request is counted at once, because the model may think for a long time before it
    /// writes anything.
    pub fn new(brief: &str, model: String, estimate_cost: Option<CostEstimator>) -> Self {
        let context = PREAMBLE_TOKENS + brief.len() as u64 / BYTES_PER_TOKEN;
        let latest = RequestTokens {
            input: context,
            ..RequestTokens::default()
        };
        Self {
            estimate_cost,
            model,
            context,
            latest,
            ..Self::default()
        }
    }

    /// Records the CLI's own figures for the request `id`. The CLI repeats them with each part of
    /// the answer.
    pub fn record_request(&mut self, id: &str, model: &str, request: RequestTokens) {
        if self.has_answer && self.latest_id != id {
            self.earlier = self.spent();
            self.output_bytes = 0;
        }
        id.clone_into(&mut self.latest_id);
        model.clone_into(&mut self.model);
        self.latest = request;
        self.has_answer = true;
    }

    /// Records that the model wrote `bytes` of text or of a tool call.
    pub fn record_output(&mut self, bytes: usize) {
        self.output_bytes += bytes as u64;
        self.has_answer = true;
    }

    /// Records that a tool's result of `bytes` goes to the model, in a new request for which the
    /// CLI gives no figures.
    pub fn record_tool_result(&mut self, bytes: usize) {
        self.earlier = self.spent();
        self.context += (std::mem::take(&mut self.output_bytes) + bytes as u64) / BYTES_PER_TOKEN;
        self.latest = RequestTokens {
            input: self.context,
            ..RequestTokens::default()
        };
        self.has_answer = true;
    }

    pub fn spent(&self) -> Usage {
        let mut latest = self.latest;
        // A stream gives the count of output tokens as it was when the answer began, so that count
        // is often too low.
        latest.output = latest.output.max(self.output_bytes / BYTES_PER_TOKEN);
        let mut spent = self.earlier;
        spent += Usage {
            input_tokens: latest
                .input
                .saturating_add(latest.cache_read)
                .saturating_add(latest.cache_write),
            output_tokens: latest.output,
            cost_usd: self
                .estimate_cost
                .map(|estimate| estimate(&self.model, latest)),
        };
        spent
    }
}
