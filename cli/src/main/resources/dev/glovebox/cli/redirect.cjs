// Preloaded through NODE_OPTIONS by `glovebox env`. Vercel's clients have no setting for their server, so this sends
// their connections to the one in GLOVEBOX_URL, and leaves all others alone.
//
// The clients never hold the token. VERCEL_OIDC_TOKEN has a stand-in with a line break, which nothing can send, and this
// process's children inherit that. Here the clients get it without the break, and it becomes GLOVEBOX_TOKEN only in the
// bytes of a redirected connection.
'use strict';

const { subscribe } = require('node:diagnostics_channel');
const fs = require('node:fs');
const net = require('node:net');
const tls = require('node:tls');
const vm = require('node:vm');

const VERCEL = /^((api\.|oidc\.)?vercel\.com|.+\.vercel\.run)\.?$/i;
const VERCEL_API = /^(api\.)?vercel\.com\.?$/i;
const { connect } = tls;
const { createContext } = vm;
const { GLOVEBOX_STAND_IN: standIn } = process.env;

/** @type {WeakSet<net.Socket>} */
const toApi = new WeakSet();

/**
 * @param {tls.ConnectionOptions} options
 * @returns {net.Socket}
 */
function connectToGlovebox(options) {
  const { GLOVEBOX_URL, GLOVEBOX_CA_FILE } = process.env;
  // Falling back would send code and files to Vercel.
  if (!GLOVEBOX_URL) {
    throw new Error('GLOVEBOX_URL is not set, but NODE_OPTIONS still loads the Glovebox redirect');
  }
  const url = new URL(GLOVEBOX_URL);
  const host = url.hostname.replace(/^\[|\]$/g, '');
  if (url.protocol === 'https:') {
    return connect({
      host,
      port: Number(url.port || 443),
      servername: net.isIP(host) ? undefined : host,
      ALPNProtocols: ['http/1.1'],
      rejectUnauthorized: true,
      ca: GLOVEBOX_CA_FILE ? fs.readFileSync(GLOVEBOX_CA_FILE) : options.ca,
    });
  }
  if (!/^(localhost|127(\.\d+){3}|::1)$/.test(host)) {
    throw new Error('GLOVEBOX_URL must use https unless the server is on this machine');
  }
  const socket = net.connect(Number(url.port || 80), host);
  return socket.once('connect', () => socket.emit('secureConnect'));
}

/**
 * Puts the token in place of the stand-in, in the Authorization header alone: a body may be bound for a sandbox. Node's
 * HTTP clients write a request's head as one string.
 * @param {net.Socket} socket
 */
function authorize(socket) {
  const { write } = socket;
  const header = /^([A-Z]+ \S+ HTTP\/1\.1\r\n(?:[^\r\n]+\r\n)*?authorization: Bearer )(\S+)/i;
  const swap = (/** @type {string} */ text) =>
    text.replace(header, (all, before, token) =>
      token === standIn ? before + process.env.GLOVEBOX_TOKEN?.trim() : all,
    );
  toApi.add(socket);
  socket.write = (chunk, /** @type {unknown[]} */ ...rest) =>
    Reflect.apply(write, socket, [typeof chunk === 'string' ? swap(chunk) : chunk, ...rest]);
}

/**
 * Ends any other fetch that has the stand-in, such as the AI SDK's to Vercel's gateway, before its first byte.
 * @param {unknown} message
 */
function refuseElsewhere(message) {
  const { request, headers, socket } =
    /** @type {{ request: { origin: string }, headers: string, socket: net.Socket }} */ (message);
  if (standIn && !toApi.has(socket) && headers.includes(standIn)) {
    socket.destroy(
      new Error(
        `${request.origin} needs a key of its own, such as AI_GATEWAY_API_KEY: after 'glovebox env', VERCEL_OIDC_TOKEN is only for sandboxes`,
      ),
    );
  }
}

/**
 * Vercel's clients look for their token here first, and then in the environment.
 * @template {object} T
 * @param {T} scope a global object
 */
function offerStandIn(scope) {
  const key = Symbol.for('@vercel/request-context');
  const get = () =>
    process.env.VERCEL_OIDC_TOKEN?.startsWith(`${standIn}\n`) ? { headers: { 'x-vercel-oidc-token': standIn } } : {};
  if (!(key in scope)) Reflect.defineProperty(scope, key, { value: { get }, configurable: true, writable: true });
  return scope;
}

/**
 * Takes every form of tls.connect: an options object, or a port and a host before one.
 * @param {...unknown} args
 * @returns {net.Socket}
 */
function redirect(...args) {
  /** @type {tls.ConnectionOptions} */
  const options = args.find((arg) => typeof arg === 'object') ?? {};
  const host = options.servername || options.host || args[1];
  if (typeof host !== 'string' || !VERCEL.test(host)) {
    return Reflect.apply(connect, tls, args);
  }
  const socket = connectToGlovebox(options);
  if (VERCEL_API.test(host)) authorize(socket);
  const listener = args.at(-1);
  return typeof listener === 'function' ? socket.once('secureConnect', () => listener.call(socket)) : socket;
}

Object.assign(tls, { connect: redirect });
// Bun and Deno may load this, but their fetch does not use the tls module.
if (standIn && !process.versions.bun && !process.versions.deno) {
  // A container's file of variables has no way to hold a line break.
  process.env.VERCEL_OIDC_TOKEN ||= `${standIn}\nonly for redirected programs`;
  subscribe('undici:client:sendHeaders', refuseElsewhere);
  offerStandIn(globalThis);
  // Jest gives each test file a global object of its own.
  Object.assign(vm, { createContext: (/** @type {[]} */ ...args) => offerStandIn(createContext(...args)) });
}
require('node:module').syncBuiltinESMExports();
