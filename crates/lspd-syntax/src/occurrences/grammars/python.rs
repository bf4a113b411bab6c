//! Python.

use super::{Action::*, CommentRules, DeclarationKind::*, Role, RuleSet};

pub(super) const RULES: RuleSet = RuleSet {
    macros: &[
        (
            "@annotation",
            "subscript.subscript|binary_operator|list|tuple|parenthesized_expression|\
             concatenated_string*",
        ),
        ("@target", "pattern_list|tuple_pattern|list_pattern|list_splat_pattern*"),
        ("@splat", "list_splat_pattern|dictionary_splat_pattern?"),
    ],
    rules: &[
        (Region(Role::Text), "generic_type[0=Literal] type_parameter type > string"),
        (Region(Role::Text), "subscript[value=Literal].subscript > string"),
        // Forward references, and the names that a module exports.
        (Region(Role::Name), "type|assignment[type=TypeAlias].right @annotation > string"),
        (
            Region(Role::Name),
            "subscript[value=Optional,Union,List,Dict,Set,Tuple,Type,Callable,Sequence,\
             Iterable,Mapping,list,dict,set,tuple,type].subscript @annotation > string",
        ),
        (
            Region(Role::Name),
            "class_definition.superclasses argument_list subscript.subscript @annotation > \
             string",
        ),
        (Region(Role::Name), "call[function=cast].arguments argument_list.0 > string"),
        (
            Region(Role::Name),
            "call[function=TypeVar].arguments argument_list keyword_argument.value > string",
        ),
        (
            Region(Role::Name),
            "assignment[left=__all__].right|augmented_assignment[left=__all__].right|\
             call[function/object=__all__].arguments list|tuple|expression_list|\
             binary_operator|argument_list|parenthesized_expression* > string",
        ),
        (Region(Role::Text), "> comment,string"),
        (Code, "> interpolation,format_expression"),
        (Region(Role::Text), "> format_specifier,type_conversion"),
        (Region(Role::Import), "> import_statement,import_from_statement,future_import_statement"),
        (Closure, "> lambda"),
        (Global, "global_statement"),
        (Declare(Function), "function_definition.name"),
        (Declare(Type), "class_definition.name"),
        (Declare(Type), "type_alias_statement.left type generic_type.0?"),
        (
            Declare(Parameter),
            "parameters|lambda_parameters ^default_parameter.name|typed_default_parameter.name|\
             typed_parameter.0? @splat",
        ),
        (Declare(Variable), "assignment.left|for_statement.left|named_expression.name @target"),
        (Declare(Variable), "as_pattern.alias as_pattern_target tuple|list*"),
        (InstanceField, "assignment.left @target attribute[object=self].attribute"),
        (Declare(Local), "for_in_clause.left @target"),
        (Mark(Role::Member), "attribute.attribute|member_type.$"),
        (Mark(Role::Key), "keyword_argument.name|keyword_pattern.0"),
        (Call, "call.function|decorator attribute.attribute?"),
        (
            Supertype,
            "class_definition.superclasses argument_list subscript.value? attribute.attribute?",
        ),
    ],
    comments: CommentRules {
        file_prefixes: &["#!"],
        file_markers: &["coding:", "coding="],
        ..CommentRules::EMPTY
    },
    ..RuleSet::EMPTY
};
