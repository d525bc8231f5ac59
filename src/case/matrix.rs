//! Expands a test's `for` and `omit` lines into cases. It reads only the declarations that they may depend on.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use super::declarations::Declarations;
use super::labels::{self, Cell};
use super::plan::{CasePlan, Choice, Surroundings, Test};
use super::{Environment, MAX_CASES};
use crate::base::diag::{Diagnostic, Span};
use crate::base::stack;
use crate::formula::Term;
use crate::formula::compile::{Binding, Compiled, Compiler, Purpose, RegisterRef, Value};
use crate::syntax::ast::{Expr, ExprKind, Generator, Name, Sequence, Statement, StatementKind};
use crate::syntax::{MAX_NESTING, too_deep};

pub fn expand(test: &Arc<Test>, environment: &Environment, cases: &mut Vec<CasePlan>) -> Compiled<()> {
    let mut statements: Vec<&Statement> = test.statements().map(|statement| &**statement).collect();
    let is_for = |statement: &&Statement| matches!(statement.kind, StatementKind::For { .. });
    let is_omit = |statement: &&Statement| matches!(statement.kind, StatementKind::Omit(_));
    let last = statements.iter().rposition(|statement| is_for(statement) || is_omit(statement));
    statements.truncate(last.map_or(0, |last| last + 1));
    if let Some(statement) = statements.iter().copied().filter(is_for).nth(MAX_NESTING) {
        return Err(too_deep(&statement.span));
    }
    let declarations = Declarations::new(test, environment, Instant::now() + environment.expansion_time);
    let compiles = may_read_threads(&statements);
    let earlier = cases.len();
    Expansion { test, cases, choices: Vec::new(), omitted: 0, compiles }
        .descend(&statements, declarations)?;
    // A later generation may well lack all that a test is about.
    let is_as_written =
        test.generation(environment, environment.generation) == test.generation(environment, None);
    match statements.into_iter().find(is_omit) {
        Some(omit) if cases.len() == earlier && is_as_written => {
            Err(omit.span.error("every case of this test is omitted, so it would not run"))
        }
        _ => Ok(()),
    }
}

/// Whether a `for` line leads, through any `let`, to a name whose value may follow from a group's size.
/// Only then must a shader be compiled to list the cases, as in `for k in 0..threads`.
fn may_read_threads(statements: &[&Statement]) -> bool {
    let mut sized = HashSet::from(["lane", "tid", "group", "lanes", "threads", "groups"]);
    let (mut definitions, mut pending) = (HashMap::new(), Vec::new());
    for statement in statements {
        match &statement.kind {
            StatementKind::Let(own) => _ = definitions.entry(own.name.text.as_str()).or_insert(&own.formula),
            StatementKind::Buffer(buffer) => _ = sized.insert(&buffer.name.text),
            StatementKind::For { over: Sequence::Range(start, end), .. } => pending.extend([start, end]),
            StatementKind::For { over: Sequence::Items(items), .. } => pending.push(items),
            _ => {}
        }
    }
    while let Some(formula) = pending.pop() {
        match formula.as_name() {
            Some(name) if sized.contains(name) || RegisterRef::is_reserved(name) => return true,
            Some(name) => pending.extend(definitions.remove(name)),
            None => pending.extend(formula.children()),
        }
    }
    false
}

struct Expansion<'a> {
    test: &'a Arc<Test>,
    cases: &'a mut Vec<CasePlan>,
    choices: Vec<Arc<Choice>>,
    /// They count towards the limit, since finding them takes as long.
    omitted: usize,
    /// A module is compiled for the size that it declares.
    compiles: bool,
}

impl Expansion<'_> {
    fn descend(&mut self, statements: &[&Statement], mut declarations: Declarations) -> Compiled<()> {
        for (position, statement) in statements.iter().enumerate() {
            if let StatementKind::Omit(condition) = &statement.kind
                && declarations.omits(condition).unwrap_or(false)
            {
                self.check_room()?;
                self.omitted += 1;
                return Ok(());
            }
            let StatementKind::For { names, over } = &statement.kind else {
                // Building the case reports the error, unless a `skip` comes first.
                let _ = declarations.declare_for_matrix(statement, self.compiles);
                continue;
            };
            let choices = match choices(&declarations, names, over) {
                Ok(Some(choices)) => choices,
                Ok(None) => return Err(too_many_cases(&statement.span)),
                Err(error) => return self.add_case(Some(error)),
            };
            let rest = &statements[position + 1..];
            for choice in choices {
                self.choices.push(Arc::new(choice));
                if rest.is_empty() {
                    self.add_case(None)?;
                } else {
                    let mut declarations = declarations.clone();
                    let _ = declarations.choose(names, &self.choices[self.choices.len() - 1]);
                    stack::deeper(|| self.descend(rest, declarations))?;
                }
                self.choices.pop();
            }
            return Ok(());
        }
        self.add_case(None)
    }

    fn check_room(&self) -> Compiled<()> {
        if self.cases.len() + self.omitted == MAX_CASES {
            let last_for =
                self.test.statements().filter(|own| matches!(own.kind, StatementKind::For { .. })).last();
            return Err(too_many_cases(last_for.map_or(&self.test.span, |statement| &statement.span)));
        }
        Ok(())
    }

    fn add_case(&mut self, stopped: Option<Diagnostic>) -> Compiled<()> {
        self.check_room()?;
        let labels: Vec<&str> = self.choices.iter().map(|choice| choice.label.as_str()).collect();
        let name = if labels.is_empty() {
            self.test.name.clone()
        } else {
            format!("{}[{}]", self.test.name, labels.join(","))
        };
        self.cases.push(CasePlan {
            name,
            test: Arc::clone(self.test),
            choices: self.choices.clone(),
            stopped,
        });
        Ok(())
    }
}

