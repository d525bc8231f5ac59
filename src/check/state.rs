//! The bytes of a case's buffers and registers at one moment.

use std::collections::{BTreeMap, BTreeSet};

use super::unset_mask::UnsetMask;
use crate::amd::data::FileId;
use crate::amd::launch::{Register, Registers};
use crate::base::diag::Diagnostic;
use crate::base::memory::{self, Contents, Owned, POISON};
use crate::case::{Case, Formulas};
use crate::exec::{Grid, Region};
use crate::formula::eval::Inputs;
use crate::formula::{Memory, Term};

pub struct State {
    memories: BTreeMap<Memory, Bytes>,
    /// The bytes that nothing has set, as the device's results show and as the audit has seen. A
    /// memory that is not here is all set.
    unset: [BTreeMap<Memory, UnsetMask>; 2],
    /// The byte that unset ones hold.
    poison: u8,
    /// What may differ between conforming devices, and so stays out of snapshots.
    pub open: BTreeSet<Memory>,
    grid: Option<Grid>,
    /// Of each AMD file that has run.
    pub variables: BTreeMap<FileId, Vec<u8>>,
}

const ON_DEVICE: usize = 0;
const IN_AUDIT: usize = 1;

enum Bytes {
    Own(Owned),
    /// As the executor returned them, not copied until a statement changes them.
    Returned(Contents),
}

impl Bytes {
    fn as_slice(&self) -> &[u8] {
        match self {
            Bytes::Own(bytes) => bytes,
            Bytes::Returned(contents) => (**contents).as_ref(),
        }
    }
}

impl Inputs for State {
    fn bytes(&self, memory: Memory, _after: bool) -> &[u8] {
        self.get(memory)
    }

    fn poison(&self) -> u8 {
        self.poison
    }
}

impl Default for State {
    fn default() -> State {
        State::with_poison(POISON)
    }
}

impl State {
    pub fn with_poison(poison: u8) -> State {
        State {
            memories: BTreeMap::new(),
            unset: Default::default(),
            poison,
            open: BTreeSet::new(),
            grid: None,
            variables: BTreeMap::new(),
        }
    }

    /// Each comes with its index.
    pub fn of_buffers(contents: impl IntoIterator<Item = (usize, Contents)>) -> State {
        let memories = contents.into_iter().map(|(index, own)| (Memory::Buffer(index), Bytes::Returned(own)));
        State { memories: memories.collect(), ..State::default() }
    }

    pub fn has(&self, memory: Memory) -> bool {
        self.memories.contains_key(&memory)
    }

    pub fn get(&self, memory: Memory) -> &[u8] {
        self.memories.get(&memory).map_or(&[], Bytes::as_slice)
    }

    pub fn unset(&self, memory: Memory) -> Option<&UnsetMask> {
        self.unset[ON_DEVICE].get(&memory)
    }

    pub fn unset_in_audit(&self) -> impl Iterator<Item = (Memory, &UnsetMask)> {
        self.unset[IN_AUDIT].iter().map(|(&memory, unset)| (memory, unset))
    }

    pub fn set_unset_in_audit(&mut self, memory: Memory, unset: UnsetMask) {
        self.unset[IN_AUDIT].insert(memory, unset);
    }

    /// Both views of the memory's unset bytes, for an assignment to change and put back.
    pub fn take_unset(&mut self, memory: Memory) -> [Option<UnsetMask>; 2] {
        self.unset.each_mut().map(|view| view.remove(&memory))
    }

    pub fn put_unset(&mut self, memory: Memory, masks: [Option<UnsetMask>; 2]) {
        for (view, mask) in self.unset.iter_mut().zip(masks) {
            view.remove(&memory);
            view.extend(mask.map(|mask| (memory, mask)));
        }
    }

    pub fn memories(&self) -> impl Iterator<Item = Memory> {
        self.memories.keys().copied()
    }

    pub fn put(&mut self, memory: Memory, bytes: Vec<u8>) {
        self.put_back(memory, Box::new(bytes));
    }

    pub fn put_back(&mut self, memory: Memory, bytes: Owned) {
        self.memories.insert(memory, Bytes::Own(bytes));
    }

    pub fn allocate(&mut self, memory: Memory, bytes: usize, fill: u8) -> Result<(), Diagnostic> {
        let mut contents = memory::zeroed(bytes)
            .map_err(|error| Diagnostic::new(format!("cannot allocate {bytes} bytes: {error}")))?;
        if fill == POISON {
            contents.fill(self.poison);
        }
        self.put_unset(memory, [(); 2].map(|()| (fill == POISON).then(|| UnsetMask::new(bytes, true))));
        self.put_back(memory, contents);
        Ok(())
    }

    /// The bytes, to be changed and put back. With `keep`, formulas can still read the old ones.
    pub fn take(&mut self, memory: Memory, keep: bool) -> Owned {
        self.poison_if_unset(memory);
        if keep {
            return Box::new(self.get(memory).to_vec());
        }
        match self.memories.remove(&memory) {
            Some(Bytes::Own(bytes)) => bytes,
            other => Box::new(other.as_ref().map_or(&[][..], Bytes::as_slice).to_vec()),
        }
    }

    /// Whether the terms may differ between conforming devices.
    pub fn leaves_open(&self, formulas: &Formulas, terms: &[Term]) -> bool {
        formulas.from_device
            || formulas.graph.loads(terms).any(|(memory, after)| after || self.open.contains(&memory))
    }

