//! Compiles `expect`, `snapshot` and `assert` into comparisons. The verdict of each element is
//! itself a formula, so it is evaluated in columns like any other.

use super::place::{self, Formula, Place, PlaceRoot, Portion};
use super::rule::{Rule, Ruling};
use super::{Check, CheckKind, Comparison, Formulas};
use crate::base::diag::{Diagnostic, Span};
use crate::base::memory::POISON_WORD;
use crate::formula::compile::{Compiled, Compiler, Value};
use crate::formula::{Axis, Domain, Fold, Kind, Op, Term, Ty, Type};
use crate::syntax::ast::{Expectation, Expr};

pub fn expect(compiler: &mut Compiler, statement: &Expectation, span: &Span) -> Compiled<Check> {
    if let (Some(mask), false) = (&statement.mask, statement.tolerances.is_empty()) {
        return Err(mask.span.error("`mask` compares bits exactly, so it does not go with `within`"));
    }
    let place = Place::resolve(compiler, &statement.place, statement.selection.as_ref())?;
    let formula = Formula::written(&statement.formula);
    let mut comparisons = place.for_parts(compiler, &formula, |compiler, part| {
        let rule = compiler.only_if(part.selected, span, |compiler| Rule::new(compiler, statement, &part))?;
        let ruling = compiler.only_if(part.selected, span, |compiler| rule.ruling(compiler, &part.value))?;
        if statement.unordered && ruling.open != Term::FALSE {
            return Err(span.error(
                "`unordered` needs exact values, without `within`, `any`, `oneof` or a mask that varies",
            ));
        }
        comparison(compiler, part, &rule, ruling)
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
        comparison(compiler, part, &rule, Ruling::always(true))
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
        needs_value: Term::bool(!looks_for_poison(compiler, holds)),
        holds,
        holds_exactly: None,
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

fn comparison(compiler: &mut Compiler, part: Portion, rule: &Rule, ruling: Ruling) -> Compiled<Comparison> {
    let (span, in_lane) = (rule.span, part.selected);
    let mut holds = part.shared(compiler, Fold::All, in_lane, ruling.holds, span)?;
    let compared_in_lane = compiler.and(in_lane, ruling.compared, span);
    let mut expected = Vec::new();
    for term in ruling.expected {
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
    let compared = if ruling.compared == Term::FALSE {
        Term::FALSE
    } else {
        part.shared(compiler, Fold::Some, Term::TRUE, compared_in_lane, span)?
    };
    let needs_value = match ruling.expects_poison {
        // A `where` that looks for the poison is there to leave unwritten results out.
        _ if looks_for_poison(compiler, in_lane) => Term::FALSE,
        Term::TRUE => Term::FALSE,
        Term::FALSE => compared,
        expects_poison => {
            let expects_value = compiler.not(expects_poison, span);
            let in_lane = compiler.and(compared_in_lane, expects_value, span);
            part.shared(compiler, Fold::Some, Term::TRUE, in_lane, span)?
        }
    };
    let holds_exactly = expected.first().filter(|_| !rule.tolerances.is_empty()).map(|&first| {
        let is_same = compiler.apply(Op::Same { any_nan: true }, Ty::Bool, &[rule.actual, first], span)?;
        Ok::<_, Diagnostic>(compiler.select(compared, is_same, Term::TRUE, span))
    });
    let holds_exactly = holds_exactly.transpose()?;
    let open = part.shared(compiler, Fold::Some, in_lane, ruling.open, span)?;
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
        needs_value,
        holds,
        holds_exactly,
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
        PlaceRoot::View(view) if matches!(view.ty, Type::Array(..)) => Some(outer),
        PlaceRoot::View(view) if view.offset.value().is_none() => outer.checked_sub(1),
        _ => None,
    };
    let axis = position.and_then(|position| comparisons.first()?.domain.axes.get(position));
    axis.map(|axis| CheckKind::Unordered { axis: axis.id })
        .ok_or_else(|| place.span.error("`unordered` compares an array or a slice"))
}

/// Whether a condition names the poison, or spells out a word of it.
fn looks_for_poison(compiler: &Compiler, condition: Term) -> bool {
    compiler.graph.mentions_poison(condition)
        || compiler.graph.has_constant(condition, |value| value as u32 == POISON_WORD)
}

impl Check {
    pub fn reads_no_result(span: &Span) -> Diagnostic {
        span.error("this `assert` reads no result")
            .with_help("a name means the value before the dispatch; `after(x[j])` reads a result")
    }
}
