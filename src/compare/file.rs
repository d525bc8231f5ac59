//! A difference as a `.gtest` file, whose expected values are the reference's.

use super::Difference;
use super::observe::{self, Observation};
use super::trial::{SLOT_WORDS, Trial};
use crate::amd::isa::Operand;
use crate::amd::launch::{Mode, Register};
use crate::num::ScalarType;

const VALUES_PER_LINE: usize = 8;

pub fn write(difference: &Difference, origin: &str) -> String {
    let trial = &difference.trial;
    let heading =
        format!("Found by `gtest compare` in {origin}. The expected values are the CPU reference's.");
    let comments = format!("{heading}\n{}", symptom(difference));
    let comments =
        comments.split(char::is_control).map(|line| format!("# {line}").trim_end().to_owned()).collect();
    let shader = vec![format!("shader {}\n{}end", trial.options().target, trial.text())];
    let parts: [Vec<String>; 5] = [comments, settings(trial), inputs(trial), shader, checks(difference)];
    let parts: Vec<String> =
        parts.iter().filter(|lines| !lines.is_empty()).map(|lines| lines.join("\n") + "\n").collect();
    parts.join("\n")
}

fn symptom(Difference { expected, actual, .. }: &Difference) -> String {
    let actual = match actual {
        Ok(actual) => actual,
        Err(why) => return format!("There was no result: {why}"),
    };
    let describe = |(expected, actual): (&Observation, &Observation)| {
        let at = expected.first_difference(actual)?;
        let Observation { place, ty, index, .. } = expected;
        let [expected, actual] = [expected, actual].map(|own| {
            let value = own.values[at].into();
            if ty.is_float() {
                format!("{} ({})", ty.show(value), ty.show_hex(value))
            } else {
                ty.show_hex(value)
            }
        });
        Some(format!("At {index} {at}, {place} was {actual} and should be {expected}."))
    };
    expected.iter().zip(actual).filter_map(describe).collect::<Vec<_>>().join("\n")
}

/// Those that are not the default.
fn settings(trial: &Trial) -> Vec<String> {
    let modes = |mode: Mode| {
        [
            format!("mode.round32 = {}", mode.round32 as u8),
            format!("mode.round64 = {}", mode.round64 as u8),
            format!("mode.denorm32 = {}", mode.denorm32 != 0),
            format!("mode.denorm64 = {}", mode.denorm64 != 0),
            format!("mode.ieee = {}", mode.ieee),
            format!("mode.dx10_clamp = {}", mode.dx10_clamp),
            format!("mode.unaligned = {}", mode.unaligned),
        ]
    };
    let sizes = [
        ("wave", trial.grid.wave, 32),
        ("groups", trial.grid.groups[0], 1),
        ("lds", trial.lds(), 0),
        ("scratch", trial.scratch(), 0),
    ];
    let sizes = sizes
        .into_iter()
        .filter(|(_, size, usual)| size != usual)
        .map(|(name, size, _)| format!("{name} {size}"));
    let usual = modes(Mode::default());
    // Shrinking may take away the store before a load. Both sides then read the poison.
    let excuse = (trial.lds() + trial.scratch() > 0)
        .then(|| "allow uninitialized \"LDS and scratch memory start as the poison\"".to_owned());
    sizes.chain(modes(trial.mode).into_iter().filter(|line| !usual.contains(line))).chain(excuse).collect()
}

fn inputs(trial: &Trial) -> Vec<String> {
    let is_default = |input: &Observation| match input.place.as_str() {
        "exec" => input.values.iter().all(|mask| mask.count_ones() == trial.grid.wave),
        "vcc" | "scc" | "m0" => input.values.iter().all(|&value| value == 0),
        _ => false,
    };
    let value = |input: Observation| match input.index {
        "i" => format!("buffer {}: u32[lanes * {SLOT_WORDS}] = {}", input.place, formula(&input)),
        _ => format!("{} = {}", input.place, formula(&input)),
    };
    let pointers = trial.pointers.iter().filter_map(|(&register, pointer)| {
        let first = match register {
            Register::Vector(number) => Operand::Vector(number),
            Register::Scalar(number) => Operand::Scalar(number),
            _ => return None,
        };
        Some(format!("{} = {}", first.text(pointer.registers()), pointer.formula(&trial.grid)))
    });
    observe::inputs(trial).into_iter().filter(|input| !is_default(input)).map(value).chain(pointers).collect()
}

