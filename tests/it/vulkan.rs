//! The device's own interface, with and without staging, under the validation layer.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use gtest_engine::internal::backend::vulkan::driver::{
    self, CaseMemory, Device, DeviceOptions, ModuleDispatch,
};
use gtest_engine::internal::exec::{
    Addresses, Bindings, Bound, Format, Region, Slot, Stop, Subgroup, Texels, registry,
};
use gtest_engine::internal::spirv::Module;

use crate::shaders::glsl;
use crate::suite::PATIENCE;

const ADDRESS: u64 = 0x1234_5678_9a00;

fn soon() -> Instant {
    Instant::now() + PATIENCE
}

fn on_both_kinds_of_memory(test: impl Fn(&Device)) {
    for stage in [false, true] {
        let device =
            Device::open(&DeviceOptions { validate: true, stage, ..DeviceOptions::default() }).unwrap();
        test(&device);
        assert_eq!(device.take_validation_messages(), [""; 0]);
    }
}

/// Buffer n lies at `ADDRESS + (n << 32)`, and `bound[n]` fills binding n.
fn dispatch(
    device: &Device,
    module: &Module,
    buffers: &[&[u32]],
    bound: &[Bound],
    push: &[u8],
) -> Result<Vec<Vec<u32>>, Stop> {
    let region =
        |(n, words): (u64, _)| Region { address: ADDRESS + (n << 32), bytes: bytemuck::cast_slice(words) };
    let memory: Vec<Region> = (0..).zip(buffers.iter().copied()).map(region).collect();
    let buffers =
        BTreeMap::from_iter((0..).map(|binding| Slot::new(0, binding, 0)).zip(bound.iter().cloned()));
    let bindings = &Bindings { buffers, ..Bindings::default() };
    let dispatch = ModuleDispatch {
        module,
        groups: [1; 3],
        indirect: None,
        subgroup: Subgroup::default(),
        push,
        bindings,
    };
    let addresses = &Addresses::default();
    addresses.values().extend(push.first_chunk().copied().map(u64::from_le_bytes));
    let results = device.dispatch(
        &[dispatch],
        CaseMemory { regions: &memory, address_holders: &[0], addresses },
        soon(),
    )?;
    let words = |bytes: &[u8]| bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    Ok(results.iter().map(|contents| words((**contents).as_ref())).collect())
}

#[test]
fn a_device_is_chosen_by_index_name_or_driver() {
    let devices = driver::list().unwrap();
    let best = devices.choose(None).unwrap();
    assert!(devices.usable.iter().all(|other| best.kind <= other.kind));
    for selector in [best.index.to_string(), best.name.to_uppercase(), best.driver.clone()] {
        assert_eq!(devices.choose(Some(&selector)).unwrap().index, best.index);
    }
    for selector in ["99", "no such device"] {
        assert!(devices.choose(Some(selector)).unwrap_err().to_string().contains(&best.name));
    }
    assert!(best.has("robustBufferAccess") && best.has("VK_KHR_16bit_storage") && !best.has("shaderFloat65"));
    assert!(registry::known_names().any(|name| name == "VK_KHR_cooperative_matrix"));
}

#[test]
fn the_host_reads_and_writes_between_runs() {
    let module = glsl(
        "layout(local_size_x = 4) in;
         layout(binding = 0) buffer B { uint words[]; };
         layout(push_constant) uniform P { uint step; };
         void main() { words[gl_GlobalInvocationID.x] += step; }",
    );
    on_both_kinds_of_memory(|device| {
        let pipeline = device.pipeline(&module.words, 1, 4).unwrap();
        assert!(std::sync::Arc::ptr_eq(&pipeline, &device.pipeline(&module.words, 1, 4).unwrap()));
        let mut buffer = device.buffer(16).unwrap();
        buffer.write(0..16).fill(0);
        buffer.write(4..8).copy_from_slice(&10u32.to_le_bytes());
        let run = |buffer: &mut _, step: u32, groups| {
            device.run(&pipeline, &mut [buffer], &step.to_le_bytes(), groups, soon())
        };
        run(&mut buffer, 1, [1; 3]).unwrap();
        assert_eq!(buffer.read(4..8).unwrap(), 11u32.to_le_bytes());
        buffer.write(8..12).fill(0);
        assert_eq!(buffer.read(8..16).unwrap(), [0, 0, 0, 0, 1, 0, 0, 0]);
        run(&mut buffer, 100, [1; 3]).unwrap();

        let too_many = run(&mut buffer, 1, [1, u32::MAX, 1]);
        assert!(
            matches!(too_many, Err(Stop::Unsupported(why)) if why.contains("maxComputeWorkGroupCount[1]"))
        );
        let late =
            device.run(&pipeline, &mut [&mut buffer], &[], [1; 3], Instant::now() - Duration::from_millis(1));
        assert_eq!((late, device.is_usable()), (Err(Stop::Timeout), true));
        let contents = buffer.into_contents().unwrap();
        assert_eq!(bytemuck::cast_slice::<u8, u32>((*contents).as_ref()), [101, 111, 100, 101]);
    });
}

#[test]
fn a_write_past_a_buffer_reaches_no_other() {
    let module = glsl(
        "layout(binding = 0) buffer A { uint a[]; };
         layout(binding = 1) buffer B { uint b[]; };
         void main() { for (uint k = 0; k < 20000; k++) a[k] = 7; b[0] += 1; }",
    );
    on_both_kinds_of_memory(|device| {
        let bound = [Bound::new(0, 0..8), Bound::new(1, 0..8)];
        let results = dispatch(device, &module, &[&[0, 0], &[1, 2], &[3]], &bound, &[]).unwrap();
        assert_eq!(results, [vec![7, 7], vec![2, 2], vec![3]]);
    });
}

#[test]
fn addresses_are_the_cases_own_and_an_overrun_is_a_fault() {
    let module = glsl(
        "#extension GL_EXT_buffer_reference : require
         layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint at[]; };
         layout(binding = 0) buffer Table { Words saved; };
         layout(push_constant) uniform P { Words target; uint index; };
         void main() { target.at[index] = 9; saved = target; }",
    );
    on_both_kinds_of_memory(|device| {
        let target = ADDRESS + (1 << 32) + 4;
        let store_at = |index: u64| {
            dispatch(
                device,
                &module,
                &[&[0, 0], &[1, 2, 3]],
                &[Bound::new(0, 0..8)],
                bytemuck::cast_slice(&[target, index]),
            )
        };
        assert_eq!(store_at(1).unwrap(), [vec![target as u32, (target >> 32) as u32], vec![1, 2, 9]]);
        assert!(
            matches!(store_at(2), Err(Stop::Fault { message, .. }) if message.contains("byte 12 of the 12-byte"))
        );
    });
}

#[test]
fn an_image_goes_to_the_device_and_back() {
    let module = glsl(
        "layout(binding = 0, r32ui) uniform uimage2D picture;
         void main() { imageStore(picture, ivec2(0, 1), imageLoad(picture, ivec2(2, 0)) * 10); }",
    );
    let texels = Some(Texels { format: Format::named("r32_uint").unwrap(), shape: vec![2, 3] });
    on_both_kinds_of_memory(|device| {
        let bound = [Bound { texels: texels.clone(), ..Bound::new(0, 0..24) }];
        let results = dispatch(device, &module, &[&[1, 2, 3, 4, 5, 6]], &bound, &[]).unwrap();
        assert_eq!(results, [[1, 2, 3, 30, 5, 6]]);
    });
}
