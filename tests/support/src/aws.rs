//! The stand-in for AWS, and a command line whose AWS files lead to it.

use std::fs;
use std::sync::LazyLock;

use anyhow::Result;
use penstock_lab::msk::{Aws, Connector, Moto, REGION};

use crate::cli::Cli;
use crate::{scratch, shared};

/// Anything that is not sent to the stand-in goes to AWS over HTTPS, and so ends here.
pub const NO_WAY_OUT: (&str, &str) = ("HTTPS_PROXY", "http://127.0.0.1:1");

pub async fn account(connectors: impl IntoIterator<Item = Connector>) -> Result<Aws> {
    static MOTO: LazyLock<Moto> = LazyLock::new(|| {
        shared(async || {
            fs::create_dir_all(scratch("moto"))?;
            Moto::start(&scratch("moto")).await
        })
    });
    Aws::start(&MOTO, connectors).await
}

impl Cli {
    /// With no connection. `config` is `~/.aws/config`, where `{URL}` stands for the stand-in's.
    pub fn with_aws_config(aws: &Aws, config: &str) -> Result<Self> {
        let mut cli = Self::new()?;
        cli.env.push(NO_WAY_OUT);
        fs::create_dir(cli.folder().join(".aws"))?;
        let lines: Vec<&str> = config.lines().map(str::trim).collect();
        fs::write(cli.folder().join(".aws/config"), lines.join("\n").replace("{URL}", &aws.url))?;
        Ok(cli)
    }

    /// With one saved connection, named `test`, which uses the profile `ops`.
    pub async fn on_aws(aws: &Aws, options: &[&str]) -> Result<Self> {
        let cli = Self::with_aws_config(aws, &keys("ops", "AKIAOPS"))?;
        cli.add_msk("test", aws, &[&["--profile", "ops"], options].concat()).await?;
        Ok(cli)
    }

    pub async fn add_msk(&self, name: &str, aws: &Aws, options: &[&str]) -> Result<()> {
        let add = ["connection", "add", name, "--msk", REGION, "--endpoint", &aws.url];
        self.ok(&[&add, options].concat()).await.map(drop)
    }
}

/// A profile with keys that the lab's broker takes too.
pub fn keys(profile: &str, id: &str) -> String {
    format!(
        "[profile {profile}]
        region = {REGION}
        aws_access_key_id = {id}
        aws_secret_access_key = secret-of-{id}
        "
    )
}
