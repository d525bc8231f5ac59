//! Loads and stores, and what a trace shows of them.

use std::ops::Range;
use std::rc::Rc;

use rspirv::spirv::{MemoryAccess, Op, StorageClass};

use super::super::decoded::{Action, MemoryWord, Path, Reach, RowId, Storage, fixed};
use super::pointers::Pointer;
use super::types::{DataType, Form, U32, integer, width};
use super::{Component, Decoder, Decoding, Statement};
use crate::audit::Scope;
use crate::spirv::Scalar;

impl Decoder<'_> {
    /// `access` is the instruction's memory operands.
    pub fn load(&mut self, pointer: &Pointer, access: &[u32]) -> Decoding<Vec<Component>> {
        let leaves = pointer.target.leaves()?;
        if let Some(variable) = pointer.variable {
            self.objects[self.object_of[&variable] as usize].first_read.get_or_insert(self.draft.site);
        }
        if matches!(pointer.target.form, Form::Image { .. } | Form::Sampler) && self.is_descriptor(pointer) {
            return Ok(vec![Component::word(pointer.base.rows[1]); leaves.len()]);
        }
        if let Some(variable) = self.variable_in_rows(pointer) {
            let read =
                |(offset, ty)| self.read_variable(variable, (pointer.offset as u64 + offset) as u32, ty);
            return Ok(leaves.into_iter().map(read).collect());
        }
        let (path, inputs) = self.path(pointer, access)?;
        let outputs = path.words.len();
        let mut rows = self.draft.emit(Action::Load(path), inputs, outputs).into_iter();
        let unpack = |Parcel { ty, whole, .. }| {
            self.reinterpret(&[Component::of_rows(whole, || rows.next().unwrap_or(fixed::ZERO))], ty)
        };
        Ok(parcels(&leaves).flat_map(unpack).collect())
    }

    fn is_descriptor(&self, pointer: &Pointer) -> bool {
        let object = pointer.variable.map(|variable| &self.objects[self.object_of[&variable] as usize]);
        object.is_some_and(|object| matches!(object.storage, Storage::Descriptor { .. }))
    }

    pub fn store(&mut self, pointer: &Pointer, components: &[Component], access: &[u32]) -> Decoding<()> {
        if let Some(variable) = self.variable_in_rows(pointer) {
            for ((offset, _), &component) in pointer.target.leaves()?.into_iter().zip(components) {
                self.write_variable(variable, (pointer.offset as u64 + offset) as u32, component);
            }
        } else {
            let (path, mut inputs) = self.path(pointer, access)?;
            for Parcel { whole, scalars, .. } in parcels(&pointer.target.leaves()?) {
                let packed = match components.get(scalars).ok_or("a store of a value of another shape")? {
                    [alone] => *alone,
                    several => self.reinterpret(several, whole)[0],
                };
                inputs.extend(packed.used_rows());
            }
            self.draft.emit(Action::Store(path), inputs, 0);
        }
        Ok(())
    }

    pub fn store_statement(&mut self, statement: &Statement) -> Decoding<()> {
        let [target, source, size] = statement.first();
        let mut target = self.pointer(target)?;
        let mut access = &statement.operands[if statement.op == Op::CopyMemorySized { 3 } else { 2 }..];
        let components = if statement.op == Op::Store {
            self.components(source)?.to_vec()
        } else {
            let mut source = self.pointer(source)?;
            if statement.op == Op::CopyMemorySized {
                let bytes = u32::try_from(self.literal(size)?).map_err(|_| statement.refusal())?;
                let ty = Rc::new(DataType::repeated(DataType::of_scalar(integer(8)), Some(bytes), 1));
                for pointer in [&mut source, &mut target] {
                    self.keep_in_memory(pointer);
                    Rc::make_mut(pointer).target = Rc::clone(&ty);
                }
            }
            // A second set of operands is the source's.
            let (own, second) = access.split_at(access.first().map_or(0, |&mask| access_words(mask)));
            access = own;
            self.load(&source, if second.is_empty() { own } else { second })?
        };
        self.store(&target, &components, access)?;
        self.show(&target, &components)
    }

    /// With the rows that its operation takes first.
    pub fn path(&mut self, pointer: &Pointer, access: &[u32]) -> Decoding<(Box<Path>, Vec<RowId>)> {
        let mut words = Vec::new();
        for Parcel { offset, whole, .. } in parcels(&pointer.target.leaves()?) {
            let (offset, bytes) =
                (u32::try_from(offset + 8).map_err(|_| "so large a value")? - 8, whole.bytes() as u32);
            words.extend(
                (0..bytes).step_by(4).map(|at| MemoryWord { offset: offset + at, bytes: bytes.min(4) }),
            );
        }
        let mask = MemoryAccess::from_bits_truncate(access.first().copied().unwrap_or(0));
        let flushing = MemoryAccess::MAKE_POINTER_AVAILABLE | MemoryAccess::MAKE_POINTER_VISIBLE;
        let scope = access.get(1 + usize::from(mask.contains(MemoryAccess::ALIGNED)));
        let is_coherent = pointer.is_coherent || pointer.target.has_coherent_member();
        let is_shared = mask.contains(MemoryAccess::NON_PRIVATE_POINTER);
        let path = Path {
            offset: pointer.offset,
            indices: pointer.indices.iter().map(|&(index, _)| index).collect(),
            extent: words.iter().map(|word| u64::from(word.offset + word.bytes)).max().unwrap_or(0),
            words,
            text: pointer.text.clone(),
            reach: self.reach(is_coherent, is_shared, scope.filter(|_| mask.intersects(flushing)))?,
            may_be_shared: matches!(pointer.class, Some(StorageClass::Workgroup | StorageClass::Generic)),
            may_be_buffer: !matches!(
                pointer.class,
                Some(
                    StorageClass::Workgroup
                        | StorageClass::Function
                        | StorageClass::Private
                        | StorageClass::Input
                        | StorageClass::UniformConstant
                )
            ),
            is_polled: is_coherent || mask.intersects(flushing | MemoryAccess::VOLATILE),
        };
        let indices = pointer.indices.iter().flat_map(|(_, index)| index.rows);
        Ok((Box::new(path), pointer.base.rows.into_iter().chain(indices).collect()))
    }

    /// `flushed` is the scope that the access itself is made available or visible to.
    pub fn reach(
        &mut self,
        is_coherent: bool,
        is_non_private: bool,
        flushed: Option<&u32>,
    ) -> Decoding<Reach> {
        Ok(match flushed {
            _ if self.is_kernel => Some(Scope::Device),
            _ if !self.has_vulkan_model => Some(if is_coherent { Scope::Device } else { Scope::Group }),
            Some(&scope) if !self.has_flushing_semantics => self.scope(scope)?,
            _ => is_non_private.then_some(Scope::Device),
        })
    }

    /// For a trace.
    pub fn show(&mut self, pointer: &Pointer, components: &[Component]) -> Decoding<()> {
        if self.setting.traced {
            let (path, mut inputs) = self.path(pointer, &[])?;
            inputs.extend(components.iter().flat_map(|component| component.rows));
            let types: Vec<Scalar> = pointer.target.leaves()?.into_iter().map(|(_, scalar)| scalar).collect();
            self.draft.emit(Action::Show(path, types), inputs, 0);
        }
        Ok(())
    }

    pub fn show_result(&mut self, statement: &Statement, components: &[Component]) -> Decoding<()> {
        if !self.setting.traced || self.depth == 0 || components.is_empty() {
            return Ok(());
        }
        let result = Pointer::to(self.ty(statement.ty)?, Path::RESULT.to_owned());
        self.show(&result, components)
    }
}

