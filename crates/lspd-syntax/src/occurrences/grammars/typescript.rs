//! JavaScript, TypeScript and TSX.

use super::{Action::*, CommentRules, DeclarationKind::*, Role, RuleSet};

pub(super) const RULES: RuleSet = RuleSet {
    macros: &[
        ("@function", "arrow_function,function_expression,generator_function"),
        (
            "@pattern",
            "object_pattern|array_pattern|pair_pattern.value|rest_pattern|\
             assignment_pattern.left|object_assignment_pattern.left*",
        ),
        (
            "@wrapper",
            "parenthesized_expression|non_null_expression|instantiation_expression.0|\
             await_expression*",
        ),
        ("@modifier", "accessibility_modifier,readonly,override_modifier"),
    ],
    rules: &[
        (
            Region(Role::ModulePath),
            "import_statement.source|export_statement.source|import_require_clause.source|\
             module.name > string",
        ),
        (
            Region(Role::ModulePath),
            "call_expression[function=require,import,require.resolve,vi.mock,vi.doMock,\
             vi.unmock,vi.importActual,jest.mock,jest.doMock,jest.unmock,\
             jest.requireActual].arguments arguments.0 > string,template_string",
        ),
        (Region(Role::Import), "import_specifier|export_specifier > string"),
        (
            Region(Role::Text),
            "> comment,html_comment,hash_bang_line,string,template_string,\
             template_literal_type,regex,jsx_text,html_character_reference",
        ),
        (Code, "> template_substitution,template_type"),
        (Region(Role::Import), "> import_statement,export_clause,namespace_export,import_alias"),
        (Closure, "> @function,class_static_block"),
        (
            Mark(Role::ExportShorthand),
            "assignment_expression[left=exports].right object > shorthand_property_identifier",
        ),
        (
            Mark(Role::ExportKey),
            "assignment_expression[left=exports].right object pair.key > property_identifier",
        ),
        (Mark(Role::Shorthand), "> shorthand_property_identifier"),
        (Mark(Role::PatternShorthand), "> shorthand_property_identifier_pattern"),
        (
            Declare(Function),
            "function_declaration.name|generator_function_declaration.name|\
             function_signature.name|function_expression.name|generator_function.name",
        ),
        (Declare(Function), "variable_declarator[value:@function].name"),
        (
            Declare(Method),
            "method_definition.name|method_signature.name|abstract_method_signature.name|\
             public_field_definition[value:@function].name",
        ),
        (
            Declare(Field),
            "public_field_definition.name|property_signature.name|enum_assignment.name",
        ),
        (Declare(Field), "enum_body ^enum_assignment? > property_identifier"),
        (
            Declare(Field),
            "required_parameter[:@modifier].pattern|optional_parameter[:@modifier].pattern",
        ),
        (
            Declare(Type),
            "class_declaration.name|abstract_class_declaration.name|class.name|\
             interface_declaration.name|enum_declaration.name|type_alias_declaration.name|\
             variable_declarator[value:class].name",
        ),
        (Declare(Module), "internal_module.name|module.name > identifier"),
        (
            Declare(Parameter),
            "required_parameter.pattern|optional_parameter.pattern|type_parameter.name @pattern",
        ),
        (Declare(Parameter), "arrow_function.parameter ^rest_pattern?"),
        (Declare(Variable), "variable_declarator.name|for_in_statement[kind].left @pattern"),
        (Declare(Local), "catch_clause.parameter @pattern"),
        (Scope(Method), "pair[value:@function].key"),
        (Scope(Method), "assignment_expression[right:@function].left member_expression.property"),
        (
            Mark(Role::Member),
            "member_expression.property|nested_type_identifier.name|nested_identifier.property",
        ),
        (Mark(Role::Key), "pair.key|pair_pattern.key|jsx_attribute.0"),
        (
            Call,
            "call_expression.function member_expression[property=call,apply].object @wrapper \
             member_expression.property?",
        ),
        (
            Call,
            "call_expression.function|new_expression.constructor|decorator|\
             jsx_opening_element.name|jsx_self_closing_element.name @wrapper \
             member_expression.property?",
        ),
        (
            Supertype,
            "extends_clause.value|implements_clause|extends_type_clause.type generic_type.name|\
             instantiation_expression.0? member_expression.property|\
             nested_type_identifier.name?",
        ),
    ],
    sigils: &['#'],
    comments: CommentRules {
        file_prefixes: &["//!", "/*!", "/// <reference", "// @ts-nocheck", "// @ts-check"],
        ..CommentRules::EMPTY
    },
    ..RuleSet::EMPTY
};
