//! Slices a Python function: finds the statements whose values can flow into its result, or into an
//! attribute that it assigns.
//!
//! A slice has whole statements of the body's top level. It may ignore whether the body as a whole
//! is reachable, because a hover shows that.

use super::{
    Summarizer,
    references::{find_call, is_member_reference},
};
use crate::module_summary::{
    NameHash, add_member_references, hash_name, is_token, sort_names, to_discarded_reference,
    walk_tree,
};
use lspd_base::text::split_words;
use std::{
    collections::HashSet,
    hash::{DefaultHasher, Hash, Hasher},
    ops::Range,
};
use tree_sitter::Node;

/// Bounds the slicing of a method, which takes one pass over its statements for each attribute.
const MAX_SLICED_PARTS: usize = 512;

/// A part of a function's tokens.
#[derive(Default, Clone)]
pub struct Slice {
    hasher: DefaultHasher,
    /// The names that are not after a dot.
    variables: Vec<NameHash>,
    /// The names after a dot.
    attributes: Vec<(NameHash, Option<Receiver>)>,
    /// The variables and the attributes of calls whose results are discarded, or only tested.
    discarded: [Vec<NameHash>; 2],
    /// The attributes whose results it tests.
    pub guards: Vec<NameHash>,
    /// The names that it uses other than to call them.
    pub values: Vec<NameHash>,
    /// Those of `values` that it also uses other than to get an attribute.
    operands: Vec<NameHash>,
    /// The number of its statements, and of those that have the form `a.b = c`.
    statement_counts: [usize; 2],
    /// It uses the first parameter other than to get an attribute.
    pub has_receiver: bool,
    /// It does so where an argument's type can narrow that parameter.
    may_narrow_receiver: bool,
    pub has_closure: bool,
}

/// A name or `super()`, and the attribute of it that is the receiver, if any.
type Receiver = (NameHash, Option<NameHash>);

/// A parameter, or a statement at the top level of the body.
struct Part {
    range: Range<usize>,
    /// Without the arguments of `raise` and of call statements.
    values: Slice,
    /// If it is a parameter, a plain assignment or a call, which narrow no type: the names that it binds.
    targets: Option<Vec<NameHash>>,
    /// The names that it defines or assigns at any depth, which are not references.
    bound_names: Vec<NameHash>,
    has_result: bool,
}

pub struct SlicedFunction {
    /// All of the parameters and the body.
    pub whole: Slice,
    parts: Vec<Part>,
    parameters: HashSet<NameHash>,
    /// The assigned variables that are not parameters.
    locals: HashSet<NameHash>,
    receiver: Option<NameHash>,
    /// The receivers that also occur other than before a dot. The function binds or narrows no other.
    bare_receivers: HashSet<Receiver>,
    /// An import or a declaration can bind a local name to something outside the function.
    has_outer_bindings: bool,
    /// An annotation declares a variable's type for the whole function, and so does a type comment.
    has_annotated_local: bool,
    pub has_type_comment: bool,
}

impl Slice {
    pub fn get_hash(&self) -> u64 {
        self.hasher.finish()
    }

    pub fn add_to_hash(&mut self, value: &impl Hash) {
        value.hash(&mut self.hasher);
    }

    pub fn has_operand(&self, name: NameHash) -> bool {
        self.operands.contains(&name)
    }

    /// Whether it only copies a parameter to an attribute.
    pub fn is_plain_copy(&self) -> bool {
        self.statement_counts == [1, 1]
    }

    pub fn iter_attributes(&self) -> impl Iterator<Item = &NameHash> {
        self.attributes.iter().map(|(name, _)| name)
    }

    fn extend(&mut self, other: &Self) {
        other.get_hash().hash(&mut self.hasher);
        self.variables.extend(&other.variables);
        self.attributes.extend(&other.attributes);
        self.values.extend(&other.values);
        self.operands.extend(&other.operands);
        self.guards.extend(&other.guards);
        self.statement_counts
            .iter_mut()
            .zip(other.statement_counts)
            .for_each(|(own, it)| *own += it);
        self.discarded.iter_mut().zip(&other.discarded).for_each(|(own, other)| own.extend(other));
        self.has_receiver |= other.has_receiver;
        self.may_narrow_receiver |= other.may_narrow_receiver;
        self.has_closure |= other.has_closure;
    }

