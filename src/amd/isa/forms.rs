//! What follows from a row: its forms, the modifiers of each, and its operands in assembly text.

use super::{
    Class, Dpp, Encoding, Form, Generation, ImageTraits, Instruction, Opcode, Operand, OperandSlot, Place,
    Traits, Type,
};

impl Opcode {
    pub fn allows(&self, form: Form) -> bool {
        let mut slots = self.signature.results.iter().chain(&self.signature.sources);
        let is_fixed =
            |slot: &OperandSlot| matches!(slot.place, Place::Literal | Place::Source | Place::Sgpr);
        let (is_short, is_rdna2) = (self.encoding.is_short_vector(), self.generation() == Generation::Rdna2);
        match form {
            Form::Native => true,
            _ if slots.clone().any(is_fixed) => false,
            _ if form.is_vop3() && (!is_short || self.has(Traits::NO_VOP3)) => false,
            Form::Vop3 => true,
            _ if self.has(Traits::NO_DPP) || slots.clone().any(|slot| slot.ty.registers(32) > 1) => false,
            Form::Sdwa => is_rdna2 && is_short && !slots.any(|slot| slot.place == Place::Dest),
            _ if is_rdna2 => is_short && !form.is_vop3() && !self.is_comparison(),
            _ if self.encoding == Encoding::Vop3p => !self.signature.results[0].ty.is_packed(),
            _ => is_short || self.encoding == Encoding::Vop3,
        }
    }

    pub fn is_comparison(&self) -> bool {
        self.encoding == Encoding::Vopc
    }

    /// Whether it writes a lane mask beside its value, which in VOP3 takes the place of `abs`.
    pub fn has_carry_out(&self) -> bool {
        self.signature.results.get(1).is_some_and(|slot| slot.ty == Type::Mask)
    }

    /// Whether it is an atomic that returns what memory held only with `glc`. DS has opcodes for that.
    pub fn returns_on_request(&self) -> bool {
        self.facts.class == Class::Atomic && self.encoding != Encoding::Ds
    }

    /// Whether it is such an atomic, and its result goes to the registers of its data.
    pub fn returns_in_place(&self) -> bool {
        self.returns_on_request() && matches!(self.encoding, Encoding::Mubuf | Encoding::Mimg)
    }

    /// How many of its sources have a field, and so may have modifiers. They come first.
    pub fn field_sources(&self) -> usize {
        self.signature.sources.iter().filter(|slot| slot.has_field()).count()
    }
}

impl Form {
    /// Whether it is the VOP3 form of a 32-bit opcode, with DPP or without.
    pub fn is_vop3(self) -> bool {
        match self {
            Form::Native | Form::Sdwa => false,
            Form::Vop3 => true,
            Form::Dpp16(Dpp { is_vop3, .. }) | Form::Dpp8 { is_vop3, .. } => is_vop3,
        }
    }

    pub fn is_dpp(self) -> bool {
        matches!(self, Form::Dpp16(_) | Form::Dpp8 { .. })
    }

    /// The same in VOP3. SDWA has no such form.
    pub fn in_vop3(self) -> Form {
        match self {
            Form::Native | Form::Vop3 | Form::Sdwa => Form::Vop3,
            Form::Dpp16(dpp) => Form::Dpp16(Dpp { is_vop3: true, ..dpp }),
            Form::Dpp8 { lanes, fetch_inactive, .. } => Form::Dpp8 { lanes, fetch_inactive, is_vop3: true },
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Form::Native => "32-bit",
            Form::Vop3 => "VOP3",
            Form::Sdwa => "SDWA",
            Form::Dpp16(_) => "DPP",
            Form::Dpp8 { .. } => "DPP8",
        }
    }
}

/// One operand of an instruction's assembly text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Result(usize),
    Source(usize),
    Address,
    Base,
    Sampler,
    ScalarOffset,
    /// The number that a prefetch has before its scalar offset.
    Offset,
}

