// A right crawler on v2, which prints one JSON document. That lists the pages that it had to skip.
import { setTimeout as sleep } from "node:timers/promises";

async function call(path, body) {
  for (let tries = 0; tries < 4; tries++) {
    let pause = 0.1;
    try {
      const options = { method: body ? "POST" : "GET", body, signal: AbortSignal.timeout(2000) };
      const reply = await fetch(`${process.env.WDS_URL}/api/v2/${path}`, options);
      const text = await reply.text();
      if (reply.status === 200) return JSON.parse(text);
      pause = Number(reply.headers.get("Retry-After") ?? pause);
    } catch (error) {
      console.error(new Date(), error.name);
    }
    await sleep(pause * 1000 + 10);
  }
  throw new Error("no answer");
}

const ask = (task, action, selector) => call(`tasks/${task.id}/${action}?${new URLSearchParams({ selector })}`);
const products = [];
const skipped = [];

function needed(found) {
  if (found.length === 0) throw new Error("blank");
  return found;
}

const readAll = (tasks, read) => Promise.all(tasks.map((task) => read(task).catch(() => skipped.push(task.url))));

async function readProduct(task) {
  const [name, price] = needed(await ask(task, "scrape", "css: h1, .price"));
  products.push({ name, price });
}

async function readList(task) {
  await readAll(needed(await ask(task, "crawl", "css: .product a")), readProduct);
  await readAll(await ask(task, "crawl", "css: a[rel=next]"), readList);
}

const [home] = await call("jobs/promises/start", JSON.stringify({ startUrls: ["https://shop.wdsmock.test/"] }));
await readAll(needed(await ask(home, "crawl", "css: .categories a")), readList);
console.log(JSON.stringify({ count: products.length, products, skipped }));
