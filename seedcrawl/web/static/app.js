// What every screen shares: addresses, calls to the API, notices, and parts that stay up to date.
// Every page works without it.

const MILLISECONDS_BETWEEN_UPDATES = 2000;
const { prefix = "", here } = document.body.dataset;

/** Returns the address of one of this collection's routes. */
export const address = (path) => prefix + path;

/** Shows a notice, which a screen reader reads out. */
export function tell(text) {
  document.getElementById("notice").textContent = text;
}

/** Calls the API, and returns its reply. It throws an error whose message is fit to show. */
export async function post(path, values) {
  const reply = await fetch(address(path), {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(values),
  }).catch(() => {
    throw new Error("The server did not answer. Check that it is running, and try again.");
  });
  if (reply.status === 401) {
    location.assign(`/login?${new URLSearchParams({ back: here, lapsed: true })}`);
    throw new Error("Your sign-in has lapsed, so nothing was changed.");
  }
  const result = await reply.json();
  if (!reply.ok) throw new Error(result.error);
  return result;
}

/** Returns one of our pages as a document, or null. The server escapes; no markup is built here. */
export function fetchPage(url) {
  return new Promise((resolve) => {
    const request = new XMLHttpRequest();
    request.open("GET", url);
    request.setRequestHeader("X-Requested-With", "XMLHttpRequest");
    request.responseType = "document";
    request.timeout = 60000;
    request.onloadend = () => resolve(request.status === 200 ? request.response : null);
    request.send();
  });
}

/** Brings the parts that are marked data-live up to date, or says why it can't.
 *  If the page has moved on to something else, that is shown. */
export async function refresh() {
  const fresh = await fetchPage(here);
  const now = fresh?.body.dataset.here;
  const parts = [...document.querySelectorAll("[data-live]")];
  let trouble = "";
  if (!fresh) trouble = "No update from the server, so this page may be out of date. Trying again.";
  else if (now.startsWith("/login")) trouble = "Your sign-in has lapsed. Reload to sign in again.";
  else if (now !== here) location.replace(now);
  else if (parts.length && !parts.some((part) => fresh.getElementById(part.id))) location.reload();
  else parts.forEach((part) => replace(part, fresh));
  const connection = document.getElementById("connection");
  if (connection.textContent !== trouble) connection.textContent = trouble;
}

function replace(part, fresh) {
  const next = fresh.getElementById(part.id);
  if (!next || isInUse(part)) return;
  const folds = part.querySelectorAll("details");
  next.querySelectorAll("details").forEach((it, at) => (it.open = folds[at]?.open ?? it.open));
  if (next.isEqualNode(part)) return;
  // "Resumed." must not stay above a crawl that has stopped since.
  if (next.dataset.state !== part.dataset.state) tell("");
  const focused = part.contains(document.activeElement) && document.activeElement;
  part.replaceWith(next);
  if (focused) {
    const name = (it) => it.id || it.getAttribute("href") || it.textContent;
    const controls = [...next.querySelectorAll("a, button, summary, [tabindex]")];
    controls.find((it) => name(it) === name(focused))?.focus({ preventScroll: true });
  }
}

function isInUse(part) {
  const selection = getSelection();
  const isEdited = (field) => field.matches(":focus") || field.value !== field.defaultValue;
  return (
    (!selection.isCollapsed && selection.containsNode(part, true)) ||
    part.querySelector("select:focus, [aria-invalid]") ||
    [...part.querySelectorAll("input:not([type=checkbox], [type=radio]), textarea")].some(isEdited)
  );
}

async function keepUpToDate(button) {
  let isFrozen = false;
  button.hidden = false;
  button.addEventListener("click", () => {
    isFrozen = !isFrozen;
    button.textContent = isFrozen ? "Keep this page up to date" : "Stop updating this page";
  });
  while (document.querySelector("[data-live]")) {
    await new Promise((resolve) => setTimeout(resolve, MILLISECONDS_BETWEEN_UPDATES));
    if (!isFrozen && !document.hidden) await refresh();
  }
  button.hidden = true;
}

document.addEventListener("keydown", (event) => {
  const box = document.getElementById("q");
  const isTyping = event.target.matches("input, select, textarea");
  if (box && event.key === "/" && !isTyping && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    box.focus();
    box.select();
  }
});

// On a phone, the sections scroll sideways.
const section = document.querySelector(".top [aria-current]");
if (section) section.parentNode.scrollLeft = section.offsetLeft - innerWidth / 3;

if (document.querySelector("[data-live]")) keepUpToDate(document.getElementById("freeze"));
