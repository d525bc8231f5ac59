//! Makes one shader of lowered programs: chooses what to inline, and gives each variable its slot.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::pages;
use super::services::{FIRST_SHARED, Service, Services};
use super::speculation::calls_to_save;
use super::split::split;
use super::state::Slots;
use crate::amd::lower::Lowered;
use crate::amd::lower::variables::FIRST_FREE;
use crate::backend::vulkan::driver::Pipeline;
use crate::ir::{Access, Block, Op, Position, Variable};
use crate::spirv::emit::Shader;

/// What calling a service adds to the time to compile, counted in arithmetic nodes.
const CALL_SIZE: usize = 40;

/// How much a program may grow so that its loops call no service. On some drivers each call costs
/// a pass over the whole shader.
const LOOP_GROWTH: usize = 2500;

/// In a shader for speed, how much a program may grow so that it calls no routine at all.
const GROWTH_FOR_SPEED: usize = 16_000;

/// The shaders of some programs, and what the host must know to run them.
pub struct Linked {
    pub pages: Vec<Page>,
    /// A page that has the block at each position.
    pub page_at: HashMap<u32, usize>,
    pub programs: Vec<Member>,
    /// How many the state buffer holds.
    pub variables: usize,
    pub has_memory: bool,
    /// By the position that the memory unit returns to.
    pub accesses: HashMap<u32, Access>,
}

pub struct Page {
    pub words: Vec<u32>,
    pub bindings: u32,
    /// Made when a wave first needs it.
    pub pipeline: OnceLock<Arc<Pipeline>>,
}

pub struct Member {
    pub slots: Slots,
    /// Added to each of its positions, a fault's included.
    pub base: u32,
    pub entry: Position,
    pub calls_to_save: usize,
}

type Uses = HashMap<Service, usize>;

pub fn link(programs: &[Arc<Lowered>], lanes: u32, banks: u32, is_for_speed: bool) -> Linked {
    let uses = count_uses(programs);
    let mut services = Services::after(programs.iter().map(|program| program.blocks.len() as u32).sum());
    let mut shader = Shader {
        lanes,
        variables: 1,
        banks: if is_for_speed { banks } else { 0 },
        blocks: Vec::new(),
        loops: Vec::new(),
        repeats: false,
        is_for_speed,
    };
    let (mut base, mut parts) = (0, Vec::new());
    for program in programs {
        let first = shader.blocks.len();
        add_program(&mut shader, &mut services, program, base, &uses);
        parts.push((first..shader.blocks.len(), base, program));
        base += program.blocks.len() as u32;
    }
    let first_service = shader.blocks.len();
    shader
        .blocks
        .extend(services.loop_blocks(|service| service.is_always_called() || saves_by_call(service, &uses)));
    let in_loops = first_service..shader.blocks.len();
    for (service, position, block) in services.blocks(lanes, banks) {
        if service == Service::Memory {
            shader.banks = banks;
            shader.loops.push(shader.blocks.len()..shader.blocks.len() + 1);
        }
        shader.blocks.push((position, block));
        shader.repeats = true;
    }

    let last_shared =
        variables_of(&shader.blocks).filter_map(|variable| variable.0.checked_sub(FIRST_SHARED)).max();
    let shared = last_shared.map_or(0, |last| last + 1);
    assign_slots(&mut shader.blocks[first_service..], shared);
    let members = parts.into_iter().map(|(range, base, program)| {
        let slots = assign_slots(&mut shader.blocks[range], shared);
        shader.variables = shader.variables.max(slots.count);
        Member {
            slots,
            base,
            entry: Position::from_word(program.entry.word() + base),
            calls_to_save: calls_to_save(program),
        }
    });
    let programs = members.collect();
    let (variables, has_memory) = (shader.variables as usize, shader.banks > 0);
    let pages = pages::cut(shader, in_loops);
    let positions = pages
        .iter()
        .enumerate()
        .flat_map(|(index, page)| page.blocks.iter().map(move |&(position, _)| (position, index)));
    Linked {
        page_at: positions.collect(),
        pages: pages
            .iter()
            .map(|page| Page { words: page.words(), bindings: page.bindings(), pipeline: OnceLock::new() })
            .collect(),
        programs,
        variables,
        has_memory,
        accesses: services.accesses,
    }
}

/// Beside others, each round of a loop would cost more, and indexed access would slow them all.
pub fn merges_well(program: &Lowered) -> bool {
    let mut nodes = program.blocks.iter().flat_map(|block| &block.nodes);
    loops(program).is_empty() && !nodes.any(|node| matches!(node.op, Op::GetIndexed { .. }))
}

/// The part of `size` that every program of the same kind shares, such as the loop of a sample.
pub fn shared_size(program: &Arc<Lowered>) -> usize {
    let uses = count_uses([program]);
    let has_loop = uses.keys().any(|service| matches!(service, Service::Loop(_)));
    if has_loop { uses.keys().map(Service::size).sum() } else { 0 }
}

