//! The slots that a run holds: one for each task at work, and spares that are got ready ahead of
//! need.

use std::collections::HashMap;

use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::StepContext;
use super::steps::AssignedSlot;
use crate::error::Result;
use crate::run::job::Job;
use crate::slots::Lease;

/// A task's place in the plan, or `None` for the run itself.
type Holder = Option<usize>;

pub(super) struct SlotLeases {
    held: HashMap<Holder, Lease>,
    warming: Vec<(Lease, JoinHandle<()>)>,
    /// How many slots are known to be warm, or on their way.
    provided: usize,
    stop: CancellationToken,
}

impl SlotLeases {
    /// `cancel` ends any warming.
    pub fn new(cancel: &CancellationToken) -> Self {
        Self {
            held: HashMap::new(),
            warming: Vec::new(),
            provided: 0,
            stop: cancel.child_token(),
        }
    }

    pub fn holds(&self, holder: Holder) -> bool {
        self.held.contains_key(&holder)
    }

    /// The holder's slot. A holder that has none gets an idle one, or else one that is still being
    /// warmed.
    pub fn take(&mut self, context: &StepContext, holder: Holder) -> Result<AssignedSlot> {
        if let Some(lease) = self.held.get(&holder) {
            return Ok(AssignedSlot {
                slot: lease.slot(),
                warming: None,
            });
        }
        let (lease, warming) = if !self.warming.is_empty()
            && context.pool.idle()?.is_empty()
            && let Some((lease, warming)) = self.warming.pop()
        {
            (lease, Some(warming))
        } else {
            (context.pool.lease()?, None)
        };
        let slot = lease.slot();
        self.held.insert(holder, lease);
        Ok(AssignedSlot { slot, warming })
    }

    /// Returns to the pool, still warm, the slots of all holders that `keeps` rejects.
    pub fn release(&mut self, keeps: impl Fn(Holder) -> bool) {
        self.held.retain(|holder, _| keeps(*holder));
        self.warming.retain(|(_, warming)| !warming.is_finished());
    }

    /// Moves each task's slot to that task's new place in the plan, or returns it if there is none.
    pub fn renumber(&mut self, new_place: impl Fn(usize) -> Option<usize>) {
        let moved = |(holder, lease): (Holder, Lease)| match holder {
            Some(task) => Some((Some(new_place(task)?), lease)),
            None => Some((None, lease)),
        };
        self.held = self.held.drain().filter_map(moved).collect();
    }

    pub fn discard(&mut self, holder: Holder) -> Result<()> {
        self.held.remove(&holder).map_or(Ok(()), |lease| {
            self.provided = 0;
            lease.discard()
        })
    }

    /// Starts `warm` in as many new slots as it takes to have `wanted`.
    pub fn provide(
        &mut self,
        context: &StepContext,
        wanted: usize,
        warm: impl Fn() -> Result<Job>,
    ) -> Result<()> {
        if wanted <= self.provided.max(self.held.len()) {
            return Ok(());
        }
        self.provided = wanted;
        // While these are leased, the pool can only give out slots that have no files yet.
        let idle = context.pool.idle()?;
        for _ in self.held.len() + self.warming.len() + idle.len()..wanted {
            let lease = context.pool.lease()?;
            let job = warm()?;
            let runner = context.runner.clone();
            let stop = self.stop.clone();
            let slot = lease.slot();
            // Whatever goes wrong here goes wrong again in the slot's first real step, which
            // reports it.
            self.warming.push((
                lease,
                tokio::spawn(
                    async move { drop(runner.perform(job, slot, None, |_| {}, stop).await) },
                ),
            ));
        }
        Ok(())
    }

    /// Ends the warming that no task came for, and leaves no idle slot registered as a worktree.
    pub async fn close(&mut self, context: &StepContext) {
        self.stop.cancel();
        for (_lease, warming) in self.warming.drain(..) {
            let _ = warming.await;
        }
        // Leasing a slot unregisters any worktree that a killed controller left in it.
        drop(context.pool.idle());
    }
}
