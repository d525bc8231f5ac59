//! What OpenCL's kernels add to a case: `push` as their arguments, and the work of OpenCL C.

use std::sync::Arc;
use std::time::Instant;

use super::declarations::Declarations;
use super::draft::Draft;
use super::shader::ShaderKind;
use super::{Case, CasePlan, Environment};
use crate::base::diag::Diagnostic;
use crate::exec::{NumberKind, PushedValue, Subgroup};
use crate::formula::Type;
use crate::shader::OpenclSource;
use crate::syntax::ast::{Statement, StatementKind};
use crate::work::{OpenclCRun, Work};

/// The values of the latest `push`, one for each argument.
pub fn pushed_values(draft: &Draft) -> Vec<PushedValue> {
    let Some((Type::Record(record), _)) = &draft.push else { return Vec::new() };
    let values = record.fields.iter().map(|field| PushedValue {
        range: field.offset as usize..(field.offset + field.ty.bytes()) as usize,
        number: match field.ty.innermost() {
            Type::Scalar(ty) => Some(NumberKind { is_float: ty.is_float(), bytes: ty.bytes() as u64 }),
            _ => None,
        },
    });
    values.collect()
}

pub fn work(draft: &Draft, source: &Arc<OpenclSource>) -> OpenclCRun {
    let size = draft.declarations.wave.as_ref().map(|wave| wave.sizes[0]);
    OpenclCRun {
        source: Arc::clone(source),
        arguments: pushed_values(draft),
        subgroup: Subgroup { size, ..Subgroup::default() },
    }
}

/// Refuses a case that every device would skip, for ever.
pub fn for_one_device(case: Case) -> Result<Case, Diagnostic> {
    if case.has_opencl_c() && !case.works().all(Work::is_opencl) {
        let error = case.span.error("no device runs both OpenCL C and this case's other shaders");
        return Err(error.with_help(
            "give each a test of its own, or compile the kernel to a module, which the reference runs",
        ));
    }
    Ok(case)
}

impl Case {
    pub fn has_opencl_c(&self) -> bool {
        self.works().any(|work| matches!(work, Work::OpenclC(_)))
    }
}

impl CasePlan {
    /// Whether it has an OpenCL kernel, for a case that cannot be built far enough to tell: one that says
    /// `skip "why" if driver != "pocl"` has no steps on any other driver.
    pub fn has_opencl_kernel(&self, environment: &Environment, deadline: Instant) -> bool {
        let (mut declarations, mut choices) =
            (Declarations::new(&self.test, environment, deadline), self.choices.iter());
        let mut pending: Vec<&Statement> = self.test.statements().map(|own| &**own).collect();
        pending.reverse();
        while let Some(statement) = pending.pop() {
            match &statement.kind {
                StatementKind::For { names, .. } => {
                    _ = choices.next().map(|own| declarations.choose(names, own))
                }
                StatementKind::Repeat { body, .. } => pending.extend(body.iter().rev().map(|own| &**own)),
                StatementKind::Shader(shader)
                    if environment.is_amd(shader)
                        || ["glsl", "hlsl", "wgsl"].contains(&&*shader.language.text) => {}
                StatementKind::Shader(shader) => match declarations.load_shader(shader).map(|own| own.kind) {
                    Ok(ShaderKind::OpenclC(_)) => return true,
                    Ok(ShaderKind::Module(module)) if module.kernel.is_some() => return true,
                    _ => {}
                },
                _ => _ = declarations.declare_for_matrix(statement, false),
            }
        }
        false
    }
}