/// What goes to or from memory at once: one scalar, or narrow ones that fill a word. The audit takes many
/// times as long over four bytes as over one word.
struct Parcel {
    offset: u64,
    /// Among those of the value.
    scalars: Range<usize>,
    ty: Scalar,
    whole: Scalar,
}

fn parcels(leaves: &[(u64, Scalar)]) -> impl Iterator<Item = Parcel> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let (first, &(offset, ty)) = (next, leaves.get(next)?);
        let in_word = (0..4).step_by(ty.bytes()).map(|at| (offset + at, ty));
        let fills_word = matches!(width(ty), 8 | 16)
            && offset.is_multiple_of(4)
            && leaves[first..].iter().copied().take(in_word.clone().count()).eq(in_word.clone());
        next += if fills_word { in_word.count() } else { 1 };
        Some(Parcel { offset, scalars: first..next, ty, whole: if fills_word { U32 } else { ty } })
    })
}

/// The length of a set of memory operands, with its mask.
fn access_words(mask: u32) -> usize {
    let with_operand =
        MemoryAccess::ALIGNED | MemoryAccess::MAKE_POINTER_AVAILABLE | MemoryAccess::MAKE_POINTER_VISIBLE;
    1 + (mask & with_operand.bits()).count_ones() as usize
}
