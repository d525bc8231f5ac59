//! Whether one result is right, as a formula: its mask, its tolerances, and `any` and `oneof`.

use super::place::Portion;
use crate::base::diag::Span;
use crate::base::memory::POISON;
use crate::formula::compile::{Compiled, Compiler, Value};
use crate::formula::{Function, Kind, Memory, Op, Term, Ty};
use crate::syntax::ast::{Expectation, Expr, Unit};

/// How one portion's results are compared.
pub struct Rule<'s> {
    pub actual: Term,
    pub mask: Option<Term>,
    pub tolerances: Vec<(Term, Unit)>,
    pub any_nan: bool,
    pub span: &'s Span,
}

pub struct Ruling {
    pub holds: Term,
    pub compared: Term,
    pub open: Term,
    /// The formula says `poison` here, so nothing need have written the result.
    pub expects_poison: Term,
    pub expected: Vec<Term>,
}

impl Ruling {
    /// It holds whatever the result is. A snapshot is compared later, and `any` never.
    pub fn always(is_compared: bool) -> Ruling {
        Ruling {
            holds: Term::TRUE,
            compared: Term::bool(is_compared),
            open: Term::bool(!is_compared),
            expects_poison: Term::FALSE,
            expected: Vec::new(),
        }
    }
}

impl<'s> Rule<'s> {
    pub fn new(compiler: &mut Compiler, statement: &'s Expectation, part: &Portion) -> Compiled<Rule<'s>> {
        let span = &statement.formula.span;
        let mut clauses = statement.mask.iter().chain(statement.tolerances.iter().map(|(amount, _)| amount));
        if let (Ty::Bool, Some(clause)) = (part.ty, clauses.next()) {
            return Err(clause.span.error("a bool takes no `mask` or `within`"));
        }
        let mask = statement.mask.as_ref().map(|mask| {
            let bits = compiler.reference(mask)?;
            let bits = compiler.term(bits, &mask.span)?;
            let unsigned = unsigned(part.ty);
            let is_own_type = bits.ty == part.ty && bits.ty.is_integer();
            let bits =
                if is_own_type { bits } else { compiler.meet(&bits.into(), unsigned, false, &mask.span)? };
            compiler.apply(Op::Bitcast, unsigned, &[bits], &mask.span)
        });
        let mask = mask.transpose()?;
        let tolerances =
            statement.tolerances.iter().map(|(amount, unit)| Ok((tolerance(compiler, amount)?, *unit)));
        let tolerances = tolerances.collect::<Compiled<_>>()?;
        let actual = compiler.load_pieces(&part.pieces, part.ty, true, span)?;
        Ok(Rule { actual, mask, tolerances, any_nan: !statement.exact && mask.is_none(), span })
    }

    pub fn ruling(&self, compiler: &mut Compiler, value: &Value) -> Compiled<Ruling> {
        let span = self.span;
        match value {
            Value::Any => Ok(Ruling::always(false)),
            Value::OneOf(items) => {
                let mut whole = self.against(compiler, &items[0])?;
                for item in &items[1..] {
                    let ruling = self.against(compiler, item)?;
                    // Not `||`: a fault in any alternative must show.
                    whole.holds = compiler.apply(Op::Or, Ty::Bool, &[whole.holds, ruling.holds], span)?;
                    whole.compared = compiler.and(whole.compared, ruling.compared, span);
                    whole.expects_poison = compiler.or(whole.expects_poison, ruling.expects_poison, span);
                    whole.expected.extend(ruling.expected);
                }
                Ok(Ruling { open: Term::TRUE, ..whole })
            }
            Value::Choice(index, items) if leaves_open(value) => {
                let rulings =
                    compiler.for_choice(*index, items, span, |compiler, item| self.ruling(compiler, item))?;
                let mut pick = |of: &dyn Fn(&Ruling) -> Term| {
                    let terms: Vec<Term> = rulings.iter().map(of).collect();
                    pick_flag(compiler, *index, &terms, span)
                };
                let most = rulings.iter().map(|ruling| ruling.expected.len()).max().unwrap_or(0);
                // Never shown, since `any` holds. The result in its place would leave every branch's record open.
                let of_any = Term::constant(self.mask.unwrap_or(self.actual).ty, 0);
                let nth = |n: usize, ruling: &Ruling| {
                    *ruling.expected.get(n).or(ruling.expected.first()).unwrap_or(&of_any)
                };
                Ok(Ruling {
                    holds: pick(&|ruling| ruling.holds),
                    compared: pick(&|ruling| ruling.compared),
                    open: pick(&|ruling| ruling.open),
                    expects_poison: pick(&|ruling| ruling.expects_poison),
                    expected: (0..most).map(|n| pick(&|ruling| nth(n, ruling))).collect(),
                })
            }
            _ => self.against(compiler, value),
        }
    }

    fn against(&self, compiler: &mut Compiler, value: &Value) -> Compiled<Ruling> {
        let (span, ty) = (self.span, self.actual.ty);
        let precise = self.precise_reference(compiler, value)?;
        let whole = match precise {
            Some(precise) => compiler.apply(Op::Convert, ty, &[precise], span)?,
            None => compiler.meet(value, ty, false, span)?,
        };
        let (actual, expected) = (self.masked(compiler, self.actual)?, self.masked(compiler, whole)?);
        let mut holds =
            compiler.apply(Op::Same { any_nan: self.any_nan }, Ty::Bool, &[actual, expected], span)?;
        for &(amount, unit) in &self.tolerances {
            let near = match precise {
                Some(precise) => self.near_precise(compiler, precise, expected, amount, unit)?,
                None => compiler.apply(Op::Near(unit), Ty::Bool, &[actual, expected, amount], span)?,
            };
            // An infinity or NaN needs no tolerance, and often has none: `within abs(x) * 1e-6`.
            let mut finite = Term::TRUE;
            if expected.ty.float().is_some() {
                finite = compiler.apply(Op::Function(Function::IsFinite), Ty::Bool, &[expected], span)?;
            }
            let near = compiler.and(finite, near, span);
            holds = compiler.apply(Op::Or, Ty::Bool, &[holds, near], span)?;
        }
        let has_bits = match self.mask {
            Some(mask) => compiler.apply(Op::Ne, Ty::Bool, &[mask, Term::constant(mask.ty, 0)], span)?,
            None => Term::TRUE,
        };
        let open = if self.tolerances.is_empty() { compiler.not(has_bits, span) } else { Term::TRUE };
        let is_itself = self.is_the_result(compiler, whole)?;
        if is_itself == Term::TRUE {
            compiler.refuse_self_comparison(whole, span)?;
        }
        let is_another = compiler.not(is_itself, span);
        let compared = compiler.and(has_bits, is_another, span);
        let expects_poison = in_taken_branch(compiler, whole, span, &|compiler, term| {
            let index = compiler
                .graph
                .node(term)
                .filter(|node| node.kind == Kind::Apply(Op::Pick))
                .map(|node| node.operands[0]);
            match index {
                Some(index)
                    if compiler.graph.mentions_poison(term) && !compiler.graph.mentions_poison(index) =>
                {
                    Ok(None)
                }
                _ => Ok(Some(Term::bool(compiler.graph.mentions_poison(term)))),
            }
        })?;
        let spells_poison = self.spells_out_poison(compiler, whole)?;
        let expects_poison = compiler.or(expects_poison, spells_poison, span);
        Ok(Ruling { holds, compared, open, expects_poison, expected: vec![expected] })
    }

    /// Where the formula gives the poison's bytes as a number that is written in it, or in its file.
    /// Generated cases do so for what a kernel leaves alone.
    fn spells_out_poison(&self, compiler: &mut Compiler, expected: Term) -> Compiled<Term> {
        let Some(scalar) = expected.ty.typed() else { return Ok(Term::FALSE) };
        let (poison, graph) = (scalar.read(&[POISON; 8]), &compiler.graph);
        let is_spelt = graph.has_constant(expected, |value| scalar.wrap(value) == poison)
            || graph
                .node(expected)
                .is_some_and(|node| matches!(node.kind, Kind::Load { memory: Memory::File(_), .. }));
        if !is_spelt {
            return Ok(Term::FALSE);
        }
        compiler.apply(
            Op::Same { any_nan: false },
            Ty::Bool,
            &[expected, Term::constant(expected.ty, poison)],
            self.span,
        )
    }

    /// Where the expected value is this very result, as it is for `j` 0 in `out[j] = after(out[0])`.
    fn is_the_result(&self, compiler: &mut Compiler, expected: Term) -> Compiled<Term> {
        in_taken_branch(compiler, expected, self.span, &|compiler, term| {
            let (Some(node), Some(own)) = (compiler.graph.node(term), compiler.graph.node(self.actual))
            else {
                return Ok(Some(Term::FALSE));
            };
            match node.kind {
                _ if term.with_hex(false) == self.actual => Ok(Some(Term::TRUE)),
                Kind::Apply(Op::Pick | Op::Bitcast) if node.depends.results => Ok(None),
                Kind::Load { .. } if node.kind == own.kind && term.ty.bits() == self.actual.ty.bits() => {
                    let (offset, own_offset) = (node.operands[0], own.operands[0]);
                    match compiler.graph.distance(offset, own_offset) {
                        Some(distance) => Ok(Some(Term::bool(distance == 0))),
                        None => compiler.int(Op::Eq, offset, own_offset, self.span).map(Some),
                    }
                }
                _ => Ok(Some(Term::FALSE)),
            }
        })
    }

    /// The formula's value, if it is a wider float than the result and there is a tolerance.
    fn precise_reference(&self, compiler: &mut Compiler, value: &Value) -> Compiled<Option<Term>> {
        let Some(result) = self.actual.ty.float().filter(|_| !self.tolerances.is_empty()) else {
            return Ok(None);
        };
        let value = compiler.read(value.clone(), self.span)?;
        let is_wider =
            |ty: &Ty| ty.typed().is_some() && ty.float().is_some_and(|own| own.sign() > result.sign());
        let wider = compiler.type_of(&value, self.span)?.filter(is_wider);
        wider.map(|ty| compiler.meet(&value, ty, false, self.span)).transpose()
    }

    /// Measures from the reference itself, not from its rounding. An ulp is still one of the result's type.
    fn near_precise(
        &self,
        compiler: &mut Compiler,
        precise: Term,
        rounded: Term,
        mut amount: Term,
        unit: Unit,
    ) -> Compiled<Term> {
        let span = self.span;
        let mut widened = |term| compiler.apply(Op::Convert, Ty::Real, &[term], span);
        let (actual, precise) = (widened(self.actual)?, widened(precise)?);
        if unit == Unit::Ulp {
            let mut call =
                |function, term: Term| compiler.apply(Op::Function(function), term.ty, &[term], span);
            let (size, above) = (call(Function::Abs, precise)?, call(Function::Abs, rounded)?);
            let (below, found) = (call(Function::NextDown, above)?, call(Function::Abs, actual)?);
            // Rounding up may have reached a power of two, past which the steps are twice as long.
            let wide_above = compiler.apply(Op::Convert, Ty::Real, &[above], span)?;
            // At the very power, the steps count on the result's side.
            let is_exact = compiler.apply(Op::Eq, Ty::Bool, &[size, wide_above], span)?;
            let deciding = compiler.select(is_exact, found, size, span);
            let is_below = compiler.apply(Op::Lt, Ty::Bool, &[deciding, wide_above], span)?;
            let floor = compiler.select(is_below, below, above, span);
            let step = compiler.apply(Op::Function(Function::Ulp), floor.ty, &[floor], span)?;
            let step = compiler.apply(Op::Convert, Ty::Real, &[step], span)?;
            let bound = compiler.apply(Op::Mul, Ty::Real, &[amount, step], span)?;
            amount = compiler.apply(
                Op::Function(Function::Min),
                Ty::Real,
                &[bound, Term::real(f64::MAX)],
                span,
            )?;
        }
        let unit = if unit == Unit::Ulp { Unit::Absolute } else { unit };
        compiler.apply(Op::Near(unit), Ty::Bool, &[actual, precise, amount], span)
    }

    pub fn masked(&self, compiler: &mut Compiler, value: Term) -> Compiled<Term> {
        let Some(mask) = self.mask else { return Ok(value) };
        let bits = compiler.apply(Op::Bitcast, mask.ty, &[value], self.span)?;
        compiler.apply(Op::And, mask.ty, &[bits, mask], self.span)
    }
}

/// A condition on the branch of `term` that each position takes. `test` gives it, or `None` to look
/// inside a `?:` or a `bitcast`.
fn in_taken_branch(
    compiler: &mut Compiler,
    term: Term,
    span: &Span,
    test: &dyn Fn(&mut Compiler, Term) -> Compiled<Option<Term>>,
) -> Compiled<Term> {
    // Branches are shared, and may nest far deeper than the stack.
    let (mut known, mut pending) = (std::collections::HashMap::new(), vec![term]);
    while let Some(&next) = pending.last() {
        if known.contains_key(&next) {
            pending.pop();
        } else if let Some(condition) = test(compiler, next)? {
            known.insert(next, condition);
        } else {
            let operands = compiler.graph.node(next).expect("only a node has an inside").operands.clone();
            let branches = &operands[usize::from(operands.len() > 1)..];
            match branches
                .iter()
                .map(|branch| known.get(branch).copied())
                .collect::<Option<Vec<_>>>()
                .as_deref()
            {
                Some(&[only]) => _ = known.insert(next, only),
                Some(conditions) => {
                    known.insert(next, pick_flag(compiler, operands[0], conditions, span));
                }
                None => pending.extend(branches),
            }
        }
    }
    Ok(known[&term])
}

/// As [`Compiler::pick`], but plainly false if all are.
fn pick_flag(compiler: &mut Compiler, index: Term, items: &[Term], span: &Span) -> Term {
    if items.iter().all(|&item| item == Term::FALSE) {
        Term::FALSE
    } else {
        compiler.pick(index, items, span)
    }
}

fn tolerance(compiler: &mut Compiler, amount: &Expr) -> Compiled<Term> {
    let (term, span) = (compiler.scalar(amount)?, &amount.span);
    if term.ty == Ty::Bool {
        return Err(compiler.expected("a number", &term.into(), span));
    }
    let amount = compiler.apply(Op::Convert, Ty::Real, &[term], span)?;
    let finite = compiler.apply(Op::Function(Function::IsFinite), Ty::Bool, &[amount], span)?;
    let positive = compiler.apply(Op::Le, Ty::Bool, &[Term::real(0.0), amount], span)?;
    let valid = compiler.and(finite, positive, span);
    compiler.apply(
        Op::Require("a tolerance must be finite and not negative"),
        Ty::Real,
        &[amount, valid, amount],
        span,
    )
}

fn leaves_open(value: &Value) -> bool {
    match value {
        Value::Any | Value::OneOf(_) => true,
        Value::Choice(_, items) => items.iter().any(leaves_open),
        _ => false,
    }
}

fn unsigned(ty: Ty) -> Ty {
    ty.typed().map_or(ty, |scalar| Ty::Typed(scalar.unsigned()))
}
