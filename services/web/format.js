// Numbers, dates and names as people read them. What is unknown is a dash, never a zero.

export const NONE = "–";

export const number = (value) => value?.toLocaleString("en") ?? NONE;

export const decimal = (value, digits = 3) => value?.toFixed(digits) ?? NONE;

export const count = (n, one, many = `${one}s`) => `${number(n)} ${n === 1 ? one : many}`;

/** Rounded down, so that 100% means all. */
export const percent = (share) => (share == null ? NONE : `${Math.floor(share * 1000) / 10}%`);

export const moment = (time) =>
  new Date(time).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** A constant, such as NOT_YET_RECRUITING, in words. */
export const words = (name) => capital(name.replaceAll(/[_-]/g, " ").toLowerCase());

export function age(years) {
  if (years == null) return null;
  return years < 2 ? `${Math.floor(years * 12)} mo` : `${Math.floor(years)} y`;
}

export const namesOf = (rows) => rows.map((row) => row.name);

export const joined = (...parts) => parts.flat().filter(Boolean).join(" · ");
