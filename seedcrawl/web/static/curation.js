// Labels without leaving the page, answers by keys, and forms that agree with their results.
// Every screen works without it.

import { address, fetchPage, post, tell } from "./app.js";

const KEYS = "seedcrawl answers by keys";

async function label(form, button) {
  const given = await post("/api/label", { url: form.elements.url.value, label: button.value });
  for (const each of form.querySelectorAll("button")) {
    const isDown = each.dataset.side === given.label;
    each.setAttribute("aria-pressed", isDown);
    each.value = isDown ? "clear" : each.dataset.side;
  }
  const { labels } = await (await fetch(address("/api/pending"))).json();
  const waiting = document.getElementById("waiting");
  waiting.querySelector("strong").textContent = `${labels} label${labels === 1 ? "" : "s"}`;
  waiting.hidden = !labels;
}

function labelInPlace() {
  document.addEventListener("submit", (event) => {
    const form = event.target;
    if (!form.matches(".labels") || form.closest("[data-depends-on-labels]")) return;
    event.preventDefault();
    label(form, event.submitter).catch((error) => tell(error.message));
  });
}

function answerByKeys() {
  const choice = document.querySelector("#keys input");
  if (choice) {
    choice.parentElement.hidden = false;
    choice.checked = !localStorage.getItem(KEYS);
    choice.onchange = () => localStorage.setItem(KEYS, choice.checked ? "" : "off");
  }
  // A second key before the next page shows would answer a question that nobody has read.
  let isLeaving = false;
  addEventListener("pageshow", () => (isLeaving = false));
  document.addEventListener("keydown", (event) => {
    const isTyping = event.target.matches("input:not([type=checkbox]), select, textarea");
    const isPlain = !(event.ctrlKey || event.metaKey || event.altKey || event.repeat);
    if (isLeaving || isTyping || !isPlain || localStorage.getItem(KEYS)) return;
    const key = CSS.escape(event.key.toLowerCase());
    const control = document.querySelector(`:is(a, button)[aria-keyshortcuts="${key}"]`);
    isLeaving = control !== null;
    control?.click();
  });
}

/** Shows what a download would hold whenever one of its options changes. */
function followOptions() {
  const isCounting = (page) => page.querySelector("#offer[data-live]");
  let latest;
  document.addEventListener("change", async ({ target }) => {
    if (target.form?.id !== "options") return;
    const wanted = (latest = `${target.form.action}?${new URLSearchParams(new FormData(target.form))}`);
    document.querySelector("#offer a").removeAttribute("href");
    const fresh = await fetchPage(wanted);
    if (wanted !== latest) return;
    if (!fresh || [fresh, document].some(isCounting)) return location.assign(wanted);
    const focused = document.activeElement.name;
    for (const id of ["options", "offer"]) {
      document.getElementById(id).replaceWith(fresh.getElementById(id));
    }
    document.getElementById("options").elements[focused]?.focus();
    history.replaceState(null, "", wanted);
  });
}

// After Back, a browser shows what was typed last, above the results of what was typed before.
addEventListener("pageshow", (event) => {
  if (event.persisted) document.querySelectorAll("form[autocomplete=off]").forEach((it) => it.reset());
});

labelInPlace();
answerByKeys();
followOptions();
