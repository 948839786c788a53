//! Random rounds of a hash, whose sums the compiler puts in another order.

use fastrand::Rng;

use crate::{check, noise, range};

const ITEMS: usize = 70;
const WORDS: usize = 4;

/// Adds a constant and some mixed words to one word, in any order. Each term is a word, its rotation, and another word.
struct Round {
    target: usize,
    constant: u64,
    place: usize,
    terms: Vec<(usize, u32, usize)>,
}

impl Round {
    fn new(random: &mut Rng, bits: u32) -> Self {
        let count = random.usize(1..=8);
        Self {
            target: random.usize(..WORDS),
            constant: random.u64(..) >> (64 - bits + if random.u8(..5) == 0 { bits - 10 } else { 0 }),
            place: random.usize(..=count),
            terms: (0..count).map(|_| (random.usize(..WORDS), random.u32(1..bits), random.usize(..WORDS))).collect(),
        }
    }

    fn source(&self) -> String {
        let term = |(x, turn, y): &(usize, u32, usize)| format!("(rotate(w[{x}], (T){turn}) ^ w[{y}])");
        let mut terms: Vec<String> = self.terms.iter().map(term).collect();
        terms.insert(self.place, format!("(T){}ul", self.constant));
        format!("w[{}] += {};\n", self.target, terms.join(" + "))
    }

    fn apply(&self, words: &mut [u64; WORDS], bits: u32) {
        let terms = self.terms.iter().map(|&(x, turn, y)| (words[x] << turn | words[x] >> (bits - turn)) ^ words[y]);
        let sum = terms.chain([self.constant]).fold(words[self.target], u64::wrapping_add);
        words[self.target] = sum & u64::MAX >> (64 - bits);
    }
}

#[test]
fn sums_with_large_constants_keep_their_bits() {
    let input = noise(ITEMS * WORDS);
    for (seed, (ty, bits)) in (0..).zip([("uint", 32), ("ulong", 64), ("uint", 32)]) {
        let mut random = Rng::with_seed(seed);
        let rounds: Vec<Round> = (0..16).map(|_| Round::new(&mut random, bits)).collect();
        let hash = |start: &[u32]| {
            let mut words = std::array::from_fn(|n| u64::from(start[n]));
            rounds.iter().cycle().take(3 * rounds.len()).for_each(|round| round.apply(&mut words, bits));
            words.map(|word| (word ^ word >> (bits / 2)) as u32)
        };
        let source = format!(
            "#define T {ty}
            KERNEL {{
                size_t at = 4 * get_global_id(0);
                T w[4] = {{in[at], in[at + 1], in[at + 2], in[at + 3]}};
                for (int i = 0; i < n; i++) {{ {} }}
                for (int i = 0; i < 4; i++) out[at + i] = w[i] ^ w[i] >> {};
            }}",
            rounds.iter().map(Round::source).collect::<String>(),
            bits / 2
        );
        let expected: Vec<u32> = input.chunks(WORDS).flat_map(hash).collect();
        check(&source, range([ITEMS as u64, 1], [35, 1]), &input, 3, &expected);
    }
}
