// Numbers, times and values as text.

const CROCKFORD = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";
const AGES = [
  [86_400, "d"],
  [3600, "h"],
  [60, "min"],
  [1, "s"],
];
const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const day = {
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  hourCycle: "h23",
};
const minutes = new Intl.DateTimeFormat("en", day);
const seconds = new Intl.DateTimeFormat("en", { ...day, second: "2-digit" });

export const count = (number) => whole.format(number);
export const fraction = (number) => number.toFixed(2);
export const percent = (number) => `${Math.round(number * 100)}%`;
export const points = (number) => `${(number * 100).toFixed(1)} points`;
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const words = (identifier) => identifier.replaceAll("_", " ");
export const minute = (time_ms) => minutes.format(time_ms);
export const second = (time_ms) => seconds.format(time_ms);

/** A probability. Only a certainty is rounded to 0% or 100%. */
export function chance(number) {
  if (number > 0 && number < 0.005) return "<1%";
  return number < 1 && number >= 0.995 ? ">99%" : percent(number);
}

export function signed(number, decimals = 2) {
  const size = Math.abs(number).toFixed(decimals);
  return Number(size) ? `${number < 0 ? "−" : "+"}${size}` : size;
}

/** An id begins with the time at which it was made. */
export const timeOf = (id) =>
  [...id.slice(0, 10)].reduce((time_ms, digit) => time_ms * 32 + CROCKFORD.indexOf(digit), 0);

export function age(time_ms) {
  const age_s = (Date.now() - time_ms) / 1000;
  if (age_s < -60) return minute(time_ms);
  const [size, unit] = AGES.find(([size]) => age_s >= size) ?? [];
  return size ? `${Math.floor(age_s / size)} ${unit} ago` : "now";
}

export const spelling = (value) =>
  typeof value === "string" && value.trim() ? value : JSON.stringify(value);

/** An estimate's low, value and high, to two digits of its margin, but at least to the unit. */
export function interval({ low, value, high }) {
  // A very long number arrives as raw JSON.
  const numbers = [low, value, high].map((it) => Number(JSON.stringify(it)));
  const margin = numbers[2] / 2 - numbers[0] / 2;
  const decimals = Math.max(0, 1 - Math.floor(Math.log10(margin)));
  return numbers.map((it) => String(decimals > 100 ? it : Number(it.toFixed(decimals))));
}

export function shortened(text, length) {
  const characters = [...text.slice(0, 2 * length + 2)];
  return characters.length > length ? `${characters.slice(0, length - 1).join("")}…` : text;
}
