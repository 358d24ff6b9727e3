// In a narrow window the theme's buttons are labels, which a keyboard cannot reach.
(() => {
  function asButton(label) {
    label.tabIndex = 0;
    label.setAttribute("role", "button");
    label.addEventListener("keydown", (event) => {
      if (event.key !== " " && event.key !== "Enter") return;
      event.preventDefault(); // or Firefox would click it too,
      event.stopPropagation(); // and so would the theme
      label.click();
    });
  }

  function menu(button, panel) {
    if (!button) return;
    const toggle = button.control;
    const announce = () => button.setAttribute("aria-expanded", toggle.checked);
    const close = () => toggle.checked && toggle.click();
    const shown = (selector) => [...panel.querySelectorAll(selector)].find((a) => a.offsetParent);
    asButton(button);
    announce();
    toggle.addEventListener("change", () => {
      announce();
      if (!toggle.checked) return;
      const current = shown("a.md-nav__link--active") ?? shown("a.md-nav__link");
      const list = panel.querySelector(".md-sidebar__scrollwrap") ?? panel;
      const [link, box] = [current, list].map((each) => each.getBoundingClientRect());
      list.scrollTop += link.top - box.top - box.height / 2;
      current.focus({ preventScroll: true });
    });
    panel.addEventListener("keydown", (event) => {
      if (event.key !== "Escape") return;
      close();
      button.focus();
    });
    // A link within the page loads nothing, so close the menu and go to the heading.
    panel.addEventListener("click", ({ target }) => {
      const link = target.closest("a");
      if (!toggle.checked || !link?.hash || link.pathname !== location.pathname) return;
      const heading = document.getElementById(decodeURIComponent(link.hash.slice(1)));
      close();
      heading?.setAttribute("tabindex", "-1");
      heading?.focus({ preventScroll: true });
    });
    panel.addEventListener("focusout", ({ relatedTarget: next }) => {
      if (next && next !== button && !panel.contains(next)) close();
    });
  }

  const find = (selector) => document.querySelector(selector);
  const contents = find(".md-sidebar-button");
  contents?.setAttribute("aria-label", find(".md-sidebar--secondary nav").ariaLabel);
  menu(contents, find(".md-sidebar--secondary .md-sidebar__inner"));
  menu(find(".md-header [for=__drawer]"), find(".md-sidebar--primary"));
  asButton(find(".md-header [for=__search]"));
})();