fn too_many_cases(span: &Span) -> Diagnostic {
    span.error("this file exceeds the limit of 100,000 cases")
}

type Row = Vec<(Binding, Cell)>;

/// The rows of a `for` line; `None` if they alone are too many.
fn choices(declarations: &Declarations, names: &[Name], over: &Sequence) -> Compiled<Option<Vec<Choice>>> {
    let mut lister =
        Lister { declarations, compiler: declarations.compiler(Purpose::Constant), width: names.len() };
    let span = over.span();
    let rows = match over {
        Sequence::Range(..) if names.len() > 1 => return Err(span.error("a range gives one value to a row")),
        Sequence::Range(start, end) => {
            let mut bound = |bound| lister.compiler.number(bound, "a bound", i128::MIN..=i128::MAX);
            let (start, end) = (bound(start)?, bound(end)?);
            if end.saturating_sub(start) > MAX_CASES as i128 {
                return Ok(None);
            }
            (start..end).map(|value| vec![lister.constant(Term::int(value).into())]).collect()
        }
        Sequence::Items(list) => lister.rows(list)?,
    };
    if rows.is_empty() {
        return Err(span.error("this `for` has no values, so the test would not run"));
    }
    let (bindings, cells): (Vec<Vec<Binding>>, Vec<Vec<Cell>>) =
        rows.into_iter().map(|row| row.into_iter().unzip()).unzip();
    let labels = labels::of_rows(names, &cells).map_err(|message| span.error(message))?;
    let read = Surroundings::of(&declarations.scope, lister.compiler.reads.sizes, lister.compiler.reads.mode);
    let from_device = lister.compiler.reads.device;
    Ok(Some(
        bindings
            .into_iter()
            .zip(labels)
            .map(|(bindings, label)| Choice { bindings, read, label, from_device })
            .collect(),
    ))
}

struct Lister<'a> {
    declarations: &'a Declarations<'a>,
    /// Evaluates what decides the rows; the values in them are evaluated where they are used.
    compiler: Compiler<'a>,
    width: usize,
}

