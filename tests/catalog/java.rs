//! jdtls leaves a project's files alone, and loads its Lombok.

use crate::cases::JDTLS;
use lspd_test_kit::get_servers_dir;
use std::fs;

const ECLIPSE_PROJECT: &str = "<projectDescription><name>app</name>\
    <buildSpec><buildCommand><name>org.eclipse.jdt.core.javabuilder</name></buildCommand></buildSpec>\
    <natures><nature>org.eclipse.jdt.core.javanature</nature></natures></projectDescription>";
const ECLIPSE_CLASSPATH: &str = r#"<classpath><classpathentry kind="src" path="src"/>
    <classpathentry kind="con" path="org.eclipse.jdt.launching.JRE_CONTAINER"/>
    <classpathentry kind="output" path="bin"/></classpath>"#;

#[test]
#[ignore = "scripts/test-catalog runs it"]
fn jdtls_changes_no_file_of_an_eclipse_project() {
    let project = JDTLS.create_project().trusted();
    project.write(".project", ECLIPSE_PROJECT);
    project.write(".classpath", ECLIPSE_CLASSPATH);
    project.replace("src/App.java", "\"you\"", "1");
    let list_files = || project.run_shell("find . | sort; find . -type f | sort | xargs cksum");
    let before = list_files();

    project.lspctl("check --timeout 300").assert_error_at("src/App.java:2:");
    let references = project.lspctl("references src/Greeter.java:greet --timeout 300");
    references.assert_contains("src/App.java:2:");
    project.lspctl("stop").assert_exit(0);
    assert_eq!(list_files(), before);
}

#[test]
#[ignore = "scripts/test-catalog runs it"]
fn jdtls_resolves_members_that_lombok_generates() {
    let project = JDTLS.create_project().trusted();
    let jar = get_servers_dir().join("packages/lombok/usr/share/java/lombok.jar");
    project.write("lib/lombok.jar", fs::read(jar).unwrap());
    let source = "@lombok.Data\npublic class User {\n    private String name;\n    String copy = getName();\n}\n";
    project.write("src/User.java", source);
    let check = || project.lspctl("check src/User.java --timeout 300");
    check().assert_clean();
    project.replace("src/User.java", "String name", "int name");
    check().assert_error_at("src/User.java:4:");
}
