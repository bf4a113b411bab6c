//! Describes and runs the tools.

use super::{
    arguments::{Diagnostics, Navigation, Refactoring, SourceFix},
    call::ToolCall,
    operations::{OPERATIONS, Tool, ToolOperation},
};
use anyhow::{Context, Result};
use clap::ValueEnum;
use rmcp::model::{self, JsonObject, ToolAnnotations};
use schemars::{JsonSchema, generate::SchemaSettings};
use serde_json::{Value, json};

impl Tool {
    pub fn name(self) -> String {
        self.to_possible_value().expect("every tool has a name").get_name().to_owned()
    }

    pub fn is_read_only(self) -> bool {
        matches!(self, Self::Navigation | Self::Diagnostics)
    }

    pub fn describe(self) -> model::Tool {
        let mut schema = self.build_schema();
        let description = schema.remove("description").unwrap_or_default();
        let description = description.as_str().unwrap_or_default().replace('\n', " ");
        let hints = ToolAnnotations::new().read_only(self.is_read_only()).open_world(false);
        model::Tool::new(self.name(), description, schema).with_annotations(hints)
    }

    pub async fn run(self, call: &mut ToolCall<'_>, mut arguments: JsonObject) -> Result<()> {
        // Gemini CLI adds this argument to every tool's schema, and forwards it.
        arguments.remove("wait_for_previous");
        // Some models set every unused argument to `null` or an empty string.
        arguments.retain(|_, value| !value.is_null() && value != "");
        (self.select_operation(&mut arguments)?.run)(call, arguments).await
    }

    /// Returns the argument of this tool that corresponds to the CLI flag `--{long_name}`.
    pub fn find_argument_for_flag(self, long_name: &str) -> Option<String> {
        let name = self.list_operations().find_map(|operation| {
            let command = (operation.add_cli_arguments)(clap::Command::new(operation.name));
            let flag = command.get_arguments().find(|flag| flag.get_long() == Some(long_name))?;
            Some(flag.get_id().to_string())
        })?;
        self.build_schema()["properties"].get(&name).is_some().then_some(name)
    }

    fn list_operations(self) -> impl Iterator<Item = &'static ToolOperation> {
        OPERATIONS.iter().filter(move |operation| operation.tool == self)
    }

    /// The values of the `operation` argument: names, then aliases.
    fn list_operation_names(self) -> Vec<&'static str> {
        let aliases = self.list_operations().flat_map(|operation| operation.aliases).copied();
        self.list_operations().map(|operation| operation.name).chain(aliases).collect()
    }

    fn has_operation_argument(self) -> bool {
        self.list_operations().count() > 1
    }

    /// The other tools default to their first operation.
    fn requires_operation_argument(self) -> bool {
        matches!(self, Self::Navigation | Self::Refactoring)
    }

    /// Removes `operation` from `arguments`, and looks it up.
    fn select_operation(self, arguments: &mut JsonObject) -> Result<&'static ToolOperation> {
        let name = self.has_operation_argument().then(|| arguments.remove("operation")).flatten();
        let is_selected = |operation: &&ToolOperation| match &name {
            Some(name) => {
                name == operation.name || operation.aliases.iter().any(|alias| name == alias)
            }
            None => !self.requires_operation_argument(),
        };
        self.list_operations().find(is_selected).with_context(|| {
            format!("`operation` must be one of: {}", self.list_operation_names().join(", "))
        })
    }

    fn build_schema(self) -> JsonObject {
        let mut schema = match self {
            Self::Navigation => build_portable_schema::<Navigation>(),
            Self::Diagnostics => build_portable_schema::<Diagnostics>(),
            Self::SourceFix => build_portable_schema::<SourceFix>(),
            Self::Refactoring => build_portable_schema::<Refactoring>(),
        };
        if self.has_operation_argument() {
            schema["properties"]["operation"] =
                json!({ "type": "string", "enum": self.list_operation_names() });
        }
        if self.requires_operation_argument() {
            let required = schema.entry("required").or_insert(json!([]));
            required.as_array_mut().expect("`required` is an array").push("operation".into());
        }
        schema
    }
}

/// Uses only the subset of JSON Schema that every model's API accepts.
fn build_portable_schema<T: JsonSchema>() -> JsonObject {
    let settings =
        SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
    let mut schema = T::json_schema(&mut settings.into_generator()).to_value();
    let properties = schema["properties"].as_object_mut().into_iter().flatten();
    for property in properties.filter_map(|(_, property)| property.as_object_mut()) {
        property.retain(|key, _| !["default", "format", "minimum"].contains(&key.as_str()));
        if let Some(Value::Array(types)) = property.get("type") {
            property["type"] = types[0].clone();
        }
        if let Some(Value::Array(values)) = property.get_mut("enum") {
            values.retain(|value| !value.is_null());
        }
        if let Some(Value::String(description)) = property.get_mut("description") {
            *description = description.replace('\n', " ");
        }
    }
    schema.as_object().cloned().unwrap_or_default()
}
