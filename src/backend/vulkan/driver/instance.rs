//! The loader, found at run time, and the validation layer's messages.

use std::ffi::{CStr, c_void};
use std::sync::{LazyLock, Mutex};

use ash::vk;

use super::{DeviceInfo, OpenError, lock};

const VALIDATION_LAYER: &CStr = c"VK_LAYER_KHRONOS_validation";

/// Messages beyond this many for one case are dropped.
const MOST_MESSAGES: usize = 20;

pub struct Instance {
    pub handle: ash::Instance,
    messenger: Option<(ash::ext::debug_utils::Instance, vk::DebugUtilsMessengerEXT)>,
    /// Boxed, since the layer holds its address.
    messages: Box<Mutex<Vec<String>>>,
}

impl Instance {
    pub fn new(validate: bool) -> Result<Instance, OpenError> {
        // SAFETY: loading the system's Vulkan loader is what running on Vulkan means. It is never unloaded.
        static LOADER: LazyLock<Option<ash::Entry>> = LazyLock::new(|| unsafe { ash::Entry::load() }.ok());
        let entry = LOADER.as_ref().ok_or_else(|| unavailable("no Vulkan loader was found"))?;

        let application =
            vk::ApplicationInfo::default().application_name(c"gtest").api_version(vk::API_VERSION_1_3);
        let (mut layers, mut extensions) = (Vec::new(), Vec::new());
        let mut flags = vk::InstanceCreateFlags::empty();
        if validate {
            layers.push(VALIDATION_LAYER.as_ptr());
            extensions.push(ash::ext::debug_utils::NAME.as_ptr());
        }
        if cfg!(target_os = "macos") {
            extensions.push(ash::khr::portability_enumeration::NAME.as_ptr());
            flags |= vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR;
        }
        let info = vk::InstanceCreateInfo::default()
            .flags(flags)
            .application_info(&application)
            .enabled_layer_names(&layers)
            .enabled_extension_names(&extensions);
        // SAFETY: the create info and all that it points to outlive the call.
        let handle = unsafe { entry.create_instance(&info, None) }.map_err(|error| match error {
            vk::Result::ERROR_LAYER_NOT_PRESENT => OpenError::Refused(
                "Khronos's validation layer was not found. Install it: `apt-get install vulkan-validationlayers` \
                 on Debian and Ubuntu; it is also in the Vulkan SDK"
                    .to_owned(),
            ),
            _ => unavailable(&format!("no Vulkan driver was found (VK_{error:?})")),
        })?;
        let mut instance = Instance { handle, messenger: None, messages: Box::default() };
        if validate {
            let refused =
                |error| OpenError::Refused(format!("cannot listen to the validation layer: {error}"));
            instance.listen(entry).map_err(refused)?;
        }
        Ok(instance)
    }

    pub fn devices(&self) -> Result<Vec<DeviceInfo>, OpenError> {
        // SAFETY: the instance is alive.
        let physical = unsafe { self.handle.enumerate_physical_devices() }.unwrap_or_default();
        let usable = physical.into_iter().filter_map(|device| DeviceInfo::query(&self.handle, device));
        let devices: Vec<DeviceInfo> = usable.enumerate().map(|(index, info)| info.at(index)).collect();
        if devices.is_empty() {
            return Err(unavailable("no device with Vulkan 1.2 and a compute queue was found"));
        }
        Ok(devices)
    }

    pub fn take_messages(&self) -> Vec<String> {
        std::mem::take(&mut lock(&self.messages))
    }

    fn listen(&mut self, entry: &ash::Entry) -> Result<(), vk::Result> {
        use vk::DebugUtilsMessageSeverityFlagsEXT as Severity;
        let functions = ash::ext::debug_utils::Instance::new(entry, &self.handle);
        let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
            .message_severity(Severity::WARNING | Severity::ERROR)
            .message_type(vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION)
            .pfn_user_callback(Some(collect))
            .user_data(std::ptr::from_ref(&*self.messages).cast_mut().cast());
        // SAFETY: `messages` outlives the messenger, which `drop` destroys first.
        let messenger = unsafe { functions.create_debug_utils_messenger(&info, None) }?;
        self.messenger = Some((functions, messenger));
        Ok(())
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: a context destroys its device before it drops its instance.
        unsafe {
            if let Some((functions, messenger)) = &self.messenger {
                functions.destroy_debug_utils_messenger(*messenger, None);
            }
            self.handle.destroy_instance(None);
        }
    }
}

unsafe extern "system" fn collect(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    messages: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: the layer passes valid data, and the pointer that `listen` gave it.
    let (message, messages) =
        unsafe { ((*data).message_as_c_str(), &*messages.cast::<Mutex<Vec<String>>>()) };
    let mut messages = lock(messages);
    if messages.len() < MOST_MESSAGES {
        messages.extend(message.map(|message| message.to_string_lossy().into_owned()));
    }
    vk::FALSE
}

fn unavailable(cause: &str) -> OpenError {
    OpenError::Unavailable(format!(
        "{cause}. Install the Vulkan loader and a driver: `apt-get install libvulkan1 mesa-vulkan-drivers` on \
         Debian and Ubuntu, vulkan-loader and mesa-vulkan-drivers on Fedora, vulkan-icd-loader and vulkan-swrast \
         on Arch. These include lavapipe, which needs no GPU"
    ))
}
