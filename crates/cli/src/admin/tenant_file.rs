//! The tenants file. docs/tenants.md has its format.

use std::{env, fs, path::Path};

use anyhow::{Context as _, Result, ensure};
use serde::{Deserialize, Serialize};
use tabwire_platform::text::trimmed;
use tabwire_proto::auth::Tenant;
use toml::Value;

/// Under what gRPC takes in one message.
const MAX_BYTES: u64 = 2 << 20;

#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    tenant: Vec<Tenant>,
}

pub fn read(path: &Path) -> Result<Vec<Tenant>> {
    let read = || {
        ensure!(fs::metadata(path)?.len() <= MAX_BYTES, "it is over the limit of 2 MiB; split it");
        let File { tenant: mut tenants } = toml::from_str(&fs::read_to_string(path)?)?;
        ensure!(!tenants.is_empty(), "it declares no tenant; begin each with [[tenant]]");
        for Tenant { name, provider, page_tokens, api_keys, .. } in &mut tenants {
            let client_secret = provider.iter_mut().map(|provider| &mut provider.client_secret);
            let page_token_keys = page_tokens.iter_mut().flat_map(|tokens| &mut tokens.keys);
            for secret in client_secret.chain(page_token_keys).chain(api_keys) {
                *secret = look_up(secret, path).with_context(|| format!("tenant {name:?}"))?;
            }
        }
        Ok(tenants)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// A secret may stand in another file or in a variable, so that this one can be checked in.
fn look_up(secret: &str, beside: &Path) -> Result<String> {
    let found = match secret.split_once(':') {
        Some(("file", name)) => fs::read_to_string(beside.with_file_name("").join(name))
            .with_context(|| format!("cannot read {name}"))?,
        Some(("env", name)) => env::var(name).with_context(|| format!("cannot read the variable {name}"))?,
        _ => secret.to_owned(),
    };
    Ok(trimmed(&found).to_owned())
}

pub fn write(mut tenant: Tenant) -> Result<String> {
    for member in &mut tenant.members {
        member.source.clear();
        member.seen_subject.clear();
    }
    let mut file = Value::try_from(File { tenant: vec![tenant] })?;
    drop_defaults(&mut file);
    Ok(toml::to_string(&file)?)
}

fn drop_defaults(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_defaults),
        Value::Table(table) => {
            let defaults = [Value::from(""), Value::from(false), Value::Array(Vec::new())];
            table.retain(|_, value| !defaults.contains(value));
            table.iter_mut().for_each(|(_, value)| drop_defaults(value));
        }
        _ => {}
    }
}
