// What the control routes give. Only the type checker reads this file; the server does not have it.

/**
 * @typedef {{Name: string, Values: string[]}} Header
 * @typedef {{Name: string, Value: ?string, Domain: ?string, Path: ?string, HttpOnly: boolean,
 *   Secure: boolean, Expires: ?string}} Cookie
 * @typedef {{Method: string, Url: string, IsSuccess: boolean, HttpStatusCode: number,
 *   ReasonPhrase: ?string, RequestHeaders: ?Header[], ResponseHeaders: ?Header[],
 *   RequestCookies: ?Cookie[], ResponseCookies: ?Cookie[], RequestDateUtc: string,
 *   DownloadTimeSec: number, ViaProxy: boolean, WaitTimeSec: number, CrawlDelaySec: number}} Attempt
 * @typedef {{State?: string, Result?: ?Attempt, IntermedResults?: ?Attempt[], Content?: string,
 *   Http?: number, Headers?: Header[], Body?: string, Drop?: string, Polls?: number, Seconds?: number,
 *   DelayMs?: number, CutAfterBytes?: number, Description?: string}} Step
 * @typedef {Step & {Id: string, Url: string, Steps?: Step[]}} Fixture
 * @typedef {{Fixture: Fixture, Step: number, Polls: number, Job: ?string, Parent: ?string,
 *   SecondsLeft: number, NeedsAuth: boolean}} Task
 * @typedef {{Id: string, Url: string, Outcome: string, Kind: string, Polls: number, Job: ?string,
 *   Parent: ?string}} ListedTask
 *
 * @typedef {{Number: number, Time: string, Method: string, Path: string, Query: ?string,
 *   Task: ?string, Step: ?number, RouteStep: ?number, Reply: string, Code: number, TraceId: string,
 *   Connection: number, Headers: Record<string, string>, Body: ?string, BodyBytes: number, Operation: ?string,
 *   Url: ?string, Selectors: ?string}} Request
 *
 * @typedef {{Rule: string, Task: ?string, Message: string, Pending: boolean, Request: ?number}} Finding
 * @typedef {{Findings: Finding[], Warnings: Finding[], Counts: Record<string, {Total: number, Pending: number}>,
 *   Requests: number, IsKnown: boolean, Failure: ?string, ServerStarted: string, WasRestored: boolean}} Report
 * @typedef {{Name: string, Findings: number, Warnings: number, Pending: number, HasFailed: boolean}} Tenant
 *
 * @typedef {{Text: string, Kind: string, Count: number}} Tag
 * @typedef {{Id: string, Url: string, Depth: number, Children: number, Tags: Tag[], End: ?string}} TreeRow
 * @typedef {{Name: string, Starts: number, Tasks: number}} ListedJob
 * @typedef {{Operation: string, Selector: string, Attribute: ?string, PagesTried: number, PagesMatched: number,
 *   TasksGiven: number, TasksAskedAbout: number}} Coverage
 * @typedef {ListedJob & {Config: {StartUrls?: string[]}, Tags: Tag[], Rows: TreeRow[], Total: number,
 *   OfEarlierRuns: number, Coverage: Coverage[], UncountedSelectors: number}} Job
 *
 * @typedef {{Name: string, Group: ?string, Status: ?string, Items: number, SuccessCount: number,
 *   FailCount: number, Writes: number, Dead: boolean, Connection: ?string, Problem: ?string}} Crawler
 */

export {};
