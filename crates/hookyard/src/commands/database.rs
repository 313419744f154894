//! The commands that work on a database itself, and not through a server.

use anyhow::{Context, Result, bail};
use clap::Args;
use hookyard_store::{Progress, migrate_postgres, move_to_postgres};

use crate::{
    Usage,
    data_dir::{ADMIN_KEY, DataDir, MASTER_KEY},
    output::{progress, say},
    settings::{CommonSettings, DatabaseSettings},
};

#[derive(Args)]
pub(crate) struct Migrate {
    /// A role that is to run the server, and may not change tables
    #[arg(long, value_name = "ROLE")]
    grant_to: Option<String>,
    #[command(flatten)]
    settings: DatabaseSettings,
}

impl Migrate {
    pub(crate) async fn run(self, settings: DatabaseSettings) -> Result<()> {
        let Some(url) = settings.database_url()? else {
            bail!(Usage("set HOOKYARD_DATABASE_URL; SQLite is migrated when the server starts".into()));
        };
        let version = migrate_postgres(url.expose(), self.grant_to.as_deref()).await?;
        say(format_args!("The database has format {version}, the latest."));
        Ok(())
    }
}

#[derive(Args)]
pub(crate) struct MoveTo {
    /// A PostgreSQL database that holds no Hookyard installation
    #[arg(value_name = "URL")]
    destination: String,
    #[command(flatten)]
    settings: CommonSettings,
}

impl MoveTo {
    pub(crate) async fn run(self, settings: CommonSettings) -> Result<()> {
        let folder = DataDir(settings.data_dir);
        folder.check_in_use()?;

        let bar = progress::bar("{msg:<12} {wide_bar} {pos}/{len} rows");
        let report = |Progress { table, copied, rows }| {
            if copied == 0 {
                bar.set_message(table);
                bar.set_length(rows);
            }
            bar.set_position(copied);
            if copied == rows {
                bar.suspend(|| say(format_args!("{table:<12} {rows} rows")));
            }
        };
        let moved = move_to_postgres(&folder.database(), &self.destination, report).await;
        bar.finish_and_clear();
        moved.context("the move failed, and the SQLite installation is unchanged")?;
        folder.mark_moved()?;

        say("\nEvery count matches. Start each node with HOOKYARD_DATABASE_URL and the same two keys as before.");
        for (variable, name) in [("HOOKYARD_MASTER_KEY_FILE", MASTER_KEY), ("HOOKYARD_ADMIN_KEY_FILE", ADMIN_KEY)] {
            if folder.file(name).exists() {
                say(format_args!("  {variable}={}", folder.file(name).display()));
            }
        }
        Ok(())
    }
}
