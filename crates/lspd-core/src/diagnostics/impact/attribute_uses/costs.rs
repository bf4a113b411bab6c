//! Chooses between two sound ways to follow a changed member: by its name, or as a change to its
//! whole class. The estimates use only syntax, so every round of queries makes the same choice.

use super::AttributeUses;
use foldhash::HashSet;
use lspd_syntax::module_summary::{ALL, NameHash, Statement};

/// Each file that names a changed class is checked.
const MAX_CLASS_MENTIONS: usize = 12;
/// An estimate ends at this size.
const MAX_CLOSURE_SIZE: usize = 64;
/// A class must be this many times cheaper, because its users are checked and not just queried.
const CLASS_COST_FACTOR: usize = 2;

impl AttributeUses<'_> {
    /// Whether the class of `member` leads to far fewer statements than its name does.
    pub fn is_class_cheaper(&mut self, member: &Statement) -> bool {
        let (&[class], &[name]) = (&member.defined_names[..], &member.member_names[..]) else {
            return false;
        };
        self.graph.list_mentions(class).len() <= MAX_CLASS_MENTIONS
            && CLASS_COST_FACTOR * self.estimate_closure_size(class)
                < self.estimate_closure_size(name)
    }

    /// The number of statements whose types may depend on `name`. It does not go on from a member,
    /// because equal hovers stop most changes there.
    fn estimate_closure_size(&mut self, name: NameHash) -> usize {
        if let Some(size) = self.closure_sizes.get(&name) {
            return *size;
        }
        let (mut pending, mut visited, mut size) = (vec![name], HashSet::from_iter([name, ALL]), 0);
        while let Some(next) = pending.pop().filter(|_| size < MAX_CLOSURE_SIZE) {
            for (_, Statement { defined_names, member_names, .. }) in self.list_referrers(next) {
                size += usize::from(defined_names.iter().any(|it| !visited.contains(it)));
                let names = defined_names.iter().filter(|_| member_names.is_empty());
                pending.extend(names.filter(|it| visited.insert(**it)));
            }
        }
        *self.closure_sizes.entry(name).or_insert(size.min(MAX_CLOSURE_SIZE))
    }
}
