//! What a runtime does before a kernel's first instruction: its arguments, packet and registers.

use super::Kernel;
use super::descriptor::{ARGUMENTS_SIZE, EXTRA_LANE_IDS, SYSTEM_SGPRS, USER_SGPR_COUNT, USER_SGPRS};
use super::metadata::Argument;
use crate::amd::address::{self, LDS_APERTURE, SCRATCH_APERTURE};
use crate::amd::isa::Generation;
use crate::amd::isa::names::FIRST_TRAP_REGISTER;
use crate::amd::launch::{Register, Registers};
use crate::base::memory::POISON;
use crate::exec::Grid;

const MOST_ARGUMENT_BYTES: usize = 1 << 20;
const MOST_WORK_AREA_BYTES: usize = 1 << 30;

/// What a launch needs beside the case's own buffers.
#[derive(Default)]
pub struct Start {
    /// The user and system scalar registers, and the lanes' ids.
    pub registers: Registers,
    pub regions: Vec<(u64, Vec<u8>)>,
}

impl Kernel {
    /// `values` are the offset and bytes of each value of the case's `push`, and `lds` is the group's whole LDS.
    pub fn start(&self, grid: &Grid, lds: u32, values: &[(usize, &[u8])]) -> Result<Start, String> {
        let mut queue = vec![0; 256];
        queue[0x40..0x48].copy_from_slice(&(LDS_APERTURE >> 32 | SCRATCH_APERTURE).to_le_bytes());
        let mut regions = vec![
            (address::ARGUMENTS, self.argument_block(grid, lds, values)?),
            (address::PACKET, self.packet(grid, lds)),
            (address::QUEUE, queue),
        ];
        for (&bytes, address) in self.work_areas.iter().zip(address::WORK_AREAS) {
            match bytes as usize * grid.group_count() {
                0 => {}
                size @ ..=MOST_WORK_AREA_BYTES => regions.push((address, vec![POISON; size])),
                _ => return Err(format!("`{}` needs a work area beyond the limit of 1 GiB", self.name)),
            }
        }
        Ok(Start { registers: self.registers(grid), regions })
    }

    pub fn check_threads(&self, threads: [u32; 3]) -> Result<(), String> {
        let lanes: u64 = threads.iter().map(|&size| u64::from(size)).product();
        match (self.threads, self.metadata.as_ref().and_then(|metadata| metadata.most_threads)) {
            (Some(own @ [x, y, z]), _) if own != threads => {
                Err(format!("`{}` declares {x}, {y}, {z} threads", self.name))
            }
            (_, Some(most)) if lanes > most.into() => {
                Err(format!("`{}` was compiled for groups of at most {most} threads", self.name))
            }
            _ => Ok(()),
        }
    }

    /// Where values of these sizes and C alignments go. Without metadata they are laid out as a C struct.
    pub fn argument_offsets(&self, values: &[(usize, usize)]) -> Result<Vec<usize>, String> {
        let (own, added) = self.own_and_added_arguments();
        let sizes: Vec<usize> = values.iter().map(|&(size, _)| size).collect();
        // A list may also stand for a vector such as `float2`, which is aligned as a whole.
        let as_vectors: Vec<_> =
            sizes.iter().map(|&size| (size, 1 << size.trailing_zeros().min(3))).collect();
        let fit = |arguments: &[&Argument]| {
            offsets_for(arguments, values).or_else(|| offsets_for(arguments, &as_vectors))
        };
        match self.metadata {
            Some(_) => fit(&own)
                .or_else(|| fit(&[&own[..], &added].concat()))
                .ok_or_else(|| self.mismatch(&own, &sizes)),
            None => Ok(c_layout(values)),
        }
    }

    fn arguments(&self, hidden: bool) -> impl Iterator<Item = &Argument> {
        let all = self.metadata.iter().flat_map(|metadata| &metadata.arguments);
        all.filter(move |argument| argument.kind.starts_with("hidden_") == hidden)
    }

    /// Those of the source, and those that Triton's launcher adds. A case may give these too.
    fn own_and_added_arguments(&self) -> (Vec<&Argument>, Vec<&Argument>) {
        let mut own: Vec<&Argument> = self.arguments(false).collect();
        let added = own.split_off(own.len().saturating_sub(self.work_areas.len()));
        (own, added)
    }

