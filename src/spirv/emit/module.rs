//! The declarations of a generated shader, and shorthand for its instructions.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ops::Range;

use rspirv::binary::Assemble;
use rspirv::dr::{Builder, InsertPoint, Instruction, Operand};
use rspirv::spirv::{
    AddressingModel, BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, FunctionControl,
    LoopControl, MemoryModel, MemorySemantics, Op, Scope, SelectionControl, StorageClass,
};

use super::{Binding, Shader};
use crate::ir::{self, DeviceOp, Parameter};

pub type Id = u32;

const WELL_FORMED: &str = "blocks are opened and closed in pairs";

/// Exchanges take turns among this many sets of cells; see `nodes`.
pub const CELL_SETS: u32 = 3;

#[derive(Default)]
pub struct ModuleWriter {
    builder: RefCell<Builder>,
    constants: RefCell<HashMap<u32, Id>>,
    float_zeros: RefCell<HashMap<u32, Id>>,
    /// The block that instructions go to.
    label: Cell<Id>,
    /// Loops so far.
    loops: Cell<u32>,
    pub lanes: u32,
    pub is_for_speed: bool,
    pub word_type: Id,
    pub bit_type: Id,
    pub glsl: Id,
    buffers: Vec<(Id, Id)>,
    parameters: Vec<Id>,
    /// One for each variable, though those in `indexed` are kept in `array` instead.
    pub variables: Vec<Id>,
    pub indexed: Range<u32>,
    array: Id,
    cells: Id,
    pub lane: Id,
    pub wave_index: Id,
    pub invocation: Id,
    /// The rest are pointers to a word of the invocation's own.
    pub position: Id,
    pub rounds: Id,
    pub counter: Id,
    pub cursor: Id,
    /// The first cell of the set that the next exchange uses.
    pub cell_set: Id,
}

impl ModuleWriter {
    /// Declares everything, and opens the entry point.
    pub fn begin(shader: &Shader) -> ModuleWriter {
        let mut m =
            ModuleWriter { builder: Builder::new().into(), lanes: shader.lanes, ..ModuleWriter::default() };
        let b = m.builder.get_mut();
        b.set_version(1, 3);
        b.capability(Capability::Shader);
        b.memory_model(AddressingModel::Logical, MemoryModel::GLSL450);
        (m.glsl, m.word_type, m.bit_type) =
            (b.ext_inst_import("GLSL.std.450"), b.type_int(32, 0), b.type_bool());
        m.buffers = (0..shader.bindings()).map(|binding| m.declare_buffer(binding)).collect();
        m.cells = m.declare(StorageClass::Workgroup, m.array_type(CELL_SETS * shader.lanes));
        let push_constants = m.declare_push_constants();
        let built_ins =
            [BuiltIn::LocalInvocationId, BuiltIn::WorkgroupId].map(|name| m.declare_built_in(name));
        let main = m.open_entry_point(built_ins);
        if shader.ops().any(|op| matches!(op, ir::Op::Device(DeviceOp::Float(_)))) {
            m.declare_floats(main);
        }
        m.is_for_speed = shader.is_for_speed;

        m.indexed = shader.indexed();
        m.array = m.declare(StorageClass::Function, m.array_type(m.indexed.len().max(1) as u32));
        m.variables = (0..shader.variables).map(|_| m.declare(StorageClass::Function, m.word_type)).collect();
        [m.position, m.rounds, m.counter, m.cursor, m.cell_set] =
            [(); 5].map(|()| m.declare(StorageClass::Function, m.word_type));
        let member = |class, base, index| m.load(m.element(class, m.word_type, base, &[m.constant(index)]));
        let parameters =
            (0..Parameter::COUNT as u32).map(|n| member(StorageClass::PushConstant, push_constants, n));
        let ids = built_ins.map(|built_in| member(StorageClass::Input, built_in, 0));
        (m.parameters, [m.lane, m.wave_index]) = (parameters.collect(), ids);
        m.invocation = m.word(Op::IAdd, [m.word(Op::IMul, [m.wave_index, m.constant(m.lanes)]), m.lane]);
        m.store(m.rounds, m.constant(0));
        if shader.ops().any(|op| matches!(op, ir::Op::Exchange(_))) {
            m.clear_cells();
        }
        m
    }

