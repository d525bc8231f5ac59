//! The bytes of a case's buffers and registers at one moment.

use std::collections::{BTreeMap, BTreeSet};

use crate::amd::launch::{Register, Registers};
use crate::base::diag::Diagnostic;
use crate::base::memory::{self, Contents, Owned, POISON};
use crate::case::{Case, Formulas};
use crate::exec::{Grid, Region};
use crate::formula::eval::Inputs;
use crate::formula::{Memory, Term};

#[derive(Default)]
pub struct State {
    memories: BTreeMap<Memory, Bytes>,
    /// What may differ between conforming devices, and so stays out of snapshots.
    pub open: BTreeSet<Memory>,
    grid: Option<Grid>,
}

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
}

impl State {
    pub fn of_buffers(contents: Vec<Contents>) -> State {
        let memories = contents
            .into_iter()
            .enumerate()
            .map(|(index, own)| (Memory::Buffer(index), Bytes::Returned(own)));
        State { memories: memories.collect(), ..State::default() }
    }

    pub fn get(&self, memory: Memory) -> &[u8] {
        self.memories.get(&memory).map_or(&[], Bytes::as_slice)
    }

    pub fn memories(&self) -> impl Iterator<Item = Memory> {
        self.memories.keys().copied()
    }

    fn put(&mut self, memory: Memory, bytes: Vec<u8>) {
        self.put_back(memory, Box::new(bytes));
    }

    pub fn put_back(&mut self, memory: Memory, bytes: Owned) {
        self.memories.insert(memory, Bytes::Own(bytes));
    }

    pub fn allocate(&mut self, memory: Memory, bytes: usize, fill: u8) -> Result<(), Diagnostic> {
        let mut contents = memory::zeroed(bytes)
            .map_err(|error| Diagnostic::new(format!("cannot allocate {bytes} bytes: {error}")))?;
        if fill != 0 {
            contents.fill(fill);
        }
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
        self.open = after.open;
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
            self.put(memory, vec![POISON; cells * 4]);
        }
    }

    /// Gives each register that was read back the value that it started with.
    pub fn poison_unset_registers(&mut self, after: &State) {
        after.memories().for_each(|memory| self.poison_if_unset(memory));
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
