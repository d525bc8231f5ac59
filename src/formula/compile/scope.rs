//! What the statements so far have declared.

use std::ops::{BitOr, BitOrAssign};
use std::sync::Arc;

use super::{Names, Probe, Value};
use crate::amd::isa::Generation;
use crate::amd::launch::Mode;
use crate::base::diag::Span;
use crate::exec::{Format, Grid};
use crate::formula::{Memory, Type};
use crate::syntax::ast::{Definition, Expr};

#[derive(Clone)]
pub struct Scope {
    pub names: Names,
    pub buffers: Vec<BufferDeclaration>,
    pub sizes: Sizes,
    pub mode: Mode,
    /// `None` in a test with no AMD shader.
    pub generation: Option<Generation>,
    /// `driver` gives this very string, so that a comparison can tell it from an equal one.
    pub driver: Arc<str>,
    pub declared_drivers: Arc<[String]>,
    pub seed_from_device: bool,
    pub max_buffer_bytes: u64,
    pub probe: Option<Arc<Probe>>,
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
    /// Of an `image`.
    pub format: Option<&'static Format>,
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
