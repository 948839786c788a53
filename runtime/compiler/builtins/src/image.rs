//! Image functions: queries, writes, and reads with every addressing mode and filter.

use std::mem::offset_of;

use clforge_abi::check::Axis;
use clforge_abi::image::{ImageDescriptor, sampler};
use clforge_ir::mangling::Param;
use clforge_ir::{Type, Value};

use super::call::{Argument, Call, Results};
use super::expr::Expr;
use super::pixel::{Color, Pixels, Place};

const SIZES: [usize; 3] =
    [offset_of!(ImageDescriptor, width), offset_of!(ImageDescriptor, height), offset_of!(ImageDescriptor, depth)];

pub fn emit<'e>(call: &Call<'e>) -> Results<'e> {
    let (image, rest) = call.args.split_first()?;
    let image = Image::new(image)?;
    if let Some(query) = call.name.strip_prefix("get_image_") {
        return image.query(query).filter(|_| rest.is_empty());
    }
    let (verb, suffix) = call.name.split_once("_image")?;
    let ty =
        [("f", Type::F32), ("h", Type::F16), ("i", Type::I32), ("ui", Type::I32)].iter().find(|ty| ty.0 == suffix)?.1;
    let color = match (verb, rest) {
        ("write", [coordinates, color]) => {
            let color = if image.is_depth { color.scalar(ty).map(|depth| [depth; 4]) } else { color.vector(ty) }?;
            let place = image.place(image.coordinates(coordinates).filter(|given| given[0].ty == Type::I32)?);
            let write = || image.pixels.write(place, color.map(|component| component.promoted().bits()));
            call.emitter.if_then(image.contains(place), write);
            return Some(Vec::new());
        }
        ("read", [coordinates]) => image.read(call.emitter.int(Type::I32, 0), image.coordinates(coordinates)?, ty),
        ("read", [sampler, coordinates]) if *sampler.param == Param::Named("ocl_sampler") => {
            image.read(sampler.lanes[0], image.coordinates(coordinates)?, ty)
        }
        _ => return None,
    };
    let color = color.map(|bits| if ty.is_float() { bits.reinterpret(Type::F32).to(ty) } else { bits });
    Some(color[..if image.is_depth { 1 } else { 4 }].to_vec())
}

/// A read or a write of an image, as checked mode sees it.
pub struct ImageAccess {
    pub coordinates: Vec<ImageCoordinate>,
    /// For a write, the colour's first component.
    pub stored: Option<Value>,
}

pub struct ImageCoordinate {
    pub axis: Axis,
    /// In pixels, as an `I32` like the size.
    pub index: Value,
    pub size: Value,
    /// Whether it is out of range, and no addressing mode gives that a meaning.
    pub is_outside: Value,
}

pub(super) fn access(call: &Call<'_>) -> Option<ImageAccess> {
    let (image, rest) = call.args.split_first()?;
    let (image, no_sampler) = (Image::new(image)?, call.emitter.int(Type::I32, 0));
    let (sampler, coordinates, stored) = match (call.name.split_once("_image")?.0, rest) {
        ("write", [coordinates, color]) => (no_sampler, coordinates, Some(color.lanes[0].value)),
        ("read", [coordinates]) => (no_sampler, coordinates, None),
        ("read", [sampler, coordinates]) => (sampler.lanes[0], coordinates, None),
        _ => return None,
    };
    let (sampler, coordinates) = (Sampler(sampler), image.coordinates(coordinates)?);
    let along = image.axes().zip(coordinates).map(|(axis, given)| {
        let (size, is_layer) = (image.size(axis), axis == 2 && image.is_array);
        let (index, is_inside) = if given.ty.is_float() {
            let extent = size.to(Type::F32);
            let u = given.unless(sampler.has(sampler::NORMALIZED), given * extent);
            // For the linear filter, the far edge is as much inside as the near one.
            let is_near_enough = u.lt(extent) | (u.eq(extent) & sampler.has(sampler::LINEAR));
            (u.floor().max(-2e9).at_most(2e9).to(Type::I32), u.ge(0.0) & is_near_enough)
        } else {
            (given, given.ge(0) & given.lt(size))
        };
        // A read clamps its layer.
        let is_outside = !is_inside & sampler.addresses(0) & i64::from(!is_layer || stored.is_some());
        let axis = if is_layer { Axis::Layer } else { [Axis::X, Axis::Y, Axis::Z][axis] };
        ImageCoordinate { axis, index: index.value, size: size.value, is_outside: is_outside.value }
    });
    Some(ImageAccess { coordinates: along.collect(), stored })
}

