//! `sign` and `verify`, which need no server.

use std::{
    io::{IsTerminal, Read, stdin},
    path::PathBuf,
    time::Duration,
};

use anyhow::{Context, Result, bail};
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, header::CONTENT_TYPE};
use clap::Args;
use hookyard_model::Timestamp;
use hookyard_signature::{Draft, Request, Scheme, Secret, Trust};

use super::{parse, sample::new_event_id};
use crate::{
    Usage,
    output::{note, printable, say},
};

/// A request, whose body is on standard input.
#[derive(Args)]
struct RequestFlags {
    /// A provider's name, standard, x-webhook, nextpdf, or {"hmac": {…}}
    #[arg(long)]
    scheme: Scheme,
    /// The secret or key; may be repeated
    #[arg(long = "secret", value_name = "SECRET", required = true, allow_hyphen_values = true)]
    secrets: Vec<Secret>,
    /// A header of the request; may be repeated
    #[arg(long = "header", short = 'H', value_name = "NAME: VALUE", value_parser = parse::header)]
    headers: Vec<(HeaderName, HeaderValue)>,
    /// The public URL with its query, for schemes that sign it
    #[arg(long)]
    url: Option<String>,
    /// The time to go by, in Unix seconds [default: now]
    #[arg(long, value_name = "UNIX", value_parser = clap::value_parser!(i64).range(0..1 << 40))]
    now: Option<i64>,
}

impl RequestFlags {
    fn unix_millis(&self) -> i64 {
        self.now.map_or(Timestamp::now().millis(), |seconds| seconds * 1000)
    }

    fn draft(&self, method: &Method) -> Result<Draft> {
        self.scheme.check().map_err(|why| Usage(format!("--scheme: {why}")))?;
        if self.url.is_none() && (self.scheme.signs_url() || method == Method::GET) {
            bail!(Usage(format!("`{}` needs the request's URL; give --url", self.scheme)));
        }
        let mut body = Vec::new();
        if !stdin().is_terminal() {
            stdin().read_to_end(&mut body).context("cannot read standard input")?;
        } else if method != Method::GET {
            bail!(Usage("give the body on standard input, as in `< body.json`".into()));
        }
        let headers = HeaderMap::from_iter(self.headers.clone());
        Ok(Draft { url: self.url.clone().unwrap_or_default(), headers, body })
    }
}

#[derive(Args)]
pub(crate) struct Verify {
    #[command(flatten)]
    request: RequestFlags,
    #[arg(long, default_value = "POST", value_parser = |name: &str| name.to_uppercase().parse::<Method>())]
    method: Method,
    /// For Meta's handshake
    #[arg(long, value_name = "TOKEN", allow_hyphen_values = true)]
    verify_token: Option<Secret>,
    /// How old a signed time may be [default: the scheme's own]
    #[arg(long, value_name = "SECONDS")]
    tolerance_seconds: Option<u32>,
}

impl Verify {
    pub(crate) fn run(self) -> Result<()> {
        let RequestFlags { scheme, secrets, .. } = &self.request;
        secrets.iter().try_for_each(|secret| scheme.check_secret(secret))?;
        let draft = self.request.draft(&self.method)?;
        let trust = Trust {
            secrets,
            verify_token: self.verify_token.as_ref(),
            tolerance: self.tolerance_seconds.map(|seconds| Duration::from_secs(seconds.into())),
            unix_millis: self.request.unix_millis(),
        };
        let request = Request { method: &self.method, ..Request::from(&draft) };
        let verified = match scheme.verify(&request, &trust) {
            Ok(verified) => verified,
            Err(why) if why.kind() == "mismatch" && draft.body.ends_with(b"\n") => {
                bail!("{why}; the body ends with a line break, which an editor may have added")
            }
            Err(why) => bail!("{why}"),
        };
        say("valid");
        let reply =
            verified.reply.filter(|_| verified.is_handshake).map(|reply| format!("{} {}", reply.status, reply.body));
        for (name, value) in [
            ("event id", verified.event_id),
            ("type", verified.event_type),
            ("note", verified.unreadable),
            ("answer", reply),
        ] {
            if let Some(value) = value {
                print_field(name, value.as_bytes());
            }
        }
        Ok(())
    }
}

#[derive(Args)]
pub(crate) struct Sign {
    #[command(flatten)]
    request: RequestFlags,
    /// The event's id, for schemes that send it in a header [default: a random one]
    #[arg(long)]
    id: Option<String>,
    /// The event's type, for schemes that send it in a header
    #[arg(long = "type", value_name = "TYPE", default_value = "sample")]
    event_type: String,
    /// Where to write the signed body, for schemes that put a signature or a time into it
    #[arg(long, value_name = "PATH")]
    body_out: Option<PathBuf>,
}

impl Sign {
    /// Prints the headers as `curl -H @FILE` reads them.
    pub(crate) fn run(self) -> Result<()> {
        let RequestFlags { scheme, secrets, .. } = &self.request;
        let mut draft = self.request.draft(&Method::POST)?;
        // What curl would send otherwise.
        let is_json = serde_json::from_slice::<serde::de::IgnoredAny>(&draft.body).is_ok();
        let content_type = if is_json { "application/json" } else { "application/x-www-form-urlencoded" };
        draft.headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static(content_type));
        let (url, body) = (draft.url.clone(), draft.body.clone());
        let id = self.id.unwrap_or_else(new_event_id);
        scheme.sign(&mut draft, secrets, &id, &self.event_type, self.request.unix_millis())?;
        match self.body_out {
            Some(path) => {
                std::fs::write(&path, &draft.body).with_context(|| format!("cannot write {}", path.display()))?
            }
            None if draft.body != body => bail!(Usage(format!("`{scheme}` writes into the body; give --body-out"))),
            None => {}
        }
        for (name, value) in &draft.headers {
            print_field(name.as_str(), value.as_bytes());
        }
        if draft.url != url {
            note(format_args!("Send it to {}", draft.url));
        }
        Ok(())
    }
}

fn print_field(name: &str, value: &[u8]) {
    say(format_args!("{name}: {}", printable(value)));
}
