// Prints the five most frequent long words on standard input, and the kernel that counted them.
import { release } from 'node:os';
import { createInterface } from 'node:readline';

const counts = new Map<string, number>();
for await (const line of createInterface(process.stdin)) {
  for (const word of line.toLowerCase().match(/\p{L}{6,}/gu) ?? []) {
    counts.set(word, (counts.get(word) ?? 0) + 1);
  }
}
for (const [word, count] of [...counts].sort((a, b) => b[1] - a[1]).slice(0, 5)) {
  console.log(String(count).padStart(4), word);
}
console.log(`counted by Node ${process.version} on kernel ${release()}`);