impl Instruction {
    /// The operands of its assembly text, in order. For memory they depend on `glc` and `lds`.
    pub fn roles(&self) -> Vec<Role> {
        let op = self.op;
        let written =
            |slots: &'static [OperandSlot]| (0..slots.len()).filter(|&index| slots[index].is_written());
        let results = written(&op.signature.results).filter(|_| self.returns()).map(Role::Result);
        let sources = written(&op.signature.sources).map(Role::Source);
        let address = (!op.has(Traits::NO_ADDRESS)).then_some(Role::Address);
        match op.encoding {
            _ if op.signature.results.is_empty() && op.signature.sources.is_empty() => Vec::new(),
            Encoding::Smem if op.facts.class == Class::Hint => address
                .map(|_| Role::Base)
                .into_iter()
                .chain([Role::Offset, Role::ScalarOffset])
                .chain(sources)
                .collect(),
            Encoding::Smem if address.is_none() => results.collect(),
            Encoding::Smem => results.chain([Role::Base, Role::ScalarOffset]).collect(),
            Encoding::Ds | Encoding::Flat => results.chain(address).chain(sources).collect(),
            Encoding::Global | Encoding::Scratch => {
                results.chain(address).chain(sources).chain([Role::Base]).collect()
            }
            Encoding::Mubuf | Encoding::Mtbuf => {
                let data = sources.chain(results).take(1);
                data.chain([Role::Address, Role::Base, Role::ScalarOffset]).collect()
            }
            Encoding::Mimg => {
                let sampler = op.image.contains(ImageTraits::SAMPLER).then_some(Role::Sampler);
                sources.chain(results).take(1).chain([Role::Address, Role::Base]).chain(sampler).collect()
            }
            Encoding::Vopd => {
                results.chain(sources).filter(|&role| self.slot(role).ty != Type::Mask).collect()
            }
            _ => results.chain(sources).collect(),
        }
    }

    /// False for an atomic without `glc` and for a load to LDS, which write no register.
    pub fn returns(&self) -> bool {
        !self.memory.lds && (!self.op.returns_on_request() || self.memory.glc)
    }

    /// How a message names it: with its form, if the opcode has several.
    pub fn title(&self) -> String {
        let mnemonic = &self.op.mnemonic;
        match self.form {
            Form::Native if !self.op.allows(Form::Vop3) => format!("`{mnemonic}`"),
            form => format!("the {} form of `{mnemonic}`", form.name()),
        }
    }

    /// `None` is `off`.
    pub fn operand(&self, role: Role) -> Option<Operand> {
        match role {
            Role::Result(index) => Some(self.results[index]),
            Role::Source(index) => Some(self.sources[index].operand),
            Role::Address => self.memory.address.map(Operand::Vector),
            Role::Base => self.memory.base.map(Operand::Scalar),
            Role::Sampler => {
                self.op.image.contains(ImageTraits::SAMPLER).then_some(Operand::Scalar(self.image.sampler))
            }
            Role::ScalarOffset => self.memory.scalar_offset,
            Role::Offset => Some(Operand::Literal(self.memory.offset as u32)),
        }
    }

    pub fn slot(&self, role: Role) -> OperandSlot {
        match role {
            Role::Result(index) => self.op.signature.results[index],
            Role::Source(index) => self.op.signature.sources[index],
            Role::Address | Role::Base | Role::Sampler | Role::ScalarOffset | Role::Offset => {
                OperandSlot::new(Type::U32)
            }
        }
    }

    /// How many registers the operand takes; none where the text must say `off`.
    pub fn registers(&self, role: Role) -> u8 {
        let memory = &self.memory;
        match (role, self.op.encoding) {
            _ if self.is_image() => self.image_registers(role),
            (Role::Address, Encoding::Mubuf | Encoding::Mtbuf) => {
                u8::from(memory.offen) + u8::from(memory.idxen)
            }
            (Role::Address, Encoding::Flat | Encoding::Global) => 2 - u8::from(memory.base.is_some()),
            (Role::Address, Encoding::Scratch) => {
                u8::from(memory.base.is_none() || self.op.generation() != Generation::Rdna2)
            }
            (Role::Base, Encoding::Mubuf | Encoding::Mtbuf) => 4,
            (Role::Base, _) if self.op.has(Traits::DESCRIPTOR) => 4,
            (Role::Base, Encoding::Smem | Encoding::Global) => 2,
            (Role::Result(_), _) => self.slot(role).ty.registers(self.wave) + u8::from(memory.tfe),
            _ => self.slot(role).ty.registers(self.wave),
        }
    }

