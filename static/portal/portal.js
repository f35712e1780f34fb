// Small conveniences for any page, each asked for by a data attribute. Every page works without them.
document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing && event.target.matches("[data-enter-sends]")) {
    event.preventDefault();
    event.target.form.requestSubmit();
  }
  if (event.key === "/" && !event.ctrlKey && !event.metaKey && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    document.getElementById("finder")?.focus();
  }
  if (event.key === "Escape") document.querySelector(".menu[open]")?.removeAttribute("open");
});

document.addEventListener("click", async ({ target }) => {
  if (!target.closest(".menu")) document.querySelector(".menu[open]")?.removeAttribute("open");
  if (target.matches(".drawer")) target.close();

  if (target.matches("[data-pattern]")) {
    const box = document.getElementById("question");
    box.value = target.textContent;
    box.focus();
    box.setSelectionRange(box.value.indexOf("["), box.value.indexOf("]") + 1);
  }

  if (target.matches("[data-copy]")) {
    const source = document.getElementById(target.dataset.copy);
    getSelection().selectAllChildren(source);
    if (navigator.clipboard) {
      await navigator.clipboard.writeText(source.textContent);
      target.textContent = "Copied";
    }
  }
});

document.addEventListener("htmx:afterSwap", ({ target }) => {
  const drawer = target.closest?.(".drawer");
  if (drawer) {
    drawer.showModal();
    drawer.scrollTop = 0;
  }
});

// A file that is too large is never sent.
document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-largest]")) {
    target.setCustomValidity(target.files[0]?.size > Number(target.dataset.largest) ? target.dataset.tooLarge : "");
    target.reportValidity();
  }
});

document.addEventListener("htmx:afterRequest", ({ detail }) => {
  const wasReplaced = detail.successful === undefined && !detail.error;
  if (!wasReplaced) document.querySelector(".toast").hidden = Boolean(detail.successful);
});

// What is typed into a [data-draft] box stays with this tab until it has been sent, so logging in again does not lose it.
{
  const boxes = (root) => root.querySelectorAll("[data-draft]");
  const key = (box) => `draft ${box.dataset.draft}`;
  document.addEventListener("input", ({ target }) => target.matches("[data-draft]") && sessionStorage.setItem(key(target), target.value));
  document.addEventListener("done", ({ target }) => boxes(target.closest("form")).forEach((box) => sessionStorage.removeItem(key(box))));
  addEventListener("pageshow", () => boxes(document).forEach((box) => (box.value ||= sessionStorage.getItem(key(box)) ?? "")));
}

// A [data-tick] box stays ticked while its list is paged or redrawn, and is sent with its form from any page.
{
  const ticked = new Set();
  const shown = () => [...document.querySelectorAll("[data-tick]")];

  function show() {
    shown().forEach((box) => (box.checked = box.defaultChecked = ticked.has(box.value)));
    const count = document.querySelector("[data-ticked]"), text = ticked.size ? `${ticked.size} ticked` : "";
    if (count && count.textContent !== text) count.textContent = text;
  }

  document.addEventListener("change", ({ target }) => {
    if (!target.matches("[data-tick]")) return;
    if (target.checked) ticked.add(target.value);
    else ticked.delete(target.value);
    show();
  });
  document.addEventListener("htmx:configRequest", ({ detail }) => {
    const [box] = shown();
    if (box?.form === detail.elt) detail.parameters[box.name] = [...ticked];
  });
  new MutationObserver(() => ticked.size && show()).observe(document, { childList: true, subtree: true });
}
