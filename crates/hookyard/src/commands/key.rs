//! API keys.

use anyhow::{Context, Result};
use clap::Subcommand;
use hookyard_signature::Secret;
use reqwest::StatusCode;
use serde_json::json;

use super::{
    flags::{Extent, given},
    parse,
};
use crate::{
    client::{Client, Record, unless},
    data_dir::{ADMIN_KEY, DataDir, NEXT_ADMIN_KEY},
    output::{Output, note},
};

const SCOPES: [&str; 6] = ["publish", "consume", "read", "payloads", "manage", "metrics"];

#[derive(Subcommand)]
pub(super) enum KeyCommand {
    /// List keys
    List(Extent),
    /// Create a key, and print its secret this once
    Add {
        /// What it is for
        name: String,
        /// What it may do; may be repeated, or separated by commas
        #[arg(long = "scope", alias = "scopes", value_name = "SCOPE", required = true)]
        #[arg(value_delimiter = ',', value_parser = SCOPES)]
        scopes: Vec<String>,
        /// Bind it to this tenant [default: it reaches all]
        #[arg(long, value_parser = parse::key)]
        tenant: Option<String>,
    },
    /// Revoke a key
    Revoke {
        /// As in `key list`
        #[arg(value_parser = parse::key)]
        id: String,
    },
    /// Replace the admin key on every node
    RotateAdmin {
        /// How long the old one goes on working
        #[arg(long, value_name = "TIME", default_value = "0s", value_parser = parse::seconds)]
        overlap: u32,
    },
}

impl KeyCommand {
    pub(super) async fn run(self, client: &Client, out: Output) -> Result<()> {
        match self {
            Self::List(extent) => {
                let columns = ["id", "name", "admin", "scopes", "tenant", "created_at", "revoked_at"];
                out.list(extent.of(client.get("/v1/keys")), &columns).await
            }
            Self::Add { name, scopes, tenant } => {
                let request = given(json!({"name": name, "scopes": scopes, "tenant": tenant}));
                print_once(&client.post("/v1/keys").json(&request).record().await?, out)
            }
            Self::Revoke { id } => {
                client.delete(format_args!("/v1/keys/{id}")).bytes().await?;
                out.either(&json!({"id": id, "revoked": true}), format_args!("Revoked {id}."))
            }
            Self::RotateAdmin { overlap } => match client.folder_of_key() {
                Some(folder) => rotate_in_folder(client, folder, overlap, out).await,
                None => {
                    print_once(&rotate(client, overlap, None).await?, out)?;
                    note("Put it in HOOKYARD_ADMIN_KEY on every node, and wherever else the old one was.");
                    Ok(())
                }
            },
        }
    }
}

/// The secret alone is the output, so that `$(…)` can take it.
fn print_once(key: &Record, out: Output) -> Result<()> {
    out.either(key, key.text("secret"))?;
    note(format_args!("That is the secret of {}. It is not shown again.", key.text("id")));
    Ok(())
}

async fn rotate(client: &Client, overlap: u32, secret: Option<&Secret>) -> Result<Record> {
    let request = given(json!({"overlap_seconds": overlap, "secret": secret}));
    client.post("/v1/keys/admin/rotate").json(&request).record().await
}

/// The new key is on disk before the server hears of it, and a run that was cut short is finished by the next.
async fn rotate_in_folder(client: &Client, folder: &DataDir, overlap: u32, out: Output) -> Result<()> {
    let next = folder.key_or_new(NEXT_ADMIN_KEY)?;
    let finish = async {
        let known = client.with_key(next.clone()).get("/v1/keys").query(json!({"limit": 1})).bytes().await;
        if unless(StatusCode::UNAUTHORIZED, known)?.is_none() {
            rotate(client, overlap, Some(&next)).await?;
        }
        folder.promote_admin_key()
    };
    let waiting = folder.file(NEXT_ADMIN_KEY);
    finish.await.with_context(|| format!("the new key waits in {}; run this again to finish", waiting.display()))?;
    let file = folder.file(ADMIN_KEY).display().to_string();
    let text = format!("The new admin key is in {file}. Update any copy of the old one, as in HOOKYARD_ADMIN_KEY.");
    out.either(&json!({"file": file}), text)
}
