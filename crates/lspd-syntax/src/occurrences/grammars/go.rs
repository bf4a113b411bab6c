//! Go.

use super::{Action::*, CommentRules, DeclarationKind::*, Role, RuleSet};

pub(super) const RULES: RuleSet = RuleSet {
    macros: &[("@type", "pointer_type|generic_type.type|qualified_type.name*")],
    rules: &[
        (
            Region(Role::ModulePath),
            "import_spec.path > interpreted_string_literal,raw_string_literal",
        ),
        (
            Region(Role::Text),
            "> comment,interpreted_string_literal,raw_string_literal,rune_literal",
        ),
        (Region(Role::Import), "> import_declaration"),
        (Closure, "> func_literal"),
        (Declare(Module), "package_clause"),
        (Declare(Function), "function_declaration.name"),
        (Declare(Method), "method_declaration.name|method_elem.name"),
        (Container, "method_declaration.receiver parameter_list parameter_declaration.type @type"),
        (Declare(Type), "type_spec.name|type_alias.name"),
        (Declare(Field), "field_declaration.name"),
        (Declare(Variable), "var_spec.name|const_spec.name"),
        (
            Declare(Parameter),
            "parameter_declaration.name|variadic_parameter_declaration.name|\
             type_parameter_declaration.name",
        ),
        (
            Declare(Local),
            "short_var_declaration.left|range_clause[::=].left|receive_statement[::=].left|\
             type_switch_statement.alias expression_list",
        ),
        (Mark(Role::Member), "selector_expression.field|qualified_type.name"),
        (Mark(Role::Key), "keyed_element.key literal_element"),
        // With explicit type arguments, a call can parse as an index or a conversion.
        (
            Call,
            "call_expression.function index_expression.operand|parenthesized_expression? \
             selector_expression.field?",
        ),
        (Call, "type_conversion_expression.type generic_type.type qualified_type.name?"),
        (Supertype, "interface_type type_elem @type"),
        (Supertype, "field_declaration[!name].type @type"),
    ],
    comments: CommentRules {
        file_prefixes: &["//go:generate"],
        directive_prefixes: &["//go:"],
        ..CommentRules::EMPTY
    },
    ..RuleSet::EMPTY
};
