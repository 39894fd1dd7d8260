//! The lab's Java: Kafka's jars from Maven, and our own few classes. Both are kept in the cache.

use std::ffi::OsString;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

const POM: &str = include_str!("../pom.xml");
const APICURIO: &str = "2.3.1.Final";
const SINK_SERVICE: &str = "META-INF/services/org.apache.kafka.connect.sink.SinkConnector";
const SOURCES: [(&str, &str); 4] = [
    ("IamValidator.java", include_str!("../java/lab/IamValidator.java")),
    ("Tether.java", include_str!("../java/lab/Tether.java")),
    ("LabSinkConnector.java", include_str!("../java/lab/LabSinkConnector.java")),
    (SINK_SERVICE, "lab.LabSinkConnector\n"),
];

/// `PENSTOCK_CACHE`, or the platform's cache folder. `./dev` uses the same one.
fn cache_folder() -> Result<PathBuf> {
    let standard = || Some(directories::BaseDirs::new()?.cache_dir().join("penstock"));
    std::env::var_os("PENSTOCK_CACHE")
        .map(PathBuf::from)
        .or_else(standard)
        .context("there is no cache folder")
}

pub fn class_path() -> Result<OsString> {
    Ok(std::env::join_paths([downloaded("kafka", POM)?.join("*"), classes()?])?)
}

pub fn class_path_of_release(release: &str) -> Result<OsString> {
    let pom = include_str!("../worker-pom.xml").replace("{RELEASE}", release);
    Ok(std::env::join_paths([
        downloaded(&format!("connect-{release}"), &pom)?.join("*"),
        classes()?,
    ])?)
}

/// Apicurio's own jar names all of the others that it needs.
pub fn registry_class_path() -> Result<OsString> {
    let artifact = format!("io.apicurio:apicurio-registry-app:{APICURIO}:tar.gz:all");
    let folder = cached("registry", &artifact, |folder| {
        eprintln!("Downloading the lab's schema registry…");
        let goal = [
            "-q",
            "-B",
            "dependency:copy",
            &format!("-Dartifact={artifact}"),
            "-DoutputDirectory=.",
        ];
        run(Command::new("mvn").args(goal).current_dir(folder))?;
        let archive = format!("apicurio-registry-app-{APICURIO}-all.tar.gz");
        run(Command::new("tar").args(["xzf", &archive]).current_dir(folder))?;
        Ok(fs::remove_file(folder.join(archive))?)
    })?;
    let runner = folder.join(format!("apicurio-registry-app-{APICURIO}-runner.jar"));
    Ok(std::env::join_paths([runner, classes()?])?)
}

fn classes() -> Result<PathBuf> {
    let jars = downloaded("kafka", POM)?.join("*");
    cached("classes", (POM, SOURCES), |folder| {
        fs::create_dir_all(folder.join("META-INF/services"))?;
        for (name, text) in SOURCES {
            fs::write(folder.join(name), text)?;
        }
        let java = SOURCES.iter().map(|(name, _)| name).filter(|name| name.ends_with(".java"));
        run(Command::new("javac")
            .args(["-proc:none", "-d", ".", "-cp"])
            .arg(&jars)
            .args(java)
            .current_dir(folder))
    })
}

/// A folder for a worker's `plugin.path`, with Debezium's PostgreSQL connector in it.
pub fn debezium() -> Result<PathBuf> {
    let plugin = downloaded("debezium", include_str!("../debezium-pom.xml"))?;
    Ok(plugin.parent().context("the jars are in a folder")?.to_owned())
}

fn downloaded(name: &str, pom: &str) -> Result<PathBuf> {
    let folder = cached(name, pom, |folder| {
        eprintln!("Downloading the lab's {name} jars…");
        fs::write(folder.join("pom.xml"), pom)?;
        let goal = ["-q", "-B", "dependency:copy-dependencies", "-DoutputDirectory=lib"];
        run(Command::new("mvn").args(goal).current_dir(folder))
    })?;
    Ok(folder.join("lib"))
}

/// A folder made once for each distinct `input`. One that was left half made is never used.
pub fn cached(
    name: &str,
    input: impl Hash,
    make: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    let mut hasher = DefaultHasher::new();
    input.hash(&mut hasher);
    let parent = cache_folder()?.join("lab");
    let folder = parent.join(format!("{name}-{:x}", hasher.finish()));
    if !folder.exists() {
        fs::create_dir_all(&parent)?;
        let scratch = tempfile::tempdir_in(&parent)?;
        make(scratch.path())?;
        // Another process may have got there first, which is just as good.
        let renamed = fs::rename(scratch.path(), &folder);
        ensure!(folder.exists(), "{} could not be made: {renamed:?}", folder.display());
    }
    Ok(folder)
}

pub fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output = command.output().with_context(|| missing(&program))?;
    let said = [output.stdout, output.stderr].concat();
    ensure!(output.status.success(), "{program} failed: {}", String::from_utf8_lossy(&said).trim());
    Ok(())
}

pub fn missing(program: &str) -> String {
    let needs = match program {
        "micromamba" => "it fetches kube-apiserver and etcd; see https://mamba.readthedocs.io",
        "python3" => "the stand-in for AWS needs Python 3",
        "openssl" => "it makes the lab's keys",
        _ => "the lab needs a JDK (17 or later) and Maven",
    };
    format!("{program} could not be run; {needs}")
}
