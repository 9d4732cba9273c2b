declare const NOTICES: {
    fewer_drivers: () => string;
    seat_taken: (name: string) => string;
    may_not_drive: (name: string) => string;
    paused: () => string;
    held: () => string;
    write_overdue: (tool: string) => string;
    agent_unanswered: (name: string) => string;
    room_lost: () => string;
};
declare const FAILURES: {
    invites_off: string;
    driver_invites_off: string;
    not_linked: string;
    no_sponsor: string;
    too_many_uses: string;
    too_many_invites: string;
    session_running: string;
    no_session: string;
    too_many_drivers: string;
    too_many_proposers: string;
    too_many_observers: string;
    insecure_page: string;
    not_stored: string;
    session_not_stored: string;
};
export type NoticeCode = keyof typeof NOTICES;
/** With `bad_option`, the reason names the option. */
export type FailureCode = keyof typeof FAILURES | 'bad_option';
export declare function noticeText(code: NoticeCode, subject: string | null): string;
export declare function failure(code: keyof typeof FAILURES): {
    ok: false;
    code: FailureCode;
    reason: string;
};
export {};
