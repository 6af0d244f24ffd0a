use crate::sample::{Sample, SampleProject, assert_output, outcomes};

/// The versions are those that Debian's repository of Maven artifacts has. Its Surefire waits ten
/// seconds for a fork to end, so the tests run in Maven's own process.
const POM: &str = "<project><modelVersion>4.0.0</modelVersion>
<groupId>test.example</groupId><artifactId>app</artifactId><version>1</version>
<properties><maven.compiler.source>8</maven.compiler.source>
<maven.compiler.target>8</maven.compiler.target><forkCount>0</forkCount></properties>
<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId>
<version>4.x</version></dependency></dependencies></project>";

pub const MAVEN: Sample = Sample {
    runner: "maven",
    files: &[("app/pom.xml", POM)],
    command: r#"cd app && mvn -q -o -Dmaven.repo.local="$TOOLS/maven" test"#,
    test_file: "app/src/test/java/SumTest.java",
    tells_file: false,
    header: "import org.junit.*;\npublic class SumTest {\n",
    footer: "}\n",
    test: "@Test public void NAME() throws Exception { Assert.assertTrue(\"NAME went wrong\", \
           CONDITION); }\n",
    id: "SumTest::NAME",
    shell_succeeds: r#"new ProcessBuilder("sh", "-c", "cd ..; COMMAND").start().waitFor() == 0"#,
};

const BUILD_GRADLE: &str = "apply plugin: 'java'
dependencies { testImplementation files('/usr/share/java/junit4.jar', \
                            '/usr/share/java/hamcrest.jar') }";

pub const GRADLE: Sample = Sample {
    runner: "gradle",
    files: &[("app/build.gradle", BUILD_GRADLE)],
    command: r#"gradle -q --offline --no-daemon -g "$TOOLS/gradle" --project-cache-dir "$HOME/cache" -p app test"#,
    ..MAVEN
};

#[test]
#[ignore = "needs .ci/runners"]
fn the_reports_of_a_module_are_read_only_when_the_command_writes_them() {
    for sample in [MAVEN, GRADLE] {
        let project = sample.project();
        let setup = "import org.junit.*; public class SetupTest { @Test public void a() {}
            @BeforeClass public static void setUp() { throw new Error(\"no database\"); } }";
        project.write("app/src/test/java/SetupTest.java", setup);
        let run = project.run_once(sample.command);
        let expected = [
            "Broken SetupTest",
            "Failed SumTest::bad",
            "Passed SumTest::good",
        ];
        assert_eq!(outcomes(&run), expected);
        assert_eq!((&*run.runner, &*run.dir), (sample.runner, "app"));
        assert_output(&run, "SumTest::bad", "bad went wrong");
        assert_output(&run, "SetupTest", "no database");

        project.write(sample.test_file, "does not compile");
        assert_eq!(project.run(sample.command).runs, []);
    }
}

#[test]
#[ignore = "needs .ci/runners"]
fn the_users_globs_find_other_reports() {
    let report = r#"<testsuite name="s"><testcase classname="c" name="a"/>
        <testcase classname="c" name="a"><failure message="wrong"/></testcase></testsuite>"#;
    let mut project = SampleProject::new(&[("report", report), ("out/a/stale.xml", report)]);
    project.junit = vec!["out/*/*.xml".into(), "**/new.xml".into()];
    let run = project.run_once("cp report out/a/new.xml; echo '<coverage/>' >out/a/other.xml");
    assert_eq!(outcomes(&run), ["Passed c::a", "Failed c::a #2"]);
    assert_eq!(project.run("cp report out/unmatched.xml").runs, []);
}
