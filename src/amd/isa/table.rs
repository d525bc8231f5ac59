//! Each generation's opcodes, read from `tables/`. The operations that they refer to are written in `ops`.

use std::collections::HashMap;
use std::sync::{LazyLock, OnceLock};

use super::{Encoding, Generation, Opcode, Operation, Target, Traits};
use crate::amd::ops;

/// The operations of all generations, by name.
pub fn operations() -> &'static HashMap<&'static str, &'static Operation> {
    static ALL: LazyLock<Vec<Operation>> = LazyLock::new(ops::rows);
    static BY_NAME: LazyLock<HashMap<&str, &Operation>> =
        LazyLock::new(|| ALL.iter().map(|operation| (operation.name.as_str(), operation)).collect());
    &BY_NAME
}

struct Table {
    /// By encoding and number.
    opcodes: Vec<Opcode>,
    /// The index of each mnemonic and alias.
    names: HashMap<&'static str, usize>,
}

impl Generation {
    /// Those of all its targets, ordered by encoding and number.
    pub fn opcodes(self) -> &'static [Opcode] {
        &self.table().opcodes
    }

    /// By a lower-case mnemonic or alias with no suffix, whichever of its targets have it.
    pub fn opcode(self, name: &str) -> Option<&'static Opcode> {
        self.table().names.get(name).map(|&index| &self.opcodes()[index])
    }

    fn table(self) -> &'static Table {
        static TABLES: [OnceLock<Table>; Generation::ALL.len()] =
            [const { OnceLock::new() }; Generation::ALL.len()];
        TABLES[self as usize].get_or_init(|| {
            let text = match self {
                Generation::Rdna2 => include_str!("tables/rdna2.txt"),
                Generation::Rdna3 => include_str!("tables/rdna3.txt"),
                Generation::Rdna4 => include_str!("tables/rdna4.txt"),
            };
            let lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
            let read = |line| self.read(line).unwrap_or_else(|| panic!("a wrong row of opcodes: {line}"));
            let opcodes: Vec<Opcode> = lines.map(read).collect();
            let names = opcodes.iter().enumerate().flat_map(|(index, opcode)| {
                opcode.aliases.iter().chain([&opcode.mnemonic]).map(move |&name| (name, index))
            });
            Table { names: names.collect(), opcodes }
        })
    }

    /// `tables/rdna2.txt` explains a row.
    fn read(self, row: &'static str) -> Option<Opcode> {
        let mut words = row.split_ascii_whitespace();
        let (encoding, number) = (Encoding::from_name(words.next()?)?, words.next()?.parse().ok()?);
        let (mnemonic, mut aliases, mut meant) = (words.next()?, Vec::new(), None);
        let mut targets: Vec<Target> = self.targets().collect();
        let mut changed = Traits::empty();
        for word in words {
            if let Some(name) = word.strip_prefix(['+', '-']) {
                changed |= Traits::from_name(name)?;
                continue;
            }
            match word.split_once('=')? {
                ("was", names) => aliases.extend(names.split(',')),
                ("does", name) => meant = Some(name),
                ("only", names) => {
                    targets = names.split(',').map(Target::from_name).collect::<Option<_>>()?
                }
                _ => return None,
            }
        }
        let operation = match meant {
            Some(name) => operations().get(name)?,
            None => [mnemonic].iter().chain(&aliases).find_map(|name| operations().get(name))?,
        };
        Some(Opcode {
            mnemonic,
            aliases,
            encoding,
            number,
            targets,
            traits: operation.traits ^ changed,
            operation,
        })
    }
}

impl Target {
    pub fn opcodes(self) -> impl Iterator<Item = &'static Opcode> {
        self.generation().opcodes().iter().filter(move |opcode| opcode.targets.contains(&self))
    }

    pub fn opcode_numbered(self, encoding: Encoding, number: u16) -> Option<&'static Opcode> {
        let (all, key) = (self.generation().opcodes(), |opcode: &Opcode| (opcode.encoding, opcode.number));
        let rest = &all[all.partition_point(|opcode| key(opcode) < (encoding, number))..];
        let mut same = rest.iter().take_while(|opcode| key(opcode) == (encoding, number));
        same.find(|opcode| opcode.targets.contains(&self))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::amd::isa::Class;

    #[test]
    fn each_table_is_in_order_and_has_a_name_once() {
        for generation in Generation::ALL {
            let Table { opcodes, names } = generation.table();
            assert!(opcodes.is_sorted_by_key(|opcode| (opcode.encoding, opcode.number)), "{generation:?}");
            assert_eq!(names.len(), opcodes.iter().map(|opcode| 1 + opcode.aliases.len()).sum::<usize>());
        }
    }

    #[test]
    fn each_operation_has_its_own_name_and_an_opcode() {
        let opcodes = Generation::ALL.into_iter().flat_map(Generation::opcodes);
        let used: BTreeSet<&str> = opcodes.map(|opcode| opcode.name.as_str()).collect();
        let unused: Vec<_> = operations().keys().filter(|name| !used.contains(*name)).collect();
        assert!(unused.is_empty(), "{unused:?}");
        assert_eq!(ops::rows().len(), operations().len());
    }

    #[test]
    fn what_goes_through_a_memory_unit_is_counted() {
        for operation in operations().values() {
            let facts = operation.facts;
            let is_access =
                matches!(facts.class, Class::Load | Class::Store | Class::Atomic | Class::Shuffle);
            assert!(!is_access || !facts.counters.is_empty(), "{}", operation.name);
        }
    }
}