impl Lister<'_> {
    fn rows(&mut self, list: &Expr) -> Compiled<Vec<Row>> {
        let list = self.written_out(list)?;
        if let ExprKind::Comprehension(generator) = &list.kind
            && self.tried(&list).is_none()
            && let Some(rows) = self.generated_rows(generator, &list.span)?
        {
            return Ok(rows);
        }
        let ExprKind::List(items) = &list.kind else { return self.computed_rows(&list) };
        if self.width > 1 {
            return items.iter().map(|row| self.written_row(row)).collect();
        }
        if let Some((Value::List(values), true)) = self.tried(&list) {
            return Ok(values.iter().map(|value| vec![self.constant(value.clone())]).collect());
        }
        // Each case evaluates the whole list, since its numbers share one type.
        let shared = Arc::new(list.clone());
        Ok(items
            .iter()
            .enumerate()
            .map(|(k, item)| vec![(self.item(&shared, vec![k]), self.cell(item).1)])
            .collect())
    }

    fn written_row(&mut self, row: &Expr) -> Compiled<Row> {
        let row = self.written_out(row)?;
        match &row.kind {
            ExprKind::Tuple(items) | ExprKind::List(items) if items.len() == self.width => {
                Ok(items.iter().map(|item| self.cell(item)).collect())
            }
            ExprKind::Tuple(_) | ExprKind::List(_) => Err(self.misshapen(&row.span)),
            _ => {
                let value = self.compiler.reference(&row)?;
                self.computed_row(&value, &Arc::new(row), Vec::new())
            }
        }
    }

    /// The rows of `[(a, b) for k in ...]`, where a column that is not constant waits for its use.
    fn generated_rows(&mut self, generator: &Generator, span: &Span) -> Compiled<Option<Vec<Row>>> {
        let columns = match &generator.item.kind {
            _ if self.width == 1 => std::slice::from_ref(&generator.item),
            ExprKind::Tuple(items) | ExprKind::List(items) if items.len() == self.width => items,
            _ => return Ok(None),
        };
        let list_of = |item: Expr| Expr {
            kind: ExprKind::Comprehension(Box::new(Generator { item, ..generator.clone() })),
            span: span.clone(),
        };
        let zeros = list_of(Expr { kind: ExprKind::Int { value: 0, hex: false }, span: span.clone() });
        let Value::List(zeros) = self.compiler.reference(&zeros)? else { return Ok(None) };
        let mut rows: Vec<Row> = zeros.iter().map(|_| Row::new()).collect();
        for column in columns {
            let list = Arc::new(list_of(column.clone()));
            let constants = self.tried(&list);
            for (k, row) in rows.iter_mut().enumerate() {
                row.push(match &constants {
                    Some((Value::List(values), true)) => self.constant(values[k].clone()),
                    _ => (self.item(&list, vec![k]), Cell::text(&format!("{}[{k}]", span.text()))),
                });
            }
        }
        Ok(Some(rows))
    }

    fn computed_rows(&mut self, list: &Expr) -> Compiled<Vec<Row>> {
        let (value, shared) = (self.compiler.reference(list)?, Arc::new(list.clone()));
        let Value::List(rows) = &value else {
            return Err(self.compiler.expected("a list or a range", &value, &list.span));
        };
        rows.iter().enumerate().map(|(k, row)| self.computed_row(row, &shared, vec![k])).collect()
    }

    fn computed_row(&self, row: &Value, formula: &Arc<Expr>, path: Vec<usize>) -> Compiled<Row> {
        let cell = |value: &Value, path: Vec<usize>| {
            if value.is_constant() {
                return self.constant(value.clone());
            }
            let text = format!("{}{path:?}", formula.span.text());
            (self.item(formula, path), Cell::text(&text))
        };
        match row {
            _ if self.width == 1 => Ok(vec![cell(row, path)]),
            Value::Tuple(items) | Value::List(items) if items.len() == self.width => {
                Ok(items.iter().enumerate().map(|(k, item)| cell(item, [&path[..], &[k]].concat())).collect())
            }
            _ => Err(self.misshapen(&formula.span)),
        }
    }

    /// Follows names and constant `?:` to the formula that is written out.
    fn written_out(&mut self, formula: &Expr) -> Compiled<Expr> {
        let mut formula = formula;
        for _ in 0..=MAX_NESTING {
            formula = match &formula.kind {
                ExprKind::Name(name) => match self.declarations.scope.names.get(name) {
                    Some(Binding::Formula(definition)) if definition.parameters.is_empty() => {
                        &definition.formula
                    }
                    Some(Binding::Item { formula: whole, path, .. }) => match (&path[..], &whole.kind) {
                        ([], _) => whole,
                        (&[k], ExprKind::List(items)) => &items[k],
                        _ => break,
                    },
                    _ => break,
                },
                ExprKind::Conditional { arms, otherwise } => {
                    let mut taken = &**otherwise;
                    for (condition, branch) in arms {
                        if self.compiler.flag(condition)? {
                            taken = branch;
                            break;
                        }
                    }
                    taken
                }
                _ => break,
            };
        }
        Ok(formula.clone())
    }

    /// The formula's value if it is a constant on every device, and whether it will stay that.
    fn tried(&self, formula: &Expr) -> Option<(Value, bool)> {
        let mut compiler = self.declarations.compiler(Purpose::Constant);
        let value =
            compiler.reference(formula).ok().filter(|value| value.is_constant() && !compiler.reads.device)?;
        Some((value, compiler.reads.is_nothing()))
    }

    fn cell(&self, item: &Expr) -> (Binding, Cell) {
        let lazily = || self.item(&Arc::new(item.clone()), Vec::new());
        match self.tried(item) {
            Some((value, true)) => self.constant(value),
            Some((value, false)) => (lazily(), Cell::constant(&value)),
            None => (lazily(), Cell::text(item.span.text())),
        }
    }

    fn constant(&self, value: Value) -> (Binding, Cell) {
        let cell = Cell::constant(&value);
        (Binding::Constant { value, from_device: self.compiler.reads.device }, cell)
    }

    fn item(&self, formula: &Arc<Expr>, path: Vec<usize>) -> Binding {
        Binding::Item { formula: Arc::clone(formula), path, from_device: self.compiler.reads.device }
    }

    fn misshapen(&self, span: &Span) -> Diagnostic {
        span.error(format!("each row needs {} values, one for each name", self.width))
    }
}
