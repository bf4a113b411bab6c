//! C#.

use super::{Action::*, CommentRules, DeclarationKind::*, Role, RuleSet};

pub(super) const RULES: RuleSet = RuleSet {
    macros: &[
        ("@name", "qualified_name.name|alias_qualified_name.name|generic_name.0*"),
        ("@member", "member_access_expression.name|member_binding_expression.name"),
    ],
    rules: &[
        (
            Region(Role::Text),
            "> comment,string_literal,verbatim_string_literal,raw_string_literal,\
             character_literal,interpolated_string_expression,interpolation_format_clause,\
             preproc_region,preproc_endregion",
        ),
        (Code, "> interpolation"),
        (Region(Role::Import), "> using_directive"),
        (Tokens, "> preproc_arg"),
        (
            Closure,
            "> lambda_expression,anonymous_method_expression,accessor_declaration,\
             operator_declaration,conversion_operator_declaration",
        ),
        (
            Declare(Method),
            "method_declaration.name|constructor_declaration.name|destructor_declaration.name",
        ),
        (Declare(Function), "local_function_statement.name"),
        (
            Declare(Type),
            "class_declaration.name|struct_declaration.name|interface_declaration.name|\
             enum_declaration.name|record_declaration.name|delegate_declaration.name",
        ),
        (
            Declare(Module),
            "namespace_declaration.name|file_scoped_namespace_declaration.name \
             qualified_name.name?",
        ),
        (
            Declare(Field),
            "property_declaration.name|event_declaration.name|enum_member_declaration.name",
        ),
        (
            Declare(Field),
            "field_declaration|event_field_declaration variable_declaration \
             variable_declarator.name",
        ),
        (Declare(Field), "record_declaration parameter_list ^parameter.name"),
        (Declare(Parameter), "parameter.name|parameter_list.name|type_parameter.name"),
        (Declare(Parameter), "> implicit_parameter"),
        (
            Declare(Local),
            "variable_declarator.name|foreach_statement.left|catch_declaration.name|\
             declaration_expression.name|declaration_pattern.name",
        ),
        (Mark(Role::Member), "@member|qualified_name.name generic_name.0?"),
        (Mark(Role::Path), "alias_qualified_name.name generic_name.0?"),
        (Mark(Role::Key), "argument.name|attribute_argument.name|with_initializer.0"),
        (Mark(Role::Key), "initializer_expression assignment_expression.left"),
        (
            Call,
            "invocation_expression.function conditional_access_expression.$? @member? \
             generic_name.0?",
        ),
        (Call, "object_creation_expression.type|attribute.name @name"),
        (Supertype, "base_list primary_constructor_base_type.type? @name"),
    ],
    comments: CommentRules { doc_prefixes: &["///"], ..CommentRules::EMPTY },
    ..RuleSet::EMPTY
};
