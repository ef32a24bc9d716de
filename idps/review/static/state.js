// Everything that the page shows, and who to tell when a part of it changes.

export const state = {
  // From the server.
  mode: null, // review, blind, or in a reader study unassisted or assisted
  run: null,
  status: null,
  lesion: null,
  frame: null,
  groups: null,
  findings: null,
  reading: null,
  // The user's choices.
  screen: "editor",
  tool: "inspect",
  type: "B2",
  brush: 4,
  overlay: true,
  hollow: false,
  compare: false,
  opacity: 0.7,
  hiddenLayers: new Set(),
  chosen: new Set(),
  spotlight: [],
  answer: {},
  // What is on its way to the server, and the message if that no longer answers.
  pending: [],
  offline: null,
};

const listeners = [];

/** Call `listener` whenever any of the named parts is updated. */
export function on(parts, listener) {
  listeners.push([parts.split(" "), listener]);
}

export function update(changes) {
  Object.assign(state, changes);
  if (!state.frame) return;
  for (const [parts, listener] of listeners) {
    if (parts.some((part) => part in changes)) listener();
  }
}
