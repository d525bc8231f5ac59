//! Compiles `expect`, `snapshot` and `assert` into comparisons. The verdict of each element is
//! itself a formula, so it is evaluated in columns like any other.

use super::place::{self, Formula, Part, Place, Target};
use super::{Check, CheckKind, Comparison, Formulas};
use crate::base::diag::{Diagnostic, Span};
use crate::formula::compile::{Compiled, Compiler, Value};
use crate::formula::{Axis, Domain, Fold, Function, Kind, Op, Term, Ty, Type};
use crate::syntax::ast::{Expectation, Expr, Unit};

pub fn expect(compiler: &mut Compiler, statement: &Expectation, span: &Span) -> Compiled<Check> {
    if let (Some(mask), false) = (&statement.mask, statement.tolerances.is_empty()) {
        return Err(mask.span.error("`mask` compares bits exactly, so it does not go with `within`"));
    }
    let place = Place::resolve(compiler, &statement.place, statement.selection.as_ref())?;
    let formula = Formula::written(&statement.formula);
    let mut comparisons = place.for_parts(compiler, &formula, |compiler, part| {
        let rule = compiler.only_if(part.selected, span, |compiler| Rule::new(compiler, statement, &part))?;
        let verdict =
            compiler.only_if(part.selected, span, |compiler| rule.verdict(compiler, &part.value))?;
        if statement.unordered && verdict.open != Term::FALSE {
            return Err(span.error(
                "`unordered` needs exact values, without `within`, `any`, `oneof` or a mask that varies",
            ));
        }
        comparison(compiler, part, &rule, verdict)
    })?;
    let kind =
        if statement.unordered { unordered(compiler, &place, &mut comparisons)? } else { CheckKind::Expect };
    check(compiler, kind, comparisons, Some((&place, statement.selection.as_ref())), span)
}

pub fn snapshot(
    compiler: &mut Compiler,
    place: &Expr,
    selection: Option<&Expr>,
    span: &Span,
) -> Compiled<Check> {
    let place = Place::resolve(compiler, place, selection)?;
    // Like `poison`, a snapshot fits any shape and has no type of its own.
    let comparisons = place.for_parts(compiler, &Formula::given(Value::Poison, span), |compiler, part| {
        let actual = compiler.load_pieces(&part.pieces, part.ty, true, span)?;
        let rule = Rule { actual, mask: None, tolerances: Vec::new(), any_nan: true, span };
        comparison(
            compiler,
            part,
            &rule,
            Verdict { holds: Term::TRUE, compared: Term::TRUE, open: Term::FALSE, expected: Vec::new() },
        )
    })?;
    check(compiler, CheckKind::Snapshot, comparisons, Some((&place, selection)), span)
}

pub fn assert(compiler: &mut Compiler, condition: &Expr, span: &Span) -> Compiled<Check> {
    let holds = compiler.condition(condition)?;
    if !compiler.graph.loads(&[holds]).any(|(_, after)| after) {
        return Err(Check::reads_no_result(span));
    }
    let comparison = Comparison {
        label: "assert".into(),
        domain: place::domain(compiler, &[], &[holds]),
        selected: Term::TRUE,
        compared: Term::TRUE,
        holds,
        location: None,
        covers: Vec::new(),
        actual: holds,
        expected: vec![Term::TRUE],
        recorded: holds,
        open: Term::TRUE,
        any_nan: false,
        masked: false,
    };
    check(compiler, CheckKind::Assert, vec![comparison], None, span)
}

fn check(
    compiler: &mut Compiler,
    kind: CheckKind,
    comparisons: Vec<Comparison>,
    place: Option<(&Place, Option<&Expr>)>,
    span: &Span,
) -> Compiled<Check> {
    let is_whole = place.is_some_and(|(place, _)| place.is_whole(compiler));
    let selection = place.and_then(|(_, selection)| selection).map(|condition| &condition.span);
    let formulas = Formulas::new(compiler, span, selection, comparisons.iter().map(|own| own.selected))?;
    Ok(Check { formulas, kind, comparisons, inputs: std::mem::take(&mut compiler.inputs), is_whole })
}

