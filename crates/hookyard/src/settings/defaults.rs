use clap::{ArgAction, Args, builder::BoolishValueParser};
use hookyard_model::{EndpointDefaults, RetryPolicy, Signatures};

use super::values;

#[derive(Args)]
#[command(next_help_heading = "Defaults for endpoints")]
pub(super) struct DefaultSettings {
    /// For endpoints saved from now on: names with commas between, or JSON [default: standard]
    #[arg(long, value_name = "FORMAT", value_parser = values::signatures)]
    default_signature: Option<Signatures>,
    /// For a whole attempt
    #[arg(long, value_name = "SECONDS", default_value_t = EndpointDefaults::default().timeout_seconds,
          value_parser = clap::value_parser!(u32).range(1..=300))]
    default_timeout_seconds: u32,
    /// quick, aggressive, or JSON [default: 24 attempts, 5 s to 6 h apart]
    #[arg(long, value_name = "POLICY", value_parser = values::retry)]
    default_retry: Option<RetryPolicy>,
    /// Retry a 4xx too
    #[arg(long, value_name = "BOOL", action = ArgAction::Set, num_args = 0..=1, default_value = "false",
          default_missing_value = "true", value_parser = BoolishValueParser::new())]
    default_retry_client_errors: bool,
}

impl DefaultSettings {
    pub(super) fn for_engine(&self) -> EndpointDefaults {
        EndpointDefaults {
            signature: self.default_signature.clone().unwrap_or_default(),
            timeout_seconds: self.default_timeout_seconds,
            retry: self.default_retry.clone().unwrap_or_default(),
            retry_client_errors: self.default_retry_client_errors,
        }
    }
}
