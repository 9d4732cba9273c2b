//! Walks a page that has the map profile.

use std::{collections::BTreeMap, time::Duration};

use anyhow::{Context as _, Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::{
    compare::differences,
    report::{Case, Report},
};
use crate::{
    harness::{Listing, PageClient},
    relay::assets::adapter_file,
};

const MAX_STOPS: u64 = 2_000;
const MAX_OBSERVATIONS: u32 = 500;
const CAPTURE_WIDTH_PX: u32 = 640;
/// For a page whose state has been wrong before, so that it does not cost the whole timeout at each stop.
const SHORT_STATE_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Deserialize)]
struct Profile {
    id: String,
    tools: BTreeMap<String, ProfileTool>,
}

#[derive(Deserialize)]
struct ProfileTool {
    group: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Walkthrough {
    id: String,
    stop_count: u64,
}

struct Walker<'a> {
    client: &'a PageClient<'a>,
    listing: &'a Listing,
    /// None if the page cannot publish.
    state_timeout: Option<Duration>,
}

/// Whether the page says that it has the profile.
pub async fn is_map(client: &PageClient<'_>, listing: &Listing) -> bool {
    if !listing.tools.iter().any(|tool| tool.name == "get_view" && tool.is_read_only()) {
        return false;
    }
    let Ok(view) = client.json("get_view", json!({})).await else { return false };
    profile().is_ok_and(|profile| view["profile"] == profile.id)
}

pub async fn walk(
    client: &PageClient<'_>,
    listing: &Listing,
    can_publish: bool,
    report: &mut Report,
) -> Result<()> {
    let mut groups = Case::new("map", "Each group of the profile is complete or absent");
    groups.failures = partial_groups(&profile()?, listing);
    let is_complete = groups.failures.is_empty();
    if !can_publish {
        groups.warnings.push("published state is not compared without the page's own adapter".into());
    }
    report.add(groups);
    if !is_complete {
        return Ok(());
    }
    let state_timeout = if can_publish { Some(client.tab.step_timeout()) } else { None };
    let mut walker = Walker { client, listing, state_timeout };

    let mut case = Case::new("map", "The opening view");
    let outcome = walker.inspect(&json!({}), &Value::Null, json!({}), &mut case).await;
    report.add(case.with_outcome(outcome));

    let started = Instant::now();
    let mut stops = 0;
    for Walkthrough { id, stop_count } in walker.walkthroughs().await? {
        for index in 0..stop_count {
            let mut case = Case::new("stops", format!("{id}, stop {index}"));
            let outcome = walker.visit_stop(&id, index, &mut case).await;
            report.add(case.with_outcome(outcome));
            stops += 1;
        }
    }
    if stops > 0 {
        report.pace = Some((stops, started.elapsed()));
    }

    for id in walker.observations(report).await? {
        let mut case = Case::new("observations", format!("Observation {id}"));
        let outcome = walker.visit_observation(&id, &mut case).await;
        report.add(case.with_outcome(outcome));
    }
    Ok(())
}

