//! The loader, found at run time, and the validation layer's messages.

use std::ffi::{CStr, c_void};
use std::sync::{LazyLock, Mutex};

use ash::vk;

use super::{DeviceInfo, Devices, OpenError, lock};

const VALIDATION_LAYER: &CStr = c"VK_LAYER_KHRONOS_validation";

/// Messages beyond this many for one case are dropped.
const MOST_MESSAGES: usize = 20;

pub struct Instance {
    entry: &'static ash::Entry,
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
        // The layer would fall silent about a mistake after ten times, and about a module that it has seen.
        let mut settings = [c"enable_message_limit", c"check_shaders_caching"].map(turned_off).to_vec();
        settings.push(turned_off(c"duplicate_message_limit").ty(vk::LayerSettingTypeEXT::UINT32));
        let mut settings = vk::LayerSettingsCreateInfoEXT::default().settings(&settings);
        let mut info = vk::InstanceCreateInfo::default()
            .flags(flags)
            .application_info(&application)
            .enabled_layer_names(&layers)
            .enabled_extension_names(&extensions);
        // The layer reads them without their extension, which an older loader would refuse.
        if validate && layer_takes_settings(entry) {
            info = info.push_next(&mut settings);
        }
        // SAFETY: the create info and all that it points to outlive the call.
        let handle = unsafe { entry.create_instance(&info, None) }.map_err(|error| match error {
            vk::Result::ERROR_LAYER_NOT_PRESENT => OpenError::Refused(
                "Khronos's validation layer was not found. Install it: `apt-get install vulkan-validationlayers` \
                 on Debian and Ubuntu; it is also in the Vulkan SDK"
                    .to_owned(),
            ),
            _ => unavailable(&format!("no Vulkan driver was found (VK_{error:?})")),
        })?;
        let mut instance = Instance { entry, handle, messenger: None, messages: Box::default() };
        if validate {
            let refused =
                |error| OpenError::Refused(format!("cannot listen to the validation layer: {error}"));
            instance.listen().map_err(refused)?;
        }
        Ok(instance)
    }

    pub fn devices(&self) -> Result<Devices, OpenError> {
        let mut devices = Devices::default();
        // SAFETY: the instance is alive.
        for physical in unsafe { self.handle.enumerate_physical_devices() }.unwrap_or_default() {
            match DeviceInfo::query(self, physical, devices.usable.len()) {
                Ok(info) => devices.usable.push(info),
                Err(unusable) => devices.unusable.push(unusable),
            }
        }
        if devices.usable.is_empty() {
            let passed_over: String = devices.unusable.iter().map(|device| format!("; {device}")).collect();
            return Err(unavailable(&format!(
                "no device with Vulkan 1.2 and a compute queue was found{passed_over}"
            )));
        }
        Ok(devices)
    }

    pub fn function(&self, name: &CStr) -> vk::PFN_vkVoidFunction {
        // SAFETY: the instance is alive.
        unsafe { self.entry.get_instance_proc_addr(self.handle.handle(), name.as_ptr()) }
    }

    pub fn has_messages(&self) -> bool {
        !lock(&self.messages).is_empty()
    }

    /// Drops what the layer says during the work.
    pub fn unheard<T>(&self, work: impl FnOnce() -> T) -> T {
        let earlier = self.take_messages();
        let result = work();
        *lock(&self.messages) = earlier;
        result
    }

    pub fn take_messages(&self) -> Vec<String> {
        std::mem::take(&mut lock(&self.messages))
    }

    fn listen(&mut self) -> Result<(), vk::Result> {
        use vk::DebugUtilsMessageSeverityFlagsEXT as Severity;
        let functions = ash::ext::debug_utils::Instance::new(self.entry, &self.handle);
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

/// Older layers take none, and have no limit either.
fn layer_takes_settings(entry: &ash::Entry) -> bool {
    // SAFETY: the query has no precondition.
    let extensions = unsafe { entry.enumerate_instance_extension_properties(Some(VALIDATION_LAYER)) };
    extensions.iter().flatten().any(|it| it.extension_name_as_c_str() == Ok(ash::ext::layer_settings::NAME))
}

fn turned_off(name: &'static CStr) -> vk::LayerSettingEXT<'static> {
    let setting = vk::LayerSettingEXT::default().layer_name(VALIDATION_LAYER).setting_name(name);
    let p_values = std::ptr::from_ref(&vk::FALSE).cast();
    vk::LayerSettingEXT { ty: vk::LayerSettingTypeEXT::BOOL32, value_count: 1, p_values, ..setting }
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
