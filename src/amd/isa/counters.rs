//! The counters of unfinished accesses, and what each wait proves about them.
//!
//! An access adds one to its counters when it starts, and takes it off when it finishes. A wait stalls
//! until a counter is at most some number. So after two loads, `s_waitcnt vmcnt(1)` proves the first
//! finished, provided that both finish in order.

use super::names::wait_fields;
use super::{Class, Generation, Instruction};

/// A kind of access that can be waited for. A generation may count several kinds together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Counter {
    /// Vector loads, and atomics that return a value.
    Load,
    /// Vector stores, and atomics that return nothing.
    Store,
    Sample,
    Bvh,
    Export,
    Lds,
    /// Scalar loads and messages.
    Scalar,
}

impl Counter {
    /// In the order of the variants, so `counter as usize` is an index.
    pub const ALL: [Counter; 7] = {
        use Counter::*;
        [Load, Store, Sample, Bvh, Export, Lds, Scalar]
    };

    /// The counter that holds this kind of access in a generation.
    pub fn within(self, generation: Generation) -> Counter {
        match (self, generation) {
            (Counter::Sample | Counter::Bvh, Generation::Rdna2 | Generation::Rdna3) => Counter::Load,
            (Counter::Scalar, Generation::Rdna2 | Generation::Rdna3) => Counter::Lds,
            (own, _) => own,
        }
    }

    /// Its greatest value. One more access stalls the wave until an earlier one has finished.
    pub fn max(self) -> u16 {
        match self {
            Counter::Load | Counter::Store | Counter::Sample | Counter::Lds => 63,
            Counter::Scalar => 31,
            Counter::Bvh | Counter::Export => 7,
        }
    }

    /// The instructions that wait for every access of these kinds, one to a line.
    pub fn wait_text(counters: &[Counter], generation: Generation) -> String {
        if generation == Generation::Rdna4 {
            const NAMES: [&str; 7] = ["load", "store", "sample", "bvh", "exp", "ds", "km"];
            let waits = counters.iter().map(|&own| format!("s_wait_{}cnt 0", NAMES[own as usize]));
            return waits.collect::<Vec<_>>().join("\n");
        }
        let is_wanted = |counter| counters.iter().any(|own| own.within(generation) == counter);
        let fields = wait_fields(generation).into_iter().filter(|(counter, _)| is_wanted(*counter));
        let fields: Vec<String> = fields.map(|(_, field)| format!("{}(0)", field.name)).collect();
        let joint = (!fields.is_empty()).then(|| format!("s_waitcnt {}", fields.join(" ")));
        let stores = is_wanted(Counter::Store).then(|| "s_waitcnt_vscnt null, 0".to_owned());
        joint.into_iter().chain(stores).collect::<Vec<_>>().join("\n")
    }
}

/// Which counters a wait's immediate holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Waits {
    /// Those of [`wait_fields`].
    Fields,
    One(Counter),
    /// This one in the high byte, and [`Counter::Lds`] in the low.
    WithLds(Counter),
    /// It waits for everything.
    Idle,
}

impl Instruction {
    /// Whether it adds one to this counter. A flat access is on two, since its address may be in LDS.
    pub fn is_counted_on(&self, counter: Counter) -> bool {
        let Class::Atomic = self.op.facts.class else { return self.has_counter(counter) };
        let unused = if self.returns() { Counter::Store } else { Counter::Load };
        counter != unused && self.has_counter(counter)
    }

    fn has_counter(&self, counter: Counter) -> bool {
        self.op.facts.counters.iter().any(|own| own.within(self.op.generation()) == counter)
    }

    /// All but scalar accesses finish in the order in which they joined their counter.
    pub fn finishes_in_order(&self) -> bool {
        !self.op.facts.counters.contains(&Counter::Scalar)
    }

    /// The most that a counter can be after this instruction.
    ///
    /// The register of `s_waitcnt_vmcnt s0, 2` adds to the count. It is taken to be 0 here.
    pub fn most_unfinished(&self, counter: Counter) -> u16 {
        let Class::Wait(waits) = self.op.facts.class else { return counter.max() };
        let immediate = self.sources.last().map_or(0, |source| source.operand.code() as u16);
        let stated = match waits {
            Waits::Fields => wait_fields(self.op.generation())
                .into_iter()
                .find(|(own, _)| *own == counter)
                .map(|(_, field)| field.get(immediate)),
            Waits::One(own) => (own == counter).then_some(immediate & counter.max()),
            Waits::WithLds(own) if own == counter => Some(immediate >> 8 & counter.max()),
            Waits::WithLds(_) => (counter == Counter::Lds).then_some(immediate & counter.max()),
            Waits::Idle => Some(0),
        };
        stated.unwrap_or(counter.max())
    }
}
