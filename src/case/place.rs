//! A place and its formula, taken apart into scalars: what assignments and checks have in common.

use std::sync::Arc;

use super::shape;
use crate::base::diag::{Diagnostic, Span};
use crate::formula::compile::{Compiled, Compiler, RegisterRef, Value, View};
use crate::formula::{Axis, Domain, Field, Fold, Memory, Op, Term, Ty, Type};
use crate::num::ScalarType;
use crate::syntax::ast::{Expr, ExprKind, Name, Subscript};

pub const WAVE_AXIS: usize = Axis::LANE + 1;

pub struct Place<'e> {
    pub target: PlaceRoot,
    /// Those of its new index names.
    pub axes: Vec<Axis>,
    /// False past the end of a slice whose length is not constant.
    inside: Term,
    selection: Option<&'e Expr>,
    pub span: &'e Span,
}

pub enum PlaceRoot {
    View(View),
    Register(Arc<RegisterRef>),
}

/// The scalars of one field, word or register, and what the formula gives each.
pub struct Portion {
    pub label: String,
    pub axes: Vec<Axis>,
    pub selected: Term,
    pub ty: Ty,
    /// Each memory that holds a piece, and the offset in it.
    pub pieces: Vec<(Memory, Term)>,
    /// Still untyped, and perhaps `any` or `oneof`.
    pub value: Value,
    /// For a register that a wave shares: the wave. `selected` and `value` are then per lane.
    pub wave: Option<Term>,
}

/// The buffer or register at the start of a place, and what follows it, innermost first.
pub fn root(place: &Expr) -> (&Expr, Vec<&Expr>) {
    match &place.kind {
        ExprKind::Index(base, _) if matches!(base.as_name(), Some("v" | "s")) => (place, Vec::new()),
        ExprKind::Index(base, _) | ExprKind::Field(base, _) => {
            let (root, mut steps) = root(base);
            steps.push(place);
            (root, steps)
        }
        _ => (place, Vec::new()),
    }
}

