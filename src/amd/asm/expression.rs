//! Integer expressions, with the operators and precedence of the GNU assembler, as LLVM has them.
//!
//! An expression is kept in postfix order, so that no length of input makes anything recurse.

use std::rc::Rc;

use super::sections::SectionOffset;

#[derive(Clone, Debug, Default)]
pub struct Expression {
    pub terms: Vec<Term>,
    /// A suffix such as `@rel32@lo` is written on a symbol, and applies to the whole.
    pub relocation: Option<Relocation>,
}

#[derive(Clone, Debug)]
pub enum Term {
    Number(i64),
    Float(f64),
    Symbol(Rc<str>),
    Address(SectionOffset),
    Prefix(u8),
    Infix(&'static str),
    Function(Rc<str>, usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    /// Whether it counts from the place that it is stored in.
    pub is_relative: bool,
    /// Whether the symbol stands for a slot that holds its address.
    pub is_indirect: bool,
    pub part: StoredBits,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StoredBits {
    Whole,
    Low,
    High,
}

impl Relocation {
    pub fn named(name: &str) -> Option<Relocation> {
        let (kind, part) = match name.split_once('@') {
            Some((kind, "lo")) => (kind, StoredBits::Low),
            Some((kind, "hi")) => (kind, StoredBits::High),
            _ => (name, StoredBits::Whole),
        };
        let (is_relative, is_indirect) = match (kind, part) {
            ("abs32", StoredBits::Low | StoredBits::High) => (false, false),
            ("rel32", StoredBits::Low | StoredBits::High) | ("rel64", StoredBits::Whole) => (true, false),
            ("gotpcrel32", StoredBits::Low | StoredBits::High) | ("gotpcrel", StoredBits::Whole) => {
                (true, true)
            }
            _ => return None,
        };
        Some(Relocation { is_relative, is_indirect, part })
    }

    /// What is stored at `place` for `address`.
    pub fn apply(self, address: i64, place: i64) -> i64 {
        let value = if self.is_relative { address.wrapping_sub(place) } else { address };
        match self.part {
            StoredBits::Whole => value,
            StoredBits::Low => value & 0xffff_ffff,
            StoredBits::High => value >> 32,
        }
    }
}

/// The precedence of an infix operator that the grammar has read, and the operator.
pub fn infix(text: &str) -> (u8, &'static str) {
    const LOOSEST_FIRST: [&[&str]; 6] = [
        &["||"],
        &["&&"],
        &["==", "!=", "<>", "<", "<=", ">", ">="],
        &["+", "-"],
        &["|", "!", "^", "&"],
        &["*", "/", "%", "<<", ">>"],
    ];
    let mut levels = (0..).zip(LOOSEST_FIRST);
    levels
        .find_map(|(level, operators)| Some((level, *operators.iter().find(|&&operator| operator == text)?)))
        .expect("the grammar has no other operator")
}

/// A number, or an address in a section.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Evaluated {
    pub number: i64,
    pub section: Option<usize>,
}

impl Evaluated {
    fn plain(number: i64) -> Evaluated {
        Evaluated { number, section: None }
    }

    fn without_address(self) -> Result<i64, String> {
        const MESSAGE: &str =
            "a label can only have a number added, or another label of its section subtracted";
        self.section.map_or(Ok(self.number), |_| Err(MESSAGE.to_owned()))
    }
}

impl Expression {
    pub fn of(term: Term) -> Expression {
        Expression { terms: vec![term], relocation: None }
    }

    pub fn lone_symbol(&self) -> Option<&str> {
        match self.terms.as_slice() {
            [Term::Symbol(name)] if self.relocation.is_none() => Some(name),
            _ => None,
        }
    }

    pub fn first_symbol(&self) -> Option<&Rc<str>> {
        self.terms.iter().find_map(|term| if let Term::Symbol(name) = term { Some(name) } else { None })
    }

    pub fn float(&self) -> Option<f64> {
        match *self.terms.as_slice() {
            [Term::Float(value)] | [Term::Float(value), Term::Prefix(b'+')] => Some(value),
            [Term::Float(value), Term::Prefix(b'-')] => Some(-value),
            _ => None,
        }
    }

    /// Whether its value has to wait for the end of the text.
    pub fn is_deferred(&self) -> bool {
        self.relocation.is_some()
            || self.terms.iter().any(|term| matches!(term, Term::Symbol(_) | Term::Address(_)))
    }

    /// The value, once every symbol has been replaced by its definition.
    pub fn evaluate(&self, locate: impl Fn(SectionOffset) -> Evaluated) -> Result<Evaluated, String> {
        let mut stack: Vec<Evaluated> = Vec::new();
        for term in &self.terms {
            let count = match *term {
                Term::Prefix(_) => 1,
                Term::Infix(_) => 2,
                Term::Function(_, count) => count,
                _ => 0,
            };
            let first = stack.len() - count;
            let operands = &stack[first..];
            let value = match term {
                Term::Number(number) => Evaluated::plain(*number),
                Term::Address(position) => locate(*position),
                Term::Float(_) => {
                    return Err("expected an integer: a float can only be a whole operand".into());
                }
                Term::Symbol(name) => return Err(format!("`{name}` is not defined")),
                Term::Prefix(operator) => {
                    Evaluated::plain(apply_prefix(*operator, operands[0].without_address()?))
                }
                Term::Infix(operator) => apply_infix(operator, operands[0], operands[1])?,
                Term::Function(name, _) => Evaluated::plain(apply_function(name, operands)?),
            };
            stack.truncate(first);
            stack.push(value);
        }
        Ok(stack[0])
    }
}

fn apply_prefix(operator: u8, operand: i64) -> i64 {
    match operator {
        b'-' => operand.wrapping_neg(),
        b'~' => !operand,
        b'!' => i64::from(operand == 0),
        _ => operand,
    }
}

fn apply_infix(operator: &str, left: Evaluated, right: Evaluated) -> Result<Evaluated, String> {
    let (a, b) = (left.number, right.number);
    let section = match (operator, left.section, right.section) {
        ("+" | "-", section, None) | ("+", None, section) => section,
        ("-", left, right) if left == right => None,
        _ => left.without_address().and(right.without_address()).map(|_| None)?,
    };
    // A true comparison is -1, but a true `&&` is 1.
    let truth = |holds: bool| -i64::from(holds);
    let number = match operator {
        "/" | "%" if b == 0 => return Err("division by zero".into()),
        "<<" | ">>" if !(0..64).contains(&b) => return Err(format!("cannot shift by {b}")),
        "||" => i64::from(a != 0 || b != 0),
        "&&" => i64::from(a != 0 && b != 0),
        "==" => truth(a == b),
        "!=" | "<>" => truth(a != b),
        "<" => truth(a < b),
        "<=" => truth(a <= b),
        ">" => truth(a > b),
        ">=" => truth(a >= b),
        "+" => a.wrapping_add(b),
        "-" => a.wrapping_sub(b),
        "|" => a | b,
        "!" => a | !b,
        "^" => a ^ b,
        "&" => a & b,
        "*" => a.wrapping_mul(b),
        "/" => a.wrapping_div(b),
        "%" => a.wrapping_rem(b),
        "<<" => a << b,
        _ => (a as u64 >> b) as i64,
    };
    Ok(Evaluated { number, section })
}

fn apply_function(name: &str, operands: &[Evaluated]) -> Result<i64, String> {
    let numbers =
        operands.iter().map(|value| value.without_address()).collect::<Result<Vec<i64>, String>>()?;
    let result = match (name, numbers.as_slice()) {
        ("max", _) => numbers.iter().copied().max(),
        ("or", _) => numbers.iter().copied().reduce(|a, b| a | b),
        ("alignto", &[value, step]) => {
            (value as u64).checked_next_multiple_of(step as u64).map(|end| end as i64)
        }
        _ => None,
    };
    result.ok_or_else(|| format!("cannot compute this `{name}`"))
}
