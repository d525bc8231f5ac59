//! Pure functions that are built once and called from many places, such as a float addition.

use std::collections::HashMap;
use std::fmt::Debug;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use super::evaluate::{Lanes, MAX_LANES, evaluate_pure, read};
use super::{Builder, Node, Op, Value};

/// Holds only `Input`, `Unary`, `Binary` and `Select` nodes. Routines of one name are equal.
pub struct Routine {
    pub name: String,
    pub input_count: usize,
    pub nodes: Vec<Node>,
    pub results: Vec<Value>,
}

impl Builder {
    /// Calls the routine that `body` defines. `body` runs once per process and `key`, so the key
    /// must hold everything that it captures, as in `("add", format)`.
    ///
    /// `settings` are arguments too, but one that is constant gets a copy of the routine with that
    /// constant folded in. They should take few values, as a rounding mode does.
    pub fn routine<const S: usize, const A: usize, const R: usize>(
        &self,
        key: impl Debug,
        settings: [Value; S],
        arguments: [Value; A],
        body: impl FnOnce(&Builder, [Value; S], [Value; A]) -> [Value; R],
    ) -> [Value; R] {
        let results = self.call(key, &settings, &arguments, |b, settings, arguments| {
            body(
                b,
                std::array::from_fn(|index| settings[index]),
                std::array::from_fn(|index| arguments[index]),
            )
            .to_vec()
        });
        std::array::from_fn(|index| results[index])
    }

    /// Like `routine`, where the numbers of values depend on the key.
    pub fn call(
        &self,
        key: impl Debug,
        settings: &[Value],
        arguments: &[Value],
        body: impl FnOnce(&Builder, &[Value], &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        let inputs = [settings, arguments].concat();
        if self.in_routine || inputs.iter().all(|input| input.constant().is_some()) {
            return body(self, settings, arguments);
        }
        let fixed: Vec<Option<u32>> = settings.iter().map(|setting| setting.constant()).collect();
        let routine = Routine::shared((key, &fixed), inputs.len(), |b, inputs| {
            let settings: Vec<Value> =
                fixed.iter().zip(inputs).map(|(fixed, &input)| fixed.map_or(input, Value::from)).collect();
            body(b, &settings, &inputs[fixed.len()..])
        });
        let result_count = routine.results.len();
        let call = self.push(Op::Call(routine), &inputs);
        (0..result_count).map(|index| self.push(Op::Result(index), &[call])).collect()
    }

    /// Copies a routine's nodes in, and gives its results.
    pub fn expand(&self, routine: &Routine, inputs: &[Value]) -> Vec<Value> {
        let mut values: Vec<Value> = Vec::with_capacity(routine.nodes.len());
        for node in &routine.nodes {
            let arguments: Vec<Value> = node.arguments.iter().map(|value| value.renamed(&values)).collect();
            values.push(match node.op {
                Op::Input(index) => inputs[index],
                _ => self.push(node.op.clone(), &arguments),
            });
        }
        routine.results.iter().map(|value| value.renamed(&values)).collect()
    }
}

impl Value {
    /// This value in a copy of its block, where node `n` has become `values[n]`.
    pub fn renamed(self, values: &[Value]) -> Value {
        self.node().map_or(self, |index| values[index])
    }
}

impl Routine {
    /// The process's one routine for `key`, which `body` defines at the first call.
    pub fn shared(
        key: impl Debug,
        input_count: usize,
        body: impl FnOnce(&Builder, &[Value]) -> Vec<Value>,
    ) -> Arc<Routine> {
        let name = format!("{key:?}");
        if let Some(routine) = library().get(&name) {
            return routine.clone();
        }
        let routine = Routine { name: name.clone(), ..Routine::build(input_count, body) };
        library().entry(name).or_insert(Arc::new(routine)).clone()
    }

    /// A routine without a name, to `evaluate`.
    pub fn build(input_count: usize, body: impl FnOnce(&Builder, &[Value]) -> Vec<Value>) -> Routine {
        let b = Builder::for_routine();
        let inputs: Vec<Value> = (0..input_count).map(|index| b.push(Op::Input(index), &[])).collect();
        let mut results = body(&b, &inputs);
        let nodes = without_unused(b.into_nodes(), &mut results);
        Routine { name: String::new(), input_count, nodes, results }
    }

    /// The results for one set of inputs.
    pub fn evaluate(&self, inputs: &[u32]) -> Vec<u32> {
        let mut words = Vec::with_capacity(self.nodes.len());
        let word = |words: &[u32], value: Value| match value {
            Value::Constant(word) => word,
            Value::Node(index) => words[index as usize],
        };
        for node in &self.nodes {
            let argument = |index: usize| word(&words, node.arguments[index]);
            words.push(match node.op {
                Op::Input(index) => inputs[index],
                Op::Unary(unary) => unary.apply(argument(0)),
                Op::Binary(binary) => binary.apply(argument(0), argument(1)),
                _ => argument(if argument(0) != 0 { 1 } else { 2 }),
            });
        }
        self.results.iter().map(|&value| word(&words, value)).collect()
    }

    /// The results for 64 sets of inputs at once, which is many times faster. `values` is working
    /// space to keep between calls.
    pub fn evaluate_lanes(&self, inputs: &[Lanes], values: &mut Vec<Lanes>) -> Vec<Lanes> {
        values.resize(values.len().max(self.nodes.len()), [0; MAX_LANES]);
        for (index, node) in self.nodes.iter().enumerate() {
            let (earlier, rest) = values.split_at_mut(index);
            match node.op {
                Op::Input(input) => rest[0] = inputs[input],
                _ => evaluate_pure(node, earlier, &mut rest[0]),
            }
        }
        self.results.iter().map(|&value| read(values, value)).collect()
    }
}

fn library() -> MutexGuard<'static, HashMap<String, Arc<Routine>>> {
    static LIBRARY: LazyLock<Mutex<HashMap<String, Arc<Routine>>>> = LazyLock::new(Mutex::default);
    LIBRARY.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Drops the nodes that neither have an effect nor lead to one or to `roots`, and renumbers the rest.
pub fn without_unused(nodes: Vec<Node>, roots: &mut [Value]) -> Vec<Node> {
    let mut used = vec![false; nodes.len()];
    roots.iter().filter_map(|root| root.node()).for_each(|index| used[index] = true);
    for (index, node) in nodes.iter().enumerate().rev() {
        used[index] |= node.op.has_effect();
        if used[index] {
            node.arguments.iter().filter_map(|value| value.node()).for_each(|index| used[index] = true);
        }
    }
    let mut renumbered = Vec::with_capacity(nodes.len());
    let mut kept = Vec::new();
    for (mut node, used) in nodes.into_iter().zip(used) {
        renumbered.push(Value::Node(kept.len() as u32));
        if used {
            node.arguments.iter_mut().for_each(|value| *value = value.renamed(&renumbered));
            kept.push(node);
        }
    }
    roots.iter_mut().for_each(|root| *root = root.renamed(&renumbered));
    kept
}

impl PartialEq for Routine {
    fn eq(&self, other: &Routine) -> bool {
        self.name == other.name
    }
}

impl Eq for Routine {}

impl Hash for Routine {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl Debug for Routine {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.name)
    }
}
