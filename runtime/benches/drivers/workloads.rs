//! The kernels that are timed, each with its data and its result worked out in plain Rust.

use bytemuck::Pod;
use clforge::NdRange;
use fastrand::Rng;

use crate::job::{Expected, Range, Workload};

/// The scale at which kernels are timed. At scale 1, running one takes next to no time beside building it.
pub const FULL_SCALE: usize = 64;

/// A workload's name, which is also its kernel's, its source, and how to make the rest at a given scale.
pub struct Recipe {
    pub name: &'static str,
    pub source: &'static str,
    make: fn(usize, &mut Rng) -> Workload,
}

impl Recipe {
    pub fn workload(&self, scale: usize) -> Workload {
        (self.make)(scale, &mut Rng::with_seed(1))
    }
}

macro_rules! recipes {
    ($($name:ident)*) => {
        &[$(Recipe {
            name: stringify!($name),
            source: include_str!(concat!("kernels/", stringify!($name), ".cl")),
            make: $name,
        }),*]
    };
}

pub const RECIPES: &[Recipe] = recipes!(
    blend dense_layer box_blur collatz potential mish great_circle feistel running_maximum byte_counts lower_bound
    moving_median wide_hash block_peak pair_energy shrink_pixels tiled_product substitute half_series modular_power
);

fn many<T>(count: usize, next: impl FnMut() -> T) -> Vec<T> {
    std::iter::repeat_with(next).take(count).collect()
}

fn grid<T>([width, height]: [usize; 2], at: impl Fn(usize, usize) -> T) -> impl Iterator<Item = T> {
    (0..width * height).map(move |index| at(index % width, index / width))
}

fn line(count: usize, group: usize) -> Range {
    Range::Line(NdRange::new([count]).local([group]))
}

fn plane(size: [usize; 2], group: [usize; 2]) -> Range {
    Range::Plane(NdRange::new(size).local(group))
}

fn exactly<T: Pod + Into<f64>>(values: impl Iterator<Item = T>) -> Expected {
    Expected::within(0.0, values)
}

fn blend(scale: usize, random: &mut Rng) -> Workload {
    let [a, b] = [(); 2].map(|()| many(scale << 16, || random.f32()));
    let expected = Expected::within(1e-6, a.iter().zip(&b).map(|(a, b)| a + 0.25 * (b - a)));
    Workload::new(Range::Line(NdRange::new([a.len()])), expected).input(&a).input(&b)
}

fn dense_layer(scale: usize, random: &mut Rng) -> Workload {
    let size @ [width, samples] = [256, 16 * scale];
    let [inputs, weights] = [samples, width].map(|rows| many(rows * width, || random.f32() - 0.5));
    let sum = |x, y| (0..width).map(|k| inputs[y * width + k] * weights[k * width + x]).sum::<f32>().max(0.0);
    Workload::new(plane(size, [16, 16]), Expected::within(1e-4, grid(size, sum)))
        .input(&inputs)
        .input(&weights)
        .number(width)
}

fn box_blur(scale: usize, random: &mut Rng) -> Workload {
    let size @ [width, height] = [1280, 16 * scale];
    let image = many(width * height, || random.u8(..));
    let inside = |padded: usize, limit: usize| padded.saturating_sub(2).min(limit - 1);
    let pixel = |x, y| u32::from(image[inside(y, height) * width + inside(x, width)]);
    let mean = |x, y| (grid([5, 5], |dx, dy| pixel(x + dx, y + dy)).sum::<u32>() / 25) as u8;
    Workload::new(plane(size, [32, 8]), exactly(grid(size, mean))).input(&image)
}

fn collatz(scale: usize, _: &mut Rng) -> Workload {
    let count = scale << 11;
    let next = |&n: &u64| (n != 1).then(|| if n % 2 == 1 { 3 * n + 1 } else { n / 2 });
    let steps = |start| std::iter::successors(Some(start), next).count() as u16 - 1;
    Workload::new(line(count, 64), exactly((1..=count as u64).map(steps)))
}

