// For a small screen: a figure enlarges, and what is too wide says that it scrolls.
(() => {
  "use strict";

  const FIGURES = "article img:not(.explorer img, a img), article .explorer-stage";
  const SCROLLERS = `article :is(
    mjx-container, .text_html, .pst-scrollable-table-container
  )`;

  function enlarge(image) {
    const dialog = document.createElement("dialog");
    dialog.className = "enlarged";
    dialog.ariaLabel = "The figure, enlarged";
    dialog.innerHTML = '<button type="button">Close</button><div tabindex="0"><img></div>';
    Object.assign(dialog.querySelector("img"), { src: image.src, alt: image.alt });
    dialog.style.setProperty("--natural", `${image.naturalWidth}px`);
    dialog.addEventListener("click", () => dialog.close());
    dialog.addEventListener("close", () => dialog.remove());
    document.body.append(dialog);
    dialog.showModal();
  }

  function offerToEnlarge(figure) {
    const button = document.createElement("button");
    Object.assign(button, { type: "button", className: "enlarge", title: "Enlarge the figure" });
    button.addEventListener("click", () => {
      const image = button.querySelector("img");
      if (image) enlarge(image);
    });
    figure.replaceWith(button);
    button.append(figure);
  }

  // An inline formula wraps between its terms, and must scroll only if one term is too wide.
  function isTooWide(element) {
    if (!element.matches("span.math > *")) return element.scrollWidth > element.clientWidth + 2;
    const room = element.closest("p, li, dd, dt, td, th, summary, section").clientWidth;
    return element.firstElementChild.scrollWidth > room + 2;
  }

  function markScrollers() {
    const elements = [...document.querySelectorAll(SCROLLERS)];
    const verdicts = elements.map(isTooWide); // all before any change, so one layout serves
    elements.forEach((element, i) => {
      element.classList.toggle("scrolls", verdicts[i]);
      if (verdicts[i]) element.tabIndex = 0;
    });
  }

  document.addEventListener("DOMContentLoaded", async () => {
    document.querySelectorAll(FIGURES).forEach(offerToEnlarge);
    await window.MathJax?.startup?.promise;
    await document.fonts.ready;
    // The article changes size when the screen turns, and when a folded answer opens.
    const article = document.querySelector("article");
    if (article) new ResizeObserver(() => requestAnimationFrame(markScrollers)).observe(article);
  });
})();
