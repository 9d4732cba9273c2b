/** An observer calls only read-only tools. A driver calls all. */
export type Role = 'observer' | 'driver';
export interface User {
    readonly userId: string;
    readonly name: string;
    /** A guest chose their own name, and an agent has its token's label. */
    readonly kind: 'member' | 'guest' | 'agent';
}
/** An MCP client, as it describes itself. Nobody has verified either field. */
export interface Client {
    readonly name: string;
    readonly version: string;
}
export interface Caller extends User {
    readonly client: Client | null;
}
/** Whether someone can be a driver now. `taken` means that they could if another driver made way. */
export type Driving = 'free' | 'taken' | 'forbidden';
export interface RosterEntry extends User {
    readonly role: Role;
    readonly driving: Driving;
    /** The room is held after a move, and they may call all the same: their call led here, or they are allowed here. */
    readonly exempt: boolean;
    readonly clients: readonly Client[];
    /** The invite or agent token that let them in. */
    readonly inviteId: string | null;
}
