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
const RFC_3339 = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/i;

/** Writes a time, with its year unless that is this one. */
function clock(options) {
  const short = new Intl.DateTimeFormat("en", options);
  const long = new Intl.DateTimeFormat("en", { ...options, year: "numeric" });
  const yearOf = (time_ms) => new Date(time_ms).getFullYear();
  return (time_ms) => (yearOf(time_ms) === yearOf(Date.now()) ? short : long).format(time_ms);
}

export const count = (number) => whole.format(number);
export const fraction = (number) => number.toFixed(2);
export const percent = (number) => `${Math.round(number * 100)}%`;
export const points = (number) => `${(number * 100).toFixed(1)} points`;
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const words = (identifier) => identifier.replaceAll("_", " ");
export const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;
export const minute = clock(day);
export const second = clock({ ...day, second: "2-digit" });

/** The time that a URL gives, where a plus sign reads as a space; or else NaN. */
export function momentOf(given) {
  const text = given.replace(/ (\d\d:\d\d)$/, "+$1");
  return RFC_3339.test(text) ? Date.parse(text.toUpperCase().replace(" ", "T")) : NaN;
}

/** One word to a shell, whatever it holds. */
export const quoted = (text) =>
  /^[\w.:/][\w.:/-]*$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;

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

/** Short labels that tell names apart: without the words that all share, or else numbers. */
export function labels(names, length) {
  const fit = (texts) => texts.map((it) => shortened(it, length));
  const parts = names.map((it) => it.split(/[^\p{L}\p{N}]+/u));
  const own = parts.map((each) => each.filter((it) => !parts.every((all) => all.includes(it))));
  const ways = [fit(names), fit(own.map((it) => it.join("-")))];
  const tells = (way) => way.every(Boolean) && new Set(way).size === names.length;
  return ways.find(tells) ?? names.map((_, index) => `#${index + 1}`);
}
