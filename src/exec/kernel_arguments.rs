//! What an OpenCL kernel takes, and whether `push` gives that.
//!
//! A module's parameters are read from its types when the case is built. Those of OpenCL C are known
//! only once a driver has compiled it.

use std::ops::Range;

use crate::base::diag::TextError;

#[derive(Clone, Debug)]
pub struct KernelParameter {
    pub name: Option<String>,
    pub kind: ParameterKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParameterKind {
    /// A `global` or `constant` pointer.
    Buffer,
    /// A `local` pointer. The pushed value is its size.
    Local,
    /// A scalar, or a vector.
    Numbers { number: NumberKind, count: u64 },
    /// A structure, or a type of which only the size is known.
    Bytes(u64),
    /// An image, a sampler or a pipe, which no case can give.
    Handle,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NumberKind {
    pub is_float: bool,
    pub bytes: u64,
}

/// One value of a `push`.
#[derive(Clone, Debug)]
pub struct PushedValue {
    /// Among the push constants.
    pub range: Range<usize>,
    /// Of a scalar or a list. A record has none.
    pub number: Option<NumberKind>,
}

impl KernelParameter {
    /// Such as "argument 2 (`scale`)".
    pub fn title(&self, index: usize) -> String {
        let name = self.name.as_ref().map_or(String::new(), |name| format!(" (`{name}`)"));
        format!("argument {}{name}", index + 1)
    }
}

impl ParameterKind {
    /// The size of a value. A vector of three has the size of one of four.
    pub fn bytes(self) -> Option<u64> {
        match self {
            ParameterKind::Numbers { number, count } => Some(number.bytes * count.next_power_of_two()),
            ParameterKind::Bytes(bytes) => Some(bytes),
            _ => None,
        }
    }

    fn takes(self, value: &PushedValue) -> bool {
        let bytes = value.range.len() as u64;
        let is_integer = value.number == Some(NumberKind { is_float: false, bytes });
        match self {
            ParameterKind::Buffer => is_integer && bytes == 8,
            ParameterKind::Local => is_integer,
            ParameterKind::Numbers { number, count } => {
                value.number.is_none_or(|own| own == number)
                    && (bytes == number.bytes * count || Some(bytes) == self.bytes())
            }
            ParameterKind::Bytes(own) => bytes == own,
            // The back end turns the kernel away.
            ParameterKind::Handle => true,
        }
    }

    fn words(self) -> String {
        match self {
            ParameterKind::Buffer => "an `address(buffer)`".to_owned(),
            ParameterKind::Local => "the number of bytes of `local` memory to give it".to_owned(),
            ParameterKind::Numbers { number, count } => number.words(count),
            ParameterKind::Bytes(bytes) => format!("{bytes} bytes"),
            ParameterKind::Handle => "an image, a sampler or a pipe".to_owned(),
        }
    }
}

impl NumberKind {
    fn words(self, count: u64) -> String {
        let name = format!("{}-byte {}", self.bytes, if self.is_float { "float" } else { "integer" });
        if count == 1 { format!("one {name}") } else { format!("a list of {count} {name}s") }
    }
}

pub fn check_arguments(parameters: &[KernelParameter], pushed: &[PushedValue]) -> Result<(), TextError> {
    if pushed.len() != parameters.len() {
        let (taken, given) = (parameters.len(), pushed.len());
        let plural = if taken == 1 { "" } else { "s" };
        let described =
            |(index, own): (usize, &KernelParameter)| format!("{} is {}", own.title(index), own.kind.words());
        let listed = Vec::from_iter(parameters.iter().enumerate().map(described));
        let message = format!("the kernel has {taken} argument{plural}, and `push` gives {given}");
        return Err(TextError::new(message, None).with_help((taken > 0).then(|| listed.join("\n"))));
    }
    let Some(index) = parameters.iter().zip(pushed).position(|(own, value)| !own.kind.takes(value)) else {
        return Ok(());
    };
    let (parameter, bytes) = (&parameters[index], pushed[index].range.len() as u64);
    let given = pushed[index]
        .number
        .map_or(format!("a record of {bytes} bytes"), |number| number.words(bytes / number.bytes));
    let help = match parameter.kind {
        ParameterKind::Bytes(_) => "a structure has OpenCL C's padding: write it out as `_` fields",
        _ => "an untyped `2` is a u32 and `2.0` an f32: write `u64(2)` or `f16(2)` for another type",
    };
    let message =
        format!("{} needs {}, and `push` gives {given}", parameter.title(index), parameter.kind.words());
    Err(TextError::new(message, None).with_help(help.to_owned()))
}
