//! Patterns that match a syntax node by its ancestors.
//!
//! Tree-sitter's queries cannot skip any number of wrapper nodes, and are slow to compile for large
//! grammars. A pattern is a list of steps from an ancestor down to the node's parent, then
//! optionally `> kind,kind` for the node itself. Without that part it matches any named token.
//!
//! | Syntax | Meaning |
//! |---|---|
//! | `call.function` | The path leaves a `call` by its `function` field |
//! | `call`, `call.0`, `call.$` | By any child, the first named child, the last named child |
//! | `a.x\|b.y` | Alternatives |
//! | `step?`, `step*` | Optional, repeated |
//! | `^step` | The node whose range is returned; by default the outermost step's |
//! | `^step?` | If the step is absent, the range is that of the node below it |
//! | `call[a/b]`, `call[!a]` | The field path exists, does not exist |
//! | `call[a=x,y]` | The field's text is `x` or `y`, or ends with `.x` or `.y` |
//! | `call[a:x,y]`, `call[:x,y]` | The field, or any child, is of the kind `x` or `y` |

use std::num::NonZeroU16;
use tree_sitter::{Language, Node};

/// Bounds the cost of matching in a deeply nested expression.
const MAX_REPETITIONS: usize = 32;

/// A node on the path from the root, and its position in its parent.
#[derive(Clone, Copy)]
pub(crate) struct PathNode<'tree> {
    pub node: Node<'tree>,
    pub kind: u16,
    pub field: Option<NonZeroU16>,
    /// The number of named siblings before it.
    pub index: usize,
}

pub(crate) struct Pattern {
    steps: Vec<Step>,
    range_step: usize,
    /// `None` matches any named token.
    pub kinds: Option<Vec<u16>>,
}

struct Step {
    edges: Vec<Edge>,
    min_count: usize,
    max_count: usize,
}

struct Edge {
    kind: u16,
    child: Selector,
    condition: Option<Condition>,
}

#[derive(Clone, Copy)]
enum Selector {
    Any,
    First,
    Last,
    Field(NonZeroU16),
}

struct Condition {
    path: Vec<Selector>,
    test: Test,
}

enum Test {
    Exists(bool),
    Text(Vec<String>),
    Kind(Vec<String>),
}

/// Compiles patterns for one grammar. Related grammars share patterns, so an alternative with a
/// name that the grammar lacks is dropped.
pub(super) struct Compiler<'a> {
    pub language: &'a Language,
    pub unknown_names: Vec<String>,
}

impl Compiler<'_> {
    pub fn compile_pattern(&mut self, source: &str) -> Pattern {
        let (steps, kinds) = source.split_once('>').map_or((source, None), |(a, b)| (a, Some(b)));
        let range_step = steps.split_whitespace().position(|step| step.starts_with('^'));
        Pattern {
            steps: steps.split_whitespace().map(|step| self.compile_step(step)).collect(),
            range_step: range_step.unwrap_or(0),
            kinds: kinds.map(|kinds| {
                kinds.split(',').filter_map(|kind| self.resolve_kind(kind.trim())).collect()
            }),
        }
    }

    fn compile_step(&mut self, source: &str) -> Step {
        let (min_count, max_count) = match source.as_bytes() {
            [.., b'*'] => (0, MAX_REPETITIONS),
            [.., b'?'] => (0, 1),
            _ => (1, 1),
        };
        let edges = source.trim_matches(['^', '*', '?']).split('|');
        Step {
            edges: edges.filter_map(|edge| self.compile_edge(edge)).collect(),
            min_count,
            max_count,
        }
    }

    fn compile_edge(&mut self, source: &str) -> Option<Edge> {
        let (kind, condition, child) = match source.split_once('[') {
            Some((kind, rest)) => {
                let (condition, child) = rest.split_once(']').expect("a condition ends with `]`");
                (kind, Some(self.compile_condition(condition)?), child)
            }
            None => {
                let (kind, child) = source.split_once('.').unwrap_or((source, ""));
                (kind, None, child)
            }
        };
        let kind = self.resolve_kind(kind)?;
        Some(Edge { kind, child: self.resolve_selector(child.trim_start_matches('.'))?, condition })
    }

    fn compile_condition(&mut self, source: &str) -> Option<Condition> {
        let split_list = |list: &str| list.split(',').map(str::to_owned).collect();
        let (path, test) = match (source.split_once(':'), source.split_once('=')) {
            (Some((path, kinds)), _) => (path, Test::Kind(split_list(kinds))),
            (_, Some((path, texts))) => (path, Test::Text(split_list(texts))),
            _ => (source.trim_start_matches('!'), Test::Exists(!source.starts_with('!'))),
        };
        let path =
            path.split('/').map(|name| self.resolve_selector(name)).collect::<Option<_>>()?;
        Some(Condition { path, test })
    }

    fn resolve_kind(&mut self, name: &str) -> Option<u16> {
        let kind = self.language.id_for_node_kind(name, true);
        self.record_if_unknown(name, (kind != 0).then_some(kind))
    }

    fn resolve_selector(&mut self, name: &str) -> Option<Selector> {
        let selector = match name {
            "" => Some(Selector::Any),
            "0" => Some(Selector::First),
            "$" => Some(Selector::Last),
            _ => self.language.field_id_for_name(name).map(Selector::Field),
        };
        self.record_if_unknown(name, selector)
    }

    fn record_if_unknown<T>(&mut self, name: &str, resolved: Option<T>) -> Option<T> {
        if resolved.is_none() {
            self.unknown_names.push(name.to_owned());
        }
        resolved
    }
}