    fn iter_names(&self) -> impl Iterator<Item = &NameHash> {
        self.variables.iter().chain(self.iter_attributes()).chain(self.discarded.iter().flatten())
    }
}

impl SlicedFunction {
    pub fn has_result(&self) -> bool {
        self.parts.iter().any(|part| part.has_result)
    }

    /// The names in `slice` that are defined outside the function, sorted.
    pub fn list_references(&self, slice: &Slice) -> Vec<NameHash> {
        let is_outer = |name: &&NameHash| {
            self.has_outer_bindings
                || !self.parameters.contains(name) && !self.locals.contains(name)
        };
        let list = |variables: &[NameHash], attributes: &[NameHash]| {
            let outer = variables.iter().filter(is_outer).copied();
            Vec::from_iter(outer.chain(add_member_references(attributes)))
        };
        let discarded = list(&slice.discarded[0], &slice.discarded[1]).into_iter();
        let used = list(&slice.variables, &Vec::from_iter(slice.iter_attributes().copied()));
        sort_names(discarded.map(to_discarded_reference).chain(used).collect())
    }

    /// See [`Inference::argument_members`](crate::module_summary::Inference).
    pub fn list_argument_members(&self, slice: &Slice) -> Vec<NameHash> {
        let is_fixed = |(name, attribute): Receiver| {
            let is_receiver = Some(name) == self.receiver && !slice.may_narrow_receiver;
            !slice.has_closure
                && (is_receiver || !self.bare_receivers.contains(&(name, None)))
                && (attribute.is_none() || !self.bare_receivers.contains(&(name, attribute)))
        };
        let members =
            slice.attributes.iter().filter(|(_, receiver)| !receiver.is_some_and(is_fixed));
        sort_names(members.map(|(member, _)| *member).collect())
    }

    /// Any statement after the first `return` can decide whether a later one is reached.
    pub fn slice_result(&self) -> Slice {
        let first = self.parts.iter().find(|part| part.has_result);
        self.slice(|part| first.is_some_and(|first| part.range.start >= first.range.start))
    }

    /// The slice of the assignments whose targets are at `offsets`.
    pub fn slice_assignments(&self, offsets: &[u32]) -> Slice {
        let slice =
            self.slice(|part| offsets.iter().any(|it| part.range.contains(&(*it as usize))));
        // A closure sees later assignments too.
        if slice.has_closure || self.has_annotated_local { self.whole.clone() } else { slice }
    }

    fn slice(&self, is_root: impl Fn(&Part) -> bool) -> Slice {
        if self.parts.len() > MAX_SLICED_PARTS || self.has_type_comment {
            return self.whole.clone();
        }
        let (mut slice, mut needed) = (Slice::default(), HashSet::<NameHash>::new());
        for part in self.parts.iter().rev().skip_while(|part| !is_root(part)) {
            // A local variable can hold a condition that narrows another.
            let is_relevant = is_root(part)
                || match &part.targets {
                    Some(targets) => targets.iter().any(|name| needed.contains(name)),
                    None => {
                        part.values
                            .iter_names()
                            .chain(&part.bound_names)
                            .any(|name| needed.contains(name))
                            || part.values.variables.iter().any(|it| self.locals.contains(it))
                            || part.values.has_receiver
                    }
                };
            if is_relevant {
                slice.extend(&part.values);
                needed.extend(part.values.iter_names().filter(|it| Some(**it) != self.receiver));
            }
        }
        slice
    }
}

