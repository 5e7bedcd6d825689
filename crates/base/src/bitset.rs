//! A dense set of small numbers.

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BitSet(Vec<u64>);

impl BitSet {
    /// An empty set with room for `0..len`.
    pub fn new(len: usize) -> BitSet {
        BitSet(vec![0; len.div_ceil(64)])
    }

    /// Empties the set and gives it room for `0..len`, keeping its memory.
    pub fn reset(&mut self, len: usize) {
        self.0.clear();
        self.0.resize(len.div_ceil(64), 0);
    }

    /// Numbers past the set's room are not in it.
    #[inline]
    pub fn contains(&self, number: usize) -> bool {
        self.0.get(number / 64).is_some_and(|word| word >> (number % 64) & 1 != 0)
    }

    /// Returns whether the number is new.
    #[inline]
    pub fn insert(&mut self, number: usize) -> bool {
        let (word, bit) = (&mut self.0[number / 64], 1 << (number % 64));
        let new = *word & bit == 0;
        *word |= bit;
        new
    }

    /// Returns whether the number was there.
    #[inline]
    pub fn remove(&mut self, number: usize) -> bool {
        let (word, bit) = (&mut self.0[number / 64], 1 << (number % 64));
        let present = *word & bit != 0;
        *word &= !bit;
        present
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> {
        ones(&self.0)
    }

    /// The least member that is `number` or more.
    pub fn first_from(&self, number: usize) -> Option<usize> {
        let words = self.0.get(number / 64..)?;
        match words.first()? >> (number % 64) {
            0 => ones(&words[1..]).next().map(|found| number / 64 * 64 + 64 + found),
            rest => Some(number + rest.trailing_zeros() as usize),
        }
    }
}

/// The numbers of the bits that are set, in rising order.
#[inline]
pub fn ones(words: &[u64]) -> impl Iterator<Item = usize> {
    words.iter().enumerate().flat_map(|(index, &word)| {
        let nonzero = |word: u64| (word != 0).then_some(word);
        std::iter::successors(nonzero(word), move |rest| nonzero(rest & (rest - 1)))
            .map(move |rest| index * 64 + rest.trailing_zeros() as usize)
    })
}

#[cfg(test)]
mod tests {
    use super::BitSet;

    #[test]
    fn members_come_back_in_order_across_words() {
        let mut set = BitSet::new(200);
        for number in [199, 0, 64, 63] {
            assert!(set.insert(number));
        }
        assert!(!set.insert(64));
        assert!(set.remove(63));
        assert!(!set.contains(1000));
        assert_eq!(set.iter().collect::<Vec<_>>(), [0, 64, 199]);
        assert_eq!([1, 64, 65, 200].map(|from| set.first_from(from)), [Some(64), Some(64), Some(199), None]);
    }
}
