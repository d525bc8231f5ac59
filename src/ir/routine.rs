//! Pure functions that are built once and called from many places, such as a float addition.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::fmt::Debug;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use super::{Builder, Node, Op, Value};

/// What tells one routine from another: any value that holds all that the routine's body depends on.
pub trait RoutineKey: Any + Debug + Send + Sync {}

impl<T: Any + Debug + Send + Sync> RoutineKey for T {}

/// Holds only `Input`, `Unary`, `Binary` and `Select` nodes, unless it is the body of a `Repeat`. A process has
/// one routine for each key and settings, so a routine is equal only to itself.
pub struct Routine {
    key: Box<dyn RoutineKey>,
    /// Its first inputs, where they were folded in as constants.
    settings: Vec<Option<u32>>,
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
        key: impl RoutineKey + PartialEq,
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
        key: impl RoutineKey + PartialEq,
        settings: &[Value],
        arguments: &[Value],
        body: impl FnOnce(&Builder, &[Value], &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        let inputs = [settings, arguments].concat();
        if self.in_routine || inputs.iter().all(|input| input.constant().is_some()) {
            return body(self, settings, arguments);
        }
        let fixed: Vec<Option<u32>> = settings.iter().map(|setting| setting.constant()).collect();
        let body = |b: &Builder, inputs: &[Value]| {
            let settings: Vec<Value> =
                fixed.iter().zip(inputs).map(|(fixed, &input)| fixed.map_or(input, Value::from)).collect();
            body(b, &settings, &inputs[fixed.len()..])
        };
        let routine = Routine::find_or_build(key, &fixed, || Routine::build(inputs.len(), body));
        let result_count = routine.results.len();
        let call = self.push(Op::Call(routine), &inputs);
        (0..result_count).map(|index| self.push(Op::Result(index), &[call])).collect()
    }

    /// Copies a routine's nodes in, and gives its results.
    pub fn expand(&self, routine: &Routine, inputs: &[Value]) -> Vec<Value> {
        self.expand_with(routine, inputs, Op::clone)
    }

    pub(super) fn expand_with(
        &self,
        routine: &Routine,
        inputs: &[Value],
        copy: impl Fn(&Op) -> Op,
    ) -> Vec<Value> {
        let mut values: Vec<Value> = Vec::with_capacity(routine.nodes.len());
        for node in &routine.nodes {
            let arguments: Vec<Value> = node.arguments.iter().map(|value| value.renamed(&values)).collect();
            values.push(match node.op {
                Op::Input(index) => inputs[index],
                _ => self.push(copy(&node.op), &arguments),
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
        key: impl RoutineKey + PartialEq,
        input_count: usize,
        body: impl FnOnce(&Builder, &[Value]) -> Vec<Value>,
    ) -> Arc<Routine> {
        Routine::find_or_build(key, &[], || Routine::build(input_count, body))
    }

    pub(super) fn find_or_build<K: RoutineKey + PartialEq>(
        key: K,
        settings: &[Option<u32>],
        build: impl FnOnce() -> Routine,
    ) -> Arc<Routine> {
        let find = |routines: &[Arc<Routine>]| {
            routines.iter().find(|known| known.key() == Some(&key) && known.settings == settings).cloned()
        };
        if let Some(routine) = library().get(&TypeId::of::<K>()).and_then(|routines| find(routines)) {
            return routine;
        }
        // The body may call for other routines, so it runs with the library unlocked.
        let built = build();
        let mut library = library();
        let routines = library.entry(TypeId::of::<K>()).or_default();
        find(routines).unwrap_or_else(|| {
            let routine = Arc::new(Routine { key: Box::new(key), settings: settings.to_vec(), ..built });
            routines.push(routine.clone());
            routine
        })
    }

    /// A routine that nothing shares, to `evaluate`.
    pub fn build(input_count: usize, body: impl FnOnce(&Builder, &[Value]) -> Vec<Value>) -> Routine {
        Routine::build_in(Builder::for_routine(), input_count, body)
    }

    pub(super) fn build_in(
        b: Builder,
        input_count: usize,
        body: impl FnOnce(&Builder, &[Value]) -> Vec<Value>,
    ) -> Routine {
        let inputs: Vec<Value> = (0..input_count).map(|index| b.push(Op::Input(index), &[])).collect();
        let mut results = body(&b, &inputs);
        let nodes = without_unused(b.into_nodes(), &mut results);
        Routine { key: Box::new(()), settings: Vec::new(), input_count, nodes, results }
    }

    /// Its key, if that is a `K`.
    pub fn key<K: RoutineKey>(&self) -> Option<&K> {
        (&*self.key as &dyn Any).downcast_ref()
    }
}

type Library = HashMap<TypeId, Vec<Arc<Routine>>>;

fn library() -> MutexGuard<'static, Library> {
    static LIBRARY: LazyLock<Mutex<Library>> = LazyLock::new(Mutex::default);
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
        std::ptr::eq(self, other)
    }
}

impl Eq for Routine {}

impl Hash for Routine {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self, state);
    }
}

impl Debug for Routine {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{:?}", self.key)?;
        self.settings.iter().flatten().try_for_each(|setting| write!(formatter, " with {setting:#x}"))
    }
}
