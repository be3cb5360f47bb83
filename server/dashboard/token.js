// The form for --admin-token. Each submit gets a verdict, and nothing else does.
import { read, Refusal, setToken } from "./api.js";
import { byId } from "./dom.js";
import { on } from "./live.js";
import { dismiss } from "./messages.js";
import { currentPlace } from "./place.js";

let refusals = 0;

byId("token").addEventListener("input", () => dismiss(currentPlace().tenant));

on("token-form", "submit", async (tenant) => {
  setToken(byId("token").value);
  try {
    await read(tenant, "clock");
  } catch (error) {
    if (!(error instanceof Refusal && error.code === 401)) throw error;
    refusals++;
    byId("token").select();
    return [{ text: `That token was not accepted${refusals > 1 ? ` (try ${refusals})` : ""}.`, isBad: true }];
  }
  byId("token").value = "";
  return "The token was accepted.";
});