    fn argument_block(&self, grid: &Grid, lds: u32, values: &[(usize, &[u8])]) -> Result<Vec<u8>, String> {
        let mut pieces: Vec<(usize, Vec<u8>)> = Vec::new();
        let areas = self.work_areas.iter().zip(address::WORK_AREAS);
        for (argument, (&bytes, address)) in self.own_and_added_arguments().1.iter().zip(areas) {
            pieces
                .push((argument.offset as usize, if bytes > 0 { address } else { 0 }.to_le_bytes().to_vec()));
        }
        pieces.extend(values.iter().map(|&(offset, value)| (offset, value.to_vec())));
        for argument in self.arguments(true) {
            let value = self.hidden_value(&argument.kind, grid, lds).to_le_bytes();
            pieces.push((argument.offset as usize, value[..argument.size.min(8) as usize].to_vec()));
        }
        let stated = self
            .descriptor
            .get(ARGUMENTS_SIZE)
            .max(self.metadata.as_ref().map_or(0, |metadata| metadata.arguments_size));
        let end = values.last().map_or(0, |(offset, value)| offset + value.len()).next_multiple_of(4);
        if self.descriptor.is_for_mesa && end + 16 == stated as usize {
            // Mesa adds the number of dimensions and three global offsets.
            pieces.push((end, [dimensions(grid), 0, 0, 0].map(u32::to_le_bytes).concat()));
        }
        let size =
            pieces.iter().map(|(offset, bytes)| offset + bytes.len()).fold(stated as usize, usize::max);
        if size > MOST_ARGUMENT_BYTES {
            return Err(format!("the arguments of `{}` take more than the limit of 1 MiB", self.name));
        }
        // A compiler may read a little past the last argument, to load several at once.
        let mut block = vec![POISON; size.next_multiple_of(64).max(64)];
        for (offset, bytes) in pieces {
            block[offset..offset + bytes.len()].copy_from_slice(&bytes);
        }
        Ok(block)
    }

    fn mismatch(&self, arguments: &[&Argument], sizes: &[usize]) -> String {
        let describe = |argument: &&Argument| {
            let kind = if argument.kind == "by_value" { "value" } else { "pointer" };
            format!("{} of {} bytes", argument.type_name.as_deref().unwrap_or(kind), argument.size)
        };
        let wanted: Vec<String> = arguments.iter().map(describe).collect();
        let given: Vec<String> = sizes.iter().map(|size| format!("{size} bytes")).collect();
        format!(
            "`{}` takes the arguments ({}), and `push` gives ({})",
            self.name,
            wanted.join(", "),
            given.join(", ")
        )
    }

    fn hidden_value(&self, kind: &str, grid: &Grid, lds: u32) -> u64 {
        let axis = ["_x", "_y", "_z"].iter().position(|axis| kind.ends_with(axis)).unwrap_or(0);
        match kind {
            _ if kind.starts_with("hidden_block_count") => grid.groups[axis].into(),
            _ if kind.starts_with("hidden_group_size") => grid.threads[axis].into(),
            "hidden_grid_dims" => dimensions(grid).into(),
            "hidden_dynamic_lds_size" => lds.saturating_sub(self.lds).into(),
            "hidden_private_base" => SCRATCH_APERTURE >> 32,
            "hidden_shared_base" => LDS_APERTURE >> 32,
            "hidden_queue_ptr" => address::QUEUE,
            "hidden_hostcall_buffer" | "hidden_printf_buffer" | "hidden_heap_v1" => address::HOST_CALLS,
            // Offsets and remainders are 0, and so are the pointers to other services.
            _ => 0,
        }
    }

    /// HSA's kernel dispatch packet.
    fn packet(&self, grid: &Grid, lds: u32) -> Vec<u8> {
        const KERNEL_DISPATCH: u32 = 2;
        let [x, y, z] = grid.threads;
        let mut words = vec![KERNEL_DISPATCH | dimensions(grid) << 16, x | y << 16, z];
        words.extend((0..3).map(|axis| grid.threads[axis].wrapping_mul(grid.groups[axis])));
        words.extend([self.scratch, lds, 0, 0]);
        words.extend(pair(address::ARGUMENTS));
        words.resize(16, 0);
        words.into_iter().flat_map(u32::to_le_bytes).collect()
    }

