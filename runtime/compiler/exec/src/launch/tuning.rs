//! Decides which version of a kernel a launch runs, and when a better one is worth building.
//!
//! A kernel climbs three levels as its launches add up to more time:
//! 1. [`Level::Quick`], which is built fastest. A launch with many work-items skips it.
//! 2. [`Level::Fitted`]: vectorised for the local size, on the tile that the cost model favours.
//! 3. [`Level::Tuned`]: with the global size and integer arguments that have never changed as constants, on whichever
//!    of a few tiles is timed fastest.
//!
//! A launch that breaks a version's facts runs on a lower level, and the broken facts are never assumed again.

use std::io::Write;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use clforge_abi::{Facts, Plan, Variant};
use clforge_ir::Result;

use super::Launch;
use super::contest::Contest;
use crate::{Code, Kernel};

/// Work-items from which a first launch goes straight to vector code.
const MANY_ITEMS: f64 = (1 << 17) as f64;
/// With this many threads, tuned code is built beside the launches. With fewer, that would only slow them for longer.
const SPARE_THREADS: f64 = 4.0;
/// The most combinations of image formats and samplers that get code of their own.
const TRACKS: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Quick,
    Fitted,
    Tuned,
}

/// The highest level, as `CLFORGE_TUNING` allows.
static CEILING: LazyLock<Level> = LazyLock::new(|| {
    if std::env::var_os("CLFORGE_TUNING").is_some_and(|value| value == "0") { Level::Fitted } else { Level::Tuned }
});

/// Tells of a decision on standard error, if `CLFORGE_TRACE` asks for that.
pub(super) fn trace(kernel: &Kernel, decision: std::fmt::Arguments<'_>) {
    if clforge_ir::is_switched_on("CLFORGE_TRACE") {
        _ = writeln!(std::io::stderr(), "clforge: kernel {}: {decision}", kernel.name());
    }
}

pub(super) struct Version {
    pub facts: Facts,
    pub code: Arc<Code>,
}

/// What the launches of one kernel have learnt.
#[derive(Default)]
pub struct Tuning(Mutex<Vec<Track>>);

/// The launches that have the same formats, smallness and disjointness.
struct Track {
    /// Those.
    key: Facts,
    /// What has held for all of them.
    steady: Facts,
    versions: [Option<Arc<Version>>; 3],
    contest: Option<Arc<Contest>>,
    /// The seconds run since a version was last built or lost, and how many times the usual it must reach.
    heat: f64,
    reluctance: f64,
    /// One thread's seconds for one work-item, as last measured.
    rate: Option<f64>,
    /// A thread is building, or building has failed.
    stopped: bool,
}

pub(super) struct Pick {
    pub version: Arc<Version>,
    pub contest: Option<Arc<Contest>>,
    pub rate: Option<f64>,
    /// Whether timing a part of the launch might show that better code would pay.
    pub wants_probe: bool,
    track: usize,
}

impl Pick {
    pub fn entrants(&self) -> &[Arc<Version>] {
        self.contest.as_ref().map_or(std::slice::from_ref(&self.version), |contest| &contest.entrants)
    }
}

