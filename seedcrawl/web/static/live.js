// Every page works without this. It adds the "/" key, and keeps the dashboard up to date.
"use strict";

const MILLISECONDS_BETWEEN_UPDATES = 2000;

document.addEventListener("keydown", (event) => {
  const box = document.getElementById("q");
  const isTyping = event.target.matches("input, select, textarea");
  if (box && event.key === "/" && !isTyping && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    box.focus();
    box.select();
  }
});

// The server has rendered and escaped the page, so no markup is built from text here.
function fetchDashboard() {
  return new Promise((resolve) => {
    const request = new XMLHttpRequest();
    request.open("GET", location.pathname);
    request.responseType = "document";
    request.timeout = 60000;
    request.onloadend = () => resolve(request.status === 200 ? request.response : null);
    request.send();
  });
}

function replaceParts(fresh) {
  const selection = getSelection();
  for (const part of document.querySelectorAll("[data-live]")) {
    const next = fresh.getElementById(part.id);
    const isBeingCopied = !selection.isCollapsed && selection.containsNode(part, true);
    if (!next || next.isEqualNode(part) || isBeingCopied) continue;
    const focused = part.contains(document.activeElement) && document.activeElement;
    part.replaceWith(next);
    if (focused) {
      const isSame = (link) => link.getAttribute("href") === focused.getAttribute("href");
      [...next.querySelectorAll("a")].find(isSame)?.focus({ preventScroll: true });
    }
  }
}

async function keepUpToDate(button, connection) {
  let isPaused = false;
  button.hidden = false;
  button.addEventListener("click", () => {
    isPaused = !isPaused;
    button.textContent = isPaused ? "Resume updates" : "Pause updates";
  });
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, MILLISECONDS_BETWEEN_UPDATES));
    if (isPaused || document.hidden) continue;
    const fresh = await fetchDashboard();
    const isDashboard = Boolean(fresh?.getElementById("totals"));
    const trouble = fresh ? "Reload to sign in again." : "No update from the server. Trying again.";
    const note = isDashboard ? "" : trouble;
    if (connection.textContent !== note) connection.textContent = note;
    if (isDashboard && !isPaused) replaceParts(fresh);
  }
}

const pause = document.getElementById("pause");
if (pause) keepUpToDate(pause, document.getElementById("connection"));
