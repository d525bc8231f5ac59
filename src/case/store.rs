//! Compiles an assignment into writes.

use super::place::{self, Formula, Place, Portion};
use super::{Formulas, Store, Write};
use crate::base::diag::Span;
use crate::formula::compile::{Compiled, Compiler};
use crate::formula::{Fold, Op, Term, Ty};

/// The writes, and the type of each part of the place.
pub fn writes(compiler: &mut Compiler, place: &Place, formula: &Formula) -> Compiled<(Vec<Write>, Vec<Ty>)> {
    let parts = place.for_parts(compiler, formula, |compiler, part| {
        Ok((part_writes(compiler, &part, formula.span)?, part.ty))
    })?;
    let (writes, types): (Vec<_>, _) = parts.into_iter().unzip();
    Ok((writes.into_iter().flatten().collect(), types))
}

fn part_writes(compiler: &mut Compiler, part: &Portion, span: &Span) -> Compiled<Vec<Write>> {
    let value =
        compiler.only_if(part.selected, span, |compiler| compiler.meet(&part.value, part.ty, false, span))?;
    let value = part.shared(compiler, Fold::Agree, part.selected, value, span)?;
    let selected = part.shared(compiler, Fold::Some, Term::TRUE, part.selected, span)?;
    let mut words = vec![value];
    if part.pieces.len() == 2 {
        let bits = compiler.apply(Op::Bitcast, Ty::U64, &[value], span)?;
        let high = compiler.apply(Op::Shr, Ty::U64, &[bits, Term::int(32)], span)?;
        words = vec![
            compiler.apply(Op::Convert, Ty::U32, &[bits], span)?,
            compiler.apply(Op::Convert, Ty::U32, &[high], span)?,
        ];
    }
    let write = |(&(memory, offset), value)| Write {
        domain: place::domain(compiler, &part.axes, &[selected, offset, value]),
        selected,
        memory,
        offset,
        value,
    };
    Ok(part.pieces.iter().zip(words).map(write).collect())
}

impl Formulas {
    /// Takes the compiler's graph. `selected` holds the selection of each part.
    pub(super) fn new(
        compiler: &mut Compiler,
        span: &Span,
        selection: Option<&Span>,
        mut selected: impl Iterator<Item = Term>,
    ) -> Compiled<Formulas> {
        let mut graph = std::mem::take(&mut compiler.graph);
        graph.seal();
        let formulas = Formulas {
            graph,
            span: span.clone(),
            selection: selection.cloned(),
            from_device: compiler.reads.device,
        };
        match formulas.selects_nothing() {
            Some(error) if selected.all(|selected| selected == Term::FALSE) => Err(error),
            _ => Ok(formulas),
        }
    }
}

impl Store {
    pub(super) fn new(
        compiler: &mut Compiler,
        writes: Vec<Write>,
        span: &Span,
        selection: Option<&Span>,
        is_whole: bool,
    ) -> Compiled<Store> {
        let formulas = Formulas::new(compiler, span, selection, writes.iter().map(|write| write.selected))?;
        Ok(Store { formulas, writes, is_whole })
    }
}
