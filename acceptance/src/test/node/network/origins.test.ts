// What a sandbox can start from: sources, custom images and imported snapshots. The last test changes the driver.
import { Sandbox } from '@vercel/sandbox';
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { ADDRESS, directory } from './hosts.ts';
import {
  api,
  data,
  eventually,
  GLOVEBOX,
  glovebox,
  host,
  openLab,
  SECRET,
  sh,
  startServer,
  stopServer,
} from './lab.ts';
import {
  archiveOf,
  digestOf,
  failures,
  imageOf,
  indexOf,
  LOGIN,
  LOOPBACK_REGISTRY,
  push,
  REGISTRY,
  startRegistry,
  storage,
} from './registry.ts';

const onGvisor = process.env.GLOVEBOX_ISOLATION === 'gvisor';
const logins = join(directory, 'config.json');
writeFileSync(logins, JSON.stringify({ auths: { [`https://${REGISTRY}`]: { auth: btoa(LOGIN) } } }));
const OPTIONS = [
  '--registry-auth',
  logins,
  '--runtime-image',
  `node22=${REGISTRY}/team/app`,
  '--allow-private',
  '127.0.0.1',
];
await openLab(...OPTIONS);
await startRegistry();

const layers = [
  archiveOf(`mkdir -p usr/bin etc hidden/deep; cc -static -Wall -Wextra -Werror -o usr/bin/show '${import.meta.dirname}/show.c'; ln -s /usr/bin bin
    echo 'app:x:1234:99::/home/app:' > etc/passwd; echo 'nameserver 192.0.2.1' > etc/resolv.conf
    touch gone hidden/old hidden/deep/old one; ln one two; chown 77 one; chmod 4750 one`),
  archiveOf('mkdir -p hidden/deep; touch .wh.gone hidden/.wh..wh..opq hidden/-early hidden/deep/new'),
  archiveOf('echo third > third'),
];
const config = { User: 'app', WorkingDir: '/work', Env: ['PATH=/bin', 'COLOUR=a=b'], Entrypoint: ['never'] };
const image = imageOf(layers, config);
const PATHS = ['/gone', '/hidden/old', '/hidden/deep/old', '/hidden/-early', '/hidden/deep/new', '/two', '/bin'];
const SHOWN = '1234:99 /work /home/app a=b none none none 100644/0/1 100644/0/1 104750/77/2 120777/0/1';
const show = async (sandbox: Sandbox) => (await sandbox.runCommand('show', PATHS)).output('both');
const pinned = await push('team/app', { arm64: imageOf([layers[2]], {}, 'arm64'), amd64: image });
const refusal = async (body: object) => (await api('POST', '/v3/sandboxes', body)).text;

const inRepository = (script: string) =>
  execFileSync('sh', ['-ec', script], { cwd: directory, encoding: 'utf8' }).trim();
const firstCommit =
  inRepository(`git init -qb main repo; cd repo; git config user.name Test; git config user.email test@ok.test
  for n in one two three; do echo $n > file; git add file; git commit -qm $n; git branch at-$n; done; git rev-parse at-one`);

function serveSources(request: http.IncomingMessage, response: http.ServerResponse): void {
  const url = new URL(`http://host${request.url}`);
  if (url.pathname === '/source.tgz') {
    response.end(execFileSync('gzip', { input: archiveOf('mkdir app; echo packed > app/file') }));
  } else if (request.headers.authorization !== `Basic ${btoa(`user:${SECRET}`)}`) {
    response.writeHead(401, { 'www-authenticate': 'Basic' }).end();
  } else {
    const env = {
      GIT_PROJECT_ROOT: directory,
      GIT_HTTP_EXPORT_ALL: '1',
      PATH_INFO: url.pathname,
      QUERY_STRING: url.search.slice(1),
      REQUEST_METHOD: request.method,
      CONTENT_TYPE: request.headers['content-type'],
      GIT_PROTOCOL: 'version=2',
    };
    const backend = spawn('/usr/bin/git', ['http-backend'], { env });
    request.pipe(backend.stdin);
    request.socket.write('HTTP/1.1 200 OK\r\nConnection: close\r\n');
    backend.stdout.pipe(request.socket);
  }
}
const keys = { key: readFileSync(join(directory, 'key.pem')), cert: readFileSync(join(directory, 'cert.pem')) };
https.createServer(keys, serveSources).listen(8443, ADDRESS['ok.test']).unref();
http.createServer(serveSources).listen(8080, ADDRESS['ok.test']).unref();
const GIT = { type: 'git', url: 'https://ok.test:8443/repo', username: 'user', password: SECRET } as const;

