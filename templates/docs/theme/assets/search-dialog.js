// Translates the theme's search dialog, hides its filter by tags, and opens it for `?q=`.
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

  const query = new URLSearchParams(location.search).get("q");
  if (query === null) return;
  // The theme draws the dialog once its index has arrived.
  const waiting = new MutationObserver(open);
  function open() {
    const input = dialog.querySelector("input");
    if (!input) return;
    waiting.disconnect();
    document.querySelector(".md-search__button").click();
    input.value = query;
    input.dispatchEvent(new Event("input"));
  }
  waiting.observe(dialog, changes);
  open();
})();
