//! The stages of a pipeline that a shader may be written for.

use std::fmt;

use rspirv::spirv::ExecutionModel;

/// The stages of a draw are in the order in which they run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Stage {
    #[default]
    Compute,
    Vertex,
    TessellationControl,
    TessellationEvaluation,
    Geometry,
    Fragment,
}

impl Stage {
    const NAMES: [(Stage, &str); 6] = [
        (Stage::Compute, "compute"),
        (Stage::Vertex, "vertex"),
        (Stage::TessellationControl, "tessellation_control"),
        (Stage::TessellationEvaluation, "tessellation_evaluation"),
        (Stage::Geometry, "geometry"),
        (Stage::Fragment, "fragment"),
    ];

    pub fn named(name: &str) -> Option<Stage> {
        Stage::NAMES.iter().find(|(_, own)| *own == name).map(|&(stage, _)| stage)
    }

    pub(super) fn execution_model(self) -> ExecutionModel {
        match self {
            Stage::Compute => ExecutionModel::GLCompute,
            Stage::Vertex => ExecutionModel::Vertex,
            Stage::TessellationControl => ExecutionModel::TessellationControl,
            Stage::TessellationEvaluation => ExecutionModel::TessellationEvaluation,
            Stage::Geometry => ExecutionModel::Geometry,
            Stage::Fragment => ExecutionModel::Fragment,
        }
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Stage::NAMES[*self as usize].1)
    }
}
