//! The detector and the schedule, driven by scripts in place of an instruction set.

use std::time::{Duration, Instant};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::sample::sample_order;
use super::*;
use crate::exec::Stop;

const STREAM: Stream = Stream(0);
const BUFFER: Space = Space::Region(0);
const WAVES: Actors = Actors { per_group: 3, per_row: 1, per_subgroup: 1, noun: "wave" };
const INVOCATIONS: Actors = Actors { per_group: 40, per_row: 20, per_subgroup: 4, noun: "invocation" };

/// Each group runs the closure in one turn, which counts as 1,000 instructions.
struct Script<F>(Actors, F);

impl<F: Fn(usize, &mut GroupMemory)> Groups for Script<F> {
    type State = usize;
    type Output = ();

    fn start(&self, group: usize, _: Option<usize>) -> usize {
        group
    }

    fn turn(&self, group: &mut usize, memory: &mut GroupMemory) -> Result<Turn, Stop> {
        self.1(*group, memory);
        Ok(Turn { instructions: 1000, has_ended: true })
    }

    fn output(&self, _: &mut usize) -> Option<()> {
        Some(())
    }

    fn describe(&self, race: &Race) -> Hazard {
        race.hazard(&self.0, "")
    }
}

fn run_script(
    actors: Actors,
    groups: usize,
    budget: Option<u64>,
    script: impl Fn(usize, &mut GroupMemory) + Sync,
) -> Ran<()> {
    let unset = ByteSet::of_range(4000..4002);
    run_script_on(InputRegion { bytes: &[0; 4096], unset: Some(&unset) }, actors, groups, budget, script)
}

fn run_script_on(
    buffer: InputRegion,
    actors: Actors,
    groups: usize,
    budget: Option<u64>,
    script: impl Fn(usize, &mut GroupMemory) + Sync,
) -> Ran<()> {
    let regions = &[buffer];
    let deadline = Instant::now() + Duration::from_secs(3600);
    let job = Job {
        groups,
        actors,
        shared_bytes: 1024,
        regions,
        sought: HazardKinds::ALL,
        budget,
        wants_values: true,
        deadline,
    };
    run(&Script(actors, script), &job)
}

fn summary(actors: Actors, groups: usize, script: impl Fn(usize, &mut GroupMemory) + Sync) -> Option<String> {
    run_script(actors, groups, None, script).hazard.map(|hazard| hazard.summary)
}

fn access(kind: AccessKind, space: Space, row: usize, lanes: u64) -> Access {
    Access { kind, space, bytes: 4, row, lanes, stream: STREAM, scope: Scope::Device, site: 0 }
}

fn read(memory: &mut GroupMemory, space: Space, row: usize, offset: u32) -> u32 {
    let mut value = [0];
    memory.load(&access(AccessKind::Read, space, row, 1), &[offset], &mut value, &mut [0]);
    value[0]
}

fn write(memory: &mut GroupMemory, space: Space, row: usize, offset: u32, value: u32) {
    memory.store(&access(AccessKind::Write, space, row, 1), &[offset], &[value], None);
}

fn count(memory: &mut GroupMemory, offset: u32) -> u64 {
    let mut found = 0;
    memory.update(&access(AccessKind::Update, BUFFER, 0, 1), &[offset], |_, old| {
        found = old.value;
        Some(Held { value: old.value + 1, ..old })
    });
    found
}

fn finish(memory: &mut GroupMemory, row: usize, scope: Scope) {
    let now = memory.order.now(row);
    memory.order.finish(row, u64::MAX, STREAM, scope, now);
}

#[test]
fn a_subgroup_barrier_orders_only_its_subgroup() {
    let swap = |distance: u32| {
        summary(INVOCATIONS, 1, move |_, memory| {
            let own: Vec<u32> = (0..8).map(|lane| 4 * lane).collect();
            memory.store(&access(AccessKind::Write, Space::Shared, 1, 0xff), &own, &own, None);
            finish(memory, 1, Scope::Subgroup);
            memory.subgroup_barrier(1, 0xff, &[STREAM]);
            let others: Vec<u32> = own.iter().map(|offset| offset ^ (4 * distance)).collect();
            memory.load(&access(AccessKind::Read, Space::Shared, 1, 0xff), &others, &mut [0; 8], &mut [0; 8]);
        })
    };
    assert_eq!(swap(3), None);
    assert_eq!(
        swap(4).unwrap(),
        "invocation 24 of group 0 writes a byte that invocation 20 of group 0 reads, and nothing orders the two"
    );
}

