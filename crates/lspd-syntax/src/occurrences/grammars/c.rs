//! C and C++.

use super::{Action::*, CommentRules, DeclarationKind::*, Role, RuleSet};

pub(super) const RULES: RuleSet = RuleSet {
    macros: &[
        (
            "@declarator",
            "init_declarator.declarator|pointer_declarator.declarator|\
             array_declarator.declarator|function_declarator.declarator|reference_declarator|\
             parenthesized_declarator|attributed_declarator.0|structured_binding_declarator|\
             variadic_declarator*",
        ),
        (
            "@name",
            "qualified_identifier.name|template_function.name|template_method.name|\
             template_type.name|dependent_name*",
        ),
        (
            "@function",
            "function_definition.declarator|declaration.declarator|field_declaration.declarator",
        ),
    ],
    rules: &[
        (Region(Role::ModulePath), "preproc_include.path > string_literal,system_lib_string"),
        (Region(Role::Text), "> comment,string_literal,raw_string_literal,char_literal"),
        (Region(Role::Import), "> using_declaration"),
        (Tokens, "> preproc_arg"),
        (Closure, "> lambda_expression"),
        (DeclareGlobal(Function), "preproc_function_def.name"),
        (DeclareGlobal(Variable), "preproc_def.name"),
        (Declare(Parameter), "preproc_params ^parameter_list?"),
        (
            Declare(Parameter),
            "parameter_declaration.declarator|optional_parameter_declaration.declarator|\
             variadic_parameter_declaration.declarator @declarator",
        ),
        // A prototype in a block declares a function of the whole program.
        (DeclareGlobal(Function), "@function @declarator function_declarator.declarator @name"),
        (
            Container,
            "@function @declarator qualified_identifier.name* qualified_identifier.scope \
             template_type.name?",
        ),
        (Declare(Field), "field_declaration.declarator @declarator"),
        (Declare(Field), "enumerator.name"),
        (DeclareGlobal(Variable), "declaration[0=extern].declarator @declarator"),
        (Declare(Variable), "declaration.declarator @declarator @name"),
        (Declare(Local), "for_range_loop.declarator @declarator"),
        (
            DeclareGlobal(Type),
            "struct_specifier[body].name|class_specifier[body].name|union_specifier[body].name|\
             enum_specifier[body].name|alias_declaration.name|concept_definition.name @name",
        ),
        (Alias, "type_definition[type/name].declarator @declarator"),
        (Declare(Type), "type_definition.declarator @declarator"),
        (Declare(Module), "namespace_definition.name nested_namespace_specifier.$*"),
        (Mark(Role::Member), "field_expression.field dependent_name? template_method.name?"),
        (Mark(Role::Path), "qualified_identifier.name @name"),
        (Mark(Role::Key), "field_designator|field_initializer.0|offsetof_expression.member"),
        (Call, "call_expression.function|new_expression.type field_expression.field? @name"),
        (Supertype, "base_class_clause @name > type_identifier"),
    ],
    comments: CommentRules { doc_prefixes: &["///"], ..CommentRules::EMPTY },
    ..RuleSet::EMPTY
};