test('a git source is cloned at its revision and depth, and leaves neither its login nor its host open', async () => {
  const cases = [
    [{ revision: 'at-two', depth: 1 }, 'two 1 at-two'],
    [{}, 'three 3 main'],
    [{ revision: firstCommit, depth: 1 }, 'one 1'],
    [{ revision: firstCommit.slice(0, 8), depth: 1 }, 'one 1'],
    [{ url: 'http://ok.test:8080/repo' }, 'three 3 main'],
  ] as const;
  for (const [more, expected] of cases.slice(0, onGvisor ? undefined : 1)) {
    const sandbox = await Sandbox.create({ source: { ...GIT, ...more }, networkPolicy: 'deny-all' });
    assert.equal(
      await sh(
        sandbox,
        'echo $(cat file; git rev-list --count HEAD; git branch --show-current; git status --short -uno); get https://ok.test',
      ),
      `${expected}\ncurl 6`,
    );
    assert.doesNotMatch(
      await sh(sandbox, 'env; cat .git/config .git/FETCH_HEAD .git/logs/HEAD .git* 2> /dev/null || true; ls -A'),
      new RegExp(`${SECRET}|Basic|glovebox-source`),
    );
  }
});

test('a tarball is unpacked, and a source that fails says why and leaves nothing', async () => {
  assert.match(
    await refusal({ source: { ...GIT, revision: 'nowhere' } }),
    /source_failed.*there is no revision nowhere/,
  );
  assert.match(
    await refusal({ source: { type: 'tarball', url: 'https://private.test/source.tgz' } }),
    /source_failed.*private range/,
  );
  assert.deepEqual((await api('GET', '/v2/sandboxes')).json().sandboxes, []);
  assert.equal(
    await sh(
      await Sandbox.create({ source: { type: 'tarball', url: 'https://ok.test:8443/source.tgz' } }),
      'cat app/file',
    ),
    'packed',
  );
});

test("a registry's image runs with its layers, user, directory and variables, and is kept across a stop", async () => {
  const sandbox = await Sandbox.create({ image: `${REGISTRY}/team/app` });
  assert.equal(await show(sandbox), SHOWN);
  assert.match(String(await sandbox.readFileToBuffer({ path: '/etc/resolv.conf' })), /198.18.0.1/);
  await sandbox.writeFiles([{ path: 'note', content: 'kept' }]);
  await sandbox.stop();
  await glovebox('images', 'remove', `${REGISTRY}/team/app`);
  assert.equal(String(await sandbox.readFileToBuffer({ path: '/work/note' })), 'kept');
});

