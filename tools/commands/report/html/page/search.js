/* The search for a function. Its boxes all hold one text, and every view follows it. */
import {remember} from "./address.js";
import {data} from "./data.js";

export const search = {
  /** As it was typed. */
  typed: "",
  /** In lower case; empty if nothing is sought. */
  text: "",
  /** By region. */
  matches: data.regions.map(() => true),
};

/** @type {(() => void)[]} */
const listeners = [];
const boxes = [...document.querySelectorAll("input")].filter((box) => box.type === "search");

/** @param {() => void} listener */
export function onSearch(listener) {
  listeners.push(listener);
}

/** @param {string} text */
export function seek(text) {
  for (const box of boxes) if (box.value !== text) box.value = text;
  if (text === search.typed) return;
  search.typed = text;
  search.text = text.trim().toLowerCase();
  search.matches = data.regions.map(({name}) => name.toLowerCase().includes(search.text));
  listeners.forEach((listener) => listener());
}

for (const box of boxes) box.addEventListener("input", () => seek(box.value));
remember("find", () => search.typed, seek);