    pub fn finish(self) -> Vec<u32> {
        let mut b = self.builder.into_inner();
        b.ret().and_then(|()| b.end_function()).expect(WELL_FORMED);
        b.module().assemble()
    }

    fn declare(&self, class: StorageClass, ty: Id) -> Id {
        let mut b = self.builder.borrow_mut();
        let pointer = b.type_pointer(None, class, ty);
        b.variable(pointer, None, class, None)
    }

    /// The variable, and the type of its elements.
    fn declare_buffer(&self, binding: u32) -> (Id, Id) {
        let is_shared = binding >= Binding::Locks as u32;
        let words = match binding {
            _ if binding == Binding::Regions as u32 => 4,
            _ if binding >= Binding::FirstBank as u32 => 2,
            _ => 1,
        };
        let element = if words == 1 { self.word_type } else { self.vector_type(words) };
        let array = self.fresh_id();
        self.builder.borrow_mut().type_runtime_array_id(Some(array), element);
        self.decorate(array, Decoration::ArrayStride, Some(4 * words));
        let variable = self.declare(StorageClass::StorageBuffer, self.block_type(&[array]));
        self.decorate(variable, Decoration::DescriptorSet, Some(0));
        self.decorate(variable, Decoration::Binding, Some(binding));
        if is_shared {
            self.decorate(variable, Decoration::Coherent, None);
        }
        (variable, element)
    }

    fn declare_push_constants(&self) -> Id {
        self.declare(StorageClass::PushConstant, self.block_type(&[self.word_type; Parameter::COUNT]))
    }

    fn declare_built_in(&self, name: BuiltIn) -> Id {
        let variable = self.declare(StorageClass::Input, self.vector_type(3));
        self.builder.borrow_mut().decorate(variable, Decoration::BuiltIn, [Operand::BuiltIn(name)]);
        variable
    }

    fn open_entry_point(&self, interface: [Id; 2]) -> Id {
        let main = {
            let mut b = self.builder.borrow_mut();
            let void = b.type_void();
            let signature = b.type_function(void, []);
            let main = b.begin_function(void, None, FunctionControl::NONE, signature).expect(WELL_FORMED);
            b.entry_point(ExecutionModel::GLCompute, main, "main", interface);
            b.execution_mode(main, ExecutionMode::LocalSize, [self.lanes, 1, 1]);
            main
        };
        self.open(self.fresh_id());
        main
    }

    /// Some devices take only one way to round for all widths, so f16 has it too.
    fn declare_floats(&self, main: Id) {
        let mut b = self.builder.borrow_mut();
        b.extension("SPV_KHR_float_controls");
        for capability in
            [Capability::Float64, Capability::RoundingModeRTE, Capability::SignedZeroInfNanPreserve]
        {
            b.capability(capability);
        }
        for width in [16, 32, 64] {
            b.execution_mode(main, ExecutionMode::RoundingModeRTE, [width]);
        }
        for width in [32, 64] {
            b.execution_mode(main, ExecutionMode::SignedZeroInfNanPreserve, [width]);
        }
    }

    fn clear_cells(&self) {
        self.store(self.cell_set, self.constant(0));
        // The first exchange clears the last set.
        for set in 0..CELL_SETS - 1 {
            self.store(self.cell(self.constant(set * self.lanes), self.lane), self.constant(0));
        }
        self.barrier();
    }

    /// A struct of members that are 4 bytes apart, for a buffer or for push constants.
    fn block_type(&self, members: &[Id]) -> Id {
        let block = self.fresh_id();
        self.decorate(block, Decoration::Block, None);
        let mut b = self.builder.borrow_mut();
        for member in 0..members.len() as u32 {
            b.member_decorate(block, member, Decoration::Offset, [Operand::LiteralBit32(4 * member)]);
        }
        b.type_struct_id(Some(block), members.iter().copied())
    }

    fn array_type(&self, length: u32) -> Id {
        let length = self.constant(length);
        self.builder.borrow_mut().type_array(self.word_type, length)
    }