impl<'e> Place<'e> {
    pub fn resolve(
        compiler: &mut Compiler,
        place: &'e Expr,
        selection: Option<&'e Expr>,
    ) -> Compiled<Place<'e>> {
        let (root, steps) = root(place);
        let mut value = compiler.reference(root)?;
        let (mut axes, mut inside) = (Vec::new(), Term::TRUE);
        for step in steps {
            value = match (&step.kind, &value) {
                (ExprKind::Field(_, field), _) => compiler.field(&value, field)?,
                (_, Value::Register(_)) => {
                    let help = "`where lane == 3` selects one lane";
                    return Err(step
                        .span
                        .error("a register is set or checked in every lane")
                        .with_help(help));
                }
                (ExprKind::Index(_, subscript), _) => match (new_name(compiler, subscript), &value) {
                    (Some(name), Value::View(view)) if matches!(view.ty, Type::Array(..)) => {
                        let extent = view.ty.dimensions()[0];
                        let axis = Axis { id: WAVE_AXIS + 1 + axes.len(), name: name.text.clone(), extent };
                        let (index, element) = along(compiler, view, &axis, &mut inside, &step.span)?;
                        compiler.bind_index(&name, index.into())?;
                        axes.push(axis);
                        element.into()
                    }
                    _ => compiler.subscripted(&value, subscript, &step.span)?,
                },
                _ => unreachable!("a step is a subscript or a field"),
            };
        }
        let target = match value {
            Value::View(view) if matches!(view.memory, Memory::Buffer(_)) => PlaceRoot::View((*view).clone()),
            Value::Register(register) if register.lane.is_none() => PlaceRoot::Register(register),
            _ => return Err(not_a_place(root)),
        };
        Ok(Place { target, axes, inside, selection, span: &place.span })
    }

    pub fn of_view(view: View, span: &'e Span) -> Place<'e> {
        Place { target: PlaceRoot::View(view), axes: Vec::new(), inside: Term::TRUE, selection: None, span }
    }

    /// It is all of a buffer, with no `where`.
    pub fn is_whole(&self, compiler: &Compiler) -> bool {
        let PlaceRoot::View(View { memory: Memory::Buffer(buffer), ty, length: None, .. }) = &self.target
        else {
            return false;
        };
        let scalars =
            self.axes.iter().fold(ty.scalars(), |scalars, axis| scalars.saturating_mul(axis.extent));
        self.selection.is_none()
            && self.inside == Term::TRUE
            && scalars == compiler.scope.buffers[*buffer].ty.scalars()
    }

    /// Calls `each` for every part, while the names that its formulas see are in force.
    pub fn for_parts<T>(
        &self,
        compiler: &mut Compiler,
        formula: &Formula,
        mut each: impl FnMut(&mut Compiler, Portion) -> Compiled<T>,
    ) -> Compiled<Vec<T>> {
        match &self.target {
            PlaceRoot::Register(register) => {
                let selected = self.selected(compiler)?;
                let value = compiler.only_if(selected, self.span, |compiler| formula.value(compiler))?;
                let parts = self.register_parts(compiler, register, selected, value, formula.span)?;
                parts.into_iter().map(|part| each(compiler, part)).collect()
            }
            PlaceRoot::View(view) => {
                if let Some(part) = self.freed(compiler, view, formula) {
                    return Ok(vec![each(compiler, part)?]);
                }
                let part = |fields: Vec<usize>| {
                    compiler.scoped(|compiler| {
                        let part = self.view_part(compiler, view, &fields, formula)?;
                        each(compiler, part)
                    })
                };
                leaves(&view.ty).into_iter().map(part).collect()
            }
        }
    }

    /// A `where` guards the bounds of a slice, and they guard a `where` that uses its index.
    fn selected(&self, compiler: &mut Compiler) -> Compiled<Term> {
        let condition = self.selection.map_or(Ok(Term::TRUE), |condition| compiler.condition(condition))?;
        Ok(compiler.both(self.inside, condition, self.span))
    }

    pub(super) fn label(&self) -> String {
        self.span.text().split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// `any` frees the padding of records too, so it takes them as plain words.
    fn freed(&self, compiler: &mut Compiler, view: &View, formula: &Formula) -> Option<Portion> {
        let is_any = matches!(view.ty.innermost(), Type::Record(_))
            && compiler.aside(|compiler| formula.value(compiler)).is_ok_and(|value| value == Value::Any);
        let mut selected = is_any.then(|| self.selected(compiler).ok())??;
        let word = ScalarType::unsigned_of(view.ty.granule());
        let extent = view.ty.bytes() / view.ty.granule();
        let length = match (&view.ty, view.length) {
            (Type::Array(element, _), Some(length)) => {
                Some(compiler.int(Op::Mul, length, element.bytes() / view.ty.granule(), self.span).ok()?)
            }
            _ => None,
        };
        let words = View { ty: Type::array(Type::Scalar(word), extent), length, ..view.clone() };
        let axis = self.inner_axis(0, extent);
        let (_, word_view) = along(compiler, &words, &axis, &mut selected, self.span).ok()?;
        let (axes, pieces) = ([&self.axes[..], &[axis]].concat(), vec![(view.memory, word_view.offset)]);
        Some(Portion {
            label: self.label(),
            axes,
            selected,
            ty: Ty::Typed(word),
            pieces,
            value: Value::Any,
            wave: None,
        })
    }

    fn inner_axis(&self, depth: usize, extent: u64) -> Axis {
        Axis { id: WAVE_AXIS + 1 + self.axes.len() + depth, name: String::new(), extent }
    }

    /// The part that is reached by taking these fields of the records on the way.
    fn view_part(
        &self,
        compiler: &mut Compiler,
        whole: &View,
        fields: &[usize],
        formula: &Formula,
    ) -> Compiled<Portion> {
        let span = self.span;
        let (mut view, mut label, mut axes) = (whole.clone(), self.label(), self.axes.clone());
        let (mut flat, mut inside, mut fields) = (Term::int(0), Term::TRUE, fields.iter());
        let mut path = Vec::new();
        let scalar = loop {
            match view.ty.clone() {
                Type::Scalar(scalar) => break scalar,
                Type::Array(element, extent) => {
                    let axis = self.inner_axis(axes.len() - self.axes.len(), extent);
                    let length = view.length.unwrap_or(Term::int(extent));
                    let index;
                    (index, view) = along(compiler, &view, &axis, &mut inside, span)?;
                    let before = compiler.int(Op::Mul, index, element.scalars(), span)?;
                    flat = compiler.int(Op::Add, flat, before, span)?;
                    axes.push(axis);
                    path.push(shape::Descent::Index { index, length });
                }
                Type::Record(record) => {
                    let position = *fields.next().expect("a leaf names a field of each record");
                    let field = &record.fields[position];
                    view = View {
                        ty: field.ty.clone(),
                        offset: compiler.int(Op::Add, view.offset, field.offset, span)?,
                        ..view
                    };
                    flat = compiler.int(Op::Add, flat, field.first_scalar, span)?;
                    label += &format!(".{}", field.name);
                    path.push(shape::Descent::Field(Arc::clone(&record), position));
                }
            }
        };
        if !path.is_empty() {
            compiler.bind_flat_index(flat);
        }
        let wanted = compiler.only_if(inside, span, |compiler| self.selected(compiler))?;
        let selected = compiler.both(inside, wanted, span);
        let (value, fits) = compiler.only_if(selected, span, |compiler| {
            let value = formula.value(compiler)?;
            shape::project(compiler, value, &whole.ty, &path, formula.span)
        })?;
        let lengths = Op::Require("the list and the slice differ in length");
        let inside = compiler.apply(lengths, Ty::Bool, &[inside, fits, Term::int(0)], formula.span)?;
        let selected = compiler.both(inside, wanted, span);
        Ok(Portion {
            label,
            axes,
            selected,
            ty: Ty::Typed(scalar),
            pieces: vec![(view.memory, view.offset)],
            value,
            wave: None,
        })
    }
}

/// The right side of a statement.
pub struct Formula<'e> {
    source: Result<&'e Expr, Value>,
    pub span: &'e Span,
}

