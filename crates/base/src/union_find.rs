//! Disjoint sets of small numbers, with path halving.

#[derive(Clone, Debug, Default)]
pub struct UnionFind(Vec<u32>);

impl UnionFind {
    /// Puts each of `0..len` in a set of its own.
    pub fn reset(&mut self, len: usize) {
        self.0.clear();
        self.0.extend(0..len as u32);
    }

    pub fn find(&mut self, mut member: usize) -> usize {
        while self.0[member] as usize != member {
            self.0[member] = self.0[self.0[member] as usize];
            member = self.0[member] as usize;
        }
        member
    }

    /// Joins the two sets under the representative of `keep`.
    pub fn join(&mut self, keep: usize, other: usize) {
        let (keep, other) = (self.find(keep), self.find(other));
        self.0[other] = keep as u32;
    }
}
