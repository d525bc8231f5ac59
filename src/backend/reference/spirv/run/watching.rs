//! What a turn tells its observer, if it has one.

use super::super::decoded::{Path, RowOp};
use super::super::trace::{Event, Shown, Writer};
use super::Stepper;
use super::locating::Touch;
use super::resources::Area;
use crate::audit::Space;
use crate::exec::Stop;
use crate::spirv::Scalar;

impl Stepper<'_, '_, '_> {
    pub fn show(&self, operation: &RowOp, path: &Path, types: &[Scalar]) -> Result<(), Stop> {
        let Some(observer) = self.observer else { return Ok(()) };
        let (rows, group) = (&self.batch.rows, self.batch.index);
        let (first, (address, values)) =
            (group * self.interpreter.group_size, operation.inputs.split_at(path.input_count()));
        let target = |lane: usize| {
            let indices = path.indices.iter().zip(address[2..].chunks_exact(2));
            let indices = indices.map(|(index, ids)| index.value(rows.wide(ids, lane - first)));
            (path.text != Path::RESULT).then(|| path.text_with(indices))
        };
        observer(Event::Shown(Shown {
            site: operation.site,
            group,
            lanes: &rows.active.iter().map(|lane| first + lane).collect::<Vec<_>>(),
            types,
            target: &target,
            scalars: &|lane| values.chunks_exact(2).map(|ids| rows.held(ids, lane - first)).collect(),
        }))
    }

    pub fn observe_store(&self, Touch { lane, area, offset, bytes, site, .. }: Touch) {
        if let (Some(observer), Area::Audited(Space::Region(region), _)) = (self.observer, area) {
            let (group, invocation) = self.interpreter.invocation(self.batch.index, lane);
            let bytes = u64::from(offset)..u64::from(offset) + u64::from(bytes);
            observer(Event::Stored { region, bytes, writer: Writer { site, group, invocation } }).ok();
        }
    }
}