    pub fn vector_type(&self, length: u32) -> Id {
        self.builder.borrow_mut().type_vector(self.word_type, length)
    }

    pub fn float_type(&self, width: u32) -> Id {
        self.builder.borrow_mut().type_float(width, None)
    }

    pub fn float_zero(&self, width: u32) -> Id {
        let declare = || {
            let ty = self.float_type(width);
            self.builder.borrow_mut().constant_null(ty)
        };
        *self.float_zeros.borrow_mut().entry(width).or_insert_with(declare)
    }

    pub fn pair_type(&self) -> Id {
        self.builder.borrow_mut().type_struct([self.word_type; 2])
    }

    fn decorate(&self, target: Id, decoration: Decoration, number: Option<u32>) {
        self.builder.borrow_mut().decorate(target, decoration, number.map(Operand::LiteralBit32));
    }

    fn fresh_id(&self) -> Id {
        self.builder.borrow_mut().id()
    }

    pub fn constant(&self, word: u32) -> Id {
        let declare = || self.builder.borrow_mut().constant_bit32(self.word_type, word);
        *self.constants.borrow_mut().entry(word).or_insert_with(declare)
    }

    pub fn parameter(&self, parameter: Parameter) -> Id {
        self.parameters[parameter as usize]
    }

    fn insert(&self, op: Op, result: Option<(Id, Id)>, operands: impl IntoIterator<Item = Operand>) {
        let (ty, id) = result.unzip();
        let instruction = Instruction::new(op, ty, id, operands.into_iter().collect());
        self.builder.borrow_mut().insert_into_block(InsertPoint::End, instruction).expect(WELL_FORMED);
    }

    pub fn compute(&self, op: Op, ty: Id, operands: impl IntoIterator<Item = Operand>) -> Id {
        let id = self.fresh_id();
        self.insert(op, Some((ty, id)), operands);
        id
    }

    pub fn word<const N: usize>(&self, op: Op, operands: [Id; N]) -> Id {
        self.compute(op, self.word_type, operands.map(Operand::IdRef))
    }

    pub fn bit<const N: usize>(&self, op: Op, operands: [Id; N]) -> Id {
        self.compute(op, self.bit_type, operands.map(Operand::IdRef))
    }

    /// A float operation that the driver may not fuse or reorder with others.
    pub fn rounded(&self, op: Op, ty: Id, operands: [Id; 2]) -> Id {
        let result = self.compute(op, ty, operands.map(Operand::IdRef));
        self.decorate(result, Decoration::NoContraction, None);
        result
    }

    pub fn effect<const N: usize>(&self, op: Op, operands: [Id; N]) {
        self.insert(op, None, operands.map(Operand::IdRef));
    }

    pub fn below(&self, word: Id, limit: u32) -> Id {
        self.bit(Op::ULessThan, [word, self.constant(limit)])
    }

    pub fn part(&self, composite: Id, index: u32) -> Id {
        self.compute(
            Op::CompositeExtract,
            self.word_type,
            [Operand::IdRef(composite), Operand::LiteralBit32(index)],
        )
    }

    fn element(&self, class: StorageClass, ty: Id, base: Id, path: &[Id]) -> Id {
        let pointer = self.builder.borrow_mut().type_pointer(None, class, ty);
        self.compute(Op::AccessChain, pointer, [&[base], path].concat().into_iter().map(Operand::IdRef))
    }

    pub fn variable(&self, number: u32) -> Id {
        if self.indexed.contains(&number) {
            self.variable_at(number, self.constant(0))
        } else {
            self.variables[number as usize]
        }
    }

    /// Variable `first + index`, which is one of `indexed`.
    pub fn variable_at(&self, first: u32, index: Id) -> Id {
        let index = self.word(Op::IAdd, [self.constant(first - self.indexed.start), index]);
        self.element(StorageClass::Function, self.word_type, self.array, &[index])
    }

    pub fn cell(&self, set: Id, index: Id) -> Id {
        self.element(
            StorageClass::Workgroup,
            self.word_type,
            self.cells,
            &[self.word(Op::IAdd, [set, index])],
        )
    }

