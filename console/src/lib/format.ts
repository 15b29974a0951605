export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

export function messageOf(error: unknown): string {
  const message = error instanceof Error ? error.message : String(error);
  return message.replace(/^[a-z]+ /, (word) => word.charAt(0).toUpperCase() + word.slice(1));
}

export const number = (value: number): string =>
  value.toLocaleString('en', Math.abs(value) < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 });

export const money = (value: number): string =>
  value > 0 && value < 0.0001
    ? '< 0.0001'
    : value.toLocaleString('en', { minimumFractionDigits: 2, maximumFractionDigits: value < 1 ? 4 : 2 });

export function bytes(count: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(count, 1)) / 10), 4);
  return `${number(count / 1024 ** power)} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}`;
}

export function duration(millis: number): string {
  if (millis < 1000) return `${Math.round(millis)} ms`;
  if (millis < MINUTE) return `${Number((millis / 1000).toFixed(1))} s`;
  if (millis < HOUR) return `${Math.round(millis / MINUTE)} min`;
  return millis < 2 * DAY ? `${Number((millis / HOUR).toFixed(1))} h` : `${Math.round(millis / DAY)} days`;
}

export function relative(time: number): string {
  const since = Date.now() - time;
  if (Math.abs(since) < MINUTE) return since > -5000 ? 'just now' : 'in under a minute';
  return since > 0 ? `${duration(since)} ago` : `in ${duration(-since)}`;
}

export const clock = (time: number): string => new Date(time).toLocaleTimeString('en-GB');

/** Spells out the characters with which a guest could make one name look like another. */
export const visible = (text: string): string =>
  text.replace(/[\p{Cc}\u200b\u202a-\u202e\u2066-\u2069]/gu, (mark) =>
    JSON.stringify(mark)
      .slice(1, -1)
      .replace(/[^ -~]/, () => `\\u${mark.charCodeAt(0).toString(16).padStart(4, '0')}`),
  );

export const words = (text: FormDataEntryValue | null): string[] =>
  String(text ?? '')
    .split(/[\s,]+/)
    .filter(Boolean);
