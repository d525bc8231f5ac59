//! Pointers, loads and stores.
//!
//! An access chain computes nothing. It collects its indices, and the load or store that uses it checks
//! each against its array. So `t[y][x + 1]` is caught even where it only runs into the next row.

use std::rc::Rc;

use rspirv::spirv::{Decoration, MemoryAccess, Op, StorageClass};

use super::super::decoded::{Action, Index, MemoryWord, Object, Path, Reach, RowId, Storage, fixed};
use super::super::lanewise::signed;
use super::types::{DataType, Form, U32, U64, integer};
use super::{Component, Decoder, Decoding, IdValue, Statement};
use crate::audit::Scope;
use crate::spirv::Scalar;

#[derive(Clone)]
pub struct Pointer {
    /// The id of its own type.
    pub ty: u32,
    pub target: Rc<DataType>,
    pub class: Option<StorageClass>,
    pub base: Component,
    /// The variable that it points into, if that is known.
    pub variable: Option<u32>,
    pub offset: i64,
    pub indices: Vec<(Index, Component)>,
    pub text: String,
    pub is_coherent: bool,
    /// Its next index picks one of an array of descriptors.
    pub picks_descriptor: bool,
}

impl Pointer {
    /// A null pointer.
    pub fn to(target: Rc<DataType>, text: String) -> Pointer {
        Pointer {
            ty: 0,
            target,
            class: None,
            base: Component::word(fixed::ZERO).cast(U64),
            variable: None,
            offset: 0,
            indices: Vec::new(),
            text,
            is_coherent: false,
            picks_descriptor: false,
        }
    }
}

