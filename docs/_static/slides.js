// Fits each slide's content to it, and turns the slides by key. They also scroll, as on a phone.
(() => {
  "use strict";

  // The size of text on a slide 720 high, and the zoom of pictures. The back row can read no less.
  const SCALES = [30, 28, 26, 24, 23, 22, 21, 20].map((size) => [size, 1]);
  SCALES.push([20, 0.93], [20, 0.86], [20, 0.8]);
  const STEPS = { ArrowRight: 1, ArrowDown: 1, PageDown: 1, " ": 1 };
  Object.assign(STEPS, { ArrowLeft: -1, ArrowUp: -1, PageUp: -1 });
  const slides = [...document.querySelectorAll(".slide")];
  const current = () => Math.round(scrollY / slides[0].getBoundingClientRect().height);

  // An explorer shrinks to stand beside the text, so it does that only when the text is small.
  function mayStandBeside(content, size) {
    const [figure, another] = content.querySelectorAll("figure");
    if (!figure || another) return false;
    if (figure.querySelector(".explorer")) return size <= 22;
    return figure.offsetWidth < 0.6 * content.clientWidth;
  }

  function fits(content, size, zoom, isBeside) {
    content.style.setProperty("--size", size);
    content.style.setProperty("--zoom", zoom);
    content.classList.toggle("beside", isBeside);
    if (isBeside && !mayStandBeside(content, size)) return false;
    return content.scrollHeight <= content.clientHeight && content.scrollWidth <= content.clientWidth;
  }

  function shrink(content) {
    for (const [size, zoom] of SCALES) {
      if (fits(content, size, zoom, false) || fits(content, size, zoom, true)) return;
    }
    fits(content, ...SCALES.at(-1), false);
  }

  // The folds are open meanwhile, so that an answer has its room before it is shown.
  function fitAll() {
    const closed = document.querySelectorAll("details:not([open])");
    closed.forEach((fold) => (fold.open = true));
    document.querySelectorAll(".content").forEach(shrink);
    closed.forEach((fold) => (fold.open = false));
  }

  function turn(step) {
    const fold = slides[current()].querySelector("details:not([open])");
    if (step > 0 && fold) fold.open = true;
    else slides[current() + step]?.scrollIntoView();
  }

  // Tab goes round this slide alone, and enters it at its first slider.
  function moveFocus(step) {
    const slide = slides[current()];
    slide.querySelector(".outcome:has(.explorer)")?.setAttribute("open", "");
    const stops = [...slide.querySelectorAll("a, button, input, select, summary")].filter((x) =>
      x.checkVisibility({ visibilityProperty: true }),
    );
    const place = stops.indexOf(document.activeElement);
    const first = (kind) => stops.find((x) => x.matches(kind));
    const entrance = first("input") ?? first("select") ?? stops[0];
    (place < 0 ? entrance : stops.at((place + step) % stops.length)).focus({ preventScroll: true });
  }

  // Where the browser allows it, Escape leaves a control first, and only then the full screen.
  async function fillScreen() {
    await document.documentElement.requestFullscreen();
    navigator.keyboard?.lock(["Escape"]).catch(() => {});
  }

  function leave() {
    if (document.activeElement !== document.body) document.activeElement.blur();
    else if (document.fullscreenElement) document.exitFullscreen();
  }

  addEventListener("keydown", (event) => {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key === " " && event.target.matches("button, select, summary")) return;
    if (event.key === "f") fillScreen();
    if (event.key === "Escape") leave();
    if (event.key === "Tab") {
      event.preventDefault();
      moveFocus(event.shiftKey ? -1 : 1);
    }
    if (!(event.key in STEPS)) return;
    event.preventDefault();
    document.activeElement.blur(); // a slider left behind must not take the next key
    turn(STEPS[event.key]);
  });
  addEventListener("scrollend", () => history.replaceState(null, "", `#${current() + 1}`));
  addEventListener("beforeprint", () => {
    document.querySelectorAll("details").forEach((fold) => (fold.open = true));
  });
  addEventListener("resize", fitAll);
  addEventListener("load", async () => {
    await MathJax.startup.promise;
    fitAll(); // laying the formulas out is what asks for their fonts
    await document.fonts.ready;
    fitAll();
    document.body.classList.add("fitted");
  });
})();
