//! What a call has spent so far. A CLI gives its totals only at the end, which a call that is cut short never reaches.
//!
//! Claude Code gives the input of each request as it goes. For the other CLIs, each tool result means one more
//! request, which sends the whole conversation again.

use super::Usage;

const BYTES_PER_TOKEN: u64 = 4;

/// About the size of a CLI's own system prompt and tool descriptions.
const PREAMBLE_TOKENS: u64 = 10_000;

/// Dollars for a million input tokens, by a word in the model's name. Any other model counts as the dearest.
const PRICES: [(&str, f64); 3] = [("haiku", 1.0), ("sonnet", 3.0), ("opus", 5.0)];

/// What other tokens cost, as multiples of an input token.
const OUTPUT_FACTOR: f64 = 5.0;
const CACHE_READ_FACTOR: f64 = 0.1;
const CACHE_WRITE_FACTOR: f64 = 1.25;

const NOTE: &str = "Spent so far: about ";

/// The tokens of one request.
#[derive(Clone, Copy, Default)]
pub(super) struct Request {
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
}

#[derive(Default)]
pub(super) struct Meter {
    /// `None` for a CLI that reports no cost.
    price: Option<f64>,
    /// The size of the conversation so far, in tokens.
    context: u64,
    earlier: Usage,
    latest: Request,
    latest_id: String,
    /// What the model has said in answer to the latest request.
    said_bytes: u64,
    /// Whether the model has answered at all.
    has_answer: bool,
}

impl Meter {
    /// The first request counts from the start: the model may think for a long time before it says anything.
    pub fn new(brief: &str, model: Option<&str>, has_cost: bool) -> Self {
        let context = PREAMBLE_TOKENS + brief.len() as u64 / BYTES_PER_TOKEN;
        let price = has_cost.then(|| price_of(model.unwrap_or_default()));
        Self { price, context, latest: Request { input: context, ..Request::default() }, ..Self::default() }
    }

    /// Takes the CLI's own figures for the request `id`, which it repeats with each part of the answer.
    pub fn reported(&mut self, id: &str, model: &str, request: Request) {
        if self.has_answer && self.latest_id != id {
            self.earlier = self.spent();
            self.said_bytes = 0;
        }
        id.clone_into(&mut self.latest_id);
        self.price = Some(price_of(model));
        self.latest = request;
        self.has_answer = true;
    }

    /// The model has written this much, as text or as a tool call.
    pub fn said(&mut self, bytes: usize) {
        self.said_bytes += bytes as u64;
        self.has_answer = true;
    }

    /// A tool's result of this size goes to the model, in a request that the CLI gives no figures for.
    pub fn tool_result(&mut self, bytes: usize) {
        self.earlier = self.spent();
        self.context += (std::mem::take(&mut self.said_bytes) + bytes as u64) / BYTES_PER_TOKEN;
        self.latest = Request { input: self.context, ..Request::default() };
        self.has_answer = true;
    }

    pub fn has_answer(&self) -> bool {
        self.has_answer
    }

    pub fn spent(&self) -> Usage {
        let Request { input, cache_read, cache_write, output } = self.latest;
        // A stream gives the count of output tokens as it was when the answer began.
        let output = output.max(self.said_bytes / BYTES_PER_TOKEN);
        let weighed = input as f64
            + cache_read as f64 * CACHE_READ_FACTOR
            + cache_write as f64 * CACHE_WRITE_FACTOR
            + output as f64 * OUTPUT_FACTOR;
        let mut spent = self.earlier;
        spent += Usage {
            input_tokens: input.saturating_add(cache_read).saturating_add(cache_write),
            output_tokens: output,
            cost_usd: self.price.map(|price| price * weighed / 1e6),
        };
        spent
    }
}

fn price_of(model: &str) -> f64 {
    PRICES.iter().find(|(family, _)| model.contains(family)).unwrap_or(&PRICES[PRICES.len() - 1]).1
}

impl Usage {
    /// A line for the transcript. That is the one record which outlasts a lost worker, on this machine or another.
    pub fn note(&self) -> String {
        let cost = self.cost_usd.map(|cost| format!(", ${cost:.6}")).unwrap_or_default();
        format!("{NOTE}{} tokens in, {} out{cost}\n", self.input_tokens, self.output_tokens)
    }

    /// The last [`Self::note`] in a transcript.
    pub fn last_noted(transcript: &str) -> Option<Self> {
        transcript.lines().rev().find_map(|line| {
            let (input, rest) = line.strip_prefix(NOTE)?.split_once(" tokens in, ")?;
            let (output, cost) = rest.split_once(" out")?;
            let cost = cost.strip_prefix(", $").and_then(|cost| cost.parse::<f64>().ok());
            let cost_usd = cost.filter(|cost| cost.is_finite() && *cost >= 0.0);
            Some(Self { input_tokens: input.parse().ok()?, output_tokens: output.parse().ok()?, cost_usd })
        })
    }
}
