// The tour. A step sets the scene, and counts as done when the visitor has sent or pressed for themselves.

import { compose, replyIn } from "./composer.js";
import { byId, el, fill, icon } from "./dom.js";
import { go, on, showPane, state } from "./state.js";

const done = new Set();
let steps = [];
let current = -1;
let pointing = false; // the step's button has yet to be given the focus

export function offerTour() {
  steps = state.firm.tour;
  if (!steps.length) return;
  byId("tour").hidden = false;
  const invitation = "Act as each person in turn, and see a question, a new rule and a report through to sign-off.";
  coach(`A tour in ${steps.length} steps`, invitation, stepButton("Start the tour", 0));
  drawSteps();
}

function start(index) {
  const step = steps[index];
  current = -1;
  go({ person: step.person, place: step.channel });
  current = index;
  showPane("chat");
  coach(`${index + 1}. ${step.title}`, step.explain);
  drawSteps();
  replyIn(null);
  compose(step.say);
  pointing = Boolean(step.press);
  point();
}

function point() {
  for (const old of document.querySelectorAll(".pointed")) old.classList.remove("pointed");
  const step = steps[current];
  if (!step?.press) return;
  const buttons = [...byId("scroller").querySelectorAll(".button")];
  const button = buttons.findLast((one) => one.textContent.startsWith(step.press));
  const missing = ` There is no ${step.press} button here now: take the steps before this one first.`;
  const loaded = byId("scroller").getAttribute("aria-busy") !== "true";
  byId("coach").querySelector("p").textContent = step.explain + (button || !loaded ? "" : missing);
  button?.classList.add("pointed");
  if (button && pointing) {
    pointing = false;
    button.focus();
  }
}

function finish() {
  const [index, next] = [current, steps[current + 1]];
  done.add(index);
  leave();
  if (next) coach(`Done: ${steps[index].title}`, `Next: ${next.title}.`, stepButton("Next step", index + 1));
  else coach("That is the tour", "Carry on as anyone you like. /loadpath help lists every command.");
}

function leave() {
  current = -1;
  fill(byId("coach"));
  point();
  drawSteps();
}

function coach(title, text, button) {
  const onclick = () => {
    leave();
    byId("scroller").focus();
  };
  const close = el("button.quiet", { "aria-label": "Hide the tour's hint", onclick }, icon("close"));
  fill(byId("coach"), el("div", {}, el("strong", {}, title), el("p", {}, text)), button, close);
}

function stepButton(label, index) {
  return el("button.button.primary", { onclick: () => start(index) }, label);
}

function drawSteps() {
  const items = steps.map((step, index) => {
    const mark = done.has(index)
      ? el("span.number.done", { role: "img", "aria-label": "Done:" }, icon("check"))
      : el("span.number", { "aria-hidden": "true" }, String(index + 1));
    const attributes = { "data-key": index, "aria-current": index === current && "step" };
    const onclick = () => start(index);
    return el("li", {}, el("button.link", { ...attributes, onclick }, mark, el("span", {}, step.title)));
  });
  fill(byId("steps"), items);
}

on("drawn", point);
on("form", (form) => {
  for (const [key, value] of Object.entries(steps[current]?.fill ?? {})) {
    const control = form.elements[`field-field:${key}`];
    if (control) control.value = value;
  }
});
on("moved", () => current >= 0 && leave());
on("acted", ({ say, press }) => {
  const step = steps[current];
  if (step && (step.press ? press?.startsWith(step.press) : say)) finish();
});
