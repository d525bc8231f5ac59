//! Statements such as `mode.ieee = false`.

use crate::amd::launch::Rounding;
use crate::base::diag::{Span, suggest};
use crate::case::declarations::Declarations;
use crate::formula::compile::{Compiled, Compiler, Value};
use crate::syntax::ast::{Assignment, Expr, ExprKind};

const ROUNDINGS: [(&str, Rounding); 4] = [
    ("nearest_even", Rounding::NearestEven),
    ("up", Rounding::Up),
    ("down", Rounding::Down),
    ("toward_zero", Rounding::TowardZero),
];

pub fn set(declarations: &mut Declarations, assignment: &Assignment, span: &Span) -> Compiled<()> {
    let field = match (&assignment.place.kind, &assignment.selection) {
        (ExprKind::Field(base, field), None) if base.as_name().is_some() => field,
        _ => return Err(span.error("a mode is set for the whole dispatch, as in `mode.ieee = false`")),
    };
    let mut mode = declarations.scope.mode;
    declarations.constants(span, |compiler| {
        compiler.reference(&assignment.place)?;
        let formula = &assignment.formula;
        match field.text.as_str() {
            "round32" => mode.round32 = rounding(compiler, formula)?,
            "round64" => mode.round64 = rounding(compiler, formula)?,
            "ieee" => mode.ieee = compiler.flag(formula)?,
            "dx10_clamp" => mode.dx10_clamp = compiler.flag(formula)?,
            "unaligned" => mode.unaligned = compiler.flag(formula)?,
            "denorm32" => mode.denorm32 = 3 * u8::from(compiler.flag(formula)?),
            _ => mode.denorm64 = 3 * u8::from(compiler.flag(formula)?),
        }
        Ok(())
    })?;
    declarations.scope.mode = mode;
    declarations.stated_modes.insert(field.text.clone());
    Ok(())
}

fn rounding(compiler: &mut Compiler, formula: &Expr) -> Compiled<Rounding> {
    let Value::Text(name) = compiler.reference(formula)? else {
        return Ok(ROUNDINGS[usize::from(compiler.number(formula, "a rounding mode's number", 0..=3u8)?)].1);
    };
    let names = ROUNDINGS.map(|(name, _)| name);
    ROUNDINGS.iter().find(|(own, _)| *own == &*name).map(|&(_, rounding)| rounding).ok_or_else(|| {
        let help = suggest(&name, names).unwrap_or_else(|| format!("the modes are {}", names.join(", ")));
        formula.span.error(format!("there is no rounding mode \"{name}\"")).with_help(help)
    })
}
