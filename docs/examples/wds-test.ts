// wdsmock for vitest 3.2 and later. Copy this file beside your tests, import `test` from it, and ask for `wds`.
// It uses the server at WDS_URL, or else starts `wdsmock`, which reads its WDSMOCK_* variables.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { test as base } from "vitest";

type Finding = { Rule: string; Task: string | null; Message: string };
type Job = { Name: string; Starts: number; Tasks: number; Config: Record<string, unknown> };
type Sent = Record<"Time" | "Method" | "Path" | "Reply", string> & { Headers: Record<string, string>; Body: string | null };

/** One test's tenant. Give `url` or `server` to the code under test. */
export class Wds {
  readonly tenant = randomUUID();
  readonly url: string;
  readonly server: string;
  /** Rules whose findings do not fail the test. */
  readonly allowed = new Set<string>();

  constructor(root: string) {
    this.url = `${root.replace(/\/$/, "")}/t/${this.tenant}`;
    this.server = this.url.replace(/^https?/, "wds") + (root.startsWith("https") ? "?https=true" : "");
  }

  async control<T>(path: string, body?: string, method = body === undefined ? "GET" : "POST"): Promise<T> {
    // JSON is YAML too.
    const headers = { Authorization: `Bearer ${process.env.WDSMOCK_ADMIN_TOKEN ?? ""}`, "Content-Type": "application/yaml" };
    const reply = await fetch(`${this.url}/_mock/${path}`, { method, headers, body });
    const text = await reply.text();
    if (!reply.ok) throw new Error(`wdsmock: ${text}`);
    return JSON.parse(text || "null") as T;
  }

  /** Takes an object, an array, or JSON or YAML text. */
  seed(fixtures: object | string): Promise<{ Ids: string[] }> {
    return this.control("tasks", typeof fixtures === "string" ? fixtures : JSON.stringify(fixtures));
  }

  clock(advanceSec = 0, frozen?: boolean): Promise<{ Now: string; Frozen: boolean }> {
    return this.control("clock", JSON.stringify({ AdvanceSec: advanceSec, Frozen: frozen }));
  }

  async requests(): Promise<Sent[]> {
    return (await this.control<{ Requests: Sent[] }>("requests?limit=100000")).Requests;
  }

  async jobs(): Promise<Job[]> {
    const { Jobs } = await this.control<{ Jobs: { Name: string }[] }>("jobs");
    return Promise.all(Jobs.map((job) => this.control<Job>(`jobs/${encodeURIComponent(job.Name)}`)));
  }
}

export const test = base.extend<{ wdsUrl: string; wds: Wds }>({
  wdsUrl: [
    // eslint-disable-next-line no-empty-pattern -- vitest reads a fixture's needs from this pattern
    async ({}, use) => {
      if (process.env.WDS_URL) return use(process.env.WDS_URL);
      const server = spawn("wdsmock", ["serve", "--port", "0"], { stdio: ["ignore", "pipe", "inherit"] });
      const [line] = await Promise.race([once(server.stdout, "data"), once(server, "exit")]);
      const url = /http\S+/.exec(String(line))?.[0];
      if (!url) throw new Error("wdsmock did not start; its stderr says why");
      await use(url);
      server.kill();
    },
    { scope: "file" },
  ],
  wds: async ({ wdsUrl, task }, use) => {
    const wds = new Wds(wdsUrl);
    await use(wds);
    const { Findings, Warnings } = await wds.control<Record<"Findings" | "Warnings", Finding[]>>("report");
    const shown = (f: Finding) => `${f.Rule}: ${f.Task}: ${f.Message}`;
    const findings = Findings.filter((f) => !wds.allowed.has(f.Rule)).map(shown);
    if (findings.length || task.result?.state === "fail") {
      const lines = (await wds.requests()).slice(-100).map((r) => `${r.Time} ${r.Method} ${r.Path} -> ${r.Reply}`);
      console.error(["wdsmock requests", ...lines, ...Warnings.map((w) => `warning: ${shown(w)}`)].join("\n"));
    }
    await wds.control("reset", "");
    if (findings.length) throw new Error(findings.join("\n"));
  },
});