/// What the program changes or the machine gets wrong. The other half of a register is checked with it.
fn checks(Difference { trial, expected, actual, .. }: &Difference) -> Vec<String> {
    let before = observe::results(trial, &trial.state);
    let is_telling = |&(index, own): &(usize, &Observation)| {
        let is_wrong = actual.as_ref().map_or(true, |actual| own.first_difference(&actual[index]).is_some());
        is_wrong || own.values != before[index].values || own.ty == ScalarType::F16
    };
    let check = |(_, own): (usize, &Observation)| match own.ty.is_float() {
        true => {
            format!("expect {} = bitcast({}, {}({}))", own.place, own.ty, own.ty.unsigned(), formula(own))
        }
        false => format!("expect {} = {}", own.place, formula(own)),
    };
    expected.iter().enumerate().filter(is_telling).map(check).collect()
}

/// One value, or a list of as many as it takes before they repeat.
fn formula(Observation { place, ty, index, values }: &Observation) -> String {
    let repeats = |&period: &usize| values.iter().zip(values.iter().skip(period)).all(|(a, b)| a == b);
    let period =
        [1, SLOT_WORDS].into_iter().find(repeats).map_or(values.len(), |period| period.min(values.len()));
    let show = |&bits: &u64| if place == "scc" { bits.to_string() } else { ty.show_hex(bits.into()) };
    let texts: Vec<String> = values[..period].iter().map(show).collect();
    match period {
        1 => texts.concat(),
        SLOT_WORDS => format!("[{}][{index} % {period}]", texts.join(", ")),
        _ => {
            let lines: Vec<String> =
                texts.chunks(VALUES_PER_LINE).map(|line| format!("  {},\n", line.join(", "))).collect();
            format!("[\n{}][{index}]", lines.concat())
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, Instant};

    use super::*;
    use crate::amd::isa::Generation;
    use crate::backend::Backend;
    use crate::backend::reference::Reference;
    use crate::base::diag::Source;
    use crate::case::{Environment, load_source};
    use crate::check::{self, Status};
    use crate::compare::generate::Deck;

    /// Shrinking may fail to remove anything, and a runner's message may hold anything.
    #[test]
    fn a_whole_program_is_written_as_a_case_that_passes_on_the_reference() {
        let options = |generation| crate::compare::SearchOptions {
            generation,
            profile: None,
            seed: 1,
            programs: 24,
            filters: Vec::new(),
            timeout: Duration::MAX,
            limit: 1,
            restarts: false,
            jobs: 1,
        };
        let (mut decks, mut backend) =
            (Generation::ALL.map(|own| Deck::new(&options(own)).unwrap()), Reference);
        let (environment, time) = (Environment::of(backend.capabilities()), Duration::from_secs(600));
        for round in 0..24 * decks.len() {
            let trial = decks[round / 24].deal();
            let expected = observe::results(&trial, &trial.run(&mut Reference, time).unwrap());
            let actual = Err("it died\nskip \"why\"\rskip \"why\"".to_owned());
            let text = write(&Difference { trial, expected, actual, broke_down: false }, "a test");
            let file = load_source(Source::new("a.gtest", &text), &environment);
            let case = file.and_then(|file| file.cases[0].build(&environment, Instant::now() + time));
            let outcome = check::run(
                &case.unwrap_or_else(|error| panic!("{error}")),
                &mut backend,
                Instant::now() + time,
            );
            assert_eq!(outcome.status, Status::Pass, "{}", outcome.message);
        }
    }
}
