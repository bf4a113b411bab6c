//! What is needed to ask a checker whether the type that it infers from a body has changed.

use super::NameHash;

/// The inferred result of a function, or the inferred type of a module's variable or of an
/// attribute that a method assigns.
#[derive(Debug, Clone)]
pub struct Inference {
    /// Identifies it in another version of its file.
    pub key: u64,
    /// The byte offsets at which a hover prints the type.
    pub offsets: Vec<u32>,
    /// The hash of its slice: the part of the body whose values can flow into the type.
    pub slice_hash: u64,
    /// The names that the slice references.
    pub slice_names: Vec<NameHash>,
    /// The members in the slice whose receivers can have the type of an argument. Sorted.
    pub argument_members: Vec<NameHash>,
    /// The members in the slice that are called as conditions. Each may be a type guard.
    pub guard_members: Vec<NameHash>,
    pub omission: HoverOmission,
    pub kind: InferenceKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum InferenceKind {
    Result,
    /// Only plain assignments through `self` set it.
    InstanceAttribute,
    OtherAttribute,
    /// Of a module.
    Variable,
}

/// What the printed type may leave out, in ascending order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum HoverOmission {
    Nothing,
    /// Unknown parts can differ: one may be a type parameter, which the checker made from an
    /// unannotated parameter of the constructor, or the items of an empty container.
    UnknownParts,
    /// The hover prints another type, such as the one before an augmented assignment.
    Everything,
}
