//! Reads an input as a series of choices, and holds what both generators choose from.

use std::collections::HashMap;
use std::panic::Location;

/// A fault needs several features to meet, which even odds make rare. So each program has habits: a place in a
/// generator tends to choose as it did the first time.
pub struct Choices<'a> {
    input: std::slice::Iter<'a, u8>,
    habits: HashMap<&'static Location<'static>, u8>,
    /// How many of 256 choices follow the habit.
    stubbornness: u8,
}

/// What a place is meant to hold. Surprises put other things there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    Int,
    Float,
    String,
    /// Of four or more ints.
    Array,
    /// To ints.
    Mapping,
    /// An int, a float and a string.
    Class,
    Buffer,
    /// From ints to an int.
    Closure,
    Object,
    /// An array of two or more `Array`s.
    Table,
}

impl Sort {
    pub const ALL: [Self; 10] = {
        use Sort::*;
        [Int, Float, String, Array, Mapping, Class, Buffer, Closure, Object, Table]
    };
    /// The members of a `Class`.
    pub const MEMBERS: [Self; 3] = [Self::Int, Self::Float, Self::String];
}

/// The limits of the immediate form, of machine words, of exact floats and of bytes.
const EDGES: [i64; 10] = [1 << 28, -(1 << 28), 1 << 31, -(1 << 31), i64::MIN, 1 << 32, 1 << 62, 1 << 53, 1 << 27, 256];

/// Ints to try one expression on, from the plain to the extreme, so that the later ones can come as a surprise.
pub fn probes() -> impl Iterator<Item = i64> + Clone {
    let edges = EDGES.into_iter().rev().flat_map(|edge| [edge.wrapping_sub(1), edge, edge.wrapping_add(1)]);
    [1, 2, 7, 0, -1, -5, 63, 64].into_iter().chain(edges)
}

impl<'a> Choices<'a> {
    pub fn new(input: &'a [u8]) -> Self {
        let mut input = input.iter();
        let stubbornness = input.next().map_or(0, |&byte| [0, 70, 120, 170][usize::from(byte % 4)]);
        Self { input, habits: HashMap::new(), stubbornness }
    }

    /// Past the end of the input every choice is 0, so the first alternative must be one that ends.
    #[track_caller]
    pub fn below(&mut self, count: usize) -> usize {
        let Some(&byte) = self.input.next() else { return 0 };
        let habit = *self.habits.entry(Location::caller()).or_insert(byte);
        // Scrambled, so that what is left of the bytes still reaches every alternative.
        usize::from(if byte.wrapping_mul(167) < self.stubbornness { habit } else { byte }) % count
    }

    #[track_caller]
    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == count - 1
    }

    #[track_caller]
    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }

    #[track_caller]
    pub fn pick_any<T: Clone>(&mut self, items: impl IntoIterator<Item = T>) -> Option<T> {
        let items: Vec<_> = items.into_iter().collect();
        if items.is_empty() { None } else { Some(self.pick(&items)) }
    }

    pub fn sort(&mut self) -> Sort {
        use Sort::*;
        let common = [Int, Int, Int, Int, Float, String, Array, Array];
        if self.one_in(2) { self.pick(&Sort::ALL) } else { self.pick(&common) }
    }

    pub fn int(&mut self) -> i64 {
        match self.below(8) {
            0..=3 => self.below(8) as i64,
            4 => self.pick(&[-1, -2, 15, 28, 31, 32, 63, 64, 100, 255, 1000, 16_384, 65_535, -7]),
            _ => self.pick(&EDGES).wrapping_add(self.pick(&[0, -1, 1, -2, -3])),
        }
    }

    pub fn float(&mut self) -> f64 {
        self.pick(&[0.5, 1.0, 0.0, -0.0, -1.5, 2.0, 3.25, 0.1, 268_435_456.0, 9.3e18, -9.3e18, 1e308, 1e-300])
    }

    /// Of four or more characters.
    pub fn text(&mut self) -> &'static str {
        self.pick(&["north", "south", "abcd", "12 34", "north", "a longer piece of text", "añ猫e\u{301}x", "ab\r\ncd"])
    }

    /// The cases of a switch: ascending ranges, dense or sparse.
    pub fn ranges(&mut self) -> Vec<(i64, i64)> {
        let mut low = self.pick(&[0, 0, 1, -2, (1 << 28) - 2, -(1 << 40)]);
        let mut next = |choices: &mut Self| {
            let range = (low, low + choices.pick(&[0, 0, 0, 2]));
            low = range.1 + choices.pick(&[1, 1, 1, 1, 2, 1000, 1 << 33]);
            range
        };
        (0..=self.below(6)).map(|_| next(self)).collect()
    }
}
