//! The host's fast paths against the routines that they stand in for.

use super::{FORMATS, hard_rows, run};
use crate::amd::launch::Mode;
use crate::ir::float::Format::{self, F16, F32};
use crate::ir::float::{F16_SATURATES, Float, Floats, Rounding};
use crate::ir::{Builder, Op, Routine, Value, Variable};

type Operation = Box<dyn Fn(Floats, [Float; 4], Value) -> Float>;

fn operations(format: Format) -> Vec<Operation> {
    let mut all: Vec<Operation> = vec![
        Box::new(|f, [x, y, ..], _| f.add(x, y)),
        Box::new(|f, [x, y, ..], _| f.mul(x, y)),
        Box::new(|f, [x, y, z, _], _| f.fma(x, y, z)),
        Box::new(|f, [x, y, z, _], word| f.scaled_fma([x, y, z], f.b.and(word, 64))),
        Box::new(|f, [x, y, ..], _| f.min(x, y)),
        Box::new(|f, [x, y, ..], _| f.max(x, y)),
        Box::new(|f, [x, ..], word| f.ldexp(x, f.b.signed_field(word, 0, 8))),
        Box::new(move |f, _, word| f.convert_unsigned(format, f.b.shr(word, word))),
        Box::new(move |f, _, word| f.convert_signed(format, f.b.sar(word, word))),
    ];
    for rounding in [Rounding::NEAREST_EVEN, Rounding::UP, Rounding::DOWN, Rounding::TOWARD_ZERO] {
        all.push(Box::new(move |f, [x, ..], _| f.round_to_whole(x, rounding)));
    }
    for to in FORMATS.into_iter().filter(|&to| (to == F32) != (format == F32)) {
        all.push(Box::new(move |f, [x, ..], _| f.convert(to, x)));
    }
    match format {
        F16 => all.push(Box::new(|f, [a, b, c, d], word| f.dot2([a, c], [b, d], Float::from_top(F32, word)))),
        F32 => all.push(Box::new(|f, [x, y, z, _], _| f.fma_to(F16, [x, y, z]))),
        _ => {}
    }
    all
}

/// Every value of the fields that a float operation reads.
fn modes() -> impl Iterator<Item = u32> {
    (0..1 << 11).map(|bits| bits & 0x3ff | (bits >> 10) << F16_SATURATES)
}

/// The number of rows on which the host answered. Each answer must be the routine's.
fn compare(format: Format, operation: &Operation, rows: &[[u64; 6]]) -> usize {
    let apply = |b: &Builder, words: &[Value]| {
        let sources = std::array::from_fn(|index| Float::from_words(b, format, &words[2 * index..]));
        operation(Floats::new(b, words[10]), sources, words[8]).words()
    };
    // In a block the operation is a call, whose arguments are what the fast path gets.
    let b = Builder::default();
    let variables: Vec<Value> = (0..11).map(|number| b.get(Variable(number), false)).collect();
    apply(&b, &variables);
    let nodes = b.into_nodes();
    let call = nodes.iter().position(|node| matches!(node.op, Op::Call(_))).unwrap();
    let Op::Call(routine) = &nodes[call].op else { unreachable!() };
    let arguments = Routine::build(11, |b, inputs| {
        let mut values = inputs.to_vec();
        for node in &nodes[11..call] {
            let arguments: Vec<Value> = node.arguments.iter().map(|value| value.renamed(&values)).collect();
            values.push(b.push(node.op.clone(), &arguments));
        }
        nodes[call].arguments.iter().map(|value| value.renamed(&values)).collect()
    });
    let host = routine.host_float().unwrap();
    let exact = run(&Routine::build(13, apply), Mode::default(), rows);
    let is_answered = |&(row, exact): &(&[u64; 6], u64)| {
        let words: Vec<u32> = row.iter().flat_map(|&bits| [bits as u32, (bits >> 32) as u32]).collect();
        let inputs: Vec<[u32; 1]> = arguments.evaluate(&words).into_iter().map(|word| [word]).collect();
        let inputs: Vec<&[u32; 1]> = inputs.iter().collect();
        let found = host.apply(&inputs).map(|[[low], [top]]| u64::from(top) << 32 | u64::from(low));
        assert!(found.is_none_or(|found| found == exact), "{host:?} of {row:x?}: {found:x?}, not {exact:#x}");
        if let Some((single, flushes)) = host.as_single(inputs[0][0]) {
            let own = single.apply(flushes, [inputs[1], inputs[2], inputs[3]]);
            assert_eq!(own.map(|[word]| u64::from(word)), found);
        }
        found.is_some()
    };
    rows.iter().zip(exact).filter(is_answered).count()
}

#[test]
fn a_fast_path_gives_the_routines_bits_in_every_mode() {
    const ROWS: usize = 1 << 16;
    let nearest: Vec<u32> = modes().filter(|mode| mode & 15 == 0).collect();
    for format in FORMATS {
        // Every MODE gets some rows, and most rows get a MODE in which the host may answer.
        let modes = (0..4).flat_map(|_| modes()).chain(nearest.iter().copied().cycle());
        let rows = hard_rows::<4>(format, ROWS).into_iter().zip(hard_rows::<3>(F32, ROWS)).zip(modes);
        let rows: Vec<[u64; 6]> =
            rows.map(|(([a, b, c, d], [_, _, word]), mode)| [a, b, c, d, word, mode.into()]).collect();
        for (index, operation) in operations(format).iter().enumerate() {
            let answered = compare(format, operation, &rows);
            assert!(answered > ROWS / 20, "{format:?}, operation {index}: only {answered} answers");
        }
    }
}
