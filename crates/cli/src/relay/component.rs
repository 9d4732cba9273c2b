//! What one process of a hosted relay runs.

use clap::ValueEnum;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Component {
    /// All five services and the console in one process
    All,
    GatewayMcp,
    PageGateway,
    RoomService,
    AuthService,
    AuditService,
    Console,
}

impl Component {
    /// Its name in certificates, leases, logs and metrics.
    pub fn name(self) -> &'static str {
        match self {
            Self::All => "tabwire",
            Self::GatewayMcp => "gateway-mcp",
            Self::PageGateway => "page-gateway",
            Self::RoomService => tabwire_room_service::SERVICE,
            Self::AuthService => "auth-service",
            Self::AuditService => "audit-service",
            Self::Console => "console",
        }
    }
}
