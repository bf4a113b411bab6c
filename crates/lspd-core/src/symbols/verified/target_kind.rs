//! Which occurrences can refer to a target at all, judging by syntax alone.

use super::{Occurrence, overrides::has_base};
use lspd_syntax::occurrences::{DeclarationKind, LanguageFamily, Role};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum TargetKind {
    /// Visible only in its function, which the server searches completely.
    Local,
    /// A parameter that callers can name.
    KeywordParameter,
    Method,
    Field,
    TopLevel,
    #[default]
    Unknown,
}

impl TargetKind {
    /// The kind of the symbol that `definition` declares.
    pub fn of(definition: &Occurrence) -> Self {
        let Some(declaration) = definition.get_declaration() else {
            return match definition.get_role() {
                _ if !definition.is_name() => Self::TopLevel,
                // `self.name = …`, or a property of an object literal.
                Role::Member | Role::Key
                    if definition.file.get_family() == Some(LanguageFamily::Python) =>
                {
                    Self::Field
                }
                _ => Self::Unknown,
            };
        };
        let function = definition.get_enclosing_function().map(|function| &function.qualified_name);
        match (declaration.kind, definition.file.get_family()) {
            (DeclarationKind::Method, _) => Self::Method,
            (DeclarationKind::Field, _) => Self::Field,
            (DeclarationKind::Parameter, Some(LanguageFamily::JavaScript))
                if function.is_some_and(|name| name.ends_with("constructor")) =>
            {
                Self::Field
            }
            (DeclarationKind::Parameter, Some(LanguageFamily::Python)) => Self::KeywordParameter,
            (DeclarationKind::Parameter | DeclarationKind::Local, _) => Self::Local,
            _ => Self::TopLevel,
        }
    }

    pub fn is_member(self) -> bool {
        matches!(self, Self::Method | Self::Field)
    }

    /// Whether the code at `occurrence` could name a target of this kind, declared at `declaration`.
    pub fn may_be_named_by(
        self,
        occurrence: &Occurrence,
        declaration: Option<&Occurrence>,
    ) -> bool {
        use LanguageFamily::{C, DotNet, Go, JavaScript, Jvm, Python, Ruby, Rust};
        let Some(family) = occurrence.file.get_family() else { return true };
        match (self, occurrence.get_role()) {
            (Self::Local, _) => false,
            // An override has the same parameter.
            (Self::KeywordParameter, role) => {
                matches!(role, Role::Key | Role::Unknown)
                    || role != Role::Member
                        && occurrence.get_function_name()
                            == declaration.and_then(Occurrence::get_function_name)
            }
            (_, Role::Declaration) => match Self::of(occurrence) {
                Self::Local | Self::KeywordParameter => false,
                other => self == Self::Unknown || other.is_member() == self.is_member(),
            },
            (Self::Unknown, _) | (_, Role::Unknown | Role::Path) => true,
            (Self::TopLevel, Role::Member) => !matches!(family, Rust | C),
            (Self::TopLevel, Role::Key) => matches!(family, JavaScript | Go),
            (Self::TopLevel, _) => true,
            (_, Role::Name | Role::Import) => match family {
                C | Jvm | DotNet | Ruby => true,
                // An imported enum variant.
                Rust => self == Self::Field,
                // A class body sees its own members.
                Python => occurrence.get_enclosing_type().is_some_and(|class| {
                    occurrence.get_enclosing_function().is_none_or(|function| {
                        function.range.start < class.range.start
                            || occurrence.offset < function.name_range.start
                    })
                }),
                _ => false,
            },
            (Self::Method, Role::Key | Role::Shorthand | Role::PatternShorthand) => {
                family == JavaScript
            }
            _ => true,
        }
    }
}

/// Whether the string at `occurrence` may be a key that the type checker binds to `declaration`.
pub fn is_typed_key(occurrence: &Occurrence, declaration: &Occurrence) -> bool {
    let (text, range) = (&occurrence.file.text, occurrence.get_range());
    let is_whole_string = ["\"", "'"].iter().any(|quote| {
        text.as_str()[..range.start].ends_with(quote)
            && text.as_str()[range.end..].starts_with(quote)
    });
    is_whole_string
        && TargetKind::of(declaration).is_member()
        && match occurrence.file.get_family() {
            Some(LanguageFamily::Python) => has_base(declaration, "TypedDict"),
            Some(LanguageFamily::JavaScript) => {
                let line = text.get_line(text.get_line_number(occurrence.offset));
                ["Pick<", "Omit<"].iter().any(|utility| line.contains(utility))
            }
            _ => false,
        }
}

/// Whether `occurrence` is a keyword argument that cannot set the Python `field`: its class declares
/// an initializer, whose parameters are symbols of their own.
pub fn is_initializer_keyword(occurrence: &Occurrence, field: &Occurrence) -> bool {
    let class =
        field.get_enclosing_type().map(|class| &field.file.text.as_str()[class.range.clone()]);
    let parameters = class.and_then(|class| {
        class.split_once("def __init__(")?.1.split("):").next()?.split("->").next()
    });
    let call = occurrence.file.text.as_str()[..occurrence.offset]
        .rsplit("\n\n")
        .next()
        .unwrap_or_default();
    occurrence.file.get_family() == Some(LanguageFamily::Python)
        && occurrence.get_role() == Role::Key
        && TargetKind::of(field) == TargetKind::Field
        && parameters.is_some_and(|parameters| !parameters.contains("**"))
        && !["replace(", "evolve("].iter().any(|copier| call.contains(copier))
}
