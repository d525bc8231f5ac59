//! Image instructions. Their operands are put in fixed places, so that one operation serves them all.

use std::rc::Rc;

use rspirv::spirv::{FPRoundingMode, ImageOperands, Op};

use super::super::decoded::image_input::*;
use super::super::decoded::{Action, ImageAction, ImageOp, RowId, fixed};
use super::types::{F32, Form, U32, U64, width};
use super::{Component, Decoder, Decoding, Statement};
use crate::spirv::{Dimension, Scalar};

/// An image operation that is being put together.
struct Request {
    op: ImageOp,
    inputs: [RowId; COUNT],
    /// For a gather, an offset for each of its texels.
    offsets: Option<Rc<[Component]>>,
}

impl Decoder<'_> {
    pub fn image_statement(&mut self, statement: &Statement) -> Decoding<Option<Vec<Component>>> {
        use Op::*;
        let (op, [image, coordinates, third]) = (statement.op, statement.first());
        let compares =
            matches!(op, ImageSampleDrefExplicitLod | ImageSampleProjDrefExplicitLod | ImageDrefGather);
        let (kind, fixed_operands) = match op {
            Image => return Ok(Some(vec![self.scalar(image)?])),
            ImageRead | ImageFetch => (ImageAction::Read, 2),
            ImageWrite => (ImageAction::Write, 3),
            ImageTexelPointer => (ImageAction::Address, 3),
            ImageQuerySize | ImageQuerySizeLod => (ImageAction::Size, 2),
            ImageQueryLevels => (ImageAction::Levels, 1),
            ImageQuerySamples => (ImageAction::Samples, 1),
            ImageGather => (ImageAction::Gather { compares, channel: self.literal(third)? as usize % 4 }, 3),
            ImageDrefGather => (ImageAction::Gather { compares, channel: 0 }, 3),
            ImageSampleExplicitLod
            | ImageSampleProjExplicitLod
            | ImageSampleDrefExplicitLod
            | ImageSampleProjDrefExplicitLod => {
                (ImageAction::Sample { compares, has_gradients: false }, 2 + usize::from(compares))
            }
            _ => return Ok(None),
        };
        let mut request = self.image_request(image, kind)?;
        self.image_operands(&mut request, statement.skipping(fixed_operands).operands)?;
        let ImageOp { dimension, arrayed, .. } = request.op;
        let axes = match dimension {
            Dimension::One | Dimension::Buffer => 1,
            Dimension::Two | Dimension::Cube => 2,
            Dimension::Three => 3,
        };
        if matches!(kind, ImageAction::Size | ImageAction::Levels | ImageAction::Samples) {
            if op == ImageQuerySizeLod {
                self.put(&mut request, LEVEL, coordinates)?;
            }
            let (sizes, ty) = (self.run_image(request, U32), self.ty(statement.ty)?.scalar());
            let wanted = if kind != ImageAction::Size {
                vec![0]
            } else {
                (0..axes).chain(arrayed.then_some(3)).collect()
            };
            return Ok(Some(wanted.into_iter().map(|at| self.resized(sizes[at], ty, false)).collect()));
        }
        self.put(&mut request, COORDINATES, coordinates)?;
        if compares || kind == ImageAction::Address {
            self.put(&mut request, if compares { REFERENCE } else { SAMPLE }, third)?;
        }
        if matches!(op, ImageSampleProjExplicitLod | ImageSampleProjDrefExplicitLod) {
            let real = |row: RowId| Component::word(row).cast(F32);
            let divisor = real(request.inputs[COORDINATES + axes]);
            for at in (COORDINATES..COORDINATES + axes).chain([REFERENCE]) {
                request.inputs[at] = self.real(FDiv, real(request.inputs[at]), divisor).rows[0];
            }
        }
        if kind == ImageAction::Write {
            for (at, &given) in (TEXEL..).step_by(2).zip(&*self.components(third)?) {
                let value = if given.is_wide() { given } else { self.as_word(given) };
                request.inputs[at..at + 2].copy_from_slice(&value.rows);
            }
            self.run_image(request, U32);
            return Ok(Some(Vec::new()));
        }
        let result = self.ty(statement.ty)?;
        let mut values = match request.offsets.take() {
            None => self.run_image(request, result.scalar()),
            // Each offset gives the texel that a plain gather would give last.
            Some(offsets) => {
                let gather = |offset: &[Component]| {
                    let mut inputs = request.inputs;
                    inputs[OFFSET..OFFSET + 2]
                        .copy_from_slice(&[0, 1].map(|at| self.as_word(offset[at]).rows[0]));
                    self.run_image(Request { op: request.op, inputs, offsets: None }, result.scalar())[3]
                };
                offsets.chunks(2).map(gather).collect()
            }
        };
        values.truncate(result.scalars as usize);
        Ok(Some(values))
    }

    fn image_request(&mut self, image: u32, kind: ImageAction) -> Decoding<Request> {
        let (ty, handles) = if kind == ImageAction::Address {
            let pointer = self.pointer(image)?;
            (Rc::clone(&pointer.target), self.load(&pointer, &[])?.into())
        } else {
            (self.type_of(image)?, self.components(image)?)
        };
        let Form::Image { dimension, arrayed } = ty.form else { return Err(self.refusal(image)) };
        let mut inputs = [fixed::ZERO; COUNT];
        inputs[IMAGE] = handles[0].rows[0];
        inputs[SAMPLER] = handles[handles.len() - 1].rows[0];
        Ok(Request { op: ImageOp { kind, dimension, arrayed, reach: None }, inputs, offsets: None })
    }

    fn image_operands(&mut self, request: &mut Request, operands: &[u32]) -> Decoding<()> {
        let mask = ImageOperands::from_bits_retain(operands.first().copied().unwrap_or(0));
        let (mut ids, mut flushed) = (operands.iter().skip(1), None);
        let mut next = || ids.next().copied().unwrap_or(0);
        for operand in (0..32).map(|bit| mask & ImageOperands::from_bits_retain(1 << bit)) {
            match operand {
                ImageOperands::LOD => self.put(request, LEVEL, next())?,
                ImageOperands::SAMPLE => self.put(request, SAMPLE, next())?,
                ImageOperands::GRAD => {
                    self.put(request, GRADIENTS, next())?;
                    self.put(request, GRADIENTS + 3, next())?;
                    if let ImageAction::Sample { has_gradients, .. } = &mut request.op.kind {
                        *has_gradients = true;
                    }
                }
                ImageOperands::CONST_OFFSET | ImageOperands::OFFSET => self.put(request, OFFSET, next())?,
                ImageOperands::CONST_OFFSETS | ImageOperands::OFFSETS => {
                    request.offsets = Some(self.components(next())?);
                }
                ImageOperands::MAKE_TEXEL_AVAILABLE | ImageOperands::MAKE_TEXEL_VISIBLE => {
                    flushed = Some(next())
                }
                ImageOperands::BIAS | ImageOperands::MIN_LOD => {
                    return Err(format!("the image operand {operand:?}"));
                }
                _ => {}
            }
        }
        // Whether the variable is `Coherent` is known once the image is.
        request.op.reach =
            self.reach(true, mask.contains(ImageOperands::NON_PRIVATE_TEXEL), flushed.as_ref())?;
        Ok(())
    }

    fn put(&mut self, request: &mut Request, first: usize, id: u32) -> Decoding<()> {
        for (at, &component) in (first..).zip(&*self.components(id)?) {
            request.inputs[at] = self.as_word(component).rows[0];
        }
        Ok(())
    }

    fn as_word(&mut self, component: Component) -> Component {
        match component.ty {
            Scalar::Float { .. } => self.float_to_float(component, F32, FPRoundingMode::RTE),
            ty => self.resized(component, U32, matches!(ty, Scalar::Int { signed: true, .. })),
        }
    }

    fn run_image(&mut self, request: Request, ty: Scalar) -> Vec<Component> {
        let outputs = if request.op.kind == ImageAction::Write { 0 } else { 8 };
        let rows = self.draft.emit(Action::Image(Box::new(request.op)), request.inputs.to_vec(), outputs);
        let value = |rows: &[RowId]| match ty {
            Scalar::Float { .. } => {
                self.float_to_float(Component::word(rows[0]).cast(F32), ty, FPRoundingMode::RTE)
            }
            _ if width(ty) == 64 => Component { ty: U64, rows: [rows[0], rows[1]] },
            _ => self.resized(Component::word(rows[0]), ty, false),
        };
        rows.chunks(2).map(value).collect()
    }
}
