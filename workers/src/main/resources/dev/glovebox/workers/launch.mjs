// Loads the worker and does one thing with it. Each version's snapshot has its own copy of this file, so the server must
// go on speaking every format that was ever deployed.
//
// Format 1. It imports the worker, perhaps in the pool, and prints a NUL: on stderr after a failure. The request
// comes on stdin. The outcome is a line of JSON that is either {"error": …} or {}, and after that the value as JSON.
// A short one goes to stdout behind a NUL and the request's tag, and a long one to the file that the request names. So
// nothing that the worker prints can pass for an outcome.
import { Buffer } from 'node:buffer';
import { readFileSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import process from 'node:process';
import { text } from 'node:stream/consumers';
import { pathToFileURL } from 'node:url';
import { inspect } from 'node:util';

/** @typedef {{ name?: string, message?: string, retryAfter?: number }} Problem */
/** @typedef {{ _tag?: string, value?: unknown, error?: Problem }} Frame */
/** @typedef {{ manifest: unknown, run(key: string, input: unknown): Promise<unknown> }} SdkWorker */
/** @typedef {{ toJSONSchema?(options: object): unknown, _def?: unknown, _zod?: unknown }} Schema */
/** @typedef {{ title?: string, description?: string, hints?: unknown, inputSchema?: Schema, execute(input: unknown): unknown }} PlainTool */

/** @type {Promise<{ file: string, tag: string, maxBytes: number, key?: string, input?: unknown }>} */
const asked = text(process.stdin).then(JSON.parse);
const exit = process.exit.bind(process);
const write = process.stdout.write.bind(process.stdout);
const writeError = process.stderr.write.bind(process.stderr);
let finished = false;

/** @param {Problem | undefined} error @param {unknown} [value] */
async function finish(error, value) {
  const request = await asked;
  if (finished) return;
  let json;
  try {
    json = JSON.stringify(value) ?? 'null';
  } catch (cause) {
    return finish({ name: 'InvalidToolOutputError', message: `the result cannot be written as JSON: ${cause}` });
  }
  const size = Buffer.byteLength(json);
  if (size > request.maxBytes) return finish({ name: 'GloveboxTooLarge', message: String(size) });
  finished = true;
  const problem = error && {
    name: String(error.name).slice(0, 100),
    message: String(error.message).slice(0, 8000),
    retryAfter: error.retryAfter,
  };
  const head = JSON.stringify({ error: problem });
  const line = `\0${request.tag}${head}\t${json}\n`;
  const short = Buffer.byteLength(line) <= 4096;
  if (!short) writeFileSync(request.file, `${head}\n${json}`);
  // A leftover timer would keep Node alive, and an exit at once would cut the logs short.
  write(short ? line : '', () => writeError(short ? `\0${request.tag}\n` : '', () => exit(0)));
}

/** @param {string} name @param {unknown} thrown */
function failWith(name, thrown) {
  process.stderr.write(`\0${inspect(thrown)}\n`);
  const cause = thrown instanceof Error && thrown.cause ? ` (${thrown.cause})` : '';
  finish({ name, message: thrown instanceof Error ? thrown + cause : inspect(thrown) });
}

/** @param {string} line @param {string} tag */
function inside(line, tag) {
  const [open, close] = [`<__notion_${tag}__>`, `</__notion_${tag}__>`];
  return line.startsWith(open) && line.endsWith(close) ? line.slice(open.length, -close.length) : undefined;
}

/** @param {string} escaped */
function logThrown(escaped) {
  const json = escaped.replaceAll('&lt;', '<').replaceAll('&gt;', '>').replaceAll('&amp;', '&');
  try {
    process.stderr.write(`${JSON.parse(json).stacktrace ?? json}\n`);
  } catch {
    process.stderr.write(`${json}\n`);
  }
}

/**
 * The SDK writes its frame just before `run` settles, so that is the last one until then. Any other is only a log.
 *
 * @param {SdkWorker} worker @param {string} key @param {unknown} input
 */
async function runWithSdk(worker, key, input) {
  /** @type {string | undefined} */
  let last;
  const release = () => last !== undefined && write(`<__notion_output__>${last}</__notion_output__>\n`);
  process.stdout.write = (/** @type {string | Uint8Array} */ chunk, /** @type {unknown[]} */ ...rest) => {
    const line = typeof chunk === 'string' ? chunk.trim() : '';
    const [frame, thrown] = [inside(line, 'output'), inside(line, 'error')];
    if (frame === undefined && thrown === undefined) return Reflect.apply(write, undefined, [chunk, ...rest]);
    if (thrown !== undefined) logThrown(thrown);
    if (frame !== undefined) {
      release();
      last = frame;
    }
    return Reflect.apply(write, undefined, ['', ...rest]);
  };
  const [settled] = await Promise.allSettled([worker.run(key, input)]);
  process.stdout.write = write;

  /** @type {Frame} */
  let frame = {};
  try {
    frame = JSON.parse(last ?? '{}') ?? {};
  } catch {
    // The worker printed it, and the SDK none.
  }
  if (frame._tag === 'error') return finish({ ...frame.error });
  if (frame._tag === 'success' && settled.status === 'fulfilled') return finish(undefined, frame.value);
  release();
  failWith('ExecutionError', settled.status === 'rejected' ? settled.reason : 'the SDK wrote no result');
}

/** @param {string} key @param {PlainTool} tool */
function describe(key, { title, description, hints, inputSchema = {} }) {
  const schema =
    typeof inputSchema.toJSONSchema === 'function' ? inputSchema.toJSONSchema({ io: 'input' }) : inputSchema;
  if (schema === inputSchema && (inputSchema._def || inputSchema._zod)) {
    throw new Error(`the inputSchema of ${key} must be JSON Schema: pass it through z.toJSONSchema`);
  }
  return { _tag: 'tool', key, config: { title, description, hints, schema } };
}

async function main() {
  const module = await import(pathToFileURL(readFileSync(resolve(import.meta.dirname, 'entry'), 'utf8')).href);
  /** @type {SdkWorker | undefined} */
  const worker = [module.default, module.default?.default].find(
    (it) => typeof it?.run === 'function' && 'manifest' in it,
  );
  // CommonJS has its named exports under the default one.
  const exported = { ...(typeof module.default === 'object' && module.default), ...module };
  /** @type {Map<string, PlainTool>} */
  const tools = new Map(
    Object.entries(exported).filter(
      ([key, it]) => !/^(default|module\.exports)$/.test(key) && typeof Object(it).execute === 'function',
    ),
  );

  write('\0');
  const { key, input } = await asked;
  if (key === undefined) {
    return finish(
      undefined,
      worker?.manifest ?? { plain: true, capabilities: [...tools].map(([name, tool]) => describe(name, tool)) },
    );
  }
  if (worker) return runWithSdk(worker, key, input);
  const tool = tools.get(key);
  if (!tool) throw new Error(`the worker no longer exports ${key}`);
  try {
    finish(undefined, await tool.execute(input));
  } catch (thrown) {
    failWith('ToolExecutionError', thrown);
  }
}

process.setSourceMapsEnabled(true);
process.on('uncaughtException', (thrown) => failWith('GloveboxCrash', thrown));
main().catch((thrown) => failWith('GloveboxImport', thrown));