/// About how long these programs take to compile together, counted in arithmetic nodes.
pub fn size<'a>(programs: impl Iterator<Item = &'a Arc<Lowered>> + Clone) -> usize {
    let nodes: usize =
        programs.clone().flat_map(|program| &program.blocks).map(|block| block.nodes.len() + 10).sum();
    let of_service =
        |(service, &uses): (&Service, &usize)| (uses * service.size()).min(service.size() + uses * CALL_SIZE);
    nodes + count_uses(programs).iter().map(of_service).sum::<usize>()
}

fn count_uses<'a>(programs: impl IntoIterator<Item = &'a Arc<Lowered>>) -> Uses {
    let mut uses = Uses::new();
    for service in programs.into_iter().flat_map(|program| services_of(&program.blocks)) {
        let inner = match &service {
            Service::Loop(body) if !uses.contains_key(&service) => {
                body.nodes.iter().filter_map(Service::of).collect()
            }
            _ => Vec::new(),
        };
        inner.into_iter().chain([service]).for_each(|service| *uses.entry(service).or_default() += 1);
    }
    uses
}

fn saves_by_call(service: &Service, uses: &Uses) -> bool {
    uses[service] * service.size() > service.size() + (uses[service] + 2) * CALL_SIZE
}

fn services_of(blocks: &[Block]) -> impl Iterator<Item = Service> {
    blocks.iter().flat_map(|block| &block.nodes).filter_map(Service::of)
}

fn variables_of(blocks: &[(u32, Block)]) -> impl Iterator<Item = Variable> {
    blocks.iter().flat_map(|(_, block)| &block.nodes).flat_map(|node| node.op.variables())
}

/// The blocks that each backward jump spans.
pub fn loops(program: &Lowered) -> Vec<Range<usize>> {
    let span = |(last, block): (usize, &Block)| {
        let backward =
            block.successors.iter().map(|&first| first as usize).filter(move |&first| first <= last);
        backward.min().map(|first| first..last + 1)
    };
    program.blocks.iter().enumerate().filter_map(span).collect()
}

fn add_program(shader: &mut Shader, services: &mut Services, program: &Lowered, base: u32, uses: &Uses) {
    let mut loops = loops(program);
    let inlined = blocks_to_inline(program, &loops);
    let routines = uses.iter().filter(|(service, _)| matches!(service, Service::Routine(_)));
    let routines_fit =
        routines.map(|(service, uses)| uses * service.size()).sum::<usize>() <= GROWTH_FOR_SPEED;
    let is_for_speed = shader.is_for_speed;
    let is_copied =
        |service: &Service| is_for_speed && (routines_fit || matches!(service, Service::Exchange(_)));
    let mut starts = Vec::new();
    for (index, block) in program.blocks.iter().enumerate() {
        let is_called = |service: &Service| {
            service.is_always_called()
                || saves_by_call(service, uses) && !inlined.contains(&index) && !is_copied(service)
        };
        starts.push(shader.blocks.len());
        shader.blocks.extend(split(block, (base + index as u32, base), FIRST_FREE, services, is_called));
    }
    starts.push(shader.blocks.len());

    loops.sort_by_key(|span| span.start);
    for span in loops {
        let pieces = starts[span.start]..starts[span.end];
        match shader.loops.last_mut() {
            _ if pieces.len() > span.len() => shader.repeats = true,
            Some(last) if last.end > pieces.start => last.end = last.end.max(pieces.end),
            _ => shader.loops.push(pieces),
        }
    }
}

/// The blocks of the smallest loops that can do without calls.
fn blocks_to_inline(program: &Lowered, loops: &[Range<usize>]) -> HashSet<usize> {
    let growth_of = |block| {
        let services = services_of(std::slice::from_ref(block));
        services
            .map(|service| if service.is_always_called() { LOOP_GROWTH + 1 } else { service.size() })
            .sum()
    };
    let growths: Vec<usize> = program.blocks.iter().map(growth_of).collect();
    let mut loops = loops.to_vec();
    loops.sort_by_key(Range::len);
    let (mut inlined, mut room) = (HashSet::new(), LOOP_GROWTH);
    for span in loops {
        let growth: usize =
            span.clone().filter(|index| !inlined.contains(index)).map(|index| growths[index]).sum();
        if growth <= room {
            room -= growth;
            inlined.extend(span);
        }
    }
    inlined
}

/// Renumbers the variables from 0: first the `shared` ones of the services, then the blocks' own.
fn assign_slots(blocks: &mut [(u32, Block)], shared: u32) -> Slots {
    let own = variables_of(blocks).filter(|variable| variable.0 < FIRST_SHARED);
    let slots = Slots::new(own.collect(), shared);
    for node in blocks.iter_mut().flat_map(|(_, block)| &mut block.nodes) {
        if let Op::Get(variable)
        | Op::Set(variable)
        | Op::GetIndexed { first: variable, .. }
        | Op::SetIndexed { first: variable, .. } = &mut node.op
        {
            *variable = Variable(slots.get(*variable).unwrap_or_else(|| variable.0 - FIRST_SHARED));
        }
    }
    slots
}
