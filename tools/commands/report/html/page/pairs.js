/* What each rank sent to each other one. */
import {data, VarintReader} from "./data.js";

/** @typedef {{sender: number, receiver: number, messages: number, bytes: number}} Pair */

const side = data.matrix.size;

/** By sender * side + receiver, in that order.
 * @type {Map<number, Pair>} */
export const pairs = new Map();
for (let encoded = new VarintReader(data.matrix.cells), cell = 0; !encoded.done;) {
  cell += encoded.next();
  pairs.set(cell, {sender: Math.floor(cell / side), receiver: cell % side,
    messages: encoded.next(), bytes: encoded.next()});
}

/** @param {number} sender @param {number} receiver @returns {Pair} */
export function between(sender, receiver) {
  return pairs.get(sender * side + receiver) || {sender, receiver, messages: 0, bytes: 0};
}

/** What two ranks sent each other, in both directions together.
 * @param {Pair} pair @param {"bytes" | "messages"} key */
export function bothWays({sender, receiver}, key) {
  const back = sender === receiver ? 0 : between(receiver, sender)[key];
  return between(sender, receiver)[key] + back;
}

/** @param {"bytes" | "messages"} key */
export function sumOfAll(key) {
  return [...pairs.values()].reduce((total, pair) => total + pair[key], 0);
}
