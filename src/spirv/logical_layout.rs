//! Takes offsets and strides off the types of a module's own variables.
//!
//! Vulkan forbids an explicit layout in function, private and workgroup memory, and naga gives one
//! to every array and struct. A buffer may share such a type, so the decorations cannot just go.
//! Each type gets an undecorated twin for those variables. Values keep the old type, and are
//! converted where they meet a variable:
//!
//! ```text
//! %v = OpLoad %array %local    becomes    %t = OpLoad %twin %local
//!                                         %v = OpCopyLogical %array %t
//! ```

use std::collections::{HashMap, HashSet};

use rspirv::binary::Assemble;
use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{Op, StorageClass};

/// For a module of SPIR-V 1.4 or later.
pub fn with_logical_layouts(words: &[u32]) -> Result<Vec<u32>, String> {
    let mut module = dr::load_words(words).map_err(|error| error.to_string())?;
    let mut twins = Twins { next_id: words[3], ..Twins::default() };
    for declaration in std::mem::take(&mut module.types_global_values) {
        twins.declare(declaration);
    }
    for function in &mut module.functions {
        function.parameters.iter().for_each(|parameter| twins.note_pointer(parameter));
        for block in &mut function.blocks {
            let code = std::mem::take(&mut block.instructions);
            code.into_iter().for_each(|instruction| twins.convert(instruction, &mut block.instructions));
        }
    }
    module.types_global_values = twins.declarations;
    // The audit knows WGSL by its generator, which the loader has replaced.
    module.header.iter_mut().for_each(|header| (header.generator, header.bound) = (words[2], twins.next_id));
    Ok(module.assemble())
}

#[derive(Default)]
struct Twins {
    next_id: u32,
    /// Types, constants and global variables, each after those that it uses.
    declarations: Vec<Instruction>,
    /// The arrays and structs, and their constants, that may need a twin.
    aggregates: HashMap<u32, Instruction>,
    twin_of: HashMap<u32, u32>,
    /// The pointer types that now lead to a twin, and that twin.
    pointer_types: HashMap<u32, u32>,
    /// The values of those types.
    pointers: HashMap<u32, u32>,
    constants: HashSet<u32>,
}

impl Twins {
    fn new_id(&mut self) -> u32 {
        self.next_id += 1;
        self.next_id - 1
    }

    /// Anything but an aggregate is its own twin.
    fn twin(&mut self, id: u32) -> u32 {
        if let Some(mut twin) = self.aggregates.remove(&id) {
            twin.result_type = twin.result_type.map(|ty| self.twin(ty));
            twin.operands.iter_mut().filter_map(Operand::id_ref_any_mut).for_each(|id| *id = self.twin(*id));
            let twin_id = *twin.result_id.insert(self.new_id());
            self.twin_of.insert(id, twin_id);
            self.declarations.push(twin);
        }
        self.twin_of.get(&id).copied().unwrap_or(id)
    }

    fn declare(&mut self, mut declaration: Instruction) {
        use StorageClass::{Function, Private, Workgroup};
        let id = declaration.result_id.unwrap_or(0);
        let is_aggregate = |ty: u32| self.aggregates.contains_key(&ty) || self.twin_of.contains_key(&ty);
        match (declaration.class.opcode, declaration.operands.as_mut_slice()) {
            (Op::TypeArray | Op::TypeStruct, _) => _ = self.aggregates.insert(id, declaration.clone()),
            (Op::ConstantComposite | Op::ConstantNull, _)
                if declaration.result_type.is_some_and(is_aggregate) =>
            {
                self.constants.insert(id);
                self.aggregates.insert(id, declaration.clone());
            }
            (
                Op::TypePointer,
                [Operand::StorageClass(Function | Private | Workgroup), Operand::IdRef(ty)],
            ) if is_aggregate(*ty) => {
                *ty = self.twin(*ty);
                self.pointer_types.insert(id, *ty);
            }
            _ => self.follow_variable(&mut declaration),
        }
        self.declarations.push(declaration);
    }

    fn note_pointer(&mut self, value: &Instruction) {
        let twin = value.result_type.and_then(|ty| self.pointer_types.get(&ty).copied());
        self.pointers.extend(value.result_id.zip(twin));
    }

    /// Notes a pointer, and gives a variable the twin of its initial value.
    fn follow_variable(&mut self, value: &mut Instruction) {
        self.note_pointer(value);
        if let (Op::Variable, [_, Operand::IdRef(initial)]) = (value.class.opcode, &mut value.operands[..]) {
            *initial = self.twin(*initial);
        }
    }

    fn convert(&mut self, mut instruction: Instruction, code: &mut Vec<Instruction>) {
        let copy = |ty, to, from| Instruction::new(Op::CopyLogical, ty, to, vec![Operand::IdRef(from)]);
        self.follow_variable(&mut instruction);
        let pointer = instruction.operands.first().and_then(Operand::id_ref_any);
        let twin = pointer.and_then(|pointer| self.pointers.get(&pointer).copied());
        match (instruction.class.opcode, twin, &mut instruction.operands[..]) {
            (Op::Load, Some(twin), _) => {
                let loaded = self.new_id();
                let back = copy(
                    instruction.result_type.replace(twin),
                    instruction.result_id.replace(loaded),
                    loaded,
                );
                return code.extend([instruction, back]);
            }
            (Op::Store, Some(_), [_, Operand::IdRef(value), ..]) if self.constants.contains(value) => {
                *value = self.twin(*value);
            }
            (Op::Store, Some(twin), [_, Operand::IdRef(value), ..]) => {
                let converted = self.new_id();
                code.push(copy(Some(twin), Some(converted), std::mem::replace(value, converted)));
            }
            _ => {}
        }
        code.push(instruction);
    }
}
