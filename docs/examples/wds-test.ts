// wdsmock for vitest 3.2 and later. Copy this file beside your tests, import `test` from it, and ask for `wds`.
// It uses the server at WDS_URL, or else starts `wdsmock`, which reads its WDSMOCK_* variables.
// A failed test prints its requests, keeps its tenant, and saves its fixtures in wdsmock-failures/.
import { spawn } from "node:child_process";
import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdir, rm, writeFile } from "node:fs/promises";
import { test as base } from "vitest";

type Finding = { Rule: string; Task: string | null; Message: string };
type Job = { Name: string; Starts: number; Tasks: number; Config: Record<string, unknown> };
type Sent = Record<"Time" | "Method" | "Path" | "Reply", string> & { Headers: Record<string, string>; Body: string | null };

const FAILURES = "wdsmock-failures";

/** One test's tenant. Give `url` or `server` to the code under test. */
export class Wds {
  readonly tenant: string;
  readonly saved: string;
  readonly url: string;
  readonly server: string;
  /** Rules whose findings do not fail the test. */
  readonly allowed = new Set<string>();

  /** `test` is the name with its describe blocks, and `file` the test's file. */
  constructor(root: string, test: string, file: string) {
    const name = String(Buffer.from(test).subarray(0, 150)).replace(/[^\p{L}\p{N}_]+/gu, "-").replace(/^-|-$/g, "");
    this.tenant = `${name}-${randomBytes(4).toString("hex")}`; // two runs may share a server
    this.saved = `${FAILURES}/${name}-${createHash("sha256").update(`${file} ${test}`).digest("hex").slice(0, 8)}.json`;
    this.url = `${root.replace(/\/$/, "")}/t/${encodeURIComponent(this.tenant)}`;
    this.server = this.url.replace(/^https?/, "wds") + (root.startsWith("https") ? "?https=true" : "");
  }

  async send(path: string, body?: string, method = body === undefined ? "GET" : "POST"): Promise<string> {
    // JSON is YAML too.
    const headers = { Authorization: `Bearer ${process.env.WDSMOCK_ADMIN_TOKEN ?? ""}`, "Content-Type": "application/yaml" };
    const reply = await fetch(`${this.url}/_mock/${path}`, { method, headers, body });
    const text = await reply.text();
    if (!reply.ok) throw new Error(`wdsmock: ${text}`);
    return text;
  }

  async control<T>(path: string, body?: string, method?: string): Promise<T> {
    return JSON.parse((await this.send(path, body, method)) || "null") as T;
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

  /** Marks the tenant as failed, saves its fixtures, and gives the text to print. */
  async keep(message: string): Promise<string> {
    const kept = await this.control<{ Summary: string; IsTemporary: boolean }>("failure", message.slice(0, 10000));
    let saved = `To serve this test's fixtures: wdsmock serve --fixtures ${this.saved}`;
    try {
      await mkdir(FAILURES, { recursive: true });
      await writeFile(`${FAILURES}/.gitignore`, "*\n");
      await writeFile(this.saved, await this.send("fixtures"));
    } catch (error) {
      saved = `Its fixtures were not saved: ${error}`;
    }
    const hint = "For a dashboard link, start wdsmock yourself, and rerun this test with WDS_URL=http://localhost:2807";
    return `${kept.Summary}${saved}\n${process.env.WDS_URL && !kept.IsTemporary ? `Dashboard: ${this.url}/` : hint}`;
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
  wds: async ({ wdsUrl, task, onTestFinished }, use) => {
    let name = task.name;
    for (let suite = task.suite; suite; suite = suite.suite) name = `${suite.name} > ${name}`;
    const wds = new Wds(wdsUrl, name, task.file.name);
    const earlierErrors = task.result?.errors?.length ?? 0; // of a test that is retried
    // Unlike the end of this function, it also runs if another fixture's teardown throws.
    onTestFinished(async () => {
      const isSkipped = task.result?.state === "skip";
      const { Findings } = await wds.control<{ Findings: Finding[] }>("report");
      const findings = Findings.filter((f) => !isSkipped && !wds.allowed.has(f.Rule)).map((f) => `${f.Rule}: ${f.Task}: ${f.Message}`);
      const causes = [...(task.result?.errors?.slice(earlierErrors).map((error) => error.message) ?? []), ...findings];
      const willRetry = (task.result?.retryCount ?? 0) < Number(task.retry ?? 0);
      if (!isSkipped && (task.fails ? causes.length === 0 : causes.length > 0 && !willRetry)) {
        console.error(await wds.keep(`${task.file.name} > ${name}: ${causes.join("\n") || "it should have failed"}`));
      } else {
        await wds.control("reset", "");
        await rm(wds.saved).catch(() => {});
      }
      if (findings.length) throw new Error(findings.join("\n"));
    });
    await use(wds);
  },
});
