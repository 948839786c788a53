//! Reads and writes one pixel of an image. A colour is the bits of four `float`s, `int`s or `uint`s.

use std::mem::offset_of;

use clforge_abi::image::{Channel, Encoding, Format, ImageDescriptor};
use clforge_abi::support;
use clforge_ir::{Op, Space, Type};

use super::expr::Expr;

/// A column, a row, and a slice or an array's layer.
pub type Place<'e> = [Expr<'e>; 3];
pub type Color<'e> = [Expr<'e>; 4];

#[derive(Clone, Copy)]
pub struct Pixels<'e> {
    descriptor: Expr<'e>,
    /// Unless it is known as we compile, each access is a call.
    format: Option<Format>,
}

impl<'e> Pixels<'e> {
    pub fn new(descriptor: Expr<'e>) -> Self {
        let unknown = Self { descriptor, format: None };
        let known = |offset| unknown.field(offset, Type::I32).constant().map(|bits| bits as u32);
        let format =
            known(offset_of!(ImageDescriptor, channel_order)).zip(known(offset_of!(ImageDescriptor, channel_type)));
        Self { descriptor, format: format.and_then(|(order, channel_type)| Format::new(order, channel_type)) }
    }

    pub fn field(self, offset: usize, ty: Type) -> Expr<'e> {
        self.descriptor.emitter.push(Op::Field(offset as u32), ty, &[self.descriptor])
    }

    /// The colour at a place within the image, or the border's where `border` holds.
    pub fn read(self, place: Place<'e>, border: Expr<'e>) -> Color<'e> {
        match self.format {
            Some(format) => decode(format, self.load(format, place).map(|word| word.unless(border, 0))),
            None => self.read_by_call(place, border),
        }
    }

    /// The colours at two places of a row that are neighbours or the same. `width` is the row's.
    ///
    /// Small pixels are fetched as a pair, which takes half as many gathers.
    pub fn read_pair(self, [left, right]: [(Place<'e>, Expr<'e>); 2], width: Expr<'e>) -> [Color<'e>; 2] {
        let Some(format) = self.format.filter(|format| format.element_size() == format.word_size()) else {
            return [left, right].map(|(place, border)| self.read(place, border));
        };
        let [x, y, slice] = left.0;
        let start = x.min(width - 2);
        let word = |x: Expr<'e>| self.load(format, [x, y, slice])[0];
        let pair = x.emitter.if_else(width.gt(1), || [word(start), word(start + 1)], || [word(x.same(0)); 2]);
        [left, right].map(|([x, ..], border)| {
            let own = pair[0].unless(x.ne(start), pair[1]).unless(border, 0);
            decode(format, [own, x.same(0), x.same(0), x.same(0)])
        })
    }

    /// As [`read`](Self::read), for a place that is mostly `inside`, and is `nearest` otherwise. Work-items that
    /// read neighbours then need no gather.
    pub fn read_mostly_inside(
        self,
        place: Place<'e>,
        inside: Expr<'e>,
        nearest: Place<'e>,
        border: Expr<'e>,
    ) -> Color<'e> {
        let Some(format) = self.format else { return self.read_by_call(nearest, border & !inside) };
        let e = inside.emitter;
        let beyond = || e.if_else(border, || [place[0].same(0); 4], || self.load(format, nearest));
        decode(format, e.if_else(inside, || self.load(format, place), beyond))
    }

    fn read_by_call(self, [x, y, slice]: Place<'e>, border: Expr<'e>) -> Color<'e> {
        let color = x.emitter.alloca(Space::Private, 16);
        x.emitter.support(
            support::READ_PIXEL,
            false,
            Type::VOID,
            &[self.descriptor, x.unless(border, -1), y, slice, color],
        );
        [0, 4, 8, 12].map(|offset| color.offset(offset).load(Space::Private, Type::I32))
    }

    /// Writes at a place within the image.
    pub fn write(self, place @ [x, y, slice]: Place<'e>, color: Color<'e>) {
        let Some(format) = self.format.filter(|format| format.is_writable()) else {
            let stored = x.emitter.alloca(Space::Private, 16);
            color.iter().zip(0..).for_each(|(&bits, number)| stored.offset(4 * number).store(Space::Private, bits));
            x.emitter.support(support::WRITE_PIXEL, false, Type::VOID, &[self.descriptor, x, y, slice, stored]);
            return;
        };
        let mut words = [x.same(0); 4];
        for channel in format.channels() {
            let word = &mut words[channel.first_bit as usize / 32];
            *word = *word | encode(channel, color[channel.component]) << i64::from(channel.first_bit % 32);
        }
        for ((address, ty), word) in self.words(format, place).zip(words) {
            address.store(Space::Global, word.to(ty));
        }
    }

    /// The address and the type of each word of a pixel.
    fn words(self, format: Format, [x, y, slice]: Place<'e>) -> impl Iterator<Item = (Expr<'e>, Type)> {
        let (size, count) = (format.word_size() as u64, (format.element_size() / format.word_size()) as u64);
        let row =
            (self.field(offset_of!(ImageDescriptor, row_pitch), Type::I64).unsigned() / size as i64).to(Type::I32);
        let before = slice.to(Type::I64) * self.field(offset_of!(ImageDescriptor, slice_pitch), Type::I64);
        let data = self.field(offset_of!(ImageDescriptor, data), Type::PTR);
        let first = data.index(before, 1).index(y * row + x * count as i64, size);
        let ty = Type::integer(8 * size as u32).unwrap_or(Type::I32);
        (0..count).map(move |number| (first.offset(number * size), ty))
    }

    fn load(self, format: Format, place: Place<'e>) -> [Expr<'e>; 4] {
        let mut words = [place[0].same(0); 4];
        for (word, (address, ty)) in words.iter_mut().zip(self.words(format, place)) {
            *word = address.load(Space::Global, ty).unsigned().to(Type::I32);
        }
        words
    }
}

