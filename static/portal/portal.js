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