struct Image<'e> {
    pixels: Pixels<'e>,
    dimensions: usize,
    is_array: bool,
    is_depth: bool,
}

impl<'e> Image<'e> {
    fn new(arg: &Argument<'e>) -> Option<Self> {
        let Param::Named(name) = arg.param else { return None };
        let name = name.strip_prefix("ocl_image")?;
        let name = ["_ro", "_wo", "_rw"].iter().find_map(|access| name.strip_suffix(access)).unwrap_or(name);
        let dimensions = match name {
            "1d" | "1d_buffer" | "1d_array" => 1,
            "2d" | "2d_array" | "2d_depth" | "2d_array_depth" => 2,
            "3d" => 3,
            _ => return None,
        };
        let (is_array, is_depth) = (name.contains("array"), name.contains("depth"));
        Some(Self { pixels: Pixels::new(arg.lanes[0]), dimensions, is_array, is_depth })
    }

    fn field(&self, offset: usize) -> Expr<'e> {
        self.pixels.field(offset, Type::I32)
    }

    /// The size along an axis of a [`Place`].
    fn size(&self, axis: usize) -> Expr<'e> {
        self.field(if axis == 2 && self.is_array { offset_of!(ImageDescriptor, array_size) } else { SIZES[axis] })
    }

    /// The axes of a [`Place`] that this type of image has.
    fn axes(&self) -> impl Iterator<Item = usize> + use<> {
        (0..self.dimensions).chain(self.is_array.then_some(2))
    }

    fn query(&self, name: &str) -> Results<'e> {
        Some(match (name, self.dimensions) {
            ("width", _) => vec![self.size(0)],
            ("height", 2..) => vec![self.size(1)],
            ("depth", 3) => vec![self.size(2)],
            ("dim", 2) => vec![self.size(0), self.size(1)],
            ("dim", 3) => vec![self.size(0), self.size(1), self.size(2), self.size(0).same(0)],
            ("array_size", _) if self.is_array => vec![self.size(2).to(Type::I64)],
            ("channel_order", _) => vec![self.field(offset_of!(ImageDescriptor, channel_order))],
            ("channel_data_type", _) => vec![self.field(offset_of!(ImageDescriptor, channel_type))],
            _ => return None,
        })
    }

    /// A coordinate for each axis.
    fn coordinates(&self, arg: &Argument<'e>) -> Option<Vec<Expr<'e>>> {
        let count = self.axes().count();
        matches!(arg.number()?.ty, Type::I32 | Type::F32).then_some(())?;
        Some(arg.lanes.get(..count)?.iter().map(|coordinate| coordinate.with_sign(true)).collect())
    }

    fn place(&self, coordinates: Vec<Expr<'e>>) -> Place<'e> {
        let mut place = [coordinates[0].same(0); 3];
        self.axes().zip(coordinates).for_each(|(axis, coordinate)| place[axis] = coordinate);
        if self.is_array {
            place[2] = place[2].clamp(0, self.size(2) - 1);
        }
        place
    }

    fn contains(&self, place: Place<'e>) -> Expr<'e> {
        let within = |axis: usize| place[axis].ge(0) & place[axis].lt(self.size(axis));
        (1..self.dimensions).fold(within(0), |inside, axis| inside & within(axis))
    }

    /// No coordinate reaches outside the image: where the result is undefined, it is the border's or the edge's.
    fn read(&self, sampler: Expr<'e>, coordinates: Vec<Expr<'e>>, ty: Type) -> Color<'e> {
        let sampler = Sampler(sampler);
        if coordinates[0].ty == Type::I32 {
            let place = self.place(coordinates);
            let mut nearest = place;
            (0..self.dimensions).for_each(|axis| nearest[axis] = place[axis].clamp(0, self.size(axis) - 1));
            let border = !sampler.addresses(sampler::CLAMP_TO_EDGE);
            return self.pixels.read_mostly_inside(place, self.contains(place), nearest, border);
        }
        let linear = sampler.has(sampler::LINEAR) & i64::from(ty.is_float());
        let sample = |linear: bool| self.sample(sampler, &coordinates, linear);
        linear.emitter.if_else(linear, || sample(true), || sample(false))
    }

    fn sample(&self, sampler: Sampler<'e>, coordinates: &[Expr<'e>], linear: bool) -> Color<'e> {
        let e = sampler.0.emitter;
        let mut origin = [e.int(Type::I32, 0); 3];
        if let Some(layer) = coordinates.get(self.dimensions) {
            origin[2] = layer.rint().max(0.0).at_most((self.size(2) - 1).to(Type::F32)).to(Type::I32);
        }
        let taps: Vec<_> =
            (0..self.dimensions).map(|axis| sampler.taps(coordinates[axis], self.size(axis), linear)).collect();
        self.blend(&taps, origin, e.int(Type::BOOL, 0))
    }

    /// Blends along the last of the axes that `taps` covers, and so along all of them.
    fn blend(&self, taps: &[Taps<'e>], place: Place<'e>, border: Expr<'e>) -> Color<'e> {
        let Some((along, inner)) = taps.split_last() else { return self.pixels.read(place, border) };
        let at = |tap: Tap<'e>| {
            let mut place = place;
            place[inner.len()] = tap.index;
            (place, border | tap.border)
        };
        let color = |(place, border)| self.blend(inner, place, border);
        let Some((tap, weight)) = along.second else { return color(at(along.first)) };
        let [first, second] = match [along.first, tap].map(at) {
            both if inner.is_empty() && along.are_neighbours => self.pixels.read_pair(both, self.size(0)),
            both => both.map(color),
        };
        std::array::from_fn(|n| match [first[n], second[n]].map(|bits| bits.reinterpret(Type::F32)) {
            [a, b] if a.value == b.value => first[n],
            [a, b] => b.mul_add(weight, a * (1.0 - weight)).canonical().bits(),
        })
    }
}

