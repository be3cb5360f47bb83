// A user's program, on the types that openapi-typescript makes of our OpenAPI document.
import createClient from "openapi-fetch";
import type { components, paths } from "./api.js";

const client = createClient<paths>({ baseUrl: process.argv[2] });
const fixtures: components["schemas"]["Fixtures"] = [
  { Page: "https://a.test/", Content: "<a href=/b>B</a>", Responses: [{ ResponseHeaders: { Vary: "*" } }] },
  { Match: "*/b", Steps: ["Created", { State: "Handled", Attempts: [503, { HttpStatusCode: 200 }], Extra: { Rank: 1 } }] },
  { Route: "ready", Steps: [{ Http: 503 }, "Pass"] },
];
const seeded = await client.POST("/_mock/tasks", { body: fixtures });
await client.POST("/_mock/tasks", { params: { query: { scope: "base" } }, body: { Id: "t", State: "Deleted" } });

const started = await client.POST("/api/v3/jobs/{name}/start", {
  params: { path: { name: "job" } },
  body: { startUrls: ["https://a.test/"], crawlersProtectionBypass: { requestTimeoutSec: 5 } },
});
const crawl = () =>
  client.POST("/api/v3/tasks/{id}/crawl", { params: { path: { id: started.data![0] } }, body: { selector: "css: a" } });
let crawled = await crawl();
while (crawled.response.status === 202) crawled = await crawl();

const poll = () => client.GET("/api/v3/tasks/{id}/download-status", { params: { path: { id: crawled.data![0].id } } });
await poll();
const status = (await poll()).data!;
console.log(seeded.data!.Counts!.Pages, status.url, status.state, status.result?.httpStatusCode);