impl Summarizer<'_> {
    pub(super) fn slice_function(&self, function: Node, class: Option<Node>) -> SlicedFunction {
        let [parameters, body] = ["parameters", "body"].map(|it| function.child_by_field_name(it));
        let receiver = class.and(self.get_first_parameter(function));
        let mut sliced = SlicedFunction {
            whole: Slice::default(),
            parts: Vec::new(),
            parameters: HashSet::new(),
            locals: HashSet::new(),
            receiver: receiver.map(hash_name),
            bare_receivers: HashSet::new(),
            has_outer_bindings: false,
            has_annotated_local: false,
            has_type_comment: false,
        };
        // The ends of the last subtree that no value leaves, and of the last nested scope.
        let (mut discarded_end, mut scope_end) = (0, 0);
        walk_tree(function, |node, ancestors| {
            let Some(&parent) = ancestors.last() else { return true };
            if ancestors.len() == 1 {
                return [parameters, body].contains(&Some(node));
            }
            if self.is_hidden(node, ancestors) {
                return false;
            }
            if ancestors.len() == 2 {
                let is_parameter = Some(parent) == parameters;
                let targets = match is_parameter {
                    true => Some(Vec::from_iter(self.get_parameter_name(node).map(hash_name))),
                    false => self.list_plain_targets(node),
                };
                sliced.parameters.extend(targets.iter().flatten().filter(|_| is_parameter));
                let statement_counts = [!is_parameter, is_attribute_copy(node)].map(usize::from);
                let (range, values) =
                    (node.byte_range(), Slice { statement_counts, ..Slice::default() });
                sliced.parts.push(Part {
                    range,
                    values,
                    targets,
                    bound_names: Vec::new(),
                    has_result: false,
                });
            }
            let Some(part) = sliced.parts.last_mut() else { return true };
            let (kind, start) = (node.kind(), node.start_byte());
            let is_closure = matches!(kind, "lambda" | "function_definition" | "class_definition");
            match kind {
                _ if is_closure => scope_end = scope_end.max(node.end_byte()),
                "argument_list" if self.is_discarded(node, ancestors) => {
                    discarded_end = discarded_end.max(node.end_byte())
                }
                "return_statement" | "yield" => part.has_result |= start >= scope_end,
                "assignment" | "for_statement" if start >= scope_end => {
                    let targets = node
                        .child_by_field_name("left")
                        .filter(|target| !self.get_text(*target).contains(['.', '[']));
                    sliced.has_annotated_local |=
                        targets.and(node.child_by_field_name("type")).is_some();
                    let names = targets.into_iter().flat_map(|it| split_words(self.get_text(it)));
                    sliced.locals.extend(names.map(hash_name));
                }
                "comment" => sliced.has_type_comment |= !self.get_text(node).contains("ignore"),
                "import" | "global" | "nonlocal" => sliced.has_outer_bindings = true,
                _ => {}
            }
            let text = if is_token(node) { self.get_text(node) } else { "" };
            let is_reference =
                !text.is_empty() && node.is_named() && self.is_reference(node, ancestors);
            if kind == "identifier" && !is_reference && parent.kind() != "keyword_argument" {
                part.bound_names.push(hash_name(text));
            }
            let is_member = is_reference && parent.kind() == "attribute";
            let is_attribute = is_reference && is_member_reference(node, parent);
            let object = is_member.then(|| parent.child_by_field_name("object")).flatten();
            if kind == "identifier" && object.is_none()
                || kind == "attribute" && parent.kind() != kind
            {
                sliced.bare_receivers.extend(self.read_receiver(node));
            }
            let object = object.and_then(|it| self.read_receiver(it));
            let call = is_reference.then(|| find_call(node, ancestors)).flatten();
            let is_condition = call.is_some_and(ends_in_condition);
            let is_discarded =
                start < discarded_end || is_condition || call.is_some_and(ends_in_discarded_call);
            let is_receiver = is_reference && !is_member && Some(text) == receiver;
            let values = (start >= discarded_end).then_some(&mut part.values);
            for slice in values.into_iter().chain([&mut sliced.whole]) {
                (node.kind_id(), ancestors.len(), text).hash(&mut slice.hasher);
                slice.has_closure |= is_closure;
                slice.has_receiver |= is_receiver;
                slice.may_narrow_receiver |= is_receiver && self.may_narrow(ancestors);
                if is_reference && kind == "identifier" && call.is_none() {
                    let name = hash_name(text);
                    slice.values.push(name);
                    slice.operands.extend((!is_object(node, ancestors)).then_some(name));
                }
                slice.guards.extend((is_condition && is_attribute).then(|| hash_name(text)));
                let names = split_words(text).filter(|_| is_reference).map(hash_name);
                match (is_discarded, is_attribute) {
                    (true, _) => slice.discarded[usize::from(is_attribute)].extend(names),
                    (_, true) => slice.attributes.extend(names.map(|it| (it, object))),
                    _ => slice.variables.extend(names),
                }
            }
            true
        });
        // An assigned first parameter is a variable like any other.
        sliced.receiver.take_if(|name| sliced.locals.contains(name));
        sliced.locals.retain(|name| !sliced.parameters.contains(name));
        sliced
    }

    /// Whether the name below `ancestors` may be narrowed there to the type of another expression.
    fn may_narrow(&self, ancestors: &[Node]) -> bool {
        match ancestors {
            [.., parent] if parent.kind() == "return_statement" => false,
            [.., call, arguments] if arguments.kind() == "argument_list" => {
                let callee = call.child_by_field_name("function").map(|it| self.get_text(it));
                !matches!(callee, Some("hasattr" | "getattr" | "super"))
            }
            _ => true,
        }
    }

    fn read_receiver(&self, node: Node) -> Option<Receiver> {
        let object = node.child_by_field_name("object").unwrap_or(node);
        (object.kind() == "identifier" || self.get_text(object) == "super()")
            .then(|| (hash_name(self.get_text(object)), self.hash_field(node, "attribute")))
    }

    /// Whether the value of the call with `arguments` is raised or unused, and they have no effect.
    fn is_discarded(&self, arguments: Node, ancestors: &[Node]) -> bool {
        let text = self.get_text(arguments);
        ends_in_discarded_call(ancestors) && !text.contains(":=") && !text.contains("yield")
    }

    /// The names that `statement` binds, if it is an assignment or a call and nothing else.
    fn list_plain_targets(&self, statement: Node) -> Option<Vec<NameHash>> {
        let is_plain =
            statement.kind() == "expression_statement" && !self.get_text(statement).contains(":=");
        let assignments = std::iter::successors(statement.named_child(0), |node| {
            node.child_by_field_name("right").filter(|it| it.kind().ends_with("assignment"))
        });
        let targets = assignments.filter_map(|node| node.child_by_field_name("left"));
        let names = targets.flat_map(|target| split_words(self.get_text(target)));
        is_plain.then(|| names.map(hash_name).collect())
    }
}

