// Installs and compiles the worker in the working directory, and notes its entry point for launch.mjs.
import { spawnSync } from 'node:child_process';
import { existsSync, globSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import process from 'node:process';

const SOURCES = ['src/index', 'index'].flatMap((name) =>
  ['ts', 'mts', 'cts', 'tsx', 'js', 'mjs', 'cjs'].map((end) => `${name}.${end}`),
);
const OUTPUTS = ['dist/index.js', 'dist/index.mjs', 'dist/index.cjs', 'dist/src/index.js'];
// CommonJS sources expect these.
const PRELUDE = `import { createRequire as __createRequire } from 'node:module';
globalThis.require = __createRequire(import.meta.url); globalThis.__dirname = import.meta.dirname;
globalThis.__filename = import.meta.filename;`;

/** @type {(message: string) => never} */
const fail = (message) => {
  process.stderr.write(`${message}\n`);
  process.exit(1);
};

/** @param {string} program @param {string[]} args @param {string} shown */
function run(program, args, shown = [program, ...args].join(' ')) {
  process.stderr.write(`$ ${shown}\n`);
  const { status, error } = spawnSync(program, args, { stdio: ['ignore', 'inherit', 'inherit'] });
  if (error) fail(`cannot run ${program}: ${error.message}`);
  if (status !== 0) process.exit(1);
}

/** @returns {Record<string, Record<string, string> | undefined> & { main?: string, type?: string }} */
function readPackage() {
  try {
    const bytes = existsSync('package.json') ? readFileSync('package.json', 'utf8') : '{}';
    return JSON.parse(bytes.trim()) ?? {};
  } catch (error) {
    return fail(`package.json is not valid JSON in UTF-8: ${error}`);
  }
}

const project = readPackage();
const source = SOURCES.find(existsSync);
const script = project.scripts?.build;
const hasDependencies = [
  'dependencies',
  'devDependencies',
  'optionalDependencies',
  'peerDependencies',
  'workspaces',
].some((kind) => Object.keys(project[kind] ?? {}).length > 0);
// With no compiler among the dependencies, such a script could only fail.
const lacksCompiler = () => /^(npx )?tsc( [^&;|]*)?$/.test(script ?? '') && !existsSync('node_modules/.bin/tsc');
const built = () =>
  [...OUTPUTS, ...(/\.[cm]?js$/.test(project.main ?? '') ? [String(project.main)] : [])].find(existsSync);

// The author's registry may have had another path. The versions and checksums stay.
for (const lock of ['package-lock.json', 'npm-shrinkwrap.json'].filter(existsSync)) {
  writeFileSync(lock, readFileSync(lock, 'utf8').replace(/"resolved": *"https?:[^"]*\/-\/[^"]*\.tgz",/g, ''));
}
if (hasDependencies) run('npm', ['install', '--include=dev']);

let entry;
if (script && !lacksCompiler()) {
  // What was compiled on the author's machine must not pass for this build's.
  if (source) {
    const stale = [...OUTPUTS, ...globSync(['*.tsbuildinfo', 'dist/*.tsbuildinfo'])];
    stale.forEach((file) => rmSync(file, { force: true }));
  }
  run('npm', ['run', 'build']);
  entry = built();
}
if (!entry && source) {
  const options = [source, '--bundle', '--packages=external', '--platform=node', '--sourcemap=inline', '--color=false'];
  const asCommonJs = ['--format=cjs', '--outfile=.glovebox-bundle.cjs', '--log-override:empty-import-meta=error'];
  // As tsc would make it, unless the source can only be a module.
  if (hasDependencies && project.type !== 'module' && spawnSync('esbuild', [...options, ...asCommonJs]).status === 0) {
    entry = '.glovebox-bundle.cjs';
  } else {
    entry = '.glovebox-bundle.mjs';
    const asModule = ['--format=esm', `--banner:js=${PRELUDE}`, `--outfile=${entry}`, '--log-level=warning'];
    run('esbuild', [...options, ...asModule], `esbuild ${source}`);
  }
}
entry ??= built() ?? fail('the folder has no entry point: expected src/index.ts, index.ts or dist/index.js');

rmSync(String(process.env.npm_config_cache), { recursive: true, force: true });
writeFileSync(resolve(import.meta.dirname, 'entry'), resolve(entry));
