// Debian's docker-registry, with TLS and tokens and again on loopback with neither, and images made to put in it.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { createHash, sign, X509Certificate } from 'node:crypto';
import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import https from 'node:https';
import { join } from 'node:path';
import { after } from 'node:test';
import { gzipSync, zstdCompressSync } from 'node:zlib';
import { ADDRESS, authority, directory } from './hosts.ts';
import { eventually } from './lab.ts';

export const REGISTRY = 'registry.test:5000';
export const LOOPBACK_REGISTRY = '127.0.0.1:5001';
export const LOGIN = 'puller:a-password';
export const storage = join(directory, 'registry');
export const digestOf = (bytes: Buffer) => `sha256:${createHash('sha256').update(bytes).digest('hex')}`;

/** The status with which the token service answers for a repository, instead of a token. */
export const failures = new Map<string, number>();

const OCI = 'application/vnd.oci.image';

export async function startRegistry(): Promise<void> {
  const [key, certificate] = ['key.pem', 'cert.pem'].map((name) => join(directory, name));
  const encode = (value: object) => Buffer.from(JSON.stringify(value)).toString('base64url');
  // Anyone may pull from public/, and only the login from elsewhere.
  const tokens = https.createServer(
    { key: readFileSync(key), cert: readFileSync(certificate) },
    (request, response) => {
      const name = String(new URL(`https://host${request.url}`).searchParams.get('scope')).split(':')[1];
      response.statusCode = failures.get(name) ?? 200;
      const allowed = name.startsWith('public/') || request.headers.authorization === `Basic ${btoa(LOGIN)}`;
      const header = { alg: 'ES256', x5c: [new X509Certificate(readFileSync(certificate)).raw.toString('base64')] };
      const claims = {
        iss: 'lab',
        aud: 'lab',
        exp: Math.floor(Date.now() / 1000) + 600,
        access: allowed ? [{ type: 'repository', name, actions: ['pull'] }] : [],
      };
      const signed = `${encode(header)}.${encode(claims)}`;
      const signature = sign('sha256', Buffer.from(signed), { key: readFileSync(key), dsaEncoding: 'ieee-p1363' });
      response.end(JSON.stringify({ token: `${signed}.${signature.toString('base64url')}` }));
    },
  );
  tokens.listen(5002, ADDRESS['a.test']).unref();

  for (const settings of [
    { http: { addr: LOOPBACK_REGISTRY } },
    {
      http: { addr: `${ADDRESS['registry.test']}:5000`, tls: { key, certificate } },
      auth: { token: { realm: 'https://a.test:5002/token', service: 'lab', issuer: 'lab', rootcertbundle: authority } },
    },
  ]) {
    const file = join(directory, `registry-${settings.http.addr}.yml`);
    writeFileSync(
      file,
      JSON.stringify({ version: '0.1', storage: { filesystem: { rootdirectory: storage } }, ...settings }),
    );
    const registry = spawn('docker-registry', ['serve', file], { stdio: 'ignore' });
    registry.unref();
    after(() => registry.kill());
  }
  await eventually(() => fetch(`http://${LOOPBACK_REGISTRY}/v2/`));
}

/** A tar archive of what the script makes in an empty directory. */
export function archiveOf(script: string): Buffer {
  const cwd = mkdtempSync(join(directory, 'layer'));
  return execFileSync('sh', ['-ec', `chmod 755 .; ${script}\ntar --numeric-owner --sort=name -c .`], {
    cwd,
    maxBuffer: 1 << 26,
  });
}

/** The first layer is gzipped, the second is zstd, and the others are plain. The manifest is the last blob. */
export function imageOf(layers: Buffer[], config: object, architecture = 'amd64'): Buffer[] {
  const packed = layers.map((layer, i) => [gzipSync, zstdCompressSync][i]?.(layer) ?? layer);
  const settings = Buffer.from(
    JSON.stringify({ os: 'linux', architecture, config, rootfs: { type: 'layers', diff_ids: layers.map(digestOf) } }),
  );
  const manifest = {
    schemaVersion: 2,
    mediaType: `${OCI}.manifest.v1+json`,
    config: describe(settings, 'config.v1+json'),
    layers: packed.map((layer, i) => describe(layer, `layer.v1.tar${['+gzip', '+zstd'][i] ?? ''}`)),
  };
  return [...packed, settings, Buffer.from(JSON.stringify(manifest))];
}

export function indexOf(images: Record<string, Buffer[]>): Buffer {
  const manifests = Object.entries(images).map(([architecture, blobs]) => ({
    ...describe(blobs[blobs.length - 1], 'manifest.v1+json'),
    platform: { os: 'linux', architecture },
  }));
  return Buffer.from(JSON.stringify({ schemaVersion: 2, mediaType: `${OCI}.index.v1+json`, manifests }));
}

/** Returns the index's digest. */
export async function push(repository: string, images: Record<string, Buffer[]>): Promise<string> {
  const base = `http://${LOOPBACK_REGISTRY}/v2/${repository}`;
  const put = async (url: string, body: Buffer, type: string) => {
    const reply = await fetch(url, { method: 'PUT', body: new Uint8Array(body), headers: { 'content-type': type } });
    assert.equal(reply.status, 201, await reply.text());
  };
  for (const blobs of Object.values(images)) {
    for (const blob of blobs.slice(0, -1)) {
      const upload = await fetch(`${base}/blobs/uploads/`, { method: 'POST' });
      await put(`${upload.headers.get('location')}&digest=${digestOf(blob)}`, blob, 'application/octet-stream');
    }
    await put(
      `${base}/manifests/${digestOf(blobs[blobs.length - 1])}`,
      blobs[blobs.length - 1],
      `${OCI}.manifest.v1+json`,
    );
  }
  await put(`${base}/manifests/latest`, indexOf(images), `${OCI}.index.v1+json`);
  return digestOf(indexOf(images));
}

function describe(blob: Buffer, type: string): object {
  return { mediaType: `${OCI}.${type}`, digest: digestOf(blob), size: blob.length };
}