fn decode(format: Format, words: [Expr; 4]) -> Color {
    format.color(words[0].same(0), words[0].same(i64::from(format.one())), |channel| {
        let (word, first, bits) =
            (words[channel.first_bit as usize / 32], i64::from(channel.first_bit % 32), i64::from(channel.bits));
        let unsigned = || (word.unsigned() >> first) & i64::from(channel.mask());
        let signed = || (word.with_sign(true) << (32 - first - bits)) >> (32 - bits);
        let step = 1.0 / f64::from(channel.greatest());
        match channel.encoding {
            Encoding::Unorm => (unsigned().to(Type::F32) * step).bits(),
            Encoding::Snorm => (signed().to(Type::F32) * step).at_least(-1.0).bits(),
            Encoding::Srgb => {
                let table = (0..=channel.mask()).flat_map(|stored| channel.decode(stored).to_le_bytes()).collect();
                word.emitter.push(Op::Data(table), Type::PTR, &[]).index(unsigned(), 4).load(Space::Constant, Type::I32)
            }
            Encoding::Signed => signed(),
            Encoding::Float if bits == 16 => unsigned().to(Type::I16).reinterpret(Type::F16).to(Type::F32).bits(),
            Encoding::Unsigned | Encoding::Float => unsigned(),
        }
    })
}

/// A channel's bits, with zeros above them.
fn encode(channel: Channel, bits: Expr) -> Expr {
    let (value, greatest, mask) =
        (bits.reinterpret(Type::F32), i64::from(channel.greatest()), i64::from(channel.mask()));
    // A sum with this constant has the nearest integer in its lowest bits.
    let nearest = |scaled| (Expr::at_most(scaled, greatest) + 12_582_912.0).bits() & mask;
    match channel.encoding {
        Encoding::Unorm | Encoding::Srgb => nearest((value * greatest).max(0.0)),
        Encoding::Snorm => nearest((value * greatest).max(!greatest).unless(value.is_nan(), 0.0)),
        Encoding::Signed => bits.with_sign(true).clamp(!greatest, greatest) & mask,
        Encoding::Unsigned => bits.unsigned().min(greatest),
        Encoding::Float if channel.bits == 16 => value.to(Type::F16).bits().unsigned().to(Type::I32),
        Encoding::Float => bits,
    }
}
