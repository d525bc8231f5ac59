//! Where a case's buffers lie: far apart by default, or where `at` says.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use super::declarations::Declarations;
use super::place;
use super::plan::Test;
use super::shader::ShaderKind;
use crate::amd::address::{HIGH_HALF, LOW_HALF_END, READ_GRANULE, RESERVED};
use crate::amd::{self, Program};
use crate::base::diag::Span;
use crate::exec::FIRST_BUFFER_ADDRESS;
use crate::formula::compile::{Compiled, Value};
use crate::syntax::ast::{self, BinaryOp, Expr, ExprKind, ShaderBody, Statement, StatementKind};

/// No round number, so that an address cannot be mistaken for data and a lost word of one shows.
const FIRST_ADDRESS: u64 = FIRST_BUFFER_ADDRESS + 0xa7e_1c3d_9b00;
/// No 32-bit offset reaches from one buffer into the next.
const ADDRESS_GAP: u64 = 1 << 33;

/// RADV's code makes an address of a 32-bit pointer by putting 0xffff8000 above it.
const SHORT_POINTERS: Range<u64> = HIGH_HALF + FIRST_ADDRESS % (1 << 32)..HIGH_HALF + (1 << 32);
const SHORT_POINTER_GAP: u64 = 1 << 24;

#[derive(Clone)]
pub struct BufferAddresses {
    next: u64,
    next_short: u64,
    /// The buffers of which the test gives the shader only `u32(address(name))`.
    short_names: Arc<BTreeSet<String>>,
    /// Some buffer of the test says `at`.
    pub has_choice: bool,
    /// Only AMD code sees the addresses as they are here.
    is_all_amd: bool,
    /// The buffers that lie over a variable, each with a program of the file that has it.
    pub symbols: BTreeMap<usize, Arc<Program>>,
}

impl BufferAddresses {
    pub fn new(test: &Test, is_all_amd: bool) -> BufferAddresses {
        let mut uses = AddressUses::default();
        test.statements().for_each(|statement| uses.in_statement(statement));
        let short_names =
            uses.short.difference(&uses.other).filter(|_| is_all_amd).map(|&name| name.to_owned());
        BufferAddresses {
            next: FIRST_ADDRESS,
            next_short: SHORT_POINTERS.start,
            short_names: Arc::new(short_names.collect()),
            has_choice: uses.has_choice,
            is_all_amd,
            symbols: BTreeMap::new(),
        }
    }

    /// `None` once the addresses have run out.
    fn by_default(&mut self, name: &str, bytes: u64, may_be_short: bool) -> Option<u64> {
        let is_short =
            may_be_short && self.short_names.contains(name) && self.next_short + bytes <= SHORT_POINTERS.end;
        let (next, gap) =
            if is_short { (&mut self.next_short, SHORT_POINTER_GAP) } else { (&mut self.next, ADDRESS_GAP) };
        let address = *next;
        *next += bytes.next_multiple_of(gap) + gap;
        (is_short || address + bytes <= LOW_HALF_END).then_some(address)
    }
}

