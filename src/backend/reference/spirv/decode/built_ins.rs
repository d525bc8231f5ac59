//! The built-in inputs, computed from the fixed rows. Subgroups are runs of the local index.

use rspirv::spirv::{BuiltIn, Decoration, Op};

use super::super::decoded::{RowId, fixed};
use super::super::lanewise::Spread;
use super::types::{DataType, U32};
use super::{Component, Decoder, Decoding};

impl Decoder<'_> {
    pub fn built_in(&mut self, id: u32, ty: &DataType) -> Decoding<Vec<Component>> {
        use BuiltIn::*;
        let built_in = self.declarations.decoration(id, Decoration::BuiltIn).and_then(BuiltIn::from_u32);
        let built_in = built_in.ok_or("inputs that are not built in")?;
        let (threads, size) = (self.setting.threads, self.setting.subgroup_size);
        let invocations: u32 = threads.iter().product();
        let (scalar, index) = (ty.scalar(), Component::word(fixed::LOCAL_INDEX));
        let rows = |first: RowId| [0, 1, 2].map(|axis| Component::word(first + axis).cast(scalar));
        let mut constants =
            |values: &[u32]| values.iter().map(|&it| self.constant(scalar, it.into())).collect();
        let components: Vec<Component> = match built_in {
            LocalInvocationIndex => vec![index],
            LocalInvocationId => rows(fixed::LOCAL_ID).to_vec(),
            WorkgroupId => rows(fixed::GROUP_ID).to_vec(),
            NumWorkgroups => rows(fixed::GROUP_COUNT).to_vec(),
            WorkgroupSize | EnqueuedWorkgroupSize => constants(&threads),
            GlobalOffset => constants(&[0; 3]),
            DeviceIndex => constants(&[0]),
            SubgroupMaxSize => constants(&[size]),
            SubgroupSize if !self.is_kernel => vec![self.constant(scalar, size.into())],
            NumSubgroups | NumEnqueuedSubgroups => {
                vec![self.constant(scalar, invocations.div_ceil(size).into())]
            }
            // In a kernel, the last subgroup may be smaller.
            SubgroupSize => vec![self.rare(U32, Spread::All, &[index], move |[index, ..]| {
                size.min(invocations.saturating_sub(index as u32 / size * size)).into()
            })],
            SubgroupId => vec![self.with_constant(Op::UDiv, index, size.into())],
            SubgroupLocalInvocationId => vec![self.lane()],
            GlobalInvocationId => self.global(fixed::GROUP_ID, Some(fixed::LOCAL_ID)).to_vec(),
            GlobalSize => self.global(fixed::GROUP_COUNT, None).to_vec(),
            GlobalLinearId => {
                let ids = self.global(fixed::GROUP_ID, Some(fixed::LOCAL_ID));
                let axes = ids.into_iter().zip(self.global(fixed::GROUP_COUNT, None)).rev();
                let linear = axes.fold(self.constant(U32, 0), |sum, (id, size)| {
                    let outer = self.integer(Op::IMul, sum, size);
                    self.integer(Op::IAdd, outer, id)
                });
                vec![linear]
            }
            WorkDim => {
                let [_, y, z] = self.global(fixed::GROUP_COUNT, None);
                vec![self.rare(U32, Spread::All, &[y, z], |[y, z, _]| if z > 1 { 3 } else { y.min(2) })]
            }
            SubgroupEqMask => self.lane_mask(|lane| 1 << lane),
            SubgroupLtMask => self.lane_mask(|lane| (1 << lane) - 1),
            SubgroupLeMask => self.lane_mask(|lane| u128::MAX >> (127 - lane)),
            SubgroupGtMask => self.lane_mask(|lane| u128::MAX << lane << 1),
            SubgroupGeMask => self.lane_mask(|lane| u128::MAX << lane),
            _ => return Err(format!("the built-in {built_in:?}")),
        };
        Ok(components.into_iter().map(|component| component.cast(scalar)).collect())
    }

    /// For each axis, the row of `groups` times the group's size, plus the row of `added`.
    fn global(&mut self, groups: RowId, added: Option<RowId>) -> [Component; 3] {
        [0, 1, 2].map(|axis| {
            let size = self.setting.threads[axis as usize];
            let start = self.with_constant(Op::IMul, Component::word(groups + axis), size.into());
            added.map_or(start, |added| self.integer(Op::IAdd, start, Component::word(added + axis)))
        })
    }

    /// In the subgroup.
    pub fn lane(&mut self) -> Component {
        self.with_constant(Op::UMod, Component::word(fixed::LOCAL_INDEX), self.setting.subgroup_size.into())
    }

    /// Four words, with no bits for lanes past the subgroup's size.
    pub fn lane_mask(&mut self, mask: fn(u64) -> u128) -> Vec<Component> {
        let (lane, size) = (self.lane(), self.setting.subgroup_size);
        let all = u128::MAX >> (128 - size);
        let word = |shift: u32| match shift < size {
            true => self.rare(U32, Spread::All, &[lane], move |[lane, ..]| {
                ((mask(lane % 128) & all) >> shift) as u64
            }),
            false => self.constant(U32, 0),
        };
        [0, 32, 64, 96].map(word).to_vec()
    }
}
