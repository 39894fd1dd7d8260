//! What processes use, as Linux accounts for it.

use std::fs;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::figures::Amount;

/// A program with all that it started, such as its web view's processes.
pub struct Family(Vec<u32>);

impl Family {
    pub fn of(process: u32) -> Result<Self> {
        let mut all = vec![process];
        for child in children(process)? {
            all.extend(Self::of(child)?.0);
        }
        Ok(Self(all))
    }

    /// The app that a `tauri-driver` opened, without the two drivers above it.
    pub fn under_driver(driver: u32) -> Result<Self> {
        let only_child = |process| children(process)?.pop().context("the app has ended");
        Self::of(only_child(only_child(driver)?)?)
    }

    /// Proportional set size, which counts a page that processes share once.
    pub fn memory(&self) -> Result<Amount> {
        self.total("Pss:")
    }

    /// Without mapped code and files, which the kernel may take back while they are not used.
    pub fn allocated(&self) -> Result<Amount> {
        self.total("Pss_Anon:")
    }

    fn total(&self, field: &str) -> Result<Amount> {
        let kib = |process: &u32| -> Result<f64> {
            let text = fs::read_to_string(format!("/proc/{process}/smaps_rollup"))?;
            let mut words = text.split_whitespace().skip_while(|word| *word != field);
            Ok(words.nth(1).with_context(|| format!("there is no {field}"))?.parse()?)
        };
        Ok(Amount(self.0.iter().map(kib).sum::<Result<f64>>()? / 1024.0, "MiB"))
    }

    /// On a core, in user and kernel mode.
    pub fn seconds(&self) -> Result<f64> {
        const TICKS_A_SECOND: f64 = 100.0;
        let ticks = |process: &u32| -> Result<f64> {
            let text = fs::read_to_string(format!("/proc/{process}/stat"))?;
            let (_, fields) = text.rsplit_once(") ").context("there is no state")?;
            fields.split(' ').skip(11).take(2).map(|field| Ok(field.parse::<f64>()?)).sum()
        };
        Ok(self.0.iter().map(ticks).sum::<Result<f64>>()? / TICKS_A_SECOND)
    }
}

fn children(process: u32) -> Result<Vec<u32>> {
    let mut all = Vec::new();
    for thread in fs::read_dir(format!("/proc/{process}/task"))? {
        // A thread can end while the others are read.
        let listed = fs::read_to_string(thread?.path().join("children")).unwrap_or_default();
        all.extend(listed.split_whitespace().flat_map(str::parse::<u32>));
    }
    Ok(all)
}

/// The most that was resident while the command ran.
pub fn peak_memory(command: &Command) -> Result<Amount> {
    let set = command.get_envs().filter_map(|(name, value)| Some((name, value?)));
    let mut timed = Command::new("/usr/bin/time");
    timed.args(["-f", "%M"]).arg(command.get_program()).args(command.get_args());
    let output = timed.env_clear().envs(set).stdout(Stdio::null()).output()?;
    let said = String::from_utf8(output.stderr)?;
    ensure!(output.status.success(), "{said}");
    Ok(Amount(said.lines().last().unwrap_or_default().parse::<f64>()? / 1024.0, "MiB"))
}
