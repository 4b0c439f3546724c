// Who the visitor is acting as and where, and the calls to the server made in that name.

import { byId } from "./dom.js";

export const state = {
  firm: null,
  person: "",
  place: "", // a channel's id, or "direct", or "home"
  channel: null, // what the server says about that channel
  channels: [],
  unread: {},
};

/** "moved": another person or place. "drawn": messages were shown. "acted": the visitor sent or pressed. "form": one opened. */
const events = new EventTarget();
export const on = (name, listener) => events.addEventListener(name, (event) => listener(event.detail));
export const emit = (name, detail) => events.dispatchEvent(new CustomEvent(name, { detail }));

export const me = () => state.firm.people.find((person) => person.handle === state.person);
export const channelId = () => ({ home: "", direct: me().direct })[state.place] ?? state.place;

export function go({ person = state.person, place = state.place }) {
  if (person === state.person && place === state.place) return;
  Object.assign(state, { person, place });
  history.replaceState(null, "", `#${new URLSearchParams({ as: person, in: place })}`);
  complain("");
  emit("moved");
}

export class Refusal extends Error {}

export async function call(name, body = {}, signal = undefined) {
  const response = await fetch(`api/${name}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ person: state.person, ...body }),
    signal,
  });
  if (!response.ok) throw new Refusal(await response.text());
  return response.json();
}

/** For a view that is asked for again and again: a call that a later one overtook never resolves. */
export function latest(name) {
  let count = 0;
  return async (body) => {
    const mine = ++count;
    const result = await call(name, body);
    return mine === count ? result : new Promise(() => {});
  };
}

export const explained = (error) =>
  error instanceof Refusal ? error.message : "The demo is not answering. Is it still running?";

export function complain(text) {
  byId("problem").textContent = text;
}

export function showPane(pane) {
  document.body.dataset.pane = pane;
  for (const button of byId("panes").children) button.setAttribute("aria-pressed", button.dataset.pane === pane);
}
