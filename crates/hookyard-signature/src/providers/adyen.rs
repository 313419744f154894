//! Adyen. Its standard webhooks sign eight fields of each item, and nothing else in the body. Its platform
//! webhooks sign the whole body, in a header.

use std::{borrow::Cow, collections::BTreeMap};

use super::*;
use crate::{
    Draft, Hash, KeyEncoding, Place, Rejection, Secret, SignError,
    proof::{Outgoing, Proof, Proven, Shape},
};

const ALGORITHM: Algorithm = Algorithm::Hmac(Hash::Sha256, KeyEncoding::Hex);
const ITEMS: &str = "notificationItems";
const SIGNATURE: &str = "hmacSignature";

pub(super) const PROVIDER: Provider = Provider {
    probe,
    answer,
    sample: SAMPLE,
    variant: Some(&PLATFORM),
    ..Provider::new("adyen", Signing::Own(&EachItem))
};

const SAMPLE: &str = r#"{
  "live": "false",
  "notificationItems": [
    {
      "NotificationRequestItem": {
        "amount": {"currency": "EUR", "value": 1990},
        "eventCode": "$type",
        "merchantAccountCode": "SampleShop",
        "merchantReference": "order-1001",
        "pspReference": "$id",
        "success": "true"
      }
    }
  ]
}"#;

const WHOLE_BODY: Layout =
    Layout { encoding: Encoding::Base64, algorithm: ALGORITHM, ..Layout::in_header("hmacsignature") };

const PLATFORM: Provider = Provider {
    type_at: &["type"],
    event_headers: &["protocol"],
    answer,
    ..Provider::new("adyen", Signing::Header(WHOLE_BODY))
};

/// Both forms use one key, so an item's signed text must not pass as a platform webhook's body.
fn probe(request: &Request<'_>, _: &crate::Trust<'_>) -> Option<Result<Reply, Rejection>> {
    (!json::looks_like_object(request.plain_body)).then_some(Err(Rejection::Malformed(Place::Body)))
}

fn answer(_: &Accepted<'_>) -> Answer {
    Answer::Receipt(Reply::ok("text/plain", "[accepted]"))
}

struct EachItem;

impl Proof for EachItem {
    fn shape(&self) -> Shape<'_> {
        Shape { algorithm: ALGORITHM, bound_to_body: true, ..Shape::NOTHING }
    }

    fn verify<'a>(&self, request: &Request<'a>, secrets: &[Secret]) -> Result<Proven<'a>, Rejection> {
        // The order of the items is not signed, so it must not change the id.
        let (mut events, mut secret) = (BTreeMap::new(), 0);
        for json in items(request.plain_body)? {
            let item = Item::read(json)?;
            secret = ALGORITHM.verify(secrets, &[item.signed_text.as_bytes()], &[item.signature()?])?;
            events.insert(item.id, item.event_code);
        }
        let first = events.values().next().ok_or(Rejection::Missing(Place::Field(ITEMS)))?;
        // Items of several types have none, so that none of them is routed as another.
        let event_type = if events.values().all(|code| code == first) { first.clone() } else { String::new() };
        let id = events.into_keys().collect::<Vec<_>>().join(",");
        Ok(Proven { names: Some((id, event_type)), ..Proven::by(secret) })
    }

    fn sign_body(&self, draft: &mut Draft, secret: &Secret, _: i64) -> Result<(), SignError> {
        if json::at(&draft.body, ITEMS).is_none() {
            return Ok(());
        }
        let unsuitable = || SignError::UnsuitableBody("an item is malformed, or has a colon where Adyen has none");
        let items = items(&draft.body).map_err(|_| unsuitable())?;
        let mut pieces = json::around(&draft.body, items.iter().copied()).into_iter();
        let mut body = pieces.next().unwrap_or_default().to_vec();
        for (json, after) in items.into_iter().zip(pieces) {
            let item = Item::read(json).map_err(|_| unsuitable())?;
            let signature = Encoding::Base64.encode(&ALGORITHM.sign(secret, &[item.signed_text.as_bytes()])?);
            let signed = json::with_member(item.additional_data, SIGNATURE, format!("\"{signature}\"").as_bytes())
                .and_then(|data| json::with_member(json, "additionalData", &data));
            body.extend(signed.ok_or_else(unsuitable)?.iter().chain(after));
        }
        draft.body = body;
        Ok(())
    }

    /// A body without items is a platform webhook's.
    fn sign_head(&self, outgoing: Outgoing<'_>, secrets: &[Secret]) -> Result<(), SignError> {
        if json::at(outgoing.plain_body, ITEMS).is_some() { Ok(()) } else { WHOLE_BODY.sign_head(outgoing, secrets) }
    }
}

