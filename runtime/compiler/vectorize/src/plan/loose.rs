//! Finds the regions that are better off with a walk or a width of their own.
//!
//! A tiled matrix product copies into local memory along rows, and may compute best along columns.

use clforge_abi::Tile;

use super::cycles::Cycles;
use super::prices::Prices;

/// The share of its cycles on the kernel's vector that a region must come under on another.
const GAIN: f64 = 0.8;

/// A region that is taken from another vector's arrangement.
#[derive(Clone, Copy)]
pub struct Borrowed {
    pub region: usize,
    /// The number of that vector.
    pub lender: usize,
    pub tile: Tile,
    pub cycles: Cycles,
}

/// For each of the vectors, the regions that it should borrow. The costliest is never one, so that autotuning decides it.
pub fn borrowed_regions(
    vectors: &[Tile],
    prices: &mut [Prices],
    size: [u64; 3],
    allows: impl Fn(Tile) -> bool,
) -> Vec<Vec<Borrowed>> {
    let mut borrowed = vec![Vec::new(); vectors.len()];
    let wide: Vec<usize> = (0..vectors.len()).filter(|&n| vectors[n].lanes > 1 && allows(vectors[n])).collect();
    let regions = 0..prices[0].arrangement.regions.len();
    if wide.len() < 2 || !regions.clone().any(|region| prices[0].arrangement.is_loose(region)) {
        return borrowed;
    }
    let cheaper = |a: &Borrowed, b: &Borrowed| a.cycles.total().total_cmp(&b.cycles.total());
    let mut offer = |region: usize, lender: usize| {
        let tiles = prices[lender].of_tiles(&[region], vectors[lender], size).into_iter();
        let offers =
            tiles.filter(|&(_, tile)| allows(tile)).map(|(cycles, tile)| Borrowed { region, lender, tile, cycles });
        offers.min_by(cheaper).expect("a vector is a tile")
    };
    let offers: Vec<Vec<Borrowed>> = regions.map(|region| wide.iter().map(|&n| offer(region, n)).collect()).collect();
    let best = |offers: &[Borrowed]| offers.iter().copied().min_by(cheaper).expect("there are vectors");
    let costliest = offers.iter().map(|offers| best(offers)).max_by(cheaper).expect("there are regions").region;
    for offers in offers.iter().filter(|offers| offers[0].region != costliest) {
        let best = best(offers);
        let is_loose = prices[best.lender].arrangement.is_loose(best.region);
        for own in offers.iter().filter(|own| is_loose && best.cycles.total() < GAIN * own.cycles.total()) {
            borrowed[own.lender].push(best);
        }
    }
    borrowed
}
