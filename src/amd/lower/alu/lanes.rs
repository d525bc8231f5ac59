//! Reading a source from another lane, as DPP and `v_permlane16` do.

use crate::amd::isa::{Dpp, Form};
use crate::amd::lower::Wave;
use crate::amd::lower::variables::EXEC;
use crate::ir::{Bit, Builder, Value};

/// Where each lane gets its first source.
#[derive(Clone, Copy)]
pub struct Fetch {
    lane: Value,
    /// Where this is clear, the source is zero.
    found: Bit,
    /// Where this is clear, the lane writes nothing even if it is active.
    pub writes: Bit,
}

impl Fetch {
    pub(super) fn of(w: &Wave, form: Form) -> Option<Fetch> {
        match form {
            Form::Dpp16(dpp) => Some(Fetch::dpp16(w, dpp)),
            Form::Dpp8 { lanes, fetch_inactive, .. } => {
                let chosen = w.shr(lanes, w.mul(w.and(w.lane(), 7), 3));
                Some(Fetch::new(w, w.blend(7, chosen, w.lane()), Bit::TRUE, fetch_inactive, true))
            }
            Form::Native | Form::Vop3 | Form::Sdwa => None,
        }
    }

    /// From `lane`, where it `exists`. An inactive lane counts as missing unless `fetch_inactive`,
    /// and a missing one turns the write off unless `bound_ctrl`.
    pub fn new(w: &Wave, lane: Value, exists: Bit, fetch_inactive: bool, bound_ctrl: bool) -> Fetch {
        let is_active = w.bit(w.shr64(w.mask(EXEC), lane).lo, 0);
        let found = w.both(exists, w.either(fetch_inactive.into(), is_active));
        Fetch { lane, found, writes: w.either(bound_ctrl.into(), found) }
    }

    fn dpp16(w: &Wave, dpp: Dpp) -> Fetch {
        let position = position_in_row(w, dpp.control.into());
        let lane = w.blend(15, position, w.lane());
        let fetch = Fetch::new(w, lane, w.ult(position, 16), dpp.fetch_inactive, dpp.bound_ctrl);
        let enables = |mask: u8, offset| match mask {
            0xf => Bit::TRUE,
            _ => w.bit(u32::from(mask), w.field(w.lane(), offset, 2)),
        };
        Fetch { writes: w.all([fetch.writes, enables(dpp.row_mask, 4), enables(dpp.bank_mask, 2)]), ..fetch }
    }

    pub fn read(self, b: &Builder, value: Value) -> Value {
        b.select(self.found, b.shuffle(value, self.lane), 0)
    }
}

/// The source's place in this lane's row of 16. A shift takes it out of that range at the row's end.
fn position_in_row(b: &Builder, control: u32) -> Value {
    let (own, count) = (b.and(b.lane(), 15), control & 15);
    match control {
        0..=0xff => b.blend(3, b.shr(control, b.shl(b.and(own, 3), 1)), own),
        0x100..=0x10f => b.add(own, count),
        0x110..=0x11f => b.sub(own, count),
        0x120..=0x12f => b.and(b.sub(own, count), 15),
        0x140 => b.xor(own, 15),
        0x141 => b.xor(own, 7),
        0x150..=0x15f => count.into(),
        _ => b.xor(own, count),
    }
}