impl Pattern {
    /// The kinds that a matching node's parent can have.
    pub fn list_parent_kinds(&self) -> impl Iterator<Item = u16> {
        let last_required = self.steps.iter().rposition(|step| step.min_count > 0).unwrap_or(0);
        self.steps[last_required..].iter().flat_map(|step| &step.edges).map(|edge| edge.kind)
    }

    /// Matches the steps against the ancestors of the last node of `path`. Returns the node that
    /// gives the range.
    pub fn match_ancestors<'tree>(
        &self,
        path: &[PathNode<'tree>],
        text: &str,
    ) -> Option<Node<'tree>> {
        self.match_steps(self.steps.len(), path, text)
    }

    fn match_steps<'tree>(
        &self,
        step_count: usize,
        mut path: &[PathNode<'tree>],
        text: &str,
    ) -> Option<Node<'tree>> {
        let Some(index) = step_count.checked_sub(1) else { return Some(path.last()?.node) };
        let step = &self.steps[index];
        for count in 0..=step.max_count {
            if count >= step.min_count
                && let Some(node) = self.match_steps(index, path, text)
            {
                return Some(if index == self.range_step { path.last()?.node } else { node });
            }
            let [.., parent, child] = path else { return None };
            if count == step.max_count
                || !step.edges.iter().any(|edge| edge.matches(parent, child, text))
            {
                return None;
            }
            path = &path[..path.len() - 1];
        }
        None
    }
}

impl Edge {
    fn matches(&self, parent: &PathNode, child: &PathNode, text: &str) -> bool {
        self.kind == parent.kind
            && match self.child {
                Selector::Any => true,
                Selector::First => child.index == 0,
                Selector::Last => child.index + 1 == parent.node.named_child_count(),
                Selector::Field(field) => child.field == Some(field),
            }
            && self.condition.as_ref().is_none_or(|condition| condition.holds(parent.node, text))
    }
}

impl Condition {
    fn holds(&self, node: Node, text: &str) -> bool {
        if let [Selector::Any] = self.path[..] {
            return node.children(&mut node.walk()).any(|child| self.test_node(child, text));
        }
        let selected = self.path.iter().try_fold(node, |node, selector| match selector {
            Selector::Any | Selector::First => node.named_child(0),
            Selector::Last => node.named_child(node.named_child_count().checked_sub(1)? as u32),
            Selector::Field(field) => node.child_by_field_id(field.get()),
        });
        selected.map_or(matches!(self.test, Test::Exists(false)), |node| self.test_node(node, text))
    }

    fn test_node(&self, node: Node, text: &str) -> bool {
        match &self.test {
            Test::Exists(expected) => *expected,
            Test::Kind(kinds) => kinds.iter().any(|kind| kind == node.kind()),
            Test::Text(names) => names.iter().any(|name| {
                let prefix = text.get(node.byte_range()).and_then(|text| text.strip_suffix(name));
                prefix.is_some_and(|prefix| prefix.is_empty() || prefix.ends_with('.'))
            }),
        }
    }
}