if (onGvisor) {
  test('an image is found by digest, on loopback and for a mapped runtime, and a tag follows its registry', async () => {
    for (const name of [`${REGISTRY}/team/app@${pinned}`, `${LOOPBACK_REGISTRY}/team/app:latest`, 'node22']) {
      assert.equal(await show(await Sandbox.create({ image: name })), SHOWN);
    }
    for (const colour of ['old', 'new']) {
      await push('public/app', { amd64: imageOf(layers, { Env: ['PATH=/bin', `COLOUR=${colour}`] }) });
      await eventually(async () => {
        const sandbox = await Sandbox.create({ image: `${REGISTRY}/public/app` });
        const shown = await show(sandbox);
        await sandbox.delete();
        assert.match(shown, new RegExp(`^0:0 / / ${colour}`));
      });
    }
  });

  test('a tag that was pulled outlasts an outage of its registry, but not a refusal', async () => {
    const name = `${REGISTRY}/public/withdrawn`;
    await push('public/withdrawn', { amd64: image });
    await (await Sandbox.create({ image: name })).delete();
    failures.set('public/withdrawn', 403);
    // A tag is checked again after ten seconds.
    await sleep(10_500);
    assert.match(await refusal({ image: name }), /image_failed.*answered 403/);
    failures.set('public/withdrawn', 503);
    assert.equal(await show(await Sandbox.create({ image: name })), SHOWN);
  });

  test('an image that is missing, foreign, private to the host or tampered with is refused by cause', async () => {
    const tampered = imageOf([archiveOf('echo mine > file')], {});
    await push('team/tampered', { amd64: tampered });
    const digest = digestOf(tampered[0]).slice('sha256:'.length);
    writeFileSync(
      join(storage, `docker/registry/v2/blobs/sha256/${digest.slice(0, 2)}/${digest}/data`),
      Buffer.from(tampered[0]).fill(1, 4, 5),
    );
    await push('team/foreign', { arm64: imageOf([layers[2]], {}, 'arm64') });
    for (const [name, reason] of [
      [`${REGISTRY}/team/tampered`, /image_failed.*does not match its digest/],
      [`${REGISTRY}/team/foreign`, /no build for linux\/amd64/],
      [`${REGISTRY}/team/missing`, /not_found.*answered 404/],
      ['private.test/app', /the gateway refused private.test \(private range/],
      ['alpine', /not_found.*docker.io\/library\/alpine/],
    ] as const) {
      assert.match(await refusal({ image: name }), reason);
    }
  });

  test('run takes what docker save writes', async () => {
    const saved = mkdirSync(join(directory, 'saved'), { recursive: true }) ?? '';
    layers.forEach((layer, i) => writeFileSync(join(saved, `${i}.tar`), layer));
    writeFileSync(join(saved, 'config.json'), image[layers.length]);
    writeFileSync(
      join(saved, 'manifest.json'),
      JSON.stringify([{ Config: 'config.json', Layers: ['0.tar', '1.tar', '2.tar'] }]),
    );
    execFileSync('tar', ['-czf', `${saved}.tgz`, '-C', saved, '.']);
    assert.equal(await glovebox('run', '--image', `${saved}.tgz`, 'show', ...PATHS), SHOWN);
  });
}

test('a snapshot of an imported image moves to the other driver, and a damaged archive is refused', async () => {
  const layout = join(directory, 'layout');
  mkdirSync(join(layout, 'blobs/sha256'), { recursive: true });
  image.forEach((blob) => writeFileSync(join(layout, 'blobs', digestOf(blob).replace(':', '/')), blob));
  writeFileSync(join(layout, 'index.json'), indexOf({ amd64: image }));
  execFileSync('tar', ['-cf', `${layout}.tar`, '-C', layout, '.']);
  assert.equal(await glovebox('images', 'import', '--name', 'team/local', `${layout}.tar`), 'team/local:latest');
  const sandbox = await Sandbox.create({ image: 'team/local' });
  await sandbox.writeFiles([{ path: 'note', content: 'moved' }]);
  await sandbox.stop();
  const archive = join(directory, 'snapshot.tar.gz');
  await glovebox('snapshots', 'export', sandbox.name, archive);

  await stopServer();
  await startServer(...OPTIONS, '--isolation', onGvisor ? 'qemu-emulated' : 'gvisor');
  assert.match((await api('GET', `/v2/sandboxes/${sandbox.name}?resume=true`)).text, /snapshots export/);
  const moved = await Sandbox.create({
    source: { type: 'snapshot', snapshotId: await glovebox('snapshots', 'import', archive) },
  });
  assert.deepEqual([await show(moved), String(await moved.readFileToBuffer({ path: 'note' }))], [SHOWN, 'moved']);
  writeFileSync(archive, readFileSync(archive).subarray(0, -4));
  assert.match((await host(GLOVEBOX, ['snapshots', 'import', archive])).err, /not a whole archive/);
  assert.equal((await host('grep', ['-rlaF', SECRET, join(data, 'server')])).out, '');
});
