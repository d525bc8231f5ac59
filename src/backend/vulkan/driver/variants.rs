//! A device's features are fixed when it is opened. A case that needs others than the usual ones
//! gets a second logical device, which is kept for the cases that need the same.

use std::sync::Arc;

use super::{Device, Stop, lock};

const MOST_VARIANTS: usize = 4;

impl Device {
    /// Does the work on a device on which these features and extensions are on, and robust access is as stated.
    pub fn with_features<T>(
        &self,
        names: &[&str],
        is_robust: bool,
        work: impl FnOnce(&Device) -> Result<T, Stop>,
    ) -> Result<T, Stop> {
        let offer = &self.info.offer;
        if is_robust && !names.iter().any(|name| offer.is_left_off(name, &self.enabled)) {
            return work(self);
        }
        let enabled = offer.enabling(names, is_robust);
        let mut variants = lock(&self.variants);
        let variant = match variants.iter().position(|variant| variant.enabled == enabled) {
            Some(at) => variants.remove(at),
            None => {
                let instance = Arc::clone(&self.context.instance);
                Arc::new(Device::with(instance, self.info.clone(), enabled, self.stages_buffers)?)
            }
        };
        variants.insert(0, Arc::clone(&variant));
        variants.truncate(MOST_VARIANTS);
        drop(variants);
        work(&variant)
    }
}