/// How one part's results are compared.
struct Rule<'s> {
    actual: Term,
    mask: Option<Term>,
    tolerances: Vec<(Term, Unit)>,
    any_nan: bool,
    span: &'s Span,
}

struct Verdict {
    holds: Term,
    compared: Term,
    open: Term,
    expected: Vec<Term>,
}

impl<'s> Rule<'s> {
    fn new(compiler: &mut Compiler, statement: &'s Expectation, part: &Part) -> Compiled<Rule<'s>> {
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

    fn verdict(&self, compiler: &mut Compiler, value: &Value) -> Compiled<Verdict> {
        let span = self.span;
        match value {
            Value::Any => Ok(Verdict {
                holds: Term::TRUE,
                compared: Term::FALSE,
                open: Term::TRUE,
                expected: Vec::new(),
            }),
            Value::OneOf(items) => {
                let mut verdicts = Vec::new();
                for item in items.iter() {
                    let expected = compiler.meet(item, self.actual.ty, false, span)?;
                    verdicts.push(self.against(compiler, expected)?);
                }
                let mut whole = verdicts.remove(0);
                for verdict in verdicts {
                    // Not `||`: a fault in any alternative must show.
                    whole.holds = compiler.apply(Op::Or, Ty::Bool, &[whole.holds, verdict.holds], span)?;
                    whole.expected.extend(verdict.expected);
                }
                Ok(Verdict { open: Term::TRUE, ..whole })
            }
            Value::Choice(index, items) if leaves_open(value) => {
                let verdicts = compiler
                    .for_choice(*index, items, span, |compiler, item| self.verdict(compiler, item))?;
                let mut pick = |of: &dyn Fn(&Verdict) -> Term| {
                    compiler.pick(*index, &verdicts.iter().map(of).collect::<Vec<_>>(), span)
                };
                let most = verdicts.iter().map(|verdict| verdict.expected.len()).max().unwrap_or(0);
                // Never shown, since `any` holds. The result in its place would leave every branch's record open.
                let of_any = Term::constant(self.actual.ty, 0);
                let nth = |n: usize, verdict: &Verdict| {
                    *verdict.expected.get(n).or(verdict.expected.first()).unwrap_or(&of_any)
                };
                let never = verdicts.iter().all(|verdict| verdict.compared == Term::FALSE);
                Ok(Verdict {
                    holds: pick(&|verdict| verdict.holds),
                    compared: if never { Term::FALSE } else { pick(&|verdict| verdict.compared) },
                    open: pick(&|verdict| verdict.open),
                    expected: (0..most).map(|n| pick(&|verdict| nth(n, verdict))).collect(),
                })
            }
            _ => {
                let expected = compiler.meet(value, self.actual.ty, false, span)?;
                self.against(compiler, expected)
            }
        }
    }

    fn against(&self, compiler: &mut Compiler, expected: Term) -> Compiled<Verdict> {
        let span = self.span;
        let (actual, expected) = (self.masked(compiler, self.actual)?, self.masked(compiler, expected)?);
        let mut holds =
            compiler.apply(Op::Same { any_nan: self.any_nan }, Ty::Bool, &[actual, expected], span)?;
        for &(amount, unit) in &self.tolerances {
            let near = compiler.apply(Op::Near(unit), Ty::Bool, &[actual, expected, amount], span)?;
            // An infinity or NaN needs no tolerance, and often has none: `within abs(x) * 1e-6`.
            let mut finite = Term::TRUE;
            if expected.ty.float().is_some() {
                finite = compiler.apply(Op::Function(Function::IsFinite), Ty::Bool, &[expected], span)?;
            }
            let near = compiler.and(finite, near, span);
            holds = compiler.apply(Op::Or, Ty::Bool, &[holds, near], span)?;
        }
        let compared = match self.mask {
            Some(mask) => compiler.apply(Op::Ne, Ty::Bool, &[mask, Term::constant(mask.ty, 0)], span)?,
            None => Term::TRUE,
        };
        let open = if self.tolerances.is_empty() { compiler.not(compared, span) } else { Term::TRUE };
        Ok(Verdict { holds, compared, open, expected: vec![expected] })
    }

    fn masked(&self, compiler: &mut Compiler, value: Term) -> Compiled<Term> {
        let Some(mask) = self.mask else { return Ok(value) };
        let bits = compiler.apply(Op::Bitcast, mask.ty, &[value], self.span)?;
        compiler.apply(Op::And, mask.ty, &[bits, mask], self.span)
    }
}

fn comparison(compiler: &mut Compiler, part: Part, rule: &Rule, verdict: Verdict) -> Compiled<Comparison> {
    let (span, in_lane) = (rule.span, part.selected);
    let mut holds = part.shared(compiler, Fold::All, in_lane, verdict.holds, span)?;
    let compared_in_lane = compiler.and(in_lane, verdict.compared, span);
    let mut expected = Vec::new();
    for term in verdict.expected {
        let shared = part.shared(compiler, Fold::Agree, compared_in_lane, term, span)?;
        if shared != term {
            // Evaluating it shows a formula that differs within the wave, which is an error and no mismatch.
            let agrees = compiler.apply(Op::Same { any_nan: false }, Ty::Bool, &[shared, shared], span)?;
            holds = compiler.and(agrees, holds, span);
        }
        expected.push(shared);
    }
    let selected = part.shared(compiler, Fold::Some, Term::TRUE, in_lane, span)?;
    let holds = compiler.select(selected, holds, Term::TRUE, span);
    let compared = if verdict.compared == Term::FALSE {
        Term::FALSE
    } else {
        part.shared(compiler, Fold::Some, Term::TRUE, compared_in_lane, span)?
    };
    let open = part.shared(compiler, Fold::Some, in_lane, verdict.open, span)?;
    let recorded = rule.masked(compiler, rule.actual)?;
    let recorded = part.shared(compiler, Fold::Max, in_lane, recorded, span)?;
    let piece_ty = if part.pieces.len() == 2 { Ty::U32 } else { part.ty };
    let cover = |&(memory, offset)| {
        compiler.graph.add(Kind::Cover { memory, ty: piece_ty }, Ty::Bool, &[offset, selected], span)
    };
    let covers: Vec<Term> = part.pieces.iter().map(cover).collect();
    let terms = [&[selected, holds, compared, open, recorded], &covers[..], &expected].concat();
    Ok(Comparison {
        domain: place::domain(compiler, &part.axes, &terms),
        label: part.label,
        selected,
        compared,
        holds,
        location: Some(part.pieces[0]),
        covers,
        actual: rule.actual,
        expected,
        recorded,
        open,
        any_nan: rule.any_nan,
        masked: rule.mask.is_some(),
    })
}

/// The elements are those of the array, or else the steps of the place's last index.
fn unordered(compiler: &mut Compiler, place: &Place, comparisons: &mut [Comparison]) -> Compiled<CheckKind> {
    let has_lane = |domain: &Domain| domain.axes.first().is_some_and(|axis| axis.id == Axis::LANE);
    let by_lane = comparisons.iter().any(|comparison| has_lane(&comparison.domain));
    for comparison in comparisons.iter_mut().filter(|comparison| by_lane && !has_lane(&comparison.domain)) {
        comparison.domain.axes.insert(0, compiler.lane_axis());
    }
    let outer = usize::from(by_lane) + place.axes.len();
    let position = match &place.target {
        Target::View(view) if matches!(view.ty, Type::Array(..)) => Some(outer),
        Target::View(view) if view.offset.value().is_none() => outer.checked_sub(1),
        _ => None,
    };
    let axis = position.and_then(|position| comparisons.first()?.domain.axes.get(position));
    axis.map(|axis| CheckKind::Unordered { axis: axis.id })
        .ok_or_else(|| place.span.error("`unordered` compares an array or a slice"))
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

impl Check {
    pub fn reads_no_result(span: &Span) -> Diagnostic {
        span.error("this `assert` reads no result")
            .with_help("a name means the value before the dispatch; `after(x[j])` reads a result")
    }
}
