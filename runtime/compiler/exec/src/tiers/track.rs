//! A track: the launches of a kernel that can share their versions, with those versions and what they have cost.

use clforge_abi::{Facts, Plan, Tile, Variant};
use serde::{Deserialize, Serialize};

use super::autotuning::Trials;
use super::{Built, Tier, Workload};

/// The most versions of a track that a profile keeps.
const KEPT_VERSIONS: usize = 8;

pub(super) struct Track<C> {
    /// What tells it from other tracks: image formats and samplers, smallness and disjointness.
    pub key: Facts,
    /// Whether its launches have [few work-items](Workload::has_few_items). Those with more have another track, as other tiles suit them.
    has_few_items: bool,
    /// What a fitted version may assume: the key, and those sizes that no launch has changed.
    pub shape: Facts,
    pub versions: Vec<Version<C>>,
    pub on_baseline: Usage,
    pub above_baseline: Usage,
    /// What has held for every launch since tuning was last considered, and how many launches that is.
    pub window: Option<(Facts, u32)>,
    /// Those of this process, with any that is under way.
    pub launches: u64,
}

/// The time that a track's launches spend on one kind of code.
#[derive(Clone, Copy)]
pub(super) struct Usage {
    /// The seconds, summed over threads, since a version was last requested for them.
    pub hotness: f64,
    /// How many times the usual hotness the next request needs.
    pub back_off: f64,
    /// One thread's seconds for one work-item, as last measured.
    pub rate: Option<f64>,
}

pub(super) struct Version<C> {
    pub recipe: Recipe,
    pub code: Slot<C>,
    /// The code for the first untried tile, and its trials so far.
    pub candidate: Option<(Built<C>, Trials)>,
}

/// All that a later run needs to know of a version.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Recipe {
    pub tier: Tier,
    pub variant: Variant,
    /// The tiles that autotuning has yet to try, unless the code that names them has not been seen.
    pub untried: Option<Vec<Tile>>,
    /// The tiles that have lost their trials, against it or against the version that it replaces.
    pub losers: Vec<Tile>,
}

pub(super) enum Slot<C> {
    /// An earlier run asked for it, so the cache may have it.
    Stored,
    Compiling,
    Ready(Built<C>),
    /// It could not be had. It keeps its place, since launches know versions by their numbers.
    Missing,
}

/// All that a later run needs to know of a track.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct TrackProfile {
    key: Facts,
    has_few_items: bool,
    shape: Facts,
    recipes: Vec<Recipe>,
}

impl<C> Track<C> {
    /// The track of a first launch, whose key has this many of its known arguments.
    pub fn new(launch: &Workload, formats: usize) -> Self {
        let Facts {
            small, disjoint, zero_offset, local_size, global_size, checked, checks, written, dimensions, ..
        } = launch.facts;
        let arguments = launch.facts.arguments[..formats].to_vec();
        let key = Facts { small, disjoint, checked, checks, written, dimensions, arguments, ..Facts::default() };
        let has_few_items = launch.has_few_items;
        let global_size = global_size.filter(|_| has_few_items);
        // Without it, one version serves a host that tries several.
        let local_size = local_size.filter(|_| has_few_items || launch.minds_groups);
        let shape = Facts { zero_offset, local_size, global_size, ..key.clone() };
        Self::remembered(TrackProfile { key, has_few_items, shape, recipes: Vec::new() })
    }

    pub fn remembered(TrackProfile { key, has_few_items, shape, recipes }: TrackProfile) -> Self {
        let unused = Usage { hotness: 0.0, back_off: 1.0, rate: None };
        let versions = recipes.into_iter().map(|recipe| Version { recipe, code: Slot::Stored, candidate: None });
        Self {
            key,
            has_few_items,
            shape,
            versions: versions.collect(),
            on_baseline: unused,
            above_baseline: unused,
            window: None,
            launches: 0,
        }
    }

    pub fn profile(&self) -> TrackProfile {
        let mut recipes: Vec<Recipe> = self.live().map(|(_, version)| version.recipe.clone()).collect();
        while recipes.len() > KEPT_VERSIONS {
            recipes.remove(recipes.iter().position(|recipe| recipe.tier == Tier::Tuned).unwrap_or(0));
        }
        TrackProfile { key: self.key.clone(), has_few_items: self.has_few_items, shape: self.shape.clone(), recipes }
    }

    pub fn takes(&self, Workload { facts, has_few_items, .. }: &Workload) -> bool {
        (self.key.small, self.key.disjoint, self.has_few_items) == (facts.small, facts.disjoint, *has_few_items)
            && facts.implies(&self.key)
    }

