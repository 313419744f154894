//! What the console shows at a glance. None of it takes longer as the history grows.

use hookyard_model::{Activity, Cause, Scope, Timestamp, Trouble, TroubleKind, Window};

use super::Caller;
use crate::Result;

impl Caller {
    /// Each period of the window with its start, oldest first, for one tenant or all that the caller reaches.
    pub async fn activity(&self, tenant: Option<&str>, window: Window) -> Result<Vec<(Timestamp, Activity)>> {
        let tenant = self.core.catalogues.id_of(self.actor.may_within(Scope::Read, tenant)?).await?;
        let (length, count) = window.periods();
        let first = Timestamp::now().floor(length) - length * (count - 1);
        let mut periods: Vec<_> = (0..count).map(|index| (first + length * index, Activity::default())).collect();
        for (time, activity) in self.core.store.activity(tenant, length, first).await? {
            if let Some((_, sum)) = periods.iter_mut().find(|(start, _)| *start == time.floor(length)) {
                *sum = sum.and(activity);
            }
        }
        Ok(periods)
    }

    /// The newest dead letters by endpoint and cause, the largest groups first.
    pub async fn causes(&self, tenant: Option<&str>) -> Result<Vec<Cause>> {
        let tenant = self.core.catalogues.id_of(self.actor.may_within(Scope::Read, tenant)?).await?;
        Ok(self.core.store.causes(tenant).await?)
    }

    /// What is going wrong, newest first, whether or not it has lasted long enough for an alert.
    pub async fn troubles(&self, tenant: Option<&str>) -> Result<Vec<Trouble>> {
        let tenant = self.actor.may_within(Scope::Read, tenant)?;
        let is_wanted = |trouble: &Trouble| {
            trouble.kind != TroubleKind::Recovered && tenant.is_none_or(|key| key == trouble.tenant)
        };
        Ok(self.core.store.troubles().await?.into_iter().filter_map(|row| row.trouble).filter(is_wanted).collect())
    }
}
