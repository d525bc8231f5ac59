//! `gtest devices`: what `--device` can name.

use std::process::ExitCode;

use super::console::print;
use crate::backend::vulkan::driver;
use crate::base::diag::Diagnostic;

/// List the devices that cases can run on
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gtest devices
  VK_ICD_FILENAMES=my_driver.json gtest devices   With a driver that is not installed")]
pub struct Args {}

pub fn run(_: Args) -> Result<ExitCode, Diagnostic> {
    let devices = driver::list();
    let best = devices.as_ref().ok().and_then(|devices| driver::choose(devices, None).ok());
    for device in devices.iter().flatten() {
        let mark = if best.is_some_and(|best| best.index == device.index) { " (default)" } else { "" };
        print(format!(
            "{:<4}{}{mark}\n    {}, driver {} {}, Vulkan {}, subgroups of {}",
            device.index,
            device.name,
            device.kind,
            device.driver,
            device.driver_version,
            device.api_version,
            device.subgroup_size,
        ));
    }
    print("cpu CPU reference\n    runs rdna2 cases with no Vulkan");
    devices.map(|_| ExitCode::SUCCESS).map_err(|error| Diagnostic::new(error.to_string()))
}
