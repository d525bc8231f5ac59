//! The smallest back end, and a pattern for a new one: whatever the work, it adds 1 to every byte.

use super::{Backend, Listed, Provider};
use crate::base::memory::Contents;
use crate::exec::{Capabilities, Region, Stop};
use crate::work::{Finished, Input, Work};

pub const PROVIDER: Provider = Provider {
    name: "toy",
    list: || {
        let (selector, name, details) = ("toy".into(), "Toy".into(), "adds 1 to every byte".into());
        Ok(vec![Listed { selector, name, details, is_default: false, is_in_all: false }])
    },
    open: |options| {
        options.refuse_any("toy")?;
        Ok(Box::new(Toy(Capabilities {
            features: std::sync::Arc::new(["shaderInt8"].into()),
            ..Capabilities::plain("Toy", "toy")
        })))
    },
};

struct Toy(Capabilities);

impl Backend for Toy {
    fn capabilities(&self) -> &Capabilities {
        &self.0
    }

    fn admit(&self, work: &Work) -> Result<(), Stop> {
        work.module().map(drop).ok_or_else(|| Stop::Unsupported("the toy takes only modules".into()))
    }

    fn run(&mut self, _: &Work, input: &Input) -> Result<Finished, Stop> {
        let add_one = |region: &Region| -> Contents {
            Box::new(region.bytes.iter().map(|byte| byte.wrapping_add(1)).collect::<Vec<u8>>())
        };
        Ok(Finished::of_memory(input.memory.iter().map(add_one).collect()))
    }
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, Instant};

    use crate::base::diag::Source;
    use crate::case::{self, Environment};
    use crate::check::{self, Status};
    use crate::sweep::SweepTarget;

    const CASES: &str = r#"
buffer a: u8[4] = [1, 2, 3, 255]
shader wgsl
@compute @workgroup_size(1) fn main() {}
end
test "right"
require shaderInt8
expect a = driver == "toy" ? [2, 3, 4, 0] : [0, 0, 0, 0]
test "wrong"
expect a = [1, 2, 3, 255]
test "lacking"
require shaderInt64
expect a = [2, 3, 4, 0]
test "refused"
shader rdna2
s_nop 0
end
expect a = [2, 3, 4, 0]
"#;

    #[test]
    fn once_registered_it_is_listed_opened_by_name_and_judged() {
        assert!(crate::backend::list().0.iter().any(|device| device.selector == "toy"));
        let (mut toy, label) = SweepTarget::named(Some("toy")).open(false).unwrap();
        assert_eq!((label.name.as_str(), label.driver.as_str()), ("Toy", "toy"));

        let environment = Environment::of(toy.capabilities());
        let deadline = Instant::now() + Duration::from_secs(600);
        let plans = case::load_source(Source::new("toy.gtest", CASES), &environment).unwrap().cases;
        let cases = plans.iter().map(|plan| plan.build(&environment, deadline).unwrap());
        let statuses: Vec<Status> = cases.map(|case| check::run(&case, &mut *toy, deadline).status).collect();
        assert_eq!(statuses, [Status::Pass, Status::Fail, Status::Skip, Status::Skip]);
    }
}
