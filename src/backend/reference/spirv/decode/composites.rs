//! Vectors, matrices and structures. Most of their instructions only rearrange rows, and cost nothing.

use rspirv::spirv::Op;

use super::super::hazards::UnsetSource;
use super::{Component, Decoder, Decoding, Statement};

impl Decoder<'_> {
    pub fn composite(&mut self, statement: &Statement) -> Decoding<Option<Vec<Component>>> {
        use Op::*;
        let (ids, [first, second, third]) = (statement.operands, statement.first());
        Ok(Some(match statement.op {
            CompositeConstruct | ConstantComposite | SpecConstantComposite | CopyLogical | SampledImage => {
                // Its leaves are counted first, since a few nested constants can be huge.
                self.ty(statement.ty)?.leaves()?;
                self.all_components(ids)?.concat()
            }
            CompositeConstructReplicateEXT
            | ConstantCompositeReplicateEXT
            | SpecConstantCompositeReplicateEXT => {
                let count = self.ty(statement.ty)?.leaves()?.len();
                self.components(first)?.iter().cycle().take(count).copied().collect()
            }
            CompositeExtract => self.components(first)?[self.type_of(first)?.scalars_at(&ids[1..])].to_vec(),
            CompositeInsert => {
                let mut whole = self.components(second)?.to_vec();
                whole[self.type_of(second)?.scalars_at(&ids[2..])].copy_from_slice(&self.components(first)?);
                whole
            }
            VectorShuffle => {
                let both = self.all_components(&ids[..2])?.concat();
                let unset = self.undefined_like(both[0]);
                ids[2..].iter().map(|&at| both.get(at as usize).copied().unwrap_or(unset)).collect()
            }
            VectorExtractDynamic => {
                let (vector, index) = (self.components(first)?, self.scalar(second)?);
                vec![self.pick(&vector, index)]
            }
            VectorInsertDynamic => {
                let (vector, new, index) =
                    (self.components(first)?, self.scalar(second)?, self.scalar(third)?);
                let replace = |(&old, at): (&Component, u64)| {
                    let is_it = self.with_constant(IEqual, index, at);
                    self.select(is_it, new, old)
                };
                vector.iter().zip(0..).map(replace).collect()
            }
            Select => self.each(ids, |own, it| own.select(it[0], it[1], it[2]))?,
            Dot => {
                let (a, b) = (self.components(first)?, self.components(second)?);
                vec![self.dot(&a, &b)]
            }
            Transpose => transposed(&self.components(first)?, self.type_of(first)?.rows()),
            MatrixTimesVector | MatrixTimesMatrix | VectorTimesMatrix | OuterProduct => {
                let (left, right) = (self.components(first)?, self.components(second)?);
                let rows = match statement.op {
                    VectorTimesMatrix => 1,
                    OuterProduct => left.len(),
                    _ => self.type_of(first)?.rows(),
                };
                let (by_rows, inner) = (transposed(&left, rows), left.len() / rows);
                let pairs = right
                    .chunks(inner)
                    .flat_map(|column| by_rows.chunks(inner).map(move |row| (row, column)));
                pairs.map(|(row, column)| self.dot(row, column)).collect()
            }
            _ => return Ok(None),
        }))
    }

    fn undefined_like(&mut self, model: Component) -> Component {
        let unset = self.draft.unset(UnsetSource::Undefined(self.draft.site));
        self.truncated(Component::of_rows(model.ty, || unset))
    }

    /// An index past the end gives an unset value.
    pub fn pick(&mut self, vector: &[Component], index: Component) -> Component {
        let unset = self.undefined_like(vector[0]);
        vector.iter().zip(0..).fold(unset, |other, (&own, at)| {
            let is_it = self.with_constant(Op::IEqual, index, at);
            self.select(is_it, own, other)
        })
    }

    pub fn dot(&mut self, a: &[Component], b: &[Component]) -> Component {
        let first = self.real(Op::FMul, a[0], b[0]);
        a.iter().zip(b).skip(1).fold(first, |sum, (&a, &b)| {
            let product = self.real(Op::FMul, a, b);
            self.real(Op::FAdd, sum, product)
        })
    }

    pub fn cross(&mut self, a: &[Component], b: &[Component]) -> Vec<Component> {
        let minor = |[i, j]: [usize; 2]| self.determinant(&[a[i], a[j], b[i], b[j]]);
        [[1, 2], [2, 0], [0, 1]].map(minor).to_vec()
    }

    pub fn determinant(&mut self, matrix: &[Component]) -> Component {
        let size = matrix.len().isqrt();
        if size == 1 {
            return matrix[0];
        }
        let cofactors: Vec<Component> = (0..size).map(|row| self.cofactor(matrix, 0, row)).collect();
        self.dot(&matrix[..size], &cofactors)
    }

    fn cofactor(&mut self, matrix: &[Component], column: usize, row: usize) -> Component {
        let size = matrix.len().isqrt();
        let others = (0..matrix.len()).filter(|at| at / size != column && at % size != row);
        let minor = self.determinant(&others.map(|at| matrix[at]).collect::<Vec<_>>());
        if (column + row) % 2 == 1 { self.opposite(minor) } else { minor }
    }

    pub fn inverse(&mut self, matrix: &[Component]) -> Vec<Component> {
        let (size, determinant) = (matrix.len().isqrt(), self.determinant(matrix));
        let element = |at: usize| {
            let cofactor = self.cofactor(matrix, at % size, at / size);
            self.real(Op::FDiv, cofactor, determinant)
        };
        (0..matrix.len()).map(element).collect()
    }
}

/// A matrix lies column after column.
fn transposed(matrix: &[Component], rows: usize) -> Vec<Component> {
    (0..rows).flat_map(|row| matrix.iter().skip(row).step_by(rows).copied()).collect()
}
