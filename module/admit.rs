// SPDX-License-Identifier: GPL-2.0

//! A scope's life: whether it is protected, its start, and its end.

use crate::abi::Task;
use crate::memory::KernelMemory;
use crate::scope::{current_syscall, Ticket};
use crate::settings::Snapshot;
use crate::{glue, profile};

/// Scopes with any of these need every fetch to take the slow path.
const SLOW: Ticket = Ticket(
    Ticket::DETECT.0
        | Ticket::WATCH.0
        | Ticket::PROFILE.0
        | Ticket::STARVED.0
        | Ticket::REFUSED.0
        | Ticket::VOUCHED.0,
);

/// Why a fetch does not get to the cache.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Denied {
    /// The call runs unprotected.
    Exempt,
    /// The scope has no context, and none could be had.
    NoMemory,
    /// The scope must fetch no more.
    Refused,
}

impl Task {
    /// Sees to it that the scope has started, and has a context.
    #[inline(always)]
    pub(crate) fn admit(&mut self, memory: &mut KernelMemory, monitor: bool) -> Result<(), Denied> {
        let started = self.ticket.has(Ticket::STARTED) && !self.ticket.has(Ticket::REFUSED);
        if started && self.context().is_some() {
            self.settle();
            return Ok(());
        }
        self.start(memory, monitor)
    }

    fn start(&mut self, memory: &mut KernelMemory, monitor: bool) -> Result<(), Denied> {
        if self.ticket.has(Ticket::EXEMPT) {
            return Err(Denied::Exempt);
        }
        // A scope that is vouched for has started. If it has no context, it did
        // so before the module was last unloaded, and what was approved is lost.
        if self.ticket.has(Ticket::REFUSED | Ticket::VOUCHED) || self.ticket.is_too_deep() {
            return Err(Denied::Refused);
        }
        let snapshot = Snapshot::of(self.ticket);
        let has_exemptions = snapshot.has_exemptions();
        if has_exemptions && self.is_exempt(snapshot, monitor) {
            return Err(Denied::Exempt);
        }

        let sizes = snapshot.sizes();
        self.provide_context(memory, &sizes);
        // These two can be left from before the module was last unloaded.
        let mut ticket = self.ticket.without(Ticket::NOTED | Ticket::STREAMED);
        let context = self.context().ok_or(Denied::NoMemory)?;
        context.cache.begin(memory, sizes.limits);
        context.bulk_size = sizes.bulk_size;
        context.double_fetches = 0;

        // Later scopes with this very ticket can skip all of the above.
        let repeatable = !ticket.has(SLOW | Ticket::STARTED | Ticket::CLEANUP)
            && !has_exemptions
            && context.cache.takes_notes()
            && context.is_complete(&sizes);
        context.first_ticket = if repeatable { ticket } else { Ticket::NEVER };
        ticket |= Ticket::STARTED;
        if ticket.has(Ticket::PROFILE) {
            ticket |= Ticket::CLEANUP;
        }
        self.set_ticket(ticket);
        Ok(())
    }

    /// A monitor can come before dispatch, while the number may yet change. So
    /// what it finds is not binding: the call's own first fetch asks again.
    fn is_exempt(&mut self, snapshot: &Snapshot, monitor: bool) -> bool {
        let nr = match self.nr {
            // SAFETY: No precondition.
            -1 if monitor => unsafe { glue::ff_requested_syscall() },
            nr => nr,
        };
        let exempt = current_syscall(nr).is_some_and(|syscall| snapshot.exempts(syscall));
        if exempt && !monitor {
            self.ticket |= Ticket::EXEMPT;
        }
        exempt
    }

    /// Changes the ticket of a scope that has started, and tells the fast paths.
    pub(crate) fn set_ticket(&mut self, ticket: Ticket) {
        self.ticket = ticket;
        if let Some(context) = self.context() {
            context.next_ticket = if ticket.has(SLOW) {
                Ticket::NEVER
            } else {
                ticket
            };
        }
    }

    pub(crate) fn prepare_for_tracers(&mut self) {
        let ticket = self.ticket;
        if !ticket.is_too_deep()
            && !self
                .innermost()
                .is_some_and(|context| context.first_ticket == ticket)
        {
            self.provide_context(&mut KernelMemory::Available, &Snapshot::of(ticket).sizes());
        }
    }

    pub(crate) fn unstage(&mut self, page: *const u8) {
        if !self.ticket.has(Ticket::STARTED) || self.context().is_none() {
            return;
        }
        self.settle();
        if let Some(context) = self.innermost() {
            context.cache.unstage(page);
        }
    }

    pub(crate) fn end_scope(&mut self) {
        let (ticket, nr) = (self.ticket, self.nr);
        let Some(context) = self.context() else {
            return;
        };
        if ticket.has(Ticket::PROFILE) && ticket.has(Ticket::STARTED) {
            profile::record(current_syscall(nr), &context.cache, context.double_fetches);
        }
        if ticket.depth() == 0 {
            context.cache.clear(&mut KernelMemory::Available);
            context.next_ticket = context.first_ticket | Ticket::STARTED;
        } else {
            self.pop_context();
        }
    }
}
