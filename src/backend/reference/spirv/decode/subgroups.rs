//! Subgroup and group instructions, all made of two: a fold over the active lanes, and a shuffle.

use rspirv::spirv::{GroupOperation, Op};

use super::super::combine::Combine;
use super::super::decoded::{Action, Fold, Scan, Team, fixed};
use super::types::{U32, U64};
use super::{Component, Decoder, Decoding, Statement};
use crate::audit::Scope;
use crate::spirv::Scalar;

impl Decoder<'_> {
    pub fn subgroup_statement(&mut self, statement: &Statement) -> Decoding<Option<Vec<Component>>> {
        use Op::*;
        let (size, op) = (self.setting.subgroup_size, statement.op);
        // The older instructions have no scope.
        let (op, operands) = match op {
            SubgroupBallotKHR => (GroupNonUniformBallot, *statement),
            SubgroupFirstInvocationKHR => (GroupNonUniformBroadcastFirst, *statement),
            SubgroupReadInvocationKHR => (GroupNonUniformBroadcast, *statement),
            SubgroupAllKHR => (GroupNonUniformAll, *statement),
            SubgroupAnyKHR => (GroupNonUniformAny, *statement),
            SubgroupAllEqualKHR => (GroupNonUniformAllEqual, *statement),
            GroupNonUniformQuadAllKHR | GroupNonUniformQuadAnyKHR => (op, *statement),
            _ if format!("{op:?}").starts_with("Group") => (op, statement.skipping(1)),
            _ => return Ok(None),
        };
        let is_scoped = operands.operands.len() < statement.operands.len();
        let is_group = is_scoped && self.scope(statement.operands[0])? == Some(Scope::Group);
        let team = if is_group { Team::Group } else { Team::Cluster(size) };
        let [first, second, third] = operands.first();
        if let Some(combine) = combine(op) {
            let (scan, team) = match GroupOperation::from_u32(first) {
                Some(GroupOperation::Reduce) => (Scan::Reduce, team),
                Some(GroupOperation::InclusiveScan) => (Scan::Inclusive, team),
                Some(GroupOperation::ExclusiveScan) => (Scan::Exclusive, team),
                Some(GroupOperation::ClusteredReduce) => (Scan::Reduce, self.cluster(third)?),
                _ => return Err("partitioned subgroup operations".into()),
            };
            return self.each(&[second], |own, it| own.fold(it[0], combine, team, scan)).map(Some);
        }
        let lane = self.lane();
        Ok(Some(match op {
            GroupNonUniformElect => {
                let lowest = self.reduce(lane, Combine::UnsignedMin, team);
                vec![self.integer(IEqual, lane, lowest)]
            }
            GroupAll
            | GroupNonUniformAll
            | GroupNonUniformQuadAllKHR
            | GroupAny
            | GroupNonUniformAny
            | GroupNonUniformQuadAnyKHR => {
                let is_all = matches!(op, GroupAll | GroupNonUniformAll | GroupNonUniformQuadAllKHR);
                let is_quad = matches!(op, GroupNonUniformQuadAllKHR | GroupNonUniformQuadAnyKHR);
                let (combine, flag) = (if is_all { Combine::And } else { Combine::Or }, self.scalar(first)?);
                vec![self.reduce(flag, combine, if is_quad { Team::Cluster(4) } else { team })]
            }
            GroupNonUniformAllEqual => {
                let lowest = self.reduce(lane, Combine::UnsignedMin, team);
                let equal =
                    self.each(&[first], |own, it| match (own.shuffle(it[0], lowest, team), it[0].ty) {
                        (model, Scalar::Float { .. }) => own.compare(FOrdEqual, it[0], model),
                        (model, _) => own.integer(IEqual, it[0], model),
                    })?;
                let all = equal.into_iter().reduce(|a, b| self.integer(LogicalAnd, a, b));
                all.map(|all| self.reduce(all, Combine::And, team)).into_iter().collect()
            }
            GroupNonUniformBallot => {
                let flag = self.scalar(first)?;
                let (none, own_bit) = (self.constant(U32, 0), self.lane_mask(|lane| 1 << lane));
                let word = |bit: Component| match self.select(flag, bit, none) {
                    vote if vote == none => none,
                    vote => self.reduce(vote, Combine::Or, team),
                };
                own_bit.into_iter().map(word).collect()
            }
            GroupNonUniformInverseBallot | GroupNonUniformBallotBitExtract => {
                let index = if op == GroupNonUniformInverseBallot { lane } else { self.scalar(second)? };
                let (words, word) = (self.components(first)?, self.with_constant(UDiv, index, 32));
                let word = self.pick(&words, word);
                let shifted = self.integer(ShiftRightLogical, word, index);
                vec![self.with_constant(BitwiseAnd, shifted, 1).cast(Scalar::Bool)]
            }
            GroupNonUniformBallotBitCount => {
                let counted = self.lane_mask(match GroupOperation::from_u32(first) {
                    Some(GroupOperation::InclusiveScan) => |lane| u128::MAX >> (127 - lane),
                    Some(GroupOperation::ExclusiveScan) => |lane| (1 << lane) - 1,
                    _ => |_| u128::MAX,
                });
                vec![self.of_ballot(second, &counted, statement, |bits| bits.count_ones().into())?]
            }
            GroupNonUniformBallotFindLSB | GroupNonUniformBallotFindMSB => {
                let all = self.lane_mask(|_| u128::MAX);
                vec![self.of_ballot(
                    first,
                    &all,
                    statement,
                    match op {
                        GroupNonUniformBallotFindLSB => {
                            |bits| if bits == 0 { -1 } else { bits.trailing_zeros().into() }
                        }
                        _ => |bits| bits.checked_ilog2().map_or(-1, i128::from),
                    },
                )?]
            }
            _ => {
                let Some(from) = self.source_lane(op, team, second, third)? else { return Ok(None) };
                self.each(&[first], |own, it| own.shuffle(it[0], from, team))?
            }
        }))
    }

    /// The lane that an instruction takes its value from. `given` and `cluster` are the operands after the value.
    fn source_lane(&mut self, op: Op, team: Team, given: u32, cluster: u32) -> Decoding<Option<Component>> {
        use Op::*;
        let lane = self.lane();
        if op == GroupNonUniformBroadcastFirst {
            return Ok(Some(self.reduce(lane, Combine::UnsignedMin, team)));
        }
        let Ok(given) = self.components(given) else { return Ok(None) };
        let (all, given) = (given.clone(), self.resized(given[0], U32, false));
        Ok(Some(match op {
            GroupBroadcast => {
                let axes = all.iter().zip(self.setting.threads).rev();
                axes.fold(self.constant(U32, 0), |sum, (&id, size)| {
                    let outer = self.with_constant(IMul, sum, size.into());
                    self.integer(IAdd, outer, Component::word(id.rows[0]))
                })
            }
            GroupNonUniformBroadcast | GroupNonUniformShuffle => given,
            GroupNonUniformShuffleXor => self.integer(BitwiseXor, lane, given),
            GroupNonUniformShuffleUp => self.integer(ISub, lane, given),
            GroupNonUniformShuffleDown => self.integer(IAdd, lane, given),
            GroupNonUniformQuadBroadcast => {
                let quad = self.with_constant(BitwiseAnd, lane, !3);
                self.integer(IAdd, quad, given)
            }
            GroupNonUniformQuadSwap => {
                let flipped = self.with_constant(IAdd, given, 1);
                self.integer(BitwiseXor, lane, flipped)
            }
            GroupNonUniformRotateKHR => {
                let Team::Cluster(size) = (if cluster == 0 { team } else { self.cluster(cluster)? }) else {
                    return Ok(None);
                };
                let (moved, within) =
                    (self.integer(IAdd, lane, given), self.constant(U32, (size - 1).into()));
                self.blend_bits(lane, moved, within)
            }
            _ => return Ok(None),
        }))
    }

    fn cluster(&mut self, size: u32) -> Decoding<Team> {
        Ok(Team::Cluster(self.literal(size)?.clamp(1, self.setting.subgroup_size.into()) as u32))
    }

    /// A function of the bits of a ballot that are also in the mask.
    fn of_ballot(
        &mut self,
        ballot: u32,
        mask: &[Component],
        statement: &Statement,
        function: fn(u128) -> i128,
    ) -> Decoding<Component> {
        let words = self.components(ballot)?;
        let words: Vec<_> =
            words.iter().zip(mask).map(|(&word, &mask)| self.integer(Op::BitwiseAnd, word, mask)).collect();
        let (halves, ty) = (self.reinterpret(&words, U64), self.ty(statement.ty)?.scalar());
        Ok(self.exact(ty, &halves, false, move |[low, high, _]| function(low as u128 | (high as u128) << 64)))
    }

    fn reduce(&mut self, value: Component, combine: Combine, team: Team) -> Component {
        self.fold(value, combine, team, Scan::Reduce)
    }

    fn fold(&mut self, value: Component, combine: Combine, team: Team, scan: Scan) -> Component {
        self.across(Action::Fold(Fold { combine, bits: value.bits(), team, scan }), value, None)
    }

    fn shuffle(&mut self, value: Component, from: Component, team: Team) -> Component {
        let shuffled = self.across(Action::Shuffle(team), value, Some(from));
        self.truncated(shuffled)
    }

    fn across(&mut self, action: Action, value: Component, lane: Option<Component>) -> Component {
        let inputs = value.rows.into_iter().chain(lane.map(|lane| lane.rows[0])).collect();
        let mut rows = self.draft.emit(action, inputs, value.used_rows().len()).into_iter();
        Component::of_rows(value.ty, || rows.next().unwrap_or(fixed::ZERO))
    }
}

fn combine(op: Op) -> Option<Combine> {
    use Op::*;
    Some(match op {
        GroupNonUniformIAdd | GroupIAdd => Combine::Add,
        GroupNonUniformFAdd | GroupFAdd => Combine::FloatAdd,
        GroupNonUniformIMul => Combine::Multiply,
        GroupNonUniformFMul => Combine::FloatMultiply,
        GroupNonUniformSMin | GroupSMin => Combine::SignedMin,
        GroupNonUniformUMin | GroupUMin => Combine::UnsignedMin,
        GroupNonUniformFMin | GroupFMin => Combine::FloatMin,
        GroupNonUniformSMax | GroupSMax => Combine::SignedMax,
        GroupNonUniformUMax | GroupUMax => Combine::UnsignedMax,
        GroupNonUniformFMax | GroupFMax => Combine::FloatMax,
        GroupNonUniformBitwiseAnd | GroupNonUniformLogicalAnd => Combine::And,
        GroupNonUniformBitwiseOr | GroupNonUniformLogicalOr => Combine::Or,
        GroupNonUniformBitwiseXor | GroupNonUniformLogicalXor => Combine::Xor,
        _ => return None,
    })
}
