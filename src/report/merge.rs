//! Joins the JSON reports of shards or devices. A shard that is lost must not look like a pass, so the
//! result is complete only if every part is there.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::{DetailBudget, FORMAT_VERSION, Report, ShardOfSweep};
use crate::base::diag::{Diagnostic, Source};

/// Returns the joined report, and what it lacks.
pub fn merge(paths: &[PathBuf]) -> Result<(Report, Vec<String>), Diagnostic> {
    let parts =
        paths.iter().map(|path| Ok((path.as_path(), read(path)?))).collect::<Result<Vec<_>, Diagnostic>>()?;
    refuse_duplicates(&parts)?;
    let mut gaps = missing_shards(&parts);
    let mut merged = Report::unfinished(true);
    let mut runners = BTreeSet::new();
    for (path, part) in parts {
        if !part.complete {
            gaps.push(format!("{} is of a sweep that ended early", path.display()));
        }
        merged.seconds = merged.seconds.max(part.seconds);
        merged.devices.extend(part.devices);
        merged.cases.extend(part.cases);
        merged.sources.extend(part.sources);
        runners.extend(part.scorecards.into_iter().map(|scorecard| scorecard.device));
    }
    merged.complete = gaps.is_empty();
    merged.devices.sort();
    merged.devices.dedup();
    merged.cases.sort_by(|a, b| (&a.device, Path::new(&a.path)).cmp(&(&b.device, Path::new(&b.path))));
    merged.score(runners);
    let mut details = DetailBudget::default();
    merged.cases.iter_mut().for_each(|case| details.trim(case));
    Ok((merged, gaps))
}

fn read(path: &Path) -> Result<Report, Diagnostic> {
    let refuse =
        |why: String| Diagnostic::new(format!("{} is not a JSON report of gtest: {why}", path.display()));
    let report: Report =
        serde_json::from_str(&Source::read(path)?.text).map_err(|error| refuse(error.to_string()))?;
    if report.version != FORMAT_VERSION {
        return Err(refuse(format!("its version is {}, not {FORMAT_VERSION}", report.version)));
    }
    Ok(report)
}

fn refuse_duplicates(parts: &[(&Path, Report)]) -> Result<(), Diagnostic> {
    let mut seen = HashMap::new();
    for (position, (path, part)) in parts.iter().enumerate() {
        for case in &part.cases {
            let first = *seen.entry((&case.device, &case.path, &case.id)).or_insert(position);
            if first != position {
                let (first, second) = (parts[first].0.display(), path.display());
                return Err(Diagnostic::new(format!(
                    "{first} and {second} both hold {} on {}",
                    case.id, case.device
                )));
            }
        }
    }
    Ok(())
}

/// Shards belong together if they divide the same cases on the same drivers. Several devices of one
/// driver may each bring a set, so every shard must come equally often.
fn missing_shards(parts: &[(&Path, Report)]) -> Vec<String> {
    const NAMED: usize = 20;
    let mut sets: BTreeMap<_, HashMap<usize, usize>> = BTreeMap::new();
    let mut empty = BTreeSet::new();
    for (_, report) in parts {
        let Some(ShardOfSweep { shard, selection, drivers }) = &report.shard else { continue };
        if report.cases.is_empty() && drivers.is_empty() {
            empty.insert((selection, shard.count, shard.number));
        } else {
            *sets.entry((selection, shard.count, drivers)).or_default().entry(shard.number).or_default() += 1;
        }
    }
    let missing = sets.iter().flat_map(|(&(selection, count, drivers), times)| {
        let (most, empty) = (times.values().max(), &empty);
        let sweep = if drivers.is_empty() { "`gtest check`".to_owned() } else { drivers.join(", ") };
        (1..=count)
            .filter(move |&number| times.get(&number) < most && !empty.contains(&(selection, count, number)))
            .map(move |number| {
                format!("shard {number}/{count} is missing for {sweep} (selection {selection})")
            })
    });
    missing.take(NAMED).collect()
}
