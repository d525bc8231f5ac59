//! The one block of a shader that reads and writes the program's memory. `cpu::memory` keeps the
//! same rules.
//!
//! Memory is 8-byte cells, so an access has one piece or two. In each turn some lanes do a piece, and
//! the block repeats until all are done. A write holds its cell's lock while it reads, changes and
//! writes the cell. That makes partial stores and every atomic, 64-bit and float too, indivisible.
//! No lock is held from one turn to the next, so a wave may run out of fuel here and resume.

use super::services::{RETURN, Service};
use crate::amd::address::{LDS_APERTURE, READ_GRANULE, SCRATCH_APERTURE};
use crate::amd::program::CODE_STARTS;
use crate::ir::{AccessKind, Bit, Builder, Combine, DeviceOp, Op, Parameter, Position, Value, Wide};

pub const CELL_BYTES: usize = 8;

/// A region's place is its bank, and below that its first cell.
pub const BANK_SHIFT: u32 = 29;

/// Set in the payload of a fault of this block. The rest is the position that it would return to.
pub const ACCESS_FAULT: u32 = 1 << 29;

/// The arguments.
pub const REQUEST: usize = 0;
pub const ADDRESS: [usize; 2] = [1, 2];
const DATA: usize = 3;

/// The bits of a request. Its lowest four are the size in bytes.
const DONE: u32 = 4;
const IS_FIRST_TURN: u32 = 8;
/// Lanes write one at a time, because one of them may straddle two cells.
const IS_SERIAL: u32 = 9;
pub const HAS_FAULTED: u32 = 10;
const KIND: u32 = 16;

/// The first argument of a call. `kind` indexes `Unit::kinds`.
pub fn request(b: &Builder, enabled: Value, bytes: u32, kind: usize) -> Value {
    let request = bytes | 1 << IS_FIRST_TURN | 1 << IS_SERIAL | (kind as u32) << KIND;
    b.select(b.ne(enabled, 0), request, request | bytes << DONE)
}

pub struct Unit<'a> {
    pub b: &'a Builder,
    /// Every kind of access in the shader.
    pub kinds: Vec<AccessKind>,
    pub lanes: u32,
    pub banks: u32,
    pub position: u32,
}

/// The part of a lane's access that lies in its next cell.
struct Piece {
    bytes: Value,
    /// How many of them exist. LDS may end within a piece.
    present: Value,
    /// Where it starts in the cell, in bits.
    shift: Value,
    bank: Value,
    cell: Value,
    is_allowed: Bit,
}