    /// Each register that its text names, one by one.
    pub fn named_registers(&self) -> Vec<Operand> {
        let of_role = |role| match self.operand(role) {
            Some(first @ (Operand::Vector(_) | Operand::Scalar(_))) if first != Operand::NULL => {
                first.code()..first.code() + u32::from(self.registers(role))
            }
            _ => 0..0,
        };
        let own = self.roles().into_iter().flat_map(of_role).filter_map(Operand::from_code);
        own.chain(self.listed_addresses())
            .chain(self.second.iter().flat_map(|second| second.named_registers()))
            .collect()
    }

    /// Whether the operand's text says which half of a vector register it is, as in `v1.h`.
    pub fn names_half(&self, role: Role) -> bool {
        self.op.generation() != Generation::Rdna2
            && (self.op.encoding.is_short_vector() || self.op.encoding == Encoding::Vop3)
            && self.slot(role).ty.is_half()
            && self.slot(role).place != Place::Sgpr
    }

    /// The `op_sel` of a source or of the first result.
    pub fn is_high_half(&self, role: Role) -> bool {
        if let Role::Source(index) = role { self.sources[index].op_sel } else { self.output.op_sel }
    }

    /// Whether it is in one of the 32-bit vector encodings, with any word of SDWA or DPP.
    pub fn is_short_vector(&self) -> bool {
        self.op.encoding.is_short_vector() && !self.form.is_vop3()
    }

    pub fn is_vop3(&self) -> bool {
        self.form.is_vop3() || self.op.encoding == Encoding::Vop3
    }

    pub fn is_packed(&self) -> bool {
        self.op.encoding == Encoding::Vop3p
    }

    /// Whether `op_sel_hi` picks the sources' types, and `neg` and `abs` are written as in VOP3.
    pub fn is_mixed(&self) -> bool {
        self.op.signature.sources.first().is_some_and(|slot| slot.ty == Type::Mix)
    }

    pub fn allows_neg(&self, source: usize) -> bool {
        let slot = self.op.signature.sources[source];
        let has_bits =
            self.is_vop3() || (self.is_short_vector() && matches!(self.form, Form::Sdwa | Form::Dpp16(_)));
        let has_sign = slot.ty.is_float() || (self.op.has(Traits::SIGN_MODIFIERS) && slot.ty.is_16_bit());
        self.is_mixed() || (has_bits && slot.has_field() && has_sign)
    }

    pub fn allows_abs(&self, source: usize) -> bool {
        self.allows_neg(source) && !(self.is_vop3() && self.op.has_carry_out())
    }

    /// Outside SDWA this is LLVM's name, on RDNA2, for the `neg` bit of an integer that follows a float.
    pub fn allows_sext(&self, source: usize) -> bool {
        let slot = self.op.signature.sources[source];
        let is_integer =
            slot.has_field() && !slot.ty.is_float() && slot.ty != Type::Mask && !self.allows_neg(source);
        let follows_float = self.allows_neg(0) && !self.op.is_comparison() && !self.is_packed();
        is_integer && (self.form == Form::Sdwa || follows_float) && self.op.generation() == Generation::Rdna2
    }

