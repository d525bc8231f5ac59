//! What a case asks of the device as a whole: `require` and `robustness`.

use std::sync::Arc;

use crate::base::diag::Span;
use crate::exec::registry::makes_access_robust;
use crate::exec::{Leniency, Unfilled};
use crate::formula::compile::Compiled;
use crate::work::DeviceWishes;

/// A case that requires one of these features means to rely on it.
pub fn leniency(required: &[String], allows_short: bool) -> Leniency {
    let requires = |feature: &str| required.iter().any(|name| name == feature);
    let unfilled = match () {
        () if requires("nullDescriptor") => Unfilled::Null,
        () if requires("descriptorBindingPartiallyBound") => Unfilled::Unwritten,
        () => Unfilled::Error,
    };
    Leniency {
        short_buffers: allows_short || requires("robustBufferAccess2"),
        short_push: allows_short,
        unfilled,
    }
}

/// `robustness_off` is that statement, if it applies.
pub fn device_wishes(required: &[String], robustness_off: Option<&Span>) -> Compiled<Arc<DeviceWishes>> {
    if let Some((span, feature)) = robustness_off.zip(required.iter().find(|name| makes_access_robust(name)))
    {
        return Err(span.error(format!("this turns off `{feature}`, which the case requires")));
    }
    Ok(Arc::new(DeviceWishes { required: required.to_vec(), without_robustness: robustness_off.is_some() }))
}
