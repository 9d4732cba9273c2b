//! `tabwire member`.

use anyhow::Result;
use clap::Subcommand;
use tabwire_platform::grpc::Channel;
use tabwire_proto::auth::{
    EditMemberRequest, ListMembersRequest, Member, PutMemberRequest, RemoveMemberRequest,
    RestoreMemberRequest, members_client::MembersClient,
};

use crate::{
    services::{ACTOR, reply},
    terminal::{print_line, print_table},
};

#[derive(Subcommand)]
pub enum Command {
    /// Add a member, or change the one with this id, subject or email
    #[command(after_help = "\
        A name matches an existing member only when no id, email or subject is given, and a name with an @\n\
        counts as an email. So a known name with a new email or subject adds a second member.\n\
        To rename a member, or to give them an email or a subject, use `tabwire member edit`.")]
    Add {
        /// What the person at a tab sees. An email address alone will do
        #[arg(required_unless_present_any = ["id", "email"])]
        name: Option<String>,
        /// What the audit log shows [default: made from the name]
        #[arg(long)]
        id: Option<String>,
        /// The verified email by which the tenant's provider knows them
        #[arg(long)]
        email: Option<String>,
        /// Or their subject (`sub`) there
        #[arg(long)]
        subject: Option<String>,
        /// Let them use the console. Without it they cannot, even if they could before
        #[arg(long)]
        admin: bool,
    },
    /// Change a member. What you leave out stays as it is
    Edit {
        /// Their id, name or email
        user: String,
        /// What the person at a tab sees
        #[arg(long)]
        name: Option<String>,
        /// The verified email by which the tenant's provider knows them, or "" for none
        #[arg(long)]
        email: Option<String>,
        /// Their subject (`sub`) there, or "" for none
        #[arg(long)]
        subject: Option<String>,
        /// Whether they may use the console
        #[arg(long, num_args = 0..=1, default_missing_value = "true")]
        admin: Option<bool>,
        /// Unlink the provider account that signed in with their email. The next one to sign in with it is linked
        #[arg(long)]
        unbind: bool,
    },
    /// List the members
    List {
        /// List those who were removed instead
        #[arg(long)]
        removed: bool,
    },
    /// End a member's tokens and attachments, and block their subject and email from signing in
    Remove {
        /// Their id, name or email
        user: String,
    },
    /// Undo a removal. They come back with their id, as an ordinary member with no token
    Restore {
        /// From `tabwire member list --removed`
        id: String,
    },
}

impl Command {
    pub async fn run(self, auth: Channel, tenant: String) -> Result<()> {
        let mut members = MembersClient::new(auth);
        let actor = ACTOR.to_owned();
        match self {
            Self::Add { name, id, email, subject, admin } => {
                let email = email.or(name.clone().filter(|name| name.contains('@')));
                let [name, id, email, subject] = [name, id, email, subject].map(Option::unwrap_or_default);
                let member = Some(Member { id, name, email, subject, admin, ..Member::default() });
                let request = PutMemberRequest { tenant, actor, member, ..PutMemberRequest::default() };
                describe(&reply(members.put(request).await)?)
            }
            Self::Edit { user, name, email, subject, admin, unbind } => {
                let request = EditMemberRequest { tenant, actor, user, name, email, subject, admin, unbind };
                describe(&reply(members.edit(request).await)?)
            }
            Self::List { removed } => {
                let mut rows: Vec<[String; 6]> = Vec::new();
                loop {
                    let after = rows.last().map(|[id, ..]| id.clone()).unwrap_or_default();
                    let request =
                        ListMembersRequest { tenant: tenant.clone(), after, removed, search: String::new() };
                    let page = reply(members.list(request).await)?;
                    rows.extend(page.members.into_iter().map(row));
                    if !page.more {
                        return print_table(["ID", "NAME", "ROLE", "SOURCE", "EMAIL", "SUBJECT"], rows);
                    }
                }
            }
            Self::Remove { user } => {
                reply(members.remove(RemoveMemberRequest { tenant, actor, user, by_id: false }).await)?;
                print_line("Removed.")
            }
            Self::Restore { id } => {
                describe(&reply(members.restore(RestoreMemberRequest { tenant, actor, user_id: id }).await)?)
            }
        }
    }
}

fn describe(Member { id, name, admin, .. }: &Member) -> Result<()> {
    print_line(format!(
        "{name} is {}, with the id {id}.",
        if *admin { "an administrator" } else { "a member" }
    ))
}

fn row(member: Member) -> [String; 6] {
    let account = member.account().to_owned();
    let Member { id, name, email, admin, source, .. } = member;
    [id, name, if admin { "admin" } else { "member" }.into(), source, email, account]
}