impl Decoder<'_> {
    pub fn pointer(&mut self, id: u32) -> Decoding<Rc<Pointer>> {
        match self.value(id)?.clone() {
            IdValue::Pointer(pointer) => Ok(pointer),
            IdValue::Components(ty, components) => {
                let Form::Pointer(ty) = ty.form else { return Err(self.refusal(id)) };
                let mut pointer = self.new_pointer(ty, components[0], id)?;
                // The variable's decorations are lost on the way, and a false alarm is worse than none.
                pointer.is_coherent |= pointer.class != Some(StorageClass::PhysicalStorageBuffer);
                Ok(Rc::new(pointer))
            }
        }
    }

    pub fn new_pointer(&self, ty: u32, base: Component, id: u32) -> Decoding<Pointer> {
        let &(class, target) = self.pointer_types.get(&ty).ok_or_else(|| self.refusal(ty))?;
        let has = |decoration| self.declarations.decoration(id, decoration).is_some();
        Ok(Pointer {
            ty,
            class: StorageClass::from_u32(class),
            base,
            is_coherent: has(Decoration::Coherent) || has(Decoration::Volatile),
            ..Pointer::to(self.ty(target)?, self.declarations.name(id).unwrap_or("").to_owned())
        })
    }

    pub fn access_chain(&mut self, statement: &Statement) -> Decoding<()> {
        let mut pointer = (*self.pointer(statement.operands[0])?).clone();
        let mut indices = &statement.operands[1..];
        if matches!(statement.op, Op::PtrAccessChain | Op::InBoundsPtrAccessChain) {
            let (element, stride) = (self.scalar(indices[0])?, self.pointer_stride(&pointer));
            if self.known(element) != Some(0) {
                self.step(&mut pointer, element, stride, None);
            }
            indices = &indices[1..];
        }
        for &id in indices {
            let index = self.scalar(id)?;
            pointer.target = match &Rc::clone(&pointer.target).form {
                Form::Struct(members) => {
                    let member = &members[self.literal(id)? as usize];
                    pointer.offset = pointer.offset.wrapping_add(member.offset as i64);
                    pointer.is_coherent |= member.is_coherent;
                    // glslang and naga wrap the contents of a buffer in a structure that the source lacks.
                    if !matches!((members.len(), member.name.as_str()), (1, "@data" | "0")) {
                        pointer.text.extend([if pointer.text.is_empty() { "" } else { "." }, &member.name]);
                    }
                    Rc::clone(&member.ty)
                }
                Form::Repeated { element, length, .. } if pointer.picks_descriptor => {
                    self.pick_descriptor(&mut pointer, index, *length);
                    Rc::clone(element)
                }
                Form::Repeated { element, length, stride } => {
                    // LLVM may index one array to reach the next, so only the whole object bounds a kernel.
                    let is_inside = self.known(index).is_some_and(|known| known < length.unwrap_or(0).into());
                    let length = length.filter(|_| is_inside || !self.is_kernel);
                    self.step(&mut pointer, index, *stride, length);
                    Rc::clone(element)
                }
                _ => return Err(statement.refusal()),
            };
        }
        pointer.ty = statement.ty;
        self.values.insert(statement.id, IdValue::Pointer(Rc::new(pointer)));
        Ok(())
    }

    fn pointer_stride(&self, pointer: &Pointer) -> u64 {
        let stated = self.declarations.decoration(pointer.ty, Decoration::ArrayStride);
        stated.map_or(pointer.target.bytes, u64::from)
    }

    pub fn step(&mut self, pointer: &mut Pointer, index: Component, stride: u64, length: Option<u32>) {
        let known = self.known(index).map(|known| signed(known, index.bits()));
        match known.filter(|&known| length.is_none_or(|length| (0..length.into()).contains(&known))) {
            Some(known) => {
                pointer.offset = pointer.offset.wrapping_add(known.wrapping_mul(stride as i64));
                pointer.text += &format!("[{known}]");
            }
            None => {
                let index = if index.is_wide() { index } else { self.resized(index, U32, true) };
                pointer.indices.push((Index { stride, length, is_wide: index.is_wide() }, index));
                pointer.text.extend(['[', Path::INDEX, ']']);
            }
        }
        if length.is_none() || !pointer.indices.is_empty() {
            self.keep_in_memory(pointer);
        }
    }

    fn pick_descriptor(&mut self, pointer: &mut Pointer, index: Component, length: Option<u32>) {
        let last = length.map_or(Object::LAST_ELEMENT, |length| length.min(Object::LAST_ELEMENT));
        let (index, last) = (self.resized(index, U32, false), self.constant(U32, last.into()));
        let element = self.extreme(index, last, false, false);
        pointer.base.rows[1] = self.integer(Op::IAdd, Component::word(pointer.base.rows[1]), element).rows[0];
        pointer.text += &self.known(index).map_or("[..]".to_owned(), |known| format!("[{known}]"));
        pointer.picks_descriptor = false;
    }

    /// The pointer as a value.
    pub fn address(&mut self, pointer: &Pointer) -> Component {
        self.keep_in_memory(pointer);
        let mut address = self.with_constant(Op::IAdd, pointer.base, pointer.offset as u64);
        let nowhere = self.constant(U64, u64::from(Object::NOWHERE) << 32 | 1 << 31);
        for &(Index { stride, length, .. }, index) in &pointer.indices {
            let index = self.resized(index, U64, true);
            let distance = self.with_constant(Op::IMul, index, stride);
            address = self.integer(Op::IAdd, address, distance);
            if let Some(length) = length {
                let is_inside = self.with_constant(Op::ULessThanEqual, index, length.into());
                address = self.select(is_inside, address, nowhere);
            }
        }
        address
    }

    pub fn pointer_statement(&mut self, statement: &Statement) -> Decoding<Option<Vec<Component>>> {
        let [first, second] = statement.first();
        Ok(Some(match statement.op {
            Op::PtrEqual => self.each(&[first, second], |own, it| own.integer(Op::IEqual, it[0], it[1]))?,
            Op::PtrNotEqual => {
                self.each(&[first, second], |own, it| own.integer(Op::INotEqual, it[0], it[1]))?
            }
            Op::PtrDiff => {
                let (pointer, ty) = (self.pointer(first)?, self.ty(statement.ty)?.scalar());
                let stride = self.pointer_stride(&pointer);
                self.each(&[first, second], |own, it| {
                    let bytes = own.integer(Op::ISub, it[0], it[1]);
                    let elements = own.with_constant(Op::SDiv, bytes, stride);
                    own.resized(elements, ty, true)
                })?
            }
            Op::ArrayLength => {
                let pointer = self.pointer(first)?;
                let Form::Struct(members) = &pointer.target.form else { return Ok(None) };
                let member = &members[second as usize];
                let Form::Repeated { stride, .. } = member.ty.form else { return Ok(None) };
                let size = Component::word(self.draft.emit(Action::Size, vec![pointer.base.rows[1]], 1)[0]);
                let start = self.constant(U32, member.offset);
                let end = self.extreme(size, start, false, true);
                let bytes = self.integer(Op::ISub, end, start);
                vec![self.with_constant(Op::UDiv, bytes, stride).cast(self.ty(statement.ty)?.scalar())]
            }
            Op::SizeOf => {
                let bytes = self.pointer(first)?.target.bytes;
                vec![self.constant(U32, bytes)]
            }
            _ => return Ok(None),
        }))
    }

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
        Ok(leaves
            .into_iter()
            .map(|(_, ty)| Component::of_rows(ty, || rows.next().unwrap_or(fixed::ZERO)))
            .collect())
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
            inputs.extend(components.iter().flat_map(Component::used_rows));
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
        for (offset, scalar) in pointer.target.leaves()? {
            let (offset, bytes) =
                (u32::try_from(offset + 8).map_err(|_| "so large a value")? - 8, scalar.bytes() as u32);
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

/// The length of a set of memory operands, with its mask.
fn access_words(mask: u32) -> usize {
    let with_operand =
        MemoryAccess::ALIGNED | MemoryAccess::MAKE_POINTER_AVAILABLE | MemoryAccess::MAKE_POINTER_VISIBLE;
    1 + (mask & with_operand.bits()).count_ones() as usize
}
