//! Splits a Python function into its signature, its inferred result and the attributes that it
//! assigns.

use super::{
    Summarizer,
    complexity::{ANALYSIS_LIMIT, Complexity, RESULT_LIMIT, is_below_limit},
    get_definition,
    slices::Slice,
};
use crate::module_summary::{
    HoverOmission, Inference, InferenceKind, NameHash, Statement, get_named_children, hash_name,
    sort_names, to_member_reference, walk_tree,
};
use lspd_base::{hash::stable_hash, text::split_words};
use std::collections::{BTreeMap, BTreeSet, HashSet};
use tree_sitter::Node;

/// A statement of a function, with the name that it gives a type to.
pub struct FunctionPart<'a> {
    pub name: &'a str,
    pub statement: Statement,
    /// `None` for the signature.
    slice: Option<Slice>,
    is_in_constructor: bool,
}

impl<'a> Summarizer<'a> {
    /// `node` includes the decorators.
    pub(super) fn read_function(
        &self,
        node: Node,
        class: Option<Node>,
        context: u64,
    ) -> Vec<FunctionPart<'a>> {
        let function = get_definition(node);
        let [Some(name_node), Some(body)] =
            ["name", "body"].map(|field| function.child_by_field_name(field))
        else {
            return Vec::new();
        };
        let name = self.get_text(name_node);
        let is_in_constructor = class.is_some() && name == "__init__";
        let is_inferred =
            !is_in_constructor && function.child_by_field_name("return_type").is_none();
        let mut targets: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for target in class.iter().flat_map(|it| self.list_assigned_attributes(function, *it)) {
            targets.entry(self.get_text(target)).or_default().push(target);
        }
        let sliced =
            (is_inferred || !targets.is_empty()).then(|| self.slice_function(function, class));

        // A hover does not show that a constructor or a long function never returns.
        let never_returns = (is_inferred || is_in_constructor)
            && !sliced.as_ref().is_some_and(|sliced| sliced.has_result())
            && get_named_children(body).iter().any(|it| it.kind() == "raise_statement");
        let has_visible_body = self.has_body_effects(function, body);
        let signature = self.read_visible(node, stable_hash(&(context, never_returns)), |it, _| {
            it == body && !has_visible_body
        });
        let mut parts =
            vec![FunctionPart { name, statement: signature, slice: None, is_in_constructor }];
        let Some(sliced) = sliced else { return parts };

