// Folded lists are printed in full, also in a browser that does not know the rule in page.css.
addEventListener("beforeprint", () => {
  for (const list of document.querySelectorAll("details:not([open])")) {
    list.open = true;
    addEventListener("afterprint", () => { list.open = false; }, { once: true });
  }
});
