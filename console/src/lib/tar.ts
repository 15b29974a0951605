// Packs files as a tar archive that the browser reads from disk while it sends it.
const BLOCK = 512;
const encoder = new TextEncoder();

const padding = (size: number) => new Uint8Array((BLOCK - (size % BLOCK)) % BLOCK);
const octal = (value: number, digits: number) => value.toString(8).padStart(digits, '0');

function header(type: string, size: number, mode = 0o644): Uint8Array<ArrayBuffer> {
  const block = new Uint8Array(BLOCK);
  const put = (offset: number, text: string) => block.set(encoder.encode(text), offset);
  put(0, 'file');
  put(100, octal(mode, 7));
  put(124, octal(size, 11));
  put(148, `        ${type}`);
  put(257, 'ustar\x0000');
  put(
    148,
    `${octal(
      block.reduce((sum, byte) => sum + byte),
      6,
    )}\0`,
  );
  return block;
}

/** Its length counts its own digits. */
function paxRecord(key: string, value: string | number): string {
  const rest = ` ${key}=${value}\n`;
  const length = encoder.encode(rest).length;
  return length + String(length + String(length).length).length + rest;
}

/** Names and sizes go in PAX records, which have no limit on either. */
export function tar(files: { path: string; file: File; mode?: number }[]): Blob {
  const entries = files.flatMap(({ path, file, mode }) => {
    const records = encoder.encode(paxRecord('path', path) + paxRecord('size', file.size));
    const own = header('0', file.size < 8 ** 11 ? file.size : 0, mode);
    return [header('x', records.length), records, padding(records.length), own, file, padding(file.size)];
  });
  return new Blob([...entries, new Uint8Array(2 * BLOCK)]);
}
