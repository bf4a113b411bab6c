//! `check --format`: GitHub Actions annotations and SARIF. Paths are relative to the checkout,
//! which is how both locate a file in the repository.

use super::{Output, escape_control_characters, output::format_variant};
use lspd_api::{CheckAnswer, Diagnostic, ReportFormat, Severity, State};
use lspd_base::{fs::TrackedFs, text::uri};
use serde_json::{Value, json};
use std::{collections::BTreeSet, path::Path};

const SARIF_SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const SOURCE_ROOT_ID: &str = "%SRCROOT%";

/// `root` is the directory of the request.
pub fn render_report(answer: &CheckAnswer, format: ReportFormat, root: &Path, output: &mut Output) {
    let checkout = TrackedFs::default().find_checkout(root).unwrap_or(root.to_owned());
    let mut notes = answer.answer.notes.clone();
    if let omitted_count @ 1.. = answer.answer.total - answer.answer.items.len() {
        notes.push(format!("{omitted_count} more; raise --limit to see them"));
    }
    match format {
        ReportFormat::Github => render_annotations(answer, &notes, &checkout, output),
        ReportFormat::Sarif => {
            output.write_raw_line(&build_sarif_log(answer, &notes, &checkout).to_string())
        }
    }
}

/// The runner also reads commands from stderr, so the notes are annotations too.
fn render_annotations(
    answer: &CheckAnswer,
    notes: &[String],
    checkout: &Path,
    output: &mut Output,
) {
    for item in &answer.answer.items {
        let (span, level) = (&item.span, get_level(item.severity, "notice"));
        let path = span.path.strip_prefix(checkout).unwrap_or(&span.path).to_string_lossy();
        // GitHub rejects columns in an annotation of several lines.
        let columns = (span.line == span.end_line)
            .then(|| format!(",col={},endColumn={}", span.column, span.end_column));
        output.write_raw_line(&format!(
            "::{level} file={},line={},endLine={}{},title={}::{}",
            escape_property(&path),
            span.line,
            span.end_line,
            columns.unwrap_or_default(),
            escape_property(&get_rule_id(item)),
            escape_message(&item.message)
        ));
    }
    let level = if answer.answer.state == State::Fresh { "notice" } else { "warning" };
    for note in notes {
        output.write_raw_line(&format!("::{level} title=lspd::{}", escape_message(note)));
    }
    super::check::render_summary(answer, output);
}

fn escape_message(text: &str) -> String {
    escape_control_characters(&text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A"))
}

fn escape_property(text: &str) -> String {
    escape_message(text).replace(':', "%3A").replace(',', "%2C")
}

fn build_sarif_log(answer: &CheckAnswer, notes: &[String], checkout: &Path) -> Value {
    let (items, state) = (&answer.answer.items, answer.answer.state);
    let root_uri = format!("{}/", uri::from_path(checkout).trim_end_matches('/'));
    let build_result = |item: &Diagnostic| {
        let (span, file_uri) = (&item.span, uri::from_path(&item.span.path));
        let artifact = match file_uri.strip_prefix(&root_uri) {
            Some(relative) => json!({ "uri": relative, "uriBaseId": SOURCE_ROOT_ID }),
            None => json!({ "uri": file_uri }),
        };
        let region = json!({
            "startLine": span.line, "startColumn": span.column, "endLine": span.end_line, "endColumn": span.end_column,
        });
        json!({
            "ruleId": get_rule_id(item),
            "level": get_level(item.severity, "note"),
            "message": { "text": item.message },
            "locations": [{ "physicalLocation": { "artifactLocation": artifact, "region": region } }],
        })
    };
    let rules = BTreeSet::from_iter(items.iter().map(get_rule_id));
    let rules = Vec::from_iter(rules.into_iter().map(|id| json!({ "id": id })));
    let level = if state == State::Fresh { "note" } else { "warning" };
    let notifications =
        notes.iter().map(|note| json!({ "level": level, "message": { "text": note } }));
    let run = json!({
        "tool": { "driver": { "name": "lspd", "version": lspd_api::VERSION, "rules": rules } },
        "invocations": [{
            "executionSuccessful": state == State::Fresh,
            "toolExecutionNotifications": Vec::from_iter(notifications),
            "properties": { "state": format_variant(&state) },
        }],
        "originalUriBaseIds": { SOURCE_ROOT_ID: { "uri": root_uri } },
        "columnKind": "unicodeCodePoints",
        "results": Vec::from_iter(items.iter().map(build_result)),
    });
    json!({ "$schema": SARIF_SCHEMA, "version": "2.1.0", "runs": [run] })
}

fn get_level(severity: Severity, lowest_level: &str) -> &str {
    match severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Info | Severity::Hint => lowest_level,
    }
}

fn get_rule_id(item: &Diagnostic) -> String {
    item.code.as_ref().map_or(item.server.clone(), |code| format!("{}/{code}", item.server))
}
