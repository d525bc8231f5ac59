//! Pointers.
//!
//! An access chain computes nothing. It collects its indices, and the load or store that uses it checks
//! each against its array. So `t[y][x + 1]` is caught even where it only runs into the next row.

use std::rc::Rc;

use rspirv::spirv::{Decoration, Op, StorageClass};

use super::super::decoded::{Action, Index, Object, Path, fixed};
use super::super::lanewise::signed;
use super::types::{DataType, Form, U32, U64};
use super::{Component, Decoder, Decoding, IdValue, Statement};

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
}
