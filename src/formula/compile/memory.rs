//! Reads of memory, before and after the dispatch, and the addresses and descriptors of buffers.

use std::sync::Arc;

use super::{Compiled, Compiler, Purpose, RegisterRef, Value, View};
use crate::amd::isa::Generation;
use crate::base::diag::Span;
use crate::base::stack;
use crate::exec::Format;
use crate::formula::{Kind, Memory, Op, Term, Ty, Type};
use crate::syntax::ast::{Expr, Name};

/// Word 3 of a raw descriptor: all four components in order, 32-bit floats, and `oob` 3.
const RAW_WORD_3: u32 = 0x3101_6fac;

/// The fields that `descriptor` can set: name, word, lowest bit and width.
const DESCRIPTOR_FIELDS: [(&str, usize, u32, u32); 8] = [
    ("stride", 1, 16, 14),
    ("swizzle", 1, 31, 1),
    ("records", 2, 0, 32),
    ("dst_sel", 3, 0, 12),
    ("format", 3, 12, 7),
    ("index_stride", 3, 21, 2),
    ("add_tid", 3, 23, 1),
    ("oob", 3, 28, 2),
];
/// Those that RDNA3 changed.
const LATER_DESCRIPTOR_FIELDS: [(&str, usize, u32, u32); 2] = [("swizzle", 1, 30, 2), ("format", 3, 12, 6)];