impl Declarations<'_> {
    /// The address of the buffer that is being declared.
    pub(super) fn place_buffer(&mut self, buffer: &ast::Buffer, bytes: u64) -> Compiled<u64> {
        let (name, index) = (&buffer.name, self.scope.buffers.len());
        let span = buffer.at.as_ref().map_or(&name.span, |at| &at.span);
        let address = match &buffer.at {
            Some(at) => self.chosen_address(at, bytes)?,
            None => self
                .addresses
                .by_default(&name.text, bytes, buffer.format.is_none())
                .ok_or_else(|| span.error(format!("a case has addresses for {index} buffers")))?,
        };
        if !self.addresses.has_choice {
            return Ok(address);
        }
        // Variables of different files may have the same address.
        let file = |index| self.addresses.symbols.get(&index).map(|program| program.data.id);
        let mut others =
            self.scope.buffers.iter().enumerate().filter(|&(other, _)| file(other) == file(index));
        match others
            .find(|(_, other)| address < other.address + other.ty.bytes() && other.address < address + bytes)
        {
            Some((_, other)) => Err(span.error(format!("`{}` would overlap `{}`", name.text, other.name))),
            None => Ok(address),
        }
    }

    fn chosen_address(&mut self, at: &Expr, bytes: u64) -> Compiled<u64> {
        if !self.addresses.is_all_amd {
            return Err(at.span.error("`at` belongs to a case whose shaders are all AMD's"));
        }
        let (symbol, _) = self.constants(&at.span, |compiler| compiler.reference(at))?;
        if let Value::Text(symbol) = symbol {
            return self.symbol_address(&symbol, bytes, &at.span);
        }
        let (address, _) =
            self.constants(&at.span, |compiler| compiler.number(at, "an address", 1..=u64::MAX))?;
        let end =
            address.checked_add(bytes).and_then(|end| end.checked_next_multiple_of(READ_GRANULE as u64));
        let wrong = match end {
            _ if !address.is_multiple_of(READ_GRANULE as u64) => {
                "a buffer's address is a multiple of 256".into()
            }
            Some(end) if address < RESERVED.end && end > RESERVED.start => {
                format!("the engine needs the addresses from {:#x} to {:#x}", RESERVED.start, RESERVED.end)
            }
            Some(end) if end <= LOW_HALF_END || address >= HIGH_HALF => return Ok(address),
            _ => format!("a buffer lies below {LOW_HALF_END:#x}, or from {HIGH_HALF:#x} on"),
        };
        Err(at.span.error(wrong))
    }

    fn symbol_address(&mut self, symbol: &str, bytes: u64, span: &Span) -> Compiled<u64> {
        let program = match self.shader.as_ref().map(|shader| (&shader.kind, &shader.text)) {
            Some((ShaderKind::Amd { kernel: Some(program), .. }, _)) => Arc::clone(program),
            Some((&ShaderKind::Amd { target, .. }, text)) => {
                let wave = Some(self.scope.sizes.grid.wave);
                let request = amd::ProgramRequest { target, wave, entry: text.entry.as_deref() };
                Arc::new(amd::load(text.artefact(), request).map_err(|error| text.locate(error))?)
            }
            _ => return Err(span.error("state the AMD shader that has this variable first")),
        };
        let own = program
            .data
            .symbol(symbol)
            .map_err(|(message, help)| span.error(message).with_suggestion(help))?;
        if bytes > own.end - own.start {
            return Err(
                span.error(format!("`{symbol}` has {} bytes, and this type {bytes}", own.end - own.start))
            );
        }
        self.addresses.symbols.insert(self.scope.buffers.len(), program);
        Ok(own.start)
    }
}

/// What a test's setup does with the names of its buffers.
#[derive(Default)]
struct AddressUses<'a> {
    /// In `u32(address(name))`.
    short: BTreeSet<&'a str>,
    /// In any other way that may take the whole address.
    other: BTreeSet<&'a str>,
    has_choice: bool,
}

impl<'a> AddressUses<'a> {
    fn in_statement(&mut self, statement: &'a Statement) {
        let mut waiting: Vec<&Expr> = match &statement.kind {
            StatementKind::Repeat { body, .. } => return body.iter().for_each(|own| self.in_statement(own)),
            StatementKind::Buffer(buffer) => {
                self.has_choice |= buffer.at.is_some();
                buffer.initial.iter().collect()
            }
            StatementKind::Assign(assignment) => vec![&assignment.formula],
            StatementKind::Let(definition) => vec![&definition.formula],
            StatementKind::Push(values) => values.iter().collect(),
            StatementKind::Shader(ast::Shader { body: ShaderBody::Inline(text), .. }) => {
                text.holes.iter().map(|(_, formula)| formula).collect()
            }
            _ => return,
        };
        let root = |argument| place::root(argument).0.as_name();
        while let Some(formula) = waiting.pop() {
            if let Some(buffer) = argument_of("u32", formula).and_then(addressed_buffer) {
                self.short.extend(root(buffer));
                continue;
            }
            match &formula.kind {
                ExprKind::Call(callee, _) if callee.as_name() == Some("len") => {}
                ExprKind::Call(callee, arguments)
                    if matches!(callee.as_name(), Some("address" | "descriptor")) =>
                {
                    self.other.extend(arguments.iter().filter_map(root))
                }
                ExprKind::Call(_, arguments) => self.other.extend(arguments.iter().filter_map(Expr::as_name)),
                _ => {}
            }
            waiting.extend(formula.children());
        }
    }
}

/// Of `address(buffer)`, to which numbers may be added or masks applied.
fn addressed_buffer(formula: &Expr) -> Option<&Expr> {
    let keeps_low_word = |(operator, operand): &(BinaryOp, Expr)| {
        matches!((operator, &operand.kind), (BinaryOp::Add | BinaryOp::BitAnd, ExprKind::Int { .. }))
    };
    match &formula.kind {
        ExprKind::Binary(first, rest) if rest.iter().all(keeps_low_word) => addressed_buffer(first),
        _ => argument_of("address", formula),
    }
}

fn argument_of<'a>(function: &str, formula: &'a Expr) -> Option<&'a Expr> {
    match &formula.kind {
        ExprKind::Call(callee, arguments) if callee.as_name() == Some(function) => arguments.first(),
        _ => None,
    }
}