        let decorators = &self.source[node.start_byte()..function.start_byte()];
        let context = stable_hash(&(context, name, decorators));
        let referenced_names = sliced.list_references(&sliced.whole);
        let mut add_part = |name,
                            key: BTreeSet<_>,
                            offsets,
                            slice: Slice,
                            omission,
                            is_inferred_per_call: bool| {
            let inference = Inference {
                key: stable_hash(&(context, &key)),
                offsets,
                slice_hash: slice.get_hash(),
                slice_names: sliced.list_references(&slice),
                argument_members: sliced.list_argument_members(&slice),
                guard_members: sort_names(slice.guards.clone()),
                omission,
                kind: classify_inference(&key, omission),
            };
            let statement = Statement {
                hash: stable_hash(&(inference.key, sliced.whole.get_hash())),
                referenced_names: referenced_names.clone(),
                value_names: sort_names(slice.values.clone()),
                is_inferred_per_call: is_inferred_per_call || slice.has_closure,
                inference: Some(Box::new(inference)),
                ..Statement::default()
            };
            parts.push(FunctionPart { name, statement, slice: Some(slice), is_in_constructor });
        };
        let get_offset = |node: &Node| node.start_byte() as u32;
        // A hover prints a type parameter as it does the unknown type beyond a limit.
        let may_exceed_analysis_limit =
            !targets.is_empty() && !is_below_limit(function, ANALYSIS_LIMIT);
        for (attribute, targets) in targets {
            let offsets: Vec<_> = targets.iter().map(get_offset).collect();
            let omission = match !sliced.has_type_comment
                && targets.iter().all(|target| is_plain_target(*target))
            {
                true => HoverOmission::Nothing,
                false => HoverOmission::Everything,
            };
            let mut slice = sliced.slice_assignments(&offsets);
            slice.add_to_hash(&may_exceed_analysis_limit.then(|| sliced.whole.get_hash()));
            // Its owner decides whether it belongs to the class or to an instance.
            let key = targets.iter().flat_map(Node::parent).map(|it| self.get_text(it));
            add_part(attribute, BTreeSet::from_iter(key), offsets, slice, omission, false);
        }
        if is_inferred {
            let may_be_per_call = node == function && self.is_inferred_per_call(function, class);
            // Every call of a function without a result has the same type.
            let complexity = (may_be_per_call && sliced.has_result())
                .then(|| self.estimate_complexity(function));
            let mut slice = sliced.slice_result();
            // Code outside the slice can take the function across a limit.
            slice.add_to_hash(&complexity);
            if complexity == Some(Complexity::Near)
                || class.is_some() && sliced.has_result() && !is_below_limit(function, RESULT_LIMIT)
            {
                slice.add_to_hash(&sliced.whole.get_hash());
            }
            let is_per_call = may_be_per_call && complexity != Some(Complexity::Above);
            let offsets = vec![get_offset(&name_node)];
            add_part(name, BTreeSet::new(), offsets, slice, HoverOmission::Nothing, is_per_call);
        }
        // The types of its parameters come from the method's signature, or from an overridden one.
        for part in parts.iter_mut().filter(|it| it.name != name && !is_in_constructor) {
            let method = to_member_reference(hash_name(name));
            part.statement.add_references([method]);
            part.statement.inference.iter_mut().for_each(|it| it.slice_names.push(method));
        }
        parts
    }

    /// pyright infers the result of a function with an unannotated parameter at each call, unless
    /// it is decorated or asynchronous.
    fn is_inferred_per_call(&self, function: Node, class: Option<Node>) -> bool {
        let is_unannotated = |(index, parameter): (usize, &Node)| {
            let is_receiver = index == 0 && matches!(self.get_text(*parameter), "self" | "cls");
            matches!(parameter.kind(), "identifier" | "default_parameter")
                && !(is_receiver && class.is_some())
        };
        !self.get_text(function).starts_with("async")
            && list_parameters(function).iter().enumerate().any(is_unannotated)
    }

    /// pyright makes a class generic in its constructor's unannotated parameters. This marks the
    /// members whose types may contain one, given that `generic_members` may.
    pub(super) fn mark_type_parameters(
        &self,
        methods: &[Node],
        mut generic_members: HashSet<NameHash>,
        parts: &mut [FunctionPart],
    ) {
        let parameters =
            methods.iter().flat_map(|it| self.list_generic_parameters(get_definition(*it)));
        let parameters = Vec::from_iter(parameters.map(|it| hash_name(self.get_text(it))));
        let mut has_progress = !parameters.is_empty();
        // A type parameter has no bound, so its own attributes and calls are unknown.
        let mut bare_members = HashSet::new();
        while std::mem::take(&mut has_progress) {
            for FunctionPart { name, statement, slice, is_in_constructor } in parts.iter_mut() {
                let (Some(slice), Some(inference)) = (slice, &mut statement.inference) else {
                    continue;
                };
                let has_parameter =
                    *is_in_constructor && parameters.iter().any(|it| slice.has_operand(*it));
                if has_parameter
                    || slice.has_receiver
                    || slice.iter_attributes().any(|it| {
                        generic_members.contains(it)
                            || bare_members.contains(it) && slice.has_operand(*it)
                    })
                {
                    let is_bare = has_parameter && slice.is_plain_copy();
                    let members = if is_bare { &mut bare_members } else { &mut generic_members };
                    has_progress |= members.insert(hash_name(name));
                    inference.omission = inference.omission.max(HoverOmission::UnknownParts);
                }
            }
        }
    }

    pub(super) fn has_unannotated_constructor(&self, class: Node) -> bool {
        let mut is_found = false;
        walk_tree(class, |node, _| {
            let is_function = node.kind() == "function_definition";
            is_found |= is_function && !self.list_generic_parameters(node).is_empty();
            !is_function && node.kind() != "expression_statement"
        });
        is_found
    }

    /// If `function` is a constructor: its parameters with neither an annotation nor a default.
    fn list_generic_parameters<'t>(&self, function: Node<'t>) -> Vec<Node<'t>> {
        if self.hash_field(function, "name") != Some(hash_name("__init__")) {
            return Vec::new();
        }
        list_parameters(function)
            .into_iter()
            .skip(1)
            .filter(|it| it.kind() == "identifier")
            .collect()
    }

    pub(super) fn get_first_parameter(&self, function: Node) -> Option<&'a str> {
        self.get_parameter_name(*list_parameters(function).first()?)
    }

    pub(super) fn get_parameter_name(&self, parameter: Node) -> Option<&'a str> {
        split_words(self.get_text(parameter)).next()
    }
}

/// `targets` are the texts of the assigned attributes.
fn classify_inference(targets: &BTreeSet<&str>, omission: HoverOmission) -> InferenceKind {
    if targets.is_empty() {
        InferenceKind::Result
    } else if omission == HoverOmission::Nothing && targets.iter().all(|it| it.starts_with("self."))
    {
        InferenceKind::InstanceAttribute
    } else {
        InferenceKind::OtherAttribute
    }
}

fn list_parameters(function: Node) -> Vec<Node> {
    let parameters = function.child_by_field_name("parameters").map(get_named_children);
    parameters.into_iter().flatten().filter(|node| node.kind() != "comment").collect()
}

/// Whether a hover on the attribute's name `target` prints the assigned type.
fn is_plain_target(target: Node) -> bool {
    let statement = target.parent().and_then(|attribute| attribute.parent());
    statement
        .is_some_and(|it| it.kind() == "assignment" && it.child_by_field_name("type").is_none())
}