    /// Takes on a dispatch's buffers. Registers start afresh each time.
    pub fn continue_from(&mut self, after: State) {
        self.memories
            .extend(after.memories.into_iter().filter(|(memory, _)| matches!(memory, Memory::Buffer(_))));
        for (own, results) in self.unset.iter_mut().zip(after.unset) {
            own.retain(|memory, _| !matches!(memory, Memory::Buffer(_)));
            own.extend(results.into_iter().filter(|(memory, _)| matches!(memory, Memory::Buffer(_))));
        }
        self.open = after.open;
        self.variables.extend(after.variables);
    }

    pub fn regions(&self, case: &Case) -> Vec<Region<'_>> {
        let region = |(memory, bytes): (&Memory, _)| match *memory {
            Memory::Buffer(index) => {
                Some(Region { address: case.buffers[index].address, bytes: Bytes::as_slice(bytes) })
            }
            _ => None,
        };
        self.memories.iter().filter_map(region).collect()
    }

    pub fn reset_registers(&mut self, grid: Grid, dimensions: usize) {
        self.memories.retain(|&memory, _| Self::words_of(memory).is_empty());
        self.unset.iter_mut().for_each(|own| own.retain(|&memory, _| Self::words_of(memory).is_empty()));
        self.open.retain(|&memory| Self::words_of(memory).is_empty());
        self.grid = Some(grid);
        let mut below = 1;
        for (number, size) in (0..dimensions as u8).zip(grid.threads) {
            let in_group =
                (0..grid.lanes_per_group() as u32).flat_map(|tid| (tid / below % size).to_le_bytes());
            self.put(Memory::Vector(number), in_group.collect::<Vec<_>>().repeat(grid.group_count()));
            below *= size;
        }
        let launched = |first_tid: usize| {
            u64::MAX >> (64 - (grid.lanes_per_group() - first_tid).min(grid.wave as usize))
        };
        let in_group = (0..grid.lanes_per_group())
            .step_by(grid.wave as usize)
            .flat_map(|first| launched(first).to_le_bytes());
        self.put(Memory::Exec, in_group.collect::<Vec<_>>().repeat(grid.group_count()));
        for (memory, bytes) in [(Memory::Vcc, 8), (Memory::Scc, 4), (Memory::M0, 4)] {
            self.put(memory, vec![0; grid.waves() * bytes]);
        }
    }

    fn poison_if_unset(&mut self, memory: Memory) {
        if let (Some(grid), false) = (self.grid, self.memories.contains_key(&memory)) {
            let cells = if matches!(memory, Memory::Vector(_)) { grid.lanes() } else { grid.waves() };
            self.put(memory, vec![self.poison; cells * 4]);
            self.put_unset(memory, [(); 2].map(|()| Some(UnsetMask::new(cells * 4, true))));
        }
    }

    /// Of a dispatch's results: finds those that were unset before it and still hold the poison. It
    /// also gives `before` each register that was read back, with the poison that it started with.
    pub fn inherit_unset(&mut self, before: &mut State) {
        for (&memory, bytes) in &self.memories {
            before.poison_if_unset(memory);
            let remaining =
                before.unset(memory).and_then(|own| own.remaining(bytes.as_slice(), before.poison));
            self.unset[ON_DEVICE].extend(remaining.map(|remaining| (memory, remaining)));
        }
    }

    /// A back end starts the registers that it is not given with the usual poison, so another is spelt out.
    pub fn add_poisoned(&self, wanted: &BTreeSet<Memory>, registers: &mut Registers) {
        let Some(grid) = self.grid.filter(|_| self.poison != POISON) else { return };
        for word in wanted.iter().flat_map(|&memory| Self::words_of(memory)) {
            let cells = if matches!(word, Register::Vector(_)) { grid.lanes() } else { grid.waves() };
            registers.entry(word).or_insert_with(|| vec![u32::from_ne_bytes([self.poison; 4]); cells]);
        }
    }

    /// The machine's words that make up a register, low first; none for other memory.
    pub fn words_of(memory: Memory) -> Vec<Register> {
        match memory {
            Memory::Vector(number) => vec![Register::Vector(number)],
            Memory::Scalar(number) => vec![Register::Scalar(number)],
            Memory::M0 => vec![Register::M0],
            Memory::Scc => vec![Register::Scc],
            Memory::Exec => vec![Register::ExecLo, Register::ExecHi],
            Memory::Vcc => vec![Register::VccLo, Register::VccHi],
            Memory::Buffer(_) | Memory::File(_) | Memory::Push => Vec::new(),
        }
    }

    pub fn registers(&self) -> Registers {
        let mut registers = Registers::new();
        for (&memory, bytes) in &self.memories {
            let words = Self::words_of(memory);
            for (position, &word) in words.iter().enumerate() {
                let all = bytes.as_slice().as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes));
                registers.insert(word, all.skip(position).step_by(words.len()).collect());
            }
        }
        registers
    }

    pub fn take_register(&mut self, memory: Memory, registers: &Registers) {
        let words: Vec<&Vec<u32>> = Self::words_of(memory).iter().map(|word| &registers[word]).collect();
        if let Some(first) = words.first() {
            self.put(
                memory,
                (0..first.len())
                    .flat_map(|cell| words.iter().flat_map(move |word| word[cell].to_le_bytes()))
                    .collect(),
            );
        }
    }
}