impl Walker<'_> {
    async fn walkthroughs(&self) -> Result<Vec<Walkthrough>> {
        if !self.listing.has("list_walkthroughs") {
            return Ok(vec![]);
        }
        let listed = self.client.json("list_walkthroughs", json!({})).await?["walkthroughs"].take();
        let all: Vec<Walkthrough> =
            serde_json::from_value(listed).context("list_walkthroughs cannot be read")?;
        let stops = all.iter().fold(0, |sum: u64, one| sum.saturating_add(one.stop_count));
        ensure!(stops <= MAX_STOPS, "the page has {stops} stops, and the check walks at most {MAX_STOPS}");
        Ok(all)
    }

    async fn observations(&self, report: &mut Report) -> Result<Vec<String>> {
        if !self.listing.has("list_observations") {
            return Ok(vec![]);
        }
        let listed = self.client.json("list_observations", json!({"limit": MAX_OBSERVATIONS})).await?;
        if listed["truncated"] == true {
            let warning = format!("only the first {MAX_OBSERVATIONS} of {} are checked", listed["total"]);
            report.add(Case::new("observations", "The list of observations").warning([warning]));
        }
        let id = |one: &Value| one["id"].as_str().map(String::from);
        let ids = listed["observations"].as_array().and_then(|all| all.iter().map(id).collect());
        ids.context("list_observations must answer {observations: [{id}]}")
    }

    async fn visit_stop(&mut self, id: &str, index: u64, case: &mut Case) -> Result<()> {
        let which = json!({"walkthroughId": id, "index": index});
        let stop = self.client.json("get_stop", which.clone()).await?;
        case.add_title(&stop["title"]);
        ensure!(is_viewpoint(&stop["view"]), "get_stop gives no view with lon and lat");
        self.client.call("go_to_stop", which).await?;
        let position =
            json!({"walkthrough": {"id": id, "stopIndex": index}, "observationId": stop["observationId"]});
        self.inspect(&stop["view"], &stop["clock"], position, case).await
    }

    async fn visit_observation(&mut self, id: &str, case: &mut Case) -> Result<()> {
        let observation = self.client.json("get_observation", json!({"id": id})).await?;
        case.add_title(&observation["title"]);
        ensure!(
            is_viewpoint(&observation["viewpoint"]),
            "get_observation gives no viewpoint with lon and lat"
        );
        self.client.call("view_from_observation", json!({"id": id})).await?;
        let clock =
            observation.get("time").map_or(Value::Null, |time| json!({"time": time, "playing": false}));
        self.inspect(&observation["viewpoint"], &clock, json!({"observationId": id}), case).await
    }

    /// Compares the map with the expected view and clock, and its published state with the map.
    async fn inspect(
        &mut self,
        view: &Value,
        clock: &Value,
        mut state: Value,
        case: &mut Case,
    ) -> Result<()> {
        state["view"] = self.client.json("get_view", json!({})).await?;
        case.failures.extend(differences("view", view, &state["view"]));
        if self.listing.has("get_clock") {
            let shown = self.client.json("get_clock", json!({})).await?;
            if !clock.is_null() {
                case.failures.extend(differences("clock", clock, &shown));
            }
            // A running clock has moved on since it was published.
            state["clock"] = if shown["playing"] == true { json!({"playing": true}) } else { shown };
        }
        if self.listing.has("capture_view") {
            let capture = self.client.call("capture_view", json!({"maxWidthPx": CAPTURE_WIDTH_PX})).await?;
            case.capture = Some(capture.image.context("capture_view gave no image")?);
        }
        if let Some(limit) = self.state_timeout {
            let problems = |published: &Value| differences("the published state", &state, published);
            let published = self.client.state(limit, |published| problems(published).is_empty()).await?;
            let problems = if published.is_null() {
                vec!["the page publishes no state".into()]
            } else {
                problems(&published)
            };
            if !problems.is_empty() {
                self.state_timeout = Some(limit.min(SHORT_STATE_TIMEOUT));
            }
            case.failures.extend(problems);
        }
        Ok(())
    }
}

fn profile() -> Result<Profile> {
    Ok(serde_json::from_str(adapter_file("map-profile.json").context("this build lacks the map profile")?)?)
}

fn partial_groups(Profile { tools, .. }: &Profile, listing: &Listing) -> Vec<String> {
    let has_any_of = |group| tools.iter().any(|(name, tool)| tool.group == group && listing.has(name));
    let lacking = tools.iter().filter(|(name, tool)| !listing.has(name) && has_any_of(tool.group.as_str()));
    lacking.map(|(name, tool)| format!("the group {} lacks {name}", tool.group)).collect()
}

fn is_viewpoint(view: &Value) -> bool {
    view["lon"].is_number() && view["lat"].is_number()
}
