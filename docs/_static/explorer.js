// An explorer with no kernel: its controls choose among the frames that book_pictures.py drew.
// It uses no fetch and no module, which a page opened from a folder would be refused.
(() => {
  "use strict";

  // For so many milliseconds the last picture stays, with its own readouts, while the next loads.
  const GRACE = 100;
  // A finger that has gone so many pixels sideways is dragging a slider.
  const DRAG = 8;
  let inputsMade = 0;

  function make(tag, properties = {}, ...children) {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
  }

  // A slider or a menu. Its value is a place in the list of readouts.
  class Control {
    constructor({ label, menu, readouts, start }) {
      Object.assign(this, { menu, readouts, start });
      const id = `explorer-input-${inputsMade++}`;
      this.input = menu
        ? make("select", { id }, ...readouts.map((text, place) => new Option(text, place)))
        : make("input", { id, type: "range", min: 0, max: readouts.length - 1 });
      this.input.autocomplete = "off"; // a reload must not restore it behind the picture's back
      this.readout = make("span", { className: "explorer-readout", ariaHidden: "true" });
      const parts = [make("label", { htmlFor: id }, label), this.input];
      if (!menu) parts.push(this.readout);
      this.element = make("div", { className: "explorer-control" }, ...parts);
      if (!menu) this.ignoreScrolling();
      this.reset();
    }

    // A browser moves a slider as soon as it is touched. This waits for a tap or a sideways drag.
    ignoreScrolling() {
      const on = (type, listener) => this.input.addEventListener(type, listener);
      let touch = null;
      const heed = () => {
        const wanted = touch?.wanted;
        touch = null;
        if (wanted === undefined) return;
        this.input.value = wanted;
        this.input.dispatchEvent(new Event("input"));
      };
      on("pointerdown", ({ pointerType, x, y }) => {
        touch = pointerType === "touch" ? { x, y, place: this.place } : null;
      });
      on("input", (event) => {
        if (!touch) return;
        event.stopImmediatePropagation();
        touch.wanted = this.place;
        this.input.value = touch.place;
      });
      on("pointermove", ({ x, y }) => {
        if (touch && Math.abs(x - touch.x) > Math.max(DRAG, Math.abs(y - touch.y))) heed();
      });
      on("pointerup", heed); // a scroll ends with no such event
      on("touchend", () => (touch = null));
      on("touchcancel", () => (touch = null));
    }

    get place() {
      return Number(this.input.value);
    }

    reset() {
      this.input.value = this.start;
    }

    speak() {
      if (!this.menu) this.input.setAttribute("aria-valuetext", this.readouts[this.place]);
    }

    write() {
      this.readout.textContent = this.readouts[this.place];
    }
  }

  class Explorer {
    constructor(root) {
      const { controls, frames, width, height, coarse } = JSON.parse(
        root.querySelector("script").textContent,
      );
      Object.assign(this, { root, frames, width, height, loads: new Map() });
      this.controls = controls.map((described) => new Control(described));
      this.stage = make("div", { className: "explorer-stage" });
      this.numbers = make("p", { className: "explorer-numbers", role: "status" });
      this.sizeStage();

      const reset = make("button", { type: "button" }, "Reset");
      const inputs = this.controls.map((control) => control.element);
      const row = make("div", { className: "explorer-controls" }, ...inputs, reset);
      const live = make("div", { className: "explorer-live" }, row, this.stage, this.numbers);
      if (coarse) {
        const note = "These controls skip some settings. The notebook has them all.";
        live.append(make("p", { className: "explorer-note" }, note));
      }
      root.querySelector("img").classList.add("explorer-still");
      root.append(live);

      for (const control of this.controls) {
        control.input.addEventListener("input", () => this.show(control));
      }
      reset.addEventListener("click", () => {
        this.controls.forEach((control) => control.reset());
        this.show();
      });
      // A slide show turns its pages on the arrow keys.
      row.addEventListener("keydown", (event) => {
        if (/^(Arrow|Home|End)/.test(event.key)) event.stopPropagation();
      });
      this.controls.forEach((control) => control.speak());
      this.veil("");
      this.showWhenNear();
    }

    // On a narrow screen, two panels stand one above the other. See explorer.css.
    sizeStage() {
      const seams = this.frames.map((frame) => frame.seam);
      this.stage.style.setProperty("--width", this.width);
      this.stage.style.setProperty("--height", this.height);
      if (seams.includes(null)) return;
      this.stage.classList.add("explorer-stackable");
      this.stage.style.setProperty("--share", Math.max(...seams.map((x) => Math.max(x, 1 - x))));
    }

    showWhenNear() {
      const observer = new IntersectionObserver(
        (entries) => {
          if (!entries.some((entry) => entry.isIntersecting)) return;
          observer.disconnect();
          this.show();
        },
        { rootMargin: "400px" },
      );
      observer.observe(this.root);
    }

    // The number of the frame at the controls' places, or with one of them some notches further.
    frameNumber(moved = null, notches = 0) {
      let number = 0;
      for (const control of this.controls) {
        const place = control.place + (control === moved ? notches : 0);
        if (place < 0 || place >= control.readouts.length) return null;
        number = number * control.readouts.length + place;
      }
      return number;
    }

    // Resolves to the frame's image, or to null if it cannot be had, and then tries again next time.
    load(number) {
      if (!this.loads.has(number)) {
        const image = new Image(this.width, this.height);
        const loading = new Promise((resolve) => {
          image.onload = () => resolve(image);
          image.onerror = () => {
            this.loads.delete(number);
            resolve(null);
          };
        });
        this.loads.set(number, loading);
        image.src = `${this.root.dataset.frames}${number}.webp`;
      }
      return this.loads.get(number);
    }

    veil(message) {
      this.stage.replaceChildren();
      this.numbers.textContent = message;
      this.controls.forEach((control) => control.write());
    }

    async show(moved = null) {
      const number = this.frameNumber();
      const request = (this.request = Symbol());
      this.controls.forEach((control) => control.speak());
      // A menu is its own readout, and it has changed already.
      if (!moved || moved.menu) this.veil("");
      this.timer ??= setTimeout(() => this.veil("Loading…"), GRACE);
      if (!this.stage.firstChild) this.controls.forEach((control) => control.write());

      const image = await this.load(number);
      if (request !== this.request) return;
      clearTimeout(this.timer);
      this.timer = null;
      if (!image) return this.veil("The picture for this setting could not be loaded.");
      this.present(image, this.frames[number]);
      this.loadNeighbors(moved);
    }

    present(image, { numbers, alt, seam }) {
      image.alt = alt;
      const secondPanel = Object.assign(image.cloneNode(), { alt: "" });
      this.stage.style.setProperty("--seam", seam);
      this.stage.replaceChildren(image, secondPanel);
      this.numbers.textContent = numbers;
      this.controls.forEach((control) => control.write());
    }

    loadNeighbors(moved) {
      for (const control of this.controls) {
        for (const notches of control === moved ? [1, -1, 2, -2] : [1, -1]) {
          const number = this.frameNumber(control, notches);
          if (number !== null) this.load(number);
        }
      }
    }
  }

  const start = () => document.querySelectorAll(".explorer").forEach((root) => new Explorer(root));
  if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", start);
  else start();
})();
