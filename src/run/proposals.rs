//! Where a run stands with a model's proposals of its `setup` and `check`.

use crate::agent::{Proposal, ReplyBody};

const MOST_TRIES: usize = 3;

#[derive(Clone, Debug, Default)]
pub struct Proposals {
    pub stage: ProposalStage,
    /// How many calls have been made.
    pub tries: usize,
    /// For the next call and for the user: what was wrong with each proposal that is not in use.
    pub setbacks: Vec<String>,
    /// The proposal that the user has approved last.
    pub adopted: Option<Proposal>,
    /// The user has said to go on although no check runs the tests.
    pub(super) is_untested_accepted: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum ProposalStage {
    #[default]
    NotWanted,
    Wanted,
    /// It waits for the user's approval.
    Made(Proposal),
}

impl Proposals {
    pub(super) fn has_tries_left(&self) -> bool {
        self.tries < MOST_TRIES
    }

    pub(super) fn replied(&mut self, reply: &ReplyBody) {
        self.tries += 1;
        self.stage = ProposalStage::NotWanted;
        match reply {
            ReplyBody::Proposal(proposal) if proposal.check.is_empty() => self
                .setbacks
                .push(format!("It found no check: {}", proposal.why)),
            ReplyBody::Proposal(proposal) => self.stage = ProposalStage::Made(proposal.clone()),
            ReplyBody::Failed(failure) => self
                .setbacks
                .push(format!("No proposal came, as {failure}")),
            _ => {}
        }
    }

    /// Puts aside the proposal that was made, if there is one, and asks for another if `again`.
    pub(super) fn decline(&mut self, note: Option<&str>, again: bool) {
        let next = if again {
            ProposalStage::Wanted
        } else {
            ProposalStage::NotWanted
        };
        if let ProposalStage::Made(proposal) = std::mem::replace(&mut self.stage, next) {
            let commands = [proposal.setup, proposal.check].concat().join("`, `");
            self.setbacks
                .push(format!("The user declined `{commands}`."));
        }
        self.setbacks
            .extend(note.map(|text| format!("The user said: {text}")));
    }
}
