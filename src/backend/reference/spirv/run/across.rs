//! Operations across the lanes of a subgroup or a group.

use std::ops::Range;

use super::super::decoded::{Fold, RowOp, Scan, Team};
use super::super::hazards::UnsetSource;
use super::memory::ZERO;
use super::{Interpreter, Stepper};
use crate::audit::Held;
use crate::base::memory::POISON;

impl Interpreter<'_> {
    /// The lanes of each team.
    fn teams(&self, team: Team) -> impl Iterator<Item = Range<usize>> {
        let (wholes, size) = match team {
            Team::Cluster(size) => (&self.subgroups[..], size as usize),
            Team::Group => (&self.subgroups[..1], self.group_size),
        };
        wholes.iter().flat_map(move |whole| {
            let end = if team == Team::Group { size } else { whole.end };
            (whole.start..end).step_by(size).map(move |start| start..end.min(start + size))
        })
    }
}

impl Stepper<'_, '_, '_> {
    /// What comes from a lane that is not active is undefined, and so counts as unset.
    pub fn shuffle(&mut self, RowOp { inputs, outputs, site, .. }: &RowOp, team: Team) {
        let (active, rows) = (self.batch.rows.active, &mut self.batch.rows);
        let undefined = |origin| Held { value: u64::from_ne_bytes([POISON; 8]), unset: u64::MAX, origin };
        let inputs_of_value = &inputs[..outputs.len()];
        outputs.iter().for_each(|&id| _ = rows.cleared(id));
        for team in self.interpreter.teams(team) {
            for lane in team.clone().filter(|&lane| active.contains(lane)) {
                let index = rows.held(&inputs[2..], lane);
                let held = match team.clone().nth(index.value as usize).filter(|&from| active.contains(from))
                {
                    _ if index.unset != 0 => undefined(index.origin),
                    Some(from) => rows.held(inputs_of_value, from),
                    None => undefined(UnsetSource::InactiveLane(*site).origin()),
                };
                rows.set_held(outputs, lane, held);
            }
        }
    }

    pub fn fold(
        &mut self,
        RowOp { inputs, outputs, .. }: &RowOp,
        &Fold { combine, bits, team, scan }: &Fold,
    ) {
        let (active, rows) = (self.batch.rows.active, &mut self.batch.rows);
        let identity = Held { value: combine.identity(bits), ..ZERO };
        outputs.iter().for_each(|&id| _ = rows.cleared(id));
        for team in self.interpreter.teams(team) {
            let (lanes, mut total) = (team.filter(|&lane| active.contains(lane)), None);
            for lane in lanes.clone() {
                let own = rows.held(&inputs[..outputs.len()], lane);
                let with_own = total.map_or(own, |total: Held| Held {
                    value: combine.apply(total.value, own.value, bits),
                    unset: combine.unset((total.value, total.unset), (own.value, own.unset), bits),
                    origin: if own.unset != 0 { own.origin } else { total.origin },
                });
                match scan {
                    Scan::Inclusive => rows.set_held(outputs, lane, with_own),
                    Scan::Exclusive => rows.set_held(outputs, lane, total.unwrap_or(identity)),
                    Scan::Reduce => {}
                }
                total = Some(with_own);
            }
            if let Some(total) = total.filter(|_| scan == Scan::Reduce) {
                lanes.for_each(|lane| rows.set_held(outputs, lane, total));
            }
        }
    }
}