impl Tuning {
    fn tracks(&self) -> MutexGuard<'_, Vec<Track>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `probed` is the seconds for one of this launch's work-items, on the version picked before.
    pub(super) fn pick(&self, launch: &Launch, threads: f64, mut probed: Option<f64>) -> Result<Pick> {
        let shape = launch.shape();
        loop {
            let mut tracks = self.tracks();
            let number = find_track(&mut tracks, launch, &shape);
            let track = &mut tracks[number];
            track.admit(launch, &shape);
            let current = [Level::Tuned, Level::Fitted, Level::Quick]
                .into_iter()
                .find_map(|level| Some((level, track.versions[level as usize].clone()?)));
            let expected = probed.take().or(track.rate).map_or(0.0, |rate| rate * launch.items() / threads);
            let wanted = match &current {
                Some((level, version)) => track.deserved(*level, version, expected),
                None => Some(if launch.items() >= MANY_ITEMS || shape.checked { Level::Fitted } else { Level::Quick }),
            };
            let Some(wanted) = wanted else {
                let Some((level, version)) = current else { continue };
                // Other arguments can make a launch far longer than the last, and quick code is slow.
                let unsure = track.rate.is_none() || (level == Level::Quick && version.code.layout.has_loops);
                let wants_probe = unsure && level < *CEILING && !track.stopped;
                return Ok(Pick {
                    version,
                    contest: track.contest.clone(),
                    rate: track.rate,
                    wants_probe,
                    track: number,
                });
            };

            let variants = [Level::Quick, Level::Fitted, Level::Tuned].map(|level| track.variant(level));
            track.stopped = true;
            drop(tracks);
            let kernel = &launch.kernel;
            if current.is_none() {
                let (level, version) = first_version(kernel, wanted, &variants)?;
                self.install(kernel, number, level, vec![version]);
                continue;
            }
            let (own, variant) = (kernel.clone(), variants[wanted as usize].clone());
            // If it fails, as it does on a machine without LLVM, what there is goes on running.
            let improve = move || {
                if let Ok(entrants) = with_rivals(&own, &variant, wanted == Level::Tuned) {
                    own.tuning().install(&own, number, wanted, entrants);
                }
            };
            if wanted == Level::Tuned && threads >= SPARE_THREADS {
                _ = std::thread::Builder::new().name("clforge-tune".into()).spawn(improve);
            } else {
                improve();
            }
        }
    }

    fn install(&self, kernel: &Kernel, track: usize, level: Level, entrants: Vec<Arc<Version>>) {
        trace(kernel, format_args!("{level:?}: {}", entrants[0].code.layout.tile));
        self.tracks()[track].install(level, entrants);
    }

    pub(super) fn record(&self, pick: &Pick, seconds: f64, rate: Option<f64>) {
        let track = &mut self.tracks()[pick.track];
        track.heat += seconds;
        track.rate = rate.or(track.rate);
    }
}

fn find_track(tracks: &mut Vec<Track>, launch: &Launch, shape: &Facts) -> usize {
    let fits = |track: &Track| {
        (track.key.small, track.key.disjoint) == (shape.small, shape.disjoint) && launch.satisfies(shape, &track.key)
    };
    tracks.iter().position(fits).unwrap_or_else(|| {
        let formats = launch.arguments.formats(launch.kernel.signature()).filter(|_| tracks.len() < TRACKS);
        let key = Facts {
            small: shape.small,
            disjoint: shape.disjoint,
            arguments: formats.collect(),
            checked: shape.checked,
            ..Facts::default()
        };
        let steady = launch.facts();
        tracks.push(Track {
            key,
            steady,
            versions: Default::default(),
            contest: None,
            heat: 0.0,
            reluctance: 1.0,
            rate: None,
            stopped: false,
        });
        tracks.len() - 1
    })
}

impl Track {
    /// Forgets the facts that a launch breaks, and the versions that assume them.
    fn admit(&mut self, launch: &Launch, shape: &Facts) {
        if let Some(winner) = self.contest.as_ref().and_then(|contest| contest.winner.get()) {
            self.versions[Level::Tuned as usize] = Some(winner.clone());
            self.contest = None;
        }
        if !launch.satisfies(shape, &self.steady) {
            let steady = &mut self.steady;
            steady.zero_offset &= shape.zero_offset;
            steady.local_size.take_if(|size| Some(*size) != shape.local_size);
            steady.global_size.take_if(|size| Some(*size) != shape.global_size);
            steady.arguments.retain(|known| launch.arguments.has(known));
            self.drop_unsteady_versions();
        }
    }

