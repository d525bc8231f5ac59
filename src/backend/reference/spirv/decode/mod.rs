//! From a validated module to rows and segments. An error names what the interpreter cannot run.

mod accesses;
mod allocate;
mod atomics;
mod built_ins;
mod composites;
mod conversions;
mod draft;
mod flow;
mod glsl;
mod group_copies;
mod images;
mod integers;
mod opencl;
mod order;
mod pointers;
mod reals;
mod subgroups;
mod types;
mod values;
mod variables;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use rspirv::spirv::{
    AddressingModel, Decoration, ExecutionMode, ExecutionModel, GlslStd450Op, MemoryModel, Op,
    OpenclStd100Op, SourceLanguage,
};

use super::decoded::{Decoded, Object, Preset, Site, Storage, fixed};
use super::hazards;
use super::lanewise::ones;
use crate::base::memory::number_in;
use crate::spirv::{Declarations, HEADER_WORDS, Instruction, Module, instructions};
use draft::DraftSegment;
use pointers::Pointer;
use types::DataType;
use values::Component;

/// With its calls inlined, a module may have so many instructions, and so many words of values.
const MOST_ROWS: usize = 2_000_000;

/// As `OpSource` states it.
const OPENCL_C_2_0: u32 = 200_000;

type Decoding<T> = Result<T, String>;

/// What the decoded form depends on, beside the module.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Setting {
    pub threads: [u32; 3],
    pub subgroup_size: u32,
    pub traced: bool,
}

pub fn decode(module: &Module, setting: Setting) -> Decoding<Decoded> {
    let all: Vec<Instruction> = instructions(&module.words).collect();
    let declarations = Declarations::read(&all, &module.specialization);
    let statements = all.iter().scan(HEADER_WORDS, |end, instruction| {
        let site = std::mem::replace(end, *end + 1 + instruction.operands.len());
        Some(Statement::of(instruction, site as Site))
    });
    let statements: Vec<Statement> =
        statements.filter(|it| !matches!(it.op, Op::Line | Op::NoLine)).collect();
    // Whether a variable can live in rows shows only when all its uses have been seen.
    let mut in_memory = HashSet::new();
    loop {
        let known = in_memory.len();
        let mut decoder = Decoder::new(module, setting, &declarations, in_memory);
        decoder.module(&all, &statements)?;
        if decoder.in_memory.len() == known {
            return decoder.finish();
        }
        in_memory = decoder.in_memory;
    }
}

/// An instruction, with its result's type and id set apart. Those are 0 if it has no typed result.
#[derive(Clone, Copy)]
struct Statement<'a> {
    op: Op,
    ty: u32,
    id: u32,
    operands: &'a [u32],
    site: Site,
}

impl<'a> Statement<'a> {
    fn of(instruction: &Instruction<'a>, site: Site) -> Statement<'a> {
        let result = instruction.typed_result();
        let (ty, id) = result.unwrap_or_default();
        let operands = instruction.words_from(if result.is_some() { 2 } else { 0 });
        Statement { op: instruction.op, ty, id, operands, site }
    }

    /// Its first operands, with 0 for any that it lacks.
    fn first<const N: usize>(&self) -> [u32; N] {
        std::array::from_fn(|at| self.operands.get(at).copied().unwrap_or(0))
    }

    fn skipping(&self, count: usize) -> Statement<'a> {
        Statement { operands: self.operands.get(count..).unwrap_or_default(), ..*self }
    }

    fn refusal(&self) -> String {
        format!("Op{:?}", self.op)
    }
}

#[derive(Clone)]
enum IdValue {
    Components(Rc<DataType>, Rc<[Component]>),
    /// It is put in rows only if something needs it as a value.
    Pointer(Rc<Pointer>),
}

struct Decoder<'a> {
    module: &'a Module,
    setting: Setting,
    declarations: &'a Declarations,
    draft: DraftSegment,
    types: HashMap<u32, Rc<DataType>>,
    /// The storage class and target of each.
    pointer_types: HashMap<u32, (u32, u32)>,
    values: HashMap<u32, IdValue>,
    /// Why a declaration has no value. That matters only if the entry point uses it.
    refused: HashMap<u32, String>,
    functions: HashMap<u32, &'a [Statement<'a>]>,
    wide_integers: HashSet<u32>,
    instruction_sets: HashMap<u32, String>,
    objects: Vec<Object>,
    object_of: HashMap<u32, u32>,
    /// The variables that cannot live in rows.
    in_memory: HashSet<u32>,
    private_words: usize,
    /// Each float control with the width that it is for.
    float_controls: Vec<(ExecutionMode, u32)>,
    is_kernel: bool,
    is_hlsl: bool,
    /// It was compiled from OpenCL C 1.x, whose atomics have no scope.
    is_opencl_1: bool,
    has_vulkan_model: bool,
    /// A fence or atomic of its own makes accesses available or visible.
    has_flushing_semantics: bool,
    depth: usize,
    decoded_statements: usize,
}

