//! Has the driver compile a kernel, and finds out what that takes.

use std::time::Instant;

use super::driver::{Allocation, BuildError, BuiltProgram, Session};
use crate::base::diag::{TextError, suggest};
use crate::base::memory::number_in;
use crate::exec::{KernelParameter, NumberKind, ParameterKind, Stop};
use crate::shader::{OpenclSource, unplaced_error};
use crate::spirv::{Module, Scalar};
use crate::work::Work;

pub struct CompiledKernel {
    pub program: BuiltProgram,
    pub name: String,
    pub parameters: Vec<KernelParameter>,
}

/// The same for work that compiles to the same.
pub fn key(work: &Work) -> blake3::Hash {
    let described = match work {
        Work::OpenclC(run) => {
            format!("{:?}", (run.source.text(), &run.source.entry, &run.source.build_options))
        }
        _ => format!(
            "{:?}",
            work.module().map(|run| (run.module.hash, &run.module.entry, &run.module.specialization))
        ),
    };
    blake3::hash(described.as_bytes())
}

impl CompiledKernel {
    pub fn new(work: &Work, session: &Session, deadline: Instant) -> Result<CompiledKernel, Stop> {
        match work {
            Work::OpenclC(run) => CompiledKernel::of_source(&run.source, session, deadline),
            Work::Module(run) => CompiledKernel::of_module(&run.module, session),
            Work::Amd(_) | Work::Draw(_) => unreachable!("only kernels are admitted"),
        }
    }

    fn of_module(module: &Module, session: &Session) -> Result<CompiledKernel, Stop> {
        // In OpenCL a `bool` constant has one byte.
        let constants = module.specialization.iter().map(|(&id, value)| {
            (id, if module.spec_constants[&id] == Scalar::Bool { &value[..1] } else { value })
        });
        let program = BuiltProgram::from_spirv(session, &module.words, &constants.collect());
        Ok(CompiledKernel {
            program: program.map_err(|error| explained(error, unplaced_error))?,
            name: module.entry.clone(),
            parameters: module.kernel.iter().flat_map(|kernel| kernel.parameters.clone()).collect(),
        })
    }

    fn of_source(
        source: &OpenclSource,
        session: &Session,
        deadline: Instant,
    ) -> Result<CompiledKernel, Stop> {
        let program = BuiltProgram::from_source(session, source.text(), &source.build_options)
            .map_err(|error| explained(error, |log| source.first_error(log)))?;
        let name = entry_point(&program, source.entry.as_deref()).map_err(Stop::in_shader)?;
        let mut parameters = Vec::new();
        for declared in program.call(session, &name)?.declared_parameters()? {
            let kind = match declared.kind.or_else(|| built_in_type(&declared.type_name)) {
                Some(kind) => kind,
                None => measured_type(&declared.type_name, source, session, deadline)?,
            };
            parameters.push(KernelParameter { name: Some(declared.name), kind });
        }
        Ok(CompiledKernel { program, name, parameters })
    }
}

fn explained(error: BuildError, read_log: impl FnOnce(&str) -> TextError) -> Stop {
    match error {
        BuildError::Log(log) => Stop::in_shader(read_log(&log)),
        BuildError::Stop(stop) => stop,
    }
}

fn entry_point(program: &BuiltProgram, wanted: Option<&str>) -> Result<String, TextError> {
    let names = Vec::from_iter(program.kernel_names());
    let listed = format!("choose one with `entry \"name\"`: {}", names.join(", "));
    match (wanted, names.as_slice()) {
        (_, []) => Err(TextError::new("the shader has no `kernel` function", None)),
        (None, [only]) => Ok((*only).to_owned()),
        (None, _) => Err(TextError::new("the shader has several kernels", None).with_help(listed)),
        (Some(name), _) if names.contains(&name) => Ok(name.to_owned()),
        (Some(name), _) => Err(TextError::new(format!("the shader has no kernel `{name}`"), None)
            .with_help(suggest(name, &names).unwrap_or(listed))),
    }
}

/// Reads a name such as `uint` or `float4`.
fn built_in_type(name: &str) -> Option<ParameterKind> {
    let scalar = name.trim_end_matches(|own: char| own.is_ascii_digit());
    let count = match &name[scalar.len()..] {
        "" => 1,
        digits => digits.parse().ok().filter(|count| [2, 3, 4, 8, 16].contains(count))?,
    };
    let (is_float, bytes) = match scalar {
        "char" | "uchar" => (false, 1),
        "short" | "ushort" => (false, 2),
        "int" | "uint" => (false, 4),
        "long" | "ulong" => (false, 8),
        "half" => (true, 2),
        "float" => (true, 4),
        "double" => (true, 8),
        _ => return None,
    };
    Some(ParameterKind::Numbers { number: NumberKind { is_float, bytes }, count })
}

/// OpenCL tells only the name of a structure or a `typedef`, and PoCL takes a value of any size for one:
/// a short one would end in whatever follows it. So a second program, with one more kernel, measures it.
fn measured_type(
    name: &str,
    source: &OpenclSource,
    session: &Session,
    deadline: Instant,
) -> Result<ParameterKind, Stop> {
    // What clang's `__builtin_classify_type` gives.
    const INTEGER: u64 = 1;
    const FLOAT: u64 = 8;
    let text = format!(
        "{}
        __kernel void gtest_measure(__global unsigned *gtest_facts) {{
            gtest_facts[0] = sizeof({name});
            gtest_facts[1] = 0;
        #ifdef __clang__
            gtest_facts[1] = __builtin_classify_type(*({name} *)0);
        #endif
        }}\n",
        source.text()
    );
    let program = BuiltProgram::from_source(session, &text, &source.build_options).map_err(|error| {
        explained(error, |_| {
            TextError::new(format!("cannot find the size of an argument of the type `{name}`"), None)
        })
    })?;
    let (call, facts) = (program.call(session, "gtest_measure")?, Allocation::buffer(session, 8, 0..8)?);
    call.set_pointer(0, &facts, 0)?;
    session.run(&call, &[1], &[1], deadline)?;
    let (bytes, class) = (number_in(&facts.read(0..4)?), number_in(&facts.read(4..8)?));
    Ok(match class {
        INTEGER | FLOAT => {
            ParameterKind::Numbers { number: NumberKind { is_float: class == FLOAT, bytes }, count: 1 }
        }
        _ => ParameterKind::Bytes(bytes),
    })
}