    pub fn allows_clamp(&self) -> bool {
        let (results, sources) = (&self.op.signature.results, &self.op.signature.sources);
        let selects = sources.iter().any(|slot| slot.ty == Type::Mask && slot.has_field());
        let has_float = results.iter().chain(sources).any(|slot| slot.ty.is_float());
        match self.form {
            Form::Sdwa => !self.op.is_comparison() && !results.is_empty(),
            _ if self.op.facts.class == Class::Matrix => self.op.has(Traits::CLAMP),
            _ if self.op.has(Traits::NO_CLAMP) => false,
            _ if !self.is_vop3() => self.is_packed(),
            _ if self.op.is_comparison() => sources.iter().all(|slot| slot.ty.is_float()),
            _ => self.op.has(Traits::CLAMP) || (has_float && !selects),
        }
    }

    pub fn allows_omod(&self) -> bool {
        let is_float = |slots: &[OperandSlot]| slots.first().is_some_and(|slot| slot.ty.is_float());
        let signature = &self.op.signature;
        let converts_float =
            self.form.is_vop3() && self.op.encoding == Encoding::Vop1 && is_float(&signature.sources);
        let has_bits = self.is_vop3() || self.form == Form::Sdwa;
        has_bits && !self.op.has(Traits::NO_OMOD) && (is_float(&signature.results) || converts_float)
    }

    /// How many entries `op_sel` has: one per source, and in VOP3 a last one for the result.
    pub fn op_sel_entries(&self) -> usize {
        let sources = &self.op.signature.sources;
        match self.op.has(Traits::OP_SEL) {
            _ if self.op.has(Traits::SPARSE) => 0,
            _ if self.is_packed() => sources.len(),
            // The lane permutes use two entries as flags.
            true if sources[0].place == Place::Vgpr => 2,
            _ if self.is_vop3() && self.roles().into_iter().any(|role| self.names_half(role)) => {
                sources.len() + 1
            }
            true => self.op.field_sources() + 1,
            false => 0,
        }
    }

    /// The name of the modifier that sets `selector`, and its greatest value.
    pub fn selector_modifier(&self) -> Option<(&'static str, u8)> {
        if self.op.has(Traits::SPARSE) {
            return Some(("index_key", (32 / self.index_bits()) as u8 - 1));
        }
        (self.is_vop3() && self.op.has(Traits::BYTE_SOURCE | Traits::BYTE_RESULT)).then_some(("byte_sel", 3))
    }

    /// Of a sparse product: the bits in one set of indices, which are two for each element of A in the lane.
    pub fn index_bits(&self) -> u32 {
        let ty = self.slot(Role::Source(0)).ty;
        let element_bits = match ty.of_constants() {
            Type::Nibbles => 4,
            Type::Bytes => 8,
            _ => 16,
        };
        2 * 32 * u32::from(ty.registers(self.wave)) / element_bits
    }

    /// Whether it is a load that can write LDS in place of a register.
    pub fn allows_lds(&self) -> bool {
        self.op.has(Traits::TO_LDS) && self.op.generation() == Generation::Rdna2
    }

    /// The values that `offset` can have.
    pub fn offset_range(&self) -> std::ops::RangeInclusive<i32> {
        let is_rdna2 = self.op.generation() == Generation::Rdna2;
        let is_long = self.op.generation() == Generation::Rdna4 && self.op.encoding != Encoding::Ds;
        let is_buffer =
            self.op.has(Traits::DESCRIPTOR) || matches!(self.op.encoding, Encoding::Mubuf | Encoding::Mtbuf);
        match self.op.encoding {
            _ if is_long && is_buffer => 0..=0x7f_ffff,
            _ if is_long => -0x80_0000..=0x7f_ffff,
            Encoding::Smem if self.op.has(Traits::DESCRIPTOR) => 0..=0xf_ffff,
            Encoding::Smem => -0x10_0000..=0xf_ffff,
            Encoding::Ds if self.op.has(Traits::TWO_OFFSETS) => 0..=0xff,
            Encoding::Ds => 0..=0xffff,
            Encoding::Flat if is_rdna2 => 0..=2047,
            Encoding::Global | Encoding::Scratch if is_rdna2 => -2048..=2047,
            Encoding::Global | Encoding::Scratch => -4096..=4095,
            _ => 0..=4095,
        }
    }
}
