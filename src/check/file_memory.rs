//! The variables of an AMD shader's file, which last from one dispatch to the next.
//!
//! A back end gets them as one region. A buffer that is declared `at` a symbol is no region of its own: its
//! bytes are copied over the symbol's before a dispatch of that file, and back after it.

use std::borrow::Cow;
use std::ops::Range;

use super::state::State;
use crate::amd::Program;
use crate::case::{Case, Dispatch};
use crate::exec::Region;
use crate::formula::Memory;

pub struct FileMemory<'a> {
    program: &'a Program,
    /// The code and its constants.
    code: Cow<'a, [u8]>,
    variables: Cow<'a, [u8]>,
}

impl<'a> FileMemory<'a> {
    /// As the dispatches so far have left it.
    fn of(program: &'a Program, state: &'a State) -> FileMemory<'a> {
        let variables = state.variables.get(&program.data.id).unwrap_or(&program.data.variables);
        FileMemory { program, code: Cow::Borrowed(&program.code), variables: Cow::Borrowed(variables) }
    }

    /// What a dispatch starts with, if it is AMD's.
    pub fn before(case: &Case, dispatch: &'a Dispatch, state: &'a State) -> Option<FileMemory<'a>> {
        let mut memory = FileMemory::of(&dispatch.work.amd()?.program, state);
        for index in case.symbols_of(dispatch).filter(|&index| state.has(Memory::Buffer(index))) {
            let (is_variable, range) = memory.place_of(case, index);
            let bytes = if is_variable { &mut memory.variables } else { &mut memory.code };
            bytes.to_mut()[range].copy_from_slice(state.get(Memory::Buffer(index)));
        }
        Some(memory)
    }

    /// What a buffer holds when it is declared, if it lies over a symbol.
    pub fn symbol_bytes(case: &Case, memory: Memory, state: &State) -> Option<Vec<u8>> {
        let Memory::Buffer(index) = memory else { return None };
        Some(FileMemory::of(case.symbols.get(&index)?, state).bytes_of(case, index))
    }

    pub fn variables(&self) -> Option<Region<'_>> {
        let region = Region { address: self.program.data.variables_address, bytes: &self.variables };
        Some(region).filter(|region| !region.bytes.is_empty())
    }

    /// `None` unless the case has set a constant.
    pub fn changed_code(&self) -> Option<&[u8]> {
        matches!(self.code, Cow::Owned(_)).then_some(&*self.code)
    }

    /// Adds the variables that the dispatch has left, and the buffers over them, to its results.
    pub fn store(mut self, case: &Case, dispatch: &Dispatch, variables: Vec<u8>, after: &mut State) {
        self.variables = Cow::Owned(variables);
        for index in case.symbols_of(dispatch) {
            if after.has(Memory::Buffer(index)) {
                after.put(Memory::Buffer(index), self.bytes_of(case, index));
            }
        }
        after.variables.insert(self.program.data.id, self.variables.into_owned());
    }

    fn bytes_of(&self, case: &Case, buffer: usize) -> Vec<u8> {
        let (is_variable, range) = self.place_of(case, buffer);
        (if is_variable { &self.variables } else { &self.code })[range].to_vec()
    }

    /// Whether the buffer lies among the variables, and its bytes there or in the code.
    fn place_of(&self, case: &Case, buffer: usize) -> (bool, Range<usize>) {
        let (own, variables) = (&case.buffers[buffer], self.program.data.variables_address);
        let is_variable = own.address >= variables;
        let start = (own.address - if is_variable { variables } else { self.program.address }) as usize;
        (is_variable, start..start + own.ty.bytes() as usize)
    }
}
