// The console in a browser, where a cookie says who asks.
import { run } from "./console.js";

run({ here: () => location.pathname + location.search, fetch: (path, options) => fetch(path, options) });

document.querySelector("#acting-as")?.addEventListener("change", (event) => {
  document.cookie = `pawl_demo_user=${encodeURIComponent(event.target.value)}; path=/console; samesite=lax`;
  location.reload();
});

document.querySelector("#sign-out")?.addEventListener("click", async () => {
  await fetch("/console/sign-out", { method: "POST", headers: { "Content-Type": "application/json" } });
  location.reload();
});