/// An index within the image along one axis, and whether the border stands in for it.
#[derive(Clone, Copy)]
struct Tap<'e> {
    index: Expr<'e>,
    border: Expr<'e>,
}

struct Taps<'e> {
    first: Tap<'e>,
    /// For the linear filter, with its weight.
    second: Option<(Tap<'e>, Expr<'e>)>,
    /// Whether the second is sure to be the first or the one after it. A repeating image has them at its two ends.
    are_neighbours: bool,
}

#[derive(Clone, Copy)]
struct Sampler<'e>(Expr<'e>);

impl<'e> Sampler<'e> {
    fn has(self, flag: u32) -> Expr<'e> {
        (self.0 & i64::from(flag)).ne(0)
    }

    fn addresses(self, mode: u32) -> Expr<'e> {
        (self.0 & i64::from(sampler::ADDRESSING)).eq(i64::from(mode))
    }

    fn taps(self, s: Expr<'e>, size: Expr<'e>, linear: bool) -> Taps<'e> {
        let (extent, repeats) = (size.to(Type::F32), self.addresses(sampler::REPEAT));
        let mirrored = (s - (s * 0.5).rint() * 2.0).abs();
        let folded = s.unless(repeats, s - s.floor()).unless(self.addresses(sampler::MIRRORED_REPEAT), mirrored);
        let u = folded.unless(self.has(sampler::NORMALIZED), folded * extent);
        let u = if linear { u - 0.5 } else { u };
        let tap = |index: Expr<'e>| {
            let wrapped = index.unless(index.lt(0), index + size).unless(index.ge(size), index - size);
            let clamped = index.unless(repeats, wrapped).clamp(0, size - 1);
            Tap { index: clamped, border: self.addresses(sampler::CLAMP) & index.ne(clamped) }
        };
        let index = u.floor().max(-2.0).at_most(extent).to(Type::I32);
        let (first, second) = (tap(index), linear.then(|| (tap(index + 1), u - u.floor())));
        Taps { first, second, are_neighbours: repeats.constant() == Some(0) }
    }
}
