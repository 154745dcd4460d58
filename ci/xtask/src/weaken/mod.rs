//! `cargo xtask weaken`: shows that the models notice each ordering and fence of `core`.
//!
//! It builds the models once, on a copy of the source whose orderings are chosen at run time. Each
//! weakening then meets only the models that reach its site, cheapest first, until one fails.

mod copy;
mod model;
mod sites;

use std::{
    process::ExitCode,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use anyhow::{Result, ensure};
use rayon::prelude::*;

use self::{model::Model, sites::MARK};
use crate::{loom, system::workspace};

/// What to weaken.
#[derive(clap::Args)]
pub struct Choice {
    /// Takes only the files whose paths contain one of these
    files: Vec<String>,
    /// Runs only the models whose names contain this; may be repeated
    #[arg(long = "model", value_name = "FILTER")]
    models: Vec<String>,
    /// Also tries the weakenings that a comment explains, which is slow as they meet every model
    #[arg(long)]
    explained: bool,
}

pub fn run(choice: Choice) -> Result<ExitCode> {
    let matches = |filters: &[String], name: &str| {
        filters.is_empty() || filters.iter().any(|filter| name.contains(filter))
    };
    let folder = workspace::target_dir()?.join("weaken");
    let sites = copy::make(&folder.join("source"))?;
    let sites =
        Vec::from_iter(sites.iter().enumerate().filter(|(_, it)| matches(&choice.files, &it.file)));
    ensure!(!sites.is_empty(), "no file of core/src with such a name has an ordering");

    let mut tests = loom::tests(&folder.join("source"), &folder.join("build"))?;
    tests.retain(|test| matches(&choice.models, &test.to_string()));
    let mut models = tests.into_par_iter().map(Model::survey).collect::<Result<Vec<_>>>()?;
    models.sort_by_key(|model| model.cost);

    let counts = [const { AtomicUsize::new(0) }; 3];
    let [caught, explained, unexplained] = &counts;
    sites.iter().par_bridge().try_for_each(|&(number, site)| -> Result<()> {
        let reaching = Vec::from_iter(models.iter().filter(|model| model.sites.contains(&number)));
        for weakening in site.weakenings() {
            let change = format!("{site} without {}", weakening.loses);
            let is_tried = choice.explained || !site.explains(weakening);
            let objection = reaching.iter().filter(|_| is_tried).find_map(|model| {
                Some((&model.test, model.objection(number, weakening.to).transpose()?))
            });
            if let Some((test, objection)) = objection {
                caught.fetch_add(1, Relaxed);
                println!("caught     {change}: {test}: {}", objection?);
            } else if site.explains(weakening) {
                explained.fetch_add(1, Relaxed);
                println!("explained  {change}");
            } else {
                unexplained.fetch_add(1, Relaxed);
                println!("SURVIVED   {change}: {} models reach it", reaching.len());
            }
        }
        Ok(())
    })?;

    let [caught, explained, unexplained] = counts.map(AtomicUsize::into_inner);
    let fences = sites.iter().filter(|(_, site)| site.is_fence()).count();
    println!("{} orderings and {fences} fences, {} models", sites.len() - fences, models.len());
    println!("{caught} weakenings caught, {explained} explained, {unexplained} survived");
    ensure!(
        unexplained == 0,
        "add a model for each survivor, or relax it, or say why no model can see it in a comment \
         above it, as in `{MARK} Acquire: why`"
    );
    Ok(ExitCode::SUCCESS)
}
