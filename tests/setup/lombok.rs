//! Which Lombok jar jdtls is started with. `catalog/java.rs` runs the real server.

use crate::support::*;
use lspd_test_kit::Project;

#[test]
fn agent_is_the_vendored_or_declared_or_newest_jar() {
    let project = Project::with(&[("pom.xml", "<modules>"), ("A.java", "class A {}\n")])
        .with_echo_server("jdtls")
        .trusted();
    let get_agent = || {
        let inputs = project.get_server_inputs("A.java").to_string();
        let agent = inputs.split_once("-javaagent:").map(|(_, rest)| rest.split('"').next());
        agent.flatten().and_then(|path| path.rsplit('/').next()).map(str::to_owned)
    };
    let install_jar = |version: &str| {
        let dir = project.home_dir().join(".m2/repository/org/projectlombok/lombok").join(version);
        project.write(dir.join(format!("lombok-{version}.jar")), "");
        project.write(dir.join(format!("lombok-{version}-sources.jar")), "");
    };
    project.write("module/pom.xml", "<artifactId>lombok</artifactId>");
    project.lspctl("doctor").assert_contains("runs without Lombok");
    assert_eq!(get_agent(), None);

    ["1.18.8", "1.18.30"].into_iter().for_each(install_jar);
    assert_eq!(get_agent().unwrap(), "lombok-1.18.30.jar");
    project.write("module/pom.xml", "<artifactId>lombok</artifactId><version>1.18.8</version>");
    assert_eq!(get_agent().unwrap(), "lombok-1.18.8.jar");
    project.write("module/pom.xml", "");
    assert_eq!(get_agent(), None);
    project.write("lib/lombok.jar", "");
    assert_eq!(get_agent().unwrap(), "lombok.jar");
}
