//! What each of a module's objects is in one dispatch.

use std::ops::Range;

use super::super::decoded::{Decoded, Object, Storage, stream};
use crate::audit::{Scope, Space, Stream};
use crate::base::memory::{POISON, number_in};
use crate::exec::{Bound, Format, Region, Sampler, Slot, Stop};
use crate::spirv::{Extent, Module};
use crate::work::{Input, ModuleRun};

pub const MOST_SHARED_BYTES: u64 = 1 << 20;

/// Enough for any vector.
const SHARED_ALIGNMENT: u64 = 128;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Area {
    Private,
    Push,
    /// Memory that several invocations can reach, and so race in.
    Audited(Space, Stream),
}

/// The bytes that a pointer may reach.
#[derive(Clone, Copy)]
pub struct View {
    pub area: Area,
    pub start: u32,
    pub bytes: u32,
}

impl View {
    /// Where in its area some bytes are, if it has them all.
    #[inline(always)]
    pub fn place(&self, offset: i64, bytes: u64) -> Option<u32> {
        let offset = u32::try_from(offset).ok()?;
        (u64::from(offset) + bytes <= self.bytes.into()).then(|| self.start + offset)
    }
}

/// A variable, or one element of an array of descriptors.
#[derive(Default)]
pub struct Resource<'a> {
    pub view: Option<View>,
    pub levels: Vec<Level>,
    pub sampler: Option<&'a Sampler>,
    pub reach: Option<Scope>,
}

pub struct Level {
    pub view: View,
    pub extent: Extent,
    pub format: &'static Format,
}

pub struct Resources<'a> {
    objects: Vec<Vec<Resource<'a>>>,
    regions: &'a [Region<'a>],
    pub shared_bytes: usize,
    pub push: Vec<u8>,
}

impl<'a> Resources<'a> {
    pub fn new(decoded: &Decoded, run: &'a ModuleRun, input: &Input<'a>) -> Result<Resources<'a>, Stop> {
        // A case may have said that it pushes less than the shader declares.
        let mut push = input.push.to_vec();
        push.resize(push.len().max(run.module.push.as_ref().map_or(0, |block| block.bytes as usize)), POISON);
        let argument = |at: usize| run.bindings.arguments[at].range.clone();
        let shared_size = |object: &Object| match object.storage {
            Storage::Shared { bytes, .. } => bytes.into(),
            Storage::SharedArgument(at) => number_in(&push[argument(at)]),
            _ => 0,
        };
        let is_aliased = |object: &Object| matches!(object.storage, Storage::Shared { aliased: true, .. });
        let mut shared_end =
            decoded.objects.iter().filter(|it| is_aliased(it)).map(shared_size).max().unwrap_or(0);
        let mut objects = Vec::new();
        for object in &decoded.objects {
            let plain = |area, range: Range<usize>| {
                vec![Resource { view: Some(view(area, range)), ..Resource::default() }]
            };
            objects.push(match object.storage {
                Storage::Rows => Vec::new(),
                Storage::Private { first_word, bytes } => {
                    plain(Area::Private, 4 * first_word..4 * first_word + bytes as usize)
                }
                Storage::Push => plain(Area::Push, 0..push.len()),
                Storage::Argument(at) => plain(Area::Push, argument(at)),
                Storage::Shared { .. } | Storage::SharedArgument(_) => {
                    let start =
                        if is_aliased(object) { 0 } else { shared_end.next_multiple_of(SHARED_ALIGNMENT) };
                    let end = start.saturating_add(shared_size(object));
                    shared_end = shared_end.max(end);
                    if shared_end > MOST_SHARED_BYTES {
                        let reason = format!("the reference has {MOST_SHARED_BYTES} bytes of shared memory");
                        return Err(Stop::Unsupported(reason));
                    }
                    plain(Area::Audited(Space::Shared, stream::SHARED), start as usize..end as usize)
                }
                Storage::Descriptor { set, binding, reach } => descriptors(run, set, binding, reach),
            });
        }
        Ok(Resources { objects, regions: input.memory, shared_bytes: shared_end as usize, push })
    }

    pub fn of_object(&self, object: usize) -> Option<&Resource<'a>> {
        self.objects[object].first()
    }

    #[inline(always)]
    pub fn of_handle(&self, handle: u32) -> Option<&Resource<'a>> {
        let (object, element) = Object::of_handle(handle)?;
        self.objects.get(object)?.get(element)
    }

    /// The view that a pointer belongs to, and its offset there, which may lie outside. An address
    /// belongs to the nearest buffer.
    #[inline(always)]
    pub fn resolve(&self, pointer: u64) -> Option<(View, i64)> {
        if Object::of_handle((pointer >> 32) as u32).is_some() {
            return Some((self.of_handle((pointer >> 32) as u32)?.view?, i64::from(pointer as u32)));
        }
        let above = self.regions.partition_point(|region| region.address <= pointer);
        let distance = |&at: &usize| {
            let Region { address, bytes } = self.regions[at];
            address.saturating_sub(pointer).max(pointer.saturating_sub(address + bytes.len() as u64))
        };
        let at = (above.saturating_sub(1)..self.regions.len().min(above + 1)).min_by_key(distance)?;
        let whole = view(Area::Audited(Space::Region(at), stream::BUFFERS), 0..self.regions[at].bytes.len());
        Some((whole, pointer.wrapping_sub(self.regions[at].address) as i64))
    }
}

fn view(area: Area, range: Range<usize>) -> View {
    View { area, start: range.start as u32, bytes: range.len() as u32 }
}

/// Nothing for a variable that the entry point does not use.
fn descriptors(run: &ModuleRun, set: u32, binding: u32, reach: Scope) -> Vec<Resource<'_>> {
    let (module, bindings): (&Module, _) = (&run.module, &run.bindings);
    let aliases = || module.descriptors.iter().filter(|it| (it.set, it.binding) == (set, binding));
    let count = aliases().map(|descriptor| descriptor.slots(bindings).count()).max().unwrap_or(0);
    let image = aliases().find_map(|descriptor| descriptor.image());
    let stream = if image.is_some() { stream::IMAGES } else { stream::BUFFERS };
    let view_of =
        |bound: &Bound| view(Area::Audited(Space::Region(bound.buffer), stream), bound.range.clone());
    let level = |bound: &Bound| {
        let texels = bound.texels.as_ref()?;
        Some(Level { view: view_of(bound), extent: image?.extent(texels)?, format: texels.format })
    };
    let resource = |index: u32| {
        let slot = Slot::new(set, binding, index);
        Resource {
            view: bindings.buffers.get(&slot).map(view_of),
            levels: bindings.levels(slot).map_while(level).collect(),
            sampler: bindings.samplers.get(&slot),
            reach: Some(reach),
        }
    };
    (0..Object::LAST_ELEMENT).take(count).map(resource).collect()
}