    pub fn buffer_element(&self, binding: usize, index: Id) -> Id {
        let (variable, element) = self.buffers[binding];
        self.element(StorageClass::StorageBuffer, element, variable, &[self.constant(0), index])
    }

    /// A word of a buffer whose elements have two.
    pub fn buffer_word(&self, binding: usize, index: Id) -> Id {
        let [element, word] =
            [Op::ShiftRightLogical, Op::BitwiseAnd].map(|op| self.word(op, [index, self.constant(1)]));
        let path = [self.constant(0), element, word];
        self.element(StorageClass::StorageBuffer, self.word_type, self.buffers[binding].0, &path)
    }

    pub fn load_element(&self, binding: usize, index: Id) -> Id {
        self.compute(Op::Load, self.buffers[binding].1, [Operand::IdRef(self.buffer_element(binding, index))])
    }

    pub fn load(&self, pointer: Id) -> Id {
        self.word(Op::Load, [pointer])
    }

    pub fn store(&self, pointer: Id, value: Id) {
        self.effect(Op::Store, [pointer, value]);
    }

    /// Waits for the wave's other lanes, and sees what they wrote.
    pub fn barrier(&self) {
        let memory = MemorySemantics::WORKGROUP_MEMORY | MemorySemantics::UNIFORM_MEMORY;
        let (scope, order) = (Scope::Workgroup as u32, (MemorySemantics::ACQUIRE_RELEASE | memory).bits());
        self.effect(Op::ControlBarrier, [scope, scope, order].map(|word| self.constant(word)));
    }

    /// Orders this lane's buffer accesses as other waves see them.
    pub fn fence(&self) {
        let order = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::UNIFORM_MEMORY;
        self.effect(Op::MemoryBarrier, [Scope::Device as u32, order.bits()].map(|word| self.constant(word)));
    }

    fn open(&self, label: Id) {
        self.builder.borrow_mut().begin_block(Some(label)).expect(WELL_FORMED);
        self.label.set(label);
    }

    fn continue_at(&self, label: Id) {
        self.builder.borrow_mut().branch(label).expect(WELL_FORMED);
        self.open(label);
    }

    pub fn when<T>(&self, condition: Id, body: impl FnOnce(&ModuleWriter) -> T) -> T {
        let (inside, after) = (self.fresh_id(), self.fresh_id());
        let control = Operand::SelectionControl(SelectionControl::NONE);
        self.insert(Op::SelectionMerge, None, [Operand::IdRef(after), control]);
        self.builder.borrow_mut().branch_conditional(condition, inside, after, []).expect(WELL_FORMED);
        self.open(inside);
        let result = body(self);
        self.continue_at(after);
        result
    }

    /// The word that `body` gives if `condition` holds, and else `otherwise`.
    pub fn word_when(&self, condition: Id, otherwise: Id, body: impl FnOnce(&ModuleWriter) -> Id) -> Id {
        let before = self.label.get();
        let (word, inside) = self.when(condition, |m| (body(m), m.label.get()));
        self.word(Op::Phi, [word, inside, otherwise, before])
    }

    /// Runs `body` until the bit that it gives is clear, and counts the rounds.
    pub fn repeat(&self, body: impl FnOnce(&ModuleWriter) -> Id) {
        let first = self.loops.replace(self.loops.get() + 1);
        self.repeat_without_fuel(|m| {
            let again = body(m);
            // A driver may run a round of each inner loop even where no lane enters it.
            let rounds = m.word(Op::IAdd, [m.load(m.rounds), m.constant(m.loops.get() - first)]);
            m.store(m.rounds, rounds);
            again
        });
    }

    pub fn repeat_without_fuel(&self, body: impl FnOnce(&ModuleWriter) -> Id) {
        let [header, inside, last, after] = [(); 4].map(|()| self.fresh_id());
        self.continue_at(header);
        let control = Operand::LoopControl(LoopControl::DONT_UNROLL);
        self.insert(Op::LoopMerge, None, [Operand::IdRef(after), Operand::IdRef(last), control]);
        self.continue_at(inside);
        let again = body(self);
        self.continue_at(last);
        self.builder.borrow_mut().branch_conditional(again, header, after, []).expect(WELL_FORMED);
        self.open(after);
    }
}
