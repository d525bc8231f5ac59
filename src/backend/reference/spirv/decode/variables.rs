//! Variables, and a kernel's parameters.

use std::rc::Rc;

use rspirv::spirv::{Decoration, FunctionParameterAttribute, StorageClass};

use super::super::decoded::{Action, Object, Storage};
use super::super::hazards::UnsetSource;
use super::pointers::Pointer;
use super::types::{DataType, Form, U64};
use super::{Component, Decoder, Decoding, IdValue, Statement};
use crate::audit::Scope;
use crate::spirv::Scalar;

/// A larger variable lives in memory, whatever indexes it.
const MOST_SCALARS_IN_ROWS: u64 = 128;

impl Decoder<'_> {
    pub fn variable(&mut self, statement: &Statement) -> Decoding<()> {
        use StorageClass::*;
        let (id, initializer) = (statement.id, statement.operands.get(1).copied());
        let decoration = |decoration| self.declarations.decoration(id, decoration);
        let (set, binding) =
            (decoration(Decoration::DescriptorSet).unwrap_or(0), decoration(Decoration::Binding));
        let mut pointer = self.new_pointer(statement.ty, Component::word(0), id)?;
        let target = Rc::clone(&pointer.target);
        let storage = match (pointer.class, binding) {
            (_, Some(binding)) => {
                let is_coherent = pointer.is_coherent || self.has_vulkan_model;
                Storage::Descriptor {
                    set,
                    binding,
                    reach: if is_coherent { Scope::Device } else { Scope::Group },
                }
            }
            (Some(PushConstant), _) => Storage::Push,
            (Some(Workgroup), _) => Storage::Shared {
                bytes: bytes_of(&target)?,
                aliased: self
                    .declarations
                    .decoration(self.pointer_types[&statement.ty].1, Decoration::Block)
                    .is_some(),
                zeroed: initializer.is_some(),
            },
            (Some(Function | Private | Input | UniformConstant), _) => self.private_storage(id, &target)?,
            (class, _) => {
                return Err(format!("variables of the storage class {:?}", class.unwrap_or(Generic)));
            }
        };
        pointer.picks_descriptor = binding.is_some() && matches!(target.form, Form::Repeated { .. });
        self.place(&mut pointer, id, storage)?;
        let initial = match initializer {
            _ if !matches!(storage, Storage::Rows | Storage::Private { .. }) => None,
            Some(initializer) => Some(self.components(initializer)?.to_vec()),
            None if pointer.class == Some(Input) => Some(self.built_in(id, &target)?),
            None if storage == Storage::Rows => {
                let unset = self.draft.unset(UnsetSource::Variable(self.object_of[&id]));
                Some(self.filled(&target, unset)?)
            }
            None => {
                self.draft.emit(Action::Forget(self.object_of[&id]), Vec::new(), 0);
                None
            }
        };
        initial.map(|initial| self.store(&pointer, &initial, &[])).transpose()?;
        self.values.insert(id, IdValue::Pointer(Rc::new(pointer)));
        Ok(())
    }

    /// The copies of an inlined function share their variables, since none calls itself.
    fn private_storage(&mut self, id: u32, ty: &DataType) -> Decoding<Storage> {
        if let Some(&object) = self.object_of.get(&id) {
            return Ok(self.objects[object as usize].storage);
        }
        if ty.scalars <= MOST_SCALARS_IN_ROWS && !self.in_memory.contains(&id) {
            return Ok(Storage::Rows);
        }
        let (first_word, bytes) = (self.private_words, bytes_of(ty)?);
        self.private_words += bytes.div_ceil(4) as usize;
        Ok(Storage::Private { first_word, bytes })
    }

    /// Makes the pointer that of the id's object.
    fn place(&mut self, pointer: &mut Pointer, id: u32, storage: Storage) -> Decoding<()> {
        if !self.object_of.contains_key(&id) {
            self.object_of.insert(id, self.objects.len() as u32);
            let arrays = std::iter::successors(Some(&pointer.target.form), |form| match form {
                Form::Repeated { element, .. } => Some(&element.form),
                _ => None,
            });
            let stride =
                |form: &Form| if let Form::Repeated { stride, .. } = form { Some(*stride) } else { None };
            self.objects.push(Object {
                name: self.name(id),
                storage,
                strides: arrays.filter_map(stride).collect(),
                first_read: None,
            });
        }
        if self.objects.len() > Object::MOST {
            return Err(format!("more than {} variables", Object::MOST));
        }
        pointer.base = self.constant(U64, u64::from(Object::handle(self.object_of[&id])) << 32);
        pointer.variable = Some(id);
        Ok(())
    }

    pub fn keep_in_memory(&mut self, pointer: &Pointer) {
        self.in_memory.extend(self.variable_in_rows(pointer));
    }

    pub fn variable_in_rows(&self, pointer: &Pointer) -> Option<u32> {
        pointer
            .variable
            .filter(|variable| self.objects[self.object_of[variable] as usize].storage == Storage::Rows)
    }

    pub fn read_variable(&mut self, variable: u32, offset: u32, ty: Scalar) -> Component {
        let mut offsets = [offset, offset.wrapping_add(4)].into_iter();
        Component::of_rows(ty, || self.draft.read((variable, offsets.next().unwrap_or(offset))))
    }

    pub fn write_variable(&mut self, variable: u32, offset: u32, component: Component) {
        for (&row, step) in component.used_rows().iter().zip([0, 4]) {
            self.draft.write((variable, offset.wrapping_add(step)), row);
        }
    }

    /// Gives a kernel's parameters the values that were pushed.
    pub fn arguments(&mut self, entry: u32) -> Decoding<()> {
        for (at, parameter) in self.parameters(entry)?.enumerate() {
            self.draft.site = parameter.site;
            let (id, ty) = (parameter.id, self.ty(parameter.ty)?);
            let attribute = self.declarations.decoration(id, Decoration::FuncParamAttr);
            let mut pushed = Pointer::to(Rc::clone(&ty), self.name(id));
            // No id of the module is so large.
            self.place(&mut pushed, !id, Storage::Argument(at))?;
            let Form::Pointer(_) = ty.form else {
                let components = self.load(&pushed, &[])?;
                self.define(id, ty, components);
                continue;
            };
            let mut pointer = self.new_pointer(parameter.ty, pushed.base, id)?;
            if pointer.text.is_empty() {
                pointer.text = format!("argument{}", at + 1);
            }
            if pointer.class == Some(StorageClass::Workgroup) {
                self.place(&mut pointer, id, Storage::SharedArgument(at))?;
            } else if pointer.class == Some(StorageClass::Function)
                || attribute == Some(FunctionParameterAttribute::ByVal as u32)
            {
                pushed.target = Rc::clone(&pointer.target);
                let (value, storage) = (self.load(&pushed, &[])?, self.private_storage(id, &pushed.target)?);
                self.place(&mut pointer, id, storage)?;
                self.store(&pointer, &value, &[])?;
            } else {
                pointer.base = self.load(&pushed, &[])?[0];
            }
            self.values.insert(id, IdValue::Pointer(Rc::new(pointer)));
        }
        Ok(())
    }
}

fn bytes_of(ty: &DataType) -> Decoding<u32> {
    u32::try_from(ty.bytes).map_err(|_| "a variable of 4 GiB or more".into())
}