fn items(body: &[u8]) -> Result<Vec<&[u8]>, Rejection> {
    let [list] = members(body, [ITEMS])?;
    let list = list.ok_or(Rejection::Missing(Place::Field(ITEMS)))?;
    let item = |wrapper| {
        let name = "NotificationRequestItem";
        members(wrapper, [name])?[0].ok_or(Rejection::Missing(Place::Field(name)))
    };
    json::elements(list).ok_or(Rejection::Malformed(Place::Field(ITEMS)))?.into_iter().map(item).collect()
}

struct Item<'a> {
    signed_text: String,
    /// With `success` in it, so that a success after a failure is a new event.
    id: String,
    event_code: String,
    additional_data: &'a [u8],
}

impl<'a> Item<'a> {
    fn read(json: &'a [u8]) -> Result<Self, Rejection> {
        let names =
            ["pspReference", "originalReference", "merchantAccountCode", "merchantReference", "eventCode", "success"];
        let [psp, original, account, reference, code, success] = signed_fields(json, names)?;
        let [amount, additional_data] =
            members(json, ["amount", "additionalData"])?.map(|object| object.unwrap_or(b"{}"));
        let [value, currency] = signed_fields(amount, ["value", "currency"])?;
        Ok(Self {
            signed_text: format!("{psp}:{original}:{account}:{reference}:{value}:{currency}:{code}:{success}"),
            id: format!("{psp}:{code}:{success}"),
            event_code: code.into_owned(),
            additional_data,
        })
    }

    fn signature(&self) -> Result<Vec<u8>, Rejection> {
        let value =
            members(self.additional_data, [SIGNATURE])?[0].ok_or(Rejection::Missing(Place::Field(SIGNATURE)))?;
        json::text(value)
            .and_then(|text| Encoding::Base64.decode(&text))
            .ok_or(Rejection::Malformed(Place::Field(SIGNATURE)))
    }
}

/// The text that is signed for each of `names`. Adyen does not escape colons, so only the merchant's own
/// reference may have any; were there two such fields, text could be moved from one to the other.
fn signed_fields<'a, const N: usize>(
    object: &'a [u8],
    names: [&'static str; N],
) -> Result<[Cow<'a, str>; N], Rejection> {
    let mut texts = [const { Cow::Borrowed("") }; N];
    for ((text, value), name) in texts.iter_mut().zip(members(object, names)?).zip(names) {
        *text = match value {
            None | Some(b"null") => continue,
            Some(flag @ (b"true" | b"false")) => String::from_utf8_lossy(flag),
            Some(value) => json::text(value)
                .filter(|text| name == "merchantReference" || !text.contains(':'))
                .ok_or(Rejection::Malformed(Place::Field(name)))?,
        };
    }
    Ok(texts)
}

/// The members called `names`. Parsers disagree on which of two counts, and some ignore case, so a second
/// one or another spelling could show a handler a value that was never verified.
fn members<'a, const N: usize>(object: &'a [u8], names: [&'static str; N]) -> Result<[Option<&'a [u8]>; N], Rejection> {
    fn folded(name: &str) -> impl Iterator<Item = char> {
        name.chars().flat_map(char::to_lowercase).flat_map(char::to_uppercase)
    }
    let (mut values, mut doubt) = ([None; N], None);
    json::each_member(object, |given, value| {
        let Some(index) = names.iter().position(|name| folded(name).eq(folded(given))) else { return };
        if values[index].replace(value).is_some() {
            doubt = Some(Rejection::Repeated(Place::Field(names[index])));
        } else if given != names[index] {
            doubt = Some(Rejection::Malformed(Place::Field(names[index])));
        }
    })
    .ok_or(Rejection::Malformed(Place::Body))?;
    doubt.map_or(Ok(values), Err)
}