fn potential(scale: usize, random: &mut Rng) -> Workload {
    let size @ [width, _] = [256, 4 * scale];
    let charges = many(256, || [(); 4].map(|()| random.f32()));
    let sum = |x, y| -> f32 {
        let place = [x as f32, y as f32, -100.0].map(|coordinate| coordinate / width as f32);
        let distance = |charge: &[f32; 4]| (0..3).map(|axis| (charge[axis] - place[axis]).powi(2)).sum::<f32>().sqrt();
        charges.iter().map(|charge| charge[3] / distance(charge)).sum()
    };
    Workload::new(plane(size, [16, 4]), Expected::within(1e-3, grid(size, sum))).input(&charges).number(charges.len())
}

fn mish(scale: usize, random: &mut Rng) -> Workload {
    let input = many(scale << 15, || random.f32());
    let values = input.iter().map(|x| 8.0 * x - 4.0).map(|x| x * x.exp().ln_1p().tanh());
    Workload::new(line(input.len(), 256), Expected::within(1e-5, values)).input(&input)
}

fn great_circle(scale: usize, random: &mut Rng) -> Workload {
    let [from, to] = [(); 2].map(|()| many(scale << 13, || [random.f64() - 0.5, 2.0 * random.f64()]));
    let angle = |(from, to): (&[f64; 2], &[f64; 2])| {
        let [north, east] = [0, 1].map(|axis| ((to[axis] - from[axis]) / 2.0).sin().powi(2));
        2.0 * (north + from[0].cos() * to[0].cos() * east).sqrt().asin()
    };
    let expected = Expected::within(1e-13, from.iter().zip(&to).map(angle));
    Workload::new(line(from.len(), 128), expected).input(&from).input(&to)
}

fn feistel(scale: usize, random: &mut Rng) -> Workload {
    let (count, keys) = (scale << 13, many(64, || random.u32(..)));
    let round = |[x, y]: [u32; 2], &key| [y, x ^ y.rotate_left(7).wrapping_add(y >> 3).wrapping_add(key)];
    let blocks = (0..count as u32).flat_map(|index| keys.iter().fold([index, 0], round));
    Workload::new(line(count, 256), exactly(blocks)).input(&keys).number(keys.len())
}

fn running_maximum(scale: usize, random: &mut Rng) -> Workload {
    let input = many(scale << 14, || random.u32(..));
    let raise = |best: &mut u32, &next: &u32| {
        *best = next.max(*best);
        Some(*best)
    };
    let maxima = input.chunks(256).flat_map(|group| group.iter().scan(0, raise));
    Workload::new(line(input.len(), 256), exactly(maxima)).input(&input)
}

fn byte_counts(scale: usize, random: &mut Rng) -> Workload {
    let (blocks, block) = (4 * scale, 8192);
    let text = many(blocks * block, || random.u8(..));
    let count = |bytes: &[u8]| {
        let mut counts = [0_u32; 256];
        bytes.iter().for_each(|&byte| counts[usize::from(byte)] += 1);
        counts
    };
    Workload::new(line(blocks * 256, 256), exactly(text.chunks(block).flat_map(count))).input(&text).number(block)
}

fn lower_bound(scale: usize, random: &mut Rng) -> Workload {
    let [mut sorted, wanted] = [50_000, 4000 * scale].map(|count| many(count, || random.u32(..)));
    sorted.sort_unstable();
    let places = wanted.iter().map(|wanted| sorted.partition_point(|value| value < wanted) as u32);
    Workload::new(line(wanted.len(), 100), exactly(places)).input(&sorted).input(&wanted).number(sorted.len())
}

fn moving_median(scale: usize, random: &mut Rng) -> Workload {
    let count = 4001 * scale;
    let samples = many(count + 8, || random.i16(..));
    let medians = samples.windows(9).map(|window| *window.to_vec().select_nth_unstable(4).1);
    Workload::new(Range::Line(NdRange::new([count])), exactly(medians)).input(&samples)
}