    fn registers(&self, grid: &Grid) -> Registers {
        let is_asked = |&(_, setting): &(&str, _)| self.descriptor.get(setting) == 1;
        let user_values = [
            address::private_segment_descriptor(self.wave).to_vec(),
            pair(address::PACKET),
            pair(address::QUEUE),
            pair(address::ARGUMENTS),
            pair(0),
            pair(0),
            vec![self.scratch],
        ];
        let user = USER_SGPRS
            .iter()
            .zip(user_values)
            .filter(|(sgpr, _)| is_asked(sgpr))
            .flat_map(|(_, words)| words);
        let mut registers: Registers = (0..)
            .zip(user)
            .map(|(number, word)| (Register::Scalar(number), vec![word; grid.waves()]))
            .collect();

        let first = (registers.len() as u8).max(self.descriptor.get(USER_SGPR_COUNT) as u8);
        // From RDNA3 on the hardware finds the scratch memory, and the last one gets no register.
        let count = match self.generation {
            Generation::Rdna2 => SYSTEM_SGPRS.len(),
            Generation::Rdna3 => SYSTEM_SGPRS.len() - 1,
            Generation::Rdna4 => {
                registers.extend(group_ids(grid, is_asked(&SYSTEM_SGPRS[2])));
                0
            }
        };
        let system = (0..count).filter(|&index| is_asked(&SYSTEM_SGPRS[index]));
        for (number, index) in (first..).zip(system) {
            registers.insert(
                Register::Scalar(number),
                (0..grid.waves()).map(|wave| system_values(grid, wave)[index]).collect(),
            );
        }
        registers.extend(lane_ids(
            self.generation,
            grid,
            1 + self.descriptor.get(EXTRA_LANE_IDS).min(2) as usize,
        ));
        registers
    }
}

/// The registers that tell each lane its place in the group, on the first `axes` axes. RDNA2 has one for
/// each axis. Later generations pack them into `v0`, with 10 bits each.
pub fn lane_ids(generation: Generation, grid: &Grid, axes: usize) -> Registers {
    let row = |word: &dyn Fn(&[u32]) -> u32| {
        let group = (0..grid.lanes_per_group()).map(|lane| word(&coordinates(lane, grid.threads)[..axes]));
        group.collect::<Vec<u32>>().repeat(grid.group_count())
    };
    match generation {
        Generation::Rdna2 => {
            (0..axes).map(|axis| (Register::Vector(axis as u8), row(&|ids| ids[axis]))).collect()
        }
        _ => [(Register::Vector(0), row(&|ids| ids.iter().rfold(0, |word, id| word << 10 | id)))].into(),
    }
}

/// RDNA4 has the group's x in `ttmp9`, its y and z in the halves of `ttmp7`, and the wave's number within the
/// group in bits 29:25 of `ttmp8`.
pub fn group_ids(grid: &Grid, has_z: bool) -> Registers {
    let waves = grid.waves_per_group();
    let words = |wave: usize| {
        let [x, y, z] = coordinates(wave / waves, grid.groups);
        [y | (z * u32::from(has_z)) << 16, ((wave % waves) as u32) << 25, x]
    };
    let row = |index: usize| (0..grid.waves()).map(|wave| words(wave)[index]).collect();
    (0..3).map(|index| (Register::Scalar(FIRST_TRAP_REGISTER + 7 + index as u8), row(index))).collect()
}

fn pair(value: u64) -> Vec<u32> {
    vec![value as u32, (value >> 32) as u32]
}

fn dimensions(grid: &Grid) -> u32 {
    (1..3).rfind(|&axis| grid.threads[axis] > 1 || grid.groups[axis] > 1).map_or(1, |axis| axis as u32 + 1)
}

/// Of a flat index, x fastest. It wraps around after the last.
pub fn coordinates(index: usize, sizes: [u32; 3]) -> [u32; 3] {
    let (index, [x, y, z]) = (index as u32, sizes);
    [index % x, index / x % y, index / x / y % z]
}

/// The value of each of [`SYSTEM_SGPRS`] in one wave of the dispatch.
fn system_values(grid: &Grid, wave: usize) -> [u32; 5] {
    let waves = grid.waves_per_group();
    let ([x, y, z], in_group) = (coordinates(wave / waves, grid.groups), (wave % waves) as u32);
    [x, y, z, u32::from(in_group == 0) << 31 | in_group << 20 | waves as u32, 0]
}

/// An argument takes one value of its size or, if it is a struct or a vector, the next values that fill it.
fn offsets_for(arguments: &[&Argument], values: &[(usize, usize)]) -> Option<Vec<usize>> {
    let mut offsets = Vec::new();
    for argument in arguments {
        let rest = &values[offsets.len()..];
        let members = c_layout(rest);
        let count = 1 + members
            .iter()
            .zip(rest)
            .position(|(offset, (size, _))| offset + size == argument.size as usize)?;
        if count > 1 && !argument.may_have_members() {
            return None;
        }
        offsets.extend(members[..count].iter().map(|member| argument.offset as usize + member));
    }
    (offsets.len() == values.len()).then_some(offsets)
}

fn c_layout(values: &[(usize, usize)]) -> Vec<usize> {
    let mut end = 0_usize;
    let place = |&(size, alignment): &(usize, usize)| {
        let offset = end.next_multiple_of(alignment);
        end = offset + size;
        offset
    };
    values.iter().map(place).collect()
}
