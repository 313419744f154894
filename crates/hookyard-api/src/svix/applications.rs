use axum::{Json, http::StatusCode};
use hookyard_engine::{Caller, ErrorKind};
use hookyard_model::{Invalid, Metadata, Paging, Patch, Tenant, TenantEdit, Timestamp};
use serde::{Deserialize, Serialize};

use super::{
    errors::found,
    fields::{Unsupported, check_uid, given, reset_if_absent},
    idempotency::{RequestHash, new_id},
    in_app::InApp,
    paging::{List, Window},
    params::Params,
};
use crate::{
    extract::{Auth, Path},
    problem::Result,
    upload::Upload,
};

const PREFIX: &str = "app_";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct ApplicationIn {
    name: Option<String>,
    uid: Patch<String>,
    metadata: Patch<Metadata>,
    #[serde(rename = "rateLimit")]
    _rate_limit: Unsupported,
    #[serde(rename = "throttleRate")]
    _throttle_rate: Unsupported,
}

impl ApplicationIn {
    fn over(self, old: TenantEdit) -> Result<TenantEdit> {
        check_uid("uid", given(&self.uid).map(String::as_str), PREFIX)?;
        Ok(TenantEdit {
            name: self.name.or(old.name),
            alias: self.uid.over(old.alias),
            metadata: self.metadata.over(Some(old.metadata)).unwrap_or_default(),
            ..old
        })
    }

    /// What Svix has no field for, such as the retention, stays.
    fn in_place_of(mut self, old: TenantEdit) -> Result<TenantEdit> {
        self.name.as_ref().ok_or_else(|| Invalid::new("name", "is required"))?;
        reset_if_absent(&mut self.uid);
        reset_if_absent(&mut self.metadata);
        self.over(old)
    }

    /// Returns the key of the tenant that `name` stands for, and makes it first if there is none.
    pub(super) async fn ensure(self, caller: &Caller, name: &str) -> Result<String> {
        if let Some(key) = found(caller.tenant_key(name).await)? {
            return Ok(key);
        }
        if given(&self.uid).is_none_or(|uid| uid != name) {
            return Err(Invalid::new("application.uid", "must be the one in the path").into());
        }
        match caller.put_tenant(&new_id(PREFIX), self.in_place_of(TenantEdit::default())?).await {
            Err(error) if error.kind == ErrorKind::Conflict => Ok(caller.tenant_key(name).await?),
            saved => Ok(saved?.value.key),
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ApplicationOut {
    id: String,
    uid: Option<String>,
    name: String,
    metadata: Metadata,
    created_at: Timestamp,
    updated_at: Timestamp,
}

impl From<Tenant> for ApplicationOut {
    fn from(Tenant { key, settings, created_at }: Tenant) -> Self {
        let name = settings.name.unwrap_or_else(|| key.clone());
        Self { id: key, uid: settings.alias, name, metadata: settings.metadata, created_at, updated_at: created_at }
    }
}

pub(super) async fn list(Auth(caller): Auth, mut params: Params) -> Result<Json<List<ApplicationOut>>> {
    let window = Window::ordered(&mut params, true)?;
    params.finish()?;
    let paging = Paging { limit: window.limit + 1, cursor: window.cursor };
    let tenants = caller.tenants_beyond(PREFIX, paging, window.rising).await?;
    Ok(window.cut(tenants.into_iter().map(|(place, tenant)| (place, tenant.into())).collect()))
}

pub(super) async fn create(
    Auth(caller): Auth,
    request: RequestHash,
    mut params: Params,
    body: Upload,
) -> Result<(StatusCode, Json<ApplicationOut>)> {
    let get_if_exists = params.flag("get_if_exists", false)?;
    params.finish()?;
    let settings = body.json::<ApplicationIn>(caller.own_tenant().unwrap_or_default()).await?;
    let key = request.id(PREFIX);
    let settings = settings.in_place_of(TenantEdit::default())?;
    if let Some(first) = found(caller.tenant(&key).await)? {
        return Ok((StatusCode::CREATED, Json(first.into())));
    }
    let uid = settings.alias.clone().filter(|_| get_if_exists);
    match (caller.put_tenant(&key, settings).await, uid) {
        (Err(error), Some(uid)) if error.kind == ErrorKind::Conflict => {
            Ok((StatusCode::OK, Json(caller.tenant(&caller.tenant_key(&uid).await?).await?.into())))
        }
        (saved, _) => Ok((StatusCode::CREATED, Json(saved?.value.into()))),
    }
}

pub(super) async fn read(app: InApp) -> Result<Json<ApplicationOut>> {
    Ok(Json(app.caller.tenant(&app.tenant).await?.into()))
}

pub(super) async fn replace(
    Auth(caller): Auth,
    Path(name): Path<String>,
    body: Upload,
) -> Result<(StatusCode, Json<ApplicationOut>)> {
    let (status, key, old) = match found(caller.tenant_key(&name).await)? {
        Some(key) => (StatusCode::OK, key.clone(), caller.tenant(&key).await?.settings),
        None => (StatusCode::CREATED, new_id(PREFIX), TenantEdit::default()),
    };
    let settings = body.json::<ApplicationIn>(&key).await?.in_place_of(old)?;
    Ok((status, Json(caller.put_tenant(&key, settings).await?.value.into())))
}

pub(super) async fn patch(InApp { caller, tenant, .. }: InApp, body: Upload) -> Result<Json<ApplicationOut>> {
    let edit = body.json::<ApplicationIn>(&tenant).await?;
    let settings = edit.over(caller.tenant(&tenant).await?.settings)?;
    Ok(Json(caller.put_tenant(&tenant, settings).await?.value.into()))
}

pub(super) async fn delete(app: InApp) -> Result<StatusCode> {
    app.caller.delete_tenant(&app.tenant).await?;
    Ok(StatusCode::NO_CONTENT)
}