impl<'a> Decoder<'a> {
    fn new(
        module: &'a Module,
        setting: Setting,
        declarations: &'a Declarations,
        in_memory: HashSet<u32>,
    ) -> Self {
        Decoder {
            module,
            setting,
            declarations,
            in_memory,
            draft: DraftSegment::new(),
            types: HashMap::new(),
            pointer_types: HashMap::new(),
            values: HashMap::new(),
            refused: HashMap::new(),
            functions: HashMap::new(),
            wide_integers: HashSet::new(),
            instruction_sets: HashMap::new(),
            objects: Vec::new(),
            object_of: HashMap::new(),
            private_words: 0,
            float_controls: Vec::new(),
            is_kernel: false,
            is_hlsl: false,
            is_opencl_1: false,
            has_vulkan_model: false,
            has_flushing_semantics: false,
            depth: 0,
            decoded_statements: 0,
        }
    }

    fn module(&mut self, all: &[Instruction], statements: &'a [Statement<'a>]) -> Decoding<()> {
        let entry = self.header(all)?;
        for chunk in statements.chunk_by(|_, next| next.op != Op::Function) {
            if chunk[0].op == Op::Function {
                let end = chunk.iter().position(|it| it.op == Op::FunctionEnd).unwrap_or(chunk.len());
                self.functions.insert(chunk[0].id, &chunk[..end]);
            } else {
                chunk.iter().for_each(|statement| self.declaration(statement));
            }
        }
        let is_wide = |statement: &&Statement| self.types.get(&statement.ty).is_some_and(|ty| ty.bytes == 8);
        self.wide_integers = statements.iter().filter(is_wide).map(|statement| statement.id).collect();
        self.has_flushing_semantics = statements.iter().any(|statement| self.flushes(statement));
        self.arguments(entry)?;
        self.inline(entry)
    }

    /// Reads what comes before the types, and gives the entry point's function.
    fn header(&mut self, all: &[Instruction]) -> Decoding<u32> {
        let mut entry = None;
        for instruction in all.iter().take_while(|instruction| instruction.op != Op::Function) {
            let [first, second, third] = [0, 1, 2].map(|at| instruction.word(at));
            match instruction.op {
                Op::ExtInstImport => _ = self.instruction_sets.insert(first, instruction.string(1)),
                Op::MemoryModel if first == AddressingModel::Physical32 as u32 => {
                    return Err("32-bit addresses".into());
                }
                Op::MemoryModel => self.has_vulkan_model = second == MemoryModel::Vulkan as u32,
                Op::Source => {
                    self.is_hlsl |= first == SourceLanguage::HLSL as u32;
                    self.is_opencl_1 |= first == SourceLanguage::OpenCL_C as u32 && second < OPENCL_C_2_0;
                }
                Op::EntryPoint if instruction.string(2) == self.module.entry => {
                    let is_kernel = first == ExecutionModel::Kernel as u32;
                    if is_kernel || first == ExecutionModel::GLCompute as u32 {
                        (entry, self.is_kernel) = (Some(second), is_kernel);
                    }
                }
                Op::ExecutionMode if entry == Some(first) => {
                    self.float_controls.extend(ExecutionMode::from_u32(second).map(|mode| (mode, third)));
                }
                _ => {}
            }
        }
        if self.float_controls.contains(&(ExecutionMode::RoundingModeRTZ, 64)) {
            return Err("shaderRoundingModeRTZFloat64".into());
        }
        entry.ok_or_else(|| "shaders of other stages than compute".into())
    }

    fn declaration(&mut self, statement: &Statement) {
        self.draft.site = statement.site;
        let (id, declared) = if statement.op.is_type() || statement.op == Op::TypeForwardPointer {
            let [id] = statement.first();
            (id, self.declared_type(statement).map(|ty| _ = self.types.insert(id, ty)))
        } else if statement.id != 0 {
            (statement.id, self.statement(statement))
        } else {
            return;
        };
        if let Err(reason) = declared {
            self.refused.insert(id, reason);
        }
    }

    fn statement(&mut self, statement: &Statement) -> Decoding<()> {
        use Op::*;
        let [first] = statement.first();
        let components = match statement.op {
            Nop | SelectionMerge | LoopMerge | LifetimeStart | LifetimeStop | AssumeTrueKHR => return Ok(()),
            Variable => return self.variable(statement),
            AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain => {
                return self.access_chain(statement);
            }
            CopyObject | ExpectKHR => {
                let value = self.value(first)?.clone();
                self.values.insert(statement.id, value);
                return Ok(());
            }
            SpecConstantOp => {
                let op = Op::from_u32(first).ok_or_else(|| statement.refusal())?;
                return self.statement(&Statement { op, ..statement.skipping(1) });
            }
            Store | CopyMemory | CopyMemorySized => return self.store_statement(statement),
            ControlBarrier | MemoryBarrier => return self.barrier(statement),
            GroupWaitEvents => return self.wait_for_copies(statement),
            GroupAsyncCopy => self.group_copy(statement)?,
            Constant | ConstantTrue | ConstantFalse | SpecConstant | SpecConstantTrue | SpecConstantFalse => {
                vec![self.scalar_constant(statement)?]
            }
            ConstantNull => self.filled(&*self.ty(statement.ty)?, fixed::ZERO)?,
            Undef => {
                let unset = self.draft.unset(hazards::UnsetSource::Undefined(statement.site));
                self.filled(&*self.ty(statement.ty)?, unset)?
            }
            Phi => self.read_whole(statement.id, &*self.ty(statement.ty)?)?,
            FunctionCall => self.call(statement)?,
            Load => {
                let pointer = self.pointer(first)?;
                self.load(&pointer, &statement.operands[1..])?
            }
            ExtInst | ExtInstWithForwardRefsKHR => self.extended(statement)?,
            _ => self.operation(statement)?,
        };
        if statement.id != 0 {
            self.show_result(statement, &components)?;
            self.define(statement.id, self.ty(statement.ty)?, components);
        }
        Ok(())
    }

    /// Asks each family of instructions in turn.
    fn operation(&mut self, statement: &Statement) -> Decoding<Vec<Component>> {
        let families = [
            Self::composite,
            Self::integer_statement,
            Self::real_statement,
            Self::conversion,
            Self::pointer_statement,
            Self::atomic,
            Self::subgroup_statement,
            Self::image_statement,
        ];
        for family in families {
            if let Some(components) = family(self, statement)? {
                return Ok(components);
            }
        }
        Err(statement.refusal())
    }

    fn extended(&mut self, statement: &Statement) -> Decoding<Vec<Component>> {
        let ([set, number], statement) = (statement.first(), statement.skipping(2));
        let name = self.instruction_sets.get(&set).map_or("", String::as_str);
        match (name, GlslStd450Op::from_u32(number), OpenclStd100Op::from_u32(number)) {
            ("GLSL.std.450", Some(op), _) => self.glsl(op, &statement),
            ("OpenCL.std", _, Some(op)) => self.opencl(op, &statement),
            _ if name.starts_with("NonSemantic.") || name.contains("DebugInfo") => Ok(Vec::new()),
            _ => Err(format!("the instructions of {name}")),
        }
    }

    fn scalar_constant(&mut self, statement: &Statement) -> Decoding<Component> {
        let ty = self.ty(statement.ty)?.scalar();
        let bits = types::width(ty);
        let given = self.declarations.decoration(statement.id, Decoration::SpecId);
        let value = match given.and_then(|id| self.module.specialization.get(&id)) {
            Some(bytes) if bits == 1 => bytes.iter().any(|&byte| byte != 0).into(),
            Some(bytes) => number_in(bytes),
            None if matches!(statement.op, Op::ConstantTrue | Op::SpecConstantTrue) => 1,
            None => literal(statement.operands, bits),
        };
        Ok(self.constant(ty, value))
    }

    fn name(&self, id: u32) -> String {
        self.declarations.name(id).map_or_else(|| format!("%{id}"), str::to_owned)
    }

    fn refusal(&self, id: u32) -> String {
        self.refused.get(&id).cloned().unwrap_or_else(|| format!("the definition of {}", self.name(id)))
    }

    fn finish(mut self) -> Decoding<Decoded> {
        self.draft.link(MOST_ROWS).ok_or_else(too_large)?;
        let allocate::Allocated { segments, rows, presets } = allocate::allocate(self.draft);
        // A shared variable that only another entry point uses takes no memory. A block's zeros show in its aliases.
        let constants = presets
            .iter()
            .filter_map(|(_, preset)| if let Preset::Constant(it) = preset { Some(*it) } else { None });
        let used: HashSet<u32> = constants.collect();
        for (object, at) in self.objects.iter_mut().zip(0..).filter(|_| !self.is_kernel) {
            let Storage::Shared { aliased, zeroed, .. } = object.storage else { continue };
            if !(used.contains(&Object::handle(at)) || aliased && zeroed) {
                object.storage = Storage::Rows;
            }
        }
        Ok(Decoded {
            segments,
            rows,
            presets,
            objects: self.objects,
            private_words: self.private_words,
            has_vulkan_model: self.has_vulkan_model,
            is_kernel: self.is_kernel,
            loads_eagerly: self.is_hlsl,
        })
    }
}

fn too_large() -> String {
    format!("a module of more than {MOST_ROWS} operations, with its calls inlined")
}

fn literal(words: &[u32], bits: u32) -> u64 {
    words.iter().rfold(0, |sum, &word| sum << 32 | u64::from(word)) & ones(bits)
}
