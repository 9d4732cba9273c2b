//! One suite for both kinds of presence.
#![cfg(test)]

use std::time::Duration;

use futures::{StreamExt as _, stream::BoxStream};
use tabwire_platform::presence::{MemoryPresence, Presence, RedisPresence};
use tabwire_testbed::{certificates::Authority, redis, temporary_folder};
use tokio::time::{sleep, timeout};

const SHORT: Duration = Duration::from_millis(50);
const LONG: Duration = Duration::from_secs(600);

async fn suite(presence: &dyn Presence) {
    presence.put("short", "1", SHORT).await.unwrap();
    presence.put("long", "2", LONG).await.unwrap();
    assert!(!presence.renew("group", "short", SHORT).await.unwrap());
    assert!(!presence.renew("group", "long", LONG).await.unwrap());
    assert!(!presence.renew("other", "unknown", LONG).await.unwrap());
    sleep(SHORT * 2).await;

    assert_eq!(presence.get("short").await.unwrap(), None);
    assert_eq!(presence.get("long").await.unwrap().as_deref(), Some("2"));
    assert_eq!(presence.members("group").await.unwrap(), ["long"]);
    assert!(presence.renew("group", "long", LONG).await.unwrap());
    assert!(!presence.renew("group", "short", LONG).await.unwrap());

    let (mut first, mut second) = (presence.subscribe("topic"), presence.subscribe("topic"));
    presence.publish("other", "stray").await.unwrap();
    assert_eq!(receive(presence, &mut first).await, "news");
    assert_eq!(receive(presence, &mut second).await, "news");
}

/// A subscription takes a moment to begin.
async fn receive(presence: &dyn Presence, subscription: &mut BoxStream<'static, String>) -> String {
    for _ in 0..600 {
        presence.publish("topic", "news").await.ok();
        if let Ok(message) = timeout(SHORT, subscription.next()).await {
            return message.unwrap();
        }
    }
    panic!("the subscription hears nothing");
}

#[tokio::test]
async fn memory() {
    suite(&MemoryPresence::default()).await;
}

#[tokio::test]
async fn redis_with_tls_and_a_password_even_after_a_restart() {
    let folder = temporary_folder().unwrap();
    let authority = Authority::create(folder.path()).unwrap();
    let mut server = redis::start(folder.path(), &authority).unwrap();
    let presence = RedisPresence::new(&server.url, Some(&authority.file)).unwrap();
    suite(&presence).await;

    let untrusted = RedisPresence::new(&server.url, None).unwrap();
    let wrong_password =
        RedisPresence::new(&server.url.replace("://:", "://:not-"), Some(&authority.file)).unwrap();
    assert!(untrusted.get("long").await.is_err() && wrong_password.get("long").await.is_err());

    let mut subscription = presence.subscribe("topic");
    server.process.stop();
    assert!(presence.get("long").await.is_err());
    server.process.start_again().unwrap();
    assert_eq!(receive(&presence, &mut subscription).await, "news");
    suite(&presence).await;
}

#[tokio::test]
async fn redis_takes_a_password_that_it_first_refused() {
    let folder = temporary_folder().unwrap();
    let authority = Authority::create(folder.path()).unwrap();
    let server = redis::start(folder.path(), &authority).unwrap();
    let early = RedisPresence::new(&server.url.replace("://:", "://next:"), Some(&authority.file)).unwrap();
    assert!(early.get("key").await.is_err());

    let certificates =
        ::redis::TlsCertificates { client_tls: None, root_cert: std::fs::read(&authority.file).ok() };
    let mut operator =
        ::redis::Client::build_with_tls(&*server.url, certificates).unwrap().get_connection().unwrap();
    let user = ["SETUSER", "next", "on", "nopass", "allkeys", "allchannels", "allcommands"];
    ::redis::cmd("ACL").arg(&user).exec(&mut operator).unwrap();
    assert_eq!(receive(&early, &mut early.subscribe("topic")).await, "news");
}
