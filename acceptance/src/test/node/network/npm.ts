// An npm registry of the packages that this project has installed. Like a company's, it is at a private address, beneath
// a path, and wants a token.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { createReadStream, existsSync, readFileSync } from 'node:fs';
import http from 'node:http';
import { join } from 'node:path';
import { ADDRESS, directory } from './hosts.ts';

const ORIGIN = `${ADDRESS['private.test']}:4873`;
export const NPM_TOKEN = 'npm-token-of-the-operator';
export const NPM_REGISTRY = `http://:${NPM_TOKEN}@${ORIGIN}/repository/npm`;
export const npmRequests: string[] = [];

export async function startNpm(): Promise<void> {
  const installed = Object.keys(JSON.parse(readFileSync('package-lock.json', 'utf8')).packages)
    .filter((folder) => folder !== '' && existsSync(folder))
    .map((folder, index) => ({
      folder,
      index,
      manifest: JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8')),
    }));

  const server = http.createServer((request, response) => {
    npmRequests.push(`${request.method} ${request.url}`);
    const [name, file] = decodeURIComponent(String(request.url)).replace('/repository/npm/', '').split('/-/');
    const found = installed.filter(({ manifest }) => manifest.name === name);
    if (request.headers.authorization !== `Bearer ${NPM_TOKEN}`) return void response.writeHead(401).end('{}');
    if (found.length === 0) return void response.writeHead(404).end('{}');
    if (file) {
      const packed = join(directory, file);
      const options = ['--use-compress-program=gzip -1', '--exclude=./node_modules', '--transform=s,^[.],package,'];
      if (!existsSync(packed))
        execFileSync('tar', ['-cf', packed, ...options, '-C', installed[parseInt(file)].folder, '.']);
      return void createReadStream(packed).pipe(response);
    }
    const versions = found.map(({ manifest, index }) => [
      manifest.version,
      { ...manifest, dist: { tarball: `http://${ORIGIN}/repository/npm/${name}/-/${index}.tgz` } },
    ]);
    response.end(
      JSON.stringify({
        name,
        'dist-tags': { latest: found[0].manifest.version },
        versions: Object.fromEntries(versions),
      }),
    );
  });
  await once(server.listen(4873, ADDRESS['private.test']).unref(), 'listening');
}
