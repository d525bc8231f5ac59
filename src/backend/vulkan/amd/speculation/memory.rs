//! Loads and stores that go straight to a word of a bank, with the launch's layout as constants.
//! What the memory unit would split, order, drop or fault on is doubted.

use std::collections::BTreeSet;

use crate::amd::lower::Lowered;
use crate::ir::{Access, AccessKind, Bit, Builder, DeviceOp, Op, Value, Wide};

/// A range of addresses, and where it lies.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Window {
    pub address: u64,
    /// In bytes.
    pub readable: u32,
    pub writable: u32,
    pub bank: u32,
    pub first_byte: u32,
    pub owner: Owner,
}

/// Who has a copy of a window. The copies lie `stride` bytes apart.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Owner {
    Launch,
    Group { waves: u32, stride: u32 },
    Lane { stride: u32 },
}

pub struct Direct<'a> {
    /// By rising address.
    windows: &'a [Window],
    lanes: u32,
    stores_too: bool,
}

/// Where an access is, in the lanes for which it is in this bank.
struct Target {
    bank: u32,
    is_here: Bit,
    byte: Value,
}

impl<'a> Direct<'a> {
    /// The memory unit rewrites whole cells under a lock, and would undo a direct store beside its own.
    /// So stores are direct only in a program that never needs the lock.
    pub fn new(windows: &'a [Window], program: &Lowered, lanes: u32) -> Direct<'a> {
        let mut nodes = program.blocks.iter().flat_map(|block| &block.nodes);
        let locks = nodes.any(|node| match &node.op {
            Op::Memory(access) => access.kind != AccessKind::Load && !stores_words(access),
            _ => false,
        });
        Direct { windows, lanes, stores_too: !locks }
    }

    /// What a `Memory` node gives, and whether it went wrong; or nothing if it is for the memory unit.
    pub fn access(&self, b: &Builder, access: &Access, arguments: &[Value]) -> Option<(Wide, Bit)> {
        let (enabled, address) = (b.ne(arguments[0], 0), Wide::new(arguments[1], arguments[2]));
        let is_load = access.kind == AccessKind::Load && matches!(access.bytes, 1 | 2 | 4 | 8);
        if !(is_load || self.stores_too && stores_words(access)) {
            return None;
        }
        let targets = self.locate(b, access, address);
        let is_aligned = b.eq(b.and(address.lo, access.bytes.min(4) - 1), 0);
        let is_plain = b.both(is_aligned, b.any(targets.iter().map(|target| target.is_here)));
        let doubt = b.both(enabled, b.negate(is_plain));
        if is_load {
            return Some((b.select64(enabled, load(b, &targets, access.bytes), 0), doubt));
        }

        // The first barrier lets earlier loads finish, and the second lets later ones see the store. Of
        // lanes that share a word the highest should win, but any may. So each looks whether it has.
        let (enabled, data) = (b.both(enabled, is_plain), &arguments[3..3 + access.bytes as usize / 4]);
        b.push(Op::Device(DeviceOp::Barrier), &[]);
        for Target { bank, is_here, byte } in &targets {
            for (index, &word) in (0..).zip(data) {
                let arguments = [b.both(enabled, *is_here).into(), b.add(b.shr(*byte, 2), index), word];
                b.push(Op::Device(DeviceOp::WriteWord { bank: *bank }), &arguments);
            }
        }
        b.push(Op::Device(DeviceOp::Barrier), &[]);
        let stored = load(b, &targets, access.bytes).words();
        let has_lost = b.any(data.iter().zip(stored).map(|(&word, stored)| b.ne(word, stored)));
        Some((0.into(), b.either(doubt, b.both(enabled, has_lost))))
    }

    fn locate(&self, b: &Builder, access: &Access, address: Wide) -> Vec<Target> {
        // Few programs reach LDS by a flat address, and a test for it would slow every access.
        let is_tested = |window: &&Window| {
            window.readable > 0
                && (address.hi.constant().is_some() || !matches!(window.owner, Owner::Group { .. }))
        };
        let in_bank = |bank: u32| {
            // Of the last window that starts at or below the address: the first low word that is too high,
            // and what to add to a low word. The part of a window with another high word is left out.
            let (mut end, mut shift) = (Value::ZERO, Value::ZERO);
            for window in self.windows.iter().filter(|window| window.bank == bank).filter(is_tested) {
                let (start, first) = (Wide::from(window.address), window.address as u32);
                let length = if access.kind.writes() { window.writable } else { window.readable };
                let is_reached = b.both(b.eq(address.hi, start.hi), b.uge(address.lo, first));
                end =
                    b.select(is_reached, first.saturating_add(length).saturating_sub(access.bytes - 1), end);
                shift = b.select(is_reached, b.sub(self.first_byte(b, window), first), shift);
            }
            let is_here = b.ult(address.lo, end);
            Target { bank, is_here, byte: b.select(is_here, b.add(address.lo, shift), 0) }
        };
        let banks = BTreeSet::from_iter(self.windows.iter().map(|window| window.bank));
        banks.into_iter().map(in_bank).filter(|target| target.is_here != Bit::FALSE).collect()
    }

    fn first_byte(&self, b: &Builder, window: &Window) -> Value {
        let wave = || b.push(Op::Device(DeviceOp::WaveIndex), &[]);
        let before = match window.owner {
            Owner::Launch => Value::ZERO,
            Owner::Group { waves, stride } => b.mul(b.udiv(wave(), waves), stride),
            Owner::Lane { stride } => b.mul(b.add(b.mul(wave(), self.lanes), b.lane()), stride),
        };
        b.add(before, window.first_byte)
    }
}

fn stores_words(access: &Access) -> bool {
    access.kind == AccessKind::Store && access.bytes.is_multiple_of(4)
}

/// A lane that is in no window reads the start of a bank.
fn load(b: &Builder, targets: &[Target], bytes: u32) -> Wide {
    let from = |&Target { bank, is_here, byte }: &Target| {
        let word =
            |index: u32| b.push(Op::Device(DeviceOp::ReadWord { bank }), &[b.add(b.shr(byte, 2), index)]);
        let found = match bytes {
            8 => Wide::new(word(0), word(1)),
            4 => word(0).into(),
            _ => b.field(b.shr(word(0), b.shl(b.and(byte, 3), 3)), 0, 8 * bytes).into(),
        };
        (is_here, found)
    };
    let choose = |(_, others), (is_here, found)| (is_here, b.select64(is_here, found, others));
    targets.iter().map(from).reduce(choose).map_or(0.into(), |(_, found)| found)
}