impl Unit<'_> {
    /// Gives the results so far, and the next position.
    pub fn turn(&self) -> (Vec<Value>, Value) {
        let b = self.b;
        let request = self.argument(REQUEST);
        let address = Wide::new(self.argument(ADDRESS[0]), self.argument(ADDRESS[1]));
        let (bytes, done) = (b.field(request, 0, 4), b.field(request, DONE, 4));
        let piece = self.locate(request, address, bytes, done);
        let is_pending = b.ult(done, bytes);
        let faults = b.both(is_pending, b.negate(piece.is_allowed));
        let (found, is_served) = self.serve(request, &piece, b.both(is_pending, piece.is_allowed), done);

        let earlier = Wide::new(self.result(0), self.result(1));
        let earlier = b.select64(b.bit(request, IS_FIRST_TURN), 0, earlier);
        let result = b.or64(earlier, b.select64(is_served, b.shl64(found, b.shl(done, 3)), 0));

        let done = b.select(faults, bytes, b.add(done, b.select(is_served, piece.bytes, 0)));
        let (is_pending, has_faulted) = (b.ult(done, bytes), b.either(faults, b.bit(request, HAS_FAULTED)));
        let straddles = b.both(is_pending, b.ugt(b.add(b.and(address.lo, 7), bytes), 8));
        let of_any_lane = b.or_of_lanes(b.or(is_pending, b.or(b.shl(straddles, 1), b.shl(has_faulted, 2))));
        let flags = b.or(b.shl(b.bit(of_any_lane, 1), IS_SERIAL), b.shl(has_faulted, HAS_FAULTED));
        let request = b.or(b.and(request, u32::MAX << KIND | 15), b.or(b.shl(done, DONE), flags));
        b.set(Service::Memory.argument(REQUEST), request);

        let fault = b.select(b.bit(of_any_lane, 2), Position::Faulted(ACCESS_FAULT), 0);
        (
            result.words().to_vec(),
            b.select(b.bit(of_any_lane, 0), self.position, b.or(b.get(RETURN, true), fault)),
        )
    }

    fn locate(&self, request: Value, start: Wide, bytes: Value, done: Value) -> Piece {
        let b = self.b;
        let [is_lds, is_scratch] =
            [LDS_APERTURE, SCRATCH_APERTURE].map(|base| b.eq(start.hi, Wide::from(base).hi));
        let is_local = b.either(is_lds, is_scratch);
        let address = b.add64(start, done);
        let address = Wide::new(address.lo, b.select(is_local, start.hi, address.hi));
        let [region_lo, region_hi, length, place] =
            b.results(self.device(DeviceOp::FindRegion, &address.words()));
        let region = Wide::new(region_lo, region_hi);
        let offset = b.sub64(address, region);

        let writes = self.writes(request);
        let granule = READ_GRANULE as u32 - 1;
        let limit = b.select(b.either(writes, is_local), length, b.and(b.add(length, granule), !granule));
        let room = b.select(b.ult64(offset, limit), b.sub(limit, offset.lo), 0);
        let in_cell = b.and(address.lo, 7);
        let piece = b.umin(b.sub(bytes, done), b.sub(8, in_cell));
        let is_atomic = self.is(request, |kind| matches!(kind, AccessKind::Atomic(_)));
        let is_code =
            b.ult64(b.sub64(region, *CODE_STARTS.start()), CODE_STARTS.end() - CODE_STARTS.start() + 1);
        let is_allowed = b.all([
            b.either(b.ule(piece, room), b.both(is_lds, b.ne(length, 0))),
            b.negate(b.both(writes, is_code)),
            b.negate(b.both(is_atomic, b.ne(b.and(start.lo, b.sub(bytes, 1)), 0))),
        ]);

        // Each group's LDS follows the one before, and so does each lane's scratch memory.
        let wave = self.device(DeviceOp::WaveIndex, &[]);
        let group = b.udiv(wave, self.parameter(Parameter::WavesPerGroup));
        let owner =
            b.select(is_lds, group, b.select(is_scratch, b.add(b.mul(wave, self.lanes), b.lane()), 0));
        let first_cell = b.add(b.field(place, 0, BANK_SHIFT), b.mul(owner, b.shr(b.add(length, 7), 3)));
        Piece {
            bytes: piece,
            present: b.umin(piece, room),
            shift: b.shl(in_cell, 3),
            bank: if self.banks == 1 { Value::ZERO } else { b.shr(place, BANK_SHIFT) },
            cell: b.add(first_cell, b.shr(offset.lo, 3)),
            is_allowed,
        }
    }

    /// Gives the piece's old bytes, and whether this was the lane's turn.
    fn serve(&self, request: Value, piece: &Piece, is_waiting: Bit, done: Value) -> (Wide, Bit) {
        let b = self.b;
        let writes = self.writes(request);
        let has_turn = b.both(is_waiting, self.is_first_in_line(request, piece, b.both(is_waiting, writes)));
        let touches = b.both(has_turn, b.ne(piece.present, 0));
        let wants_lock = b.both(touches, self.is(request, |kind| *kind != AccessKind::Load));
        let lock = b.and(piece.cell, b.sub(self.parameter(Parameter::Locks), 1));
        let holds_lock = self.when_possible(wants_lock, DeviceOp::Lock, &[lock]);

        let in_bank = |bank: u32| b.both(touches, b.eq(piece.bank, bank));
        let cell = (0..self.banks).fold(Wide::from(0), |others, bank| {
            let [lo, hi] =
                b.results(self.device(DeviceOp::Read { bank }, &[b.select(in_bank(bank), piece.cell, 0)]));
            b.select64(in_bank(bank), Wide::new(lo, hi), others)
        });
        let mask = b.shr64(u64::MAX, b.neg(b.shl(piece.present, 3)));
        let found = b.and64(b.shr64(cell, piece.shift), mask);
        let change = b.and64(b.xor64(found, self.new_bytes(request, found, done)), mask);
        let cell = b.xor64(cell, b.shl64(change, piece.shift));
        for bank in 0..self.banks {
            let enabled = b.all([holds_lock, writes, in_bank(bank)]);
            self.when_possible(enabled, DeviceOp::Write { bank }, &[piece.cell, cell.lo, cell.hi]);
        }
        self.when_possible(holds_lock, DeviceOp::Unlock, &[lock]);
        (found, b.both(has_turn, b.either(holds_lock, b.negate(wants_lock))))
    }

    /// Of the lanes that want to write one cell, the lowest goes first.
    fn is_first_in_line(&self, request: Value, piece: &Piece, contends: Bit) -> Bit {
        let b = self.b;
        let hash = [10, 5].into_iter().fold(piece.cell, |hash, shift| b.xor(hash, b.shr(hash, shift)));
        let line = b.select(b.bit(request, IS_SERIAL), 0, b.and(hash, self.lanes - 1));
        let rank = b.sub(self.lanes, b.lane());
        let best = b.exchange(Combine::Max, line, b.select(contends, rank, 0), line);
        b.either(b.negate(contends), b.eq(best, rank))
    }

    fn new_bytes(&self, request: Value, found: Wide, done: Value) -> Wide {
        let b = self.b;
        let data_words = |kind: &AccessKind| {
            if let AccessKind::Atomic(routine) = kind { routine.input_count - 2 } else { 2 }
        };
        let data = (0..self.kinds.iter().map(data_words).max().unwrap_or(0))
            .map(|index| self.argument(DATA + index));
        let inputs: Vec<Value> = found.words().into_iter().chain(data).collect();
        let for_kind = |kind: &AccessKind| match kind {
            AccessKind::Load | AccessKind::CoherentLoad => None,
            AccessKind::Store => Some(b.shr64(Wide::new(inputs[2], inputs[3]), b.shl(done, 3))),
            AccessKind::Atomic(routine) => {
                let new = b.expand(routine, &inputs);
                Some(Wide::new(new[0], new[1]))
            }
        };
        let choices = self
            .kinds
            .iter()
            .filter_map(|kind| Some((self.is(request, |other| other == kind), for_kind(kind)?)));
        let choose = |(_, others), (is_kind, new)| (is_kind, b.select64(is_kind, new, others));
        choices.reduce(choose).map_or(found, |(_, new)| new)
    }

    fn writes(&self, request: Value) -> Bit {
        self.is(request, AccessKind::writes)
    }

    /// A constant where the shader's kinds all agree, so that what it does not need folds away.
    fn is(&self, request: Value, test: impl Fn(&AccessKind) -> bool) -> Bit {
        if self.kinds.iter().all(&test) {
            return Bit::TRUE;
        }
        let matching = (0..).zip(&self.kinds).filter(|(_, kind)| test(kind));
        self.b.any(matching.map(|(index, _)| self.b.eq(self.b.shr(request, KIND), index)))
    }

    fn when_possible(&self, enabled: Bit, op: DeviceOp, arguments: &[Value]) -> Bit {
        if enabled == Bit::FALSE {
            return Bit::FALSE;
        }
        self.b.ne(self.device(op, &[&[enabled.into()], arguments].concat()), 0)
    }

    fn device(&self, op: DeviceOp, arguments: &[Value]) -> Value {
        self.b.push(Op::Device(op), arguments)
    }

    fn parameter(&self, parameter: Parameter) -> Value {
        self.device(DeviceOp::Parameter(parameter), &[])
    }

    fn argument(&self, index: usize) -> Value {
        self.b.get(Service::Memory.argument(index), false)
    }

    fn result(&self, index: usize) -> Value {
        self.b.get(Service::Memory.result(index), false)
    }
}
