//! An operand in a graph.

use super::Ty;

/// A constant, or the result of a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Term {
    pub ty: Ty,
    /// Written as a hex literal, which never becomes a float unasked.
    pub hex: bool,
    /// Written as a literal that some float type cannot hold. It never becomes an infinity or a
    /// zero unasked.
    pub at_risk: bool,
    origin: Origin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Origin {
    /// In halves, since the alignment of an `i128` would make every term half as large again.
    Constant {
        high: i64,
        low: u64,
    },
    Node(usize),
}

impl Term {
    pub const TRUE: Term = Term::constant(Ty::Bool, 1);
    pub const FALSE: Term = Term::constant(Ty::Bool, 0);

    pub const fn constant(ty: Ty, value: i128) -> Term {
        let origin = Origin::Constant { high: (value >> 64) as i64, low: value as u64 };
        Term { ty, hex: false, at_risk: false, origin }
    }

    pub(super) fn of_node(ty: Ty, node: usize) -> Term {
        Term { ty, hex: false, at_risk: false, origin: Origin::Node(node) }
    }

    pub fn int(value: impl Into<i128>) -> Term {
        Term::constant(Ty::Int, value.into())
    }

    pub fn real(value: f64) -> Term {
        Term::constant(Ty::Real, value.to_bits().into())
    }

    pub fn bool(value: bool) -> Term {
        Term::constant(Ty::Bool, value.into())
    }

    pub fn with_hex(self, hex: bool) -> Term {
        Term { hex, ..self }
    }

    pub fn with_risk(self, at_risk: bool) -> Term {
        Term { at_risk, ..self }
    }

    pub fn value(self) -> Option<i128> {
        match self.origin {
            Origin::Constant { high, low } => Some(i128::from(high) << 64 | i128::from(low)),
            Origin::Node(_) => None,
        }
    }

    pub(super) fn node(self) -> Option<usize> {
        match self.origin {
            Origin::Constant { .. } => None,
            Origin::Node(node) => Some(node),
        }
    }
}
