//! Makes the server's tenants, sources and endpoints match what files declare.

mod declared;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;

use self::declared::Declared;
use super::flags::{InTenant, tenant_path};
use crate::{
    Usage,
    client::{Client, Record, Refusal},
    output::{Output, counted, whole_table},
    toml_file::File,
};

#[derive(Args)]
pub(super) struct Apply {
    /// TOML with tables such as [endpoints.KEY], [sources.KEY] and [tenants.KEY.endpoints.KEY]; - for standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// In each tenant that the files speak of, delete the endpoints and sources that they do not declare
    #[arg(long)]
    prune: bool,
    #[command(flatten)]
    tenant: InTenant,
}

impl Apply {
    pub(super) async fn run(self, client: &Client, out: Output) -> Result<()> {
        let files = self.files.iter().map(|path| File::read(path)).collect::<Result<Vec<_>, _>>()?;
        let tenants = Declared::gather(&files, &self.tenant.tenant)?;
        ensure!(!tenants.is_empty(), Usage("nothing is declared; add a table such as [endpoints.KEY]".into()));

        // The server checks one tenant at a time, so a mistake in the last must be found before the first changes.
        let mut changes = Vec::new();
        for tenant in &tenants {
            changes.extend(self.send(client, tenant, true).await?);
        }
        if !self.dry_run {
            changes.clear();
            for (done, tenant) in tenants.iter().enumerate() {
                let cut_short = || format!("stopped after {}; run it again", counted(done as u64, "tenant"));
                changes.extend(self.send(client, tenant, false).await.with_context(cut_short)?);
            }
        }
        out.either(&changes, self.report(&changes))
    }

    async fn send(&self, client: &Client, tenant: &Declared<'_>, dry_run: bool) -> Result<Vec<Record>> {
        let mut request = tenant.request(client.has(&tenant_path(&tenant.key, "")).await?);
        request["prune"] = self.prune.into();
        request["dry_run"] = dry_run.into();
        match client.post(tenant_path(&tenant.key, "/apply")).json(&request).data().await {
            Ok(changes) => Ok(changes.into_iter().map(|change| change.with("tenant", &tenant.key)).collect()),
            Err(error) => {
                let field = error.downcast_ref::<Refusal>().and_then(|refusal| refusal.field.as_deref());
                let place = field.and_then(|field| tenant.locate(field));
                Err(error.context(place.unwrap_or_else(|| format!("in the tenant {}", tenant.key))))
            }
        }
    }

    fn report(&self, all: &[Record]) -> String {
        let changes: Vec<_> = all.iter().filter(|change| change.text("action") != "none").cloned().collect();
        if changes.is_empty() {
            return "Everything is as declared.".into();
        }
        let table = whole_table(&changes, &["action", "tenant", "kind", "key", "fields"]);
        let count = counted(changes.len() as u64, "change");
        if self.dry_run {
            format!("{table}\n\nWould make {count}. This was a dry run.")
        } else {
            format!("{table}\n\nMade {count}.")
        }
    }
}