fn wide_hash(scale: usize, random: &mut Rng) -> Workload {
    let messages = many(scale << 12, || random.u32(..));
    let hash = |&message: &u32| {
        let mut state: [u32; 8] = std::array::from_fn(|n| message.wrapping_add(n as u32));
        for (round, n) in (0..32).flat_map(|round| (0..8).map(move |n| (round, n))) {
            state[n] =
                state[n].wrapping_add(state[(n + 1) % 8].rotate_left(9) ^ state[(n + 5) % 8].wrapping_add(round));
        }
        state[7]
    };
    Workload::new(line(messages.len() / 16, 64), exactly(messages.iter().map(hash))).input(&messages)
}

fn block_peak(scale: usize, random: &mut Rng) -> Workload {
    let (blocks, block) = (8, scale << 12);
    let numbers = many(blocks * block, || random.f32());
    let higher = |place: usize, at: usize| if numbers[at] > numbers[place] { at } else { place };
    let places = (0..blocks).map(|n| (n * block..(n + 1) * block).fold(n * block, higher) as u32);
    Workload::new(Range::Line(NdRange::new([blocks])), exactly(places)).input(&numbers).number(block)
}

fn pair_energy(scale: usize, random: &mut Rng) -> Workload {
    let (items, points) = (8, many(scale << 10, || [(); 4].map(|()| random.f32())));
    let energy = |own: &[f32; 4]| {
        let square = |other: &[f32; 4]| (0..3).map(|axis| (other[axis] - own[axis]).powi(2)).sum::<f32>() + 0.01;
        let near = points.iter().map(|other| (other[3], square(other))).filter(|&(_, square)| square < 0.3);
        near.map(|(weight, square)| weight * (-square).exp() / square.sqrt()).sum::<f32>() / points.len() as f32
    };
    let expected = Expected::within(1e-3, points[..items].iter().map(energy));
    Workload::new(line(items, 1), expected).input(&points).number(points.len())
}

fn shrink_pixels(scale: usize, random: &mut Rng) -> Workload {
    let (size @ [narrow, height], width) = ([1280, 16 * scale], 1920);
    let image = many(3 * width * height, || random.u8(..));
    let byte = |at: usize, y: usize| {
        let left = 3 * (y * width + at / 3 * 3 / 2) + at % 3;
        image[left].midpoint(image[left + 3])
    };
    Workload::new(Range::Plane(NdRange::new(size)), exactly(grid([3 * narrow, height], byte)))
        .input(&image)
        .number(width)
}

fn tiled_product(scale: usize, random: &mut Rng) -> Workload {
    let size = (8 * scale).next_multiple_of(32);
    let [a, b] = [(); 2].map(|()| many(size * size, || random.f32() - 0.5));
    let sum = |x, y| (0..size).map(|k| a[k * size + y] * b[k * size + x]).sum::<f32>();
    let expected = Expected::within(1e-3, grid([size; 2], sum));
    Workload::new(plane([size / 4, size / 2], [8, 16]), expected).input(&a).input(&b).number(size)
}

fn substitute(scale: usize, random: &mut Rng) -> Workload {
    let (count, table) = (scale << 12, many(256, || random.u8(..)));
    let round =
        |word: u32, _| u32::from_le_bytes(word.to_le_bytes().map(|byte| table[usize::from(byte)])).rotate_left(5);
    Workload::new(line(count, 256), exactly((0..count as u32).map(|word| (0..16).fold(word, round)))).input(&table)
}

fn half_series(scale: usize, random: &mut Rng) -> Workload {
    let input = many(scale << 14, || random.f32());
    let sums = input.iter().map(|x| (0..16).fold(1.0, |sum, _| sum * x / 2.0 + 1.0));
    Workload::new(line(input.len(), 256), Expected::within(1e-2, sums)).input(&input)
}

fn modular_power(scale: usize, random: &mut Rng) -> Workload {
    let prime = (1 << 61) - 1;
    let input = many(scale << 11, || random.u64(..prime));
    let powers = input.iter().map(|&x| (0..32).fold(u128::from(x), |x, _| x * x % u128::from(prime)) as u32);
    Workload::new(line(input.len(), 256), exactly(powers)).input(&input)
}
