// Keeps a page current. A hint on its WebSocket makes it read itself again, and put in each [data-live] region that
// has changed. A region in which someone is typing, ticking or selecting is left until they have finished.
{
  const RETRY_MS = 3000, QUIET_MS = 30000, TYPING_MS = 250, CLICK_MS = 600, SAID_MS = 6000;
  const byId = (id) => document.getElementById(id);
  const all = (root, selector) => [...root.querySelectorAll(selector)];
  const FIELDS = "input:not([type=hidden]), textarea, select";
  const markup = (region) => region.innerHTML.replace(/name="csrfmiddlewaretoken" value="\w*"/g, "");
  const shown = new Map(all(document, "[data-live]").map((region) => [region.id, markup(region)]));
  const held = new Map();
  let isUsed = false, reading = false, again = false, pressedAt = 0, timer, saidTimer;

  function isEdited(field) {
    if (field.type === "checkbox") return field.checked !== field.defaultChecked;
    if (field.options) return field.selectedIndex > 0 && !field.selectedOptions[0].defaultSelected;
    return field.value !== field.defaultValue;
  }

  function isInUse(region) {
    const selection = getSelection();
    if (Date.now() - pressedAt < CLICK_MS) return true; // a link replaced in mid-click would not be followed
    if (!selection.isCollapsed && selection.containsNode(region, true)) return true;
    return all(region, FIELDS).some((field) => field === document.activeElement || isEdited(field));
  }

  function put(region, fresh) {
    const stops = () => all(region, "a, button, summary, [tabindex]");
    const name = (stop) => `${stop.rel || stop.href} ${stop.textContent}`;
    const focused = stops().find((stop) => stop === document.activeElement);
    const open = all(region, "details[id][open]").map((details) => details.id);
    const scrolled = all(region, ".scroller").map((box) => [box.scrollLeft, box.scrollTop]);
    shown.set(region.id, markup(fresh));
    region.replaceChildren(...fresh.childNodes);
    open.forEach((id) => byId(id)?.setAttribute("open", ""));
    all(region, ".scroller").forEach((box, index) => box.scrollTo(...(scrolled[index] ?? [0, 0])));
    if (focused) stops().find((stop) => name(stop) === name(focused))?.focus({ preventScroll: true });
    htmx.process(region);
  }

  function putWhatIsFree() {
    for (const [id, fresh] of held) {
      if (isInUse(byId(id))) continue;
      put(byId(id), fresh);
      held.delete(id);
    }
  }

  function takeIn(page) {
    held.clear();
    for (const fresh of all(page, "[data-live]")) {
      if (!shown.has(fresh.id)) shown.set(fresh.id, markup(fresh));
      else if (byId(fresh.id) && shown.get(fresh.id) !== markup(fresh)) held.set(fresh.id, fresh);
    }
    // A card joins a queue at its end and never leaves, so another cannot take its place under a finger.
    for (const card of all(page, "[data-queue] > *").filter((card) => !byId(card.id))) {
      htmx.process(document.querySelector("[data-queue]").appendChild(card));
    }
    putWhatIsFree();
  }

  async function refresh() {
    if (reading) return void (again = true);
    reading = true;
    clearTimeout(timer);
    const address = new URL(location);
    all(document, "[data-queue] > *").forEach((card) => address.searchParams.append("shown", card.dataset.number));
    const headers = isUsed ? {} : { "X-Unprompted": "1" }; // only a person keeps a session alive
    isUsed = false;
    try {
      const response = await fetch(address, { redirect: "error", headers });
      if (!response.ok) throw new Error(response.statusText);
      takeIn(new DOMParser().parseFromString(await response.text(), "text/html"));
      byId("adrift").hidden = true;
    } catch {
      const isLoggedOut = await fetch(address, { method: "HEAD" }).then((answer) => answer.redirected, () => false);
      byId("adrift").textContent = isLoggedOut ? "You are logged out. Reload to log in." : "Not up to date. Trying again…";
      byId("adrift").hidden = false;
    }
    reading = false;
    if (again || byId("work").dataset.socket) timer = setTimeout(refreshIfSeen, again ? 0 : QUIET_MS);
    again = false;
  }

  const refreshIfSeen = () => document.hidden || refresh();

  function follow() {
    const socket = new WebSocket(new URL(byId("work").dataset.socket, location.href.replace(/^http/, "ws")));
    socket.onmessage = refreshIfSeen;
    socket.onclose = () => setTimeout(() => (refreshIfSeen(), follow()), RETRY_MS);
  }

  function show(query) {
    history.replaceState(null, "", query);
    refresh();
  }

  if (byId("work").dataset.socket) {
    follow();
    document.addEventListener("visibilitychange", refreshIfSeen);
  }
  document.addEventListener("pointerdown", () => (pressedAt = Date.now()));
  document.addEventListener("click", () => (pressedAt = 0));
  for (const type of ["pointerdown", "keydown", "wheel"]) document.addEventListener(type, () => (isUsed = true), { passive: true });
  setInterval(putWhatIsFree, TYPING_MS);

  document.querySelector("[data-filters]")?.addEventListener("input", ({ currentTarget: form }) => {
    clearTimeout(form.pause);
    const chosen = [...new FormData(form)].filter(([, value]) => value);
    form.pause = setTimeout(() => show(`?${new URLSearchParams(chosen)}`), TYPING_MS);
  });

  // Turning one list's page must not cost a comment half written beside it.
  document.addEventListener("click", (event) => {
    const link = event.target.closest(".card[data-live] .pager a, .card [data-live] .pager a");
    if (!link || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    all(link.closest("[data-live]"), "form").forEach((form) => form.reset());
    show(link.href);
  });

  document.addEventListener("done", ({ target }) => {
    target.closest("form").reset();
    target.closest("details")?.removeAttribute("open");
  });
  byId("said").addEventListener("click", () => byId("said").replaceChildren());
  byId("said").addEventListener("htmx:afterSwap", () => {
    clearTimeout(saidTimer);
    if (!byId("said").querySelector("[data-tone=bad]")) saidTimer = setTimeout(() => byId("said").replaceChildren(), SAID_MS);
    refresh();
  });

  for (const type of ["htmx:responseError", "htmx:sendError"]) {
    document.addEventListener(type, ({ target }) => {
      if (target.matches("[data-panel]")) target.innerHTML = '<p class="banner" data-tone="warn">This part could not be read. It will be tried again.</p>';
    });
  }
}