    /// Gives up the facts that a launch breaks. The versions that assume them stay, for other launches.
    pub fn admit(&mut self, launch: &Facts) {
        self.launches += 1;
        self.shape.keep_common(launch);
        let (common, launches) = self.window.get_or_insert_with(|| (launch.clone(), 0));
        common.keep_common(launch);
        *launches = launches.saturating_add(1);
    }

    /// The number of the version that can run a launch and is of the highest tier, and then assumes most.
    pub fn best(&self, launch: &Facts) -> Option<usize> {
        let can_run = |(_, version): &(usize, &Version<C>)| {
            !matches!(version.code, Slot::Compiling) && launch.implies(&version.recipe.variant.facts)
        };
        let rank = |(_, version): &(usize, &Version<C>)| (version.recipe.tier, version.recipe.variant.facts.count());
        self.live().filter(can_run).max_by_key(rank).map(|(number, _)| number)
    }

    pub fn has_code(&self) -> bool {
        self.versions.iter().any(|version| matches!(version.code, Slot::Ready(_)))
    }

    pub fn has_tuned(&self, facts: &Facts) -> bool {
        self.live().any(|(_, Version { recipe, .. })| recipe.tier == Tier::Tuned && recipe.variant.facts == *facts)
    }

    /// Adds a version that is yet to be compiled, and gives its number.
    pub fn add(&mut self, tier: Tier, Variant { plan, facts }: Variant) -> usize {
        // Without their number, the cost model would count on full vectors, and on a vector for every thread.
        let is_sparse = self.has_few_items && facts.global_size.is_none() && facts.local_size.is_none();
        let plan = if is_sparse { Plan::Tile(Tile::SCALAR) } else { plan };
        let recipe = Recipe { tier, variant: Variant { plan, facts }, untried: None, losers: Vec::new() };
        self.versions.push(Version { recipe, code: Slot::Compiling, candidate: None });
        self.versions.len() - 1
    }

    /// Adds fitted versions whose code is at hand, unless it has them.
    pub fn add_stored(&mut self, variants: &[Variant]) {
        // Those for a given tile are meant for few work-items. They come last, and so win a tie.
        for variant in variants.iter().filter(|variant| self.has_few_items || variant.plan == Plan::Best) {
            if self.versions.iter().all(|version| version.recipe.variant != *variant) {
                let recipe = Recipe { tier: Tier::Fitted, variant: variant.clone(), untried: None, losers: Vec::new() };
                self.versions.push(Version { recipe, code: Slot::Stored, candidate: None });
            }
        }
    }

    fn live(&self) -> impl Iterator<Item = (usize, &Version<C>)> {
        self.versions.iter().enumerate().filter(|(_, version)| !matches!(version.code, Slot::Missing))
    }
}

impl<C> Version<C> {
    pub fn fill(&mut self, built: Option<Built<C>>) {
        if let Some(built) = built.as_ref().filter(|_| self.recipe.tier == Tier::Tuned) {
            let Recipe { untried, losers, .. } = &mut self.recipe;
            untried.get_or_insert_with(|| {
                built.candidates.iter().copied().filter(|tile| !losers.contains(tile)).collect()
            });
        }
        self.code = built.map_or(Slot::Missing, Slot::Ready);
    }

    pub fn untried(&self) -> &[Tile] {
        self.recipe.untried.as_deref().unwrap_or_default()
    }

    /// The variant of the next candidate.
    pub fn next_candidate(&self) -> Option<Variant> {
        let &tile = self.untried().first()?;
        Some(Variant { plan: Plan::Tile(tile), facts: self.recipe.variant.facts.clone() })
    }

    /// Where a tile has lost to the code in use with longer rows and no other difference, drops those with longer ones yet.
    pub fn give_up_on_longer_rows(&mut self, loser: Tile) {
        let lengthens =
            |long: Tile, short: Tile| long.columns > short.columns && Tile { columns: short.columns, ..long } == short;
        if let (Slot::Ready(own), Some(untried)) = (&self.code, &mut self.recipe.untried)
            && lengthens(loser, own.tile)
        {
            untried.retain(|&tile| !lengthens(tile, loser));
        }
    }

    /// Ends the turn of that candidate, and gives its code if it had any.
    pub fn retire_candidate(&mut self) -> Option<Built<C>> {
        self.recipe.untried.as_mut().map(|untried| untried.remove(0));
        self.candidate.take().map(|(built, _)| built)
    }
}