fn is_attribute_copy(statement: Node) -> bool {
    let assignment = statement.named_child(0).filter(|_| statement.named_child_count() == 1);
    assignment.is_some_and(|it| {
        let kinds =
            ["left", "type", "right"].map(|field| Some(it.child_by_field_name(field)?.kind()));
        it.kind() == "assignment" && kinds == [Some("attribute"), None, Some("identifier")]
    })
}

/// Whether a dot and an attribute follow `name`.
fn is_object(name: Node, ancestors: &[Node]) -> bool {
    let mut attributes = ancestors.iter().rev().take_while(|it| it.kind() == "attribute");
    attributes.any(|it| it.end_byte() > name.end_byte())
}

/// Whether the last of `ancestors` is a call whose result only selects a branch.
fn ends_in_condition(ancestors: &[Node]) -> bool {
    let mut kinds = ancestors.iter().rev().skip(1).map(Node::kind);
    kinds
        .find(|it| !matches!(*it, "boolean_operator" | "not_operator" | "parenthesized_expression"))
        .is_some_and(|it| {
            matches!(it, "if_statement" | "elif_clause" | "while_statement" | "if_clause")
        })
}

fn ends_in_discarded_call(ancestors: &[Node]) -> bool {
    matches!(ancestors, [.., statement, call] if call.kind() == "call"
        && matches!(statement.kind(), "expression_statement" | "raise_statement"))
}
