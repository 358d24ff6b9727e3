// The theme's search dialog speaks only English, and filters by tags that we lack.
(() => {
  const words = JSON.parse(document.getElementById("opwright-words").textContent);
  const dialog = [...document.body.children].find((each) => each.shadowRoot)?.shadowRoot;
  if (!dialog) return;

  function translate() {
    dialog.querySelector("input")?.setAttribute("placeholder", words.search);
    const status = dialog.querySelector("[role=status]")?.firstChild;
    if (!status) return;
    const count = /^([\d,]+) results?$/.exec(status.data)?.[1];
    let text = count ? words.results.replace("{count}", count) : status.data;
    if (text === "No results") text = words.no_results;
    if (text !== status.data) status.data = text;
  }

  const style = document.createElement("style");
  style.textContent = `
    button[aria-label=Filters] { display: none }
    code { direction: ltr; unicode-bidi: isolate }
    li p, li div { unicode-bidi: plaintext }`;
  dialog.append(style);
  const changes = { subtree: true, childList: true, characterData: true };
  new MutationObserver(translate).observe(dialog, changes);
  translate();
})();