#[test]
fn the_last_group_may_read_what_all_have_released() {
    let sum = |release: Scope, acquire: Scope| {
        run_script(WAVES, 300, None, move |group, memory| {
            write(memory, BUFFER, 1, 8 + 4 * group as u32, 2);
            finish(memory, 1, Scope::Group);
            memory.barrier(&[STREAM]);
            memory.release(0, 1, release);
            if count(memory, 0) == 299 {
                memory.acquire(0, 1, acquire);
                let total = (0..300).map(|part| read(memory, BUFFER, 0, 8 + 4 * part)).sum();
                write(memory, BUFFER, 0, 0, total);
            }
        })
    };
    let ran = sum(Scope::Device, Scope::Device);
    assert_eq!(ran.hazard, None);
    assert_eq!(ran.regions[0].bytes.as_ref().unwrap()[..4], 600u32.to_le_bytes());
    assert!(sum(Scope::Group, Scope::Device).hazard.is_some());
    assert!(sum(Scope::Device, Scope::Group).hazard.is_some());
}

#[test]
fn groups_in_different_batches_race_alike_on_any_number_of_cores() {
    let on_cores = |cores| {
        let script = |group: usize, memory: &mut GroupMemory| {
            let seen = read(memory, BUFFER, 0, if group == 40 { 3600 } else { 4 * group as u32 });
            write(memory, BUFFER, 0, 4 * group as u32, seen + 1);
        };
        rayon::ThreadPoolBuilder::new()
            .num_threads(cores)
            .build()
            .unwrap()
            .install(|| summary(WAVES, 1000, script))
    };
    for cores in [1, 2, 7] {
        assert_eq!(
            on_cores(cores).unwrap(),
            "wave 0 of group 40 reads a byte that wave 0 of group 900 writes, and nothing orders the two"
        );
    }
}

#[test]
fn scattered_stores_keep_few_pages_in_a_batch() {
    use super::schedule::BATCH_PAGES;
    let (page_bytes, pages, per_group) = (4 * super::pages::PAGE_WORDS, 4 * BATCH_PAGES, BATCH_PAGES / 4);
    let bytes = vec![0; pages * page_bytes];
    let ran = run_script_on(InputRegion { bytes: &bytes, unset: None }, WAVES, 64, None, |group, memory| {
        for store in group * per_group..(group + 1) * per_group {
            write(memory, BUFFER, 0, (store % pages * page_bytes + store / pages * 4) as u32, 1);
        }
        assert!(memory.workspace.pages.places.len() <= BATCH_PAGES + per_group);
    });
    let ones = ran.regions[0].bytes.as_ref().unwrap().iter().filter(|&&byte| byte == 1).count();
    assert_eq!((ran.hazard.is_none(), ones), (true, 64 * per_group));
}

#[test]
fn a_budget_takes_the_first_groups_the_last_and_some_between() {
    let ran =
        run_script(WAVES, 1000, Some(100_000), |group, memory| write(memory, BUFFER, 0, 4 * group as u32, 1));
    let groups: Vec<usize> = ran.outputs.iter().map(|&(group, ())| group).collect();
    assert!((90..=100).contains(&groups.len()), "{}", groups.len());
    assert_eq!((groups[0], groups[1], groups[groups.len() - 1]), (0, 1, 999));
    assert!(groups.windows(2).all(|pair| pair[1] - pair[0] < 60));
}

#[test]
fn the_sample_order_has_each_group_once() {
    for groups in (0..70).chain([8191, 8192, 8193, 20001]) {
        let mut order: Vec<usize> = sample_order(groups).collect();
        order.sort_unstable();
        assert!(order.into_iter().eq(0..groups), "{groups}");
    }
}

#[test]
fn unset_bits_keep_their_origin_through_memory() {
    let ran = run_script(WAVES, 1, None, |_, memory| {
        let (mut value, mut bits) = ([0], [0]);
        let found = memory.load(&access(AccessKind::Read, BUFFER, 0, 1), &[3999], &mut value, &mut bits);
        assert_eq!((found, bits), (Some((0, Origin::NEVER_WRITTEN)), [0x00ff_ff00]));
        let unset = Some(Unset { bits: &bits, origin: Origin(7) });
        memory.store(&access(AccessKind::Write, BUFFER, 0, 1), &[9], &value, unset);
    });
    assert_eq!(ran.regions[0].unset, [UnsetBytes { range: 10..12, origin: Origin(7) }]);
}

