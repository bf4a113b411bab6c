//! Bounds the complexity that pyright computes for a function's code flow graph. Above certain limits
//! it infers less.
//!
//! Each node of that graph adds one unit, and each further edge into a join adds [`JOIN_WEIGHT`].

use super::Summarizer;
use crate::module_summary::{get_named_children, walk_tree};
use lspd_base::text::split_words;
use tree_sitter::Node;

const JOIN_WEIGHT: usize = 40;
/// From each of these on, pyright infers no result per call, no result from unannotated parameters,
/// and nothing at all.
pub const PER_CALL_LIMIT: usize = 8 * JOIN_WEIGHT;
pub const RESULT_LIMIT: usize = 32 * JOIN_WEIGHT;
pub const ANALYSIS_LIMIT: usize = 768 * JOIN_WEIGHT;
/// Bounds the recursion. Deeper code adds nothing to the lower bound.
const MAX_NESTING: usize = 16;
/// The most nodes that one condition makes, with its labels.
const MAX_CONDITION_NODES: usize = 6;
/// A condition with one of these can be constant.
const CONSTANT_WORDS: [&str; 5] = ["__debug__", "TYPE_CHECKING", "version_info", "platform", "os"];

/// Relative to [`PER_CALL_LIMIT`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Complexity {
    Below,
    /// Any edit of the body may take it across the limit.
    Near,
    Above,
}

/// A node of the graph. Different values are different nodes, and `None` may be unreachable.
type FlowNode = Option<usize>;

/// A part of the graph that pyright builds for certain.
struct FlowGraph<'a> {
    source: &'a str,
    complexity: usize,
    returns: Vec<FlowNode>,
}

impl Summarizer<'_> {
    pub(super) fn estimate_complexity(&self, function: Node) -> Complexity {
        if is_below_limit(function, PER_CALL_LIMIT) {
            Complexity::Below
        } else if !self.may_define_constants
            && compute_lower_bound(function, self.source) > PER_CALL_LIMIT
        {
            Complexity::Above
        } else {
            Complexity::Near
        }
    }
}

/// The joins have at most as many further edges as the graph has forks.
pub fn is_below_limit(function: Node, limit: usize) -> bool {
    let mut complexity = 2;
    // The end of each enclosing `try`, and the number of its handlers. Every node forks to each.
    let mut handlers: Vec<(usize, usize)> = Vec::new();
    walk_tree(function, |node, ancestors| {
        if !node.is_named() || complexity >= limit {
            return false;
        }
        handlers.retain(|(end, _)| node.start_byte() < *end);
        let is_read = || {
            ancestors.last().is_some_and(|parent| match parent.kind() {
                "assignment" | "augmented_assignment" => parent.start_byte() < node.start_byte(),
                "attribute" | "call" | "argument_list" | "keyword_argument" | "subscript"
                | "pair" | "dictionary_splat" | "interpolation" | "return_statement" => true,
                kind => kind.ends_with("_operator"),
            })
        };
        let (node_count, fork_count) = match node.kind() {
            "identifier" | "attribute" | "subscript" if is_read() => (0, 0),
            "identifier" | "attribute" | "subscript" | "call" | "lambda" | "type"
            | "return_statement" | "raise_statement" => (1, 0),
            "if_statement"
            | "elif_clause"
            | "conditional_expression"
            | "while_statement"
            | "for_statement"
            | "for_in_clause"
            | "if_clause"
            | "assert_statement"
            | "with_statement" => (MAX_CONDITION_NODES, 1),
            // Each operand is a condition, which an `if` without `else` tests twice.
            "boolean_operator" | "case_clause" | "match_statement" => (MAX_CONDITION_NODES, 2),
            "try_statement" => {
                let is_handler = |it: &Node| it.kind().ends_with("_clause");
                let count = get_named_children(node).into_iter().filter(is_handler).count();
                handlers.push((node.end_byte(), count));
                (MAX_CONDITION_NODES + count, 2)
            }
            // Only `finally` can follow an exception in a handler.
            "except_clause" => {
                let has_finally = ancestors.last().is_some_and(|parent| {
                    get_named_children(*parent).iter().any(|it| it.kind() == "finally_clause")
                });
                handlers.last_mut().into_iter().for_each(|it| it.1 = usize::from(has_finally));
                (2, 0)
            }
            _ => (0, 0),
        };
        let handler_count: usize = handlers.iter().map(|(_, count)| count).sum();
        let exception_count = handler_count * node_count.min(1 + 2 * fork_count);
        complexity += node_count + (fork_count + exception_count) * JOIN_WEIGHT;
        true
    });
    complexity < limit
}

