// Figures that are worked out in the browser, written as the template filters of the same names write them.
const grouped = new Intl.NumberFormat("en");

export const number = (value) => grouped.format(Math.round(value));
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export function duration(seconds) {
  const whole = Math.round(seconds);
  if (Math.round(seconds * 1000) < 1000) return `${Math.max(0, Math.round(seconds * 1000))} ms`;
  if (seconds < 9.95) return `${seconds.toFixed(1)} s`;
  if (whole < 60) return `${whole} s`;
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`.replace(/ 0 s$/, "");
  const minutes = Math.round(seconds / 60);
  return `${number(Math.floor(minutes / 60))} h ${minutes % 60} min`.replace(/ 0 min$/, "");
}

export function cost(amount) {
  if (amount === null) return "unknown";
  if (amount > 0 && amount < 0.0001) return "under $0.0001";
  const digits = amount > 0 && amount < 0.1 ? 4 : 2;
  return `$${amount.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits })}`;
}