    fn drop_unsteady_versions(&mut self) {
        for level in [Level::Fitted, Level::Tuned] {
            let Variant { facts, .. } = self.variant(level);
            if self.versions[level as usize]
                .take_if(|version| version.facts != facts && version.facts != Facts::default())
                .is_some()
            {
                (self.contest, self.heat, self.reluctance) = (None, 0.0, 2.0 * self.reluctance);
            }
        }
    }

    /// The higher level whose building the time run so far would justify.
    fn deserved(&self, level: Level, version: &Version, expected: f64) -> Option<Level> {
        let size = version.code.layout.size as f64;
        let (fitting, tuning) = (self.reluctance * (2e-3 + 5e-6 * size), self.reluctance * (15e-3 + 20e-6 * size));
        // A single launch has fewer chances to win the time back, and its first groups are slowed by page faults.
        let wanted = match level {
            Level::Quick => (self.heat + expected > fitting).then_some(Level::Fitted),
            Level::Fitted => (self.heat + expected / 16.0 > tuning).then_some(Level::Tuned),
            Level::Tuned => None,
        };
        wanted.filter(|&wanted| wanted <= *CEILING && !self.stopped)
    }

    fn variant(&self, level: Level) -> Variant {
        let (plan, facts) = match level {
            Level::Quick => (Plan::Quick, self.key.clone()),
            Level::Fitted => (
                Plan::Best,
                Facts { zero_offset: self.steady.zero_offset, local_size: self.steady.local_size, ..self.key.clone() },
            ),
            Level::Tuned => (Plan::Best, self.steady.clone()),
        };
        Variant { plan, facts }
    }

    fn install(&mut self, level: Level, entrants: Vec<Arc<Version>>) {
        self.versions[level as usize] = entrants.first().cloned();
        if entrants.len() > 1 {
            self.contest = Some(Arc::new(Contest::new(entrants)));
        }
        (self.heat, self.stopped) = (0.0, false);
        // What quick code took says little of vector code.
        self.rate.take_if(|_| level == Level::Fitted);
        // Another thread's launch may have broken a fact meanwhile.
        self.drop_unsteady_versions();
    }
}

/// The best version that is at hand, or else a new one of the wanted level.
fn first_version(kernel: &Kernel, wanted: Level, [quick, fitted, _]: &[Variant; 3]) -> Result<(Level, Arc<Version>)> {
    let version = |level: Level, variant: &Variant, code: Arc<Code>| {
        (level, Arc::new(Version { facts: variant.facts.clone(), code }))
    };
    let cached = |level: Level, variant: &Variant| Some(version(level, variant, kernel.cached_code(variant)?));
    let general = || cached(Level::Quick, &Variant::general()).filter(|_| !kernel.checked());
    let low = || general().or_else(|| cached(Level::Quick, quick));
    if let Some(found) = cached(Level::Fitted, fitted).or_else(|| low().filter(|_| wanted == Level::Quick)) {
        return Ok(found);
    }
    let variant = if wanted == Level::Quick { quick } else { fitted };
    kernel.code(variant).map(|code| version(wanted, variant, code)).or_else(|error| low().ok_or(error))
}

/// A variant's code and, on request, that of its rivals, which are built side by side.
fn with_rivals(kernel: &Kernel, variant: &Variant, rivals: bool) -> Result<Vec<Arc<Version>>> {
    let favourite = kernel.code(variant)?;
    let tiles = if rivals { favourite.layout.candidates.clone() } else { Vec::new() };
    let others: Vec<Arc<Code>> = std::thread::scope(|scope| {
        let start = |tile| {
            std::thread::Builder::new()
                .spawn_scoped(scope, move || kernel.code(&Variant { plan: Plan::Tile(tile), ..variant.clone() }))
        };
        let threads: Vec<_> = tiles.into_iter().flat_map(start).collect();
        threads.into_iter().filter_map(|thread| thread.join().ok()?.ok()).collect()
    });
    Ok([favourite]
        .into_iter()
        .chain(others)
        .map(|code| Arc::new(Version { facts: variant.facts.clone(), code }))
        .collect())
}