fn compute_lower_bound(function: Node, source: &str) -> usize {
    let mut graph = FlowGraph { source, complexity: 0, returns: Vec::new() };
    let start = graph.add_node();
    let end = graph.add_block(function.child_by_field_name("body"), start, 0);
    let exits = [&graph.returns[..], &[end]].concat();
    graph.add_join(exits);
    graph.complexity
}

impl FlowGraph<'_> {
    fn add_node(&mut self) -> FlowNode {
        self.complexity += 1;
        Some(self.complexity)
    }

    fn add_join(&mut self, mut edges: Vec<FlowNode>) -> FlowNode {
        edges.retain(Option::is_some);
        edges.sort_unstable();
        edges.dedup();
        if edges.len() < 2 {
            return edges.pop().flatten();
        }
        self.complexity += (edges.len() - 1) * JOIN_WEIGHT;
        Some(self.complexity)
    }

    fn add_block(&mut self, block: Option<Node>, start: FlowNode, nesting: usize) -> FlowNode {
        let statements = block.map(get_named_children).unwrap_or_default();
        let mut current = start.filter(|_| nesting < MAX_NESTING);
        for statement in statements {
            current = self.add_statement(statement, current?.into(), nesting + 1);
        }
        current
    }

    fn add_statement(&mut self, node: Node, start: FlowNode, nesting: usize) -> FlowNode {
        let get_field = |name| node.child_by_field_name(name);
        match node.kind() {
            "comment"
            | "pass_statement"
            | "import_statement"
            | "import_from_statement"
            | "delete_statement"
            | "function_definition"
            | "decorated_definition" => start,
            "expression_statement" => self.add_expression(node, start),
            "return_statement" => {
                let end = self.add_expression(node, start);
                self.returns.push(end);
                None
            }
            "if_statement" => self.add_if(node, start, nesting),
            "with_statement" => self.add_block(get_field("body"), start, nesting),
            "for_statement" => {
                let head = self.add_node();
                let end = self.add_block(get_field("body"), head, nesting);
                // A loop over a display runs at least once.
                let is_variable = get_field("right").is_some_and(|it| {
                    matches!(it.kind(), "identifier" | "attribute" | "subscript" | "call")
                });
                let otherwise =
                    get_field("alternative").and_then(|it| it.child_by_field_name("body"));
                self.add_block(otherwise, if is_variable { head } else { end }, nesting)
            }
            "try_statement" => {
                let mut ends = vec![self.add_block(get_field("body"), start, nesting)];
                for clause in get_named_children(node) {
                    let block =
                        get_named_children(clause).into_iter().find(|it| it.kind() == "block");
                    match clause.kind() {
                        "except_clause" => ends.push(self.add_block(block, start, nesting)),
                        "else_clause" => ends[0] = self.add_block(block, ends[0], nesting),
                        "finally_clause" => return None,
                        _ => {}
                    }
                }
                self.add_join(ends)
            }
            _ => None,
        }
    }

    fn add_if(&mut self, node: Node, mut start: FlowNode, nesting: usize) -> FlowNode {
        let mut ends = Vec::new();
        let clauses = Vec::from_iter(node.children_by_field_name("alternative", &mut node.walk()));
        for clause in [node].into_iter().chain(clauses) {
            let Some(condition) = clause.child_by_field_name("condition") else {
                start = self.add_block(clause.child_by_field_name("body"), start, nesting);
                break;
            };
            // Its three labels.
            self.complexity += 3;
            let [on_true, on_false] = self.add_condition(condition, start, nesting);
            let on_true = self.add_join(on_true);
            ends.push(self.add_block(clause.child_by_field_name("consequence"), on_true, nesting));
            start = self.add_join(on_false);
        }
        // Each `elif` has a join of its own.
        ends.into_iter().rfold(start, |rest, end| self.add_join(vec![end, rest]))
    }

    /// The edges on which `condition` is true, and false.
    fn add_condition(&mut self, node: Node, start: FlowNode, nesting: usize) -> [Vec<FlowNode>; 2] {
        let operands = get_named_children(node);
        match (node.kind(), &operands[..]) {
            _ if start.is_none() || nesting >= MAX_NESTING => Default::default(),
            ("parenthesized_expression", [inner]) => self.add_condition(*inner, start, nesting + 1),
            ("not_operator", [inner]) => {
                let [on_true, on_false] = self.add_condition(*inner, start, nesting + 1);
                [on_false, on_true]
            }
            ("boolean_operator", [left, right]) => {
                let is_or =
                    node.child_by_field_name("operator").is_some_and(|it| it.kind() == "or");
                let mut edges = self.add_condition(*left, start, nesting + 1);
                let undecided = self.add_join(std::mem::take(&mut edges[usize::from(is_or)]));
                let rest = self.add_condition(*right, undecided, nesting + 1);
                edges.iter_mut().zip(rest).for_each(|(edges, rest)| edges.extend(rest));
                edges
            }
            _ if self.may_be_constant(node) => Default::default(),
            _ if is_narrowing(node) => [(); 2].map(|()| vec![self.add_node()]),
            _ => [self.add_expression(node, start); 2].map(|end| vec![end]),
        }
    }

    /// Adds the calls and assignments that are evaluated unconditionally.
    fn add_expression(&mut self, node: Node, start: FlowNode) -> FlowNode {
        let mut current = start;
        walk_tree(node, |node, _| {
            let is_assignment = node.kind().ends_with("assignment")
                && node.child_by_field_name("right").is_some()
                && node.child_by_field_name("left").is_some_and(is_variable);
            if is_assignment || node.kind() == "call" {
                current = self.add_node();
            }
            let kind = node.kind();
            !kind.ends_with("comprehension")
                && !matches!(
                    kind,
                    "lambda"
                        | "type"
                        | "boolean_operator"
                        | "conditional_expression"
                        | "generator_expression"
                )
        });
        current
    }

    fn may_be_constant(&self, condition: Node) -> bool {
        !matches!(
            condition.kind(),
            "identifier" | "attribute" | "subscript" | "call" | "comparison_operator"
        ) || split_words(&self.source[condition.byte_range()])
            .any(|it| CONSTANT_WORDS.contains(&it))
    }
}

/// Whether `node` is a name, or a chain of attributes of one.
fn is_variable(node: Node) -> bool {
    let objects = std::iter::successors(Some(node), |it| it.child_by_field_name("object"));
    objects.last().is_some_and(|it| it.kind() == "identifier")
}

/// Whether pyright makes a node for each outcome of `condition`.
fn is_narrowing(condition: Node) -> bool {
    let Some([left, operator]) = condition.child(0).zip(condition.child(1)).map(<[_; 2]>::from)
    else {
        return is_variable(condition);
    };
    match condition.kind() {
        "comparison_operator" => {
            condition.child_count() == 3
                && is_variable(left)
                && matches!(operator.kind(), "is" | "is not" | "==" | "!=" | "in" | "not in")
        }
        "call" => {
            operator.kind() == "argument_list" && operator.named_child(0).is_some_and(is_variable)
        }
        _ => is_variable(condition),
    }
}
