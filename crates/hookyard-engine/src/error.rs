use std::fmt::{self, Display};

use hookyard_model::Invalid;
use http::StatusCode;

/// A result that fails with the engine's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What kind of thing went wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// The input is wrong. Nothing was stored.
    Invalid,
    /// The input is past a limit. Nothing was stored.
    TooLarge,
    /// The source's rate limit is used up. Nothing was stored.
    TooFast,
    /// The source does not take this HTTP method.
    WrongMethod,
    /// A key is wrong, or a provider's request could not be verified.
    Unauthorized,
    /// The key is valid, and may not do this.
    Forbidden,
    /// The tenant, or the thing named in it, does not exist.
    NotFound,
    /// The payload was erased.
    Gone,
    /// The thing is in a state that does not allow this.
    Conflict,
    /// The node is full or the store is down. A write may have committed; try again shortly.
    Unavailable,
    /// A fault that is not the caller's, such as damaged data.
    Internal,
}

impl ErrorKind {
    /// The HTTP status that stands for it.
    pub fn http_status(self) -> StatusCode {
        match self {
            Self::Invalid => StatusCode::UNPROCESSABLE_ENTITY,
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::TooFast => StatusCode::TOO_MANY_REQUESTS,
            Self::WrongMethod => StatusCode::METHOD_NOT_ALLOWED,
            Self::Unauthorized => StatusCode::UNAUTHORIZED,
            Self::Forbidden => StatusCode::FORBIDDEN,
            Self::NotFound => StatusCode::NOT_FOUND,
            Self::Gone => StatusCode::GONE,
            Self::Conflict => StatusCode::CONFLICT,
            Self::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            Self::Internal => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }
}

/// A refusal or failure, in words for the caller. It holds no secret and no payload.
#[derive(Debug, Clone)]
pub struct Error {
    /// What a program should branch on.
    pub kind: ErrorKind,
    /// The input at fault, if there is one.
    pub field: Option<String>,
    /// For people. It does not repeat the field.
    pub message: String,
}

impl Error {
    /// An error that blames no field.
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self { kind, field: None, message: message.to_string() }
    }

    pub(crate) fn not_found(noun: &str, name: impl Display) -> Self {
        Self::new(ErrorKind::NotFound, format_args!("there is no {noun} `{name}`"))
    }

    pub(crate) fn forbidden(message: impl Display) -> Self {
        Self::new(ErrorKind::Forbidden, message)
    }

    pub(crate) fn conflict(message: impl Display) -> Self {
        Self::new(ErrorKind::Conflict, message)
    }

    pub(crate) fn unavailable(message: impl Display) -> Self {
        Self::new(ErrorKind::Unavailable, message)
    }

    pub(crate) fn internal(message: impl Display) -> Self {
        Self::new(ErrorKind::Internal, message)
    }

    /// Blames `field`, or the part of it that is already blamed.
    pub(crate) fn at(self, field: impl Display) -> Self {
        let field = self.field.map_or_else(|| field.to_string(), |part| format!("{field}.{part}"));
        Self { field: Some(field), ..self }
    }
}

pub(crate) fn within_limit(field: &str, amount: usize, limit: usize, unit: &str) -> Result<()> {
    if amount <= limit {
        return Ok(());
    }
    Err(Error::new(ErrorKind::TooLarge, format_args!("has {amount} {unit}, and the limit is {limit}")).at(field))
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(field) = &self.field {
            write!(f, "{field}: ")?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl From<Invalid> for Error {
    fn from(invalid: Invalid) -> Self {
        Self { kind: ErrorKind::Invalid, field: Some(invalid.field), message: invalid.problem }
    }
}

impl From<hookyard_store::Error> for Error {
    fn from(error: hookyard_store::Error) -> Self {
        match error {
            hookyard_store::Error::Unavailable(_) => Self::unavailable(error),
            _ => Self::internal(error),
        }
    }
}
