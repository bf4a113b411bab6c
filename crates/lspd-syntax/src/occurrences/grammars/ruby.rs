//! Ruby.

use super::{Action::*, CommentRules, DeclarationKind::*, Role, RuleSet};

pub(super) const RULES: RuleSet = RuleSet {
    macros: &[
        (
            "@parameter",
            "optional_parameter.name|keyword_parameter.name|splat_parameter.name|\
             hash_splat_parameter.name|block_parameter.name|destructured_parameter",
        ),
        ("@target", "left_assignment_list|destructured_left_assignment|rest_assignment*"),
    ],
    rules: &[
        (
            Region(Role::ModulePath),
            "call[method=require,require_relative,load,autoload].arguments argument_list > \
             string",
        ),
        (
            Region(Role::Text),
            "> comment,string,heredoc_body,heredoc_beginning,regex,subshell,string_array,\
             character,uninterpreted",
        ),
        (Code, "> interpolation"),
        // A symbol can name a method, as in `attr_reader :name` or `before_action :name`.
        (Region(Role::Unknown), "> simple_symbol,delimited_symbol,symbol_array"),
        (Closure, "> block,do_block,lambda"),
        (Declare(Method), "module.body body_statement ^method.name setter.name?"),
        (Declare(Method), "singleton_method.name setter.name?"),
        (DeclareGlobal(Function), "method.name setter.name?"),
        (DeclareGlobal(Type), "class.name scope_resolution.name?"),
        (Declare(Module), "module.name scope_resolution.name?"),
        (DeclareGlobal(Variable), "assignment.left @target > constant,global_variable"),
        (Declare(Local), "assignment.left|for.pattern|exception_variable @target > identifier"),
        (Declare(Parameter), "method_parameters|block_parameters|lambda_parameters ^@parameter*"),
        (Mark(Role::Member), "call[receiver].method"),
        (Mark(Role::Member), "> instance_variable,class_variable"),
        (Mark(Role::Path), "scope_resolution.name"),
        (Mark(Role::Shorthand), "pair[!value].key > hash_key_symbol"),
        (Mark(Role::PatternShorthand), "keyword_pattern[!value].key > hash_key_symbol"),
        (Mark(Role::Key), "> hash_key_symbol"),
        (Call, "call.method"),
        (Call, "call[method=new].receiver scope_resolution.name? > constant"),
        (Supertype, "superclass scope_resolution.name?"),
        (
            Supertype,
            "call[method=include,prepend,extend].arguments argument_list \
             scope_resolution.name? > constant",
        ),
    ],
    comments: CommentRules {
        file_prefixes: &["#!", "# frozen_string_literal"],
        file_markers: &["coding:", "coding="],
        ..CommentRules::EMPTY
    },
    ..RuleSet::EMPTY
};