impl Compiler<'_> {
    pub(super) fn load_element(&mut self, view: &View, span: &Span) -> Compiled<Term> {
        let Type::Scalar(scalar) = view.ty else { unreachable!("only a scalar is read") };
        let after = (view.after || self.context.after) && !matches!(view.memory, Memory::File(_));
        let term = self.load_pieces(&[(view.memory, view.offset)], Ty::Typed(scalar), after, span)?;
        let term = self.folded(term, span)?;
        Ok(self.note_input(term, span))
    }

    /// A value that lies in one memory, or in two as a low and a high word.
    pub fn load_pieces(
        &mut self,
        pieces: &[(Memory, Term)],
        ty: Ty,
        after: bool,
        span: &Span,
    ) -> Compiled<Term> {
        if let [low, high] = pieces {
            let mut word = |piece: &(Memory, Term)| {
                let word = self.load_pieces(&[*piece], Ty::U32, after, span)?;
                self.apply(Op::Convert, Ty::U64, &[word], span)
            };
            let (low, high) = (word(low)?, word(high)?);
            let high = self.apply(Op::Shl, Ty::U64, &[high, Term::int(32)], span)?;
            let bits = self.apply(Op::Or, Ty::U64, &[high, low], span)?;
            return self.apply(Op::Bitcast, ty, &[bits], span);
        }
        let (memory, offset) = pieces[0];
        let operands = self.graph.split_offset(offset, span).unwrap_or_else(|| vec![offset]);
        Ok(self.graph.add(Kind::Load { memory, after }, ty, &operands, span))
    }

    pub(super) fn note_input(&mut self, term: Term, span: &Span) -> Term {
        const MOST_INPUTS: usize = 8;
        let in_range = self.graph.node(term).is_none_or(|node| !node.depends.counters.is_empty());
        if !in_range && self.inputs.len() < MOST_INPUTS && self.inputs.iter().all(|&(_, own)| own != term) {
            let text = span.text().split_whitespace().collect::<Vec<_>>().join(" ");
            let is_result = self.graph.node(term).is_some_and(|node| node.depends.results);
            self.inputs.push((
                if is_result && !text.contains("after(") { format!("after({text})") } else { text },
                term,
            ));
        }
        term
    }

    pub(super) fn after(&mut self, formula: &Expr, span: &Span) -> Compiled<Value> {
        if self.purpose != Purpose::Check {
            return Err(span.error("`after` reads a result, so it belongs in a check"));
        }
        let value = self.scoped(|this| {
            this.context.after = true;
            this.reference(formula)
        })?;
        self.as_result(&value, span)
    }

    /// Makes the elements and registers in a value stand for their results, whenever they are read.
    pub(super) fn as_result(&self, value: &Value, span: &Span) -> Compiled<Value> {
        let all = |items: &[Value]| -> Compiled<Arc<[Value]>> {
            items.iter().map(|item| stack::deeper(|| self.as_result(item, span))).collect()
        };
        Ok(match value {
            Value::View(view) => View { after: true, ..(**view).clone() }.into(),
            Value::Register(register) => {
                Value::Register(Arc::new(RegisterRef { after: true, ..(**register).clone() }))
            }
            Value::Term(term)
                if self.graph.node(*term).is_some_and(|own| own.depends.memory && !own.depends.results) =>
            {
                let help =
                    "it was computed before it was passed in; put `after` around the elements or registers";
                return Err(span.error("this `after` reads no result").with_help(help));
            }
            Value::Lazy(list) => self.as_result(list.innermost(), span).map(|_| value.clone())?,
            Value::List(items) => Value::List(all(items)?),
            Value::Tuple(items) => Value::Tuple(all(items)?),
            Value::OneOf(items) => Value::OneOf(all(items)?),
            Value::Choice(index, items) => Value::Choice(*index, all(items)?),
            Value::Filtered(items, kept) => Value::Filtered(all(items)?, Arc::clone(kept)),
            Value::Record(fields) => {
                let field = |(name, own): &(String, Value)| Ok((name.clone(), self.as_result(own, span)?));
                Value::Record(fields.iter().map(field).collect::<Compiled<_>>()?)
            }
            other => other.clone(),
        })
    }

    /// The address of a buffer or part of one, as an `int`; that part; and its format if it is an image.
    fn extent(&mut self, buffer: &Expr) -> Compiled<(Term, Arc<View>, Option<&'static Format>)> {
        let value = self.reference(buffer)?;
        if let Value::View(view) = &value
            && let (Memory::Buffer(index), None) = (view.memory, view.length)
        {
            let address = self.int(Op::Add, view.offset, self.scope.buffers[index].address, &buffer.span)?;
            return Ok((address, Arc::clone(view), self.scope.buffers[index].format));
        }
        Err(self.expected("a buffer", &value, &buffer.span))
    }

    pub(super) fn address(&mut self, buffer: &Expr) -> Compiled<Term> {
        let (address, ..) = self.extent(buffer)?;
        self.apply(Op::Convert, Ty::U64, &[address], &buffer.span)
    }

    pub(super) fn descriptor(
        &mut self,
        buffer: &Expr,
        options: Option<&Expr>,
        span: &Span,
    ) -> Compiled<Value> {
        let (address, view, format) = self.extent(buffer)?;
        if let Some(format) = format {
            return self.image_descriptor((&view, address), format, options, span);
        }
        let mut fields = options.map_or(Ok(Vec::new()), |options| self.descriptor_fields(options))?;
        let stride = fields.iter().find(|(name, _)| name == "stride").map_or(0, |&(_, stride)| stride);
        // What the case states comes later, and so wins.
        fields.insert(0, ("records".into(), (view.ty.bytes() / stride.max(1) as u64).into()));
        fields.insert(0, ("oob".into(), if stride == 0 { 3 } else { 1 }));

        let mut words = [0, 0, 0, RAW_WORD_3];
        let is_later = self.scope.generation > Some(Generation::Rdna2);
        for field in DESCRIPTOR_FIELDS {
            let later = LATER_DESCRIPTOR_FIELDS.into_iter().find(|own| is_later && own.0 == field.0);
            let (name, word, shift, width) = later.unwrap_or(field);
            let Some(&(_, value)) = fields.iter().rfind(|(own, _)| own == name) else { continue };
            let most = u32::MAX >> (32 - width);
            let value = u32::try_from(value).ok().filter(|&value| value <= most);
            let value = value
                .ok_or_else(|| span.error(format!("a descriptor's `{name}` must be from 0 to {most}")))?;
            words[word] = words[word] & !(most << shift) | value << shift;
        }
        let high = self.int(Op::Shr, address, 32, span)?;
        let high = self.int(Op::And, high, 0xffff, span)?;
        let high = self.int(Op::Or, high, u64::from(words[1]), span)?;
        self.word_list(&[address, high, Term::int(words[2]), Term::int(words[3])], span)
    }

    fn descriptor_fields(&mut self, options: &Expr) -> Compiled<Vec<(String, i128)>> {
        let span = &options.span;
        let fields = self.settings(options, "fields, as in `{stride: 16}`")?;
        let known = DESCRIPTOR_FIELDS.map(|(name, ..)| name);
        let number = |(name, value): &(String, Value)| {
            if !known.contains(&name.as_str()) {
                return Err(super::access::no_field(
                    "a descriptor",
                    &Name { text: name.clone(), span: span.clone() },
                    &known,
                ));
            }
            let term = self.term(value.clone(), span)?;
            let term = if term.ty == Ty::Bool { term } else { self.as_int(term, span)? };
            Ok((name.clone(), self.constant(term, span)?))
        };
        fields.iter().map(number).collect()
    }
}
