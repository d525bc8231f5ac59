//! From the pushed bytes to what each of a kernel's parameters gets.

use super::compiled::CompiledKernel;
use super::guarded::GUARD_BYTES;
use crate::base::diag::TextError;
use crate::base::memory::number_in;
use crate::exec::{FIRST_BUFFER_ADDRESS, ParameterKind, Region, Stop, check_arguments};
use crate::work::{Input, Work};

pub enum Argument {
    Null,
    /// `offset` counts from the start of the region, and may lie in its guards.
    Pointer {
        region: usize,
        offset: isize,
    },
    LocalBytes(u64),
    Value(Vec<u8>),
}

pub fn of(work: &Work, kernel: &CompiledKernel, input: &Input) -> Result<Vec<Argument>, Stop> {
    if let Some(index) = kernel.parameters.iter().position(|own| own.kind == ParameterKind::Handle) {
        let title = kernel.parameters[index].title(index);
        return Err(Stop::Unsupported(format!(
            "{title} is an image, a sampler or a pipe, which no case can give to an OpenCL kernel"
        )));
    }
    let pushed = match work {
        Work::OpenclC(run) => &run.arguments,
        _ => &work.module().expect("only kernels are admitted").bindings.arguments,
    };
    check_arguments(&kernel.parameters, pushed).map_err(Stop::in_push)?;
    let argument = |index: usize| {
        let (parameter, bytes) = (&kernel.parameters[index], &input.push[pushed[index].range.clone()]);
        let wrong = |what: &str| {
            let message =
                format!("{} {what}, and `push` gives {:#x}", parameter.title(index), number_in(bytes));
            Stop::in_push(TextError::new(message, None))
        };
        match parameter.kind {
            ParameterKind::Buffer => pointer(number_in(bytes), input.memory)
                .ok_or_else(|| wrong("needs 0 or an address in a buffer")),
            ParameterKind::Local if (1..FIRST_BUFFER_ADDRESS).contains(&number_in(bytes)) => {
                Ok(Argument::LocalBytes(number_in(bytes)))
            }
            ParameterKind::Local => Err(wrong("needs the number of bytes of `local` memory to give it")),
            value => {
                let mut padded = bytes.to_vec();
                padded.resize(value.bytes().unwrap_or_default() as usize, 0);
                Ok(Argument::Value(padded))
            }
        }
    };
    (0..pushed.len()).map(argument).collect()
}

fn pointer(address: u64, memory: &[Region]) -> Option<Argument> {
    let near = |(region, own): (usize, &Region)| {
        let offset = address.wrapping_sub(own.address) as isize;
        let reach = -(GUARD_BYTES as isize)..(own.bytes.len() + GUARD_BYTES) as isize;
        reach.contains(&offset).then_some(Argument::Pointer { region, offset })
    };
    if address == 0 { Some(Argument::Null) } else { memory.iter().enumerate().find_map(near) }
}
