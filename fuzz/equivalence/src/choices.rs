//! Reads an input as a series of choices, and holds what both generators choose from.

pub struct Choices<'a>(std::slice::Iter<'a, u8>);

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

impl<'a> Choices<'a> {
    pub fn new(input: &'a [u8]) -> Self {
        Self(input.iter())
    }

    /// Past the end of the input every choice is 0, so the first alternative must be one that ends.
    pub fn below(&mut self, count: usize) -> usize {
        self.0.next().map_or(0, |&byte| usize::from(byte) % count)
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == count - 1
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }

    pub fn pick_any<T: Clone>(&mut self, items: impl IntoIterator<Item = T>) -> Option<T> {
        let items: Vec<_> = items.into_iter().collect();
        (!items.is_empty()).then(|| self.pick(&items))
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
