//! What the statements so far have declared.

use std::collections::{HashMap, HashSet};
use std::ops::{BitOr, BitOrAssign};
use std::sync::Arc;

use super::{Compiled, Probe, Value};
use crate::amd::launch::Mode;
use crate::base::diag::{Diagnostic, Span};
use crate::exec::Grid;
use crate::formula::{Memory, Type};
use crate::syntax::ast::{Definition, Expr};

#[derive(Clone)]
pub struct Scope {
    pub names: HashMap<String, Binding>,
    pub buffers: Vec<BufferDeclaration>,
    pub sizes: Sizes,
    pub mode: Mode,
    pub driver: String,
    pub seed_from_device: bool,
    pub max_buffer_bytes: u64,
    pub probe: Option<Arc<Probe>>,
}

impl Scope {
    /// Refuses a `let` that leads back to itself, whether or not anything uses it.
    pub fn check_not_recursive(&self, definition: &Definition) -> Compiled<()> {
        /// Further than this, using the `let` finds the cycle.
        const MOST_VISITED: usize = 64;
        let name = &definition.name.text;
        let (mut pending, mut visited) = (vec![definition], HashSet::new());
        while let Some(next) = pending.pop().filter(|_| visited.len() < MOST_VISITED) {
            for (used, is_called) in next.free_names() {
                let Some(Binding::Formula(other)) = self.names.get(&used.text) else { continue };
                // `let count = count(...)` calls the built-in function.
                if is_called && other.parameters.is_empty() {
                    continue;
                }
                if used.text == *name {
                    return Err(recursion(name, &used.span));
                }
                if visited.insert(used.text) {
                    pending.push(other);
                }
            }
        }
        Ok(())
    }
}

pub(super) fn recursion(name: &str, span: &Span) -> Diagnostic {
    span.error(format!("`{name}` is defined in terms of itself, and formulas have no recursion"))
}

impl Memory {
    /// As a case writes it.
    pub fn name(self, buffers: &[BufferDeclaration]) -> String {
        match self {
            Memory::Buffer(index) => buffers[index].name.clone(),
            Memory::Vector(number) => format!("v{number}"),
            Memory::Scalar(number) => format!("s{number}"),
            Memory::File(_) => "file".into(),
            Memory::Push => "push".into(),
            Memory::M0 => "m0".into(),
            Memory::Scc => "scc".into(),
            Memory::Exec => "exec".into(),
            Memory::Vcc => "vcc".into(),
        }
    }
}

#[derive(Clone, Debug)]
pub enum Binding {
    Formula(Arc<Definition>),
    Constant {
        value: Value,
        from_device: bool,
    },
    /// A value of a `for` that is evaluated where it is used: the item at `path` in the formula's value.
    Item {
        formula: Arc<Expr>,
        path: Vec<usize>,
        from_device: bool,
    },
    Buffer(usize),
}

#[derive(Clone, Debug)]
pub struct BufferDeclaration {
    pub name: String,
    pub ty: Type,
    pub address: u64,
    pub span: Span,
    /// Its type depends on the device.
    pub from_device: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Sizes {
    pub grid: Grid,
    /// Those that follow from the device's subgroup size.
    pub from_device: SizeSet,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SizeSet(u8);

impl SizeSet {
    pub const NONE: SizeSet = SizeSet(0);
    pub const WAVE: SizeSet = SizeSet(1);
    pub const THREADS: SizeSet = SizeSet(2);
    pub const GROUPS: SizeSet = SizeSet(4);

    pub fn overlaps(self, other: SizeSet) -> bool {
        self.0 & other.0 != 0
    }

    pub fn when(self, condition: bool) -> SizeSet {
        if condition { self } else { SizeSet::NONE }
    }
}

impl BitOr for SizeSet {
    type Output = SizeSet;

    fn bitor(self, other: SizeSet) -> SizeSet {
        SizeSet(self.0 | other.0)
    }
}

impl BitOrAssign for SizeSet {
    fn bitor_assign(&mut self, other: SizeSet) {
        self.0 |= other.0;
    }
}