/// One step of a random script: an access by some lanes of a row, or with no kind a barrier.
#[derive(Clone, Debug)]
struct Step {
    kind: Option<AccessKind>,
    row: usize,
    lanes: u64,
    first: u32,
    stride: u32,
    bytes: u32,
}

fn step() -> impl Strategy<Value = Step> {
    use AccessKind::*;
    let kind = prop::sample::select(vec![None, None, Some(Read), Some(Read), Some(Write), Some(AtomicRead)]);
    let sizes = prop::sample::select(vec![(0, 4), (4, 4), (4, 4), (8, 4), (1, 1), (2, 2), (5, 3)]);
    (kind, 0..2usize, prop_oneof![Just(0xffff), Just(0xf_ffff), 1..256u64], 0..40u32, 0..8u32, sizes)
        .prop_map(|(kind, row, lanes, word, skip, (stride, bytes))| Step {
            kind,
            row,
            lanes,
            first: 152 + 4 * word + skip.saturating_sub(5),
            stride,
            bytes,
        })
}

/// Compares every pair of accesses. No two writes of a script have the same value.
fn has_race(actors: Actors, scripts: &[Vec<Step>], space: Space) -> bool {
    let mut touches = Vec::new();
    for (group, script) in scripts.iter().enumerate() {
        for (index, step) in script.iter().enumerate() {
            let phase = script[..index].iter().filter(|step| step.kind.is_none()).count();
            for (lane, kind) in lanes_in(step.lanes).filter_map(|lane| Some((lane, step.kind?))) {
                let first = step.first + step.stride * lane as u32;
                touches.push((
                    group,
                    (step.row, lane % actors.per_row),
                    phase,
                    kind.writes(),
                    first..first + step.bytes,
                ));
            }
        }
    }
    touches.iter().any(|a| {
        touches.iter().any(|b| {
            let is_unordered = if a.0 == b.0 { a.1 != b.1 && a.2 == b.2 } else { space != Space::Shared };
            is_unordered && a.3 && a.4.start < b.4.end && b.4.start < a.4.end
        })
    })
}

/// Makes the read by the short way, if that is open.
fn is_unopposed(memory: &mut GroupMemory, access: &Access, offsets: &[u32]) -> bool {
    let spare = offsets[access.lanes.trailing_zeros() as usize];
    let own = |lane: usize| if access.lanes >> lane & 1 != 0 { offsets[lane] } else { spare };
    memory.read_shared_unopposed(access, &(0..offsets.len()).map(own).collect::<Vec<_>>()).is_some()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_detector_agrees_with_comparing_every_pair(
        scripts in prop::collection::vec(prop::collection::vec(step(), 1..7), 1..3),
        actors in prop::sample::select(vec![WAVES, INVOCATIONS]),
        space in prop::sample::select(vec![Space::Shared, BUFFER]),
    ) {
        let found = summary(actors, scripts.len(), |group, memory| {
            for (index, step) in scripts[group].iter().enumerate() {
                let Some(kind) = step.kind else {
                    (0..2).for_each(|row| finish(memory, row, Scope::Group));
                    memory.barrier(&[STREAM]);
                    continue;
                };
                let access = Access { bytes: step.bytes, ..access(kind, space, step.row, step.lanes) };
                let offsets: Vec<u32> = (0..20).map(|lane| step.first + step.stride * lane).collect();
                let values: Vec<u32> = (0..20).map(|lane| 0x0101_0101 * (1 + lane + 20 * (index + 6 * group) as u32)).collect();
                match kind {
                    AccessKind::Write => memory.store(&access, &offsets, &values, None),
                    AccessKind::Read if space == Space::Shared && is_unopposed(memory, &access, &offsets) => {}
                    _ => _ = memory.load(&access, &offsets, &mut [0; 20], &mut [0; 20]),
                }
            }
        });
        prop_assert_eq!(found.is_some(), has_race(actors, &scripts, space), "{:?}", found);
    }
}
