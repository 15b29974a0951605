// A real PostgreSQL and a real SeaweedFS, at an address that the nodes reach over their bridge.
import assert from 'node:assert/strict';
import { type ChildProcess, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { globSync, mkdirSync, mkdtempSync, openSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { eventually, host } from '../network/lab.ts';

export const STORES = '10.10.0.1';
const PASSWORD = randomBytes(12).toString('hex');
const POSTGRES_PORT = 5433;
const S3_PORT = 8333;
export const storeSettings = {
  GLOVEBOX_DATABASE: `postgresql://glovebox:${PASSWORD}@${STORES}:${POSTGRES_PORT}/postgres?sslmode=disable`,
  GLOVEBOX_BLOB_STORE: 's3://glovebox',
  GLOVEBOX_MASTER_KEY: randomBytes(32).toString('base64'),
  AWS_ENDPOINT_URL: `http://${STORES}:${S3_PORT}`,
  AWS_ACCESS_KEY_ID: 'test',
  AWS_SECRET_ACCESS_KEY: PASSWORD,
};

const home = mkdtempSync(join(tmpdir(), 'glovebox-stores'));
const programs = String(globSync('/usr/lib/postgresql/*/bin/initdb').sort().at(-1)).replace(/initdb$/, '');
const log = (name: string) => openSync(join(home, `${name}.log`), 'a');
const running: { postgres?: ChildProcess; weed?: ChildProcess } = {};

/** PostgreSQL refuses to run as root. */
const AS_NOBODY = ['--reuid=nobody', '--regid=nogroup', '--clear-groups', '--pdeathsig=QUIT'];

export async function must(program: string, ...args: string[]): Promise<string> {
  const { code, out, err } = await host(program, args);
  assert.equal(code, 0, err);
  return out.trim();
}

export const sql = (query: string) =>
  must(
    `${programs}psql`,
    '--host',
    home,
    `--port=${POSTGRES_PORT}`,
    '--username=glovebox',
    '--dbname=postgres',
    '-XAtc',
    query,
  );

export async function startPostgres(): Promise<void> {
  const settings = [`port=${POSTGRES_PORT}`, 'shared_buffers=32MB', 'shared_preload_libraries=pg_stat_statements'];
  const options = ['-D', join(home, 'data'), '-h', STORES, '-k', home, ...settings.flatMap((each) => ['-c', each])];
  running.postgres = spawn('setpriv', [...AS_NOBODY, `${programs}postgres`, ...options], {
    cwd: home,
    stdio: ['ignore', 'ignore', log('postgres')],
  });
  await eventually(() => sql('SELECT 1'));
}

export async function startS3(): Promise<void> {
  const options = `-ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.peers=none -volume.minFreeSpace=0
    -master.volumeSizeLimitMB=1024 -volume.max=32 -s3 -s3.ip.bind=${STORES} -s3.port=${S3_PORT} -s3.port.iceberg=0
    -dir=s3 -s3.config=identities.json -s3.localSocket=s3.sock -filer.localSocket=filer.sock`;
  // It has sockets in /tmp that no option moves.
  const script = 'exec 3<"$0"; mount --bind . /tmp; cd /tmp; exec setpriv --pdeathsig=KILL /proc/self/fd/3 server "$@"';
  const weed = resolve('.build/seaweedfs/bin/weed');
  running.weed = spawn('unshare', ['--mount', 'bash', '-ec', script, weed, ...options.split(/\s+/)], {
    cwd: home,
    env: { PATH: process.env.PATH, HOME: '/tmp' },
    stdio: ['ignore', 'ignore', log('weed')],
  });
  await eventually(async () => assert.match(await put(''), /200|409/), 120_000);
  await eventually(async () => assert.equal(await put('-probe'), '200'), 120_000);
}

/** Makes the bucket, or with a suffix a second one with an object in it. Returns the status. */
async function put(suffix: string): Promise<string> {
  const url = `${storeSettings.AWS_ENDPOINT_URL}/glovebox${suffix}`;
  const signed = ['--aws-sigv4', 'aws:amz:us-east-1:s3', '--user', `test:${PASSWORD}`, '--noproxy', '*', '-m', '30'];
  const request = (target: string, body: string) => [
    ...['-so', '/dev/null', '-w', '%{http_code}', ...signed, '-H', 'x-amz-content-sha256: UNSIGNED-PAYLOAD'],
    ...['-X', 'PUT', '--data-binary', body, target],
  ];
  const status = await must('curl', ...request(url, ''));
  return suffix ? must('curl', ...request(`${url}/object`, 'x'.repeat(5000))) : status;
}

async function end(child: ChildProcess | undefined, signal: NodeJS.Signals): Promise<void> {
  if (child?.kill(signal)) await once(child, 'exit');
}

/** As a crash would, so that it must recover. */
export const killPostgres = () => end(running.postgres, 'SIGQUIT');
export const killS3 = () => end(running.weed, 'SIGKILL');

export async function openPostgres(): Promise<void> {
  writeFileSync(join(home, 'password'), PASSWORD);
  await must('chown', 'nobody', home, join(home, 'password'));
  const options = '--username=glovebox --auth-local=trust --auth-host=reject --encoding=UTF8 --locale=C --no-sync';
  const files = [`--pgdata=${home}/data`, `--pwfile=${home}/password`];
  await must('setpriv', ...AS_NOBODY, `${programs}initdb`, ...files, ...options.split(' '));
  writeFileSync(join(home, 'data/pg_hba.conf'), `local all all trust\nhost all all ${STORES}/24 scram-sha-256\n`);
  await startPostgres();
}

export async function openStores(): Promise<void> {
  const credentials = [{ accessKey: 'test', secretKey: PASSWORD }];
  const identities = [{ name: 'test', credentials, actions: ['Admin', 'Read', 'Write', 'List'] }];
  writeFileSync(join(home, 'identities.json'), JSON.stringify({ identities }));
  mkdirSync(join(home, 's3'));
  await Promise.all([openPostgres(), startS3()]);
}

export async function closeStores(): Promise<void> {
  await Promise.all([killPostgres(), killS3()]);
  rmSync(home, { recursive: true });
}
