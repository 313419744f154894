//! Creating messages. The usual one reads nothing from the store.

use axum::{
    Json,
    http::{HeaderMap, StatusCode},
};
use hookyard_engine::Caller;
use hookyard_model::{Headers, Invalid, NewMessage, Payload, Receipt, Scope, Timestamp};
use serde::Deserialize;
use serde_json::json;

use super::{
    applications::ApplicationIn,
    errors::{conflict, found},
    fields::{Unsupported, check_uid},
    in_app::InApp,
    messages::MessageOut,
    params::Params,
};
use crate::{
    extract::{Auth, Path, idempotency_key},
    problem::Result,
    upload::{ENVELOPE_BYTES, Upload, parse},
};

/// Svix's own default, which some SDKs send unasked.
const USUAL_RETENTION_DAYS: u32 = 90;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct MessageIn {
    event_type: String,
    #[serde(alias = "data")]
    payload: Payload,
    event_id: Option<String>,
    channels: Option<Vec<String>>,
    deliver_at: Option<Timestamp>,
    application: Option<Box<ApplicationIn>>,
    transformations_params: Option<Box<Transformations>>,
    payload_retention_period: Option<u32>,
    #[serde(default, rename = "payloadRetentionHours")]
    _retention_hours: Unsupported,
    #[serde(default, rename = "tags")]
    _tags: Unsupported,
}

/// What the SDKs' helpers for a raw body send.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Transformations {
    raw_payload: Option<String>,
    headers: Option<Headers>,
}

impl MessageIn {
    fn into_message(self, request_key: Option<&str>) -> Result<NewMessage> {
        check_uid("eventId", self.event_id.as_deref(), "msg_")?;
        if self.payload_retention_period.is_some_and(|days| days != USUAL_RETENTION_DAYS) {
            let problem = "is not supported by Hookyard, where retention is set for a whole application";
            return Err(Invalid::new("payloadRetentionPeriod", problem).into());
        }
        let Transformations { raw_payload, headers } = *self.transformations_params.unwrap_or_default();
        let payload = match raw_payload {
            None => self.payload,
            Some(raw) => Payload::parse(&raw).ok().filter(|json| json.bytes().len() == raw.len()).ok_or_else(|| {
                Invalid::new("transformationsParams.rawPayload", "must be JSON, with no space around it")
            })?,
        };
        Ok(NewMessage {
            fallback_key: request_key.map(|key| format!("request/{key}")),
            request_key: request_key.filter(|_| self.event_id.is_some()).map(Into::into),
            idempotency_key: self.event_id,
            channels: self.channels,
            deliver_at: self.deliver_at,
            headers,
            ..NewMessage::new(self.event_type, payload)
        })
    }
}

pub(super) async fn create(
    Auth(caller): Auth,
    Path(name): Path<String>,
    mut params: Params,
    headers: HeaderMap,
    body: Upload,
) -> Result<(StatusCode, Json<MessageOut>)> {
    let with_content = params.flag("with_content", true)?;
    let request_key = idempotency_key(&headers)?;
    params.finish()?;
    let share = caller.own_tenant().unwrap_or(&name);
    let limit = body.limits().payload_bytes + ENVELOPE_BYTES;
    let (mut fields, _memory) = body.parse_with(share, limit, parse::<MessageIn>).await?;
    let application = fields.application.take();
    let message = fields.into_message(request_key)?;
    let echo = MessageOut::echo(&message, with_content);
    let receipt = match application {
        None => caller.publish_by_name(&name, message).await?,
        Some(application) => Box::pin(publish_or_create(&caller, &name, *application, message)).await?,
    };
    let mut out = echo(receipt.id);
    if receipt.duplicate {
        out = Box::pin(first_answer(&caller, &name, out, request_key, with_content)).await?;
    }
    Ok((StatusCode::ACCEPTED, Json(out)))
}

async fn publish_or_create(
    caller: &Caller,
    name: &str,
    application: ApplicationIn,
    message: NewMessage,
) -> Result<Receipt> {
    match found(caller.publish_by_name(name, message.clone()).await)? {
        Some(receipt) => Ok(receipt),
        None => Ok(caller.publish(&application.ensure(caller, name).await?, message).await?),
    }
}

/// A resent request is answered with its first message. Any other use of a taken `eventId` is a conflict.
async fn first_answer(
    caller: &Caller,
    name: &str,
    echo: MessageOut,
    request_key: Option<&str>,
    with_content: bool,
) -> Result<MessageOut> {
    let tenant = caller.tenant_key(name).await?;
    let id = echo.id;
    if let Some(event_id) = &echo.event_id
        && !caller.came_by_request(&tenant, id, request_key.unwrap_or_default()).await?
    {
        return Err(conflict(format_args!("the message `{id}` already has the eventId `{event_id}`")));
    }
    if !caller.has(Scope::Read) {
        return Ok(echo);
    }
    Ok(MessageOut::of(caller.clone().with_payloads(with_content).message(&tenant, id).await?.into(), with_content))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct ExampleIn {
    event_type: String,
    example_index: Option<usize>,
    payload: Option<Payload>,
}

pub(super) async fn send_example(app: InApp, body: Upload) -> Result<Json<MessageOut>> {
    let ExampleIn { event_type, example_index, payload } = body.json(&app.tenant).await?;
    let payload = match payload {
        Some(payload) => payload,
        None if event_type == "svix.ping" => Payload::json(&json!({"success": true}))?,
        None => {
            let examples = app.caller.event_type(&event_type).await?.examples;
            let missing = || Invalid::new("eventType", "has no such example; add `examples` to its schema");
            Payload::json(examples.get(example_index.unwrap_or(0)).ok_or_else(missing)?)?
        }
    };
    let message = NewMessage { endpoint: Some(app.endpoint().await?.key), ..NewMessage::new(event_type, payload) };
    let echo = MessageOut::echo(&message, false);
    Ok(Json(echo(app.caller.publish(&app.tenant, message).await?.id)))
}
