//! Takes the fields of a record one by one, each as the type that it must have.

use std::ops::RangeInclusive;

use crate::base::diag::{Diagnostic, Span, suggest};
use crate::formula::Ty;
use crate::formula::compile::{Compiled, Compiler, Value};
use crate::syntax::ast::{Expr, ExprKind};

pub struct Fields<'a, 'scope> {
    pub compiler: &'a mut Compiler<'scope>,
    left: Vec<DrawField>,
    /// For the message about a field that nothing asked for.
    asked: Vec<&'static str>,
}

pub struct DrawField {
    pub name: String,
    pub value: Value,
    pub span: Span,
}

impl DrawField {
    /// The settings of a statement. Each field of a record that is written out has a place of its own.
    pub fn of_settings(compiler: &mut Compiler, settings: Option<&Expr>) -> Compiled<Vec<DrawField>> {
        let Some(settings) = settings else { return Ok(Vec::new()) };
        let whole = DrawField {
            name: "draw".into(),
            value: compiler.reference(settings)?,
            span: settings.span.clone(),
        };
        let mut fields = whole.members()?;
        if let ExprKind::Record(written) = &settings.kind {
            fields.iter_mut().zip(written).for_each(|(field, (name, _))| field.span = name.span.clone());
        }
        Ok(fields)
    }

    pub fn members(&self) -> Compiled<Vec<DrawField>> {
        let Value::Record(members) = &self.value else {
            return Err(self.takes("a record, `{field: value}`"));
        };
        Ok(members.iter().map(|(name, value)| self.part(name, value)).collect())
    }

    pub fn items(&self) -> Compiled<Vec<DrawField>> {
        let Value::List(items) = &self.value else { return Err(self.takes("a list")) };
        Ok(items.iter().map(|item| self.part(&self.name, item)).collect())
    }

    fn part(&self, name: &str, value: &Value) -> DrawField {
        DrawField { name: name.to_owned(), value: value.clone(), span: self.span.clone() }
    }

    pub fn takes(&self, what: &str) -> Diagnostic {
        self.span.error(format!("`{}` takes {what}, and this is {}", self.name, self.value.show(false)))
    }

    /// Its position among the names, which stand with a space between them.
    pub fn choice(&self, names: &str) -> Compiled<i32> {
        let Value::Text(text) = &self.value else { return Err(self.takes("a string")) };
        let position = names.split_whitespace().position(|name| name == &**text).ok_or_else(|| {
            let listed = format!("it may be {}", Vec::from_iter(names.split_whitespace()).join(", "));
            let help = suggest(text, names.split_whitespace()).unwrap_or(listed);
            self.span.error(format!("unknown `{}` \"{text}\"", self.name)).with_help(help)
        });
        Ok(position? as i32)
    }
}

impl<'a, 'scope> Fields<'a, 'scope> {
    /// Reads the fields with `read`, which must ask for every one.
    pub fn read<T>(
        compiler: &'a mut Compiler<'scope>,
        fields: Vec<DrawField>,
        read: impl FnOnce(&mut Fields<'a, 'scope>) -> Compiled<T>,
    ) -> Compiled<T> {
        let mut fields = Fields { compiler, left: fields, asked: Vec::new() };
        let result = read(&mut fields)?;
        let Some(unknown) = fields.left.first() else { return Ok(result) };
        let help = suggest(&unknown.name, &fields.asked)
            .unwrap_or(format!("the fields are {}", fields.asked.join(", ")));
        Err(unknown.span.error(format!("there is no field `{}` here", unknown.name)).with_help(help))
    }

    pub fn take(&mut self, name: &'static str) -> Option<DrawField> {
        self.asked.push(name);
        self.left.iter().position(|field| field.name == name).map(|position| self.left.remove(position))
    }

    /// An error if one of the fields is there, since the draw has no use for it.
    pub fn refuse(&self, names: &[&str], needed: &str) -> Compiled<()> {
        let stated = self.left.iter().find(|field| names.contains(&field.name.as_str()));
        stated.map_or(Ok(()), |field| Err(field.span.error(format!("`{}` needs {needed}", field.name))))
    }

    pub fn record<T>(
        &mut self,
        name: &'static str,
        read: impl FnOnce(&mut Fields) -> Compiled<T>,
    ) -> Compiled<Option<T>> {
        self.take(name).map(|field| Fields::read(self.compiler, field.members()?, read)).transpose()
    }

    pub fn choice(&mut self, name: &'static str, names: &str) -> Compiled<Option<i32>> {
        self.take(name).map(|field| field.choice(names)).transpose()
    }

    pub fn flag(&mut self, name: &'static str) -> Compiled<Option<bool>> {
        let flag = |(ty, value, field): (Ty, i128, DrawField)| {
            if ty == Ty::Bool { Ok(value != 0) } else { Err(field.takes("`true` or `false`")) }
        };
        self.take(name)
            .map(|field| self.constant(&field).and_then(|(ty, value)| flag((ty, value, field))))
            .transpose()
    }

    pub fn whole(&mut self, name: &'static str, range: RangeInclusive<i64>) -> Compiled<Option<i64>> {
        self.take(name).map(|field| self.whole_of(&field, range)).transpose()
    }

    pub fn count(&mut self, name: &'static str) -> Compiled<Option<u32>> {
        Ok(self.whole(name, 0..=u32::MAX.into())?.map(|count| count as u32))
    }

    pub fn counts<const N: usize>(&mut self, name: &'static str, least: i64) -> Compiled<Option<[u32; N]>> {
        self.array(name, |fields, item| Ok(fields.whole_of(item, least..=(1 << 30) - 1)? as u32))
    }

    pub fn real(&mut self, name: &'static str) -> Compiled<Option<f64>> {
        self.take(name).map(|field| self.real_of(&field)).transpose()
    }

    pub fn reals<const N: usize>(&mut self, name: &'static str) -> Compiled<Option<[f64; N]>> {
        self.array(name, Fields::real_of)
    }

    fn array<T, const N: usize>(
        &mut self,
        name: &'static str,
        read: impl Fn(&mut Self, &DrawField) -> Compiled<T>,
    ) -> Compiled<Option<[T; N]>> {
        let Some(field) = self.take(name) else { return Ok(None) };
        let items = field.items()?.iter().map(|item| read(self, item)).collect::<Compiled<Vec<T>>>()?;
        items.try_into().map(Some).map_err(|_| field.takes(&format!("a list of {N}")))
    }

    fn whole_of(&mut self, field: &DrawField, range: RangeInclusive<i64>) -> Compiled<i64> {
        let (ty, value) = self.constant(field)?;
        let whole = i64::try_from(value).ok().filter(|whole| ty.is_integer() && range.contains(whole));
        whole.ok_or_else(|| field.takes(&format!("a whole number from {} to {}", range.start(), range.end())))
    }

    fn real_of(&mut self, field: &DrawField) -> Compiled<f64> {
        let (ty, value) = self.constant(field)?;
        let real = ty.float().map_or(value as f64, |float| float.value(value as u64));
        if ty != Ty::Bool && real.is_finite() { Ok(real) } else { Err(field.takes("a finite number")) }
    }

    fn constant(&mut self, field: &DrawField) -> Compiled<(Ty, i128)> {
        let term = self.compiler.term(field.value.clone(), &field.span)?;
        Ok((term.ty, self.compiler.constant(term, &field.span)?))
    }
}
