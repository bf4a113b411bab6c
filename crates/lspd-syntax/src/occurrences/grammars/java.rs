//! Java.

use super::{Action::*, CommentRules, DeclarationKind::*, Role, RuleSet};

pub(super) const RULES: RuleSet = RuleSet {
    macros: &[("@type", "generic_type.0|scoped_type_identifier.$|annotated_type.$*")],
    rules: &[
        (Region(Role::Text), "> line_comment,block_comment,string_literal,character_literal"),
        (Code, "> string_interpolation"),
        (Region(Role::Import), "> import_declaration,package_declaration"),
        (Closure, "> lambda_expression"),
        (
            Declare(Method),
            "method_declaration.name|constructor_declaration.name|\
             compact_constructor_declaration.name|annotation_type_element_declaration.name",
        ),
        (
            Declare(Type),
            "class_declaration.name|interface_declaration.name|enum_declaration.name|\
             record_declaration.name|annotation_type_declaration.name",
        ),
        (
            Declare(Field),
            "field_declaration.declarator|constant_declaration.declarator \
             variable_declarator.name",
        ),
        (Declare(Field), "enum_constant.name"),
        (Declare(Field), "record_declaration.parameters formal_parameters ^formal_parameter.name"),
        (Declare(Parameter), "formal_parameter.name|inferred_parameters|type_parameter.0"),
        (Declare(Parameter), "spread_parameter variable_declarator.name"),
        (Declare(Parameter), "lambda_expression.parameters ^inferred_parameters?"),
        (
            Declare(Local),
            "variable_declarator.name|enhanced_for_statement.name|catch_formal_parameter.name|\
             resource.name|instanceof_expression.name",
        ),
        (
            Mark(Role::Member),
            "field_access.field|method_invocation[object].name|scoped_type_identifier.$|\
             scoped_identifier.name",
        ),
        (Mark(Role::Name), "method_reference.0"),
        (Mark(Role::Path), "method_reference"),
        (Mark(Role::Key), "element_value_pair.key"),
        (Call, "method_invocation.name"),
        (Call, "object_creation_expression.type @type"),
        (Call, "annotation.name|marker_annotation.name scoped_identifier.name?"),
        (Supertype, "superclass|super_interfaces|extends_interfaces type_list? @type"),
    ],
    comments: CommentRules { doc_prefixes: &["///"], ..CommentRules::EMPTY },
    ..RuleSet::EMPTY
};
