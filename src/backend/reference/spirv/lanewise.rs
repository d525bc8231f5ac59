//! Arithmetic on whole rows, and which bits of its result are unset.

use multiversion::multiversion;

/// The words of up to three operands, the low one of each first.
pub type Operands<'a> = [&'a [u32]; 6];

/// Fills the low words of the result, and the high ones if it has them.
type Function = Box<dyn Fn(&Operands, &mut [u32], &mut [u32]) + Send + Sync>;

pub struct Compute {
    pub function: Function,
    pub spread: Spread,
    /// How many words each operand has.
    pub words: [usize; 3],
    /// The result's width.
    pub bits: u32,
}

/// How unset bits pass from the operands to the result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Spread {
    /// Any of them makes all of it unset.
    All,
    /// The function only moves the first operand's bits, so it moves the unset ones in the same way.
    Moved,
    /// Each stays in its place.
    InPlace,
    And,
    Or,
    /// Each also reaches the bits above it, as a carry does.
    Upward,
    /// The first operand picks one of the others.
    Select,
    /// The answer is known if two set bits differ.
    Equality,
}

/// What a lane of zero, one or two rows holds.
pub trait Word: Copy + 'static {
    const WORDS: usize;
    fn join(low: u32, high: u32) -> Self;
    fn bits(self) -> u64;
}

macro_rules! words {
    ($($ty:ty, $words:expr, |$low:pat_param, $high:pat_param| $join:expr, |$own:pat_param| $bits:expr;)*) => {$(
        impl Word for $ty {
            const WORDS: usize = $words;

            #[inline(always)]
            fn join($low: u32, $high: u32) -> $ty {
                $join
            }

            #[inline(always)]
            fn bits(self) -> u64 {
                let $own = self;
                $bits
            }
        }
    )*};
}

words! {
    (), 0, |_, _| (), |()| 0;
    bool, 1, |low, _| low != 0, |own| own as u64;
    u32, 1, |low, _| low, |own| own as u64;
    i32, 1, |low, _| low as i32, |own| own as u32 as u64;
    f32, 1, |low, _| f32::from_bits(low), |own| own.to_bits() as u64;
    u64, 2, |low, high| low as u64 | (high as u64) << 32, |own| own;
    i64, 2, |low, high| u64::join(low, high) as i64, |own| own as u64;
    f64, 2, |low, high| f64::from_bits(u64::join(low, high)), |own| own.to_bits();
}

impl Compute {
    pub fn new<A: Word, B: Word, C: Word, R: Word>(
        bits: u32,
        spread: Spread,
        lane: impl Fn(A, B, C) -> R + Send + Sync + 'static,
    ) -> Compute {
        let function = move |operands: &Operands, low: &mut [u32], high: &mut [u32]| {
            each_lane(operands, low, high, &lane)
        };
        Compute { function: Box::new(function), spread, words: [A::WORDS, B::WORDS, C::WORDS], bits }
    }

    /// The result for one lane.
    pub fn of(&self, operands: [u64; 3]) -> u64 {
        let (mut words, mut at) = ([[0]; 6], 0);
        for (operand, count) in operands.into_iter().zip(self.words) {
            words[at..at + count].copy_from_slice(&[[operand as u32], [(operand >> 32) as u32]][..count]);
            at += count;
        }
        let (mut low, mut high) = ([0], [0]);
        (self.function)(&words.each_ref().map(|word| &word[..]), &mut low, &mut high);
        u64::join(low[0], high[0])
    }

    /// The unset bits of one lane's result, from its operands and their unset bits.
    pub fn unset(&self, values @ [a, b, _]: [u64; 3], [x, y, z]: [u64; 3]) -> u64 {
        let all_if = |is_unset: bool| if is_unset { u64::MAX } else { 0 };
        let unset = match self.spread {
            Spread::All => all_if(x | y | z != 0),
            Spread::Moved => self.of([x, values[1], values[2]]) | all_if(y | z != 0),
            Spread::InPlace => x | y | z,
            Spread::And => (x | y) & (a | x) & (b | y),
            Spread::Or => (x | y) & (!a | x) & (!b | y),
            Spread::Upward => (x | y) | (x | y).wrapping_neg(),
            Spread::Select if x != 0 => (b ^ values[2]) | y | z,
            Spread::Select => [z, y][usize::from(a != 0)],
            Spread::Equality => all_if(x | y != 0 && (a ^ b) & !(x | y) == 0),
        };
        unset & ones(self.bits)
    }
}

#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2+lzcnt+popcnt"))]
fn each_lane<A: Word, B: Word, C: Word, R: Word, F: Fn(A, B, C) -> R>(
    operands: &Operands,
    low: &mut [u32],
    high: &mut [u32],
    lane: &F,
) {
    let lanes = low.len();
    let a = Column::<A>::new(operands, 0, lanes);
    let b = Column::<B>::new(operands, A::WORDS, lanes);
    let c = Column::<C>::new(operands, A::WORDS + B::WORDS, lanes);
    let high = if R::WORDS == 2 { &mut high[..lanes] } else { high };
    for at in 0..lanes {
        let result = lane(a.get(at), b.get(at), c.get(at)).bits();
        low[at] = result as u32;
        if R::WORDS == 2 {
            high[at] = (result >> 32) as u32;
        }
    }
}

/// An operand, cut to the result's length so that the loop above needs no range checks.
struct Column<'a, T> {
    low: &'a [u32],
    high: &'a [u32],
    word: std::marker::PhantomData<T>,
}

impl<'a, T: Word> Column<'a, T> {
    #[inline(always)]
    fn new(operands: &Operands<'a>, first: usize, lanes: usize) -> Self {
        let low = if T::WORDS > 0 { &operands[first][..lanes] } else { &[] };
        let high = if T::WORDS > 1 { &operands[first + 1][..lanes] } else { &[] };
        Column { low, high, word: std::marker::PhantomData }
    }

    #[inline(always)]
    fn get(&self, at: usize) -> T {
        T::join(if T::WORDS > 0 { self.low[at] } else { 0 }, if T::WORDS > 1 { self.high[at] } else { 0 })
    }
}

/// The low `bits` bits, for 1 to 64.
pub fn ones(bits: u32) -> u64 {
    u64::MAX >> (64 - bits)
}

pub fn signed(value: u64, bits: u32) -> i64 {
    (value << (64 - bits)) as i64 >> (64 - bits)
}
