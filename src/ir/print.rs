//! Blocks as text, for `gtest show --only ir`.

use std::fmt::{self, Display, Formatter, Write};

use super::{AccessKind, Block, Node, Op, Position, Value, Variable};

/// A line for each node, and one for where the block leads. `name` gives a variable's name.
pub fn listing(block: &Block, name: impl Fn(Variable) -> String) -> String {
    let mut text = String::new();
    for (index, node) in block.nodes.iter().enumerate() {
        let has_value = !matches!(node.op, Op::Set(_) | Op::SetIndexed { .. });
        let result = if has_value { format!("%{index} = ") } else { String::new() };
        let arguments: Vec<String> = node.arguments.iter().map(Value::to_string).collect();
        let line = format!("{result}{} {}", operation(node, &name), arguments.join(", "));
        _ = writeln!(text, "  {}", line.trim_end());
    }
    let choice = block.next.node().map(|index| &block.nodes[index]).filter(|node| node.op == Op::Select);
    let next = match (block.next, choice.map(|node| node.arguments.as_slice())) {
        (Value::Constant(word), _) => Position::from_word(word).to_string(),
        (_, Some(&[bit, Value::Constant(taken), Value::Constant(onward)])) => {
            format!("{} if {bit}, else {}", Position::from_word(taken), Position::from_word(onward))
        }
        (next, _) => format!("go to position {next}"),
    };
    text + "  " + &next + "\n"
}

fn operation(node: &Node, name: impl Fn(Variable) -> String) -> String {
    match &node.op {
        Op::Input(index) => format!("input {index}"),
        Op::Unary(unary) => snake_case(unary),
        Op::Binary(binary) => snake_case(binary),
        Op::Select => "select".into(),
        Op::Call(routine) => format!("call <{routine:?}>"),
        Op::Repeat(repeat) => format!("repeat <{:?}>", repeat.body),
        Op::Result(index) => format!("result {index} of"),
        Op::Lane => "lane".into(),
        Op::Ballot { half } => format!("ballot {half} of"),
        Op::Exchange(combine) => format!("exchange_{}", snake_case(combine)),
        Op::Get(variable) => format!("get {}", name(*variable)),
        Op::Set(variable) => format!("set {} to", name(*variable)),
        Op::GetIndexed { first, .. } => format!("get_indexed from {} at", name(*first)),
        Op::SetIndexed { first, .. } => format!("set_indexed from {} at", name(*first)),
        Op::Memory(access) => match &access.kind {
            AccessKind::Atomic(routine) => format!("atomic{} <{routine:?}>", 8 * access.bytes),
            kind => format!("{}{}", snake_case(kind), 8 * access.bytes),
        },
        Op::Device(device) => snake_case(device),
    }
}

fn snake_case(name: &impl fmt::Debug) -> String {
    let mut text = String::new();
    for (index, letter) in format!("{name:?}").char_indices() {
        text.extend((index > 0 && letter.is_uppercase()).then_some('_'));
        text.push(letter.to_ascii_lowercase());
    }
    text
}

impl Display for Value {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Value::Node(index) => write!(f, "%{index}"),
            Value::Constant(word @ ..256) => write!(f, "{word}"),
            Value::Constant(word) => write!(f, "{word:#x}"),
        }
    }
}

impl Display for Position {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Position::At(block) => write!(f, "go to block {block}"),
            Position::Waiting(block) => write!(f, "barrier, then block {block}"),
            Position::Faulted(site) => write!(f, "fault at {site:04x}"),
            Position::Ended => f.write_str("end"),
        }
    }
}
