//! The logical device, its one queue, and the ownership of its objects.

use std::ffi::CString;
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use ash::vk::{self, Handle};

use super::enabling::Enabled;
use super::features::Chain;
use super::{DeviceInfo, Instance, Stop, lock};

/// The least time that submitted work gets, so that a short dispatch just before the deadline does
/// not cost the device.
const GRACE: Duration = Duration::from_millis(500);

pub struct Context {
    pub device: ash::Device,
    pub instance: ManuallyDrop<Arc<Instance>>,
    memory: vk::PhysicalDeviceMemoryProperties,
    queue: Mutex<Queue>,
    stuck: AtomicBool,
}

#[derive(Default)]
struct Queue {
    handle: vk::Queue,
    pool: vk::CommandPool,
    commands: vk::CommandBuffer,
    fence: vk::Fence,
}

impl Context {
    pub fn new(instance: Arc<Instance>, info: &DeviceInfo, enabled: &Enabled) -> Result<Context, vk::Result> {
        let mut features = Chain::query(&instance.handle, info.physical, info.offer.api, &enabled.extensions);
        let names: Vec<CString> = enabled.extensions.iter().flat_map(|&name| CString::new(name)).collect();
        let names: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
        let queues = [vk::DeviceQueueCreateInfo::default()
            .queue_family_index(info.queue_family)
            .queue_priorities(&[1.0])];
        let mut create =
            vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&names);
        create.p_next = features.for_enabling(&enabled.features);
        // SAFETY: the device offered every extension and feature here, and `drop` accepts null handles.
        unsafe {
            let context = Context {
                device: instance.handle.create_device(info.physical, &create, None)?,
                memory: instance.handle.get_physical_device_memory_properties(info.physical),
                instance: ManuallyDrop::new(instance),
                queue: Mutex::default(),
                stuck: AtomicBool::new(false),
            };
            let (device, mut queue) = (&context.device, lock(&context.queue));
            queue.handle = device.get_device_queue(info.queue_family, 0);
            let pool = vk::CommandPoolCreateInfo::default().queue_family_index(info.queue_family);
            queue.pool = device.create_command_pool(&pool, None)?;
            let commands =
                vk::CommandBufferAllocateInfo::default().command_pool(queue.pool).command_buffer_count(1);
            queue.commands = device.allocate_command_buffers(&commands)?[0];
            queue.fence = device.create_fence(&vk::FenceCreateInfo::default(), None)?;
            drop(queue);
            Ok(context)
        }
    }

    pub fn is_stuck(&self) -> bool {
        self.stuck.load(Ordering::Relaxed)
    }

    /// Records commands, runs them and waits. The host then sees all that they wrote.
    pub fn submit(&self, deadline: Instant, record: impl FnOnce(&Commands)) -> Result<(), Stop> {
        let queue = lock(&self.queue);
        if self.is_stuck() {
            return Err(Stop::Crash("the device hung or was lost in an earlier dispatch".to_owned()));
        }
        let time_left = deadline.checked_duration_since(Instant::now()).ok_or(Stop::Timeout)?;
        let (device, commands) = (&self.device, Commands { device: &self.device, handle: queue.commands });
        // SAFETY: the lock is held, and the last submission has finished.
        let finished = unsafe {
            device.reset_command_pool(queue.pool, vk::CommandPoolResetFlags::empty())?;
            device.reset_fences(&[queue.fence])?;
            let once =
                vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
            device.begin_command_buffer(queue.commands, &once)?;
            record(&commands);
            commands.barrier();
            device.end_command_buffer(queue.commands)?;
            let submit = vk::SubmitInfo::default().command_buffers(std::slice::from_ref(&queue.commands));
            let nanoseconds = u64::try_from(time_left.max(GRACE).as_nanos()).unwrap_or(u64::MAX);
            let submitted = device.queue_submit(queue.handle, &[submit], queue.fence);
            submitted.and_then(|()| device.wait_for_fences(&[queue.fence], true, nanoseconds))
        };
        finished.map_err(|error| {
            self.stuck.store(true, Ordering::Relaxed);
            if error == vk::Result::TIMEOUT { Stop::Timeout } else { error.into() }
        })
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        if self.is_stuck() {
            return;
        }
        let queue = lock(&self.queue);
        // SAFETY: the device is idle, and every `Owned` is gone, since each holds this context.
        unsafe {
            self.device.destroy_fence(queue.fence, None);
            self.device.destroy_command_pool(queue.pool, None);
            self.device.destroy_device(None);
            ManuallyDrop::drop(&mut self.instance);
        }
    }
}

/// A command buffer that is being recorded.
pub struct Commands<'a> {
    pub device: &'a ash::Device,
    pub handle: vk::CommandBuffer,
}

