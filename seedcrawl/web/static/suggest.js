// Suggests queries as one types. The search box works without this.
"use strict";

const MILLISECONDS_AFTER_A_KEY = 80;

function offerSuggestions(box, list) {
  let timer, request;
  let chosen = -1;

  function choose(place) {
    chosen = place;
    [...list.children].forEach((option, at) => option.setAttribute("aria-selected", at === place));
    if (place < 0) box.removeAttribute("aria-activedescendant");
    else box.setAttribute("aria-activedescendant", list.children[place].id);
  }

  function show(queries) {
    list.replaceChildren(
      ...queries.map((query, place) => {
        const option = document.createElement("li");
        Object.assign(option, { id: `suggestion-${place}`, textContent: query, dir: "auto" });
        option.setAttribute("role", "option");
        return option;
      }),
    );
    list.hidden = !queries.length;
    choose(-1);
  }

  function stopAsking() {
    clearTimeout(timer);
    request?.abort();
  }

  function close() {
    stopAsking();
    show([]);
  }

  async function ask() {
    request = new AbortController();
    const { signal } = request;
    try {
      const reply = await fetch(`${document.body.dataset.prefix}/api/suggest?${new URLSearchParams({ q: box.value })}`, { signal });
      show(reply.ok ? (await reply.json()).items : []);
    } catch {
      if (!signal.aborted) show([]);
    }
  }

  box.setAttribute("aria-autocomplete", "list");
  box.setAttribute("aria-controls", list.id);
  box.autocomplete = "off";
  show([]);
  box.addEventListener("input", () => {
    stopAsking();
    choose(-1);
    timer = setTimeout(ask, MILLISECONDS_AFTER_A_KEY);
  });
  box.addEventListener("blur", close);
  box.addEventListener("keydown", (event) => {
    if (list.hidden || event.isComposing) return;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    // The box itself is one of the places, at -1.
    const places = list.children.length + 1;
    if (step) choose(((chosen + 1 + step + places) % places) - 1);
    else if (event.key === "Escape") close();
    else if (event.key === "Enter" && chosen >= 0) box.value = list.children[chosen].textContent;
    if (step || event.key === "Escape") event.preventDefault();
  });
  // Otherwise the box would lose the focus, and close the list before the click.
  list.addEventListener("mousedown", (event) => event.preventDefault());
  list.addEventListener("click", (event) => {
    if (event.target === list) return;
    box.value = event.target.textContent;
    box.form.requestSubmit();
  });
}

offerSuggestions(document.getElementById("q"), document.getElementById("suggestions"));
