//! PHP.

use super::{Action::*, CommentRules, DeclarationKind::*, Role, RuleSet};

pub(super) const RULES: RuleSet = RuleSet {
    macros: &[
        ("@name", "qualified_name.$|relative_name.$?"),
        ("@member", "member_access_expression.name|nullsafe_member_access_expression.name"),
        ("@call", "member_call_expression.name|nullsafe_member_call_expression.name"),
    ],
    rules: &[
        // Only the literal parts of a string are text, because interpolations have no node of their own.
        (
            Region(Role::ModulePath),
            "require_expression|require_once_expression|include_expression|\
             include_once_expression parenthesized_expression|binary_expression* string|\
             encapsed_string > string_content",
        ),
        (
            Region(Role::Text),
            "> comment,text,string_content,escape_sequence,nowdoc,heredoc_start,heredoc_end,\
             php_tag",
        ),
        (Region(Role::Import), "> namespace_use_declaration"),
        (Closure, "> anonymous_function,arrow_function"),
        (Global, "global_declaration"),
        (DeclareGlobal(Function), "function_definition.name"),
        (Declare(Method), "method_declaration.name"),
        (
            DeclareGlobal(Type),
            "class_declaration.name|interface_declaration.name|trait_declaration.name|\
             enum_declaration.name",
        ),
        (Declare(Module), "namespace_definition.name namespace_name.$"),
        (Declare(Field), "property_element.name|property_promotion_parameter.name|enum_case.name"),
        (DeclareGlobal(Variable), "const_element.0"),
        (Declare(Parameter), "simple_parameter.name|variadic_parameter.name"),
        (
            Declare(Variable),
            "assignment_expression.left|static_variable_declaration.name list_literal*",
        ),
        (Mark(Role::Member), "@member|@call"),
        (
            Mark(Role::Path),
            "scoped_call_expression.name|scoped_property_access_expression.name|\
             class_constant_access_expression.$",
        ),
        (Mark(Role::Key), "argument.name"),
        (Call, "@call|scoped_call_expression.name"),
        (Call, "function_call_expression.function|object_creation_expression.0|attribute.0 @name"),
        (Supertype, "base_clause|class_interface_clause|use_declaration @name"),
    ],
    token_kinds: &["variable_name"],
    sigils: &['$'],
    comments: CommentRules { file_prefixes: &["/*!"], ..CommentRules::EMPTY },
    ..RuleSet::EMPTY
};