impl Commands<'_> {
    /// Makes all that earlier commands wrote visible to later ones and to the host.
    pub fn barrier(&self) {
        use vk::{AccessFlags as Access, PipelineStageFlags as Stage};
        let stages = Stage::ALL_COMMANDS;
        let barrier = vk::MemoryBarrier::default()
            .src_access_mask(Access::MEMORY_WRITE)
            .dst_access_mask(Access::MEMORY_READ | Access::MEMORY_WRITE);
        let flags = vk::DependencyFlags::empty();
        // SAFETY: the buffer is recording.
        unsafe {
            self.device.cmd_pipeline_barrier(
                self.handle,
                stages,
                stages | Stage::HOST,
                flags,
                &[barrier],
                &[],
                &[],
            )
        };
    }
}

/// Objects of a device that are destroyed together, the newest first.
pub struct Owned {
    pub context: Arc<Context>,
    objects: Vec<(vk::ObjectType, u64)>,
}

impl Owned {
    pub fn new(context: &Arc<Context>) -> Owned {
        Owned { context: Arc::clone(context), objects: Vec::new() }
    }

    pub fn create<T: Handle + Copy>(
        &mut self,
        create: impl FnOnce(&ash::Device) -> Result<T, vk::Result>,
    ) -> Result<T, vk::Result> {
        create(&self.context.device).inspect(|object| self.objects.push((T::TYPE, object.as_raw())))
    }

    /// An image with memory of its own. The device must support its format, usage and size.
    pub fn image(&mut self, info: &vk::ImageCreateInfo) -> Result<vk::Image, Stop> {
        // SAFETY: the caller has checked the image, and the memory meets its requirements.
        unsafe {
            let image = self.create(|device| device.create_image(info, None))?;
            let choices = [vk::MemoryPropertyFlags::DEVICE_LOCAL, vk::MemoryPropertyFlags::empty()];
            let memory =
                self.allocate(self.context.device.get_image_memory_requirements(image), &choices, false)?;
            self.context.device.bind_image_memory(image, memory, 0)?;
            Ok(image)
        }
    }

    /// Memory of the first type that has all the flags of one of the choices, in their order.
    pub fn allocate(
        &mut self,
        requirements: vk::MemoryRequirements,
        choices: &[vk::MemoryPropertyFlags],
        addressable: bool,
    ) -> Result<vk::DeviceMemory, Stop> {
        let types = self.context.memory.memory_types_as_slice();
        let first_with = |&wanted: &vk::MemoryPropertyFlags| {
            let allowed = |at: &usize| requirements.memory_type_bits >> at & 1 != 0;
            (0..types.len()).filter(allowed).find(|&at| types[at].property_flags.contains(wanted))
        };
        let memory_type = choices.iter().find_map(first_with);
        let memory_type =
            memory_type.ok_or_else(|| Stop::Error("the device has no suitable memory".to_owned()))?;
        let mut flags = vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let mut info = vk::MemoryAllocateInfo::default()
            .allocation_size(requirements.size)
            .memory_type_index(memory_type as u32);
        if addressable {
            info = info.push_next(&mut flags);
        }
        // SAFETY: the memory type is one of the device's.
        self.create(|device| unsafe { device.allocate_memory(&info, None) }).map_err(|error| match error {
            vk::Result::ERROR_OUT_OF_DEVICE_MEMORY | vk::Result::ERROR_OUT_OF_HOST_MEMORY => Stop::Error(
                format!("the driver could not allocate {} bytes: VK_{error:?}", requirements.size),
            ),
            _ => error.into(),
        })
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        use vk::ObjectType as Type;
        if self.context.is_stuck() {
            return;
        }
        let device = &self.context.device;
        for &(object_type, raw) in self.objects.iter().rev() {
            // SAFETY: `create` listed the object with its type, and no submission is in flight that uses it.
            unsafe {
                match object_type {
                    Type::BUFFER => device.destroy_buffer(Handle::from_raw(raw), None),
                    Type::BUFFER_VIEW => device.destroy_buffer_view(Handle::from_raw(raw), None),
                    Type::DESCRIPTOR_POOL => device.destroy_descriptor_pool(Handle::from_raw(raw), None),
                    Type::DESCRIPTOR_SET_LAYOUT => {
                        device.destroy_descriptor_set_layout(Handle::from_raw(raw), None)
                    }
                    Type::DEVICE_MEMORY => device.free_memory(Handle::from_raw(raw), None),
                    Type::FRAMEBUFFER => device.destroy_framebuffer(Handle::from_raw(raw), None),
                    Type::IMAGE => device.destroy_image(Handle::from_raw(raw), None),
                    Type::IMAGE_VIEW => device.destroy_image_view(Handle::from_raw(raw), None),
                    Type::PIPELINE => device.destroy_pipeline(Handle::from_raw(raw), None),
                    Type::PIPELINE_LAYOUT => device.destroy_pipeline_layout(Handle::from_raw(raw), None),
                    Type::RENDER_PASS => device.destroy_render_pass(Handle::from_raw(raw), None),
                    Type::SAMPLER => device.destroy_sampler(Handle::from_raw(raw), None),
                    Type::SHADER_MODULE => device.destroy_shader_module(Handle::from_raw(raw), None),
                    _ => unreachable!("nothing creates a {object_type:?}"),
                }
            }
        }
    }
}
