//! Finds a symbol by the name that it has in C++.

use cpp_demangle::{DemangleOptions, Symbol};

use crate::base::diag;

/// `_Z5scaleIfEvPT_` reads `scale<float>(float*)`. Any other name stays as it is.
pub fn readable(symbol: &str) -> String {
    demangled(symbol, DemangleOptions::new().no_return_type()).unwrap_or_else(|| symbol.to_owned())
}

fn demangled(symbol: &str, options: DemangleOptions) -> Option<String> {
    // A compiler makes a private name unique with a suffix, as in `.intern.3f9a`.
    let mangled = symbol.split('.').next().filter(|name| name.starts_with("_Z"))?;
    Symbol::new(mangled).ok()?.demangle_with_options(&options).ok()
}

/// The symbol that a case means. It may leave out what it does not need to tell the symbols apart, so
/// `void ns::scale<float>(float*)` is also `ns::scale<float>`, `ns::scale` and `scale`.
pub fn find<'a>(
    wanted: &str,
    symbols: impl Iterator<Item = &'a str> + Clone,
) -> Result<Option<&'a str>, (String, Option<String>)> {
    if let Some(exact) = symbols.clone().find(|&symbol| symbol == wanted) {
        return Ok(Some(exact));
    }
    let compact = without_spaces(wanted);
    let spelt: Vec<(&str, Vec<String>)> = symbols.map(|symbol| (symbol, spellings(symbol))).collect();
    let matching = |fits: &dyn Fn(&String) -> bool| -> Vec<&str> {
        spelt.iter().filter(|(_, spellings)| spellings.iter().any(fits)).map(|&(symbol, _)| symbol).collect()
    };
    let mut found = matching(&|spelling| *spelling == compact);
    if found.is_empty() {
        found =
            matching(&|spelling| spelling.strip_suffix(&compact).is_some_and(|rest| rest.ends_with("::")));
    }
    match found[..] {
        [] | [_] => Ok(found.pop()),
        _ => Err((
            format!("`{wanted}` could mean several symbols"),
            Some(format!("they are: {}", list(found))),
        )),
    }
}

pub fn list<'a>(symbols: impl IntoIterator<Item = &'a str>) -> String {
    let mut names: Vec<String> = symbols.into_iter().map(readable).collect();
    names.sort_unstable();
    names.join(", ")
}

pub fn suggest<'a>(wanted: &str, symbols: impl Iterator<Item = &'a str>) -> Option<String> {
    diag::suggest(wanted, symbols.flat_map(|symbol| spellings(symbol).into_iter().chain([symbol.to_owned()])))
}

fn spellings(symbol: &str) -> Vec<String> {
    let whole = DemangleOptions::new();
    let forms = [whole, whole.no_return_type(), whole.no_return_type().no_params()];
    let mut spellings: Vec<String> =
        forms.into_iter().filter_map(|form| demangled(symbol, form)).map(|it| without_spaces(&it)).collect();
    // `llvm-objdump -C` has demangled it already. A kernel returns nothing.
    if let Some((name, _)) = symbol.trim_start_matches("void ").rsplit_once('(') {
        spellings.extend([symbol, symbol.trim_start_matches("void "), name].map(without_spaces));
    }
    spellings.extend(spellings.last().and_then(|name| Some(name[..name.find('<')?].to_owned())));
    spellings
}

fn without_spaces(name: &str) -> String {
    name.split_whitespace().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_needs_only_what_tells_it_from_the_others() {
        let symbols = [
            "_Z5scaleIfEvPT_",
            "_Z5scaleIiEvPT_",
            "_ZN2ns3addEPfi",
            "_Z3addPi",
            "_ZN2ns5totalE",
            "c",
            "void ns::fill<int>(int*)",
        ];
        let found = |wanted| find(wanted, symbols.into_iter()).map_err(|(_, help)| help.unwrap());
        for (wanted, symbol) in [
            ("void scale<float>(float *)", 0),
            ("scale<float>(float*)", 0),
            ("scale<int>", 1),
            ("ns::add", 2),
            ("add(float*, int)", 2),
            ("add", 3),
            ("total", 4),
            ("_ZN2ns5totalE", 4),
            ("c", 5),
            ("fill", 6),
            ("ns::fill<int>", 6),
        ] {
            assert_eq!(found(wanted), Ok(Some(symbols[symbol])), "{wanted}");
        }
        assert_eq!(found("scale"), Err("they are: scale<float>(float*), scale<int>(int*)".into()));
        assert_eq!(found("otal"), Ok(None));
    }
}
