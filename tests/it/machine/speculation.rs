//! A large launch on Vulkan gives the reference's results whether its guesses hold or not.

use gtest_engine::internal::backend::vulkan::amd::FLOAT_FEATURES;
use gtest_engine::internal::backend::vulkan::amd::{AmdTranslator, Held};

use super::*;

const LANES: u32 = 1 << 14;
const ONE: u32 = 0x3f80_0000;

/// Runs a body with four words of memory for each lane, at the offset in `v3`. `held` is what a device
/// with floats should end with.
fn run(bodies: &[(&str, Vec<u32>, Held)]) -> Vec<Result<Outcome, Stop>> {
    let options = driver::DeviceOptions { validate: true, stage: true, ..driver::DeviceOptions::default() };
    let device = Arc::new(Device::open(&options).unwrap());
    let has_floats = FLOAT_FEATURES.iter().all(|feature| device.info.has(feature));
    let mut translator = AmdTranslator::new(device.clone());
    let run_one = |(body, memory, held): &(&str, Vec<u32>, Held)| {
        let setup = Setup {
            threads: 256,
            groups: LANES / 256,
            lds: 1024,
            scratch: 8,
            memory: memory.clone(),
            ..ONE_WAVE
        };
        // The loop goes round once, but makes the program look worth a shader of its own.
        let program = setup.program(&format!(
            "v_lshlrev_b32 v3, 4, v1\n v_mov_b32 v2, 0\n again:\n {body}\n s_cmp_eq_u32 0, 1\n s_cbranch_scc1 again"
        ));
        let outcome = setup.with_launch(|launch| translator.run(&program, launch)).map(Outcome::of);
        assert!(outcome == setup.run_on(&mut Reference, &program), "Vulkan and the CPU differ on {body}");
        if outcome.is_ok() {
            assert_eq!(translator.held(), Held { floats: held.floats && has_floats, ..*held }, "{body}");
        }
        outcome
    };
    let outcomes = bodies.iter().map(run_one).collect();
    assert_eq!(device.take_validation_messages(), [""; 0]);
    outcomes
}

const BOTH: Held = Held { floats: true, accesses: true };
const ACCESSES: Held = Held { floats: false, ..BOTH };
const FLOATS: Held = Held { accesses: false, ..BOTH };

/// A lane whose fourth word is 1 is switched off.
const ARITHMETIC: &str = "
    global_load_dwordx4 v[4:7], v3, s[0:1]
    s_waitcnt vmcnt(0)
    v_cmpx_ne_u32 1, v7
    v_fma_f32 v2, v4, v5, v6
    v_mul_f32 v8, v4, v5
    v_add_f32 v9, v4, v6
    global_store_dwordx2 v3, v[8:9], s[0:1]";

/// Numbers of about one size. Half have few bits, so that sums tie and cancel.
fn numbers(first_lanes: &[[u32; 4]]) -> Vec<u32> {
    let mut words = by_lane(4 * LANES, |index| {
        let hash = u32::from_le_bytes(blake3::hash(&index.to_le_bytes()).as_bytes().as_chunks().0[0]);
        0x3c00_0000 + (hash & if index & 4 == 0 { 0x87ff_ffff } else { 0x81c0_0801 })
    });
    words[..4 * first_lanes.len()].copy_from_slice(first_lanes.as_flattened());
    words
}

#[test]
fn the_devices_floats_serve_until_a_lane_is_unusual() {
    let (minus, infinity, nan) = (1 << 31, 0x7f80_0000, 0x7f80_0123);
    let usual = [
        // 2^-24 * (1 - 2^-46) is just short of half a step, and f64 would round it to that.
        ([0x3380_0001, 0x3f7f_fffe, ONE + 1, 0], ONE + 1),
        ([0xb380_0001, 0x3f7f_fffe, ONE + 1, 0], ONE + 1),
        ([0x3380_0001, 0xbf7f_fffe, minus + ONE + 1, 0], minus + ONE + 1),
        ([0x3380_0000, ONE, ONE + 1, 0], ONE + 2),
        ([minus, ONE, minus, 0], minus),
        ([ONE, ONE, minus + ONE, 0], 0),
        ([infinity, ONE, ONE, 0], infinity),
        ([0x7f00_0000, 0x7f00_0000, ONE, 0], infinity),
        ([nan, 1, 1, 1], 0),
    ];
    let unusual = [
        [1, 0x7f00_0000, ONE, 0],
        [0x0d80_0000, 0x3000_0000, ONE, 0],
        [0x0d80_0000, 0x0d80_0000, 0, 0],
        [0x0080_0001, ONE, 0x8080_0002, 0],
        [ONE, ONE, nan, 0],
        [infinity, 0, ONE, 0],
    ];
    let mut bodies = vec![(ARITHMETIC, numbers(&usual.map(|(sources, _)| sources)), BOTH)];
    bodies.extend(unusual.map(|sources| (ARITHMETIC, numbers(&[sources]), ACCESSES)));
    assert_eq!(run(&bodies)[0].as_ref().unwrap().v2[..usual.len()], usual.map(|(_, fma)| fma));
}

#[test]
fn accesses_are_direct_until_one_is_unusual() {
    let through_lds_and_scratch = "
        global_load_ushort v4, v3, s[0:1] offset:2
        v_lshlrev_b32 v5, 2, v0
        v_xor_b32 v6, 124, v5
        s_waitcnt vmcnt(0)
        ds_write_b32 v5, v4
        ds_read_b32 v4, v6
        s_waitcnt lgkmcnt(0)
        scratch_store_dword off, v4, s0 offset:4
        scratch_load_dword v2, off, s0 offset:4
        s_load_dwordx2 s[4:5], s[0:1], 8
        s_waitcnt vmcnt(0) lgkmcnt(0)
        v_add3_u32 v2, v2, s4, s5";
    let beside_atomics = "global_store_dword v3, v1, s[0:1]\n global_atomic_add v3, v1, s[0:1] offset:4";
    let to_one_word =
        "v_and_b32 v3, -512, v3\n global_store_dword v3, v1, s[0:1]\n global_load_dword v2, v3, s[0:1]";
    let unaligned = "global_load_dword v2, v3, s[0:1] offset:1\n global_load_ushort v4, v3, s[0:1] offset:3";
    let past_lds = "v_lshlrev_b32 v5, 2, v0\n ds_write_b32 v5, v1 offset:4\n ds_read_b32 v2, v5 offset:4";
    let past_the_buffer = "global_load_dword v2, v3, s[0:1]\n global_store_dword v3, v1, s[0:1] offset:16";
    let bodies = [
        (through_lds_and_scratch, BOTH),
        (beside_atomics, BOTH),
        (to_one_word, FLOATS),
        (unaligned, FLOATS),
        (past_lds, FLOATS),
        (past_the_buffer, FLOATS),
    ];
    let outcomes = run(&bodies.map(|(body, held)| (body, numbers(&[]), held)));
    assert_eq!(outcomes[2].as_ref().unwrap().v2, by_lane(LANES, |lane| lane | 31));
    assert!(matches!(outcomes[5], Err(Stop::Fault { .. })));
}
