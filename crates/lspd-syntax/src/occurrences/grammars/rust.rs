//! Rust.

use super::{Action::*, CommentRules, DeclarationKind::*, Role, RuleSet};

pub(super) const RULES: RuleSet = RuleSet {
    macros: &[
        (
            "@pattern",
            "tuple_pattern|tuple_struct_pattern|struct_pattern|field_pattern.pattern|\
             slice_pattern|ref_pattern|mut_pattern|reference_pattern|captured_pattern|\
             or_pattern|match_pattern.0*",
        ),
        (
            "@type",
            "generic_type.type|reference_type.type|pointer_type.type|dynamic_type.trait|\
             scoped_type_identifier.name*",
        ),
    ],
    rules: &[
        (
            Region(Role::Text),
            "> line_comment,block_comment,string_literal,raw_string_literal,char_literal,\
             shebang,lifetime,label",
        ),
        (Region(Role::Import), "> use_declaration,extern_crate_declaration"),
        (Tokens, "> token_tree,token_tree_pattern"),
        (Closure, "> closure_expression"),
        (Mark(Role::PatternShorthand), "> shorthand_field_identifier"),
        (Mark(Role::Shorthand), "shorthand_field_initializer"),
        (Declare(Method), "impl_item.body declaration_list ^function_item.name"),
        (Declare(Function), "function_item.name|function_signature_item.name"),
        (DeclareGlobal(Function), "macro_definition.name"),
        (
            Declare(Type),
            "struct_item.name|enum_item.name|union_item.name|trait_item.name|type_item.name|\
             associated_type.name",
        ),
        (Declare(Field), "field_declaration.name|enum_variant.name"),
        (Declare(Variable), "const_item.name|static_item.name"),
        (Declare(Module), "mod_item.name"),
        (
            Declare(Parameter),
            "parameter.pattern|type_parameter.name|const_parameter.name > identifier,\
             type_identifier",
        ),
        (
            Binding,
            "let_declaration.pattern|let_condition.pattern|for_expression.pattern|\
             match_arm.pattern|parameter.pattern|closure_parameters @pattern > identifier",
        ),
        (
            Scope(Type),
            "impl_item.type @type > type_identifier,primitive_type,tuple_type,array_type,\
             unit_type,function_type",
        ),
        (Mark(Role::Member), "field_expression.field"),
        (Mark(Role::Path), "scoped_identifier.name|scoped_type_identifier.name"),
        (Mark(Role::Key), "field_initializer.field|field_pattern.name|type_binding.name"),
        (
            Call,
            "call_expression.function|macro_invocation.macro \
             parenthesized_expression|generic_function.function? \
             field_expression.field|scoped_identifier.name?",
        ),
        (Supertype, "impl_item.trait @type"),
        (Supertype, "trait_item.bounds trait_bounds @type"),
    ],
    format_string_kinds: &["string_literal", "raw_string_literal"],
    comments: CommentRules {
        file_prefixes: &["//!", "/*!"],
        doc_prefixes: &["///"],
        ..CommentRules::EMPTY
    },
    ..RuleSet::EMPTY
};
