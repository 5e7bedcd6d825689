//! A table keyed by names, where small numbers index an array.

use rustc_hash::FxHashMap;

use super::cursor::Name;

pub struct Names<'a, T> {
    dense: Vec<Option<T>>,
    /// Numbers from this one up are hashed, so that a large one cannot ask for a large array.
    dense_limit: usize,
    sparse: FxHashMap<u32, Option<T>>,
    named: FxHashMap<&'a [u8], Option<T>>,
}

impl<T> Default for Names<'_, T> {
    fn default() -> Self {
        Names { dense: Vec::new(), dense_limit: 0, sparse: FxHashMap::default(), named: FxHashMap::default() }
    }
}

impl<'a, T: Copy> Names<'a, T> {
    /// Empties the table, for the names in so many bytes of text.
    pub fn reset(&mut self, text_bytes: usize) {
        const BYTES_PER_NUMBER: usize = 8;
        const BYTES_PER_NAME: usize = 48;
        self.dense.clear();
        self.dense_limit = text_bytes / BYTES_PER_NUMBER;
        self.sparse = FxHashMap::default();
        // Clearing costs as much as the capacity, which one large function must not leave to many small ones.
        let expected = if self.named.is_empty() { 0 } else { text_bytes / BYTES_PER_NAME };
        self.named = FxHashMap::with_capacity_and_hasher(expected, Default::default());
    }

    #[inline(always)]
    pub fn get(&self, name: Name<'a>) -> Option<T> {
        match name {
            Name::Number(number) if (number as usize) < self.dense_limit => *self.dense.get(number as usize)?,
            Name::Number(number) => *self.sparse.get(&number)?,
            Name::Text(text) => *self.named.get(text)?,
        }
    }

    #[inline(always)]
    pub fn slot(&mut self, name: Name<'a>) -> &mut Option<T> {
        const GROWTH: usize = 64;
        match name {
            Name::Number(number) if (number as usize) < self.dense_limit => {
                if number as usize >= self.dense.len() {
                    self.dense.resize(number as usize + GROWTH, None);
                }
                &mut self.dense[number as usize]
            }
            Name::Number(number) => self.sparse.entry(number).or_default(),
            Name::Text(text) => self.named.entry(text).or_default(),
        }
    }

    /// In no particular order.
    pub fn values(&self) -> impl Iterator<Item = T> {
        self.dense.iter().chain(self.sparse.values()).chain(self.named.values()).flatten().copied()
    }
}