impl<'e> Formula<'e> {
    pub fn written(formula: &'e Expr) -> Formula<'e> {
        Formula { source: Ok(formula), span: &formula.span }
    }

    pub fn given(value: Value, span: &'e Span) -> Formula<'e> {
        Formula { source: Err(value), span }
    }

    fn value(&self, compiler: &mut Compiler) -> Compiled<Value> {
        self.source.as_ref().map_or_else(|value| Ok(value.clone()), |formula| compiler.reference(formula))
    }
}

impl Portion {
    /// A per-lane term as the one value of the part's position, folded over the lanes that `keep` it.
    pub fn shared(
        &self,
        compiler: &mut Compiler,
        fold: Fold,
        keep: Term,
        term: Term,
        span: &Span,
    ) -> Compiled<Term> {
        match self.wave {
            Some(wave) if compiler.graph.depends_on_lane(term) => {
                compiler.over_wave(fold, wave, [keep, term], false, span)
            }
            _ => Ok(term),
        }
    }
}

/// The axes, after the lane if one of the terms depends on it.
pub fn domain(compiler: &mut Compiler, axes: &[Axis], terms: &[Term]) -> Domain {
    let has_lane = axes.iter().any(|axis| axis.id == Axis::LANE);
    let needs_lane = terms.iter().any(|&term| compiler.graph.depends_on_lane(term));
    Domain {
        axes: (needs_lane && !has_lane)
            .then(|| compiler.lane_axis())
            .into_iter()
            .chain(axes.iter().cloned())
            .collect(),
    }
}

pub fn not_a_place(root: &Expr) -> Diagnostic {
    root.span.error(format!("`{}` is not a buffer or a register", root.span.text()))
}

/// The index along an array, and its element there.
fn along(
    compiler: &mut Compiler,
    array: &View,
    axis: &Axis,
    inside: &mut Term,
    span: &Span,
) -> Compiled<(Term, View)> {
    let index = compiler.axis(axis, span);
    if let Some(length) = array.length {
        let below = compiler.int(Op::Lt, index, length, span)?;
        *inside = compiler.and(*inside, below, span);
    }
    Ok((index, compiler.element(array, index, span)?))
}

fn new_name(compiler: &Compiler, subscript: &Subscript) -> Option<Name> {
    let Subscript::At(index) = subscript else { return None };
    let name = index.as_name().filter(|name| !compiler.is_defined(name) && !Compiler::is_reserved(name))?;
    Some(Name { text: name.to_owned(), span: index.span.clone() })
}

/// For each scalar field, the field to take in each record on the way to it.
fn leaves(ty: &Type) -> Vec<Vec<usize>> {
    let Type::Record(record) = ty.innermost() else { return vec![Vec::new()] };
    let under = |(position, field): (usize, &Field)| {
        leaves(&field.ty).into_iter().map(move |rest| [vec![position], rest].concat())
    };
    record.fields.iter().enumerate().flat_map(under).collect()
}
